"""Weights of float32 logits without float64, which most devices run at a sixty-fourth of the speed.

A *pair* `(high, low)` of float32s stands for their sum (Dekker, "A floating-point technique for extending the available
precision", 1971). A weight comes out within 2**-41 of the peak's of the float64 one in `definition`. So sums of pairs
can stand in for its sums, and a draw differs only if its target lies that near the end of a class.
"""

import math

import numpy as np

from mxsample.engine.gpu.threads import shuffle_xor
from mxsample.engine.kernels.language import Index, Real, Word, device, float32_bits, float32_from_bits, fma
from mxsample.ops.random.categorical.definition import is_kept
from mxsample.ops.random.categorical.gpu.rows import FLOOR, LAST, NO_INDEX, QUANTA, RowRule

Pair = tuple[Real, Real]
PairRule = tuple[Real, Index, Real, Real, Real, Real, Real]
"""`floor`, `last` and `peak` as in a RowRule; then the factor from a gap to a power of 2, as a pair; and two powers of
2 that bring that factor into float32's range, of which one scales the values and the other their gap."""

_ZERO, _ONE = np.float32(0), np.float32(1)
_LOG2_E = math.log2(math.e)
_ROUNDER = np.float32(1.5 * 2**23)
"""Adding it rounds to a whole number, which then lies in the low bits."""
_SHIFT = round(math.log2(QUANTA))
"""Weights are so many powers of 2 larger than in `definition`, which keeps the least of them normal."""
_LEAST_POWER = np.float32(-126 - _SHIFT)


def _split(number: float) -> Pair:
    return np.float32(number), np.float32(number - float(np.float32(number)))


# (2**r - 1) / r for |r| <= 1/2, fitted at Chebyshev nodes to 6e-14. The last four terms are too small to need pairs.
_C1, _C2, _C3 = map(_split, (0.6931471805599453, 0.2402265069581299, 0.055504108664760424))
_C4, _C5 = map(_split, (0.009618129159402558, 0.0013333558179043112))
_C6, _C7 = np.float32(0.00015403455852453838), np.float32(1.525268684626772e-05)
_C8, _C9 = np.float32(1.3255224878668817e-06), np.float32(1.0203121063391729e-07)


@device
def pair_of(number: Real) -> Pair:
    high = np.float32(number)
    return high, np.float32(number - high)


@device
def localise(rule: RowRule) -> PairRule:
    floor, last, peak, sharpness = rule
    rounded = np.float32(floor)
    before = 2.0**-64 if sharpness < 2.0**-60 else 1.0
    after = 2.0**64 if sharpness > 2.0**60 else 1.0
    high, low = pair_of(min(sharpness / (before * after), 2.0**100) * _LOG2_E)
    last = last if rounded == floor else NO_INDEX if rounded > floor else -1
    return rounded, last, np.float32(peak), high, low, np.float32(before), np.float32(after)


@device
def _exact_sum(left: Real, right: Real) -> Pair:
    """Knuth's two-sum."""
    total = left + right
    share = total - left
    return total, (left - (total - share)) + (right - share)


@device
def _horner(tail: Pair, rest: Real, term: Pair) -> Pair:
    """`tail * rest + term`, where the term is the larger by far, so that its difference from the sum is exact."""
    high = fma(tail[0], rest, term[0])
    return high, fma(tail[1], rest, fma(tail[0], rest, term[0] - high) + term[1])


@device
def weight(value: Real, rule: PairRule) -> Pair:
    _, _, peak, high, low, before, after = rule
    gap, gap_low = _exact_sum(value * before, -peak * before)
    gap, gap_low = gap * after, gap_low * after
    power = gap * high
    if not power > _LEAST_POWER:
        return _ZERO, _ZERO
    power_low = fma(gap_low, high, fma(gap, low, fma(gap, high, -power)))
    rounded = power + _ROUNDER
    rest = power - (rounded - _ROUNDER)
    series = fma(fma(fma(_C9, rest, _C8), rest, _C7), rest, _C6), _ZERO
    series = _horner(_horner(_horner(series, rest, _C5), rest, _C4), rest, _C3)
    result, result_low = _horner(_horner(_horner(series, rest, _C2), rest, _C1), rest, (_ONE, _ZERO))
    scale = float32_from_bits(np.uint32((float32_bits(rounded) + (127 + _SHIFT)) << 23))
    return result * scale, fma(result, power_low * _C1[0], result_low) * scale


@device
def weigh(value: Real, index: Index, rule: PairRule) -> Pair:
    return weight(value, rule) if is_kept(value, index, rule[FLOOR], rule[LAST]) else (_ZERO, _ZERO)


@device
def quanta(value: Real, rule: PairRule) -> Word:
    high, low = weight(value, rule)
    total = np.int64(high) + np.int64(low)
    return np.uint64(total if total > 0 else 0)


@device
def plus(left: Pair, right: Pair) -> Pair:
    """The low part is put back in its place, or it would grow with the length of a sum and lose digits itself."""
    high, low = _exact_sum(left[0], right[0])
    low += left[1] + right[1]
    total = high + low
    return total, low - (total - high)


@device
def exceeds(left: Pair, right: Pair) -> bool:
    return (left[0] - right[0]) + (left[1] - right[1]) > _ZERO


@device
def swapped(pair: Pair, lanes: Index) -> Pair:
    return shuffle_xor(pair[0], lanes), shuffle_xor(pair[1], lanes)


@device
def from_real(number: Real) -> Pair:
    return pair_of(number * QUANTA)


@device
def to_real(pair: Pair) -> Real:
    return (np.float64(pair[0]) + pair[1]) * (1 / QUANTA)


@device
def times(pair: Pair, factor: Real) -> Real:
    return (pair[0] + pair[1]) * factor * np.float32(1 / QUANTA)
