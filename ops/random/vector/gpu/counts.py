"""Count draws on the gpu. `tree` says what they are. A block takes a group of rows through their trees' levels."""

import functools
import math
from collections.abc import Callable
from typing import Any

from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import (
    THREADS,
    atomic_add,
    barrier,
    block_any,
    block_count,
    block_index,
    blocks_for,
    thread_index,
)
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word
from mxsample.engine.kernels.loops import watch
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.vector.count_plan import CountPlan
from mxsample.ops.random.vector.gpu import long_counts
from mxsample.ops.random.vector.gpu.long_counts import leaf_of_trial, lighter_count, roots_for, trials_of
from mxsample.ops.random.vector.tree import (
    adjusted,
    by_trials,
    divide,
    is_drawable,
    needs_adjusting,
)

_GROUP_COUNTS = 4096
_BUSY_BLOCKS = 1024  # Enough for any device. Each has counts of its own in temp space.
_SCRATCH_COUNTS = 1 << 22


def _plant(
    rows: Index, group: Index, classes: Index, top: Index, tolerance: Real, weights: Buffer,
    trees: Buffer, flag: Buffer,
) -> None:  # fmt: skip
    """`top` is the first node of the lowest level that has children. Place 0 of a tree keeps its plain total."""
    for first in range(block_index() * group, rows, block_count() * group):
        length, again, passes = min(group, rows - first), True, 0
        while again:
            for i in range(first * classes + thread_index(), (first + length) * classes, THREADS):
                tree, leaf = trees + i // classes * 2 * classes, i % classes
                tree[classes + leaf] = adjusted(weights[i], leaf == classes - 1, tree[0] if passes else 1.0, tolerance)
            barrier()
            level = top
            while level > 0:
                width = min(level, classes - level)
                for i in range(thread_index(), length * width, THREADS):
                    tree, node = trees + (first + i // width) * 2 * classes, level + i % width
                    tree[node] = tree[2 * node] + tree[2 * node + 1]
                barrier()
                level >>= 1
            needed = False
            for row in range(first + thread_index(), first + length, THREADS):
                total = trees[2 * classes * row + 1]
                trees[2 * classes * row] = total
                needed = needed or needs_adjusting(total, tolerance)
                if not is_drawable(total, tolerance):
                    refuse(flag, 0, row, total)
            again = block_any(needed) and passes == 0
            passes += 1


def _draw(
    draws: Index, group: Index, classes: Index, row_size: Index, n_axes: Buffer, row_axes: Buffer,
    most: Real, totals: Buffer, trees: Buffer, scratch: Buffer, out: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    """Bad totals and weights are refused only afterwards, so here they are taken for 0."""
    nodes = 2 * classes
    counts = scratch + block_index() * group * nodes
    for first in range(block_index() * group, draws, block_count() * group):
        length = min(group, draws - first)
        for i in range(thread_index(), length * nodes, THREADS):
            n = trials_of(totals, first + i // nodes, n_axes, most)
            counts[i] = n if i % nodes == (0 if by_trials(n, classes) else 1) else 0  # Place 0 is no node.
        barrier()
        level = 1
        while level < classes:
            for i in range(thread_index(), length * min(level, classes - level), THREADS):
                draw, node = i % length, level + i // length  # A warp has one node, so like work.
                key, position = locate(ticket, keys, keying, row_size, first + draw)
                tree = trees + offset_of(row_axes, first + draw) * nodes
                drawn = lighter_count(tree, node, counts[draw * nodes + node], key, position, classes)
                divide(counts + draw * nodes, tree, node, drawn)
            barrier()
            level += level
        team = max(THREADS // length, 1)
        for i in range(thread_index(), length * team, THREADS):
            draw = i // team
            key, position = locate(ticket, keys, keying, row_size, first + draw)
            n, tree = counts[draw * nodes], trees + offset_of(row_axes, first + draw) * nodes
            for trial in range(i % team, n, team):
                atomic_add(counts, draw * nodes + leaf_of_trial(tree, trial, n, key, position, classes), 1)
        barrier()
        for i in range(thread_index(), length * classes, THREADS):
            out[first * classes + i] = counts[i + (i // classes + 1) * classes]
        barrier()


def _group_of(rows: int, classes: int) -> int:
    return max(min(_GROUP_COUNTS // classes, -(-rows // _BUSY_BLOCKS)), 1)


def _planter(dtype: DType, rows: int, classes: int, tolerance: float) -> Callable[..., None]:
    launch = compile_kernel(_plant, *[INT64] * 4, FLOAT64, BufferOf(dtype), BufferOf(FLOAT64), FLAG)
    group, top = _group_of(rows, classes), 2 ** (classes - 1).bit_length() // 2
    return functools.partial(launch, blocks_for(rows, group), THREADS, rows, group, classes, top, tolerance)


def _grid_of(draws: int, classes: int) -> tuple[int, int]:
    """The number of blocks, and of the draws that each takes at a time."""
    group = _group_of(draws, classes)
    return min(blocks_for(draws, group), _BUSY_BLOCKS, max(_SCRATCH_COUNTS // classes, 1)), group


def _drawer(dtype: DType, draws: int, classes: int, *numbers: Any) -> Callable[..., None]:
    reals, (blocks, group) = BufferOf(FLOAT64), _grid_of(draws, classes)
    axes = [BufferOf(INT64)] * 2
    launch = compile_kernel(
        _draw, *[INT64] * 4, *axes, FLOAT64, reals, reals, BufferOf(INT64), BufferOf(dtype), *STREAM
    )
    return lambda *arrays: launch(blocks, THREADS, draws, group, classes, *numbers, *arrays[:-1], *arrays[-1])


def draw_counts(plan: CountPlan) -> Kernel:
    classes, rows, is_spread = plan.classes, plan.rows, roots_for(plan.draws, plan.classes)
    planter = long_counts.planter if roots_for(rows, classes) else _planter
    plant = planter(plan.weights.dtype, rows, classes, plan.tolerance)
    numbers = row_size_of(plan.job.output, 1), plan.job.axes(0), plan.job.axes(1), plan.most
    draw = (long_counts.drawer if is_spread else _drawer)(plan.job.output.dtype, plan.draws, classes, *numbers)
    at_once = plan.draws if is_spread else math.prod(_grid_of(plan.draws, classes))
    layout = Layout((2 * classes * rows, FLOAT64), (2 * classes * at_once, INT64))

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        plan.check_elements(n, weights)
        trees, scratch = temp.shared(layout)
        plant(weights, trees, watch(plan.job, plan.bad_row))
        draw(plan.totals_array(n), trees, scratch, out, stream)

    return kernel
