"""Count draws on the cpu. `tree` says what they are.

A chunk of draws is worked on together, so that one level of all their trees fills vectors. Each stage is compiled alone
and called by its address, so a call waits only for those that it needs.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel, compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.routines import call
from mxsample.engine.dtypes import FLOAT64, INT64, UINT8, UINT32, UINT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.kernels.devices import STREAM, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, device_routine
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.bits.words import fill_blocks
from mxsample.ops.random.discrete.batches import first_source, next_source, source_of
from mxsample.ops.random.discrete.cpu.variates import LANES, QUEUE, drain_binomial, put
from mxsample.ops.random.vector.count_plan import CountPlan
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

_CHUNK_DRAWS, _CHUNK_COUNTS = 512, 4096
_WORDS = 256
_WAITING = 2 * _WORDS
_LARGEST = sys.float_info.max

# The places in the table of a call's constants.
(_CLASSES, _CHUNK, _ROW_SIZE, _N_REPEAT, _N_SIZE, _REPEAT, _ROWS, _MOST, _CELL_BITS, _LEAST_GUIDED) = range(10)
(_PLANT, _TALLY, _DIVIDE, _STORE, _TOLERANCE) = range(10, 15)

_BYTES, _REALS, _INTEGERS, _CELLS = BufferOf(UINT8), BufferOf(FLOAT64), BufferOf(INT64), BufferOf(UINT32)
_METHOD = (_INTEGERS, UINT64, INT64, INT64, _INTEGERS, _INTEGERS, _REALS, _REALS)


@device
def _sum_up(tree: Buffer, classes: Index) -> Real:
    for node in range(classes - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    return tree[1]


def _plant(table: Buffer, weights: Buffer, row: Index, tree: Buffer) -> Index:
    """Make the tree of a row. Returns 1 if the row is valid."""
    classes, tolerance, faults = table[_CLASSES], view(table, np.float64)[_TOLERANCE], 0
    leaves = tree + classes
    for i in range(classes):
        weight = np.float64(weights[row * classes + i])
        leaves[i] = weight
        faults += not (weight >= 0.0) & (weight <= _LARGEST)
    total = _sum_up(tree, classes)
    if needs_adjusting(total, tolerance):
        for i in range(classes):
            leaves[i] = adjusted(leaves[i], i == classes - 1, total, tolerance)
        total = _sum_up(tree, classes)
    return np.int64(faults == 0 and is_drawable(total, tolerance))


@device_routine
def _make_guide(tree: Buffer, classes: Index, cells: Index, guide: Buffer) -> None:
    """For each of some equal parts of the root's weight, write the leaf that surely holds all of it, or else 0."""
    for cell in range(cells):
        guide[cell] = 0
    leaf = 1
    while leaf < classes:
        leaf += leaf
    scale, low = cells / tree[1], 0.0
    margin = 2.0**-48 * classes * cells  # More than these sums can differ from those of a way down the tree.
    for _ in range(classes):
        high = low + tree[leaf] * scale
        for cell in range(np.int64(low + margin) + 1, np.int64(high - margin)):
            guide[cell] = leaf
        low, leaf = high, leaf + 1 if leaf + 1 < 2 * classes else classes


@device_routine
def _descend(
    count: Index, classes: Index, points: Buffer, roots: Buffer, starts: Buffer, trees: Buffer, counts: Buffer
) -> None:
    """Count some trials. They go down their trees side by side, so that none waits for its own last step."""
    nodes = stack_buffer(np.int64, _WAITING)
    for i in range(count):
        nodes[i] = 1
    level = 1
    while level < classes:
        for i in range(count):
            child, points[i] = step_down(trees + roots[i], min(nodes[i], classes - 1), points[i])
            nodes[i] = child if nodes[i] < classes else nodes[i]
        level += level
    for i in range(count):
        counts[starts[i] + nodes[i]] += 1.0


