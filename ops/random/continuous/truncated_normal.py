"""The normal law on an interval, however narrow or far out in a tail. Here a, b and z are in standard units."""

import math
import sys
from typing import Any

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



def _nodes(xp: Any, stop: Any, *parameters: Any) -> tuple[Any, Any]:
    """Points up to `stop`, and the mass that each stands for. Closed forms cancel in a tail or a narrow interval."""
    loc, scale, low, high = map(xp.wide, parameters)
    stop = xp.clip(stop, low, high)
    peak = xp.constant(xp.clip(xp.clip(loc, low, stop), -1e150, 1e150))
    z = abs(peak - loc) / scale
    reach = xp.constant(scale * 80 / (z + xp.sqrt(z * z + 80)))  # The log-density falls by 40 over it.
    nodes, weights = xp.quadrature(xp.maximum(low, peak - reach), xp.clip(stop, peak - reach, peak + reach))
    aligned = (parameter[..., None] for parameter in (loc, scale, low, high))
    return nodes, weights * xp.exp(xp.log_prob("truncated_normal", nodes, *aligned))


def _moments(xp: Any, *parameters: Any) -> tuple[Any, Any]:
    nodes, masses = _nodes(xp, xp.wide(parameters[-1]), *parameters)
    masses = masses / masses.sum(-1, keepdims=True)
    mean = (masses * nodes).sum(-1)
    return mean, (masses * xp.square(nodes - mean[..., None])).sum(-1)


def _entropy(xp: Any, *parameters: Any) -> Any:
    """The log-density is a parabola."""
    mean, variance = _moments(xp, *parameters)
    return variance / xp.square(xp.wide(parameters[1])) / 2 - xp.log_prob("truncated_normal", mean, *parameters)


def _icdf(xp: Any, *arguments: Any) -> Any:
    p, loc, scale, low, high = map(xp.wide, arguments)
    peak, reach = xp.constant(xp.clip(loc, low, high)), xp.constant(40 * scale)
    a, b = (xp.maximum(low, peak - reach) - loc) / scale, (xp.minimum(high, peak + reach) - loc) / scale
    is_mirrored = a + b < 0
    a, b = xp.where(is_mirrored, -b, a), xp.where(is_mirrored, -a, b)
    below, above, is_far = xp.where(is_mirrored, 1 - p, p), xp.where(is_mirrored, p, 1 - p), a > 20
    lower, upper = above * xp.ndtr(a) + below * xp.ndtr(b), above * xp.ndtr(-a) + below * xp.ndtr(-b)
    near = xp.ndtri(xp.where(is_far, 0.5, xp.minimum(lower, upper)))
    # Far out the tail's mass underflows, but its logarithm is so nearly a parabola that a few corrections settle it.
    a, b = xp.where(is_far, a, 20.0), xp.where(is_far, b, 21.0)
    square = a * a - 2 * xp.log(above + below * xp.exp((a - b) * (a + b) / 2) * xp.mills(b) / xp.mills(a))
    z = a
    for _ in range(6):
        z = xp.sqrt(square + 2 * xp.log(xp.mills(z) / xp.mills(a)))
    z = xp.where(is_far, z, xp.where(lower <= upper, near, -near))
    return xp.where(p <= 0, low, xp.where(p >= 1, high, xp.where(is_mirrored, -z, z) * scale + loc))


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
        often_zero="kept",
        conditions=(Condition(_is_ordered, "high", "at least low"),),
        bounds=_bounds,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        score=_score,

cdf=lambda xp, x, *parameters: _nodes(xp, xp.wide(x), *parameters)[1].sum(-1),
icdf=_icdf,
entropy=_entropy,
mean=lambda xp, *parameters: _moments(xp, *parameters)[0],
variance=lambda xp, *parameters: _moments(xp, *parameters)[1],
)
)
