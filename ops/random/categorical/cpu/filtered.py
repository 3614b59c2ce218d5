"""The cpu compute functions of the filtered draw and of `filter_probs`: each picks a kernel, and explains a refusal."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import LOOKED_FOR_NS, Compilation, until_compiled
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import with_scratch
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.dtypes import FLOAT64, FLOATS, INT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.kernels.validation import checker
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu import few_draws, filtered_rows, filtered_tiles, stand_in
from mxsample.ops.random.categorical.cpu.filters import ALL_FILTERS
from mxsample.ops.random.categorical.cpu.inverse import BATCH
from mxsample.ops.random.categorical.cpu.jobs import NUMBERS, REALS, WORDS, Job, Method, for_any_length, job_of
from mxsample.ops.random.categorical.cpu.plain import guide_cells
from mxsample.ops.random.categorical.cpu.race import read_shortfall
from mxsample.ops.random.categorical.cpu.rows import EXACT, ROUGH, room_for
from mxsample.ops.random.categorical.cpu.tiles import MOST_TILED_DRAWS, suits_tiles
from mxsample.ops.random.categorical.definition import NARROW, masked_value
from mxsample.ops.random.categorical.masking import host_rows
from mxsample.ops.random.categorical.options import OPTIONS, aligned_shape, given_filters, lowered, mask_stride
from mxsample.ops.random.categorical.raw import raw_logs
from mxsample.ops.random.categorical.rules import data_name, probability_dtype, readable_dtype, sizes_of

EXTRA = REALS, WORDS, REALS, REALS
"""The `extra` arrays of the draws' kernels: the options, the bitmask, the summary and the raw summary."""
_OPTION_COUNT = len(OPTIONS)


@functools.lru_cache(256)
def _number_table(*numbers: Any) -> Array:
    pairs = zip(OPTIONS, numbers, strict=True)
    return np.array([option.neutral if number is None else number for option, number in pairs], FLOAT64)


def option_table(call: Call, batch: tuple[int, ...]) -> tuple[Callable[..., Array], int]:
    """A function from the four options to an array of their checked values, and how far apart its rows are."""
    specs = [call.input(option.param.name) for option in OPTIONS]
    if not any(specs):
        return _number_table, 0

    def reader(column: int, spec: Spec | None) -> Callable[[Any], Any]:
        option = OPTIONS[column]
        if spec is None:
            return lambda number: option.neutral if number is None else number
        check, shape = checker(call, option.param.name, spec, option.domain), aligned_shape(spec.shape, batch)
        leeway = option.leeway(spec.dtype)

        def read(array: Array) -> Array:
            check(array)
            return array.reshape(shape) if leeway == 1 else lowered(array.reshape(shape).astype(FLOAT64), leeway)

        return read

    readers = [reader(*pair) for pair in enumerate(specs)]

    def tabulated(*values: Any) -> Array:
        table = np.empty((*batch, _OPTION_COUNT))
        for column, read in enumerate(readers):
            table[..., column] = read(values[column])
        return table

    return tabulated, _OPTION_COUNT


def check_rows(call: Call, data: Array, bitmask: Array | None) -> None:
    """Refuse the first bad value, or else the first row with no mass."""
    if getattr(call.params, "get_raw_prob", False):
        refusals.check_values(data_name(call.params, masked=False), host_rows(call, data, None))
    refusals.check_values(data_name(call.params), host_rows(call, data, bitmask))


def method_of(call: Call, stride: int = 0) -> Method:
    params, sizes, filters = call.params, sizes_of(call), given_filters(call.params)
    _, classes, draws, _ = sizes
    is_rough = params.is_logits and probability_dtype(call.inputs[0].dtype) != FLOAT64
    job = job_of(call)._replace(
        row_size=sizes.row_size if params.replace else sizes.races,
        is_logits=params.is_logits,
        stride=stride,
        mask_stride=mask_stride(call),
        raw_precision=params.get_raw_prob and (ROUGH if is_rough else EXACT),
    )
    has_extras = params.get_raw_prob or job.mask_stride >= 0
    if suits_tiles(sizes) and (draws <= MOST_TILED_DRAWS or not params.replace) and not has_extras:
        factory = filtered_tiles.with_replacement if params.replace else filtered_tiles.without_replacement
        class_ns = (1.2 if params.replace else 3) + 2 * bool(filters) + 0.08 * draws
        return Method(factory(bool(filters)), job, 0, classes * class_ns + 2 * draws, STRIP * draws)
    if not params.replace:
        source = filtered_rows.without_replacement(bool(filters))
        return Method(source, job, room_for(classes), 300 + 0.6 * classes + 100 * draws, draws)
    if params.is_logits and classes > NARROW and draws <= few_draws.MOST_DRAWS:
        # The commonest calls compile only what they use. All others share one kernel.
        is_lean = filters in ({"top_k"}, {"top_p"}, set()) and not has_extras
        source = few_draws.few_draws(filters if is_lean else ALL_FILTERS, not is_lean)
        return Method(source, job, room_for(classes), 100 + classes * (0.5 if "top_p" in filters else 0.2), draws)
    cells = guide_cells(classes, draws)
    row_ns = 100 + classes * (2 if cells else 0.5) + draws * (3 if cells else 50)
    # Threads share a row's draws only if those far outweigh the row, since each thread works through all of it.
    together = min(draws, 16 * max(classes, BATCH))
    source = filtered_rows.with_replacement(bool(filters))
    return Method(source, job._replace(cells=cells), room_for(classes, cells), row_ns, together)


