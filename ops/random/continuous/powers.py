"""The laws whose draw is the exponential of a scaled variate: lognormal, Weibull, Pareto and the power law."""

from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.validation import LOCATION, POSITIVE, SCALE
from mxsample.ops.math.elementary import INFINITY, STEEPEST, exp, expm1, log, log1p, log_finite, log_near, log_positive
from mxsample.ops.math.special import EULER, LOG_ROOT_TWO_PI, times_log
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.gamma import at_zero
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Affine, Distribution, Parameter, between


def _lognormal_draw(z: Real, mean: Real, sigma: Real) -> Real:
    return exp(fma(z, sigma, mean))


def _lognormal_log_density(x: Real, mean: Real, sigma: Real) -> Real:
    z = (log_finite(x) - mean) / sigma
    return -0.5 * z * z - log_finite(x) - log_finite(sigma) - LOG_ROOT_TWO_PI if x > 0 else -INFINITY


def _lognormal_is_possible(x: Real, mean: Real, sigma: Real) -> bool:
    return x > 0


def _lognormal_score(x: Real, mean: Real, sigma: Real) -> tuple[Real, Real, Real]:
    z = (log_finite(x) - mean) / sigma
    return -(1 + z / sigma) / x, z / sigma, (z * z - 1) / sigma


register_distribution(
    Distribution(
        "lognormal",
        "Draw from the lognormal law, as the exponential of a normal draw.",
        (
            Parameter("mean", LOCATION, 0, "The mean of the logarithm.", standard=0),
            Parameter("sigma", SCALE, 1, "The standard deviation of the logarithm.", standard=1),
        ),
        _lognormal_draw,
        (NORMAL,),
        float32=True,
        bounds=between(0.0, INFINITY, 2),
        excludes_low=True,
        derivative=Affine(lambda head, z: (head, head * z), of_logarithm=True),
        log_density=_lognormal_log_density,
        score=_lognormal_score,
        is_possible=_lognormal_is_possible,
        cdf=lambda xp, x, mean, sigma: xp.beyond(x, 0, lambda x: xp.ndtr((xp.log(x) - mean) / sigma), 0.0),
        icdf=lambda xp, p, mean, sigma: xp.exp(xp.ndtri(p) * sigma + mean),
        entropy=lambda xp, mean, sigma: mean + xp.log(sigma) + (LOG_ROOT_TWO_PI + 0.5),
        mean=lambda xp, mean, sigma: xp.exp(mean + sigma * sigma / 2),
        variance=lambda xp, mean, sigma: xp.expm1(sigma * sigma) * xp.exp(2 * mean + sigma * sigma),
    )
)


def _exponent(a: Real) -> Real:
    return min(1 / a, STEEPEST)


def _register(name: str, doc: str, draw: Any, **parts: Any) -> None:
    shape = Parameter("a", POSITIVE, 1, "The shape.", (2, 4))
    register_distribution(Distribution(name, doc, (shape,), draw, (EXPONENTIAL,), _exponent, float32=True, **parts))


def from_log_moments(log_moment: Any) -> dict[str, Any]:
    """A law's mean and variance, from `log_moment(xp, order, *parameters)`, which gets float64 arrays."""

    def variance(xp: Any, *parameters: Any) -> Any:
        first, second = (log_moment(xp, order, *map(xp.wide, parameters)) for order in (1, 2))
        return xp.exp(second) * -xp.expm1(2 * first - second)

    return {"mean": lambda xp, *parameters: xp.exp(log_moment(xp, 1, *map(xp.wide, parameters))), "variance": variance}


def _root_derivative(x: Real, a: Real) -> Real:
    """For x = y**(1 / a)."""
    return -times_log(x, x) / a


def _weibull_draw(e: Real, exponent: Real) -> Real:
    return exp(log_positive(e) * exponent)


