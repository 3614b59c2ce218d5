"""Look-ups along one axis: `take`, `Embedding`, `pick` and `one_hot`, and the scatters that are their gradients."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import LARGE
from mxsample.engine.dtypes import FLOAT32, INT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, declared_type, merge_shapes, normalize_axis, shape_from
from mxsample.engine.kernels.language import Buffer, Index, Real, device
from mxsample.engine.params import BOOLEAN, COUNT, DTYPE, INTEGER, NUMBER, SHAPE, Param, Params, Role, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import ArrayOperand, Term
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import (
    KEEPDIMS,
    Block,
    Lengths,
    around,
    define,
    first_only,
    fitting,
    on_cpu,
    replaced,
    size_of,
    type_of_inputs,
)
from mxsample.ops.tensor.gpu import lookups
from mxsample.ops.tensor.moves import looked_up
from mxsample.ops.tensor.positions import FROM_END, MODE, any_outside, position_at, positions
from mxsample.ops.tensor.scattering import SMALL, add_small, slice_adder
from mxsample.ops.tensor.tiers import offer_stand_in, tiered

_BLOCK = Values((2, 3, 4))
_ANY_MODE = Param("mode", one_of("raise", "clip", "wrap", FROM_END), "raise")


def _indices(*shape: int, below: int = 3) -> Values:
    return Values(shape, 0, below, whole=True)


@device
def _take_loop(
    first: Index, last: Index, outer: Index, length: Index, inner: Index, count: Index,
    data: Buffer, at: Buffer, out: Buffer,
) -> bool:  # fmt: skip
    """The blocks from `first` to `last`, or those indices if there is only one block."""
    start, stop = (0, count) if outer > 1 else (first, last)
    if any_outside(at + start, stop - start, length):
        return True
    for block in range(first if outer > 1 else 0, last if outer > 1 else 1):
        source, target = data + block * length * inner, out + block * count * inner
        if inner == 1:
            for i in range(start, stop):
                target[i] = source[position_at(at, i)]
            continue
        for i in range(start, stop):
            row = source + position_at(at, i) * inner
            for j in range(inner):
                target[i * inner + j] = row[j]
    return False


def _embedding_loop(
    first: Index, last: Index, length: Index, inner: Index, at: Buffer, table: Buffer, out: Buffer
) -> bool:
    return _take_loop(first, last, 1, length, inner, last, table, at, out)


def _taker(call: Call, block: Block, which: int, name: str, mode: str) -> Kernel:
    """`kernel(data, indices, out)` as array code. The indices are input number `which`."""
    indices = call.inputs[which]
    convert, result = positions(call, name, indices, block[1], mode), (block[0], indices.size, block[2])
    if not on_cpu(call):
        return convert.taker(block)

    def kernel(data: Array, indices: Array, out: Array) -> None:
        # The mode spares NumPy a second check and a buffer.
        data.reshape(block).take(convert(indices).ravel(), 1, out.reshape(result), mode="clip")

    return kernel


def _take_block(axis: int | None, shape: Shape) -> Block:
    return (1, math.prod(shape), 1) if axis is None else around(shape, normalize_axis(axis, len(shape)))


def _take_shape(params: Params, data: Lengths, indices: Lengths) -> Lengths:
    return indices if params.axis is None else replaced(data, normalize_axis(params.axis, len(data)), *indices)


def _define_take(name: str, doc: str, axis: Param, raising: str, **parts: Any) -> None:
    def mode_of(params: Params) -> str:
        return raising if params.mode == "raise" else params.mode

    def compute(call: Call) -> Kernel:
        axis = call.params.axis
        plain = _taker(call, _take_block(axis, call.inputs[0].shape), 1, "indices", mode_of(call.params))

        def lengths_of(data: Any, indices: Any, *_: Any) -> tuple[int, ...]:
            block = _take_block(axis, data.shape)
            return 0, block[0] if block[0] > 1 else indices.size, *block, indices.size

        _, parts, *lengths = lengths_of(*call.inputs)
        return offer_stand_in(tiered(call, plain, _take_loop, *lengths, checks=True, parts=parts), lengths_of)

    def formula(call: Call, data: ArrayOperand, indices: ArrayOperand) -> list[Term] | None:
        outer, length, inner = _take_block(call.params.axis, data.spec.shape)
        return looked_up(call, data, [(indices, length)], "indices", mode_of(call.params), outer, inner)

    def gradient(node: Node, g: Entry) -> Entry:
        data, indices = node.inputs
        return apply("_backward_take", g, indices, shape=data.shape, axis=node.params.axis, mode=mode_of(node.params))

    define(
        name,
        doc,
        shape_from(_take_shape, partial=True),
        compute,
        infer_type=type_of_inputs(0),
        inputs=("a", "indices"),
        params=(axis, MODE),
        formula=formula,
        gradient=first_only(gradient),
        **parts,
    )


_define_take(
    "take",
    "The slices of `a` along an axis at `indices`, whose axes take the place of that one.",
    Param("axis", INTEGER, 0, "The axis."),
    "raise",
    examples=(Example(_BLOCK, _indices(2, 2, below=2)), Example(_BLOCK, _indices(5, below=9), axis=1, mode="wrap")),
)
_define_take(
    "_npi_take",
    "NumPy's `take`.",
    Param("axis", INTEGER, None, "The axis: by default, `a` is flattened."),
    FROM_END,
    examples=(Example(_BLOCK, Values((2, 2), -24, 24, "int64")), Example(_BLOCK, _indices(), axis=-1)),
)


def _backward_take(call: Call) -> Kernel:
    block, indices = _take_block(call.params.axis, call.output.shape), call.inputs[1]
    convert = positions(call, "indices", indices, block[1], call.params.mode)
    add = slice_adder(call, block, indices.size)

    def kernel(head: Array, indices: Array, out: Array) -> None:
        add(head, convert(indices), out)

    if call.output.dtype.kind != "f" or block[1] * block[2] > SMALL or (block[0] > 1 and call.output.size >= LARGE):
        return kernel
    return tiered(call, kernel, add_small, *block, indices.size, call.requests[0] == "write", checks=True)


def _scatter_shape(forward: Any) -> Any:
    def shape(params: Params, head: Shape, indices: Shape) -> Shape:
        if math.prod(head) != math.prod(forward(params, params.shape, indices)):
            raise ArgumentError(f"head has shape {head}, which does not fit indices {indices} into {params.shape}")
        return params.shape

    return shape_from(shape)


def _take_again(node: Node, h: Entry) -> Entry:
    mode = "raise" if node.params.mode == FROM_END else node.params.mode
    return apply("_npi_take", h, node.inputs[1], axis=node.params.axis, mode=mode)


_SCATTER: dict[str, Any] = {
    "infer_type": type_of_inputs(0),
    "inputs": ("head", "indices"),
    "requests": ("write", "add"),
}
define(
    "_backward_take",
    "An array of `shape` to whose slices at `indices` those of `head` are added.",
    _scatter_shape(_take_shape),
    _backward_take,
    params=(Param("shape", SHAPE), Param("axis", INTEGER, None), _ANY_MODE),
    gradient=first_only(_take_again),
    examples=(Example(Values((2, 5, 4)), _indices(5), shape=(2, 3, 4), axis=1),),
    **_SCATTER,
)


def _embedding_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0] and outputs[0][:-1])
    return [data, (params.input_dim, params.output_dim)], [None if data is None else (*data, params.output_dim)]


def _embedding_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    dtype: DType = next(dtype for dtype in (inputs[1], outputs[0], params.dtype, FLOAT32) if dtype is not None)
    return [inputs[0], dtype], [dtype]


def _embedding(call: Call) -> Kernel:
    table = call.inputs[1].shape
    take = _taker(call, (1, table[0], table[1]), 0, "data", call.params.mode)

    def plain(data: Array, weight: Array, out: Array) -> None:
        take(weight, data, out)

    kernel = tiered(call, plain, _embedding_loop, *table, checks=True, parts=call.inputs[0].size)
    return offer_stand_in(kernel, lambda data, weight, out: (0, data.size))


def _embedding_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    data, weight = node.inputs
    return [None, apply("_backward_take", heads[0], data, shape=weight.shape, axis=0, mode=node.params.mode)]


define(
    "Embedding",
    "The row of `weight` for each index in `data`.",
    _embedding_shape,
    _embedding,
    infer_type=_embedding_type,
    inputs=("data", "weight"),
    params=(
        Param("input_dim", COUNT, doc="The number of rows of `weight`."),
        Param("output_dim", COUNT, doc="The length of each row."),
        Param("dtype", DTYPE, None, "The dtype that a graph infers for `weight`: float32 by default."),
        Param("sparse_grad", BOOLEAN, False, "Ignored: the gradient is always dense."),
        MODE,
    ),
    aliases=("_npx_embedding",),
    gradient=_embedding_gradient,
    formula=lambda call, data, weight: looked_up(
        call, weight, [(data, call.params.input_dim)], "data", call.params.mode, inner=call.params.output_dim
    ),
    examples=(Example(_indices(2, 4), Values((3, 2)), input_dim=3, output_dim=2),),
)


def _pick_loop(first: Index, last: Index, length: Index, inner: Index, data: Buffer, at: Buffer, out: Buffer) -> bool:
    if any_outside(at + first * inner, (last - first) * inner, length):
        return True
    for block in range(first, last):
        for j in range(inner):
            out[block * inner + j] = data[(block * length + position_at(at, block * inner + j)) * inner + j]
    return False


def _unpick_loop(outer: Index, length: Index, inner: Index, clears: Any, head: Buffer, at: Buffer, out: Buffer) -> bool:
    if any_outside(at, outer * inner, length):
        return True
    if clears:
        for i in range(outer * length * inner):
            out[i] = 0
    for block in range(outer):
        for j in range(inner):
            out[(block * length + position_at(at, block * inner + j)) * inner + j] += head[block * inner + j]
    return False


def flat_positions(call: Call, block: Block, name: str, mode: str) -> Callable[[Array], Array]:
    """The function from the second input, with one index for each line through `block`, to flat positions in it."""
    (outer, length, inner), xp = block, call.xp
    convert = positions(call, name, call.inputs[1], length, mode)

    def locate(indices: Array) -> Array:
        places = convert(indices).reshape(outer, inner) + xp.arange(outer, dtype=INT64)[:, None] * length
        return (places if inner == 1 else places * inner + xp.arange(inner, dtype=INT64)).ravel()

    return locate


def _picked(params: Params, data: Lengths, index: Lengths | None = None) -> Lengths:
    return () if params.axis is None else replaced(data, normalize_axis(params.axis, len(data)))


def _pick_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, index = inputs
    if data is None:
        return inputs, outputs
    lines = _picked(params, data)
    if index is None or len(index) == len(lines):
        index = lines = merge_shapes(index, lines) or ()
    elif None not in (*index, *lines) and [n for n in index if n != 1] != [n for n in lines if n != 1]:
        raise ArgumentError(f"index has shape {index}, but data of shape {data} needs {lines}")
    if params.keepdims:
        axis = 0 if params.axis is None else params.axis % len(data)
        lines = (1,) * len(data) if params.axis is None else (*lines[:axis], 1, *lines[axis:])
    return [data, inputs[1] if inputs[1] is not None else index or (1,)], [lines or (1,)]


def _picking(call: Call, axis: int | None, name: str, mode: str) -> Kernel:
    block = _take_block(axis, call.inputs[0].shape)
    if not on_cpu(call):
        return positions(call, name, call.inputs[1], block[1], mode).picker(block)
    locate = flat_positions(call, block, name, mode)

    def plain(data: Array, index: Array, out: Array) -> None:
        out[...] = data.take(locate(index)).reshape(out.shape)

    kernel = tiered(call, plain, _pick_loop, *block[1:], checks=True, parts=block[0])
    return offer_stand_in(kernel, lambda data, index, out: (0, *_take_block(axis, data.shape)))


def _pick_formula(call: Call, data: ArrayOperand, index: ArrayOperand) -> list[Term] | None:
    outer, length, inner = _take_block(call.params.axis, data.spec.shape)
    return looked_up(call, data, [(index, length)], "index", call.params.mode, outer, inner, picks=True)


def _unpick(g: Entry, index: Entry, shape: Shape, axis: int | None, mode: str) -> Entry:
    return apply("_backward_pick", g, index, shape=shape, axis=axis, mode=mode)


define(
    "pick",
    "One element of each line of `data` along an axis, at that line's `index`.",
    _pick_shape,
    lambda call: _picking(call, call.params.axis, "index", call.params.mode),
    infer_type=type_of_inputs(0),
    inputs=("data", "index"),
    params=(Param("axis", INTEGER, -1, "The axis, or None to flatten `data`.", nullable=True), KEEPDIMS, MODE),
    aliases=("choose_element_0index", "_npx_pick"),
    formula=_pick_formula,
    gradient=first_only(
        lambda node, g: _unpick(g, node.inputs[1], node.inputs[0].shape, node.params.axis, node.params.mode)
    ),
    examples=(
        Example(_BLOCK, _indices(2, 3)),
        Example(_BLOCK, _indices(2, 4, below=9), axis=1, keepdims=True, mode="clip"),
    ),
)


def _batch_take_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, indices = inputs[0], merge_shapes(inputs[1], outputs[0])
    if data is not None:
        if len(data) < 2:
            raise ArgumentError(f"a has shape {data}, but needs at least two axes")
        indices = data[:-1] if indices is None else indices
        if len({size_of(indices), size_of(data[:-1])} - {None}) > 1:
            raise ArgumentError(f"indices has shape {indices}, but a of shape {data} needs {data[:-1]}")
    return [data, indices], [indices]


define(
    "batch_take",
    "One element of each row of `a`, at that row's index.",
    _batch_take_shape,
    lambda call: _picking(call, -1, "indices", "raise"),
    infer_type=type_of_inputs(0),
    inputs=("a", "indices"),
    gradient=first_only(lambda node, g: _unpick(g, node.inputs[1], node.inputs[0].shape, -1, "raise")),
    examples=(Example(Values((4, 3)), Values((4,), 0, 3, "int32")),),
)


def _backward_pick(call: Call) -> Kernel:
    block, clears = _take_block(call.params.axis, call.output.shape), call.requests[0] == "write"
    if call.inputs[1].size != call.inputs[0].size:
        raise ArgumentError(f"head has shape {call.inputs[0].shape}, but indices has shape {call.inputs[1].shape}")
    if not on_cpu(call):
        return positions(call, "indices", call.inputs[1], block[1], call.params.mode).unpicker(block, clears)
    locate = flat_positions(call, block, "indices", call.params.mode)

    def plain(head: Array, indices: Array, out: Array) -> None:
        places = locate(indices)
        if clears:
            out.fill(0)
        out.ravel()[places] += head.ravel()

    return tiered(call, plain, _unpick_loop, *block, clears, checks=True)


define(
    "_backward_pick",
    "An array of `shape` that has `head` at one index of each line along an axis.",
    _scatter_shape(_picked),
    _backward_pick,
    params=(Param("shape", SHAPE), Param("axis", INTEGER, None), MODE),
    gradient=first_only(lambda node, h: apply("pick", h, node.inputs[1], axis=node.params.axis, mode=node.params.mode)),
    examples=(Example(Values((2, 4)), _indices(2, 4), shape=(2, 3, 4), axis=1),),
    **_SCATTER,
)


def _one_hot_loop(first: Index, last: Index, depth: Index, at: Buffer, on: Real, off: Real, out: Buffer) -> None:
    for i in range(first * depth, last * depth):
        out[i] = off
    for i in range(first, last):
        if at[i] > -1 and at[i] < depth:
            out[i * depth + position_at(at, i)] = on


def _one_hot(call: Call) -> Kernel:
    xp, count, depth, dtype = call.xp, call.inputs[0].size, call.params.depth, call.output.dtype
    if not on_cpu(call):
        return lookups.one_hot(call)

    def plain(indices: Array, on_value: float, off_value: float, out: Array) -> None:
        on, off = fitting(on_value, dtype, "on_value"), fitting(off_value, dtype, "off_value")
        places = indices.ravel().astype(np.float64)
        (rows,) = xp.nonzero((places > -1) & (places < depth))
        out.fill(off)
        out.reshape(count, depth)[rows, places[rows].astype(INT64)] = on

    kernel = tiered(call, plain, _one_hot_loop, depth, parts=count) if dtype.kind == "f" else plain
    return offer_stand_in(kernel, lambda indices, *_: (0, indices.size))


define(
    "one_hot",
    "A row for each index, with `on_value` at that index. An index out of range leaves its row all `off_value`.",
    shape_from(lambda params, shape: (*shape, params.depth), partial=True),
    _one_hot,
    infer_type=declared_type,
    inputs=("indices",),
    params=(
        Param("depth", COUNT, doc="The length of a row."),
        Param("on_value", NUMBER, 1.0, "The value at the index.", Role.VALUE),
        Param("off_value", NUMBER, 0.0, "The value elsewhere.", Role.VALUE),
        Param("dtype", DTYPE, None, "The dtype of the result: float32 by default."),
    ),
    aliases=("_npx_one_hot",),
    gradient=zero_gradient,
    rowwise=lambda call: call.inputs[0].ndim > 0,
    examples=(
        Example(_indices(2, 2), depth=3),
        Example(Values((4,), -1, 5, "int32"), depth=3, on_value=5, dtype="int32"),
    ),
)
