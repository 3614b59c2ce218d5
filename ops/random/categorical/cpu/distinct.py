"""Distinct uniform integers on the cpu: a few from a large range, or the start of a permutation."""

import functools

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.dtypes import INT32, INT64, UINT8
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device, multiply_high
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.categorical.cpu.blocks import bytes_equal, list_lanes
from mxsample.ops.random.categorical.definition import BLOCK, candidate
from mxsample.ops.random.permutation.cpu.shuffle import fisher_yates
from mxsample.ops.random.permutation.shuffle import BUCKET_SUBSTREAM, buckets_for

_WORDS = 128


@device
def _is_new_bit(value: Index, slots: Index, seen: Buffer) -> bool:
    """`seen` has a bit for each class, which is cleared once it is drawn. That takes no branch."""
    word = seen[value >> 6]
    seen[value >> 6] = word & ~(1 << (value & 63))
    return (word >> (value & 63)) & 1 != 0


@device
def _is_new_entry(value: Index, slots: Index, seen: Buffer) -> bool:
    """`seen` is a hash table with open addressing. The values are uniform, so their low bits serve as their hashes."""
    slot = value & (slots - 1)
    while seen[slot] >= 0 and seen[slot] != value:
        slot = (slot + 1) & (slots - 1)
    is_new, seen[slot] = seen[slot] < 0, value
    return is_new


def _skip_repeats(
    classes: Index, draws: Index, slots: Index, seen: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    key, has_bits = locate(ticket, keys, keying, 1, 0)[0], classes >> 6 < slots
    for slot in range(min(slots, (classes >> 6) + 1)):
        seen[slot] = -1
    words, span = stack_buffer(np.uint64, _WORDS), np.uint64(classes)
    drawn = position = 0
    while drawn < draws:
        fill_blocks(key, position >> 1, np.int64(_WORDS // 2), np.int64(0), np.int64(0), words)
        for i in range(_WORDS):
            word = words[i]
            value = np.int64(multiply_high(word, span)) if word * span >= span else candidate(key, position + i, span)
            out[drawn] = value
            drawn += _is_new_bit(value, slots, seen) if has_bits else _is_new_entry(value, slots, seen)
            if drawn == draws:
                break
        position += _WORDS


def distinct_integers(call: Call) -> Kernel:
    """`kernel(classes, out, stream, temp)`."""
    draws, integers = call.output.size, BufferOf(INT64)
    slots = 4 << draws.bit_length() if draws < 4096 else 2 << draws.bit_length()
    compiled = compile_kernel(_skip_repeats, *[INT64] * 3, integers, integers, *STREAM)
    layout = Layout((slots, INT64))

    def kernel(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        compiled(classes, draws, slots, *temp.shared(layout), out, *stream)

    return kernel


def _shuffle_first_buckets(
    classes: Index, draws: Index, buckets: Index, bucket_of: Buffer, order: Buffer,
    out: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    key, room = locate(ticket, keys, keying, 1, 0)[0], (classes + BLOCK - 1) & -BLOCK
    if buckets > 1:
        fill_blocks(key, np.int64(0), room // 16, np.int64(BUCKET_SUBSTREAM), np.int64(0), view(bucket_of, np.uint64))
    for index in range(room):
        bucket_of[index] &= buckets - 1
    for index in range(classes, room):
        bucket_of[index] = buckets
    bucket = count = 0
    while count < draws:
        start = count
        for first in range(0, classes, BLOCK):
            count += list_lanes(bytes_equal(bucket_of + first, np.uint8(bucket)), first, order + count)
        fisher_yates(key, start, count, draws - start, order)
        bucket += 1
    for draw in range(draws):
        out[draw] = order[draw]


@functools.cache
def _buckets_layout(bits: int) -> Layout:
    return Layout(((1 << bits) + BLOCK, UINT8), ((1 << bits) + BLOCK, INT32))


def first_buckets(call: Call) -> Kernel:
    """`kernel(classes, out, stream, temp)`: the start of a permutation, by one scan for each bucket that it reaches."""
    draws = call.output.size
    compiled = compile_kernel(_shuffle_first_buckets, *[INT64] * 3, *map(BufferOf, (UINT8, INT32, INT64)), *STREAM)

    def kernel(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        room = temp.shared(_buckets_layout(classes.bit_length()))
        compiled(classes, draws, buckets_for(classes), *room, out, *stream)

    return kernel
