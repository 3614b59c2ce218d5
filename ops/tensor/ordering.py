"""Operators that order the elements along an axis. Ties keep their order, and a NaN counts as the largest value."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import LARGE, copy_into
from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.dtypes import FLOAT16, FLOAT32, INT64, UINT32, UINT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, normalize_axis, shape_from, type_from
from mxsample.engine.kernels.language import Buffer, Index, Primitive, Real, device, leading_zeros
from mxsample.engine.params import BOOLEAN, DTYPE, INTEGER, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, do_nothing
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.declare import (
    KEEPDIMS,
    Block,
    Lengths,
    around,
    assign,
    define,
    first_only,
    on_cpu,
    replaced,
    shapeless,
    size_of,
    with_stand_in,
)
from mxsample.ops.tensor.folds import COLUMNS
from mxsample.ops.tensor.formulas import choose
from mxsample.ops.tensor.gpu import topk as gpu
from mxsample.ops.tensor.tiers import stack_buffer, tiered, view

_DISTINCT = (np.arange(24, dtype=FLOAT32) * 7 % 24).reshape(2, 3, 4) / 8
_SHORTEST_PACKED = 1024
_SHORT_ROW = 32
_FEW = 32
_beyond = Primitive("beyond", {})


def _lines(axis: int | None, shape: Lengths) -> tuple[Lengths, int]:
    """The shape to work in, which is flat if there is no axis, and the axis."""
    return ((size_of(shape),), 0) if axis is None else (shape, normalize_axis(axis, len(shape)))


def _check_holds(dtype: DType, length: int) -> None:
    if length - 1 > largest_exact_integer(dtype):
        raise ArgumentError(f"{dtype} cannot hold the indices of an axis of length {length}: use a wider dtype")


def _keeps_rows(call: Call) -> bool:
    return call.params.axis is not None and call.params.axis % call.inputs[0].ndim > 0


def _as_rows(data: Array, block: Block) -> Array:
    """A copy of three axes with the middle one last."""
    copy_into(rows := np.empty((block[0], block[2], block[1]), data.dtype), data.reshape(block).swapaxes(1, 2))
    return rows


@device
def _beats(x: Real, best: Real, sign: Real) -> Any:
    """Whether `x` takes the place of an earlier `best`. A NaN is the extreme at both ends, as in NumPy."""
    return (sign * x > sign * best) | ((x != x) & (best == best))


def _extreme_loop(first: Index, last: Index, count: Index, inner: Index, sign: Real, data: Buffer, out: Buffer) -> None:
    best, places = stack_buffer(np.float32, COLUMNS), stack_buffer(np.int32, COLUMNS)
    for row in range(first, last if inner == 1 else 0):
        value, place = data[row * count], 0
        for i in range(1, count):
            wins = _beats(data[row * count + i], value, sign)
            value, place = choose(wins, data[row * count + i], value), choose(wins, i, place)
        out[row] = place
    for block in range(first, 0 if inner == 1 else last):
        for left in range(0, inner, COLUMNS):
            source, width = data + (block * count * inner + left), min(COLUMNS, inner - left)
            for j in range(width):
                best[j], places[j] = source[j], 0
            for i in range(1, count):
                for j in range(width):
                    wins = _beats(source[i * inner + j], best[j], sign)
                    best[j], places[j] = (
                        choose(wins, source[i * inner + j], best[j]),
                        choose(wins, np.int32(i), places[j]),
                    )
            for j in range(width):
                out[block * inner + left + j] = places[j]


def _define_extreme(name: str, function: str, is_numpy: bool, fixed: Params | None = None, **parts: Any) -> None:
    def shape(params: Params, data: Lengths) -> Lengths:
        params = fixed or params
        lines, axis = _lines(params.axis, data)
        if params.keepdims:
            return (1,) * len(data) if params.axis is None else replaced(lines, axis, 1)
        return replaced(lines, axis) or (1,) * (not is_numpy)

    def compute(call: Call) -> Kernel:
        axis = (fixed or call.params).axis
        lines, place = _lines(axis, call.inputs[0].shape)
        if not lines[place]:
            raise ArgumentError(f"data has shape {call.inputs[0].shape}, and an empty axis has no {function[3:]}imum")
        _check_holds(call.output.dtype, lines[place])
        find = getattr(call.xp.ndarray, function)

        def plain(data: Array, out: Array) -> None:
            out[...] = find(data) if axis is None else find(data, axis).reshape(out.shape)

        (blocks, count, inner), dtype = around(lines, place), call.inputs[0].dtype
        if on_cpu(call) and 1 < inner <= _SHORT_ROW < count and call.inputs[0].size >= LARGE:
            return lambda data, out: assign(find(_as_rows(data, (blocks, count, inner)), 2).reshape(out.shape), out)
        kernel: Kernel = plain
        is_vectorised = dtype == FLOAT32 and inner == 1 and count > _SHORT_ROW  # As NumPy's own loop is.
        if dtype in (FLOAT16, FLOAT32) and count < 2**31 and not is_vectorised:
            sign = np.float32(1 if function == "argmax" else -1)
            kernel = tiered(call, plain, _extreme_loop, count, inner, sign, parts=blocks)
        holds_any = largest_exact_integer(call.output.dtype) >= SMALLEST_TILED_SIZE
        return with_stand_in(kernel, plain) if holds_any else kernel

    define(
        name,
        f"The index of the first {function[3:]}imum " + ("along axis 1." if fixed else "along an axis."),
        shape_from(shape, partial=True),
        compute,
        infer_type=type_from(lambda params, dtype: INT64 if is_numpy or dtype.kind == "b" else dtype),
        params=() if fixed else (Param("axis", INTEGER, None, "By default, `data` is flattened."), KEEPDIMS),
        gradient=zero_gradient,
        rowwise=None if fixed else _keeps_rows,
        examples=(Example(_DISTINCT), *[Example(_DISTINCT, axis=1, keepdims=True)] * (not fixed)),
        **parts,
    )


for _function in ("argmax", "argmin"):
    _define_extreme(_function, _function, False)
    _define_extreme(f"_npi_{_function}", _function, True)
_define_extreme("argmax_channel", "argmax", False, Params(axis=1, keepdims=False))


def _packed_order(rows: np.ndarray, ascends: bool, count: int) -> np.ndarray:
    """The first `count` of a stable order of float32 rows, by NumPy's vectorised sort, which is not stable itself.

    Each key is a value's rank among floats in the upper half of a word, and its index in the lower.
    """
    bits = np.where(rows == rows, rows + FLOAT32.type(0), FLOAT32.type(np.nan)).view(np.int32)
    ranks = (bits ^ ((bits >> 31) | np.int32(-0x80000000))).view(UINT32)
    keys = (ranks if ascends else ~ranks).astype(UINT64, order="C")
    keys <<= np.uint64(32)
    keys |= np.arange(rows.shape[-1], dtype=UINT64)
    if count < rows.shape[-1] // 2:
        keys.partition(count - 1)
        keys = keys[..., :count]
    keys.sort()
    return keys[..., :count].astype(UINT32).astype(INT64)


def _orderer(call: Call, ascends: bool, count: int | None = None) -> Callable[[Array], Array]:
    """The function from the input to the first `count` indices along the axis, in order."""
    xp, data = call.xp, call.inputs[0]
    shape, axis = _lines(call.params.axis, data.shape)
    length = shape[axis]
    kept = length if count is None else count

    def order(data: Array) -> Array:
        rows = data.reshape(shape).swapaxes(axis, -1)
        if on_cpu(call) and data.dtype == FLOAT32 and data.size >= _SHORTEST_PACKED:
            indices = _packed_order(rows, ascends, kept)
        elif ascends:
            indices = xp.argsort(rows, axis=-1, kind="stable")[..., :kept]
        else:
            indices = length - 1 - xp.argsort(rows[..., ::-1], axis=-1, kind="stable")[..., ::-1][..., :kept]
        return indices.swapaxes(axis, -1)

    return order


def _sorted_shape(params: Params, shape: Lengths) -> Lengths:
    return _lines(params.axis, shape)[0]


def _sort(call: Call) -> Kernel:
    sort, axis = call.xp.sort, _lines(call.params.axis, call.inputs[0].shape)[1]
    key = (*[slice(None)] * axis, slice(None, None, 1 if call.params.is_ascend else -1))

    def kernel(data: Array, out: Array) -> None:
        out[...] = sort(data.reshape(out.shape), axis=axis)[key]

    return shapeless(kernel)


def _argsort(call: Call) -> Kernel:
    shape, axis = _lines(call.params.axis, call.inputs[0].shape)
    _check_holds(call.output.dtype, shape[axis])
    order = _orderer(call, call.params.is_ascend)

    def kernel(data: Array, out: Array) -> None:
        out[...] = order(data)

    return kernel


def _put_back(g: Entry, indices: Entry, data: Shape, named_axis: int | None) -> Entry:
    """The gradient of an array from that of its elements at `indices` along an axis."""
    shape, axis = _lines(named_axis, data)
    outer, length, inner = around(shape, axis)

    def multiples(count: int, step: int) -> Entry:
        return apply("_arange", start=0, stop=count * step, step=step, dtype=INT64, ctx=g.spec.ctx)

    places = indices.reshape((outer, indices.shape[axis], inner)).astype(INT64)
    places = places if inner == 1 else places * inner + multiples(inner, 1)
    places = places + multiples(outer, max(length * inner, 1)).reshape((outer, 1, 1))
    return apply("_backward_take", g, places, shape=data)


def _sort_gradient(node: Node, g: Entry) -> Entry:
    data, params = node.inputs[0], node.params
    indices = apply("argsort", data, axis=params.axis, is_ascend=params.is_ascend, dtype=INT64)
    return _put_back(g, indices, data.shape, params.axis)


_AXIS = Param("axis", INTEGER, -1, "The axis, or None to flatten `data`.", nullable=True)
_ASCENDS = Param("is_ascend", BOOLEAN, True, "Whether the smallest comes first.")
_EXAMPLES = (Example(_DISTINCT), Example(_DISTINCT, axis=1, is_ascend=False), Example(_DISTINCT, axis=None))
define(
    "sort",
    "`data` in order along an axis.",
    shape_from(_sorted_shape, partial=True),
    _sort,
    params=(_AXIS, _ASCENDS),
    aliases=("_npi_sort",),
    gradient=first_only(_sort_gradient),
    rowwise=_keeps_rows,
    examples=_EXAMPLES,
)
for _name, _dtype in (("argsort", FLOAT32), ("_npi_argsort", INT64)):
    define(
        _name,
        "The indices that put `data` in order along an axis.",
        shape_from(_sorted_shape, partial=True),
        _argsort,
        infer_type=lambda params, inputs, outputs: (inputs, [params.dtype]),
        params=(_AXIS, _ASCENDS, Param("dtype", DTYPE, _dtype, "The dtype of the indices.")),
        gradient=zero_gradient,
        rowwise=_keeps_rows,
        examples=_EXAMPLES,
    )


def _count(params: Params, length: int | None) -> Any:
    if length is not None and params.k > length:
        raise ArgumentError(f"k is {params.k}, but the axis has only {length} elements")
    return params.k if params.k > 0 else length


def _topk_shape(params: Params, data: Lengths) -> Lengths:
    shape, axis = _lines(params.axis, data)
    count = _count(params, shape[axis])
    return data if params.ret_typ == "mask" else replaced(shape, axis, count)


def _topk_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    if params.ret_typ == "indices":
        return inputs, [params.dtype]
    dtype = outputs[0] if inputs[0] is None else inputs[0]
    return [dtype], [dtype, params.dtype if params.ret_typ == "both" else INT64][: len(outputs)]


@device
def _precedes(x: Real, other: Real, ascends: Any) -> Any:
    low, high = choose(ascends, x, other), choose(ascends, other, x)
    return (low < high) | ((high != high) & (low == low))


@device
def _insert_best(row: Buffer, count: Index, k: Index, ascends: Any, best: Buffer, places: Buffer) -> None:
    """The first `k` of a row in order, by insertion. In a long row few elements get past the last of those so far."""
    for start in range(0, count, _SHORT_ROW):
        candidates = np.uint32((1 << min(_SHORT_ROW, count - start)) - 1)
        if k <= start <= count - _SHORT_ROW:
            candidates = _beyond(row + start, best + (k - 1), ascends)
        while candidates:
            i = start + 63 - np.int64(leading_zeros(np.uint64(candidates & -candidates)))
            candidates = np.uint32(candidates & (candidates - 1))
            if i < k or _precedes(row[i], best[k - 1], ascends):
                j = min(i, k - 1)
                while j > 0 and _precedes(row[i], best[j - 1], ascends):
                    best[j], places[j] = best[j - 1], places[j - 1]
                    j -= 1
                best[j], places[j] = row[i], i


def _top_both(
    first: Index, last: Index, count: Index, k: Index, ascends: Any, data: Buffer, values: Buffer, indices: Buffer
) -> None:
    for row in range(first, last):
        _insert_best(data + row * count, count, k, ascends, values + row * k, indices + row * k)


def _top_indices(
    first: Index, last: Index, count: Index, k: Index, ascends: Any, data: Buffer, indices: Buffer
) -> None:
    best = view(stack_buffer(np.int64, _FEW), data)
    for row in range(first, last):
        _insert_best(data + row * count, count, k, ascends, best, indices + row * k)


def _topk_of_columns(call: Call, block: Block, k: int) -> Kernel:
    """The columns are turned into rows, and the results back."""
    (outer, count, inner), data = block, call.inputs[0]
    results = tuple(spec_of((outer, inner, k), spec.dtype, spec.ctx) for spec in call.outputs)
    params, rows = Params(**vars(call.params) | {"axis": -1}), spec_of((outer, inner, count), data.dtype, data.ctx)
    of_rows = _topk(dataclasses.replace(call, params=params, inputs=(rows,), outputs=results))

    def kernel(data: Array, *outputs: Array) -> None:
        found = [np.empty(spec.shape, spec.dtype) for spec in results]
        of_rows(_as_rows(data, block), *found)
        for out, array in zip(outputs, found, strict=True):
            copy_into(out.reshape(outer, k, inner), array.swapaxes(1, 2))

    return kernel


def _topk(call: Call) -> Kernel:
    xp, params, kind = call.xp, call.params, call.params.ret_typ
    shape, axis = _lines(params.axis, call.inputs[0].shape)
    if kind != "mask":
        _check_holds(call.outputs[-1].dtype, shape[axis])
    (rows, count, inner), k = around(shape, axis), _count(params, shape[axis])
    if not on_cpu(call) and call.inputs[0].size:
        return gpu.topk(call, (rows, count, inner), k)
    order = _orderer(call, params.is_ascend, k)

    def plain(data: Array, *outputs: Array) -> None:
        indices = order(data)
        if kind == "mask":
            outputs[0].fill(0)
            xp.put_along_axis(outputs[0].reshape(shape), indices, 1, axis)
            return
        outputs[-1][...] = indices
        if kind != "indices":
            outputs[0][...] = xp.take_along_axis(data.reshape(shape), indices, axis)

    if kind != "mask" and inner > 1 and call.inputs[0].size >= LARGE:
        return _topk_of_columns(call, (rows, count, inner), k)
    if kind != "mask" and inner == 1 and k <= _FEW and call.inputs[0].size:
        loop = _top_indices if kind == "indices" else _top_both
        return tiered(call, plain, loop, count, k, params.is_ascend, parts=rows)
    return plain if call.inputs[0].size else do_nothing


def _topk_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if node.params.ret_typ in ("indices", "mask"):
        return [None]
    return [_put_back(heads[0], node.outputs[1], node.inputs[0].shape, node.params.axis)]


define(
    "topk",
    "The `k` largest or smallest elements along an axis, in order.",
    shape_from(_topk_shape, partial=True),
    _topk,
    infer_type=_topk_type,
    params=(
        _AXIS,
        Param("k", INTEGER, 1, "How many, or 0 for all."),
        Param(
            "ret_typ",
            one_of("indices", "value", "both", "mask"),
            "indices",
            "What to return. 'both' is the values and then the indices, and 'mask' has ones at the indices.",
        ),
        Param("is_ascend", BOOLEAN, False, "Whether to take the smallest."),
        Param("dtype", DTYPE, FLOAT32, "The dtype of the indices."),
    ),
    aliases=("_npx_topk",),
    num_outputs=lambda params: 1 + (params.ret_typ in ("value", "both")),
    num_hidden_outputs=lambda params: int(params.ret_typ == "value"),
    gradient=_topk_gradient,
    rowwise=_keeps_rows,
    examples=tuple(
        Example(_DISTINCT, k=2, ret_typ=kind, axis=axis)
        for kind, axis in (("indices", -1), ("value", 1), ("both", None), ("mask", 0))
    ),
)