def _tally(
    table: Buffer, key: Word, position: Index, length: Index, totals: Buffer, roots: Buffer, trees: Buffer,
    counts: Buffer, guided: Buffer, guide: Buffer,
) -> Index:  # fmt: skip
    """Make the draws that go trial by trial. `guided[0]` is the root for which the guide holds."""
    classes, shift = table[_CLASSES], np.uint64(64 - table[_CELL_BITS])
    buffer, points = stack_buffer(np.uint64, _WORDS), stack_buffer(np.float64, _WAITING)
    their_roots, starts = stack_buffer(np.int64, _WAITING), stack_buffer(np.int64, _WAITING)
    first, waiting = 0, 0
    while first < length:
        n, stop = totals[first], first + 1
        while stop < length and totals[stop] == n:
            stop += 1
        trial, end = (position + first) * n, (position + (stop if by_trials(n, classes) else first)) * n
        draw, left = first, n
        while trial < end:
            count, done = min(end - trial, _WORDS - (trial & 1)), 0
            fill_blocks(key, trial >> 1, ((trial & 1) + count + 1) >> 1, TRIAL_SUBSTREAM, n, buffer)
            while done < count:
                root, start, taken = roots[draw], 2 * classes * draw, min(left, count - done)
                if guided[0] != root and n >= table[_LEAST_GUIDED]:
                    guided[0] = root
                    _make_guide(trees + root, classes, 1 << table[_CELL_BITS], guide)
                is_guided, words = guided[0] == root, buffer + (trial & 1) + done
                for i in range(taken):
                    leaf = np.int64(guide[words[i] >> shift]) if is_guided else 0
                    if leaf:
                        counts[start + leaf] += 1.0
                    else:
                        points[waiting], their_roots[waiting] = point_in(trees + root, words[i]), root
                        starts[waiting], waiting = start, waiting + 1
                done, left = done + taken, left - taken
                if left == 0:
                    draw, left = draw + 1, n
            trial += count
            if waiting > _WAITING - _WORDS:
                _descend(waiting, classes, points, their_roots, starts, trees, counts)
                waiting = 0
        first = stop
    _descend(waiting, classes, points, their_roots, starts, trees, counts)
    return 0


def _divide(
    table: Buffer, key: Word, position: Index, length: Index, totals: Buffer, roots: Buffer, trees: Buffer,
    counts: Buffer,
) -> Index:  # fmt: skip
    """Make the draws that are divided node by node. A node's variate waits in the place of its left child."""
    classes, queue = table[_CLASSES], stack_buffer(np.float64, QUEUE)
    starts, their_roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    count, origin = 0, 2 * classes * position
    for draw in range(length):
        if not by_trials(totals[draw], classes):
            counts[2 * classes * draw + 1], starts[count] = totals[draw], 2 * classes * draw
            their_roots[count], count = roots[draw], count + 1
    level = 1
    while count and level < classes:
        stop, lanes = min(2 * level, classes), 0
        for node in range(level, stop):
            for i in range(count):
                n, p = counts[starts[i] + node], lighter_share(trees + their_roots[i], node)
                put(queue, lanes, origin + starts[i] + 2 * node, n, p)
                lanes += (n > 0.0) & (p > 0.0)
            if lanes + count > LANES or node + 1 == stop:
                drain_binomial(key, NODE_SUBSTREAM, lanes, queue, counts, origin)
                lanes = 0
        for node in range(level, stop):
            for i in range(count):
                divide(counts + starts[i], trees + their_roots[i], node, counts[starts[i] + 2 * node])
        level += level
    return 0


def _store(counts: Buffer, length: Index, classes: Index, out: Buffer, first: Index) -> Index:
    for draw in range(length):
        leaves, row = counts + (2 * draw + 1) * classes, out + (first + draw) * classes
        for i in range(classes):
            row[i] = leaves[i]
    return 0


