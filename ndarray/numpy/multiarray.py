"""`mx.np.ndarray`."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.context import HOST
from mxsample.engine.dtypes import DType, as_dtype
from mxsample.engine.errors import ArgumentTypeError
from mxsample.ndarray.arithmetic import NUMPY, sign, signs
from mxsample.ndarray.ndarray import NDArray, complete, spread
from mxsample.ndarray.numpy import elementwise, shapes
from mxsample.ndarray.numpy.dispatch import check_order, default_float
from mxsample.ndarray.numpy.fallback import borrowed
from mxsample.ndarray.numpy.methods import NumpyMethods
from mxsample.ndarray.numpy.protocols import numpy_ufunc


class ndarray(NumpyMethods, NDArray):  # type: ignore[misc]
    """An array with NumPy's semantics: 0-d results, and bools from comparisons. `np.array` makes one."""

    __slots__ = ()
    _has_scalars = True

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def itemsize(self) -> int:
        return self._spec.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self._spec.nbytes

    @property
    def mT(self) -> Self:
        """A copy with the last two axes exchanged."""
        return shapes.swapaxes(self, -1, -2)

    def __repr__(self) -> str:
        data = self._on_host()
        parts = [np.array2string(data, separator=", ", prefix="array(")]
        parts += [f"shape={data.shape}"] * (data.size == 0 and data.ndim > 1)
        parts += [f"dtype={data.dtype}"] * (data.dtype not in (default_float(), bool))
        parts += [f"ctx={self.ctx}"] * (self.ctx.device_type != HOST.device_type)
        return f"array({', '.join(parts)})"

    def __str__(self) -> str:
        return str(self._on_host()) + f" @{self.ctx}" * (self.ndim > 0 and self.ctx.device_type != HOST.device_type)

    def __contains__(self, value: Any) -> bool:
        return bool(np.any(self == value))

    def astype(  # type: ignore[override]
        self, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Self:
        """The array in another dtype. With `copy=False` it is the array itself if it has that dtype."""
        check_order(order)
        if casting != "unsafe" and not np.can_cast(self.dtype, as_dtype(dtype), casting):
            raise ArgumentTypeError(f"astype: {self.dtype} cannot be cast to {as_dtype(dtype)} by the rule {casting!r}")
        return NDArray.astype(self, dtype, copy)

    def reshape_view(self, *lengths: Any) -> Self:
        """As `reshape`, but a view."""
        return self._viewed("_npi_reshape", spread(lengths))

    def fill(self, value: Any) -> None:
        """Set every element."""
        self[...] = value

    copy, nonzero = shapes.copy, borrowed("nonzero")
    __floor__, __ceil__, __trunc__ = elementwise.floor, elementwise.ceil, elementwise.trunc

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """A NumPy ufunc runs as the function of `mx.np` with its name."""
        return numpy_ufunc(self, ufunc, method, inputs, options)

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
    __lshift__, __rshift__ = borrowed("left_shift"), borrowed("right_shift")
    __eq__, __ne__ = sign(NUMPY["equal"], is_equality=True), sign(NUMPY["not_equal"], is_equality=True)
    __lt__, __le__ = sign(NUMPY["less"]), sign(NUMPY["less_equal"])
    __gt__, __ge__ = sign(NUMPY["greater"]), sign(NUMPY["greater_equal"])
    __hash__ = NDArray.__hash__


complete(ndarray)
