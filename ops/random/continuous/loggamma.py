"""The logarithm of a gamma variate, which is exact where the variate itself would underflow."""

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import expm1, log, log_near
from mxsample.ops.math.special import LOG_ROOT_TWO_PI, stirling_error
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.gamma import METHOD, gamma_attempt, gamma_constants
from mxsample.ops.random.continuous.implicit import log_gamma_slope
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter


def log_gamma_constants(alpha: Real, unit: Real) -> tuple[Real, Real, Real, Real]:
    """The state of `log_gamma_attempt`, for a variate of shape `alpha` that is divided by `unit`."""
    d, c, power = gamma_constants(alpha)
    return d, c, power, log(d / unit)


def log_gamma_attempt(z: Real, e: Real, d: Real, c: Real, power: Real, offset: Real) -> Real:
    """The logarithm of a gamma variate, or NaN."""
    y, excess = gamma_attempt(z, e, d, c)
    return fma(-power, excess, fma(real(3), log_near(fma(c, z, real(1)), y), offset))


def _setup(alpha: Real) -> tuple[Real, Real, Real, Real]:
    return log_gamma_constants(alpha, 1.0)


def _log_density(x: Real, alpha: Real) -> Real:
    s = x - log(alpha)
    return 0.5 * log(alpha) - LOG_ROOT_TWO_PI - stirling_error(alpha) - alpha * (expm1(s) - s)


register_distribution(
    Distribution(
        "loggamma",
        f"Draw the logarithm of a gamma variate of scale 1, which does not underflow for a small shape.\n\n{METHOD}",
        (Parameter("alpha", Domain(1e-30, 1e20, "from 1e-30 to 1e20"), doc="The shape.", example=(0.5, 3)),),
        log_gamma_attempt,
        (NORMAL, EXPONENTIAL),
        _setup,
        rejects=True,
        cannot_fail=True,
        float32=True,
        derivative=log_gamma_slope,
        log_density=_log_density,
        cdf=lambda xp, x, alpha: xp.gammainc(alpha, xp.exp(xp.wide(x))),
        entropy=lambda xp, alpha: xp.gamma_entropy(xp.wide(alpha)) - xp.digamma(xp.wide(alpha)),
        mean=lambda xp, alpha: xp.digamma(alpha),
    )
)
