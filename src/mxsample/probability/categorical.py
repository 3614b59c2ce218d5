"""The distributions over classes. They take weights as `prob`, or `logit`, in which -inf masks a class."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import broadcast
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.ndarray.numpy_extension import random as npx_random
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint
from mxsample.probability.distribution import Distribution, derived, one_of

__all__ = ["Categorical", "Multinomial", "OneHotCategorical"]

Flag = bool | None
_LEAST_LOG_CHANCE = -600.0  # A float64 holds its exponential with all its digits.
_FILTERS: dict[str, Constraint] = {
    "temperature": constraint.NonNegative(),
    "top_k": constraint.IntegerGreaterThanEq(-1),
    "top_p": constraint.UnitInterval(),
    "min_p": constraint.UnitInterval(),
}


class _Rows(Constraint):
    event_dim = 1

    def __init__(self, is_logits: bool) -> None:
        self.is_logits = is_logits
        self.text = "finite or -inf, and not all -inf" if is_logits else "finite and 0 or more, and not all 0"

    def contains(self, value: Array) -> Array:
        value, least = xp.as_np(value), -math.inf if self.is_logits else 0
        return ((value >= least) & (value < math.inf)).all(-1) & (value > least).any(-1)

    def _refuse_others(self, value: Any, name: str) -> None:
        ARRAYS._check_rows(value, self.is_logits, name)


def _picked(rows: Array, index: Array) -> Array:
    """The element at each index, where the indices broadcast with the rows."""
    batch = rows.shape[:-1]
    if batch and index.shape == batch:
        return ARRAYS.pick(rows, index, axis=-1)
    starts = np.arange(0, rows.size, rows.shape[-1], dtype=INT64, ctx=rows.context).reshape(batch)
    return np.take(rows, starts + xp.cast(index, INT64))


class OverClasses(Distribution):
    """It has been given `prob` or `logit`, with a class for each index of the last axis."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {"prob": _Rows(False), "logit": _Rows(True)}

    def __init__(self, num_events: int | None, prob: Any, logit: Any, validate_args: Flag, event_dim: int) -> None:
        self.__dict__.update(one_of(prob=prob, logit=logit))
        self._name = "logit" if prob is None else "prob"
        super().__init__(event_dim, validate_args)
        shape = self.__dict__[self._name].shape
        if num_events not in (None, shape[-1]) or not shape[-1]:
            message = (
                f"num_events is {num_events}, but {self._name} has shape {shape}, which must end in it and not in 0"
            )
            raise ArgumentError(message).within(type(self).__name__)
        self.num_events, self.event_shape = shape[-1], shape[-1:] * event_dim

    @derived
    def prob(self) -> Array:
        return self._chances()

    @derived
    def logit(self) -> Array:
        return self._log_chances()

    def _scores(self) -> tuple[Array, bool]:
        """The weights or the logits, and whether they are logits."""
        return self._array(self._name), self._name == "logit"

    def _chances(self) -> Array:
        scores, is_logits = self._scores()
        return xp.softmax(scores, axis=-1) if is_logits else scores / scores.sum(-1, keepdims=True)

    def _log_chances(self, exact: bool = False) -> Array:
        scores, is_logits = self._scores()
        scores = xp.wide(scores) if exact else scores
        return xp.log_softmax(scores, axis=-1) if is_logits else xp.safe_log(scores / scores.sum(-1, keepdims=True))

    def _entropy_of_a_class(self) -> Array:
        return xp.entropy_terms(self._log_chances()).sum(-1)

    def _classes(self, batch: Shape, key: Any, **filters: Any) -> Array:
        """Draws that share a row come from one pass over it, which puts their axes last."""
        scores, leading = self.__dict__[self._name], batch[: len(batch) - len(self.batch_shape)]
        rows = batch[len(leading) :]
        if scores.shape[:-1] != rows:
            scores = xp.in_shape(xp.as_np(scores), (*rows, self.num_events))
            filters = {
                name: xp.in_shape(xp.as_np(v), rows) if isinstance(v, ArrayBase) else v for name, v in filters.items()
            }
        given = {"logits" if self._name == "logit" else "data": scores}
        drawn = npx_random.categorical(**given, shape=leading, dtype=INT64, key=key, **filters)
        if leading and rows:
            drawn = drawn.reshape((math.prod(rows), math.prod(leading))).T
        return drawn if drawn.shape == batch else drawn.reshape(batch)


