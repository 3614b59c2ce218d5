"""The functions of `sym.np` that make constants: float32 by default, or float64 after `npx.set_np(dtype=True)`."""

from typing import Any

from numpy.typing import DTypeLike

from mxsample.ndarray.numpy.dispatch import check_order, default_float
from mxsample.symbol.functions import ShapeLike
from mxsample.symbol.numpy.symbol import NumpySymbol
from mxsample.symbol.symbol import Symbol

__all__ = ["arange", "eye", "full", "full_like", "identity", "linspace", "ones", "ones_like", "zeros", "zeros_like"]

OptionalDType = DTypeLike | None


def _create(operator: str, dtype: OptionalDType, **params: Any) -> NumpySymbol:
    return getattr(NumpySymbol._front, operator)(dtype=default_float() if dtype is None else dtype, **params)


def full(
    shape: ShapeLike, fill_value: float, dtype: OptionalDType = None, order: str = "C", **kwargs: Any
) -> NumpySymbol:
    """One number throughout. True and False give bools."""
    check_order(order)
    dtype = bool if dtype is None and isinstance(fill_value, bool) else dtype
    return _create("_full", dtype, shape=shape, value=fill_value, **kwargs)


def zeros(shape: ShapeLike, dtype: OptionalDType = None, order: str = "C", **kwargs: Any) -> NumpySymbol:
    return full(shape, 0, dtype, order, **kwargs)


def ones(shape: ShapeLike, dtype: OptionalDType = None, order: str = "C", **kwargs: Any) -> NumpySymbol:
    return full(shape, 1, dtype, order, **kwargs)


def full_like(a: Symbol, fill_value: float, dtype: OptionalDType = None, **kwargs: Any) -> NumpySymbol:
    """`full` with the shape of `a`, and by default with its dtype."""
    return NumpySymbol._front._npi_full_like(a, fill_value=fill_value, dtype=dtype, **kwargs)


def zeros_like(a: Symbol, dtype: OptionalDType = None, **kwargs: Any) -> NumpySymbol:
    return full_like(a, 0, dtype, **kwargs)


def ones_like(a: Symbol, dtype: OptionalDType = None, **kwargs: Any) -> NumpySymbol:
    return full_like(a, 1, dtype, **kwargs)


def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: OptionalDType = None, **kwargs: Any
) -> NumpySymbol:
    """From `start` up to `stop`, or from 0 up to `start`."""
    return _create("_arange", dtype, start=start, stop=stop, step=step, **kwargs)


def linspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, *, dtype: OptionalDType = None, **kwargs: Any
) -> NumpySymbol:
    """`num` evenly spaced values."""
    return _create("_linspace", dtype, start=start, stop=stop, num=num, endpoint=endpoint, **kwargs)


def eye(N: int, M: int | None = None, k: int = 0, dtype: OptionalDType = None, **kwargs: Any) -> NumpySymbol:
    """`N` rows and `M` columns, by default `N`, with ones on diagonal `k`."""
    return _create("_npi_eye", dtype, N=N, M=N if M is None else M, k=k, **kwargs)


def identity(n: int, dtype: OptionalDType = None, **kwargs: Any) -> NumpySymbol:
    return eye(n, dtype=dtype, **kwargs)
