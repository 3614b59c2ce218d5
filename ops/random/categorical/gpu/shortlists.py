"""Spreading the filters of a few long rows over the whole grid, a block for each *span* of a row.

Three launches survey the spans, add up their histograms for the first round of `select`, and copy the classes that can
still decide the cut to a *shortlist*. One block then finishes each row from its shortlist alone. For top-p that is the
bin in which the cut falls. For top-k it is also the bins before that one, whose weights a later top-p needs.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT32, INT64, UINT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import (
    RESIDENT_THREADS,
    THREADS,
    atomic_add,
    block_count,
    block_index,
    thread_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, float64_bits, float64_from_bits
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import INFINITY, masked_value
from mxsample.ops.random.categorical.gpu.rows import REALS, RowOption, ceiling, option_of, sweeping, threshold_of
from mxsample.ops.random.categorical.gpu.select import (
    BINS,
    BY_INDEX,
    BY_WEIGHT,
    MASS,
    Goal,
    histogram,
    mass_in,
    pick_bin,
    selecting,
)
from mxsample.ops.random.categorical.gpu.surveys import SURVEY_SIZE, join_spans, surveying
from mxsample.ops.random.categorical.gpu.weighing import Weighing
from mxsample.ops.random.categorical.options import (
    MOST_CLASSES,
    Filters,
    filtering,
    filters_of,
    is_temperature,
    unchanged,
)

_LEAST_SPAN = 2048
_MOST_ROWS = 64
"""More rows than this fill a device with a block each."""

# A row's tally is its histogram, then the length of its shortlist, and the bits of the mass that is left to pass there.
_LENGTH, _MASS_LEFT, _TALLY_SIZE = range(3 * BINS, 3 * BINS + 3)

Shortlists = tuple[Buffer, Buffer, Buffer]
"""The values and the ties of the listed classes, and the rows' tallies."""


