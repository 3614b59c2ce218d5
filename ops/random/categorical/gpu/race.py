"""Draws without replacement on the gpu: the exponential race of `definition`, run in heats.

A block selects the winners of one span of a row. They go on to the next heat, until one span is left, whose winners a
merge sort puts in order. A list of *runners* is three planes of float64s: keys, times and classes. An empty place has
the key -inf.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from mxsample.engine.gpu.block import block_sum
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import (
    THREADS,
    WARP,
    atomic_add,
    barrier,
    block_count,
    block_index,
    block_size,
    blocks_for,
    grid_index,
    grid_stride,
    shared_buffer,
    thread_index,
)
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, float64_bits
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.categorical.definition import (
    INFINITY,
    candidate,
    is_kept,
    leading_byte,
    masked_value,
    race_key,
    race_time,
    score_of,
)
from mxsample.ops.random.categorical.gpu.pools import pooling
from mxsample.ops.random.categorical.gpu.qualifying import qualify
from mxsample.ops.random.categorical.gpu.rows import (
    FLOOR,
    INTEGERS,
    LAST,
    REALS,
    TOO_FEW,
    WIDEST_BLOCK,
    blocks_with_room,
    ceiling,
    folding,
    read_rule,
    sweeping,
    threads_for,
    write_four,
)
from mxsample.ops.random.categorical.gpu.select import BY_TIME, selecting
from mxsample.ops.random.categorical.gpu.surveys import surveying
from mxsample.ops.random.categorical.gpu.weighing import Weighing, in_float64, weighing_of
from mxsample.ops.random.categorical.rules import probability_dtype, sizes_of

_FIRST_SPAN, _LATER_SPAN = 1 << 13, 1 << 15
_LEAST_SHRINKING = 8
_LEAST_QUALIFYING = 64
"""In a span that has few more classes than are drawn, too few could be ruled out."""
_MERGED_RUNS = 32

_survey_keys, _select_keys = surveying(True, np.float64), selecting(in_float64(True), True, BY_TIME).select


@device
def _advance(key: Real, place: Index, state: Index, context: Any) -> Index:
    times, floor, last, counter, draws, winners, plane, entrants = context
    if key >= floor and is_kept(key, np.int64(float64_bits(times[place])), floor, last):
        seat = atomic_add(counter, 0, 1)
        if seat < draws:
            winners[seat] = key
            winners[plane + seat] = times[place]
            winners[2 * plane + seat] = entrants[place]
    return state


_advance_all = folding(_advance)


@device
def _run_heat(keys: Buffer, stride: Index, length: Index, draws: Index, winners: Buffer, plane: Index) -> None:
    """The runners' planes are `stride` apart."""
    counter = shared_buffer(np.int32, 1)
    barrier()
    if thread_index() == 0:
        counter[0] = 0
    peak, least, count = _survey_keys(keys, 0, length)
    floor, last = -INFINITY, -1
    if count > draws:
        rule = floor, last, peak, 1.0
        goal = draws - 0.5, False, False
        floor, last = _select_keys(keys, keys + stride, length, np.int64(count), least, rule, goal)
    context = keys + stride, floor, last, counter, draws, winners, plane, keys + 2 * stride
    _advance_all(keys, thread_index(), length, block_size(), 0, context)
    for seat in range(np.int64(count) + thread_index(), draws, block_size()):
        winners[seat] = -INFINITY
        winners[plane + seat] = 0.0
        winners[2 * plane + seat] = 0.0
    barrier()


@functools.cache
def _first_heat_kernel(is_logits: bool, qualifies: bool) -> Callable[..., None]:
    def first_heat(
        data: Buffer, rules: Buffer, room: Buffer, bounds: Buffer, winners: Buffer, plane: Index, rows: Index,
        classes: Index, span: Index, draws: Index, races: Index, stream: Stream,
    ) -> None:  # fmt: skip
        ticket, keys, keying = stream
        runners, spans = room + 3 * span * block_index(), ceiling(classes, span)
        entrants = runners + 2 * span
        for item in range(block_index(), rows * spans, block_count()):
            row = item // spans
            values, first = data + row * classes, (item - row * spans) * span
            length, rule = min(span, classes - first), read_rule(rules, row)
            floor, last, peak, sharpness = rule
            key, race = locate(ticket, keys, keying, races, row)
            if qualifies:
                own = bounds + 2 * span * block_index()
                length = qualify(values, first, length, draws, rule, key, race, own, entrants)
            for place in range(thread_index(), length, block_size()):
                index = np.int64(entrants[place]) if qualifies else first + place
                value, result, time = np.float64(values[index]), -INFINITY, 0.0
                if is_kept(value, index, floor, last):
                    time = race_time(key, race, index, leading_byte(key, race, index))
                    result = race_key(score_of(value, peak, sharpness, is_logits), time)
                runners[place] = result
                runners[span + place] = time
                entrants[place] = index
            _run_heat(runners, span, length, draws, winners + item * draws, plane)

    return first_heat


