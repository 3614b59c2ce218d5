# Generated from the registry by `make generate`. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any
from mxsample.symbol.symbol import Symbol
def det(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The determinant of each matrix."""
def gemm(A: Symbol | None = None, B: Symbol | None = None, C: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, beta: float | None = 1.0, axis: int | None = -2, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The matrix products `alpha A B`, plus `beta C`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    beta: The factor of `C`.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def gemm2(A: Symbol | None = None, B: Symbol | None = None, transpose_a: bool | None = False, transpose_b: bool | None = False, alpha: float | None = 1.0, axis: int | None = -2, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The matrix products `alpha A B`.

    transpose_a: Whether to transpose `A` first.
    transpose_b: Whether to transpose `B` first.
    alpha: The factor of the product.
    axis: The axis of the matrices' rows. The last holds their columns.
    """
def inverse(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse of each matrix."""
def potrf(A: Symbol | None = None, lower: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The Cholesky factor of each positive definite matrix, of which only the factor's own triangle is read.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def potri(A: Symbol | None = None, lower: bool | None = True, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The inverse of the matrix whose Cholesky factor is `A`.

    lower: Whether the triangle is the lower one, or else the upper.
    """
def slogdet(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sign of each matrix's determinant, and the logarithm of its absolute value."""
def solve(A: Symbol | None = None, B: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The solution `X` of `A X = B`, for each square `A`."""
def sumlogdiag(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The sum of the logarithms of each matrix's diagonal."""
def svdvals(A: Symbol | None = None, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The singular values of each matrix, largest first."""
def syrk(A: Symbol | None = None, transpose: bool | None = False, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product of each matrix and its transpose, `alpha A A.T`.

    transpose: Whether the product is `alpha A.T A`.
    alpha: The factor of the product.
    """
def trmm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The product `alpha A B`, for each triangular `A`.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
def trsm(A: Symbol | None = None, B: Symbol | None = None, transpose: bool | None = False, rightside: bool | None = False, lower: bool | None = True, alpha: float | None = 1.0, name: str | None = None, attr: dict[str, str] | None = None, **kwargs: Any) -> Symbol:
    """The solution `X` of `A X = alpha B`, for each triangular `A`. Each column takes time in proportion to `A`'s size.

    transpose: Whether to transpose `A` first.
    rightside: Whether `A` is the right factor.
    lower: Whether the triangle is the lower one, or else the upper.
    alpha: The factor of `B`.
    """
