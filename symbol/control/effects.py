"""The operators with which a graph says what a traced function did besides computing its results."""

from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, zeros
from mxsample.engine.inference import Shapes, merge_shapes, same_shape
from mxsample.engine.params import COUNT, Param, Params
from mxsample.engine.registry import Example, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import NUM_ARGS, assign, define, first_only, type_of_inputs
from mxsample.symbol.control.operators import compute_by_lowering, gradient_by_lowering
from mxsample.symbol.plan.differentiate import gradients_of
from mxsample.symbol.plan.lowering import RULES, Lowering


def _as_the_first(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = merge_shapes(inputs[0], outputs[0])
    return [shape, *inputs[1:]], [shape]


define(
    "_after",
    """A copy of the first input. The others are only kept in the graph.

    A draw whose result is not used still moves the generator on, and a check or a change in place must still happen.
    """,
    _as_the_first,
    lambda call: lambda *arrays: assign(arrays[0], arrays[-1]),
    inputs=(),
    variadic=True,
    params=(NUM_ARGS,),
    infer_type=type_of_inputs(0),
    gradient=first_only(lambda node, head: head),
    examples=(Example(Values((2, 3)), Values((4,))),),
)
RULES["_after"] = lambda lowering, node, inputs: inputs[:1]


def _overwrite(target: Array, value: Array, out: Array) -> None:
    out[...] = value
    target[...] = out


def _lower_overwrite(lowering: Lowering, node: Node, inputs: list[Entry]) -> list[Entry]:
    lowering.values[node.inputs[0]] = value = inputs[1].astype(inputs[0].dtype)
    return [value]


define(
    "_overwrite",
    "Copy `value` into `target`, in place, and give a copy of the result.",
    same_shape,
    lambda call: _overwrite,
    inputs=("target", "value"),
    infer_type=type_of_inputs(0),
    mutates=(0,),
    gradient=lambda node, heads: [None, heads[0]],
    examples=(Example(Values((2, 3)), Values((2, 3))),),
)
RULES["_overwrite"] = _lower_overwrite


def _as_the_variables(params: Params, inputs: Any, outputs: Any) -> tuple[Any, Any]:
    if len(inputs) <= 2 * params.num_heads:
        raise ArgumentError(f"it has {len(inputs)} inputs, but {params.num_heads} heads need more")
    return inputs, inputs[2 * params.num_heads :]


def _lower_gradients(lowering: Lowering, node: Node, inputs: list[Entry]) -> list[Entry]:
    count = node.params.num_heads
    found = gradients_of(inputs[:count], inputs[count : 2 * count], inputs[2 * count :])
    return [found.get(entry) or zeros(entry.spec) for entry in inputs[2 * count :]]


define(
    "_gradients",
    """Given [heads, a gradient for each head, variables], the gradient for each variable, through the graph between.

    It is what `autograd.grad` leaves in a traced function. Outside a graph nothing lies between, so it gives zeros.
    """,
    _as_the_variables,
    compute_by_lowering,
    inputs=(),
    variadic=True,
    params=(NUM_ARGS, Param("num_heads", COUNT, doc="The number of heads.")),
    num_outputs=lambda params: max(params.num_args - 2 * params.num_heads, 1),
    infer_type=_as_the_variables,
    gradient=gradient_by_lowering,
    examples=(Example(Values((2,)), Values((2,)), Values((3,)), num_heads=1),),
)
RULES["_gradients"] = _lower_gradients
