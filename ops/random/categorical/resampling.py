"""Resampling, as a particle filter needs it: n indices in which each class appears n times its probability on average.

Let `x[i]` be n times the probability of the classes up to `i`, and `u[j]` the `definition.draw_uniform` of a row's
draw `j`. Stratified draw `j` is the first class whose `x` exceeds `j + u[j]`, and systematic draws all use `u[0]`.
Residual draws start with the `whole_copies` of each class, in order. Each later one is the inverse CDF of its `u[j]` by
the fractions that are left over. Douc, Cappé and Moulines, "Comparison of resampling schemes for particle filtering"
(2005), describe all three.
"""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT32, INT64
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import DTypes, Shapes
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import COUNT, Param, Params, dtype_among, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import SLACK
from mxsample.ops.random.categorical.filtered import filtered_shapes
from mxsample.ops.random.categorical.options import NO_OPTIONS
from mxsample.ops.random.front import Front, check_keywords, sampler

METHODS = ("systematic", "stratified", "residual", "multinomial")


@device
def whole_copies(expected: Real) -> Real:
    """The whole part of a class's expected count, which may have been rounded to just below a whole number."""
    return np.floor(expected / SLACK)


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    (data,) = filtered_shapes(params, inputs[0], [])
    return [data], [None if data is None else (*data[:-1], data[-1] if params.n is None else params.n)]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return inputs, [params.dtype]


def independent_draws(call: Call) -> Call | None:
    """The index draw that makes this call, if it is multinomial or empty."""
    if call.params.method != "multinomial" and call.output.size:
        return None
    name, given = ("_sample_filtered", {"is_logits": True}) if call.params.is_logits else ("_sample_categorical", {})
    shape, dtype = call.output.shape[-1], call.output.dtype
    return rules.inner_call(
        name, call, call.inputs, call.outputs, shape=shape, dtype=dtype, weights_name="weights", **given
    )


def _compute(call: Call) -> Kernel:
    if inner := independent_draws(call):
        draw, options = rules.kernel_of(inner), NO_OPTIONS * call.params.is_logits
        return lambda data, *rest: draw(data, *options, *rest)
    if call.output.ndim == 1 and call.output.size > 1:
        rules.check_one_key(call, f"{call.params.method} draws")
    return rules.on_first_use("resampling", "resample", "resampling")(call)


register(
    Operator(
        "_random_resample",
        doc="""Draw `n` class indices from each row, so that a class appears `n` times its probability on average.

        Systematic draws are evenly spaced on the cumulative weights, and stratified ones fall one in each of `n` equal
        parts. Residual ones are the whole copies that are due, and then independent draws for the rest. Multinomial
        ones are all independent. The time is linear in the classes and the draws.
        """,
        inputs=("weights", "logits"),
        select_inputs=lambda params: ["logits" if params.is_logits else "weights"],
        params=(
            rules.IS_LOGITS,
            Param("n", COUNT, None, "The draws from each row. By default, as many as it has classes."),
            Param("method", one_of(*METHODS), METHODS[0]),
            Param("dtype", dtype_among(INT32, INT64), "int32", "The dtype of the indices."),
        ),
        infer_shape=_shape,
        infer_type=_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=True,
        rowwise=rules.has_batch,
        gradient=zero_gradient,
        cpu=_compute,
        gpu=_compute,
        routine=rules.on_first_use("serial", "resampling_routine"),
        examples=(
            Example(Values((3, 20))),
            Example(Values((2, 2, 7)), n=30, method="stratified"),
            Example(logits=Values((2, 70), -2, 2), is_logits=True, n=40, method="residual"),
            Example(Values((2, 9)), n=4, method="multinomial", dtype="int64"),
        ),
    )
)


@sampler("random", "np")
def resample(
    F: Front,
    weights: Any = None,
    n: int | None = None,
    method: str = "systematic",
    *,
    logits: Any = None,
    dtype: Any = None,
    out: Any = None,
    key: Any = None,
    **kwargs: Any,
) -> Any:
    """Draw `n` indices from each row of `weights` or of `logits`, as the resampling step of a particle filter does.

    Classes lie along the last axis, and `n` is their number by default. A class appears `n` times its probability on
    average. `method` says how far its count strays from that:

    - "systematic": by less than 1. The indices are sorted.
    - "stratified": by less than 2. The indices are sorted.
    - "residual": it gets the whole part for sure, and the remaining draws are independent.
    - "multinomial": all draws are independent, as in `categorical`.
    """
    if kwargs:
        check_keywords(resample, kwargs)
    is_logits = rules.is_logits("resample", weights, logits, "weights")
    return F._random_resample(weights, logits, is_logits, n, method, dtype, out, key=key, **kwargs)
