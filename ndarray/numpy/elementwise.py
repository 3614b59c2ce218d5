"""The functions of `mx.np` that work element by element."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.ndarray import arithmetic
from mxsample.ndarray.arithmetic import NUMPY, is_number
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS, front_of, named
from mxsample.ndarray.numpy.fallback import borrowed

__all__ = [
    "abs", "absolute", "acos", "acosh", "add", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh",
    "around", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert", "bitwise_not", "bitwise_or",
    "bitwise_xor", "cbrt", "ceil", "clip", "copysign", "cos", "cosh", "deg2rad", "degrees", "divide", "equal", "exp",
    "expm1", "fabs", "fix", "floor", "floor_divide", "fmax", "fmin", "fmod", "greater", "greater_equal", "hypot",
    "invert", "isfinite", "isinf", "isnan", "isneginf", "isposinf", "less", "less_equal", "log", "log1p", "log2",
    "log10", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "maximum", "minimum", "mod",
    "multiply", "nan_to_num", "negative", "not_equal", "positive", "pow", "power", "rad2deg", "radians", "reciprocal",
    "remainder", "rint", "round", "round_", "sign", "sin", "sinh", "sqrt", "square", "subtract", "tan", "tanh",
    "true_divide", "trunc", "where",
]  # fmt: skip


def _unary(name: str, operator: str = "") -> Callable[..., Any]:
    operator = operator or f"_npi_{name}"

    @named(name, f"NumPy's `{name}` of each element. A number gives a number.")
    def unary(x: Any, out: Any = None) -> Any:
        if isinstance(x, ArrayBase):
            return getattr(ARRAYS, operator)(x, out)
        return getattr(np, name)(x) if is_number(x) else getattr(front_of(x), operator)(x, out=out)

    return unary


def _binary(name: str) -> Callable[..., Any]:
    method = arithmetic.sign(NUMPY[name])

    @named(name, f"NumPy's `{name}` of arrays, which broadcast, or numbers. Two numbers give a number.")
    def binary(x1: Any, x2: Any, out: Any = None) -> Any:
        if out is None and getattr(x1, "_has_scalars", False):
            return method(x1, x2)
        if is_number(x1) and is_number(x2):
            return getattr(np, name)(x1, x2)
        return NUMPY[name].apply(front_of(x1, x2), x1, x2, out)

    return binary


abs = absolute = fabs = _unary("absolute")
negative, sign, reciprocal, positive = *map(_unary, ("negative", "sign", "reciprocal")), _unary("positive", "_copy")
square, sqrt, cbrt, exp, expm1 = map(_unary, ("square", "sqrt", "cbrt", "exp", "expm1"))
log, log2, log10, log1p = map(_unary, ("log", "log2", "log10", "log1p"))
sin, cos, tan, sinh, cosh, tanh = map(_unary, ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
arcsin, arccos, arctan = asin, acos, atan = _unary("arcsin"), _unary("arccos"), _unary("arctan")
arcsinh, arccosh, arctanh = asinh, acosh, atanh = _unary("arcsinh"), _unary("arccosh"), _unary("arctanh")
degrees = rad2deg = _unary("degrees")
radians = deg2rad = _unary("radians")
floor, ceil, trunc, rint = map(_unary, ("floor", "ceil", "trunc", "rint"))
fix = trunc
isnan, isinf, isfinite, logical_not = map(_unary, ("isnan", "isinf", "isfinite", "logical_not"))
isposinf, isneginf = map(_unary, ("isposinf", "isneginf"))
invert = bitwise_not = bitwise_invert = _unary("bitwise_not")

add, subtract, multiply, floor_divide = map(_binary, ("add", "subtract", "multiply", "floor_divide"))
divide = true_divide = _binary("divide")
mod = remainder = _binary("mod")
power = pow = _binary("power")
arctan2 = atan2 = _binary("arctan2")
maximum, minimum, hypot, logaddexp = map(_binary, ("maximum", "minimum", "hypot", "logaddexp"))
fmax, fmin, fmod, copysign = map(_binary, ("fmax", "fmin", "fmod", "copysign"))
equal, not_equal, less, less_equal = map(_binary, ("equal", "not_equal", "less", "less_equal"))
greater, greater_equal = map(_binary, ("greater", "greater_equal"))
logical_and, logical_or, logical_xor = map(_binary, ("logical_and", "logical_or", "logical_xor"))
bitwise_and, bitwise_or, bitwise_xor = map(_binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))

_nonzero = borrowed("nonzero")


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None) -> Any:
    """`a` limited to a range. Each bound is a number, an array, or None for no limit."""
    if a_min is None and a_max is None:
        raise ArgumentError("clip: give a_min, a_max or both")
    if is_number(a_min) and is_number(a_max) and not is_number(a):
        return front_of(a)._npi_clip(a, a_min, a_max, out=out)
    if a_max is None:
        return maximum(a, a_min, out)
    return minimum(a if a_min is None else maximum(a, a_min), a_max, out)


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    """`x` where `condition` is true and `y` elsewhere, all broadcast. With `condition` alone it is `nonzero`."""
    if x is None and y is None:
        return _nonzero(condition)
    if x is None or y is None:
        raise ArgumentError("where: give both x and y, or neither")
    front = front_of(condition, x, y)
    if is_number(x) and is_number(y):
        return front._npi_where_scalar2(condition, x, y)
    if is_number(x):
        return front._npi_where_lscalar(condition, y, x)
    return front._npi_where_rscalar(condition, x, y) if is_number(y) else front._npi_where(condition, x, y)


def around(x: Any, decimals: int = 0, out: Any = None) -> Any:
    """Rounded to a number of decimal places, halves going to the even neighbour."""
    return np.around(x, decimals) if is_number(x) else front_of(x)._npi_around(x, decimals=decimals, out=out)


round = round_ = around


def nan_to_num(x: Any, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    """With numbers for NaN and the infinities: by default 0 and the dtype's extremes. `copy=False` works in place."""
    if is_number(x):
        return np.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    return front_of(x)._npi_nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf, out=None if copy else x)