def _later_heat(
    runners: Buffer, winners: Buffer, plane: Index, rows: Index, length: Index, span: Index, draws: Index
) -> None:
    spans = ceiling(length, span)
    for item in range(block_index(), rows * spans, block_count()):
        row = item // spans
        first = (item - row * spans) * span
        own = runners + row * length + first
        _run_heat(own, plane, min(span, length - first), draws, winners + item * draws, plane)


def _merge_runs(source: Buffer, target: Buffer, plane: Index, rows: Index, draws: Index, run: Index) -> None:
    """Merge each row's sorted runs, _MERGED_RUNS at a time. A runner's place is the number that are ahead of it."""
    for own in range(grid_index(), rows * draws, grid_stride()):
        key, time, start = source[own], source[plane + own], own - own % draws
        group = own - (own - start) % (run * _MERGED_RUNS)
        place, stop = group, min(group + run * _MERGED_RUNS, start + draws)
        for begin in range(group, stop, run):
            low, high = begin, min(begin + run, stop)
            while low < high:
                other = (low + high) >> 1
                ahead = source[other] > key
                if source[other] == key:
                    ahead = source[plane + other] < time or (source[plane + other] == time and other < own)
                if ahead:
                    low = other + 1
                else:
                    high = other
            place += low - begin
        for part in range(3):
            target[part * plane + place] = source[part * plane + own]


