"""`mx.nd`: arrays, and a function for each registered operator."""

from typing import TYPE_CHECKING, Any

from mxsample.ndarray import contrib, op, random
from mxsample.ndarray import op as _internal
from mxsample.ndarray.creation import arange, array, empty, eye, full, linspace, ones, zeros
from mxsample.ndarray.functions import *  # noqa: F403
from mxsample.ndarray.ndarray import NDArray

if TYPE_CHECKING:
    from mxsample.ndarray.op import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        globals()[name] = getattr(op, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op)})
