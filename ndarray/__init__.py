"""`mx.nd`: arrays, and a function for each registered operator."""

# ruff: noqa: F401
from typing import TYPE_CHECKING, Any

from mxsample.ndarray import contrib, op, random
from mxsample.ndarray import op as _internal
from mxsample.ndarray.creation import arange, array, empty, eye, full, linspace, ones, zeros
from mxsample.ndarray.files import load, load_frombuffer, save
from mxsample.ndarray.functions import *  # noqa: F403
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.sharing import from_dlpack, from_numpy, to_dlpack_for_read, to_dlpack_for_write

if TYPE_CHECKING:
    from mxsample.ndarray.op import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        globals()[name] = getattr(op, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op)})