def _draw_counts(
    start: Index, stop: Index, table: Buffer, number: Real, given: Buffer, weights: Buffer, out: Buffer,
    counts: Buffer, trees: Buffer, guide: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> Index:  # fmt: skip
    """A negative `number` means that n is `given`. Returns 0, or 1 more than the first draw with a bad parameter."""
    classes, row_size = table[_CLASSES], table[_ROW_SIZE]
    totals, roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    guided = stack_buffer(np.int64, 1)
    source, n_left = first_source(start, table[_N_REPEAT], table[_N_SIZE])
    row, row_left = first_source(start, table[_REPEAT], table[_ROWS])
    planted, root = -1, 0
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        length = min(run_end(keying, row_size, start, stop) - start, table[_CHUNK])
        if root or row != planted:  # Otherwise the last chunk's only tree serves again.
            planted, root, guided[0] = -1, -2 * classes, -1
        for draw in range(length):
            n = given[source] if number < 0.0 else number
            is_valid = 0.0 <= n <= table[_MOST] and n == np.int64(n)
            if row != planted:
                planted, root = row, root + 2 * classes
                is_valid = is_valid and call(table[_PLANT], (table, weights, row, trees + root)) == 1
            if not is_valid:
                return start + draw + 1
            totals[draw], roots[draw] = n, root
            source, n_left = next_source(source, n_left, table[_N_REPEAT], table[_N_SIZE])
            row, row_left = next_source(row, row_left, table[_REPEAT], table[_ROWS])
        for i in range(2 * classes * length):
            counts[i] = 0.0
        if table[_TALLY]:
            call(table[_TALLY], (table, key, position, length, totals, roots, trees, counts, guided, guide))
        if table[_DIVIDE]:
            call(table[_DIVIDE], (table, key, position, length, totals, roots, trees, counts))
        call(table[_STORE], (counts, length, classes, out, start))
        start += length
    return 0


def _guide_for(classes: int, repeat: int) -> tuple[int, int]:
    """The bits that choose a cell, and the least n for which a row that serves `repeat` draws gains from a guide."""
    least = (8 * classes + 64) // (repeat * classes.bit_length())
    if least > classes or classes >= 2**31:
        return 1, classes + 1
    return (min(16 * classes, max(2 * classes, 2**16)) - 1).bit_length(), least


def draw_counts(call: Call, plan: CountPlan) -> Kernel:
    classes, rows = plan.classes, plan.rows
    chunk = max(min(_CHUNK_COUNTS // classes, _CHUNK_DRAWS, plan.draws), 1)
    table = np.zeros(_TOLERANCE + 1, INT64)
    table[:_CELL_BITS] = classes, chunk, row_size_of(call.output, 1), *plan.totals[:2], *rows[:2], plan.most
    table[_CELL_BITS:_PLANT] = _guide_for(classes, rows.repeat)
    table[_PLANT] = compile_routine(_plant, _INTEGERS, BufferOf(plan.weights.dtype), INT64, _REALS)
    table[_STORE] = compile_routine(_store, _REALS, INT64, INT64, BufferOf(call.output.dtype), INT64)
    table.view(FLOAT64)[_TOLERANCE] = plan.tolerance
    heaps = [(2 * classes * count, FLOAT64) for count in (chunk, chunk if rows.size > 1 else 1)]
    layout = Layout(*heaps, (2 ** int(table[_CELL_BITS]), UINT32))
    signature = (_INTEGERS, FLOAT64, _REALS, _BYTES, _BYTES, _REALS, _REALS, _CELLS, *STREAM)
    loop = compile_kernel(_draw_counts, INT64, INT64, *signature)

    def task(
        start: int, stop: int, n: float, given: Array, weights: Array, out: Array, stream: Stream, temp: Any
    ) -> int:
        counts, trees, guide = temp.private(layout)
        return loop(start, stop, table, n, given, weights, out, counts, trees, guide, stream[0], stream[1], stream[2])

    @functools.lru_cache(maxsize=64)
    def runner(n: float | None) -> Callable[..., Any]:
        """For a number of trials, or for None, which stands for an array of them."""
        if n is not None:
            plan.check_n(n)
        if n is None or by_trials(n, classes):
            table[_TALLY] = compile_routine(_tally, *_METHOD, _INTEGERS, _CELLS)
        if n is None or not by_trials(n, classes):
            table[_DIVIDE] = compile_routine(_divide, *_METHOD)
            return in_parts(task, plan.draws, 7 * classes)
        return in_parts(task, plan.draws, 4 + 2 * n + classes * (0.3 + 0.5 / rows.repeat))

    def refusal(n: Any, weights: Array, arguments: tuple[Any, ...]) -> MXNetError:
        plan.check_n(n)
        plan.check_weights(weights)
        draw = task(0, plan.draws, *arguments) - 1
        row = arguments[2].reshape(-1, classes)[source_of(draw, rows.repeat, rows.size)]
        return plan.bad_draw(draw, row.sum(dtype=FLOAT64))

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        if plan.n is None:
            run, arguments = runner(n), (n, table, rows.expand(weights), out, stream, temp)
        else:
            run, arguments = runner(None), (-1.0, plan.totals_array(n), rows.expand(weights), out, stream, temp)
        if run(*arguments):
            raise refusal(n, weights, arguments)

    return kernel
