"""Standard noise from the stream of an operator's call, for operators that are not declared as laws."""

import functools
from collections.abc import Callable
from typing import Any

from mxsample.engine.dtypes import FLOATS, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.params import SHAPE, Param
from mxsample.engine.prepare import Call
from mxsample.engine.resources import ROW_KEYS, SHARD_KEY, Stream
from mxsample.engine.spec import spec_of
from mxsample.ops.random.bits.noise import Noise
from mxsample.ops.random.distribution import Distribution
from mxsample.ops.random.drivers.job import Job, runner


@functools.cache
def _last_of(*noises: Noise) -> Distribution:
    """Each noise of a law has a sub-stream of its own, which is what makes them independent."""
    names = numbered("z", len(noises))
    draw = generate_device_function("last_noise", names, [f"return {names[-1]}"])
    return Distribution("noise", "", (), draw, noises, float32=True)


def noise_source(call: Call, *noises: Noise, shape: Any = None, dtype: Any = None) -> Callable[[Stream], Any]:
    """For a compute function: `draw(stream)` gives an array of each noise, or one bare array for one noise.

    The arrays are independent, are on the call's device, and by default have the shape and the dtype of its output.
    A stream always gives the same noise, so ask one source for all that a call needs.
    """
    if not call.op.is_random:
        raise ArgumentError("add resources=[RANDOM] to the operator, so that its kernel gets a stream")
    if not noises or not all(isinstance(noise, Noise) for noise in noises):
        raise ArgumentTypeError(
            "noise_source takes the call, and then some of UNIFORM, CENTRED, EXPONENTIAL and NORMAL"
        )
    shape = call.output.shape if shape is None else Param("shape", SHAPE).parse(shape)
    spec = spec_of(shape, call.output.dtype if dtype is None else as_dtype(dtype), call.output.ctx)
    if spec.dtype not in FLOATS:
        raise ArgumentTypeError(f"the noise would have dtype {spec.dtype}: pass a float dtype to noise_source")
    if call.keying in (ROW_KEYS, SHARD_KEY) and shape[:1] != call.output.shape[:1]:
        raise ArgumentError("key must be one key, of shape (2,), since the noise has other rows than the result")
    call.backend.check_fits(spec)
    fills = [runner(Job(_last_of(*noises[: place + 1]), (), spec)) for place in range(len(noises))]

    def draw(stream: Stream) -> Any:
        arrays = [call.backend.empty(spec.shape, spec.dtype) for _ in fills]
        for fill, array in zip(fills, arrays, strict=True):
            fill(array, stream, call.backend.temp)
        return arrays if len(arrays) > 1 else arrays[0]

    return draw