def spans_for(rows: int, classes: int) -> int:
    """How many spans each row has, or 0 if one block takes it whole."""
    if rows > _MOST_ROWS or not 4 * _LEAST_SPAN < classes <= MOST_CLASSES:
        return 0
    return min(classes // _LEAST_SPAN, 2 * RESIDENT_THREADS // (THREADS * rows))


@device
def _aim_at_count(count: Real, goal: Goal, kept: Real) -> Goal:
    return (kept - 0.5, False, False) if kept < count else goal


@device
def _aim_at_share(count: Real, goal: Goal, share: Real) -> Goal:
    return (share, True, True) if goal[MASS] == 0 and share < 1 and count > 1 else goal


_aim = filtering(_aim_at_count, _aim_at_share, unchanged)


@device
def first_goal(filters: Filters, count: Real) -> Goal:
    """That of the first filter that has to select among `count` classes. Its mass is 0 if there is none."""
    return _aim(count, (0.0, False, False), filters)


@device
def read_shortlist(tallies: Buffer, row: Index, goal: Goal) -> tuple[Index, Goal]:
    """The length of a row's shortlist, and the goal there."""
    tally = tallies + row * _TALLY_SIZE
    return np.int64(tally[_LENGTH]), (float64_from_bits(tally[_MASS_LEFT]), True, False) if goal[BY_WEIGHT] else goal


@device
def _span_of(item: Index, classes: Index, spans: Index) -> tuple[Index, Index, Index]:
    """The row, and the first class and the end of the span, which are aligned for vector loads."""
    row, width = item // spans, 4 * ceiling(classes, 4 * spans)
    begin = (item - row * spans) * width
    return row, begin, min(begin + width, classes)


@functools.cache
def _survey_kernel(is_logits: bool, real: Any) -> Callable[..., None]:
    survey_of = surveying(is_logits, real)

    def survey_spans(
        data: Buffer, surveys: Buffer, tallies: Buffer, tally_size: Index, classes: Index, spans: Index
    ) -> None:
        for place in range(block_index() * THREADS + thread_index(), tally_size, block_count() * THREADS):
            tallies[place] = 0
        row, begin, end = _span_of(block_index(), classes, spans)
        peak, least, count = survey_of(data + row * classes, begin, end)
        if thread_index() == 0:
            surveys[SURVEY_SIZE * block_index()] = peak
            surveys[SURVEY_SIZE * block_index() + 1] = least
            surveys[SURVEY_SIZE * block_index() + 2] = count

    return survey_spans


@functools.cache
def _listing_kernel(weighing: Weighing, is_logits: bool) -> Callable[..., None]:
    _, first_round, fill_histogram, bin_of = selecting(weighing, is_logits, BY_INDEX)
    localise = weighing.localise

    @device
    def enlist(value: Real, index: Index, state: Index, context: Any) -> Index:
        window, ruler, rule, lowest, chosen, tally, entries, ties = context
        if lowest <= bin_of(value, index, ties, window, ruler, rule)[0] <= chosen:
            place = np.int64(atomic_add(tally, _LENGTH, 1))
            entries[place] = value
            ties[place] = index
        return state

    enlist_all = sweeping(enlist, weighing.real)

    def shortlist_spans(
        data: Buffer, surveys: Buffer, shortlists: Shortlists, is_tallied: Index, classes: Index, spans: Index,
        temperatures: RowOption, top_ks: RowOption, top_ps: RowOption,
    ) -> None:  # fmt: skip
        """Launched twice: to add up the histograms, and then to list."""
        lists, ties, tallies = shortlists
        words, masses = histogram()
        row, begin, end = _span_of(block_index(), classes, spans)
        temperature = option_of(temperatures, row)
        top_k, top_p = option_of(top_ks, row), threshold_of(top_ps, row)
        peak, least, count = join_spans(surveys, row, spans)
        filters = filters_of(temperature, top_k, top_p, 0.0)
        goal = first_goal(filters, count)
        if goal[MASS] <= 0 or peak == INFINITY or not is_temperature(temperature):
            return
        mass, by_weight, is_share = goal
        start, tally = row * classes, tallies + row * _TALLY_SIZE
        rule = masked_value(is_logits), -1, peak, filters[0]
        window, ruler = first_round(classes, least, rule)
        if not is_tallied:
            fill_histogram(data + start, begin, end, (ties, window, ruler, localise(rule), by_weight, words))
            for place in range(thread_index(), 3 * BINS, THREADS):
                if words[place] != 0:
                    atomic_add(tally, place, words[place])
            return
        for place in range(thread_index(), BINS, THREADS):
            masses[place] = mass_in(tally, place)
        chosen, mass = pick_bin(masses, BINS, mass, is_share)
        if begin == 0 and thread_index() == 0:
            tally[_MASS_LEFT] = float64_bits(mass)
        context = window, ruler, localise(rule), chosen if by_weight else 0, chosen, tally, lists + start, ties + start
        enlist_all(data + start, begin, end, thread_index(), THREADS, 0, context)

    return shortlist_spans


class Shortlister:
    """A call surveys the spans, if rows have any. It returns the Shortlists."""

    def __init__(self, call: Call, weighing: Weighing, is_logits: bool, spans: int, options: Sequence[Any]) -> None:
        """`options` has the signatures of the temperature, top-k and top-p."""
        data, self.empty = call.inputs[0], call.backend.empty
        self.classes, self.rows, self.spans = data.shape[-1], data.size // data.shape[-1], spans
        self.signature = BufferOf(np.dtype(weighing.real)), BufferOf(INT32), BufferOf(UINT64)
        self.unused = [self.empty((1,), buffer.dtype) for buffer in self.signature]
        inputs = BufferOf(data.dtype), REALS
        if spans:
            surveying = _survey_kernel(is_logits, weighing.real)
            self.survey = compile_kernel(surveying, *inputs, BufferOf(UINT64), *[INT64] * 3)
        signature = *inputs, self.signature, *[INT64] * 3, *options
        self.listing = functools.cache(lambda: compile_kernel(_listing_kernel(weighing, is_logits), *signature))

    def __call__(self, data: Array, surveys: Array, options: Sequence[Any], may_select: bool) -> Sequence[Array]:
        if not self.spans:
            return self.unused
        arrays, grid, sizes = self.unused, (self.rows * self.spans, THREADS), (self.classes, self.spans)
        if may_select:  # Only a little of this is ever touched, unless many values are equal.
            lengths = data.size, data.size, self.rows * _TALLY_SIZE
            arrays = [self.empty((length,), like.dtype) for length, like in zip(lengths, arrays, strict=True)]
        self.survey(*grid, data, surveys, arrays[2], arrays[2].size, *sizes)
        for is_tallied in range(2 * may_select):
            self.listing()(*grid, data, surveys, *arrays, is_tallied, *sizes, *options)
        return arrays
