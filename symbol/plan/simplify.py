"""The passes that remove work: merging duplicates, finding constants and seeing through views."""

from collections.abc import Hashable, Iterable, Sequence

from mxsample.engine.graph import Entry, Node

_LARGEST_CONSTANT_BYTES = 4 << 20
"""A constant holds its memory for as long as the executor lives, so a larger one is computed on each run."""


def merge_duplicates(nodes: Sequence[Node], results: Iterable[Entry]) -> tuple[list[Node], list[Entry]]:
    """Keep the first of the nodes that do the same to the same inputs, and point the others' users at it.

    Two draws differ however alike their nodes are, and each loss sends back a gradient of its own.
    """
    first: dict[Hashable, Node] = {}
    merged: dict[Node, Node] = {}

    def redirected(entries: Iterable[Entry]) -> list[Entry]:
        return [Entry(merged[entry.node], entry.slot) if entry.node in merged else entry for entry in entries]

    for node in nodes:
        assert node.op is not None
        node.inputs = redirected(node.inputs)
        if not (node.op.is_random or node.op.is_loss):
            # The text tells 1 from 1.0 and 0.0 from -0.0.
            original = first.setdefault((node.op, repr(vars(node.params)), node.specs, *node.inputs), node)
            if original is not node:
                merged[node] = original
    return [node for node in nodes if node not in merged], redirected(results)


def find_constants(nodes: Iterable[Node]) -> set[Node]:
    """The nodes that depend on no variable and no draw, and so need to run only once."""
    constants: set[Node] = set()
    for node in nodes:
        assert node.op is not None
        small = sum(spec.nbytes for spec in node.specs) <= _LARGEST_CONSTANT_BYTES
        if small and not node.op.is_random and all(source in constants for source, _ in node.inputs):
            constants.add(node)
    return constants


class Owners(dict[Entry, Entry]):
    """For each entry, the entry whose memory holds it: itself, unless it is a view."""

    def __missing__(self, entry: Entry) -> Entry:
        return entry


def find_views(nodes: Iterable[Node]) -> Owners:
    owners = Owners()
    for node in nodes:
        if node.op and node.op.is_view and node.inputs[0].dtype == node.specs[0].dtype:
            owners[node.output] = owners[node.inputs[0]]
    return owners
