"""The noncentral chi-square and F laws: the central ones with 2 j more degrees of freedom, for a Poisson variate j.

A draw needs no Poisson variate. The first event of a Poisson process comes after an exponential time e. If that is
within nonc / 2, it and the later ones add a chi-square variate of 2 degrees of freedom and noncentrality nonc - 2 e,
which is a sum of two squares. Densities and derivatives are sums over j.
"""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Real, device_routine, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.elementary import INFINITY, NAN, exp, log, log1p
from mxsample.ops.math.special import log_poisson
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous import beta  # noqa: F401 (it registers the central law)
from mxsample.ops.random.continuous.beta import by_odds, shares
from mxsample.ops.random.continuous.gamma import METHOD, gamma_attempt, gamma_constants, times_cube
from mxsample.ops.random.continuous.implicit import gamma_log_slope, logit_slope
from mxsample.ops.random.declare.registration import DISTRIBUTIONS, register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter, between

_DEGREES = Domain(1e-30, 1e15, "from 1e-30 to 1e15")
_NONC = Parameter("nonc", Domain(0, 1e15, "from 0 to 1e15"), doc="The noncentrality.", example=(1, 3))
_ADDED_NOISE = (EXPONENTIAL, NORMAL, NORMAL)
_NEAR_ZERO = 1e-100
_WIDE = 100.0  # Beyond this mode the terms are so smooth in j that a few of them give the sum to every digit.

_chisquare_log_density: Any = DISTRIBUTIONS["chisquare"].log_density
_f_log_density: Any = DISTRIBUTIONS["f"].log_density


def _added(e: Real, z1: Real, z2: Real, nonc: Real) -> Real:
    rest = nonc - (e + e)
    shifted = z1 + math.sqrt(abs(rest))
    return fma(shifted, shifted, z2 * z2) if rest > real(0) else real(0)


def _off_zero(x: Real) -> Real:
    """Nearer to 0, the derivative of a central density's steps would overflow before that of its result does."""
    return _NEAR_ZERO if (x > 0) & (x < _NEAR_ZERO) else x


def _toward_zero(x: Real, shape: Real, rate: Real) -> Real:
    """What a log-density gains from `_off_zero(x)` to x. There it is that of a gamma law, to every digit."""
    return (shape - 1) * log(x / _NEAR_ZERO) + rate * (_NEAR_ZERO - x) if (x > 0) & (x < _NEAR_ZERO) else 0.0


def _mixture(log_term: Any, measure: Any) -> Any:
    """A function that gives the logarithm of the sum of the terms, and the mean of `measure(j, x, a, b)` over them.

    a and b are half the degrees of freedom, and h is half the noncentrality. From one term to the next, the factor is
    (c + steep (a + j)) / ((j + 1) (a + j)).
    """

    @device_routine
    def total_and_mean(x: Real, a: Real, b: Real, h: Real, c: Real, steep: Real) -> tuple[Real, Real]:
        q = a - 1 + steep
        mode = np.floor(max((q + math.sqrt(q * q + 4 * min(c, 1e300))) / 2 - a, 0.0))
        stride = np.floor(math.sqrt(mode) / 2) if mode > _WIDE else 1.0
        j = mode - 18 * stride if mode > _WIDE else 0.0
        first, weight, total, weighted = log_term(j, x, a, b, h), 1.0, 0.0, 0.0
        for step in range(300):
            total += weight
            weighted += weight * measure(j, x, a, b)
            if mode > _WIDE:  # The cap matters only where the logarithms are too large to have a difference.
                weight = exp(min(log_term(j + stride, x, a, b, h) - first, 300.0))
            else:
                weight *= (c + steep * (a + j)) / ((j + 1) * (a + j))
            j += stride
            if (step > 1) & (j > mode) & (weight < 1e-17 * total):
                break
        return first + log(total * stride) if first > -INFINITY else first, weighted / total

    return total_and_mean


def _by_nonc(j: Real, x: Real, a: Real, b: Real) -> Real:
    """The derivative of the logarithm of a draw."""
    return 0.5 / (a + j)


def _chisquare_setup(df: Real, nonc: Real) -> tuple[Real, ...]:
    d, c, power = gamma_constants(df / 2)
    return d, c, power, nonc


def _chisquare_draw(z: Real, e: Real, t: Real, z1: Real, z2: Real, d: Real, c: Real, power: Real, nonc: Real) -> Real:
    y, excess = gamma_attempt(z, e, d, c)
    x = times_cube(d + d, y) * (exp(-excess * power) if power != real(0) else real(1)) + _added(t, z1, z2, nonc)
    return x if excess == excess else excess


def _chisquare_term(j: Real, x: Real, a: Real, b: Real, h: Real) -> Real:
    return log_poisson(j, h, j - h) + _chisquare_log_density(_off_zero(x), 2 * (a + j)) + _toward_zero(x, a + j, 0.5)


def _by_df(j: Real, x: Real, a: Real, b: Real) -> Real:
    return x / 2 * gamma_log_slope(x / 2, log(x / 2), a + j)


_chisquare_sum, _chisquare_by_df = _mixture(_chisquare_term, _by_nonc), _mixture(_chisquare_term, _by_df)


def _chisquare_derivative(x: Real, df: Real, nonc: Real) -> tuple[Real, Real]:
    a, h, c = df / 2, nonc / 2, nonc * x / 4
    return _chisquare_by_df(x, a, 0.0, h, c, 0.0)[1], x * _chisquare_sum(x, a, 0.0, h, c, 0.0)[1]


def _noncentral_chisquare_log_density(x: Real, df: Real, nonc: Real) -> Real:
    return _chisquare_sum(x, df / 2, 0.0, nonc / 2, nonc * x / 4, 0.0)[0] if x >= 0 else -INFINITY


