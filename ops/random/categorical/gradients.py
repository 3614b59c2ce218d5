"""The operators that give the gradients of the index draws' log-probabilities."""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.inference import DTypes, Shapes, is_known, merge_shapes
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, Kernel, Operator, Values, register
from mxsample.engine.resources import TEMP_SPACE
from mxsample.ops.random.categorical import curvature, rules
from mxsample.ops.random.categorical.definition import INFINITY, SUMMARY_SIZE
from mxsample.ops.random.categorical.options import TEMPERATURE, is_rowwise, option_shapes, option_types

PROBABILITIES = np.array([[0.125, 0.25, 0.375, 0.25], [0.5, 0.125, 0.125, 0.25]], np.float32)


@device
def _is_finite(position: Index, gradient: Buffer, data: Buffer) -> tuple[bool, Any]:
    return abs(gradient[position]) != INFINITY, np.float64(data[position])


def _refusing_overflow(function: str) -> Compute:
    """The gradient by a weight is divided by it, which float16 often cannot hold, though that by its logit is small."""

    def compute(call: Call) -> Kernel:
        kernel, spec = rules.on_first_use("backward", function)(call), call.output
        if spec.dtype != FLOAT16 or getattr(call.params, "is_logits", False) or not spec.size:
            return kernel

        def explain(position: int, value: float) -> ArgumentError:
            advice = "large enough for its gradient to fit float16: pass logits=, or float32 weights"
            return bad_element("data", spec.shape, position, str(np.float16(value)), advice)

        check = for_each(call, _is_finite, spec.size, 0.2, BufferOf(FLOAT16), BufferOf(FLOAT16), explain=explain)

        def checked(*arguments: Any) -> None:
            kernel(*arguments)
            check(arguments[-1 - len(call.outputs)], arguments[1])

        return checked

    return compute


def _plain_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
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
        infer_shape=_plain_shape,
        infer_type=rules.backward_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=lambda call: call.output.ndim > 1,
        gradient=curvature.of_plain_gradient,
        cpu=_refusing_overflow("backward_categorical"),
        gpu=_refusing_overflow("backward_categorical"),
        examples=(
            Example(Values((2,)), PROBABILITIES, np.array([3, 0], np.int32)),
            Example(Values((2, 5)), PROBABILITIES, Values((2, 5), 0, 4, "int32")),
        ),
    )
)


def _filtered_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    draws, data = merge_shapes(inputs[0], inputs[2]), merge_shapes(inputs[1], outputs[0])
    if not is_known(data):
        return [draws, data, draws, *inputs[3:]], [data, outputs[1]]
    rules.check_draws_shape(draws, data)
    batch = data[:-1]
    return [draws, data, draws, (*batch, SUMMARY_SIZE), *option_shapes(params, data, inputs[4:])], [data, (*batch, 1)]


def _filtered_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inputs, (real,) = rules.backward_type(params, inputs, outputs)
    return [*inputs[:3], FLOAT64, *option_types(params, real, inputs[4:])], [real, FLOAT64]


register(
    Operator(
        "_backward_sample_filtered",
        doc="""The gradient of the log-probabilities of `_sample_filtered`, with the kept classes held fixed.

        `summary` is that operator's hidden output. The results are the gradients of `data` and of each row's
        temperature, which is 0 unless that is an array. Only kept classes have a gradient.
        """,
        inputs=("head", "data", "draws", "summary"),
        params=(rules.IS_LOGITS, TEMPERATURE.param, rules.REPLACE),
        num_outputs=2,
        infer_shape=_filtered_shape,
        infer_type=_filtered_type,
        resources=(TEMP_SPACE,),
        refuses_late=True,
        rowwise=is_rowwise,
        gradient=curvature.of_filtered_gradient,
        cpu=_refusing_overflow("backward_filtered"),
        gpu=_refusing_overflow("backward_filtered"),
        examples=(
            # Whole numbers, which finite differences hold fixed: the summary is right for this data alone.
            Example(
                Values((2, 2)),
                np.array([[1, 4, 2, 1, 2], [2, 1, 1, 4, 0]], np.float32),
                np.array([[1, 2], [3, 3]], np.int32),
                np.array([[2.0, 4, 4, 2], [0, -1, 4, 2]]),
            ),
        ),
    )
)
