"""The Symbol that behaves like an `mx.np` array."""

from collections.abc import Callable
from typing import Any, Self

from mxsample.ndarray.arithmetic import NUMPY, Binary, add_signs
from mxsample.ndarray.numpy.methods import NumpyMethods
from mxsample.ops.random.front import Front
from mxsample.symbol.compose import SymbolBase, function
from mxsample.symbol.symbol import Symbol


def _sign(binary: Binary, reflected: bool) -> Callable[[Any, Any], Any]:
    return lambda self, other: binary.apply(self._front, *((other, self) if reflected else (self, other)))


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

    def __matmul__(self, other: Symbol) -> Self:
        return self._front._npi_matmul(self, other)


NumpySymbol._front = Front(NumpySymbol, lambda name: function(name, NumpySymbol), symbolic=True)
add_signs(NumpySymbol, NUMPY, _sign)
