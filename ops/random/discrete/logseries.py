"""The logarithmic series law."""

import math

import numpy as np

from mxsample.engine.kernels.language import Real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import INFINITY, exp, expm1, log, log1p, log_near
from mxsample.ops.math.special import times_log
from mxsample.ops.random.bits.noise import EXPONENTIAL, UNIFORM
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter


def _setup(p: Real) -> Real:
    return min(log1p(-p), -1e-200)


def _draw(u: Real, e: Real, log_rest: Real) -> Real:
    return np.floor(e / -log_near(-expm1(u * log_rest), -exp(u * log_rest))) + 1


def _log_density(x: Real, p: Real) -> Real:
    total = -log1p(-p) / p if p > 1e-4 else 1 + p * (1 / 2 + p * (1 / 3 + p * (1 / 4 + p / 5)))
    return times_log(x - 1, p) - log(x * total) if x >= 1 else -INFINITY


register_distribution(
    Distribution(
        "logseries",
        """Draw a whole number k from 1 on, with probability in proportion to p**k / k.

It is a geometric variate of random chance: Kemp, "Efficient generation of logarithmically distributed pseudo-random
variables" (1981).""",
        (Parameter("p", Domain(0, math.nextafter(1, 0), "0 or more, and below 1"), doc="The shape."),),
        _draw,
        (UNIFORM, EXPONENTIAL),
        _setup,
        discrete=True,
        log_density=_log_density,
        sample_example=(1, 6),
        support=lambda p: (1, INFINITY),
        mean=lambda xp, p: xp.beyond(p, 0, lambda p: p / (p - 1) / xp.log1p(-p), 1.0),
    )
)
