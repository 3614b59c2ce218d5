# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from collections.abc import Sequence
from numpy.typing import ArrayLike
from mxsample.ndarray.ndarray import NDArray
def det(A: ArrayLike, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The determinant of each matrix."""
def gemm(A: ArrayLike, B: ArrayLike, C: ArrayLike, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, beta: float | None = 1.0, axis: int | None = -2, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The matrix products `alpha A B`, plus `beta C`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    beta: The factor of `C`.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def gemm2(A: ArrayLike, B: ArrayLike, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, axis: int | None = -2, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The matrix products `alpha A B`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def inverse(A: ArrayLike, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse of each matrix."""
def potrf(A: ArrayLike, lower: bool | None = True, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The Cholesky factor of each positive definite matrix, of which only the factor's own triangle is read.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def potri(A: ArrayLike, lower: bool | None = True, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The inverse of the matrix whose Cholesky factor is `A`.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def slogdet(A: ArrayLike, out: NDArray | Sequence[NDArray] | None = None, name: str | None = None) -> list[NDArray]:
    """The sign of each matrix's determinant, and the logarithm of its absolute value."""
def solve(A: ArrayLike, B: ArrayLike, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The solution `X` of `A X = B`, for each square `A`."""
def sumlogdiag(A: ArrayLike, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The sum of the logarithms of each matrix's diagonal."""
def svdvals(A: ArrayLike, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The singular values of each matrix, largest first."""
def syrk(A: ArrayLike, transpose: bool | None = False, alpha: float | None = 1.0, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The product of each matrix and its transpose, `alpha A A.T`.

    transpose: Whether the product is `alpha A.T A`.
    alpha: The factor of the product.
    """
def trmm(A: ArrayLike, B: ArrayLike, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The product `alpha A B`, for each triangular `A`.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
def trsm(A: ArrayLike, B: ArrayLike, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, out: NDArray | None = None, name: str | None = None) -> NDArray:
    """The solution `X` of `A X = alpha B`, for each triangular `A`. Each column takes time in proportion to `A`'s size.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
