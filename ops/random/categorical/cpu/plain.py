"""The cpu compute function of the plain index draw."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import THREADING_THRESHOLD_NS, get_num_threads, in_parts
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.dtypes import CODE_OF_DTYPE, FLOAT64, FLOATS, INT64, largest_exact_integer
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu.any_dtype import CODED, store_index, store_indices
from mxsample.ops.random.categorical.cpu.inverse import (
    BATCH,
    BATCH_ROOM,
    FINE,
    LARGEST_FINE,
    QUEUED,
    count_blocks,
    fill_uniforms,
    first_end,
    invert,
    invert_together,
    scan,
    sum_blocks,
    tabulate,
    take_logarithms,
)
from mxsample.ops.random.categorical.cpu.jobs import (
    NUMBERS,
    REALS,
    Job,
    Method,
    for_any_length,
    job_of,
    read_job,
    signature_of,
)
from mxsample.ops.random.categorical.cpu.tiles import MOST_TILED_DRAWS, draw_from_tiles, suits_tiles
from mxsample.ops.random.categorical.definition import BLOCK, NARROW, draw_uniform, is_usable_total
from mxsample.ops.random.categorical.rules import data_name, readable_dtype, sizes_of

READ_NS = 0.06
"""The time to sum one class."""
_SHORT_ROW = 1 << 17
_SHORT_ENDS = _SHORT_ROW // BLOCK + 1
_LONGEST_ROW_NS = 20_000_000
# A search takes as long as tabulating so many classes.
_CLASSES_PER_SCAN, _CLASSES_PER_WALK = 16, 4


def guide_cells(classes: int, draws: int, classes_per_search: int = _CLASSES_PER_SCAN) -> int:
    """The size of the guide table for a row, or 0 if searching its blocks is quicker."""
    if draws * classes_per_search < classes or draws < 4 or classes >= 2**32:
        return 0
    if FINE * classes <= min(draws // 2, LARGEST_FINE):
        return FINE * classes
    # More cells mean fewer mispredicted steps, while they fit the cache and are few beside the draws.
    return min(2 * draws, max(classes, min(16 * classes, 8192)))


def is_split(rows: int, row_ns: float) -> bool:
    """Whether the threads should share each row, not take whole rows."""
    return row_ns > _LONGEST_ROW_NS or (rows < get_num_threads() and row_ns > 2 * THREADING_THRESHOLD_NS)


@device
def _carve(memory: Buffer, job: Job) -> tuple[Buffer, Buffer, Buffer]:
    """The table, the guide, and the `ends` of as many rows as are summed at a time."""
    guide = memory + (job.classes if job.cells else 0)
    return memory, view(guide, np.uint32), guide + (job.cells // 2 + 2)


def _draw_rows(
    start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, logs: Buffer,
    ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
) -> Index:  # fmt: skip
    """Without a table, the rows of a whole batch are summed before any is searched, so that the searches overlap."""
    job = read_job(numbers)
    classes, draws, cells, get_prob, is_summed = job.classes, job.draws, job.cells, job.get_prob, job.is_summed
    table, guide, all_ends = _carve(memory, job)
    uniforms, picks = stack_buffer(np.float64, BATCH_ROOM), stack_buffer(np.int64, BATCH)
    shares, owners = stack_buffer(np.float64, BATCH), stack_buffer(np.int64, BATCH)
    is_queued, blocks = cells == 0 and classes >= BLOCK and stop - start >= 4, count_blocks(classes)
    number, batch = start // draws, BATCH if cells else QUEUED
    room = 0 if cells or is_summed else blocks + 1
    for first in range(start, stop, batch):
        count, place = min(batch, stop - first), 0
        fill_uniforms(ticket, keys, keying, job.row_size, first, count, uniforms)
        while place < count:
            own, end = number - job.first_row, min(count, (number + 1) * draws - first)
            row, ends = data + own * classes, all_ends + first_end(room, own)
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
                shares[draw], owners[draw] = ends[blocks], own
            number, place = number + (first + end == (number + 1) * draws), end
        if is_queued:
            invert_together(data, classes, owners, all_ends, room, uniforms, count, picks)
        store_indices(indices, job.index_code, first, count, picks)
        if get_prob:
            for draw in range(count):
                shares[draw] = data[owners[draw] * classes + picks[draw]] / shares[draw]
            take_logarithms(shares, count)
            for draw in range(count):
                logs[first + draw] = shares[draw]
    return 0


def _sum_part(start: Index, stop: Index, numbers: Buffer, row: Buffer, memory: Buffer) -> bool:
    job = read_job(numbers)
    return sum_blocks(start, stop, row, job.classes, _carve(memory, job)[2], np.bool_(False))


def _finish_row(numbers: Buffer, row: Buffer, memory: Buffer) -> Index:
    """Turn the blocks' sums into `ends`, and tabulate."""
    job = read_job(numbers)
    classes, cells = job.classes, job.cells
    table, guide, ends = _carve(memory, job)
    total = ends[0] = 0.0
    for block in range(count_blocks(classes)):
        total = ends[block + 1] + (total if classes > NARROW else 0.0)
        ends[block + 1] = total
    if not is_usable_total(total):
        return 1
    if cells:
        tabulate(row, classes, ends, table, guide, cells)
    return 0


