"""The kernels of softmax and of its gradient.

Draws follow the bits of their probabilities, so on the cpu the array code and the compiled loops take the same
exponential and the same order of summation.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, DType
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.language import (
    Buffer,
    Index,
    Real,
    device,
    float32_bits,
    float32_from_bits,
    float64_bits,
    float64_from_bits,
)
from mxsample.engine.prepare import Call
from mxsample.engine.regions.summation import LANES
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import Block, as_call_of, as_float, in_working_type, on_cpu, retyped, working_type
from mxsample.ops.tensor.folds import COLUMNS, total_of, totals_along
from mxsample.ops.tensor.formulas import choose, exp64, exp_of_negative, log64
from mxsample.ops.tensor.gpu import softmax as gpu
from mxsample.ops.tensor.tiers import offer_resized, stack_buffer, tiered

_BLOCK = 2048  # Narrow rows are taken several at a time, so that the loop of exponentials is long enough to vectorise.
_STRIP = 256
_WIDEST_FIXED, _FEWEST_FIXED = 7, 4096


def _shifter(dtype: DType) -> Any:
    whole, unsigned = np.dtype(f"i{dtype.itemsize}").type, np.dtype(f"u{dtype.itemsize}").type
    bits_of, from_bits = (float32_bits, float32_from_bits) if dtype == FLOAT32 else (float64_bits, float64_from_bits)
    least, most, top_bit = whole(np.iinfo(whole).min), whole(np.iinfo(whole).max), whole(8 * dtype.itemsize - 1)

    @device
    def flip_negative(bits: Any) -> Any:
        """Turns the bits of a float into an integer with the same order, and back. Only integer maxima vectorise."""
        return whole(bits ^ ((bits >> top_bit) & most))

    @device
    def shift(rows: Index, count: Index, sign: Real, scale: Real, data: Buffer, out: Buffer) -> None:
        for row in range(rows):
            rank = least
            for j in range(row * count, (row + 1) * count):
                rank = max(rank, flip_negative(whole(bits_of(sign * data[j]))))
            top = from_bits(unsigned(flip_negative(rank)))
            for j in range(row * count, (row + 1) * count):
                out[j] = (sign * data[j] - top) * scale

    return shift


def _exp_for(dtype: DType) -> Any:
    return exp_of_negative if dtype == FLOAT32 else exp64


def _fixed_width(shape: Block) -> int:
    """The length of the rows if they are worth a kernel of their own, in which several rows share a vector. Else 0."""
    return shape[1] if shape[1] <= _WIDEST_FIXED and shape[0] >= _FEWEST_FIXED and shape[2] == 1 else 0


@functools.cache
def _rows_loop(dtype: DType, log: bool, fixed: int) -> Callable[..., None]:
    shift, exp, real = _shifter(dtype), _exp_for(dtype), dtype.type

    def softmax_rows(
        start: Index, stop: Index, count: Index, sign: Real, data: Buffer, temperature: Real, out: Buffer
    ) -> None:
        count = fixed or count
        lanes, scale, step = stack_buffer(np.float64, LANES), real(1 / temperature), max(1, _BLOCK // count)
        for first in range(start, stop, step):
            height, block = min(step, stop - first), out + first * count
            shift(height, count, sign, scale, data + first * count, block)
            for j in range(height * count):
                block[j] = exp(block[j])
            for row in range(height):
                weights = block + row * count
                share = real(1 / total_of(weights, count, lanes))
                for j in range(count):
                    weights[j] *= share

    def log_softmax_rows(
        start: Index, stop: Index, count: Index, sign: Real, data: Buffer, temperature: Real, out: Buffer
    ) -> None:
        lanes, totals = stack_buffer(np.float64, LANES), stack_buffer(np.float64, _BLOCK)
        count = fixed or count
        scale, step = real(1 / temperature), max(1, _BLOCK // count)
        for first in range(start, stop, step):
            height, block, scores = min(step, stop - first), out + first * count, data + first * count
            shift(height, count, sign, scale, scores, block)
            weights = stack_buffer(real, _BLOCK) if count <= _BLOCK else block
            for j in range(height * count):
                weights[j] = exp(block[j])
            for row in range(height):
                totals[row] = total_of(weights + row * count, count, lanes)
            for row in range(height):
                totals[row] = log64(totals[row])
            if count > _BLOCK:
                shift(height, count, sign, scale, scores, block)
            for row in range(height):
                logarithm = real(totals[row])
                for j in range(row * count, (row + 1) * count):
                    block[j] -= logarithm

    return log_softmax_rows if log else softmax_rows


def _strips(shape: Block) -> tuple[int, int, int]:
    """For a loop down columns: the strips in a block, their width, and how many narrow rows it takes as one."""
    strips = -(-shape[2] // _STRIP)
    return strips, -(-shape[2] // strips), min(COLUMNS // shape[2], shape[1]) if strips == 1 else 1


@device
def _repeat(values: Buffer, width: Index, times: Index) -> None:
    for j in range(width, width * times):
        values[j] = values[j - width]


@functools.cache
def _columns_loop(dtype: DType, log: bool) -> Callable[..., None]:
    exp, real = _exp_for(dtype), dtype.type

    def softmax_columns(
        first: Index, last: Index, count: Index, inner: Index, strips: Index, strip: Index, rows: Index, sign: Real,
        data: Buffer, temperature: Real, out: Buffer,
    ) -> None:  # fmt: skip
        peaks, weights = stack_buffer(real, COLUMNS), stack_buffer(real, COLUMNS)
        totals, scale = stack_buffer(np.float64, COLUMNS), real(1 / temperature)
        for unit in range(first, last):
            left = unit % strips * strip
            start, width = unit // strips * count * inner + left, min(strip, inner - left)
            for j in range(rows * width):
                peaks[j], totals[j] = -np.inf, 0.0
            for top in range(0, count, rows):
                scores = data + (start + top * inner)
                for j in range(min(rows, count - top) * width):
                    peaks[j] = choose(sign * scores[j] > peaks[j], sign * scores[j], peaks[j])
            for row in range(1, rows):
                for j in range(width):
                    peaks[j] = choose(peaks[row * width + j] > peaks[j], peaks[row * width + j], peaks[j])
            _repeat(peaks, width, rows)
            for top in range(0, count, rows):
                scores, target = data + (start + top * inner), out + (start + top * inner)
                height = min(rows, count - top)
                for j in range(height * width):
                    shifted = (sign * scores[j] - peaks[j]) * scale
                    weights[j] = exp(shifted)
                    target[j] = shifted if log else weights[j]
                for row in range(height):
                    for j in range(width):
                        totals[j] += weights[row * width + j]
            for j in range(width):
                peaks[j] = log64(totals[j]) if log else 1 / totals[j]
            _repeat(peaks, width, rows)
            for top in range(0, count, rows):
                target = out + (start + top * inner)
                for j in range(min(rows, count - top) * width):
                    target[j] = target[j] - peaks[j] if log else target[j] * peaks[j]

    return softmax_columns


def precision_of(call: Call) -> DType:
    return working_type(np.result_type(as_float(call.inputs[0].dtype), call.output.dtype))


def normalizing(call: Call, shape: Block, log: bool = False, sign: int = 1) -> Kernel:
    """`kernel(data, temperature, out)` along the middle axis of `shape`, for a call with those arguments."""
    working = precision_of(call)
    if not on_cpu(call):
        return gpu.normalizer(call, shape, log, sign, working)
    if not call.output.size:
        return do_nothing

    def plain(data: Array, temperature: float, out: Array) -> None:
        scores = data.reshape(shape) if sign == 1 else -data.reshape(shape)
        scores = scores - scores.max(axis=1, keepdims=True)
        if temperature != 1:
            scores *= working.type(1 / temperature)
        weights = for_arrays(_exp_for(working))(scores)
        if log:
            np.subtract(scores, for_arrays(log64)(totals_along(weights)).astype(working), out.reshape(shape))
        else:
            np.multiply(weights, (1 / totals_along(weights)).astype(working), out.reshape(shape))

    inner, factor, fixed = retyped(call, working), working.type(sign), _fixed_width(shape)
    if shape[2] == 1:
        kernel = tiered(inner, plain, _rows_loop(working, log, fixed), shape[1], factor, parts=shape[0])
        if not fixed and call.op.rowwise and getattr(call.params, "axis", 0) in (-1, call.output.ndim - 1):
            offer_resized(kernel, lambda data: ([data.shape], (0, math.prod(data.shape[:-1]), data.shape[-1])))
    else:
        loop, strips = _columns_loop(working, log), _strips(shape)
        kernel = tiered(inner, plain, loop, *shape[1:], *strips, factor, parts=shape[0] * strips[0])
    return in_working_type(call, kernel, working)


def normalizing_at_one(call: Call, shape: Block, log: bool = False) -> Kernel:
    """The softmax of the first input, for an operator that has no temperature."""
    kernel = normalizing(as_call_of("softmax", call), shape, log)
    return lambda *arrays: kernel(arrays[0], 1.0, arrays[-1])


@functools.cache
def _backward_loop(dtype: DType, log: bool, along_rows: bool, fixed: int) -> Callable[..., None]:
    exp, real = _exp_for(dtype), dtype.type

    def backward_rows(
        start: Index, stop: Index, count: Index, head: Buffer, result: Buffer, scale: Real, out: Buffer
    ) -> None:
        count = fixed or count
        lanes, step = stack_buffer(np.float64, LANES), max(1, _BLOCK // count)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            for j in range(first * count, last * count):
                out[j] = exp(result[j]) if log else head[j] * result[j]
            for row in range(first, last):
                total = real(total_of((head if log else out) + row * count, count, lanes))
                for j in range(row * count, (row + 1) * count):
                    out[j] = (head[j] - out[j] * total if log else (head[j] - total) * result[j]) * scale

    def backward_columns(
        first: Index, last: Index, count: Index, inner: Index, strips: Index, strip: Index, rows: Index,
        head: Buffer, result: Buffer, scale: Real, out: Buffer,
    ) -> None:  # fmt: skip
        totals, rounded = stack_buffer(np.float64, COLUMNS), stack_buffer(real, COLUMNS)
        for unit in range(first, last):
            left = unit % strips * strip
            start, width = unit // strips * count * inner + left, min(strip, inner - left)
            for j in range(width):
                totals[j] = 0.0
            for row in range(count):
                g, y = head + (start + row * inner), result + (start + row * inner)
                for j in range(width):
                    totals[j] += g[j] if log else g[j] * y[j]
            for j in range(width):
                rounded[j] = totals[j]
            _repeat(rounded, width, rows)
            for top in range(0, count, rows):
                place = start + top * inner
                g, y, target = head + place, result + place, out + place
                for j in range(min(rows, count - top) * width):
                    target[j] = (g[j] - exp(y[j]) * rounded[j] if log else (g[j] - rounded[j]) * y[j]) * scale

    return backward_rows if along_rows else backward_columns


def backward(call: Call, shape: Block, log: bool) -> Kernel:
    """`kernel(head, result, scale, out)`."""
    working = working_type(call.output.dtype)
    if not on_cpu(call):
        return gpu.backward(call, shape, log, working)
    if not call.output.size:
        return do_nothing

    def plain(head: Array, result: Array, scale: float, out: Array) -> None:
        g, y = head.reshape(shape), result.reshape(shape)
        totals = totals_along(g if log else g * y).astype(working)
        terms = g - for_arrays(_exp_for(working))(y) * totals if log else (g - totals) * y
        np.multiply(terms, working.type(scale), out.reshape(shape))

    inner, strips = retyped(call, working), _strips(shape)
    loop = _backward_loop(working, log, shape[2] == 1, _fixed_width(shape))
    if shape[2] == 1:
        kernel = tiered(inner, plain, loop, shape[1], values=working, parts=shape[0])
    else:
        kernel = tiered(inner, plain, loop, *shape[1:], *strips, values=working, parts=shape[0] * strips[0])
    return in_working_type(call, kernel)
