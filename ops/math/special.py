"""The gamma function's relatives in float64, without branches, and arranged so that large arguments cancel nothing.

Densities are made of Poisson terms, as in Loader, "Fast and accurate computation of binomial probabilities" (2000).
Logarithms are most of their cost, so a term comes in two parts, `value + log(factor)`: a caller multiplies the factors,
and takes one logarithm of them all.
"""

import math

from mxsample.engine.kernels.language import Real, device, fma
from mxsample.ops.math.elementary import (
    INFINITY,
    LOG_2,
    exponent_of,
    log,
    log_near,
    log_positive,
    log_scaled,
    log_shortfall,
    mantissa_of,
    polynomial,
)
from mxsample.ops.math.stirling import DIGAMMA_SERIES, HALF_STEP_SERIES, LOG_GAMMA_SERIES

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
EULER = 0.5772156649015329
LIFT, LIFT_POWER = 2.0**200, 200.0
"""Keeps a factor's product with the least shape normal. `log_scaled` takes it off exactly."""
_SHIFT = 8.0  # The asymptotic series are exact from here on, so an argument is raised by as much.

Scaled = tuple[Real, Real, Real]
"""(x, m, e), where x = m 2**e. x may have overflowed or underflowed, but m is near 1."""

stirling_series = polynomial(*LOG_GAMMA_SERIES)
digamma_series = polynomial(*DIGAMMA_SERIES)
half_step_series = polynomial(*HALF_STEP_SERIES)


@device
def scaled(x: Real) -> Scaled:
    return x, mantissa_of(x), exponent_of(x)


@device
def scaled_quotient(x: Real, y: Real) -> Scaled:
    return x / y, mantissa_of(x) / mantissa_of(y), exponent_of(x) - exponent_of(y)


@device
def scaled_product(x: Real, y: Real) -> Scaled:
    return x * y, mantissa_of(x) * mantissa_of(y), exponent_of(x) + exponent_of(y)


@device
def _rising(x: Real) -> tuple[Real, Real]:
    """x (x + 1) ... (x + 7), multiplied from both ends, and its derivative."""
    pair = x * (x + 7)
    outer, inner = pair * (pair + 12), (pair + 6) * (pair + 10)
    return outer * inner, fma(x, 4.0, 14.0) * fma(pair + 6, inner, (pair + 8) * outer)


@device
def _falling(middle: Real, step: Real) -> Real:
    """The product of seven numbers that are `step` apart."""
    square, gap = middle * middle, step * step
    return middle * (square - gap) * (fma(gap, -4.0, square) * fma(gap, -9.0, square))


@device
def _factorial_parts(x: Real) -> tuple[Real, Real]:
    """The value and the factor of log(y**x exp(-y) / x!), where y = x + 8."""
    inverse = 1 / (x + _SHIFT)
    value = fma(-inverse, stirling_series(inverse * inverse), -LOG_ROOT_TWO_PI)
    return value, _falling((x + 4) * inverse, inverse) * (inverse * math.sqrt(x + _SHIFT))


@device
def poisson_parts(x: Real, gap: Real, mantissa: Real, exponent: Real) -> tuple[Real, Real]:
    """The value and the factor of log(mean**x exp(-mean) / x!), for mean = mantissa 2**exponent and gap = x - mean."""
    inverse = 1 / (x + _SHIFT)
    excess = (-_SHIFT - gap) * inverse
    value, factor = _factorial_parts(x)
    shortfall = log_shortfall(mantissa * (8 * inverse), exponent - 3, excess)  # The 8 keeps the product normal.
    return fma(x, shortfall, fma(-_SHIFT, excess, value)), factor


@device
def log_poisson(x: Real, mean: Real, gap: Real) -> Real:
    """log(mean**x exp(-mean) / x!) for a real x >= 0. `gap` is x - mean, which the caller may know more precisely."""
    value, factor = poisson_parts(x, gap, mantissa_of(mean), exponent_of(mean))
    return (value + log_scaled(factor, 0.0) if mean > 0 else -INFINITY) if x > 0 else -mean


