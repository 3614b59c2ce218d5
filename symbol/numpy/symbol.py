"""The Symbol that behaves like an `mx.np` array."""

from collections.abc import Callable
from typing import Any, Self

from mxsample.ndarray.arithmetic import NUMPY
from mxsample.ndarray.numpy.methods import NumpyMethods
from mxsample.ops.random.front import Front
from mxsample.symbol.compose import SymbolBase, function
from mxsample.symbol.symbol import Symbol


def _sign(name: str, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: "NumpySymbol", other: Any) -> Any:
        return NUMPY[name].apply(self._front, *((other, self) if reflected else (self, other)))

    return method


def _signs(name: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return _sign(name), _sign(name, reflected=True)


class NumpySymbol(NumpyMethods, Symbol):  # type: ignore[misc]
    """Its arithmetic broadcasts, its comparisons give bools, and a bound graph returns `mx.np` arrays."""

    __slots__ = ()
    _is_numpy = True

    @property
    def num_outputs(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Self:
        """Part of the array, by NumPy's rules. If there are several outputs, or for a name, it is one of those."""
        if len(self._entries) > 1 or isinstance(index, str):
            return super().__getitem__(index)
        items = index if isinstance(index, tuple) else (index,)
        arrays = [item for item in items if isinstance(item, SymbolBase)]
        template = tuple("array" if isinstance(item, SymbolBase) else item for item in items)
        return self._front._index(self, *arrays, index=template)

    __add__, __radd__ = _signs("add")
    __sub__, __rsub__ = _signs("subtract")
    __mul__, __rmul__ = _signs("multiply")
    __truediv__, __rtruediv__ = _signs("divide")
    __floordiv__, __rfloordiv__ = _signs("floor_divide")
    __mod__, __rmod__ = _signs("mod")
    __pow__, __rpow__ = _signs("power")
    __and__, __rand__ = _signs("bitwise_and")
    __or__, __ror__ = _signs("bitwise_or")
    __xor__, __rxor__ = _signs("bitwise_xor")
    __eq__, __ne__ = _sign("equal"), _sign("not_equal")
    __lt__, __le__, __gt__, __ge__ = map(_sign, ("less", "less_equal", "greater", "greater_equal"))

    def __matmul__(self, other: Symbol) -> Self:
        return self._front._npi_matmul(self, other)


NumpySymbol._front = Front(NumpySymbol, lambda name: function(name, NumpySymbol), symbolic=True)
