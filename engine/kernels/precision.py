"""Scalar functions that are written once and compiled for float32 or for float64.

Numba widens `float32 * 0.5` to float64, so such a function writes its constants as `real(0.5)`. `specialise` then makes
a copy in which `real`, and every other `ByPrecision`, stands for one of its two meanings.
"""

import dis
import functools
import inspect
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.kernels.language import rebind


@dataclass(frozen=True, eq=False)
class ByPrecision:
    """A function or a constant that differs between float32 and float64 kernels."""

    single: Any
    double: Any

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("this can only be called from a kernel")


real = ByPrecision(np.float32, np.float64)
"""Casts to the precision in which the kernel works."""


def constant(single: float, double: float) -> Any:
    return ByPrecision(np.float32(single), np.float64(double))


def specialise(value: Any, dtype: DType = FLOAT64) -> Any:
    """`value`, and all that it calls, as `@device` functions that work in `dtype`."""
    if isinstance(value, ByPrecision):
        return specialise(value.single if dtype == FLOAT32 else value.double, dtype)
    return _specialise_function(value, dtype) if isinstance(value, types.FunctionType) else value


@functools.cache
def _specialise_function(function: types.FunctionType, dtype: DType) -> Any:
    if "specialised" in function.__dict__:
        return function
    copy = rebind(function, lambda value: specialise(value, dtype))
    copy.__dict__.update({"device_inline": True, **function.__dict__, "specialised": True})
    return copy


def calls_through_modules(function: Any, seen: set[Any]) -> Iterator[tuple[str, str]]:
    """The module and name of each helper that `function`, or one that it calls, reaches as in `helpers.h`.

    `specialise` replaces only what a function names directly, so these are not compiled.
    """
    if not isinstance(function, types.FunctionType) or function in seen:
        return
    seen.add(function)
    scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    owner = None
    for step in dis.get_instructions(function):
        value = scope.get(step.argval) if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF") else None
        yield from calls_through_modules(value, seen)
        if isinstance(owner, types.ModuleType) and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            value = getattr(owner, step.argval, None)
            if owner is not np and isinstance(value, types.FunctionType | ByPrecision):
                yield owner.__name__, step.argval
        owner = value


def arity(function: Any) -> int:
    return int(function.__code__.co_argcount)
