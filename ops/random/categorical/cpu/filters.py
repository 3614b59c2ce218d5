"""The kept classes of one row, for cpu kernels.

Top-k first finds a floor that few classes reach and that all kept ones do. Only those become candidates, and the exact
cuts are selected among them. Without top-k, the row is filtered in place.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine
from mxsample.ops.random.categorical.cpu.blocks import first_lane, lanes_from, tally
from mxsample.ops.random.categorical.cpu.inverse import count_blocks, sum_blocks
from mxsample.ops.random.categorical.cpu.rows import (
    EXACT,
    UNWEIGHED,
    Law,
    Row,
    Space,
    best_precision,
    block_at,
    cut_list,
    gather,
    rounded_up,
    weigh,
    weigh_row,
)
from mxsample.ops.random.categorical.cpu.select import end_list, find_tie, greatest, scattered
from mxsample.ops.random.categorical.cpu.whole_rows import cut_row, weighing
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, is_kept, masked_value, value_of
from mxsample.ops.random.categorical.options import Filters, filtering, unchanged

SHORT_ROW = 2 * BLOCK
"""Up to this length, looking for a floor costs more than it saves."""


class Cut(NamedTuple):
    floor: Real
    last: Index
    listed: Index
    """The number of weighed candidates, of which the unmasked ones are the kept classes; or 0 if there are none."""
    precision: Index
    """That of `row_weights`."""
    doubt: Real
    """A bound on the weight of the classes that the exact cut would treat otherwise."""


Subject = tuple[Row, Law, Space, Index]
"""What the filters work on. The last is the precision at which to weigh the whole row, if that is needed."""


@device
def no_cut(law: Law) -> Cut:
    return Cut(masked_value(law.is_logits), np.int64(-1), np.int64(0), UNWEIGHED, 0.0)


@device
def total_of(weights: Buffer, count: Index, ends: Buffer) -> Real:
    """The sum of some weights, which also fills `ends` for `inverse`."""
    ends[0] = 0.0
    sum_blocks(np.int64(0), count_blocks(count), weights, count, ends, np.bool_(True))
    return ends[count_blocks(count)]


@device
def listed_total(count: Index, space: Space) -> Real:
    return tally(space.values, space.weights, count, -INFINITY, INFINITY)[1]


@device_routine
def value_at(weight: Real, law: Law) -> Real:
    return value_of(weight, law.peak, law.sharpness, law.is_logits)


@device
def sample_rank(rank: Index, sampled: Index, classes: Index) -> Index:
    """A rank among `sampled` classes whose value is hardly ever above that of `rank` among all."""
    expected = rank * sampled / classes
    return np.int64(expected + 3 * math.sqrt(expected) + 3)


@device
def _gather_top(row: Row, law: Law, top_k: Index, space: Space) -> Index:
    """Candidates among which are the first `top_k` classes."""
    blocks, floor = count_blocks(row.classes), masked_value(law.is_logits)
    if top_k * 2 <= blocks:
        floor = greatest(space.tops, blocks, top_k, space.spare)[0]
    elif row.classes > SHORT_ROW and top_k * 2 <= row.classes:
        sampled = max(row.classes // 32, BLOCK)
        for number in range(sampled):
            space.values[number] = row.data[scattered(number, row.classes)]
        end_list(space.values, sampled)
        floor = greatest(space.values, sampled, sample_rank(top_k, sampled, row.classes), space.spare)[0]
    while True:
        count = gather(row, law.is_logits, floor, top_k, space)
        if count >= top_k or floor <= masked_value(law.is_logits):
            return count
        floor = masked_value(law.is_logits)


@device_routine
def _narrowed(cut: Cut, floor: Real, last: Index, law: Law, space: Space) -> Cut:
    """The cut at `(floor, last)`, with the candidates that it does not keep masked."""
    masked = masked_value(law.is_logits)
    for place in range(rounded_up(cut.listed)):
        value, weight = space.values[place], space.weights[place]
        kept = is_kept(value, space.members[place], floor, last)
        # Written as choices between the old and the new, these would become masked stores, which are slow on AMD.
        space.values[place] = min(value, INFINITY if kept else masked)
        space.weights[place] = min(weight, INFINITY if kept else 0.0)
    return Cut(floor, last, cut.listed, cut.precision, cut.doubt)


@device
def _keep_peak(subject: Subject, cut: Cut, count: Real) -> Cut:
    """Top-k for a k of 1, which is all that a temperature of 0 needs."""
    row, law, space, _ = subject
    if count > 1:
        return cut
    block = 0
    while space.tops[block] < law.peak:
        block += 1
    index = block * BLOCK + first_lane(lanes_from(block_at(row, block), law.peak))
    space.values[0], space.weights[0], space.members[0] = law.peak, 1.0, index
    end_list(space.values, np.int64(1))
    return Cut(law.peak, index, np.int64(1), cut.precision, 0.0)


@functools.cache
def _listing_cuts(weigh: Callable[..., None]) -> Callable[..., Cut]:
    @device_routine
    def list_cut(row: Row, law: Law, cut: Cut, space: Space) -> Cut:
        """The same cut, with candidates."""
        listed = gather(row, law.is_logits, cut.floor, row.classes, space)
        weigh(space.values, listed, law, space.weights)
        return _narrowed(Cut(cut.floor, cut.last, listed, cut.precision, 0.0), cut.floor, cut.last, law, space)

    return list_cut


@functools.cache
def keeping(filters: frozenset[str], weigh: Callable[..., None]) -> Callable[..., Any]:
    """`options.filtering` for a `Subject` and a `Cut`, by the filters of these names, with one of `rows`' weighings."""
    weigh_blocks, list_cut, has_lists = weighing(weigh), _listing_cuts(weigh), "top_k" in filters

    @device
    def by_count(subject: Subject, cut: Cut, count: Real) -> Cut:
        row, law, space, _ = subject
        if count == 1 or count >= row.classes:
            return _keep_peak(subject, cut, count)
        top_k = np.int64(count)
        listed = _gather_top(row, law, top_k, space)
        weigh(space.values, listed, law, space.weights)
        floor, last = cut.floor, cut.last
        if listed >= top_k:
            floor, above, _ = greatest(space.values, listed, top_k, space.spare)
            last = np.int64(space.members[find_tie(space.values, listed, floor, top_k - np.int64(above))])
        return _narrowed(Cut(floor, last, listed, cut.precision, 0.0), floor, last, law, space)

    @device
    def by_share(subject: Subject, cut: Cut, share: Real) -> Cut:
        row, law, space, precision = subject
        if share == 1 or cut.listed == 1:
            return cut
        if has_lists and cut.listed:
            floor, last, _, _ = cut_list(cut.listed, share * listed_total(cut.listed, space), space)
            return _narrowed(cut, floor, last, law, space) if last >= 0 else cut
        total = weigh_blocks(row, law, cut.floor, precision, np.bool_(True), space)
        floor, last, listed, doubt = cut_row(row, law, share, total, precision, space)
        weigh(space.values, listed, law, space.weights)
        return _narrowed(Cut(floor, last, listed, precision, doubt), floor, last, law, space)

    @device
    def by_ratio(subject: Subject, cut: Cut, ratio: Real) -> Cut:
        row, law, space, _ = subject
        least, blocks = value_at(ratio, law) if ratio > 0 else -INFINITY, count_blocks(row.classes)
        if not least > cut.floor:
            return cut
        cut = _narrowed(cut, least, row.classes, law, space)
        if cut.listed or cut.doubt or 2 * tally(space.tops, space.tops, blocks, least, INFINITY)[0] > blocks:
            return cut
        return list_cut(row, law, cut, space)

    return filtering(
        by_count if has_lists else _keep_peak,
        by_share if "top_p" in filters else unchanged,
        by_ratio if "min_p" in filters else unchanged,
    )


ALL_FILTERS = frozenset({"top_k", "top_p", "min_p"})


@functools.cache
def listing(has_filters: bool) -> Callable[..., Cut]:
    """The device function `(row, law, filters, space)`, which gives the exact cut with its candidates.

    There are none only if the whole row is kept.
    """
    keep, list_cut = keeping(ALL_FILTERS if has_filters else frozenset(), weigh), _listing_cuts(weigh)

    @device_routine
    def list_kept(row: Row, law: Law, filters: Filters, space: Space) -> Cut:
        precision = best_precision(law)
        while True:
            cut = keep((row, law, space, precision), no_cut(law), filters)
            if cut.doubt == 0:
                break
            precision = EXACT
        if has_filters and not cut.listed and cut.floor > masked_value(law.is_logits):
            return list_cut(row, law, cut, space)
        return cut

    return list_kept


@device
def weigh_kept(row: Row, law: Law, cut: Cut, space: Space) -> tuple[Index, Real]:
    """The number and the total of the `weights`: those of a cut's candidates, or if it has none of the whole row."""
    if not cut.listed:
        weigh_row(row, law, space.weights)
    count = cut.listed if cut.listed else row.classes
    return count, total_of(space.weights, count, space.ends)
