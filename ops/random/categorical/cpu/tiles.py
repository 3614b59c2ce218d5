"""Plain draws from narrow rows on the cpu. A *tile* is a table, as in `engine.cpu.lanes`, with one row in each lane."""

import numpy as np

from mxsample.engine.cpu.intrinsics import prefetch, stack_buffer
from mxsample.engine.cpu.lanes import (
    COLUMNS,
    Lanes,
    entry,
    every,
    in_all,
    lesser,
    look_up_entries,
    set_entry,
    set_every,
    spread,
    transpose,
    where,
)
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import Buffer, Index, Word, device, device_routine
from mxsample.ops.random.categorical.cpu.any_dtype import copy, store_indices
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, fill_uniforms, take_logarithms
from mxsample.ops.random.categorical.cpu.jobs import read_job
from mxsample.ops.random.categorical.definition import BLOCK, GREATEST_TOTAL, LEAST_TOTAL, NARROW
from mxsample.ops.random.categorical.rules import Sizes

TILE_ROOM = STRIP * (NARROW + 1)
MOST_TILED_DRAWS = BATCH // STRIP
_MOST_COUNTED = 96  # Among more classes, a binary search is quicker than comparing with them all.


def suits_tiles(sizes: Sizes) -> bool:
    """Whether the rows are narrow, and few lanes would idle or that costs little."""
    return sizes.classes <= NARROW and (2 * sizes.rows >= STRIP or sizes.classes <= STRIP)


@device_routine
def load_tile(data: Buffer, rows: Index, classes: Index, tile: Buffer) -> None:
    """Take the first rows of the data. If it has too few, its last stands in for the others."""
    offsets = stack_buffer(np.int64, STRIP)
    for lane in range(STRIP):
        offsets[lane] = min(lane, rows - 1) * classes
    if offsets[STRIP - 1] + COLUMNS <= rows * classes:
        for column in range(0, classes, COLUMNS):
            start = max(min(column, classes - COLUMNS), 0)
            transpose(data + start, offsets, tile + start * STRIP)
            for ahead in range(0, COLUMNS * STRIP, BLOCK):  # The processor does not foresee so many short rows.
                prefetch(data + (2 * classes + start) * STRIP + ahead, BLOCK)
    else:
        for element in range(classes * STRIP):
            tile[element] = data[offsets[element & (STRIP - 1)] + element // STRIP]


@device
def rows_per_batch(draws: Index) -> Index:
    return max(BATCH // draws & -STRIP, STRIP)


@device
def accumulate(weights: Buffer, classes: Index, sums: Buffer) -> tuple[Lanes, bool]:
    """Write the cumulative weights. Returns the totals, and whether all rows can be drawn from."""
    total = least = spread(0)
    for index in range(classes):
        weight = entry(weights, index)
        least = lesser(weight, least)
        total += weight
        set_entry(sums, index, total)
    return total, in_all((least == 0) & (total >= LEAST_TOTAL) & (total <= GREATEST_TOTAL))


@device
def invert_tile(sums: Buffer, classes: Index, draws: Index, uniforms: Buffer, picks: Buffer) -> None:
    """The class of each uniform. Both buffers hold float64s, `draws` for each lane in turn."""
    for draw in range(draws):
        target, passed = every(uniforms + draw, draws) * entry(sums, classes - 1), spread(0)
        span = classes
        while span > 1 and classes > _MOST_COUNTED:
            half = span >> 1
            passed += where(look_up_entries(sums, passed + (half - 1)) <= target, np.float64(half), 0.0)
            span -= half
        for index in range(span - 1):
            passed += where(entry(sums, index) <= target, 1.0, 0.0)
        set_every(picks + draw, draws, passed)


@device
def read_picks(tile: Buffer, totals: Lanes, draws: Index, picks: Buffer, chosen: Buffer, own_totals: Buffer) -> None:
    """For each draw, its class's entry in the tile and its row's total."""
    for draw in range(draws):
        set_every(own_totals + draw, draws, totals)
        set_every(chosen + draw, draws, look_up_entries(tile, every(picks + draw, draws)))


def draw_from_tiles(
    start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
    ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
) -> Index:  # fmt: skip
    job = read_job(numbers)
    classes, draws, get_prob, start, stop = job.classes, job.draws, job.get_prob, start // job.draws, stop // job.draws
    weights, sums = stack_buffer(np.float64, TILE_ROOM), stack_buffer(np.float64, TILE_ROOM)
    uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.float64, BATCH)
    shares, totals = stack_buffer(np.float64, BATCH), stack_buffer(np.float64, BATCH)
    sums = sums if get_prob else weights
    for begin in range(start, stop, rows_per_batch(draws)):
        end = min(begin + rows_per_batch(draws), stop)
        count = (end - begin) * draws
        fill_uniforms(ticket, keys, keying, job.row_size, begin * draws, count, uniforms)
        for first in range(begin, end, STRIP):
            load_tile(data + (first - job.first_row) * classes, stop - first, classes, weights)
            total, usable = accumulate(weights, classes, sums)
            if not usable:
                return 1
            place = (first - begin) * draws
            invert_tile(sums, classes, draws, uniforms + place, picks + place)
            if get_prob:
                read_picks(weights, total, draws, picks + place, shares + place, totals + place)
        store_indices(indices, job.index_code, begin * draws, count, picks)
        if get_prob:
            for place in range(count):
                shares[place] /= totals[place]
            take_logarithms(shares, count)
            copy(shares, logs + begin * draws, count)
    return 0
