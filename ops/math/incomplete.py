"""The regularised incomplete gamma and beta functions, in float64, for shapes of any size.

Small shapes take a series or a continued fraction. Their length is fixed, so that their derivatives converge too. For
large shapes those are slow, but the density of the variate's logarithm, or logit, is then a smooth bell, whose tail is
integrated by the double exponential rule (Takahasi and Mori, "Double exponential formulas for numerical integration",
1974).
"""

import math
from typing import Any

from mxsample.engine.kernels.language import Real, device, device_routine
from mxsample.ops.math.elementary import INFINITY, exp, expm1, log, log1p
from mxsample.ops.math.special import log_beta_kernel, log_poisson, scaled

_LARGE_SHAPE = 30.0
_LEAD = 3.0  # A fraction for an upper tail converges fast only from this far above the shape.
_STEP = 0.1


@device_routine
def _tail(a: Real, x: Real, share: Real, unit: Real) -> Real:
    """The integral of exp(a d - log1p(share x expm1(d)) / share), from d = 0 in the direction of `unit`.

    At a share of 0 the second term is its limit, x expm1(d). `unit` is the distance over which the integrand falls.
    """
    total = 0.0
    for step in range(-36, 42):
        decay = exp(-step * _STEP)
        d = unit * exp(step * _STEP - decay)
        rise = x * expm1(d)
        total += abs(d) * (1 + decay) * exp(a * d - (log1p(share * rise) / share if share > 0 else rise))
    return total * _STEP


@device
def _unit(gap: Real, curvature: Real) -> Real:
    return (-1.0 if gap > 0 else 1.0) / (abs(gap) + math.sqrt(curvature))


@device_routine
def _gamma_tails(a: Real, x: Real) -> tuple[Real, Real]:
    if not 0 < x < INFINITY:
        return (0.0, 1.0) if x <= 0 else (1.0, 0.0) if x > 0 else (x, x)
    is_lower = x < (a + _LEAD if a < _LARGE_SHAPE else a)
    tail = exp(log(a) + log_poisson(a, x, a - x))
    if a >= _LARGE_SHAPE:
        tail *= _tail(a, x, 0.0, _unit(a - x, x))
    elif is_lower:
        series = 1.0
        for k in range(-80, 0):
            series = 1 + series * (x / (a - k))
        tail *= series / a
    else:
        fraction = x - a + 97
        for k in range(-48, 0):
            fraction = x - a - (2 * k + 1) - k * (a + k) / fraction
        tail /= fraction
    return (tail, 1 - tail) if is_lower else (1 - tail, tail)


def gammainc(a: Real, x: Real) -> Real:
    """The chance that a gamma variate of shape a is below x."""
    return _gamma_tails(a, x)[0]


def gammaincc(a: Real, x: Real) -> Real:
    """The chance that a gamma variate of shape a is above x."""
    return _gamma_tails(a, x)[1]


@device_routine
def _beta_fraction(x: Real, p: Real, q: Real, gap: Real) -> Real:
    """That of DiDonato and Morris, "Algorithm 708" (1992), in which nothing cancels."""
    rest = 0.0
    for level in range(-48, 0):
        k = -level * 1.0
        u = k * (q - k) * x / (p + (2 * k - 1))
        base = k + u + (p + k) / (p + (2 * k + 1)) * (gap + 1 + k * (2 - x))
        rest = u * (p + q + (k - 1)) * x * ((p + (k - 1)) / (p + (2 * k - 1))) / (base + rest)
    return p / (p + 1) * (gap + 1) + rest


@device_routine
def betainc(a: Real, b: Real, x: Real, y: Real) -> Any:
    """The chance that a beta variate of shapes a and b is below x. y is 1 - x, which the caller may know better."""
    if not ((x > 0) & (y > 0)):
        return 0.0 if x <= 0 else 1.0 if y <= 0 else x + y
    tail, gap = exp(log_beta_kernel(a, b, scaled(x), scaled(y), scaled(1.0))), a * y - b * x
    is_lower = gap > (_LEAD * (x - y) if min(a, b) < _LARGE_SHAPE else 0.0)
    if min(a, b) < _LARGE_SHAPE:
        tail /= _beta_fraction(x, a, b, gap) if is_lower else _beta_fraction(y, b, a, -gap)
    else:
        unit, n = _unit(gap, (a + b) * x * y), a + b
        tail *= _tail(a, n * x, 1 / n, unit) if x < y else _tail(b, n * y, 1 / n, -unit)
    return tail if is_lower else 1 - tail
