"""Count draws on the cpu. `tree` says what they are.

A chunk of draws is worked on together, so that the binomial variates of one level of all their trees fill vectors. Each
stage is compiled alone and called by its address, so a call waits only for those that it needs.
"""

import functools
import sys
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel, compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT64, INT32, INT64, UINT8, UINT64
from mxsample.engine.kernel import Buffer, BufferOf, Index, Real, Word, device, float64_from_bits
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.batches import first_source, next_source, source_of
from mxsample.ops.random.discrete.count_plan import CountPlan
from mxsample.ops.random.discrete.cpu_variates import LANES, QUEUE, drain_binomial, put
from mxsample.ops.random.discrete.rules import STREAM, row_size_of
from mxsample.ops.random.discrete.tree import (
    HIGH_SUBSTREAM,
    NODE_SUBSTREAM,
    adjusted,
    by_trials,
    class_of_trial,
    divide,
    edge_between,
    is_drawable,
    join,
    needs_adjusting,
    top_step,
)
from mxsample.ops.random.discrete.words import fill_blocks
from mxsample.ops.random.laws.cpu_intrinsics import call
from mxsample.ops.random.philox import locate, run_end

_CHUNK_DRAWS, _CHUNK_COUNTS = LANES, 8192
_LONG_WORDS = 512
_SHORT_WORDS = 2 * _LONG_WORDS
_MOST_SPARE_CELLS = 1 << 16
_CLASSES_WORTH_A_DESCENT = 16
_LARGEST = sys.float_info.max

# The places in the table of a call's constants.
(_CLASSES, _CHUNK, _ROW_SIZE, _N_REPEAT, _N_SIZE, _REPEAT, _ROWS, _MOST, _SHIFT) = range(9)
(_PLANT, _TALLY, _DIVIDE, _STORE, _TOLERANCE) = range(9, 14)

_BYTES, _REALS, _INTEGERS = BufferOf(UINT8), BufferOf(FLOAT64), BufferOf(INT64)


def _plant(table: Buffer, weights: Buffer, row: Index, tree: Buffer) -> Index:
    """Make the tree of a row. Returns 1 if the row is valid."""
    classes, tolerance = table[_CLASSES], view(table, np.float64)[_TOLERANCE]
    valid, total, again = True, 1.0, True
    while again:
        again = not needs_adjusting(total, tolerance)
        for i in range(classes):
            tree[i] = weights[row * classes + i]
            valid &= (tree[i] >= 0.0) & (tree[i] <= _LARGEST)
        for i in range(0 if again else classes):
            tree[i] = adjusted(tree[i], i == classes - 1, total, tolerance)
        step = 1
        while step < classes:
            right = step
            while right < classes:
                join(tree, right, step)
                right += 2 * step
            step += step
        total = tree[0]
        again &= needs_adjusting(total, tolerance)
    return np.int64(valid & is_drawable(total, tolerance))


@device
def _tabulate(tree: Buffer, classes: Index, shift: Index, limits: Buffer, guide: Buffer) -> None:
    """Write each class's upper edge in units of 2**-32, and for each `word >> shift` its first possible class."""
    edges = view(limits, np.float64)
    edges[0], edges[classes] = 0.0, 1.0
    step = top_step(classes)
    while step:
        right = step
        while right < classes:
            edges[right] = edge_between(edges[right - step], edges[min(right + step, classes)], tree[right])
            right += 2 * step
        step >>= 1
    for cell in range(2**32 >> shift):
        guide[cell] = 0
    for i in range(classes):
        limits[i] = np.int64(edges[i + 1] * 2.0**32)
        guide[(limits[i] >> shift) + 1] = i + 1
    passed = guide[0]
    for cell in range(2**32 >> shift):
        passed = max(passed, guide[cell])
        guide[cell] = passed


@device
def _look_up(words: Buffer, count: Index, shift: Index, limits: Buffer, guide: Buffer, found: Buffer) -> None:
    """Write each word's class, or -1 if an edge may lie within the word's part of the interval."""
    for i in range(count):
        word = np.int64(words[i])
        chosen: Index = np.int64(guide[word >> shift])
        chosen += limits[chosen] < word
        if limits[chosen] <= word:
            while limits[chosen] < word:
                chosen += 1
            chosen = chosen if limits[chosen] > word else -1
        found[i] = chosen


