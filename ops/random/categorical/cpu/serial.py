"""An unfiltered index draw as a step of another cpu kernel, such as a compiled loop."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mxsample.engine.cpu.compiler import compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.routines import call as call_routine
from mxsample.engine.dtypes import FLOAT64, FLOATS, INT64
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.cpu import filtered, plain
from mxsample.ops.random.categorical.cpu.jobs import signature_of
from mxsample.ops.random.categorical.options import OPTIONS, given_filters

_NEUTRAL = tuple(option.neutral for option in OPTIONS)
_OPTION_COUNT = len(OPTIONS)


class SerialDraw(NamedTuple):
    draw: Callable[..., Index]
    """The device function `(numbers, data, temperature, key, indices, logs, summary, scratch)`.

    `key` is the call's Philox key, and `temperature` a checked number. Any buffer may stand for an output that the call
    lacks. It returns 0, or else the operator's own kernel must make this call: it refuses it, or rescales the weights.
    """
    numbers: Array
    """Int64s that hold an address of this process, so that a kernel must get them as an argument."""
    scratch_bytes: int


@device
def _draw_plain(
    numbers: Buffer, data: Buffer, temperature: Real, key: Word, indices: Buffer, logs: Buffer, summary: Buffer,
    scratch: Buffer,
) -> Index:  # fmt: skip
    start, stream = (np.int64(0), numbers[1], numbers + 2, data, indices, logs), (key, numbers, np.int64(TICKET))
    return call_routine(numbers[0], start + stream + (scratch,))


@device
def _draw_filtered(
    numbers: Buffer, data: Buffer, temperature: Real, key: Word, indices: Buffer, logs: Buffer, summary: Buffer,
    scratch: Buffer,
) -> Index:  # fmt: skip
    options = stack_buffer(np.float64, _OPTION_COUNT)
    options[0], options[1], options[2], options[3] = temperature, _NEUTRAL[1], _NEUTRAL[2], _NEUTRAL[3]
    start, stream = (np.int64(0), numbers[1], numbers + 2, data, indices, logs), (key, numbers, np.int64(TICKET))
    return call_routine(numbers[0], start + (options, numbers, summary, summary) + stream + (scratch,))  # noqa: RUF005


def serial_draw(call: Call) -> SerialDraw | None:
    """For a call of `_sample_categorical` or `_sample_filtered`, or None unless it is one that can be made so."""
    data, is_plain = call.inputs[0], call.op.name == "_sample_categorical"
    if len(call.inputs) > 1 or data.dtype not in FLOATS or not call.output.size:
        return None
    if not is_plain and (given_filters(call.params) or call.params.get_raw_prob):
        return None
    method, extra = (plain.method_of(call), ()) if is_plain else (filtered.method_of(call), filtered.EXTRA)
    address = compile_routine(method.source, *signature_of(data.dtype, *extra))
    numbers = np.array([address, call.output.size, *method.job], INT64)
    return SerialDraw(_draw_plain if is_plain else _draw_filtered, numbers, method.room * FLOAT64.itemsize)
