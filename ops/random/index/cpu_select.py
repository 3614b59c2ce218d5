"""Selection without sorting, and a sort for the few that are selected, on lists of float64s in cpu kernels.

A *list* is followed by NaNs up to the end of its last block, so that it is read in whole blocks.
"""

import math

import numpy as np

from mxsample.engine.kernel import Buffer, Index, Real, Word, device, device_routine, multiply_high
from mxsample.ops.random.index.cpu_vectors import (
    count_lanes,
    first_lane,
    lanes_above,
    lanes_from,
    mass_above,
    mass_from,
)
from mxsample.ops.random.index.definition import BLOCK, INFINITY

NAN = math.nan
ALL_LANES = np.uint64(2**BLOCK - 1)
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
    """Term `number` of a sequence that spreads evenly over range(count), in step with no period that data would have."""
    return np.int64(multiply_high(np.uint64(number) * _GOLDEN, np.uint64(count)))


@device
def _lanes_between(block: Buffer, low: Real, high: Real) -> Word:
    return lanes_above(block, low) & ~lanes_from(block, high)


@device
def _probe(values: Buffer, count: Index, low: Real, high: Real, number: Index) -> Real:
    """An arbitrary value strictly between `low` and `high`. There must be one."""
    place = scattered(number, count)
    first = place & -BLOCK
    lanes = _lanes_between(values + first, low, high)
    later = lanes & (ALL_LANES << np.uint64(place - first))
    lanes = later if later else lanes
    while not lanes:
        first = first + BLOCK if first + BLOCK < count else 0
        lanes = _lanes_between(values + first, low, high)
    return values[first + first_lane(lanes)]


@device_routine
def select(
    values: Buffer, weights: Buffer, count: Index, need: Real, weighted: bool, spare: Buffer, spare_weights: Buffer
) -> tuple[Real, Real]:
    """The greatest value at which the mass, from the top down, reaches `need`; and the mass above that value.

    Each value has its weight for a mass, or 1 if not `weighted`. The result is -inf if the finite values fall short.
    This is Hoare's selection ("Algorithm 65: Find", 1961), but a pivot is tried by a vectorised pass that moves
    nothing. The values still in question are copied to the spare lists only once they are few.
    """
    low, high = -INFINITY, INFINITY
    inside = 0
    for first in range(0, count, BLOCK):
        inside += count_lanes(lanes_above(values + first, low))
    dropped, over_low, over_high = 0.0, 0.0, 0.0
    before = probes = 0  # `before` counts the values in the list from `high` up.
    while inside > 0:
        least, pivot, greatest = INFINITY, 0.0, -INFINITY
        for _ in range(3 if count > BLOCK else 1):
            probes += 1
            value = _probe(values, count, low, high, probes)
            pivot = max(least, min(greatest, value)) if least <= greatest else value
            least, greatest = min(least, value), max(greatest, value)
        above = reached = 0
        mass, mass_reached = 0.0, 0.0
        for first in range(0, count, BLOCK):
            above += count_lanes(lanes_above(values + first, pivot))
            reached += count_lanes(lanes_from(values + first, pivot))
            if weighted:
                mass += mass_above(values + first, pivot, weights + first)
                mass_reached += mass_from(values + first, pivot, weights + first)
        if not weighted:
            mass, mass_reached = np.float64(above), np.float64(reached)
        if dropped + mass >= need:
            low, over_low, inside = pivot, dropped + mass, above - before
        elif dropped + mass_reached >= need:
            return pivot, dropped + mass
        else:
            high, over_high, inside, before = pivot, dropped + mass_reached, inside + before - reached, reached
        if count > BLOCK and inside * 6 <= count:
            kept = 0
            for first in range(0, count, BLOCK):
                lanes = _lanes_between(values + first, low, high)
                while lanes:
                    spare[kept] = values[first + first_lane(lanes)]
                    if weighted:
                        spare_weights[kept] = weights[first + first_lane(lanes)]
                    kept += 1
                    lanes = without_first(lanes)
            end_list(spare, kept)
            values, weights, count, dropped, before = spare, spare_weights, kept, over_high, 0
    return low, over_low if low > -INFINITY else over_high


@device
def greatest(values: Buffer, count: Index, rank: Index, spare: Buffer) -> tuple[Real, Real]:
    """The value of that rank, counting from 1, and how many are above it."""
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


@device_routine
def sort_places(keys: Buffer, times: Buffer, count: Index, floor: Real, order: Buffer, starts: Buffer) -> None:
    """Write the places of the keys from `floor` up, by descending key and then by ascending time.

    They are dealt into buckets of equal width, and each of those is put in order by Shell's sort.
    """
    top, buckets = floor, 0
    for place in range(count):
        order[count + buckets] = place
        buckets += keys[place] >= floor
        top = max(top, keys[place])
    chosen = order + count
    density = min((buckets - 1) / (top - floor), 1e300) if top > floor else 0.0
    for bucket in range(buckets + 1):
        starts[bucket] = 0
    for number in range(buckets):
        starts[np.int64((top - keys[chosen[number]]) * density)] += 1
    for bucket in range(buckets):
        starts[bucket + 1] += starts[bucket]
    for number in range(buckets - 1, -1, -1):
        bucket = np.int64((top - keys[chosen[number]]) * density)
        starts[bucket] -= 1
        order[starts[bucket]] = chosen[number]
    for bucket in range(buckets):
        start, stop = starts[bucket], starts[bucket + 1]
        gap = stop - start
        while gap > 1:
            gap = gap * 5 // 11 if gap > 8 else 1
            for number in range(start + gap, stop):
                place, hole = order[number], number
                while hole - gap >= start:
                    other = order[hole - gap]
                    if keys[other] > keys[place] or (keys[other] == keys[place] and times[other] <= times[place]):
                        break
                    order[hole] = other
                    hole -= gap
                order[hole] = place
