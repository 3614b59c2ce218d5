"""Distributions that are made from others."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Any, Self

from mxsample.engine.dtypes import FLOAT32, promote
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.inference import broadcast
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.probability import arrays as xp
from mxsample.probability import constraint
from mxsample.probability.arrays import Array
from mxsample.probability.categorical import Categorical
from mxsample.probability.constraint import Constraint
from mxsample.probability.distribution import Distribution, subkey
from mxsample.probability.transformation import AffineTransform, ComposeTransform, Transformation, is_nd


class _Wrapper(Distribution):
    def _wrap(self, inner: Distribution, shape: Shape, event_dim: int, validate_args: bool | None) -> None:
        """`shape` is that of one draw for each distribution of the batch."""
        if not 0 <= event_dim <= len(shape):
            message = f"its events need {event_dim} axes, but a draw has the shape {shape}"
            raise ArgumentError(message).within(type(self).__name__)
        self.batch_shape, self.event_shape = shape[: len(shape) - event_dim], shape[len(shape) - event_dim :]
        self.dtype, self._ctx, self._is_nd, self.has_grad = inner.dtype, inner._ctx, inner._is_nd, inner.has_grad
        Distribution.__init__(self, event_dim, validate_args)

    def broadcast_to(self, batch_shape: Any) -> Self:
        made = copy.copy(self)
        made.batch_shape = self._batch_for(batch_shape)
        return made


def _check_is_distribution(owner: str, value: Any, kind: type = Distribution) -> None:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{owner}: it takes a {kind.__name__}, but got {value!r:.100}")


class Independent(_Wrapper):
    """`base_distribution`, with the last `reinterpreted_batch_ndims` axes of its batch taken as one event.

    As in MXNet, the `size` of `sample` includes those axes.
    """

    def __init__(
        self, base_distribution: Distribution, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        _check_is_distribution("Independent", base_distribution)
        if reinterpreted_batch_ndims < 0:
            raise ArgumentError(
                f"Independent: reinterpreted_batch_ndims is {reinterpreted_batch_ndims}, but must be 0 or more"
            )
        self.base_dist, self.reinterpreted_batch_ndims = base, count = base_distribution, reinterpreted_batch_ndims
        self._sized_event_axes = base._sized_event_axes + count
        self._wrap(base, base.batch_shape + base.event_shape, len(base.event_shape) + count, validate_args)

    @property
    def support(self) -> Constraint:
        return constraint.Independent(self.base_dist.support, self.reinterpreted_batch_ndims)

    def _summed(self, terms: Any) -> Array:
        return xp.sum_last(xp.as_np(terms), self.reinterpreted_batch_ndims)

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self.base_dist._sample(batch + self.event_shape[: self.reinterpreted_batch_ndims], key)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        draws, terms = self.base_dist._sample_and_log_prob(
            batch + self.event_shape[: self.reinterpreted_batch_ndims], key
        )
        return draws, self._summed(terms)

    def _log_prob(self, x: Array) -> Array:
        return self._summed(self.base_dist.log_prob(x))

    def _entropy(self) -> Array:
        return self._summed(self.base_dist.entropy())

    def _mean(self) -> Array:
        return self.base_dist.mean

    def _variance(self) -> Array:
        return self.base_dist.variance


def _flattened(transforms: Sequence[Transformation]) -> list[Transformation]:
    """The parts of compositions, each of which knows its own range. One that joins more axes stays whole."""
    parts: list[Transformation] = []
    for part in transforms:
        if not isinstance(part, Transformation):
            raise ArgumentTypeError(f"TransformedDistribution: {part!r:.100} is not a Transformation")
        is_plain = type(part) is ComposeTransform and part.event_dim == ComposeTransform(part.parts).event_dim
        parts += _flattened(part.parts) if is_plain else [part]  # type: ignore[attr-defined]
    return parts


class TransformedDistribution(_Wrapper):
    """The law of `t(x)`, where x is drawn from `base_dist` and t is one transformation, or a list of them in turn."""

    def __init__(
        self,
        base_dist: Distribution,
        transforms: Transformation | Sequence[Transformation],
        validate_args: bool | None = None,
    ) -> None:
        _check_is_distribution("TransformedDistribution", base_dist)
        self.transforms = _flattened([transforms] if isinstance(transforms, Transformation) else transforms)
        arrays = [value for part in self.transforms for value in vars(part).values() if isinstance(value, ArrayBase)]
        base, whole = base_dist, ComposeTransform(self.transforms)
        if arrays and base._ctx is None:  # Its parameters are numbers, so it follows the transformations' arrays.
            base = copy.copy(base)
            base._ctx, base.dtype = arrays[0]._spec.ctx, promote(FLOAT32, *(array._spec.dtype for array in arrays))
        self.base_dist = base
        shape = whole.forward_shape(base.batch_shape + base.event_shape)
        self._inner_shape = whole.inverse_shape(shape)
        self._joined = max(whole.event_dim - len(base.event_shape), 0)
        """How many axes of the base's batch the transformations join into the event."""
        self._sized_event_axes = base._sized_event_axes + self._joined * (shape == self._inner_shape)
        batch_axes = len(self._inner_shape) - len(base.event_shape) - self._joined
        self._wrap(base, shape, len(shape) - batch_axes, validate_args)
        self._is_nd = self._is_nd or any(map(is_nd, arrays))

    @property
    def support(self) -> Constraint:
        """The range of the last transformation that is not affine, or else of the base, moved by those after it."""
        moves = list(itertools.takewhile(lambda part: isinstance(part, AffineTransform), reversed(self.transforms)))
        inner = (
            self.transforms[-1 - len(moves)].codomain if len(moves) < len(self.transforms) else self.base_dist.support
        )
        if not moves:
            return inner
        if not isinstance(inner, constraint.Range) or isinstance(inner, constraint.Real):
            return constraint.Real()
        ends = [xp.as_np(end, self.dtype, self._ctx) for end in (inner.lower_bound, inner.upper_bound)]
        ends = list(map(ComposeTransform(moves[::-1]), ends))
        return constraint.Interval(np.minimum(*ends), np.maximum(*ends))

    def _inner_batch(self, batch: Shape, base: Distribution) -> Shape:
        stop = len(self._inner_shape) - len(base.event_shape)
        return batch + self._inner_shape[stop - self._joined : stop]

    def _sample(self, batch: Shape, key: Any) -> Array:
        base = self.base_dist
        draws = xp.as_np(base._sample(self._inner_batch(batch, base), key))
        return self._rounded(ComposeTransform(self.transforms)(draws))

    def _rounded(self, draws: Array) -> Array:
        return xp.cast(draws, self.dtype) if self.dtype.itemsize < 4 else draws

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        base = self.base_dist
        x, log_prob = base._sample_and_log_prob(self._inner_batch(batch, base), key)
        y, log_det = ComposeTransform(self.transforms).with_log_det(xp.floating(x))
        return self._rounded(y), xp.sum_last(log_prob, self._joined) - xp.sum_last(log_det, log_det.ndim - len(batch))

    def _log_prob(self, y: Array) -> Array:
        batch = broadcast(y.shape[: y.ndim - self.event_dim], self.batch_shape)
        y, log_dets, outside = xp.in_shape(y, batch + self.event_shape), [], []

        def per_event(terms: Any) -> Array:
            terms = xp.as_np(terms, y.dtype, y.context)
            return xp.sum_last(terms, max(terms.ndim - len(batch), 0))

        for part in reversed(self.transforms):
            if isinstance(part.codomain, constraint.Range) and not isinstance(part.codomain, constraint.Real):
                # A stand-in for a value that has no inverse keeps NaN out of the gradients.
                is_outside = ~(part.codomain.contains(y) | np.isnan(y))
                y = np.where(is_outside, xp.constant(part(np.ones((), y.dtype, ctx=y.context))), y)
                outside.append(per_event(is_outside))
            x = part.inv(y)
            log_dets.append(per_event(part.log_det_jacobian(x, y)))
            y = x
        result = per_event(self.base_dist.log_prob(y))
        for log_det in log_dets:
            result = result - log_det
        for is_outside in outside:
            result = np.where(is_outside, -math.inf, result)
        return result

    def _mirrored(self, p: Array) -> Array:
        if self.event_dim:
            raise self._lacks("cdf or icdf, since its draws are not numbers")
        sign = ComposeTransform(self.transforms).sign
        return (p if sign > 0 else 1 - p) if isinstance(sign, int | float) else np.where(sign > 0, p, 1 - p)

    def _cdf(self, y: Array) -> Array:
        for part in reversed(self.transforms):
            ends = part.codomain
            if isinstance(ends, constraint.Range) and ends.domain is not None:
                y = np.clip(y, ends.lower_bound, ends.upper_bound)
            y = part.inv(y)
        return self._mirrored(xp.as_np(self.base_dist.cdf(y)))

    def _icdf(self, p: Array) -> Array:
        return ComposeTransform(self.transforms)(xp.as_np(self.base_dist.icdf(self._mirrored(p))))

    def _affine_parts(self, what: str) -> ComposeTransform:
        if not all(isinstance(part, AffineTransform) for part in self.transforms):
            raise self._lacks(f"{what} in closed form, unless its transformations are affine")
        return ComposeTransform(self.transforms)

    def _log_factors(self, what: str) -> Array:
        parts = [AffineTransform(*part._values()) for part in self._affine_parts(what).parts]  # type: ignore[attr-defined]
        return ComposeTransform(parts).with_log_det(np.zeros(self._inner_shape, self.dtype, ctx=self._ctx))[1]

    def _mean(self) -> Array:
        return self._affine_parts("mean")(xp.as_np(self.base_dist.mean))

    def _variance(self) -> Array:
        return np.exp(2 * self._log_factors("variance")) * xp.as_np(self.base_dist.variance)

    def _entropy(self) -> Array:
        log_factors, base = self._log_factors("entropy"), self.base_dist
        return xp.sum_last(xp.sum_last(log_factors, len(base.event_shape)) + xp.as_np(base.entropy()), self._joined)


