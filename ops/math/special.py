"""The gamma function's relatives in float64, without branches, and arranged so that large arguments cancel nothing.

`stirling_error` and `deviance` are those of Loader, "Fast and accurate computation of binomial probabilities" (2000).
"""

import math

from mxsample.engine.kernels.language import Real, device
from mxsample.ops.math.elementary import INFINITY, LOG_2, log, log1p, log_positive, polynomial
from mxsample.ops.math.stirling import DIGAMMA_SERIES, LOG_GAMMA_SERIES

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
EULER = 0.5772156649015329
_LEAST_MEAN = 1e-100
_LOG_LEAST_MEAN = math.log(_LEAST_MEAN)
_SHIFT = 10.0  # The asymptotic series are exact from here on. A smaller argument is raised by as much.

_stirling_series = polynomial(*LOG_GAMMA_SERIES[:7])
_digamma_series = polynomial(*DIGAMMA_SERIES[:7])
_atanh_series = polynomial(*(2 / odd for odd in range(3, 19, 2)))


@device
def _rising(x: Real) -> tuple[Real, Real]:
    """(x + 1) (x + 2) ... (x + 9), and its derivative."""
    product, slope = 1.0, 0.0
    for step in range(1, 10):
        slope = slope * (x + step) + product
        product *= x + step
    return product, slope


@device
def stirling_error(x: Real) -> Real:
    """log(x!) - log(sqrt(2 pi x) (x / e)**x), for any real x > 0."""
    y = x + _SHIFT if x < _SHIFT else x
    series = _stirling_series(1 / (y * y)) / y
    shift = (y - 0.5) * log_positive(y) - _SHIFT - log_positive(_rising(x)[0]) - (x + 0.5) * log(x)
    return series + shift if x < _SHIFT else series


@device
def log_gamma(x: Real) -> Real:
    """For x > 0."""
    y = x + _SHIFT if x < _SHIFT else x
    divisor = x * _rising(x)[0] if x < _SHIFT else 1.0
    return (y - 0.5) * log(y) - y + LOG_ROOT_TWO_PI + _stirling_series(1 / (y * y)) / y - log(divisor)


@device
def digamma_excess(x: Real) -> Real:
    """digamma(x) - log(x), for x > 0."""
    inverse = 1 / (x + _SHIFT if x < _SHIFT else x)
    series = -inverse * (0.5 + inverse * _digamma_series(inverse * inverse))
    product, slope = _rising(x)
    return series - log(x * inverse) - slope / product - 1 / x if x < _SHIFT else series


@device
def digamma(x: Real) -> Real:
    """For x > 0."""
    return log(x) + digamma_excess(x)


@device
def log1p_ratio(above: Real, below: Real) -> Real:
    """log(1 + above / below), even if the ratio overflows."""
    return log1p(above / below) if above / below < INFINITY else log(above) - log(below)


@device
def digamma_step(x: Real, step: Real) -> Real:
    """digamma(x + step) - digamma(x), for x > 0 and step >= 0."""
    return log1p_ratio(step, x) + (digamma_excess(x + step) - digamma_excess(x))


@device
def deviance(x: Real, mean: Real) -> Real:
    """x log(x / mean) + mean - x, for x >= 0 and mean >= 0."""
    gap, ratio = x - mean, x / mean
    v = (0.5 * gap) / (0.5 * x + 0.5 * mean)
    near = v * (gap + x * (v * v) * _atanh_series(v * v))
    # A ratio out of range is brought back into it, which is quicker than two more logarithms.
    side = 1.0 if ratio == INFINITY else -1.0 if ratio < 1e-300 else 0.0
    up, down = (2.0**540, 2.0**-540) if side > 0 else (2.0**-540, 2.0**540) if side < 0 else (1.0, 1.0)
    logarithm = log(x * down / (mean * up)) + side * (1080 * LOG_2)
    far = x * logarithm - gap if x > 0 and mean < INFINITY else mean
    return near if abs(v) < 0.1 else far


@device
def deviance_by_log(x: Real, mean: Real, log_mean: Real) -> Real:
    """For a mean that may have underflowed. Its logarithm matters only where it is tiny."""
    lost = x * (_LOG_LEAST_MEAN - log_mean) if mean < _LEAST_MEAN else 0.0
    return deviance(x, max(mean, _LEAST_MEAN)) + lost


@device
def log_beta_kernel(x: Real, y: Real, log_x: Real, log_y: Real, a: Real, b: Real) -> Real:
    """log(x**a y**b / B(a, b)), where y = 1 - x. Either logarithm needs to be exact only where it is far below 0."""
    n = a + b
    errors = stirling_error(n) - stirling_error(a) - stirling_error(b)
    distance = deviance_by_log(a, n * x, log(n) + log_x) + deviance_by_log(b, n * y, log(n) + log_y)
    return 0.5 * (log(a) + log(b) - log(n)) - LOG_ROOT_TWO_PI + errors - distance


@device
def times_log(weight: Real, x: Real) -> Real:
    """weight log(x), which is 0 if the weight is."""
    return weight * log(x) if weight != 0 else 0.0
