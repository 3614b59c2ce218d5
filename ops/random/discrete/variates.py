"""Exact Poisson, binomial and negative binomial variates, for any mean up to `LARGEST_COUNT`.

Each *law* is a tuple (n, p), with mean n p. A Poisson's n is its rate, and p = 1. A binomial has p <= 1/2. A
negative binomial is a mixture: a Poisson whose rate is a gamma variate of shape n and scale p.

Below a mean of `INVERSION_LIMIT` a draw is the inverse CDF of a 53-bit uniform, summed upwards from 0 (Devroye,
"Non-uniform random variate generation", 1986, chapter X). From there on it is the transformed rejection of Hörmann,
"The generation of binomial random variates" (1993), whose hat at p = 0 also covers the Poisson law. The acceptance test
is rearranged so that no large terms cancel, and has no branch, so that it vectorises.
"""

import dataclasses
import importlib
import math
from collections.abc import Callable
from typing import Any, NamedTuple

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
Law = tuple[Real, ...]

exp, log_near, log_positive = map(specialise, (elementary.exp, elementary.log_near, elementary.log_positive))
_stirling_series = specialise(elementary.polynomial(*LOG_GAMMA_SERIES[:3]))
_gamma = program_for(dataclasses.replace(gamma, bounds=None), FLOAT64)
_gamma_state, _gamma_attempt = _gamma.start, _gamma.again


@device
def is_inverted(law: Law) -> bool:
    n, p = law
    return (n * p < INVERSION_LIMIT) & (p <= LARGEST_INVERTED_SCALE)


@device
def inversion_uniform(key: Word, position: Index, substream: Index, attempt: Index) -> Real:
    """Inversion takes half a block, at even attempts. Rejection takes a whole one, at odd attempts."""
    word = long_word(key, position, substream, 2 * attempt)
    return uniform53(word & LOW_WORD, word >> WORD_BITS)


@device
def _next_mass(mass: Real, a: Real, b: Real, law: Law, k: Index) -> Real:
    return mass * fma(a, 1.0 / k, b)


@device
def _poisson_start(law: Law) -> tuple[Real, Real, Real, Real]:
    return exp(-law[0]), law[0], 0.0, np.float64(LAST_STEP)


@device
def _binomial_start(law: Law) -> tuple[Real, Real, Real, Real]:
    n, p = law
    odds = p / (1.0 - p)
    return exp(n * log_near(1.0 - p, -p)), (n + 1.0) * odds, -odds, min(n, np.float64(LAST_STEP))


@device
def _mixture_start(law: Law) -> tuple[Real, Real, Real, Real]:
    n, p = law
    failure = p / (1.0 + p)
    return exp(-n * log_near(1.0 + p, p)), (n - 1.0) * failure, failure, np.float64(LAST_STEP)


class Inversion(NamedTuple):
    """The device functions with which the variates of a small mean are drawn."""

    start: Any
    """`start(law)`: the mass at 0, the `a` and `b` of `next_mass`, and the last value that may be drawn."""
    next_mass: Any = _next_mass
    """`next_mass(mass, a, b, law, k)`: the mass at k, from that at k - 1."""
    applies: Any = is_inverted


def _attempts_of(inversion: Inversion) -> Any:
    start, next_mass, _ = inversion

    @device
    def try_inversion(key: Word, position: Index, substream: Index, attempt: Index, law: Law) -> Real:
        u = inversion_uniform(key, position, substream, attempt)
        mass, a, b, last = start(law)
        total, k = mass, 0
        while u >= total and k <= last:
            k += 1
            mass = next_mass(mass, a, b, law, k)
            total += mass
        return np.float64(k) if k <= last else REJECTED

    return try_inversion


@device
def rejection_uniforms(key: Word, position: Index, substream: Index, attempt: Index) -> tuple[Real, Real]:
    """One in [-1/2, 1/2) for the candidate, and one in (0, 1] for its height under the hat."""
    word0, word1, word2, word3 = philox(key, position, substream, 2 * attempt + 1)
    return uniform53(word0, word1) - 0.5, 1.0 - uniform53(word2, word3)


@device
def excess(k: Real, mean: Real) -> Real:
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
def poisson_shape(p: Real) -> Real:
    """By what part of the mean the variance falls short of it."""
    return 0.0


@device
def binomial_shape(p: Real) -> Real:
    return p


def _under_hat(shape: Any) -> Any:
    @device
    def candidate(u: Real, height: Real, law: Law) -> tuple[Real, Real]:
        k, hat = propose(u, law[0] * law[1], shape(law[1]))
        return k, height * hat

    return candidate


@device
def _poisson_log_mass(k: Real, law: Law) -> Real:
    log_mass = excess(k, law[0])
    return log_mass if k >= 0.0 else -math.inf


@device
def _binomial_log_mass(k: Real, law: Law) -> Real:
    n, p = law
    log_mass = excess(k, n * p) + excess(n - k, n - n * p)
    return log_mass if min(k, n - k) >= 0.0 else -math.inf


class Variate:
    """The device functions of a family of laws.

    - `candidate(u, height, law)`: from the `rejection_uniforms`, a value and the mass that it needs to be accepted.
    - `log_mass(k, law)`, on the same scale.
    - `draw(key, position, substream, law)`.
    """

    def __init__(self, inversion: Inversion, candidate: Any, log_mass: Any) -> None:
        try_inversion, inverts = _attempts_of(inversion), inversion.applies

        @device_routine
        def draw(key: Word, position: Index, substream: Index, law: Law) -> Real:
            k, attempt = REJECTED, 0
            while k == REJECTED:
                if inverts(law):
                    k = try_inversion(key, position, substream, attempt, law)
                else:
                    u, height = rejection_uniforms(key, position, substream, attempt)
                    value, needed = candidate(u, height, law)
                    k = value if log_positive(needed) <= log_mass(value, law) else REJECTED
                attempt += 1
            return k

        self.inversion, self.candidate, self.log_mass, self.draw = inversion, candidate, log_mass, draw


POISSON = Variate(Inversion(_poisson_start), _under_hat(poisson_shape), _poisson_log_mass)
BINOMIAL = Variate(Inversion(_binomial_start), _under_hat(binomial_shape), _binomial_log_mass)
MIXTURE = Inversion(_mixture_start)
_draw_poisson, _invert_mixture = POISSON.draw, _attempts_of(MIXTURE)


@device
def try_rate(key: Word, position: Index, attempt: Index, law: Law) -> Real:
    state = _gamma_state(law[0], law[1], 0.0, 0.0)
    rate = _gamma_attempt(key, position, attempt, state[0], state[1], state[2], state[3])
    return rate if rate >= 0.0 else REJECTED


@device
def draw_mixture(key: Word, position: Index, n: Real, p: Real) -> Real:
    found, attempt, law = REJECTED, 0, (n, p)
    while found == REJECTED:
        if is_inverted(law):
            found = _invert_mixture(key, position, SUBSTREAM, attempt, law)
        else:
            found = try_rate(key, position, attempt, law)
        attempt += 1
    return found if is_inverted(law) else _draw_poisson(key, position, SUBSTREAM, (found, 1.0))


def on_cpu(name: str) -> Callable[[], Any]:
    """A law's `cpu_batch`, which is the routine of that name in `cpu.variates`."""
    return lambda: getattr(importlib.import_module(f"{__package__}.cpu.variates"), name)
