"""`sym.npx`: the operators and samplers of `mx.npx`, for symbols."""

# ruff: noqa: F401, F403
from typing import TYPE_CHECKING, Any

from mxsample.ndarray.control import with_inputs
from mxsample.ndarray.namespaces import CONTROL_FLOW, extension_names, extension_operator
from mxsample.symbol.compose import function
from mxsample.symbol.control import functions
from mxsample.symbol.control.functions import foreach, while_loop
from mxsample.symbol.numpy.symbol import NumpySymbol
from mxsample.symbol.numpy_extension import random

cond = with_inputs(functions.cond)

if TYPE_CHECKING:
    from mxsample.symbol.numpy_extension.operators import *
else:

    def __getattr__(name: str) -> Any:
        return function(extension_operator(name), NumpySymbol, name)

    def __dir__() -> list[str]:
        return ["random", *CONTROL_FLOW, *extension_names()]
