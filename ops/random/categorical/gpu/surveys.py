"""The first look at a row, or at one span of it, by a block."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.gpu.block import block_max, block_min, block_sum
from mxsample.engine.gpu.threads import WARP, block_size, shared_buffer, thread_index
from mxsample.engine.kernels.language import Buffer, Index, Real, device
from mxsample.ops.random.categorical.definition import INFINITY, masked_value
from mxsample.ops.random.categorical.gpu.rows import sweeping

Survey = tuple[Real, Real, Real]
"""Of the classes that are not masked: the greatest value (infinite if any is invalid), the least, and their number."""
SURVEY_SIZE = 3


@device
def _combine(peak: Real, least: Real, count: Index) -> Survey:
    reals, counts = shared_buffer(np.float64, WARP), shared_buffer(np.int64, WARP)
    greatest = block_max(peak, reals)
    return greatest, block_min(least, reals), np.float64(block_sum(count, counts))


@functools.cache
def surveying(is_logits: bool, real: Any) -> Callable[..., Any]:
    """The device function `(row, begin, end)`, which reads values as the type `real` and returns a Survey."""
    masked, infinity = real(masked_value(is_logits)), real(INFINITY)

    @device
    def include(value: Real, index: Index, state: Any, context: Index) -> Any:
        peak, least, count = state
        if value == masked:
            return state
        return max(peak, value) if value > masked else infinity, min(least, value), count + 1

    include_all = sweeping(include, real)

    @device
    def survey_of(row: Buffer, begin: Index, end: Index) -> Survey:
        peak, least, count = include_all(row, begin, end, thread_index(), block_size(), (-infinity, infinity, 0), 0)
        return _combine(np.float64(peak), np.float64(least), count)

    return survey_of


@device
def join_spans(surveys: Buffer, row: Index, spans: Index) -> Survey:
    """A row's survey, from those of its spans."""
    peak, least, count = -INFINITY, INFINITY, np.int64(0)
    for span in range(row * spans + thread_index(), (row + 1) * spans, block_size()):
        peak = max(peak, surveys[SURVEY_SIZE * span])
        least = min(least, surveys[SURVEY_SIZE * span + 1])
        count += np.int64(surveys[SURVEY_SIZE * span + 2])
    return _combine(peak, least, count)
