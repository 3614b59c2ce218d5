"""Zipf's law. As NumPy's, it ends where an int64 does: with an exponent near 1, much of the mass would lie beyond."""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import INFINITY, LOG_2, NAN, exp, expm1, log, log1p, log_near
from mxsample.ops.random.bits.noise import CENTRED, UNIFORM
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter

_END = 2.0**63
_LOG_END = 63 * LOG_2
_STEEPEST = 2000.0  # From this exponent on, every mass but the first is 0.
_TAIL_START = 12  # From this term on, the sum is the formula of Euler and Maclaurin.
_LOG_TAIL_START = math.log(_TAIL_START)


def _setup(a: Real) -> tuple[Real, Real, Real, Real]:
    s = min(a - 1, 1000.0)
    return s, -expm1(-s * _LOG_END), exp(-s * _LOG_END), -expm1(-s * LOG_2)


def _draw(t: Real, u: Real, s: Real, kept: Real, cut: Real, first: Real) -> Real:
    """The candidate is a truncated Pareto variate, rounded down. `first` is in proportion to its chance to be 1."""
    below, above = (t, 1 - t) if t > 0 else (1 + t, -t)
    x = np.floor(exp(-log_near(fma(below, cut, above), -below * kept) / s))
    return x if (u * x * -expm1(-s * log_near(1 + 1 / x, 1 / x)) <= first) & (x < _END) else NAN


def _tail(a: Any, n: Any, reach: Any) -> Any:
    """The sum of (k / n)**-a from n on, where `reach` is the integral of x**-a from 1 to the end over n."""
    square = 1 / (n * n)
    # The terms B(2 k) / (2 k)! a (a + 1) ... (a + 2 k - 2) / n**(2 k - 1), from the sixth back to the first.
    series = -691 / 1307674368000 * (a + 9) * (a + 10) * square + 1 / 47900160
    series = series * (a + 7) * (a + 8) * square - 1 / 1209600
    series = series * (a + 5) * (a + 6) * square + 1 / 30240
    series = series * (a + 3) * (a + 4) * square - 1 / 720
    series = series * (a + 1) * (a + 2) * square + 1 / 12
    return reach * n + 0.5 + series * a / n


def _log_total(a: Real) -> Real:
    total, s = 0.0, a - 1
    for k in range(2, _TAIL_START):
        total += exp(-a * log(k))
    tail = _tail(a, _TAIL_START * 1.0, -expm1(s * (_LOG_TAIL_START - _LOG_END)) / s)
    return log1p(total + exp(-a * _LOG_TAIL_START) * tail)


def _cdf(xp: Any, x: Any, a: Any) -> Any:
    """1 less the masses of the next few counts, and of the tail from there on."""
    k, a = xp.floor(xp.clip(xp.wide(x), 0, _END)), xp.minimum(xp.wide(a), _STEEPEST)
    near, n = k[..., None] + (1 + xp.steps(_TAIL_START - 1, k)), k + _TAIL_START
    tail = _tail(a, n, xp.expm1((a - 1) * (xp.log(n) - _LOG_END)) / (1 - a))
    beyond = xp.exp(-a[..., None] * xp.log(near)).sum(-1) + xp.exp(-a * xp.log(n)) * tail
    return xp.where(k < 1, 0.0, 1 - (k < _END) * beyond * xp.exp(xp.log_prob("zipf", xp.ones_like(a), a)))


def _log_density(x: Real, a: Real) -> Real:
    return -a * log(x) - _log_total(min(a, _STEEPEST)) if 1 <= x <= _END else -INFINITY


register_distribution(
    Distribution(
        "zipf",
        """Draw a whole number k from 1 up to 2**63, with probability in proportion to k**-a.

The method is rejection (Devroye, "Non-uniform random variate generation", 1986, chapter X). Draws above 2**53 are
rounded as a float64 rounds.""",
        (
            Parameter(
                "a",
                Domain(math.nextafter(1, 2), 1e300, "above 1, and at most 1e300"),
                doc="The exponent.",
                example=(3, 4),
            ),
        ),
        _draw,
        (CENTRED, UNIFORM),
        _setup,
        rejects=True,
        discrete=True,
        log_density=_log_density,
        sample_example=(1, 6),
        support=lambda a: (1, _END),
        cdf=_cdf,
    )
)
