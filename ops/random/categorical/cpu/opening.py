"""The first steps with a row in a cpu kernel: its raw total, its bitmask and its peak."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import prefetch, view
from mxsample.engine.kernels.language import Buffer, Index, Real, device, device_routine
from mxsample.ops.random.bits.philox import join_words
from mxsample.ops.random.categorical.cpu.blocks import copy_lanes
from mxsample.ops.random.categorical.cpu.inverse import AHEAD
from mxsample.ops.random.categorical.cpu.jobs import Job
from mxsample.ops.random.categorical.cpu.rows import Law, Row, Space, survey
from mxsample.ops.random.categorical.cpu.whole_rows import weighing
from mxsample.ops.random.categorical.definition import BLOCK, SUMMARY_SIZE, masked_value


@device
def summarise(summary: Buffer, number: Index, floor: Real, last: Index, peak: Real, total: Real) -> None:
    own = summary + number * SUMMARY_SIZE
    own[0], own[1], own[2], own[3] = floor, last, peak, total


@device_routine
def _masked(row: Row, is_logits: bool, words: Buffer, space: Space) -> Row:
    """A copy of the row, in the task's own cache, in which the classes that the words forbid are masked."""
    copy, whole = view(space.masked_row, row.data), row.classes & -BLOCK
    for first in range(0, whole, BLOCK):
        copy_lanes(row.data + first, join_words(words[first >> 5], words[(first >> 5) + 1]), is_logits, copy + first)
        prefetch(row.data + first + AHEAD * BLOCK, BLOCK)
    for index in range(whole, row.classes):
        copy[index] = row.data[index] if np.int64(words[index >> 5]) >> (index & 31) & 1 else masked_value(is_logits)
    return Row(copy, row.tail, row.classes)


@functools.cache
def opening(weigh: Callable[..., None], has_extras: bool = True) -> Callable[..., Any]:
    """The device function below, with one of `rows`' weighings. The extras are the bitmask and the raw total."""
    weigh_blocks = weighing(weigh)

    @device
    def open_row(
        job: Job, number: Index, data: Buffer, bitmask: Buffer, raw_summary: Buffer, space: Space
    ) -> tuple[Row, Real]:
        """The surveyed row of that number, and its peak, which is NaN if the row must be refused."""
        is_logits, peak = job.is_logits != 0, 0.0
        row = Row(data + (number - job.first_row) * job.classes, view(space.tail, data), job.classes)
        if job.raw_precision or job.mask_stride < 0:
            peak = survey(row, is_logits, space.tops)
        if has_extras and peak == peak:
            if job.raw_precision:
                total = weigh_blocks(
                    row, Law(peak, 1.0, is_logits), masked_value(is_logits), job.raw_precision, np.bool_(False), space
                )
                summarise(raw_summary, number, masked_value(is_logits), np.int64(-1), peak, total)
            if job.mask_stride >= 0:
                row = _masked(row, is_logits, bitmask + number * job.mask_stride, space)
                peak = survey(row, is_logits, space.tops)
        return row, peak

    return open_row
