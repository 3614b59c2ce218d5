"""The laws of a ratio of gamma variates: beta, F and Student's t.

Small shapes make both variates underflow, so their factors exp(-e / shape) are divided before they are computed.
"""

import math
from typing import Any

from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import POSITIVE
from mxsample.ops.math.elementary import (
    INFINITY,
    STEEPEST,
    exp,
    exponent_of,
    ldexp,
    log,
    log1p,
    log_scaled,
    mantissa_of,
)
from mxsample.ops.math.special import (
    LIFT,
    Scaled,
    digamma_step,
    half_step_parts,
    log1p_scaled,
    log_beta_kernel,
    scaled,
    scaled_product,
)
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.gamma import (
    METHOD,
    at_zero,
    degrees,
    gamma_attempt,
    gamma_constants,
    half,
    is_above_zero,
    times_cube,
)
from mxsample.ops.random.continuous.implicit import logit_slope
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter, between

_TWO_GAMMAS = (NORMAL, EXPONENTIAL, NORMAL, EXPONENTIAL)


def _pair_constants(a: Real, b: Real) -> tuple[Real, ...]:
    """Each variate's d and c, and weights such that log(first factor / second) is steepness (w2 e2 - w1 e1)."""
    d1, c1, _ = gamma_constants(a)
    d2, c2, _ = gamma_constants(b)
    least = min(a, b)
    steepness = min(1 / least, STEEPEST) if least < 1 else 0.0
    return d1, c1, least / a if a < 1 else 0.0, d2, c2, least / b if b < 1 else 0.0, steepness


def _beta_setup(a: Real, b: Real) -> tuple[Real, ...]:
    d1, c1, w1, d2, c2, w2, steepness = _pair_constants(a, b)
    return d1, c1, w1, d2, c2, w2, steepness, 1 / (1 + d2 / d1), 1 / (1 + d1 / d2)


# fmt: off
def _beta_draw(
    z1: Real, e1: Real, z2: Real, e2: Real,
    d1: Real, c1: Real, w1: Real, d2: Real, c2: Real, w2: Real, steepness: Real, share1: Real, share2: Real,
) -> Real:
    # fmt: on
    y1, excess1 = gamma_attempt(z1, e1, d1, c1)
    y2, excess2 = gamma_attempt(z2, e2, d2, c2)
    lead = w2 * excess2 - w1 * excess1
    first, second = times_cube(share1, y1), times_cube(share2, y2)
    if steepness != real(0):
        factor = exp(-abs(lead) * steepness)
        first, second = (first, second * factor) if lead > real(0) else (first * factor, second)
    # The smaller share is divided out, so that every value just below 1 can occur.
    smaller = (first if first < second else second) / (first + second)
    x = smaller if first < second else real(1) - smaller
    return x if lead == lead else lead


def _beta_derivative(x: Real, a: Real, b: Real) -> tuple[Real, Real]:
    return x * (1 - x) * logit_slope(x, 1 - x, a, b), -x * (1 - x) * logit_slope(1 - x, x, b, a)


def _beta_log_density(x: Real, a: Real, b: Real) -> Real:
    inner = log_beta_kernel(a, b, scaled(x), scaled(1 - x), scaled_product(x, 1 - x))
    near, far = (a, b) if x == 0 else (b, a)
    return inner if 0 < x < 1 else at_zero(near, log(far)) if 0 <= x <= 1 else -INFINITY


def beta_is_possible(x: Real, a: Real, b: Real) -> bool:
    return is_above_zero(x, a) & is_above_zero(1 - x, b)


def _beta_score(x: Real, a: Real, b: Real) -> tuple[Real, Real, Real]:
    by_x = ((a - 1) / x if a != 1 else 0.0) - ((b - 1) / (1 - x) if b != 1 else 0.0)
    return by_x, log(x) + digamma_step(a, b), log1p(-x) + digamma_step(b, a)



def _beta_entropy(xp: Any, a: Any, b: Any) -> Any:
    a, b = xp.wide(a), xp.wide(b)
    return xp.gamma_entropy(a) + xp.gamma_entropy(b) - xp.gamma_entropy(a + b) - xp.digamma(a + b)


