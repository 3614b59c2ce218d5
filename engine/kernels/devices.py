"""Loading the code of one device, and what the signatures of both devices' kernels share."""

import functools
import importlib
import math
from typing import Any

import numpy as np

from mxsample.engine.context import Context
from mxsample.engine.dtypes import INT64, UINT32, UINT64, DType
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.spec import Spec

STREAM = (UINT64, BufferOf(UINT32), INT64)
"""A Stream in a kernel's signature."""


@functools.cache
def on_device(ctx: Context, package: str | None, module: str) -> Any:
    """The module `<package>.cpu.<module>` or `<package>.gpu.<module>`. It is loaded late, as it needs Numba or CuPy."""
    return importlib.import_module(f"{package}.{'gpu' if ctx.device_type == 'gpu' else 'cpu'}.{module}")


def row_size_of(output: Spec, trailing_axes: int = 0) -> int:
    """The number of draws for each index of the first axis, where a draw fills the trailing axes."""
    return max(math.prod(output.shape[1 : output.ndim - trailing_axes]), 1)


def bits_of(dtype: DType) -> BufferOf:
    """In the signature of a cpu kernel that only moves elements or adds integers, so that one serves a whole width."""
    return BufferOf(np.dtype(f"u{dtype.itemsize}"))


def record_of(*names: str, **others: DType) -> DType:
    """A structure of int64s and of other fields. A cpu kernel takes an array of them, and reads `records[0].name`."""
    return np.dtype([*((name, INT64) for name in names), *others.items()])
