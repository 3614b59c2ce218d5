"""`mx.nd`: arrays, and a function for each registered operator."""

# ruff: noqa: F401, F403
import importlib
from typing import TYPE_CHECKING, Any

from mxsample.ndarray import _internal, contrib, op, random
from mxsample.ndarray.creation import arange, array, empty, eye, full, linspace, ones, zeros
from mxsample.ndarray.files import load, load_frombuffer, save
from mxsample.ndarray.functions import *
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.sharing import from_dlpack, from_numpy, to_dlpack_for_read, to_dlpack_for_write

_LOADED_ON_USE = {"np": "numpy", "numpy": "numpy", "npx": "numpy_extension", "numpy_extension": "numpy_extension"}


if TYPE_CHECKING:
    from mxsample.ndarray.op import *
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return [name for name in __dir__() if not name.startswith("_")]
        if name in _LOADED_ON_USE:
            return importlib.import_module(f"{__name__}.{_LOADED_ON_USE[name]}")
        return globals().setdefault(name, getattr(op, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op)})
