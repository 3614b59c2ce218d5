"""The functions of `mx.np`, which is also `nd.np`.

Those of `functions` call operators through their arguments, and so `sym.np` shares them.
"""

# ruff: noqa: F401, F403
from math import e, inf, nan, pi
from typing import Any

from numpy import (
    bool,
    bool_,
    can_cast,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    floating,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    integer,
    issubdtype,
    newaxis,
    promote_types,
    set_printoptions,
    uint8,
    uint16,
    uint32,
    uint64,
)  # fmt: skip

from mxsample.ndarray.numpy import fallback, linalg, random
from mxsample.ndarray.numpy.creation import *
from mxsample.ndarray.numpy.functions import *
from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ndarray.numpy.queries import *

NaN = NAN = nan
PINF, NINF, PZERO, NZERO = inf, -inf, 0.0, -0.0


def __getattr__(name: str) -> Any:
    if name not in fallback.BORROWED:
        raise AttributeError(f"mx.np has no attribute {name!r}")
    return fallback.borrowed(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *fallback.BORROWED})
