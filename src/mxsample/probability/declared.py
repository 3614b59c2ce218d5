"""The class of a registered law, which takes all that it knows from the law's declaration."""

import functools
import inspect
import math
from collections.abc import Mapping
from typing import Any, ClassVar

from mxsample.engine.dtypes import FLOAT64, DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.kernels.validation import FINITE, POSITIVE, SCALE, Domain
from mxsample.engine.params import REQUIRED
from mxsample.engine.spec import Shape
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.ops.random import distribution as declaration
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.declare.spelling import spelling_of
from mxsample.probability import arrays as xp
from mxsample.probability import constraint, quantiles
from mxsample.probability.arrays import Array
from mxsample.probability.constraint import Constraint, check_domain, range_of
from mxsample.probability.distribution import Distribution

Law = declaration.Distribution
_ANY = Domain(-math.inf, math.inf, "a number")


def domains_of(law: str, *names: str) -> dict[str, Domain]:
    """Those of a law's parameters under a class's names. A scale of 0 is left out, since that law has no density."""
    pairs = zip(names, DISTRIBUTIONS[law].parameters, strict=True)
    return {name: POSITIVE if parameter.domain == SCALE else parameter.domain for name, parameter in pairs}


def _constraint_of(domain: Domain) -> Constraint:
    is_above_zero = domain.low == POSITIVE.low
    return range_of(0 if is_above_zero else domain.low, domain.high, not is_above_zero, domain.whole)


@functools.cache
def _operators(law: str) -> tuple[str, str]:
    return spelling_of(DISTRIBUTIONS[law]).numpy_operator, f"_npi_{law}_log_prob"


@functools.lru_cache(maxsize=256)
def _event_shape(law: Law, *shapes: Shape) -> Shape:
    lengths = {digit: int(digit) for digit in "123456789"}
    for parameter, shape in zip(law.parameters, shapes, strict=True):
        lengths |= zip(parameter.axes[::-1], shape[::-1], strict=False)
    return tuple(lengths[axis] for axis in law.event)


class Declared(Distribution):
    """A subclass names its `law`, and the `names` under which it keeps that law's parameters."""

    law: str
    names: tuple[str, ...]
    domains: ClassVar[Mapping[str, Domain]] = {}
    """Those of the class's parameters that are not the law's, or that differ."""
    _domains: ClassVar[dict[str, Domain]]

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "law"):
            law = DISTRIBUTIONS[cls.law]
            cls._domains = domains_of(cls.law, *cls.names) | dict(cls.domains)
            cls.arg_constraints = {name: _constraint_of(domain) for name, domain in cls._domains.items()}
            cls._event_axes = {name: len(p.axes) for name, p in zip(cls.names, law.parameters, strict=True)}
            cls.has_grad = not law.discrete

    def __init__(self, validate_args: bool | None = None, **parameters: Any) -> None:
        self.__dict__.update(parameters)
        super().__init__(len(DISTRIBUTIONS[self.law].event), validate_args)

    @property
    def _law(self) -> Law:
        return DISTRIBUTIONS[self.law]

    def _operands(self) -> list[Any]:
        """The law's parameters, as numbers or arrays of either class."""
        return [*map(self.__dict__.__getitem__, self.names)]

    def _lay_out(self) -> None:
        super()._lay_out()
        if self.event_dim:
            self.event_shape = _event_shape(self._law, *[getattr(operand, "shape", ()) for operand in self._operands()])

    def _check_parameters(self) -> None:
        for name, domain in self._domains.items():
            if name in self.__dict__:
                check_domain(self.__dict__[name], name, domain)
        if self._law.conditions:
            self._check_conditions()

    def _check_conditions(self) -> None:
        """The density's kernel refuses. The check of its result is what keeps it in a traced graph."""
        check_domain(self._law_log_prob(np.zeros(self.event_shape, ctx=self._ctx)), "the log-density", _ANY)

    def _arrays(self, dtype: DType | None = None) -> list[Array]:
        return [xp.floating(operand, dtype or self.dtype, self._ctx) for operand in self._operands()]

    def _formula(self, name: str, *first: Array) -> Array:
        formula = getattr(self._law, name)
        if formula is None:
            raise self._lacks(f"{name}: the declaration of the law {self.law} gives none")
        return xp.as_np(formula(xp, *first, *self._arrays(first[0].dtype if first else None)), self.dtype, self._ctx)

    def _draw(self, batch: Shape, key: Any, dtype: DType, front: Any = ARRAYS) -> Array:
        return getattr(front, _operators(self.law)[0])(*self._operands(), batch, self._ctx, dtype, key=key)

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._draw(batch, key, self.dtype, NDArray._front if self._is_nd else ARRAYS)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        draws = self._draw(batch, key, FLOAT64)
        return self._rounded(draws), self._law_log_prob(draws)

    def _rounded(self, draws: Array) -> Array:
        """In the distribution's dtype, and off an end at 0 or 1."""
        if not self._law.discrete and not self._law.event:
            ends = self.support
            if isinstance(ends, constraint.Positive | constraint.NonNegative | constraint.UnitInterval):
                return xp.positive(draws, self.dtype, ends.upper_bound)
        return xp.cast(draws, self.dtype)

    def _law_log_prob(self, x: Any, front: Any = ARRAYS) -> Array:
        x = xp.covering(x, self.batch_shape + self.event_shape)
        return getattr(front, _operators(self.law)[1])(x, *self._operands())

    def _log_prob(self, x: Array) -> Array:
        return self._law_log_prob(x)

    def log_prob(self, value: Any) -> Any:
        is_direct = type(self)._log_prob is Declared._log_prob and not self._validate_args
        if is_direct and isinstance(value, ArrayBase) and value._spec.dtype == self.dtype:
            has_scalars = value._has_scalars and not self._is_nd
            if not self.event_shape:
                return self._law_log_prob(value, ARRAYS if has_scalars else NDArray._front)
            if has_scalars:
                return self._law_log_prob(self._value(value))
        return super().log_prob(value)

    def _cdf(self, x: Array) -> Array:
        return self._formula("cdf", x)

    def _ends(self) -> tuple[Any, Any]:
        ends = self._law.support or self._law.bounds
        operands = [xp.as_np(value) if isinstance(value, ArrayBase) else value for value in self._operands()]
        return ends(*operands) if ends else (-math.inf, math.inf)

    def _icdf(self, p: Array) -> Array:
        if self._law.icdf is not None or self._law.cdf is None:
            return self._formula("icdf", p)
        p, cdf = xp.covering(xp.wide(p), self.batch_shape), functools.partial(self._formula, "cdf")
        low, high = self._ends()
        inner = np.where((p > 0) & (p < 1), p, 0.5)
        is_whole = self._law.discrete
        x = (
            quantiles.whole_quantile(cdf, inner, high)
            if is_whole
            else quantiles.real_quantile(cdf, self._law_log_prob, inner)
        )
        return np.where(p <= 0, low, np.where(p >= 1, high, x))

    def _entropy(self) -> Array:
        return self._formula("entropy")

    def _mean(self) -> Array:
        return self._formula("mean")

    def _variance(self) -> Array:
        return self._formula("variance")

    @property
    def support(self) -> Constraint:
        law = self._law
        ends = range_of(*self._ends(), not law.excludes_low, law.discrete)
        return constraint.Independent(ends, len(law.event)) if law.event else ends


