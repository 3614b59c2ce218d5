"""The gamma and chi-square laws, and the attempt at a gamma variate from which other laws are made too.

The method is that of Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). A shape below 1 is
raised by 1, and the variate is then multiplied by exp(-e / shape) for an exponential e. No new one is drawn for that:
an exponential has no memory, so the excess of the one that accepted the candidate serves.
"""

import math

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import constant, real
from mxsample.engine.kernels.validation import POSITIVE, SCALE
from mxsample.ops.math.elementary import (
    INFINITY,
    NAN,
    exp,
    exponent_of,
    log,
    log_near,
    log_scaled,
    mantissa_of,
    polynomial,
)
from mxsample.ops.math.special import LIFT, LIFT_POWER, Scaled, log_less_digamma, poisson_parts, scaled_quotient
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.implicit import gamma_log_slope
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter, between

METHOD = 'Gamma variates follow Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).'

_SERIES_LIMIT = constant(2.0**-4, 2.0**-7)
_series = polynomial(1 / 12, -1 / 15, 1 / 18, -1 / 21, 1 / 24)


def gamma_constants(alpha: Real) -> tuple[Real, Real, Real]:
    """The paper's d and c, and 1 / alpha if the shape is raised or else 0."""
    d = (alpha + 1 if alpha < 1 else alpha) - 1 / 3
    return d, 1 / 3 / math.sqrt(d), 1 / alpha if alpha < 1 else 0.0


def gamma_attempt(z: Real, e: Real, d: Real, c: Real) -> tuple[Real, Real]:
    """v - 1, where the candidate is d v**3, and the excess of the exponential e, which is NaN if it rejects."""
    y = c * z
    v = fma(c, z, real(1))
    # The terms of the paper's test cancel when the shape is large. Its series in y has none that do.
    far = d * fma(y, fma(y, y - real(1.5), real(3)), real(-3) * log_near(v, y))
    near = (z * y) * (z * y) * _series(y)
    excess = e - (near if abs(y) < _SERIES_LIMIT else far)
    return y, excess if (v > real(0)) & (excess > real(0)) else real(NAN)


def times_cube(x: Real, y: Real) -> Real:
    """x (1 + y)**3, without rounding 1 + y if y is small."""
    v = real(1) + y
    is_near = (abs(y) < real(0.25)) & (x < real(INFINITY))
    return fma(x, y * fma(y, y + real(3), real(3)), x) if is_near else x * v * (v * v)


def _gamma_setup(alpha: Real, scale: Real) -> tuple[Real, Real, Real, Real]:
    d, c, power = gamma_constants(alpha)
    return d, c, -power / 2, d * scale


def _gamma_draw(z: Real, e: Real, d: Real, c: Real, half_power: Real, factor: Real) -> Real:
    y, excess = gamma_attempt(z, e, d, c)
    # In two factors, the power underflows only if the result does.
    root = exp(excess * half_power) if half_power != real(0) else real(1)
    x = times_cube(factor * root, y) * root
    return x if excess == excess else excess


def _gamma_bounds(alpha: Real, scale: Real) -> tuple[Real, Real]:
    return 0.0, INFINITY if scale > 0 else 0.0


def _gamma_derivative(x: Real, alpha: Real, scale: Real) -> tuple[Real, Real]:
    """At a scale of 0 the draw says nothing of its standard variate, whose mean then stands in."""
    return (x * gamma_log_slope(x / scale, log(x) - log(scale), alpha), x / scale) if scale > 0 else (0.0, alpha)


def at_zero(alpha: Real, otherwise: Real) -> Real:
    """The logarithm of a density that goes as x**(alpha - 1), at 0."""
    return INFINITY if alpha < 1 else -INFINITY if alpha > 1 else otherwise


def gamma_log_density_of_ratio(x: Real, alpha: Real, ratio: Scaled) -> Real:
    """Given x / scale. It is the Poisson term of alpha at that mean, times alpha / x."""
    value, factor = poisson_parts(alpha, alpha - ratio[0], ratio[1], ratio[2])
    # At 0 the same logarithm gives that of 1 / scale.
    factor, power = (factor * LIFT * alpha, -LIFT_POWER) if x > 0 else (ratio[1], ratio[2])
    rest = log_scaled(factor / mantissa_of(x), power - exponent_of(x))
    return value + rest if x > 0 else at_zero(alpha, rest) if x == 0 else -INFINITY


