"""Count draws: how many of `n` trials fall in each class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import DTypes, PartialShape, Shapes
from mxsample.engine.kernels.devices import exact_list, on_device
from mxsample.engine.params import ARRAY, DTYPE, REAL_TUPLE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, ROW_KEYS, SHARD_KEY, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.random.declare.formulas import likelihood_dtype
from mxsample.ops.random.declare.operators import CTX, GET_PROB
from mxsample.ops.random.discrete.batches import APPENDED, SIZE, draws_shape
from mxsample.ops.random.front import Front, sampler
from mxsample.ops.random.vector.count_density import (
    N,
    P,
    check_has_classes,
    log_probability_gradient,
    probability_kernel,
)
from mxsample.ops.random.vector.count_plan import CountPlan

_ALGORITHM = """The time does not grow with `n`: the trials are divided down a binary tree of the classes by binomial
        variates (Devroye, "Non-uniform random variate generation", 1986, chapter XI)."""


def _output_shapes(params: Params, weights: PartialShape, totals: Shapes, single: tuple[int, ...]) -> Shapes:
    draws = draws_shape(params, *totals, None if weights is None else weights[:-1])
    if draws is None:
        return [None] * (1 + params.get_prob)
    return [(*draws, weights[-1] if weights else None), draws or single][: 1 + params.get_prob]


def _output_types(params: Params, counts: Any, weights: Any) -> DTypes:
    return [counts, None if weights is None else likelihood_dtype([weights])][: 1 + params.get_prob]


def _counter(call: Call, weights: Spec) -> Kernel:
    """`kernel(n, weights, *outputs, stream, temp)`."""
    if call.keying in (ROW_KEYS, SHARD_KEY) and call.output.ndim == 1:
        raise ArgumentError(
            "key must be one key, of shape (2,), since the counts of a single draw depend on each other"
        )
    plan = CountPlan(call, call.params, weights, call.output.shape, call.output.dtype)

    def draw_nothing(n: Any, weights: Array, *rest: Any) -> None:
        plan.check_n(n)
        plan.check_weights(weights)
        plan.check_rows(weights)
        for log_probability in rest[1:-2]:
            log_probability.fill(0)

    if not call.output.size:
        return draw_nothing
    draw = on_device(call.backend.ctx, __package__, "counts").draw_counts(call, plan)
    if not call.params.get_prob:
        return draw
    probability = probability_kernel(call, plan, call.output, call.outputs[1], is_log=True)

    def kernel(n: Any, weights: Array, counts: Array, log_probability: Array, stream: Stream, temp: TempSpace) -> None:
        draw(n, weights, counts, stream, temp)
        probability(n, weights, counts, log_probability)

    return kernel


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    assert node.op is not None
    differentiable = node.params.get_prob and node.specs[0].size and not heads[1].is_zero
    return [
        log_probability_gradient(node.params, heads[1], node.output, entry)
        if differentiable and name in ("p", "data")
        else None
        for name, entry in zip(node.op.input_names(node.params), node.inputs, strict=True)
    ]


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    check_has_classes(params, inputs[-1] if inputs else None)
    *totals, weights = inputs
    if totals == [None] and weights is not None:  # As in MXNet, an `n` of unknown shape has one total for each row.
        totals = [weights[:-1]]
    return [*totals, weights], _output_shapes(params, weights, totals, (1,))


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inputs = [inputs[-1] if dtype is None else dtype for dtype in inputs]
    follows = inputs[0] if params.n is ARRAY else FLOAT32
    dtype = params.dtype or (None if follows is None else likelihood_dtype([follows]))
    return inputs, _output_types(params, dtype, inputs[-1] if inputs else None)


def _compute(call: Call) -> Kernel:
    return _counter(call, call.inputs[-1])


_COMMON: dict[str, Any] = {
    "num_outputs": lambda params: 1 + params.get_prob,
    "refuses_late": True,
    "gradient": _gradient,
}

register(
    Operator(
        "_sample_multinomial",
        aliases=("sample_multinomial", "_npx__random_multinomial"),
        doc=f"""Share `n` trials among the classes of each row of `p`, which is divided by its own total.

        The result has the shape `batch + shape + (classes,)`, where `n` and `p.shape[:-1]` broadcast to the batch.
        {_ALGORITHM}
        """,
        inputs=(),
        params=(
            N,
            P,
            APPENDED,
            CTX,
            Param("dtype", DTYPE, None, "The dtype of the counts: by default that of a floating `n`, or float32."),
            GET_PROB,
        ),
        infer_shape=_shape,
        infer_type=_type,
        resources=(PARALLEL_RANDOM, TEMP_SPACE),
        cpu=_compute,
        gpu=_compute,
        examples=(
            Example(n=np.array([5, 700], np.float32), p=Values((2, 3))),
            Example(n=100, p=Values((2, 5)), shape=3, get_prob=True),
        ),
        **_COMMON,
    )
)


def _numpy_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    weights, *totals = inputs if params.pvals is None else [(len(params.pvals),), *inputs]
    if weights == ():
        raise ArgumentError("pvals has no axes, but must have the classes along its last")
    return inputs, _output_shapes(params, weights, totals, ())


def _numpy_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return inputs, _output_types(params, params.dtype or INT64, inputs[0] if params.pvals is None else FLOAT64)


def _numpy_compute(call: Call) -> Kernel:
    if call.params.pvals is None:
        count = _counter(call, call.inputs[0])
        return lambda weights, n, *rest: count(n, weights, *rest)
    pvals = call.backend.from_host(np.array(call.params.pvals, FLOAT64))
    count = _counter(call, spec_of(pvals.shape, FLOAT64, call.backend.ctx))
    return lambda n, *rest: count(n, pvals, *rest)


register(
    Operator(
        "_npi_multinomial",
        doc=f"""Share `n` trials among classes, by NumPy's rule: the last class gets what a row lacks of 1.

        The probabilities are the list `pvals`, or the last axis of `data`. A total within 1e-5 of 1 (float16: 1e-2)
        is rescaled, and a greater one is refused. The result has the shape `size + (classes,)`.
        {_ALGORITHM}
        """,
        select_inputs=lambda params: ("data",) if params.pvals is None else (),
        params=(
            N,
            Param("pvals", REAL_TUPLE, None, "The probabilities, if they are not an input."),
            SIZE,
            CTX,
            Param("dtype", DTYPE, None, "The dtype of the counts, by default int64."),
            GET_PROB,
        ),
        infer_shape=_numpy_shape,
        infer_type=_numpy_type,
        resources=(RANDOM, TEMP_SPACE),
        cpu=_numpy_compute,
        gpu=_numpy_compute,
        examples=(
            Example(n=50, pvals=(0.25, 0.25, 0.125), size=(4, 2)),
            Example(Values((2, 3), 0.1, 0.3), n=np.array([5, 700], np.float32), dtype="float32", get_prob=True),
        ),
        **_COMMON,
    )
)


@sampler("npx", name="multinomial")
def npx_multinomial(
    F: Front,
    n: Any,
    p: Any,
    shape: Any = None,
    ctx: Any = None,
    dtype: Any = None,
    out: Any = None,
    name: str | None = None,
    **kwargs: Any,
) -> Any:
    """Share `n` trials among the classes of each row of weights `p`, as `nd.random.multinomial(n, p)` does."""
    return F._npx__random_multinomial(n, p, shape, ctx, dtype, out=out, name=name, **kwargs)


@sampler("np", name="multinomial")
def np_multinomial(F: Front, n: Any, pvals: Any, size: Any = None, *, key: Any = None, **kwargs: Any) -> Any:
    """Share `n` trials among classes with the probabilities `pvals`, as int64 counts of shape `size + (classes,)`.

    The last class gets what a row lacks of 1. `n` and the rows of `pvals` may be batches, which broadcast to `size`.
    `get_prob=True` adds the log-probability of each draw.
    """
    pvals = exact_list(pvals)
    if F.symbolic and isinstance(pvals, np.ndarray) and pvals.ndim == 1:
        return F._npi_multinomial(None, n, pvals, size, key=key, **kwargs)
    return F._npi_multinomial(pvals, n, None, size, key=key, **kwargs)
