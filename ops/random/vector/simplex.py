"""Random probability vectors: the Dirichlet law and the Gumbel softmax. Each is the softmax of elementwise scores."""

import dataclasses
import re
import sys
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, as_dtype
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, broadcast, shape_from, type_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.kernels.validation import FINITE, POSITIVE, Domain
from mxsample.engine.params import SHAPE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.spec import Array, Shape
from mxsample.ops.math.elementary import INFINITY, STEEPEST, exp, log, log_positive
from mxsample.ops.math.special import digamma, log_gamma, times_log
from mxsample.ops.random.bits.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.continuous.gamma import METHOD, gamma_attempt, gamma_constants, times_cube
from mxsample.ops.random.continuous.implicit import log_gamma_slope
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.declaration import Distribution, Parameter
from mxsample.ops.random.declare.operators import CTX, Form, dtype_param
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.front import Front, sampler

_BLOCK = 2048
SHAPE_PARAM = Param("shape", SHAPE, None, "The axes to put between the batch's and the last.")
SIZE_PARAM = Param("size", SHAPE, None, "The axes to put first.")


def vector_shape(params: Params, shape: tuple[Any, ...]) -> tuple[Any, ...]:
    """The shape of draws from a batch of laws of vectors, for an operator with SHAPE_PARAM or with SIZE_PARAM."""
    if not shape:
        raise ArgumentError("the parameters have no axes, but need a last one for the components of a draw")
    return (*(getattr(params, "size", None) or ()), *shape[:-1], *(getattr(params, "shape", None) or ()), shape[-1])


def aligned_batch(params: Params, batch: Shape) -> Shape:
    """The shape in which a batch broadcasts to all but the last axis of those draws."""
    return batch + (1,) * len(getattr(params, "shape", None) or ())


