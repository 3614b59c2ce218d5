"""Bernoulli draws on the cpu. Vectors of float32 decide all but the near ties, which `comes_up` then settles."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, UINT64, DType
from mxsample.engine.kernels.broadcasting import endless, gather, line_at
from mxsample.engine.kernels.devices import STREAM, bits_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.math import elementary
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.discrete.bernoulli import FIRST_DIGITS, bernoulli_by_logit, comes_up
from mxsample.ops.random.drivers.job import Job, Runner, checks_of

_BATCH = 1024
_LONG_WORDS = _BATCH // 4
_SHORTEST_DIRECT_RUN = 128
_HALF, _ONE, _DIGITS = np.float32(0.5), np.float32(1), np.float32(FIRST_DIGITS)
_UNIT = np.uint64(1)
_NEAR = np.float32(0.6)  # Half a digit, and five times what float32 can be off by.

_exp = specialise(elementary.exp, FLOAT32)


@functools.cache
def _decider(is_logit: bool) -> Any:
    @device
    def lead(value: Real, digit: Index) -> Real:
        """By how many digits the rounded chance exceeds the middle of the uniform's first one."""
        chance = np.float32(value)
        if is_logit:
            odds = _exp(-abs(chance))
            chance = odds / (_ONE + odds)
        return chance * _DIGITS - (np.float32(np.int32(digit)) + _HALF)

    @device
    def decide(
        key: Word, position: Index, count: Index, blocks: Buffer, values: Buffer, one: Word, out: Buffer
    ) -> bool:
        fill_blocks(key, position >> 3, ((position & 7) + count + 7) >> 3, 0, 0, blocks)
        digits = view(blocks, np.uint16) + (position & 7)
        doubts = np.int32(0)
        for i in range(count):
            value = values[i]
            ahead = lead(value, digits[i])
            out[i] = one if (ahead > np.float32(0)) != (is_logit and value > np.float32(0)) else np.uint64(0)
            is_valid = is_logit or (value >= np.float32(0)) & (value <= _ONE)
            doubts = np.int32(doubts + (not (abs(ahead) > _NEAR) & is_valid))
        for i in range(count if doubts else 0):
            if not (values[i] == values[i] if is_logit else 0 <= values[i] <= 1):
                return False
            if abs(lead(values[i], digits[i])) <= _NEAR:
                four = blocks[((position & 7) + i) >> 2]
                out[i] = one if comes_up(four, key, position + i, values[i], is_logit) else np.uint64(0)
        return True

    return decide


@functools.cache
def batch_routine(is_logit: bool) -> Any:
    """The law's `cpu_batch`, through which compiled graphs draw."""
    decide = _decider(is_logit)

    @device
    def fill(key: Word, position: Index, count: Index, stride: Index, chances: Buffer, out: Buffer) -> None:
        blocks, same = stack_buffer(np.uint64, _LONG_WORDS), stack_buffer(np.float64, _BATCH)
        for i in range(0 if stride else min(count, _BATCH)):
            same[i] = chances[0]
        for first in range(0, count, _BATCH - 8):
            length = min(count - first, _BATCH - 8)
            decide(key, position + first, length, blocks, chances + first if stride else same, _UNIT, out + first)

    return fill


@functools.cache
def _kernel(is_logit: bool) -> Any:
    decide = _decider(is_logit)

    def draw(
        start: Index, stop: Index, row_size: Index, is_array: Index, axes: Buffer, number: Real, chances: Buffer,
        one: Word, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> Index:  # fmt: skip
        """Returns 1 if a parameter is bad."""
        blocks, gathered = stack_buffer(np.uint64, _LONG_WORDS), stack_buffer(np.float64, _BATCH)
        for i in range(0 if is_array else min(stop - start, _BATCH)):
            gathered[i] = number
        while start < stop:
            key, position = locate(ticket, keys, keying, row_size, start)
            count = min(run_end(keying, row_size, start, stop) - start, _BATCH - (position & 7))
            if axes[2] == 1 and axes[1] >= _SHORTEST_DIRECT_RUN:
                offset, _, left = line_at(axes, start)
                count = min(count, left)
                is_valid = decide(key, position, count, blocks, chances + offset, one, out + start)
            else:
                if is_array:
                    gather(chances, axes, start, count, gathered)
                is_valid = decide(key, position, count, blocks, gathered, one, out + start)
            if not is_valid:
                return 1
            start += count
        return 0

    return draw


@functools.lru_cache(maxsize=64)
def _bits(one: float, dtype: DType) -> int:
    return int(np.array(one, dtype).view(bits_of(dtype).dtype))


def bernoulli(job: Job, row_size: int | None = None) -> Runner:
    """The kernel takes `one` too, which it writes in the place of 1."""
    dtype, spec, is_logit = job.output.dtype, job.operands[0].spec, job.law is bernoulli_by_logit
    chances, domain, axes = BufferOf(spec.dtype if spec else FLOAT32), job.law.parameters[0].domain, job.axes(0)
    flat = endless(axes)
    signature = (*[INT64] * 4, BufferOf(INT64), FLOAT64, chances, UINT64, bits_of(dtype), *STREAM)
    compiled, unit, low, high = (
        compile_kernel(_kernel(is_logit), *signature),
        _bits(1.0, dtype),
        domain.low,
        domain.high,
    )

    def at_size(size: int, row_size: int = 1, axes: Array = flat) -> Any:
        loop = in_parts(compiled, size, 1 + is_logit, 64)

        def kernel(chance: Any, out: Array, stream: Stream, temp: Any, one: float | None = None) -> None:
            (ticket, keys, keying), bits = stream, unit if one is None else _bits(one, dtype)
            if spec is not None:
                is_bad = loop(row_size, 1, axes, 0.0, chance, bits, out, ticket, keys, keying)
            else:
                is_bad = not low <= chance <= high or loop(
                    row_size, 0, axes, chance, out, bits, out, ticket, keys, keying
                )
            if is_bad:
                checks_of(job.for_arrays(out, [chance]))(chance)

        return kernel

    kernel = at_size(job.output.size, job.row_size if row_size is None else row_size, axes)
    kernel.at_size = at_size
    return kernel
