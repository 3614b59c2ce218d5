"""Drawing from a `Table` and updating it on the cpu. Both go a level at a time, so that the cache misses overlap."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import prefetch, stack_buffer
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device_routine
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array, spec_of
from mxsample.ops.random.categorical.cpu.blocks import passed_of_eight
from mxsample.ops.random.categorical.cpu.inverse import fill_uniforms
from mxsample.ops.random.categorical.cpu.jobs import NUMBERS, REALS
from mxsample.ops.random.categorical.definition import is_usable_total
from mxsample.ops.random.categorical.rules import delegated
from mxsample.ops.random.categorical.sum_tree import FAN, class_at, descend, empty_table, sum_node, tree_of_shape

_BATCH = 128
_BATCH_ROOM = _BATCH + 2


@device_routine
def _descend(tree: Buffer, node: Index, target: Real, nodes: Index) -> tuple[Index, Real]:
    """For the rare target that rounding has left at or above its node's total."""
    return descend(tree, node, target, nodes)


def _draw(
    start: Index, stop: Index, numbers: Buffer, tree: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> Index:
    classes, first_leaf, nodes, depth, row_size = numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]
    targets, reached, total = stack_buffer(np.float64, _BATCH_ROOM), stack_buffer(np.int64, _BATCH), tree[FAN - 1]
    if not is_usable_total(total):
        return 1
    for first in range(start, stop, _BATCH):
        count = min(_BATCH, stop - first)
        fill_uniforms(ticket, keys, keying, row_size, first, count, targets)
        for draw in range(count):
            reached[draw], targets[draw] = 0, targets[draw] * total
        for _ in range(depth):
            for draw in range(count):
                node, target = min(reached[draw], nodes - 1), targets[draw]
                child, before = passed_of_eight(tree + FAN * node, target)
                node, target = (
                    (FAN * node + 1 + child, target - before) if child < FAN else _descend(tree, node, target, nodes)
                )
                reached[draw], targets[draw] = node, target
                prefetch(tree + FAN * node, 1)
                prefetch(tree + (FAN * node + FAN - 1), 1)
        for draw in range(count):
            out[first + draw] = class_at(reached[draw], classes, first_leaf)
    return 0


def sample(call: Call) -> Kernel:
    table, output = call.inputs[0], call.output
    shape = tree_of_shape(table.shape)
    if 4 * output.size > shape.classes and output.size >= 1024:  # So many draws repay a guide table.
        weights = spec_of((shape.classes,), table.dtype, table.ctx)
        draw = delegated("_sample_categorical", call, (weights,), call.outputs, shape=output.shape, dtype=output.dtype)

        def many(tree: Array, *rest: Any) -> None:
            if not is_usable_total(tree[FAN - 1]):
                raise empty_table(tree[FAN - 1])
            draw(tree[-shape.classes :], *rest)

        return many

    depth = len(shape.levels())
    compiled = compile_kernel(_draw, INT64, INT64, NUMBERS, REALS, BufferOf(output.dtype), *STREAM)
    run, numbers = in_parts(compiled, output.size, 4 * depth), np.array([*shape, depth, row_size_of(output)], INT64)

    def kernel(tree: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        if run(numbers, tree, out, *stream):
            raise empty_table(tree[FAN - 1])

    return kernel


def _update(numbers: Buffer, tree: Buffer, indices: Buffer, weights: Buffer) -> None:
    classes, first_leaf, nodes, depth, count, step = (
        numbers[0],
        numbers[1],
        numbers[2],
        numbers[3],
        numbers[4],
        numbers[5],
    )
    for place in range(count):
        tree[FAN * nodes + np.int64(indices[place])] = weights[place * step]
    if count * depth > nodes:
        for node in range(nodes - 1, -1, -1):
            sum_node(tree, node, classes, first_leaf, nodes)
        return
    first = first_leaf
    for level in range(1, depth + 1):
        for place in range(count):
            sum_node(tree, first + (np.int64(indices[place]) >> 3 * level), classes, first_leaf, nodes)
        first //= FAN


def update(call: Call, step: int) -> Kernel:
    """`kernel(tree, indices, weights)`, for checked values. The weights are float64s, `step` apart."""
    shape, indices = tree_of_shape(call.inputs[0].shape), call.inputs[1]
    compiled = compile_kernel(_update, NUMBERS, REALS, BufferOf(indices.dtype), REALS)
    return functools.partial(compiled, np.array([*shape, len(shape.levels()), indices.size, step], INT64))
