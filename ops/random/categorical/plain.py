"""The plain index draw."""

from collections.abc import Sequence

from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes
from mxsample.engine.params import Params
from mxsample.engine.registry import Example, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.gradients import PROBABILITIES
from mxsample.ops.random.categorical.rules import on_first_use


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
        cpu=on_first_use("plain", "categorical"),
        gpu=on_first_use("plain", "categorical"),
        routine=on_first_use("serial", "routine_of"),
        examples=(
            Example(PROBABILITIES),
            Example(PROBABILITIES, shape=(3, 2), get_prob=True),
            Example(Values((2, 3, 150)), shape=40, dtype="float32"),
            Example(Values((150,), dtype="float64"), dtype="int64"),
        ),
    )
)
