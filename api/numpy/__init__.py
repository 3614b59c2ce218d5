"""`mx.np`: arrays with NumPy's semantics."""

from typing import Any

from mxsample.engine.dtypes import FLOAT32, as_dtype
from mxsample.ndarray.creation import context_or_current, copied
from mxsample.ndarray.numpy.array import ndarray
from mxsample.numpy import random

__all__ = ["array", "ndarray", "random"]


def array(object: Any, dtype: Any = None, ctx: Any = None) -> ndarray:
    """A copy of an array or of nested lists."""
    own = object.dtype if isinstance(object, ndarray) else FLOAT32
    return copied(ndarray, object, context_or_current(ctx), as_dtype(own if dtype is None else dtype))
