"""What the von Mises law needs: an arc tangent and Bessel's functions, without branches, so that loops vectorise."""

import itertools
import math
import operator
from typing import Any

from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import Real, device, fma
from mxsample.engine.kernels.precision import ByPrecision, real
from mxsample.ops.math.elementary import horner, log, polynomial

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_LARGE = 20.0  # The asymptotic series are exact from here on.

# fmt: off
# A Chebyshev fit of atan(x) / x, in x**2, up to tan(pi / 8).
_atan_series = ByPrecision(
    polynomial(
        0.9999999812646111, -0.33332785771924844, 0.19974082415507666, -0.13848490212269207, 0.07976291806794558,
    ),
    polynomial(
        1.0, -0.3333333333332844, 0.1999999999885511, -0.14285714180976467, 0.11111106180455946, -0.09090773074808414,
        0.07689953496306857, -0.06640233930429408, 0.056883492268090106, -0.04348052215716462, 0.021135373157693246,
    ),
)
# fmt: on


@device
def angle(y: Real, x: Real) -> Real:
    """atan2(y, x), for y >= 0 and x >= 0, which are not both 0."""
    low, high = (y, x) if y < x else (x, y)
    is_central = low > high * real(math.sqrt(2.0) - 1)
    t = ((low - high) if is_central else low) / ((low + high) if is_central else high)
    turn = t * _atan_series(t * t) + (real(math.pi / 4) if is_central else real(0))
    return turn if y < x else real(math.pi / 2) - turn


def _asymptotic(order: int) -> list[float]:
    factors = (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) for k in range(1, 24))
    return list(itertools.accumulate(factors, operator.mul, initial=1.0))


def _long_polynomial(*coefficients: float) -> Any:
    """As `polynomial`, in four chains of steps that need not wait for each other."""
    chains = [horner(coefficients[first::4], "fourth") for first in range(4)]
    body = ["fourth = (x * x) * (x * x)", f"return {horner(chains, 'x')}"]
    return generate_device_function("polynomial", ["x"], body, fma=fma)


# Abramowitz and Stegun, "Handbook of mathematical functions", 9.6.10 and 9.7.1.
_near_0 = _long_polynomial(*(1 / math.factorial(k) ** 2 for k in range(36)))
_near_1 = _long_polynomial(*(1 / (math.factorial(k) * math.factorial(k + 1)) for k in range(36)))
_far_0 = _long_polynomial(*_asymptotic(0))
_far_gap = _long_polynomial(*map(operator.sub, _asymptotic(0), _asymptotic(1)))


@device
def log_scaled_bessel(x: Real) -> Real:
    """log(I0(x)) - x, for x >= 0, in float64."""
    value, rest = (_near_0(x * x / 4), x) if x < _LARGE else (_far_0(1 / x) / (_ROOT_TWO_PI * math.sqrt(x)), 0.0)
    return log(value) - rest


@device
def bessel_gap(x: Real) -> Real:
    """1 - I1(x) / I0(x), for x >= 0, in float64."""
    if x < _LARGE:
        return 1 - x / 2 * _near_1(x * x / 4) / _near_0(x * x / 4)
    return _far_gap(1 / x) / _far_0(1 / x)
