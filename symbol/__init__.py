"""`mx.sym`: graphs that are built first and run later. Each registered operator is a function here."""

from typing import TYPE_CHECKING, Any

from mxsample.symbol import contrib, numpy, numpy_extension, op, random
from mxsample.symbol import numpy as np
from mxsample.symbol import numpy_extension as npx
from mxsample.symbol import op as _internal
from mxsample.symbol.functions import (
    Group,
    Variable,
    arange,
    eye,
    fromjson,
    full,
    hypot,
    linspace,
    load,
    load_json,
    maximum,
    minimum,
    ones,
    pow,
    power,
    var,
    zeros,
)
from mxsample.symbol.symbol import Symbol

__all__ = [
    "Group",
    "Symbol",
    "Variable",
    "_internal",
    "arange",
    "contrib",
    "eye",
    "fromjson",
    "full",
    "hypot",
    "linspace",
    "load",
    "load_json",
    "maximum",
    "minimum",
    "np",
    "npx",
    "numpy",
    "numpy_extension",
    "ones",
    "op",
    "pow",
    "power",
    "random",
    "var",
    "zeros",
]

if TYPE_CHECKING:
    from mxsample.symbol.op import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        return getattr(op, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *dir(op)})
