"""Filtered draws by sorting, in NumPy. They serve while a kernel compiles, which takes several seconds."""

from collections.abc import Callable

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.resources import TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.cpu.inverse import fill_uniforms
from mxsample.ops.random.categorical.cpu.jobs import REALS, Job
from mxsample.ops.random.categorical.definition import INFINITY, is_kept
from mxsample.ops.random.categorical.options import OPTIONS, Filters, filters_of

ROW_NS, CLASS_NS = 40_000, 25


def _kept_weights(logits: Array, peak: float, filters: Filters) -> Array:
    sharpness, count, share, ratio = filters
    ranked = np.sort(logits)[::-1][: int(min(count, logits.size))]
    if share < 1:
        sums = np.exp((ranked - peak) * sharpness).cumsum()
        ranked = ranked[: sums.searchsorted(share * sums[-1]) + 1]
    floor = ranked[-1]
    last = np.flatnonzero(logits == floor)[np.count_nonzero(ranked == floor) - 1]
    kept = is_kept(logits, np.arange(logits.size), floor, last) & (logits >= peak + np.log(ratio) / sharpness)
    return np.exp((logits - peak) * sharpness) * kept


def by_sorting(job: Job) -> Callable[..., int]:
    """The `run` of a Method that draws from logits with replacement, and has no bitmask and no log-probabilities."""

    @np.errstate(all="ignore")
    def run(temp: TempSpace, data: Array, indices: Array, logs: Array, options: Array, *rest: Array) -> int:
        fill, uniforms = compile_kernel(fill_uniforms, *STREAM, INT64, INT64, INT64, REALS), np.empty(job.draws + 1)
        for number, row in enumerate(data.reshape(-1, job.classes)):
            logits = row.astype(FLOAT64)
            if not -INFINITY < (peak := logits.max()) < INFINITY:
                return 1
            filters = filters_of(*options.reshape(-1)[number * job.stride :][: len(OPTIONS)])
            sums = _kept_weights(logits, peak, filters).cumsum()
            fill(*rest[-len(STREAM) :], job.row_size, number * job.draws, job.draws, uniforms)
            indices.reshape(-1, job.draws)[number] = sums.searchsorted(uniforms[:-1] * sums[-1], "right")
        return 0

    return run
