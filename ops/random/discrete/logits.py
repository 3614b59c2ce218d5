"""The binomial, negative binomial and geometric laws of a chance that is given as a logit.

They serve the classes of `mx.probability`, and have no functions of their own.
"""

import dataclasses
import math
from typing import Any

from mxsample.engine.kernels.language import Real
from mxsample.engine.kernels.validation import FINITE, Domain
from mxsample.ops.math.elementary import INFINITY, exp, log1p
from mxsample.ops.random.declare.registration import DISTRIBUTIONS, register_distribution
from mxsample.ops.random.discrete import chances
from mxsample.ops.random.discrete.laws import stays_in_range
from mxsample.ops.random.discrete.masses import log_binomial, log_negative_binomial, slope_by_successes
from mxsample.ops.random.distribution import Parameter

_HELD = 600.0  # Up to this logit a float64 holds both chances with all their digits. Beyond it, log-masses are linear.


def _odds(logit: Real) -> Real:
    """Those of the rarer outcome."""
    return exp(logit if logit < 0 else -logit)


def _chances(logit: Real) -> tuple[Real, Real]:
    odds = _odds(logit)
    rarer, likelier = odds / (1 + odds), 1 / (1 + odds)
    return (rarer, likelier) if logit < 0 else (likelier, rarer)


def _log_chance(logit: Real) -> Real:
    return (logit if logit < 0 else 0.0) - log1p(_odds(logit))


def _held(logit: Real, successes: Real, failures: Real) -> tuple[Real, Real, Real]:
    """The chances at the nearest logit that is held, and what the rest adds to the log-mass."""
    p, q = _chances(min(max(logit, -_HELD), _HELD))
    against = failures if logit > 0 else successes
    return p, q, against * (_HELD - abs(logit)) if (abs(logit) > _HELD) & (against > 0) else 0.0


def _by_logit(name: str, domain: Domain, **parts: Any) -> None:
    law = DISTRIBUTIONS[name]
    logit = Parameter("logit", domain, 0, "The logarithm of the odds of a success.", (-1, 1))
    parts |= getattr(chances, name)(chances.ByLogit)
    parameters = (*law.parameters[:-1], logit)
    register_distribution(
        dataclasses.replace(law, name=f"{name}_by_logit", parameters=parameters, forms=("class",), **parts)
    )


def _binomial_setup(n: Real, logit: Real) -> tuple[Real, Real, Real]:
    return n, _chances(-abs(logit))[0], 1.0 if logit > 0 else 0.0


def _binomial_log_density(x: Real, n: Real, logit: Real) -> Real:
    p, q, rest = _held(logit, x, n - x)
    return log_binomial(x, n - x, p, q) + rest if min(x, n - x) >= 0 else -INFINITY


def _binomial_is_possible(x: Real, n: Real, logit: Real) -> bool:
    return ((x == 0) | ((x > 0) & (logit > -INFINITY))) & ((x == n) | ((x < n) & (logit < INFINITY)))


def _binomial_score(x: Real, n: Real, logit: Real) -> tuple[Real, Real]:
    p, q = _chances(logit)
    return 0.0, x * q - (n - x) * p


_by_logit(
    "binomial",
    Domain(-INFINITY, INFINITY, "a number"),
    setup=_binomial_setup,
    log_density=_binomial_log_density,
    score=_binomial_score,
    is_possible=_binomial_is_possible,
)


def _negative_binomial_setup(k: Real, logit: Real) -> tuple[Real, Real]:
    return k, exp(-logit)


def _negative_binomial_fits(k: Real, logit: Real) -> bool:
    return stays_in_range(k, exp(-logit))


def _negative_binomial_log_density(x: Real, k: Real, logit: Real) -> Real:
    p, q, rest = _held(logit, k, x)
    return log_negative_binomial(x, k, p, q) + rest


def _negative_binomial_is_possible(x: Real, k: Real, logit: Real) -> bool:
    return (x == 0) | ((x > 0) & (k > 0) & (logit < INFINITY))


def _negative_binomial_score(x: Real, k: Real, logit: Real) -> tuple[Real, Real]:
    p, q = _chances(logit)
    return slope_by_successes(x, k, _log_chance(logit)), k * q - x * p


_FITS = dataclasses.replace(
    DISTRIBUTIONS["negative_binomial"].conditions[0], holds=_negative_binomial_fits, blamed="logit", only_for_draws=True
)
_by_logit(
    "negative_binomial",
    Domain(FINITE.low, INFINITY, "finite or inf"),
    setup=_negative_binomial_setup,
    conditions=(_FITS,),
    log_density=_negative_binomial_log_density,
    score=_negative_binomial_score,
    is_possible=_negative_binomial_is_possible,
)


def _geometric_setup(logit: Real) -> Real:
    return -1 / _log_chance(-logit)


def _geometric_log_density(x: Real, logit: Real) -> Real:
    failures = (x - 1) * _log_chance(-logit) if x > 1 else 0.0
    return _log_chance(logit) + failures if x >= 1 else -INFINITY


def _geometric_is_possible(x: Real, logit: Real) -> bool:
    return (x == 1) | ((x > 1) & (logit < INFINITY))


def _geometric_score(x: Real, logit: Real) -> Real:
    p, q = _chances(logit)
    return q - (x - 1) * p


_by_logit(
    "geometric",
    Domain(-32, math.inf, "-32 or more"),
    setup=_geometric_setup,
    log_density=_geometric_log_density,
    score=_geometric_score,
    is_possible=_geometric_is_possible,
)
