"""The laws whose draw is a standard variate, scaled and shifted."""

import dataclasses
import math
from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import LOCATION, SCALE
from mxsample.ops.math.elementary import INFINITY, LOG_2, exp, log, log1p, log_finite, log_positive, sincospi
from mxsample.ops.math.special import EULER, LOG_ROOT_TWO_PI
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL, UNIFORM, Noise
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Affine, Condition, Distribution, Parameter

_LOG_PI = math.log(math.pi)
LOC = Parameter("loc", LOCATION, 0, "The location.", standard=0)
SCALE_PARAMETER = Parameter("scale", SCALE, 1, "The scale.", (0.5, 1.5), standard=1)


def _uniform_setup(low: Real, high: Real) -> tuple[Real, Real]:
    return low / 2, high / 2 - low / 2  # The whole width might overflow.


def _uniform_draw(u: Real, half_low: Real, half_width: Real) -> Real:
    return real(2) * fma(u, half_width, half_low)


def _uniform_bounds(low: Real, high: Real) -> tuple[Real, Real]:
    return low, high


def _is_ordered(low: Real, high: Real) -> bool:
    return low <= high


def _uniform_log_density(x: Real, low: Real, high: Real) -> Real:
    return -log(high * real(0.5) - low * real(0.5)) - real(LOG_2) if low <= x <= high else real(-INFINITY)


def _uniform_score(x: Real, low: Real, high: Real) -> tuple[Real, Real, Real]:
    slope = real(1) / (high - low)
    return real(0), slope, -slope


uniform = register_distribution(
    Distribution(
        "uniform",
        "Draw uniformly from `low` up to `high`. No draw is `high` itself, even after rounding, unless `low` is too.",
        (
            Parameter("low", LOCATION, 0, "The least value.", (-1, 0), standard=0),
            Parameter("high", LOCATION, 1, "The upper limit.", (1, 2), standard=1),
        ),
        _uniform_draw,
        (UNIFORM,),
        _uniform_setup,
        conditions=(Condition(_is_ordered, "high", "at least low"),),
        bounds=_uniform_bounds,
        excludes_high=True,
        float32=True,
        derivative=Affine(lambda head, u: (head * (1 - u), head * u)),
        log_density=_uniform_log_density,
        score=_uniform_score,
        float32_density=True,
        cdf=lambda xp, x, low, high: xp.clip((x - low) / (high - low), 0, 1),
        icdf=lambda xp, p, low, high: low + p * (high - low),
        entropy=lambda xp, low, high: xp.log(high - low),
        mean=lambda xp, low, high: low / 2 + high / 2,
        variance=lambda xp, low, high: (high - low) ** 2 / 12,
    )
)


def _register(name: str, doc: str, noise: Noise, variate: Any, log_shape: Any, slope: Any, **parts: Any) -> Any:
    """A family, from its standard `variate(noise)`, that one's log-density `log_shape(z)` and its `slope(z)`."""

    def draw(source: Real, loc: Real, scale: Real) -> Real:
        return fma(variate(source), scale, loc)

    def log_density(x: Real, loc: Real, scale: Real) -> Real:
        return log_shape((x - loc) / scale) - log_finite(scale)

    def score(x: Real, loc: Real, scale: Real) -> tuple[Real, Real, Real]:
        z = (x - loc) / scale
        return slope(z) / scale, -slope(z) / scale, -(real(1) + z * slope(z)) / scale

    derivative = Affine(lambda head, z: (head, head * z))
    parameters = parts.pop("parameters", (LOC, SCALE_PARAMETER))
    parts |= {"float32": True, "derivative": derivative, "log_density": log_density, "score": score}
    parts |= {"is_possible": True, "float32_density": True}
    return register_distribution(Distribution(name, doc, parameters, draw, (noise,), **parts))


