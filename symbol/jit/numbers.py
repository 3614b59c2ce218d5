"""Floats among the arguments that change from call to call, such as a learning rate.

Once a call brings another value, the function is traced with a Number in the float's place. Arithmetic on it is noted,
so that each call can repeat it, and where it meets an array it becomes an input of the graph. Any other use gets the
plain float, and the graph then serves only the calls that would give that use the same value.
"""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT32, FLOAT64
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Spec
from mxsample.engine.traced import swapped
from mxsample.ndarray.arithmetic import ND, Binary
from mxsample.ndarray.base import wrap
from mxsample.ndarray.ndarray import NDArray
from mxsample.ndarray.tracing import active_tracer

_WITH_ARRAYS = frozenset(ND[name] for name in ("add", "subtract", "multiply", "divide"))
"""With these, a float gives the same as a 0-d array of the other operand's dtype."""


class Arithmetic:
    """The values that follow from a call's floats: those themselves, and then one for each step."""

    def __init__(self, floats: Sequence[float]) -> None:
        self.values: list[Any] = list(floats)
        self.steps: list[tuple[Callable[..., Any], Sequence[int]]] = []
        self.fixed: dict[int, Any] = {}
        """The values that the graph relies on, by position."""

    def add(self, function: Callable[..., Any], *operands: Any) -> int:
        """Note a step, and return the position of its value."""
        places = [x.place if type(x) is Number and x.arithmetic is self else self._constant(x) for x in operands]
        self.values.append(function(*(self.values[place] for place in places)))
        self.steps.append((function, places))
        return len(self.values) - 1

    def _constant(self, value: Any) -> int:
        plain = _plain(value)
        return self.add(lambda: plain)

    def fix(self, place: int) -> Any:
        return self.fixed.setdefault(place, self.values[place])

    def repeat(self, floats: Sequence[float]) -> list[Any] | None:
        """The values for another call, or None if the graph does not serve it."""
        values = list(floats)
        try:
            for function, places in self.steps:
                values.append(function(*[values[place] for place in places]))
        except (ArithmeticError, TypeError):  # The function may not even get there with these floats.
            return None
        for place, fixed in self.fixed.items():
            value = values[place]
            if (value != fixed or not value) and repr(value) != repr(fixed):  # The text tells 0.0 from -0.0.
                return None
        return None if self.steps and complex in map(type, values) else values


def scalar_array(value: float, spec: Spec) -> NDArray:
    data = np.array(value, spec.dtype) if abs(value) < 1e38 else quiet_context().run(np.array, value, spec.dtype)
    return wrap(NDArray, backend_of(spec.ctx).from_host(data), spec.ctx)


class _Float(float):
    """What a Number claims to be: a float to `isinstance`, but not one that an operator takes without converting it."""


class Number:
    __slots__ = ("arithmetic", "place")

    def __init__(self, arithmetic: Arithmetic, place: int) -> None:
        self.arithmetic, self.place = arithmetic, place

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return _Float

    def __float__(self) -> float:
        return self.arithmetic.fix(self.place)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(float, name):
            raise AttributeError(f"'float' object has no attribute {name!r}")
        return getattr(float(self), name)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_plain, inputs), **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)

    def beside(self, array: Any, binary: Binary) -> Any:
        """What to combine with an array: an input of the graph if that gives the same, and else the plain float."""
        tracer, spec = active_tracer(), array._spec
        is_own = tracer is not None and tracer.arithmetic is self.arithmetic
        if is_own and binary in _WITH_ARRAYS and spec.dtype in (FLOAT32, FLOAT64):
            return tracer.number(self.place, spec)
        return float(self)


numbers.Real.register(Number)


def _plain(value: Any) -> Any:
    return float(value) if type(value) is Number else value


def _noted(function: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Number, *others: Any) -> Any:
        if any(hasattr(other, "_spec") for other in others):
            return NotImplemented  # The array's own method comes next.
        if not all(type(other) in (int, float, bool, Number) for other in others):
            return function(float(self), *others)
        place = self.arithmetic.add(function, self, *others)
        is_float = type(self.arithmetic.values[place]) is float
        return Number(self.arithmetic, place) if is_float else self.arithmetic.fix(place)

    return method


def _on_the_float(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: function(float(self), *others)


for _name in ("add", "sub", "mul", "truediv", "pow", "floordiv", "mod"):
    setattr(Number, f"__{_name}__", _noted(getattr(operator, _name)))
    setattr(Number, f"__r{_name}__", _noted(swapped(getattr(operator, _name))))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "abs"):
    setattr(Number, f"__{_name}__", _noted(getattr(operator, _name)))
Number.__bool__ = _noted(bool)  # type: ignore[attr-defined]
for _function in (int, hash, repr, str, round, format, divmod, math.trunc):
    setattr(Number, f"__{_function.__name__}__", _on_the_float(_function))
