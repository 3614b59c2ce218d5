"""Checking every element of an array on the device."""

import functools
from collections.abc import Callable
from typing import Any

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real
from mxsample.engine.spec import Array, Spec


@functools.cache
def _kernel(accepts: Callable[..., Any]) -> Callable[..., None]:
    def validate(data: Buffer, size: Index, low: Real, high: Real, flag: Buffer, reason: Index) -> None:
        for position in range(grid_index(), size, grid_stride()):
            if not accepts(data[position], low, high):
                refuse(flag, reason, position, data[position])

    return validate


def validator(accepts: Callable[..., Any], spec: Spec, reason: int = 0) -> Callable[..., None]:
    """`check(array, flag, low, high)`, which refuses the first element that the device function `accepts` does not.

    It is called as `accepts(element, low, high)`, with two float64 bounds that it may ignore.
    """
    launch = compile_kernel(_kernel(accepts), BufferOf(spec.dtype), INT64, FLOAT64, FLOAT64, FLAG, INT64)
    blocks = blocks_for(spec.size)

    def check(array: Array, flag: Array, low: float = 0.0, high: float = 0.0) -> None:
        launch(blocks, THREADS, array, spec.size, low, high, flag, reason)

    return check
