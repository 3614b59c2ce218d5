"""The hypergeometric law: one cell of a table of two rows and two columns, whose margins are fixed.

Everything is worked out for the cell of least mean, which is the one whose mean a float64 holds precisely enough.
"""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import Real, device, fma
from mxsample.ops.math.elementary import (
    INFINITY,
    NAN,
    log_positive,
)
from mxsample.ops.random.bits.noise import CENTRED, UNIFORM
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.masses import log_poisson
from mxsample.ops.random.discrete.variates import TRIALS
from mxsample.ops.random.distribution import Condition, Distribution, Parameter

_STEPS, _INVERTED_MEAN = 32, 3.0  # Below that mean, the mass beyond so many steps is under 1e-20.
_WIDTH_SLOPE, _WIDTH_OFFSET = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)


@device
def least_cell(ngood: Real, nbad: Real, nsample: Real) -> tuple[Real, Real, Real, Real]:
    """That cell's row and column totals, and the offset and sign that turn its count into the good ones drawn."""
    left = ngood + nbad - nsample
    is_good, is_drawn = ngood <= nbad, nsample <= left
    offset = (0.0 if is_good else nsample) if is_drawn else (ngood if is_good else nsample - nbad)
    return min(ngood, nbad), min(nsample, left), offset, 1.0 if is_good == is_drawn else -1.0


def _log_weight(k: Real, row: Real, column: Real, total: Real) -> Real:
    """The log-mass but for a constant: that of four independent Poisson cells, whose means the margins give."""
    share, rest = column / max(total, 1.0), (total - column) / max(total, 1.0)
    gap, others = k - row * share, total - row
    first = log_poisson(k, row * share, gap) + log_poisson(row - k, row * rest, -gap)
    second = log_poisson(column - k, others * share, -gap) + log_poisson(others - column + k, others * rest, gap)
    return first + second if 0 <= k <= min(row, column) else -INFINITY


def _step(k: Real, u: Real, passed: Real, mass: Real, below: Real, row: Real, column: Real, rest: Real) -> Any:
    following = mass * ((row - k) * (column - k) / ((k + 1) * (rest + (k + 1))))
    return passed + (1.0 if below <= u else 0.0), following, below + following


# The steps are written out, since a loop inside a draw would keep the loop around it from vectorising.
_invert = generate_device_function(
    "invert",
    ["u", "mass", "row", "column", "total"],
    [
        "passed, below, rest = 0.0, mass, total - row - column",
        *(f"passed, mass, below = step({k}.0, u, passed, mass, below, row, column, rest)" for k in range(_STEPS)),
        "return passed, below",
    ],
    step=_step,
)
"""From the mass at 0: how many values have a distribution function of at most u, and the sum of the masses."""


def _setup(ngood: Real, nbad: Real, nsample: Real) -> tuple[Real, ...]:
    (row, column, offset, sign), total = least_cell(ngood, nbad, nsample), ngood + nbad
    mean = row * column / max(total, 1.0)
    if (min(row, column) <= _STEPS) | (mean < _INVERTED_MEAN):
        return row, column, total, mean, 0.0, 1 / _invert(0.0, 1.0, row, column, total)[1], offset, sign
    variance = mean * (total - row) * (total - column) / (total * (total - 1))
    peak = _log_weight(np.floor((row + 1) * (column + 1) / (total + 2)), row, column, total)
    return row, column, total, mean, _WIDTH_SLOPE * math.sqrt(variance + 0.5) + _WIDTH_OFFSET, peak, offset, sign


# fmt: off
def _draw(
    u: Real, t: Real,
    row: Real, column: Real, total: Real, mean: Real, width: Real, height: Real, offset: Real, sign: Real,
) -> Real:
    # fmt: on
    """`height` is the mass at 0 if `width` is 0, which asks for inversion, and else the log-weight of the mode."""
    if width == 0:
        return fma(sign, min(_invert(u, height, row, column, total)[0], min(row, column)), offset)
    whole = np.floor(mean)  # Added last, since a large mean has no bits to spare for the fraction.
    k = whole + np.floor(fma(width, t / u, (mean - whole) + 0.5))
    return fma(sign, k, offset) if 2 * log_positive(u) <= _log_weight(k, row, column, total) - height else NAN


def _has_enough(ngood: Real, nbad: Real, nsample: Real) -> bool:
    return nsample <= ngood + nbad


def _log_density(x: Real, ngood: Real, nbad: Real, nsample: Real) -> Real:
    row, column, offset, sign = least_cell(ngood, nbad, nsample)
    total = ngood + nbad
    margins = log_poisson(row, row, 0.0) + log_poisson(total - row, total - row, 0.0) - log_poisson(total, total, 0.0)
    margins += log_poisson(column, column, 0.0) + log_poisson(total - column, total - column, 0.0)
    return _log_weight((x - offset) * sign, row, column, total) - margins


def _score(x: Real, ngood: Real, nbad: Real, nsample: Real) -> tuple[Real, Real, Real]:
    return 0.0, 0.0, 0.0



def _support(ngood: Any, nbad: Any, nsample: Any) -> tuple[Any, Any]:
    """max(nsample - nbad, 0) and min(ngood, nsample), for numbers and arrays alike."""
    return (nsample - nbad + abs(nsample - nbad)) / 2, (ngood + nsample - abs(ngood - nsample)) / 2


def _mean(xp: Any, ngood: Any, nbad: Any, nsample: Any) -> Any:
    return xp.wide(nsample) * ngood / xp.maximum(xp.wide(ngood) + nbad, 1)


def _variance(xp: Any, ngood: Any, nbad: Any, nsample: Any) -> Any:
    total = xp.wide(ngood) + nbad
    return _mean(xp, ngood, nbad, nsample) * nbad * (total - nsample) / xp.maximum(total * (total - 1), 1)


hypergeometric = register_distribution(
    Distribution(
        "hypergeometric",
        """Draw the number of good items among `nsample`, taken without replacement from `ngood + nbad`.

Small counts are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
random variates" (1990).""",
        (
            Parameter("ngood", TRIALS, doc="The number of good items.", example=(8, 14)),
            Parameter("nbad", TRIALS, doc="The number of bad items.", example=(8, 14)),
            Parameter("nsample", TRIALS, doc="The number of items taken.", example=(5, 8)),
        ),
        _draw,
        (UNIFORM, CENTRED),
        _setup,
        rejects=True,
        often_zero="width",
        conditions=(Condition(_has_enough, "nsample", "at most ngood + nbad"),),
        discrete=True,
        log_density=_log_density,
        score=_score,
        sample_example=(0, 5),

support=_support,
entropy=lambda xp, *urn: xp.count_entropy("hypergeometric", _mean(xp, *urn), _variance(xp, *urn), *urn),
mean=_mean,
variance=_variance,
)
)
