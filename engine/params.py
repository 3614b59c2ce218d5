"""Operator parameters: their declarations, and parsing from Python values and from the strings of graph JSON."""

import enum
import numbers
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from mxsample.engine.context import Context
from mxsample.engine.dtypes import DType, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError

Params = SimpleNamespace
"""The parsed parameters of one call or node, as attributes."""


class Marker(enum.Enum):
    REQUIRED = "required"
    ARRAY = "array"


REQUIRED = Marker.REQUIRED
"""The default of a parameter that has none."""
ARRAY = Marker.ARRAY
"""The value of an operand that was given as an array, and so is one of the inputs."""


class Role(enum.Enum):
    STRUCTURE = "structure"
    """Inference and preparation may depend on it."""
    VALUE = "value"
    """Handed to the kernel on each call. Inference and preparation may look at its type, never at the value."""
    OPERAND = "operand"
    """A VALUE that may also be an array."""


@dataclass(frozen=True)
class Kind:
    """A type of parameter. `parse` raises TypeError or ValueError for what is not `expected`."""

    parse: Callable[[Any], Any]
    expected: str
    annotation: str

    def where(self, test: Callable[[Any], bool], expected: str) -> "Kind":
        """This kind, narrowed to the values that pass `test`."""
        wider = self.parse

        def parse(value: Any) -> Any:
            parsed = wider(value)
            if not test(parsed):
                raise ValueError
            return parsed

        return Kind(parse, expected, self.annotation)


def _number(value: Any) -> int | float:
    if value.__class__ is float or value.__class__ is int:
        return value
    if isinstance(value, str):
        return int(value) if re.fullmatch(r"\s*[-+]?\d+\s*", value) else float(value)
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    return float(value)


def _integer(value: Any) -> int:
    number = _number(value.removesuffix("L") if isinstance(value, str) else value)
    if number != int(number):
        raise ValueError
    return int(number)


def _boolean(value: Any) -> bool:
    if isinstance(value, str):
        return {"true": True, "1": True, "false": False, "0": False}[value.strip().lower()]
    return {0: False, 1: True}[value]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _context(value: Any) -> Context | None:
    if isinstance(value, Context):
        return value
    if _text(value) == "":  # How MXNet's graphs leave it unset.
        return None
    device_type, _, device_id = value.removesuffix(")").partition("(")
    return Context(device_type, int(device_id or 0))


def _tuple_of(parse_item: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def parse(value: Any) -> tuple[Any, ...]:
        if value.__class__ is int:
            return (parse_item(value),)
        if isinstance(value, str):
            items = [item.strip() for item in value.strip().strip("()[]").split(",")]
            return tuple(parse_item(item) for item in items if item)
        if isinstance(value, (tuple, list, range)) or np.ndim(value) == 1:
            return tuple(map(parse_item, value))
        return (parse_item(value),)

    return parse


def _index(value: Any) -> int:
    return _integer(value) if isinstance(value, str) else operator.index(value)


def _optional_index(value: Any) -> int | None:
    return None if value is None or value == "None" else _index(value)


NUMBER = Kind(_number, "a number", "float")
"""An int stays an int, at any size."""
REAL = Kind(float, "a number", "float")
INTEGER = Kind(_integer, "a whole number", "int")
COUNT = INTEGER.where(lambda number: number >= 0, "a whole number, 0 or more")
BOOLEAN = Kind(_boolean, "True or False", "bool")
TEXT = Kind(_text, "a string", "str")
CONTEXT = Kind(_context, "a context such as mx.cpu()", "Context | str")
DTYPE = Kind(as_dtype, "a float, integer or bool dtype", "DTypeLike")
INTEGER_TUPLE = Kind(_tuple_of(_index), "an int or a sequence of ints", "int | Sequence[int]")
SHAPE = INTEGER_TUPLE.where(lambda shape: not shape or min(shape) >= 0, "a shape: ints that are 0 or more")
OPTIONAL_INTEGER_TUPLE = Kind(_tuple_of(_optional_index), "a sequence of ints and Nones", "int | Sequence[int | None]")
REAL_TUPLE = Kind(_tuple_of(float), "a flat sequence of numbers", "Sequence[float]")


def one_of(*choices: str) -> Kind:
    return TEXT.where(choices.__contains__, "one of " + ", ".join(map(repr, choices)))


def dtype_among(*dtypes: DType) -> Kind:
    return DTYPE.where(dtypes.__contains__, "one of " + ", ".join(map(str, dtypes)))


@dataclass(frozen=True)
class Param:
    """One parameter. None, or the string "None", stands for the default unless the parameter is `nullable`."""

    name: str
    kind: Kind
    default: Any = REQUIRED
    doc: str = ""
    role: Role = Role.STRUCTURE
    nullable: bool = False

    @property
    def array_text(self) -> str:
        """How graph JSON says that this operand is an input. MXNet writes "None", which serves unless it is taken."""
        return "array" if self.default is None or self.nullable else "None"

    def parse(self, value: Any) -> Any:
        if value is REQUIRED or value is ARRAY or isinstance(value, str):
            if self.role is Role.OPERAND and value in (ARRAY, self.array_text):
                return ARRAY
            if value in (REQUIRED, "None"):
                value = None
        if value is None:
            if self.nullable or self.default is None:
                return None
            if self.default is REQUIRED:
                raise ArgumentTypeError(f"{self.name} is required")
            value = self.default
        try:
            return self.kind.parse(value)
        except (TypeError, ValueError, KeyError, OverflowError, MXNetError) as error:
            refusal = ArgumentTypeError if isinstance(error, TypeError) else ArgumentError
            raise refusal(f"{self.name} is {value!r:.200}, but must be {self.kind.expected}") from None

    def format(self, parsed: Any) -> str:
        """The string for graph JSON that parses back to `parsed`."""
        return self.array_text if parsed is ARRAY else str(parsed)