register_distribution(
    Distribution(
        "beta",
        f"Draw from the beta law, whose mean is a / (a + b), as one gamma variate's share of two.\n\n{METHOD}",
        (
            Parameter("a", POSITIVE, 1, "The first shape.", (0.8, 3)),
            Parameter("b", POSITIVE, 1, "The second shape.", (0.8, 3)),
        ),
        _beta_draw,
        _TWO_GAMMAS,
        _beta_setup,
        rejects=True,
        cannot_fail=True,
        often_zero="steepness",
        float32=True,
        bounds=between(0.0, 1.0, 2),
        excludes_low=True,
        excludes_high=True,
        derivative=_beta_derivative,
        log_density=_beta_log_density,
        score=_beta_score,
        is_possible=beta_is_possible,

cdf=lambda xp, x, a, b: xp.betainc(a, b, x, 1 - xp.wide(x)),
entropy=_beta_entropy,
mean=lambda xp, a, b: a / (a + b),
variance=lambda xp, a, b: a / (a + b) * (b / (a + b)) / (a + b + 1),
)
)


def _log_ratio(d: Real, shape: Real) -> Real:
    return log(d / shape) if shape > 1e-300 else log(d) - log(shape)


def _f_setup(dfnum: Real, dfden: Real) -> tuple[Real, ...]:
    a, b = half(dfnum), half(dfden)
    d1, c1, w1, d2, c2, w2, steepness = _pair_constants(a, b)
    return d1, c1, w1, d2, c2, w2, steepness / 2, (_log_ratio(d1, a) - _log_ratio(d2, b)) / 2


# fmt: off
def _f_draw(
    z1: Real, e1: Real, z2: Real, e2: Real,
    d1: Real, c1: Real, w1: Real, d2: Real, c2: Real, w2: Real, steepness: Real, offset: Real,
) -> Real:
    # fmt: on
    y1, excess1 = gamma_attempt(z1, e1, d1, c1)
    y2, excess2 = gamma_attempt(z2, e2, d2, c2)
    root = exp(fma(w2 * excess2 - w1 * excess1, steepness, offset))
    return times_cube(real(1), y1) / times_cube(real(1), y2) * root * root


def _odds(x: Real, above: Real, below: Real) -> Scaled:
    """x above / below, which for an F variate and its degrees of freedom are the odds of a beta variate."""
    mantissa = mantissa_of(x) * mantissa_of(above) / mantissa_of(below)
    exponent = exponent_of(x) + exponent_of(above) - exponent_of(below)
    return ldexp(mantissa, exponent) if x > 0 else 0.0, mantissa, exponent


def shares(odds: Real) -> tuple[Real, Real]:
    rest = 1 / (1 + odds)
    return odds / (1 + odds) if odds < LIFT else 1.0, rest


def _f_derivative(x: Real, dfnum: Real, dfden: Real) -> tuple[Real, Real]:
    share, rest = shares(_odds(x, dfnum, dfden)[0])
    by_a, by_b = logit_slope(share, rest, dfnum / 2, dfden / 2), -logit_slope(rest, share, dfden / 2, dfnum / 2)
    return x * (by_a / 2 - 1 / dfnum), x * (by_b / 2 + 1 / dfden)


def _f_log_density(x: Real, dfnum: Real, dfden: Real) -> Real:
    odds, mantissa, exponent = _odds(x, dfnum, dfden)
    share, rest = shares(odds)
    p = (share, mantissa * rest, exponent) if odds < 1 else (share, share, 0.0)
    q = (rest, rest, 0.0) if odds < 1 else (rest, share / mantissa, -exponent)
    value = log_beta_kernel(half(dfnum), half(dfden), p, q, scaled(x))
    return value if x > 0 else at_zero(dfnum / 2, 0.0) if x == 0 else -INFINITY


def _f_is_possible(x: Real, dfnum: Real, dfden: Real) -> bool:
    return is_above_zero(x, dfnum / 2)


def _f_score(x: Real, dfnum: Real, dfden: Real) -> tuple[Real, Real, Real]:
    odds, mantissa, exponent = _odds(x, dfnum, dfden)
    a, b = dfnum / 2, dfden / 2
    share, rest = shares(odds)
    by_logit = a * rest - b * share
    by_a = digamma_step(a, b) - log1p_scaled((1 / odds, 1 / mantissa, -exponent)) if x > 0 else -INFINITY
    by_b = digamma_step(b, a) - log1p_scaled((odds, mantissa, exponent))
    by_x = (by_logit - 1) / x if a != 1 else -(1 + b) * rest / b
    return by_x, by_a / 2 + by_logit / dfnum, by_b / 2 - by_logit / dfden



def by_odds(xp: Any, a: Any, b: Any, odds: Any) -> Any:
    """The chance that a beta variate's odds are below these."""
    return xp.betainc(a, b, 1 / (1 + 1 / odds), 1 / (1 + odds))


