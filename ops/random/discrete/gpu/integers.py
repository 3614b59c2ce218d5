"""Uniform integers on the gpu. With one span, a thread draws four neighbours."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride, store_group
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.prepare import Call
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, locate, philox, run_end
from mxsample.ops.random.bits.words import (
    ONE,
    PAIRED_SPAN,
    integer_below,
    long_integer_below,
    long_word,
    scale_short,
)
from mxsample.ops.random.discrete.batches import Spread
from mxsample.ops.random.discrete.integers import low_and_span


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


def between_numbers(call: Call) -> Callable[..., None]:
    dtype, size, row_size = call.output.dtype, call.output.size, row_size_of(call.output)
    launch = compile_kernel(_randint, INT64, INT64, UINT64, UINT64, BufferOf(dtype), *STREAM)
    blocks = blocks_for(size, 4 * THREADS)
    return lambda low, high, out, stream: launch(
        blocks, THREADS, size, row_size, *low_and_span(low, high, dtype), out, *stream
    )


@functools.cache
def _element(low_source: Any, high_source: Any) -> Any:
    @device
    def randint(
        draw: Index, row_size: Index, low_repeat: Index, low_size: Index, high_repeat: Index, high_size: Index,
        lows: Buffer, highs: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> None:  # fmt: skip
        low, high = lows[low_source(draw, low_repeat, low_size)], highs[high_source(draw, high_repeat, high_size)]
        key, position = locate(ticket, keys, keying, row_size, draw)
        out[draw] = np.uint64(low) + long_integer_below(key, position, np.uint64(high) - np.uint64(low))

    return randint


def between_arrays(call: Call, lows: Spread, highs: Spread) -> Callable[..., Any]:
    """The function's result says whether a range may be empty, which the host cannot know."""
    signature = (*[INT64] * 5, BufferOf(INT64), BufferOf(INT64), BufferOf(call.output.dtype), *STREAM)
    loop = for_each(call, _element(lows.source, highs.source), call.output.size, 0, *signature)

    def draw(*arguments: Any) -> bool:
        loop(row_size_of(call.output), *arguments)
        return True

    return draw
