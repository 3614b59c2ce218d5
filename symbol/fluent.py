"""The operators that are also methods of Symbol, as they are of NDArray: `x.sum(axis=1)` is `sym.sum(x, axis=1)`."""

from collections.abc import Callable
from typing import Any

from mxsample.ndarray.fluent import FLUENT_METHODS
from mxsample.symbol.compose import SymbolBase, function


class FluentMethods(SymbolBase):
    __slots__ = ()


def _method(name: str) -> Callable[..., Any]:
    def method(self: SymbolBase, *args: Any, **kwargs: Any) -> Any:
        return function(name, type(self))(self, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"`sym.{name}` of this symbol."
    return method


for _name in FLUENT_METHODS:
    setattr(FluentMethods, _name, _method(_name))
