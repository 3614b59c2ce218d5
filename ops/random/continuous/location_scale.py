"""The laws whose draw is a standard variate, scaled and shifted."""

import dataclasses
import math
from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import LOCATION, SCALE, Domain
from mxsample.engine.registry import register
from mxsample.ops.math.elementary import INFINITY, LOG_2, exp, log, log1p, log_positive, sincospi
from mxsample.ops.math.special import LOG_ROOT_TWO_PI
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL, UNIFORM, Noise
from mxsample.ops.random.declare.declaration import Affine, Condition, Distribution, Parameter
from mxsample.ops.random.declare.functions import is_number, mxnet_function, numpy_function
from mxsample.ops.random.declare.operators import mxnet_operators, numpy_operator
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.front import NAMESPACES, Front, sampler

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
    return -log(high / 2 - low / 2) - LOG_2 if low <= x <= high else -INFINITY


def _uniform_score(x: Real, low: Real, high: Real) -> tuple[Real, Real, Real]:
    return 0.0, 1 / (high - low), -1 / (high - low)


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
        aliases={"_random_uniform": ("uniform",)},
    )
)


def _register(name: str, doc: str, noise: Noise, variate: Any, log_shape: Any, slope: Any, **parts: Any) -> Any:
    """A family, from its standard `variate(noise)`, that one's log-density `log_shape(z)` and its `slope(z)`."""

    def draw(source: Real, loc: Real, scale: Real) -> Real:
        return fma(variate(source), scale, loc)

    def log_density(x: Real, loc: Real, scale: Real) -> Real:
        return log_shape((x - loc) / scale) - log(scale)

    def score(x: Real, loc: Real, scale: Real) -> tuple[Real, Real, Real]:
        z = (x - loc) / scale
        return slope(z) / scale, -slope(z) / scale, -(1 + z * slope(z)) / scale

    derivative = Affine(lambda head, z: (head, head * z))
    parameters = parts.pop("parameters", (LOC, SCALE_PARAMETER))
    parts |= {"float32": True, "derivative": derivative, "log_density": log_density, "score": score}
    return register_distribution(Distribution(name, doc, parameters, draw, (noise,), **parts))


def _unchanged(z: Real) -> Real:
    return z


def _normal_log_shape(z: Real) -> Real:
    return -0.5 * z * z - LOG_ROOT_TWO_PI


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
        dataclasses.replace(LOC, doc="The mean.", input_name="mu"),
        dataclasses.replace(SCALE_PARAMETER, doc="The standard deviation.", input_name="sigma"),
    ),
    aliases={"_random_normal": ("normal",)},
)

for _law in (uniform, normal):
    register(numpy_operator(_law, batched=True))
    sampler("npx")(numpy_function(_law, batched=True))


@sampler("random")
def randn(F: Front, *shape: Any, loc: Any = 0, scale: Any = 1, **kwargs: Any) -> Any:
    """`normal`, with the lengths of `shape` as separate arguments. It takes `dtype`, `ctx`, `out` and `key` too."""
    operator = F._random_normal if is_number(loc) and is_number(scale) else F._sample_normal
    return operator(loc, scale, _spread(shape, kwargs), **kwargs)


