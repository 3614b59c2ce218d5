"""Kumaraswamy's law, which resembles the beta law but has a quantile function in closed form."""

from typing import Any

from mxsample.engine.kernels.language import Real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import INFINITY, exp, expm1, log, log_near, log_positive
from mxsample.ops.math.special import EULER, times_log
from mxsample.ops.random.bits.noise import EXPONENTIAL
from mxsample.ops.random.continuous.beta import beta_is_possible
from mxsample.ops.random.continuous.powers import from_log_moments
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter, between

_SHAPE = Domain(1e-20, 1e20, "from 1e-20 to 1e20")


def _setup(a: Real, b: Real) -> tuple[Real, Real]:
    return 1 / a, -1 / b


def _draw(e: Real, exponent: Real, rate: Real) -> Real:
    return exp(log_near(-expm1(e * rate), -exp(e * rate)) * exponent)


def _log_rest(log_power: Real) -> Real:
    """log(1 - x**a), from log(x**a)."""
    return log_near(-expm1(log_power), -exp(log_power)) if log_power < 0 else -INFINITY


def _derivative(x: Real, a: Real, b: Real) -> tuple[Real, Real]:
    log_power = max(a * log(x), -700.0)
    by_b = x * expm1(-log_power) * _log_rest(log_power) / (a * b) if x < 1 else 0.0
    return -times_log(x, x) / a, by_b


def _log_density(x: Real, a: Real, b: Real) -> Real:
    rest = (b - 1) * _log_rest(a * log(x)) if (x < 1) | (b != 1) else 0.0
    return log_positive(a * b) + times_log(a - 1, x) + rest if 0 <= x <= 1 else -INFINITY


def _cdf(xp: Any, x: Any, a: Any, b: Any) -> Any:
    is_outside = (x <= 0) | (x >= 1)
    return xp.where(is_outside, x >= 1, -xp.expm1(b * xp.log1mexp(a * xp.log(xp.where(is_outside, 0.5, x)))))


register_distribution(
    Distribution(
        "kumaraswamy",
        "Draw from Kumaraswamy's law, whose distribution function is 1 - (1 - x**a)**b from 0 to 1, by inversion.",
        (
            Parameter("a", _SHAPE, doc="The first shape.", example=(0.8, 3)),
            Parameter("b", _SHAPE, doc="The second shape.", example=(0.8, 3)),
        ),
        _draw,
        (EXPONENTIAL,),
        _setup,
        bounds=between(0.0, 1.0, 2),
        excludes_low=True,
        excludes_high=True,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        is_possible=beta_is_possible,
        cdf=_cdf,
        icdf=lambda xp, p, a, b: xp.exp(xp.log1mexp(xp.log1p(-p) / b) / a),
        entropy=lambda xp, a, b: 1 - 1 / b + (1 - 1 / a) * (xp.digamma(xp.wide(b) + 1) + EULER) - xp.log(a) - xp.log(b),
        **from_log_moments(lambda xp, n, a, b: xp.gammaln(1 + n / a) + xp.gammaln(1 + b) - xp.gammaln(1 + b + n / a)),
    )
)
