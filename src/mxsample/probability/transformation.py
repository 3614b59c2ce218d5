"""Transformations: maps with an inverse and the logarithm of their Jacobian's determinant."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.inference import broadcast
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint

__all__ = [
    "AbsTransform", "AffineTransform", "ComposeTransform", "CorrCholeskyTransform", "ExpTransform",
    "LowerCholeskyTransform", "PositiveDefiniteTransform", "PowerTransform", "SigmoidTransform",
    "SoftmaxTransform", "SoftplusTransform", "StickBreakingTransform", "TanhTransform", "Transformation",
]  # fmt: skip


def is_nd(value: Any) -> bool:
    return isinstance(value, ArrayBase) and not value._has_scalars


def like(result: Array, given: Any) -> Any:
    """An NDArray if that is what was given."""
    return result.as_nd_ndarray() if is_nd(given) else result


class Transformation:
    """A map `y = t(x)`. A subclass defines `_forward_compute`, `_inverse_compute` and `log_det_jacobian`."""

    bijective = False
    event_dim = 0
    """The number of last axes that it maps together."""
    domain: Constraint = constraint.Real()
    codomain: Constraint = constraint.Real()

    @property
    def sign(self) -> Any:
        """1 where the map rises and -1 where it falls."""
        raise UnsupportedError(f"{type(self).__name__} has no sign, since it is not monotonic")

    @property
    def inv(self) -> "Transformation":
        """The inverse map."""
        return _Inverse(self)

    def is_same(self, other: "Transformation") -> bool:
        """Whether it is surely the same map: one of the same class whose attributes are the same objects or numbers."""

        def state(transformation: Transformation) -> dict[str, Any]:
            return {name: v if isinstance(v, int | float) else id(v) for name, v in vars(transformation).items()}

        return type(self) is type(other) and state(self) == state(other)

    def __call__(self, x: Any) -> Any:
        return like(self._forward_compute(xp.floating(x)), x)

    def _inv_call(self, y: Any) -> Any:
        return like(self._inverse_compute(xp.floating(y)), y)

    def log_det_jacobian(self, x: Any, y: Any) -> Any:
        """log|det dy/dx|, where `y = t(x)`. The last `event_dim` axes are gone."""
        return like(self._log_det(xp.floating(x), xp.floating(y)), x)

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape of y, from that of x."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return shape

    def _forward_compute(self, x: Array) -> Array:
        raise UnsupportedError(f"{type(self).__name__} does not define _forward_compute")

    def _inverse_compute(self, y: Array) -> Array:
        raise UnsupportedError(f"{type(self).__name__} has no inverse")

    def _log_det(self, x: Array, y: Array) -> Array:
        raise UnsupportedError(f"{type(self).__name__} has no log_det_jacobian")


class _Inverse(Transformation):
    def __init__(self, forward: Transformation) -> None:
        self._forward, self.bijective, self.event_dim = forward, forward.bijective, forward.event_dim
        self.domain, self.codomain = forward.codomain, forward.domain

    @property
    def sign(self) -> Any:
        return self._forward.sign

    @property
    def inv(self) -> Transformation:
        return self._forward

    def forward_shape(self, shape: Shape) -> Shape:
        return self._forward.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._forward.forward_shape(shape)

    def _forward_compute(self, x: Array) -> Array:
        return self._forward._inv_call(x)

    def _inverse_compute(self, y: Array) -> Array:
        return self._forward(y)

    def _log_det(self, x: Array, y: Array) -> Array:
        return -self._forward.log_det_jacobian(y, x)


class ComposeTransform(Transformation):
    """The transformations `parts`, one after the other."""

    def __init__(self, parts: Sequence[Transformation]) -> None:
        self.parts = list(parts)
        self.bijective = all(part.bijective for part in self.parts)
        self.event_dim = max((part.event_dim for part in self.parts), default=0)
        if self.parts:
            self.domain, self.codomain = self.parts[0].domain, self.parts[-1].codomain

    @property
    def sign(self) -> Any:
        return functools.reduce(operator.mul, (part.sign for part in self.parts), 1)

    @property
    def inv(self) -> Transformation:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    def forward_shape(self, shape: Shape) -> Shape:
        return functools.reduce(lambda shape, part: part.forward_shape(shape), self.parts, shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.inv.forward_shape(shape)

    def _forward_compute(self, x: Array) -> Array:
        return functools.reduce(lambda x, part: part(x), self.parts, x)

    def _inverse_compute(self, y: Array) -> Array:
        return self.inv(y)

    def _log_det(self, x: Array, y: Array) -> Array:
        return self.with_log_det(x)[1]

    def with_log_det(self, x: Array) -> tuple[Array, Array]:
        """y and the log-determinant, both worked out forwards."""
        terms = []
        for part in self.parts:
            y = part(x)
            terms.append(xp.sum_last(xp.as_np(part.log_det_jacobian(x, y)), self.event_dim - part.event_dim))
            x = y
        return x, functools.reduce(operator.add, terms) if terms else np.zeros_like(x)


class _Rising(Transformation):
    bijective = True
    sign: Any = 1


class ExpTransform(_Rising):
    """y = exp(x)."""

    codomain = constraint.Positive()

    def _forward_compute(self, x: Array) -> Array:
        return xp.positive(np.exp(x), x.dtype)

    def _inverse_compute(self, y: Array) -> Array:
        return np.log(y)

    def _log_det(self, x: Array, y: Array) -> Array:
        return x


class SoftplusTransform(_Rising):
    """y = log(1 + exp(x))."""

    codomain = constraint.Positive()

    def _forward_compute(self, x: Array) -> Array:
        return xp.positive(xp.softplus(x), x.dtype)

    def _inverse_compute(self, y: Array) -> Array:
        return y + np.log(-np.expm1(-y))

    def _log_det(self, x: Array, y: Array) -> Array:
        return xp.log_sigmoid(x)


class SigmoidTransform(_Rising):
    """y = 1 / (1 + exp(-x)), which is never rounded to 0 or 1."""

    codomain = constraint.OpenInterval(0, 1)

    def _forward_compute(self, x: Array) -> Array:
        return xp.positive(xp.sigmoid(x), x.dtype, 1)

    def _inverse_compute(self, y: Array) -> Array:
        return np.log(y) - np.log1p(-y)

    def _log_det(self, x: Array, y: Array) -> Array:
        return xp.log_sigmoid(x) + xp.log_sigmoid(-x)


class TanhTransform(_Rising):
    """y = tanh(x), which is never rounded to -1 or 1."""

    codomain = constraint.OpenInterval(-1, 1)

    def _forward_compute(self, x: Array) -> Array:
        limit = 1 - float(numpy.finfo(x.dtype).epsneg)
        return np.clip(np.tanh(x), -limit, limit)

    def _inverse_compute(self, y: Array) -> Array:
        return np.arctanh(y)

    def _log_det(self, x: Array, y: Array) -> Array:
        return 2 * (math.log(2) - x + xp.log_sigmoid(2 * x))


class _WithParameters(Transformation):
    """An elementwise map whose parameters, numbers or arrays, broadcast with x."""

    bijective = True
    _names: tuple[str, ...]

    def __init__(self, *parameters: Any) -> None:
        for name, value in zip(self._names, parameters, strict=True):
            setattr(self, name, value if isinstance(value, ArrayBase | int | float) else xp.as_np(value))

    def _values(self) -> list[Any]:
        values = (getattr(self, name) for name in self._names)
        return [xp.as_np(value) if isinstance(value, ArrayBase) else value for value in values]

    def forward_shape(self, shape: Shape) -> Shape:
        return broadcast(shape, *(getattr(getattr(self, name), "shape", ()) for name in self._names))

    inverse_shape = forward_shape

    @property
    def sign(self) -> Any:
        return np.sign(self._values()[-1])

    def _log_factor(self) -> Any:
        factor = abs(self._values()[-1])
        return np.log(factor) if isinstance(factor, ArrayBase) else math.log(factor) if factor else -math.inf


class AffineTransform(_WithParameters):
    """y = loc + scale * x."""

    _names = ("loc", "scale")

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0) -> None:
        super().__init__(loc, scale)
        self.event_dim = event_dim

    def _forward_compute(self, x: Array) -> Array:
        loc, scale = self._values()
        return x * scale + loc

    def _inverse_compute(self, y: Array) -> Array:
        loc, scale = self._values()
        return (y - loc) / scale

    def _log_det(self, x: Array, y: Array) -> Array:
        return xp.sum_last(
            np.zeros(self.forward_shape(x.shape), x.dtype, ctx=x.context) + self._log_factor(), self.event_dim
        )


class PowerTransform(_WithParameters):
    """y = x ** exponent, for x above 0."""

    domain = codomain = constraint.Positive()
    _names = ("exponent",)

    def __init__(self, exponent: Any) -> None:
        super().__init__(exponent)

    def _forward_compute(self, x: Array) -> Array:
        return x ** self._values()[0]

    def _inverse_compute(self, y: Array) -> Array:
        return y ** (1 / self._values()[0])

    def _log_det(self, x: Array, y: Array) -> Array:
        return np.log(x) * (self._values()[0] - 1) + self._log_factor()


class AbsTransform(Transformation):
    """y = |x|. It is not bijective, and its inverse is the x that is not negative."""

    codomain = constraint.NonNegative()

    def _forward_compute(self, x: Array) -> Array:
        return abs(x)

    def _inverse_compute(self, y: Array) -> Array:
        return y


class SoftmaxTransform(Transformation):
    """y = softmax(x) along the last axis. It is not bijective, and its inverse is the logarithm."""

    event_dim, codomain = 1, constraint.Simplex()

    def _forward_compute(self, x: Array) -> Array:
        return xp.softmax(x, axis=-1)

    def _inverse_compute(self, y: Array) -> Array:
        return np.log(y)


def _padded(x: Array, before: int, after: int) -> Array:
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)])


class StickBreakingTransform(Transformation):
    """From k numbers to k + 1 probabilities: each number takes a share of what is left. Zeros give equal shares."""

    bijective, event_dim, codomain = True, 1, constraint.Simplex()

    def forward_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] + 1)

    def inverse_shape(self, shape: Shape) -> Shape:
        return (*shape[:-1], shape[-1] - 1)

    @staticmethod
    def _offsets(x: Array) -> Array:
        return np.log(x.shape[-1] - xp.steps(x.shape[-1], x))

    def _logarithms(self, x: Array) -> Array:
        logits = x - self._offsets(x)
        return _padded(xp.log_sigmoid(logits), 0, 1) + _padded(np.cumsum(xp.log_sigmoid(-logits), -1), 1, 0)

    def _forward_compute(self, x: Array) -> Array:
        return xp.positive(np.exp(self._logarithms(x)), x.dtype)

    def _inverse_compute(self, y: Array) -> Array:
        left = np.flip(np.cumsum(np.flip(y[..., 1:], -1), -1), -1)
        return np.log(y[..., :-1]) - np.log(left) + self._offsets(left)

    def _log_det(self, x: Array, y: Array) -> Array:
        return self._logarithms(x).sum(-1)


class LowerCholeskyTransform(Transformation):
    """From a square matrix to its lower triangle, with the exponential of its diagonal. It is not bijective."""

    event_dim = 2
    codomain: Constraint = constraint.LowerCholesky()

    def _forward_compute(self, x: Array) -> Array:
        return np.tril(x, -1) + xp.identity(x.shape[-1], x) * np.exp(xp.diagonal_of(x))[..., None]

    def _inverse_compute(self, y: Array) -> Array:
        return np.tril(y, -1) + xp.identity(y.shape[-1], y) * np.log(xp.diagonal_of(y))[..., None]


class PositiveDefiniteTransform(LowerCholeskyTransform):
    """`LowerCholeskyTransform`, and then the product of that factor and its transpose."""

    codomain: Constraint = constraint.PositiveDefinite()

    def _forward_compute(self, x: Array) -> Array:
        factor = super()._forward_compute(x)
        return factor @ xp.transposed(factor)

    def _inverse_compute(self, y: Array) -> Array:
        return super()._inverse_compute(np.linalg.cholesky(y))


class CorrCholeskyTransform(Transformation):
    """From the k (k - 1) / 2 numbers below a diagonal of ones, row by row, to those rows divided by their lengths.

    That is the Cholesky factor of a correlation matrix. Its log-determinant has only the axes of the batch.
    """

    bijective, event_dim, codomain = True, 1, constraint.CorrCholesky()

    def forward_shape(self, shape: Shape) -> Shape:
        size = math.isqrt(2 * shape[-1]) + 1
        if size * (size - 1) != 2 * shape[-1]:
            raise ArgumentError(f"x has shape {shape}, but its last length must be k (k - 1) / 2 for some k")
        return (*shape[:-1], size, size)

    def inverse_shape(self, shape: Shape) -> Shape:
        return (*shape[:-2], shape[-1] * (shape[-1] - 1) // 2)

    def _forward_compute(self, x: Array) -> Array:
        size = self.forward_shape(x.shape)[-1]
        places = numpy.zeros((size, size), numpy.int64)
        places[numpy.tril_indices(size, -1)] = 1 + numpy.arange(x.shape[-1])
        rows = np.take(_padded(x, 1, 0), xp.as_np(places, ctx=x.context), -1) + xp.identity(size, x)
        return rows / np.linalg.norm(rows, axis=-1, keepdims=True)

    def _inverse_compute(self, y: Array) -> Array:
        size = y.shape[-1]
        flat = (y / xp.diagonal_of(y)[..., None]).reshape((*y.shape[:-2], size * size))
        return np.take(flat, xp.as_np(numpy.flatnonzero(numpy.tri(size, k=-1)), ctx=y.context), -1)

    def _log_det(self, x: Array, y: Array) -> Array:
        return (np.log(xp.diagonal_of(y)) * (xp.steps(y.shape[-1], y) + 2)).sum(-1)