def _placed(cdf: Any, icdf: Any, entropy: float, mean: float, variance: float) -> dict[str, Any]:
    """A family's array formulas, from those of its standard law."""
    return {
        "cdf": lambda xp, x, loc, scale: cdf(xp, (x - loc) / scale),
        "icdf": lambda xp, p, loc, scale: icdf(xp, p) * scale + loc,
        "entropy": lambda xp, loc, scale: xp.log(scale) + entropy,
        "mean": lambda xp, loc, scale: scale * mean + loc if mean else loc,
        "variance": lambda xp, loc, scale: scale * scale * variance,
    }


def _unchanged(z: Real) -> Real:
    return z


def _normal_log_shape(z: Real) -> Real:
    return real(-0.5) * z * z - real(LOG_ROOT_TWO_PI)


def _normal_slope(z: Real) -> Real:
    return -z


normal = _register(
    "normal",
    """Draw from the normal law.

The method is that of Box and Muller, "A note on the generation of random normal deviates" (1958).""",
    NORMAL,
    _unchanged,
    _normal_log_shape,
    _normal_slope,
    parameters=(
        dataclasses.replace(LOC, doc="The mean."),
        dataclasses.replace(SCALE_PARAMETER, doc="The standard deviation."),
    ),
    **_placed(lambda xp, z: xp.ndtr(z), lambda xp, p: xp.ndtri(p), LOG_ROOT_TWO_PI + 0.5, 0, 1),
)


def _laplace_variate(t: Real) -> Real:
    magnitude = -log_positive(real(2) * abs(t))
    return magnitude if t > real(0) else -magnitude


def _laplace_log_shape(z: Real) -> Real:
    return -abs(z) - real(LOG_2)


def _laplace_slope(z: Real) -> Real:
    return real(1) if z < real(0) else real(-1) if z > real(0) else real(0)


def _laplace_cdf(xp: Any, z: Any) -> Any:
    tail = xp.exp(xp.where(z < 0, z, -z)) / 2
    return xp.where(z < 0, tail, 1 - tail)


_register(
    "laplace",
    "Draw from the Laplace law, whose variance is 2 scale**2, by inversion.",
    CENTRED,
    _laplace_variate,
    _laplace_log_shape,
    _laplace_slope,
    **_placed(_laplace_cdf, lambda xp, p: xp.where(p < 0.5, xp.log(2 * p), -xp.log(2 - 2 * p)), 1 + LOG_2, 0, 2),
)


def _logistic_variate(t: Real) -> Real:
    tail = abs(t)
    magnitude = log1p((real(1) - real(2) * tail) / tail)
    return magnitude if t > real(0) else -magnitude


def _logistic_log_shape(z: Real) -> Real:
    return -abs(z) - real(2) * log1p(exp(-abs(z)))


def _logistic_slope(z: Real) -> Real:
    return real(2) / (real(1) + exp(z)) - real(1)


_register(
    "logistic",
    "Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.",
    CENTRED,
    _logistic_variate,
    _logistic_log_shape,
    _logistic_slope,
    **_placed(lambda xp, z: xp.sigmoid(z), lambda xp, p: xp.log(p) - xp.log1p(-p), 2, 0, math.pi**2 / 3),
)


def _gumbel_variate(e: Real) -> Real:
    return -log_positive(e)


def _gumbel_log_shape(z: Real) -> Real:
    return -z - exp(-z) if z > real(-INFINITY) else z


def _gumbel_slope(z: Real) -> Real:
    return exp(-z) - real(1)


def _gumbel_cdf(xp: Any, z: Any) -> Any:
    return xp.exp(-xp.exp(-xp.maximum(z, -7.0)))  # It is 0 there already, and its slope must not overflow.


_register(
    "gumbel",
    "Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.",
    EXPONENTIAL,
    _gumbel_variate,
    _gumbel_log_shape,
    _gumbel_slope,
    **_placed(_gumbel_cdf, lambda xp, p: -xp.log(-xp.log(p)), 1 + EULER, EULER, math.pi**2 / 6),
)


def _cauchy_draw(t: Real) -> Real:
    sine, cosine = sincospi(t)
    return cosine / sine


