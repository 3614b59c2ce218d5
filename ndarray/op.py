"""A function for each registered operator, made on first use: `nd.op.softmax` is `nd.softmax`."""

from typing import Any

import mxsample.ops  # noqa: F401 (registers the operators)
from mxsample.engine.registry import find_op, operator_names
from mxsample.engine.scope import missing_attribute
from mxsample.ndarray.eager import function
from mxsample.ndarray.namespaces import MULTINOMIAL_NAMES, multinomial_operator
from mxsample.ndarray.ndarray import NDArray


def _either_multinomial(*arguments: Any, **keywords: Any) -> Any:
    """Index draws from one array, as in MXNet 1.x, or count draws from `(n, p)`, as in 2.0."""
    return function(multinomial_operator(arguments, keywords), NDArray)(*arguments, **keywords)


def __getattr__(name: str) -> Any:
    if name in MULTINOMIAL_NAMES:
        return _either_multinomial
    if find_op(name) is None:
        raise missing_attribute("mxsample.ndarray", name)
    globals()[name] = function(name, NDArray)
    return globals()[name]


def __dir__() -> list[str]:
    return operator_names()
