"""What the drivers of count draws, and of their probabilities, work out from a call."""

import math
import sys
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.ops.random.discrete.batches import aligned, spread
from mxsample.ops.random.discrete.each import checker
from mxsample.ops.random.discrete.tree import RESCALE
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, TRIALS
from mxsample.ops.random.laws.declaration import Domain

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


class CountPlan:
    def __init__(self, call: Call, params: Params, weights: Spec, counts: Shape, dtype: DType) -> None:
        """`counts` is the shape of the draws with their classes, and `dtype` has to hold their totals."""
        self.name = "pvals" if hasattr(params, "pvals") else "p"
        self.n, self.weights, self._xp = call.input("n"), weights, call.xp
        self.tolerance = tolerance_of(params, weights.dtype)
        draws, self.classes = counts[:-1], counts[-1]
        self.draws = math.prod(draws)
        self.totals = spread(call.xp, aligned(params, self.n.shape if self.n else (), draws), draws)
        self.rows = spread(call.xp, aligned(params, weights.shape[:-1], draws), draws, (self.classes,))
        trials = _trials_within(dtype)
        self.most = trials.high
        self.check_n = checker(call, "n", self.n, trials)
        self.check_weights = checker(call, self.name, weights, WEIGHT)
        self._draws_shape, self._appended = draws, len(getattr(params, "shape", None) or ())

    def totals_array(self, n: Any) -> Array:
        """`n` expanded, as float64."""
        return self._xp.full(1, n, FLOAT64) if self.n is None else self.totals.expand(n).astype(FLOAT64, copy=False)

    def bad_row(self, draw: int, total: float) -> ArgumentError:
        """The refusal of a draw's row of weights for its total."""
        batch = self.weights.shape[:-1]
        index = np.unravel_index(draw, self._draws_shape)[: len(self._draws_shape) - self._appended]
        place = "".join(f"{i % length}, " for i, length in zip(index[len(index) - len(batch) :], batch, strict=True))
        name = f"{self.name}[{place}:]" if batch else self.name
        requirement = "have a positive weight" if self.tolerance == RESCALE else "sum to at most 1"
        return ArgumentError(f"{name} sums to {total:.7g}, but must {requirement}")
