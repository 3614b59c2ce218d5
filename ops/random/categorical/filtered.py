"""Index draws from logits, with a temperature, with filters or without replacement, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, PartialShape, Shapes, is_known, merge_shapes
from mxsample.engine.params import BOOLEAN, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, Kernel, Operator, Values, register
from mxsample.engine.resources import ONE_KEY, RANDOM, TEMP_SPACE, TICKET
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import SUMMARY_SIZE
from mxsample.ops.random.categorical.options import (
    MOST_CLASSES,
    OPTIONS,
    TEMPERATURE,
    aligned_shape,
    is_rowwise,
    option_shapes,
)
from mxsample.ops.random.categorical.rules import on_first_use

IS_LOGITS = Param("is_logits", BOOLEAN, False, "Whether `data` holds logits, and not weights.")
REPLACE = Param("replace", BOOLEAN, True, "Whether a class may be drawn more than once.")
FILTER_PARAMS = (IS_LOGITS, *(option.param for option in OPTIONS))

# No two are close, and no sum of them is close to a threshold of the examples: finite differences keep the kept set.
VALUES = np.array([[0.5, 2.0, 1.25, 0.25, 1.5], [1.75, 0.375, 0.75, 2.5, 1.0]], np.float32)


def _check_classes(params: Params, data: PartialShape) -> None:
    if data is not None:
        name = rules.data_name(params)
        rules.check_classes(name, data)
        if (data[-1] or 0) > MOST_CLASSES:
            raise ArgumentError(f"{name} has {data[-1]} classes, and the limit is {MOST_CLASSES}")


def _with_default_options(inputs: DTypes, real: Any) -> DTypes:
    return [inputs[0], *(real if dtype is None else dtype for dtype in inputs[1:])]


def check_distinct_draws(draws: int, classes: int) -> None:
    if draws > classes:
        raise ArgumentError(f"{draws} draws with replace=False need at least as many classes, but there are {classes}")


def check_one_key(call: Call) -> None:
    if call.keying not in (TICKET, ONE_KEY):
        raise ArgumentError("key must be one key, of shape (2,), since draws with replace=False depend on each other")


def _draws_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, draws = rules.draws_shape(params, rules.data_name(params), inputs[0], rules.first_known(outputs[:2]))
    _check_classes(params, data)
    if not params.replace and data is not None and data[-1] is not None:
        check_distinct_draws(math.prod(params.shape), data[-1])
    summary = None if data is None else (*data[:-1], SUMMARY_SIZE)
    return [data, *option_shapes(params, data, inputs[1:])], [draws, draws, summary][: len(outputs)]


def _draws_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inputs, outputs = rules.draws_type(params, inputs, outputs)
    return _with_default_options(inputs, inputs[0]), outputs


def _draws_on(module: str) -> Compute:
    def compute(call: Call) -> Kernel:
        if not call.params.replace and call.inputs[0].ndim == 1 and call.output.size > 1:
            check_one_key(call)
        return on_first_use(module, "sample_filtered")(call)

    return compute


def _for_inputs(node: Node, data: Entry, by_row: Entry) -> list[Entry | None]:
    """A gradient for each input, from that of the data and that of each row's temperature. Filters have none."""
    gradients: list[Entry | None] = [data, *[None] * (len(node.inputs) - 1)]
    temperature = node.argument("temperature")
    if isinstance(temperature, Entry) and temperature.needs_grad:
        shape = aligned_shape(temperature.shape, data.shape[:-1])
        gradients[1] = apply("_sum_to", by_row, shape=(*shape, 1)).reshape(temperature.shape)
    return gradients


def _draws_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if not node.params.get_prob or heads[1].is_zero:
        return [None] * len(node.inputs)
    draws, _, summary = node.outputs
    gradients = apply(
        "_backward_sample_filtered", heads[1], node.inputs[0].astype(heads[1].dtype), draws, summary,
        is_logits=node.params.is_logits, temperature=node.argument("temperature"), replace=node.params.replace,
    )  # fmt: skip
    return _for_inputs(node, *gradients)


