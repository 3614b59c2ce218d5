"""Filtered or distinct draws by sorting, in NumPy. They serve during the seconds that a kernel takes to compile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, Index, Real, Word
from mxsample.engine.resources import TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.categorical.cpu.inverse import fill_uniforms
from mxsample.ops.random.categorical.cpu.jobs import NUMBERS, REALS, Job
from mxsample.ops.random.categorical.cpu.race import shortfall
from mxsample.ops.random.categorical.definition import (
    INFINITY,
    is_kept,
    leading_byte,
    masked_value,
    race_key,
    race_time,
    score_of,
)
from mxsample.ops.random.categorical.options import OPTIONS, Filters, filters_of

_ROW_NS, _CLASS_NS, _RACE_FACTOR = 40_000, 25, 4


def cost_ns(size: int, classes: int, replace: bool) -> float:
    return size * (_CLASS_NS + _ROW_NS / classes) * (1 if replace else _RACE_FACTOR)


def _kept(logits: Array, peak: float, filters: Filters) -> Array:
    sharpness, count, share, ratio = filters
    ranked = np.sort(logits)[::-1][: int(min(count, logits.size))]
    if share < 1:
        sums = np.exp((ranked - peak) * sharpness).cumsum()
        ranked = ranked[: sums.searchsorted(share * sums[-1]) + 1]
    floor = ranked[-1]
    last = np.flatnonzero(logits == floor)[np.count_nonzero(ranked == floor) - 1]
    return is_kept(logits, np.arange(logits.size), floor, last) & (logits >= peak + np.log(ratio) / sharpness)


def _time_race(
    ticket: Word, keys: Buffer, keying: Index, row_size: Index, number: Index, is_logits: Index, peak: Real,
    sharpness: Real, count: Index, members: Buffer, values: Buffer, times: Buffer,
) -> None:  # fmt: skip
    """Write the members' times, and replace their values by their keys."""
    key, race = locate(ticket, keys, keying, row_size, number)
    for place in range(count):
        times[place] = race_time(key, race, members[place], leading_byte(key, race, members[place]))
        values[place] = race_key(score_of(values[place], peak, sharpness, is_logits != 0), times[place])


def _winners(job: Job, number: int, row: Array, kept: Array, peak: float, sharpness: float, *stream: Any) -> Array:
    members = np.flatnonzero(kept & (row > masked_value(job.is_logits))).astype(INT64)
    keys, times = row[members], np.empty(members.size)
    fill = compile_kernel(_time_race, *STREAM, *[INT64] * 3, FLOAT64, FLOAT64, INT64, NUMBERS, REALS, REALS)
    fill(*stream, job.row_size, number, job.is_logits, peak, sharpness, members.size, members, keys, times)
    return members[np.lexsort((times, -keys))[: job.draws]]


def _inverted(job: Job, number: int, row: Array, kept: Array, peak: float, sharpness: float, *stream: Any) -> Array:
    sums, uniforms = (np.exp((row - peak) * sharpness) * kept).cumsum(), np.empty(job.draws + 1)
    fill = compile_kernel(fill_uniforms, *STREAM, INT64, INT64, INT64, REALS)
    fill(*stream, job.row_size, number * job.draws, job.draws, uniforms)
    return sums.searchsorted(uniforms[:-1] * sums[-1], "right")


def by_sorting(job: Job, replace: bool) -> Callable[..., int]:
    """The `run` of a Method with no bitmask and no log-probabilities. Weights only race, and with no filters."""
    draw, masked = _inverted if replace else _winners, masked_value(job.is_logits)

    @np.errstate(all="ignore")
    def run(temp: TempSpace, data: Array, indices: Array, logs: Array, options: Array, *rest: Array) -> int:
        for number, given in enumerate(data.reshape(-1, job.classes)):
            row = given.astype(FLOAT64)
            if not masked < (peak := row.max()) < INFINITY or row.min() < masked:
                return 1
            filters = filters_of(*options.reshape(-1)[number * job.stride :][: len(OPTIONS)])
            drawn = draw(job, number, row, _kept(row, peak, filters), peak, filters[0], *rest[-len(STREAM) :])
            if drawn.size < job.draws:
                return shortfall(number, job.draws, drawn.size)
            indices.reshape(-1, job.draws)[number] = drawn
        return 0

    return run