@device
def surplus(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """By how much the successes exceed their mean. The smaller chance is the more precise."""
    n = successes + failures
    return fma(-n, p, successes) if p < q else fma(n, q, -failures)


@device
def binomial_parts(a: Real, b: Real, p: Scaled, q: Scaled) -> tuple[Real, Real]:
    """The value and the factor of log(p**a q**b (a + b)! / (a! b!)), where q = 1 - p and neither is 0.

    It is two Poisson terms over that of their sum, whose mean may be any: at a + b + 8 it needs no logarithm.
    """
    mean, gap = a + b + _SHIFT, surplus(a, b, p[0], q[0])
    first, first_factor = poisson_parts(a, fma(-_SHIFT, p[0], gap), mean * p[1], p[2])
    second, second_factor = poisson_parts(b, fma(-_SHIFT, q[0], -gap), mean * q[1], q[2])
    both, both_factor = _factorial_parts(a + b)
    return first + second - both, first_factor / both_factor * second_factor


@device
def log_beta_kernel(a: Real, b: Real, x: Scaled, y: Scaled, divisor: Scaled) -> Real:
    """log(x**a y**b / B(a, b) / divisor), where y = 1 - x and neither is 0."""
    value, factor = binomial_parts(a, b, x, y)
    low, high = (a, b) if a < b else (b, a)
    return value + log_scaled(factor * LIFT / divisor[1] * (high / (a + b)) * low, -LIFT_POWER - divisor[2])


@device
def half_step_parts(x: Real) -> tuple[Real, Real]:
    """The value and the factor of log(gamma(x + 1/2) / x!), for x >= 0."""
    y = x + (_SHIFT - 0.25)
    inverse = 1 / y
    above, below = _falling((x + 4) * inverse, inverse), _falling((x + 4.5) * inverse, inverse)
    value = inverse * inverse * half_step_series(inverse * inverse)
    return value, above * math.sqrt(y) / (below * (x + 0.5))


@device
def _raised(x: Real) -> Real:
    return x + (_SHIFT if x < _SHIFT else 0.0)


@device
def log_gamma(x: Real) -> Real:
    """For a finite x > 0."""
    y, inverse = _raised(x), 1 / _raised(x)
    series = fma(inverse, stirling_series(inverse * inverse), LOG_ROOT_TWO_PI - 0.5)
    divisor = log_scaled(_rising(x)[0] * LIFT, -LIFT_POWER) if x < _SHIFT else 0.0
    return fma(y - 0.5, log_positive(y) - 1, series) - divisor


@device
def stirling_error(x: Real) -> Real:
    """log(x!) - log(sqrt(2 pi x) (x / e)**x), for any real x > 0."""
    inverse = 1 / _raised(x)
    series = inverse * stirling_series(inverse * inverse)
    shift = (x + (_SHIFT - 0.5)) * log_positive(x + _SHIFT) - _SHIFT - log(_rising(x)[0] / x) - (x + 0.5) * log(x)
    return series + shift if x < _SHIFT else series


@device
def digamma_parts(x: Real) -> tuple[Real, Real]:
    """The value and the factor of digamma(x), for x > 0. From 8 on, the factor is x."""
    inverse = 1 / _raised(x)
    product, slope = _rising(x)
    series = -inverse * fma(inverse, digamma_series(inverse * inverse), 0.5)
    return series - (slope / product if x < _SHIFT else 0.0), _raised(x)


@device
def digamma(x: Real) -> Real:
    """For a finite x > 0."""
    value, factor = digamma_parts(x)
    return value + log_scaled(factor, 0.0)


@device
def digamma_excess(x: Real) -> Real:
    """digamma(x) - log(x), for x > 0."""
    value, factor = digamma_parts(x)
    return value - log(x / factor) if x < _SHIFT else value


@device
def log_less_digamma(z: Scaled, x: Real) -> Real:
    """log(z) - digamma(x), for z > 0 and x > 0."""
    value, factor = digamma_parts(x)
    return log_scaled(z[1] / (0.125 * factor), z[2] - 3) - value


@device
def digamma_step(x: Real, step: Real) -> Real:
    """digamma(x + step) - digamma(x), for x > 0 and step >= 0."""
    low, low_factor = digamma_parts(x)
    high = digamma_parts(x + step)[0]
    rise = (step - (_SHIFT if (x < _SHIFT) & (x + step >= _SHIFT) else 0.0)) / low_factor
    return log_near(1 + rise, rise) + (high - low)


@device
def log1p_scaled(z: Scaled) -> Real:
    """log(1 + z), for z >= 0."""
    x, excess, power = (z[1], z[1] - 1, z[2]) if z[0] > LIFT else (1 + z[0], z[0], 0.0)
    return fma(power, LOG_2, log_near(x, excess))


@device
def times_log(weight: Real, x: Real) -> Real:
    """weight log(x), which is 0 if the weight is."""
    return weight * log(x) if weight != 0 else 0.0
