"""Running products. Their gradient is a linear recurrence, which divides by nothing and so is right at zeros too."""

import math
from collections.abc import Sequence

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, UINT64
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import normalize_axis, same_shape, shape_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import BOOLEAN, DTYPE, INTEGER, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import around, define, do_nothing, float_type, replaced, result_type

_FACTORS = Values((2, 3, 4), 0.5, 1.5)


def _shape(params: Params, shape: Shape) -> Shape:
    if params.axis is None:
        return (math.prod(shape),)
    normalize_axis(params.axis, len(shape))
    return shape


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
    inputs=("a",),
    infer_type=result_type(
        lambda params, dtype: params.dtype or {"b": INT64, "i": INT64, "u": UINT64}.get(dtype.kind, dtype)
    ),
    params=(
        Param("axis", INTEGER, None, "The axis: by default, the array is flattened."),
        Param("dtype", DTYPE, None, "The dtype of the result."),
    ),
    gradient=_cumprod_gradient,
    examples=(Example(Values((2, 3), 0.5, 1.5)), Example(_FACTORS, axis=1)),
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
    examples=(Example(_FACTORS, _FACTORS, axis=1), Example(_FACTORS, _FACTORS, axis=-1, reverse=True)),
)
