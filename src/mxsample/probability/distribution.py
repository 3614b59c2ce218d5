"""What every distribution object has: shapes, validation, and the public methods around a subclass's formulas.

An object keeps the arrays that it was given and nothing computed from them. So it can be made outside `record()` and
used inside, and it follows a parameter that an optimiser changes in place.
"""

import copy
import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

from mxsample.engine.context import Context
from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType, promote
from mxsample.engine.errors import ArgumentError, MXNetError, UnsupportedError
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.params import SHAPE, Param
from mxsample.engine.spec import Shape, Spec
from mxsample.ndarray import numpy as np
from mxsample.ndarray import random
from mxsample.ndarray.base import ArrayBase
from mxsample.probability import arrays as xp
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint, is_dependent
from mxsample.probability.transformation import is_nd

_SIZE = Param("size", SHAPE, ())


def as_shape(size: Any) -> Shape:
    return (size,) if size.__class__ is int and size >= 0 else _SIZE.parse(size)


def subkey(key: Any, number: int) -> Any:
    """A key for one of the several draws that make up a sample."""
    return None if key is None else random.fold_in(key, number)


def one_of(**alternatives: Any) -> dict[str, Any]:
    """The one that is not None, under its name."""
    given = {name: value for name, value in alternatives.items() if value is not None}
    if len(given) != 1:
        raise ArgumentError(f"pass exactly one of {', '.join(alternatives)}")
    return given


