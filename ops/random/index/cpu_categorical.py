"""The cpu compute function of the plain index draw."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.parallel import THREADING_THRESHOLD_NS, get_num_threads, in_parts
from mxsample.engine.dtypes import BOOL, CODE_OF_DTYPE, FLOAT64, INT64, UINT32, UINT64, DType
from mxsample.engine.kernel import Buffer, BufferOf, Index, Word, device_routine
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.index import refusals
from mxsample.ops.random.index.cpu_indices import INDICES, store_index, store_indices
from mxsample.ops.random.index.cpu_inverse import (
    BATCH,
    BATCH_ROOM,
    count_blocks,
    fill_uniforms,
    invert,
    sum_blocks,
    tabulate,
)
from mxsample.ops.random.index.definition import BLOCK, is_usable_total
from mxsample.ops.random.index.rules import Sizes, data_name, do_nothing, probability_dtype, reading_as, sizes_of

STREAM = (UINT64, BufferOf(UINT32), INT64)
REALS, GUIDE = BufferOf(FLOAT64), BufferOf(UINT32)

TILE = 32
"""Narrow rows are transposed this many at a time, so that each takes one lane of a vector."""
_TILE_ROOM = TILE * BLOCK

READ_NS = 0.12
"""The time to sum one class."""
_LONGEST_ROW_NS = 20_000_000
_CLASSES_PER_SCAN = 16  # A scan takes as long as tabulating this many classes.

Draw = Callable[[Array, Array, Array, Stream, TempSpace], Any]
"""Fills the indices and the log-probabilities from the weights, or returns something true if a row is unusable."""


def guide_cells(classes: int, draws: int) -> int:
    """The size of the guide table for a row, or 0 if scanning is quicker."""
    if draws * _CLASSES_PER_SCAN < classes or draws < 4 or classes >= 2**32:
        return 0
    # More cells mean fewer mispredicted steps, while they fit the cache and are few beside the draws.
    return min(2 * draws, max(classes, min(16 * classes, 8192)))


def row_cost(classes: int, draws: int) -> float:
    tabled = guide_cells(classes, draws) > 0
    return 30 + classes * (2 if tabled else READ_NS) + draws * (3 if tabled else 50)


def is_split(rows: int, row_ns: float) -> bool:
    """Whether the threads should share each row, not take whole rows."""
    return row_ns > _LONGEST_ROW_NS or (rows < get_num_threads() and row_ns > 2 * THREADING_THRESHOLD_NS)


@device_routine
def draw_from_tile(table: Buffer, rows: Index, classes: Index, draws: Index, uniforms: Buffer, picks: Buffer) -> Index:
    """Draw from cumulative weights that have one row in each lane. Returns whether a total is unusable."""
    totals = table + (classes - 1) * TILE
    usable = True
    for lane in range(rows):
        usable &= is_usable_total(totals[lane])
    targets, counts = stack_buffer(np.float64, TILE), stack_buffer(np.int64, TILE)
    for draw in range(draws):
        for lane in range(TILE):
            targets[lane] = uniforms[min(lane, rows - 1) * draws + draw] * totals[lane]
            counts[lane] = 0
        for index in range(classes - 1):
            for lane in range(TILE):
                counts[lane] += table[index * TILE + lane] <= targets[lane]
        for lane in range(rows):
            picks[lane * draws + draw] = counts[lane]
    return not usable


def _draw_narrow_rows(
    start: Index,
    stop: Index,
    classes: Index,
    draws: Index,
    row_size: Index,
    code: Index,
    get_prob: bool,
    data: Buffer,
    indices: Buffer,
    log_probabilities: Buffer,
    ticket: Word,
    keys: Buffer,
    keying: Index,
) -> Index:
    table = stack_buffer(np.float64, _TILE_ROOM)
    uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
    for first in range(start, stop, TILE):
        rows = min(TILE, stop - first)
        tile = data + first * classes
        negative = False
        for element in range(rows * classes):
            negative |= tile[element] < 0
        for lane in range(TILE):
            row = tile + min(lane, rows - 1) * classes
            running = 0.0
            for index in range(classes):
                running += row[index]
                table[index * TILE + lane] = running
        fill_uniforms(ticket, keys, keying, row_size, first * draws, rows * draws, uniforms)
        if draw_from_tile(table, rows, classes, draws, uniforms, picks) or negative:
            return 1
        for draw in range(rows * draws):
            store_index(indices, code, first * draws + draw, picks[draw])
        if get_prob:
            for lane in range(rows):
                for draw in range(lane * draws, lane * draws + draws):
                    share = tile[lane * classes + picks[draw]] / table[(classes - 1) * TILE + lane]
                    log_probabilities[first * draws + draw] = math.log(share)
    return 0


@device_routine
def _draw_from_row(
    start: Index,
    stop: Index,
    first: Index,
    classes: Index,
    cells: Index,
    row_size: Index,
    code: Index,
    get_prob: bool,
    row: Buffer,
    indices: Buffer,
    log_probabilities: Buffer,
    ticket: Word,
    keys: Buffer,
    keying: Index,
    ends: Buffer,
    table: Buffer,
    guide: Buffer,
) -> None:
    """Draws `start` to `stop` of a row that is summed and tabulated. Its first draw is the call's number `first`."""
    uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
    total = ends[count_blocks(classes)]
    for begin in range(first + start, first + stop, BATCH):
        count = min(BATCH, first + stop - begin)
        fill_uniforms(ticket, keys, keying, row_size, begin, count, uniforms)
        invert(row, classes, ends, table, guide, cells, uniforms, count, picks)
        store_indices(indices, code, begin, count, picks)
        for draw in range(count if get_prob else 0):
            log_probabilities[begin + draw] = math.log(row[picks[draw]] / total)