class Categorical(OverClasses):
    """The index of a class, as an int64. The keyword arguments filter the classes as in `random.categorical`."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {**OverClasses.arg_constraints, **_FILTERS}
    has_enumerate_support = True

    def __init__(
        self,
        num_events: int | None = None,
        prob: Any = None,
        logit: Any = None,
        validate_args: Flag = None,
        *,
        temperature: Any = None,
        top_k: Any = None,
        top_p: Any = None,
        min_p: Any = None,
    ) -> None:
        filters = zip(_FILTERS, (temperature, top_k, top_p, min_p), strict=True)
        self.__dict__.update((name, value) for name, value in filters if value is not None)
        super().__init__(num_events, prob, logit, validate_args, 0)

    @property
    def support(self) -> Constraint:
        return constraint.IntegerInterval(0, self.num_events - 1)

    def _filters(self) -> dict[str, Any]:
        return {name: self.__dict__[name] for name in _FILTERS if name in self.__dict__}

    def _scores(self) -> tuple[Array, bool]:
        """With filters they are logits, in which the classes that are not kept are masked."""
        (scores, is_logits), filters = super()._scores(), self._filters()
        if not filters:
            return scores, is_logits
        scores = xp.in_shape(scores, (*self.batch_shape, self.num_events))
        logits, temperature = scores if is_logits else xp.safe_log(scores), filters.get("temperature", 1)
        is_kept = logits > -math.inf
        if filters.keys() != {"temperature"} or isinstance(temperature, ArrayBase) or temperature == 0:
            given = {"logits" if is_logits else "data": xp.constant(scores)}
            fixed = {name: xp.constant(v) if isinstance(v, ArrayBase) else v for name, v in filters.items()}
            is_kept = npx_random.filter_probs(**given, **fixed) > 0
        if isinstance(temperature, ArrayBase):
            temperature = self._array("temperature")[..., None]
            logits = np.where(is_kept, logits, 0.0) / np.where(temperature > 0, temperature, 1.0)
        elif temperature not in (0, 1):
            logits = logits / temperature
        return np.where(is_kept, logits, -math.inf), True

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._classes(batch, key, **self._filters())

    def log_prob(self, value: Any) -> Any:
        """The logarithm of each class's probability. An index that is no class is refused."""
        index, (scores, is_logits) = xp.as_np(self._value(value)), self._scores()
        if index.dtype.kind == "f" or index.shape != scores.shape[:-1]:
            self.support.check_argument(index, "the value of Categorical")
        if is_logits:
            result = _picked(xp.log_softmax(scores, axis=-1), index)
        else:
            result = xp.safe_log(_picked(scores, index) / scores.sum(-1))
        return self._public(xp.cast(result, self.dtype), value)

    def _cdf(self, x: Array) -> Array:
        chances = self._chances()
        return (chances * (xp.steps(self.num_events, chances) <= x[..., None])).sum(-1)

    def _icdf(self, p: Array) -> Array:
        totals = np.cumsum(xp.wide(self._chances()), -1)
        return xp.constant(((totals < xp.wide(p)[..., None] * totals[..., -1:]) | (totals == 0)).sum(-1))

    def _entropy(self) -> Array:
        return self._entropy_of_a_class()

    def _mean(self) -> Array:
        chances = self._chances()
        return (chances * xp.steps(self.num_events, chances)).sum(-1)

    def _variance(self) -> Array:
        chances = self._chances()
        return (chances * (xp.steps(self.num_events, chances) - self._mean()[..., None]) ** 2).sum(-1)

    def _enumerate(self) -> Array:
        return np.arange(self.num_events, dtype=self.dtype, ctx=self._ctx)


