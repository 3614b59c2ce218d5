"""Constraints: the sets in which parameters and draws lie. A check runs on the device, so it works under `mx.jit`."""

import functools
import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy

from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.validation import Domain
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.ndarray.numpy.shapes import along
from mxsample.probability import arrays as xp
from mxsample.probability.arrays import Array

__all__ = [
    "Boolean", "Cat", "Constraint", "CorrCholesky", "Dependent", "GreaterThan", "GreaterThanEq", "HalfOpenInterval",
    "Independent", "IntegerGreaterThan", "IntegerGreaterThanEq", "IntegerHalfOpenInterval", "IntegerInterval",
    "IntegerLessThan", "IntegerLessThanEq", "IntegerOpenInterval", "Interval", "LessThan", "LessThanEq",
    "LowerCholesky", "LowerTriangular", "NonNegative", "NonNegativeInteger", "OpenInterval", "Positive",
    "PositiveDefinite", "PositiveInteger", "Real", "Simplex", "Stack", "UnitInterval", "dependent_property",
    "is_dependent",
]  # fmt: skip


class Constraint:
    """A set of values. A subclass defines `contains`, or as in MXNet only `check`."""

    event_dim = 0
    """The number of last axes that make up one value."""
    text = "within its constraint"
    """It ends the sentence "scale must be ..."."""

    def contains(self, value: Array) -> Array:
        """Whether each value is in the set, as a boolean `mx.np` array."""
        raise NotImplementedError

    def check(self, value: Any) -> Any:
        """Refuse `value` unless all of it is in the set, and return it."""
        self._refuse_others(value, "the value")
        return value

    def check_argument(self, value: Any, name: str) -> None:
        """`check`, with the argument's name in the refusal."""
        if type(self).check is Constraint.check:
            self._refuse_others(value, name)
        else:
            self.check(value)

    def _refuse_others(self, value: Any, name: str) -> None:
        ARRAYS._npx_constraint_check(self.contains(xp.as_np(value)), f"{name} must be {self.text}")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.text}>"


class Dependent(Constraint):
    """Stands for a constraint that depends on a distribution's other parameters."""

    def contains(self, value: Array) -> Array:
        raise ArgumentError("this constraint depends on the parameters: ask an instance of the distribution for it")


class dependent_property(property, Dependent):
    """A property that, asked of the class, is a `Dependent` constraint."""


def is_dependent(constraint: Any) -> bool:
    return isinstance(constraint, Dependent)


def check_domain(value: Any, name: str, domain: Domain) -> None:
    """Refuse a number, or an array's first element, that is outside `domain`."""
    if isinstance(value, ArrayBase):
        ARRAYS._check_range(value, domain.low, domain.high, domain.whole, name, domain.text)
    elif not domain.low <= value <= domain.high or (domain.whole and value % 1):
        raise ArgumentError(f"{name} is {value!r}, but must be {domain.text}")


class Range(Constraint):
    """The numbers between two bounds, each of which is a number or an array."""

    has_low = has_high = True
    """Whether a bound itself belongs to the set."""
    whole = False

    def __init__(self, lower_bound: Any, upper_bound: Any) -> None:
        self.lower_bound, self.upper_bound = lower_bound, upper_bound

    @property
    def text(self) -> str:  # type: ignore[override]
        parts = ["a whole number"] * self.whole
        for bound, words in (
            (self.lower_bound, "at least" if self.has_low else "above"),
            (self.upper_bound, "at most" if self.has_high else "below"),
        ):
            if not isinstance(bound, int | float):
                parts.append(f"{words} its bound")
            elif math.isfinite(bound):
                parts.append(f"{words} {bound}")
        return ", and ".join(parts) or "a number"

    @functools.cached_property
    def domain(self) -> Domain | None:
        """The same set as the samplers describe it, if the bounds are numbers."""
        low, high = self.lower_bound, self.upper_bound
        if not (isinstance(low, int | float) and isinstance(high, int | float)):
            return None
        low, high = (
            low if self.has_low else math.nextafter(low, high),
            high if self.has_high else math.nextafter(high, low),
        )
        return Domain(low, high, self.text, self.whole)

    def contains(self, value: Array) -> Array:
        value = xp.as_np(value)
        low, high = (
            bound if numpy.isscalar(bound) else xp.as_np(bound) for bound in (self.lower_bound, self.upper_bound)
        )
        inside = (value >= low if self.has_low else value > low) & (value <= high if self.has_high else value < high)
        return inside & (np.floor(value) == value) if self.whole and value.dtype.kind == "f" else inside

    def _refuse_others(self, value: Any, name: str) -> None:
        if self.domain is None:
            super()._refuse_others(value, name)
        else:
            check_domain(value if isinstance(value, ArrayBase | int | float) else xp.as_np(value), name, self.domain)


