"""Random probability vectors: the Dirichlet law and the Gumbel softmax. Each is the softmax of independent scores."""

import dataclasses
import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, FLOATS, INT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, fma
from mxsample.engine.kernels.loops import OnDevice, for_each
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.kernels.validation import FINITE, POSITIVE, Domain
from mxsample.engine.params import Param, Params, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array, Shape, Spec, spec_of
from mxsample.ops.math.elementary import INFINITY, STEEPEST, exp, log_finite, log_positive
from mxsample.ops.math.special import log_gamma, scaled
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.gamma import (
    METHOD,
    at_zero,
    gamma_attempt,
    gamma_constants,
    gamma_score_by_shape,
    times_cube,
)
from mxsample.ops.random.continuous.implicit import log_gamma_slope
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.densities import slope_operator
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Condition, Distribution, Parameter
from mxsample.ops.random.drivers.job import Job

_BLOCK = 2048
_SHAPES = Domain(0, 1e300, "from 0 to 1e300")
_LEAST_SHAPE = 1e-150  # The derivative of a score grows as 1 / alpha**2.


def _normalize(
    block: Index, height: Index, rows: Index, n: Index, least: Real, scores: Buffer, out: Buffer
) -> tuple[bool, Index]:
    """A block of rows at a time, so that the loop of exponentials is long enough to vectorise."""
    first, last = block * height, min((block + 1) * height, rows)
    empty = last
    for row in range(first, last):
        top = scores[row * n]
        for i in range(row * n, (row + 1) * n):
            top = scores[i] if scores[i] > top else top
        empty = min(empty, row) if top == -INFINITY else empty
        for i in range(row * n, (row + 1) * n):
            out[i] = scores[i] - top
    for i in range(first * n, last * n):
        out[i] = exp(out[i])
    for row in range(first, last):
        total = 0.0
        for i in range(row * n, (row + 1) * n):
            total += out[i]
        for i in range(row * n, (row + 1) * n):
            out[i] = _kept_positive(out[i] * (1 / total), scores[i], least)
    return empty == last, empty


@device
def _kept_positive(share: Real, score: Real, least: Real) -> Real:
    """Only a score of -inf gives 0. Any other share has a finite logarithm, whose gradient is finite too."""
    return least if (share < least) & (score > -INFINITY) else share


