"""The plain index draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, FLOATS, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, Index, Real, device
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import Apply, ArrayOperand, Checked, Constant, Place, Term, Tiled
from mxsample.engine.registry import Example, Operator, Values, register
from mxsample.engine.resources import RANDOM, TEMP_SPACE
from mxsample.ops.random.categorical import rules
from mxsample.ops.random.categorical.definition import is_usable_total
from mxsample.ops.random.categorical.gradients import PROBABILITIES
from mxsample.ops.random.categorical.rules import on_first_use
from mxsample.ops.random.tickets import key_term

_FEW_CLASSES = 8


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, draws = rules.draws_shape(params, "data", inputs[0], rules.first_known(outputs))
    return [data], [draws] * len(outputs)


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if not node.params.get_prob or heads[1].is_zero:
        return [None]
    return [apply("_backward_sample_categorical", heads[1], node.inputs[0].astype(heads[1].dtype), node.output)]


@device
def _class_at(data: Buffer, first: Index, classes: Index, uniform: Real) -> Index:
    """The draw from the narrow row that starts at `first`, or -1 if the operator's own kernel must look at it."""
    total, is_valid = 0.0, True
    for index in range(classes):
        total += data[first + index]
        is_valid &= data[first + index] >= 0
    running, passed = 0.0, np.int64(0)
    for index in range(classes - 1):
        running += data[first + index]
        passed += running <= uniform * total
    return passed if is_valid & is_usable_total(total) else -1


def _formula(call: Call, data: ArrayOperand, key: ArrayOperand) -> list[Term] | None:
    """On the cpu, for one draw from each row of a few classes. A loop over such rows can then share out its lanes."""
    (rows, classes, draws, _), ctx = rules.sizes_of(call), call.output.ctx
    if call.params.get_prob or draws > 1 or classes > _FEW_CLASSES:
        return None
    if ctx.device_type == "gpu" or data.spec.dtype not in FLOATS:
        return None

    def write(*arguments: Any) -> Any:
        return on_device(ctx, __package__, "serial").write_uniforms(*arguments)

    row = [data.whole(rows), Place(strided([rows], [classes])), Constant(classes, INT64)]
    index = Apply(_class_at, [*row, Tiled(write, [key_term(key)], FLOAT64, 1.0)], INT64)
    checked = Checked([index, Apply("{0} < 0", [index], INT64), index], INT64, lambda *_: ArgumentError("a bad row"))
    return [checked.astype(call.output.dtype)]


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
        formula=_formula,
        routine=on_first_use("serial", "routine_of"),
        examples=(
            Example(PROBABILITIES),
            Example(PROBABILITIES, shape=(3, 2), get_prob=True),
            Example(Values((2, 3, 150)), shape=40, dtype="float32"),
            Example(Values((150,), dtype="float64"), dtype="int64"),
        ),
    )
)