class MixtureSameFamily(_Wrapper):
    """A draw from one of the distributions along the last axis of a batch, chosen by a `Categorical`."""

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        _check_is_distribution("MixtureSameFamily", mixture_distribution, Categorical)
        _check_is_distribution("MixtureSameFamily", component_distribution)
        self.mixture_distribution, self.component_distribution = chooser, parts = (
            mixture_distribution,
            component_distribution,
        )
        if parts.batch_shape[-1:] != (chooser.num_events,):
            raise ArgumentError(
                f"MixtureSameFamily: the components have the batch shape {parts.batch_shape}, "
                f"which must end in the number of classes, {chooser.num_events}"
            )
        shape = broadcast(chooser.batch_shape, parts.batch_shape[:-1]) + parts.event_shape
        self._wrap(parts, shape, len(parts.event_shape), validate_args)
        self.has_grad = False

    @property
    def support(self) -> Constraint:
        support = self.component_distribution.support
        is_shared = not isinstance(support, constraint.Range) or support.domain is not None
        return support if is_shared else constraint.Real()

    def _weighted(self, weights: Array, values: Any) -> Array:
        weights = weights.reshape(weights.shape + (1,) * self.event_dim)
        return (weights * np.where(weights > 0, xp.as_np(values), 0)).sum(-1 - self.event_dim)

    def _for_each_component(self, x: Array) -> Array:
        return np.expand_dims(x, -1 - self.event_dim)

    def _sample(self, batch: Shape, key: Any) -> Array:
        count = self.mixture_distribution.num_events
        chosen = self.mixture_distribution._sample(batch, subkey(key, 0))
        draws = xp.constant(xp.as_np(self.component_distribution._sample((*batch, count), subkey(key, 1))))
        places = xp.steps(math.prod(batch), chosen).reshape(batch) * count + chosen
        return np.take(draws.reshape((math.prod(batch) * count, *self.event_shape)), places, 0)

    def _log_prob(self, x: Array) -> Array:
        terms = xp.as_np(self.component_distribution.log_prob(self._for_each_component(x)))
        return np.logsumexp(terms + self.mixture_distribution._log_chances(), -1)

    def _cdf(self, x: Array) -> Array:
        return self._weighted(self.mixture_distribution._chances(), self.component_distribution.cdf(x[..., None]))

    def _mean(self) -> Array:
        return self._weighted(self.mixture_distribution._chances(), self.component_distribution.mean)

    def _variance(self) -> Array:
        parts = self.component_distribution
        gaps = xp.as_np(parts.mean) - self._for_each_component(self._mean())
        return self._weighted(self.mixture_distribution._chances(), xp.as_np(parts.variance) + gaps * gaps)
