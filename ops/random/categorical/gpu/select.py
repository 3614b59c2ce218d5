"""Finding where a prefix of a row's order ends, by one block and without sorting.

Entries rank by descending value, and then by ascending *tie*. Each round counts or weighs the entries of a *window* in
a histogram, and narrows the window to the bin in which the prefix ends. When few entries are left, they are ranked
against each other. Ordinary rows take one round, and no row more than 15. The histogram holds 96-bit integers, so that
the order of its atomic additions cannot change a result.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.gpu.block import block_max, block_min
from mxsample.engine.gpu.threads import WARP, atomic_add, barrier, block_size, shared_buffer, thread_index
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, float64_bits, leading_zeros
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS
from mxsample.ops.random.categorical.definition import INFINITY, LARGEST, is_kept, weight_of
from mxsample.ops.random.categorical.gpu.rows import NO_INDEX, Rule, folding, plain_weight, searching

BIN_BITS = 10
BINS = 1 << BIN_BITS
FEW = 256
_MOST_ROUNDS = 16
_QUANTA = 2.0**62  # In a weight of 1.
_SCORE_RANGE = 40.0  # The first round spends its bins on the scores above minus this, and not on masks such as -1e9.

Window = tuple[Real, Real, Index, Index]
"""The least and greatest value, and the least and greatest tie."""
Ruler = tuple[Real, Word]
"""Bins are so many to a unit of value; or, if that is 0, so many bits wide in the values' bits, or else in the ties."""

_sum_bins, _search_bins, _ = searching(plain_weight)


@device
def _distance(high: Real, low: Real) -> Word:
    """How many float64s lie from one down to the other."""
    sign = np.uint64(2**63)
    upper, lower = float64_bits(high + 0.0), float64_bits(low + 0.0)  # Adding 0 makes -0 into 0.
    return (~upper if upper >= sign else upper | sign) - (~lower if lower >= sign else lower | sign)


@device
def _ruler_for(window: Window, scale: Real) -> Ruler:
    low, high, first, last = window
    extent = _distance(high, low) if low < high else np.uint64(last - first)
    shift = 64 - BIN_BITS - np.int64(leading_zeros(extent))
    return scale if low < high else 0.0, np.uint64(shift if shift > 0 else 0)


@device
def _bin_of(value: Real, tie: Index, window: Window, ruler: Ruler) -> Index:
    low, high, first, _ = window
    scale, shift = ruler
    if scale > 0:
        return np.int64(min((high - value) * scale, BINS - 1.0))
    return np.int64((_distance(high, value) if low < high else np.uint64(tie - first)) >> shift)


@device
def _add_quanta(words: Buffer, place: Index, quanta: Word) -> None:
    """Shared memory has fast atomic additions only for 32 bits, so carries go from word to word."""
    for word in range(3):
        part = quanta & LOW_WORD
        quanta >>= WORD_BITS
        if part != 0:
            quanta += (np.uint64(atomic_add(words, word * BINS + place, part)) + part) >> WORD_BITS


@device
def _pick_bin(masses: Buffer, bins: Index, goal: Real, is_share: bool, rule: Rule) -> tuple[Index, Real]:
    """The bin in which the masses pass the goal, or that share of their sum, and what is left of the goal."""
    result = shared_buffer(np.float64, 2)
    barrier()
    if thread_index() < WARP:
        found, rest = _search_bins(masses, 0, bins, goal * _sum_bins(masses, 0, bins, rule) if is_share else goal, rule)
        if thread_index() == 0:
            result[0] = found
            result[1] = rest
    barrier()
    return np.int64(result[0]), result[1]


