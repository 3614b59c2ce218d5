"""The distributions of covariance and correlation matrices."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint
from mxsample.probability.continuous import log_gammas
from mxsample.probability.distribution import Distribution, ExponentialFamily, one_of, subkey
from mxsample.probability.vectors import MATRICES, WithACovariance, log_diagonal

__all__ = ["LKJCholesky", "Wishart"]


def half_degrees(df: Array, size: int) -> Array:
    """Half the degrees of freedom of each row of Bartlett's factor."""
    return (df[..., None] - xp.steps(size, df)) / 2


def _bartlett(df: Array, batch: Shape, size: int, key: Any) -> tuple[Array, Array]:
    """The Cholesky factor of a standard Wishart matrix, in float64, and the logarithms of its diagonal.

    See Smith and Hocking, "Wishart variate generator" (1972).
    """
    logarithms = (log_gammas(half_degrees(df, size), (*batch, size), subkey(key, 0)) + math.log(2)) / 2
    normals = ARRAYS._npi_normal(0.0, 1.0, (*batch, size, size), df.context, FLOAT64, key=subkey(key, 1))
    diagonal = np.exp(np.maximum(logarithms, -300.0))
    return np.tril(normals, -1) + diagonal[..., None] * xp.identity(size, df), logarithms


class Wishart(WithACovariance, ExponentialFamily):
    """The sum of `df` outer products of normal vectors. It takes one of `cov`, `precision` and `scale_tril`.

    `df` need not be whole, but must be above the size of the matrices less 1. The matrix of the normal vectors may also
    be given under PyTorch's names.
    """

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {"df": constraint.Positive(), **MATRICES}

    def __init__(
        self,
        df: Any,
        cov: Any = None,
        precision: Any = None,
        scale_tril: Any = None,
        validate_args: bool | None = None,
        *,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
    ) -> None:
        given = one_of(
            cov=cov,
            precision=precision,
            scale_tril=scale_tril,
            covariance_matrix=covariance_matrix,
            precision_matrix=precision_matrix,
        )
        names = {"covariance_matrix": "cov", "precision_matrix": "precision"}
        self.__dict__.update({names.get(name, name): value for name, value in given.items()}, df=df)
        super().__init__(2, validate_args)

    def _lay_out(self) -> None:
        super()._lay_out()
        self.event_shape = (self._size(),) * 2

    def _check_parameters(self) -> None:
        super()._check_parameters()
        constraint.GreaterThan(self._size() - 1).check_argument(self.__dict__["df"], "df")

    @property
    def support(self) -> Constraint:
        return constraint.PositiveDefinite()

    def _df(self) -> Array:
        return xp.wide(self._array("df"))

    def _from_bartlett(self, standard: Array) -> Array:
        """The diagonal is raised by a few roundings, so that a nearly singular draw stays positive definite."""
        margin = 2 * self._size() * float(numpy.finfo(self.dtype).eps)
        product = ARRAYS._linalg_syrk(xp.wide(self._factor()) @ standard)
        return xp.cast(product * (1 + margin * xp.identity(self._size(), product)), self.dtype)

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._from_bartlett(_bartlett(self._df(), batch, self._size(), key)[0])

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        standard, logarithms = _bartlett(self._df(), batch, self._size(), key)
        return self._from_bartlett(standard), self._at_standard(logarithms.sum(-1), np.square(standard).sum((-2, -1)))

    def _at_standard(self, half_log_det: Array, trace: Array) -> Array:
        """The log-density, from those of the matrix in the coordinates in which the normal vectors are standard."""
        df, size = self._df(), self._size()
        log_total = xp.gammaln(half_degrees(df, size)).sum(-1) + df * (size * math.log(2) / 2)
        log_total = log_total + size * (size - 1) / 4 * math.log(math.pi)
        return (
            (df - size - 1) * half_log_det - trace / 2 - log_total - (size + 1) * log_diagonal(xp.wide(self._factor()))
        )

    def _log_prob(self, x: Array) -> Array:
        is_inside = self.support.contains(x)
        root = np.linalg.cholesky(np.where(is_inside[..., None, None], xp.wide(x), xp.identity(self._size(), x)))
        standard = ARRAYS._linalg_trsm(xp.wide(self._factor()), root)
        return np.where(
            is_inside, self._at_standard(log_diagonal(standard), np.square(standard).sum((-2, -1))), -math.inf
        )

    def _mean_half_log_det(self) -> Array:
        return (xp.digamma(half_degrees(self._df(), self._size())) + math.log(2)).sum(-1) / 2

    def _entropy(self) -> Array:
        return -self._at_standard(self._mean_half_log_det(), self._df() * self._size())

    def _mean(self) -> Array:
        return self._array("df")[..., None, None] * self._covariance()

    def _variance(self) -> Array:
        cov = self._covariance()
        diagonal = xp.diagonal_of(cov)
        return self._array("df")[..., None, None] * (cov * cov + diagonal[..., None] * diagonal[..., None, :])


