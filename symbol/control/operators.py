"""`_foreach`, `_while_loop` and `_cond` in the registry.

A bound graph and `mx.jit` lower them. Their compute function and FGradient, which serve a direct call, do the same.
"""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import UnsupportedError
from mxsample.engine.graph import Entry, Node, variable
from mxsample.engine.params import BOOLEAN, COUNT, INTEGER_TUPLE, Kind, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, get_op, register
from mxsample.engine.resources import RANDOM
from mxsample.symbol.control import lowering  # noqa: F401 (adds the rules)
from mxsample.symbol.control.inference import infer_shape, infer_type
from mxsample.symbol.control.wiring import COND, FOREACH, WHILE_LOOP, graph_of
from mxsample.symbol.plan.differentiate import gradients_of
from mxsample.symbol.plan.graphs import Graph, copied, nodes_of, outputs_of
from mxsample.symbol.plan.loops import changed
from mxsample.symbol.plan.lowering import Pure, lower
from mxsample.symbol.plan.plan import Plan
from mxsample.symbol.plan.simplify import takes_a_ticket


def _graphs(value: Any) -> tuple[Graph, ...]:
    if not all(isinstance(graph, Graph) for graph in value):
        raise TypeError
    return tuple(value)


def _lowered(op: Operator, params: Params, inputs: Sequence[Any], outputs: Sequence[Any]) -> Pure:
    node = Node(op, params, [variable(spec) for spec in inputs], outputs)
    pure = lower(Graph(node.inputs, outputs_of(node)), outputs[0].ctx)
    if pure.writes or pure.draws:
        raise UnsupportedError("its subgraph draws or changes an array in place: bind it, or use mx.jit")
    return pure


def compute_by_lowering(call: Call) -> Kernel:
    keyed = call.op.is_keyed(call.params)
    pure = _lowered(call.op, changed(call.params, keyed=False) if keyed else call.params, call.inputs, call.outputs)
    schedule, count = Plan(pure, (), ()).forward, len(call.inputs) + len(call.outputs)
    checks = [call.backend.empty(entry.shape, entry.dtype) for entry in pure.checks]
    return lambda *arrays: schedule.run(arrays[:count], checks)


def gradient_by_lowering(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    assert node.op is not None
    pure = _lowered(node.op, node.params, [entry.spec for entry in node.inputs], node.specs)
    sources = [inner for inner, outer in zip(pure.inputs, node.inputs, strict=True) if outer.needs_grad]
    found = gradients_of(pure.outputs, [None if head.is_zero else head for head in heads], sources)
    nodes = nodes_of(filter(None, found.values()), pure.key.node.order)
    renaming = copied(nodes, dict(zip(pure.inputs, node.inputs, strict=True)))
    return [(gradient := found.get(entry)) and renaming[gradient] for entry in pure.inputs]


def _places(name: str, doc: str) -> Param:
    return Param(name, INTEGER_TUPLE, (), doc)


def _define(name: str, doc: str, params: Sequence[Param], example: Example) -> None:
    register(
        Operator(
            name,
            doc=f"{doc}\n\nMake one with `sym.contrib.{name[1:]}`.",
            inputs=(),
            variadic=True,
            params=(
                Param("num_args", COUNT, doc="The number of inputs."),
                Param("subgraphs", Kind(_graphs, "a tuple of graphs", "Any"), doc="The graphs that it runs."),
                Param("num_outputs", COUNT.where(bool, "1 or more"), doc="The number of outputs."),
                *params,
            ),
            num_outputs=lambda params: params.num_outputs,
            infer_shape=infer_shape,
            infer_type=infer_type,
            resources=(RANDOM,),
            resources_needed=lambda params: any(takes_a_ticket(n) for graph in params.subgraphs for n in graph.nodes),
            uses_train_mode=True,
            cpu=compute_by_lowering,
            gpu=compute_by_lowering,
            gradient=gradient_by_lowering,
            examples=(example,),
        )
    )


def _example(*outputs: str) -> Graph:
    """A graph for an example, in which each of these operators takes as many of two variables as it needs."""
    variables = [Node(None, name=name, attrs={}).output for name in "ab"]
    ops = map(get_op, outputs)
    return graph_of([Node(op, op.parse({}), variables[: len(op.inputs)], name=op.name, attrs={}).output for op in ops])


_STACKED = Param("num_out_data", COUNT, doc="How many of the first outputs are stacked over the steps.")
_COND_INPUTS = _places("cond_input_locs", "The input for each variable of the condition.")
_ROW = Values((3,))

_define(
    FOREACH,
    "Run a subgraph on each slice of some arrays along their first axis, handing states from one step to the next.",
    (
        _STACKED,
        _places("in_data_locs", "The subgraph's variable for each array that is sliced."),
        _places("in_state_locs", "Its variable for each state."),
        _places("remain_locs", "Its variable for each other input."),
        Param("scalar_slices", BOOLEAN, False, "Whether a slice of a vector has shape (), and not (1,)."),
    ),
    Example(
        Values((4, 3)),
        _ROW,
        subgraphs=(_example("sin", "elemwise_mul"),),
        num_outputs=2,
        num_out_data=1,
        in_data_locs=(0,),
        in_state_locs=(1,),
    ),
)
_define(
    WHILE_LOOP,
    "Run the second subgraph while the first gives true, handing states from one step to the next.",
    (
        _STACKED,
        Param("max_iterations", COUNT, doc="The most steps, and the length of the stacked outputs."),
        _COND_INPUTS,
        _places("func_input_locs", "The input for each variable of the step."),
        _places("func_var_locs", "The step's variable for each state."),
    ),
    Example(
        Values((1,)),
        _ROW,
        subgraphs=(_example("cos"), _example("sin", "tanh")),
        num_outputs=2,
        num_out_data=1,
        max_iterations=3,
        cond_input_locs=(0,),
        func_input_locs=(1,),
        func_var_locs=(0,),
    ),
)
_define(
    COND,
    "Run the second subgraph if the first gives true, and otherwise the third.",
    (
        _COND_INPUTS,
        _places("then_input_locs", "The input for each variable of the second subgraph."),
        _places("else_input_locs", "The input for each variable of the third."),
    ),
    Example(
        Values((1,)),
        _ROW,
        subgraphs=(_example("cos"), _example("sin"), _example("tanh")),
        num_outputs=1,
        cond_input_locs=(0,),
        then_input_locs=(1,),
        else_input_locs=(1,),
    ),
)
