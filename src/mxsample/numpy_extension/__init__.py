"""`mx.npx`: the modes, devices, files, and the operators for `mx.np` arrays that NumPy lacks."""

# ruff: noqa: F401, F403, I001
from typing import Any

from mxsample.context import *
from mxsample.ndarray import numpy_extension as _shared
from mxsample.ndarray.numpy_extension import *

import mxsample.numpy_extension.random  # Last, since it takes the place of nd.npx.random, which has no seed.


def __getattr__(name: str) -> Any:
    return globals().setdefault(name, getattr(_shared, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *dir(_shared)})