def method_of(call: Call) -> Method:
    sizes, job = sizes_of(call), job_of(call)
    rows, classes, draws, _ = sizes
    if suits_tiles(sizes) and draws <= MOST_TILED_DRAWS:
        row_ns = 0.15 * classes + draws * (1.5 + 0.04 * classes + 2 * job.get_prob)
        return Method(draw_from_tiles, job, 0, row_ns, STRIP * draws)
    cells = guide_cells(classes, draws, _CLASSES_PER_WALK if classes >= BLOCK else _CLASSES_PER_SCAN)
    ends = (1 if cells else min(rows, QUEUED)) * (count_blocks(classes) + 1)
    row_ns = 10 + classes * (2 if cells else READ_NS) + draws * (3 if cells else 12)
    return Method(_draw_rows, job._replace(cells=cells), classes * bool(cells) + cells // 2 + 2 + ends, row_ns, draws)


def _sharing_rows(call: Call, method: Method) -> Callable[..., int]:
    """As `Method.in_parts`, with all threads at work on one row after another."""
    job, dtype, layout = method.job, call.inputs[0].dtype, Layout((method.room, FLOAT64))
    real = readable_dtype(dtype)
    add_up = compile_kernel(_sum_part, INT64, INT64, NUMBERS, BufferOf(real), REALS)
    add_up = in_parts(add_up, count_blocks(job.classes), BLOCK * READ_NS)
    finish = compile_kernel(_finish_row, NUMBERS, BufferOf(real), REALS)
    compiled, draw_ns = compile_kernel(_draw_rows, *signature_of(dtype)), 3 if job.cells else 12
    search = in_parts(
        lambda start, stop, first, *rest: compiled(first + start, first + stop, *rest), job.draws, draw_ns
    )

    def run(temp: TempSpace, data: Array, *arrays: Any) -> int:
        (memory,) = temp.shared(layout)
        for number, given in enumerate(data.reshape(-1, job.classes)):
            own = np.array(job._replace(is_summed=1, first_row=number), INT64), given.astype(real, copy=False)
            if add_up(*own, memory) or finish(*own, memory):
                return 1
            search(number * job.draws, *own, *arrays, memory)
        return 0

    return run


def _with_logs(name: str, run: Callable[..., int]) -> Kernel:
    def kernel(data: Array, indices: Array, logs: Array, stream: Stream, temp: TempSpace) -> None:
        if run(temp, data, indices, logs, *stream):
            run(temp, refusals.rescaled(name, data), indices, logs, *stream)

    return kernel


def _without_logs(name: str, run: Callable[..., int]) -> Kernel:
    def kernel(data: Array, indices: Array, stream: Stream, temp: TempSpace) -> None:
        if run(temp, data, indices, indices, *stream):
            _with_logs(name, run)(data, indices, indices, stream, temp)

    return kernel


def _draw_one(
    classes: Index, code: Index, row: Buffer, index: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> Index:
    ends, blocks = stack_buffer(np.float64, _SHORT_ENDS), count_blocks(classes)
    ends[0] = 0.0
    if sum_blocks(np.int64(0), blocks, row, classes, ends, np.bool_(True)) or not is_usable_total(ends[blocks]):
        return 1
    uniform = draw_uniform(ticket, keys, keying, np.int64(1), np.int64(0))
    store_index(index, code, np.int64(0), scan(row, classes, ends, uniform * ends[blocks]))
    return 0


def _one_index(call: Call, name: str) -> Kernel:
    """A single draw from a short row. The kernel reads the row's length, so that a new length prepares nothing."""
    signature = INT64, INT64, BufferOf(call.inputs[0].dtype), CODED, *STREAM
    compiled, code = compile_kernel(_draw_one, *signature), CODE_OF_DTYPE[call.output.dtype]
    most = min(_SHORT_ROW, largest_exact_integer(call.output.dtype))

    def kernel(row: Array, index: Array, stream: Stream, temp: TempSpace) -> None:
        if compiled(row.size, code, row, index, *stream):
            compiled(row.size, code, refusals.rescaled(name, row), index, *stream)

    def serves(inputs: Sequence[Spec], lengths: Any) -> bool:
        return lengths is None and 0 < inputs[0].size == inputs[0].shape[-1] <= most

    if not call.params.shape and not call.keying:
        vars(kernel)["serves"] = serves
    return kernel


def categorical(call: Call) -> Kernel:
    name, sizes = data_name(call.params), sizes_of(call)
    if not sizes.rows:
        return do_nothing
    if not sizes.draws:
        return lambda data, *arguments: refusals.check_values(name, data)
    is_single = call.output.size == 1 and len(call.outputs) == 1 and call.inputs[0].dtype in FLOATS
    if is_single and sizes.classes <= _SHORT_ROW:
        return _one_index(call, name)
    method = method_of(call)
    is_shared = method.source is _draw_rows and is_split(sizes.rows, method.row_ns)
    kernel_of = functools.partial(_with_logs if call.params.get_prob else _without_logs, name)
    kernel: Any = kernel_of(_sharing_rows(call, method) if is_shared else method.in_parts(call))
    if resized := for_any_length(call, method_of, kernel_of):
        kernel.resized = resized
    return kernel
