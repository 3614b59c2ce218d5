"""Count draws on the cpu. `tree` says what they are.

A chunk of draws is worked on together, so that one level of all their trees fills vectors. Each stage is compiled alone
and called by its address, so a call waits only for those that it needs.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import LOOKED_FOR_NS, Compilation, until_compiled
from mxsample.engine.cpu.compiler import compile_kernel, compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.cpu.routines import call
from mxsample.engine.dtypes import FLOAT64, INT64, UINT8, UINT32, UINT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.broadcasting import line_at, repeats
from mxsample.engine.kernels.devices import STREAM, record_of, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, device_routine
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.discrete.cpu.variates import LANES, QUEUE, drain_binomial, drain_binomial_singly, put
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

_TABLE = record_of(
    *("classes", "chunk", "row_size", "most", "cell_bits", "least_guided"),
    *("plant", "tally", "divide", "store"),  # Routines. A method that no call has needed yet is 0.
    tolerance=FLOAT64,
)
"""The constants of a call."""
_TABLES = BufferOf(_TABLE)
_routine = functools.cache(compile_routine)
_BYTES, _REALS, _INTEGERS, _CELLS = BufferOf(UINT8), BufferOf(FLOAT64), BufferOf(INT64), BufferOf(UINT32)
_METHOD = (_TABLES, UINT64, INT64, INT64, _INTEGERS, _INTEGERS, _REALS, _REALS)


@device
def _sum_up(tree: Buffer, classes: Index) -> Real:
    for node in range(classes - 1, 0, -1):
        tree[node] = tree[2 * node] + tree[2 * node + 1]
    return tree[1]


def _plant(table: Buffer, weights: Buffer, row: Index, tree: Buffer) -> Index:
    """Make the tree of a row. Returns 1 if the row is valid."""
    classes, tolerance, faults = table[0].classes, table[0].tolerance, 0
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
    classes, shift = table[0].classes, np.uint64(64 - table[0].cell_bits)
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
                if guided[0] != root and n >= table[0].least_guided:
                    guided[0] = root
                    _make_guide(trees + root, classes, 1 << table[0].cell_bits, guide)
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


def _dividing(drain: Any) -> Any:
    def divide_nodes(
        table: Buffer, key: Word, position: Index, length: Index, totals: Buffer, roots: Buffer, trees: Buffer,
        counts: Buffer,
    ) -> Index:  # fmt: skip
        """Make the draws that are divided node by node. A node's variate waits in the place of its left child."""
        classes, queue = table[0].classes, stack_buffer(np.float64, QUEUE)
        starts, their_roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
        count, origin = 0, 2 * classes * position
        for draw in range(length):
            if not by_trials(totals[draw], classes):
                counts[2 * classes * draw + 1], starts[count] = totals[draw], 2 * classes * draw
                their_roots[count], count = roots[draw], count + 1
        nodes, owners, level = stack_buffer(np.int64, LANES), stack_buffer(np.int64, LANES), 1
        while count and level < classes:
            stop, lanes, live = min(2 * level, classes), 0, 0
            for node in range(level, stop):
                for i in range(count):
                    n = counts[starts[i] + node]
                    if n > 0.0:  # Under sparse or peaked weights, most nodes have no trials.
                        p = lighter_share(trees + their_roots[i], node)
                        put(queue, lanes, origin + starts[i] + 2 * node, (n, p))
                        nodes[live], owners[live] = node, i
                        lanes, live = lanes + (p > 0.0), live + 1
                if live + count > LANES or node + 1 == stop:
                    drain(key, NODE_SUBSTREAM, lanes, queue, counts, origin)
                    for place in range(live):
                        own = counts + starts[owners[place]]
                        divide(own, trees + their_roots[owners[place]], nodes[place], own[2 * nodes[place]])
                    lanes = live = 0
            level += level
        return 0

    return divide_nodes


_divide_in_lanes, _divide_singly = _dividing(drain_binomial), _dividing(drain_binomial_singly)


@functools.cache
def _lanes_compilation() -> Compilation:
    return Compilation(lambda: _routine(_divide_in_lanes, *_METHOD))


def _with_divide(run: Callable[..., Any], table: Array, call_ns: float) -> Callable[..., Any]:
    """`run`, with a routine in its table. Lanes take twice as long to compile, so single variates stand in at first."""
    compilation = _lanes_compilation()

    def install(routine: int) -> Callable[..., Any]:
        table["divide"] = compilation.result or routine
        return run

    def singly(*arguments: Any) -> Any:
        return install(_routine(_divide_singly, *_METHOD))(*arguments)

    compilation.after(LOOKED_FOR_NS)
    return until_compiled(singly, call_ns, compilation, install)


def _store(counts: Buffer, length: Index, classes: Index, out: Buffer, first: Index) -> Index:
    for draw in range(length):
        leaves, row = counts + (2 * draw + 1) * classes, out + (first + draw) * classes
        for i in range(classes):
            row[i] = leaves[i]
    return 0


