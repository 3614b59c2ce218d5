"""How a function of `mx.np` finds its operators: those for symbols if it is given a Symbol, else those for arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from mxsample.engine.context import current_context
from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.ndarray.base import ArrayBase, as_array, context_among
from mxsample.ndarray.eager import function
from mxsample.ndarray.modes import is_np_default_dtype
from mxsample.ndarray.ndarray import NDArray, numpy_class
from mxsample.ops.random.front import Front

Function = TypeVar("Function", bound=Callable[..., Any])

ARRAYS = Front(NDArray, lambda name: function(name, numpy_class()))


def front_of(*operands: Any) -> Front:
    for operand in operands:
        if isinstance(operand, ArrayBase):
            break
        if hasattr(operand, "_front"):
            return operand._front
    return ARRAYS


def default_float() -> DType:
    return FLOAT64 if is_np_default_dtype() else FLOAT32


def shaped(operand: Any, *others: Any) -> Any:
    """An operand as an `mx.np` array, for a function that needs its shape. Host data suits the `others`."""
    if isinstance(operand, NDArray):
        return operand if operand._has_scalars else operand.as_np_ndarray()
    if hasattr(operand, "_front"):
        raise UnsupportedError("this needs the shape of an array, which a Symbol does not have yet")
    beside = [np.dtype(other.dtype) for other in others if isinstance(other, NDArray | np.ndarray)]
    beside += [FLOAT64] * is_np_default_dtype()
    return as_array(numpy_class(), operand, context_among(others) or current_context(), beside=beside)


def all_shaped(operands: Sequence[Any]) -> list[Any]:
    """Each of one function's operands as `shaped` gives it."""
    others = {(type(other), getattr(other, "dtype", None)): other for other in operands}.values()  # One of each kind.
    return [shaped(operand, *others) for operand in operands]


def into(out: Any, result: Any) -> Any:
    """Honour `out=` for a result that several operators made."""
    return result if out is None else front_of(result)._copy(result, out=out)


def check_order(order: str | None) -> None:
    if order not in ("C", "K", "A", None):
        raise _OrderError(f"order is {order!r}, but arrays are always in C order")


class _OrderError(UnsupportedError, ArgumentError):
    """MXNet raises NotImplementedError for some functions and ValueError for others."""


def named(name: str, doc: str) -> Callable[[Function], Function]:
    """Give a function that was made from a table its name and docstring."""
    return functools.partial(_name, name, doc)


def _name(name: str, doc: str, made: Function) -> Function:
    made.__name__ = made.__qualname__ = name
    made.__doc__ = doc
    return made


def reduced_axes(array: Any, axis: Any) -> Any:
    """As in NumPy, axis 0 or -1 of a 0-d array stands for the whole of it."""
    return None if axis.__class__ is int and getattr(array, "ndim", 1) == 0 and axis in (0, -1) else axis
