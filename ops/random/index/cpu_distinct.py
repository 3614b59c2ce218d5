"""A few distinct uniform integers from a large range, on the cpu."""

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.dtypes import INT64, UINT32, UINT64
from mxsample.engine.kernel import Buffer, BufferOf, Index, Word, multiply_high
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.words import fill_blocks
from mxsample.ops.random.index.definition import candidate
from mxsample.ops.random.philox import locate

_WORDS = 128


def _skip_repeats(
    classes: Index, draws: Index, slots: Index, seen: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    """`seen` is a hash table with open addressing. The values are uniform, so their low bits serve as their hashes."""
    key = locate(ticket, keys, keying, 1, 0)[0]
    for slot in range(slots):
        seen[slot] = -1
    words, span = stack_buffer(np.uint64, _WORDS), np.uint64(classes)
    drawn = position = 0
    while drawn < draws:
        if position % _WORDS == 0:
            fill_blocks(key, position >> 1, np.int64(_WORDS // 2), np.int64(0), np.int64(0), words)
        word = words[position % _WORDS]
        value = np.int64(multiply_high(word, span)) if word * span >= span else candidate(key, position, span)
        position += 1
        slot = value & (slots - 1)
        while seen[slot] >= 0 and seen[slot] != value:
            slot = (slot + 1) & (slots - 1)
        if seen[slot] < 0:
            seen[slot] = out[drawn] = value
            drawn += 1


def distinct_integers(call: Call) -> Kernel:
    draws, integers = call.output.size, BufferOf(INT64)
    slots = 2 << draws.bit_length()
    compiled = compile_kernel(_skip_repeats, *[INT64] * 3, integers, integers, UINT64, BufferOf(UINT32), INT64)
    layout = Layout((slots, INT64))

    def kernel(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        compiled(classes, draws, slots, *temp.shared(layout), out, *stream)

    return kernel
