"""A number that remembers how it follows from a call's VALUE parameters.

Autograd runs an FGradient on these, so that one derived gradient serves `x * 0.3` and `x * 0.7` alike. Sums, products
and quotients stay traced. Any other use, such as a comparison, sees the plain number and notes that it did.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

Formula = Callable[[Sequence[Any]], Any]


class Trace:
    """One run of an FGradient."""

    saw_values = False

    def value(self, index: int, value: Any) -> Any:
        """What the FGradient gets for the call's value number `index`."""
        if value.__class__ in (int, float):
            return Traced(value, operator.itemgetter(index), self)
        self.saw_values |= isinstance(value, bool | tuple | str)
        return value


class Traced:
    __slots__ = ("formula", "number", "trace")

    def __init__(self, number: Any, formula: Formula, trace: Trace) -> None:
        self.number, self.formula, self.trace = number, formula, trace

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.number)

    def seen(self) -> Any:
        self.trace.saw_values = True
        return self.number

    def __getattr__(self, name: str) -> Any:
        return getattr(self.seen(), name)

    def __neg__(self) -> Traced:
        return Traced(-self.number, lambda values: -self.formula(values), self.trace)


def _traced(combine: Callable[[Any, Any], Any]) -> Callable[[Traced, Any], Any]:
    def method(self: Traced, other: Any) -> Any:
        if isinstance(other, tuple):  # A graph entry, whose own method builds the node.
            return NotImplemented
        if type(other) is Traced:
            number, formula = other.number, other.formula
        elif type(other) in (int, float):
            number, formula = other, lambda values: other
        else:
            return combine(self.seen(), other)
        return Traced(
            combine(self.number, number), lambda values: combine(self.formula(values), formula(values)), self.trace
        )

    return method


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: function(self.seen(), *others)


def swapped(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda right, left: function(left, right)


for _name in ("add", "sub", "mul", "truediv", "pow", "floordiv", "mod"):
    _wrap = _plain if _name in ("pow", "floordiv", "mod") else _traced
    setattr(Traced, f"__{_name}__", _wrap(getattr(operator, _name)))
    setattr(Traced, f"__r{_name}__", _wrap(swapped(getattr(operator, _name))))
for _name in ("eq", "ne", "lt", "le", "gt", "ge", "abs", "pos", "index"):
    setattr(Traced, f"__{_name}__", _plain(getattr(operator, _name)))
for _function in (bool, int, float, hash, repr, round, format):
    setattr(Traced, f"__{_function.__name__}__", _plain(_function))
