"""The elementary functions without `fma`, which NumPy lacks: array code can then give the same bits as a kernel."""

import functools
import types
from typing import Any

from mxsample.engine.kernels.language import Real, device, fma, rebind
from mxsample.engine.kernels.precision import ByPrecision, constant
from mxsample.ops.math.elementary import LOG_2_HEAD, LOG_2_REST


@device
def _multiply_add(a: Real, b: Real, c: Real) -> Real:
    return a * b + c


# The head of log(2) is cut short, so that its product with an exponent is exact (Cody and Waite, 1980).
_REPLACEMENTS = {
    id(fma): _multiply_add,
    id(LOG_2_HEAD): constant(0.693359375, 0.6931471803691238),
    id(LOG_2_REST): constant(-2.1219444005469057e-4, 1.9082149292705877e-10),
}


def unfused(value: Any) -> Any:
    """A copy of a function, and of all that it calls, that rounds each product."""
    if id(value) in _REPLACEMENTS:
        return _REPLACEMENTS[id(value)]
    if isinstance(value, ByPrecision):
        return ByPrecision(unfused(value.single), unfused(value.double))
    return _unfused_function(value) if isinstance(value, types.FunctionType) else value


@functools.cache
def _unfused_function(function: Any) -> Any:
    return device(rebind(function, unfused))