class _Counts(Constraint):
    event_dim, text = 1, "whole numbers, 0 or more, that add up to the number of trials"

    def __init__(self, total: Any) -> None:
        self.total = total

    def contains(self, value: Array) -> Array:
        value = xp.as_np(value)
        is_whole = constraint.NonNegativeInteger().contains(value).all(-1)
        return is_whole & (xp.wide(value).sum(-1) == xp.as_np(self.total, FLOAT64, value.context))


class Multinomial(OverClasses):
    """How often each class is drawn in `total_count` trials."""

    arg_constraints: ClassVar[Mapping[str, Constraint]] = {
        **OverClasses.arg_constraints,
        "total_count": constraint.IntegerInterval(0, DISTRIBUTIONS["binomial"].parameters[0].domain.high),
    }

    def __init__(
        self,
        num_events: int | None = None,
        prob: Any = None,
        logit: Any = None,
        total_count: Any = 1,
        validate_args: Flag = None,
    ) -> None:
        self.total_count = total_count
        super().__init__(num_events, prob, logit, validate_args, 1)

    @property
    def support(self) -> Constraint:
        return _Counts(self.total_count)

    def _sample(self, batch: Shape, key: Any) -> Array:
        weights = xp.constant(self._chances() if self._name == "logit" else self._array("prob"))
        weights = xp.in_shape(weights, batch + self.event_shape)
        return ARRAYS._sample_multinomial(self.total_count, weights, dtype=self.dtype, key=key)

    def _log_prob(self, x: Array) -> Array:
        """The law's kernel takes probabilities, so what a logit has beyond their range is added apart."""
        log_chances = self._log_chances(exact=True)
        held = np.maximum(log_chances, _LEAST_LOG_CHANCE)
        x = xp.in_shape(xp.wide(x), broadcast(x.shape, self.batch_shape + self.event_shape))
        beyond = xp.times(np.maximum(x, 0), log_chances - held).sum(-1)
        return ARRAYS._npi_multinomial_log_prob(x, self.total_count, np.exp(held)) + beyond

    def _mean(self) -> Array:
        return self._array("total_count")[..., None] * self._chances()

    def _variance(self) -> Array:
        return self._mean() * -np.expm1(self._log_chances(exact=True))

    def _entropy(self) -> Array:
        n, log_chances = xp.wide(self._array("total_count")), self._log_chances(exact=True)
        moments = self._mean(), self._variance()
        counts, log_masses, stride = xp.over_counts("binomial", *moments, n[..., None], np.exp(log_chances))
        orders = (np.exp(log_masses) * stride * xp.gammaln(counts + 1)).sum((-2, -1))
        return n * xp.entropy_terms(log_chances).sum(-1) - xp.gammaln(n + 1) + orders


class OneHotCategorical(OverClasses):
    """A class, as a vector that is 1 there and 0 elsewhere."""

    has_enumerate_support = True

    def __init__(
        self, num_events: int | None = None, prob: Any = None, logit: Any = None, validate_args: Flag = None
    ) -> None:
        super().__init__(num_events, prob, logit, validate_args, 1)

    @property
    def support(self) -> Constraint:
        return _Counts(1)

    def _sample(self, batch: Shape, key: Any) -> Array:
        one_hot = ARRAYS.one_hot(self._classes(batch, key), self.num_events, dtype=self.dtype)
        return one_hot.reshape(batch + self.event_shape)

    def _log_prob(self, x: Array) -> Array:
        return np.where(self.support.contains(x), xp.times(x, self._log_chances()).sum(-1), -math.inf)

    def _mean(self) -> Array:
        return self._chances()

    def _variance(self) -> Array:
        return self._chances() * -np.expm1(self._log_chances(exact=True))

    def _entropy(self) -> Array:
        return self._entropy_of_a_class()

    def _enumerate(self) -> Array:
        return np.eye(self.num_events, dtype=self.dtype, ctx=self._ctx)