class derived:
    """A parameter that is computed from the others on each use, unless it is the one that was given."""

    def __init__(self, compute: Callable[[Any], Array]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else instance._public(xp.cast(self.compute(instance), instance.dtype))


@functools.lru_cache(maxsize=1024)
def _layout(*parameters: tuple[str, Spec, int]) -> tuple[Shape, DType, Context | None]:
    """The batch shape, dtype and device, from the name, spec and number of event axes of each array."""
    for name, spec, axes in parameters:
        if spec.ndim < axes:
            raise ArgumentError(f"{name} has shape {spec.shape}, but must have at least {axes} axes")
    batch = broadcast(*(spec.shape[: spec.ndim - axes] for _, spec, axes in parameters))
    dtype = promote(*[spec.dtype for _, spec, _ in parameters if spec.dtype.kind == "f"] or [FLOAT32])
    return batch, dtype, parameters[0][1].ctx if parameters else None


class Distribution:
    """A batch of probability distributions. A draw has the shape `batch_shape + event_shape`.

    A subclass of your own sets its parameters as attributes, lists them in `arg_constraints`, calls this constructor,
    and overrides the public methods that it supports.
    """

    has_grad = False
    """Whether draws have a gradient to the parameters."""
    has_enumerate_support = False
    arg_constraints: ClassVar[Mapping[str, Constraint]] = {}
    event_shape: Shape = ()
    batch_shape: Shape = ()
    dtype: DType = FLOAT32

    _validate_args: bool | None = None
    _event_axes: ClassVar[Mapping[str, int]] = {}
    """For the parameters whose constraint does not say it, how many last axes belong to one distribution."""
    _sized_event_axes = 0
    """How many event axes the `size` of `sample` includes, because they were axes of an inner distribution's batch."""
    _ctx: Context | None = None
    _is_nd = False

    def __init__(self, event_dim: int | None = None, validate_args: bool | None = None) -> None:
        self.event_dim = len(self.event_shape) if event_dim is None else event_dim
        self._validate_args = Distribution._validate_args if validate_args is None else validate_args
        try:
            self._lay_out()
            if self._validate_args is not False:
                self._check_parameters()
        except MXNetError as error:
            raise error.within(type(self).__name__) from None

    @staticmethod
    def set_default_validate_args(value: bool | None) -> None:
        """None refuses invalid parameters; True also refuses values outside the support; False skips both checks."""
        if value not in (None, True, False):
            raise ArgumentError(f"value is {value!r:.100}, but must be True, False or None")
        Distribution._validate_args = value

    def _given(self) -> dict[str, Any]:
        attributes = self.__dict__
        return {name: attributes[name] for name in self.arg_constraints if name in attributes}

    def _axes_of(self, name: str) -> int:
        return self._event_axes.get(name, self.arg_constraints[name].event_dim)

    def _lay_out(self) -> None:
        arrays, attributes = [], self.__dict__
        for name, rule in self.arg_constraints.items():
            if name not in attributes:
                continue
            value, axes = attributes[name], self._event_axes.get(name, rule.event_dim)
            if not isinstance(value, ArrayBase):
                if isinstance(value, numbers.Real) and not axes:
                    attributes[name] = value if isinstance(value, int) else float(value)
                    continue
                specs = [other._spec for other in self._given().values() if isinstance(other, ArrayBase)]
                dtype = FLOAT64 if any(spec.dtype == FLOAT64 for spec in specs) else FLOAT32
                value = attributes[name] = xp.as_np(value, dtype, specs[0].ctx if specs else None)
            elif not value._has_scalars:
                self._is_nd = True
            arrays.append((name, value._spec, axes))
        if arrays:
            self.batch_shape, self.dtype, self._ctx = _layout(*arrays)

    def _check_parameters(self) -> None:
        for name, value in self._given().items():
            if not is_dependent(self.arg_constraints[name]):
                self.arg_constraints[name].check_argument(value, name)

    def _array(self, name: str, dtype: DType | None = None) -> Array:
        """A parameter as an `mx.np` array of float32 or float64."""
        return xp.floating(getattr(self, name), dtype or self.dtype, self._ctx)

    def _public(self, result: Array, value: Any = None) -> Any:
        """An NDArray if a parameter or the value is one."""
        if self._is_nd or (value is not None and is_nd(value)):
            return result.as_nd_ndarray() if result._has_scalars else result
        return result if result._has_scalars else result.as_np_ndarray()

    def _value(self, value: Any) -> Array:
        if not isinstance(value, ArrayBase):
            value = xp.as_np(value, self.dtype, self._ctx)
        shape, event = value._spec.shape, self.event_shape
        if event and shape[-len(event) :] != event:
            message = f"the value has shape {shape}, but must end in {event}, as a draw does"
            raise ArgumentError(message).within(type(self).__name__)
        return value

    def _dtype_with(self, value: Any) -> DType:
        own = getattr(value, "dtype", self.dtype)
        return self.dtype if own == self.dtype or own not in (FLOAT32, FLOAT64) else promote(self.dtype, own)

    def _at(self, formula: Callable[[Array], Array], value: Any, check: bool = True) -> Any:
        x, dtype = self._value(value), self._dtype_with(value)
        if check and self._validate_args:
            self.support.check_argument(x, f"the value of {type(self).__name__}")
        with xp.on(None if self._ctx else x._spec.ctx):
            result = formula(xp.floating(x, dtype))
        return self._public(xp.covering(xp.cast(result, dtype), self.batch_shape), value)

    def _statistic(self, result: Any, event: Shape = ()) -> Any:
        result = xp.cast(xp.as_np(result, self.dtype, self._ctx), self.dtype)
        return self._public(xp.in_shape(result, self.batch_shape + event))

    def _lacks(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{type(self).__name__} has no {what}")

    def _batch_for(self, size: Any) -> Shape:
        if size is None:
            return self.batch_shape
        shape, event = as_shape(size), self.event_shape[: self._sized_event_axes]
        batch = shape[: max(len(shape) - len(event), 0)]
        if shape[len(batch) :] != event or not broadcasts_to(self.batch_shape, batch):
            raise ArgumentError(
                f"size is {shape}, but the parameters' shape {self.batch_shape + event} must broadcast to it; "
                "sample_n puts new axes in front"
            ).within(type(self).__name__)
        return batch

    def sample(self, size: Any = None, *, key: Any = None) -> Any:
        """Draws of the shape `size + event_shape`. The batch broadcasts to `size`, and is its default."""
        return self._public(self._sample(self.batch_shape if size is None else self._batch_for(size), key))

    def sample_n(self, size: Any = None, *, key: Any = None) -> Any:
        """Draws of the shape `size + batch_shape + event_shape`."""
        return self._public(self._sample(as_shape(size) + self.batch_shape, key))

    def rsample(self, sample_shape: Any = None, *, key: Any = None) -> Any:
        """`sample_n`, refused unless the draws have a gradient. It has PyTorch's name and shapes."""
        if not self.has_grad:
            raise self._lacks("reparameterised draws: use sample or sample_n")
        return self._public(self._sample(as_shape(sample_shape) + self.batch_shape, key))

    def sample_and_log_prob(self, size: Any = None, *, key: Any = None) -> tuple[Any, Any]:
        """Draws as from `sample`, and their log-densities, which are worked out before the draws are rounded."""
        draws, log_probs = self._sample_and_log_prob(self._batch_for(size), key)
        return self._public(draws), self._public(xp.cast(xp.as_np(log_probs), self.dtype))

    def log_prob(self, value: Any) -> Any:
        """The logarithm of the density, or of the mass, at `value`, which broadcasts with the batch."""
        return self._at(self._log_prob, value)

    def pdf(self, value: Any) -> Any:
        """The density, or the mass, at `value`."""
        return self._public(np.exp(xp.as_np(self.log_prob(value))), value)

    def cdf(self, value: Any) -> Any:
        """The chance of a draw that is at most `value`."""
        return self._at(self._cdf, value)

    def icdf(self, value: Any) -> Any:
        """The quantile: the least x whose `cdf` reaches `value`. It is NaN unless `value` is from 0 to 1."""
        return self._at(lambda p: np.where((p >= 0) & (p <= 1), self._icdf(p), np.nan), value, check=False)

    def entropy(self) -> Any:
        """The mean of `-log_prob`."""
        return self._statistic(self._entropy())

    def perplexity(self) -> Any:
        """The exponential of the entropy."""
        return self._public(np.exp(xp.as_np(self.entropy())))

    @property
    def mean(self) -> Any:
        return self._statistic(self._mean(), self.event_shape)

    @property
    def variance(self) -> Any:
        """That of each element of a draw."""
        return self._statistic(self._variance(), self.event_shape)

    @property
    def stddev(self) -> Any:
        return self._public(np.sqrt(xp.as_np(self.variance)))

    @property
    def support(self) -> Constraint:
        """The constraint that every draw satisfies."""
        raise self._lacks("support")

    def enumerate_support(self) -> Any:
        """Every possible value, along a new first axis."""
        values = self._enumerate()
        aligned = values.reshape((len(values), *(1 for _ in self.batch_shape), *self.event_shape))
        return self._public(xp.in_shape(aligned, (len(values), *self.batch_shape, *self.event_shape)))

    def broadcast_to(self, batch_shape: Any) -> Self:
        """The same distributions in a larger batch."""
        made, batch = copy.copy(self), self._batch_for(batch_shape)
        for name in self._given():
            array = xp.cast(self._array(name), self.dtype)
            made.__dict__[name] = self._public(
                xp.in_shape(array, batch + array.shape[array.ndim - self._axes_of(name) :])
            )
        made.batch_shape = batch
        return made

    def __repr__(self) -> str:
        parts = (f"{name}={getattr(value, 'shape', value)}" for name, value in self._given().items())
        return f"{type(self).__name__}({', '.join(parts) or f'batch_shape={self.batch_shape}'})"

    # What the classes of this package define. Arguments and results are `mx.np` arrays.

    def _sample(self, batch: Shape, key: Any) -> Array:
        if type(self).sample is Distribution.sample:
            raise self._lacks("sample")
        return self.sample(None if batch == self.batch_shape else batch, **({} if key is None else {"key": key}))

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        draws = xp.as_np(self._sample(batch, key))
        return draws, xp.as_np(self.log_prob(draws))

    def _log_prob(self, x: Array) -> Array:
        raise self._lacks("log_prob")

    def _cdf(self, x: Array) -> Array:
        raise self._lacks("cdf")

    def _icdf(self, p: Array) -> Array:
        raise self._lacks("icdf")

    def _entropy(self) -> Array:
        raise self._lacks("entropy in closed form: estimate it from sample_and_log_prob")

    def _mean(self) -> Array:
        raise self._lacks("mean in closed form")

    def _variance(self) -> Array:
        raise self._lacks("variance in closed form")

    def _enumerate(self) -> Array:
        raise self._lacks("support that can be enumerated")


class ExponentialFamily(Distribution):
    """Marks the distributions that belong to an exponential family."""
