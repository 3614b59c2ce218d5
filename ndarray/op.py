"""A function for each registered operator, made on first use: `nd.op.softmax` is `nd.softmax`."""

from typing import Any

import mxsample.ops  # noqa: F401 (registers the operators)
from mxsample.engine.registry import find_op, operator_names
from mxsample.engine.scope import missing_attribute
from mxsample.ndarray.eager import function
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import is_shape


def _either_multinomial(*arguments: Any, **keywords: Any) -> Any:
    """Index draws from one array, as in MXNet 1.x, or count draws from `(n, p)`, as in 2.0."""
    counts = "p" in keywords or (len(arguments) > 1 and not is_shape(arguments[1]))
    return function("_sample_multinomial" if counts else "_sample_categorical", NDArray)(*arguments, **keywords)


def __getattr__(name: str) -> Any:
    if name in ("sample_multinomial", "_sample_multinomial"):
        return _either_multinomial
    if find_op(name) is None:
        raise missing_attribute("mxsample.ndarray", name)
    globals()[name] = function(name, NDArray)
    return globals()[name]


def __dir__() -> list[str]:
    return operator_names()
