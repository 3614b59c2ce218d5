"""Count draws from a few long rows, spread over the whole grid.

Each tree is cut at the level that has `roots` nodes, and a block takes the subtree below one of them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import (
    THREADS,
    atomic_add,
    barrier,
    block_index,
    blocks_for,
    grid_index,
    grid_stride,
    thread_index,
)
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, leading_zeros
from mxsample.engine.kernels.validation import is_within
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.bits.words import long_word
from mxsample.ops.random.discrete.variates import BINOMIAL
from mxsample.ops.random.vector.tree import (
    NODE_SUBSTREAM,
    TRIAL_SUBSTREAM,
    adjusted,
    by_trials,
    divide,
    is_drawable,
    lighter_share,
    needs_adjusting,
    point_in,
    step_down,
)

_SUBTREE_CLASSES = 512
_FEWEST_ROOTS = 8
_MOST_TREES = 64
"""More than this fill a device with a block each."""
_REALS, _INTEGERS = BufferOf(FLOAT64), BufferOf(INT64)

_binomial = BINOMIAL.draw


def roots_for(trees: int, classes: int) -> int:
    """How many subtrees to cut each tree into, or 0 to leave it whole."""
    roots = 2 ** (classes // _SUBTREE_CLASSES).bit_length() // 2
    return roots if roots >= _FEWEST_ROOTS and trees <= _MOST_TREES else 0


@device
def lighter_count(tree: Buffer, node: Index, trials: Index, key: Word, position: Index, classes: Index) -> Index:
    """How many of a node's trials go to its lighter child."""
    share = lighter_share(tree, node)
    if trials > 0 and 0.0 < share <= 0.5:
        return np.int64(_binomial(key, 2 * (position * classes + node), NODE_SUBSTREAM, (np.float64(trials), share)))
    return 0


@device
def leaf_of_trial(tree: Buffer, trial: Index, n: Index, key: Word, position: Index, classes: Index) -> Index:
    node, point = 1, point_in(tree, long_word(key, position * n + trial, TRIAL_SUBSTREAM, n))
    while node < classes:
        node, point = step_down(tree, node, point)
    return node


@device
def trials_of(totals: Buffer, draw: Index, axes: Buffer, most: Real) -> Index:
    """A bad total is refused only afterwards, so here it is taken for 0."""
    total = totals[offset_of(axes, draw)]
    return np.int64(total) if is_within(total, 0.0, most, 1) else 0


@device
def _depth_of(node: Index) -> Index:
    return 63 - np.int64(leading_zeros(np.uint64(node)))


def _plant_subtrees(
    classes: Index, roots: Index, again: Index, tolerance: Real, weights: Buffer, trees: Buffer
) -> None:
    """Place 0 of a tree keeps its plain total, which says whether its weights must be adjusted and summed `again`."""
    row, root = block_index() // roots, roots + block_index() % roots
    tree = trees + 2 * classes * row
    total = tree[0] if again else 1.0
    if again and not needs_adjusting(total, tolerance):
        return
    for depth in range(_depth_of(2 * classes - 1) - _depth_of(roots), -1, -1):
        for node in range((root << depth) + thread_index(), min((root + 1) << depth, 2 * classes), THREADS):
            if node < classes:
                tree[node] = tree[2 * node] + tree[2 * node + 1]
            else:
                tree[node] = adjusted(weights[(row - 1) * classes + node], node == 2 * classes - 1, total, tolerance)
        barrier()


def _plant_crowns(classes: Index, roots: Index, again: Index, tolerance: Real, trees: Buffer, flag: Buffer) -> None:
    tree = trees + 2 * classes * block_index()
    for depth in range(_depth_of(roots) - 1, -1, -1):
        for node in range((1 << depth) + thread_index(), 2 << depth, THREADS):
            tree[node] = tree[2 * node] + tree[2 * node + 1]
        barrier()
    if thread_index() == 0 and not again:
        tree[0] = tree[1]
        if not is_drawable(tree[1], tolerance):
            refuse(flag, 0, block_index(), tree[1])


