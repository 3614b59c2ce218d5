"""Operators that keep the elements in their order, and change only the shape."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.cpu.copying import copy_into
from mxsample.engine.errors import ArgumentError, OutOfRangeError
from mxsample.engine.inference import PartialShape, ShapeRule, Shapes, normalize_axis, shape_from
from mxsample.engine.params import BOOLEAN, INTEGER, INTEGER_TUPLE, SHAPE, Kind, Param, Params, one_of
from mxsample.engine.registry import Example, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import (
    PAIR,
    Lengths,
    define,
    distinct_axes,
    first_only,
    replaced,
    shapeless,
    size_of,
    type_of_inputs,
)

_EMPTY, _DROP = -5, -6  # Codes for what only npx can ask: a length of 0, and an axis of length 1 less.


@shapeless
def _kernel(*arrays: Array) -> None:
    copy_into(arrays[-1], arrays[0].reshape(arrays[-1].shape))


def _completed(shape: PartialShape, other: PartialShape) -> PartialShape:
    """`shape`, with its one unknown length worked out from `other`, which has as many elements."""
    if shape is None or other is None or shape.count(None) != 1:
        return shape
    axis = shape.index(None)
    size, rest = size_of(other), size_of(replaced(shape, axis))
    return shape if size is None or not rest else replaced(shape, axis, size // rest)


def _define(name: str, doc: str, new_shape: Any, backward: Any = None, **parts: Any) -> None:
    """Register a view, given its shape from the inputs' and, if that can be said, the input's from its own."""
    forward: ShapeRule = shape_from(new_shape, partial=True)

    def rule(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        data = inputs[0]
        if data is None and backward and outputs[0] is not None:
            data = backward(params, outputs[0])
        inputs = [_completed(data, outputs[0]), *inputs[1:]]
        inputs, (result,) = forward(params, inputs, outputs)
        if inputs[0] is not None and result is not None:
            sizes = {size_of(inputs[0]), size_of(result)}
            if len(sizes) > 1 and None not in sizes:
                raise ArgumentError(f"an array of shape {inputs[0]} cannot take shape {result}: the sizes differ")
        return [_completed(inputs[0], result), *inputs[1:]], [result]

    gradient = first_only(lambda node, g: g.reshape(node.inputs[0].shape))
    define(name, doc, rule, lambda call: _kernel, gradient=gradient, is_view=True, **parts)


def _split_length(length: int | None, first: int, second: int) -> list[int | None]:
    if min(first, second) < -1 or first == second == -1 or 0 in (first, second):
        raise ArgumentError(f"-4 must be followed by two lengths, of which one may be -1, not by {first} and {second}")
    pair = _completed(tuple(None if part == -1 else part for part in (first, second)), (length,)) or ()
    if length is not None and size_of(pair) != length:
        raise ArgumentError(f"an axis of length {length} cannot be split into {first} and {second}")
    return list(pair)


def _decoded(shape: Lengths, codes: Sequence[int]) -> Lengths:
    result: list[int | None] = []
    lengths, remaining, inferred = iter(shape), iter(codes), []
    try:
        for code in remaining:
            if code == 0:
                result.append(next(lengths))
            elif code == -2:
                result += lengths
            elif code == -3:
                result.append(size_of([next(lengths), next(lengths)]))
            elif code == -4:
                result += _split_length(next(lengths), next(remaining), next(remaining))
            elif code == _DROP:
                if next(lengths) not in (1, None):
                    raise ArgumentError(f"data has shape {shape}, and only an axis of length 1 can be dropped")
            else:
                inferred += [len(result)] if code == -1 else []
                result.append({-1: None, _EMPTY: 0}.get(code, code))
                next(lengths, None)
    except StopIteration:
        raise ArgumentError(f"shape {tuple(codes)} does not fit an array of shape {shape}") from None
    if len(inferred) > 1:
        raise ArgumentError(f"shape is {tuple(codes)}, but only one length can be -1")
    completed = _completed(tuple(result), shape) or ()
    if None not in shape and size_of(completed) != size_of(shape):
        raise ArgumentError(f"an array of shape {shape} cannot take shape {tuple(codes)}")
    return completed


def reshaped(shape: Lengths, codes: Sequence[int], reverse: bool = False) -> Lengths:
    """The shape that `Reshape` gives an array of `shape`."""
    return _decoded(shape[::-1], codes[::-1])[::-1] if reverse else _decoded(shape, codes)


def _reshape_shape(params: Params, shape: Lengths) -> Lengths:
    if params.shape or not params.target_shape:
        return reshaped(shape, params.shape, params.reverse)
    codes = [length or -1 for length in params.target_shape]
    return reshaped(shape, [0, *codes[1:]] if params.keep_highest else codes)


def _codes_from(lowest: int) -> Kind:
    return INTEGER_TUPLE.where(lambda codes: min(codes, default=0) >= lowest, f"ints from {lowest} up")


_REVERSE = Param("reverse", BOOLEAN, False, "Whether the codes are matched to the axes from the right.")
_BLOCK = Values((2, 3, 4))
_define(
    "Reshape",
    "`data` in a new shape. In `shape`, 0 keeps a length, -1 is worked out from the others, -2 keeps all the remaining "
    "lengths, -3 merges two axes, and -4 splits one into the next two numbers.",
    _reshape_shape,
    params=(
        Param("shape", _codes_from(-4), ()),
        _REVERSE,
        Param("target_shape", SHAPE, (), "The old spelling of `shape`, in which 0 is worked out."),
        Param("keep_highest", BOOLEAN, False, "Whether `target_shape` keeps the first length."),
    ),
    aliases=("reshape",),
    examples=(
        *(Example(_BLOCK, shape=codes) for codes in ((4, 6), (0, -1), (-3, -2), (0, 0, -4, -1, 2))),
        Example(_BLOCK, shape=(-1, 0), reverse=True),
    ),
)
_define(
    "_view",
    "`data` in exactly this shape.",
    lambda params, shape: params.shape,
    params=(Param("shape", SHAPE),),
    examples=(Example(_BLOCK, shape=(6, 4)), Example(Values((1,)), shape=())),
)


def _numpy_shape(params: Params, shape: Lengths) -> Lengths:
    result = _completed(tuple(None if length == -1 else length for length in params.newshape), shape) or ()
    if params.newshape.count(-1) > 1 or (None not in shape and size_of(result) != size_of(shape)):
        raise ArgumentError(f"an array of shape {shape} cannot take shape {params.newshape}")
    return result


def _extension_shape(params: Params, shape: Lengths) -> Lengths:
    """npx's codes are `Reshape`'s moved down by two, but for -3, which drops an axis of length 1."""
    step = -1 if params.reverse else 1
    codes = [{0: _EMPTY, -2: 0, -3: _DROP, -4: -2, -5: -3, -6: -4}.get(code, code) for code in params.newshape[::step]]
    return _decoded(shape[::step], codes)[::step]


_ORDER = Param("order", one_of("C"), "C")
_define(
    "_npi_reshape",
    "`a` in a new shape, in which one length may be -1 and is then worked out.",
    _numpy_shape,
    inputs=("a",),
    params=(Param("newshape", _codes_from(-1)), _ORDER),
    aliases=("_np_reshape",),
    examples=(Example(_BLOCK, newshape=(-1, 4)),),
)
_define(
    "_npx_reshape",
    "`a` in a new shape. In `newshape`, -1 is worked out, -2 keeps a length, -3 drops a length of 1, -4 keeps all the "
    "remaining lengths, -5 merges two axes, and -6 splits one into the next two numbers.",
    _extension_shape,
    inputs=("a",),
    params=(Param("newshape", _codes_from(-6)), _REVERSE, _ORDER),
    examples=(Example(_BLOCK, newshape=(-5, -6, 2, -1)), Example(Values((1, 2, 3)), newshape=(-3, -4))),
)
_define(
    "Flatten",
    "`data` as a matrix, with the first axis kept and the others merged.",
    lambda params, shape: (shape[0] if shape else 1, size_of(shape[1:])),
    aliases=("flatten", "_npx_batch_flatten"),
    examples=(Example(_BLOCK), Example(Values((3,)))),
)


def _expanded(params: Params, shape: Lengths) -> Lengths:
    axis = normalize_axis(params.axis, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


def _unexpanded(params: Params, shape: Lengths) -> Lengths:
    axis = normalize_axis(params.axis, len(shape))
    return shape[:axis] + shape[axis + 1 :]


_define(
    "expand_dims",
    "`data` with a new axis of length 1.",
    _expanded,
    _unexpanded,
    params=(Param("axis", INTEGER, doc="The position of the new axis in the result."),),
    aliases=("_npi_expand_dims",),
    examples=(Example(_BLOCK, axis=1), Example(_BLOCK, axis=-1)),
)


def _squeezed(params: Params, shape: Lengths, least: Lengths = (1,)) -> PartialShape:
    if params.axis is None:
        return None if None in shape else tuple(length for length in shape if length != 1) or least
    axes = distinct_axes(params.axis, len(shape))
    for axis in axes:
        if shape[axis] not in (1, None):
            raise ArgumentError(f"axis {axis} has length {shape[axis]}, and only an axis of length 1 can be removed")
    return tuple(length for axis, length in enumerate(shape) if axis not in axes) or least


_define(
    "squeeze",
    "`data` without axes of length 1. One axis always stays.",
    _squeezed,
    params=(Param("axis", INTEGER_TUPLE, None, "The axes to remove: by default, all that can be."),),
    examples=(Example(Values((1, 3, 1))), Example(Values((1, 3, 1)), axis=-1)),
)


_define(
    "_npi_squeeze",
    "`a` without axes of length 1.",
    lambda params, shape: _squeezed(params, shape, ()),
    inputs=("a",),
    params=(Param("axis", INTEGER_TUPLE, None, "The axes to remove: by default, all that can be."),),
    aliases=("_np_squeeze",),
    examples=(Example(Values((1, 3, 1))), Example(Values((1,)), axis=-1)),
)


def _span(begin: int | None, end: int | None, ndim: int, side: str) -> slice:
    if max(abs(begin or 0), abs(end or 0)) > ndim:
        raise OutOfRangeError(f"{side}_begin and {side}_end are {begin} and {end}, but {side} has {ndim} dimensions")
    start, stop, _ = slice(begin, end).indices(ndim)
    return slice(start, max(start, stop))


def _like(params: Params, lhs: Lengths, rhs: Lengths) -> Lengths:
    old = _span(params.lhs_begin, params.lhs_end, len(lhs), "lhs")
    new = _span(params.rhs_begin, params.rhs_end, len(rhs), "rhs")
    return lhs[: old.start] + rhs[new] + lhs[old.stop :]


_define(
    "reshape_like",
    "`lhs` in the shape of `rhs`, or with a range of its axes replaced by a range of those of `rhs`.",
    _like,
    inputs=PAIR,
    infer_type=type_of_inputs(0),
    params=tuple(Param(f"{side}_{end}", INTEGER, None) for side in PAIR for end in ("begin", "end")),
    aliases=("_npx_reshape_like",),
    examples=(Example(_BLOCK, Values((6, 4))), Example(_BLOCK, Values((5, 6, 2)), lhs_begin=1, rhs_begin=-2)),
)
