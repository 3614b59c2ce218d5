"""Continuous stand-ins for discrete draws, which have a gradient and near them as the temperature `T` falls to 0.

They are those of Maddison, Mnih and Teh, "The concrete distribution" (2017), and Jang, Gu and Poole, "Categorical
reparameterization with Gumbel-softmax" (2017).
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.categorical import OverClasses
from mxsample.probability.composite import TransformedDistribution
from mxsample.probability.constraint import Constraint
from mxsample.probability.continuous import Logistic
from mxsample.probability.discrete import WithAChance
from mxsample.probability.distribution import Distribution, one_of
from mxsample.probability.transformation import SigmoidTransform

__all__ = ["RelaxedBernoulli", "RelaxedOneHotCategorical"]

_SATURATED = 1e4  # It stands for an infinite logit, which as a location would have no density.


class RelaxedBernoulli(TransformedDistribution, WithAChance):
    """The sigmoid of `(logit + noise) / T`, for logistic noise."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        "T": constraint.Positive(),
        "prob": constraint.UnitInterval(),
        "logit": constraint.Real(),
    }
    has_grad, _joined = True, 0

    def __init__(self, T: Any, prob: Any = None, logit: Any = None, validate_args: bool | None = None) -> None:
        self.__dict__.update(one_of(prob=prob, logit=logit), T=T, transforms=[SigmoidTransform()])
        Distribution.__init__(self, 0, validate_args)
        self._inner_shape = self.batch_shape

    @property
    def base_dist(self) -> Distribution:  # type: ignore[override]
        temperature = self._array("T")
        logit = xp.cast(np.nan_to_num(self._logit(), posinf=_SATURATED, neginf=-_SATURATED), temperature.dtype)
        return Logistic(logit / temperature, 1 / temperature, validate_args=False)

    def _rounded(self, draws: Array) -> Array:
        return draws if draws.dtype == self.dtype else xp.positive(draws, self.dtype, 1)

    def broadcast_to(self, batch_shape: Any) -> Self:
        return Distribution.broadcast_to(self, batch_shape)


class RelaxedOneHotCategorical(OverClasses):
    """The softmax of `(logit + noise) / T`, for Gumbel noise. A masked class gets 0, and has no part in the density."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {**OverClasses.arg_constraints, "T": constraint.Positive()}
    has_grad = True

    def __init__(
        self,
        T: Any,
        num_events: int | None = None,
        prob: Any = None,
        logit: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        self.T = T
        super().__init__(num_events, prob, logit, validate_args, 1)

    @property
    def support(self) -> Constraint:
        return constraint.Simplex()

    def _logits(self) -> tuple[Array, Array]:
        """With 0 for a masked class, and which those are."""
        scores, is_logits = self._scores()
        is_masked = scores == (-math.inf if is_logits else 0)
        return np.where(is_masked, 0.0, scores) if is_logits else np.log(np.where(is_masked, 1.0, scores)), is_masked

    def _perturbed(self, batch: Shape, key: Any, dtype: Any) -> tuple[Array, Array]:
        logits, is_masked = self._logits()
        noisy = ARRAYS._npi_gumbel(logits, 1.0, batch + self.event_shape, None, dtype, key=key)
        return np.where(is_masked, -math.inf, noisy / xp.cast(self._array("T"), dtype)[..., None]), is_masked

    def _rounded(self, draws: Array, is_masked: Array) -> Array:
        return np.where(is_masked, 0.0, xp.positive(draws, self.dtype))

    def _sample(self, batch: Shape, key: Any) -> Array:
        scores, is_masked = self._perturbed(batch, key, self._array(self._name).dtype)
        return self._rounded(xp.softmax(scores, axis=-1), is_masked)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        scores, is_masked = self._perturbed(batch, key, FLOAT64)
        log_x = xp.log_softmax(scores, axis=-1)
        return self._rounded(np.exp(log_x), is_masked), self._at_logarithms(log_x)

    def _at_logarithms(self, log_x: Array) -> Array:
        (logits, is_masked), temperature = self._logits(), self._array("T", log_x.dtype)
        log_x, count = np.where(is_masked, 0.0, log_x), xp.cast((~is_masked).sum(-1), log_x.dtype)
        shares = xp.log_softmax(np.where(is_masked, -math.inf, logits - temperature[..., None] * log_x), axis=-1)
        return np.where(is_masked, 0.0, shares - log_x).sum(-1) + xp.gammaln(count) + (count - 1) * np.log(temperature)

    def _log_prob(self, x: Array) -> Array:
        is_inside = self.support.contains(x) & ((x > 0) != self._logits()[1]).all(-1)
        return np.where(is_inside, self._at_logarithms(np.log(np.where(x > 0, x, 1.0))), -math.inf)
