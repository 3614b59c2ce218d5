"""The arithmetic signs: which operators each stands for, and the methods for arrays and symbols.

An array's method is one look-up, from the operands' specs to a prepared call, and that call.
"""

import numbers
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from mxsample.engine.caches import BoundedCache
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.ndarray.base import ArrayBase, as_array, is_array_like
from mxsample.ndarray.eager import direct_call

_CACHED_CALLS = 2048

Method = Callable[[Any, Any], Any]


class Binary(NamedTuple):
    """The operators of one function of two operands, by which of the operands are arrays."""

    arrays: str
    number_last: str
    number_first: str

    def apply(self, front: Any, left: Any, right: Any, out: Any = None) -> Any:
        """Call the right one through a Front. At least one operand is not a number."""
        if is_number(right):
            return getattr(front, self.number_last)(left, right, out=out)
        if is_number(left):
            return getattr(front, self.number_first)(right, left, out=out)
        return getattr(front, self.arrays)(left, right, out=out)


def is_number(value: Any) -> bool:
    # The test for an abstract class is slow, so arrays and the usual numbers are told apart before it.
    return not isinstance(value, ArrayBase) and isinstance(value, (float, int, np.bool_, numbers.Real))


def _legacy(name: str, word: str = "", swapped: str = "") -> Binary:
    return Binary(f"broadcast_{name}", f"_{word or name}_scalar", f"_{swapped or word or name}_scalar")


def numpy_binary(name: str, swapped: str = "") -> Binary:
    return Binary(f"_npi_{name}", f"_npi_{name}_scalar", f"_npi_{swapped or name}_scalar")


ND = {
    "add": _legacy("add", "plus"),
    "subtract": _legacy("sub", "minus", "rminus"),
    "multiply": _legacy("mul"),
    "divide": _legacy("div", swapped="rdiv"),
    "floor_divide": numpy_binary("floor_divide", "rfloor_divide"),
    "mod": _legacy("mod", swapped="rmod"),
    "power": _legacy("power", swapped="rpower"),
    "less": _legacy("lesser", swapped="greater"),
    "less_equal": _legacy("lesser_equal", swapped="greater_equal"),
    "greater": _legacy("greater", swapped="lesser"),
    "greater_equal": _legacy("greater_equal", swapped="lesser_equal"),
    **{name: _legacy(name) for name in ("equal", "not_equal", "maximum", "minimum", "hypot")},
    **{name: _legacy(name) for name in ("logical_and", "logical_or", "logical_xor")},
}
"""By NumPy's name, the operators of `nd`: a comparison gives ones and zeros in its operands' dtype."""

NUMPY = {
    **ND,
    "mod": numpy_binary("mod", "rmod"),
    "fmod": numpy_binary("fmod", "rfmod"),
    "copysign": numpy_binary("copysign", "rcopysign"),
    "arctan2": numpy_binary("arctan2", "rarctan2"),
    "less": numpy_binary("less", "greater"),
    "less_equal": numpy_binary("less_equal", "greater_equal"),
    "greater": numpy_binary("greater", "less"),
    "greater_equal": numpy_binary("greater_equal", "less_equal"),
    **{name: numpy_binary(name) for name in ("equal", "not_equal", "logaddexp", "fmax", "fmin")},
    **{
        f"{kind}_{word}": numpy_binary(f"{kind}_{word}")
        for kind in ("logical", "bitwise")
        for word in ("and", "or", "xor")
    },
}
"""The same for `np`, where a comparison gives bools."""


_FUNCTION_OF_SIGN = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide", "mod": "mod",
    "pow": "power", "and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor",
}  # fmt: skip
_FUNCTION_OF_COMPARISON = {
    "eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal",
}  # fmt: skip