def _tally(
    table: Buffer, key: Word, position: Index, length: Index, totals: Buffer, roots: Buffer, trees: Buffer,
    counts: Buffer, tabled: Buffer, limits: Buffer, guide: Buffer,
) -> Index:  # fmt: skip
    """Make the draws that go trial by trial. `tabled[0]` is the root for which `limits` and `guide` hold."""
    classes, shift = table[_CLASSES], table[_SHIFT]
    blocks, found = stack_buffer(np.uint64, _LONG_WORDS), stack_buffer(np.int32, _SHORT_WORDS)
    words, draw = view(blocks, np.uint32), 0
    while draw < length:
        n, root, stop = totals[draw], roots[draw], draw + 1
        while stop < length and totals[stop] == n and roots[stop] == root:
            stop += 1
        trial, end = (position + draw) * n, (position + (stop if by_trials(n, classes) else draw)) * n
        if tabled[0] != root and (end - trial) * _CLASSES_WORTH_A_DESCENT > classes:
            tabled[0] = root
            _tabulate(trees + root, classes, shift, limits, guide)
        mine, left = counts + draw * classes, n
        while trial < end:
            count = min(end - trial, _SHORT_WORDS - (trial & 3))
            if tabled[0] == root:
                fill_blocks(key, trial >> 2, ((trial & 3) + count + 3) >> 2, HIGH_SUBSTREAM, n, blocks)
                _look_up(words + (trial & 3), count, shift, limits, guide, found)
            else:
                count, found[0] = 1, -1
            done = 0
            while done < count:
                taken = min(left, count - done)
                for i in range(done, done + taken):
                    mine[found[i] if found[i] >= 0 else class_of_trial(key, trial + i, n, trees + root, classes)] += 1
                done, left = done + taken, left - taken
                if left == 0:
                    mine, left = mine + classes, n
            trial += count
        draw = stop
    return 0


def _divide(
    table: Buffer, key: Word, position: Index, length: Index, totals: Buffer, roots: Buffer, trees: Buffer,
    counts: Buffer,
) -> Index:  # fmt: skip
    """Make the draws that go down their trees."""
    classes, queue = table[_CLASSES], stack_buffer(np.float64, QUEUE)
    starts, chosen = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    count, origin = 0, position * classes
    for draw in range(length):
        if not by_trials(totals[draw], classes):
            counts[draw * classes], starts[count], chosen[count] = totals[draw], draw * classes, roots[draw]
            count += 1
    step = top_step(classes) if count else 0
    while step:
        lanes, right = 0, step
        while right < classes:
            for i in range(count):
                n, p = counts[starts[i] + right - step], abs(trees[chosen[i] + right])
                put(queue, lanes, origin + starts[i] + right, n, p)
                lanes += (n > 0) & (p > 0.0)
            right += 2 * step
            if lanes + count > LANES or right >= classes:
                drain_binomial(key, NODE_SUBSTREAM, lanes, queue, counts, origin)
                lanes = 0
        for right in range(step, classes, 2 * step):
            for i in range(count):
                divide(counts + starts[i], right, step, trees[chosen[i] + right], counts[starts[i] + right])
        step >>= 1
    return 0


def _store_integers(counts: Buffer, count: Index, out: Buffer, first: Index) -> Index:
    for i in range(count):
        out[first + i] = counts[i]
    return 0


def _store_reals(counts: Buffer, count: Index, out: Buffer, first: Index) -> Index:
    for i in range(count):
        out[first + i] = float64_from_bits(counts[i] | 0x4330000000000000) - 2.0**52  # AVX2 cannot convert an int64.
    return 0


