"""The Wald law, which is also called the inverse Gaussian."""

import math
from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import (
    INFINITY,
    log,
)
from mxsample.ops.math.normal import mills
from mxsample.ops.math.special import LOG_ROOT_TWO_PI
from mxsample.ops.random.bits.noise import NORMAL, UNIFORM
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Condition, Distribution, Parameter, between

_SIZE = Domain(1e-30, 1e30, "from 1e-30 to 1e30")


def _setup(mean: Real, scale: Real) -> tuple[Real, Real]:
    return mean, math.sqrt(mean / (2 * scale))


def _draw(z: Real, u: Real, mean: Real, spread: Real) -> Real:
    """The paper's two roots are the mean over and times `ratio`, which is written so that nothing cancels."""
    h = abs(z) * spread
    ratio = fma(h, h + math.sqrt(fma(h, h, real(2))), real(1))
    return mean * ratio if fma(u, ratio, u) < real(1) else mean / ratio


def _is_in_reach(mean: Real, scale: Real) -> bool:
    return mean <= 1e30 * scale


def _derivative(x: Real, mean: Real, scale: Real) -> tuple[Real, Real]:
    """The draw is homogeneous in the two parameters, so one derivative gives the other."""
    ratio, root = x / mean, math.sqrt(scale / x)
    by_mean = 2 * ratio * ratio * root * mills(root * (ratio + 1)) if x > 0 else 0.0
    return by_mean, (x - mean * by_mean) / scale


def _log_density(x: Real, mean: Real, scale: Real) -> Real:
    gap = (x - mean) / mean
    return (log(scale) - 3 * log(x) - scale * gap * (gap / x)) / 2 - LOG_ROOT_TWO_PI if x > 0 else -INFINITY


def _cdf(xp: Any, ratio: Any, root: Any) -> Any:
    z = root * (ratio - 1)
    return xp.ndtr(z) + xp.exp(z * z / -2 - LOG_ROOT_TWO_PI) * xp.mills(root * (ratio + 1))


register_distribution(
    Distribution(
        "wald",
        """Draw from the Wald (inverse Gaussian) law, whose variance is mean**3 / scale.

The method is that of Michael, Schucany and Haas, "Generating random variates using transformations with multiple
roots" (1976).""",
        (
            Parameter("mean", _SIZE, doc="The mean.", example=(0.5, 1.5)),
            Parameter("scale", _SIZE, doc="The shape, often called lambda.", example=(1, 3)),
        ),
        _draw,
        (NORMAL, UNIFORM),
        _setup,
        conditions=(Condition(_is_in_reach, "scale", "at least 1e-30 times mean"),),
        bounds=between(0.0, INFINITY, 2),
        excludes_low=True,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        cdf=lambda xp, x, mean, scale: xp.beyond(xp.wide(x), 0, lambda x: _cdf(xp, x / mean, xp.sqrt(scale / x)), 0.0),
        mean=lambda xp, mean, scale: mean,
        variance=lambda xp, mean, scale: mean / scale * mean * mean,
    )
)
