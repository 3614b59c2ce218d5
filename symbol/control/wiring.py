"""How the inputs of `_foreach`, `_while_loop` and `_cond` reach the variables of their subgraphs, in MXNet's layout.

A subgraph's variables are numbered depth first. `_foreach` takes [data, states, the rest], and its `*_locs` say which
variable each input feeds. The other two say for each variable which input feeds it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.engine.params import Params
from mxsample.engine.registry import get_op
from mxsample.symbol.nodes import output_name, subgraphs_of
from mxsample.symbol.plan.graphs import Graph, nodes_of

FOREACH, WHILE_LOOP, COND = "_foreach", "_while_loop", "_cond"


class Wiring(NamedTuple):
    """Positions among a node's inputs."""

    feeds: Sequence[Sequence[int]]
    """For each subgraph, the input that feeds each variable."""
    data: Sequence[int] = ()
    states: Sequence[int] = ()


def wiring_of(params: Params) -> Wiring:
    """It also checks that the parameters fit the subgraphs, since they may come from a file."""
    graphs, count = params.subgraphs, params.num_args
    if hasattr(params, "in_data_locs"):
        variables, first = [*params.in_data_locs, *params.in_state_locs, *params.remain_locs], len(params.in_data_locs)
        fits = sorted(variables) == list(range(len(variables))) and len(variables) == count and first > 0
        feeds = [sorted(range(len(variables)), key=variables.__getitem__)]
        wiring = Wiring(feeds, range(first), range(first, first + len(params.in_state_locs)))
        outputs = [params.num_outputs]
    elif hasattr(params, "func_var_locs"):
        feed = dict(enumerate(params.func_input_locs))
        states = [feed.get(variable, -1) for variable in params.func_var_locs]
        fits = -1 not in states and len(set(states)) == len(states)
        wiring, outputs = Wiring([params.cond_input_locs, params.func_input_locs], (), states), [1, params.num_outputs]
    else:
        fits, outputs = True, [1, params.num_outputs, params.num_outputs]
        wiring = Wiring([params.cond_input_locs, params.then_input_locs, params.else_input_locs])
    sizes = [(len(graph.inputs), len(graph.outputs)) for graph in graphs]
    fits &= sizes == list(zip(map(len, wiring.feeds), outputs, strict=True))
    fits &= all(0 <= place < count for feed in wiring.feeds for place in feed)
    if not fits or getattr(params, "num_out_data", params.num_outputs) + len(wiring.states) != params.num_outputs:
        raise ArgumentError(f"its parameters do not fit its subgraphs, which have (inputs, outputs) {sizes}")
    return wiring


def changed_inputs(node: Node) -> list[int]:
    """The positions of the inputs that a node changes in place, in its subgraphs too."""
    if not subgraphs_of(node):
        return list(node.op.mutates if node.op else ())
    wiring, places = wiring_of(node.params), set()
    for graph, feed in zip(subgraphs_of(node), wiring.feeds, strict=True):
        changed = {inner.inputs[index] for inner in graph.nodes for index in changed_inputs(inner)}
        places |= {place for variable, place in zip(graph.inputs, feed, strict=True) if variable in changed}
    return sorted(places.difference(wiring.data, wiring.states))


def graph_of(outputs: Sequence[Entry]) -> Graph:
    return Graph((node.output for node in post_order(outputs) if node.op is None), outputs)


def added(operator: str, inputs: Sequence[Entry], name: str) -> Entry:
    """The output of a node that passes on its first input, in a typed graph or in a Symbol's."""
    op, first = get_op(operator), inputs[0]
    given = {"num_args": len(inputs)} if op.variadic else {}
    specs = [first.spec] if first.node.specs else ()
    attrs = {key: str(value) for key, value in given.items()}
    return Node(op, op.parse(given), tuple(inputs), specs, name=name, attrs=attrs).output


