"""`mx.sym`: graphs that are built first and run later. Each registered operator is a function here."""

# ruff: noqa: F403
import importlib
from typing import TYPE_CHECKING, Any

from mxsample.symbol import _internal as _internal
from mxsample.symbol import contrib as contrib
from mxsample.symbol import linalg as linalg
from mxsample.symbol import op as op
from mxsample.symbol import random as random
from mxsample.symbol.functions import *
from mxsample.symbol.symbol import Symbol as Symbol

_LOADED_ON_USE = {"np": "numpy", "numpy": "numpy", "npx": "numpy_extension", "numpy_extension": "numpy_extension"}

if TYPE_CHECKING:
    from mxsample.symbol import numpy, numpy_extension
    from mxsample.symbol.op import *

    np, npx = numpy, numpy_extension
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return [name for name in __dir__() if not name.startswith("_")]
        if name in _LOADED_ON_USE:
            return importlib.import_module(f"{__name__}.{_LOADED_ON_USE[name]}")
        return globals().setdefault(name, getattr(op, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op), *_LOADED_ON_USE})
