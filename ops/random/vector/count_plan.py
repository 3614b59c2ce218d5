"""What the drivers of count draws, and of their probabilities, work out from a job."""

import math
import sys
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT64, INT64, DType, largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, TRIALS
from mxsample.ops.random.drivers.job import Job, domain_checks
from mxsample.ops.random.vector.tree import RESCALE, is_drawable, row_total

WEIGHT = Domain(0.0, sys.float_info.max, "a finite weight, 0 or more")


def tolerance_of(fills_last: bool, dtype: DType) -> float:
    """How far from 1 NumPy's rule lets a total be before it counts as more than rounding."""
    return RESCALE if not fills_last else 1e-2 if dtype == FLOAT16 else 1e-5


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
    def __init__(self, job: Job, fills_last: bool, dtype: DType | None = None) -> None:
        """`fills_last` asks for NumPy's rule. `dtype`, by default the output's, has to hold the totals."""
        self.job, self.n, weights = job, job.operands[0].spec, job.operands[1].spec
        assert weights is not None
        self.weights = weights
        self.draws, self.classes = math.prod(job.draws), job.output.shape[-1]
        self.rows = math.prod(self.weights.shape[:-1])
        self.tolerance = tolerance_of(fills_last, self.weights.dtype)
        if not (self.classes or fills_last):
            raise ArgumentError(f"p has shape {self.weights.shape}, but must have at least one class on its last axis")
        trials = _trials_within(job.output.dtype if dtype is None else dtype)
        self.most, self.check_elements = trials.high, domain_checks(job, [trials, WEIGHT])

    def totals_array(self, n: Any) -> Array:
        return self.job.backend.xp.full(1, n, FLOAT64) if self.n is None else n.astype(FLOAT64, copy=False)

    def check(self, n: Any, weights: Array) -> None:
        """Refuse all that a draw would."""
        self.check_elements(n, weights)
        rows, signature = self.rows * bool(self.classes), (INT64, FLOAT64, BufferOf(self.weights.dtype))
        check = for_each(self.job, _check_row, rows, self.classes, *signature, explain=self.bad_row)
        check(self.classes, self.tolerance, weights)

    def bad_draw(self, draw: int, total: float) -> ArgumentError:
        """The refusal of a draw's row of weights for its total."""
        return self.bad_row(int(offset_of(self.job.geometry(1), draw)), total)

    def bad_row(self, row: int, total: float) -> ArgumentError:
        batch, name = self.weights.shape[:-1], self.job.operands[1].name
        name = f"{name}[{''.join(f'{i}, ' for i in np.unravel_index(row, batch))}:]" if batch else name
        requirement = "have a positive weight" if self.tolerance == RESCALE else "sum to at most 1"
        return ArgumentError(f"{name} sums to {total:.7g}, but must {requirement}")
