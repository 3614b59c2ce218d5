"""Operators that join several arrays into one, and those that part one into several. Each is the other's gradient."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

from mxsample.engine.cpu.copying import LARGE, copy_into
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, merge_shapes, normalize_axis, same_shape
from mxsample.engine.kernels.language import Buffer, Index
from mxsample.engine.params import BOOLEAN, COUNT, INTEGER, INTEGER_TUPLE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, ArrayOperand, Term
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import (
    NUM_ARGS,
    as_list,
    assign,
    define,
    in_working_type,
    on_cpu,
    replaced,
    shapeless,
    size_of,
    with_stand_in,
)
from mxsample.ops.tensor.formulas import Generated
from mxsample.ops.tensor.indexing import WHOLE, unindex
from mxsample.ops.tensor.moves import joined, viewed
from mxsample.ops.tensor.tiers import tiered

_MAX_PARTS = 1 << 20
_PARTS = COUNT.where(lambda count: count <= _MAX_PARTS, f"a whole number from 0 to {_MAX_PARTS}")
_MATRIX = Values((2, 3))


def _fill_in(lengths: list[Any], total: int | None) -> tuple[list[Any], int | None]:
    """The lengths of the parts and of the whole, with one that is missing worked out from the others."""
    known = sum(length or 0 for length in lengths)
    if None not in lengths:
        return lengths, known
    if total is not None and lengths.count(None) == 1 and total >= known:
        return [total - known if length is None else length for length in lengths], total
    return lengths, total


def _joined_if_known(axis: int, inputs: Any) -> Shape | None:
    """The usual case, in a fraction of the time."""
    first, total = inputs[0], 0
    if not first or not -len(first) <= axis < len(first):
        return None
    before, after = first[:axis], first[axis:][1:]
    for shape in inputs:
        if (
            not shape
            or None in shape
            or len(shape) != len(first)
            or shape[:axis] != before
            or shape[axis:][1:] != after
        ):
            return None
        total += shape[axis]
    return *before, total, *after


def _joined_shape(axis: int | None, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    if axis is None:
        sizes = [None if shape is None else size_of(shape) for shape in inputs]
        return inputs, [(_fill_in(sizes, None)[1],)]
    if (result := _joined_if_known(axis, inputs)) is not None:
        return inputs, [result]
    known = [shape for shape in dict.fromkeys((*inputs, *outputs)) if shape is not None]
    if not known:
        return inputs, outputs
    axis = normalize_axis(axis, len(known[0]))
    common: Any = None
    for shape in known:
        try:
            common = merge_shapes(common, replaced(shape, axis, None) if len(shape) > axis else shape)
        except ArgumentError:
            raise ArgumentError(f"shapes {known[0]} and {shape} may differ only along axis {axis}") from None
    *lengths, total = (None if shape is None else shape[axis] for shape in (*inputs, *outputs))
    lengths, total = _fill_in(lengths, total)
    return [replaced(common, axis, length) for length in lengths], [replaced(common, axis, total)]


def _join_pair(rows: Index, left: Index, right: Index, first: Buffer, second: Buffer, out: Buffer) -> None:
    for row in range(rows):
        target = out + row * (left + right)
        for j in range(left):
            target[j] = first[row * left + j]
        for j in range(right):
            target[left + j] = second[row * right + j]


def _side_by_side(call: Call, rows: int) -> Kernel:
    """Joins large inputs as matrices of so many rows."""
    cuts = list(itertools.accumulate((spec.size // rows for spec in call.inputs), initial=0))

    def kernel(*arrays: Array) -> None:
        out = arrays[-1].reshape(rows, -1)
        for array, (start, stop) in zip(arrays, itertools.pairwise(cuts), strict=False):
            copy_into(out[:, start:stop], array.reshape(rows, stop - start))

    return kernel


def _concatenating(call: Call, axis: int | None) -> Kernel:
    concatenate = call.xp.concatenate

    def plain(*arrays: Array) -> None:
        concatenate(arrays[:-1], axis, arrays[-1], casting="unsafe")

    if axis is not None and on_cpu(call) and call.output.size >= LARGE * len(call.inputs):
        return _side_by_side(call, math.prod(call.output.shape[:axis]))
    if axis is None or [spec.dtype for spec in call.inputs] != [call.output.dtype] * 2:
        return shapeless(plain)
    widths = [math.prod(spec.shape[axis:]) for spec in call.inputs]
    return with_stand_in(tiered(call, plain, _join_pair, math.prod(call.output.shape[:axis]), *widths), plain)


def _concat_gradient(axis: int | None, node: Node, heads: Sequence[Entry]) -> list[Entry]:
    lengths = [entry.spec.size if axis is None else entry.shape[axis] for entry in node.inputs]
    starts = tuple(itertools.accumulate(lengths[:-1], initial=0))
    return as_list(apply("_split_v2", heads[0], indices=starts, axis=axis or 0))


def _define_concat(name: str, doc: str, axis_of: Any, *params: Param, **parts: Any) -> None:
    define(
        name,
        doc,
        lambda params, inputs, outputs: _joined_shape(axis_of(params), inputs, outputs),
        lambda call: _concatenating(call, axis_of(call.params)),
        variadic=True,
        params=(NUM_ARGS, *params),
        formula=lambda call, *pieces: joined(call, pieces, math.prod(call.output.shape[: axis_of(call.params) or 0])),
        gradient=lambda node, heads: _concat_gradient(axis_of(node.params), node, heads),
        **parts,
    )


_define_concat(
    "Concat",
    "The arrays joined along an axis that they have.",
    lambda params: params.dim,
    Param("dim", INTEGER, 1, "The axis."),
    aliases=("concat",),
    examples=(Example(_MATRIX, Values((2, 1))), Example(_MATRIX, Values((1, 3)), _MATRIX, dim=0)),
)
_define_concat(
    "_npi_concatenate",
    "The arrays joined along an axis that they have, or flattened and joined if `axis` is None.",
    lambda params: params.axis if params.dim is None else params.dim,
    Param("axis", INTEGER, 0, "The axis.", nullable=True),
    Param("dim", INTEGER, None, "MXNet 1.x's name for `axis`."),
    examples=(Example(_MATRIX, Values((2, 1)), axis=-1), Example(_MATRIX, Values((4,)), axis=None)),
)


def _stack_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = functools.reduce(merge_shapes, dict.fromkeys(inputs))
    if outputs[0] is not None:
        shape = merge_shapes(shape, replaced(outputs[0], normalize_axis(params.axis, len(outputs[0]))))
    if shape is None:
        return inputs, outputs
    axis = normalize_axis(params.axis, len(shape) + 1)
    return [shape] * len(inputs), [(*shape[:axis], len(inputs), *shape[axis:])]


def _stack(call: Call) -> Kernel:
    shape, concatenate = call.inputs[0].shape, call.xp.concatenate
    axis = normalize_axis(call.params.axis, len(shape) + 1)
    if on_cpu(call) and call.inputs[0].size >= LARGE:
        return _side_by_side(call, math.prod(shape[:axis]))

    def inner_axis(*arrays: Array) -> None:
        """The same elements in the same order as when joined along the axis that follows."""
        lengths = arrays[0].shape
        longer = replaced(lengths, axis, lengths[axis] * (len(arrays) - 1))
        concatenate(arrays[:-1], axis, arrays[-1].reshape(longer), casting="unsafe")

    def last_axis(*arrays: Array) -> None:
        for index, array in enumerate(arrays[:-1]):
            arrays[-1][..., index] = array

    return shapeless(inner_axis if axis < len(shape) else last_axis)


define(
    "stack",
    "Arrays of one shape, joined along a new axis.",
    _stack_shape,
    _stack,
    variadic=True,
    params=(Param("axis", INTEGER, 0, "The position of the new axis in the result."), NUM_ARGS),
    aliases=("_npi_stack",),
    formula=lambda call, *pieces: joined(call, pieces, math.prod(call.output.shape[: call.params.axis])),
    gradient=lambda node, heads: as_list(
        apply("_split_v2", heads[0], sections=len(node.inputs), axis=node.params.axis, squeeze_axis=True)
    ),
    examples=(Example(_MATRIX, _MATRIX), Example(_MATRIX, _MATRIX, _MATRIX, axis=-1)),
)


def _count_parts(params: Params) -> int:
    return getattr(params, "num_outputs", 0) or params.sections or max(len(params.indices), 1)


def _parts(params: Params, length: int) -> list[range]:
    count = _count_parts(params)
    if hasattr(params, "num_outputs") and length % count:
        raise ArgumentError(f"an axis of length {length} cannot be split into {count} equal parts")
    if hasattr(params, "num_outputs") or params.sections:
        size, longer = divmod(length, count)
        cuts = [index * size + min(index, longer) for index in range(count + 1)]
    else:
        cuts = [*(params.indices or (0,)), length]
    return [range(length)[start:stop] for start, stop in itertools.pairwise(cuts)]


def _split_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, is_legacy = inputs[0], hasattr(params, "num_outputs")
    part = functools.reduce(merge_shapes, dict.fromkeys(outputs)) if is_legacy else None
    if part is not None and not (params.squeeze_axis and data is not None and len(data) == 1):
        axis = normalize_axis(params.axis, len(part) + params.squeeze_axis)
        part = (*part[:axis], 1, *part[axis:]) if params.squeeze_axis else part
        data = merge_shapes(data, replaced(part, axis, size_of([part[axis], len(outputs)])))
    if data is None:
        return inputs, outputs
    axis = normalize_axis(params.axis, len(data))
    length = data[axis]
    lengths = [None] * len(outputs) if length is None else [len(span) for span in _parts(params, length)]
    if not params.squeeze_axis:
        return [data], [replaced(data, axis, length) for length in lengths]
    if set(lengths) - {1, None}:
        raise ArgumentError(f"squeeze_axis needs parts of length 1, but {length} is split into {len(outputs)}")
    return [data], [replaced(data, axis) or (1,) * is_legacy] * len(outputs)


def _split_keys(call: Call) -> list[tuple[Any, ...]]:
    shape = call.inputs[0].shape
    axis = normalize_axis(call.params.axis, len(shape))
    return [
        (*[slice(None)] * axis, span.start if call.params.squeeze_axis else slice(span.start, span.stop), ...)
        for span in _parts(call.params, shape[axis])
    ]


def _split(call: Call) -> Kernel:
    keys = _split_keys(call)

    def kernel(data: Array, *outputs: Array) -> None:
        for key, out in zip(keys, outputs):  # noqa: B905
            copy_into(out, data[key])

    return kernel


def _split_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    shape = node.inputs[0].shape
    axis = normalize_axis(node.params.axis, len(shape))
    spans = _parts(node.params, shape[axis])
    if node.params.squeeze_axis and sum(map(len, spans)) == shape[axis]:
        return [apply("stack", *heads, axis=axis)]
    parts = [head.reshape(replaced(shape, axis, len(span))) for head, span in zip(heads, spans, strict=True)]
    if list(itertools.chain([0], (span.stop for span in spans))) == [*(span.start for span in spans), shape[axis]]:
        return [apply("Concat", *parts, dim=axis)]
    # Cut points that go back make parts that overlap.
    keys = [(*[WHOLE] * axis, (span.start, span.stop, None)) for span in spans]
    spread = [unindex(part, key, shape) for part, key in zip(parts, keys, strict=True)]
    return [apply("add_n", *spread)]


_AXIS = Param("axis", INTEGER, 1, "The axis to split.")
_SQUEEZE = Param("squeeze_axis", BOOLEAN, False, "Whether the parts, each of length 1, lose that axis.")
_SPLIT: dict[str, Any] = {
    "num_outputs": _count_parts,
    "gradient": _split_gradient,
    "formula": lambda call, data: [viewed(data, operator.itemgetter(key)) for key in _split_keys(call)],
}
define(
    "SliceChannel",
    "`data` in equal parts along an axis.",
    _split_shape,
    _split,
    params=(
        Param("num_outputs", _PARTS.where(bool, f"from 1 to {_MAX_PARTS}"), doc="How many parts."),
        _AXIS,
        _SQUEEZE,
    ),
    aliases=("split", "_npx_slice_channel"),
    examples=(Example(Values((2, 4)), num_outputs=2), Example(_MATRIX, num_outputs=2, axis=0, squeeze_axis=True)),
    **_SPLIT,
)
define(
    "_split_v2",
    "`data` in parts along an axis: either `sections` as equal as can be, or one from each of `indices` to the next.",
    _split_shape,
    _split,
    params=(
        Param("indices", INTEGER_TUPLE, (), "Where each part starts."),
        _AXIS,
        _SQUEEZE,
        Param("sections", _PARTS, 0, "How many parts, or 0 to use `indices`."),
    ),
    aliases=("_npi_split", "_npi_array_split"),
    examples=(Example(Values((2, 4)), indices=(0, 1, 3)), Example(_MATRIX, sections=2, axis=-1)),
    **_SPLIT,
)


def _add_n_formula(call: Call, *arrays: ArrayOperand) -> list[Term] | None:
    terms = [array.elements(call.output.dtype) for array in arrays]
    source = " + ".join(["{}"] * len(terms))
    return [Apply(source, terms, terms[0].dtype)] if call.output.dtype.kind == "f" and len(terms) <= 16 else None


def _add_n(call: Call) -> Kernel:
    add, count = call.xp.add, len(call.inputs)

    def kernel(first: Array, second: Array, *others: Array) -> None:
        out = others[-1]
        add(first, second, out)
        for array in others[:-1]:
            add(out, array, out)

    return assign if count == 1 else in_working_type(call, kernel)


define(
    "add_n",
    "The sum of arrays of one shape.",
    same_shape,
    Generated(_add_n_formula, _add_n, lambda call: True),
    variadic=True,
    params=(NUM_ARGS,),
    aliases=("ElementWiseSum", "_npx_add_n"),
    gradient=lambda node, heads: [heads[0]] * len(node.inputs),
    rowwise=lambda call: call.output.ndim > 0,
    examples=(Example(_MATRIX), Example(_MATRIX, _MATRIX, _MATRIX)),
)
