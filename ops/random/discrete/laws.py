"""The laws of counts: Poisson, binomial, their gamma mixtures, and the geometric law."""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Index, Real, Word
from mxsample.engine.kernels.validation import NON_NEGATIVE, PROBABILITY, Domain
from mxsample.ops.math.elementary import log1p, log_positive
from mxsample.ops.math.special import log_poisson
from mxsample.ops.random.bits.noise import EXPONENTIAL
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete import chances
from mxsample.ops.random.discrete.masses import (
    binomial_slope,
    digamma_gap,
    log_binomial,
    log_chance,
    log_negative_binomial,
    ratio,
    slope_by_successes,
)
from mxsample.ops.random.discrete.variates import (
    BINOMIAL,
    LARGEST_COUNT,
    POISSON,
    SUBSTREAM,
    TRIALS,
    draw_mixture,
    log_near,
    on_cpu,
)
from mxsample.ops.random.distribution import Condition, Distribution, Parameter

_MEAN = Domain(0.0, LARGEST_COUNT, f"from 0 to {LARGEST_COUNT:g}")
_GEOMETRIC_CHANCE = Domain(1e-14, 1, "from 1e-14 to 1")  # So that a float64 holds every draw exactly.
_LEAST_DISPERSION = 1e-100  # From here down, no float64 tells the mixture from a Poisson law.
_METHOD = """Small means are drawn by inversion, and others by the transformed rejection of Hörmann, "The generation of
binomial random variates" (1993)."""
_MIXTURE = """Small means are drawn by inversion, and others as a Poisson variate whose rate is a gamma variate
(Devroye, "Non-uniform random variate generation", 1986, chapter X)."""
_COUNTS: dict[str, Any] = {"addressed": True, "discrete": True, "cannot_fail": True, "sample_example": (0, 5)}

_poisson, _binomial = POISSON.draw, BINOMIAL.draw


def _poisson_setup(rate: Real) -> tuple[Real, Real]:
    return rate, 1.0


def _poisson_draw(key: Word, position: Index, n: Real, p: Real) -> Real:
    return _poisson(key, position, SUBSTREAM, (n, p))


def _poisson_log_density(x: Real, rate: Real) -> Real:
    return log_poisson(x, rate, x - rate) if x >= 0 else -math.inf


def _poisson_is_possible(x: Real, rate: Real) -> bool:
    return (x == 0) | ((x > 0) & (rate > 0))


def _poisson_score(x: Real, rate: Real) -> Real:
    return (x - rate) / rate if x > 0 else -1.0


register_distribution(
    Distribution(
        "poisson",
        f"Draw from the Poisson law of mean `lam`.\n\n{_METHOD}",
        (Parameter("lam", _MEAN, 1, "The rate.", (1, 6)),),
        _poisson_draw,
        setup=_poisson_setup,
        cpu_batch=on_cpu("fill_poisson"),
        log_density=_poisson_log_density,
        score=_poisson_score,
        is_possible=_poisson_is_possible,
        **_COUNTS,
        support=lambda *parameters: (0, math.inf),
        cdf=lambda xp, x, lam: xp.beyond(chances.counts(xp, x), -1, lambda k: xp.gammaincc(k + 1, lam), 0.0),
        entropy=lambda xp, lam: xp.count_entropy("poisson", lam, lam, lam),
        mean=lambda xp, lam: lam,
        variance=lambda xp, lam: lam,
    )
)


def _binomial_setup(n: Real, p: Real) -> tuple[Real, Real, Real]:
    return n, min(p, 1 - p), 1.0 if p > 0.5 else 0.0


def _binomial_draw(key: Word, position: Index, n: Real, rarer: Real, counts_failures: Real) -> Real:
    k = _binomial(key, position, SUBSTREAM, (n, rarer))
    return n - k if counts_failures > 0 else k


def _binomial_bounds(n: Real, p: Real) -> tuple[Real, Real]:
    return 0.0, n


def _binomial_log_density(x: Real, n: Real, p: Real) -> Real:
    return log_binomial(x, n - x, p, 1 - p) if min(x, n - x) >= 0 else -math.inf


def _binomial_is_possible(x: Real, n: Real, p: Real) -> bool:
    return ((x == 0) | ((x > 0) & (p > 0))) & ((x == n) | ((x < n) & (p < 1)))


def _binomial_score(x: Real, n: Real, p: Real) -> tuple[Real, Real]:
    return 0.0, binomial_slope(x, n - x, p)


register_distribution(
    Distribution(
        "binomial",
        f"Draw the number of successes in `n` trials, each of which succeeds with probability `p`.\n\n{_METHOD}",
        (
            Parameter("n", TRIALS, 1, "The number of trials.", (5, 12)),
            Parameter("p", PROBABILITY, 0.5, "The probability of a success."),
        ),
        _binomial_draw,
        setup=_binomial_setup,
        bounds=_binomial_bounds,
        cpu_batch=on_cpu("fill_binomial"),
        log_density=_binomial_log_density,
        score=_binomial_score,
        is_possible=_binomial_is_possible,
        **_COUNTS,
        **chances.binomial(chances.ByProbability),
    )
)


def stays_in_range(shape: Real, scale: Real) -> bool:
    """Whether a gamma variate exceeds the largest Poisson rate less often than once in 1e17 draws."""
    return scale * (shape + 9 * math.sqrt(shape) + 40) <= LARGEST_COUNT


def _negative_binomial_setup(k: Real, p: Real) -> tuple[Real, Real]:
    return k, (1 - p) / p


def _negative_binomial_fits(k: Real, p: Real) -> bool:
    return stays_in_range(k, (1 - p) / p)


