"""What an index draw is. The cpu and gpu kernels both follow this, and so give the same draws.

A *row* here is one vector of classes, along the last axis of the data.

With replacement
----------------
Draw `j` of row `r` has the number `r * draws + j`, and takes the 53-bit uniform `u = draw_uniform(...)` of that number.
It is the inverse CDF: the first class whose cumulative weight exceeds `u * total`. All sums are float64, in this order:

- A row of up to BLOCK classes is summed from left to right.
- A longer row is cut into blocks of BLOCK classes, the last one padded with zeros. A block is folded by halves:
  `x[i] += x[i + 32]`, then `x[i] += x[i + 16]`, and so on. The blocks' sums are added from left to right, which gives
  the cumulative weight at each block's end, and the total.
- Inside a block, the cumulative weight runs from left to right, starting from the end of the block before. If rounding
  leaves it short of the target, the draw is the block's last class of positive weight.

Another order of float64 sums changes a draw with a chance of about `classes * 1e-16`, so a device may use its own, as
long as it is fixed and never yields a class of weight zero. The log-probability is `log(weight / total)`.
"""

import numpy as np

from mxsample.engine.kernel import Buffer, Index, Real, Word, device
from mxsample.ops.random.philox import locate, philox, uniform53

BLOCK = 64

# Between these, `u * total` and `cells / total` are normal numbers. `refusals.rescaled` brings a row into the range.
LEAST_TOTAL = 2.0**-900
GREATEST_TOTAL = 2.0**900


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


def sum_tolerance(dtype: np.dtype) -> float:
    """How far from 1 a row may sum for MXNet's gradient formula to apply."""
    return 1e-2 if dtype == np.float16 else 1e-3
