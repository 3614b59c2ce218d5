"""`np.linalg`. The functions written here have gradients; NumPy or CuPy computes the others, which have none."""

import math
from typing import Any, NamedTuple

from mxsample.ndarray.numpy import reductions
from mxsample.ndarray.numpy.dispatch import ARRAYS, shaped
from mxsample.ndarray.numpy.fallback import borrowed

_BORROWED = """
    cond det eig eigh eigvals eigvalsh lstsq matrix_power matrix_rank multi_dot pinv qr solve svd tensorinv tensorsolve
"""


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A vector or matrix norm, as in NumPy. Of the matrix norms only Frobenius's has a gradient."""
    x = shaped(x)
    x = x if x.dtype.kind == "f" else x.astype("float32")
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if (ord is None and (axis is None or count <= 2)) or (ord, count) in ((2, 1), ("fro", 2)):
        result = ARRAYS.norm(x, axis=axis, keepdims=keepdims)
        # The operator keeps one axis where NumPy keeps none.
        return ARRAYS._view(result, ()) if count == x.ndim and not (keepdims and x.ndim) else result
    if count != 1 or isinstance(ord, str) or ord == 0:
        return borrowed("linalg.norm")(x, ord, axis, keepdims)
    if math.isinf(ord):
        return (reductions.max if ord > 0 else reductions.min)(abs(x), axis, keepdims=keepdims)
    return reductions.sum(abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def cholesky(a: Any, *, upper: bool = False) -> Any:
    """The lower, or the upper, Cholesky factor of each positive definite matrix. Only that triangle is read."""
    if upper:
        return ARRAYS.SwapAxis(cholesky(ARRAYS.SwapAxis(shaped(a), -1, -2)), -1, -2)
    return ARRAYS._linalg_potrf(shaped(a))


def inv(a: Any) -> Any:
    """The inverse of each matrix."""
    return ARRAYS._linalg_inverse(shaped(a))


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def slogdet(a: Any) -> SlogdetResult:
    """The sign of each matrix's determinant, and the logarithm of its absolute value."""
    a = shaped(a)
    return SlogdetResult(*(ARRAYS._view(part, a.shape[:-2]) for part in ARRAYS._linalg_slogdet(a)))


def __getattr__(name: str) -> Any:
    if name not in _BORROWED.split():
        raise AttributeError(f"np.linalg has no attribute {name!r}")
    return borrowed(f"linalg.{name}")


def __dir__() -> list[str]:
    return sorted(["cholesky", "inv", "norm", "slogdet", *_BORROWED.split()])
