"""The cpu compute function of the plain index draw."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.parallel import THREADING_THRESHOLD_NS, get_num_threads, in_parts
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.dtypes import BOOL, CODE_OF_DTYPE, FLOAT64, INT64, UINT32, UINT64, DType
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu.any_dtype import CODED, store_indices
from mxsample.ops.random.categorical.cpu.inverse import (
    BATCH,
    BATCH_ROOM,
    QUEUED,
    count_blocks,
    fill_uniforms,
    first_end,
    invert,
    invert_together,
    sum_blocks,
    tabulate,
    take_logarithms,
)
from mxsample.ops.random.categorical.cpu.tiles import MOST_TILED_DRAWS, draw_from_tiles, suits_tiles
from mxsample.ops.random.categorical.definition import BLOCK, NARROW, is_usable_total
from mxsample.ops.random.categorical.rules import Sizes, data_name, do_nothing, probability_dtype, reading_as, sizes_of

STREAM = (UINT64, BufferOf(UINT32), INT64)
REALS, GUIDE = BufferOf(FLOAT64), BufferOf(UINT32)

READ_NS = 0.06
"""The time to sum one class."""
_LONGEST_ROW_NS = 20_000_000
# A search takes as long as tabulating so many classes.
_CLASSES_PER_SCAN, _CLASSES_PER_WALK = 16, 4


Draw = Callable[[Array, Array, Array, Stream, TempSpace], Any]
"""Fills the indices and the log-probabilities from the weights, or returns something true if a row is unusable."""


def guide_cells(classes: int, draws: int, classes_per_search: int = _CLASSES_PER_SCAN) -> int:
    """The size of the guide table for a row, or 0 if searching its blocks is quicker."""
    if draws * classes_per_search < classes or draws < 4 or classes >= 2**32:
        return 0
    # More cells mean fewer mispredicted steps, while they fit the cache and are few beside the draws.
    return min(2 * draws, max(classes, min(16 * classes, 8192)))


def is_split(rows: int, row_ns: float) -> bool:
    """Whether the threads should share each row, not take whole rows."""
    return row_ns > _LONGEST_ROW_NS or (rows < get_num_threads() and row_ns > 2 * THREADING_THRESHOLD_NS)


def _draw_rows(
    start: Index, stop: Index, draws: Index, classes: Index, cells: Index, row_size: Index, code: Index,
    get_prob: bool, is_summed: bool, data: Buffer, indices: Buffer, log_probabilities: Buffer,
    ticket: Word, keys: Buffer, keying: Index, all_ends: Buffer, table: Buffer, guide: Buffer,
) -> Index:  # fmt: skip
    """The call's draws from number `start` to `stop`: those of whole rows, or some from a row that `is_summed`.

    Without a table, the rows of a whole batch are summed before any is searched, so that the searches overlap.
    """
    uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
    shares, owners = stack_buffer(np.float64, BATCH), stack_buffer(np.int64, BATCH)
    is_queued, blocks = cells == 0 and classes >= BLOCK and stop - start >= 4, count_blocks(classes)
    number, batch = start // draws, BATCH if cells else QUEUED
    room = 0 if cells or is_summed else blocks + 1
    for first in range(start, stop, batch):
        count, place = min(batch, stop - first), 0
        fill_uniforms(ticket, keys, keying, row_size, first, count, uniforms)
        while place < count:
            row, end = data + number * classes, min(count, (number + 1) * draws - first)
            ends = all_ends + first_end(room, number)
            if first + place == number * draws and not is_summed:
                ends[0] = 0.0
                negative = sum_blocks(np.int64(0), blocks, row, classes, ends, np.bool_(True))
                if negative or not is_usable_total(ends[blocks]):
                    return 1
                if cells:
                    tabulate(row, classes, ends, table, guide, cells)
            if not is_queued:
                invert(row, classes, ends, table, guide, cells, uniforms + place, end - place, picks + place)
            for draw in range(place, end if get_prob or is_queued else 0):
                shares[draw], owners[draw] = ends[blocks], number
            number, place = number + (first + end == (number + 1) * draws), end
        if is_queued:
            invert_together(data, classes, owners, all_ends, room, uniforms, count, picks)
        store_indices(indices, code, first, count, picks)
        if get_prob:
            for draw in range(count):
                shares[draw] = data[owners[draw] * classes + picks[draw]] / shares[draw]
            take_logarithms(shares, count)
            for draw in range(count):
                log_probabilities[first + draw] = shares[draw]
    return 0


def _finish_row(row: Buffer, classes: Index, ends: Buffer, table: Buffer, guide: Buffer, cells: Index) -> Index:
    """Turn the blocks' sums into `ends`, and tabulate."""
    total = ends[0] = 0.0
    for block in range(count_blocks(classes)):
        total = ends[block + 1] + (total if classes > NARROW else 0.0)
        ends[block + 1] = total
    if not is_usable_total(total):
        return 1
    if cells:
        tabulate(row, classes, ends, table, guide, cells)
    return 0