class Real(Range):
    """Any number but NaN."""

    def __init__(self) -> None:
        super().__init__(-math.inf, math.inf)


class Interval(Range):
    """From `lower_bound` to `upper_bound`, both included."""


class OpenInterval(Range):
    """Between `lower_bound` and `upper_bound`, neither included."""

    has_low = has_high = False


class HalfOpenInterval(Range):
    """From `lower_bound` up to, but without, `upper_bound`."""

    has_high = False


class GreaterThanEq(Range):
    """Finite, and at least `lower_bound`."""

    has_high = False

    def __init__(self, lower_bound: Any) -> None:
        super().__init__(lower_bound, math.inf)


class GreaterThan(GreaterThanEq):
    """Finite, and above `lower_bound`."""

    has_low = False


class LessThanEq(Range):
    """Finite, and at most `upper_bound`."""

    has_low = False

    def __init__(self, upper_bound: Any) -> None:
        super().__init__(-math.inf, upper_bound)


class LessThan(LessThanEq):
    """Finite, and below `upper_bound`."""

    has_high = False


class IntegerInterval(Interval):
    whole = True


class IntegerOpenInterval(OpenInterval):
    whole = True


class IntegerHalfOpenInterval(HalfOpenInterval):
    whole = True


class IntegerGreaterThan(GreaterThan):
    whole = True


class IntegerGreaterThanEq(GreaterThanEq):
    whole = True


class IntegerLessThan(LessThan):
    whole = True


class IntegerLessThanEq(LessThanEq):
    whole = True


class UnitInterval(Interval):
    def __init__(self) -> None:
        super().__init__(0, 1)


class Boolean(IntegerInterval):
    def __init__(self) -> None:
        super().__init__(0, 1)


class Positive(GreaterThan):
    def __init__(self) -> None:
        super().__init__(0)


class NonNegative(GreaterThanEq):
    def __init__(self) -> None:
        super().__init__(0)


class PositiveInteger(IntegerGreaterThan):
    def __init__(self) -> None:
        super().__init__(0)


class NonNegativeInteger(IntegerGreaterThanEq):
    def __init__(self) -> None:
        super().__init__(0)


def range_of(low: Any, high: Any, has_low: bool = True, whole: bool = False) -> Range:
    """The constraint of the best-known class that has these bounds."""
    is_open_below = isinstance(low, int | float) and low <= -sys.float_info.max
    is_open_above = isinstance(high, int | float) and high >= sys.float_info.max
    is_zero = isinstance(low, int | float) and low == 0
    if is_open_below:
        return Real() if is_open_above else (IntegerLessThanEq if whole else LessThanEq)(high)
    if is_open_above and whole:
        return NonNegativeInteger() if is_zero else IntegerGreaterThanEq(low)
    if is_open_above:
        return (NonNegative if has_low else Positive)() if is_zero else (GreaterThanEq if has_low else GreaterThan)(low)
    if is_zero and isinstance(high, int | float) and high == 1:
        return Boolean() if whole else UnitInterval()
    return (IntegerInterval if whole else Interval)(low, high)


