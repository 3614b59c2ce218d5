"""Index draws from logits, with a temperature, with filters or without replacement."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, PartialShape, Shapes, merge_shapes
from mxsample.engine.params import BOOLEAN, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import SUMMARY_SIZE
from mxsample.ops.random.categorical.masking import EXAMPLE_BITMASK, masked_entry, rows_type
from mxsample.ops.random.categorical.options import (
    BITMASK,
    MOST_CLASSES,
    OPTIONS,
    aligned_shape,
    is_rowwise,
    option_shapes,
    option_types,
)
from mxsample.ops.random.categorical.rules import IS_LOGITS, REPLACE, on_first_use

FILTER_PARAMS = (IS_LOGITS, *(option.param for option in OPTIONS), BITMASK)
_GET_RAW_PROB = Param(
    "get_raw_prob", BOOLEAN, False,
    "Whether a last output gives each draw's log-probability before the temperature, the bitmask and the filters.",
)  # fmt: skip

# No two are close, and no sum of them is close to a threshold of the examples: finite differences keep the kept set.
VALUES = np.array([[0.5, 2.0, 1.25, 0.25, 1.5], [1.75, 0.375, 0.75, 2.5, 1.0]], np.float32)


def filtered_shapes(params: Params, data: PartialShape, options: Shapes) -> list[PartialShape]:
    """The shapes of the data, and of the arrays among the FILTER_PARAMS."""
    if data is not None:
        name = rules.data_name(params, masked=False)
        rules.check_classes(name, data)
        if (data[-1] or 0) > MOST_CLASSES:
            raise ArgumentError(f"{name} has {data[-1]} classes, and the limit is {MOST_CLASSES}")
    return [data, *option_shapes(params, data, options)]


def _count_logs(params: Params) -> int:
    return params.get_prob + params.get_raw_prob


def _draws_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    logs, name = _count_logs(params), rules.data_name(params, masked=False)
    data, draws = rules.draws_shape(params, name, inputs[0], rules.first_known(outputs[: 1 + logs]))
    if not params.replace and data is not None and data[-1] is not None:
        rules.check_distinct_draws(math.prod(params.shape), data[-1])
    summary = None if data is None else (*data[:-1], SUMMARY_SIZE)
    return filtered_shapes(params, data, inputs[1:]), [draws] * (1 + logs) + [summary] * logs


def _draws_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    (data, *options), outputs = rules.draws_type(params, inputs, outputs)
    return [data, *option_types(params, data, options)], outputs


def _draws(call: Call) -> Kernel:
    if not call.params.replace and call.inputs[0].ndim == 1 and call.output.size > 1:
        rules.check_one_key(call)
    return on_first_use("filtered", "sample_filtered")(call)


def _for_inputs(node: Node, data: Entry, by_row: Entry) -> list[Entry | None]:
    """A gradient for each input, from that of the data and that of each row's temperature. Filters have none."""
    gradients: list[Entry | None] = [data, *[None] * (len(node.inputs) - 1)]
    temperature = node.argument("temperature")
    if isinstance(temperature, Entry) and temperature.needs_grad:
        shape = aligned_shape(temperature.shape, data.shape[:-1])
        gradients[1] = apply("_sum_to", by_row, shape=(*shape, 1)).reshape(temperature.shape)
    return gradients


def _draws_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    params, data, logs = node.params, node.inputs[0], _count_logs(node.params)

    def backward(output: int, rows: Entry, **options: Any) -> list[Entry]:
        arrays = heads[output], rows.astype(heads[output].dtype), node.output, node.outputs[output + logs]
        return apply("_backward_sample_filtered", *arrays, is_logits=params.is_logits, **options)

    gradients: list[Entry | None] = [None] * len(node.inputs)
    if params.get_prob and not heads[1].is_zero:
        options = {"temperature": node.argument("temperature"), "replace": params.replace}
        gradients = _for_inputs(node, *backward(1, masked_entry(node, data), **options))
    if params.get_raw_prob and not heads[logs].is_zero and data.needs_grad:
        raw = backward(logs, data)[0]
        gradients[0] = raw if gradients[0] is None else gradients[0] + raw
    return gradients


register(
    Operator(
        "_sample_filtered",
        doc="""Draw class indices from each row of weights or logits, after a temperature and filters.

        The result has the shape `data.shape[:-1] + shape`, or (1,) if that is empty. The kept classes are those of a
        stable sort, found by selection (Hoare, "Algorithm 65: Find", 1961). A draw with replacement is the inverse CDF
        of a 53-bit uniform. Draws without it are the winners of an exponential race (Efraimidis and Spirakis,
        "Weighted random sampling with a reservoir", 2006).
        """,
        inputs=("data", "logits"),
        select_inputs=rules.data_or_logits,
        bfloat16_inputs=("logits",),
        params=(*FILTER_PARAMS, REPLACE, *rules.DRAW_PARAMS, _GET_RAW_PROB),
        num_outputs=lambda params: 1 + 2 * _count_logs(params),
        num_hidden_outputs=_count_logs,
        infer_shape=_draws_shape,
        infer_type=_draws_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=True,
        rowwise=is_rowwise,
        gradient=_draws_gradient,
        cpu=_draws,
        gpu=_draws,
        routine=on_first_use("serial", "routine_of"),
        examples=(
            Example(logits=Values((3, 150), -3, 3), is_logits=True, temperature=0.8, shape=4),
            Example(logits=VALUES, is_logits=True, temperature=Values((2,), 0.9, 1.1), top_k=3, shape=2, get_prob=True),
            Example(VALUES, top_p=0.7, min_p=0.1, shape=(2, 3), get_prob=True, dtype="int64"),
            Example(logits=VALUES, is_logits=True, replace=False, shape=3, get_prob=True),
            Example(logits=VALUES, is_logits=True, bitmask=EXAMPLE_BITMASK, top_k=3, get_prob=True, get_raw_prob=True),
        ),
    )
)


def _probs_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], outputs[0])
    return filtered_shapes(params, data, inputs[1:]), [data]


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
    return _for_inputs(
        node, gradient if node.params.is_logits else gradient / _one_for_zero(masked_entry(node, data)), by_row
    )


register(
    Operator(
        "_filter_probs",
        doc="The probabilities from which `_sample_filtered` draws. A class that is not kept has 0.",
        inputs=("data", "logits"),
        select_inputs=rules.data_or_logits,
        bfloat16_inputs=("logits",),
        params=FILTER_PARAMS,
        infer_shape=_probs_shape,
        infer_type=rows_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=is_rowwise,
        gradient=_probs_gradient,
        cpu=on_first_use("filtered", "filter_probs"),
        gpu=on_first_use("filtered", "filter_probs"),
        examples=(
            Example(logits=VALUES, is_logits=True, temperature=Values((2,), 0.9, 1.1), top_k=3),
            Example(VALUES, temperature=0.5, top_p=0.7, min_p=0.1),
        ),
    )
)