class Signs:
    """The base of the classes that `add_signs` completes. It tells editors and type checkers of the methods."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __add__(self, other: Any) -> Self: ...
        def __eq__(self, other: Any) -> Any: ...
        def __hash__(self) -> int: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __add__
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __ne__ = __eq__


def add_signs(cls: type[Signs], table: Mapping[str, Binary], method: Any, in_place: Any = None) -> None:
    """Give a class the sign of each function in `table`, as `method(binary, reflected)` and `in_place(binary)`."""
    for stem, name in (_FUNCTION_OF_SIGN | _FUNCTION_OF_COMPARISON).items():
        if name in table:
            setattr(cls, f"__{stem}__", method(table[name], False))
        if name in table and stem in _FUNCTION_OF_SIGN:  # Python reflects a comparison by swapping it.
            setattr(cls, f"__r{stem}__", method(table[name], True))
            if in_place:
                setattr(cls, f"__i{stem}__", in_place(table[name]))


def _prepare(binary: Binary, array: Any, other: Any, reflected: bool, **options: Any) -> Callable[..., Any]:
    """The call that takes `array` and then `other`, which is one of our arrays or a number."""
    cls = array._front.array_class
    if not isinstance(other, ArrayBase):
        return direct_call(
            binary.number_first if reflected else binary.number_last, cls, array, scalar=other, **options
        )
    if not reflected:
        return direct_call(binary.arrays, cls, array, other, **options)
    call = direct_call(binary.arrays, cls, other, array)
    return lambda right, left: call(left, right)


def _operand(binary: Binary, array: ArrayBase, other: Any) -> Any:
    """`other` as one of our arrays or as a number."""
    if hasattr(type(other), "beside"):  # A float that mx.jit follows.
        return other.beside(array, binary)
    if isinstance(other, ArrayBase) or is_number(other):
        return other
    if isinstance(other, np.ndarray) and other.ndim == 0 and is_number(other[()]):
        return other[()]
    if is_array_like(other):
        return as_array(type(array), other, array._spec.ctx, "the other operand", beside=[array._spec.dtype])
    raise ArgumentTypeError(
        f"cannot combine an array and {other!r:.100}: the other operand must be an array or a number"
    )


def _narrowed(integers: Any, dtype: DType) -> np.ndarray:
    try:
        return np.array(integers, dtype)
    except OverflowError as error:
        raise ArgumentError(f"{error}: cast the array to a wider dtype") from None


def sign(binary: Binary, reflected: bool = False) -> Method:
    """A method such as `__add__`, or `__radd__` if it is `reflected`."""
    is_equality = binary in (ND["equal"], ND["not_equal"], NUMPY["equal"], NUMPY["not_equal"])
    cache: BoundedCache[Callable[..., Any]] = BoundedCache(_CACHED_CALLS)

    def method(self: Any, other: Any) -> Any:
        call = cache.get((self._spec, getattr(other, "_spec", other.__class__)))
        if call is None:
            if other.__class__ is not self.__class__ and other.__class__ is not float:
                if is_equality and (other is None or isinstance(other, str)):
                    return NotImplemented  # So that `x in [None, ...]` is False, and no error.
                other = _operand(binary, self, other)
            key = self._spec, getattr(other, "_spec", other.__class__)
            call = cache.get(key) or cache.put(key, _prepare(binary, self, other, reflected))
        return call(self, other)

    return method


def in_place(binary: Binary) -> Method:
    """A method such as `__iadd__`."""
    cache: BoundedCache[Callable[..., Any]] = BoundedCache(_CACHED_CALLS)

    def method(self: Any, other: Any) -> Any:
        call = cache.get((self._spec, getattr(other, "_spec", other.__class__)))
        if call is None:
            if isinstance(other, list | tuple) and np.asarray(other).dtype.kind == "i":  # They take the array's dtype.
                other = _narrowed(other, self._spec.dtype)
            other = _operand(binary, self, other)
            key = self._spec, getattr(other, "_spec", other.__class__)
            if self._spec.dtype.kind != "f" and isinstance(other, float) and other.is_integer():
                return method(self, int(other))  # As in MXNet, `counts += 1.0` leaves integers as they are.
            call = cache.get(key) or cache.put(key, _prepare(binary, self, other, False, out=self))
        return call(self, other, out=self)

    return method
