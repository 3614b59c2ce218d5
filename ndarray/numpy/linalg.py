"""`np.linalg`. The functions written here have gradients; NumPy or CuPy computes the others, which have none."""

import math
from typing import Any, NamedTuple

from mxsample.engine.errors import ArgumentError
from mxsample.ndarray.numpy import reductions, shapes
from mxsample.ndarray.numpy.dispatch import ARRAYS, shaped
from mxsample.ndarray.numpy.elementwise import where
from mxsample.ndarray.numpy.fallback import borrowed
from mxsample.ops.tensor.declare import distinct_axes
from mxsample.ops.tensor.folds import kept_shape

_BORROWED = """
    cond eig eigh eigvals eigvalsh lstsq matrix_power matrix_rank multi_dot pinv qr svd tensorinv tensorsolve
"""


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """A vector or matrix norm, as in NumPy."""
    x = shaped(x)
    x = x if x.dtype.kind == "f" else x.astype("float32")
    count = x.ndim if axis is None else len(axis) if isinstance(axis, tuple) else 1
    if (ord is None and (axis is None or count <= 2)) or (ord, count) in ((2, 1), ("fro", 2)):
        result = ARRAYS.norm(x, axis=axis, keepdims=keepdims)
        # The operator keeps one axis where NumPy keeps none.
        return ARRAYS._view(result, ()) if count == x.ndim and not (keepdims and x.ndim) else result
    if count == 2 and ord in ("nuc", 1, -1, 2, -2, math.inf, -math.inf):
        return _matrix_norm(x, ord, distinct_axes(axis or (0, 1), x.ndim), keepdims)
    if count != 1 or isinstance(ord, str):
        raise ArgumentError(f"norm: there is no norm of order {ord!r:.100} over {count} axes")
    if ord == 0:
        return reductions.sum(abs(ARRAYS.sign(x)), axis, keepdims=keepdims)
    if math.isinf(ord):
        return (reductions.max if ord > 0 else reductions.min)(abs(x), axis, keepdims=keepdims)
    if ord == 1:
        return reductions.sum(abs(x), axis, keepdims=keepdims)
    # The powers have no finite slope at 0, so zeros are kept out of them and get a gradient of 0.
    powers = where(x == 0, 0.0 if ord > 0 else math.inf, abs(where(x == 0, 1.0, x)) ** ord)
    total = reductions.sum(powers, axis, keepdims=keepdims)
    return where(total == 0, 0.0 if ord > 0 else math.inf, where(total == 0, 1.0, total) ** (1 / ord))


def _matrix_norm(x: Any, ord: Any, axes: tuple[int, ...], keepdims: bool) -> Any:
    matrices = shapes.moveaxis(x, axes, (-2, -1))
    sizes = svdvals(matrices) if ord in ("nuc", 2, -2) else reductions.sum(abs(matrices), -2 if abs(ord) == 1 else -1)
    result = (reductions.sum if ord == "nuc" else reductions.max if ord > 0 else reductions.min)(sizes, -1)
    return result.reshape(kept_shape(x.shape, axes)) if keepdims else result


def cholesky(a: Any, *, upper: bool = False) -> Any:
    """The lower, or the upper, Cholesky factor of each positive definite matrix. Only that triangle is read."""
    return ARRAYS._linalg_potrf(shaped(a), lower=not upper)


def inv(a: Any) -> Any:
    """The inverse of each matrix."""
    return ARRAYS._linalg_inverse(shaped(a))


def det(a: Any) -> Any:
    """The determinant of each matrix."""
    a = shaped(a)
    return ARRAYS._view(ARRAYS._linalg_det(a), a.shape[:-2])


def solve(a: Any, b: Any) -> Any:
    """The solution x of `a @ x = b`. A `b` with one axis is a vector, and any other a batch of matrices."""
    a = shaped(a, b)
    b = shaped(b, a)
    return ARRAYS._linalg_solve(a, b[:, None])[..., 0] if b.ndim == 1 else ARRAYS._linalg_solve(a, b)


def svdvals(x: Any) -> Any:
    """The singular values of each matrix, largest first."""
    return ARRAYS._linalg_svdvals(shaped(x))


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
    return sorted(["cholesky", "det", "inv", "norm", "slogdet", "solve", "svdvals", *_BORROWED.split()])
