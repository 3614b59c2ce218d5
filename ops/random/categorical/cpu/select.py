"""Selection without sorting, and a sort for the few that are selected, on lists of float64s in cpu kernels.

A *list* is followed by NaNs up to the end of its last block, so that it is read in whole blocks.
"""

import math

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import (
    Buffer,
    Index,
    Real,
    Word,
    device,
    device_routine,
    float64_bits,
    leading_zeros,
    multiply_high,
)
from mxsample.ops.random.categorical.cpu.blocks import first_lane, lanes_above, lanes_from, list_lanes, tally
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, Switch

NAN = math.nan
CHUNK = 16 * BLOCK
_CHUNK_ROOM = CHUNK + 8
_MOST_PROBES = 31
PATIENCE = 32
"""The passes over a list after which selection gives up on sampled pivots."""
_LONG_RUN = 512
_PLACE = 2**32 - 1
_MOST_BITS = 10
_MOST_DIGITS = 1 << _MOST_BITS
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
def _lanes_between(block: Buffer, low: Real, high: Real) -> Word:
    return lanes_above(block, low) & ~lanes_from(block, high)


@device
def _random_place(number: Index, count: Index) -> Index:
    """Hashed, since `scattered` meets a sawtooth with a Fibonacci number of teeth in the same phase each time."""
    word = np.uint64(number) * _GOLDEN
    return np.int64(multiply_high((word ^ (word >> np.uint64(32))) * _GOLDEN, np.uint64(count)))


@device
def _sampled_pivot(
    values: Buffer, count: Index, low: Real, high: Real, share: Real, tries: Index
) -> tuple[Index, Index]:
    """The place of a value in question that has about this share of them above it, or a share nearer to a half.

    A try that misses them is not moved to a neighbour: in an ordered list that would nearly always be the extreme one.
    Also returns the number of tries so far.
    """
    places = stack_buffer(np.int64, _MOST_PROBES)
    probes, found = min(count >> 5, _MOST_PROBES) | 1, 0
    while found < probes:
        tries += 1
        place = places[found] = _random_place(tries, count)
        found += (low < values[place]) & (values[place] < high)
    for probe in range(1, probes):
        place, hole = places[probe], probe
        while hole and values[places[hole - 1]] < values[place]:
            places[hole] = places[hole - 1]
            hole -= 1
        places[hole] = place
    return places[np.int64((0.1 + 0.8 * share) * probes)], tries


@device
def _ordinal(value: Real) -> Index:
    """How many float64s lie from 0 up to it."""
    magnitude = np.int64(float64_bits(abs(value)))
    return -magnitude if value < 0 else magnitude


@device
def _halving_pivot(values: Buffer, count: Index, low: Real, high: Real) -> Index:
    """The place of a value in question on each side of which the others span at most half as many float64s as now."""
    least, most, best = high, low, 0
    for place in range(count):
        if low < values[place] < high:
            most = max(most, values[place])
            if values[place] < least:
                least, best = values[place], place
    middle = (_ordinal(least) >> 1) + (_ordinal(most) >> 1)
    for place in range(count):
        if values[place] > values[best] and _ordinal(values[place]) <= middle:
            best = place
    return best


@device
def _copy_between(
    values: Buffer, weights: Buffer, count: Index, low: Real, high: Real, spare: Buffer, spare_weights: Buffer
) -> Index:
    places, kept = stack_buffer(np.int32, _CHUNK_ROOM), 0
    for start in range(0, count, CHUNK):
        listed = 0
        for first in range(start, min(start + CHUNK, count), BLOCK):
            listed += list_lanes(_lanes_between(values + first, low, high), first, places + listed)
        for number in range(listed):
            value, weight = values[places[number]], weights[places[number]]
            spare[kept + number], spare_weights[kept + number] = value, weight
        kept += listed
    end_list(spare, kept)
    return kept


@device
def _select_among_few(values: Buffer, weights: Buffer, count: Index, need: Real, weighted: Switch) -> tuple[Real, Real]:
    """`select` for a strip, by comparing every pair, which leaves no branch to mispredict."""
    masses = stack_buffer(np.float64, STRIP)
    for lane in range(STRIP):
        masses[lane] = 0.0
    for place in range(count):
        value, weight = values[place], weights[place] if weighted else 1.0
        for lane in range(STRIP):
            masses[lane] += weight if value > values[lane] else 0.0
    floor, above = INFINITY, 0.0
    for place in range(count):
        lower = (masses[place] < need) & (values[place] < floor)
        floor, above = values[place] if lower else floor, masses[place] if lower else above
    return floor, above


