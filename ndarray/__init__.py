"""`mx.nd`: arrays, and a function for each registered operator."""

# ruff: noqa: F403
import importlib
from typing import TYPE_CHECKING, Any

from mxsample.ndarray import _internal as _internal
from mxsample.ndarray import contrib as contrib
from mxsample.ndarray import linalg as linalg
from mxsample.ndarray import op as op
from mxsample.ndarray import random as random
from mxsample.ndarray.creation import *
from mxsample.ndarray.files import *
from mxsample.ndarray.functions import *
from mxsample.ndarray.ndarray import NDArray as NDArray
from mxsample.ndarray.sharing import *

_LOADED_ON_USE = {"np": "numpy", "numpy": "numpy", "npx": "numpy_extension", "numpy_extension": "numpy_extension"}


if TYPE_CHECKING:
    from mxsample.ndarray import numpy, numpy_extension
    from mxsample.ndarray.op import *

    np, npx = numpy, numpy_extension
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return [name for name in __dir__() if not name.startswith("_")]
        if name in _LOADED_ON_USE:
            return importlib.import_module(f"{__name__}.{_LOADED_ON_USE[name]}")
        return globals().setdefault(name, getattr(op, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op)})
