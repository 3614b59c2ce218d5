"""Reading one row of logits or weights in a cpu kernel: its peak, its weights, and the classes above a floor."""

from typing import NamedTuple

import numpy as np

from mxsample.engine.cpu.intrinsics import prefetch, view
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine
from mxsample.ops.random.categorical.cpu.blocks import (
    block_top,
    first_lane,
    lanes_above,
    lanes_from,
    list_lanes,
    weigh_strip,
)
from mxsample.ops.random.categorical.cpu.inverse import AHEAD, count_blocks
from mxsample.ops.random.categorical.cpu.select import NAN, end_list, find_tie, select, without_first
from mxsample.ops.random.categorical.definition import (
    BLOCK,
    INFINITY,
    masked_value,
    score_of,
)

UNWEIGHED, ROUGH, EXACT = np.arange(3, dtype=np.int64)
"""The precisions of a row's weights: none yet, float32 and float64."""


class Space(NamedTuple):
    """A task's temp space. The *candidates* are a list of `values`, with their `weights` and their classes' indices."""

    values: Buffer
    weights: Buffer
    members: Buffer
    spare: Buffer
    spare_weights: Buffer
    order: Buffer
    tops: Buffer
    """The greatest value in each block of the row."""
    ends: Buffer
    guide: Buffer
    row_weights: Buffer
    """A weight for every class of the row, at some precision. It shares the memory of `order`."""
    masked_row: Buffer
    marks: Buffer
    """Room for three sets of lanes for each block of the row."""
    tail: Buffer


