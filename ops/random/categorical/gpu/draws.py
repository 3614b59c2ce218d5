"""Draws with replacement on the gpu: the inverse CDF, in one of three shapes of launch.

A thread takes a draw from a narrow row. A block takes a wide row, and its warps the draws. When draws are many, a block
builds a table in shared memory, and its threads take the draws. Before either of those, the whole grid reduces very
wide rows to *coarse* rows, which have one weight for each TILE classes.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG
from mxsample.engine.gpu.threads import (
    RESIDENT_THREADS,
    THREADS,
    WARP,
    barrier,
    block_count,
    block_index,
    block_size,
    blocks_for,
    grid_index,
    grid_stride,
    lane_index,
    shared_buffer,
    thread_index,
    warp_index,
)
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import BLOCK, draw_uniform, is_usable_total, score_of
from mxsample.ops.random.categorical.gpu.rows import (
    FLOOR,
    LAST,
    LOADS,
    PEAK,
    REALS,
    SHARPNESS,
    WIDEST_BLOCK,
    RowRule,
    ceiling,
    diagnose,
    first_above,
    read_rule,
    threads_for,
    write_four,
)
from mxsample.ops.random.categorical.gpu.weighing import PLAIN, Weighing, weighing_of
from mxsample.ops.random.categorical.rules import Sizes, probability_dtype, sizes_of

TILE = WARP * LOADS
MOST_TILES = 256
WIDEST_FINE_ROW = 1 << 13
"""A wider row is made coarse, which spreads it over many blocks."""
_LONGEST_RUN = 16

TABLE_SIZE = 4096
_RUN = 17  # THREADS runs of this length cover the table, and an odd stride avoids conflicts between its banks.
MOST_CELLS = 1024


class Variant(NamedTuple):
    """What a kernel is specialised for."""

    weighing: Weighing
    has_rules: bool
    is_logits: bool
    is_coarse: bool
    get_prob: bool
    has_summary: bool


@device
def _uniform_of(stream: Stream, row_size: Index, number: Index) -> Real:
    ticket, keys, keying = stream
    return draw_uniform(ticket, keys, keying, row_size, number)


@functools.cache
def _steps(variant: Variant) -> tuple[Callable[..., Any], ...]:
    """The device functions that all three shapes of launch use."""
    has_rules, is_logits = variant.has_rules, variant.is_logits
    localise = variant.weighing.localise

    @device
    def rule_of(rules: Buffer, row: Index) -> tuple[RowRule, Any]:
        """The row's rule, and the same as the weighing takes it."""
        rule = read_rule(rules, row) if has_rules else (0.0, 0, 0.0, 0.0)
        return rule, localise(rule)

    @device
    def check_total(total: Real, data: Buffer, row: Index, classes: Index, by_block: bool, flag: Buffer) -> bool:
        if has_rules:  # The kernel that made them has refused a bad row already, and kept none of its classes.
            return total > 0
        else:
            if not is_usable_total(total):
                first, stride = (thread_index(), block_size()) if by_block else (0, 1)
                diagnose(data, row, classes, first, stride, False, flag)
            return is_usable_total(total)

    @device
    def log_probability(value: Real, total: Real, rule: RowRule) -> Real:
        return (
            score_of(value, rule[PEAK], rule[SHARPNESS], is_logits) - math.log(total)
            if has_rules
            else math.log(value / total)
        )

    return rule_of, check_total, log_probability


@functools.cache
def _narrow_kernel(variant: Variant) -> Callable[..., None]:
    rule_of, check_total, log_probability = _steps(variant)
    *_, get_prob, has_summary = variant
    add_up, search = variant.weighing.add_up, variant.weighing.search

    def draw_narrow(
        data: Buffer, coarse: Buffer, rules: Buffer, out: Any, flag: Buffer, sizes: Sizes, parts: Index, stream: Stream
    ) -> None:
        indices, logs, summary = out
        rows, classes, draws, row_size = sizes
        for number in range(grid_index(), rows * parts, grid_stride()):
            row = number if parts == 1 else number // parts
            values = data + row * classes
            rule, local = rule_of(rules, row)
            total = add_up(values, 0, classes, 0, 1, local)
            if has_summary and number == row * parts:
                write_four(summary, row, rule[FLOOR], rule[LAST], rule[PEAK], total)
            if check_total(total, data, row, classes, False, flag) and draws > 0:
                target = _uniform_of(stream, row_size, number) * total
                index, _ = search(values, 0, classes, target, local)
                indices[number] = index
                if get_prob:
                    logs[number] = log_probability(np.float64(values[index]), total, rule)

    return draw_narrow


