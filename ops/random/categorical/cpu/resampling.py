"""Systematic, stratified and residual resampling on the cpu: one pass over the weights writes each class's copies."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.dtypes import CODE_OF_DTYPE, INT32
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu.filters import total_of
from mxsample.ops.random.categorical.cpu.inverse import BATCH, BATCH_ROOM, fill_uniforms, invert, tabulate
from mxsample.ops.random.categorical.cpu.jobs import Job, Method, read_job
from mxsample.ops.random.categorical.cpu.opening import opening
from mxsample.ops.random.categorical.cpu.plain import guide_cells
from mxsample.ops.random.categorical.cpu.rows import Law, Space, carve, room_for, weigh, weigh_row
from mxsample.ops.random.categorical.masking import host_rows
from mxsample.ops.random.categorical.resampling import whole_copies
from mxsample.ops.random.categorical.rules import sizes_of

_RUN = 8
_open_row = opening(weigh, has_extras=False)


@device
def _repeat(index: Index, out: Buffer, start: Index, stop: Index, length: Index) -> None:
    """Fill a part of `out`. A few more places may be written, which spares short runs a mispredicted branch."""
    if stop - start <= _RUN and start + _RUN <= length:
        for place in range(_RUN):
            out[start + place] = index
    else:
        for place in range(start, stop):
            out[place] = index


@device
def _spaced(job: Job, first: Index, scale: Real, is_stratified: bool, out: Buffer, stream: Any, space: Space) -> None:
    uniforms, draws, weights = stack_buffer(np.float64, BATCH_ROOM), job.draws, space.weights
    filled, begin, end, running, last = np.int64(0), np.int64(0), np.int64(0), 0.0, job.classes - 1
    while not weights[last] > 0:
        last -= 1
    for index in range(last):
        running += weights[index]
        reach = running * scale
        stratum = min(np.int64(reach), draws - 1)
        if stratum >= end:  # `uniforms` has those of the strata from `begin` to `end`.
            begin, end = (stratum, min(stratum + BATCH, draws)) if is_stratified else (begin, draws)
            fill_uniforms(
                stream[0],
                stream[1],
                stream[2],
                job.row_size,
                first + begin,
                end - begin if is_stratified else 1,
                uniforms,
            )
        stop = stratum + (uniforms[stratum - begin if is_stratified else 0] < reach - stratum)
        _repeat(index, out, filled, stop, draws)
        filled = stop
    _repeat(last, out, filled, draws, draws)


@device
def _residual(job: Job, first: Index, scale: Real, out: Buffer, stream: Any, space: Space) -> None:
    uniforms, draws, weights, filled = stack_buffer(np.float64, BATCH_ROOM), job.draws, space.weights, np.int64(0)
    for index in range(job.classes):
        expected = weights[index] * scale
        copies = whole_copies(expected)
        stop, weights[index] = min(filled + np.int64(copies), draws), max(expected - copies, 0.0)
        _repeat(index, out, filled, stop, draws)
        filled = stop
    if filled < draws:
        total_of(weights, job.classes, space.ends)
        if job.cells:
            tabulate(weights, job.classes, space.ends, space.spare, space.guide, job.cells)
    for begin in range(filled, draws, BATCH):
        count = min(BATCH, draws - begin)
        fill_uniforms(stream[0], stream[1], stream[2], job.row_size, first + begin, count, uniforms)
        invert(weights, job.classes, space.ends, space.spare, space.guide, job.cells, uniforms, count, out + begin)


@functools.cache
def _resampling(method: str, is_int32: bool) -> Any:
    is_residual, is_stratified = method == "residual", method == "stratified"
    index_type = np.int32 if is_int32 else np.int64

    def resample_rows(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, indices: Buffer, unused: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        space, stream = carve(memory, job.classes), (ticket, keys, keying)
        for number in range(start // job.draws, stop // job.draws):
            row, peak = _open_row(job, number, data, keys, memory, space)
            if peak != peak:
                return 1
            weigh_row(row, Law(peak, 1.0, job.is_logits != 0), space.weights)
            scale, first = job.draws / total_of(space.weights, job.classes, space.ends), number * job.draws
            if is_residual:
                _residual(job, first, scale, view(indices, index_type) + first, stream, space)
            else:
                _spaced(job, first, scale, is_stratified, view(indices, index_type) + first, stream, space)
        return 0

    return resample_rows


def method_of(call: Call) -> Method:
    params, (_, classes, draws, row_size) = call.params, sizes_of(call)
    cells = guide_cells(classes, draws // 2) if params.method == "residual" else 0
    job = Job(classes, draws, row_size, CODE_OF_DTYPE[params.dtype], False, cells, params.is_logits)
    source = _resampling(params.method, params.dtype == INT32)
    return Method(source, job, room_for(classes, cells), 100 + 2 * classes + draws, draws)


def resample(call: Call) -> Kernel:
    run = method_of(call).in_parts(call)

    def kernel(data: Array, indices: Array, stream: Stream, temp: TempSpace) -> None:
        if run(temp, data, indices, indices, *stream):
            refusals.check_values("logits" if call.params.is_logits else "weights", host_rows(call, data, None))

    return kernel
