"""The normal law on an interval, however narrow or far out in a tail. Here a, b and z are in standard units."""

import math
import sys

from mxsample.engine.kernels.language import Real, device_routine, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import LOCATION, SCALE, Domain
from mxsample.ops.math.elementary import INFINITY, NAN, exp, expm1, log, log_near
from mxsample.ops.math.normal import mills
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL, NORMAL
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Condition, Distribution, Parameter

# An interval that starts below this and is wider than that is best served by normal proposals.
_NORMAL_START, _NORMAL_WIDTH = -0.47, 2.5
_FLAT = 1e-18  # An exponential that falls by less over the interval is uniform, to every digit.


def _setup(loc: Real, scale: Real, low: Real, high: Real) -> tuple[Real, ...]:
    a, b, width = (low - loc) / scale, (high - loc) / scale, (high - low) / scale
    is_mirrored = a + b < 0
    start = -b if is_mirrored else a
    is_normal = (scale == 0) | ((start < _NORMAL_START) & (width > _NORMAL_WIDTH))
    # Robert's best rate is start + peak, where the chance to accept peaks.
    peak = min(2 / (start + math.sqrt(start * start + 4)), width / 2)
    fall = (start + peak) * width
    step = 1 / (start + peak) if fall > _FLAT else min(width, 4.0) / _FLAT
    fall = fall if fall > _FLAT else _FLAT
    anchor, stride = (high, -scale * step) if is_mirrored else (low, scale * step)
    if is_normal:
        return 0.0, 0.0, a if scale > 0 else -INFINITY, b if scale > 0 else INFINITY, loc, scale
    return -expm1(-fall), exp(-fall), step, peak, anchor, stride


# fmt: off
def _draw(
    z: Real, t: Real, e: Real, kept: Real, cut: Real, first: Real, second: Real, anchor: Real, stride: Real
) -> Real:
    # fmt: on
    """`first` and `second` are a and b for normal proposals, and else the exponential's mean and the peak."""
    if kept == real(0):
        return real(NAN) if (z < first) | (z > second) else fma(z, stride, anchor)
    u, rest = (t, real(1) - t) if t > real(0) else (real(1) + t, -t)
    distance = -log_near(fma(u, cut, rest), -u * kept)
    miss = fma(distance, first, -second)
    return real(NAN) if miss * miss > e + e else fma(distance, stride, anchor)


def _bounds(loc: Real, scale: Real, low: Real, high: Real) -> tuple[Real, Real]:
    return low, high


def _is_ordered(loc: Real, scale: Real, low: Real, high: Real) -> bool:
    return low <= high


def _tail_mass(start: Real, width: Real) -> Real:
    middle = start + width / 2
    if width * (middle + 1) < 0.01:
        square, small = middle * middle, width * width
        series = 1 + small * ((square - 1) / 24 + small * (square * (square - 6) + 3) / 1920)
        return width * exp(-width * (start + width / 4) / 2) * series
    return mills(start) - exp(-width * middle) * mills(start + width)


@device_routine
def _mass(a: Real, b: Real, width: Real) -> Real:
    """The normal law's mass from a to b, over its greatest density there."""
    if a < 0 < b:
        return _tail_mass(0.0, -a) + _tail_mass(0.0, b)
    return _tail_mass(a if a >= 0 else -b, width)


def _pull(a: Real, z: Real, b: Real, below: Real, above: Real) -> Real:
    """dz/da: the share of the mass above z, times the density at a over that at z. The gaps are z - a and b - z."""
    if a == -INFINITY:
        return 0.0
    exponent = 0.0 if a >= 0 else -a * a if z >= 0 else below * (z + a)
    return _mass(z, b, above) / _mass(a, b, below + above) * exp(exponent / 2)


def _times(bound: Real, pull: Real) -> Real:
    return bound * pull if pull != 0 else 0.0


def _derivative(x: Real, loc: Real, scale: Real, low: Real, high: Real) -> tuple[Real, Real, Real, Real]:
    a, z, b = (low - loc) / scale, (x - loc) / scale, (high - loc) / scale
    if low == high:
        return 0.0, 0.0, 0.5, 0.5
    if not abs(z) < INFINITY:  # The limit law, which is loc moved into the interval.
        return 1.0 if low <= loc <= high else 0.0, 0.0, 1.0 if loc < low else 0.0, 1.0 if loc > high else 0.0
    below, above = max(x - low, 0.0) / scale, max(high - x, 0.0) / scale
    by_low, by_high = _pull(a, z, b, below, above), _pull(-b, -z, -a, above, below)
    return 1 - by_low - by_high, z - _times(a, by_low) - _times(b, by_high), by_low, by_high


def _log_standard_density(x: Real, loc: Real, scale: Real, low: Real, high: Real) -> Real:
    nearest = min(max(loc, low), high)
    mass = _mass((low - loc) / scale, (high - loc) / scale, (high - low) / scale)
    return -(x - nearest) / scale * ((x - loc) + (nearest - loc)) / scale / 2 - log(mass)


def _log_density(x: Real, loc: Real, scale: Real, low: Real, high: Real) -> Real:
    return _log_standard_density(x, loc, scale, low, high) - log(scale) if low <= x <= high else -INFINITY


def _score(x: Real, loc: Real, scale: Real, low: Real, high: Real) -> tuple[Real, ...]:
    a, z, b = (low - loc) / scale, (x - loc) / scale, (high - loc) / scale
    at_low = exp(_log_standard_density(low, loc, scale, low, high))
    at_high = exp(_log_standard_density(high, loc, scale, low, high))
    by_scale = z * z - 1 - _times(a, at_low) + _times(b, at_high)
    return -z / scale, (z - at_low + at_high) / scale, by_scale / scale, at_low / scale, -at_high / scale


register_distribution(
    Distribution(
        "truncated_normal",
        """Draw from the normal law, given that the draw is from `low` to `high`. Those are not in standard units.

The method is rejection from a normal or a truncated exponential: Robert, "Simulation of truncated normal variables"
(1995).""",
        (
            Parameter("loc", LOCATION, 0, "The mean before truncation."),
            Parameter("scale", SCALE, 1, "The standard deviation before truncation.", (0.5, 1.5)),
            Parameter("low", Domain(-INFINITY, sys.float_info.max, "finite or -inf"), -2, "The least value.", (-1, 0)),
            Parameter("high", Domain(-sys.float_info.max, INFINITY, "finite or inf"), 2, "The greatest value.", (1, 2)),
        ),
        _draw,
        (NORMAL, CENTRED, EXPONENTIAL),
        _setup,
        rejects=True,
        cannot_fail=True,
        shortcut_at_zero="kept",
        conditions=(Condition(_is_ordered, "high", "at least low"),),
        bounds=_bounds,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        score=_score,
    )
)