def keeping(outputs: Sequence[Entry], others: Sequence[Entry], since: int = 0) -> list[Entry]:
    """`outputs`, of which the first also depends on those of `others` that they would leave out of the graph."""
    nodes = nodes_of(outputs, since)
    reached = {*nodes, *(entry.node for entry in outputs), *(source for node in nodes for source, _ in node.inputs)}
    missing = [entry for entry in others if entry.node not in reached]
    return [added("_after", [outputs[0], *missing], "after"), *outputs[1:]] if missing else list(outputs)


def cut_out(outputs: Sequence[Entry], own: Sequence[Entry], since: int) -> tuple[Graph, list[Entry]]:
    """The nodes made after the time `since` as a subgraph, and for each of its variables the entry that it replaces.

    The variables `own` stay as they are. As MXNet requires, each output is an operator's, and no two are the same.
    """
    copies: dict[Node, Node] = {}
    variables = {entry: entry for entry in own}

    def inner(entry: Entry) -> Entry:
        if entry.node in copies:
            return Entry(copies[entry.node], entry.slot)
        if entry not in variables:
            specs, name = ([entry.spec], None) if entry.node.specs else ((), output_name(entry))
            variables[entry] = Node(None, specs=specs, name=name, attrs={}).output
        return variables[entry]

    for node in nodes_of(outputs, since):
        inputs = tuple(map(inner, node.inputs))
        copies[node] = Node(node.op, node.params, inputs, node.specs, name=node.name, attrs=node.attrs)
    results: dict[Entry, None] = {}
    for entry in map(inner, outputs):
        is_own = entry.node.op is not None and entry not in results
        results[entry if is_own else added("_copy", [entry], f"identity{len(results)}")] = None
    graph, outer = graph_of(list(results)), {variable: entry for entry, variable in variables.items()}
    return graph, [outer[variable] for variable in graph.inputs]


Part = tuple[Graph, list[Entry]]
"""What `cut_out` returns."""
Parameters = dict[str, Any]


def _finished(parts: Sequence[Part], inputs: list[Entry], **given: Any) -> tuple[Parameters, list[Entry]]:
    graphs = tuple(graph for graph, _ in parts)
    counts = {"num_args": len(inputs), "num_outputs": len(graphs[-1].outputs)}
    return {"subgraphs": graphs, **counts, **given}, inputs


def foreach_of(
    body: Part, data: Mapping[Entry, Entry], states: Mapping[Entry, Entry]
) -> tuple[Parameters, list[Entry]]:
    """The parameters and the inputs of a `_foreach`, given the input for each variable of a slice and of a state."""
    place = {entry: index for index, entry in enumerate(body[1])}
    rest = [entry for entry in place if entry not in data and entry not in states]
    groups = {"in_data_locs": data, "in_state_locs": states, "remain_locs": rest}
    places = {name: tuple(place[entry] for entry in group) for name, group in groups.items()}
    inputs = [*data.values(), *states.values(), *rest]
    return _finished([body], inputs, num_out_data=len(body[0].outputs) - len(states), **places)


def _shared_inputs(parts: Sequence[Part], names: Sequence[str]) -> tuple[list[Entry], Parameters]:
    place: dict[Entry, int] = {}
    feeds = [tuple(place.setdefault(entry, len(place)) for entry in entries) for _, entries in parts]
    return list(place), {f"{name}_input_locs": feed for name, feed in zip(names, feeds, strict=True)}


def while_loop_of(test: Part, step: Part, states: Mapping[Entry, Entry], most: int) -> tuple[Parameters, list[Entry]]:
    entries, given = _shared_inputs([test, step], ["cond", "func"])
    given |= {"func_var_locs": tuple(map(step[1].index, states)), "num_out_data": len(step[0].outputs) - len(states)}
    return _finished([test, step], [states.get(entry, entry) for entry in entries], max_iterations=most, **given)


def cond_of(test: Part, if_true: Part, if_false: Part) -> tuple[Parameters, list[Entry]]:
    inputs, given = _shared_inputs([test, if_true, if_false], ["cond", "then", "else"])
    return _finished([test, if_true, if_false], inputs, **given)
