"""The probability of a row of counts, and its gradient."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, broadcast, shape_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import is_within
from mxsample.engine.params import ARRAY, BOOLEAN, NUMBER, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.ops.random.declare.formulas import likelihood_dtype
from mxsample.ops.random.discrete.batches import aligned, draws_shape, source_of, summed
from mxsample.ops.random.discrete.masses import log_poisson
from mxsample.ops.random.discrete.variates import LARGEST_COUNT, exp
from mxsample.ops.random.vector.count_plan import CountPlan, tolerance_of
from mxsample.ops.random.vector.tree import RESCALE, adjusted, is_drawable, needs_adjusting, row_total

N = Param("n", NUMBER, doc="The number of trials.", role=Role.OPERAND)
P = Param("p", NUMBER, doc="An array with the classes' weights along its last axis.", role=Role.OPERAND)


def check_has_classes(params: Params, shape: tuple[int | None, ...] | None) -> None:
    if params.p is not ARRAY or shape == () or (shape is not None and shape[-1] == 0):
        found = f"has shape {shape}" if params.p is ARRAY else f"is {params.p}"
        raise ArgumentError(f"p {found}, but must be an array with at least one class along its last axis")


@device
def _probability(
    draw: Index, classes: Index, n_repeat: Index, n_size: Index, repeat: Index, rows: Index, tolerance: Real,
    is_log: Index, totals: Buffer, weights: Buffer, sample: Buffer, out: Buffer,
) -> tuple[bool, Real]:  # fmt: skip
    """The multinomial law is that of independent Poisson counts, given their total."""
    n, row = totals[source_of(draw, n_repeat, n_size)], weights + source_of(draw, repeat, rows) * classes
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


def probability_kernel(call: Call, plan: CountPlan, sample: Spec, out: Spec, is_log: bool) -> Callable[..., None]:
    """`run(n, weights, sample, out)`, which checks the rows' totals but not their elements."""
    signature = (*[INT64] * 5, FLOAT64, INT64, *(BufferOf(dtype) for dtype in (FLOAT64, plan.weights.dtype)))
    arrays = BufferOf(sample.dtype), BufferOf(out.dtype)
    loop = for_each(call, _probability, plan.draws, 20 * plan.classes, *signature, *arrays, explain=plan.bad_draw)
    run = functools.partial(loop, plan.classes, *plan.totals[:2], *plan.rows[:2], plan.tolerance, is_log)
    return lambda n, weights, sample, out: run(plan.totals_array(n), plan.rows.expand(weights), sample, out)


def log_probability_gradient(params: Params, head: Entry, counts: Entry, weights: Entry) -> Entry:
    """The whole derivative by the weights, that of their total included, where `head` has one element for each draw."""
    draws, classes = counts.shape[:-1], counts.shape[-1]
    shape = (*aligned(params, weights.shape[:-1], draws), classes)
    weighted = summed(head.reshape((*draws, 1)).astype(FLOAT64) * counts.astype(FLOAT64), shape, weights)
    p, tolerance = weights.astype(FLOAT64), tolerance_of(params, weights.dtype)
    row_sum = functools.partial(apply, "sum", axis=-1, keepdims=True)
    if tolerance != RESCALE:
        last = apply("_eye", N=1, M=classes, k=classes - 1, dtype=FLOAT64, ctx=p.spec.ctx).reshape((classes,))
        takes_rest = last * apply("_lesser_scalar", row_sum(p), scalar=1 - tolerance)
        p = p + takes_rest * (1 - row_sum(p))
    gradient = weighted / (p + apply("_equal_scalar", p, scalar=0)) - row_sum(weighted) / row_sum(p)
    return gradient if tolerance == RESCALE else gradient - row_sum(takes_rest * gradient)


def _as_draws(sample: Shape, *batches: Shape) -> Params:
    """The `shape` with which a sampler would have given this sample."""
    return Params(shape=sample[len(broadcast(*batches)) : -1])


def _shape(params: Params, sample: Shape, *operands: Shape) -> Shape:
    check_has_classes(params, operands[-1] if operands else None)
    *batches, weights = operands
    batch = draws_shape(Params(), *batches, weights[:-1]) or ()
    leading = sample[:-1][: len(batch)]
    if sample[-1:] != weights[-1:] or len(leading) < len(batch) or broadcast(batch, leading) != leading:
        raise ArgumentError(
            f"sample has shape {sample}, but must start with {batch} and end with {weights[-1]} classes"
        )
    return sample[:-1] or (1,)


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    sample, weights = inputs[0], inputs[-1]
    return inputs, [None if sample is None or weights is None else likelihood_dtype([sample, weights])]


def _compute(call: Call) -> Kernel:
    sample, weights = call.inputs[0], call.inputs[-1]
    params = _as_draws(sample.shape, *(spec.shape for spec in call.inputs[1:-1]), weights.shape[:-1])
    plan = CountPlan(call, params, weights, sample.shape, FLOAT64)
    probability = probability_kernel(call, plan, sample, call.output, call.params.is_log)

    def kernel(sample: Array, n: Any, p: Array, out: Array) -> None:
        plan.check_n(n)
        plan.check_weights(p)
        probability(n, p, sample, out)

    return kernel


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    sample, *totals, weights = node.inputs
    scale = apply("_greater_scalar", node.output, scalar=-math.inf) if node.params.is_log else node.output
    counts = apply("clip", sample.astype(FLOAT64), a_min=0, a_max=LARGEST_COUNT)  # An infinity has a scale of 0.
    params = _as_draws(sample.shape, *(entry.shape for entry in totals), weights.shape[:-1])
    return [None, *[None] * len(totals), log_probability_gradient(params, heads[0] * scale, counts, weights)]


register(
    Operator(
        "_random_pdf_multinomial",
        aliases=("random_pdf_multinomial",),
        doc="""The probability of each row of counts in `sample`, for `n` trials and the weights `p`.

        `sample` has the batch shape of the parameters, then any further axes, and then the classes.
        """,
        inputs=("sample",),
        params=(N, P, Param("is_log", BOOLEAN, False, "Whether to give its natural logarithm.")),
        infer_shape=shape_from(_shape),
        infer_type=_type,
        refuses_late=True,
        gradient=_gradient,
        cpu=_compute,
        gpu=_compute,
        examples=(
            Example(np.array([[1, 0, 3], [2, 1, 1]], np.float32), n=4, p=Values((2, 3))),
            Example(np.array([[1, 0, 3], [2, 1, 1]], np.float32), n=4, p=Values((3,)), is_log=True),
        ),
    )
)