def _draw_counts(
    start: Index, stop: Index, table: Buffer, n_axes: Buffer, row_axes: Buffer, number: Real, given: Buffer,
    weights: Buffer, out: Buffer, counts: Buffer, trees: Buffer, guide: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> Index:  # fmt: skip
    """A negative `number` means that n is `given`. Returns 1 if a parameter is bad."""
    classes, row_size = table[0].classes, table[0].row_size
    totals, roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    guided = stack_buffer(np.int64, 1)
    source, n_stride, n_left = line_at(n_axes, start)
    row, row_stride, row_left = line_at(row_axes, start)
    planted, root = -1, 0
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        length = min(run_end(keying, row_size, start, stop) - start, table[0].chunk)
        if root or row != planted:  # Otherwise the last chunk's only tree serves again.
            planted, root, guided[0] = -1, -2 * classes, -1
        for draw in range(length):
            n = given[source] if number < 0.0 else number
            is_valid = 0.0 <= n <= table[0].most and n == np.int64(n)
            if row != planted:
                planted, root = row, root + 2 * classes
                is_valid = is_valid and call(table[0].plant, (table, weights, row, trees + root)) == 1
            if not is_valid:
                return 1
            totals[draw], roots[draw] = n, root
            source, n_left, row, row_left = source + n_stride, n_left - 1, row + row_stride, row_left - 1
            if n_left == 0:
                source, _, n_left = line_at(n_axes, start + draw + 1)
            if row_left == 0:
                row, _, row_left = line_at(row_axes, start + draw + 1)
        for i in range(2 * classes * length):
            counts[i] = 0.0
        if table[0].tally:
            call(table[0].tally, (table, key, position, length, totals, roots, trees, counts, guided, guide))
        if table[0].divide:
            call(table[0].divide, (table, key, position, length, totals, roots, trees, counts))
        call(table[0].store, (counts, length, classes, out, start))
        start += length
    return 0


def _guide_for(classes: int, repeat: int) -> tuple[int, int]:
    """The bits that choose a cell, and the least n for which a row that serves `repeat` draws gains from a guide."""
    least = (8 * classes + 64) // (repeat * classes.bit_length())
    if least > classes or classes >= 2**31:
        return 1, classes + 1
    return (min(16 * classes, max(2 * classes, 2**16)) - 1).bit_length(), least


def draw_counts(plan: CountPlan) -> Kernel:
    job, classes = plan.job, plan.classes
    axes = job.axes(0), job.axes(1)
    chunk, repeat = max(min(_CHUNK_COUNTS // classes, _CHUNK_DRAWS, plan.draws), 1), repeats(axes[1])
    cell_bits, least_guided = _guide_for(classes, repeat)
    plant = _routine(_plant, _TABLES, BufferOf(plan.weights.dtype), INT64, _REALS)
    store = _routine(_store, _REALS, INT64, INT64, BufferOf(job.output.dtype), INT64)
    sizes = classes, chunk, row_size_of(job.output, 1), plan.most, cell_bits, least_guided
    table = np.array([(*sizes, plant, 0, 0, store, plan.tolerance)], _TABLE)
    heaps = [(2 * classes * count, FLOAT64) for count in (chunk, chunk if plan.rows > 1 else 1)]
    layout = Layout(*heaps, (2**cell_bits, UINT32))
    signature = (_TABLES, _INTEGERS, _INTEGERS, FLOAT64, _REALS, _BYTES, _BYTES, _REALS, _REALS, _CELLS, *STREAM)
    loop = compile_kernel(_draw_counts, INT64, INT64, *signature)

    def task(
        start: int, stop: int, n: float, given: Array, weights: Array, out: Array, stream: Stream, temp: Any
    ) -> int:
        return loop(start, stop, table, *axes, n, given, weights, out, *temp.private(layout), *stream)

    @functools.lru_cache(maxsize=64)
    def runner(n: float | None) -> Callable[..., Any]:
        """For a number of trials, or for None, which stands for an array of them."""
        if n is not None and not 0 <= n <= plan.most:
            return lambda *arguments: 1
        if n is None or by_trials(n, classes):
            table["tally"] = _routine(_tally, *_METHOD, _INTEGERS, _CELLS)
        if n is None or not by_trials(n, classes):
            return _with_divide(in_parts(task, plan.draws, 7 * classes), table, 50 * classes * plan.draws)
        return in_parts(task, plan.draws, 4 + 2 * n + classes * (0.3 + 0.5 / repeat))

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        if plan.n is None:
            is_bad = runner(n)(n, table, weights, out, stream, temp)
        else:
            is_bad = runner(None)(-1.0, plan.totals_array(n), weights, out, stream, temp)
        if is_bad:
            plan.check(n, weights)
            raise ArgumentError("a row of weights sums to the very limit that is allowed: divide it by its total")

    return kernel
