"""A Symbol's arithmetic, and the methods that stand for operators."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.ndarray.arithmetic import ND, Binary, Signs, add_signs
from mxsample.symbol.compose import SymbolBase, function
from mxsample.symbol.fluent import FluentMethods


class NotImplementedForSymbol(UnsupportedError):
    """Something that needs an array's values, which a Symbol does not have."""


def combine(binary: Binary, left: Any, right: Any) -> Any:
    """A function of two symbols of one shape, or of a symbol and a number. Its nodes have MXNet's names."""
    if isinstance(left, SymbolBase) and isinstance(right, SymbolBase):
        return function(binary.number_last.removesuffix("_scalar"), type(left))(left, right)
    symbol, number = (left, right) if isinstance(left, SymbolBase) else (right, left)
    if not (isinstance(symbol, SymbolBase) and isinstance(number, numbers.Real | np.bool_)):
        raise ArgumentTypeError(
            f"cannot combine {type(left).__name__} and {type(right).__name__}: "
            "a Symbol takes a Symbol or a number; bind arrays to a sym.var"
        )
    name = binary.number_last if symbol is left else binary.number_first
    keeps_underscore = any(word in name for word in ("rpower", "equal", "lesser", "greater"))
    hint = name if keeps_underscore else name.replace("_scalar", "scalar")
    return function(name, type(symbol), hint)(symbol, scalar=number)


def _sign(binary: Binary, reflected: bool) -> Callable[[Any, Any], Any]:
    return lambda self, other: combine(binary, *((other, self) if reflected else (self, other)))


def _needs_values(
    what: str, advice: str = "bind the symbol, and use the executor's outputs"
) -> Callable[..., NoReturn]:
    def method(self: SymbolBase, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedForSymbol(f"{what} needs an NDArray, and not a Symbol: {advice}")

    return method


class SymbolMethods(FluentMethods, Signs):
    __slots__ = ()
    __array_ufunc__ = None  # So that a NumPy number on the left defers to the reflected method.
    __hash__ = None  # type: ignore[assignment]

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
        are_ints = len(items) > 1 and isinstance(items[0], numbers.Integral)
        return function(name, type(self))(self, *([items] if are_ints else items), **kwargs)


add_signs(SymbolMethods, {name: binary for name, binary in ND.items() if name != "floor_divide"}, _sign)
