"""Kernel source that both devices share.

A function marked `@device` is plain Python that Numba compiles for the cpu and cupyx.jit translates to CUDA. Marking
compiles nothing. When a kernel is first needed, `rebind` copies it with every name that it uses replaced by that
device's version. docs/gpu.md lists the Python that such a function may use.
"""

import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from mxsample.engine.dtypes import DType

F = TypeVar("F", bound=Callable[..., Any])

# Kernels are compiled for each dtype and each device, so their annotations only say what a value is for.
Real = Any
"""A float32 or a float64."""
Word = Any
"""Random bits, in a uint64."""
Index = Any
"""An int64."""
Buffer = Any
"""An array of any shape, indexed flat and without checks. float16 elements are read as float32."""


@dataclass(frozen=True)
class BufferOf:
    """In a kernel's signature, an array of this dtype. A bare dtype is a scalar."""

    dtype: DType


def device(function: F) -> F:
    """Mark a function that kernels call. It is inlined, so that the loop around it can be vectorised."""
    function.__dict__["device_inline"] = True
    return function


def device_routine(function: F) -> F:
    """Mark a function that kernels call, but which is too long or too rarely run to be worth inlining."""
    function.__dict__["device_inline"] = False
    return function


def is_device_function(value: object) -> bool:
    return isinstance(value, types.FunctionType) and "device_inline" in value.__dict__


@dataclass(frozen=True)
class Primitive:
    """An operation that each device spells in its own way. The cpu's is the function `name` of `cpu.intrinsics`."""

    name: str
    cuda: dict[str, str]
    """A CUDA expression in in0, in1, ... for each signature, which is written as for a ufunc."""

    def __post_init__(self) -> None:
        if {"l", "L"} & set("".join(self.cuda)):
            raise ValueError(f"{self.name}: the type codes l and L are 32 bits on Windows, so write q and Q")

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} can only be called from a kernel")


fma = Primitive("fma", {"fff->f": "fmaf(in0, in1, in2)", "ddd->d": "fma(in0, in1, in2)"})
"""a * b + c with one rounding. Nothing else is ever contracted, so that both devices round alike."""
float32_bits = Primitive("float32_bits", {"f->I": "__float_as_uint(in0)"})
float64_bits = Primitive("float64_bits", {"d->Q": "(unsigned long long)__double_as_longlong(in0)"})
float32_from_bits = Primitive("float32_from_bits", {"I->f": "__uint_as_float(in0)"})
float64_from_bits = Primitive("float64_from_bits", {"Q->d": "__longlong_as_double((long long)in0)"})
multiply_high = Primitive("multiply_high", {"QQ->Q": "__umul64hi(in0, in1)"})
"""The upper 64 bits of the product of two uint64s."""
leading_zeros = Primitive("leading_zeros", {"Q->Q": "(unsigned long long)__clzll((long long)in0)"})


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def free_values(function: Any) -> tuple[dict[str, Any], list[Any]]:
    """The globals that a function names, and the values that it closes over."""
    scope = function.__globals__
    named = {name: scope[name] for name in _names(function.__code__) if name in scope}
    return named, [cell.cell_contents for cell in function.__closure__ or ()]


def rebind(function: Any, translate: Callable[[Any], Any]) -> Any:
    """A copy of `function` that sees `translate(value)` in place of each of its free values."""
    named, enclosed = free_values(function)
    scope = {name: translate(value) for name, value in named.items()}
    # Compiled code that imports on the function's behalf, as CuPy's does, looks for the builtins in its globals.
    scope |= {"__name__": function.__module__, "__builtins__": function.__builtins__}
    closure = tuple(types.CellType(translate(value)) for value in enclosed)
    return types.FunctionType(function.__code__, scope, function.__name__, None, closure)
