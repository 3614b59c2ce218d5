"""A function for each registered operator, made on first use: `sym.op.softmax` is `sym.softmax`."""

import functools
from collections.abc import Callable
from typing import Any

import mxsample.ops  # noqa: F401 (registers the operators)
from mxsample.engine.registry import find_op, operator_names
from mxsample.engine.scope import missing_attribute
from mxsample.ndarray.namespaces import MULTINOMIAL_NAMES, multinomial_operator
from mxsample.symbol.compose import function
from mxsample.symbol.symbol import Symbol


@functools.cache
def _either_multinomial(name: str) -> Callable[..., Any]:
    def multinomial(*arguments: Any, **keywords: Any) -> Any:
        """Index draws from one symbol, as in MXNet 1.x, or count draws from `(n, p)`, as in 2.0."""
        return function(multinomial_operator(arguments, keywords), Symbol, name)(*arguments, **keywords)

    return multinomial


def __getattr__(name: str) -> Any:
    if name in MULTINOMIAL_NAMES:
        return _either_multinomial(name)
    if find_op(name) is None:
        raise missing_attribute("mxsample.symbol", name)
    return function(name, Symbol)


def __dir__() -> list[str]:
    return operator_names()
