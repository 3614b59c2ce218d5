"""The Dirichlet distribution and the multivariate normals."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.validation import POSITIVE, Domain
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint
from mxsample.probability.continuous import log_gammas
from mxsample.probability.declared import Declared
from mxsample.probability.distribution import Distribution, ExponentialFamily, derived, one_of, subkey

__all__ = ["Dirichlet", "LowRankMultivariateNormal", "MultivariateNormal"]

_LOG_TWO_PI = math.log(2 * math.pi)
_VECTORS_WORTH_AN_INVERSE = 32  # For each row of a factor. A product is then much quicker than a substitution.
_FINITE = constraint.OpenInterval(-math.inf, math.inf)
MATRICES: dict[str, Constraint] = {
    "cov": constraint.PositiveDefinite(),
    "precision": constraint.PositiveDefinite(),
    "scale_tril": constraint.LowerCholesky(),
}


class Dirichlet(Declared, ExponentialFamily):
    """The Dirichlet distribution of probability vectors, whose mean is `alpha` over its sum."""

    law, names = "dirichlet", ("alpha",)
    domains: ClassVar[Mapping[str, Domain]] = {"alpha": POSITIVE}

    def __init__(self, alpha: Any, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, alpha=alpha)

    @property
    def support(self) -> Constraint:
        return constraint.Simplex()

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        alpha = xp.wide(self._array("alpha"))
        scores = log_gammas(alpha, batch + self.event_shape, key)
        log_x = xp.log_softmax(scores, axis=-1)
        # The gamma variates' sum is independent of their shares, so its density divides out.
        of_sum = xp.log_prob("loggamma", ARRAYS._npi_logsumexp(scores, axis=-1), alpha.sum(-1))
        log_prob = (xp.log_prob("loggamma", scores, alpha) - log_x).sum(-1) - of_sum
        return xp.positive(np.exp(log_x), self.dtype), log_prob


def log_diagonal(factor: Array) -> Array:
    """Half the log-determinant of the matrix whose Cholesky factor it is."""
    return np.log(xp.diagonal_of(factor)).sum(-1)


def _on_vectors(operation: Any, matrices: Array, x: Array) -> Array:
    """`operation(matrices, columns)` on each vector of x. Those that share a matrix are the columns of one call."""
    shared = x.ndim - 1 - (matrices.ndim - 2)
    if shared <= 0:
        return operation(matrices, x[..., None])[..., 0]
    columns = x.reshape((math.prod(x.shape[:shared]), *x.shape[shared:])).transpose((*range(1, x.ndim - shared + 1), 0))
    result = operation(matrices, columns).transpose((columns.ndim - 1, *range(columns.ndim - 1)))
    return result.reshape(x.shape[:shared] + result.shape[1:])


def times_vectors(matrices: Array, x: Array) -> Array:
    return x @ matrices.T if matrices.ndim == 2 else _on_vectors(np.matmul, matrices, x)


def whitened(factor: Array, x: Array) -> Array:
    """The solution of `factor @ z = x` for each vector of x."""
    if factor.ndim == 2 and x.size > _VECTORS_WORTH_AN_INVERSE * factor.size:
        exact = xp.wide(factor)
        return x @ xp.cast(ARRAYS._linalg_trsm(exact, xp.identity(len(exact), exact), True), x.dtype)
    if factor.ndim == 2 and x.ndim == 2:
        return ARRAYS._linalg_trsm(factor, x, True, True)
    return _on_vectors(ARRAYS._linalg_trsm, factor, x)


class WithACovariance(Distribution):
    """It has been given one of `cov`, its inverse `precision`, and its lower Cholesky factor `scale_tril`."""

    has_grad = True

    @derived
    def scale_tril(self) -> Array:
        return self._factor()

    @derived
    def cov(self) -> Array:
        return self._covariance()

    @derived
    def precision(self) -> Array:
        return ARRAYS._linalg_potri(self._factor())

    def _factor(self) -> Array:
        if "scale_tril" in self.__dict__:
            return np.tril(self._array("scale_tril"))
        if "precision" not in self.__dict__:
            return np.linalg.cholesky(self._covariance())
        # With its rows and columns reversed, the precision's factor is the inverse's transpose, reversed.
        upper = np.flip(np.linalg.cholesky(np.flip(self._array("precision"), (-2, -1))), (-2, -1))
        return ARRAYS._linalg_trsm(upper, xp.identity(upper.shape[-1], upper), transpose=True, lower=False)

    def _covariance(self) -> Array:
        return self._array("cov") if "cov" in self.__dict__ else ARRAYS._linalg_syrk(self._factor())

    def _size(self) -> int:
        name = next(name for name in MATRICES if name in self.__dict__)
        rows, columns = self.__dict__[name].shape[-2:]
        if rows != columns:
            raise ArgumentError(f"{name} has shape {self.__dict__[name].shape}, but must end in two axes of one length")
        return rows


class Gaussian(WithACovariance):
    """A subclass factorises its covariance into `_parts()`, once for each call.

    From those come `_half_log_det(parts)` and `_distances(parts, x)`, the squared Mahalanobis length of each vector.
    """

    _parts: Any
    _half_log_det: Any
    _distances: Any

    def _lay_out(self) -> None:
        super()._lay_out()
        self.event_shape = (self._size(),)
        for name in ("loc", "cov_diag"):
            if name in self.__dict__ and self.__dict__[name].shape[-1] not in (1, self._size()):
                raise ArgumentError(f"{name} has shape {self.__dict__[name].shape}, but must end in {self._size()}")

    @property
    def support(self) -> Constraint:
        return constraint.Independent(constraint.Real(), 1)

    def _noise(self, batch: Shape, length: int, key: Any) -> Array:
        return ARRAYS._npi_normal(0.0, 1.0, (*batch, length), self._ctx, self._array("loc").dtype, key=key)

    def _log_prob(self, x: Array) -> Array:
        parts = self._parts()
        return self._at_distances(parts, self._distances(parts, self._centred(x)))

    def _centred(self, x: Array) -> Array:
        gap = x - self._array("loc")
        return xp.in_shape(gap, gap.shape[:-1] + self.event_shape)

    def _at_distances(self, parts: Any, distances: Any) -> Array:
        return distances * -0.5 - (self._half_log_det(parts) + self.event_shape[0] * _LOG_TWO_PI / 2)

    def _entropy(self) -> Array:
        return -self._at_distances(self._parts(), self.event_shape[0])

    def _mean(self) -> Array:
        return self._array("loc")


class MultivariateNormal(Gaussian):
    """The normal distribution of vectors with mean `loc`. It takes one of `cov`, `precision` and `scale_tril`."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {"loc": constraint.Independent(_FINITE, 1), **MATRICES}

    def __init__(
        self,
        loc: Any,
        cov: Any = None,
        precision: Any = None,
        scale_tril: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        self.__dict__.update(one_of(cov=cov, precision=precision, scale_tril=scale_tril), loc=loc)
        super().__init__(1, validate_args)

    def _parts(self) -> Array:
        return self._factor()

    def _half_log_det(self, factor: Array) -> Array:
        return log_diagonal(factor)

    def _distances(self, factor: Array, x: Array) -> Array:
        return np.square(whitened(factor, x)).sum(-1)

    def _placed(self, factor: Array, noise: Array) -> Array:
        return xp.cast(times_vectors(factor, noise) + self._array("loc"), self.dtype)

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._placed(self._factor(), self._noise(batch, self.event_shape[0], key))

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        factor, noise = self._factor(), self._noise(batch, self.event_shape[0], key)
        return self._placed(factor, noise), self._at_distances(factor, np.square(noise).sum(-1))

    def _variance(self) -> Array:
        return xp.diagonal_of(self._covariance())


class LowRankMultivariateNormal(Gaussian):
    """The normal distribution whose covariance is `cov_factor @ cov_factor.T` plus the diagonal `cov_diag`.

    Its time is linear in the length of a vector, by Woodbury's identity.
    """

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "loc": constraint.Independent(_FINITE, 1),
        "cov_factor": constraint.Independent(_FINITE, 2),
        "cov_diag": constraint.Independent(constraint.Positive(), 1),
    }

    def __init__(self, loc: Any, cov_factor: Any, cov_diag: Any, validate_args: bool | None = None) -> None:
        self.loc, self.cov_factor, self.cov_diag = loc, cov_factor, cov_diag
        super().__init__(1, validate_args)

    def _size(self) -> int:
        return int(self.cov_factor.shape[-2])

    def _covariance(self) -> Array:
        factor = self._array("cov_factor")
        return ARRAYS._linalg_syrk(factor) + self._array("cov_diag")[..., None] * xp.identity(self._size(), factor)

    def _parts(self) -> tuple[Array, Array, Array]:
        """In float64: the diagonal's root, the factor divided by that, and the Cholesky factor of the capacitance."""
        root = np.sqrt(xp.wide(self._array("cov_diag")))
        factor = xp.wide(self._array("cov_factor")) / root[..., None]
        capacitance = ARRAYS._linalg_syrk(factor, transpose=True) + xp.identity(factor.shape[-1], factor)
        return xp.in_shape(root, (*root.shape[:-1], self._size())), factor, np.linalg.cholesky(capacitance)

    def _half_log_det(self, parts: tuple[Array, ...]) -> Array:
        root, _, capacitance = parts
        return np.log(root).sum(-1) + log_diagonal(capacitance)

    def _distances(self, parts: tuple[Array, ...], x: Array) -> Array:
        root, factor, capacitance = parts
        scaled = x / root
        return np.square(scaled).sum(-1) - np.square(
            whitened(capacitance, times_vectors(xp.transposed(factor), scaled))
        ).sum(-1)

    def _sample(self, batch: Shape, key: Any) -> Array:
        factor = self._array("cov_factor")
        centres = times_vectors(factor, self._noise(batch, factor.shape[-1], subkey(key, 0))) + self._array("loc")
        return ARRAYS._npi_normal(centres, np.sqrt(self._array("cov_diag")), None, None, self.dtype, key=subkey(key, 1))

    def _variance(self) -> Array:
        return np.square(self._array("cov_factor")).sum(-1) + self._array("cov_diag")
