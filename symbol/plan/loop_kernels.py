"""From a loop's node to the statements of a kernel that runs all its steps."""

from collections import defaultdict
from dataclasses import replace

from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import prepare, values_of
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.loops import LoopKernel, RoutineCall, Statement
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.terms import ArrayOperand, Name, NumberOperand, Term
from mxsample.engine.registry import find_op
from mxsample.symbol.plan.graphs import Renaming, operator_of, outputs_of
from mxsample.symbol.plan.grouping import Group, grouped
from mxsample.symbol.plan.loops import Loop
from mxsample.symbol.plan.simplify import find_views

_MOST_STATEMENTS = 40


def _routine_call(node: Node, owners: Renaming) -> RoutineCall | None:
    op, params = node.op, node.params
    if op is None or find_op(operator_of(node)) is not op or node.specs[0].ctx.device_type == "gpu":
        return None
    try:
        prepared = prepare(op, params, [entry.spec for entry in node.inputs], node.specs)
    except MXNetError:
        return None
    routine = (
        op.routine(replace(prepared.call, params=params)) if op.routine else getattr(prepared.kernel, "routine", None)
    )
    if routine is None or (prepared.draws and not (prepared.keyed and node.inputs[-1].shape == (2,))):
        return None
    inputs = owners.all(node.inputs)
    arguments = prepared.arrange(inputs, list(map(NumberOperand, values_of(op, params))))
    return RoutineCall(routine, arguments, outputs_of(node), inputs[-1] if prepared.draws else None)


def loop_of(node: Node) -> LoopKernel | None:
    """None if a step needs an operator that kernels cannot call, or would be better left to the threads."""
    loop = Loop(node)
    nodes, owners = loop.body.nodes, find_views(loop.body.nodes)
    entries = [*loop.body.inputs, *(entry for inner in nodes for entry in outputs_of(inner))]
    if not loop.params.length or not all(entry.spec.size for entry in entries):
        return None
    statements: list[Statement] = []
    for item in grouped(nodes, loop.body.outputs, owners):
        statement = item.region() if isinstance(item, Group) else _routine_call(item, owners)
        if statement is None or len(statements) == _MOST_STATEMENTS:
            return None
        statements.append(statement)

    # A step's output is written straight into its stack if it can be. Other results are copied at the end of the step,
    # those of one size together, so that states may trade places.
    specs: dict[Name, object] = {entry: entry.spec for entry in entries}
    copies: dict[int, dict[Name, Term]] = defaultdict(dict)
    stacked: list[Name] = []

    def copy(target: Name, source: Entry) -> None:
        operand = ArrayOperand(source, source.spec, source.shape)
        copies[source.spec.size][target] = operand.at(strided([source.spec.size], [1]))

    for place, entry in enumerate(owners.all(loop.step_outputs)):
        is_direct = entry.node.op is not None and entry not in stacked
        stacked.append(entry if is_direct else ("output", place))
        if not is_direct:
            specs[stacked[-1]] = entry.spec
            copy(stacked[-1], entry)
    for state, new in zip(loop.states, owners.all(loop.new_states), strict=True):
        if new != state:
            copy(state, new)
    statements += [Region(size, results) for size, results in copies.items()]
    kernel = LoopKernel(
        statements,
        specs,
        slices=loop.slices,
        states=loop.states,
        captured=loop.captured,
        stacked=stacked,
        length=loop.params.length,
        reverse=loop.params.reverse,
        stops_early=loop.stops_early,
    )
    return kernel if kernel.pays(node.specs[0].ctx) else None
