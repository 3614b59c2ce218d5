"""Uniform integers on the cpu, with the values that the functions of `words` give one by one."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu import parallel
from mxsample.engine.cpu.compiler import compile_kernel, compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.routines import address_of, call
from mxsample.engine.dtypes import INT64, UINT64, DType
from mxsample.engine.kernels.broadcasting import gather
from mxsample.engine.kernels.codegen import listed
from mxsample.engine.kernels.devices import STREAM, bits_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device, leading_zeros, multiply_high
from mxsample.engine.regions.cpu import CpuSource
from mxsample.engine.resources import TICKET, Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.bits import words
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import LOW_WORD, locate, run_end
from mxsample.ops.random.bits.words import long_integer_below, scale_long, scale_short
from mxsample.ops.random.discrete.integers import as_int64, bound_checks, low_and_span, order_check
from mxsample.ops.random.drivers.job import Job, Runner

_BLOCKS = 256
_LONG_WORDS = 2 * _BLOCKS
_GROUP = 64  # The words that one mask covers.
_LANES = 4 * _BLOCKS + 8


def _accepted_words(unsigned: Any, threshold_of: Any, word_at: Any) -> Any:
    per_block = 16 // np.dtype(unsigned).itemsize

    @device
    def list_rejected(kept: Buffer, count: Index, bound: Word, threshold: Word, lanes: Buffer) -> Index:
        waiting = 0
        for group in range(0, count, _GROUP):
            mask = np.uint64(0)
            for i in range(_GROUP):
                mask |= np.uint64(unsigned(kept[group + i] * bound) < threshold) << np.uint64(_GROUP - 1 - i)
            while mask:
                place = np.int64(leading_zeros(mask))
                mask ^= np.uint64(1) << np.uint64(_GROUP - 1 - place)
                lanes[waiting] = group + place
                waiting += group + place < count
        return waiting

    @device
    def fill(key: Word, first: Index, blocks: Index, bound: Word, buffer: Buffer) -> None:
        """Write the accepted words of these blocks."""
        lanes, fresh = stack_buffer(np.int64, _LANES), stack_buffer(np.uint64, _LANES)
        kept, threshold = view(buffer, unsigned), unsigned(threshold_of(bound))
        fill_blocks(key, first, blocks, 0, 0, buffer)
        faults = np.int32(0)
        for i in range(blocks * per_block):
            faults = np.int32(faults + (unsigned(kept[i] * bound) < threshold))
        waiting, attempt = list_rejected(kept, blocks * per_block, bound, threshold, lanes) if faults else 0, 0
        while waiting:
            attempt += 1
            for lane in range((waiting + 7) & -8):  # Whole vectors leave no slow remainder loop.
                fresh[lane] = word_at(key, first * per_block + lanes[lane], 0, attempt)
            left = 0
            for lane in range(waiting):
                kept[lanes[lane]], lanes[left] = fresh[lane], lanes[lane]
                left += unsigned(fresh[lane] * bound) < threshold
            waiting = left

    return fill


_fill_short = _accepted_words(np.uint32, words.short_threshold, words.short_word)
_fill_long = _accepted_words(np.uint64, words.long_threshold, words.long_word)


@device
def _pairs(key: Word, first: Index, blocks: Index, span: Word, buffer: Buffer) -> Buffer:
    _fill_short(key, first, blocks, span * span, buffer)
    accepted = view(buffer, np.uint32)
    narrow = span & np.uint64(0xFFFF)  # Tells LLVM that 32-bit products will do.
    for i in range(4 * blocks):
        word = np.uint64(accepted[i])
        accepted[i] = scale_short(word, narrow) | scale_short(word * narrow, narrow) << np.uint64(16)
    return view(buffer, np.uint16)


@device
def _singles(key: Word, first: Index, blocks: Index, span: Word, buffer: Buffer) -> Buffer:
    _fill_short(key, first, blocks, span, buffer)
    accepted = view(buffer, np.uint32)
    if span <= LOW_WORD:
        for i in range(4 * blocks):
            accepted[i] = scale_short(np.uint64(accepted[i]), span & LOW_WORD)
    return accepted


@device
def _longs(key: Word, first: Index, blocks: Index, span: Word, buffer: Buffer) -> Buffer:
    _fill_long(key, first, blocks, span, buffer)
    for i in range(2 * blocks):
        buffer[i] = scale_long(buffer[i], span)
    return buffer


@functools.cache
def _kernel(draw: Any, per_block: int) -> Any:
    def randint(
        start: Index,
        stop: Index,
        row_size: Index,
        low: Word,
        span: Word,
        out: Buffer,
        ticket: Word,
        keys: Buffer,
        keying: Index,
    ) -> None:
        buffer = stack_buffer(np.uint64, _LONG_WORDS)
        while start < stop:
            key, position = locate(ticket, keys, keying, row_size, start)
            skipped = position % per_block
            count = min(run_end(keying, row_size, start, stop) - start, _BLOCKS * per_block - skipped)
            drawn = draw(key, position // per_block, (skipped + count + per_block - 1) // per_block, span, buffer)
            for i in range(count):
                out[start + i] = low + drawn[skipped + i]
            start += count

    return randint


def _loop_for(span: int, dtype: DType) -> tuple[Any, tuple[Any, ...], float]:
    """The kernel's function, its signature, and its cost for a draw."""
    draw, per_block = (
        (_pairs, 8) if 0 < span <= words.PAIRED_SPAN else (_singles, 4) if 0 < span <= 2**32 else (_longs, 2)
    )
    return _kernel(draw, per_block), (INT64, INT64, INT64, UINT64, UINT64, bits_of(dtype), *STREAM), 3 / per_block