def room_for(classes: int, cells: int = 0) -> int:
    """The float64s that `carve` takes. Most calls touch only the start of each array, so the rest costs nothing."""
    return (classes // BLOCK + 2) * BLOCK * 7 + (classes // BLOCK**2 + 2) * BLOCK * 5 + BLOCK + cells // 2 + 2


@device
def carve(memory: Buffer, classes: Index) -> Space:
    room, block_room = ((classes >> 6) + 2) * BLOCK, ((classes >> 12) + 2) * BLOCK
    tops = memory + 7 * room
    tail = tops + 5 * block_room
    return Space(
        memory, memory + room, view(memory + 2 * room, np.int32), memory + 3 * room, memory + 4 * room,
        view(memory + 5 * room, np.int64), tops, tops + block_room, view(tail + BLOCK, np.uint32),
        memory + 5 * room, memory + 6 * room, view(tops + 2 * block_room, np.uint64), tail,
    )  # fmt: skip


class Row(NamedTuple):
    data: Buffer
    tail: Buffer
    """A copy of the last, partial block, filled up with masked classes."""
    classes: Index


class Law(NamedTuple):
    """The last arguments of `definition.weight_of` and its kin."""

    peak: Real
    sharpness: Real
    is_logits: bool


@device
def block_at(row: Row, block: Index) -> Buffer:
    return row.data + block * BLOCK if block < row.classes >> 6 else row.tail


@device_routine
def survey(row: Row, is_logits: bool, tops: Buffer) -> Real:
    """Fill the row's tail and the list `tops`. Returns the peak, which is NaN if the row must be refused."""
    masked, whole = masked_value(is_logits), row.classes & -BLOCK
    for lane in range(BLOCK):
        row.tail[lane] = masked
    for lane in range(row.classes - whole):
        row.tail[lane] = row.data[whole + lane]
    peak, bad = masked, False
    for block in range(count_blocks(row.classes)):
        top, flagged = block_top(block_at(row, block), masked)
        prefetch(row.data + (block + AHEAD) * BLOCK, BLOCK)
        tops[block] = top
        peak = top if top > peak else peak
        bad |= flagged
    end_list(tops, count_blocks(row.classes))
    return peak if masked < peak < INFINITY and not bad else NAN


@device
def fetch(row: Row, count: Index, space: Space) -> None:
    """Give the candidates the values of their members."""
    for place in range(count):
        space.values[place] = row.data[space.members[place]]
    end_list(space.values, count)


@device_routine
def gather(row: Row, is_logits: bool, floor: Real, enough: Index, space: Space) -> Index:
    """Make the unmasked classes from `floor` up the candidates. Once there are `enough`, ties with it are left out."""
    if not floor > masked_value(is_logits):
        floor, enough = masked_value(is_logits), 0
    count = 0
    for group in range(0, count_blocks(row.classes), BLOCK):
        promising = lanes_from(space.tops + group, floor) if count < enough else lanes_above(space.tops + group, floor)
        while promising:
            block = group + first_lane(promising)
            promising = without_first(promising)
            source = block_at(row, block)
            lanes = lanes_from(source, floor) if count < enough else lanes_above(source, floor)
            count += list_lanes(lanes, block * BLOCK, space.members + count)
    fetch(row, count, space)
    return count


@device
def rounded_up(count: Index) -> Index:
    """Loops over a list run on into its padding, which spares them a scalar end."""
    return (count + STRIP - 1) & -STRIP


@device_routine
def score_at(value: Real, law: Law) -> Real:
    return score_of(value, law.peak, law.sharpness, law.is_logits)


@device_routine
def score(values: Buffer, count: Index, law: Law) -> None:
    """Replace each value by its `score_of`. Each case has a loop of its own, since one with a branch would do both."""
    if law.is_logits:
        for place in range(rounded_up(count)):
            values[place] = score_of(values[place], law.peak, law.sharpness, True)
    else:
        for place in range(rounded_up(count)):
            values[place] = score_of(values[place], law.peak, law.sharpness, False)


@device
def widen(data: Buffer, count: Index, values: Buffer) -> None:
    """Copy elements of any dtype to a list."""
    for place in range(count):
        values[place] = data[place]
    end_list(values, count)


@device
def weigh_logits(values: Buffer, count: Index, law: Law, weights: Buffer) -> None:
    """`weigh` for a kernel that takes only logits, which is quicker to compile."""
    for first in range(0, count, STRIP):
        weigh_strip(values + first, law.peak, law.sharpness, weights + first)


@device_routine
def weigh(values: Buffer, count: Index, law: Law, weights: Buffer) -> None:
    """`weight_of` each value of any dtype, up to a multiple of STRIP."""
    if law.is_logits:
        weigh_logits(values, count, law, weights)
        return
    divisor = law.peak if law.sharpness == 1 else 1.0
    for place in range(rounded_up(count)):
        weights[place] = values[place] / divisor
    if law.sharpness != 1:
        score(weights, count, law)
        for first in range(0, count, STRIP):
            weigh_strip(weights + first, 0.0, 1.0, weights + first)


@device
def weigh_row(row: Row, law: Law, weights: Buffer) -> None:
    whole = row.classes & -BLOCK
    weigh(row.data, whole, law, weights)
    weigh(row.tail, row.classes - whole, law, weights + whole)


@device
def best_precision(law: Law) -> Index:
    """The quickest precision at which a row can be weighed."""
    return ROUGH if law.is_logits and 1e-30 < law.sharpness < 1e30 else EXACT


@device_routine
def cut_list(count: Index, need: Real, space: Space) -> tuple[Real, Index, Real, Real]:
    """The cut at which the candidates' weights reach `need`, or `(-inf, -1)` if they fall short.

    Then the weight of the last class that it keeps, and how far `need` is from giving another cut.
    """
    floor, above, _ = select(space.values, space.weights, count, need, np.bool_(True), space.spare, space.spare_weights)
    place = find_tie(space.values, count, floor, np.int64(1))
    weight = space.weights[place]
    if not (floor > -INFINITY and weight > 0):
        return -INFINITY, np.int64(-1), 0.0, 0.0
    ties = np.ceil((need - above) / weight)
    if ties > 1:
        place = find_tie(space.values, count, floor, np.int64(min(ties, 2.0**31)))
    excess = above + ties * weight - need
    return floor, np.int64(space.members[place]), weight, min(excess, weight - excess)
