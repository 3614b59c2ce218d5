"""The cpu compute functions of the filtered draw and of `filter_probs`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.dtypes import BOOL, CODE_OF_DTYPE, INT64, DType
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.params import ARRAY
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu import filtered_tiles
from mxsample.ops.random.categorical.cpu.any_dtype import CODED, store_indices
from mxsample.ops.random.categorical.cpu.filters import keep_all, keep_filtered, total_of
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, fill_uniforms, find_block, invert, tabulate
from mxsample.ops.random.categorical.cpu.plain import REALS, STREAM, guide_cells
from mxsample.ops.random.categorical.cpu.race import log_share, pool_of, read_shortfall, run_race, shortfall, unwind
from mxsample.ops.random.categorical.cpu.rows import (
    Law,
    Row,
    Space,
    block_at,
    carve,
    has_rough_sums,
    score_at,
    space_for,
    sum_roughly,
    survey,
    weigh,
    weigh_row,
    widen,
)
from mxsample.ops.random.categorical.cpu.select import sort_places
from mxsample.ops.random.categorical.cpu.tiles import MOST_TILED_DRAWS, suits_tiles
from mxsample.ops.random.categorical.definition import BLOCK, INFINITY, SUMMARY_SIZE, log, masked_value
from mxsample.ops.random.categorical.options import OPTIONS, aligned_shape, has_filter
from mxsample.ops.random.categorical.rules import data_name, probability_dtype, reading_as, sizes_of

_OPTION_COUNT = len(OPTIONS)
_MOST_ROUGH_DRAWS = 4


@device
def _summarise(summary: Buffer, floor: Real, last: Index, peak: Real, total: Real) -> None:
    summary[0], summary[1], summary[2], summary[3] = floor, last, peak, total


@device
def _invert_roughly(row: Row, law: Law, uniforms: Buffer, draws: Index, picks: Buffer, space: Space) -> bool:
    """Draw through float32 sums. Returns whether each target was too far from its class's ends for that to matter."""
    error = sum_roughly(row, law, space.ends)
    for draw in range(draws):
        target = uniforms[draw] * space.ends[(row.classes + BLOCK - 1) >> 6]
        block = find_block(row.classes, space.ends, target)
        weigh(block_at(row, block), np.int64(BLOCK), law, space.weights)
        running, lane = space.ends[block], 0
        while lane < BLOCK - 1 and running + space.weights[lane] <= target:
            running += space.weights[lane]
            lane += 1
        if not running + error < target < running + space.weights[lane] - error:
            return False
        picks[draw] = block * BLOCK + lane
    return True


