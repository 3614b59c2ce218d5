"""A Symbol's arithmetic, and the methods that stand for operators."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.symbol.compose import SymbolBase, function
from mxsample.symbol.fluent import FluentMethods


class NotImplementedForSymbol(UnsupportedError):
    """Something that needs an array's values, which a Symbol does not have."""


class Binary(NamedTuple):
    """The operators of one arithmetic sign or function, each with the stem of MXNet's names for its nodes."""

    symbols: tuple[str, str]
    number: tuple[str, str]
    number_first: tuple[str, str]

    def apply(self, left: Any, right: Any) -> Any:
        if isinstance(left, SymbolBase) and isinstance(right, SymbolBase):
            name, hint = self.symbols
            return function(name, type(left), hint)(left, right)
        on_the_left = isinstance(left, SymbolBase)
        symbol, number = (left, right) if on_the_left else (right, left)
        if not (isinstance(symbol, SymbolBase) and isinstance(number, numbers.Real | np.bool_)):
            raise ArgumentTypeError(
                f"cannot combine {type(left).__name__} and {type(right).__name__}: "
                "a Symbol takes a Symbol or a number; bind arrays to a sym.var"
            )
        name, hint = self.number if on_the_left else self.number_first
        return function(name, type(symbol), hint)(symbol, scalar=number)


def _arithmetic(stem: str, symbols: str, commutes: bool = False) -> Binary:
    reflected = stem if commutes else f"r{stem}"
    number, number_first = ((f"_{name}_scalar", f"_{name}scalar") for name in (stem, reflected))
    return Binary((symbols, f"_{stem}"), number, number_first)


def _comparison(stem: str) -> Binary:
    # Python swaps a comparison whose number comes first, so that form is never asked for.
    number = (f"_{stem}_scalar", f"_{stem}_scalar")
    return Binary((f"_{stem}", f"_{stem}"), number, number)


ADD = _arithmetic("plus", "elemwise_add", commutes=True)
SUBTRACT = _arithmetic("minus", "elemwise_sub")
MULTIPLY = _arithmetic("mul", "elemwise_mul", commutes=True)
DIVIDE = _arithmetic("div", "elemwise_div")
MODULO = _arithmetic("mod", "_mod")
POWER = _arithmetic("power", "_power")
MAXIMUM = _arithmetic("maximum", "_maximum", commutes=True)
MINIMUM = _arithmetic("minimum", "_minimum", commutes=True)
HYPOT = _arithmetic("hypot", "_hypot", commutes=True)


def _sign(binary: Binary, reflected: bool = False) -> Callable[[Any, Any], Any]:
    def method(self: SymbolMethods, other: Any) -> Any:
        left, right = (other, self) if reflected else (self, other)
        return binary.apply(left, right)

    return method


def _needs_values(
    what: str, advice: str = "bind the symbol, and use the executor's outputs"
) -> Callable[..., NoReturn]:
    def method(self: SymbolBase, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedForSymbol(f"{what} needs an NDArray, and not a Symbol: {advice}")

    return method


class SymbolMethods(FluentMethods):
    __slots__ = ()
    __array_ufunc__ = None  # So that a NumPy number on the left defers to the reflected method.

    __add__, __radd__ = _sign(ADD), _sign(ADD, reflected=True)
    __sub__, __rsub__ = _sign(SUBTRACT), _sign(SUBTRACT, reflected=True)
    __mul__, __rmul__ = _sign(MULTIPLY), _sign(MULTIPLY, reflected=True)
    __truediv__, __rtruediv__ = _sign(DIVIDE), _sign(DIVIDE, reflected=True)
    __mod__, __rmod__ = _sign(MODULO), _sign(MODULO, reflected=True)
    __pow__ = _sign(POWER)
    __rpow__ = _sign(POWER._replace(number_first=("_rpower_scalar", "_rpower_scalar")), reflected=True)
    __eq__ = _sign(_comparison("equal"))
    __ne__ = _sign(_comparison("not_equal"))
    __gt__ = _sign(_comparison("greater"))
    __ge__ = _sign(_comparison("greater_equal"))
    __lt__ = _sign(_comparison("lesser"))
    __le__ = _sign(_comparison("lesser_equal"))

    __bool__ = _needs_values("a truth value", "compare with `is None`, or choose with sym.where")
    __iadd__ = __isub__ = __imul__ = __itruediv__ = _needs_values("arithmetic in place", "write x = x + y for x += y")
    asnumpy, asscalar, wait_to_read = map(_needs_values, ("asnumpy", "asscalar", "wait_to_read"))
    as_in_context, backward = map(_needs_values, ("as_in_context", "backward"))
    copy = _needs_values("copy", "use copy.copy")
    detach = _needs_values("detach", "use sym.BlockGrad")

    def __neg__(self) -> Self:
        return self * -1

    def __abs__(self) -> Self:
        return function("abs", type(self))(self)

    def astype(self, dtype: DTypeLike, **kwargs: Any) -> Self:
        """`sym.cast` of this symbol."""
        return function("cast", type(self))(self, dtype=dtype, **kwargs)

    def reshape(self, *shape: Any, **kwargs: Any) -> Self:
        """`sym.reshape` of this symbol. The shape may be one sequence, or spread over the arguments."""
        return self._with_sequence("reshape", shape, kwargs)

    def transpose(self, *axes: Any, **kwargs: Any) -> Self:
        """`sym.transpose` of this symbol. The axes may be one sequence, or spread over the arguments."""
        return self._with_sequence("transpose", axes, kwargs)

    def split_v2(self, indices_or_sections: int | Sequence[int], axis: int = 0, squeeze_axis: bool = False) -> Self:
        """The parts along an axis: a number of equal ones, or those between the given indices."""
        equal = isinstance(indices_or_sections, numbers.Integral)
        indices, sections = ((), indices_or_sections) if equal else ((0, *np.ravel(indices_or_sections)), 0)
        split = function("_split_v2", type(self))
        return split(self, indices=indices, axis=axis, squeeze_axis=squeeze_axis, sections=sections)

    def _with_sequence(self, name: str, items: tuple[Any, ...], kwargs: dict[str, Any]) -> Self:
        spread = len(items) > 1 and isinstance(items[0], numbers.Integral)
        return function(name, type(self))(self, *([items] if spread else items), **kwargs)
