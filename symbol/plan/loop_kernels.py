"""From a loop's node to the statements of a kernel that runs all its steps."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import prepare, values_of
from mxsample.engine.regions.loops import Branch, LoopKernel, Repeat, RoutineCall, Statement
from mxsample.engine.regions.region import Region, count_buffers
from mxsample.engine.regions.terms import ArrayOperand, Name, NumberOperand, Term
from mxsample.engine.registry import find_op
from mxsample.engine.spec import Spec
from mxsample.symbol.plan.graphs import Graph, Renaming, operator_of, outputs_of
from mxsample.symbol.plan.grouping import Group, expanded, grouped
from mxsample.symbol.plan.loop_draws import DRAW_FROM_TABLE, table_routine, with_draws_from_tables
from mxsample.symbol.plan.loops import BRANCH, LOOPS, Loop, padded_stacks, split
from mxsample.symbol.plan.simplify import find_views

_MOST_STATEMENTS, _MOST_BUFFERS = 40, 96
_LONGEST_INNER_LOOP = 100_000
"""Ctrl-C is noticed only between the steps of the outer loop."""


def _routine_call(node: Node, owners: Renaming) -> RoutineCall | None:
    op, params = node.op, node.params
    if op is DRAW_FROM_TABLE:
        *arguments, key = owners.all(node.inputs)
        return RoutineCall(table_routine(node), arguments, [node.output], key)
    if op is None or find_op(operator_of(node)) is not op or node.specs[0].ctx.device_type == "gpu":
        return None
    try:
        prepared = prepare(op, params, [entry.spec for entry in node.inputs], node.specs)
    except MXNetError:
        return None
    if op.routine is not None:
        routine = op.routine(replace(prepared.call, params=params))
    else:
        routine = prepared.kernel.routine() if hasattr(prepared.kernel, "routine") else None
    if routine is None or (prepared.draws and not (prepared.keyed and node.inputs[-1].shape == (2,))):
        return None
    inputs = owners.all(node.inputs)
    arguments = prepared.arrange(inputs, list(map(NumberOperand, values_of(op, params))))
    return RoutineCall(routine, arguments, outputs_of(node), inputs[-1] if prepared.draws else None)


def _copies(sources: Mapping[Name, Entry]) -> list[Statement]:
    """Arrays of one size are copied together, so that they may trade places."""
    by_size: dict[int, dict[Name, Term]] = defaultdict(dict)
    for target, source in sources.items():
        by_size[source.spec.size][target] = ArrayOperand(source, source.spec, source.shape).in_order()
    return [Region(size, results) for size, results in by_size.items()]


def _statements(
    graph: Graph, specs: dict[Name, Spec], outer: Iterable[tuple[Entry, Entry]] = ()
) -> tuple[list[Statement], list[Entry]] | None:
    """What computes a graph, and the owner of each output. The specs of its arrays are added to `specs`.

    `outer` has the owner of each input that is an array from around the graph.
    """
    nodes, outputs = expanded(graph.nodes, graph.outputs)
    owners = find_views(nodes, outer)
    specs |= {entry: entry.spec for entry in (*graph.inputs, *(e for node in nodes for e in outputs_of(node)))}
    statements: list[Statement] = []
    for item in grouped(nodes, outputs, owners):
        if isinstance(item, Group):
            found: list[Statement] = [item.region()]
        elif operator_of(item) in LOOPS:
            found = _inner_loop(item, owners, specs)
        else:
            one = _branch(item, owners, specs) if operator_of(item) == BRANCH else _routine_call(item, owners)
            found = [one] if one else []
        if not found or len(statements) >= _MOST_STATEMENTS:
            return None
        statements += found
    return statements, owners.all(outputs)


def _branch(node: Node, owners: Renaming, specs: dict[Name, Spec]) -> Branch | None:
    predicate, *outer = owners.all(node.inputs)
    ways = []
    for way in node.params.branches:
        found = _statements(way, specs, zip(way.inputs, outer, strict=True))
        if found is None:
            return None
        ways.append([*found[0], *_copies(dict(zip(outputs_of(node), found[1], strict=True)))])
    return Branch(predicate, *ways)


def _inner_loop(node: Node, owners: Renaming, specs: dict[Name, Spec]) -> list[Statement]:
    """There are none if it cannot run inside a kernel."""
    loop = Loop(node)
    stacks, finals = split(outputs_of(node), len(loop.step_outputs))
    found = _statements(loop.body, specs, zip(loop.captured, owners.all(loop.outer), strict=True))
    if found is None or (loop.stops_early and stacks) or loop.params.length > _LONGEST_INNER_LOOP:
        return []
    outputs, new_states = split(found[1], len(stacks))
    slices: dict[Name, Name] = dict(zip(loop.slices, owners.all(loop.data), strict=True))
    copies: dict[Name, Entry] = {old: new for old, new in zip(loop.states, new_states, strict=True) if new != old}
    for stack, entry in zip(stacks, outputs, strict=True):
        slices["slice", stack], specs["slice", stack], copies["slice", stack] = stack, entry.spec, entry
    goes_on = loop.states[0] if loop.stops_early else None
    return [
        *_copies(dict(zip(loop.states, owners.all(loop.initial), strict=True))),
        Repeat([*found[0], *_copies(copies)], loop.params.length, loop.params.reverse, slices, goes_on),
        *_copies(dict(zip(finals, loop.states, strict=True))),
    ]


def loop_of(node: Node) -> LoopKernel | None:
    """None if a step needs an operator that kernels cannot call, or would be better left to the threads."""
    loop = Loop(node)
    specs: dict[Name, Spec] = {}
    found = _statements(with_draws_from_tables(loop), specs)
    if (
        found is None
        or not loop.body.outputs
        or not loop.params.length
        or not all(spec.size for spec in specs.values())
    ):
        return None
    statements, (outputs, new_states) = found[0], split(found[1], len(loop.step_outputs))

    # A step's output is written straight into its stack if it can be. Other results are copied at the end of the step.
    # A routine may use its output as scratch memory, so threads must not share that.
    generated = {name for each in statements if isinstance(each, Region) for name in each.results}
    stacked: list[Name] = []
    copies: dict[Name, Entry] = {old: new for old, new in zip(loop.states, new_states, strict=True) if new != old}
    for place, entry in enumerate(outputs):
        is_direct = entry in generated and entry not in stacked
        stacked.append(entry if is_direct else ("output", place))
        if not is_direct:
            specs[stacked[-1]], copies[stacked[-1]] = entry.spec, entry
    kernel = LoopKernel(
        [*statements, *_copies(copies)],
        specs,
        slices=loop.slices,
        states=loop.states,
        captured=loop.captured,
        stacked=stacked,
        length=loop.params.length,
        reverse=loop.params.reverse,
        stops_early=loop.stops_early,
        padded=padded_stacks(loop.params) if loop.stops_early else (),
    )
    buffers = sum(count_buffers(each.terms) for each in kernel.work if isinstance(each, Region))
    return (
        kernel
        if buffers <= _MOST_BUFFERS and len(kernel.work) <= 2 * _MOST_STATEMENTS and kernel.pays(node.specs[0].ctx)
        else None
    )
