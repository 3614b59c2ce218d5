"""Logarithms of probability masses that keep their precision at any count, without branches.

They follow Loader, "Fast and accurate computation of binomial probabilities" (2000): each is a sum of Poisson terms,
written so that nothing of the size of the counts cancels.
"""

import math

from mxsample.engine.kernels.language import Real, device
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math import special
from mxsample.ops.math.elementary import log, log1p, log_scaled, polynomial
from mxsample.ops.math.special import binomial_parts, digamma_excess, scaled, surplus
from mxsample.ops.math.stirling import DIGAMMA_SERIES

log_poisson = specialise(special.log_poisson)
_digamma_series = polynomial(*DIGAMMA_SERIES[:2])


@device
def log_chance(p: Real, q: Real) -> Real:
    """log(p), given also q = 1 - p."""
    return log1p(-q) if q < 0.5 else log(p)


@device
def log_binomial(successes: Real, failures: Real, p: Real, q: Real) -> Real:
    """The counts are real and at least 0, and q = 1 - p."""
    value, factor = binomial_parts(successes, failures, scaled(p), scaled(q))
    n, mixed = successes + failures, value + log_scaled(factor, 0.0) if min(p, q) > 0.0 else -math.inf
    alike = n * log_chance(p if failures == 0.0 else q, q if failures == 0.0 else p) if n > 0.0 else 0.0
    return mixed if min(successes, failures) > 0.0 else alike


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
