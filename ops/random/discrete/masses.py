"""Logarithms of probability masses that keep their precision at any count, without branches.

They follow Loader, "Fast and accurate computation of binomial probabilities" (2000): each is a sum of Poisson terms,
written so that nothing of the size of the counts cancels.
"""

import math

from mxsample.engine.kernels.language import Real, device, fma
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math import special
from mxsample.ops.math.elementary import LOG_2, exponent_of, log_near, log_scaled, mantissa_of, polynomial
from mxsample.ops.math.special import binomial_parts, digamma_excess, digamma_step, log_beta_kernel, scaled, surplus
from mxsample.ops.math.stirling import DIGAMMA_SERIES

log_poisson = specialise(special.log_poisson)
_digamma_series = polynomial(*DIGAMMA_SERIES[:2])


@device
def log_chance(p: Real, q: Real) -> Real:
    """log(p), given also q = 1 - p."""
    mantissa, exponent = mantissa_of(p), exponent_of(p)
    return fma(exponent, LOG_2, log_near(mantissa, -q if exponent == 0 else mantissa - 1)) if p > 0 else -math.inf


@device
def _all_alike(count: Real, p: Real, q: Real) -> Real:
    return count * log_chance(p, q) if count > 0.0 else 0.0


@device
def log_binomial(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """The counts are real and at least 0, and q = 1 - p."""
    value, factor = binomial_parts(successes, failures, scaled(p), scaled(q))
    mixed = value + log_scaled(factor, 0.0)
    sure, other = (p, q) if failures == 0.0 else (q, p)
    alike = _all_alike(successes + failures, sure, other)
    return alike if (successes == 0.0) | (failures == 0.0) else mixed if (p > 0.0) & (q > 0.0) else -math.inf


@device
def log_negative_binomial(x: Real, k: Real, p: Real, q: Real) -> Real:
    """Of x failures before k successes, where q = 1 - p."""
    mixed, alike = log_beta_kernel(k, x, scaled(p), scaled(q), scaled(x)), _all_alike(k, p, q)
    return alike if x == 0.0 else mixed if (x > 0.0) & (k > 0.0) & (p > 0.0) & (q > 0.0) else -math.inf


@device
def slope_by_successes(x: Real, k: Real, log_p: Real) -> Real:
    """The derivative of `log_negative_binomial` by k."""
    return log_p + (digamma_step(k, x) if x > 0.0 else 0.0)


@device
def _digamma_rest(z: Real) -> Real:
    """digamma(z) - log(z) + 1 / (2 z)."""
    square = 1.0 / (z * z)
    return digamma_excess(z) + 0.5 / z if z < 1000.0 else -square * _digamma_series(square)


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
    mixed = surplus(successes, failures, p, 1.0 - p) / (p * (1.0 - p))
    return mixed if min(successes, failures) > 0.0 else ratio(successes, p) - ratio(failures, 1.0 - p)
