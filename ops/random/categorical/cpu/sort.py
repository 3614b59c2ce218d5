"""Putting the winners of a race in order, for cpu kernels."""

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine, leading_zeros
from mxsample.ops.random.categorical.cpu.blocks import first_lane, lanes_from
from mxsample.ops.random.categorical.cpu.select import ordinal_of, without_first
from mxsample.ops.random.categorical.definition import BLOCK

_LONG_RUN = 512
_PLACE = 2**32 - 1
_MOST_BITS = 10
_MOST_DIGITS = 1 << _MOST_BITS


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
            ordinal = ordinal_of(times[place] if half < 2 else -keys[place])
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
