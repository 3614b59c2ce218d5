"""Loading the code of one device, and what the signatures of both devices' kernels share."""

import contextlib
import importlib
import math
from typing import Any

import numpy as np

from mxsample.engine.context import Context
from mxsample.engine.dtypes import FLOAT64, INT64, UINT32, UINT64, DType
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.spec import Spec

STREAM = (UINT64, BufferOf(UINT32), INT64)
"""A Stream in a kernel's signature."""


def on_device(ctx: Context, package: str | None, module: str) -> Any:
    """The module `<package>.cpu.<module>` or `<package>.gpu.<module>`. It is loaded late, as it needs Numba or CuPy."""
    return importlib.import_module(f"{package}.{'gpu' if ctx.device_type == 'gpu' else 'cpu'}.{module}")


def row_size_of(output: Spec, trailing_axes: int = 0) -> int:
    """The number of draws for each index of the first axis, where a draw fills the trailing axes."""
    return max(math.prod(output.shape[1 : output.ndim - trailing_axes]), 1)


def bits_of(dtype: DType) -> BufferOf:
    """In the signature of a cpu kernel that only moves elements or adds integers, so that one serves a whole width."""
    return BufferOf(np.dtype(f"u{dtype.itemsize}"))


def exact_list(value: Any) -> Any:
    """A list as a float64 array, which an operator does not round to float32. A bad list is left for it to refuse."""
    if isinstance(value, (list, tuple)):
        with contextlib.suppress(TypeError, ValueError):
            return np.array(value, FLOAT64)
    return value
