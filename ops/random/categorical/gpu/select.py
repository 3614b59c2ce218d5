"""Finding where a prefix of a row's order ends, by one block and without sorting.

Entries rank by descending value, and then by ascending *tie*. Each round counts or weighs the entries of a *window* in
a histogram, and narrows the window to the bin in which the prefix ends. When few entries are left, they are ranked
against each other. Ordinary rows take one round, and no row more than 15. The histogram holds 96-bit integers, so that
the order of its atomic additions cannot change a result.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.gpu.block import block_max, block_min
from mxsample.engine.gpu.threads import WARP, atomic_add, barrier, block_size, shared_buffer, thread_index
from mxsample.engine.kernels.language import (
    Buffer,
    Index,
    Real,
    Word,
    device,
    float32_bits,
    float64_bits,
    leading_zeros,
)
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS
from mxsample.ops.random.categorical.definition import INFINITY, is_kept
from mxsample.ops.random.categorical.gpu.rows import FLOOR, LAST, NO_INDEX, PEAK, SHARPNESS, RowRule, sweeping
from mxsample.ops.random.categorical.gpu.weighing import PLAIN, Weighing

BIN_BITS = 10
BINS = 1 << BIN_BITS
FEW = 256
_MOST_ROUNDS = 16
_SCORE_RANGE = 40.0  # The first round spends its bins on the scores above minus this, and not on masks such as -1e9.

Window = tuple[Real, Real, Index, Index]
"""The least and greatest value, and the least and greatest tie."""
Ruler = tuple[Real, Word]
"""Bins are so many to a unit of value; or, if that is 0, so many bits wide in the values' bits, or else in the ties."""

Goal = tuple[Real, bool, bool]
"""A mass to pass; whether an entry's mass is its weight in quanta, or else 1; whether it is a share of the total."""
MASS, BY_WEIGHT = 0, 1
BY_INDEX, BY_LIST, BY_TIME = "index", "list", "time"
"""An entry's tie is its index; or it is in `ties`, as an integer or as the bits of a positive float64."""

_sum_bins, _search_bins = PLAIN.sum_by_warp, PLAIN.search_by_warp


@device
def _distance64(high: Real, low: Real) -> Word:
    """How many float64s lie from one down to the other."""
    sign = np.uint64(2**63)
    upper, lower = float64_bits(high + 0.0), float64_bits(low + 0.0)  # Adding 0 makes -0 into 0.
    return (~upper if upper >= sign else upper | sign) - (~lower if lower >= sign else lower | sign)


@device
def _distance32(high: Real, low: Real) -> Word:
    sign, ones = np.uint64(2**31), np.uint64(2**32 - 1)
    upper, lower = np.uint64(float32_bits(high + np.float32(0))), np.uint64(float32_bits(low + np.float32(0)))
    return (upper ^ (ones if upper >= sign else sign)) - (lower ^ (ones if lower >= sign else sign))


@device
def _add_quanta(words: Buffer, place: Index, quanta: Word) -> None:
    """Shared memory has fast atomic additions only for 32 bits, so carries go from word to word."""
    for word in range(3):
        part = quanta & LOW_WORD
        quanta >>= WORD_BITS
        if part != 0:
            quanta += (np.uint64(atomic_add(words, word * BINS + place, part)) + part) >> WORD_BITS


@device
def pick_bin(masses: Buffer, bins: Index, goal: Real, is_share: bool) -> tuple[Index, Real]:
    """The bin in which the masses pass the goal, or that share of their sum, and what is left of the goal."""
    result = shared_buffer(np.float64, 2)
    barrier()
    if thread_index() < WARP:
        found, rest = _search_bins(masses, 0, bins, goal * _sum_bins(masses, 0, bins, 0) if is_share else goal, 0)
        if thread_index() == 0:
            result[0] = found
            result[1] = rest
    barrier()
    return np.int64(result[0]), result[1]


@device
def histogram() -> tuple[Buffer, Buffer]:
    """The words of the bins, and their masses. All callers in a kernel get the same shared memory."""
    return shared_buffer(np.uint32, 3 * BINS), shared_buffer(np.float64, BINS)


@device
def mass_in(words: Buffer, place: Index) -> Real:
    return (words[2 * BINS + place] * 2.0**32 + words[BINS + place]) * 2.0**32 + words[place]


class Selection(NamedTuple):
    """Device functions, described where they are defined."""

    select: Callable[..., Any]
    first_round: Callable[..., Any]
    fill_histogram: Callable[..., Any]
    bin_of: Callable[..., Any]


