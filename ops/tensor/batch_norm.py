"""BatchNorm, which normalises each channel over a whole batch."""

from collections.abc import Sequence

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, merge_shapes, normalize_axis
from mxsample.engine.kernels.language import Buffer, Index
from mxsample.engine.params import BOOLEAN, INTEGER, REAL, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import around, as_float, define, working_type
from mxsample.ops.tensor.normalization import EPSILON, along
from mxsample.ops.tensor.tiers import stack_buffer, tiered, view

_CHUNK = 512
_CHANNELS = [Values((3,))] * 4


def _uses_batch(params: Params) -> bool:
    return getattr(params, "is_train", True) and not params.use_global_stats


def _shapes(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    if data is None:
        return inputs, outputs
    channels = (data[normalize_axis(params.axis, len(data))],)
    return [data, *[channels] * 4], [data, channels, channels]


def _types(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    if inputs[0] is None:
        return inputs, outputs
    result = as_float(inputs[0])
    working = working_type(result)
    return [working if dtype is None else dtype for dtype in inputs], [result, working, working]


def _loop(
    rows: Index, channels: Index, uses_batch: Index, fix_gamma: Index, numbers: Buffer, data: Buffer, gamma: Buffer,
    beta: Buffer, moving_mean: Buffer, moving_var: Buffer, out: Buffer, means: Buffer, inverses: Buffer,
) -> None:  # fmt: skip
    """For channels along the last axis. `numbers` has eps, the momentum and 1 less it, in the arrays' dtype."""
    totals, scales = stack_buffer(np.float64, _CHUNK), view(stack_buffer(np.float64, _CHUNK), data)
    for left in range(0, channels, _CHUNK):
        width, mean, variance = min(_CHUNK, channels - left), means + left, inverses + left
        for j in range(width):
            mean[j], variance[j], totals[j] = moving_mean[left + j], moving_var[left + j], 0
        if uses_batch:
            for i in range(rows):
                for j in range(width):
                    totals[j] += data[i * channels + left + j]
            for j in range(width):
                mean[j], totals[j] = totals[j] / rows, 0
            for i in range(rows):
                for j in range(width):
                    centred = data[i * channels + left + j] - mean[j]
                    totals[j] += centred * centred
            for j in range(width):
                variance[j] = totals[j] / rows
                moving_mean[left + j] = numbers[1] * moving_mean[left + j] + numbers[2] * mean[j]
                moving_var[left + j] = numbers[1] * moving_var[left + j] + numbers[2] * variance[j]
        for j in range(width):
            inverses[left + j] = inverse = np.float32(1) / np.sqrt(variance[j] + numbers[0])
            scales[j] = inverse if fix_gamma else inverse * gamma[left + j]
        for i in range(rows):
            x, y = data + (i * channels + left), out + (i * channels + left)
            for j in range(width):
                y[j] = (x[j] - mean[j]) * scales[j] + beta[left + j]


def _compute(call: Call) -> Kernel:
    xp, params, shape = call.xp, call.params, call.inputs[0].shape
    before, channels, after = around(shape, params.axis % len(shape))
    dtype, count, uses_batch = call.outputs[1].dtype, before * after, _uses_batch(params)
    if uses_batch and not count:
        raise ArgumentError(f"data has shape {shape}, but training needs an example or more")

    def mean_of(cube: Array) -> Array:
        # Sums down the first axis are not pairwise, so they need the wider type.
        return (cube.sum((0, 2), xp.float64) / count).astype(dtype)

    def plain(data: Array, gamma: Array, beta: Array, moving_mean: Array, moving_var: Array, *outputs: Array) -> None:
        out, means, inverses = outputs
        cube = data.reshape(before, channels, after)
        mean = mean_of(cube) if uses_batch else moving_mean
        centred = xp.subtract(cube, mean[:, None], dtype=dtype)
        variance = mean_of(centred * centred) if uses_batch else moving_var
        means[...], inverses[...] = mean, 1 / xp.sqrt(variance + params.eps)
        centred *= (inverses if params.fix_gamma else inverses * gamma)[:, None]
        xp.add(centred, beta[:, None], out.reshape(cube.shape))
        if uses_batch:
            moving_mean[...] = params.momentum * moving_mean + (1 - params.momentum) * mean
            moving_var[...] = params.momentum * moving_var + (1 - params.momentum) * variance

    # NumPy sums a single column pairwise, which the loop would not match.
    if after != 1 or channels == 1 or {spec.dtype for spec in call.inputs} != {dtype}:
        return plain
    numbers = np.array([params.eps, params.momentum, 1 - params.momentum], dtype)
    return tiered(call, plain, _loop, before, channels, int(uses_batch), int(params.fix_gamma), numbers)


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    """It reads the statistics from the outputs, since later calls change the moving ones."""
    params, (data, gamma, *_), head = node.params, node.inputs, heads[0]
    axis = params.axis % len(data.shape)
    vector = along(data.shape, axis)
    mean, inverse = (output.reshape(vector) for output in node.outputs[1:])
    standard, count = (data - mean) * inverse, data.spec.size // max(1, data.shape[axis])
    by_gamma, by_beta = (apply("_sum_to", terms, shape=vector) for terms in (head * standard, head))
    scale = inverse if params.fix_gamma else inverse * gamma.reshape(vector)
    by_data = head * scale
    if _uses_batch(params):
        shift, stretch = by_beta * scale, by_gamma * scale
        if params.output_mean_var:
            shift, stretch = shift - heads[1].reshape(vector), stretch + heads[2].reshape(vector) * inverse * inverse
        by_data = by_data - shift / count - standard * (stretch / count)
    return [
        by_data,
        None if params.fix_gamma else by_gamma.reshape(gamma.shape),
        by_beta.reshape(gamma.shape),
        None,
        None,
    ]


define(
    "BatchNorm",
    """Each channel of `data` brought to mean 0 and variance 1, then times `gamma` and plus `beta`.

    In training it uses the batch's statistics, and moves `moving_mean` and `moving_var` towards them in place.
    Otherwise it uses those two, which get no gradient. See Ioffe and Szegedy, "Batch normalization" (2015).
    """,
    _shapes,
    _compute,
    inputs=("data", "gamma", "beta", "moving_mean", "moving_var"),
    params=(
        Param("eps", EPSILON, 1e-3, "What is added to the variance."),
        Param("momentum", REAL, 0.9, "The share of the moving statistics that a call keeps."),
        Param("fix_gamma", BOOLEAN, True, "Whether to take `gamma` as 1."),
        Param("use_global_stats", BOOLEAN, False, "Whether to use the moving statistics in training too."),
        Param("output_mean_var", BOOLEAN, False, "Whether to return the means and the inverse deviations too."),
        Param("axis", INTEGER, 1, "The axis of the channels."),
        Param("cudnn_off", BOOLEAN, False, "Accepted for MXNet's sake, and ignored."),
        Param("min_calib_range", REAL, None, "Accepted for MXNet's sake, and ignored."),
        Param("max_calib_range", REAL, None, "Accepted for MXNet's sake, and ignored."),
    ),
    aliases=("_npx_batch_norm",),
    infer_type=_types,
    num_outputs=3,
    num_hidden_outputs=lambda params: 0 if params.output_mean_var else 2,
    mutates=(3, 4),
    uses_train_mode=True,
    gradient=_gradient,
    examples=(
        Example(Values((4, 3), -2, 2), *_CHANNELS, fix_gamma=False),
        Example(Values((2, 2, 3), -2, 2), *_CHANNELS, axis=-1, output_mean_var=True),
        Example(Values((2, 3, 2), -2, 2), *_CHANNELS, fix_gamma=False, use_global_stats=True),
    ),
)
