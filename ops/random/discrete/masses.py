"""Logarithms of probability masses that keep their precision at any count, without branches.

They follow Loader, "Fast and accurate computation of binomial probabilities" (2000): each is a sum of Poisson terms,
written so that nothing of the size of the counts cancels.
"""

import math

from mxsample.engine.kernels.language import Real, device, fma
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math import elementary, special
from mxsample.ops.math.stirling import DIGAMMA_SERIES, LOG_GAMMA_SERIES

log, log1p, log_near, log_positive = map(
    specialise, (elementary.log, elementary.log1p, elementary.log_near, elementary.log_positive)
)

_SHIFT = 8  # Stirling's series starts here. A smaller argument is moved up by the recurrence.
_stirling = specialise(elementary.polynomial(*LOG_GAMMA_SERIES))
_digamma_series = specialise(elementary.polynomial(*DIGAMMA_SERIES[:2]))
_digamma_excess = specialise(special.digamma_excess)


@device
def log_poisson(x: Real, mean: Real, gap: Real) -> Real:
    """log(mean**x exp(-mean) / x!) for a real x >= 0. `gap` is x - mean, which the caller may know more precisely."""
    is_small = x < _SHIFT
    y, excess = x + (_SHIFT if is_small else 0.0), gap + (_SHIFT if is_small else 0.0)
    inverse = 1.0 / y
    product = 1.0
    for i in range(1, _SHIFT + 1):
        product *= (x + i) * inverse if is_small else 1.0
    is_tiny = mean < 2.0**-900
    scale = 1.0 / (mean * (2.0**200 if is_tiny else 1.0))
    log_ratio = log_near(y * scale, excess * scale) + (200 * math.log(2.0) if is_tiny else 0.0)
    v = excess / (y + mean)
    is_close = (abs(v) < 1e-3) & (x >= _SHIFT)
    deviance = v * fma(y * v * v, fma(0.4, v * v, 2 / 3), excess) if is_close else fma(x, log_ratio, -excess)
    result = 0.5 * log_positive(product * product * inverse * (0.5 / math.pi)) - deviance
    result = result - inverse * _stirling(inverse * inverse) if mean > 0.0 else -math.inf
    return result if x > 0.0 else -mean


@device
def log_chance(p: Real, q: Real) -> Real:
    """log(p), given also q = 1 - p."""
    return log1p(-q) if q < 0.5 else log(p)


@device
def _surplus(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """By how much the successes exceed their mean. The smaller chance is the more precise."""
    n = successes + failures
    return fma(-n, p, successes) if p < q else fma(n, q, -failures)


@device
def log_binomial(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """The counts are real and at least 0, and q = 1 - p."""
    n, gap = successes + failures, _surplus(successes, failures, p, q)
    mixed = log_poisson(successes, n * p, gap) + log_poisson(failures, n * q, -gap) - log_poisson(n, n, 0.0)
    alike = n * log_chance(p if failures == 0.0 else q, q if failures == 0.0 else p) if n > 0.0 else 0.0
    return mixed if min(successes, failures) > 0.0 else alike


@device
def _digamma_rest(z: Real) -> Real:
    """digamma(z) - log(z) + 1 / (2 z)."""
    square = 1.0 / (z * z)
    return _digamma_excess(z) + 0.5 / z if z < 1000.0 else -square * _digamma_series(square)


@device
def digamma_gap(k: Real, x: Real) -> Real:
    """digamma(k + x) - digamma(k) - log(1 + x / k), which keeps its precision however large k is."""
    return 0.5 * x / (k * (k + x)) + (_digamma_rest(k + x) - _digamma_rest(k)) if x > 0.0 else 0.0


@device
def ratio(count: Real, chance: Real) -> Real:
    """The derivative of count * log(chance), which is 0 for a count of 0 even at a chance of 0."""
    return count / chance if count > 0.0 else 0.0


@device
def binomial_slope(successes: Real, failures: Real, p: Real) -> Real:
    """The derivative of `log_binomial` by p."""
    mixed = _surplus(successes, failures, p, 1.0 - p) / (p * (1.0 - p))
    return mixed if min(successes, failures) > 0.0 else ratio(successes, p) - ratio(failures, 1.0 - p)
