"""From a Symbol's nodes to typed nodes for one mode, in the order in which they run."""

from collections.abc import Container, Iterable, Mapping, Sequence
from operator import attrgetter

from mxsample.engine.context import Context
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import in_mode
from mxsample.engine.spec import Spec
from mxsample.symbol.inference import infer_node_specs


def schedule(nodes: Iterable[Node]) -> list[Node]:
    """The operators among `nodes`, each after its inputs and otherwise in order of creation, as eager calls are."""
    import networkx  # Importing it takes a tenth of a second, which programs without graphs need not pay.

    graph: networkx.DiGraph[Node] = networkx.DiGraph()
    graph.add_nodes_from(node for node in nodes if node.op is not None)
    graph.add_edges_from([(source, node) for node in graph for source, _ in node.inputs if source in graph])
    return list(networkx.lexicographical_topological_sort(graph, attrgetter("order")))


def lower(
    heads: Sequence[Entry], variables: Mapping[Node, Spec], learned: Container[Node], ctx: Context, is_train: bool
) -> dict[Node, Node]:
    """A private, typed copy of each node: the variables, and then the operators as scheduled."""
    specs = infer_node_specs(heads, variables, ctx, is_train)
    typed = {node: Node(None, specs=specs[node], needs_grad=node in learned, name=node.name) for node in variables}
    for node in schedule(specs):
        assert node.op is not None
        inputs = [Entry(typed[source], slot) for source, slot in node.inputs]
        needs_grad = any(source.needs_grad for source, _ in inputs)
        params = in_mode(node.op, node.params, is_train)
        typed[node] = Node(node.op, params, inputs, specs[node], needs_grad, name=node.name)
    return typed


def ticket_takers(nodes: Iterable[Node]) -> list[Node]:
    """The nodes that draw from the global generator."""
    return [
        node
        for node in nodes
        if node.op and node.op.is_random and node.op.requested_resources(node.params) and not node.params.keyed
    ]