register(
    Operator(
        "_sample_filtered",
        doc="""Draw class indices from each row of weights or logits, after a temperature and filters.

        The result has the shape `data.shape[:-1] + shape`, or (1,) if that is empty. The kept classes are those of a
        stable sort, found by selection (Hoare, "Algorithm 65: Find", 1961). A draw with replacement is the inverse CDF
        of a 53-bit uniform. Draws without it are the winners of an exponential race (Efraimidis and Spirakis,
        "Weighted random sampling with a reservoir", 2006).
        """,
        params=(*FILTER_PARAMS, REPLACE, *rules.DRAW_PARAMS),
        num_outputs=lambda params: 3 if params.get_prob else 1,
        num_hidden_outputs=lambda params: int(params.get_prob),
        infer_shape=_draws_shape,
        infer_type=_draws_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=True,
        rowwise=is_rowwise,
        gradient=_draws_gradient,
        cpu=_draws_on("cpu.filtered"),
        gpu=_draws_on("gpu.compute"),
        examples=(
            Example(Values((3, 150), -3, 3), is_logits=True, temperature=0.8, shape=4),
            Example(VALUES, is_logits=True, temperature=Values((2,), 0.9, 1.1), top_k=3, shape=2, get_prob=True),
            Example(VALUES, top_p=0.7, min_p=0.1, shape=(2, 3), get_prob=True, dtype="int64"),
            Example(VALUES, is_logits=True, replace=False, shape=3, get_prob=True),
        ),
    )
)


def _backward_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    draws, data = merge_shapes(inputs[0], inputs[2]), merge_shapes(inputs[1], outputs[0])
    if not is_known(data):
        return [draws, data, draws, *inputs[3:]], [data, outputs[1]]
    rules.check_draws_shape(draws, data)
    batch = data[:-1]
    return [draws, data, draws, (*batch, SUMMARY_SIZE), *option_shapes(params, data, inputs[4:])], [data, (*batch, 1)]


def _backward_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inputs, (real,) = rules.backward_type(params, inputs, outputs)
    return [*inputs[:3], *_with_default_options([FLOAT64, *inputs[4:]], real)], [real, FLOAT64]


register(
    Operator(
        "_backward_sample_filtered",
        doc="""The gradient of the log-probabilities of `_sample_filtered`, with the kept classes held fixed.

        `summary` is that operator's hidden output. The results are the gradients of `data` and of each row's
        temperature, which is 0 unless that is an array. Only kept classes have a gradient.
        """,
        inputs=("head", "data", "draws", "summary"),
        params=(IS_LOGITS, TEMPERATURE.param, REPLACE),
        num_outputs=2,
        infer_shape=_backward_shape,
        infer_type=_backward_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=is_rowwise,
        cpu=on_first_use("cpu.backward", "backward_filtered"),
        gpu=on_first_use("gpu.compute", "backward_filtered"),
        examples=(
            Example(
                Values((2, 2)),
                VALUES,
                np.array([[1, 2], [3, 3]], np.int32),
                np.array([[1.25, 2, 2, 2.375], [0, -1, 2.5, 2.55]]),
            ),
        ),
    )
)


def _probs_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    _check_classes(params, data)
    return [data, *option_shapes(params, data, inputs[1:])], [data]


def _probs_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    data = outputs[0] if inputs[0] is None else inputs[0]
    return _with_default_options([data, *inputs[1:]], data), [None if data is None else rules.probability_dtype(data)]


def _one_for_zero(entry: Entry) -> Entry:
    return entry + apply("_equal_scalar", entry, scalar=0)


def _probs_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    def row_sums(entry: Entry) -> Entry:
        return apply("sum", entry, axis=-1, keepdims=True)

    data, probs, temperature = node.inputs[0], node.output, node.argument("temperature")
    gradient = probs * (heads[0] - row_sums(heads[0] * probs))
    # Where a temperature, a weight or a probability is 0, so is the gradient by now, and any divisor serves.
    if isinstance(temperature, Entry):
        gradient /= _one_for_zero(temperature.reshape((*aligned_shape(temperature.shape, data.shape[:-1]), 1)))
    elif temperature:
        gradient /= temperature
    by_row = -row_sums(gradient * apply("log", _one_for_zero(probs)))
    return _for_inputs(node, gradient if node.params.is_logits else gradient / _one_for_zero(data), by_row)


register(
    Operator(
        "_filter_probs",
        doc="The probabilities from which `_sample_filtered` draws. A class that is not kept has 0.",
        params=FILTER_PARAMS,
        infer_shape=_probs_shape,
        infer_type=_probs_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=is_rowwise,
        gradient=_probs_gradient,
        cpu=on_first_use("cpu.filtered", "filter_probs"),
        gpu=on_first_use("gpu.compute", "filter_probs"),
        examples=(
            Example(VALUES, is_logits=True, temperature=Values((2,), 0.9, 1.1), top_k=3),
            Example(VALUES, temperature=0.5, top_p=0.7, min_p=0.1),
        ),
    )
)
