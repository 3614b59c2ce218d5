"""Many blocks of Philox at once, on the cpu. Importing this module imports Numba.

LLVM vectorises `philox` with a word in each 64-bit lane. AVX2 has too few registers for that, and no three-way xor, so
there the rounds are written out on 32-bit lanes, which takes a third less time. The bits are the same.
"""

import functools
from typing import Any

from llvmlite import ir
from numba import types

from mxsample.engine.cpu.routines import interleave_loops_above
from mxsample.engine.cpu.vectors import INT32, INT64, IS_AVX2, intrinsic_of, numbers, splat, store
from mxsample.engine.kernels.language import Buffer, Index, Word, device_routine
from mxsample.ops.random.bits.philox import KEY_STEPS, MULTIPLIERS, ROUNDS, join_words, philox

_LANES, _VECTORS = 8, 4  # So many vectors at once hide the latency of a round.
_GROUP = _LANES * _VECTORS
_WORDS, _PAIRS = ir.VectorType(INT32, _LANES), ir.VectorType(INT64, _LANES // 2)
_BLOCK_OF_LANE = (0, 2, 4, 6, 1, 3, 5, 7)  # In this order, no word has to cross between the halves of a register.


def _pick(builder: Any, left: Any, right: Any, *lanes: int) -> Any:
    """Two lanes of `left` and two of `right`, in each half of the register. That is one instruction."""
    order = [half + lane + _LANES * (place > 1) for half in (0, 4) for place, lane in enumerate(lanes)]
    return builder.shuffle_vector(left, right, numbers(order))


def _multiply(builder: Any, word: Any, multiplier: int) -> tuple[Any, Any]:
    """The high and the low word of the product. Among the high words, lanes 1 and 2 of each half change places."""
    if word.type == INT32:
        product = builder.mul(builder.zext(word, INT64), INT64(multiplier))
        return builder.trunc(builder.lshr(product, INT64(32)), INT32), builder.trunc(product, INT32)
    pairs = builder.bitcast(word, _PAIRS)
    halves = builder.and_(pairs, _PAIRS(2**32 - 1)), builder.lshr(pairs, _PAIRS(32))
    even, odd = (builder.bitcast(builder.mul(half, _PAIRS(multiplier)), _WORDS) for half in halves)
    return _pick(builder, even, odd, 1, 3, 1, 3), builder.mul(word, _WORDS(multiplier))


def _xor(builder: Any, *words: Any) -> Any:
    """Words that all blocks share, as most do in the first two rounds, stay scalars."""
    shared = functools.reduce(builder.xor, [word for word in words if word.type == INT32])
    vectors = [word for word in words if word.type != INT32]
    return functools.reduce(builder.xor, vectors, splat(builder, shared, vectors[0])) if vectors else shared


def _round(builder: Any, words: Any, key: Any, number: int) -> tuple[Any, ...]:
    """Words 1 and 3 lag a round behind words 0 and 2 in the order of their lanes, as the next round needs."""
    (high0, low0), (high1, low1) = (_multiply(builder, words[2 * i], int(MULTIPLIERS[i])) for i in range(2))
    key0, key1 = (builder.add(key[i], INT32(number * int(KEY_STEPS[i]) % 2**32)) for i in range(2))
    return _xor(builder, words[1], high1, key0), low1, _xor(builder, words[3], high0, key1), low0


@intrinsic_of(types.none, types.uint64, types.int64, types.int64, types.int64, None)
def _fill_group(builder: Any, key: Any, first: Any, substream: Any, attempt: Any, out: Any) -> None:
    """The blocks from `first` on, whose numbers must all have the same high word."""

    def words_of(value: Any) -> list[Any]:
        return [builder.trunc(part, INT32) for part in (value, builder.lshr(value, INT64(32)))]

    key, (low, high), rest = words_of(key), words_of(first), [words_of(each)[0] for each in (substream, attempt)]
    lows = splat(builder, low, _WORDS(None))
    starts = [numbers([start + block for block in _BLOCK_OF_LANE]) for start in range(0, _GROUP, _LANES)]
    vectors: list[Any] = [(builder.add(lows, start), high, *rest) for start in starts]
    for number in range(ROUNDS):
        vectors = [_round(builder, words, key, number) for words in vectors]
    for index, (word0, word1, word2, word3) in enumerate(vectors):
        for half, lanes in enumerate([(0, 1, 0, 2), (2, 3, 1, 3)]):
            front, back = _pick(builder, word0, word1, *lanes), _pick(builder, word2, word3, *lanes)
            for lane in range(2):
                two_blocks = builder.bitcast(_pick(builder, front, back, lane, lane + 2, lane, lane + 2), _PAIRS)
                store(builder, two_blocks, out, 16 * index + 8 * half + 4 * lane)


@device_routine
def _fill_any(key: Word, first: Index, count: Index, substream: Index, attempt: Index, words: Buffer) -> None:
    for block in range(count):
        word0, word1, word2, word3 = philox(key, first + block, substream, attempt)
        words[2 * block] = join_words(word0, word1)
        words[2 * block + 1] = join_words(word2, word3)
    if not IS_AVX2:
        interleave_loops_above()


@device_routine
def _fill_in_groups(key: Word, first: Index, count: Index, substream: Index, attempt: Index, words: Buffer) -> None:
    grouped = count // _GROUP * _GROUP if first >> 32 == (first + count) >> 32 else 0
    for block in range(0, grouped, _GROUP):
        _fill_group(key, first + block, substream, attempt, words + 2 * block)
    _fill_any(key, first + grouped, count - grouped, substream, attempt, words + 2 * grouped)


fill_blocks = _fill_in_groups if IS_AVX2 else _fill_any
"""`(key, first, count, substream, attempt, words)` writes `count` blocks from number `first` on, as 64-bit words."""