@functools.cache
def selecting(weighing: Weighing, is_logits: bool, tied_by: str) -> Selection:
    real, localise, quanta = weighing.real, weighing.localise, weighing.quanta
    by_index, by_time, largest = tied_by == BY_INDEX, tied_by == BY_TIME, float(np.finfo(real).max)
    no_window = real(INFINITY), real(-INFINITY), NO_INDEX, 0
    distance = _distance32 if real is np.float32 else _distance64

    @device
    def ruler_for(window: Window, scale: Real) -> Ruler:
        low, high, first, last = window
        extent = distance(high, low) if low < high else np.uint64(last - first)
        shift = 64 - BIN_BITS - np.int64(leading_zeros(extent))
        return real(scale if low < high else 0.0), np.uint64(shift if shift > 0 else 0)

    @device
    def first_round(length: Index, least: Real, rule: RowRule) -> tuple[Window, Ruler]:
        window = real(least), real(rule[PEAK]), 0, length - 1 if by_index else NO_INDEX
        scale = min(BINS / min(rule[PEAK] - least, _SCORE_RANGE / rule[SHARPNESS]), largest) if is_logits else 0.0
        return window, ruler_for(window, scale)

    @device
    def bin_of(value: Real, index: Index, ties: Buffer, window: Window, ruler: Ruler, rule: Any) -> tuple[Index, Index]:
        """An entry's bin, or -1 if it is outside the window or not kept; and its tie."""
        low, high, first, last = window
        scale, shift = ruler
        if not low <= value <= high:
            return -1, 0
        tie = index if by_index else np.int64(float64_bits(ties[index]) if by_time else ties[index])
        if not (first <= tie <= last and is_kept(value, tie, rule[FLOOR], rule[LAST])):
            return -1, 0
        if scale > real(0):
            return np.int64(np.int32(min((high - value) * scale, real(BINS - 1)))), tie
        return np.int64((distance(high, value) if low < high else np.uint64(tie - first)) >> shift), tie

    @device
    def mass_of(value: Real, rule: Any, by_weight: bool) -> Word:
        return quanta(value, rule) if not by_time and by_weight else np.uint64(1)

    @device
    def add_to_bin(value: Real, index: Index, state: Index, context: Any) -> Index:
        ties, window, ruler, rule, by_weight, words = context
        place = bin_of(value, index, ties, window, ruler, rule)[0]
        if place >= 0:
            _add_quanta(words, place, mass_of(value, rule, by_weight))
        return state

    @device
    def gather(value: Real, index: Index, bounds: Window, context: Any) -> Window:
        """List the first few entries of the chosen bin, count them all, and find their window."""
        ties, window, ruler, rule, chosen, counter, listed_values, listed_ties = context
        own, tie = bin_of(value, index, ties, window, ruler, rule)
        if own < 0 or (chosen >= 0 and own != chosen):
            return bounds
        place = atomic_add(counter, 0, 1)
        if place < FEW:
            listed_values[place] = value
            listed_ties[place] = tie
        return min(bounds[0], value), max(bounds[1], value), min(bounds[2], tie), max(bounds[3], tie)

    add_all, gather_all = sweeping(add_to_bin, real), sweeping(gather, real)

    @device
    def fill_histogram(row: Buffer, begin: Index, end: Index, context: Any) -> None:
        """The context is `(ties, window, ruler, local rule, by_weight, words)`, whose words are shared memory."""
        words = context[5]
        for place in range(thread_index(), 3 * BINS, block_size()):
            words[place] = 0
        barrier()
        add_all(row, begin, end, thread_index(), block_size(), 0, context)
        barrier()

    @device
    def select(
        row: Buffer, ties: Buffer, length: Index, count: Index, least: Real, rule: RowRule, goal: Goal
    ) -> tuple[Real, Index]:
        """The cut after the entry that passes the goal, among the `count` that the rule keeps, none below `least`."""
        words, masses = histogram()
        listed_values, listed_ties = shared_buffer(real, FEW), shared_buffer(np.int64, FEW)
        counter, reals = shared_buffer(np.int32, 1), shared_buffer(real, WARP)
        thread, threads, local = thread_index(), block_size(), localise(rule)
        mass, by_weight, is_share = goal
        window, ruler = first_round(length, least, rule)
        for _ in range(_MOST_ROUNDS):
            chosen = -1
            barrier()
            if thread == 0:
                counter[0] = 0
            if count > FEW:
                fill_histogram(row, 0, length, (ties, window, ruler, local, by_weight, words))
                for place in range(thread, BINS, threads):
                    masses[place] = mass_in(words, place)
                chosen, mass = pick_bin(masses, BINS, mass, is_share)
                is_share = False
            barrier()
            context = ties, window, ruler, local, chosen, counter, listed_values, listed_ties
            low, high, first, last = gather_all(row, 0, length, thread, threads, no_window, context)
            barrier()
            count = np.int64(counter[0])
            if count <= FEW:
                break
            low, high = block_min(low, reals), block_max(high, reals)
            window = low, high, block_min(first, listed_ties), block_max(last, listed_ties)
            ruler = ruler_for(window, 0.0)

        count = min(count, FEW)
        for place in range(thread, count, threads):
            value, tie, rank = listed_values[place], listed_ties[place], 0
            for other in range(count):
                is_first = listed_ties[other] < tie or (listed_ties[other] == tie and other < place)
                rank += listed_values[other] > value or (listed_values[other] == value and is_first)
            words[rank] = place
            masses[rank] = mass_of(value, local, by_weight)
        rank, mass = pick_bin(masses, count, mass, is_share)
        return np.float64(listed_values[words[rank]]), listed_ties[words[rank]]

    return Selection(select, first_round, fill_histogram, bin_of)
