"""The pools of draws without replacement, which `definition` builds one draw after another, built by a gpu block.

Each of a few threads takes a run of the draws: first alone, and then again from what the runs before it come to.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.gpu.threads import barrier, block_size, shared_buffer, thread_index
from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine
from mxsample.ops.random.categorical.definition import join_pool, masked_value, weight_of
from mxsample.ops.random.categorical.gpu.rows import ceiling

_MOST_RUNS = 512


@device
def _run_length(draws: Index) -> Index:
    return max(np.int64(math.sqrt(draws)), ceiling(draws, min(block_size(), _MOST_RUNS)), 1)


@functools.cache
def pooling(is_logits: bool) -> tuple[Callable[..., Any], ...]:
    """The device functions `unwind` and `accumulate`. Each starts and ends with a barrier."""

    @device_routine
    def join(value: Real, peak: Real, total: Real, sharpness: Real) -> tuple[Real, Real]:
        return join_pool(value, peak, total, sharpness, is_logits)

    @device_routine
    def ratio(value: Real, peak: Real, sharpness: Real) -> Real:
        return weight_of(value, peak, sharpness, is_logits)

    @device
    def unwind(
        drawn: Buffer, draws: Index, peak: Real, total: Real, sharpness: Real, peaks: Buffer, totals: Buffer
    ) -> None:
        """The pool of each draw, from the values that were drawn and the pool that was not."""
        run_peaks, run_totals = shared_buffer(np.float64, _MOST_RUNS), shared_buffer(np.float64, _MOST_RUNS)
        length = _run_length(draws)
        start = draws - 1 - thread_index() * length
        stop = max(start - length, -1)
        barrier()
        if start >= 0:
            own_peak, own_total = masked_value(is_logits), 0.0
            for draw in range(start, stop, -1):
                own_peak, own_total = join(drawn[draw], own_peak, own_total, sharpness)
            run_peaks[thread_index()] = own_peak
            run_totals[thread_index()] = own_total
        barrier()
        if start >= 0:
            for run in range(thread_index()):
                top = max(peak, run_peaks[run])
                total = total * ratio(peak, top, sharpness) + run_totals[run] * ratio(run_peaks[run], top, sharpness)
                peak = top
            for draw in range(start, stop, -1):
                peak, total = join(drawn[draw], peak, total, sharpness)
                peaks[draw] = peak
                totals[draw] = total
        barrier()

    @device
    def accumulate(head: Buffer, draws: Index, sharpness: Real, peaks: Buffer, totals: Buffer) -> None:
        """Replace each total by the sum of `head / total` up to that draw, relative to that draw's peak."""
        run_sums = shared_buffer(np.float64, _MOST_RUNS)
        length = _run_length(draws)
        begin = thread_index() * length
        end = min(begin + length, draws)
        barrier()
        if begin < end:
            running = 0.0
            for draw in range(begin, end):
                running = running * ratio(peaks[draw], peaks[max(draw - 1, 0)], sharpness) + head[draw] / totals[draw]
                totals[draw] = running
            run_sums[thread_index()] = running
        barrier()
        if 0 < begin < end:
            before = run_sums[0]
            for run in range(1, thread_index()):
                before *= ratio(peaks[(run + 1) * length - 1], peaks[run * length - 1], sharpness)
                before += run_sums[run]
            for draw in range(begin, end):
                totals[draw] += before * ratio(peaks[draw], peaks[begin - 1], sharpness)
        barrier()

    return unwind, accumulate
