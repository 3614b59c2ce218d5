"""The passes that remove work: merging duplicates, pruning loops, finding constants and seeing through views."""

from collections.abc import Hashable, Iterable, Sequence

from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node
from mxsample.engine.params import Params
from mxsample.symbol.plan.graphs import Graph, Renaming, nodes_of, operator_of, outputs_of
from mxsample.symbol.plan.loops import BRANCH, LOOPS, Loop, changed

_LARGEST_CONSTANT_BYTES = 4 << 20
"""A constant holds its memory for as long as its plan lives, so a larger one is computed on each run."""


def simplified(outputs: Iterable[Entry]) -> list[Entry]:
    """The outputs of a copy of a pure graph, without its duplicates and the unused parts of its loops."""
    nodes, outputs = _merged(list(outputs))
    if not any(operator_of(node) in (*LOOPS, BRANCH) for node in nodes):
        return outputs
    used, moved = set(outputs), Renaming()
    for node in reversed(nodes):
        slots = [slot for slot in range(len(node.specs)) if (node, slot) in used]
        if slots and operator_of(node) in (*LOOPS, BRANCH):
            slots = _prune_branch(node, slots) if operator_of(node) == BRANCH else _prune_loop(node, slots)
            node.specs = tuple(node.specs[slot] for slot in slots)
            moved.update({Entry(node, old): Entry(node, new) for new, old in enumerate(slots)})
        used.update(node.inputs if slots else ())
    for node in nodes:
        node.inputs = moved.all(node.inputs)
    return moved.all(outputs)


def sends_a_gradient(node: Node) -> bool:
    """Whether it is a loss, each copy of which sends back a gradient of its own."""
    return node.op is not None and node.op.is_loss and node.op.gradient is not zero_gradient


def takes_a_ticket(node: Node) -> bool:
    """Whether it draws from the global generator."""
    op = node.op
    return op is not None and op.is_random and not node.params.keyed and bool(op.requested_resources(node.params))


def _merged(outputs: Sequence[Entry]) -> tuple[list[Node], list[Entry]]:
    """Copy the first of the nodes that do the same to the same inputs, and point the others' users at it."""
    nodes, renaming = nodes_of(outputs), Renaming()
    stacked: dict[Hashable, dict[Entry, None]] = {}
    for node in nodes:
        if operator_of(node) in LOOPS:
            stacked.setdefault(_course_of(node), {}).update(dict.fromkeys(Loop(node).step_outputs))

    first: dict[Hashable, Node] = {}
    texts: dict[int, str] = {}
    for node in nodes:
        params, specs, inputs = node.params, node.specs, renaming.all(node.inputs)
        slots: Iterable[int] = range(len(specs))
        if operator_of(node) in LOOPS:  # A gradient repeats its loop so as to stack the states. One run serves both.
            loop, key = Loop(node), _course_of(node)
            steps = {entry: slot for slot, entry in enumerate(stacked[key])}
            params, specs = loop.with_step_outputs(list(steps))
            slots = [*map(steps.__getitem__, loop.step_outputs), *range(len(steps), len(specs))]
        elif sends_a_gradient(node) or takes_a_ticket(node):
            key = node
        else:  # The text tells 1 from 1.0 and 0.0 from -0.0.
            text = texts.get(id(params)) or texts.setdefault(id(params), repr(vars(params)))
            key = (node.op, text, *specs, *inputs)
        copy = first.get(key) or first.setdefault(key, Node(node.op, params, inputs, specs, name=node.name))
        for old, new in enumerate(slots):
            renaming[Entry(node, old)] = Entry(copy, new)
    return list(first.values()), renaming.all(outputs)


def _course_of(node: Node) -> Hashable:
    """Equal for loops that go through the same states."""
    params = node.params
    return node.op, params.length, params.reverse, params.body.inputs, *Loop(node).new_states, *node.inputs


def _prune_loop(node: Node, slots: Sequence[int]) -> list[int]:
    """Drop from a loop what its outputs at `slots` do not need, and return the outputs that stay."""
    loop = Loop(node)
    count = len(loop.step_outputs)
    steps = [slot for slot in slots if slot < count]
    states = {slot - count for slot in slots if slot >= count} | ({0, 1} if loop.stops_early else set())
    while True:
        slots = [*steps, *(count + index for index in sorted(states))]
        body = Graph((), simplified(loop.body.outputs[slot] for slot in slots))
        read = {index for index, state in enumerate(loop.states) if state in body.reads}
        if read <= states:
            break
        states |= read
    wanted = body.reads.union(loop.states[index] for index in states)
    places = [place for place, entry in enumerate(loop.body.inputs) if entry in wanted]
    node.inputs = [node.inputs[place] for place in places]
    node.params = changed(
        node.params,
        body=Graph((loop.body.inputs[place] for place in places), body.outputs),
        num_data=sum(entry in wanted for entry in loop.slices),
        num_states=len(states),
    )
    return slots


def _prune_branch(node: Node, slots: list[int]) -> list[int]:
    variables = node.params.branches[0].inputs
    ways = [Graph((), simplified(way.outputs[slot] for slot in slots)) for way in node.params.branches]
    places = [place for place, entry in enumerate(variables) if any(entry in way.reads for way in ways)]
    node.inputs = [node.inputs[0], *(node.inputs[1 + place] for place in places)]
    node.params = Params(branches=tuple(Graph((variables[place] for place in places), way.outputs) for way in ways))
    return slots


def find_constants(nodes: Iterable[Node]) -> set[Node]:
    """The nodes that depend on no variable and no draw, and so need to run only once."""
    constants: set[Node] = set()
    for node in nodes:
        assert node.op is not None
        if not node.op.is_random and all(source in constants for source, _ in node.inputs):  # noqa: SIM102
            if sum(entry.spec.nbytes for entry in outputs_of(node)) <= _LARGEST_CONSTANT_BYTES:
                constants.add(node)
    return constants


def find_views(nodes: Iterable[Node], known: Iterable[tuple[Entry, Entry]] = ()) -> Renaming:
    """For each entry, its owner: the entry whose memory holds it."""
    owners = Renaming(known)
    for node in nodes:
        if node.op and node.op.is_view and node.inputs[0].dtype == node.specs[0].dtype:
            owners[node.output] = owners[node.inputs[0]]
    return owners
