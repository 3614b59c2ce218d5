"""Selection without sorting, on lists of float64s in cpu kernels.

A *list* is followed by NaNs up to the end of its last block, so that it is read in whole blocks.
"""

import math

import numpy as np

from mxsample.engine.kernels.language import (
    Buffer,
    Index,
    Real,
    Word,
    device,
    device_routine,
    float64_bits,
    float64_from_bits,
    multiply_high,
)
from mxsample.ops.random.categorical.cpu.blocks import first_lane, lanes_above, lanes_from, tally
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, Switch

NAN = math.nan
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@device
def end_list(values: Buffer, count: Index) -> None:
    for lane in range(BLOCK):
        values[count + lane] = NAN


@device
def without_first(lanes: Word) -> Word:
    return lanes & (lanes - np.uint64(1))


@device
def scattered(number: Index, count: Index) -> Index:
    """Term `number` of a sequence that spreads evenly over range(count)."""
    return np.int64(multiply_high(np.uint64(number) * _GOLDEN, np.uint64(count)))


@device
def ordinal_of(value: Real) -> Index:
    """How many float64s lie from 0 up to it."""
    magnitude = np.int64(float64_bits(abs(value)))
    return -magnitude if value < 0 else magnitude


@device_routine
def select(
    values: Buffer, weights: Buffer, count: Index, need: Real, weighted: Switch, spare: Buffer, spare_weights: Buffer
) -> tuple[Real, Real, Index]:
    """The greatest value at which the mass, from the top down, reaches `need`; the mass above it; and the values read.

    Each value has its weight for a mass, or 1 if not `weighted`. The result is -inf if the finite values fall short.

    It lies from `low` to `high`. A round tries a pivot between them by one vectorised pass, and moves one of them to
    the value next to the pivot. The values in question are copied to the spare lists once they are few. Pivots are
    interpolated, unless those fail to halve the values in question: then they halve the range, or the float64s in it.
    """
    low, high, pivot, cap = -INFINITY, INFINITY, -INFINITY, INFINITY
    over_low = over_high = dropped = 0.0
    from_low, before, inside, stalls, work = count, np.int64(0), 2 * count, 0, 0  # `before` counts those above `high`.
    while True:
        above, mass, next_up, next_down = tally(values, weights, count, pivot, cap)
        mass, work = dropped + (mass if weighted else above), work + count
        if mass >= need and above:
            low, high, over_low, from_low = next_up, next_down if cap > pivot else high, mass, above
        elif cap > pivot:
            return low, mass, work
        else:
            high, over_high, before = next_down, mass, above
        if low == high:
            return low, over_high, work
        stalls, inside = (0, from_low - before) if 2 * (from_low - before) <= inside else (stalls + 1, inside)
        if 6 * (from_low - before) <= count - BLOCK:
            from_low = before = np.int64(0)
            for first in range(0, count, BLOCK):
                lanes = lanes_from(values + first, low) & ~lanes_above(values + first, high)
                while lanes:
                    place, lanes = first + first_lane(lanes), without_first(lanes)
                    spare[from_low], spare_weights[from_low] = values[place], weights[place]
                    from_low += 1
            values, weights, count, dropped = spare, spare_weights, from_low, over_high
            end_list(values, count)
        if stalls % 3 == 2:
            middle = (ordinal_of(low) >> 1) + (ordinal_of(high) >> 1)
            pivot = float64_from_bits(middle) if middle >= 0 else -float64_from_bits(-middle)
        else:
            share = 0.5 if stalls else 0.2 + 0.6 * (need - over_high) / (over_low - over_high)
            pivot = low * share + high * (1 - share)
        cap = pivot = pivot if low < pivot < high else low


@device
def greatest(values: Buffer, count: Index, rank: Index, spare: Buffer) -> tuple[Real, Real, Index]:
    """`select` for the value of a rank, which counts from 1."""
    return select(values, values, count, np.float64(rank), np.bool_(False), spare, spare)


@device_routine
def find_tie(values: Buffer, count: Index, value: Real, number: Index) -> Index:
    """The place of occurrence `number` of `value`, counting from 1, or of its last occurrence if there are fewer."""
    place = 0
    for first in range(0, count, BLOCK):
        lanes = lanes_from(values + first, value) & ~lanes_above(values + first, value)
        while lanes:
            place = first + first_lane(lanes)
            number -= 1
            if number <= 0:
                return place
            lanes = without_first(lanes)
    return place