def planter(dtype: DType, rows: int, classes: int, tolerance: float) -> Callable[..., None]:
    """`plant(weights, trees, flag)`."""
    subtrees = compile_kernel(_plant_subtrees, *[INT64] * 3, FLOAT64, BufferOf(dtype), _REALS)
    crowns = compile_kernel(_plant_crowns, *[INT64] * 3, FLOAT64, _REALS, FLAG)
    roots = roots_for(rows, classes)

    def plant(weights: Array, trees: Array, flag: Array) -> None:
        for again in range(2):
            subtrees(rows * roots, THREADS, classes, roots, again, tolerance, weights, trees)
            crowns(rows, THREADS, classes, roots, again, tolerance, trees, flag)

    return plant


def _divide_subtrees(
    roots: Index, classes: Index, row_size: Index, n_axes: Buffer, row_axes: Buffer,
    most: Real, totals: Buffer, trees: Buffer, scratch: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    """Each block follows the path to its own root, as the others whose paths share a node do with the same bits."""
    draw, root = block_index() // roots, roots + block_index() % roots
    counts, tree = scratch + draw * 2 * classes, trees + offset_of(row_axes, draw) * 2 * classes
    key, position = locate(ticket, keys, keying, row_size, draw)
    if thread_index() == 0:
        n = trials_of(totals, draw, n_axes, most)
        trials = 0 if by_trials(n, classes) else n
        for height in range(_depth_of(roots), 0, -1):
            node, is_right = root >> height, (root >> (height - 1)) & 1 == 1
            drawn = lighter_count(tree, node, trials, key, position, classes)
            trials = drawn if is_right == (tree[2 * node + 1] < tree[2 * node]) else trials - drawn
        counts[root] = trials
    for depth in range(_depth_of(classes - 1) - _depth_of(roots) + 1):
        barrier()
        for node in range((root << depth) + thread_index(), min((root + 1) << depth, classes), THREADS):
            divide(counts, tree, node, lighter_count(tree, node, counts[node], key, position, classes))


def _drop_trials(
    draws: Index, classes: Index, row_size: Index, n_axes: Buffer, row_axes: Buffer,
    most: Real, totals: Buffer, trees: Buffer, scratch: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    for number in range(grid_index(), draws * classes, grid_stride()):
        draw, trial = number // classes, number % classes
        n = trials_of(totals, draw, n_axes, most)
        if trial < n and by_trials(n, classes):
            key, position = locate(ticket, keys, keying, row_size, draw)
            tree = trees + offset_of(row_axes, draw) * 2 * classes
            atomic_add(scratch, draw * 2 * classes + leaf_of_trial(tree, trial, n, key, position, classes), 1)


def _gather_leaves(size: Index, classes: Index, scratch: Buffer, out: Buffer) -> None:
    for number in range(grid_index(), size, grid_stride()):
        out[number] = scratch[number + (number // classes + 1) * classes]


def drawer(dtype: DType, draws: int, classes: int, *numbers: Any) -> Callable[..., None]:
    """`draw(totals, trees, scratch, out, stream)`. `numbers` are the kernels' from `row_size` to `most`."""
    signature = *[INT64] * 3, _INTEGERS, _INTEGERS, FLOAT64, _REALS, _REALS, _INTEGERS, *STREAM
    subtrees, trials = compile_kernel(_divide_subtrees, *signature), compile_kernel(_drop_trials, *signature)
    gather = compile_kernel(_gather_leaves, INT64, INT64, _INTEGERS, BufferOf(dtype))
    roots, by_class = roots_for(draws, classes), (blocks_for(draws * classes), THREADS)

    def draw(totals: Array, trees: Array, scratch: Array, out: Array, stream: Stream) -> None:
        subtrees(draws * roots, THREADS, roots, classes, *numbers, totals, trees, scratch, *stream)
        trials(*by_class, draws, classes, *numbers, totals, trees, scratch, *stream)
        gather(*by_class, draws * classes, classes, scratch, out)

    return draw
