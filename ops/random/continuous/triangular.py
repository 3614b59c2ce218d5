"""The triangular law."""

import math
from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import LOCATION
from mxsample.ops.math.elementary import (
    INFINITY,
    log,
)
from mxsample.ops.random.bits.noise import CENTRED
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Condition, Distribution, Parameter


def _setup(left: Real, mode: Real, right: Real) -> tuple[Real, ...]:
    width = right / 2 - left / 2  # The whole width might overflow.
    rise, fall = ((mode / 2 - left / 2) / width, (right / 2 - mode / 2) / width) if width > 0 else (1.0, 0.0)
    return left / 2, right / 2, width, rise, fall


def _draw(t: Real, half_left: Real, half_right: Real, half_width: Real, rise: Real, fall: Real) -> Real:
    below, above = (t, real(1) - t) if t > real(0) else (real(1) + t, -t)
    rises = below < rise if t > real(0) else above > fall
    distance = math.sqrt(below * rise if rises else above * fall)
    return real(2) * fma(distance, half_width if rises else -half_width, half_left if rises else half_right)


def _bounds(left: Real, mode: Real, right: Real) -> tuple[Real, Real]:
    return left, right


def _is_ordered(left: Real, mode: Real, right: Real) -> bool:
    return (left <= mode) & (mode <= right)


def _derivative(x: Real, left: Real, mode: Real, right: Real) -> tuple[Real, Real, Real]:
    if left == right:
        return 1 / 3, 1 / 3, 1 / 3
    rises = (x < mode) | (mode == right)
    end = left if rises else right
    by_mode, by_far_end = (x - end) / (mode - end) / 2, abs(x - end) / (right - left) / 2
    by_end = 1 - by_mode - by_far_end
    return by_end if rises else by_far_end, by_mode, by_far_end if rises else by_end


def _log_density(x: Real, left: Real, mode: Real, right: Real) -> Real:
    end = left if (x < mode) | (mode == right) else right
    height = (x / 2 - end / 2) / (mode / 2 - end / 2)
    return log(height) - log(right / 2 - left / 2) if left <= x <= right else -INFINITY


def _cdf(xp: Any, x: Any, left: Any, mode: Any, right: Any) -> Any:
    x = xp.clip(x, left, right)
    rises = (x < mode) | (mode == right)
    end = xp.where(rises, left, right)
    tail = (x - end) / (mode - end) * abs(x - end) / (right - left)
    return xp.where(rises, tail, 1 - tail)


def _icdf(xp: Any, p: Any, left: Any, mode: Any, right: Any) -> Any:
    rises = p * (right - left) < mode - left
    distance = xp.sqrt(xp.where(rises, p * (mode - left), (1 - p) * (right - mode)) * (right - left))
    return xp.where(rises, left + distance, right - distance)


register_distribution(
    Distribution(
        "triangular",
        "Draw from the law whose density rises in a line from `left` to `mode` and falls to `right`, by inversion.",
        (
            Parameter("left", LOCATION, doc="The least value.", example=(-1, -0.5)),
            Parameter("mode", LOCATION, doc="The peak.", example=(1, 1.2)),
            Parameter("right", LOCATION, doc="The greatest value.", example=(1.5, 2)),
        ),
        _draw,
        (CENTRED,),
        _setup,
        conditions=(Condition(_is_ordered, "mode", "from left to right"),),
        bounds=_bounds,
        excludes_low=True,
        excludes_high=True,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        cdf=_cdf,
        icdf=_icdf,
        entropy=lambda xp, left, mode, right: 0.5 + xp.log(right / 2 - left / 2),
        mean=lambda xp, left, mode, right: (left + mode + right) / 3,
        variance=lambda xp, left, mode, right: ((right - left) ** 2 - (mode - left) * (right - mode)) / 18,
    )
)