def _f_entropy(xp: Any, dfnum: Any, dfden: Any) -> Any:
    a, b = xp.wide(dfnum) / 2, xp.wide(dfden) / 2
    return _beta_entropy(xp, a, b) + xp.log(b / a) + 2 * (xp.digamma(a + b) - xp.digamma(b))


register_distribution(
    Distribution(
        "f",
        f"Draw from the F law, as a ratio of gamma variates.\n\n{METHOD}",
        (
            degrees("dfnum", "The numerator's degrees of freedom."),
            degrees("dfden", "The denominator's degrees of freedom."),
        ),
        _f_draw,
        _TWO_GAMMAS,
        _f_setup,
        rejects=True,
        cannot_fail=True,
        float32=True,
        bounds=between(0.0, INFINITY, 2),
        excludes_low=True,
        derivative=_f_derivative,
        log_density=_f_log_density,
        score=_f_score,
        is_possible=_f_is_possible,

cdf=lambda xp, x, m, n: xp.beyond(xp.wide(x), 0, lambda x: by_odds(xp, m / 2, n / 2, x * m / n), 0.0),
entropy=_f_entropy,
mean=lambda xp, m, n: xp.beyond(n, 2, lambda n: n / (n - 2), INFINITY),
variance=lambda xp, m, n: xp.beyond(n, 4, lambda n: 2 * (n / (n - 2)) ** 2 * (m + n - 2) / m / (n - 4), INFINITY),
)
)


def _t_setup(df: Real) -> tuple[Real, Real, Real, Real]:
    d, c, power = gamma_constants(half(df))
    return d, c, min(power, STEEPEST) / 4, -_log_ratio(d, half(df)) / 4


def _t_draw(normal: Real, z: Real, e: Real, d: Real, c: Real, steepness: Real, offset: Real) -> Real:
    y, excess = gamma_attempt(z, e, d, c)
    root = exp(fma(excess, steepness, offset))
    return normal / math.sqrt(times_cube(real(1), y)) * root * root


def _t_derivative(x: Real, df: Real) -> Real:
    share, rest = shares(x * x / df)
    return x / 2 * (1 / df - logit_slope(rest, share, df / 2, 0.5) / 2)


def _log_one_plus_odds(x: Real, df: Real) -> Real:
    size = abs(x)
    mantissa = mantissa_of(size) * mantissa_of(size) / mantissa_of(df)
    return log1p_scaled((size * (size / df), mantissa, 2 * exponent_of(size) - exponent_of(df)))


def _t_log_density(x: Real, df: Real) -> Real:
    value, factor = half_step_parts(df / 2)
    constant = value + log_scaled(factor * math.sqrt(df) * (0.5 / math.sqrt(math.pi)), 0.0)
    return constant - (df / 2 + 0.5) * _log_one_plus_odds(x, df)


def _t_score(x: Real, df: Real) -> tuple[Real, Real]:
    share = shares(x * x / df)[0]
    by_df = digamma_step(df / 2, 0.5) - _log_one_plus_odds(x, df) + share + (share - 1) / df
    above, below = (x, df + x * x) if abs(x) < 1 else (1.0, df / x + x)  # The second has no derivative at 0.
    return -(df + 1) * above / below, by_df / 2



def _t_cdf(xp: Any, x: Any, df: Any) -> Any:
    x, df = xp.wide(x), xp.wide(df)
    x = xp.where(abs(x) < 1e-50, x + 2e-50, x)  # At 0 itself, the square would hide the slope.
    tail = by_odds(xp, df / 2, xp.full_like(df, 0.5), df / (x * x)) / 2
    return xp.where(x < 0, tail, 1 - tail)


def _t_entropy(xp: Any, df: Any) -> Any:
    a = xp.wide(df) / 2
    b = xp.full_like(a, 0.5)
    return _beta_entropy(xp, a, b) + 2 * xp.digamma(a + b) - (3 * xp.digamma(a) + xp.digamma(b) - xp.log(2 * a)) / 2


register_distribution(
    Distribution(
        "standard_t",
        f"Draw from Student's t law, as a normal variate over the root of a gamma variate.\n\n{METHOD}",
        (degrees("df"),),
        _t_draw,
        (NORMAL, NORMAL, EXPONENTIAL),
        _t_setup,
        rejects=True,
        cannot_fail=True,
        float32=True,
        derivative=_t_derivative,
        log_density=_t_log_density,
        score=_t_score,
        is_possible=True,

cdf=_t_cdf,
entropy=_t_entropy,
mean=lambda xp, df: xp.beyond(df, 1, xp.zeros_like, math.nan),
variance=lambda xp, df: xp.beyond(df, 2, lambda df: df / (df - 2), xp.where(df > 1, INFINITY, math.nan)),
)
)
