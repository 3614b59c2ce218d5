"""The kept classes of one row, for cpu kernels.

Each filter first finds a floor that few classes reach and that all kept ones do. Only those become candidates, and the
exact cut is selected among them.
"""

import math

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine
from mxsample.ops.random.categorical.cpu.inverse import count_blocks, sum_blocks
from mxsample.ops.random.categorical.cpu.rows import (
    Law,
    Row,
    Space,
    gather,
    has_rough_sums,
    rounded_up,
    sum_roughly,
    weigh,
    weigh_row,
)
from mxsample.ops.random.categorical.cpu.select import end_list, find_tie, greatest, scattered, select
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, SLACK, is_kept, masked_value, value_of

SHORT_ROW = 2 * BLOCK
"""Up to this length, looking for a floor costs more than it saves."""


@device
def total_of(weights: Buffer, count: Index, ends: Buffer) -> Real:
    """The sum of some weights, which also fills `ends` for `inverse`."""
    ends[0] = 0.0
    sum_blocks(np.int64(0), count_blocks(count), weights, count, ends, np.bool_(True))
    return ends[count_blocks(count)]


@device_routine
def value_at(weight: Real, law: Law) -> Real:
    return value_of(weight, law.peak, law.sharpness, law.is_logits)


@device
def sample_rank(rank: Index, sampled: Index, classes: Index) -> Index:
    """A rank among `sampled` classes whose value is hardly ever above that of `rank` among all."""
    expected = rank * sampled / classes
    return np.int64(expected + 3 * math.sqrt(expected) + 3)


@device
def _gather_top(row: Row, law: Law, top_k: Index, least: Real, space: Space) -> Index:
    """Candidates among which are the first `top_k` classes, leaving out any below `least`."""
    blocks, floor = count_blocks(row.classes), least
    if top_k == 1:
        floor = law.peak
    elif top_k * 2 <= blocks:
        floor = greatest(space.tops, blocks, top_k, space.spare)[0]
    elif row.classes > SHORT_ROW and top_k * 2 <= row.classes:
        sampled = max(row.classes // 32, BLOCK)
        for number in range(sampled):
            space.values[number] = row.data[scattered(number, row.classes)]
        end_list(space.values, sampled)
        floor = greatest(space.values, sampled, sample_rank(top_k, sampled, row.classes), space.spare)[0]
    count = gather(row, law.is_logits, max(floor, least), top_k, space)
    return gather(row, law.is_logits, least, top_k, space) if count < top_k and floor > least else count


@device
def _gather_mass(row: Row, law: Law, need: Real, total: Real, least: Real, space: Space) -> Index:
    """Weighed candidates whose mass reaches `need`, leaving out any below `least`."""
    weight = min((total - need) / 48, 1.0)
    while True:
        floor = max(value_at(weight, law), least)
        count = gather(row, law.is_logits, floor, row.classes, space)
        weigh(space.values, count, law, space.weights)
        if floor == least or total_of(space.weights, count, space.ends) >= need:
            return count
        weight = weight / 6 if count * 16 < row.classes else 0.0


@device_routine
def _drop(count: Index, floor: Real, last: Index, masked: Real, space: Space) -> None:
    """Mask the candidates that a cut does not keep."""
    for place in range(rounded_up(count)):
        value, weight = space.values[place], space.weights[place]
        kept = is_kept(value, space.members[place], floor, last)
        # Written as choices between the old and the new, these would become masked stores, which are slow on AMD.
        space.values[place] = min(value, INFINITY if kept else masked)
        space.weights[place] = min(weight, INFINITY if kept else 0.0)


@device
def _cut_by_mass(count: Index, need: Real, space: Space) -> tuple[Real, Index, Real]:
    """The cut at which the candidates' mass reaches `need`, and how far `need` is from giving another."""
    floor, above = select(space.values, space.weights, count, need, np.bool_(True), space.spare, space.spare_weights)
    weight = space.weights[find_tie(space.values, count, floor, np.int64(1))]
    if not (floor > -INFINITY and weight > 0):
        return -INFINITY, np.int64(-1), need - above
    ties = min(np.ceil((need - above) / weight), count)
    excess = above + ties * weight - need
    last = np.int64(space.members[find_tie(space.values, count, floor, np.int64(ties))])
    return floor, last, min(excess, weight - excess)


@device_routine
def keep_filtered(row: Row, law: Law, options: Buffer, space: Space) -> tuple[Index, Real, Index]:
    """Leave weighed candidates of which the unmasked ones are the kept classes. Returns their count, and the cut."""
    top_k, top_p, min_p = np.int64(min(options[1], row.classes) if options[0] > 0 else 1), options[2], options[3]
    masked = masked_value(law.is_logits)
    least = max(value_at(min_p * SLACK, law), masked) if min_p > 0 else masked
    floor, last = masked, np.int64(-1)
    if top_k < row.classes or top_p == 1 or row.classes <= SHORT_ROW:
        count = _gather_top(row, law, top_k, least if top_p == 1 else masked, space)
        weigh(space.values, count, law, space.weights)
        if count >= top_k and top_k < row.classes:
            floor, above = greatest(space.values, count, top_k, space.spare)
            last = np.int64(space.members[find_tie(space.values, count, floor, top_k - np.int64(above))])
        if top_p < 1:
            _drop(count, floor, last, masked, space)
            floor, last, _ = _cut_by_mass(count, top_p * SLACK * total_of(space.weights, count, space.ends), space)
    else:
        # The total is first found in float32. That settles the cut, unless it lies within the error of another.
        rough = has_rough_sums(law)
        while True:
            if rough:
                error = sum_roughly(row, law, space.ends)
                total = space.ends[count_blocks(row.classes)]
            else:
                weigh_row(row, law, space.weights)
                error, total = 0.0, total_of(space.weights, row.classes, space.ends)
            count = _gather_mass(row, law, top_p * SLACK * total + error, total + error, least, space)
            floor, last, leeway = _cut_by_mass(count, top_p * SLACK * total, space)
            if not rough or leeway > error:
                break
            rough = False
    if least > floor or floor <= masked:
        floor, last = least, np.int64(row.classes if least > masked else -1)
    _drop(count, floor, last, masked, space)
    return count, floor, last


@device
def keep_all(row: Row, law: Law, options: Buffer, space: Space) -> tuple[Index, Real, Index]:
    """`keep_filtered` for a call without filters, which is then spared compiling them."""
    if options[0] > 0:
        return np.int64(0), masked_value(law.is_logits), np.int64(-1)
    gather(row, law.is_logits, law.peak, np.int64(1), space)
    end_list(space.values, 1)
    space.weights[0] = 1.0
    return np.int64(1), law.peak, np.int64(space.members[0])