@device_routine
def search(
    values: Buffer, weights: Buffer, count: Index, need: Real, weighted: Switch, spare: Buffer, spare_weights: Buffer,
    patience: Index,
) -> tuple[Real, Real, Index]:  # fmt: skip
    """The results of `select`, and its work: the sum of the list's lengths over the rounds.

    This is Hoare's selection with pivots from a sample (Floyd and Rivest, "Expected time bounds for selection", 1975),
    but a pivot is tried by a vectorised pass that moves nothing. The values still in question, those between `low` and
    `high`, are copied to the spare lists only once they are few. When the work reaches `patience`, pivots halve the
    range instead, which ends the search within about 64 more rounds in any order.
    """
    low, high = -INFINITY, INFINITY
    inside, _, over_low = tally(values, weights, count, low)
    over_low = over_low if weighted else np.float64(inside)
    if over_low < need:
        return low, over_low, 0
    dropped, over_high = 0.0, 0.0
    before = tries = work = 0  # `before` counts the values in the list from `high` up.
    while inside > 0:
        if inside <= STRIP or (count > BLOCK and inside * 4 <= count):
            count = _copy_between(values, weights, count, low, high, spare, spare_weights)
            values, weights, dropped, before = spare, spare_weights, over_high, 0
            if count <= STRIP:
                floor, above = _select_among_few(values, weights, count, need - dropped, weighted)
                return floor, dropped + above, work
        if work < patience:
            share = min((need - over_high) / (over_low - over_high), 1.0)
            place, tries = _sampled_pivot(values, count, low, high, share, tries)
        else:
            place = _halving_pivot(values, count, low, high)
        work += count
        pivot, weight = values[place], weights[place] if weighted else 1.0
        above, reached, mass = tally(values, weights, count, pivot)
        mass = dropped + (mass if weighted else above)
        if mass >= need:
            low, over_low, inside = pivot, mass, above - before
        elif mass + (reached - above) * weight >= need:
            return pivot, mass, work
        else:
            high, over_high, inside, before = (
                pivot,
                mass + (reached - above) * weight,
                inside + before - reached,
                reached,
            )
    return low, over_low, work  # Only rounding leads here.


@device
def select(
    values: Buffer, weights: Buffer, count: Index, need: Real, weighted: Switch, spare: Buffer, spare_weights: Buffer
) -> tuple[Real, Real]:
    """The greatest value at which the mass, from the top down, reaches `need`; and the mass above that value.

    Each value has its weight for a mass, or 1 if not `weighted`; equal values have equal weights. The result is -inf if
    the finite values fall short.
    """
    floor, above, _ = search(values, weights, count, need, weighted, spare, spare_weights, PATIENCE * count)
    return floor, above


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


@device
def _sort_run(order: Buffer, start: Index, stop: Index, keys: Buffer, times: Buffer) -> None:
    """Shell's sort."""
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


@device
def _deal(source: Buffer, count: Index, shift: Index, bits: Index, target: Buffer) -> None:
    """One pass of a radix sort."""
    starts, mask = stack_buffer(np.int32, _MOST_DIGITS), (1 << bits) - 1
    for digit in range(mask + 1):
        starts[digit] = 0
    for number in range(count):
        starts[(source[number] >> shift) & mask] += 1
    before = 0
    for digit in range(mask + 1):
        starts[digit], before = before, before + starts[digit]
    for number in range(count):
        item = source[number]
        target[starts[(item >> shift) & mask]] = item
        starts[(item >> shift) & mask] += 1


@device_routine
def _sort_long_run(order: Buffer, count: Index, keys: Buffer, times: Buffer, spare: Buffer) -> None:
    """A radix sort by every bit of the times and then of the keys, half of a float64 at a time."""
    for half in range(4):
        for number in range(count):
            place = order[number] & _PLACE
            ordinal = _ordinal(times[place] if half < 2 else -keys[place])
            order[number] = ((ordinal >> 32) + 2**31 if half & 1 else ordinal) << 32 | place
        source, target = order, spare
        for shift in range(32, 64, 8):
            _deal(source, count, shift, np.int64(8), target)
            source, target = target, source
    for number in range(count):
        order[number] &= _PLACE


@device_routine
def sort_places(keys: Buffer, times: Buffer, count: Index, floor: Real, order: Buffer, spare: Buffer) -> None:
    """Write the places of the keys from `floor` up, by descending key and then by ascending time.

    A radix sort orders them by a coarse grade, which is kept above the place. Few then share a grade with another,
    unless the keys' range is huge, as when classes masked by -1e30 are drawn too.
    """
    top, chosen = floor, 0
    for first in range(0, count, BLOCK):
        lanes = lanes_from(keys + first, floor)
        while lanes:
            order[chosen] = first + first_lane(lanes)
            top, chosen, lanes = max(top, keys[order[chosen]]), chosen + 1, without_first(lanes)
    passes = 0 if chosen <= STRIP // 2 else 2 if chosen < 2**14 else 3
    bits: Index = min((70 - np.int64(leading_zeros(np.uint64(chosen)))) // max(passes, 1), _MOST_BITS)
    density = min(((1 << passes * bits) - 1) / (top - floor), 1e300) if top > floor else 0.0
    source, target = order, spare
    for number in range(chosen):
        order[number] |= np.int64((top - keys[order[number]]) * density) << 32
    for number in range(passes):
        _deal(source, chosen, 32 + number * bits, bits, target)
        source, target = target, source
    start, grade = 0, source[0] >> 32
    for number in range(chosen + 1):
        item = source[number] if number < chosen else -1
        if item >> 32 != grade:
            if number - start > _LONG_RUN:
                _sort_long_run(order + start, number - start, keys, times, spare + start)
            else:
                _sort_run(order, start, number, keys, times)
            start, grade = number, item >> 32
        order[number] = item & _PLACE
