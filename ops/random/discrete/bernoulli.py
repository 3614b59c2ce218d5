"""Bernoulli draws, from probabilities or from logits.

A uniform is compared with the probability digit by digit, and only as far as they agree (Knuth and Yao, "The complexity
of nonuniform random number generation", 1976). So a draw nearly always costs 16 bits, and every float64 is met exactly.
"""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.context import cpu
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Index, Real, Word, device, device_routine
from mxsample.engine.kernels.precision import real, specialise
from mxsample.engine.kernels.validation import PROBABILITY, Domain
from mxsample.ops.math.elementary import exp, log, log1p, log_near
from mxsample.ops.random.bits.words import long_word, short_word
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete import chances
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import tuned

_exp64 = specialise(exp)
FIRST_DIGITS = 65536.0
_LOGIT = Domain(-math.inf, math.inf, "a number, or an infinity for a sure outcome")


@device_routine
def _settle(key: Word, position: Index, gap: Real) -> bool:
    attempt, rest = 0, gap
    while 0.0 < rest < 1.0:
        rest = rest * 2.0**32 - np.float64(short_word(key, position, 1, attempt))
        attempt += 1
    return rest >= 1.0


@device
def four_digits(key: Word, position: Index) -> Word:
    """The first 16 bits of the uniforms of four positions, of which this is one."""
    return long_word(key, position >> 2, 0, 0)


@device
def comes_up(digits: Word, key: Word, position: Index, value: Real, is_logit: Index) -> bool:
    """A logit draws its rarer outcome, whose probability a float64 holds with full precision."""
    chance = np.float64(value)
    if is_logit != 0:
        odds = _exp64(-abs(chance))
        chance = odds / (1.0 + odds)
    gap = chance * FIRST_DIGITS - np.float64((digits >> np.uint64(16 * (position & 3))) & np.uint64(0xFFFF))
    below = _settle(key, position, gap) if 0.0 < gap < 1.0 else gap >= 1.0
    return below != (is_logit != 0 and value > 0)


def _draw(key: Word, position: Index, prob: Real) -> Real:
    return 1.0 if comes_up(four_digits(key, position), key, position, prob, 0) else 0.0


def _log_density(x: Real, prob: Real) -> Real:
    return log(prob) if x == real(1) else log1p(-prob) if x == real(0) else real(-math.inf)


def _score(x: Real, prob: Real) -> Real:
    return real(1) / (prob + (x - real(1)))


def _logit_draw(key: Word, position: Index, logit: Real) -> Real:
    return 1.0 if comes_up(four_digits(key, position), key, position, logit, 1) else 0.0


def _logit_log_density(x: Real, logit: Real) -> Real:
    odds = exp(-abs(logit))
    chance = min(logit if x > real(0) else -logit, real(0)) - log_near(real(1) + odds, odds)
    return chance if (x >= real(0)) & (x <= real(1)) else real(-math.inf)


def _is_possible_by_logit(x: Real, logit: Real) -> bool:
    return ((x == real(1)) & (logit > real(-math.inf))) | ((x == real(0)) & (logit < real(math.inf)))


def _logit_score(x: Real, logit: Real) -> Real:
    sign = x + x - real(1)
    return sign / (real(1) + exp(sign * logit))


def _batch_routine(is_logit: bool) -> Any:
    return on_device(cpu(), __package__, "bernoulli").batch_routine(is_logit)


_DOC = """Draw 1 with the probability `prob`, or `sigmoid(logit)`, and otherwise 0.

The comparison is exact (Knuth and Yao, "The complexity of nonuniform random number generation", 1976)."""
_SHARED: dict[str, Any] = {"addressed": True, "discrete": True, "sample_example": (0, 2), "forms": ("density",)}
_SHARED |= tuned(__package__, "bernoulli", "bernoulli")

bernoulli = register_distribution(
    Distribution(
        "bernoulli",
        _DOC,
        (Parameter("prob", PROBABILITY, doc="The probability of a 1."),),
        _draw,
        log_density=_log_density,
        score=_score,
        float32_density=True,
        cpu_batch=functools.partial(_batch_routine, False),
        **_SHARED,
        **chances.bernoulli(chances.ByProbability),
    )
)
bernoulli_by_logit = register_distribution(
    Distribution(
        "bernoulli_by_logit",
        _DOC,
        (Parameter("logit", _LOGIT, doc="The logarithm of the odds of a 1.", example=(-2, 2)),),
        _logit_draw,
        log_density=_logit_log_density,
        score=_logit_score,
        is_possible=_is_possible_by_logit,
        float32_density=True,
        cpu_batch=functools.partial(_batch_routine, True),
        **_SHARED,
        **chances.bernoulli(chances.ByLogit),
    )
)
