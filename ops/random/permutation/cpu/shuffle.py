"""Random permutations on the cpu."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64, UINT32, UINT64, DType
from mxsample.engine.kernels.devices import STREAM, bits_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import LOW_WORD, locate, run_end
from mxsample.ops.random.bits.words import accepted_short_word, scale_short
from mxsample.ops.random.permutation.shuffle import BUCKET_SUBSTREAM, count_buckets

_LONG_WORDS = 512
_SHORT_WORDS, _BYTES = 2 * _LONG_WORDS, 8 * _LONG_WORDS
_SEGMENTS = 32  # The parts that threads deal into buckets. Dealing keeps the order, so their number does not show.


@device
def _element(source: Buffer, index: Index) -> Word:
    return source[index]


@device
def _number(source: Buffer, index: Index) -> Word:
    return index


@device
def fisher_yates(key: Word, start: Index, stop: Index, kept: Index, out: Buffer) -> None:
    """Only the first `kept` places come out right. Nothing moves to those from a later one that has had its turn."""
    buffer = stack_buffer(np.uint64, _LONG_WORDS)
    partners, mine = stack_buffer(np.uint32, _SHORT_WORDS), out + start
    first = start
    while first < stop:
        count, done = min(stop - first, _SHORT_WORDS - (first & 3)), first - start
        fill_blocks(key, first >> 2, ((first & 3) + count + 3) >> 2, 0, 0, buffer)
        words, doubts = view(buffer, np.uint32) + (first & 3), np.uint64(0)
        for i in range(count):
            word, bound = np.uint64(words[i]), np.uint64(done + i + 1) & LOW_WORD
            partners[i] = scale_short(word, bound)
            doubts += np.uint64((word * bound) & LOW_WORD < bound)
        for i in range(count if doubts else 0):
            word, bound = np.uint64(words[i]), np.uint64(done + i + 1)
            if (word * bound) & LOW_WORD < bound:
                partners[i] = scale_short(accepted_short_word(key, first + i, bound), bound)
        if done < kept:
            for i in range(count):
                mine[done + i], mine[partners[i]] = mine[partners[i]], mine[done + i]
        else:
            for i in range(count):
                mine[min(np.int64(partners[i]), kept)] = mine[done + i]
        first += count


def _shuffle_rows(
    start: Index, stop: Index, width: Index, row_size: Index, data: Buffer, out: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    """The words are made across the ends of rows, so that a narrow row costs no more for each element."""
    buffer, first, place = stack_buffer(np.uint64, _LONG_WORDS), start * width, 0
    while first < stop * width:
        key, position = locate(ticket, keys, keying, row_size, first)
        count = min(run_end(keying, row_size, first, stop * width) - first, _SHORT_WORDS - (position & 3))
        fill_blocks(key, position >> 2, ((position & 3) + count + 3) >> 2, 0, 0, buffer)
        words = view(buffer, np.uint32) + (position & 3)
        for i in range(count):
            word, bound, element = np.uint64(words[i]), np.uint64(place + 1), data[first + i]
            if (word * bound) & LOW_WORD < bound:
                word = accepted_short_word(key, position + i, bound)
            partner = first + i - place + np.int64(scale_short(word, bound))
            out[first + i] = out[partner]
            out[partner] = element
            place = place + 1 if place + 1 < width else 0
        first += count


def shuffle_rows(call: Call, rows: int) -> Callable[..., None]:
    elements = bits_of(call.output.dtype)
    loop = compile_kernel(_shuffle_rows, *[INT64] * 4, elements, elements, *STREAM)
    return in_parts(loop, rows, 1.5 * call.output.shape[-1])


@functools.cache
def _whole(read: Any) -> Any:
    def shuffle(length: Index, source: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index) -> None:
        for index in range(length):
            out[index] = read(source, index)
        fisher_yates(locate(ticket, keys, keying, 1, 0)[0], 0, length, length, out)

    return shuffle


@functools.cache
def _dealer(read: Any) -> Any:
    def deal(
        start: Index, stop: Index, length: Index, segment_size: Index, buckets: Index, counting: Index,
        places: Buffer, source: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> None:  # fmt: skip
        """Count each segment's elements for each bucket, or move them to the `places` worked out from the counts."""
        key = locate(ticket, keys, keying, 1, 0)[0]
        buffer, place = stack_buffer(np.uint64, _LONG_WORDS), stack_buffer(np.int64, 256)
        chosen = view(buffer, np.uint8)
        for segment in range(start, stop):
            for bucket in range(buckets):
                place[bucket] = 0 if counting else places[bucket * _SEGMENTS + segment]
            end = min((segment + 1) * segment_size, length)
            for first in range(segment * segment_size, end, _BYTES):
                fill_blocks(key, first // 16, _BYTES // 16, BUCKET_SUBSTREAM, 0, buffer)
                for i in range(_BYTES):
                    chosen[i] &= buckets - 1
                if counting:
                    for i in range(min(end - first, _BYTES)):
                        place[chosen[i]] += 1
                else:
                    for i in range(min(end - first, _BYTES)):
                        target = place[chosen[i]]
                        place[chosen[i]] = target + 1
                        out[target] = read(source, first + i)
            for bucket in range(buckets if counting else 0):
                places[bucket * _SEGMENTS + segment + 1] = place[bucket]

    return deal


def _shuffle_buckets(
    start: Index, stop: Index, places: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    key = locate(ticket, keys, keying, 1, 0)[0]
    for bucket in range(start, stop):
        first, end = places[bucket * _SEGMENTS], places[(bucket + 1) * _SEGMENTS]
        fisher_yates(key, first, end, end - first, out)


def _shuffler(call: Call, read: Any, dtype: DType) -> Kernel:
    """A kernel that shuffles elements of the width of `dtype`. It uses private temp space only."""
    length, buckets = call.output.shape[0], count_buckets(call)
    elements = bits_of(dtype)
    if buckets == 1:
        whole = compile_kernel(_whole(read), INT64, elements, elements, *STREAM)
        return lambda source, out, stream, temp: whole(length, source, out, *stream)

    segment_size = -(-length // (_SEGMENTS * _BYTES)) * _BYTES
    dealer = compile_kernel(_dealer(read), *[INT64] * 6, BufferOf(INT64), elements, elements, *STREAM)
    deal = functools.partial(in_parts(dealer, _SEGMENTS, segment_size), length, segment_size, buckets)
    within = compile_kernel(_shuffle_buckets, INT64, INT64, BufferOf(INT64), elements, *STREAM)
    shuffle_buckets = in_parts(within, buckets, 2 * length / buckets)
    layout = Layout((buckets * _SEGMENTS + 1, INT64))

    def kernel(source: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        (places,) = temp.private(layout)
        places[0] = 0
        deal(1, places, source, out, *stream)
        places.cumsum(out=places)
        deal(0, places, source, out, *stream)
        shuffle_buckets(places, out, *stream)

    return kernel


def permutation(call: Call) -> Kernel:
    shuffler = _shuffler(call, _number, UINT64)
    return lambda out, stream, temp: shuffler(out, out, stream, temp)


def _gather(start: Index, stop: Index, width: Index, order: Buffer, source: Buffer, out: Buffer) -> None:
    for row in range(start, stop):
        first = np.int64(order[row]) * width
        for i in range(width):
            out[row * width + i] = source[first + i]


def shuffle(call: Call) -> Kernel:
    data = call.output
    length = data.shape[0]
    if data.size == length:
        return _shuffler(call, _element, data.dtype)
    index_dtype = UINT32 if length <= 2**32 else UINT64
    shuffler, layout = _shuffler(call, _number, index_dtype), Layout((length, index_dtype))
    width, elements = data.size // length, bits_of(data.dtype)
    gather: Callable[..., Any] = compile_kernel(_gather, *[INT64] * 3, BufferOf(index_dtype), elements, elements)
    gather = in_parts(gather, length, 4 + data.nbytes / length / 10)

    def kernel(source: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        (order,) = temp.shared(layout)
        shuffler(order, order, stream, temp)
        gather(width, order, source, out)

    return kernel