@functools.cache
def _coarsen_kernel(variant: Variant) -> Callable[..., None]:
    rule_of, *_ = _steps(variant)
    sum_by_warp = variant.weighing.sum_by_warp

    def coarsen(data: Buffer, coarse: Buffer, rules: Buffer, rows: Index, classes: Index, run: Index) -> None:
        """A warp takes a run of tiles."""
        tiles = ceiling(classes, TILE)
        runs = ceiling(tiles, run)
        for item in range(grid_index() >> 5, rows * runs, grid_stride() >> 5):
            row = item // runs
            first, local = (item - row * runs) * run, rule_of(rules, row)[1]
            for tile in range(first, min(first + run, tiles)):
                total = sum_by_warp(data + row * classes, tile * TILE, min((tile + 1) * TILE, classes), local)
                if lane_index() == 0:
                    coarse[row * tiles + tile] = total

    return coarsen


@functools.cache
def _wide_kernel(variant: Variant) -> Callable[..., None]:
    rule_of, check_total, log_probability = _steps(variant)
    *_, is_coarse, get_prob, has_summary = variant
    of_top = PLAIN if is_coarse else variant.weighing
    sum_tiles, search_tiles = PLAIN.sum_by_warp, PLAIN.search_by_warp
    sum_top, search_top, search_classes = of_top.sum_by_warp, of_top.search_by_warp, variant.weighing.search_by_warp

    def draw_wide(
        data: Buffer, coarse: Buffer, rules: Buffer, out: Any, flag: Buffer, sizes: Sizes, parts: Index, stream: Stream
    ) -> None:
        indices, logs, summary = out
        rows, classes, draws, row_size = sizes
        sums, warps = shared_buffer(np.float64, MOST_TILES), block_size() >> 5
        length = ceiling(classes, TILE) if is_coarse else classes
        width = TILE * ceiling(length, TILE * MOST_TILES)
        tiles = ceiling(length, width)
        for item in range(block_index(), rows * parts, block_count()):
            row = item // parts
            values = data + row * classes
            rule, local = rule_of(rules, row)
            top = coarse + row * length if is_coarse else values
            for tile in range(warp_index(), tiles, warps):
                weight = sum_top(top, tile * width, min((tile + 1) * width, length), local)
                if lane_index() == 0:
                    sums[tile] = weight
            barrier()
            total = sum_tiles(sums, 0, tiles, local)
            if has_summary and item == row * parts and thread_index() == 0:
                write_four(summary, row, rule[FLOOR], rule[LAST], rule[PEAK], total)
            if check_total(total, data, row, classes, True, flag):
                first = row * draws + (item - row * parts) * warps + warp_index()
                for number in range(first, (row + 1) * draws, parts * warps):
                    target = _uniform_of(stream, row_size, number) * total
                    index, target = search_tiles(sums, 0, tiles, target, local)
                    index, target = search_top(top, index * width, min((index + 1) * width, length), target, local)
                    if is_coarse:
                        index, _ = search_classes(values, index * TILE, min((index + 1) * TILE, classes), target, local)
                    if lane_index() == 0:
                        indices[number] = index
                        if get_prob:
                            logs[number] = log_probability(np.float64(values[index]), total, rule)
            barrier()

    return draw_wide


@device
def _accumulate(table: Buffer, size: Index) -> None:
    """Turn weights into cumulative weights. Unlike a tree of sums, this never falls, nor rises at a weight of zero."""
    totals = shared_buffer(np.float64, THREADS)
    begin, end = thread_index() * _RUN, min((thread_index() + 1) * _RUN, size)
    running = 0.0
    for index in range(begin, end):
        running += table[index]
        table[index] = running
    totals[thread_index()] = running
    barrier()
    if begin < end:
        before = 0.0
        for thread in range(thread_index()):
            before += totals[thread]
        for index in range(begin, end):
            table[index] += before
    barrier()


