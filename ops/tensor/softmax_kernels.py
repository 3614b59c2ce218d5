"""The kernels of softmax and of its gradient.

Draws follow the bits of their probabilities, so float32 rows on the cpu take the same exponential and the same order of
summation in both tiers.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.language import Buffer, Index, Real, device, float32_bits, float32_from_bits
from mxsample.engine.prepare import Call
from mxsample.engine.regions.summation import LANES
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import as_call_of, as_float, do_nothing, in_working_type, on_cpu, retyped, working_type
from mxsample.ops.tensor.folds import total_of, totals_of
from mxsample.ops.tensor.formulas import choose, exp64, exp_of_negative
from mxsample.ops.tensor.gpu import softmax as gpu
from mxsample.ops.tensor.tiers import stack_buffer, tiered

Block = tuple[int, int, int]
_BLOCK = 2048  # Narrow rows are taken several at a time, so that the loop of exponentials is long enough to vectorise.


@device
def _flip_negative(bits: Any) -> Any:
    """Turns the bits of a float32 into an integer with the same order, and back. Only integer maxima vectorise."""
    return np.int32(bits ^ ((bits >> np.int32(31)) & np.int32(0x7FFFFFFF)))


@device
def _largest32(row: Buffer, count: Index, sign: Real) -> Real:
    top = np.int32(-0x80000000)
    for j in range(count):
        top = max(top, _flip_negative(np.int32(float32_bits(sign * row[j]))))
    return float32_from_bits(np.uint32(_flip_negative(top)))


@device
def _largest64(row: Buffer, count: Index, sign: Real) -> Real:
    top = sign * row[0]
    for j in range(1, count):
        top = choose(sign * row[j] > top, sign * row[j], top)
    return top


def _shifter(largest: Any) -> Any:
    @device
    def shift(rows: Index, count: Index, sign: Real, scale: Real, data: Buffer, out: Buffer) -> None:
        for row in range(rows):
            top = largest(data + row * count, count, sign)
            for j in range(row * count, (row + 1) * count):
                out[j] = (sign * data[j] - top) * scale

    return shift


_shift32, _shift64 = _shifter(_largest32), _shifter(_largest64)


@functools.cache
def _softmax_loop(dtype: DType) -> Callable[..., None]:
    shift, exp = (_shift32, exp_of_negative) if dtype == FLOAT32 else (_shift64, exp64)
    real = dtype.type

    def softmax_rows(rows: Index, count: Index, sign: Real, data: Buffer, temperature: Real, out: Buffer) -> None:
        lanes, scale, step = stack_buffer(np.float64, LANES), real(1 / temperature), max(1, _BLOCK // count)
        for first in range(0, rows, step):
            height, block = min(step, rows - first), out + first * count
            shift(height, count, sign, scale, data + first * count, block)
            for j in range(height * count):
                block[j] = exp(block[j])
            for row in range(height):
                weights = block + row * count
                share = real(1 / total_of(weights, count, lanes))
                for j in range(count):
                    weights[j] *= share

    return softmax_rows


def _log_softmax_rows(rows: Index, count: Index, sign: Real, data: Buffer, temperature: Real, out: Buffer) -> None:
    lanes, weights = stack_buffer(np.float64, LANES), stack_buffer(np.float32, _BLOCK)
    scale, step = np.float32(1 / temperature), max(1, _BLOCK // count)
    for first in range(0, rows, step):
        height, block = min(step, rows - first), out + first * count
        _shift32(height, count, sign, scale, data + first * count, block)
        total = 0.0
        for start in range(0, height * count, _BLOCK):
            width = min(_BLOCK, height * count - start)
            for j in range(width):
                weights[j] = exp_of_negative(block[start + j])
            if height == 1:
                total += total_of(weights, width, lanes)
        for row in range(height):
            logarithm = np.float32(np.log(total if height == 1 else total_of(weights + row * count, count, lanes)))
            for j in range(row * count, (row + 1) * count):
                block[j] -= logarithm


def precision_of(call: Call) -> DType:
    return working_type(np.result_type(as_float(call.inputs[0].dtype), call.output.dtype))


def normalizer(call: Call, shape: Block, log: bool = False, sign: int = 1) -> Callable[[Array, float, Array], None]:
    """`kernel(data, temperature, out)` as array code, along the middle axis of the first input seen as `shape`."""
    xp, data = call.xp, call.inputs[0]
    working = precision_of(call)
    if not on_cpu(call):
        return gpu.normalizer(call, shape, log, sign, working)
    twinned = shape[2] == 1 and (working == FLOAT32 or not log)
    exp = for_arrays(exp_of_negative if working == FLOAT32 else exp64) if twinned else xp.exp

    def kernel(data: Array, temperature: float, out: Array) -> None:
        scores = data.reshape(shape).astype(working, copy=False)
        scores = scores if sign == 1 else -scores
        scores = scores - scores.max(axis=1, keepdims=True)
        if temperature != 1:
            scores *= working.type(1 / temperature)
        weights = exp(scores)
        totals = totals_of(weights[..., 0])[..., None] if twinned else weights.sum(1, FLOAT64, keepdims=True)
        if log:
            xp.subtract(scores, xp.log(totals).astype(working), out.reshape(shape))
        else:
            xp.multiply(weights, (1 / totals).astype(working), out.reshape(shape))

    return kernel if data.size else do_nothing


def normalizing(call: Call, shape: Block, log: bool = False, sign: int = 1) -> Kernel:
    """`kernel(data, temperature, out)` for a call with those arguments."""
    working = precision_of(call)
    if not on_cpu(call) or shape[2] != 1 or (log and working == FLOAT64):
        return normalizer(call, shape, log, sign)
    inner, loop = retyped(call, working), _log_softmax_rows if log else _softmax_loop(working)
    kernel = tiered(inner, normalizer(inner, shape, log, sign), loop, *shape[:2], working.type(sign))
    return in_working_type(call, kernel, working)


def normalizing_at_one(call: Call, shape: Block) -> Kernel:
    """The softmax of the first input, for an operator that has no temperature."""
    kernel = normalizing(as_call_of("softmax", call), shape)
    return lambda *arrays: kernel(arrays[0], 1.0, arrays[-1])


@functools.cache
def _backward_loop(log: bool) -> Callable[..., None]:
    def softmax_backward(rows: Index, count: Index, head: Buffer, result: Buffer, scale: Real, out: Buffer) -> None:
        lanes = stack_buffer(np.float64, LANES)
        for row in range(rows):
            g, y, target = head + row * count, result + row * count, out + row * count
            for j in range(count):
                target[j] = g[j] * y[j]
            total = np.float32(total_of(target, count, lanes))
            for j in range(count):
                target[j] = (g[j] - total) * y[j] * scale

    def log_softmax_backward(rows: Index, count: Index, head: Buffer, result: Buffer, scale: Real, out: Buffer) -> None:
        lanes = stack_buffer(np.float64, LANES)
        step = max(1, _BLOCK // count)
        for first in range(0, rows, step):
            last = min(first + step, rows)
            for j in range(first * count, last * count):
                out[j] = exp_of_negative(result[j])
            for row in range(first, last):
                total = np.float32(total_of(head + row * count, count, lanes))
                for j in range(row * count, (row + 1) * count):
                    out[j] = (head[j] - out[j] * total) * scale

    return log_softmax_backward if log else softmax_backward


def backward(call: Call, shape: Block, log: bool) -> Kernel:
    """`kernel(head, result, scale, out)`."""
    xp, working = call.xp, working_type(call.output.dtype)
    if not on_cpu(call):
        return gpu.backward(call, shape, log, working)
    twinned = shape[2] == 1 and all(spec.dtype == FLOAT32 for spec in call.inputs)
    exp = for_arrays(exp_of_negative, xp) if twinned else xp.exp

    def plain(head: Array, result: Array, scale: float, out: Array) -> None:
        g, y = (array.reshape(shape).astype(working, copy=False) for array in (head, result))
        totals = (g if log else g * y).sum(1, FLOAT64, keepdims=True).astype(working)
        xp.multiply(g - exp(y) * totals if log else (g - totals) * y, working.type(scale), out.reshape(shape))

    return tiered(call, plain, _backward_loop(log), *shape[:2], values=FLOAT32) if twinned else plain
