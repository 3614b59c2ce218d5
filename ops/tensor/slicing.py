"""MXNet's slicing operators. Each works out a basic index from its parameters."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.cpu.copying import LARGE
from mxsample.engine.errors import ArgumentError, OutOfRangeError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import normalize_axis, shape_from
from mxsample.engine.kernels.language import Buffer, Index
from mxsample.engine.params import INTEGER, INTEGER_TUPLE, NUMBER, OPTIONAL_INTEGER_TUPLE, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import ArrayOperand, Term
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.broadcasting import check_broadcasts
from mxsample.ops.tensor.declare import (
    PAIR,
    Lengths,
    around,
    copying,
    define,
    first_only,
    type_of_inputs,
    with_stand_in,
)
from mxsample.ops.tensor.indexing import WHOLE, Template, assignment_gradients, select, unindex
from mxsample.ops.tensor.moves import viewed
from mxsample.ops.tensor.tiers import tiered

_BLOCK = Values((2, 3, 4))
_SHORT_ROW = 64


def _copy_rows(rows: Index, width: Index, first: Index, stride: Index, data: Buffer, out: Buffer) -> None:
    for row in range(rows):
        for j in range(width):
            out[row * width + j] = data[first + row * stride + j]


def _slicing(call: Call, index: Template, plain: Kernel) -> Kernel:
    """NumPy pays a function call for each row, so short rows that are cut from one axis get a loop of their own."""
    shape = call.inputs[0].shape
    spans = [range(n)[slice(*s)] for n, s in zip(shape, index, strict=False)]
    cut = [axis for axis, span in enumerate(spans) if span != range(shape[axis])]
    if len(cut) != 1 or spans[cut[0]].step != 1:
        return plain
    span, (rows, length, inner) = spans[cut[0]], around(shape, cut[0])
    if len(span) * inner > _SHORT_ROW or call.output.size >= LARGE:
        return plain
    return tiered(call, plain, _copy_rows, rows, len(span) * inner, span.start * inner, length * inner)


def _define(name: str, doc: str, index_of: Callable[..., Template], **parts: Any) -> None:
    """Register the selection `index_of(params, *input shapes)` of the first input."""

    def compute(call: Call) -> Kernel:
        index = index_of(call.params, *(spec.shape for spec in call.inputs))
        plain = copying(select(index, call.inputs[0].shape).key)
        return with_stand_in(_slicing(call, index, plain), plain) if len(call.inputs) == 1 else plain

    def gradient(node: Node, g: Entry) -> Entry:
        shapes = [entry.shape for entry in node.inputs]
        return unindex(g, index_of(node.params, *shapes), shapes[0])

    def formula(call: Call, data: ArrayOperand, *others: ArrayOperand) -> list[Term]:
        key = select(index_of(call.params, *(spec.shape for spec in call.inputs)), data.spec.shape).key
        return [viewed(data, lambda array: array[key])]

    partial = "inputs" not in parts
    parts["formula"] = formula
    rule = shape_from(lambda params, *shapes: select(index_of(params, *shapes), shapes[0]).shape, partial)
    define(name, doc, rule, compute, infer_type=type_of_inputs(0), gradient=first_only(gradient), **parts)


def _ranges(params: Params, *shapes: Lengths) -> Template:
    if len(params.begin) != len(params.end) or len(params.step) not in (0, len(params.begin)):
        raise ArgumentError(f"begin, end and step are {params.begin}, {params.end} and {params.step}: lengths differ")
    if 0 in params.step:
        raise ArgumentError(f"step is {params.step}, but a step cannot be 0")
    return tuple(itertools.zip_longest(params.begin, params.end, params.step))


_RANGES = (
    Param("begin", OPTIONAL_INTEGER_TUPLE, doc="The first index along each of the leading axes."),
    Param("end", OPTIONAL_INTEGER_TUPLE, doc="The index to stop before along each."),
    Param("step", OPTIONAL_INTEGER_TUPLE, (), "The step along each: 1 by default."),
)
_define(
    "slice",
    "`data[begin[0]:end[0]:step[0], begin[1]:end[1]:step[1], ...]`.",
    _ranges,
    params=_RANGES,
    aliases=("crop", "_npi_slice", "_npx_slice"),
    examples=(
        Example(_BLOCK, begin=(1, None), end=(2, -1)),
        Example(_BLOCK, begin=(None, 2), end=(None, 0), step=(1, -1)),
    ),
)


def _along_axis(params: Params, shape: Lengths) -> Template:
    axis = normalize_axis(params.axis, len(shape))
    length, begin, end = shape[axis], params.begin, params.end
    if length is not None and not -length <= min(begin, end or 0) <= max(begin, end or 0) <= length:
        raise OutOfRangeError(f"begin and end are {begin} and {end}, but axis {axis} has length {length}")
    return (*[WHOLE] * axis, (begin, end, None))


_define(
    "slice_axis",
    "The part of `data` from `begin` to `end` along one axis.",
    _along_axis,
    params=(
        Param("axis", INTEGER, doc="The axis."),
        Param("begin", INTEGER, doc="The first index."),
        Param("end", INTEGER, None, "The index to stop before, or None for the end."),
    ),
    examples=(Example(_BLOCK, axis=1, begin=1, end=None), Example(_BLOCK, axis=-1, begin=-3, end=-1)),
)


def _like(params: Params, shape: Shape, like: Shape) -> Template:
    if not params.axes and len(shape) != len(like):
        raise ArgumentError(f"shapes {shape} and {like} differ in their number of axes, so `axes` is required")
    index = [WHOLE] * len(shape)
    for axis in params.axes or range(len(shape)):
        axis = normalize_axis(axis, len(shape), "axes")
        length = like[normalize_axis(axis, len(like), "axes")]
        if length > shape[axis]:
            raise ArgumentError(f"shape_like has shape {like}, which is longer than {shape} along axis {axis}")
        index[axis] = (None, length, None)
    return tuple(index)


_define(
    "slice_like",
    "The start of `data`, cut to the lengths of `shape_like`.",
    _like,
    inputs=("data", "shape_like"),
    params=(Param("axes", INTEGER_TUPLE, (), "The axes to cut: all by default."),),
    aliases=("_npx_slice_like",),
    examples=(Example(_BLOCK, Values((1, 2, 3))), Example(_BLOCK, Values((5, 2)), axes=1)),
)


def _assigned_shape(params: Params, data: Shape, value: Shape = ()) -> Shape:
    check_broadcasts(value, select(_ranges(params), data).shape)
    return data


def _assign(call: Call) -> Kernel:
    key = select(_ranges(call.params), call.output.shape).key

    def kernel(data: Array, value: Any, out: Array) -> None:
        out[...] = data
        out[key] = value

    return kernel


def _assign_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    return assignment_gradients(heads[0], _ranges(node.params))[: len(node.inputs)]


for _name, _what, _inputs, _params, _example in (
    ("_slice_assign", "rhs", PAIR, (), Example(_BLOCK, Values((1, 2, 4)), begin=(1, 1), end=(2, 3))),
    (
        "_slice_assign_scalar",
        "scalar",
        ("data",),
        (Param("scalar", NUMBER, 0, role=Role.VALUE),),
        Example(_BLOCK, scalar=2.0, begin=(0, 1), end=(1, None)),
    ),
):
    define(
        _name,
        f"A copy of `{_inputs[0]}` with `{_what}` in a slice of it.",
        shape_from(_assigned_shape),
        _assign,
        infer_type=type_of_inputs(0),
        inputs=_inputs,
        params=(*_params, *_RANGES),
        aliases=(_name.replace("slice", "crop"), f"_npi{_name}"),
        gradient=_assign_gradient,
        examples=(_example,),
    )