class LKJCholesky(Distribution):
    """The Cholesky factor of a correlation matrix R of size `dim`, where R has the density det(R)**(concentration - 1).

    The law is that of Lewandowski, Kurowicka and Joe, "Generating random correlation matrices based on vines and
    extended onion method" (2009). A draw is Bartlett's factor with each row divided by its length.
    """

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {"concentration": constraint.Positive()}
    has_grad = True

    def __init__(self, dim: int, concentration: Any = 1.0, validate_args: bool | None = None) -> None:
        if not isinstance(dim, int | numpy.integer) or dim < 1:
            raise ArgumentError(f"LKJCholesky: dim is {dim!r:.100}, but must be a whole number, 1 or more")
        self.dim, self.concentration, self.event_shape = int(dim), concentration, (int(dim),) * 2
        super().__init__(2, validate_args)

    @property
    def support(self) -> Constraint:
        return constraint.CorrCholesky()

    def _df(self) -> Array:
        return 2 * xp.wide(self._array("concentration")) + (self.dim - 1)

    def _row_shapes(self) -> tuple[Array, Array]:
        """The square of a row's diagonal element is a beta variate of these shapes."""
        halves = half_degrees(self._df(), self.dim)
        return halves, xp.steps(self.dim, halves) / 2

    def _drawn(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        rows, logarithms = _bartlett(self._df(), batch, self.dim, key)
        lengths, identity = np.linalg.norm(rows, axis=-1, keepdims=True), xp.identity(self.dim, rows)
        factor = xp.cast(rows / lengths, self.dtype)
        return np.where(identity, xp.positive(factor, self.dtype), factor), logarithms - np.log(lengths[..., 0])

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._drawn(batch, key)[0]

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        factor, logarithms = self._drawn(batch, key)
        return factor, self._at_log_diagonal(logarithms)

    def _at_log_diagonal(self, logarithms: Array) -> Array:
        a, b = self._row_shapes()
        return ((2 * a - 2) * logarithms + xp.gammaln(a + b) - xp.gammaln(a) - b * math.log(math.pi))[..., 1:].sum(-1)

    def _log_prob(self, x: Array) -> Array:
        diagonal = xp.wide(xp.diagonal_of(x))
        log_prob = self._at_log_diagonal(np.log(np.where(diagonal > 0, diagonal, 1.0)))
        return np.where(self.support.contains(x), log_prob, -math.inf)

    def _entropy(self) -> Array:
        a, b = self._row_shapes()
        return -self._at_log_diagonal((xp.digamma(a) - xp.digamma(a + b)) / 2)

    def _mean(self) -> Array:
        a, b = self._row_shapes()
        diagonal = np.exp(xp.gammaln(a + 0.5) - xp.gammaln(a) + xp.gammaln(a + b) - xp.gammaln(a + b + 0.5))
        return diagonal[..., None] * xp.identity(self.dim, a)

    def _variance(self) -> Array:
        a, b = self._row_shapes()
        identity = xp.identity(self.dim, a)
        squares = np.tril(np.where(identity, a[..., None], 0.5) / (a + b)[..., None])
        return np.maximum(squares - np.square(self._mean()), 0)
