"""Count draws on the gpu. `tree` says what they are. A block takes a group of rows through their trees' levels."""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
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
from mxsample.engine.kernel import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.batches import source_of
from mxsample.ops.random.discrete.count_plan import CountPlan
from mxsample.ops.random.discrete.each import is_within, watch
from mxsample.ops.random.discrete.rules import STREAM, row_size_of
from mxsample.ops.random.discrete.tree import (
    NODE_SUBSTREAM,
    adjusted,
    by_trials,
    class_of_trial,
    divide,
    is_drawable,
    join,
    needs_adjusting,
    top_step,
)
from mxsample.ops.random.discrete.variates import BINOMIAL
from mxsample.ops.random.philox import locate

_GROUP_COUNTS = 4096
_BUSY_BLOCKS = 1024  # Enough for any device. Each has counts of its own in temp space.
_SCRATCH_COUNTS = 1 << 23

_binomial = BINOMIAL.draw


@device
def _count_nodes(classes: Index, step: Index) -> Index:
    return (classes + step - 1) // (2 * step)


def _plant(
    rows: Index, group: Index, classes: Index, repeat: Index, tolerance: Real, weights: Buffer, trees: Buffer,
    totals: Buffer, flag: Buffer,
) -> None:  # fmt: skip
    for first in range(block_index() * group, rows, block_count() * group):
        length, again, passes = min(group, rows - first), True, 0
        while again:
            for i in range(first * classes + thread_index(), (first + length) * classes, THREADS):
                total = totals[i // classes] if passes > 0 else 1.0
                trees[i] = adjusted(weights[i], i % classes == classes - 1, total, tolerance)
            barrier()
            step = 1
            while step < classes:
                nodes = _count_nodes(classes, step)
                for i in range(thread_index(), length * nodes, THREADS):
                    join(trees + (first + i // nodes) * classes, (i % nodes * 2 + 1) * step, step)
                barrier()
                step += step
            needed = False
            for row in range(first + thread_index(), first + length, THREADS):
                totals[row] = trees[row * classes]
                needed = needed or needs_adjusting(totals[row], tolerance)
                if not is_drawable(totals[row], tolerance):
                    refuse(flag, 0, row * repeat, totals[row])
            again = block_any(needed) and passes == 0
            passes += 1


def _draw(
    draws: Index, group: Index, classes: Index, row_size: Index, n_repeat: Index, n_size: Index, repeat: Index,
    rows: Index, most: Real, totals: Buffer, trees: Buffer, scratch: Buffer, out: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    counts = scratch + block_index() * group * classes
    for first in range(block_index() * group, draws, block_count() * group):
        length = min(group, draws - first)
        for i in range(thread_index(), length * classes, THREADS):
            total = totals[source_of(first + i // classes, n_repeat, n_size)]
            n = np.int64(total) if is_within(total, 0.0, most, 1) else 0
            counts[i] = n if i % classes == 0 and not by_trials(n, classes) else 0
        barrier()
        step = top_step(classes)
        while step > 0:
            for i in range(thread_index(), length * _count_nodes(classes, step), THREADS):
                draw, right = i % length, (i // length * 2 + 1) * step  # A warp has one node, so like work.
                key, position = locate(ticket, keys, keying, row_size, first + draw)
                share = trees[source_of(first + draw, repeat, rows) * classes + right]
                trials, drawn = np.float64(counts[draw * classes + right - step]), 0.0
                if trials > 0.0 and share != 0.0:
                    drawn = _binomial(key, position * classes + right, NODE_SUBSTREAM, trials, abs(share))
                divide(counts + draw * classes, right, step, share, np.int64(drawn))
            barrier()
            step >>= 1
        team = max(THREADS // length, 1)
        for i in range(thread_index(), length * team, THREADS):
            draw = i // team
            total = totals[source_of(first + draw, n_repeat, n_size)]
            n = np.int64(total) if is_within(total, 0.0, most, 1) else 0
            key, position = locate(ticket, keys, keying, row_size, first + draw)
            tree = trees + source_of(first + draw, repeat, rows) * classes
            for trial in range(i % team, n if by_trials(n, classes) else 0, team):
                atomic_add(counts, draw * classes + class_of_trial(key, position * n + trial, n, tree, classes), 1)
        barrier()
        for i in range(thread_index(), length * classes, THREADS):
            out[first * classes + i] = counts[i]


def _group_of(rows: int, classes: int) -> int:
    return max(min(_GROUP_COUNTS // classes, -(-rows // _BUSY_BLOCKS)), 1)


def draw_counts(call: Call, plan: CountPlan) -> Kernel:
    classes, rows = plan.classes, plan.rows
    reals, out_dtype = BufferOf(FLOAT64), call.output.dtype
    plant = compile_kernel(_plant, *[INT64] * 4, FLOAT64, BufferOf(plan.weights.dtype), reals, reals, FLAG)
    draw = compile_kernel(_draw, *[INT64] * 8, FLOAT64, reals, reals, BufferOf(INT64), BufferOf(out_dtype), *STREAM)
    row_group, group = _group_of(rows.size, classes), _group_of(plan.draws, classes)
    blocks = min(blocks_for(plan.draws, group), _BUSY_BLOCKS, max(_SCRATCH_COUNTS // classes, 1))
    layout = Layout((rows.size * classes, FLOAT64), (rows.size, FLOAT64), (blocks * group * classes, INT64))
    planting = blocks_for(rows.size, row_group), THREADS, rows.size, row_group, classes, rows.repeat, plan.tolerance
    sizes = plan.draws, group, classes, row_size_of(call.output, 1), *plan.totals[:2], *rows[:2], plan.most

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        plan.check_n(n)
        plan.check_weights(weights)
        trees, totals, scratch = temp.shared(layout)
        plant(*planting, rows.expand(weights), trees, totals, watch(call, plan.bad_draw))
        draw(blocks, THREADS, *sizes, plan.totals_array(n), trees, scratch, out, *stream)

    return kernel
