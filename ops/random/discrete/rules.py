"""What the declarations and the drivers of the discrete samplers share."""

import importlib
import math

from mxsample.engine.dtypes import INT64, UINT32, UINT64
from mxsample.engine.kernel import BufferOf
from mxsample.engine.params import CONTEXT, Param
from mxsample.engine.registry import Compute
from mxsample.engine.spec import Spec

STREAM = (UINT64, BufferOf(UINT32), INT64)
"""A Stream in a kernel's signature."""
CTX = Param("ctx", CONTEXT, None, "The context of the result.")


def on_first_use(module: str, function: str) -> Compute:
    """A compute function of this package, whose module, and so Numba or CuPy, is imported when it is first called."""
    return lambda call: getattr(importlib.import_module(f"{__package__}.{module}"), function)(call)


def row_size_of(output: Spec, trailing_axes: int = 0) -> int:
    """The number of draws for each index of the first axis, where a draw fills the trailing axes."""
    return max(math.prod(output.shape[1 : output.ndim - trailing_axes]), 1)
