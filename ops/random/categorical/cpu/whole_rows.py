"""Weighing a whole row and finding its top-p cut in place, for cpu kernels. The cost hardly depends on what is kept.

A row's weights are *rough*, in float32 with a bound on their error, or *exact*, in float64. Rough ones are tried first,
and give way to exact ones wherever the error could change a result.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from mxsample.engine.cpu.intrinsics import view
from mxsample.engine.cpu.vectors import LOG2_E
from mxsample.engine.kernels.language import Index, Real, device, device_routine
from mxsample.ops.random.categorical.cpu.blocks import (
    block_sum,
    first_lane,
    lanes_above,
    lanes_kept,
    list_lanes,
    mass_above,
    prefetch_block,
    weigh_roughly,
)
from mxsample.ops.random.categorical.cpu.inverse import count_blocks
from mxsample.ops.random.categorical.cpu.rows import ROUGH, Law, Row, Space, block_at, cut_list, fetch
from mxsample.ops.random.categorical.cpu.select import without_first
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, masked_value

_UNIT = 2.0**-24


@device
def rough_error(total: Real, classes: Index) -> Real:
    """A bound on the error of any partial sum of rough weights that add up to `total`.

    In units of 2**-24, a term's relative error is at most 5 from the series, 4 from the sum and 3 times its score from
    the exponent. The mean of the scores' magnitudes, by weight, is at most the entropy less the total's logarithm.
    """
    return total * _UNIT * (9 + 3 * math.log(classes / total))


@functools.cache
def weighing(weigh: Callable[..., None]) -> Callable[..., Real]:
    @device_routine
    def weigh_blocks(row: Row, law: Law, floor: Real, precision: Index, space: Space) -> Real:
        """Fill `row_weights` for the blocks that reach `floor`, and `ends` as if the others were empty."""
        total = space.ends[0] = 0.0
        for block in range(count_blocks(row.classes)):
            if space.tops[block] >= floor:
                if precision == ROUGH:
                    rough = view(space.row_weights, np.float32) + block * BLOCK
                    total += weigh_roughly(block_at(row, block), law.peak, law.sharpness * LOG2_E, rough)
                else:
                    weigh(block_at(row, block), np.int64(BLOCK), law, space.row_weights + block * BLOCK)
                    total += block_sum(space.row_weights + block * BLOCK)
                prefetch_block(row.data + row.classes + block * BLOCK)
            space.ends[block + 1] = total
        return total

    return weigh_blocks


@device
def _weight_at(index: Index, precision: Index, space: Space) -> Real:
    return view(space.row_weights, np.float32)[index] if precision == ROUGH else space.row_weights[index]


@device_routine
def sum_kept(row: Row, floor: Real, last: Index, precision: Index, space: Space) -> tuple[Real, Index]:
    """The weight and the number of the classes that a cut keeps, in a row that is weighed. It fills `ends` too."""
    total, count, below = 0.0, 0, math.nextafter(floor, -INFINITY)
    for block in range(count_blocks(row.classes)):
        if space.tops[block] >= floor:
            first, source = block * BLOCK, block_at(row, block)
            bound = below if block < last >> 6 else floor
            if precision == ROUGH:
                mass, number = mass_above(source, bound, view(space.row_weights, np.float32) + first)
            else:
                mass, number = mass_above(source, bound, space.row_weights + first)
            if block == last >> 6:
                ties = lanes_kept(source, floor, last - first) & ~lanes_above(source, floor)
                while ties:
                    mass += _weight_at(first + first_lane(ties), precision, space)
                    number, ties = number + 1, without_first(ties)
            total, count = total + mass, count + number
        space.ends[block + 1] = total
    return total, count


@device_routine
def cut_row(row: Row, law: Law, share: Real, total: Real, precision: Index, space: Space) -> tuple[Real, Index, Real]:
    """The cut that keeps a share of a weighed row, and a bound on the weight that the exact cut would treat otherwise.

    It lies between a `wide` cut and a `narrow` one. A round lists a sample of the classes between the two, cuts the
    sample at a share that leaves the true cut on the smaller side, and sums what that keeps of the row (as in Floyd and
    Rivest, "Expected time bounds for selection", 1975). The samples grow denser, until one takes every class.
    """
    need, stride = share * total, count_blocks(row.classes)
    wide, narrow = (masked_value(law.is_logits), np.int64(-1), total, row.classes), (INFINITY, np.int64(-1), 0.0, 0)
    wanted = max(np.int64(2 * math.sqrt(row.classes)), BLOCK)
    # In a peaked row, the first try keeps enough and few.
    gap = min(math.log((total - need) / 48), 0.0) / law.sharpness
    floor, last = law.peak + gap if law.is_logits else law.peak * math.exp(gap), row.classes
    while True:
        if floor > wide[0] or (floor == wide[0] and last < wide[1]):
            mass, kept = sum_kept(row, floor, last, precision, space)
            if mass >= need:
                wide = floor, last, mass, kept
            else:
                narrow = floor, last, mass, kept
        stride = min((wide[3] - narrow[3]) // wanted, stride >> 1)
        stride, count = stride if stride > 2 else 1, np.int64(0)
        for block in range(stride >> 1, count_blocks(row.classes), stride):
            if space.tops[block] >= wide[0]:
                first, source = block * BLOCK, block_at(row, block)
                lanes = lanes_kept(source, wide[0], wide[1] - first) & ~lanes_kept(source, narrow[0], narrow[1] - first)
                if lanes:
                    count += list_lanes(lanes, first, space.members + count)
        fetch(row, count, space)
        mass = 0.0
        for place in range(count):
            space.weights[place] = _weight_at(space.members[place], precision, space)
            mass += space.weights[place]
        goal = need - narrow[2]
        if stride > 1:
            aim = goal / (wide[2] - narrow[2])
            margin = 1.5 * math.sqrt(aim * (1 - aim) / (count + 1)) + 1 / (count + 1)
            goal = mass * (min(aim + margin, 0.5) if aim < 0.5 else max(aim - margin, 0.5))
        floor, last, weight, leeway = cut_list(count, goal, space)
        if stride == 1:
            break
    if last < 0:  # Rounding left the list short.
        floor, last, weight, leeway = wide[0], wide[1], total, 0.0
    # The kept weight and the total share their terms, whose errors partly cancel. Those of the two sums do not.
    spread = math.log(row.classes / need) + math.log(row.classes / (total - need))
    error = need * _UNIT * (7 + (1 - share) * (10 + 3 * spread))
    return floor, last, weight + error if precision == ROUGH and not leeway > error else 0.0
