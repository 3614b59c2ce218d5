"""What a Bernoulli draw is, on both devices.

A uniform is compared with the probability digit by digit, and only as far as they agree (Knuth and Yao, "The complexity
of nonuniform random number generation", 1976). So a draw nearly always costs 16 bits, and every float64 is met exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from mxsample.engine.kernels.language import Index, Real, Word, device, device_routine
from mxsample.engine.kernels.validation import PROBABILITY, Domain
from mxsample.engine.spec import Spec
from mxsample.ops.random.bits.words import long_word, short_word
from mxsample.ops.random.discrete.batches import Spread
from mxsample.ops.random.discrete.variates import exp

FIRST_DIGITS = 65536.0
LOGIT = Domain(-math.inf, math.inf, "a number, or an infinity for a sure outcome")


class Coins(NamedTuple):
    """The draws that a driver is asked for. It returns `toss(chances, one, out, stream)`, which writes `one` or 0."""

    out: Spec
    row_size: int
    chances: Spec | None
    """None for a number."""
    spread: Spread
    is_logit: bool = False

    @property
    def name(self) -> str:
        return "logit" if self.is_logit else "prob"

    @property
    def domain(self) -> Domain:
        return LOGIT if self.is_logit else PROBABILITY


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
        odds = exp(-abs(chance))
        chance = odds / (1.0 + odds)
    gap = chance * FIRST_DIGITS - np.float64((digits >> np.uint64(16 * (position & 3))) & np.uint64(0xFFFF))
    below = _settle(key, position, gap) if 0.0 < gap < 1.0 else gap >= 1.0
    return below != (is_logit != 0 and value > 0)
