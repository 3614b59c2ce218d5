"""A few distinct uniform integers from a large range, on the cpu."""

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import INT64, UINT32, UINT64
from mxsample.engine.kernel import Buffer, BufferOf, Index, Word
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.words import integer_below
from mxsample.ops.random.philox import locate


def _skip_repeats(
    classes: Index, draws: Index, slots: Index, seen: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    """`seen` is a hash table with open addressing. The values are uniform, so their low bits serve as their hashes."""
    key = locate(ticket, keys, keying, 1, 0)[0]
    for slot in range(slots):
        seen[slot] = -1
    drawn = position = 0
    while drawn < draws:
        value = np.int64(integer_below(key, position, np.uint64(classes)))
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
