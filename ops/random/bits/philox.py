"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", 2011).

A call's stream is addressed, not consumed: the counter is (64-bit block, sub-stream, attempt), so a draw cannot depend
on threads, on the device or on how the call was cut into parts.
"""

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, float64_from_bits
from mxsample.engine.resources import ROW_KEYS, SHARD_KEY, TICKET

# Words are held in uint64 and masked before each product: in that form LLVM vectorises the loop around them.
LOW_WORD = np.uint64(0xFFFFFFFF)
WORD_BITS = np.uint64(32)
MULTIPLIERS = _MULTIPLIER_0, _MULTIPLIER_1 = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
KEY_STEPS = _KEY_STEP_0, _KEY_STEP_1 = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)
ROUNDS = 10

# The sub-streams from which new keys come. No draw uses them, so a key may be both split and drawn with.
SPLIT_SUBSTREAM = 0xFFFFFFFF
FOLD_SUBSTREAM = 0xFFFFFFFE


@device
def philox(key: Word, block: Index, substream: Index, attempt: Index) -> tuple[Word, Word, Word, Word]:
    """The four 32-bit words at one counter."""
    key0 = np.uint64(key)
    key1 = key0 >> WORD_BITS
    word0 = np.uint64(block)
    word1 = word0 >> WORD_BITS
    word2 = np.uint64(substream)
    word3 = np.uint64(attempt)
    for _ in range(ROUNDS):
        product0 = (word0 & LOW_WORD) * _MULTIPLIER_0
        product1 = (word2 & LOW_WORD) * _MULTIPLIER_1
        word0 = (product1 >> WORD_BITS) ^ word1 ^ key0
        word2 = (product0 >> WORD_BITS) ^ word3 ^ key1
        word1 = product1
        word3 = product0
        key0 += _KEY_STEP_0
        key1 += _KEY_STEP_1
    return word0 & LOW_WORD, word1 & LOW_WORD, word2 & LOW_WORD, word3 & LOW_WORD


@device
def join_words(low: Word, high: Word) -> Word:
    return np.uint64(low) | (np.uint64(high) << WORD_BITS)


@device
def uniform53(low: Word, high: Word) -> Real:
    """A multiple of 2**-53 in [0, 1), from the high word and the upper 21 bits of the low one."""
    # Each word goes into the mantissa of a constant, because AVX2 cannot convert 64-bit integers.
    coarse = float64_from_bits(np.uint64(0x4130000000000000) | high) - 1048576.0
    fine = float64_from_bits(np.uint64(0x3FE0000000000000) | (low >> np.uint64(11))) - 0.5
    return coarse + fine


@device
def locate(ticket: Word, keys: Buffer, keying: Index, row_size: Index, index: Index) -> tuple[Word, Index]:
    """The key of a call's draw number `index`, and the draw's position in that key's stream.

    The first three arguments are the call's Stream. `row_size` is the number of draws for each index along the first
    axis of the output. Positions are consecutive up to `run_end`.
    """
    key = np.uint64(ticket)
    position = np.int64(index)
    if keying != TICKET:
        row = np.int64(0)
        if keying == ROW_KEYS:
            row = position // row_size
            position -= row * row_size
        if keying == SHARD_KEY:
            position += np.int64(join_words(keys[2], keys[3])) * row_size
        key = join_words(keys[2 * row], keys[2 * row + 1])
    return key, position


@device
def run_end(keying: Index, row_size: Index, index: Index, stop: Index) -> Index:
    """Where the draws from `index` on stop sharing a key, or `stop` if that comes first."""
    end = np.int64(stop)
    if keying == ROW_KEYS:
        end = min(end, (index // row_size + 1) * row_size)
    return end