class _Scores(Form):
    """An operand has the components as its last axis, except for a temperature, which has one value for each row."""

    def aligned(self, params: Params, name: str, shape: Shape) -> Shape:
        if name == "temperature":
            return () if set(shape) <= {1} else (*aligned_batch(params, shape), 1)
        return aligned_batch(params, shape[:-1]) + shape[-1:]

    def infer_shape(self, params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        def shape(params: Params, first: Shape = (), peak: Shape = (), temperature: Shape = ()) -> Shape:
            if set(temperature) - {1, None} and not formulas.broadcasts_to(temperature, first[:-1]):
                raise ArgumentError(f"temperature has shape {temperature}, but must have one value a row: {first[:-1]}")
            return vector_shape(params, broadcast(first, peak))

        return shape_from(shape)(params, inputs, outputs)


def _register_scores(law: Distribution, name: str, axes: Param, example: Example) -> None:
    form = _Scores(law, formulas.input_names(law), vector_shape)
    params = [*formulas.operand_params(law), axes, dtype_param(FLOAT32), CTX]
    register(form.operator(name, "The last axis holds the components of a draw.", params, example))


def _normalize(block: Index, height: Index, rows: Index, n: Index, scores: Buffer, out: Buffer) -> None:
    """A block of rows at a time, so that the loop of exponentials is long enough to vectorise."""
    first, last = block * height, min((block + 1) * height, rows)
    for row in range(first, last):
        top = scores[row * n]
        for i in range(row * n, (row + 1) * n):
            top = scores[i] if scores[i] > top else top
        for i in range(row * n, (row + 1) * n):
            out[i] = scores[i] - top
    for i in range(first * n, last * n):
        out[i] = exp(out[i])
    for row in range(first, last):
        total = 0.0
        for i in range(row * n, (row + 1) * n):
            total += out[i]
        for i in range(row * n, (row + 1) * n):
            out[i] = out[i] * (1 / total)


def _normalizer(call: Call) -> Kernel:
    result, backend = call.output, call.backend
    if result.size == 0:
        return lambda scores, out: None
    n, precision = result.shape[-1], FLOAT64 if result.dtype == FLOAT64 else FLOAT32
    rows, height = result.size // n, 1 if backend.ctx.device_type == "gpu" else max(_BLOCK // n, 1)
    signature = (INT64, INT64, INT64, BufferOf(FLOAT64), BufferOf(precision))
    normalize = for_each(call, specialise(_normalize, precision), -(-rows // height), 1.5 * height * n, *signature)

    def kernel(scores: Array, out: Array) -> None:
        wide = out if result.dtype == precision else backend.empty(result.shape, precision)
        normalize(height, rows, n, scores, wide)
        if wide is not out:
            out[...] = wide

    return kernel


def _softmax_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    return [apply("_backward_softmax", heads[0].astype(FLOAT64), node.output.astype(FLOAT64), axis=-1, scale=1.0)]


register(
    Operator(
        "_softmax_of_scores",
        doc="""The softmax of float64 scores along their last axis, straight into `dtype`.

        Unlike those of `softmax`, its bits are the same on every device, as a draw's must be.
        """,
        inputs=("scores",),
        params=(dtype_param(FLOAT32),),
        infer_shape=shape_from(lambda params, scores: vector_shape(params, scores)),
        infer_type=lambda params, inputs, outputs: ([FLOAT64], [params.dtype or FLOAT32]),
        gradient=_softmax_gradient,
        cpu=_normalizer,
        gpu=_normalizer,
        examples=(Example(Values((2, 3), dtype="float64"), dtype="float64"),),
    )
)


def _log_gamma_draw(z: Real, e: Real, d: Real, c: Real, power: Real) -> Real:
    y, excess = gamma_attempt(z, e, d, c)
    return log_positive(times_cube(d, y)) - excess * power


def _log_gamma_derivative(x: Real, alpha: Real) -> Real:
    return log_gamma_slope(x, alpha)


def _term(x: Real, alpha: Real) -> Real:
    return times_log(alpha - 1, x) - log_gamma(alpha) if 0 <= x <= 1 else -INFINITY


def _term_score(x: Real, alpha: Real) -> tuple[Real, Real]:
    return (alpha - 1) / x if alpha != 1 else 0.0, log(x) - digamma(alpha)


# Its "density" is one component's term of the Dirichlet law's log-density.
log_gammas = register_distribution(
    Distribution(
        "dirichlet",
        f"Draw logarithms of gamma variates, whose softmax follows the Dirichlet law.\n\n{METHOD}",
        (Parameter("alpha", Domain(1e-150, 1e300, "from 1e-150 to 1e300"), doc="The shapes.", example=(0.8, 3)),),
        _log_gamma_draw,
        (NORMAL, EXPONENTIAL),
        gamma_constants,
        rejects=True,
        derivative=_log_gamma_derivative,
        log_density=_term,
        score=_term_score,
        forms=(),
    )
)
EXAMPLE_ALPHA = Values((2, 3), 0.8, 3)
_register_scores(log_gammas, "_sample_dirichlet_scores", SHAPE_PARAM, Example(alpha=EXAMPLE_ALPHA, shape=4))
_register_scores(log_gammas, "_npi_dirichlet_scores", SIZE_PARAM, Example(alpha=EXAMPLE_ALPHA, size=4))


def _step_of(sampler: str, operator: Any, *arguments: Any, **keywords: Any) -> Any:
    """Call one of a sampler's operators, so that a refusal names the sampler, which is what the user called."""
    try:
        return operator(*arguments, **keywords)
    except MXNetError as error:
        error.args = (re.sub(r"^\w*_scores\b", sampler, str(error)),)
        raise


# fmt: off
@sampler("random")
def dirichlet(
    F: Front, alpha: Any, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, key: Any = None, name: str | None = None, **kwargs: Any,
) -> Any:
    """Draw probability vectors from the Dirichlet law. `alpha` has shape B + (K,), and the result B + shape + (K,).

    A draw is the softmax of the logarithms of gamma variates (Marsaglia and Tsang, 2000), so no shape is too small.
    """
    scores = _step_of("dirichlet", F._sample_dirichlet_scores, alpha, shape, "float64", ctx, key=key, **kwargs)
    return _step_of("dirichlet", F._softmax_of_scores, scores, dtype, out=out, name=name)


@sampler("np", name="dirichlet")
def np_dirichlet(
    F: Front, alpha: Any, size: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, key: Any = None, name: str | None = None, **kwargs: Any,
) -> Any:
    """Draw probability vectors from the Dirichlet law. The result has shape `size + alpha.shape`."""
    scores = _step_of("dirichlet", F._npi_dirichlet_scores, alpha, size, "float64", ctx, key=key, **kwargs)
    return _step_of("dirichlet", F._softmax_of_scores, scores, dtype, out=out, name=name)
# fmt: on


def _gumbel_setup(logits: Real, peak: Real, temperature: Real) -> tuple[Real, Real]:
    return logits - peak, min(1 / temperature, STEEPEST)


def _gumbel_draw(e: Real, logit: Real, steepness: Real) -> Real:
    return (logit - log_positive(e)) * steepness


def _gumbel_derivative(x: Real, logits: Real, peak: Real, temperature: Real) -> tuple[Real, Real, Real]:
    steepness = _gumbel_setup(logits, peak, temperature)[1]
    return steepness, -steepness, -x * steepness if x * steepness > -1e38 else 0.0


_gumbel = register_distribution(
    Distribution(
        "gumbel_softmax",
        "Draw (logits - greatest_logit + Gumbel noise) / temperature.",
        (
            Parameter("logits", Domain(-INFINITY, sys.float_info.max, "finite or -inf")),
            Parameter(
                "greatest_logit", dataclasses.replace(FINITE, text="finite: a row needs a class that is not -inf")
            ),
            Parameter("temperature", dataclasses.replace(POSITIVE, high=STEEPEST, text="above 0 and at most 1e30")),
        ),
        _gumbel_draw,
        (EXPONENTIAL,),
        _gumbel_setup,
        float32=True,
        derivative=_gumbel_derivative,
        forms=(),
    )
)
_register_scores(
    _gumbel,
    "_gumbel_softmax_scores",
    SHAPE_PARAM,
    Example(logits=Values((2, 3)), greatest_logit=Values((2, 1)), temperature=Values((2,), 0.5, 1), shape=4),
)


def _one_hot_of_greatest(call: Call) -> Kernel:
    xp, shape = call.xp, call.output.shape
    classes = xp.arange(shape[-1])

    def kernel(soft: Array, scores: Array, out: Array) -> None:
        if call.output.size:
            out[...] = scores.argmax(-1)[..., None] == classes

    return kernel


def _same_rows(params: Params, soft: Shape, scores: Shape) -> Shape:
    if not soft or soft != scores:
        raise ArgumentError(f"soft and scores have shapes {soft} and {scores}, but must have one, with a last axis")
    return soft


register(
    Operator(
        "_straight_through",
        doc="1 at the greatest of each row of `scores` and 0 elsewhere, with the gradient that `soft` would get.",
        inputs=("soft", "scores"),
        infer_shape=shape_from(_same_rows),
        infer_type=type_from(lambda params, soft, scores: soft),
        gradient=lambda node, heads: [heads[0], None],
        cpu=_one_hot_of_greatest,
        gpu=_one_hot_of_greatest,
        examples=(Example(Values((2, 3), 0, 2, whole=True), Values((2, 3))),),
    )
)


# fmt: off
@sampler("random", "np", "npx")
def gumbel_softmax(
    F: Front, logits: Any, temperature: Any = 1.0, hard: bool = False, shape: Any = None, dtype: Any = None,
    out: Any = None, *, tau: Any = None, key: Any = None, name: str | None = None, **kwargs: Any,
) -> Any:
    # fmt: on
    """Draw the softmax of (logits + Gumbel noise) / temperature, along the last axis.

    `logits` has shape B + (K,), where -inf masks a class, and the result has shape B + shape + (K,). `temperature`, or
    `tau`, is a number or one value for each row. With `hard` the result is one-hot, an exact draw from softmax(logits),
    and has the soft draw's gradient. See Jang, Gu and Poole, "Categorical reparameterization with Gumbel-softmax"
    (2017).
    """
    dtype = getattr(out, "dtype", "float32") if dtype is None else dtype
    # Taking off the greatest logit keeps the noise from being rounded away, and changes neither softmax nor gradient.
    peak = F.BlockGrad(F.max(logits, axis=-1, keepdims=True))
    precision = "float64" if as_dtype(dtype) == FLOAT64 else "float32"
    temperature = temperature if tau is None else tau
    scores = _step_of(
        "gumbel_softmax", F._gumbel_softmax_scores, logits, peak, temperature, shape, precision, key=key, **kwargs
    )
    softmax = F._softmax_of_scores if precision == "float64" else F.softmax
    if hard:
        return F._straight_through(softmax(scores, dtype=dtype), scores, out=out, name=name)
    return softmax(scores, dtype=dtype, out=out, name=name)
