"""The cpu kernel for a few draws from each wide row of logits, as a language model needs."""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, device_routine
from mxsample.ops.random.categorical.cpu.any_dtype import store_index
from mxsample.ops.random.categorical.cpu.blocks import lanes_kept
from mxsample.ops.random.categorical.cpu.filters import Cut, keeping, listed_total, no_cut
from mxsample.ops.random.categorical.cpu.inverse import count_blocks, find_block
from mxsample.ops.random.categorical.cpu.jobs import read_job
from mxsample.ops.random.categorical.cpu.opening import opening, summarise
from mxsample.ops.random.categorical.cpu.rows import (
    EXACT,
    ROUGH,
    UNWEIGHED,
    Law,
    Row,
    Space,
    best_precision,
    block_at,
    carve,
    weigh_logits,
)
from mxsample.ops.random.categorical.cpu.whole_rows import balance_error, rough_error, sum_kept, weighing
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, draw_uniform
from mxsample.ops.random.categorical.options import filters_of

MOST_DRAWS = 4


@device_routine
def _invert(row: Row, law: Law, cut: Cut, uniform: Real, total: Real, precision: Index, space: Space) -> Index:
    """The class of a uniform, or -1 if the errors of rough weights could make it another."""
    target, error = uniform * total, 0.0
    weights, count, running, first, lanes = space.weights, cut.listed, 0.0, 0, ~np.uint64(0)
    if not cut.listed:
        block = find_block(row.classes, space.ends, target)
        count, running, first = BLOCK, space.ends[block], block * BLOCK
        weigh_logits(block_at(row, block), count, law, weights)
        lanes = lanes_kept(block_at(row, block), cut.floor, cut.last - first)
        if precision == ROUGH:  # This block is weighed anew, so its error in the total is not cancelled.
            mass = space.ends[block + 1] - running
            error = balance_error(uniform, total, row.classes) + mass * rough_error(mass, count) + cut.doubt
    found, before = 0, running
    for place in range(count):
        weight = weights[place] if lanes >> np.uint64(place & 63) & np.uint64(1) else 0.0
        found, before = place if weight > 0 else found, running if weight > 0 else before
        running += weight
        if running > target:
            break
    if error > 0 and not before + error < target < running - error:
        return -1
    return space.members[found] if cut.listed else first + found


@functools.cache
def few_draws(filters: frozenset[str], has_extras: bool) -> Any:
    open_row, keep, has_filters = opening(weigh_logits, has_extras), keeping(filters, weigh_logits), bool(filters)
    weigh_blocks = weighing(weigh_logits)

    @device
    def total_kept(row: Row, law: Law, cut: Cut, precision: Index, space: Space) -> Real:
        if cut.listed:
            return listed_total(cut.listed, space)
        is_cut = cut.precision != UNWEIGHED or cut.floor > -INFINITY
        if cut.precision != precision:
            weigh_blocks(row, law, cut.floor, precision, is_cut, space)
        if has_filters and is_cut:
            sum_kept(row, cut.floor, cut.last, np.bool_(False), precision, space.marks, space)
        return space.ends[count_blocks(row.classes)]

    def draw_few(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
        options: Buffer, bitmask: Buffer, summary: Buffer, raw_summary: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        space = carve(memory, job.classes)
        for number in range(start // job.draws, stop // job.draws):
            row, peak = open_row(job, number, data, bitmask, raw_summary, space)
            if peak != peak:
                return 1
            own = options + number * job.stride
            amounts = filters_of(own[0], own[1], own[2], own[3])
            law = Law(peak, amounts[0], job.is_logits != 0)
            precision, draw, cut = best_precision(law), number * job.draws, no_cut(law)
            while draw < (number + 1) * job.draws:  # Once more, exactly, from the first draw that is in doubt.
                if cut.doubt > 0 or precision == best_precision(law):
                    cut = keep((row, law, space, precision), no_cut(law), amounts)
                if job.get_prob:
                    precision = EXACT
                    if cut.doubt > 0:
                        continue
                total = total_kept(row, law, cut, precision, space)
                while draw < (number + 1) * job.draws:
                    uniform = draw_uniform(ticket, keys, keying, job.row_size, draw)
                    index = _invert(row, law, cut, uniform, total, precision, space)
                    if index < 0:
                        break
                    store_index(indices, job.index_code, draw, index)
                    if job.get_prob:
                        logs[draw] = (row.data[index] - peak) * law.sharpness - math.log(total)
                        summarise(summary, number, cut.floor, cut.last, peak, total)
                    draw += 1
                precision = EXACT
        return 0

    return draw_few
