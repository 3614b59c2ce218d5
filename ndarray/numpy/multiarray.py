"""`mx.np.ndarray`."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.context import HOST
from mxsample.engine.dtypes import DType, as_dtype
from mxsample.engine.errors import ArgumentTypeError
from mxsample.ndarray.arithmetic import NUMPY, add_signs, in_place, sign
from mxsample.ndarray.ndarray import NDArray, complete, sequence_of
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
        return self._viewed("_npi_reshape", sequence_of(lengths))

    def fill(self, value: Any) -> None:
        """Set every element."""
        self[...] = value

    copy, nonzero = shapes.copy, borrowed("nonzero")
    __floor__, __ceil__, __trunc__ = elementwise.floor, elementwise.ceil, elementwise.trunc

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """A NumPy ufunc runs as the function of `mx.np` with its name."""
        return numpy_ufunc(self, ufunc, method, inputs, options)

    __lshift__, __rshift__ = borrowed("left_shift"), borrowed("right_shift")


complete(ndarray)
add_signs(ndarray, NUMPY, sign, in_place)