def _negative_binomial_log_density(x: Real, k: Real, p: Real) -> Real:
    return log_negative_binomial(x, k, p, 1 - p)


def _negative_binomial_is_possible(x: Real, k: Real, p: Real) -> bool:
    return (x == 0) | ((x > 0) & (k > 0) & (p < 1))


def _negative_binomial_score(x: Real, k: Real, p: Real) -> tuple[Real, Real]:
    return slope_by_successes(x, k, log_chance(p, 1 - p)), binomial_slope(k, x, p)


register_distribution(
    Distribution(
        "negative_binomial",
        f"Draw the number of failures before `k` successes, whose probability is `p`.\n\n{_MIXTURE}",
        (
            Parameter("k", NON_NEGATIVE, 1, "It need not be whole.", (1.5, 4)),
            Parameter("p", Domain(math.ulp(0), 1, "above 0 and at most 1"), 1, "", (0.3, 0.8)),
        ),
        draw_mixture,
        setup=_negative_binomial_setup,
        conditions=(Condition(_negative_binomial_fits, "p", f"large enough to keep draws below {LARGEST_COUNT:g}"),),
        cpu_batch=on_cpu("fill_mixture"),
        log_density=_negative_binomial_log_density,
        score=_negative_binomial_score,
        is_possible=_negative_binomial_is_possible,
        **_COUNTS,
        **chances.negative_binomial(chances.ByProbability),
    )
)


def _generalized_setup(mu: Real, alpha: Real) -> tuple[Real, Real]:
    dispersion = max(alpha, _LEAST_DISPERSION)
    return 1 / dispersion, mu * dispersion


def _generalized_fits(mu: Real, alpha: Real) -> bool:
    dispersion = max(alpha, _LEAST_DISPERSION)
    return stays_in_range(1 / dispersion, mu * dispersion)


def _generalized_log_density(x: Real, mu: Real, alpha: Real) -> Real:
    k = 1 / max(alpha, _LEAST_DISPERSION)
    return log_negative_binomial(x, k, k / (k + mu), mu / (k + mu))


def _generalized_is_possible(x: Real, mu: Real, alpha: Real) -> bool:
    return _poisson_is_possible(x, mu)


def _generalized_score(x: Real, mu: Real, alpha: Real) -> tuple[Real, Real]:
    k = 1 / max(alpha, _LEAST_DISPERSION)
    t = (x - mu) / (k + mu)
    # log(1 + t) - t, which is all that is left of terms that cancel as alpha goes to 0.
    series = t * t * (t * (t * (t / 5 - 1 / 4) + 1 / 3) - 1 / 2)
    rest = series if abs(t) < 1e-3 else log_near((k + x) / (k + mu), t) - t
    return k * t / mu if x > 0 else -k / (k + mu), -k * k * (digamma_gap(k, x) + rest)


def _shape_and_odds(xp: Any, mu: Any, alpha: Any) -> tuple[Any, Any]:
    dispersion = xp.maximum(xp.wide(alpha), _LEAST_DISPERSION)
    return 1 / dispersion, mu * dispersion


_BY_ODDS = chances.negative_binomial(chances.ByOdds)
register_distribution(
    Distribution(
        "generalized_negative_binomial",
        f"Draw from the negative binomial law of mean `mu` and variance `mu + alpha * mu**2`.\n\n{_MIXTURE}",
        (
            Parameter("mu", _MEAN, 1, "The mean.", (1, 4)),
            Parameter("alpha", NON_NEGATIVE, 1, "The dispersion. At 0 the law is Poisson's."),
        ),
        draw_mixture,
        setup=_generalized_setup,
        conditions=(Condition(_generalized_fits, "alpha", f"small enough to keep draws below {LARGEST_COUNT:g}"),),
        cpu_batch=on_cpu("fill_mixture"),
        log_density=_generalized_log_density,
        score=_generalized_score,
        is_possible=_generalized_is_possible,
        **_COUNTS,
        support=lambda *parameters: (0, math.inf),
        cdf=lambda xp, x, mu, alpha: _BY_ODDS["cdf"](xp, x, *_shape_and_odds(xp, mu, alpha)),
        entropy=lambda xp, mu, alpha: _BY_ODDS["entropy"](xp, *_shape_and_odds(xp, mu, alpha)),
        mean=lambda xp, mu, alpha: mu,
        variance=lambda xp, mu, alpha: mu + alpha * mu * mu,
    )
)


def _geometric_setup(p: Real) -> Real:
    return -1 / log1p(-p)


def _geometric_draw(e: Real, scale: Real) -> Real:
    return np.floor(e * scale) + 1


def _geometric_log_density(x: Real, p: Real) -> Real:
    return log_positive(p) + ((x - 1) * log1p(-p) if x > 1 else 0.0) if x >= 1 else -math.inf


def _geometric_is_possible(x: Real, p: Real) -> bool:
    return (x == 1) | ((x > 1) & (p < 1))


def _geometric_score(x: Real, p: Real) -> Real:
    return 1 / p - ratio(x - 1, 1 - p)


register_distribution(
    Distribution(
        "geometric",
        """Draw the number of trials up to and including the first success, whose probability is `p`.

It is an exponential variate, rounded up (Devroye, "Non-uniform random variate generation", 1986, chapter X).""",
        (Parameter("p", _GEOMETRIC_CHANCE, doc="The probability of a success."),),
        _geometric_draw,
        (EXPONENTIAL,),
        _geometric_setup,
        discrete=True,
        cannot_fail=True,
        log_density=_geometric_log_density,
        score=_geometric_score,
        is_possible=_geometric_is_possible,
        sample_example=(1, 6),
        **chances.geometric(chances.ByProbability),
    )
)
