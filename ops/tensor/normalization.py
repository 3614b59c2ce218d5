"""The layers that normalise each example on its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import gradient_through
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, merge_shapes, normalize_axis, shape_from
from mxsample.engine.kernels.language import Buffer, Index, Real
from mxsample.engine.params import BOOLEAN, INTEGER, REAL, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.regions.summation import LANES
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import (
    Block,
    Lengths,
    around,
    block_around,
    define,
    float_type,
    on_cpu,
    replaced,
    working_type,
)
from mxsample.ops.tensor.folds import kept_shape, total_of, totals_along
from mxsample.ops.tensor.tiers import stack_buffer, tiered, view

EPSILON = REAL.where(lambda eps: eps >= 0, "0 or more")


def _layer_shapes(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    if data is None:
        return inputs, outputs
    axis = normalize_axis(params.axis, len(data))
    return [data, (data[axis],), (data[axis],)], [data, *[replaced(data, axis, 1)] * 2]


def along(shape: Shape, axis: int) -> Shape:
    """The shape in which a vector runs along `axis`."""
    return replaced((1,) * len(shape), axis % len(shape), shape[axis])


def _in_rows(call: Call, block: Block, plain: Kernel, loop: Any, *constants: Any) -> Kernel:
    """`plain`, or where it works along rows of one dtype, `loop(first, last, count, *constants, ...)` in time."""
    dtypes = {spec.dtype for spec in (*call.inputs, *call.outputs)}
    if block[2] != 1 or dtypes not in ({FLOAT32}, {FLOAT64}):
        return plain
    return tiered(call, plain, loop, block[1], *constants, parts=block[0])


def _totals(call: Call, blocks: Array) -> Array:
    return totals_along(blocks) if on_cpu(call) and blocks.size else blocks.sum(1, FLOAT64, keepdims=True)


def _layer_loop(
    first: Index, last: Index, count: Index, eps: Real, data: Buffer, gamma: Buffer, beta: Buffer,
    out: Buffer, means: Buffer, deviations: Buffer,
) -> None:  # fmt: skip
    lanes = stack_buffer(np.float64, LANES)
    for row in range(first, last):
        x, y = data + row * count, out + row * count
        means[row] = total_of(x, count, lanes) / count
        mean = means[row]
        for j in range(count):
            y[j] = (x[j] - mean) * (x[j] - mean)
        deviations[row] = np.sqrt(total_of(y, count, lanes) / count + eps)
        scale = np.float32(1) / deviations[row]
        for j in range(count):
            y[j] = (x[j] - mean) * scale * gamma[j] + beta[j]


def _layer(call: Call) -> Kernel:
    xp, eps, shape = call.xp, float(call.params.eps), call.inputs[0].shape
    dtype, block = working_type(call.output.dtype), around(shape, call.params.axis % len(shape))

    def plain(data: Array, gamma: Array, beta: Array, out: Array, means: Array, deviations: Array) -> None:
        mean = (_totals(call, data.reshape(block)) / block[1]).astype(dtype)
        centred = xp.subtract(data.reshape(block), mean, dtype=dtype)
        deviation = xp.sqrt(_totals(call, centred * centred) / block[1] + eps).astype(dtype)
        centred *= 1 / deviation
        centred *= gamma[:, None]
        xp.add(centred, beta[:, None], out.reshape(block))
        means[...], deviations[...] = mean.reshape(means.shape), deviation.reshape(means.shape)

    return _in_rows(call, block, plain, _layer_loop, eps)


def _backward_layer_loop(
    first: Index, last: Index, count: Index, head: Buffer, data: Buffer, gamma: Buffer, means: Buffer,
    deviations: Buffer, by_data: Buffer, by_gamma: Buffer,
) -> None:  # fmt: skip
    lanes, averages = stack_buffer(np.float64, LANES), view(stack_buffer(np.float64, 2), data)
    for row in range(first, last):
        g, x, out, terms = head + row * count, data + row * count, by_data + row * count, by_gamma + row * count
        mean, scale = means[row], np.float32(1) / deviations[row]
        for j in range(count):
            out[j] = g[j] * gamma[j]
            terms[j] = out[j] * ((x[j] - mean) * scale)
        averages[0], averages[1] = total_of(out, count, lanes) / count, total_of(terms, count, lanes) / count
        level, slope = averages[0], averages[1]
        for j in range(count):
            standard = (x[j] - mean) * scale
            out[j], terms[j] = (out[j] - level - slope * standard) * scale, g[j] * standard


def _backward_layer(call: Call) -> Kernel:
    dtype, block = working_type(call.output.dtype), around(call.output.shape, call.output.ndim - 1)

    def plain(head: Array, data: Array, gamma: Array, means: Array, deviations: Array, *outputs: Array) -> None:
        g, x = (array.reshape(block).astype(dtype, copy=False) for array in (head, data))
        mean, deviation = (array.reshape(block[0], 1, 1).astype(dtype, copy=False) for array in (means, deviations))
        standard, scaled = (x - mean) * (1 / deviation), g * gamma[:, None]
        level, slope = ((_totals(call, terms) / block[1]).astype(dtype) for terms in (scaled, scaled * standard))
        outputs[0].reshape(block)[...] = (scaled - level - slope * standard) * (1 / deviation)
        outputs[1].reshape(block)[...] = g * standard

    return _in_rows(call, block, plain, _backward_layer_loop)


def _layer_terms(
    head: Entry, data: Entry, gamma: Entry, mean: Entry, deviation: Entry, *, axis: int = -1, of_moments: Any = (0, 0)
) -> list[Entry]:
    """The gradient of the data, and the terms of gamma's. `of_moments` are the heads of the mean and the deviation."""
    standard = (data - mean) / deviation
    scaled = head * gamma.reshape(along(data.shape, axis)) / deviation
    by_mean, by_deviation = (
        given - apply("_sum_to", terms, shape=mean.shape)
        for given, terms in zip(of_moments, (scaled, scaled * standard), strict=True)
    )
    return [scaled + (by_mean + by_deviation * standard) / data.shape[axis], head * standard]


