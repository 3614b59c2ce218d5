"""Exact Poisson, binomial and negative binomial variates, for any mean up to `LARGEST_COUNT`.

Each law is written in terms of (n, p), with mean n p. A Poisson's n is its rate, and p = 1. A binomial has p <= 1/2. A
negative binomial is a mixture: a Poisson whose rate is a gamma variate of shape n and scale p.

Below a mean of `INVERSION_LIMIT` a draw is the inverse CDF of a 53-bit uniform, summed upwards from 0 (Devroye,
"Non-uniform random variate generation", 1986, chapter X). From there on it is the transformed rejection of Hörmann,
"The generation of binomial random variates" (1993), whose hat at p = 0 also covers the Poisson law. The acceptance test
is rearranged so that no large terms cancel, and has no branch, so that it vectorises.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.kernels.language import Index, Real, Word, device, device_routine, fma
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math import elementary
from mxsample.ops.math.stirling import LOG_GAMMA_SERIES
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, philox, uniform53
from mxsample.ops.random.bits.words import long_word
from mxsample.ops.random.continuous.gamma import gamma
from mxsample.ops.random.drivers.program import program_for

LARGEST_COUNT = 4e15
"""The largest rate or number of trials. Twice as much is still within the integers that a float64 holds."""
TRIALS = Domain(0.0, LARGEST_COUNT, f"a whole number from 0 to {LARGEST_COUNT:g}", whole=True)
SUBSTREAM = 8
"""That of the elementary laws. A mixture's gamma variate has the ones before it."""
INVERSION_LIMIT = 40.0
LARGEST_INVERTED_SCALE = 20.0
LAST_STEP = 1024
"""Inversion draws again beyond this value, whose tail has a mass below 1e-20, so that rounding cannot stall it."""
REJECTED = -1.0

exp, log_near, log_positive = map(specialise, (elementary.exp, elementary.log_near, elementary.log_positive))
_stirling_series = specialise(elementary.polynomial(*LOG_GAMMA_SERIES[:3]))
_gamma = program_for(dataclasses.replace(gamma, bounds=None), FLOAT64)
_gamma_state, _gamma_attempt = _gamma.start, _gamma.again


@device
def is_inverted(n: Real, p: Real) -> bool:
    return (n * p < INVERSION_LIMIT) & (p <= LARGEST_INVERTED_SCALE)


@device
def inversion_uniform(key: Word, position: Index, substream: Index, attempt: Index) -> Real:
    """Inversion takes half a block, at even attempts. Rejection takes a whole one, at odd attempts."""
    word = long_word(key, position, substream, 2 * attempt)
    return uniform53(word & LOW_WORD, word >> WORD_BITS)


@device
def next_mass(mass: Real, a: Real, b: Real, k: Index) -> Real:
    """The mass at k, from that at k - 1."""
    return mass * fma(a, 1.0 / k, b)


@device
def _poisson_start(n: Real, p: Real) -> tuple[Real, Real, Real, Real]:
    return exp(-n), n, 0.0, np.float64(LAST_STEP)


@device
def _binomial_start(n: Real, p: Real) -> tuple[Real, Real, Real, Real]:
    odds = p / (1.0 - p)
    return exp(n * log_near(1.0 - p, -p)), (n + 1.0) * odds, -odds, min(n, np.float64(LAST_STEP))


@device
def mixture_start(n: Real, p: Real) -> tuple[Real, Real, Real, Real]:
    failure = p / (1.0 + p)
    return exp(-n * log_near(1.0 + p, p)), (n - 1.0) * failure, failure, np.float64(LAST_STEP)


def _inversion(start: Any) -> Any:
    @device
    def try_inversion(key: Word, position: Index, substream: Index, attempt: Index, n: Real, p: Real) -> Real:
        u = inversion_uniform(key, position, substream, attempt)
        mass, a, b, last = start(n, p)
        total, k = mass, 0
        while u >= total and k <= last:
            k += 1
            mass = next_mass(mass, a, b, k)
            total += mass
        return np.float64(k) if k <= last else REJECTED

    return try_inversion


@device
def rejection_uniforms(key: Word, position: Index, substream: Index, attempt: Index) -> tuple[Real, Real]:
    """One in [-1/2, 1/2) for the candidate, and one in (0, 1] for its height under the hat."""
    word0, word1, word2, word3 = philox(key, position, substream, 2 * attempt + 1)
    return uniform53(word0, word1) - 0.5, 1.0 - uniform53(word2, word3)


