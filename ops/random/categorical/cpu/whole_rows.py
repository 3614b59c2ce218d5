"""Weighing a whole row and finding its top-p cut in place, for cpu kernels. The cost hardly depends on what is kept.

A row's weights are *rough*, in float32 with a bound on their error, or *exact*, in float64. Rough ones are tried first,
and give way to exact ones wherever the error could change a result.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from mxsample.engine.cpu.intrinsics import prefetch, stack_buffer, view
from mxsample.engine.cpu.vectors import LOG2_E
from mxsample.engine.kernels.language import (
    Buffer,
    Index,
    Real,
    device,
    device_routine,
    float32_bits,
    float32_from_bits,
)
from mxsample.ops.random.categorical.cpu.blocks import (
    block_sum,
    count_lanes,
    first_lane,
    lanes_above,
    lanes_kept,
    list_lanes,
    mass_above,
    rough_mass_from,
    weigh_roughly,
)
from mxsample.ops.random.categorical.cpu.inverse import count_blocks
from mxsample.ops.random.categorical.cpu.rows import ROUGH, Law, Row, Space, block_at, cut_list, fetch
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, Switch, masked_value

_UNIT = 2.0**-24
_LAST_LANE = np.uint64(1 << 63)
_LONGEST_BISECTED, _MOST_UNBISECTED = 8192, 24


@device
def rough_error(part: Real, classes: Index) -> Real:
    """A bound on the relative error of a sum of rough weights that comes to `part`.

    In units of 2**-24, a term's error is at most 5 from the series, 4 from the sum and twice its score from the
    exponent. The mean of the scores' magnitudes, by weight, is at most the entropy less the logarithm of the sum.
    """
    return _UNIT * (9 + 2 * math.log(classes / (part + 2.0**-100)))


@device_routine
def balance_error(share: Real, total: Real, classes: Index) -> Real:
    """A bound on the error of `head - share * (head + tail)` where that is near 0. The two uses of the head cancel."""
    return (
        share * (1 - share) * total * (rough_error(share * total, classes) + rough_error((1 - share) * total, classes))
    )


@functools.cache
def weighing(weigh: Callable[..., None]) -> Callable[..., Real]:
    @device_routine
    def weigh_blocks(row: Row, law: Law, floor: Real, precision: Index, is_stored: Switch, space: Space) -> Real:
        """Fill `ends` as if the blocks that do not reach `floor` were empty, and `row_weights` if it `is_stored`."""
        weights, step = (space.row_weights, BLOCK) if is_stored else (stack_buffer(np.float64, BLOCK), 0)
        total = space.ends[0] = 0.0
        for block in range(count_blocks(row.classes)):
            if space.tops[block] >= floor:
                if precision == ROUGH:
                    rough = view(weights, np.float32) + block * step
                    total += weigh_roughly(block_at(row, block), law.peak, law.sharpness * LOG2_E, rough)
                else:
                    weigh(block_at(row, block), np.int64(BLOCK), law, weights + block * step)
                    total += block_sum(weights + block * step)
                prefetch(row.data + row.classes + block * BLOCK, BLOCK)
            space.ends[block + 1] = total
        return total

    return weigh_blocks


@device
def _sum_blocks(
    row: Row, floor: Real, last: Index, of_the_rest: Switch, weights: Buffer, marks: Buffer, space: Space
) -> tuple[Real, Index]:
    total, count, start, tie_block = 0.0, np.int64(0), np.int64(0), last >> 6
    for part in range(2):  # Values equal to the floor are kept before the block of the last, and not after it.
        bound, stop = (floor, count_blocks(row.classes)) if part else (math.nextafter(floor, -INFINITY), tie_block)
        for block in range(start, stop):
            lanes = np.uint64(0)
            if of_the_rest or space.tops[block] >= floor:
                mass, lanes = mass_above(block_at(row, block), bound, weights + block * BLOCK, of_the_rest)
                if block == tie_block:
                    ties = lanes_kept(block_at(row, block), floor, last & 63) & ~lanes
                    tied = count_lanes(ties) * weights[block * BLOCK + first_lane(ties | _LAST_LANE)]
                    mass, lanes = mass - tied if of_the_rest else mass + tied, lanes | ties
                total, count = total + mass, count + count_lanes(lanes)
            space.ends[block + 1], marks[block] = total, lanes
        start = max(stop, start)
    return total, count


@device_routine
def sum_kept(
    row: Row, floor: Real, last: Index, of_the_rest: Switch, precision: Index, marks: Buffer, space: Space
) -> tuple[Real, Index]:
    """The weight that a cut keeps of a weighed row, or else that of the rest; and the number of classes that it keeps.

    It fills `ends` with the same sums, and `marks` with the kept lanes.
    """
    if precision == ROUGH:
        return _sum_blocks(row, floor, last, of_the_rest, view(space.row_weights, np.float32), marks, space)
    return _sum_blocks(row, floor, last, of_the_rest, space.row_weights, marks, space)


@device
def _guess_floor(weight: Real, law: Law) -> Real:
    """Near `definition.value_of`, and quicker to compile."""
    gap = math.log(weight) / law.sharpness
    return law.peak + gap if law.is_logits else law.peak * math.exp(gap)


@device
def _bisect(weights: Buffer, classes: Index, need: Real, total: Real) -> tuple[Real, Real]:
    """Two weights that very likely have a cut between them, and few other values. It halves the range of their bits."""
    low, high = np.int64(float32_bits((total - need) / classes)), np.int64(float32_bits(1.0)) + 1
    between = classes
    while between:
        middle = (low + high) >> 1
        mass = rough_mass_from(weights, count_blocks(classes), float32_from_bits(middle))
        is_enough, between = np.int64(mass >= need), between >> 1  # A branch would often be mispredicted.
        low, high = low + (middle - low) * is_enough, middle + (high - middle) * is_enough
    return float32_from_bits(low) * (1 - 2.0**-16), float32_from_bits(high) * (1 + 2.0**-16)


@device_routine
def cut_row(
    row: Row, law: Law, share: Real, total: Real, precision: Index, space: Space
) -> tuple[Real, Index, Index, Real]:
    """The floor, last, listed and doubt of the `filters.Cut` that keeps a share of a weighed row.

    It lies between a *wide* cut and a *narrow* one. A round lists a sample of the classes between the two, cuts the
    sample at a share that leaves the true cut on the smaller side, and sums what that keeps of the row (as in Floyd and
    Rivest, "Expected time bounds for selection", 1975). The samples grow denser, until one takes every class.

    A sample costs too much beside a short row. There the two cuts come from bisecting the rough weights.
    """
    need, masked, blocks = share * total, masked_value(law.is_logits), count_blocks(row.classes)
    wide, narrow, trial = space.marks, space.marks + blocks, space.marks + 2 * blocks
    wide_floor, wide_last, wide_mass, wide_count = masked, np.int64(-1), total, row.classes
    narrow_mass, narrow_count, rounded = 0.0, np.int64(0), need  # `rounded` is the mass behind `need - narrow_mass`.
    wanted, stride, of_the_rest = max(np.int64(2 * math.sqrt(row.classes)), BLOCK), blocks, np.bool_(False)
    weight = min((total - need) / 64, 1.0)  # In a peaked row, the classes from about this weight up are enough and few.
    floor, last = _guess_floor(weight, law), row.classes
    is_first, bisects, greater = True, precision == ROUGH and row.classes <= _LONGEST_BISECTED, 0.0
    while True:
        if floor > masked:
            summed, kept = sum_kept(row, floor, last, of_the_rest, precision, trial, space)
            if kept == row.classes and floor == law.peak:  # All are equal.
                return floor, np.int64(np.ceil(need)) - 1, np.int64(0), 0.0
            mass = total - summed if of_the_rest else summed
            if mass >= need:
                wide, trial, wide_floor, wide_last, wide_mass, wide_count = trial, wide, floor, last, mass, kept
            elif weight > (total - need) / 4000 and is_first and 2 * mass > need and 4 * kept < wanted:
                weight /= 12
                floor = _guess_floor(weight, law)
                continue
            else:
                narrow, trial, narrow_mass, narrow_count = trial, narrow, mass, kept
                # The rest is summed with the ties in the last's block, which are then taken out.
                rounded = summed + (total - need + BLOCK * weight if of_the_rest else need)
        is_first = False
        if wide_count - narrow_count > _MOST_UNBISECTED and (bisects or greater):
            if bisects:
                rough = view(space.row_weights, np.float32)
                weight, greater = _bisect(rough, row.classes, need, total)
            else:
                weight, greater = greater, 0.0
            floor, bisects = _guess_floor(weight, law), False
            continue
        bisects, greater = False, 0.0
        stride, count = min((wide_count - narrow_count) // wanted, stride >> 1), np.int64(0)
        stride = stride if stride > 2 else 1
        for block in range(stride >> 1, blocks, stride):
            lanes = wide[block] if wide_floor > masked else lanes_above(block_at(row, block), masked)
            lanes &= ~narrow[block] if narrow_count else lanes
            if lanes & (lanes - np.uint64(1)):
                count += list_lanes(lanes, block * BLOCK, space.members + count)
            else:
                space.members[count] = block * BLOCK + first_lane(lanes)
                count += lanes != 0
        fetch(row, count, space)
        mass = 0.0
        for place in range(count):
            index = space.members[place]
            weight = view(space.row_weights, np.float32)[index] if precision == ROUGH else space.row_weights[index]
            space.weights[place], mass = weight, mass + weight
        goal = need - narrow_mass
        if stride > 1:
            aim, wide_count = (
                goal / (wide_mass - narrow_mass),
                wide_count if wide_floor > masked else narrow_count + count * stride,
            )
            margin = 1.5 * math.sqrt(aim * (1 - aim) / (count + 1)) + 1 / (count + 1)
            goal, of_the_rest = mass * (min(aim + margin, 0.5) if aim < 0.5 else max(aim - margin, 0.5)), share > 0.5
        floor, last, weight, leeway = cut_list(count, goal, space)
        if stride == 1:
            break
    if last < 0:  # Rounding left the list short.
        floor, last, weight, leeway = wide_floor, wide_last, total, 0.0
    error = balance_error(share, total, row.classes) + 3 * _UNIT * rounded
    if precision == ROUGH and not leeway > error:
        return floor, last, np.int64(0), weight + error
    return floor, last, np.int64(0) if narrow_count or last < 0 else count, 0.0
