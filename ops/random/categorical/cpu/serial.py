"""An unfiltered index draw, or a resampling, as a step of a compiled loop on the cpu."""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.routines import call as call_routine
from mxsample.engine.dtypes import FLOAT64, FLOATS, INT64
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Routine
from mxsample.engine.resources import TICKET
from mxsample.ops.random.bits.philox import join_words
from mxsample.ops.random.categorical.cpu import filtered, plain, resampling
from mxsample.ops.random.categorical.cpu.jobs import Method, signature_of
from mxsample.ops.random.categorical.options import OPTIONS, given_filters
from mxsample.ops.random.categorical.resampling import independent_draws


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


def resampling_routine(call: Call) -> Routine | None:
    if inner := independent_draws(call):
        return routine_of(inner, has_values=False)
    return _routine(call, resampling.method_of(call), (), 0, 1.0) if call.inputs[0].dtype in FLOATS else None