@functools.cache
def selecting(is_logits: bool, has_ties: bool) -> Callable[..., Any]:
    """The device function `select`, below. An entry's tie is its index, or the bits of a positive float64 in `ties`."""

    @device
    def tie_of(ties: Buffer, index: Index) -> Index:
        return np.int64(float64_bits(ties[index])) if has_ties else index

    @device
    def is_inside(value: Real, index: Index, ties: Buffer, window: Window, rule: Rule) -> bool:
        if not window[0] <= value <= window[1]:
            return False
        tie = tie_of(ties, index)
        return window[2] <= tie <= window[3] and is_kept(value, tie, rule[0], rule[1])

    @device
    def mass_of(value: Real, rule: Rule, by_weight: bool) -> Real:
        return weight_of(value, rule[2], rule[3], is_logits) * _QUANTA if not has_ties and by_weight else 1.0

    @device
    def add_to_bin(value: Real, index: Index, state: Index, context: Any) -> Index:
        ties, window, ruler, rule, by_weight, words = context
        if is_inside(value, index, ties, window, rule):
            place = _bin_of(value, tie_of(ties, index), window, ruler)
            _add_quanta(words, place, np.uint64(mass_of(value, rule, by_weight)))
        return state

    @device
    def gather(value: Real, index: Index, bounds: Window, context: Any) -> Window:
        """List the first few entries of the chosen bin, count them all, and find their window."""
        ties, window, ruler, rule, chosen, counter, listed_values, listed_ties = context
        if not is_inside(value, index, ties, window, rule):
            return bounds
        tie = tie_of(ties, index)
        if chosen >= 0 and _bin_of(value, tie, window, ruler) != chosen:
            return bounds
        place = atomic_add(counter, 0, 1)
        if place < FEW:
            listed_values[place] = value
            listed_ties[place] = tie
        return min(bounds[0], value), max(bounds[1], value), min(bounds[2], tie), max(bounds[3], tie)

    fill_histogram, gather_all = folding(add_to_bin), folding(gather)

    @device
    def select(
        row: Buffer, ties: Buffer, length: Index, count: Index, least: Real, rule: Rule, goal: Real, by_weight: bool
    ) -> tuple[Real, Index]:
        """The cut that keeps the first `goal` entries, or `by_weight` the fewest that have that share of the weight.

        It chooses among the `count` entries that the rule keeps, none of which is below `least`.
        """
        words, masses = shared_buffer(np.uint32, 3 * BINS), shared_buffer(np.float64, BINS)
        listed_values, listed_ties = shared_buffer(np.float64, FEW), shared_buffer(np.int64, FEW)
        counter, reals = shared_buffer(np.int32, 1), shared_buffer(np.float64, WARP)
        thread, threads, is_share = thread_index(), block_size(), by_weight
        goal -= 0.0 if by_weight else 0.5
        window = least, rule[2], 0, NO_INDEX if has_ties else length - 1
        scale = min(BINS / min(rule[2] - least, _SCORE_RANGE / rule[3]), LARGEST) if is_logits else 0.0
        for _ in range(_MOST_ROUNDS):
            ruler, chosen = _ruler_for(window, scale), -1
            barrier()
            if thread == 0:
                counter[0] = 0
            if count > FEW:
                for place in range(thread, 3 * BINS, threads):
                    words[place] = 0
                barrier()
                fill_histogram(row, thread, length, threads, 0, (ties, window, ruler, rule, by_weight, words))
                barrier()
                for place in range(thread, BINS, threads):
                    masses[place] = (words[2 * BINS + place] * 2.0**32 + words[BINS + place]) * 2.0**32 + words[place]
                chosen, goal = _pick_bin(masses, BINS, goal, is_share, rule)
                is_share, scale = False, 0.0
            barrier()
            context = ties, window, ruler, rule, chosen, counter, listed_values, listed_ties
            low, high, first, last = gather_all(
                row, thread, length, threads, (INFINITY, -INFINITY, NO_INDEX, 0), context
            )
            barrier()
            count = np.int64(counter[0])
            if count <= FEW:
                break
            low, high = block_min(low, reals), block_max(high, reals)
            window = low, high, block_min(first, listed_ties), block_max(last, listed_ties)

        count = min(count, FEW)
        for place in range(thread, count, threads):
            value, tie, rank = listed_values[place], listed_ties[place], 0
            for other in range(count):
                is_first = listed_ties[other] < tie or (listed_ties[other] == tie and other < place)
                rank += listed_values[other] > value or (listed_values[other] == value and is_first)
            words[rank] = place
            masses[rank] = mass_of(value, rule, by_weight)
        rank, goal = _pick_bin(masses, count, goal, is_share, rule)
        return listed_values[words[rank]], listed_ties[words[rank]]

    return select
