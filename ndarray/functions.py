"""The functions of `nd` that are more than an operator."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.gpu.backend import num_gpus
from mxsample.ndarray.arithmetic import ND, is_number
from mxsample.ndarray.ndarray import NDArray

_F = NDArray._front


def _binary(name: str, doc: str, ufunc: str = "") -> Callable[..., Any]:
    binary, on_numbers = ND[ufunc or name], getattr(np, ufunc or name)

    def function(lhs: Any, rhs: Any) -> Any:
        if is_number(lhs) and is_number(rhs):
            result = on_numbers(lhs, rhs).item()
            return int(result) if isinstance(result, bool) else result
        return binary.apply(_F, lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{doc}. Each operand is an array or a number, and arrays broadcast."
    return function


add = _binary("add", "`lhs + rhs`")
subtract = _binary("subtract", "`lhs - rhs`")
multiply = _binary("multiply", "`lhs * rhs`")
divide = true_divide = _binary("divide", "`lhs / rhs`")
modulo = _binary("modulo", "`lhs % rhs`", "mod")
power = _binary("power", "`lhs ** rhs`")
maximum = _binary("maximum", "The larger of each pair of elements")
minimum = _binary("minimum", "The smaller of each pair of elements")
equal = _binary("equal", "1 where `lhs == rhs`, and 0 elsewhere")
not_equal = _binary("not_equal", "1 where `lhs != rhs`, and 0 elsewhere")
greater = _binary("greater", "1 where `lhs > rhs`, and 0 elsewhere")
greater_equal = _binary("greater_equal", "1 where `lhs >= rhs`, and 0 elsewhere")
lesser = _binary("lesser", "1 where `lhs < rhs`, and 0 elsewhere", "less")
lesser_equal = _binary("lesser_equal", "1 where `lhs <= rhs`, and 0 elsewhere", "less_equal")
logical_and = _binary("logical_and", "1 where both are non-zero, and 0 elsewhere")
logical_or = _binary("logical_or", "1 where either is non-zero, and 0 elsewhere")
logical_xor = _binary("logical_xor", "1 where just one is non-zero, and 0 elsewhere")


def waitall() -> None:
    """Wait until every device has finished its work. A cpu call has finished by the time it returns."""
    if "cupy" in sys.modules:
        for device_id in range(num_gpus()):
            sys.modules["cupy"].cuda.Device(device_id).synchronize()
