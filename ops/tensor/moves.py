"""The formulas of the operators that only move elements: views, look-ups, joins and assignments to a slice."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64, UINT64
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import Addressing, broadcast_strides, strided, strides_of
from mxsample.engine.regions.terms import Apply, ArrayOperand, Checked, Constant, Place, Term, select
from mxsample.engine.spec import Shape
from mxsample.ops.tensor.declare import on_cpu, working_type
from mxsample.ops.tensor.positions import FROM_END, out_of_range

_NARROW = 16
"""On the cpu, runs of more elements are copied faster by the operator's own kernel than one by one."""
_FEW = 3
"""The same for look-ups, whose own kernel a compiled loop can call."""
_MOST_PIECES, _LARGEST_ROLLED = 8, 1 << 13


def viewed(data: ArrayOperand, view_of: Callable[[np.ndarray], np.ndarray]) -> Term:
    """The elements of a view that NumPy would make. It is made of an array of bytes that is never read."""
    shape = data.spec.shape
    array = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), shape, strides_of(shape), writeable=False)
    view = view_of(array)
    return data.at(strided(view.shape, view.strides, view.ctypes.data - array.ctypes.data))


def _load(data: ArrayOperand, rows: int, place: Term) -> Term:
    return Apply("{0}[{1}]", [data.whole(rows), place], working_type(data.spec.dtype))


def _position(index: ArrayOperand, name: str, addressing: Addressing, length: int, mode: str) -> Term:
    """What `positions` gives, or 0 for an index that is refused."""
    given = index.at(addressing).astype(FLOAT64 if index.spec.dtype.kind == "f" else INT64)
    whole = Apply("np.trunc({0})", [given], FLOAT64) if given.dtype == FLOAT64 else given
    lowest = -length if mode == FROM_END else 0
    accepts, position = {
        "raise": ("({0} >= 0) & ({0} < {1})", "{0}"),
        FROM_END: ("({0} >= -{1}) & ({0} < {1})", "{0} + {1} if {0} < 0 else {0}"),
        "clip": ("{0} == {0}", "min(max({0}, 0), {1} - 1)"),
        "wrap": ("{0} - {0} == 0", "{0} % {1}"),
    }[mode]
    arguments = [whole, Constant(length, INT64)]
    if whole.dtype == INT64 and mode in ("raise", FROM_END):  # One unsigned comparison tests both ends.
        if mode == FROM_END:
            arguments = [Apply("{0} + ({1} & ({0} >> 63))", arguments, INT64), arguments[1]]
        accepts, position = "np.uint64({0}) < np.uint64({1})", "{0}"
    valid = Apply(accepts, arguments, BOOL)
    safe = Apply(f"({position}) if {{2}} else 0", [*arguments, valid], INT64)

    def explain(reason: int, element: int, value: Any) -> Any:
        return out_of_range(name, index.spec, lowest, length, addressing.place_of(element), value)

    return Checked([safe, Apply("0 if {0} else 1", [valid], INT64), given], INT64, explain)


def looked_up(
    call: Call,
    data: ArrayOperand,
    indices: Sequence[tuple[ArrayOperand, int]],
    name: str,
    mode: str,
    outer: int = 1,
    inner: int = 1,
    picks: bool = False,
) -> list[Term] | None:
    """`data`, seen as (outer, the length for each index array, inner), at indices that broadcast together.

    If it `picks`, there is one index for each element of the result.
    """
    if (inner > _FEW and on_cpu(call)) or any(index.spec.dtype in (BOOL, UINT64) for index, _ in indices):
        return None
    middle = (1,) if picks else np.broadcast_shapes(*(index.spec.shape for index, _ in indices))
    shape, strides = (outer, *middle, inner), strides_of((outer, *(length for _, length in indices), inner))
    place: Term = Place(strided(shape, [strides[0], *[0] * len(middle), 1]))
    for (index, length), stride in zip(indices, strides[1:], strict=False):
        own = strides_of(shape) if picks else [0, *broadcast_strides(index.spec.shape, middle), 0]
        position = _position(index, name, strided(shape, own), length, mode)
        place = Apply("{0} + {1} * {2}", [place, position, Constant(stride, INT64)], INT64)
    return [_load(data, outer, place).astype(call.output.dtype)]


