"""What a count draw is, on both devices.

A row of weights is summed in a heap. Node 1 is the root, node h has the children 2 h and 2 h + 1, and class i is the
leaf `classes + i`. A draw's counts form a second heap of the same shape.

More trials than classes are divided at each node by one binomial variate (Devroye, "Non-uniform random variate
generation", 1986, chapter XI). Unlike a chain of conditional binomials, the nodes of a level do not wait for each
other, and no weight is ever found by subtraction. Fewer trials each go down the tree with a uniform of their own.
"""

import math

import numpy as np

from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS, uniform53

NODE_SUBSTREAM, TRIAL_SUBSTREAM = range(2)
"""A node's variate is at `2 * (position * classes + node)`. A trial's word is `position * n + trial` of attempt `n`."""
RESCALE = -1.0
"""The tolerance of a draw that divides every row by its total."""

_LEAST_TOTAL = 2.0**-900  # Below it, a uniform times the total may lose bits.


@device
def by_trials(n: Real, classes: Index) -> bool:
    return n <= classes


@device
def row_total(weights: Buffer, classes: Index) -> Real:
    total = 0.0
    for i in range(classes):
        total += np.float64(weights[i])
    return total


@device
def needs_adjusting(total: Real, tolerance: Real) -> bool:
    """Whether a row must be summed again: it is too large or too small, or by NumPy's rule it has a remainder."""
    return (total < _LEAST_TOTAL) | (total == math.inf) if tolerance == RESCALE else total < 1.0 - tolerance


@device
def adjusted(weight: Real, is_last: bool, total: Real, tolerance: Real) -> Real:
    """A weight of a row whose plain weights have this total."""
    result = np.float64(weight)
    if needs_adjusting(total, tolerance):
        if tolerance == RESCALE:
            result *= 2.0**-64 if total > 1.0 else 2.0**900
        elif is_last:
            result += 1.0 - total
    return result


@device
def is_drawable(total: Real, tolerance: Real) -> bool:
    return total > 0.0 if tolerance == RESCALE else total <= 1.0 + tolerance


@device
def lighter_share(tree: Buffer, node: Index) -> Real:
    """The part of a node's weight that its lighter child has. It is NaN if the node has no weight."""
    return min(tree[2 * node], tree[2 * node + 1]) / tree[node]


@device
def divide(counts: Buffer, tree: Buffer, node: Index, drawn: Real) -> None:
    """Give `drawn` of a node's trials to its lighter child, and the rest to the other."""
    lighter = 2 * node + (1 if tree[2 * node + 1] < tree[2 * node] else 0)
    counts[lighter ^ 1] = counts[node] - drawn
    counts[lighter] = drawn


@device
def point_in(tree: Buffer, word: Word) -> Real:
    """Where in the weight of the root a trial falls."""
    return uniform53(word & LOW_WORD, word >> WORD_BITS) * tree[1]


@device
def step_down(tree: Buffer, node: Index, point: Real) -> tuple[Index, Real]:
    """The child in which a point of a node falls, and where. Rounding never leads to a child without weight."""
    left = tree[2 * node]
    is_right = np.int64((point >= left) & (tree[2 * node + 1] > 0.0))
    return 2 * node + is_right, point - left * np.float64(np.int32(is_right))
