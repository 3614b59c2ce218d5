"""Running sums and products.

The gradient of products is a linear recurrence, which divides by nothing and so is right at zeros too.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import normalize_axis, same_shape, shape_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import BOOLEAN, DTYPE, INTEGER, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values, do_nothing
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import around, define, float_type, replaced
from mxsample.ops.tensor.folds import COLUMNS, widened_type
from mxsample.ops.tensor.tiers import offer_stand_in, stack_buffer, tiered

_BLOCK = Values((2, 3, 4), 0.5, 1.5)


_RUNNING: dict[str, Any] = {
    "inputs": ("a",),
    "infer_type": widened_type,
    "params": (
        Param("axis", INTEGER, None, "The axis: by default, the array is flattened."),
        Param("dtype", DTYPE, None, "The dtype of the result."),
    ),
}


def _shape(params: Params, shape: Shape) -> Shape:
    if params.axis is None:
        return (math.prod(shape),)
    normalize_axis(params.axis, len(shape))
    return shape


def _running_totals(start: Index, stop: Index, count: Index, inner: Index, data: Buffer, out: Buffer) -> None:
    totals = stack_buffer(np.float64, COLUMNS)
    for block in range(start, stop if inner == 1 else 0):
        total = -0.0
        for i in range(block * count, (block + 1) * count):
            total += data[i]
            out[i] = total
    for block in range(start, 0 if inner == 1 else stop):
        for left in range(0, inner, COLUMNS):
            first, width = block * count * inner + left, min(COLUMNS, inner - left)
            for j in range(width):
                totals[j] = -0.0
            for i in range(count):
                for j in range(width):
                    totals[j] += data[first + i * inner + j]
                    out[first + i * inner + j] = totals[j]


def _cumsum(call: Call) -> Kernel:
    cumsum, axis, dtype = call.xp.cumsum, call.params.axis, call.output.dtype

    def plain(data: Array, out: Array) -> None:
        out[...] = cumsum(data, axis=axis, dtype=FLOAT64 if dtype.kind == "f" else dtype)

    if dtype.kind != "f":
        return plain
    place = (axis or 0) % call.output.ndim
    blocks, count, inner = around(call.output.shape, place)
    kernel = tiered(call, plain, _running_totals, count, inner, parts=blocks)
    return offer_stand_in(kernel, lambda data, out: (0, *around(out.shape, place)))


def _cumsum_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    axis = node.params.axis or 0
    return [apply("reverse", apply("_np_cumsum", apply("reverse", heads[0], axis=axis), axis=axis), axis=axis)]


define(
    "_np_cumsum",
    "The running sums along an axis.",
    shape_from(_shape),
    _cumsum,
    aliases=("cumsum", "_npi_cumsum"),
    gradient=_cumsum_gradient,
    rowwise=lambda call: (call.params.axis or 0) % call.output.ndim > 0,
    examples=(Example(_BLOCK), Example(_BLOCK, axis=1)),
    **_RUNNING,
)


def _cumprod(call: Call) -> Kernel:
    dtype = FLOAT64 if call.output.dtype.kind == "f" else call.output.dtype

    def kernel(data: Array, out: Array) -> None:
        out[...] = call.xp.cumprod(data, axis=call.params.axis, dtype=dtype)

    return kernel if call.output.size else do_nothing


def _delayed(x: Entry, axis: int, first: str) -> Entry:
    """`x` moved on by one place along an axis, with the result of the operator `first` in front."""
    start = apply(first, shape=replaced(x.shape, axis % len(x.shape), 1), dtype=x.dtype, ctx=x.spec.ctx)
    return apply("slice_axis", apply("Concat", start, x, dim=axis), axis=axis, begin=0, end=-1) if x.spec.size else x


def _cumprod_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    axis, factors = node.params.axis or 0, node.inputs[0].reshape(node.output.shape)
    return [_delayed(node.output, axis, "_ones") * apply("_recurrence", factors, heads[0], axis=axis, reverse=True)]


define(
    "cumprod",
    "The running products along an axis.",
    shape_from(_shape),
    _cumprod,
    gradient=_cumprod_gradient,
    examples=(Example(Values((2, 3), 0.5, 1.5)), Example(_BLOCK, axis=1)),
    **_RUNNING,
)


@device
def _recur(lane: Index, length: Index, width: Index, reverse: Index, a: Buffer, b: Buffer, out: Buffer) -> None:
    place = lane // width * length * width + lane % width + reverse * (length - 1) * width
    total = np.float64(b[place])
    out[place] = total
    for _ in range(1, length):
        before, place = place, place + (-width if reverse else width)
        total = b[place] + a[max(before, place)] * total
        out[place] = total


def _recurrence(call: Call) -> Kernel:
    outer, length, width = around(call.output.shape, normalize_axis(call.params.axis, call.output.ndim))
    if not call.output.size:
        return do_nothing
    buffers = [BufferOf(spec.dtype) for spec in (*call.inputs, call.output)]
    run = for_each(call, _recur, outer * width, 2 * length, INT64, INT64, INT64, *buffers)
    return lambda a, b, out: run(length, width, int(call.params.reverse), a, b, out)


def _recurrence_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    axis, reverse = node.params.axis, node.params.reverse
    back = apply("_recurrence", node.inputs[0], heads[0], axis=axis, reverse=not reverse)
    earlier, later = (back, node.output) if reverse else (node.output, back)
    return [_delayed(earlier, axis, "_zeros") * later, back]


define(
    "_recurrence",
    "Along an axis, `r[i] = b[i] + a[i] r[i - 1]`, or if `reverse` its adjoint, `r[i] = b[i] + a[i + 1] r[i + 1]`.",
    same_shape,
    _recurrence,
    inputs=("a", "b"),
    infer_type=float_type,
    params=(Param("axis", INTEGER, 0), Param("reverse", BOOLEAN, False)),
    gradient=_recurrence_gradient,
    examples=(Example(_BLOCK, _BLOCK, axis=1), Example(_BLOCK, _BLOCK, axis=-1, reverse=True)),
)
