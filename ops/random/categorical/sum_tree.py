"""The tree of sums behind a `Table`, on either device.

It is one float64 array: the nodes, and then the weights. A *node* is the FAN running totals of its children. Node 0 is
the root, the children of node `i` start at node `FAN * i + 1`, and those of the nodes on the last level are weights. A
node is always summed anew from its children, so the tree depends on the weights alone and not on how they came about.
A draw is the inverse CDF of its `definition.draw_uniform`.
"""

from typing import NamedTuple

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.language import Buffer, Index, Real, device, float64_bits, float64_from_bits
from mxsample.ops.random.categorical.definition import LEAST_TOTAL

FAN = 8
"""A node fills a cache line."""


class Tree(NamedTuple):
    classes: Index
    first_leaf: Index
    """The first node of the last level."""
    nodes: Index

    @property
    def size(self) -> int:
        return FAN * self.nodes + self.classes

    def levels(self) -> list[tuple[int, int]]:
        """The first node and the number of nodes of each level, from the last to the root."""
        levels = [(self.first_leaf, self.nodes - self.first_leaf)]
        while end := levels[-1][0]:
            levels.append((end // FAN, end - end // FAN))
        return levels


def tree_for(classes: int) -> Tree:
    leaves, first_leaf = -(-classes // FAN), 0
    while (FAN - 1) * first_leaf + 1 < leaves:
        first_leaf = FAN * first_leaf + 1
    return Tree(classes, first_leaf, first_leaf + leaves)


def tree_of_shape(shape: tuple[int, ...]) -> Tree:
    size, first_leaf = shape[0] if len(shape) == 1 else 0, 0
    while (rest := size - FAN * first_leaf) > FAN:
        tree = tree_for(rest - FAN * -(-rest // (2 * FAN)))
        if tree.size == size:
            return tree
        first_leaf = FAN * first_leaf + 1
    raise ArgumentError(f"table has shape {shape}, which is not that of a Table's tree")


def empty_table(total: float) -> ArgumentError:
    return ArgumentError(f"the table's weights sum to {total}, but must sum to at least {LEAST_TOTAL:.1e}")


@device
def sum_node(tree: Buffer, node: Index, classes: Index, first_leaf: Index, nodes: Index) -> None:
    total = 0.0
    for child in range(FAN):
        if node >= first_leaf:
            index = FAN * (node - first_leaf) + child
            total += tree[FAN * nodes + index] if index < classes else 0.0
        else:
            below = FAN * node + 1 + child
            total += tree[FAN * below + FAN - 1] if below < nodes else 0.0
        tree[FAN * node + child] = total


@device
def descend(tree: Buffer, node: Index, target: Real, nodes: Index) -> tuple[Index, Real]:
    """The child in which the target falls, numbered as a node, and what is left of the target there.

    Rounding cannot lead to a child of weight 0, since the target is first brought below the node's total.
    """
    own = tree + FAN * min(node, nodes - 1)
    below = float64_from_bits(float64_bits(own[FAN - 1]) - np.uint64(1))
    rest = target if target < below else below
    child = 0
    for place in range(FAN - 1):
        child += own[place] <= rest
    return FAN * node + 1 + child, rest - own[(child - 1) & (FAN - 1)] * (child > 0)


@device
def class_at(node: Index, classes: Index, first_leaf: Index) -> Index:
    """The class that `descend` reached from the last level."""
    return min(node - (FAN * first_leaf + 1), classes - 1)
