"""`mx.np.ndarray`."""

from typing import Any

import numpy as np

from mxsample.ndarray.arithmetic import NUMPY, sign, signs
from mxsample.ndarray.ndarray import NDArray, complete


class ndarray(NDArray):
    """An array with NumPy's semantics: 0-d results, and bools from comparisons."""

    __slots__ = ()
    _has_scalars = True

    @property
    def dtype(self) -> Any:
        return self._spec.dtype

    def __repr__(self) -> str:
        return repr(self._on_host())

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        return self._front._npi_sum(self, axis, dtype, keepdims, out)

    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
        return self._front._npi_mean(self, axis, dtype, keepdims, out)

    __add__, __radd__, __iadd__ = signs(NUMPY["add"])
    __sub__, __rsub__, __isub__ = signs(NUMPY["subtract"])
    __mul__, __rmul__, __imul__ = signs(NUMPY["multiply"])
    __truediv__, __rtruediv__, __itruediv__ = signs(NUMPY["divide"])
    __floordiv__, __rfloordiv__, __ifloordiv__ = signs(NUMPY["floor_divide"])
    __mod__, __rmod__, __imod__ = signs(NUMPY["mod"])
    __pow__, __rpow__, __ipow__ = signs(NUMPY["power"])
    __and__, __rand__, __iand__ = signs(NUMPY["bitwise_and"])
    __or__, __ror__, __ior__ = signs(NUMPY["bitwise_or"])
    __xor__, __rxor__, __ixor__ = signs(NUMPY["bitwise_xor"])
    __eq__, __ne__ = sign(NUMPY["equal"]), sign(NUMPY["not_equal"])
    __lt__, __le__ = sign(NUMPY["less"]), sign(NUMPY["less_equal"])
    __gt__, __ge__ = sign(NUMPY["greater"]), sign(NUMPY["greater_equal"])
    __hash__ = NDArray.__hash__


complete(ndarray)
