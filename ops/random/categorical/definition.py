"""What an index draw is. The cpu and gpu kernels both follow this, and so give the same draws.

A *row* here is one vector of classes, along the last axis of the data.

With replacement
----------------
Draw `j` of row `r` has the number `r * draws + j`, and takes the 53-bit uniform `u = draw_uniform(...)` of that number.
It is the inverse CDF: the first class whose cumulative weight exceeds `u * total`. All sums are float64, in this order:

- A row of up to NARROW classes is summed from left to right.
- A longer row is cut into blocks of BLOCK classes, the last one padded with zeros. A block is folded by halves:
  `x[i] += x[i + 32]`, then `x[i] += x[i + 16]`, and so on. The blocks' sums are added from left to right, which gives
  the cumulative weight at each block's end, and the total.
- Inside a block, the cumulative weight runs from left to right, starting from the end of the block before. If rounding
  leaves it short of the target, the draw is the block's last class of positive weight.

Another order of float64 sums changes a draw with a chance of about `classes * 1e-16`, so a device may use its own, as
long as it is fixed and never yields a class of weight zero. The log-probability is `log(weight / total)`.

Logits, temperature and filters
-------------------------------
A row's *values* are logits or weights, widened to float64, and its *peak* is the greatest. A class whose value is
`masked_value` is never kept. Each other class has the float64 `weight_of` its value, which is 1 at the peak.

Classes *rank* by descending value, and equal values by ascending index. Each filter keeps a prefix of that order:

1. `top_k`, if above 0, keeps the first k classes. A temperature of 0 stands for a temperature of 1 with k = 1.
2. `top_p`, if below 1, keeps the fewest whose weights reach `top_p * SLACK` times the total that `top_k` left.
3. `min_p`, if above 0, keeps those whose value is at least `value_of(min_p * SLACK)`.

`options.filtering` applies them in this order. A class that a bitmask forbids has the `masked_value` from the start.
The kept set is given by a *cut* `(floor, last)`, as `is_kept` reads it. A draw with replacement is the draw above,
from the weights of the kept classes in the order of their indices. Its log-probability is `score_of - log(total)`.

Without replacement
-------------------
The kept classes run an exponential race (Efraimidis and Spirakis, "Weighted random sampling with a reservoir", 2006;
in logarithms, so that no finite logit drops out). Class `i` has the standard exponential `race_time` and the
`race_key`. The draws are the classes by descending key, and those with equal keys by ascending time. A time starts from
a `leading_byte`, which is cheap and gives the bound `time >= byte / 256`, so that most classes can be passed over.

Log-probabilities are worked out from the last draw to the first. The *pool* `(peak, total)` starts as that of the kept
classes that were not drawn, or `(masked_value, 0)` if there are none. Each draw is added by `join_pool`, and then has
the log-probability `score_of - log(total)` in that pool.

The summary
-----------
With `get_prob`, a hidden output holds SUMMARY_SIZE float64s for each row: `floor` and `last`, and then the `peak` and
`total` of the kept classes (without replacement, of the pool that was not drawn). The gradient needs no more.
With `get_raw_prob`, another holds the summary of the row as it was given.
"""

import math

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math import elementary
from mxsample.ops.random.bits.philox import locate, philox, uniform53
from mxsample.ops.random.bits.words import long_integer_below

BLOCK = 64
NARROW = 256

Switch = bool | np.bool_
"""Callers pass `np.bool_(True)`, since Numba would compile a routine once more for the literal."""

# Between these, `u * total` and `cells / total` are normal numbers. `refusals.rescaled` brings a row into the range.
LEAST_TOTAL = 2.0**-900
GREATEST_TOTAL = 2.0**900

SLACK = 1 - 2.0**-40
"""Lets a threshold that is met exactly, such as 3 of 10 equal classes for `top_p=0.3`, be met despite rounding."""
SUMMARY_SIZE = 4
INFINITY, LARGEST = math.inf, float(np.finfo(np.float64).max)
BYTE_SUBSTREAM, TIME_SUBSTREAM = 1, 2

# These give the same bits on both devices, and vectorise.
exp, log = specialise(elementary.exp), specialise(elementary.log)
log_near, log_positive = specialise(elementary.log_near), specialise(elementary.log_positive)


