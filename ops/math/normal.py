"""The standard normal law's tails and quantiles, in float64 and without branches."""

import math

from mxsample.engine.kernels.language import Real, device
from mxsample.ops.math.elementary import INFINITY, exp, log, polynomial
from mxsample.ops.math.special import LOG_ROOT_TWO_PI

# fmt: off
# A Chebyshev fit of (x + 5) mills(x), in (x - 5) / (x + 5).
_mills_series = polynomial(
    1.9280810471531575, -1.66786659518896, 1.2415470615738775, -0.7859110755465564, 0.4136447157321585,
    -0.17325473408686237, 0.05212550242204108, -0.007503282824110726, -0.001999962068763271, 0.0013658591836822514,
    -0.00014883252059344195, -0.00012473575030704642, 4.1812674011026156e-05, 9.975019887056722e-06,
    -6.940506858753588e-06, -8.364769829555506e-07, 1.0865133209531299e-06, 9.714014063729512e-08,
    -1.6895078588786814e-07, -1.7716963082651302e-08, 2.3233082810126316e-08, 3.314020668482012e-09,
    -1.9658975117262993e-09, -3.5573872689803867e-10,
)
# fmt: on


@device
def mills(x: Real) -> Real:
    """The standard normal law's mass beyond x >= 0, over its density there."""
    inverse = 1 / (x + 5)
    return inverse * _mills_series(1 - 10 * inverse)


@device
def ndtr(x: Real) -> Real:
    """The standard normal distribution function."""
    tail = mills(abs(x)) * exp(-0.5 * x * x - LOG_ROOT_TWO_PI)
    return tail if x < 0 else 1 - tail


@device
def _halley_step(z: Real, log_tail: Real) -> Real:
    ratio = mills(z)
    miss = log(ratio) - 0.5 * z * z - LOG_ROOT_TWO_PI - log_tail
    return z + miss * ratio / (1 + 0.5 * miss * (1 - z * ratio))


@device
def ndtri(p: Real) -> Real:
    """The inverse of `ndtr`, by Halley's method from Abramowitz and Stegun's 26.2.23."""
    log_tail = log(p if p < 0.5 else 1 - p)
    t = math.sqrt(-2 * log_tail)
    z = t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    z = t if t == INFINITY else 0.0 if p == 0.5 else _halley_step(_halley_step(z, log_tail), log_tail)
    return -z if p < 0.5 else z
