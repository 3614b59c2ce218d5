"""`sym.npx`: the operators and samplers of `mx.npx`, for symbols."""

# ruff: noqa: F401, F403
from typing import TYPE_CHECKING, Any

from mxsample.ndarray.namespaces import extension_names, extension_operator
from mxsample.symbol.compose import function
from mxsample.symbol.numpy.symbol import NumpySymbol
from mxsample.symbol.numpy_extension import random

if TYPE_CHECKING:
    from mxsample.symbol.numpy_extension.operators import *
else:

    def __getattr__(name: str) -> Any:
        return function(extension_operator(name), NumpySymbol, name)

    def __dir__() -> list[str]:
        return ["random", *extension_names()]