def gamma_score_by_shape(x: Real, alpha: Real, ratio: Scaled) -> Real:
    return log_less_digamma(ratio, alpha) if x > 0 else -INFINITY


def _gamma_log_density(x: Real, alpha: Real, scale: Real) -> Real:
    return gamma_log_density_of_ratio(x, alpha, scaled_quotient(x, scale))


def is_above_zero(x: Real, alpha: Real) -> bool:
    """Whether a density that goes as x**(alpha - 1) is, at x."""
    return (x > 0) | ((x == 0) & (alpha <= 1))


def _gamma_is_possible(x: Real, alpha: Real, scale: Real) -> bool:
    return is_above_zero(x, alpha)


def _gamma_score(x: Real, alpha: Real, scale: Real) -> tuple[Real, Real, Real]:
    by_x = ((alpha - 1) / x if alpha != 1 else 0.0) - 1 / scale
    return by_x, gamma_score_by_shape(x, alpha, scaled_quotient(x, scale)), (x / scale - alpha) / scale


gamma = register_distribution(
    Distribution(
        "gamma",
        f"Draw from the gamma law, whose mean is its shape times its scale.\n\n{METHOD}",
        (
            Parameter("alpha", POSITIVE, 1, "The shape.", (0.5, 3)),
            Parameter("scale", SCALE, 1, "The scale.", (0.5, 1.5)),
        ),
        _gamma_draw,
        (NORMAL, EXPONENTIAL),
        _gamma_setup,
        rejects=True,
        cannot_fail=True,
        often_zero="half_power",
        float32=True,
        bounds=_gamma_bounds,
        excludes_low=True,
        derivative=_gamma_derivative,
        log_density=_gamma_log_density,
        score=_gamma_score,
        is_possible=_gamma_is_possible,
        support=lambda *parameters: (0, INFINITY),
        cdf=lambda xp, x, shape, scale: xp.gammainc(shape, xp.wide(x) / scale),
        entropy=lambda xp, shape, scale: xp.gamma_entropy(shape) + xp.log(scale),
        mean=lambda xp, shape, scale: shape * scale,
        variance=lambda xp, shape, scale: shape * scale * scale,
    )
)


def degrees(name: str, doc: str = "The degrees of freedom.") -> Parameter:
    return Parameter(name, POSITIVE, 1, doc, (3, 6))


def half(df: Real) -> Real:
    return max(df / 2, 5e-324)


def _chisquare_setup(df: Real) -> tuple[Real, Real, Real, Real]:
    return _gamma_setup(half(df), 2.0)


def _chisquare_derivative(x: Real, df: Real) -> Real:
    return x * gamma_log_slope(x / 2, log(x / 2), half(df)) / 2


def _chisquare_log_density(x: Real, df: Real) -> Real:
    return _gamma_log_density(x, half(df), 2.0)


def _chisquare_is_possible(x: Real, df: Real) -> bool:
    return is_above_zero(x, df / 2)


def _chisquare_score(x: Real, df: Real) -> tuple[Real, Real]:
    by_x, by_shape, _ = _gamma_score(x, half(df), 2.0)
    return by_x, by_shape / 2


register_distribution(
    Distribution(
        "chisquare",
        f"Draw from the chi-square law, whose mean is `df`.\n\n{METHOD}",
        (degrees("df"),),
        _gamma_draw,
        (NORMAL, EXPONENTIAL),
        _chisquare_setup,
        rejects=True,
        cannot_fail=True,
        often_zero="half_power",
        float32=True,
        bounds=between(0.0, INFINITY, 1),
        excludes_low=True,
        derivative=_chisquare_derivative,
        log_density=_chisquare_log_density,
        score=_chisquare_score,
        is_possible=_chisquare_is_possible,
        cdf=lambda xp, x, df: xp.gammainc(df / 2, x / 2),
        entropy=lambda xp, df: xp.gamma_entropy(df / 2) + math.log(2),
        mean=lambda xp, df: df,
        variance=lambda xp, df: 2 * df,
    )
)