def _weibull_log_density(x: Real, a: Real) -> Real:
    power = exp(a * log(x))
    value = log_finite(a) + (a - 1) * log(x) - power if power < INFINITY else -INFINITY
    return value if x > 0 else at_zero(a, 0.0) if x == 0 else -INFINITY


def _weibull_score(x: Real, a: Real) -> tuple[Real, Real]:
    power = exp(a * log(x))
    return (a - 1 - a * power) / x if (a != 1) | (x > 0) else -1.0, 1 / a + (1 - power) * log(x)


_register(
    "weibull",
    "Draw from the Weibull law of scale 1, by inversion.",
    _weibull_draw,
    bounds=between(0.0, INFINITY, 1),
    excludes_low=True,
    derivative=_root_derivative,
    log_density=_weibull_log_density,
    score=_weibull_score,
    cdf=lambda xp, x, a: xp.beyond(x, 0, lambda x: -xp.expm1(-xp.exp(xp.minimum(a * xp.log(x), 7.0))), 0.0),
    icdf=lambda xp, p, a: abs(xp.log1p(-p)) ** (1 / a),
    entropy=lambda xp, a: EULER * (1 - 1 / a) - xp.log(a) + 1,
    **from_log_moments(lambda xp, order, a: xp.gammaln(1 + order / a)),
)


def _pareto_draw(e: Real, exponent: Real) -> Real:
    return expm1(e * exponent)


def _pareto_derivative(x: Real, a: Real) -> Real:
    return -(1 + x) * log1p(x) / a


def _pareto_log_density(x: Real, a: Real) -> Real:
    return log_finite(a) - (a + 1) * log_near(1 + x, x) if x >= 0 else -INFINITY


def _pareto_is_possible(x: Real, a: Real) -> bool:
    return x >= 0


def _pareto_score(x: Real, a: Real) -> tuple[Real, Real]:
    return -(a + 1) / (1 + x), 1 / a - log1p(x)


_register(
    "pareto",
    "Draw from the Pareto law that starts at 0 (the Lomax law), whose mean is 1 / (a - 1), by inversion.",
    _pareto_draw,
    bounds=between(0.0, INFINITY, 1),
    derivative=_pareto_derivative,
    log_density=_pareto_log_density,
    score=_pareto_score,
    is_possible=_pareto_is_possible,
    cdf=lambda xp, x, a: -xp.expm1(-a * xp.log1p(xp.maximum(x, 0))),
    icdf=lambda xp, p, a: xp.expm1(-xp.log1p(-p) / a),
    entropy=lambda xp, a: 1 + 1 / a - xp.log(a),
    mean=lambda xp, a: xp.beyond(a, 1, lambda a: 1 / (a - 1), INFINITY),
    variance=lambda xp, a: xp.beyond(a, 2, lambda a: a / (a - 1) / (a - 1) / (a - 2), INFINITY),
)


def _power_draw(e: Real, exponent: Real) -> Real:
    return exp(-e * exponent)


def _power_log_density(x: Real, a: Real) -> Real:
    return log_finite(a) + times_log(a - 1, x) if 0 <= x <= 1 else -INFINITY


def _power_score(x: Real, a: Real) -> tuple[Real, Real]:
    return (a - 1) / x if a != 1 else 0.0, 1 / a + log(x)


_register(
    "power",
    "Draw from the law with density a x**(a - 1) from 0 to 1, by inversion.",
    _power_draw,
    bounds=between(0.0, 1.0, 1),
    excludes_low=True,
    derivative=_root_derivative,
    log_density=_power_log_density,
    score=_power_score,
    cdf=lambda xp, x, a: xp.beyond(xp.minimum(x, 1), 0, lambda x: x**a, 0.0),
    icdf=lambda xp, p, a: p ** (1 / a),
    entropy=lambda xp, a: 1 - 1 / a - xp.log(a),
    mean=lambda xp, a: a / (a + 1),
    variance=lambda xp, a: a / (a + 1) / (a + 1) / (a + 2),
)