register_distribution(
    Distribution(
        "noncentral_chisquare",
        f"Draw from the noncentral chi-square law, whose mean is df + nonc.\n\n{METHOD}",
        (Parameter("df", _DEGREES, doc="The degrees of freedom.", example=(3, 6)), _NONC),
        _chisquare_draw,
        (NORMAL, EXPONENTIAL, *_ADDED_NOISE),
        _chisquare_setup,
        rejects=True,
        cannot_fail=True,
        often_zero="power",
        float32=True,
        bounds=between(0.0, INFINITY, 2),
        excludes_low=True,
        derivative=_chisquare_derivative,
        log_density=_noncentral_chisquare_log_density,
        cdf=lambda xp, x, df, nonc: xp.poisson_mixture(nonc / 2, lambda j, x, a: xp.gammainc(a + j, x), x / 2, df / 2),
        mean=lambda xp, df, nonc: df + nonc,
        variance=lambda xp, df, nonc: 2 * df + 4 * nonc,
    )
)


def _f_setup(dfnum: Real, dfden: Real, nonc: Real) -> tuple[Real, ...]:
    """The last two are the square roots of the factors of the central part and of the added one."""
    (d1, c1, power1), (d2, c2, power2) = gamma_constants(dfnum / 2), gamma_constants(dfden / 2)
    root = math.sqrt(dfden / (dfnum * (d2 + d2)))
    return d1, c1, power1 / 2, d2, c2, power2 / 2, power1 + power2, nonc, root * math.sqrt(d1 + d1), root


# fmt: off
def _f_draw(
    above: Real, e1: Real, below: Real, e2: Real, time: Real, z1: Real, z2: Real,
    d1: Real, c1: Real, power1: Real, d2: Real, c2: Real, power2: Real, powers: Real, nonc: Real,
    root1: Real, root2: Real,
) -> Real:
    # fmt: on
    (y1, excess1), (y2, excess2) = gamma_attempt(above, e1, d1, c1), gamma_attempt(below, e2, d2, c2)
    if powers != real(0):  # As square roots, the factors leave the range of floats only if the result does.
        root1, root2 = root1 * exp(excess2 * power2 - excess1 * power1), root2 * exp(excess2 * power2)
    added, inverse = _added(time, z1, z2, nonc), real(1) / times_cube(real(1), y2)
    x = times_cube(inverse, y1) * root1 * root1 + (added * inverse * root2 * root2 if added > real(0) else real(0))
    return x if excess1 + excess2 > real(0) else real(NAN)


def _f_term(j: Real, x: Real, a: Real, b: Real, h: Real) -> Real:
    central = _f_log_density(_off_zero(x) * (a / (a + j)), 2 * (a + j), 2 * b) - log1p(j / a)
    return log_poisson(j, h, j - h) + central + _toward_zero(x, a + j, (a + j + b) * (a / b))


def _by_dfnum(j: Real, x: Real, a: Real, b: Real) -> Real:
    return logit_slope(1 / (1 + b / (a * x)), 1 / (1 + a * x / b), a + j, b) / 2 - 0.5 / a


def _by_dfden(j: Real, x: Real, a: Real, b: Real) -> Real:
    return 0.5 / b - logit_slope(1 / (1 + a * x / b), 1 / (1 + b / (a * x)), b, a + j) / 2


_f_sum, _f_by_dfnum, _f_by_dfden = (_mixture(_f_term, measure) for measure in (_by_nonc, _by_dfnum, _by_dfden))


def _f_derivative(x: Real, dfnum: Real, dfden: Real, nonc: Real) -> tuple[Real, Real, Real]:
    a, b, h = dfnum / 2, dfden / 2, nonc / 2
    steep = h / (1 + b / (a * x))
    by_dfnum, by_dfden = _f_by_dfnum(x, a, b, h, steep * b, steep)[1], _f_by_dfden(x, a, b, h, steep * b, steep)[1]
    return x * by_dfnum, x * by_dfden, x * _f_sum(x, a, b, h, steep * b, steep)[1]


def _noncentral_f_log_density(x: Real, dfnum: Real, dfden: Real, nonc: Real) -> Real:
    steep = nonc / 2 * shares(dfnum * x / dfden)[0]
    return _f_sum(x, dfnum / 2, dfden / 2, nonc / 2, steep * dfden / 2, steep)[0] if x >= 0 else -INFINITY


def _f_cdf(xp: Any, x: Any, m: Any, n: Any, nonc: Any) -> Any:
    def above_zero(x: Any) -> Any:
        return xp.poisson_mixture(nonc / 2, lambda j, x, m, n: by_odds(xp, m / 2 + j, n / 2, x * m / n), x, m, n)

    return xp.beyond(x, 0, above_zero, 0.0)


register_distribution(
    Distribution(
        "noncentral_f",
        f"Draw from the F law whose numerator is a noncentral chi-square variate.\n\n{METHOD}",
        (
            Parameter("dfnum", _DEGREES, doc="The numerator's degrees of freedom.", example=(3, 6)),
            Parameter("dfden", _DEGREES, doc="The denominator's degrees of freedom.", example=(3, 6)),
            _NONC,
        ),
        _f_draw,
        (NORMAL, EXPONENTIAL, NORMAL, EXPONENTIAL, *_ADDED_NOISE),
        _f_setup,
        rejects=True,
        cannot_fail=True,
        often_zero="powers",
        float32=True,
        bounds=between(0.0, INFINITY, 3),
        excludes_low=True,
        derivative=_f_derivative,
        log_density=_noncentral_f_log_density,
        cdf=_f_cdf,
mean=lambda xp, m, n, nonc: xp.beyond(n, 2, lambda n: (1 + nonc / m) * n / (n - 2), INFINITY),
)
)
