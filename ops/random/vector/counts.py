"""Count draws: how many of `n` trials fall in each class."""

import functools
import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.graph import Entry, apply
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import is_within
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.discrete.masses import log_poisson
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, TRIALS, exp
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job
from mxsample.ops.random.vector.count_plan import WEIGHT, CountPlan, tolerance_of
from mxsample.ops.random.vector.tree import adjusted, is_drawable, needs_adjusting, row_total

_METHOD = """The time does not grow with `n`: the trials are divided down a binary tree of the classes by binomial
variates (Devroye, "Non-uniform random variate generation", 1986, chapter XI)."""


@device
def _probability(
    draw: Index, classes: Index, tolerance: Real, is_log: Index, n_axes: Buffer, row_axes: Buffer, totals: Buffer,
    weights: Buffer, sample: Buffer, out: Buffer,
) -> tuple[bool, Real]:  # fmt: skip
    """The multinomial law is that of independent Poisson counts, given their total."""
    n, row = totals[offset_of(n_axes, draw)], weights + offset_of(row_axes, draw) * classes
    plain = row_total(row, classes)
    total = plain
    if needs_adjusting(plain, tolerance):
        total = 0.0
        for i in range(classes):
            total += adjusted(row[i], i == classes - 1, plain, tolerance)
    scale = n / total
    result, trials, strays = -log_poisson(n, n, 0.0), 0.0, 0
    for i in range(classes):
        count = np.float64(sample[draw * classes + i])
        mean = adjusted(row[i], i == classes - 1, plain, tolerance) * scale
        result += log_poisson(count, mean, count - mean) if count > 0.0 else -mean
        trials += count
        strays += 0 if is_within(count, 0.0, n, 1) else 1
    result = min(result, 0.0) if strays == 0 and trials == n else -math.inf
    out[draw] = math.nan if trials != trials else result if is_log != 0 else exp(result)
    return is_drawable(total, tolerance), total


def _density_kernel(fills_last: bool, job: Job, out: Spec, is_log: bool) -> Kernel:
    plan = CountPlan(job, fills_last, FLOAT64)
    if not plan.classes:
        return lambda sample, n, weights, result, temp: result.fill(not is_log)
    buffers = map(BufferOf, (INT64, INT64, FLOAT64, plan.weights.dtype, job.output.dtype, out.dtype))
    loop = for_each(
        job, _probability, plan.draws, 20 * plan.classes, INT64, FLOAT64, INT64, *buffers, explain=plan.bad_draw
    )
    run = functools.partial(loop, plan.classes, plan.tolerance, is_log, job.axes(0), job.axes(1))

    def kernel(sample: Array, n: Any, weights: Array, result: Array, temp: Any) -> None:
        plan.check_elements(n, weights)
        run(plan.totals_array(n), weights, sample, result)

    return kernel


def _score(fills_last: bool, head: Entry, counts: Entry, n: Entry, weights: Entry) -> list[Entry | None]:
    """The whole derivative by the weights, that of their total included."""
    classes, row_sum = counts.shape[-1], functools.partial(apply, "sum", axis=-1, keepdims=True)
    counts = apply("clip", counts.astype(FLOAT64), a_min=0, a_max=LARGEST_COUNT)  # An infinity has a head of 0.
    weighted = apply("_sum_to", head.reshape((*counts.shape[:-1], 1)).astype(FLOAT64) * counts, shape=weights.shape)
    p = weights.astype(FLOAT64)
    if fills_last:
        last = apply("_eye", N=1, M=classes, k=classes - 1, dtype=FLOAT64, ctx=p.spec.ctx).reshape((classes,))
        takes_rest = last * apply("_lesser_scalar", row_sum(p), scalar=1 - tolerance_of(True, weights.dtype))
        p = p + takes_rest * (1 - row_sum(p))
    gradient = weighted / (p + apply("_equal_scalar", p, scalar=0)) - row_sum(weighted) / row_sum(p)
    return [None, gradient - row_sum(takes_rest * gradient) if fills_last else gradient]


def _declare(name: str, doc: str, fills_last: bool, **parts: Any) -> Distribution:
    def draw(job: Job) -> Kernel:
        return on_device(job.output.ctx, __package__, "counts").draw_counts(CountPlan(job, fills_last))

    parameters = (
        Parameter("n", TRIALS, doc="The number of trials.", example=(4, 5)),
        Parameter("p", WEIGHT, doc="An array with the classes' weights along its last axis.", axes="k"),
    )
    return Distribution(
        name,
        f"{doc}\n\n{_METHOD}",
        parameters,
        event="k",
        discrete=True,
        cpu=draw,
        gpu=draw,
        checker=lambda job: CountPlan(job, fills_last).check,
        density_kernel=functools.partial(_density_kernel, fills_last),
        score=functools.partial(_score, fills_last),
        sample_example=(0, 3),
        **parts,
    )


multinomial = register_distribution(
    _declare(
        "multinomial",
        "Share `n` trials among the classes of each row of `p`, which is divided by its own total.",
        fills_last=False,
        forms=("density",),
    )
)
multinomial_filling_last = _declare(
    "multinomial_filling_last",
    """Share `n` trials among classes, by NumPy's rule: the last class gets what a row lacks of 1.

A total within 1e-5 of 1 (float16: 1e-2) is rescaled, and a greater one is refused.""",
    fills_last=True,
)