def _cauchy_log_density(x: Real) -> Real:
    is_near = abs(x) < real(1e18)
    return -log1p(x * x if is_near else abs(x)) * (real(1) if is_near else real(2)) - real(_LOG_PI)


def _cauchy_score(x: Real) -> Real:
    near = x if abs(x) < real(1) else real(1) / x  # The score is the same at both, and the square cannot overflow.
    return real(-2) * near / (real(1) + near * near)


register_distribution(
    Distribution(
        "standard_cauchy",
        "Draw from the Cauchy law with median 0 and quartiles -1 and 1, by inversion.",
        (),
        _cauchy_draw,
        (CENTRED,),
        float32=True,
        log_density=_cauchy_log_density,
        score=_cauchy_score,
        is_possible=True,
        float32_density=True,
        cdf=lambda xp, x: xp.arctan2(1.0, -x) / math.pi,
        icdf=lambda xp, p: xp.where(p < 0.5, -1.0, 1.0) / xp.tan(math.pi * xp.wide(xp.where(p < 0.5, p, 1 - p))),
        entropy=lambda xp: math.log(4 * math.pi),
        mean=lambda xp: math.nan,
        variance=lambda xp: math.nan,
    )
)


def _scaled(z: Real, scale: Real) -> Real:
    return z * scale


def _rayleigh_draw(e: Real, scale: Real) -> Real:
    return math.sqrt(e + e) * scale


def _rayleigh_bounds(scale: Real) -> tuple[Real, Real]:
    return 0.0, INFINITY if scale > 0 else 0.0


def _rayleigh_log_density(x: Real, scale: Real) -> Real:
    z = x / scale
    return log(z) - 0.5 * z * z - log(scale) if 0 < z < INFINITY else -INFINITY


def _rayleigh_score(x: Real, scale: Real) -> tuple[Real, Real]:
    z = x / scale
    return 1 / x - z / scale, (z * z - 2) / scale


register_distribution(
    Distribution(
        "rayleigh",
        "Draw from the Rayleigh law, whose mode is `scale`, by inversion.",
        (SCALE_PARAMETER,),
        _rayleigh_draw,
        (EXPONENTIAL,),
        bounds=_rayleigh_bounds,
        excludes_low=True,
        float32=True,
        derivative=Affine(lambda head, z: (head * z,)),
        log_density=_rayleigh_log_density,
        score=_rayleigh_score,
        cdf=lambda xp, x, scale: -xp.expm1(xp.square(xp.maximum(x, 0) / scale) / -2),
        icdf=lambda xp, p, scale: scale * xp.sqrt(-2 * xp.log1p(-p)),
        entropy=lambda xp, scale: xp.log(scale) + (1 + (EULER - LOG_2) / 2),
        mean=lambda xp, scale: scale * math.sqrt(math.pi / 2),
        variance=lambda xp, scale: scale * scale * (2 - math.pi / 2),
        support=lambda scale: (0, INFINITY),
    )
)


def _exponential_log_density(x: Real, scale: Real) -> Real:
    return -x / scale - log(scale) if x >= real(0) else real(-INFINITY)


def _exponential_score(x: Real, scale: Real) -> tuple[Real, Real]:
    return real(-1) / scale, (x / scale - real(1)) / scale


exponential = register_distribution(
    Distribution(
        "exponential",
        "Draw from the exponential law whose mean is `scale`, by inversion.",
        (SCALE_PARAMETER,),
        _scaled,
        (EXPONENTIAL,),
        float32=True,
        derivative=Affine(lambda head, z: (head * z,)),
        log_density=_exponential_log_density,
        score=_exponential_score,
        float32_density=True,
        support=lambda scale: (0, INFINITY),
        cdf=lambda xp, x, scale: -xp.expm1(-xp.maximum(x, 0) / scale),
        icdf=lambda xp, p, scale: -scale * xp.log1p(-p),
        entropy=lambda xp, scale: 1 + xp.log(scale),
        mean=lambda xp, scale: scale,
        variance=lambda xp, scale: scale * scale,
    )
)