def _spread(lengths: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The shape for lengths that were given one by one, or as one sequence."""
    if not lengths and keywords.get("out") is not None:
        return None
    return lengths[0] if len(lengths) == 1 else lengths


_np_uniform, _np_normal = NAMESPACES["np"]["uniform"], NAMESPACES["np"]["normal"]


@sampler("np", name="randn")
def np_randn(F: Front, *size: Any, **kwargs: Any) -> Any:
    """Standard normal draws, with the lengths of `size` as separate arguments."""
    return _np_normal(F, 0, 1, _spread(size, kwargs), **kwargs)


@sampler("np")
def rand(F: Front, *size: Any, **kwargs: Any) -> Any:
    """Uniform draws from 0 up to 1, with the lengths of `size` as separate arguments."""
    return _np_uniform(F, 0, 1, _spread(size, kwargs), **kwargs)


def _laplace_variate(t: Real) -> Real:
    magnitude = -log_positive(real(2) * abs(t))
    return magnitude if t > real(0) else -magnitude


def _laplace_log_shape(z: Real) -> Real:
    return -abs(z) - LOG_2


def _laplace_slope(z: Real) -> Real:
    return 1.0 if z < 0 else -1.0 if z > 0 else 0.0


_register(
    "laplace",
    "Draw from the Laplace law, whose variance is 2 scale**2, by inversion.",
    CENTRED,
    _laplace_variate,
    _laplace_log_shape,
    _laplace_slope,
)


def _logistic_variate(t: Real) -> Real:
    tail = abs(t)
    magnitude = log1p((real(1) - real(2) * tail) / tail)
    return magnitude if t > real(0) else -magnitude


def _logistic_log_shape(z: Real) -> Real:
    return -abs(z) - 2 * log1p(exp(-abs(z)))


def _logistic_slope(z: Real) -> Real:
    return 2 / (1 + exp(z)) - 1


_register(
    "logistic",
    "Draw from the logistic law, whose variance is (pi scale)**2 / 3, by inversion.",
    CENTRED,
    _logistic_variate,
    _logistic_log_shape,
    _logistic_slope,
)


def _gumbel_variate(e: Real) -> Real:
    return -log_positive(e)


def _gumbel_log_shape(z: Real) -> Real:
    return -z - exp(-z) if z > -INFINITY else z


def _gumbel_slope(z: Real) -> Real:
    return exp(-z) - 1


_register(
    "gumbel",
    "Draw from the Gumbel law of maxima, whose mean is loc + 0.5772 scale, by inversion.",
    EXPONENTIAL,
    _gumbel_variate,
    _gumbel_log_shape,
    _gumbel_slope,
)


def _cauchy_draw(t: Real) -> Real:
    sine, cosine = sincospi(t)
    return cosine / sine


def _cauchy_log_density(x: Real) -> Real:
    return (-log1p(x * x) if abs(x) < 1e100 else -2 * log(abs(x))) - math.log(math.pi)


def _cauchy_score(x: Real) -> Real:
    return -2 / (x + 1 / x)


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
    )
)


def _scaled(z: Real, scale: Real) -> Real:
    return z * scale


def _rayleigh_draw(e: Real, scale: Real) -> Real:
    return math.sqrt(e + e) * scale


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
        float32=True,
        derivative=Affine(lambda head, z: (head * z,)),
        log_density=_rayleigh_log_density,
        score=_rayleigh_score,
    )
)

# MXNet's exponential operators take the rate, but its functions and NumPy's take the scale. A detour through
# 1 / scale would spoil the gradient, so those have operators of their own. Files still get MXNet's: see graph_json.
_by_scale = register_distribution(
    Distribution(
        "exponential_by_scale",
        "Draw from the exponential law whose mean is `scale`, by inversion.",
        (SCALE_PARAMETER,),
        _scaled,
        (EXPONENTIAL,),
        float32=True,
        derivative=Affine(lambda head, z: (head * z,)),
        numpy_name="exponential",
        forms=("numpy",),
    )
)
for _operator in mxnet_operators(_by_scale):
    if not _operator.name.endswith("_like"):
        register(dataclasses.replace(_operator, aliases=()))
sampler("random", name="exponential")(mxnet_function(_by_scale))


def _inverse(lam: Real) -> Real:
    return 1 / lam


def _rate_derivative(x: Real, lam: Real) -> Real:
    return -x / lam


def _rate_log_density(x: Real, lam: Real) -> Real:
    return log(lam) - lam * x if x >= 0 and lam * x != INFINITY else -INFINITY


def _rate_score(x: Real, lam: Real) -> tuple[Real, Real]:
    return -lam, 1 / lam - x


register_distribution(
    Distribution(
        "exponential",
        "Draw from the exponential law whose mean is 1 / lam, by inversion.",
        (Parameter("lam", Domain(math.ulp(0.0), INFINITY, "above 0"), 1, "The rate.", (0.5, 1.5)),),
        _scaled,
        (EXPONENTIAL,),
        _inverse,
        float32=True,
        derivative=_rate_derivative,
        log_density=_rate_log_density,
        score=_rate_score,
        forms=("operators", "density"),
    )
)
