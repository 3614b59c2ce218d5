"""Uniform integers on the gpu. With one span, a thread draws four neighbours."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride, store_group
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, locate, philox, run_end
from mxsample.ops.random.bits.words import (
    ONE,
    PAIRED_SPAN,
    integer_below,
    long_integer_below,
    long_word,
    scale_short,
)
from mxsample.ops.random.discrete.integers import as_int64, low_and_span
from mxsample.ops.random.drivers.job import Job, Runner, checks_of


@device
def _first_attempt(key: Word, position: Index, span: Word) -> tuple[bool, Word, Word, Word, Word]:
    """Whether it is surely accepted, and the words that four integers are scaled from."""
    if span > PAIRED_SPAN:
        a, b, c, d = philox(key, position >> 2, 0, 0)
        least = min(a * span & LOW_WORD, b * span & LOW_WORD, c * span & LOW_WORD, d * span & LOW_WORD)
        return least >= span, a, b, c, d
    a = long_word(key, position >> 2, 0, 0)
    c, bound = a >> WORD_BITS, span * span
    return min(a * bound & LOW_WORD, c * bound & LOW_WORD) >= bound, a, a * span, c, c * span


def _randint(
    count: Index, row_size: Index, low: Word, span: Word, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    for first in range(4 * grid_index(), count, 4 * grid_stride()):
        key, position = locate(ticket, keys, keying, row_size, first)
        is_done = span - ONE <= LOW_WORD and position & 3 == 0 and first + 4 <= run_end(keying, row_size, first, count)
        if is_done:
            is_done, a, b, c, d = _first_attempt(key, position, span)
            a, b, c, d = scale_short(a, span), scale_short(b, span), scale_short(c, span), scale_short(d, span)
            store_group(out, first, (low + a, low + b, low + c, low + d))
        for i in range(first, first if is_done else min(first + 4, count)):
            key, position = locate(ticket, keys, keying, row_size, i)
            out[i] = low + integer_below(key, position, span)


@device
def _between_arrays(
    draw: Index, row_size: Index, low_axes: Buffer, high_axes: Buffer, lows: Buffer, highs: Buffer, out: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    low, high = lows[offset_of(low_axes, draw)], highs[offset_of(high_axes, draw)]
    key, position = locate(ticket, keys, keying, row_size, draw)
    out[draw] = np.uint64(low) + long_integer_below(key, position, np.uint64(high) - np.uint64(low))


def randint(job: Job) -> Runner:
    dtype, size = job.output.dtype, job.output.size
    if not any(operand.spec for operand in job.operands):
        launch = compile_kernel(_randint, INT64, INT64, UINT64, UINT64, BufferOf(dtype), *STREAM)
        run = functools.partial(launch, blocks_for(size, 4 * THREADS), THREADS, size, job.row_size)
        return lambda low, high, out, stream, temp: run(*low_and_span(low, high, dtype), out, *stream)
    loop = for_each(job, _between_arrays, size, 0, INT64, *[BufferOf(INT64)] * 4, BufferOf(dtype), *STREAM)
    check, run = checks_of(job), functools.partial(loop, job.row_size, job.axes(0), job.axes(1))

    def kernel(low: Any, high: Any, out: Array, stream: Stream, temp: Any) -> None:
        check(low, high)
        run(as_int64(job, low), as_int64(job, high), out, *stream)

    return kernel
