"""Graphs with inputs and outputs, as loops hold them, and the walks and copies that every pass needs."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import attrgetter

from mxsample.engine.graph import Entry, Node


class Graph:
    """`outputs` as a function of the variables `inputs`. It never changes, and compares by identity."""

    def __init__(self, inputs: Iterable[Entry], outputs: Iterable[Entry]) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)

    @cached_property
    def nodes(self) -> list[Node]:
        return nodes_of(self.outputs)

    @cached_property
    def reads(self) -> set[Entry]:
        """Every entry that is an output or that some node takes."""
        return {*self.outputs, *(entry for node in self.nodes for entry in node.inputs)}


def nodes_of(outputs: Iterable[Entry], since: int = 0) -> list[Node]:
    """The operators that `outputs` depend on and that were made after the time `since`, in order of creation."""
    found: set[Node] = set()
    pending = list(outputs)
    while pending:
        node = pending.pop().node
        if node not in found and node.op is not None and node.order > since:
            found.add(node)
            pending += node.inputs
    return sorted(found, key=attrgetter("order"))


def operator_of(node: Node) -> str:
    return node.op.name if node.op else ""


def outputs_of(node: Node) -> list[Entry]:
    """Every output of a typed node."""
    return [Entry(node, slot) for slot in range(len(node.specs))]


class Renaming(dict[Entry, Entry]):
    """For each entry, the one that stands in its place: itself, unless another was given."""

    def __missing__(self, entry: Entry) -> Entry:
        return entry

    def all(self, entries: Iterable[Entry]) -> list[Entry]:
        return [self[entry] for entry in entries]

    def copy_node(self, node: Node) -> Node:
        """A copy of a typed node that takes the renamed inputs, and stands in its place from now on."""
        copy = Node(node.op, node.params, self.all(node.inputs), node.specs, name=node.name)
        for slot in range(len(node.specs)):
            self.setdefault(Entry(node, slot), Entry(copy, slot))
        return copy


def copied(nodes: Iterable[Node], replacements: Mapping[Entry, Entry]) -> Renaming:
    """Copy typed nodes, each after its inputs, with some entries replaced."""
    renaming = Renaming(replacements)
    for node in nodes:
        renaming.copy_node(node)
    return renaming


def inlined(graph: Graph, inputs: Sequence[Entry]) -> list[Entry]:
    """The outputs of a copy of a typed graph that takes `inputs`."""
    return copied(graph.nodes, dict(zip(graph.inputs, inputs, strict=True))).all(graph.outputs)