@device
def _excess(k: Real, mean: Real) -> Real:
    """log(sqrt(2 pi mean) mean**k exp(-mean) / k!), by Stirling's series at k + 1.

    Its rounding error grows only as |k - mean|. The series is cut where, for the means that rejection serves, no mass
    is off by as much as 1e-16.
    """
    x = k + 1.0
    both = 1.0 / (x * mean)
    inverse_mean, inverse_x, gap = both * x, both * mean, x - mean
    series = inverse_x * _stirling_series(inverse_x * inverse_x)
    return fma(-(k + 0.5), log_near(x * inverse_mean, gap * inverse_mean), gap) - series


@device
def propose(u: Real, mean: Real, shape: Real) -> tuple[Real, Real]:
    """The candidate for a uniform, and a bound on its mass times sqrt(2 pi variance)."""
    deviation = math.sqrt(mean * (1.0 - shape))
    b = fma(2.53, deviation, 1.15)
    a = fma(0.0248, b, fma(0.01, shape, -0.0873))
    inverse = 1.0 / (0.5 - abs(u))
    whole = np.floor(mean)  # Added last, since a large mean has no bits to spare for the fraction.
    k = whole + np.floor(fma(fma(a + a, inverse, b), u, (mean - whole) + 0.5))
    # The paper scales its hat by the mass at the mode. The constants here include a bound on that.
    return k, fma(2.83, deviation, 2.02) / fma(a * inverse, inverse, b)


@device
def sure_below(u: Real, mean: Real, shape: Real) -> Real:
    """A height below which the candidate is accepted whatever the test finds: the paper's squeeze."""
    return 0.92 - 1.7 / math.sqrt(mean * (1.0 - shape)) if abs(u) <= 0.43 else 0.0


@device
def _poisson_shape(p: Real) -> Real:
    return 0.0


@device
def _binomial_shape(p: Real) -> Real:
    return p


@device
def _poisson_log_mass(k: Real, n: Real, p: Real) -> Real:
    excess = _excess(k, n)
    return excess if k >= 0.0 else -math.inf


@device
def _binomial_log_mass(k: Real, n: Real, p: Real) -> Real:
    excess = _excess(k, n * p) + _excess(n - k, n - n * p)
    return excess if min(k, n - k) >= 0.0 else -math.inf


class Variate:
    """The device functions of the Poisson or the binomial law.

    - `start(n, p)`: the mass at 0, the `a` and `b` of `next_mass`, and the last value that inversion may give.
    - `shape(p)`: by what part of the mean the variance falls short of it.
    - `log_mass(k, n, p)`, on the scale of the hat.
    - `draw(key, position, substream, n, p)`.
    """

    def __init__(self, start: Any, shape: Any, log_mass: Any) -> None:
        try_inversion = _inversion(start)

        @device_routine
        def draw(key: Word, position: Index, substream: Index, n: Real, p: Real) -> Real:
            k, attempt = REJECTED, 0
            while k == REJECTED:
                if is_inverted(n, p):
                    k = try_inversion(key, position, substream, attempt, n, p)
                else:
                    u, height = rejection_uniforms(key, position, substream, attempt)
                    candidate, hat = propose(u, n * p, shape(p))
                    k = candidate if log_positive(height * hat) <= log_mass(candidate, n, p) else REJECTED
                attempt += 1
            return k

        self.start, self.shape, self.log_mass, self.draw = start, shape, log_mass, draw


POISSON = Variate(_poisson_start, _poisson_shape, _poisson_log_mass)
BINOMIAL = Variate(_binomial_start, _binomial_shape, _binomial_log_mass)
_draw_poisson, _invert_mixture = POISSON.draw, _inversion(mixture_start)


@device
def try_rate(key: Word, position: Index, attempt: Index, n: Real, p: Real) -> Real:
    state = _gamma_state(n, p, 0.0, 0.0)
    rate = _gamma_attempt(key, position, attempt, state[0], state[1], state[2], state[3])
    return rate if rate >= 0.0 else REJECTED


@device
def draw_mixture(key: Word, position: Index, n: Real, p: Real) -> Real:
    found, attempt = REJECTED, 0
    while found == REJECTED:
        if is_inverted(n, p):
            found = _invert_mixture(key, position, SUBSTREAM, attempt, n, p)
        else:
            found = try_rate(key, position, attempt, n, p)
        attempt += 1
    return found if is_inverted(n, p) else _draw_poisson(key, position, SUBSTREAM, found, 1.0)
