"""A stream read as numbered words of 32 or 64 bits, and exact bounded integers from them.

Bounded integers follow Lemire, "Fast random integer generation in an interval" (2019): the high half of
`word * bound` is uniform once the words whose low half is under `2**bits % bound` are rejected. The two digits of an
integer below `span**2` come from two such products (Brackett-Rozinsky and Lemire, "Batched ranged random integer
generation", 2025).
"""

import numpy as np

from mxsample.engine.kernels.language import Index, Word, device, device_routine, multiply_high
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, join_words, philox

ONE = np.uint64(1)
PAIRED_SPAN = np.uint64(8192)
"""Up to this span a 32-bit word gives two integers, and at most one word in 64 is rejected."""


@device
def long_word(key: Word, number: Index, substream: Index, attempt: Index) -> Word:
    """The 64-bit word of that number. A block holds two."""
    word0, word1, word2, word3 = philox(key, number >> 1, substream, attempt)
    return join_words(word2, word3) if (number & 1) != 0 else join_words(word0, word1)


@device
def short_word(key: Word, number: Index, substream: Index, attempt: Index) -> Word:
    """The 32-bit word of that number. A block holds four."""
    return (long_word(key, number >> 1, substream, attempt) >> np.uint64((number & 1) * 32)) & LOW_WORD


@device
def short_threshold(bound: Word) -> Word:
    return (LOW_WORD + ONE) % bound


@device
def long_threshold(bound: Word) -> Word:
    """2**64 % bound, where a bound of 0 stands for 2**64."""
    return (np.uint64(0) - bound) % max(bound, ONE)


@device_routine
def accepted_short_word(key: Word, number: Index, bound: Word) -> Word:
    """The first attempt at a 32-bit word that is accepted for `bound`, which is at most 2**32."""
    attempt = 0
    word = short_word(key, number, 0, attempt)
    while (word * bound) & LOW_WORD < bound and (word * bound) & LOW_WORD < short_threshold(bound):
        attempt += 1
        word = short_word(key, number, 0, attempt)
    return word


@device_routine
def accepted_long_word(key: Word, number: Index, bound: Word) -> Word:
    attempt = 0
    word = long_word(key, number, 0, attempt)
    while word * bound < bound and word * bound < long_threshold(bound):
        attempt += 1
        word = long_word(key, number, 0, attempt)
    return word


@device
def scale_short(word: Word, span: Word) -> Word:
    return ((word & LOW_WORD) * span) >> WORD_BITS


@device
def scale_long(word: Word, span: Word) -> Word:
    return word if span == np.uint64(0) else multiply_high(word, span)


@device
def long_integer_below(key: Word, position: Index, span: Word) -> Word:
    """As `integer_below`, but from a 64-bit word whatever the span, for draws whose neighbours have other spans."""
    return scale_long(accepted_long_word(key, position, span), span)


@device
def integer_below(key: Word, position: Index, span: Word) -> Word:
    """A uniform integer in [0, span), where a span of 0 stands for 2**64."""
    if span - ONE > LOW_WORD:
        return long_integer_below(key, position, span)
    if span > PAIRED_SPAN:
        return scale_short(accepted_short_word(key, position, span), span)
    word = accepted_short_word(key, position >> 1, span * span)
    return scale_short(word * span if (position & 1) != 0 else word, span)