@functools.cache
def _table_kernel(variant: Variant) -> Callable[..., None]:
    rule_of, check_total, log_probability = _steps(variant)
    *_, is_coarse, get_prob, has_summary = variant
    of_top = PLAIN if is_coarse else variant.weighing
    add_up, search_top, search_classes = of_top.add_up, of_top.search, variant.weighing.search

    def draw_many(
        data: Buffer, coarse: Buffer, rules: Buffer, out: Any, flag: Buffer, sizes: Sizes, parts: Index, stream: Stream
    ) -> None:
        indices, logs, summary = out
        rows, classes, draws, row_size = sizes
        table, guide = shared_buffer(np.float64, TABLE_SIZE), shared_buffer(np.int32, MOST_CELLS + 1)
        length = ceiling(classes, TILE) if is_coarse else classes
        width = ceiling(length, TABLE_SIZE)
        size = ceiling(length, width)
        # The number of cells is a power of two, so that a uniform's cell and the cell's bounds are exact.
        cells = MOST_CELLS if draws >= 4 * MOST_CELLS * parts else THREADS // 2
        for item in range(block_index(), rows * parts, block_count()):
            row = item // parts
            values = data + row * classes
            rule, local = rule_of(rules, row)
            top = coarse + row * length if is_coarse else values
            for entry in range(thread_index(), size, THREADS):
                table[entry] = add_up(top, entry * width, min((entry + 1) * width, length), 0, 1, local)
            barrier()
            _accumulate(table, size)
            total = table[size - 1]
            for cell in range(thread_index(), cells + 1, THREADS):
                guide[cell] = first_above(table, 0, size - 1, cell / cells * total)
            barrier()
            if has_summary and item == row * parts and thread_index() == 0:
                write_four(summary, row, rule[FLOOR], rule[LAST], rule[PEAK], total)
            if check_total(total, data, row, classes, True, flag):
                first = row * draws + (item - row * parts) * THREADS + thread_index()
                for number in range(first, (row + 1) * draws, parts * THREADS):
                    uniform = _uniform_of(stream, row_size, number)
                    home, target = np.int64(uniform * cells), uniform * total
                    index = first_above(table, np.int64(guide[home]), np.int64(guide[home + 1]), target)
                    if is_coarse or width > 1:
                        target -= table[index - 1] if index > 0 else 0.0
                        index, target = search_top(top, index * width, min((index + 1) * width, length), target, local)
                    if is_coarse:
                        index, _ = search_classes(values, index * TILE, min((index + 1) * TILE, classes), target, local)
                    indices[number] = index
                    if get_prob:
                        logs[number] = log_probability(np.float64(values[index]), total, rule)
            barrier()

    return draw_many


def _geometry(sizes: Sizes, length: int) -> tuple[Callable[[Variant], Any], int, int, int]:
    """The kernel, its blocks and threads, and the number of parts in which it takes each row's draws."""
    rows, classes, draws, _ = sizes
    if classes <= BLOCK and (draws < THREADS or classes <= 4):
        parts = max(draws, 1)
        return _narrow_kernel, blocks_for(rows * parts), THREADS, parts
    # Each further part of a row sums it again, so parts are only as many as fill the device or as the draws repay.
    if draws >= max(16, length // 128):
        parts = max(min(draws // (2 * THREADS), 2 * RESIDENT_THREADS // (rows * THREADS)), 1)
        return _table_kernel, blocks_for(rows * parts, 1), THREADS, parts
    threads = threads_for(rows, length)
    parts = max(min(draws * WARP // threads, RESIDENT_THREADS // (rows * threads)), 1)
    return _wide_kernel, blocks_for(rows * parts, 1), threads, parts


def coarse_room(call: Call) -> tuple[int, DType]:
    """The temp space for a call's coarse rows."""
    rows, classes, *_ = sizes_of(call)
    return rows * ceiling(classes, TILE) * (classes > WIDEST_FINE_ROW), FLOAT64


def draws_with_replacement(call: Call, has_rules: bool, is_logits: bool) -> Callable[..., None]:
    """`draw(data, rules, outputs, flag, stream, coarse)`. Without rules, no total may be out of the usable range."""
    sizes, outputs = sizes_of(call), len(call.outputs)
    weighing = weighing_of(call.inputs[0].dtype, is_logits) if has_rules else PLAIN
    variant = Variant(weighing, has_rules, is_logits, sizes.classes > WIDEST_FINE_ROW, outputs > 1, outputs > 2)
    length = ceiling(sizes.classes, TILE) if variant.is_coarse else sizes.classes
    factory, blocks, threads, parts = _geometry(sizes, length)
    values, real = BufferOf(call.inputs[0].dtype), probability_dtype(call.inputs[0].dtype)
    buffers = values, REALS, REALS, (BufferOf(call.output.dtype), BufferOf(real), REALS), FLAG
    most = WIDEST_BLOCK if factory is _wide_kernel else THREADS
    launch = compile_kernel(factory(variant), *buffers, (INT64,) * len(sizes), INT64, STREAM, max_threads=most)
    coarsen = variant.is_coarse and compile_kernel(_coarsen_kernel(variant), values, REALS, REALS, *[INT64] * 3)
    run = min(max(sizes.rows * length * WARP // RESIDENT_THREADS, 1), _LONGEST_RUN)
    coarsening = blocks_for(sizes.rows * ceiling(length, run) * WARP), THREADS
    # What the kernel gets for the outputs that a call lacks.
    absent = (call.backend.empty((1,), real), call.backend.empty((1,), FLOAT64))[len(call.outputs) - 1 :]

    def draw(data: Array, rules: Array, outputs: tuple[Array, ...], flag: Array, stream: Stream, coarse: Array) -> None:
        if coarsen:
            coarsen(*coarsening, data, coarse, rules, sizes.rows, sizes.classes, run)
        launch(blocks, threads, data, coarse, rules, *outputs, *absent, flag, *sizes, parts, *stream)

    return draw
