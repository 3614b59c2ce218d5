"""The operators that are also methods of Symbol, as they are of NDArray: `x.sum(axis=1)` is `sym.sum(x, axis=1)`."""

from collections.abc import Callable
from typing import Any

from mxsample.symbol.compose import SymbolBase, function

FLUENT_METHODS = {name: name for name in ("sum", "mean", "exp", "log", "softmax")}


class FluentMethods(SymbolBase):
    __slots__ = ()


def _method(name: str, operator: str) -> Callable[..., Any]:
    def method(self: SymbolBase, *args: Any, **kwargs: Any) -> Any:
        return function(operator, type(self), name)(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`sym.{operator}` of this symbol."
    return method


for _name, _operator in FLUENT_METHODS.items():
    setattr(FluentMethods, _name, _method(_name, _operator))