def _tolerance(value: Array) -> float:
    return 1e-2 if value.dtype == np.float16 else 1e-4


class Simplex(Constraint):
    event_dim, text = 1, "probabilities that sum to 1"

    def contains(self, value: Array) -> Array:
        value = xp.as_np(value)
        return (value >= 0).all(-1) & (abs(value.sum(-1) - 1) <= _tolerance(value))


class LowerTriangular(Constraint):
    event_dim, text = 2, "finite and lower triangular"

    def contains(self, value: Array) -> Array:
        value = xp.as_np(value)
        return ((np.tril(value) == value) & np.isfinite(value)).all((-2, -1))


class LowerCholesky(LowerTriangular):
    text = "finite and lower triangular, with a diagonal above 0"

    def contains(self, value: Array) -> Array:
        return super().contains(value) & (xp.diagonal_of(xp.as_np(value)) > 0).all(-1)


class CorrCholesky(LowerCholesky):
    text = "the lower Cholesky factor of a correlation matrix"

    def contains(self, value: Array) -> Array:
        value = xp.as_np(value)
        return super().contains(value) & (abs((value * value).sum(-1) - 1) <= _tolerance(value)).all(-1)


class PositiveDefinite(Constraint):
    event_dim, text = 2, "symmetric and positive definite"

    def contains(self, value: Array) -> Array:
        return ARRAYS._is_positive_definite(value)


class Independent(Constraint):
    """Another constraint, with `reinterpreted_batch_ndims` more last axes taken as one value."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        self.base_constraint, self.reinterpreted_batch_ndims = base_constraint, reinterpreted_batch_ndims
        self.event_dim, self.text = base_constraint.event_dim + reinterpreted_batch_ndims, base_constraint.text

    def contains(self, value: Array) -> Array:
        return self.base_constraint.contains(value).all(tuple(range(-self.reinterpreted_batch_ndims, 0)))

    def _refuse_others(self, value: Any, name: str) -> None:
        self.base_constraint.check_argument(value, name)


class Cat(Constraint):
    """One constraint for each part of an axis. The parts have `lengths`, by default 1."""

    def __init__(
        self, constraint_seq: Sequence[Constraint], axis: int = 0, lengths: Sequence[int] | None = None
    ) -> None:
        self.constraint_seq, self.axis = list(constraint_seq), axis
        self.lengths = [1] * len(self.constraint_seq) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.constraint_seq):
            raise ArgumentError(f"there are {len(self.lengths)} lengths for {len(self.constraint_seq)} constraints")

    def _parts(self, value: Any) -> list[tuple[Constraint, Array]]:
        value, ends = xp.as_np(value), list(itertools.accumulate(self.lengths))
        if value.shape[self.axis] != ends[-1]:
            raise ArgumentError(
                f"the value has shape {value.shape}, but its axis {self.axis} must have length {ends[-1]}"
            )
        cuts = (along(self.axis % value.ndim, slice(start, stop)) for start, stop in itertools.pairwise([0, *ends]))
        return [(constraint, value[cut]) for constraint, cut in zip(self.constraint_seq, cuts, strict=True)]

    def contains(self, value: Array) -> Array:
        return np.concatenate([constraint.contains(part) for constraint, part in self._parts(value)], self.axis)

    def _refuse_others(self, value: Any, name: str) -> None:
        for constraint, part in self._parts(value):
            constraint.check_argument(part, f"a part of {name}")


class Stack(Cat):
    """One constraint for each index along an axis."""

    def __init__(self, constraint_seq: Sequence[Constraint], axis: int = 0) -> None:
        super().__init__(constraint_seq, axis)

    def _parts(self, value: Any) -> list[tuple[Constraint, Array]]:
        return [(constraint, part.squeeze(self.axis)) for constraint, part in super()._parts(value)]

    def contains(self, value: Array) -> Array:
        return np.stack([constraint.contains(part) for constraint, part in self._parts(value)], self.axis)
