"""Drawing from a `Table` and updating it on the gpu. A thread takes a draw, or an index on one level of the tree."""

import numpy as np

from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.definition import draw_uniform, is_usable_total
from mxsample.ops.random.categorical.gpu.rows import INTEGERS, REALS
from mxsample.ops.random.categorical.sum_tree import FAN, class_at, descend, empty_table, sum_node, tree_of_shape


@device
def _draw(
    number: Index, tree: Buffer, out: Buffer, classes: Index, first_leaf: Index, nodes: Index, row_size: Index,
    ticket: Word, keys: Buffer, keying: Index,
) -> tuple[bool, Real]:  # fmt: skip
    node, target = 0, draw_uniform(ticket, keys, keying, row_size, number) * tree[FAN - 1]
    while node <= FAN * first_leaf:
        node, target = descend(tree, node, target, nodes)
    out[number] = class_at(node, classes, first_leaf)
    return is_usable_total(tree[FAN - 1]), tree[FAN - 1]


def sample(call: Call) -> Kernel:
    output, shape = call.output, tree_of_shape(call.inputs[0].shape)
    signature = REALS, BufferOf(output.dtype), *[INT64] * 4, *STREAM
    run = for_each(call, _draw, output.size, 1, *signature, explain=lambda number, total: empty_table(total))
    return lambda tree, out, stream, temp: run(tree, out, *shape, row_size_of(output), *stream)


@device
def _write(
    place: Index, tree: Buffer, indices: Buffer, order: Buffer, weights: Buffer, count: Index, step: Index, start: Index
) -> None:
    """The indices are sorted, and the last of several that are equal wins."""
    if place == count - 1 or indices[place + 1] != indices[place]:
        tree[start + indices[place]] = weights[order[place] * step]


@device
def _sum_above(
    place: Index,
    tree: Buffer,
    indices: Buffer,
    first: Index,
    shift: Index,
    classes: Index,
    first_leaf: Index,
    nodes: Index,
) -> None:
    if place == 0 or indices[place - 1] >> shift != indices[place] >> shift:
        sum_node(tree, first + (indices[place] >> shift), classes, first_leaf, nodes)


def update(call: Call, step: int) -> Kernel:
    shape, count = tree_of_shape(call.inputs[0].shape), call.inputs[1].size
    write = for_each(call, _write, count, 1, REALS, INTEGERS, INTEGERS, REALS, *[INT64] * 3)
    sum_above = for_each(call, _sum_above, count, 1, REALS, INTEGERS, *[INT64] * 5)

    def kernel(tree: Array, indices: Array, weights: Array) -> None:
        indices = indices.reshape(-1).astype(np.int64, copy=False)
        order = call.xp.argsort(indices)  # CuPy's sort is stable.
        indices = indices[order]
        write(tree, indices, order, weights, count, step, FAN * shape.nodes)
        for level, (first, _) in enumerate(shape.levels(), 1):
            sum_above(tree, indices, first, 3 * level, *shape)

    return kernel
