"""What the drivers of count draws, and of their probabilities, work out from a call."""

import math
import sys
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT64, INT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain, checker
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.ops.random.discrete.batches import aligned, spread
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, TRIALS
from mxsample.ops.random.vector.tree import RESCALE, is_drawable, row_total

WEIGHT = Domain(0.0, sys.float_info.max, "a finite weight, 0 or more")


def tolerance_of(params: Params, dtype: DType) -> float:
    """How far from 1 NumPy's rule lets a total be before it counts as more than rounding."""
    return RESCALE if not hasattr(params, "pvals") else 1e-2 if dtype == FLOAT16 else 1e-5


def _trials_within(dtype: DType) -> Domain:
    most = largest_exact_integer(dtype)
    text = (
        f"a whole number from 0 to {most}, which is all that dtype {dtype} counts exactly: use a wider dtype for more"
    )
    return TRIALS if most >= LARGEST_COUNT else Domain(0.0, most, text, whole=True)


@device
def _check_row(row: Index, classes: Index, tolerance: Real, weights: Buffer) -> tuple[bool, Real]:
    total = row_total(weights + row * classes, classes)
    return is_drawable(total, tolerance), total


class CountPlan:
    def __init__(self, call: Call, params: Params, weights: Spec, counts: Shape, dtype: DType) -> None:
        """`counts` is the shape of the draws with their classes, and `dtype` has to hold their totals."""
        self.name = "pvals" if hasattr(params, "pvals") else "p"
        self.n, self.weights, self._call = call.input("n"), weights, call
        self.tolerance = tolerance_of(params, weights.dtype)
        draws, self.classes = counts[:-1], counts[-1]
        self.draws = math.prod(draws)
        self.totals = spread(call.xp, aligned(params, self.n.shape if self.n else (), draws), draws)
        self._draws_shape, self._aligned_rows = draws, aligned(params, weights.shape[:-1], draws)
        self.rows = spread(call.xp, self._aligned_rows, draws, (self.classes,))
        trials = _trials_within(dtype)
        self.most = trials.high
        self.check_n = checker(call, "n", self.n, trials)
        self.check_weights = checker(call, self.name, weights, WEIGHT)

    def totals_array(self, n: Any) -> Array:
        """`n` expanded, as float64."""
        if self.n is None:
            return self._call.xp.full(1, n, FLOAT64)
        return self.totals.expand(n).astype(FLOAT64, copy=False)

    def check_rows(self, weights: Array) -> None:
        """Refuse a row for its total, in a call that has no draws which would find it."""
        rows, signature = self.weights.size // max(self.classes, 1), (INT64, FLOAT64, BufferOf(self.weights.dtype))
        check = for_each(self._call, _check_row, rows, self.classes, *signature, explain=self._bad_row)
        check(self.classes, self.tolerance, weights)

    def bad_draw(self, draw: int, total: float) -> ArgumentError:
        """The refusal of a draw's row of weights for its total."""
        batch = self.weights.shape[:-1]
        rows = np.arange(math.prod(batch)).reshape(self._aligned_rows)
        return self._bad_row(int(np.broadcast_to(rows, self._draws_shape).flat[draw]), total)

    def _bad_row(self, row: int, total: float) -> ArgumentError:
        batch = self.weights.shape[:-1]
        name = f"{self.name}[{''.join(f'{i}, ' for i in np.unravel_index(row, batch))}:]" if batch else self.name
        requirement = "have a positive weight" if self.tolerance == RESCALE else "sum to at most 1"
        return ArgumentError(f"{name} sums to {total:.7g}, but must {requirement}")