def rolled(call: Call, data: ArrayOperand, shape: Shape, shifts: Sequence[int]) -> list[Term] | None:
    if call.output.size > _LARGEST_ROLLED and on_cpu(call):
        return None
    place: Term = Place(strided([call.output.size], [1]))
    for axis, (length, stride) in enumerate(zip(shape, strides_of(shape), strict=True)):
        if shift := shifts[axis] % length:
            numbers = [Constant(number, INT64) for number in (shift, shift * stride, length * stride)]
            place = Apply("{0} - {3} + ({4} if {1} < {2} else 0)", [place, _coordinate(shape, axis), *numbers], INT64)
    return [_load(data, 1 if shifts[0] % shape[0] else shape[0], place)] if shape else None


def _coordinate(shape: Shape, axis: int) -> Term:
    return Place(strided(shape, [int(each == axis) for each in range(len(shape))]))


def joined(call: Call, pieces: Sequence[ArrayOperand], rows: int) -> list[Term] | None:
    """The pieces side by side, each seen as a matrix of so many rows."""
    total = call.output.size // rows
    if len(pieces) > _MOST_PIECES or (total > _NARROW and on_cpu(call)):
        return None
    if any(piece.spec.dtype != call.output.dtype for piece in pieces):
        return None
    row, column = (Place(strided((rows, total), strides)) for strides in ((1, 0), (0, 1)))
    result, first = None, 0
    for piece in pieces:
        width = piece.spec.size // rows
        where = [row, column, Constant(first, INT64), Constant(width, INT64)]
        place = Apply("{0} * {3} + min(max({1} - {2}, 0), {3} - 1)", where, INT64)
        element = piece.at(strided((rows, total), (1, 0))) if width == 1 else _load(piece, rows, place)
        result = select(Apply("{1} >= {2}", where, BOOL), element, result) if result else element
        first += width
    return [result] if result else None


def assigned(call: Call, key: Sequence[Any], value: ArrayOperand, value_shape: Shape, other: Term) -> list[Term] | None:
    """`other`, with `value` in the place of a basic selection that cuts only one axis and has no new ones."""
    shape = call.output.shape
    spread = len(shape) - len(key) + 1
    items = [part for item in key for part in ([slice(None)] * spread if item is ... else [item])]
    if None in items or value.spec.dtype != call.output.dtype:
        return None
    spans = [range(length)[item] for length, item in zip(shape, items, strict=True)]
    cut = [axis for axis, span in enumerate(spans) if span != range(shape[axis])]
    if len(cut) != 1 or (math.prod(shape[cut[0] :]) > _NARROW and on_cpu(call)):
        return None
    axis, span = cut[0], spans[cut[0]]
    selected = tuple(len(each) for each in spans if isinstance(each, range))
    strides = broadcast_strides(value_shape, selected)
    if isinstance(span, int):
        span, strides = range(span, span + 1), [*strides[:axis], 0, *strides[axis:]]
    if span.step != 1 or not span:
        return None
    constant = functools.partial(Constant, dtype=INT64)
    rest = strided(shape, [0 if each == axis else stride for each, stride in enumerate(strides)])
    where = [_coordinate(shape, axis), constant(span.start), constant(span.stop), Place(rest), constant(strides[axis])]
    place = Apply("{3} + (min(max({0}, {1}), {2} - 1) - {1}) * {4}", where, INT64)
    rows = math.prod(shape[:axis]) if math.prod(value_shape) == math.prod(selected) else 1
    element = _load(value, rows, place) if strides[axis] else value.at(rest)
    return [select(Apply("({0} >= {1}) & ({0} < {2})", where[:3], BOOL), element, other)]
