"""The hypergeometric law: one cell of a table of two rows and two columns, whose margins are fixed.

Everything is worked out for the cell of least mean, which is the one whose mean a float64 holds precisely enough. Its
*law*, for `variates`, is the totals of its `row` and its `column`, and the `rest` of the items when the cell is empty.
"""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Index, Real, Word, device, fma
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math.elementary import INFINITY, polynomial
from mxsample.ops.math.stirling import LOG_GAMMA_SERIES
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.masses import log_poisson
from mxsample.ops.random.discrete.variates import (
    INVERSION_LIMIT,
    LAST_STEP,
    SUBSTREAM,
    TRIALS,
    Inversion,
    Law,
    Variate,
    excess,
    exp,
    log_near,
    on_cpu,
)
from mxsample.ops.random.distribution import Condition, Distribution, Parameter

_SHIFT = 8  # Stirling's series is precise from here on.
_WIDTH_SLOPE, _WIDTH_OFFSET = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)
_PEAK = 4 / (24 * (INVERSION_LIMIT - 1))  # At any mean, the `excess` of k is below 1 / (24 k + 12).
_series = specialise(polynomial(*LOG_GAMMA_SERIES))


@device
def least_cell(ngood: Real, nbad: Real, nsample: Real) -> tuple[Real, Real, Real, Real, Real]:
    """That cell's law, and the offset and sign that turn its count into the good ones drawn."""
    left = ngood + nbad - nsample
    is_good, is_drawn, column = ngood <= nbad, nsample <= left, min(nsample, left)
    offset = (0.0 if is_good else nsample) if is_drawn else (ngood if is_good else nsample - nbad)
    return min(ngood, nbad), column, max(ngood, nbad) - column, offset, 1.0 if is_good == is_drawn else -1.0


@device
def _is_inverted(law: Law) -> bool:
    row, column, rest = law
    return row * column <= INVERSION_LIMIT * (row + column + rest)


@device
def _stirling_error(inverse: Real) -> Real:
    return inverse * _series(inverse * inverse)


@device
def _start(law: Law) -> tuple[Real, Real, Real, Real]:
    """The mass at 0 is a! b! / (y! n!), where y is the rest, a = y + column, b = y + row and n is the total.

    Stirling's series gives it for a larger y, in terms that are no greater than the mean. A product leads back.
    """
    row, column, rest = law
    above, below = 1.0, 1.0
    for step in range(1, _SHIFT + 1):
        factor = (rest + step) * (rest + row + column + step)
        above, below = above * factor, below * fma(row, column, factor)
    y = rest + _SHIFT
    a, b, n = y + column, y + row, y + row + column
    outer, inner = 1.0 / (y * n), 1.0 / (a * b)
    share = outer * y
    logarithm = (y + 0.5) * log_near(a * b * outer, row * column * outer)
    logarithm += column * log_near(a * share, -row * share) + row * log_near(b * share, -column * share)
    errors = (
        _stirling_error(inner * a) + _stirling_error(inner * b) - _stirling_error(outer * n) - _stirling_error(share)
    )
    return (
        exp(logarithm + errors) * (above / below),
        row + 1.0,
        column + 1.0,
        min(min(row, column), np.float64(LAST_STEP)),
    )


@device
def _next_mass(mass: Real, a: Real, b: Real, law: Law, k: Index) -> Real:
    return mass * ((a - k) * (b - k) / (k * (law[2] + k)))


@device
def _candidate(u: Real, v: Real, law: Law) -> tuple[Real, Real]:
    row, column, rest = law
    total = row + column + rest
    mean = row * column / total
    variance = mean * (rest + column) * (rest + row) / (total * (total - 1.0))
    width = fma(_WIDTH_SLOPE, math.sqrt(variance + 0.5), _WIDTH_OFFSET)
    whole = np.floor(mean)  # Added last, since a large mean has no bits to spare for the fraction.
    return whole + np.floor(fma(width, u / v, (mean - whole) + 0.5)), v * v


@device
def _log_mass(k: Real, law: Law) -> Real:
    """That of four independent Poisson cells, on a scale on which the mode's is just below 0."""
    row, column, rest = law
    mean = row * column / (row + column + rest)
    cells = (
        excess(k, mean)
        + excess(rest + k, rest + mean)
        + excess(row - k, row - mean)
        + excess(column - k, column - mean)
    )
    return cells - _PEAK if (k >= 0.0) & (k <= min(row, column)) else -INFINITY


LEAST_CELL = Variate(Inversion(_start, _next_mass, _is_inverted), _candidate, _log_mass)
_draw_least_cell = LEAST_CELL.draw


def _draw(key: Word, position: Index, row: Real, column: Real, rest: Real, offset: Real, sign: Real) -> Real:
    return offset + sign * _draw_least_cell(key, position, SUBSTREAM, (row, column, rest))


def _log_weight(k: Real, row: Real, column: Real, total: Real) -> Real:
    """The log-mass but for a constant: that of four independent Poisson cells, whose means the margins give."""
    share, rest = column / max(total, 1.0), (total - column) / max(total, 1.0)
    gap, others = k - row * share, total - row
    first = log_poisson(k, row * share, gap) + log_poisson(row - k, row * rest, -gap)
    second = log_poisson(column - k, others * share, -gap) + log_poisson(others - column + k, others * rest, gap)
    return first + second if 0 <= k <= min(row, column) else -INFINITY


def _has_enough(ngood: Real, nbad: Real, nsample: Real) -> bool:
    return nsample <= ngood + nbad


def _log_density(x: Real, ngood: Real, nbad: Real, nsample: Real) -> Real:
    row, column, _, offset, sign = least_cell(ngood, nbad, nsample)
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

Small means are drawn by inversion, and others as in Stadlober, "The ratio of uniforms approach for generating discrete
random variates" (1990).""",
        (
            Parameter("ngood", TRIALS, doc="The number of good items.", example=(8, 14)),
            Parameter("nbad", TRIALS, doc="The number of bad items.", example=(8, 14)),
            Parameter("nsample", TRIALS, doc="The number of items taken.", example=(5, 8)),
        ),
        _draw,
        setup=least_cell,
        addressed=True,
        cpu_batch=on_cpu("fill_hypergeometric"),
        cannot_fail=True,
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