def _draw_rows(
    start: Index,
    stop: Index,
    draws: Index,
    classes: Index,
    cells: Index,
    row_size: Index,
    code: Index,
    get_prob: bool,
    data: Buffer,
    indices: Buffer,
    log_probabilities: Buffer,
    ticket: Word,
    keys: Buffer,
    keying: Index,
    ends: Buffer,
    table: Buffer,
    guide: Buffer,
) -> Index:
    blocks = count_blocks(classes)
    ends[0] = 0.0
    for number in range(start, stop):
        row = data + number * classes
        if sum_blocks(np.int64(0), blocks, row, classes, ends, np.bool_(True)) or not is_usable_total(ends[blocks]):
            return 1
        if cells:
            tabulate(row, classes, ends, table, guide, cells)
        _draw_from_row(
            np.int64(0), draws, number * draws, classes, cells, row_size, code, get_prob,
            row, indices, log_probabilities, ticket, keys, keying, ends, table, guide,
        )  # fmt: skip
    return 0


def _finish_row(row: Buffer, classes: Index, ends: Buffer, table: Buffer, guide: Buffer, cells: Index) -> Index:
    """Turn the blocks' sums into `ends`, and tabulate."""
    total = ends[0] = 0.0
    for block in range(count_blocks(classes)):
        total += ends[block + 1]
        ends[block + 1] = total
    if not is_usable_total(total):
        return 1
    if cells:
        tabulate(row, classes, ends, table, guide, cells)
    return 0


def tables_for(classes: int, cells: int) -> tuple[tuple[int, DType], ...]:
    """The temp space for `ends`, `table` and `guide`."""
    return (count_blocks(classes) + 1, FLOAT64), (classes if cells else 0, FLOAT64), (cells + 2, UINT32)


def _signature(real: DType) -> tuple[Any, ...]:
    arrays = BufferOf(real), INDICES, BufferOf(real)
    return *[INT64] * 7, BOOL, *arrays, *STREAM, REALS, REALS, GUIDE


def _narrow_rows(sizes: Sizes, real: DType, code: int, get_prob: bool) -> Draw:
    rows, classes, draws, row_size = sizes
    compiled = compile_kernel(_draw_narrow_rows, *_signature(real)[1:-3])
    run = in_parts(compiled, rows, classes + draws * (3 + classes / 8 + 8 * get_prob), TILE)
    return lambda data, indices, logs, stream, temp: run(
        classes, draws, row_size, code, get_prob, data, indices, logs, *stream
    )


def _whole_rows(sizes: Sizes, real: DType, code: int, get_prob: bool) -> Draw:
    rows, classes, draws, row_size = sizes
    cells = guide_cells(classes, draws)
    compiled, layout = compile_kernel(_draw_rows, *_signature(real)), Layout(*tables_for(classes, cells))

    def task(start: int, stop: int, data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> int:
        tables = temp.private(layout)
        return compiled(
            start, stop, draws, classes, cells, row_size, code, get_prob, data, indices, logs, *stream, *tables
        )

    return in_parts(task, rows, row_cost(classes, draws))


def _split_rows(sizes: Sizes, real: DType, code: int, get_prob: bool) -> Draw:
    _, classes, draws, row_size = sizes
    cells = guide_cells(classes, draws)
    layout = Layout(*tables_for(classes, cells))
    add_up = compile_kernel(sum_blocks, INT64, INT64, BufferOf(real), INT64, REALS, BOOL)
    add_up = in_parts(add_up, count_blocks(classes), BLOCK * READ_NS)
    finish = compile_kernel(_finish_row, BufferOf(real), INT64, REALS, REALS, GUIDE, INT64)
    search = in_parts(compile_kernel(_draw_from_row, *_signature(real)), draws, 3 if cells else 100)

    def draw(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> bool:
        tables = temp.shared(layout)
        for number, row in enumerate(data.reshape(-1, classes)):
            if add_up(row, classes, tables[0], False) or finish(row, classes, *tables, cells):
                return True
            search(number * draws, classes, cells, row_size, code, get_prob, row, indices, logs, *stream, *tables)
        return False

    return draw


def categorical(call: Call) -> Kernel:
    name, get_prob = data_name(call.params), call.params.get_prob
    sizes, real = sizes_of(call), probability_dtype(call.inputs[0].dtype)
    if not sizes.rows:
        return do_nothing
    if not sizes.draws:
        return lambda data, *arguments: refusals.check_weights(name, data)
    if sizes.classes <= BLOCK and sizes.draws * TILE <= BATCH and sizes.rows * 8 > TILE:
        strategy = _narrow_rows
    else:
        strategy = _split_rows if is_split(sizes.rows, row_cost(sizes.classes, sizes.draws)) else _whole_rows
    draw = strategy(sizes, real, CODE_OF_DTYPE[call.output.dtype], get_prob)

    def with_logs(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> None:
        if draw(data, indices, logs, stream, temp):
            draw(refusals.rescaled(np, name, data), indices, logs, stream, temp)

    def without_logs(data: Array, indices: Array, stream: Stream, temp: TempSpace) -> None:
        if draw(data, indices, indices, stream, temp):
            with_logs(data, indices, indices, stream, temp)

    return reading_as(real, call.inputs[0].dtype, with_logs if get_prob else without_logs)
