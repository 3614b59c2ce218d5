"""The source of one kernel while it is being written: its names, its numbers, and the line for each term."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64, DType
from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.prepare import quiet_context
from mxsample.engine.regions.addressing import Addressing
from mxsample.engine.regions.terms import Apply, Checked, Constant, Folded, Load, Name, Passed, Place, Term, Whole


def type_source(dtype: DType) -> str:
    return "np.bool_" if dtype == BOOL else f"np.{dtype}"


class Source:
    """`names` has the source of each array and passed number. Whole numbers up to `largest_literal` are written out,
    which lets the compiler unroll short loops. All others are variables, so that other shapes can share the kernel."""

    def __init__(self, names: Mapping[Name, str], largest_literal: int) -> None:
        self.names, self.largest_literal = dict(names), largest_literal
        self.numbers: dict[str, np.generic] = {}
        self.opening: list[str] = []
        """Lines that run once, at the kernel's start."""
        self._scope: dict[Any, str] = {}
        self._count = itertools.count()

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._count)}"

    def function(self, function: Any) -> str:
        """The name under which the kernel sees a device function or a primitive."""
        if function not in self._scope:
            self._scope[function] = self.fresh(f"{getattr(function, '__name__', 'primitive').strip('_<>')}_")
        return self._scope[function]

    def number(self, value: Any, dtype: DType = INT64) -> str:
        name = self.fresh("number")
        self.numbers[name] = quiet_context().run(dtype.type, value)
        return name

    def integer(self, value: int) -> str:
        return str(value) if abs(value) <= self.largest_literal else self.number(value)

    def axes(self, addressing: Addressing) -> list[tuple[str, str]]:
        return [(self.integer(length), self.integer(stride)) for length, stride in addressing.axes]

    def applied(self, function: Any, *arguments: str) -> str:
        if isinstance(function, str):
            return function.format(*arguments)
        return f"{self.function(function)}({', '.join(arguments)})"

    def expression(self, term: Term, arguments: Sequence[str]) -> str:
        """Source for a term that needs no loop: any but a `Load` or a `Place` that varies, and the tiled ones."""
        match term:
            case Apply():
                value = self.applied(term.function, *arguments)
                return value if term.dtype is None else f"{type_source(term.dtype)}({value})"
            case Checked():
                return arguments[0]
            case Constant():
                return self.integer(term.value) if term.dtype == INT64 else self.number(term.value, term.dtype)
            case Passed():
                return self.names[term.name]
            case Whole():
                return self.names[term.array]
            case Load():
                return f"{self.names[term.array]}[{self.integer(term.addressing.offset)}]"
        assert isinstance(term, Place)
        return self.integer(term.addressing.offset)

    def merge(self, fold: Folded, total: str, element: str) -> str:
        widen = type_source(fold.dtype)
        return f"{total} = {widen}({self.applied(fold.fold.merge, total, f'{widen}({element})')})"

    def finish(self, name: Name, fold: Folded, place: str, total: str) -> str:
        divisor = self.number(fold.divisor, FLOAT64) if "{1}" in fold.finish else ""
        return f"{self.names[name]}[{place}] = {fold.finish.format(total, divisor)}"

    def to_function(self, name: str, arguments: Sequence[str], body: Sequence[str]) -> Any:
        """The kernel's function. Equal source gives one object, which is then hashed and compiled once."""
        return _defined(name, tuple(arguments), (*self.opening, *body), tuple(self._scope.items()))


@functools.cache
def _defined(name: str, arguments: tuple[str, ...], body: tuple[str, ...], scope: tuple[tuple[Any, str], ...]) -> Any:
    return generate_device_function(name, arguments, body, **{called: function for function, called in scope})
