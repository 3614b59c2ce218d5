"""Cheaper copies of float64 formulas, for float32 arguments and results.

They still work in float64, so terms cancel as safely as before. But no product of a few float32s leaves that range, and
series may stop at 1e-11, which is far below the rounding of the result.
"""

import functools
import types
from typing import Any

from mxsample.engine.kernels.language import Real, device, rebind
from mxsample.ops.math import elementary, special
from mxsample.ops.math.elementary import polynomial
from mxsample.ops.math.stirling import DIGAMMA_SERIES, HALF_STEP_SERIES, LOG_GAMMA_SERIES


@device
def _itself(x: Real) -> Real:
    return x if x > 0 else 1.0


@device
def _no_exponent(x: Real) -> Real:
    return 0.0


_REPLACEMENTS = {
    elementary.mantissa_of: _itself,
    elementary.exponent_of: _no_exponent,
    # A Chebyshev fit. `log` itself keeps every digit, since it reaches its series through a ByPrecision.
    elementary.log_series: polynomial(0.6666666655449709, 0.4000012183980616, 0.28550820815958683, 0.23330467216342318),
    special.stirling_series: polynomial(*LOG_GAMMA_SERIES[:4]),
    special.digamma_series: polynomial(*DIGAMMA_SERIES[:5]),
    special.half_step_series: polynomial(*HALF_STEP_SERIES[:4]),
}


@functools.cache
def narrow(function: Any) -> Any:
    """A copy of a function, and of all that it calls."""
    if function in _REPLACEMENTS:
        return _REPLACEMENTS[function]
    copy = rebind(function, lambda value: narrow(value) if isinstance(value, types.FunctionType) else value)
    copy.__dict__.update(function.__dict__)
    return copy