def _height(call: OnDevice, n: int) -> int:
    """The number of rows in a block."""
    return 1 if call.backend.ctx.device_type == "gpu" else max(_BLOCK // max(n, 1), 1)


def _normalizer(call: Call) -> Kernel:
    result, backend = call.output, call.backend
    if result.size == 0:
        return lambda scores, out: None
    n, precision = result.shape[-1], FLOAT64 if result.dtype == FLOAT64 else FLOAT32
    rows, height = result.size // n, _height(call, n)
    signature = (INT64, INT64, INT64, FLOAT64, BufferOf(FLOAT64), BufferOf(precision))

    def explain(block: int, row: int) -> ArgumentError:
        place = f" for the draw at {[int(i) for i in np.unravel_index(row, result.shape[:-1])]}" * (result.ndim > 1)
        return ArgumentError(f"alpha is 0 in every component{place}, but must be above 0 in one at least")

    body, least = specialise(_normalize, precision), float(np.finfo(result.dtype).smallest_normal)
    normalize = for_each(call, body, -(-rows // height), 1.5 * height * n, *signature, explain=explain)

    def kernel(scores: Array, out: Array) -> None:
        wide = out if result.dtype == precision else backend.empty(result.shape, precision)
        normalize(height, rows, n, least, scores, wide)
        if wide is not out:
            out[...] = wide

    return kernel


def _softmax_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    return [apply("_backward_softmax", heads[0].astype(FLOAT64), node.output.astype(FLOAT64), axis=-1, scale=1.0)]


def _rows(params: Params, shape: Shape, *others: Shape) -> Shape:
    if not shape or any(other != shape for other in others):
        raise ArgumentError(f"the inputs have shapes {(shape, *others)}, but must have one, with a last axis")
    return shape


register(
    Operator(
        "_softmax_of_scores",
        doc="""The softmax of float64 scores along their last axis, straight into `dtype`.

        Unlike those of `softmax`, its bits are the same on every device, and only a score of -inf gives 0.
        """,
        inputs=("scores",),
        params=(Param("dtype", dtype_among(*FLOATS), FLOAT32, "The dtype of the result."),),
        infer_shape=shape_from(_rows),
        infer_type=lambda params, inputs, outputs: ([FLOAT64], [params.dtype]),
        gradient=_softmax_gradient,
        refuses_late=True,
        cpu=_normalizer,
        gpu=_normalizer,
        examples=(Example(Values((2, 3), dtype="float64"), dtype="float64"),),
    )
)


def _log_gamma_draw(z: Real, e: Real, d: Real, c: Real, power: Real) -> Real:
    y, excess = gamma_attempt(z, e, d, c)
    return log_positive(times_cube(d, y)) - excess * power


def _log_gamma_derivative(x: Real, alpha: Real) -> Real:
    return log_gamma_slope(x, alpha) if alpha > 0 else 0.0


def _is_not_tiny(alpha: Real) -> bool:
    return (alpha == 0) | (alpha >= _LEAST_SHAPE)


def _term(x: Real, alpha: Real) -> Real:
    at_ends = at_zero(alpha, 0.0) if x == 0 else -INFINITY
    value = fma(alpha - 1, log_finite(x), -log_gamma(alpha)) if (x > 0) & (x <= 1) else at_ends
    return value if alpha > 0 else 0.0 if x == 0 else -INFINITY


def _term_score(x: Real, alpha: Real) -> tuple[Real, Real]:
    by_alpha = gamma_score_by_shape(x, alpha, scaled(x))
    return ((alpha - 1) / x if alpha != 1 else 0.0, by_alpha) if alpha > 0 else (0.0, 0.0)


# One component's term of the Dirichlet law's log-density. A component whose alpha is 0 is surely 0, and adds nothing.
# A draw that is not possible has a head gradient of 0, so its terms need no test.
_TERM = Distribution(
    "dirichlet_term", "", (Parameter("alpha", _SHAPES),), log_density=_term, score=_term_score, is_possible=True
)
register(slope_operator(_TERM))


def _add_terms(
    block: Index, height: Index, rows: Index, n: Index, is_log: Index, axes: Buffer, alpha: Buffer, terms: Buffer,
    sums: Buffer, out: Buffer,
) -> None:  # fmt: skip
    """A block of rows at a time, so that the loop of gamma functions vectorises."""
    first, last = block * height, min((block + 1) * height, rows)
    for row in range(first, last):
        value, total, own = 0.0, 0.0, offset_of(axes, row) * n
        for i in range(n):
            value += terms[row * n + i]
            total += alpha[own + i]
        if value != value:  # One component outside the support outweighs another at a pole.
            for i in range(n):
                value = -INFINITY if terms[row * n + i] == -INFINITY else value
        sums[row] = value
        sums[rows + row] = total
    for row in range(first, last):
        sums[row] += log_gamma(sums[rows + row]) if sums[rows + row] > 0 else INFINITY
    for row in range(first, last):
        out[row] = sums[row] if is_log != 0 else exp(sums[row])


def _dirichlet_density(job: Job, out: Spec, is_log: bool) -> Kernel:
    sample, (alpha,), rows = job.output, job.operands, out.size
    assert alpha.spec is not None
    wide, n = spec_of(sample.shape, FLOAT64, out.ctx), sample.shape[-1]
    find_terms = formulas.formula_kernel(formulas.density(job._replace(law=_TERM), out, True)._replace(output=wide))
    height, layout = _height(job, n), Layout((wide.shape, FLOAT64), (2 * rows, FLOAT64))
    buffers = map(BufferOf, (INT64, alpha.spec.dtype, FLOAT64, FLOAT64, out.dtype))
    add = for_each(job, specialise(_add_terms), -(-rows // height), height * (n + 5), *[INT64] * 4, *buffers)
    add = functools.partial(add, height, rows, n, is_log, job.axes(0))

    def kernel(x: Array, shapes: Array, result: Array, temp: TempSpace) -> None:
        terms, sums = temp.shared(layout)
        find_terms(x, shapes, terms, temp)
        add(shapes, terms, sums, result)

    return kernel


def _dirichlet_score(head: Entry, x: Entry, alpha: Entry) -> list[Entry | None]:
    head = head.reshape((*x.shape[:-1], 1))
    by_x = formulas.slopes(_TERM, "log_density", head, x, [alpha])(0) if x.needs_grad else None
    if not alpha.needs_grad:
        return [by_x, None]
    # For large shapes the two parts cancel, so they are added in float64.
    own = apply("_backward_dirichlet_term_law", x.astype(FLOAT64), alpha=alpha, of="log_density", by=1)
    shared = apply("digamma", apply("_npi_sum", alpha, axis=-1, keepdims=True, dtype=FLOAT64))
    return [by_x, formulas.times_slope(apply("broadcast_to", head, shape=x.shape), (own + shared).astype(head.dtype))]


def _dirichlet_entropy(xp: Any, alpha: Any) -> Any:
    alpha = xp.wide(alpha)
    total = alpha.sum(-1)
    return xp.gamma_entropy(alpha).sum(-1) - xp.gamma_entropy(total) - (alpha.shape[-1] - 1) * xp.digamma(total)


def _dirichlet_variance(xp: Any, alpha: Any) -> Any:
    total = xp.wide(alpha).sum(-1, keepdims=True)
    return alpha / total * ((total - alpha) / total) / (total + 1)


dirichlet = register_distribution(
    Distribution(
        "dirichlet",
        f"""Draw probability vectors from the Dirichlet law, as the softmax of the logarithms of gamma variates.

{METHOD}""",
        (Parameter("alpha", _SHAPES, doc="The shapes.", example=(0.8, 3), axes="k"),),
        _log_gamma_draw,
        (NORMAL, EXPONENTIAL),
        gamma_constants,
        rejects=True,
        conditions=(Condition(_is_not_tiny, "alpha", f"0, or at least {_LEAST_SHAPE}"),),
        derivative=_log_gamma_derivative,
        event="k",
        combine=lambda scores, alpha, dtype: apply("_softmax_of_scores", scores, dtype=dtype),
        density_kernel=_dirichlet_density,
        score=_dirichlet_score,
        density_doc="A vector's sum is not checked, but the density is 0 if a component is outside [0, 1].",
        entropy=_dirichlet_entropy,
        mean=lambda xp, alpha: alpha / alpha.sum(-1, keepdims=True),
        variance=_dirichlet_variance,
    )
)


def _gumbel_setup(logits: Real, peak: Real, temperature: Real) -> tuple[Real, Real]:
    return logits - peak, min(1 / temperature, STEEPEST)


def _gumbel_draw(e: Real, logit: Real, steepness: Real) -> Real:
    return (logit - log_positive(e)) * steepness


def _gumbel_derivative(x: Real, logits: Real, peak: Real, temperature: Real) -> tuple[Real, Real, Real]:
    steepness = _gumbel_setup(logits, peak, temperature)[1]
    return steepness, -steepness, -x * steepness if x * steepness > -1e38 else 0.0


def _relaxed(scores: Entry, logits: Entry, peak: Entry, temperature: Entry, dtype: DType) -> Entry:
    if dtype == FLOAT64:
        return apply("_softmax_of_scores", scores, dtype=dtype)
    return apply("_keep_positive", apply("softmax", scores, dtype=dtype), scores)


def _one_hot(scores: Entry, logits: Entry, peak: Entry, temperature: Entry, dtype: DType) -> Entry:
    soft = apply("_softmax_of_scores" if dtype == FLOAT64 else "softmax", scores, dtype=dtype)
    return apply("_straight_through", soft, scores)


# Taking off the greatest logit keeps the noise from being rounded away, and changes neither softmax nor gradient.
_PEAK = dataclasses.replace(FINITE, text="finite: a row needs a class that is not -inf")
gumbel_softmax = register_distribution(
    Distribution(
        "gumbel_softmax",
        "Draw the softmax of (logits - greatest_logit + Gumbel noise) / temperature.",
        (
            Parameter("logits", Domain(-INFINITY, sys.float_info.max, "finite or -inf"), axes="k"),
            Parameter("greatest_logit", _PEAK, axes="1"),
            Parameter("temperature", dataclasses.replace(POSITIVE, high=STEEPEST, text="above 0 and at most 1e30")),
        ),
        _gumbel_draw,
        (EXPONENTIAL,),
        _gumbel_setup,
        float32=True,
        derivative=_gumbel_derivative,
        event="k",
        combine=_relaxed,
        forms=(),
    )
)
hard_gumbel_softmax = dataclasses.replace(gumbel_softmax, combine=_one_hot)


@device
def _keep_positive(index: Index, least: Real, soft: Buffer, scores: Buffer, out: Buffer) -> None:
    out[index] = _kept_positive(soft[index], scores[index], least)


def _positive_keeper(call: Call) -> Kernel:
    buffers = [BufferOf(spec.dtype) for spec in (*call.inputs, call.output)]
    loop = for_each(call, _keep_positive, call.output.size, 0.2, FLOAT32, *buffers)
    return functools.partial(loop, float(np.finfo(np.promote_types(call.output.dtype, FLOAT16)).smallest_normal))


def _one_hot_of_greatest(call: Call) -> Kernel:
    classes = call.xp.arange(call.output.shape[-1])

    def kernel(soft: Array, scores: Array, out: Array) -> None:
        if call.output.size:
            out[...] = scores.argmax(-1)[..., None] == classes

    return kernel


def _register_stand_in(name: str, doc: str, compute: Any, soft: Values) -> None:
    register(
        Operator(
            name,
            doc=f"{doc}, with the gradient that `soft` would get.",
            inputs=("soft", "scores"),
            infer_shape=shape_from(_rows),
            infer_type=type_from(lambda params, soft, scores: soft),
            gradient=lambda node, heads: [heads[0], None],
            cpu=compute,
            gpu=compute,
            examples=(Example(soft, Values((2, 3))),),
        )
    )


_register_stand_in(
    "_keep_positive",
    "`soft`, but at least the dtype's least normal number where `scores` is not -inf",
    _positive_keeper,
    Values((2, 3)),
)
_register_stand_in(
    "_straight_through",
    "1 at the greatest of each row of `scores` and 0 elsewhere",
    _one_hot_of_greatest,
    Values((2, 3), 0, 2, whole=True),
)
