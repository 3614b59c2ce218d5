"""The plain index draw, and its gradient."""

from collections.abc import Sequence

import numpy as np

from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, is_known, merge_shapes
from mxsample.engine.params import Params
from mxsample.engine.registry import Example, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.rules import on_first_use

PROBABILITIES = np.array([[0.125, 0.25, 0.375, 0.25], [0.5, 0.125, 0.125, 0.25]], np.float32)


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, draws = rules.draws_shape(params, "data", inputs[0], rules.first_known(outputs))
    return [data], [draws] * len(outputs)


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if not node.params.get_prob or heads[1].is_zero:
        return [None]
    return [apply("_backward_sample_categorical", heads[1], node.inputs[0].astype(heads[1].dtype), node.output)]


register(
    Operator(
        "_sample_categorical",
        aliases=("sample_categorical", "_npx__random_categorical"),
        doc="""Draw class indices from each row of `data`, which has non-negative weights along its last axis.

        The result has the shape `data.shape[:-1] + shape`, or (1,) if that is empty. A draw is the inverse CDF of a
        53-bit uniform, found through block sums or, for many draws, a guide table (Chen and Asau, "On generating
        random variates from an empirical distribution", 1974).
        """,
        params=rules.DRAW_PARAMS,
        num_outputs=lambda params: 1 + params.get_prob,
        infer_shape=_shape,
        infer_type=rules.draws_type,
        resources=(RANDOM, TEMP_SPACE),
        refuses_late=True,
        rowwise=rules.has_batch,
        gradient=_gradient,
        cpu=on_first_use("cpu.plain", "categorical"),
        gpu=on_first_use("gpu.compute", "categorical"),
        examples=(
            Example(PROBABILITIES),
            Example(PROBABILITIES, shape=(3, 2), get_prob=True),
            Example(Values((2, 3, 150)), shape=40, dtype="float32"),
            Example(Values((150,), dtype="float64"), dtype="int64"),
        ),
    )
)


def _backward_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    draws, data = merge_shapes(inputs[0], inputs[2]), merge_shapes(inputs[1], outputs[0])
    if is_known(data):
        rules.check_draws_shape(draws, data)
    return [draws, data, draws], [data]


register(
    Operator(
        "_backward_sample_categorical",
        doc="""The gradient of the log-probabilities of `draws`: `head / data`, summed over each class's draws.

        That is the derivative along the directions that keep a row's total, so each row must sum to 1.
        """,
        inputs=("head", "data", "draws"),
        infer_shape=_backward_shape,
        infer_type=rules.backward_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=lambda call: call.output.ndim > 1,
        cpu=on_first_use("cpu.backward", "backward_categorical"),
        gpu=on_first_use("gpu.compute", "backward_categorical"),
        examples=(
            Example(Values((2,)), PROBABILITIES, np.array([3, 0], np.int32)),
            Example(Values((2, 5)), PROBABILITIES, Values((2, 5), 0, 4, "int32")),
        ),
    )
)
