"""The raw log-probabilities of draws: those under the row as it was given, before any temperature, mask or filter."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BFLOAT16, BOOL, FLOAT64, INT64
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import SUMMARY_SIZE
from mxsample.ops.random.categorical.masking import numbers_dtype, reading
from mxsample.ops.random.categorical.rules import probability_dtype, sizes_of


@functools.cache
def _raw_log(is_bfloat16: bool) -> Callable[..., None]:
    read = reading(is_bfloat16)

    @device
    def raw_log(
        number: Index, data: Buffer, indices: Buffer, summary: Buffer, logs: Buffer,
        classes: Index, draws: Index, is_logits: bool,
    ) -> None:  # fmt: skip
        row, drawn = number // draws, np.float64(indices[number])
        if 0 <= drawn < classes:  # A gpu goes on after a refusal, which leaves a row's indices unwritten.
            value, peak = read(data, row * classes + np.int64(drawn)), summary[row * SUMMARY_SIZE + 2]
            score = value - peak if is_logits else math.log(value) - math.log(peak)
            logs[number] = score - math.log(summary[row * SUMMARY_SIZE + 3])

    return raw_log


def raw_logs(call: Call) -> Callable[..., Any]:
    """`fill(data, indices, raw_summary, logs)`, on either device."""
    spec, (_, classes, draws, _) = call.inputs[0], sizes_of(call)
    given = numbers_dtype(spec)
    arrays = map(BufferOf, (given, call.output.dtype, FLOAT64, probability_dtype(spec.dtype)))
    run = for_each(call, _raw_log(spec.dtype == BFLOAT16), call.output.size, 20, *arrays, INT64, INT64, BOOL)

    def fill(data: Array, indices: Array, summary: Array, logs: Array) -> None:
        run(data.view(given), indices, summary, logs, classes, draws, call.params.is_logits)

    return fill
