"""Having backward compute again what is cheaper to compute than to keep."""

from collections.abc import Sequence

from mxsample.engine.graph import Entry, Node
from mxsample.engine.regions.terms import Folded, Tiled, in_order
from mxsample.symbol.plan.graphs import Renaming, copied, nodes_of
from mxsample.symbol.plan.grouping import terms_of
from mxsample.symbol.plan.simplify import find_views

_SMALLEST = 1 << 12
_SMALLEST_REDRAWN = 1 << 22
"""A draw costs more than a read from the cache, but about as much as a read from memory."""
_LONGEST_CHAIN = 16


def drawn_again(forward: Sequence[Node], backward: Sequence[Node]) -> list[Node]:
    """The draws of backward that forward should make, since it has their noise at hand."""
    keys = {node.inputs[-1] for node in forward if node.op and node.op.is_keyed(node.params)}
    return [
        node
        for node in backward
        if node.op and node.op.is_keyed(node.params) and keys.issuperset(node.inputs)
        if node.specs[0].size < _SMALLEST_REDRAWN
    ]


def rematerialize(
    forward: Sequence[Node], backward: Sequence[Node], gradients: Sequence[Entry]
) -> tuple[Sequence[Node], Sequence[Entry]]:
    """The nodes and the results of a backward that redoes large elementwise steps, where no more must then be kept."""
    roots: dict[Node, frozenset[Entry]] = {}
    """For each node that can be redone, the large arrays that forward must keep for it."""
    length: dict[Node, int] = {}
    owners = find_views([*forward, *backward])
    # What an operator without a formula reads must be in memory either way.
    stored = {
        owners[e].node for node in backward if node.op and not (node.op.formula or node.op.is_view) for e in node.inputs
    }
    for node in forward:
        size = node.specs[0].size
        if size < _SMALLEST or len(node.specs) > 1 or not _is_cheap(node):
            continue
        large = [entry for entry in node.inputs if entry.node.op is not None and entry.spec.size >= size]
        needs = frozenset().union(*(roots.get(entry.node, {entry}) for entry in large))
        chain = 1 + max((length.get(entry.node, 0) for entry in large), default=0)
        if len(needs) <= (node not in stored) and chain <= _LONGEST_CHAIN:
            roots[node], length[node] = needs, chain

    redone, pending = set(), [entry for node in backward for entry in node.inputs]
    while pending:
        node = pending.pop().node
        if node in roots and node not in redone:
            redone.add(node)
            pending += [entry for entry in node.inputs if entry.spec.size >= node.specs[0].size]
    if not redone:
        return backward, gradients
    gradients = copied([*(node for node in forward if node in redone), *backward], {}).all(gradients)
    in_forward = set(forward)
    return [node for node in nodes_of(gradients) if node not in in_forward], gradients


def _is_cheap(node: Node) -> bool:
    assert node.op is not None
    if node.op.is_view:
        return True
    terms = terms_of(node, Renaming())
    if terms is None or isinstance(terms[0], Folded):
        return False
    is_dear = node.op.is_random or any(isinstance(term, Tiled) for term in in_order(terms))
    return not is_dear or node.specs[0].size >= _SMALLEST_REDRAWN