def _row_kernel(real: DType) -> Callable[..., int]:
    arrays = BufferOf(real), CODED, BufferOf(real)
    return compile_kernel(_draw_rows, *[INT64] * 7, BOOL, BOOL, *arrays, *STREAM, REALS, REALS, GUIDE)


def _narrow_rows(sizes: Sizes, real: DType, code: int, get_prob: bool) -> Draw:
    rows, classes, draws, row_size = sizes
    compiled = compile_kernel(draw_from_tiles, *[INT64] * 7, BOOL, CODED, CODED, CODED, *STREAM)
    run = in_parts(compiled, rows, 0.15 * classes + draws * (1.5 + 0.04 * classes + 2 * get_prob), STRIP)
    data_code = CODE_OF_DTYPE[real]

    def draw(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> int:
        return run(classes, draws, row_size, data_code, code, get_prob, data, indices, logs, *stream)

    return draw


def _wide_rows(sizes: Sizes, real: DType, code: int, get_prob: bool) -> Draw:
    rows, classes, draws, row_size = sizes
    cells = guide_cells(classes, draws, _CLASSES_PER_WALK if classes >= BLOCK else _CLASSES_PER_SCAN)
    draw_ns = 3 if cells else 12
    row_ns = classes * (2 if cells else READ_NS) + draws * draw_ns
    summed_rows = 1 if cells or is_split(rows, row_ns) else min(rows, QUEUED)
    ends = summed_rows * (count_blocks(classes) + 1), FLOAT64
    layout = Layout(ends, (classes if cells else 0, FLOAT64), (cells + 2, UINT32))
    compiled, fixed = _row_kernel(real), (draws, classes, cells, row_size, code, get_prob)

    def task(start: int, stop: int, data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> int:
        return compiled(start, stop, *fixed, False, data, indices, logs, *stream, *temp.private(layout))

    if not is_split(rows, row_ns):
        return in_parts(task, rows * draws, (10 + row_ns) / draws, draws)

    add_up = compile_kernel(sum_blocks, INT64, INT64, BufferOf(real), INT64, REALS, BOOL)
    add_up = in_parts(add_up, count_blocks(classes), BLOCK * READ_NS)
    finish = compile_kernel(_finish_row, BufferOf(real), INT64, REALS, REALS, GUIDE, INT64)
    search = in_parts(lambda start, stop, first, *rest: compiled(first + start, first + stop, *rest), draws, draw_ns)

    def share_each_row(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> bool:
        tables = temp.shared(layout)
        for number, row in enumerate(data.reshape(-1, classes)):
            if add_up(row, classes, tables[0], False) or finish(row, classes, *tables, cells):
                return True
            search(number * draws, *fixed, True, data, indices, logs, *stream, *tables)
        return False

    return share_each_row


def categorical(call: Call) -> Kernel:
    name, get_prob = data_name(call.params), call.params.get_prob
    sizes, real = sizes_of(call), probability_dtype(call.inputs[0].dtype)
    if not sizes.rows:
        return do_nothing
    if not sizes.draws:
        return lambda data, *arguments: refusals.check_weights(name, data)
    strategy = _narrow_rows if suits_tiles(sizes) and sizes.draws <= MOST_TILED_DRAWS else _wide_rows
    draw = strategy(sizes, real, CODE_OF_DTYPE[call.output.dtype], get_prob)

    def with_logs(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> None:
        if draw(data, indices, logs, stream, temp):
            draw(refusals.rescaled(np, name, data), indices, logs, stream, temp)

    def without_logs(data: Array, indices: Array, stream: Stream, temp: TempSpace) -> None:
        if draw(data, indices, indices, stream, temp):
            with_logs(data, indices, indices, stream, temp)

    return reading_as(real, call.inputs[0].dtype, with_logs if get_prob else without_logs)
