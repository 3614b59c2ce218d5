"""What a count draw is, on both devices.

The classes are the leaves of a binary tree. With `step` the lowest set bit of `right`, node number `right` divides the
classes from `right - step` up to `right + step` at `right`. A row of weights becomes, in place, each node's share: the
lighter side's part of the node's weight, with a minus sign if that is the left side.

Many trials are divided at each node by one binomial variate (Devroye, "Non-uniform random variate generation", 1986,
chapter XI). Unlike a chain of conditional binomials, the nodes of a level do not wait for each other, and no weight is
ever found by subtraction. Few trials each find their class by inversion.
"""

import math

import numpy as np

from mxsample.engine.kernel import Buffer, Index, Real, Word, device, device_routine, float64_bits
from mxsample.ops.random.discrete.words import short_word
from mxsample.ops.random.philox import uniform53

NODE_SUBSTREAM, HIGH_SUBSTREAM, LOW_SUBSTREAM = range(3)
"""A node's variate is at `position * classes + right`. A trial's words are at `position * n + trial`, attempt `n`."""
RESCALE = -1.0
"""The tolerance of a draw that divides every row by its total."""

_TRIALS_FOR_EACH_CLASS = 8
_MOST_TRIALS = 2**31
_SIGN_BIT = np.uint64(2**63)


@device
def by_trials(n: Index, classes: Index) -> bool:
    return n <= min(_TRIALS_FOR_EACH_CLASS * classes, _MOST_TRIALS)


@device
def top_step(classes: Index) -> Index:
    """The step of the root, or 0 if there is one class."""
    step = 1
    while step < classes:
        step += step
    return step >> 1


@device
def row_total(weights: Buffer, classes: Index) -> Real:
    total = 0.0
    for i in range(classes):
        total += np.float64(weights[i])
    return total


@device
def needs_adjusting(total: Real, tolerance: Real) -> bool:
    """Whether a row must be summed again: its total overflowed, or NumPy's rule gives the last class a remainder."""
    return total == math.inf if tolerance == RESCALE else total < 1.0 - tolerance


@device
def adjusted(weight: Real, is_last: bool, total: Real, tolerance: Real) -> Real:
    """A weight of a row whose plain weights have this total."""
    result = np.float64(weight)
    if needs_adjusting(total, tolerance):
        if tolerance == RESCALE:
            result *= 2.0**-64
        elif is_last:
            result += 1.0 - total
    return result


@device
def is_drawable(total: Real, tolerance: Real) -> bool:
    return total > 0.0 if tolerance == RESCALE else total <= 1.0 + tolerance


@device
def join(tree: Buffer, right: Index, step: Index) -> None:
    """Replace the weights of a node's two sides by their sum and the node's share."""
    first, second = tree[right - step], tree[right]
    share = min(first, second) / (first + second)
    share = share if (share > 0.0) & (share <= 0.5) else 0.0  # Also tames bad weights, which a gpu refuses later.
    tree[right - step] = first + second
    tree[right] = -share if first < second else share


@device
def _is_left(share: Real) -> bool:
    return float64_bits(share) >= _SIGN_BIT


@device
def divide(counts: Buffer, right: Index, step: Index, share: Real, drawn: Index) -> None:
    """Give `drawn` of a node's trials to its lighter side, and the rest to the other."""
    n = counts[right - step]
    moved = n - drawn if _is_left(share) else drawn
    counts[right - step] = n - moved
    counts[right] = moved


@device
def edge_between(low: Real, high: Real, share: Real) -> Real:
    """Where a node cuts its part of the unit interval. A side of weight 0 gets exactly nothing."""
    return (low if _is_left(share) else high) - (high - low) * share


@device_routine
def class_of_trial(key: Word, number: Index, n: Index, tree: Buffer, classes: Index) -> Index:
    u = uniform53(short_word(key, number, LOW_SUBSTREAM, n), short_word(key, number, HIGH_SUBSTREAM, n))
    first, step, low, high = 0, top_step(classes), 0.0, 1.0
    while step > 0:
        if first + step < classes:
            edge = edge_between(low, high, tree[first + step])
            first += step if u >= edge else 0
            low = edge if u >= edge else low
            high = high if u >= edge else edge
        step >>= 1
    return first