@functools.cache
def _with_replacement(keep: Any) -> Any:
    def draw_filtered(
        start: Index, stop: Index, classes: Index, draws: Index, row_size: Index, cells: Index, code: Index,
        stride: Index, is_logits: bool, get_prob: bool, data: Buffer, options: Buffer, indices: Buffer,
        log_probabilities: Buffer, summary: Buffer, ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        """The call's draws from number `start` to `stop`."""
        space, tail = carve(memory, classes), view(stack_buffer(np.float64, BLOCK), data)
        uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
        for number in range(start // draws, (stop - 1) // draws + 1):
            row, own = Row(data + number * classes, tail, classes), options + number * stride
            law = survey(row, own[0], is_logits, space.tops)
            if math.isnan(law.peak):
                return 1
            count, floor, last = keep(row, law, own, space)
            whole = count == 0
            if whole:
                if draws <= _MOST_ROUGH_DRAWS and classes > 4 * BLOCK * draws and has_rough_sums(law) and not get_prob:
                    fill_uniforms(ticket, keys, keying, row_size, number * draws, draws, uniforms)
                    if _invert_roughly(row, law, uniforms, draws, picks, space):
                        store_indices(indices, code, number * draws, draws, picks)
                        continue
                count = classes
                weigh_row(row, law, space.weights)
            total = total_of(space.weights, count, space.ends)
            if get_prob:
                _summarise(summary + number * SUMMARY_SIZE, floor, last, law.peak, total)
            log_total = log(total) if get_prob else 0.0
            used_cells = min(cells, 16 * count)
            if cells:
                tabulate(space.weights, count, space.ends, space.spare, space.guide, used_cells)
            end = min(stop, number * draws + draws)
            for first in range(max(start, number * draws), end, BATCH):
                batch = min(BATCH, end - first)
                fill_uniforms(ticket, keys, keying, row_size, first, batch, uniforms)
                invert(space.weights, count, space.ends, space.spare, space.guide, used_cells, uniforms, batch, picks)
                for draw in range(0 if whole else batch):
                    picks[draw] = space.members[picks[draw]]
                store_indices(indices, code, first, batch, picks)
                for draw in range(batch if get_prob else 0):
                    log_probabilities[first + draw] = score_at(np.float64(row.data[picks[draw]]), law) - log_total
        return 0

    return draw_filtered


@functools.cache
def _without_replacement(keep: Any) -> Any:
    def draw_distinct(
        start: Index, stop: Index, classes: Index, draws: Index, races: Index, cells: Index, code: Index,
        stride: Index, is_logits: bool, get_prob: bool, data: Buffer, options: Buffer, indices: Buffer,
        log_probabilities: Buffer, summary: Buffer, ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        """Rows `start` to `stop`."""
        space, tail = carve(memory, classes), view(stack_buffer(np.float64, BLOCK), data)
        for number in range(start, stop):
            row, own, first = Row(data + number * classes, tail, classes), options + number * stride, number * draws
            law = survey(row, own[0], is_logits, space.tops)
            if math.isnan(law.peak):
                return 1
            kept, floor, last = keep(row, law, own, space)
            key, race = locate(ticket, keys, keying, races, number)
            count, least = run_race(key, race, draws, kept, row, law, space)
            if least == -INFINITY:
                possible = 0
                for place in range(count):
                    possible += space.weights[place] > -INFINITY
                return shortfall(number, draws, possible)
            picks = view(space.spare, np.int64)
            sort_places(space.weights, space.spare_weights, count, least, space.order, picks)
            for draw in range(draws):
                picks[draw] = space.members[space.order[draw]]
            store_indices(indices, code, first, draws, picks)
            if get_prob:
                drawn, peaks, totals = space.spare, space.values, space.weights
                if not kept:
                    count = classes
                    widen(row.data, classes, space.values)
                for draw in range(draws):
                    place = space.order[draw] if kept else space.members[space.order[draw]]
                    drawn[draw], space.values[place] = space.values[place], masked_value(is_logits)
                peak, total = pool_of(count, law, space)
                _summarise(summary + number * SUMMARY_SIZE, floor, last, peak, total)
                unwind(drawn, draws, peak, total, law, peaks, totals)
                for draw in range(draws):
                    log_probabilities[first + draw] = log_share(drawn[draw], peaks[draw], totals[draw], law)
        return 0

    return draw_distinct


@functools.lru_cache(256)
def _number_table(*numbers: Any) -> Array:
    pairs = zip(OPTIONS, numbers, strict=True)
    return np.array([option.neutral if number is None else number for option, number in pairs], np.float64)


def option_table(call: Call, batch: tuple[int, ...]) -> tuple[Callable[..., Array], int]:
    """A function from the four options to an array of their checked values, and how far apart its rows are."""
    if all(getattr(call.params, option.param.name, None) is not ARRAY for option in OPTIONS):
        return _number_table, 0

    def tabulated(*values: Any) -> Array:
        table = np.empty((*batch, _OPTION_COUNT))
        for column, (option, value) in enumerate(zip(OPTIONS, values, strict=True)):
            if isinstance(value, np.ndarray):
                refusals.check_elements(option.param.name, value, option.accepts(value), option.param.kind.expected)
                value = value.reshape(aligned_shape(value.shape, batch))
            table[..., column] = option.neutral if value is None else value
        return table

    return tabulated, _OPTION_COUNT


def _numbers_of(call: Call, own: int, stride: int) -> tuple[int, ...]:
    """The arguments of a kernel between its range and its arrays. `own` is the one on which they differ."""
    params, sizes = call.params, sizes_of(call)
    keyed, code = sizes.row_size if params.replace else sizes.races, CODE_OF_DTYPE[call.output.dtype]
    return sizes.classes, sizes.draws, keyed, own, code, stride, params.is_logits, params.get_prob


def _by_tile(call: Call, real: DType, stride: int) -> Callable[..., int]:
    rows, classes, draws, _ = sizes_of(call)
    replace, filters = call.params.replace, has_filter(call.params)
    source = (filtered_tiles.with_replacement if replace else filtered_tiles.without_replacement)(filters)
    compiled = compile_kernel(source, *[INT64] * 8, BOOL, BOOL, CODED, REALS, CODED, CODED, REALS, *STREAM)
    class_ns = (0.6 if replace else 3) + filters + 0.08 * draws
    run, fixed = (
        in_parts(compiled, rows, classes * class_ns + 2 * draws, STRIP),
        _numbers_of(call, CODE_OF_DTYPE[real], stride),
    )
    return lambda temp, *arguments: run(*fixed, *arguments)


def _by_row(call: Call, real: DType, stride: int) -> Callable[..., int]:
    rows, classes, draws, _ = sizes_of(call)
    replace, keep = call.params.replace, keep_filtered if has_filter(call.params) else keep_all
    source, reals = (_with_replacement if replace else _without_replacement)(keep), BufferOf(real)
    compiled = compile_kernel(source, *[INT64] * 8, BOOL, BOOL, reals, REALS, CODED, reals, REALS, *STREAM, REALS)
    cells = guide_cells(classes, draws) if replace else 0
    layout, fixed = space_for(classes, cells), _numbers_of(call, cells, stride)

    def task(start: int, stop: int, temp: TempSpace, *arguments: Any) -> int:
        return compiled(start, stop, *fixed, *arguments, *temp.private(layout))

    if not replace:
        return in_parts(task, rows, 300 + 0.6 * classes + 100 * draws)
    # Threads share a row's draws only if those far outweigh the row, since each thread works through all of it.
    row_ns = 100 + classes * (2 if cells else 0.2) + draws * (3 if cells else 50)
    return in_parts(task, rows * draws, row_ns / draws, min(draws, 16 * max(classes, BATCH)))


def sample_filtered(call: Call) -> Kernel:
    params, spec, sizes = call.params, call.inputs[0], sizes_of(call)
    name, real, get_prob = data_name(params), probability_dtype(spec.dtype), params.get_prob
    table_of, stride = option_table(call, spec.shape[:-1])
    if not call.output.size:

        def check(data: Array, *arguments: Any) -> None:
            table_of(*arguments[:_OPTION_COUNT])
            refusals.check_values(name, data)
            if get_prob:
                arguments[-3][...] = masked_value(params.is_logits), -1, 1, 1

        return check

    is_tiled = suits_tiles(sizes) and (sizes.draws <= MOST_TILED_DRAWS or not params.replace)
    run = (_by_tile if is_tiled else _by_row)(call, real, stride)

    def with_logs(
        data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any,
        indices: Array, logs: Array, summary: Array, stream: Stream, temp: TempSpace,
    ) -> None:  # fmt: skip
        status = run(temp, data, table_of(temperature, top_k, top_p, min_p), indices, logs, summary, *stream)
        if status:
            refusals.check_values(name, data)
            raise refusals.too_few_classes(name, spec.shape, *read_shortfall(status, sizes.draws), sizes.draws)

    def without_logs(
        data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any,
        indices: Array, stream: Stream, temp: TempSpace,
    ) -> None:  # fmt: skip
        with_logs(data, temperature, top_k, top_p, min_p, indices, indices, indices, stream, temp)

    return reading_as(real, spec.dtype, with_logs if get_prob else without_logs)


def _fill_probabilities(
    start: Index, stop: Index, classes: Index, stride: Index, is_logits: bool,
    data: Buffer, options: Buffer, probabilities: Buffer, memory: Buffer,
) -> Index:  # fmt: skip
    space, tail = carve(memory, classes), view(stack_buffer(np.float64, BLOCK), data)
    for number in range(start, stop):
        row, own = Row(data + number * classes, tail, classes), options + number * stride
        law = survey(row, own[0], is_logits, space.tops)
        if math.isnan(law.peak):
            return 1
        count = keep_filtered(row, law, own, space)[0]
        scale, result = 1 / total_of(space.weights, count, space.ends), probabilities + number * classes
        for index in range(classes):
            result[index] = 0
        for place in range(count):
            result[space.members[place]] = space.weights[place] * scale
    return 0


def filter_probs(call: Call) -> Kernel:
    spec, real, is_logits = call.inputs[0], call.output.dtype, call.params.is_logits
    classes, reals = spec.shape[-1], BufferOf(real)
    table_of, stride = option_table(call, spec.shape[:-1])
    compiled = compile_kernel(_fill_probabilities, *[INT64] * 4, BOOL, reals, REALS, reals, REALS)
    layout = space_for(classes)

    def task(start: int, stop: int, temp: TempSpace, *arrays: Array) -> int:
        return compiled(start, stop, classes, stride, is_logits, *arrays, *temp.private(layout))

    run = in_parts(task, spec.size // classes, 100 + 0.5 * classes)

    def kernel(data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any, out: Array, temp: TempSpace) -> None:
        if run(temp, data, table_of(temperature, top_k, top_p, min_p), out):
            refusals.check_values(data_name(call.params), data)

    return reading_as(real, spec.dtype, kernel)
