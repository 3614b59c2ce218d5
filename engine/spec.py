"""Spec: all that the engine needs to know of an array in order to prepare a call on it."""

import functools
import math
from typing import Any

from mxsample.engine.context import Context
from mxsample.engine.dtypes import DType

Shape = tuple[int, ...]
Array = Any
"""A C-contiguous NumPy or CuPy array."""


class Spec:
    """A shape, a dtype and a context. Get one from `spec_of`.

    Specs hash by identity, which makes them the cheapest of cache keys. Equal specs are nearly always one object, but
    not surely, so only a cache may rely on it.
    """

    __slots__ = ("ctx", "dtype", "nbytes", "ndim", "shape", "size")

    def __init__(self, shape: Shape, dtype: DType, ctx: Context) -> None:
        self.shape, self.dtype, self.ctx = shape, dtype, ctx
        self.ndim = len(shape)
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


spec_of = functools.lru_cache(maxsize=8192)(Spec)