def _draw_counts(
    start: Index, stop: Index, table: Buffer, number: Real, given: Buffer, weights: Buffer, out: Buffer,
    counts: Buffer, trees: Buffer, limits: Buffer, guide: Buffer, ticket: Word, keys: Buffer, keying: Index,
) -> Index:  # fmt: skip
    """A negative `number` means that n is `given`. Returns 0, or 1 more than the first draw with a bad parameter."""
    classes, row_size = table[_CLASSES], table[_ROW_SIZE]
    totals, roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    tabled = stack_buffer(np.int64, 1)
    source, n_left = first_source(start, table[_N_REPEAT], table[_N_SIZE])
    row, row_left = first_source(start, table[_REPEAT], table[_ROWS])
    planted, root = -1, 0
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        length = min(run_end(keying, row_size, start, stop) - start, table[_CHUNK])
        if root or row != planted:  # Otherwise the last chunk's only tree serves again.
            planted, root, tabled[0] = -1, -classes, -1
        for draw in range(length):
            n = given[source] if number < 0.0 else number
            is_valid = 0.0 <= n <= table[_MOST] and n == np.int64(n)
            if row != planted:
                planted, root = row, root + classes
                is_valid = is_valid and call(table[_PLANT], (table, weights, row, trees + root)) == 1
            if not is_valid:
                return start + draw + 1
            totals[draw], roots[draw] = n, root
            source, n_left = next_source(source, n_left, table[_N_REPEAT], table[_N_SIZE])
            row, row_left = next_source(row, row_left, table[_REPEAT], table[_ROWS])
        for i in range(length * classes):
            counts[i] = 0
        if table[_TALLY]:
            call(table[_TALLY], (table, key, position, length, totals, roots, trees, counts, tabled, limits, guide))
        if table[_DIVIDE]:
            call(table[_DIVIDE], (table, key, position, length, totals, roots, trees, counts))
        call(table[_STORE], (counts, length * classes, out, start * classes))
        start += length
    return 0


@functools.cache
def _method(is_by_trials: bool) -> int:
    shared = (_INTEGERS, UINT64, INT64, INT64, _INTEGERS, _INTEGERS, _REALS, _INTEGERS)
    if is_by_trials:
        return compile_routine(_tally, *shared, _INTEGERS, _INTEGERS, BufferOf(INT32))
    return compile_routine(_divide, *shared)


def draw_counts(call: Call, plan: CountPlan) -> Kernel:
    classes, rows, dtype = plan.classes, plan.rows, call.output.dtype
    chunk = max(min(_CHUNK_COUNTS // classes, _CHUNK_DRAWS, plan.draws), 1)
    spare_cells = min(classes * min(2 * rows.repeat, 32), _MOST_SPARE_CELLS)
    cell_bits = min((max(classes, spare_cells) - 1).bit_length(), 32)
    table = np.zeros(_TOLERANCE + 1, INT64)
    table[:_PLANT] = classes, chunk, row_size_of(call.output, 1), *plan.totals[:2], *rows[:2], plan.most, 32 - cell_bits
    table[_PLANT] = compile_routine(_plant, _INTEGERS, BufferOf(plan.weights.dtype), INT64, _REALS)
    store = _store_reals if dtype.kind == "f" else _store_integers
    table[_STORE] = compile_routine(store, _INTEGERS, INT64, BufferOf(dtype), INT64)
    table.view(FLOAT64)[_TOLERANCE] = plan.tolerance
    trees = (chunk if rows.size > 1 else 1) * classes
    layout = Layout((chunk * classes, INT64), (trees, FLOAT64), (classes + 1, INT64), (2**cell_bits + 2, INT32))
    signature = (_INTEGERS, FLOAT64, _REALS, _BYTES, _BYTES, _INTEGERS, _REALS, _INTEGERS, BufferOf(INT32), *STREAM)
    loop = compile_kernel(_draw_counts, INT64, INT64, *signature)

    def task(
        start: int, stop: int, n: float, given: Array, weights: Array, out: Array, stream: Stream, temp: Any
    ) -> int:
        return loop(start, stop, table, n, given, weights, out, *temp.private(layout), *stream)

    run = in_parts(task, plan.draws, 10 + 10 * classes)

    def require(*methods: bool) -> None:
        for is_by_trials in methods:
            table[_TALLY if is_by_trials else _DIVIDE] = _method(is_by_trials)

    @functools.lru_cache(maxsize=16)
    def accept(n: float) -> None:
        plan.check_n(n)
        require(by_trials(n, classes))

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        if plan.n is None:
            accept(n)
            arguments = n, table, rows.expand(weights), out, stream, temp
        else:
            arguments = -1.0, plan.totals_array(n), rows.expand(weights), out, stream, temp
        if run(*arguments):
            plan.check_n(n)
            plan.check_weights(weights)
            draw = task(0, plan.draws, *arguments) - 1
            row = arguments[2].reshape(-1, classes)[source_of(draw, rows.repeat, rows.size)]
            raise plan.bad_draw(draw, row.sum(dtype=FLOAT64))

    if plan.n is not None:
        require(True, False)
    return kernel
