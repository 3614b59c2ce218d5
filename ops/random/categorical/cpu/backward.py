"""The cpu compute functions of the gradients of the index draws."""

from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import with_scratch
from mxsample.engine.dtypes import BOOL, CODE_OF_DTYPE, FLOAT64, INT64
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, device_routine
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.resources import TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu.any_dtype import CODED, load_index
from mxsample.ops.random.categorical.cpu.filtered import option_table
from mxsample.ops.random.categorical.cpu.filters import total_of
from mxsample.ops.random.categorical.cpu.inverse import count_blocks, sum_blocks
from mxsample.ops.random.categorical.cpu.jobs import NUMBERS, REALS, Job, read_job
from mxsample.ops.random.categorical.cpu.plain import READ_NS
from mxsample.ops.random.categorical.cpu.race import unwind
from mxsample.ops.random.categorical.cpu.rows import Law, Space, carve, room_for, rounded_up, score, weigh, widen
from mxsample.ops.random.categorical.definition import (
    SUMMARY_SIZE,
    is_kept,
    sharpness_of,
    slope_of,
    sum_tolerance,
    weight_of,
)
from mxsample.ops.random.categorical.rules import check_distinct_draws


def _scatter_gradient(
    start: Index, stop: Index, classes: Index, draws: Index, code: Index, tolerance: Real,
    head: Buffer, data: Buffer, indices: Buffer, gradient: Buffer, memory: Buffer,
) -> Index:  # fmt: skip
    blocks, sums, ends = count_blocks(classes), memory, memory + classes
    for number in range(start, stop):
        row, result, first = data + number * classes, gradient + number * classes, number * draws
        sum_blocks(np.int64(0), blocks, row, classes, ends, np.bool_(True))
        if not abs(ends[blocks] - 1) <= tolerance:
            return 1
        for index in range(classes):
            result[index] = 0
        # A class's draws are added up in float64 and divided once. Only the drawn elements of `sums` are touched.
        for draw in range(first, first + draws):
            index = load_index(indices, code, draw, classes)
            if index < 0:
                return 1
            sums[index] = 0.0
        for draw in range(first, first + draws):
            index = load_index(indices, code, draw, classes)
            sums[index] += head[draw]
            result[index] = sums[index] / row[index]
    return 0


def backward_categorical(call: Call) -> Kernel:
    real, classes = call.output.dtype, call.output.shape[-1]
    rows = call.output.size // classes
    if not rows:
        return do_nothing
    draws, code, tolerance = call.inputs[2].size // rows, CODE_OF_DTYPE[call.inputs[2].dtype], sum_tolerance(real)
    reals = BufferOf(real)
    compiled = compile_kernel(_scatter_gradient, *[INT64] * 5, FLOAT64, reals, reals, CODED, reals, REALS)
    row_ns, room = 10 + 3 * READ_NS * classes + 5 * draws, count_blocks(classes) + 1 + classes
    run = with_scratch(compiled, rows, row_ns, 1, room, classes, draws, code, tolerance)

    def kernel(head: Array, data: Array, indices: Array, gradient: Array, temp: TempSpace) -> None:
        if run(temp, head, data, indices, gradient):
            refusals.check_draws(indices, classes)
            raise refusals.first_unnormalised(data)

    return kernel


@device_routine
def _weight(value: Real, peak: Real, law: Law) -> Real:
    return weight_of(value, peak, law.sharpness, law.is_logits)


@device
def _through_race(head: Buffer, draws: Index, total: Real, law: Law, space: Space) -> Real:
    """Put the derivative by each drawn class's score in `spare`. Returns the factor of the other classes' weights.

    A class takes part in the normaliser of every draw up to its own. `pull` is the sum of `head / total` over the draws
    so far, for weights that are relative to the peak of the latest pool.
    """
    drawn, peaks, totals = space.spare, space.weights, space.spare_weights
    for draw in range(draws):
        drawn[draw] = space.values[space.members[draw]]
    unwind(drawn, draws, law.peak, total, law, peaks, totals)
    pull, peak = 0.0, peaks[0]
    for draw in range(draws):
        pull = pull * _weight(peaks[draw], peak, law) + head[draw] / totals[draw]
        peak = peaks[draw]
        drawn[draw] = head[draw] - pull * _weight(drawn[draw], peak, law)
    return pull * _weight(law.peak, peak, law)