def _layer_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (data, gamma, _), (_, mean, deviation), axis = node.inputs, node.outputs, node.params.axis
    saved = heads[0], data, gamma, mean, deviation
    if axis in (-1, len(data.shape) - 1) and heads[1].is_zero and heads[2].is_zero:
        by_data, by_gamma = apply("_backward_LayerNorm", *saved)
    else:
        by_data, by_gamma = _layer_terms(*saved, axis=axis, of_moments=heads[1:])
    return [by_data, *(apply("_sum_to", terms, shape=along(data.shape, axis)) for terms in (by_gamma, heads[0]))]


def _backward_layer_shapes(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], inputs[1])
    if data is None:
        return inputs, outputs
    moments = replaced(data, normalize_axis(-1, len(data)), 1)
    return [data, data, data[-1:], moments, moments], [data, data]


define(
    "_backward_LayerNorm",
    "For `LayerNorm` along the last axis, the gradient of `data`, and the terms that add up to that of `gamma`.",
    _backward_layer_shapes,
    _backward_layer,
    inputs=("head", "data", "gamma", "mean", "deviation"),
    infer_type=float_type,
    num_outputs=2,
    gradient=gradient_through(_layer_terms),
    examples=(Example(Values((2, 4)), Values((2, 4)), Values((4,)), Values((2, 1)), Values((2, 1), 1, 2)),),
)
define(
    "LayerNorm",
    "`data` brought to mean 0 and variance 1 along an axis, then times `gamma` and plus `beta` along it.",
    _layer_shapes,
    _layer,
    inputs=("data", "gamma", "beta"),
    params=(
        Param("axis", INTEGER, -1, "The axis to normalise along."),
        Param("eps", EPSILON, 1e-5, "What is added to the variance."),
        Param("output_mean_var", BOOLEAN, False, "Whether to return the means and the standard deviations too."),
    ),
    aliases=("_npx_layer_norm",),
    infer_type=float_type,
    num_outputs=3,
    num_hidden_outputs=lambda params: 0 if params.output_mean_var else 2,
    gradient=_layer_gradient,
    examples=(
        Example(Values((2, 4), -2, 2), Values((4,)), Values((4,))),
        Example(Values((2, 3, 2), -2, 2), Values((3,)), Values((3,)), axis=1, eps=0.1, output_mean_var=True),
    ),
)


def _summed_axes(mode: str, ndim: int) -> tuple[int, ...]:
    fewest = {"instance": 1, "channel": 2, "spatial": 3}[mode]
    if ndim < fewest:
        raise ArgumentError(f"data has {ndim} axes, but mode {mode!r} needs {fewest} or more")
    return (1,) if mode == "channel" else tuple(range(1 if mode == "instance" else 2, ndim))


def _unit_shapes(params: Params, data: Lengths) -> list[Lengths]:
    return [data, kept_shape(data, _summed_axes(params.mode, len(data)))]


def _unit_loop(first: Index, last: Index, count: Index, eps: Real, data: Buffer, out: Buffer, norms: Buffer) -> None:
    lanes = stack_buffer(np.float64, LANES)
    for row in range(first, last):
        x, y = data + row * count, out + row * count
        for j in range(count):
            y[j] = x[j] * x[j]
        norms[row] = np.sqrt(total_of(y, count, lanes) + eps)
        norm = norms[row]
        for j in range(count):
            y[j] = x[j] / norm


def _unit(call: Call) -> Kernel:
    xp, eps, dtype, shape = call.xp, float(call.params.eps), working_type(call.output.dtype), call.inputs[0].shape
    axes = _summed_axes(call.params.mode, len(shape))
    block = block_around(shape, *((axes[0], axes[-1] + 1) if axes else (1, 1)))

    def plain(data: Array, out: Array, norms: Array) -> None:
        wide = data.reshape(block).astype(dtype, copy=False)
        norm = xp.sqrt(_totals(call, wide * wide) + eps).astype(dtype)
        norms[...] = norm.reshape(norms.shape)
        xp.divide(wide, norm, out.reshape(block))

    return _in_rows(call, block, plain, _unit_loop, eps)


def _unit_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    unit, norm = node.outputs
    scaled = heads[0] / norm
    return [scaled + unit * (heads[1] - apply("_sum_to", scaled * unit, shape=norm.shape))]


define(
    "L2Normalization",
    "`data` divided by its Euclidean norm.",
    shape_from(_unit_shapes, partial=True),
    _unit,
    params=(
        Param("eps", EPSILON, 1e-10, "What is added to the sum of squares."),
        Param(
            "mode",
            one_of("instance", "channel", "spatial"),
            "instance",
            "The norm is over all axes but the first, over the second, or over all but the first two.",
        ),
    ),
    infer_type=float_type,
    num_outputs=2,
    num_hidden_outputs=1,
    gradient=_unit_gradient,
    examples=tuple(Example(Values((2, 3, 2)), mode=mode, eps=0.1) for mode in ("instance", "channel", "spatial")),
)
