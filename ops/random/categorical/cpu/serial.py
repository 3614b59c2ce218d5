"""Unfiltered index draws and resamplings, in the forms that generated kernels and compiled loops call on the cpu."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.routines import call as call_routine
from mxsample.engine.dtypes import FLOAT64, FLOATS, INT64, UINT64
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.regions.cpu import CpuSource
from mxsample.engine.regions.summation import TILE
from mxsample.engine.regions.terms import Routine
from mxsample.engine.resources import TICKET
from mxsample.ops.random.bits.philox import join_words
from mxsample.ops.random.categorical.cpu import filtered, plain, resampling
from mxsample.ops.random.categorical.cpu.inverse import (
    BATCH,
    BATCH_ROOM,
    FINE,
    LARGEST_FINE,
    count_blocks,
    fill_uniforms,
    look_up,
    sum_blocks,
    tabulate,
)
from mxsample.ops.random.categorical.cpu.jobs import Method, signature_of
from mxsample.ops.random.categorical.definition import is_usable_total
from mxsample.ops.random.categorical.options import OPTIONS, given_filters
from mxsample.ops.random.categorical.resampling import independent_draws
from mxsample.ops.tensor.positions import any_outside

_SMALL_GUIDE = 256


@functools.cache
def _caller(values: int, gets_prob: bool, is_plain: bool) -> Any:
    """`numbers` holds the address of the draw's kernel, its number of draws, and its job."""
    logs, summary = ("logs", "summary") if gets_prob else ("indices", "scratch")
    outputs = ["indices", *["logs", "summary"][: gets_prob * (1 if is_plain else 2)]]
    body = [f"options = stack_buffer(np.float64, {len(OPTIONS)})", "options[0] = temperature"]
    body += [f"options[{place}] = {float(option.neutral)!r}" for place, option in enumerate(OPTIONS) if place]
    extra = "" if is_plain else f"options, numbers, {summary}, {summary}, "
    given = f"np.int64(0), numbers[1], numbers + 2, data, indices, {logs}, {extra}"
    body.append(f"return call(numbers[0], ({given}join_words(key[0], key[1]), numbers, np.int64({TICKET}), scratch))")
    arguments = ["numbers", "temperature", "data", *numbered("value", values), *outputs, "key", "scratch"]
    scope = {"stack_buffer": stack_buffer, "call": call_routine, "join_words": join_words, "inf": math.inf}
    return generate_device_function("draw_indices", arguments, body, **scope)


def _routine(call: Call, method: Method, extra: tuple[BufferOf, ...], values: int, temperature: float) -> Routine:
    def numbers() -> np.ndarray:
        address = compile_routine(method.source, *signature_of(call.inputs[0].dtype, *extra))
        return np.array([address, call.output.size, *method.job], INT64)

    caller = _caller(values, len(call.outputs) > 1, not extra)
    return Routine(caller, [numbers, temperature], FLOAT64, True, max(method.room, 1) * FLOAT64.itemsize)


def routine_of(call: Call, has_values: bool = True) -> Routine | None:
    """For a call of `_sample_categorical` or `_sample_filtered`, or None unless it is one that can be made so."""
    params = call.params
    if len(call.inputs) > 1 or call.inputs[0].dtype not in FLOATS or not call.output.size:
        return None
    if call.op.name == "_sample_categorical":
        return _routine(call, plain.method_of(call), (), 0, 1.0)
    temperature = 1.0 if params.temperature is None else float(params.temperature)
    if given_filters(params) or params.get_raw_prob or not 0 < temperature < math.inf:
        return None
    return _routine(call, filtered.method_of(call), filtered.EXTRA, len(call.op.value_params) * has_values, temperature)


def _uniforms(key: Word, first: Index, count: Index, uniforms: Buffer) -> Index:
    fill_uniforms(key, view(uniforms, np.uint32), np.int64(TICKET), count, first, count, uniforms)
    return 0


def _uniforms_routine() -> int:
    return compile_routine(_uniforms, UINT64, INT64, INT64, BufferOf(FLOAT64))


def write_uniforms(source: CpuSource, arguments: Sequence[str], varies: Any) -> tuple[list[str], str]:
    """For a generated kernel: the uniforms of a tile of draws, from the key that is the one argument."""
    tile, routine = source.buffer(FLOAT64, TILE + 1), source.number(_uniforms_routine())
    return [source.applied(call_routine, routine, f"({arguments[0]}, first, count, {tile})")], tile


@device
def _draw_from_table(
    fill: Index, rows: Index, classes: Index, cells: Index, draws: Index,
    table: Buffer, chosen: Buffer, indices: Buffer, key: Buffer, scratch: Buffer,
) -> bool:  # fmt: skip
    """A row is tabulated when it is first chosen. Until then its total, at the start of `scratch`, is 0."""
    uniforms, totals, blocks = stack_buffer(np.float64, BATCH_ROOM), view(scratch, np.float64), count_blocks(classes)
    densities, ends = totals + rows, totals + 2 * rows
    sums = ends + (blocks + 1)
    guides = view(sums + rows * classes, np.uint32)
    if any_outside(chosen, draws, rows):
        return True
    for first in range(0, draws, BATCH):
        call_routine(fill, (join_words(key[0], key[1]), first, min(BATCH, draws - first), uniforms))
        for draw in range(first, min(first + BATCH, draws)):
            row = np.int64(chosen[draw])
            own, guide = sums + row * classes, guides + row * (cells + 2)
            if totals[row] == 0:
                weights, ends[0] = table + row * classes, 0.0
                negative = sum_blocks(np.int64(0), blocks, weights, np.int64(classes), ends, np.bool_(True))
                if negative or not is_usable_total(ends[blocks]):
                    return True
                tabulate(weights, np.int64(classes), ends, own, guide, np.int64(cells))
                totals[row], densities[row] = ends[blocks], cells / ends[blocks]
            target = uniforms[draw - first] * totals[row]
            indices[draw] = look_up(own, guide, densities[row], target, cells >= FINE * classes)
    return False


def table_routine(rows: int, classes: int, draws: int, steps: int) -> Routine:
    """For `(table, chosen, indices)`: one draw from each chosen row, of a table that no step of the loop changes."""
    is_fine = FINE * classes * rows <= min(draws * steps, LARGEST_FINE)
    cells = FINE * classes if is_fine else max(classes, min(16 * classes, _SMALL_GUIDE))
    room = FLOAT64.itemsize * (rows * (classes + cells // 2 + 4) + count_blocks(classes) + 1)
    constants = [_uniforms_routine, rows, classes, cells, draws]
    return Routine(_draw_from_table, constants, FLOAT64, True, room, FLOAT64.itemsize * rows, 4 * draws)


def resampling_routine(call: Call) -> Routine | None:
    if inner := independent_draws(call):
        return routine_of(inner, has_values=False)
    return _routine(call, resampling.method_of(call), (), 0, 1.0) if call.inputs[0].dtype in FLOATS else None