def _runner(call: Call, method: Method) -> Callable[..., int]:
    """`Method.in_parts`. A call that only wants filtered tokens or distinct classes does not wait for the compiler."""
    params, spec, job = call.params, call.inputs[0], method.job
    can_sort = params.is_logits if given_filters(params) else not params.replace
    if not (can_sort and len(call.outputs) == 1 and job.mask_stride < 0 and spec.dtype in FLOATS):
        return method.in_parts(call, *EXTRA)
    compilation = Compilation(lambda: method.in_parts(call, *EXTRA))
    compilation.after(LOOKED_FOR_NS)
    call_ns = stand_in.cost_ns(spec.size, job.classes, params.replace)
    return until_compiled(stand_in.by_sorting(job, params.replace), call_ns, compilation, lambda run: run)


def sample_filtered(call: Call) -> Kernel:
    params, spec, sizes = call.params, call.inputs[0], sizes_of(call)
    table_of, stride = option_table(call, spec.shape[:-1])
    if not call.output.size:

        def check(data: Array, *arguments: Any) -> None:
            table_of(*arguments[:_OPTION_COUNT])
            check_rows(call, data, arguments[_OPTION_COUNT])
            for summary in arguments[-2 - params.get_prob - params.get_raw_prob : -2]:
                summary[...] = masked_value(params.is_logits), -1, 1, 1

        return check

    fill_raw, summary_place = params.get_raw_prob and raw_logs(call), 2 + (params.get_prob and params.get_raw_prob)

    def refuse(status: int, data: Array, bitmask: Array | None) -> None:
        check_rows(call, data, bitmask)
        raise refusals.too_few_classes(data_name(params), spec.shape, *read_shortfall(status, sizes.draws), sizes.draws)

    def without_logs(run: Callable[..., int]) -> Kernel:
        def kernel(
            data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any, bitmask: Array | None,
            indices: Array, stream: Stream, temp: TempSpace,
        ) -> None:  # fmt: skip
            table, words = table_of(temperature, top_k, top_p, min_p), data if bitmask is None else bitmask
            if status := run(temp, data, indices, indices, table, words, indices, indices, *stream):
                refuse(status, data, bitmask)

        return kernel

    def with_logs(run: Callable[..., int]) -> Kernel:
        def kernel(data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any, bitmask: Any, *rest: Any) -> None:
            table, words = table_of(temperature, top_k, top_p, min_p), data if bitmask is None else bitmask
            if status := run(rest[-1], data, rest[0], rest[1], table, words, rest[summary_place], rest[-3], *rest[-2]):
                refuse(status, data, bitmask)
            if fill_raw:
                fill_raw(data, rest[0], rest[-3], rest[summary_place - 1])

        return kernel

    kernel_of = with_logs if len(call.outputs) > 1 else without_logs
    result: Any = kernel_of(_runner(call, method_of(call, stride)))
    if params.replace and not fill_raw and (resized := for_any_length(call, method_of, kernel_of, *EXTRA)):
        result.resized = resized
    return result


def row_job(call: Call, stride: int) -> Job:
    """For a kernel that only filters the rows of the call's first input."""
    classes, is_logits = call.inputs[0].shape[-1], call.params.is_logits
    return Job(classes, 1, 1, 0, 0, is_logits=is_logits, stride=stride, mask_stride=mask_stride(call))


def filter_probs(call: Call) -> Kernel:
    spec, real = call.inputs[0], readable_dtype(call.inputs[0].dtype)
    table_of, stride = option_table(call, spec.shape[:-1])
    job = row_job(call, stride)
    arrays = BufferOf(real), BufferOf(call.output.dtype), REALS, WORDS, REALS
    compiled = compile_kernel(filtered_rows.fill_probabilities, INT64, INT64, NUMBERS, *arrays)
    rows = spec.size // job.classes
    run = with_scratch(compiled, rows, 100 + job.classes, 1, room_for(job.classes), np.array(job, INT64))

    def kernel(data: Array, *arguments: Any) -> None:
        *options, bitmask, out, temp = arguments
        if run(temp, data.astype(real, copy=False), out, table_of(*options), data if bitmask is None else bitmask):
            check_rows(call, data, bitmask)

    return kernel
