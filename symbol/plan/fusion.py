"""Rewriting typed nodes so that fewer kernels run and less is kept."""

from collections.abc import Container, Sequence

from mxsample.engine.graph import Entry, Node


def fuse(nodes: Sequence[Node], kept: Container[Entry]) -> tuple[list[Node], dict[Entry, Entry]]:
    """The nodes to run in the place of `nodes`, and the new entry for each of the `kept` ones that has moved."""
    return list(nodes), {}


def rematerialize(
    forward: Sequence[Node], backward: Sequence[Node], gradients: Sequence[Entry]
) -> tuple[Sequence[Node], Sequence[Entry]]:
    """The nodes and the results of a backward that redoes what is cheaper to compute again than to keep."""
    return backward, gradients