def _filtered_gradient(
    start: Index, stop: Index, numbers: Buffer, replace: bool, heads: Buffer, data: Buffer, indices: Buffer,
    summaries: Buffer, options: Buffer, gradient: Buffer, temperature_gradient: Buffer, memory: Buffer,
) -> Index:  # fmt: skip
    job = read_job(numbers)
    classes, draws, code, stride, is_logits = job.classes, job.draws, job.index_code, job.stride, job.is_logits != 0
    space = carve(memory, classes)
    values, by_score = space.values, space.weights
    for number in range(start, stop):
        head, summary, result = heads + number * draws, summaries + number * SUMMARY_SIZE, gradient + number * classes
        floor, last, total = summary[0], np.int64(summary[1]), summary[3]
        law = Law(summary[2], sharpness_of(options[number * stride]), is_logits)
        widen(data + number * classes, classes, values)
        pull = 0.0
        for draw in range(draws):
            index = load_index(indices, code, number * draws + draw, classes)
            if index < 0:
                return 1
            space.members[0 if replace else draw] = index
            pull += head[draw]
        pull = pull / total if replace or not draws else _through_race(head, draws, total, law, space)
        weigh(values, classes, law, by_score)
        for index in range(rounded_up(classes)):
            share = -pull * by_score[index]
            by_score[index] = share if is_kept(values[index], index, floor, last) else 0.0
        for draw in range(draws):
            index = load_index(indices, code, number * draws + draw, classes)
            by_score[index] = by_score[index] + head[draw] if replace else space.spare[draw]
        if is_logits:
            for index in range(classes):
                result[index] = by_score[index] * slope_of(values[index], law.sharpness, True)
        else:
            for index in range(classes):
                product = by_score[index] * slope_of(values[index], law.sharpness, False)
                result[index] = product if by_score[index] != 0 else 0.0
        temperature_gradient[number] = 0.0
        if stride and draws:
            first = load_index(indices, code, number * draws, classes)
            score(values, classes, Law(values[first], law.sharpness, is_logits))
            for index in range(rounded_up(classes)):
                values[index] *= by_score[index]
            temperature_gradient[number] = -law.sharpness * total_of(values, classes, space.ends)
    return 0


def backward_filtered(call: Call) -> Kernel:
    params, real, (*batch, classes) = call.params, call.output.dtype, call.output.shape
    rows, reals = call.output.size // classes, BufferOf(real)
    draws, code = call.inputs[2].size // max(rows, 1), CODE_OF_DTYPE[call.inputs[2].dtype]
    if not params.replace:
        check_distinct_draws(draws, classes)
    table_of, stride = option_table(call, tuple(batch))
    signature = INT64, INT64, NUMBERS, BOOL, reals, reals, CODED, REALS, REALS, reals, REALS, REALS
    job = Job(classes, draws, 0, code, True, is_logits=params.is_logits, stride=stride)
    compiled, row_ns = (
        compile_kernel(_filtered_gradient, *signature),
        50 + classes + draws * (5 if params.replace else 60),
    )
    run = with_scratch(compiled, rows, row_ns, 1, room_for(classes), np.array(job, INT64), params.replace)

    def kernel(
        head: Array, data: Array, indices: Array, summary: Array, temperature: Any,
        gradient: Array, temperature_gradient: Array, temp: TempSpace,
    ) -> None:  # fmt: skip
        options = table_of(temperature, None, None, None)
        if run(temp, head, data, indices, summary, options, gradient, temperature_gradient):
            refusals.check_draws(indices, classes)

    return kernel