class LocationScale(Declared):
    """A law whose parameters are a location and a scale."""

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        (loc, scale), (draw, log_prob) = self._arrays(), (getattr(ARRAYS, name) for name in _operators(self.law))
        z = draw(0.0, 1.0, batch, self._ctx, scale.dtype, key=key)
        return xp.cast(z * scale + loc, self.dtype), log_prob(z, 0.0, 1.0) - np.log(scale)


class Rescaled(Declared):
    """`loc + scale * z`, where z follows a law that has neither parameter."""

    domains: ClassVar[Mapping[str, Domain]] = {"loc": FINITE, "scale": POSITIVE}

    def _frame(self, dtype: DType | None = None) -> tuple[Array | None, Array]:
        """The location, or None for 0, and the scale."""
        return self._array("loc", dtype) if "loc" in self.__dict__ else None, self._array("scale", dtype)

    def _placed(self, z: Array) -> Array:
        loc, scale = self._frame(z.dtype)
        return z * scale if loc is None else z * scale + loc

    def _standardized(self, x: Array) -> Array:
        loc, scale = self._frame(x.dtype)
        return (x if loc is None else x - loc) / scale

    def _log_scale(self, dtype: DType | None = None) -> Array:
        return np.log(self._array("scale", dtype))

    def _sample(self, batch: Shape, key: Any) -> Array:
        return self._rounded(self._placed(self._draw(batch, key, self.dtype)))

    def _rounded(self, draws: Array) -> Array:
        return xp.finite(draws, self.dtype)

    def _sample_and_log_prob(self, batch: Shape, key: Any) -> tuple[Array, Array]:
        z = self._draw(batch, key, FLOAT64)
        return self._rounded(self._placed(z)), self._law_log_prob(z) - self._log_scale()

    def _density_operands(self) -> list[Any]:
        return [*self._operands(), self.__dict__.get("loc", 0.0), self.__dict__["scale"]]

    def _log_prob(self, x: Array) -> Array:
        return xp.log_prob(f"rescaled_{self.law}", xp.covering(x, self.batch_shape), *self._density_operands())

    def _cdf(self, x: Array) -> Array:
        return super()._cdf(self._standardized(xp.wide(x)))

    def _icdf(self, p: Array) -> Array:
        return self._placed(super()._icdf(p))

    def _entropy(self) -> Array:
        return super()._entropy() + self._log_scale()

    def _mean(self) -> Array:
        return self._placed(super()._mean())

    def _variance(self) -> Array:
        return super()._variance() * self._array("scale") ** 2


@functools.cache
def _class_of(law: Law) -> type[Declared]:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    defaults = {p.name: inspect.Parameter.empty if p.default is REQUIRED else p.default for p in law.parameters}
    arguments = [
        inspect.Parameter(name, kind, default=value) for name, value in (defaults | {"validate_args": None}).items()
    ]
    signature, title = inspect.Signature(arguments), law.name.title().replace("_", "")
    # A parameter may have the name of a method or a property, such as `mean`.
    names = tuple(f"{name}_" if hasattr(Declared, name) or name in ("law", "names") else name for name in defaults)

    def __init__(self: Declared, *args: Any, **kwargs: Any) -> None:
        try:
            given = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise ArgumentTypeError(f"{title}: {error}") from None
        given.apply_defaults()
        *values, validate_args = given.args
        Declared.__init__(self, validate_args, **dict(zip(names, values, strict=True)))

    members = {"law": law.name, "names": names, "__init__": __init__, "__signature__": signature, "__doc__": law.doc}
    return type(title, (Declared,), members)


def distribution_class(law: str | Law) -> type[Declared]:
    """The class of a registered law, given by its name or its declaration. It takes the law's parameters."""
    name = law.name if isinstance(law, Law) else law
    if name not in DISTRIBUTIONS or {"numpy", "class"}.isdisjoint(DISTRIBUTIONS[name].forms):
        raise ArgumentError(f"there is no law {name!r:.100} in np.random: register it with mx.register_distribution")
    return _class_of(DISTRIBUTIONS[name])