@device
def uniform_pair(key: Word, pair: Index) -> tuple[Real, Real]:
    """The uniforms at positions `2 * pair` and `2 * pair + 1` of a key's stream."""
    word0, word1, word2, word3 = philox(key, pair, 0, 0)
    return uniform53(word0, word1), uniform53(word2, word3)


@device
def draw_uniform(ticket: Word, keys: Buffer, keying: Index, row_size: Index, number: Index) -> Real:
    """The uniform of a call's draw `number`. `row_size` is as for `philox.locate`."""
    key, position = locate(ticket, keys, keying, row_size, number)
    even, odd = uniform_pair(key, position >> 1)
    return odd if (position & 1) == 1 else even


@device
def is_usable_total(total: Real) -> bool:
    return (total >= LEAST_TOTAL) & (total <= GREATEST_TOTAL)


@device
def masked_value(is_logits: bool) -> Real:
    return -INFINITY if is_logits else 0.0


@device
def sharpness_of(temperature: Real) -> Real:
    """The reciprocal of the temperature, kept finite."""
    return min(1.0 / temperature, LARGEST) if temperature > 0 else 1.0


@device
def score_of(value: Real, peak: Real, sharpness: Real, is_logits: bool) -> Real:
    """The logarithm of a class's weight. It is finite even for a masked class."""
    gap = value - peak if is_logits else log(value) - log(peak)
    return max(gap * sharpness, -LARGEST)


@device
def weight_of(value: Real, peak: Real, sharpness: Real, is_logits: bool) -> Real:
    if not is_logits and sharpness == 1:
        return value / peak
    return exp(score_of(value, peak, sharpness, is_logits))


@device
def value_of(weight: Real, peak: Real, sharpness: Real, is_logits: bool) -> Real:
    """The inverse of `weight_of`."""
    gap = log(weight) / sharpness
    return peak + gap if is_logits else peak * exp(gap)


@device
def is_kept(value: Real, index: Index, floor: Real, last: Index) -> bool:
    """With no filter, the cut is `(masked_value, -1)`."""
    return (value > floor) | ((value == floor) & (index <= last))


@device
def slope_of(value: Real, sharpness: Real, is_logits: bool) -> Real:
    """The derivative of a kept class's score by its value, with the peak held fixed."""
    return sharpness if is_logits else sharpness / value


@device
def leading_byte(key: Word, race: Index, index: Index) -> Word:
    """Byte `index % 16` of a block that 16 classes share.

    `key` and `race` are what `philox.locate` gives for the row's number, with `Sizes.races` as its row size.
    """
    word0, word1, word2, word3 = philox(key, race, BYTE_SUBSTREAM, index >> 4)
    low = word1 if (index & 4) != 0 else word0
    high = word3 if (index & 4) != 0 else word2
    return ((high if (index & 8) != 0 else low) >> np.uint64((index & 3) * 8)) & np.uint64(255)


@device
def race_uniform(key: Word, race: Index, index: Index, byte: Word) -> Real:
    """A uniform strictly between 0 and 1, from the class's leading byte and 53 more bits."""
    word0, word1, _, _ = philox(key, race, TIME_SUBSTREAM, index)
    return min(max((np.float64(np.int32(byte)) + uniform53(word0, word1)) * 2.0**-8, 2.0**-62), 1 - 2.0**-53)


@device
def exponential_of(uniform: Real) -> Real:
    return -log_near(1.0 - uniform, -uniform)


@device
def race_time(key: Word, race: Index, index: Index, byte: Word) -> Real:
    return exponential_of(race_uniform(key, race, index, byte))


@device
def race_key(score: Real, time: Real) -> Real:
    return score - log_positive(time)


@device
def join_pool(value: Real, peak: Real, total: Real, sharpness: Real, is_logits: bool) -> tuple[Real, Real]:
    """The pool with one more class. Its total stays relative to its own peak, so that it never underflows."""
    ratio = weight_of(min(value, peak), max(value, peak), sharpness, is_logits)
    return max(value, peak), total * ratio + 1.0 if value > peak else total + ratio


@device
def candidate(key: Word, position: Index, classes: Word) -> Index:
    """A uniform integer below `classes`. A few distinct ones are the first that differ at positions 0, 1, 2, ..."""
    return np.int64(long_integer_below(key, position, classes))


def sum_tolerance(dtype: np.dtype) -> float:
    """How far from 1 a row may sum for MXNet's gradient formula to apply."""
    return 1e-2 if dtype == np.float16 else 1e-3
