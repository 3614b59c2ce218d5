"""The cpu kernels that take filtered rows one by one, through the list of the kept classes."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.kernels.language import Buffer, Index, Word, device
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.categorical.cpu.any_dtype import store_indices
from mxsample.ops.random.categorical.cpu.filters import Cut, listing, no_cut, weigh_kept
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, FINE, fill_uniforms, invert, tabulate
from mxsample.ops.random.categorical.cpu.jobs import Job, read_job
from mxsample.ops.random.categorical.cpu.opening import opening, summarise
from mxsample.ops.random.categorical.cpu.race import log_share, pool_of, run_race, shortfall, unwind
from mxsample.ops.random.categorical.cpu.rows import Law, Row, Space, carve, score_at, weigh, widen
from mxsample.ops.random.categorical.cpu.sort import sort_places
from mxsample.ops.random.categorical.definition import INFINITY, log, masked_value
from mxsample.ops.random.categorical.options import filters_of


@functools.cache
def filtering_rows(has_filters: bool) -> Any:
    open_row, list_kept = opening(weigh), listing(has_filters)

    @device
    def filter_row(
        job: Job, number: Index, data: Buffer, own: Buffer, bitmask: Buffer, raw_summary: Buffer, space: Space
    ) -> tuple[Row, Law, Cut]:
        """The row of that number after its `own` options. The law's peak is NaN if the row must be refused."""
        row, peak = open_row(job, number, data, bitmask, raw_summary, space)
        filters = filters_of(own[0], own[1], own[2], own[3])
        law = Law(peak, filters[0], job.is_logits != 0)
        return row, law, list_kept(row, law, filters, space) if peak == peak else no_cut(law)

    return filter_row


@functools.cache
def with_replacement(has_filters: bool) -> Any:
    filter_row = filtering_rows(has_filters)

    def draw_filtered(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
        options: Buffer, bitmask: Buffer, summary: Buffer, raw_summary: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        space, draws = carve(memory, job.classes), job.draws
        uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
        for number in range(start // draws, (stop - 1) // draws + 1):
            row, law, cut = filter_row(job, number, data, options + number * job.stride, bitmask, raw_summary, space)
            if law.peak != law.peak:
                return 1
            count, total = weigh_kept(row, law, cut, space)
            if job.get_prob:
                summarise(summary, number, cut.floor, cut.last, law.peak, total)
            log_total, cells = log(total) if job.get_prob else 0.0, min(job.cells, FINE * count)
            if cells:
                tabulate(space.weights, count, space.ends, space.spare, space.guide, cells)
            end = min(stop, number * draws + draws)
            for first in range(max(start, number * draws), end, BATCH):
                batch = min(BATCH, end - first)
                fill_uniforms(ticket, keys, keying, job.row_size, first, batch, uniforms)
                invert(space.weights, count, space.ends, space.spare, space.guide, cells, uniforms, batch, picks)
                for draw in range(batch if cut.listed else 0):
                    picks[draw] = space.members[picks[draw]]
                store_indices(indices, job.index_code, first, batch, picks)
                for draw in range(batch if job.get_prob else 0):
                    logs[first + draw] = score_at(np.float64(row.data[picks[draw]]), law) - log_total
        return 0

    return draw_filtered


@functools.cache
def without_replacement(has_filters: bool) -> Any:
    filter_row = filtering_rows(has_filters)

    def draw_distinct(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
        options: Buffer, bitmask: Buffer, summary: Buffer, raw_summary: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        space, draws = carve(memory, job.classes), job.draws
        for number in range(start // draws, stop // draws):
            row, law, cut = filter_row(job, number, data, options + number * job.stride, bitmask, raw_summary, space)
            if law.peak != law.peak:
                return 1
            key, race = locate(ticket, keys, keying, job.row_size, number)
            count, least = run_race(key, race, draws, cut.listed, row, law, space)
            if least == -INFINITY:
                possible = 0
                for place in range(count):
                    possible += space.weights[place] > -INFINITY
                return shortfall(number, draws, possible)
            picks = view(space.spare, np.int64)
            sort_places(space.weights, space.spare_weights, count, least, space.order, picks)
            for draw in range(draws):
                picks[draw] = space.members[space.order[draw]]
            store_indices(indices, job.index_code, number * draws, draws, picks)
            if job.get_prob:
                drawn, peaks, totals = space.spare, space.values, space.weights
                if not cut.listed:
                    count = row.classes
                    widen(row.data, count, space.values)
                for draw in range(draws):
                    place = space.order[draw] if cut.listed else space.members[space.order[draw]]
                    drawn[draw], space.values[place] = space.values[place], masked_value(law.is_logits)
                peak, total = pool_of(count, law, space)
                summarise(summary, number, cut.floor, cut.last, peak, total)
                unwind(drawn, draws, peak, total, law, peaks, totals)
                for draw in range(draws):
                    logs[number * draws + draw] = log_share(drawn[draw], peaks[draw], totals[draw], law)
        return 0

    return draw_distinct


_filter_row = filtering_rows(True)


def fill_probabilities(
    start: Index, stop: Index, numbers: Buffer, data: Buffer, probabilities: Buffer, options: Buffer, bitmask: Buffer,
    memory: Buffer,
) -> Index:  # fmt: skip
    job = read_job(numbers)
    space = carve(memory, job.classes)
    for number in range(start, stop):
        row, law, cut = _filter_row(job, number, data, options + number * job.stride, bitmask, memory, space)
        if law.peak != law.peak:
            return 1
        count, total = weigh_kept(row, law, cut, space)
        scale, result = 1 / total, probabilities + number * job.classes
        if cut.listed:
            for index in range(job.classes):
                result[index] = 0
            for place in range(count):
                result[space.members[place]] = space.weights[place] * scale
        else:
            for index in range(count):
                result[index] = space.weights[index] * scale
    return 0
