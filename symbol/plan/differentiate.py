"""Gradients in a pure graph, with respect to any of its entries."""

from collections.abc import Callable, Container, Iterable, Sequence

from mxsample.engine.dtypes import UINT32
from mxsample.engine.gradient import Contributions, backpropagate, input_gradients
from mxsample.engine.graph import Entry, Node, apply, zeros
from mxsample.symbol.plan.graphs import nodes_of, operator_of, outputs_of
from mxsample.symbol.plan.loops import BRANCH, LOOPS, Loop


def dependents(nodes: Iterable[Node], sources: Iterable[Entry]) -> set[Entry]:
    """`sources`, and the outputs of `nodes` that autograd would record if the sources were its variables."""
    found = set(sources)
    for node in nodes:
        if not found.isdisjoint(node.inputs) and not hasattr(node.params, "detaches"):
            found.update(_dependent_outputs(node, found))
    return found


def _dependent_outputs(node: Node, found: Container[Entry]) -> list[Entry]:
    flags = [entry in found for entry in node.inputs]
    if operator_of(node) in LOOPS:
        loop = Loop(node)
        inside = dependents_in_loop(loop, flags)
        flags = [entry in inside for entry in (*loop.step_outputs, *loop.states)]
    elif operator_of(node) == BRANCH:
        first, second = node.params.branches
        inside = dependents([*first.nodes, *second.nodes], chosen(first.inputs, flags[1:]))
        flags = [not inside.isdisjoint(pair) for pair in zip(first.outputs, second.outputs, strict=True)]
    else:
        return outputs_of(node)
    return [entry for entry, flag in zip(outputs_of(node), flags, strict=True) if flag and not _is_key(entry)]


def _is_key(entry: Entry) -> bool:
    return entry.dtype == UINT32 and entry.shape == (2,)


def chosen(variables: Sequence[Entry], flags: Sequence[bool]) -> list[Entry]:
    return [entry for entry, flag in zip(variables, flags, strict=True) if flag and not _is_key(entry)]


def dependents_in_loop(loop: Loop, flags: Sequence[bool]) -> set[Entry]:
    """The entries of a loop's body that depend, at some step, on the inputs that are flagged."""
    sources = chosen(loop.body.inputs, flags)
    while True:
        found = dependents(loop.body.nodes, sources)
        reached = [new in found and state not in found for state, new in zip(loop.states, loop.new_states, strict=True)]
        if not (states := chosen(loop.states, reached)):
            return found
        sources += states


def gradients_of(
    outputs: Sequence[Entry],
    heads: Sequence[Entry | None],
    sources: Sequence[Entry],
    may_be_unused: Callable[[Node], bool] = lambda node: False,
) -> dict[Entry, Entry | None]:
    """The gradient for each of `sources` that backward reaches from the outputs that have a head. None is zero.

    It sets `needs_grad` on the nodes between them, which must therefore be the caller's own.

    Eager backward never visits a result that nothing uses, but a loop or a branch must send it a head of 0. So where
    a node `may_be_unused`, it sends back 0 for a head of 0, even if its derivative is infinite.
    """
    seeds = [(output, head) for output, head in zip(outputs, heads, strict=True) if head is not None]
    if not sources:
        return {}
    nodes = nodes_of([output for output, _ in seeds], min(source.node.order for source in sources))
    recorded, leaves = dependents(nodes, sources), {source.node for source in sources}
    flagged = {entry.node for entry in recorded}
    for node in nodes:
        node.needs_grad = node in flagged
        for source, _ in node.inputs:
            source.needs_grad = source in flagged
    found: dict[Node, Entry | None] = {}

    def pull(node: Node, heads: list[Entry | None]) -> Contributions[Entry]:
        if node in leaves:
            found[node] = heads[0]
            return ()
        sent = [pair for pair in input_gradients(node, heads) if pair[0] in recorded]
        if heads[0] and may_be_unused(node) and node.op and node.op.elementwise:
            return [(entry, gradient and _unless_zero(heads[0], gradient)) for entry, gradient in sent]
        return sent

    seeds = [seed for seed in seeds if seed[0] in recorded]
    found |= backpropagate(seeds, pull, lambda total, gradient, spec: total + gradient)
    return {node.output: gradient for node, gradient in found.items()}


def _unless_zero(head: Entry, gradient: Entry) -> Entry:
    """The choice goes before the steps that undo broadcasting."""
    node = gradient.node
    if gradient.shape == head.shape:
        is_zero_anyway = gradient == head or gradient.is_zero
        return gradient if is_zero_anyway else apply("_npi_where", head, gradient, zeros(gradient.spec))
    if node.op and (node.op.is_view or node.op.name in ("_sum_to", "Cast")):
        return Node(node.op, node.params, [_unless_zero(head, node.inputs[0]), *node.inputs[1:]], node.specs).output
    return gradient