@functools.lru_cache(maxsize=256)
def _loop_between(low: int, high: int, dtype: DType) -> tuple[Callable[..., Any], float, int, int]:
    """The kernel for a range, its cost, and the low and the span that it takes."""
    first, span = low_and_span(low, high, dtype)
    function, signature, cost = _loop_for(span, dtype)
    return compile_kernel(function, *signature), cost, first, span


def write_tile(low: int, span: int, source: CpuSource, arguments: Sequence[str], varies: Any) -> tuple[list[str], str]:
    """For a generated kernel: a tile of draws as uint64s, from the key that is the one argument."""
    (function, signature, _), tile = _loop_for(span, UINT64), source.buffer(UINT64)
    out = f"{source.applied(address_of, tile)} - {UINT64.itemsize} * first"  # It indexes from the call's start.
    bounds = source.number(low, UINT64), source.number(span, UINT64)
    given = listed(["first", "first + count", "count", *bounds, out, arguments[0], tile, f"np.int64({TICKET})"])
    return [source.applied(call, source.number(compile_routine(function, *signature)), f"({given})")], tile


def _between_numbers(dtype: DType, size: int, row_size: int = 1) -> Runner:
    def kernel(low: int, high: int, out: Array, stream: Stream, temp: Any) -> None:
        (loop, cost, first, span), (ticket, keys, keying) = _loop_between(low, high, dtype), stream
        if size * cost < parallel.THREADING_THRESHOLD_NS:
            loop(0, size, row_size, first, span, out, ticket, keys, keying)
        else:
            in_parts(loop, size, cost, 64)(row_size, first, span, out, ticket, keys, keying)

    kernel.at_size = functools.partial(_between_numbers, dtype)  # type: ignore[attr-defined]
    return kernel


def _randint_of_arrays(
    start: Index, stop: Index, row_size: Index, low_axes: Buffer, high_axes: Buffer, lows: Buffer, highs: Buffer,
    out: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> Index:  # fmt: skip
    """Returns 1 if a range is empty."""
    buffer = stack_buffer(np.uint64, _LONG_WORDS)
    low, high = stack_buffer(np.int64, _LONG_WORDS), stack_buffer(np.int64, _LONG_WORDS)
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        count = min(run_end(keying, row_size, start, stop) - start, _LONG_WORDS - (position & 1))
        gather(lows, low_axes, start, count, low)
        gather(highs, high_axes, start, count, high)
        fill_blocks(key, position >> 1, ((position & 1) + count + 1) >> 1, 0, 0, buffer)
        drawn, doubts = buffer + (position & 1), 0
        for i in range(count):
            span = np.uint64(high[i]) - np.uint64(low[i])
            out[start + i] = np.uint64(low[i]) + multiply_high(drawn[i], span)
            doubts += (drawn[i] * span < span) | (high[i] <= low[i])
        for i in range(count if doubts else 0):
            span = np.uint64(high[i]) - np.uint64(low[i])
            if high[i] <= low[i]:
                return 1
            if drawn[i] * span < span:
                out[start + i] = np.uint64(low[i]) + long_integer_below(key, position + i, span)
        start += count
    return 0


def randint(job: Job) -> Runner:
    if not any(operand.spec for operand in job.operands):
        return _between_numbers(job.output.dtype, job.output.size, job.row_size)
    signature = (*[INT64] * 3, *[BufferOf(INT64)] * 4, bits_of(job.output.dtype), *STREAM)
    loop = in_parts(compile_kernel(_randint_of_arrays, *signature), job.output.size, 2, 64)
    check, run = bound_checks(job), functools.partial(loop, job.row_size, job.axes(0), job.axes(1))

    def kernel(low: Any, high: Any, out: Array, stream: Stream, temp: Any) -> None:
        check(low, high)
        if run(as_int64(job, low), as_int64(job, high), out, *stream):
            order_check(job)(low, high)

    return kernel