def _write_winners(winners: Buffer, plane: Index, indices: Buffer, rows: Index, draws: Index, flag: Buffer) -> None:
    for number in range(grid_index(), rows * draws, grid_stride()):
        indices[number] = winners[2 * plane + number]
        if winners[number] == -INFINITY and (number % draws == 0 or winners[number - 1] > -INFINITY):
            refuse(flag, TOO_FEW, number // draws, number % draws)


@functools.cache
def _log_probability_kernel(weighing: Weighing, is_logits: bool) -> Callable[..., None]:
    unwind, _ = pooling(is_logits)
    localise, add_up, masked = weighing.localise, weighing.add_up, weighing.real(masked_value(is_logits))

    @device
    def copy_kept(value: Real, index: Index, state: Index, context: Any) -> Index:
        left, rule = context
        left[index] = value if is_kept(value, index, rule[FLOOR], rule[LAST]) else masked
        return state

    copy_all, survey_of = sweeping(copy_kept, weighing.real), surveying(is_logits, weighing.real)

    def conditional_logs(
        data: Buffer, rules: Buffer, winners: Buffer, spare: Buffer, plane: Index, copies: Buffer,
        logs: Buffer, summary: Buffer, rows: Index, classes: Index, draws: Index,
    ) -> None:  # fmt: skip
        """In its copy of a row, a block masks all but the classes that are kept and were not drawn."""
        left, scratch = copies + block_index() * classes, shared_buffer(np.float64, WARP)
        thread, threads = thread_index(), block_size()
        for row in range(block_index(), rows, block_count()):
            values, drawn, rule = data + row * classes, spare + row * draws, read_rule(rules, row)
            floor, last, _, sharpness = rule
            copy_all(values, 0, classes, thread, threads, 0, (left, localise(rule)))
            barrier()
            for draw in range(thread, draws, threads):
                winner = np.int64(winners[2 * plane + row * draws + draw])
                left[winner] = masked
                drawn[draw] = values[winner]
            barrier()
            peak = max(survey_of(left, 0, classes)[0], masked_value(is_logits))
            total = add_up(left, 0, classes, thread, threads, localise((masked_value(is_logits), -1, peak, sharpness)))
            total = block_sum(total, scratch)
            if thread == 0:
                write_four(summary, row, floor, last, peak, total)
            unwind(drawn, draws, peak, total, sharpness, drawn + plane, drawn + 2 * plane)
            for draw in range(thread, draws, threads):
                score = score_of(drawn[draw], drawn[plane + draw], sharpness, is_logits)
                logs[row * draws + draw] = score - math.log(drawn[2 * plane + draw])

    return conditional_logs


def draws_without_replacement(call: Call) -> tuple[Callable[..., None], list[tuple[int, Any]]]:
    """`draw(data, rules, outputs, flag, stream, *room)`, and the temp space that it wants as its room."""
    sizes, is_logits, get_prob = sizes_of(call), call.params.is_logits, call.params.get_prob
    rows, classes, draws, _ = sizes
    values, real = BufferOf(call.inputs[0].dtype), probability_dtype(call.inputs[0].dtype)
    large = functools.partial(compile_kernel, max_threads=WIDEST_BLOCK)

    span = min(max(_FIRST_SPAN, _LEAST_SHRINKING * draws), classes)
    length = ceiling(classes, span) * draws
    plane, first_blocks = rows * length, blocks_with_room(rows * ceiling(classes, span), span)
    weighing = weighing_of(values.dtype, is_logits)
    qualifies = weighing.real is np.float32 and span >= _LEAST_QUALIFYING + 4 * draws
    buffers = values, REALS, REALS, BufferOf(FLOAT32), REALS
    first_heat = large(_first_heat_kernel(is_logits, qualifies), *buffers, *[INT64] * 6, STREAM)
    steps: list[tuple[Any, ...]] = []
    while length > draws:
        later_span = max(_LATER_SPAN, span)
        spans = ceiling(length, later_span)
        geometry = blocks_for(rows * spans, 1), threads_for(rows * spans, min(length, later_span))
        steps.append((large(_later_heat, REALS, REALS, *[INT64] * 5), geometry, (length, later_span, draws)))
        length = spans * draws
    by_draw, run = (blocks_for(rows * draws), THREADS), 1
    while run < draws:
        steps.append((compile_kernel(_merge_runs, REALS, REALS, *[INT64] * 4), by_draw, (draws, run)))
        run *= _MERGED_RUNS
    write = compile_kernel(_write_winners, REALS, INT64, BufferOf(call.output.dtype), INT64, INT64, FLAG)
    log_blocks = blocks_with_room(rows, classes) * get_prob
    signature = values, *[REALS] * 3, INT64, BufferOf(np.dtype(weighing.real)), BufferOf(real), REALS, *[INT64] * 3
    conditional_logs = get_prob and large(_log_probability_kernel(weighing, is_logits), *signature)
    first_geometry = first_blocks * (draws > 0), threads_for(first_blocks, span)
    log_geometry = log_blocks, threads_for(log_blocks, classes)

    def draw(data: Array, rules: Array, outputs: tuple[Array, ...], flag: Array, stream: Stream, *room: Array) -> None:
        runners, bounds, winners, spare, copies = room
        numbers = plane, rows, classes, span, draws, sizes.races
        first_heat(*first_geometry, data, rules, runners, bounds, winners, *numbers, *stream)
        for launch, geometry, arguments in steps:
            launch(*geometry, winners, spare, plane, rows, *arguments)
            winners, spare = spare, winners
        write(*by_draw, winners, plane, outputs[0], rows, draws, flag)
        if get_prob:
            conditional_logs(
                *log_geometry, data, rules, winners, spare, plane, copies, *outputs[1:], rows, classes, draws
            )

    planes = 3 * plane, FLOAT64
    of_spans = (3 * span * first_blocks, FLOAT64), (2 * span * first_blocks * qualifies, FLOAT32)
    return draw, [*of_spans, planes, planes, (log_blocks * classes, np.dtype(weighing.real))]


def _draw_integers(out: Buffer, count: Index, classes: Word, ticket: Word, keys: Buffer, keying: Index) -> None:
    key, _ = locate(ticket, keys, keying, 1, 0)
    for position in range(grid_index(), count, grid_stride()):
        out[position] = candidate(key, position, classes)


def distinct_integers(call: Call) -> Kernel:
    """The first distinct values in a stream of uniform integers."""
    xp, draws = call.xp, call.output.size
    launch = compile_kernel(_draw_integers, INTEGERS, INT64, UINT64, *STREAM)

    def kernel(classes: int, out: Array, stream: Stream, temp: TempSpace) -> None:
        # At most one in eight is a repeat, so the first length all but surely suffices.
        count, firsts = draws + draws // 4 + 32, out[:0]
        while firsts.size < draws:
            values = call.backend.empty((count,), INT64)
            launch(blocks_for(count), THREADS, values, count, classes, *stream)
            count, firsts = 2 * count, xp.unique(values, return_index=True)[1]
        out.reshape(-1)[...] = values[xp.sort(firsts)[:draws]]

    return kernel
