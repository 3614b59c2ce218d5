"""Count draws on the cpu. `tree` says what they are.

A chunk of draws is worked on together, so that the binomial variates of one level of all their trees fill vectors.
"""

import math
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64, UINT8, DType
from mxsample.engine.kernel import Buffer, BufferOf, Index, Real, Word, device, device_routine, float64_from_bits
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, Stream, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.discrete.batches import first_source, next_source, source_of
from mxsample.ops.random.discrete.count_plan import CountPlan
from mxsample.ops.random.discrete.cpu_variates import LANES, QUEUE, drain, put
from mxsample.ops.random.discrete.each import is_within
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
from mxsample.ops.random.discrete.variates import BINOMIAL
from mxsample.ops.random.discrete.words import fill_blocks
from mxsample.ops.random.index.cpu_vectors import view
from mxsample.ops.random.philox import locate, run_end

_CHUNK_DRAWS, _CHUNK_COUNTS = 512, 8192
_LONG_WORDS = 512
_MOST_SPARE_CELLS = 1 << 15
_CLASSES_WORTH_A_DESCENT = 12
_LARGEST = float(np.finfo(np.float64).max)

_draw_binomials = drain(BINOMIAL)


def _code(dtype: DType) -> int:
    """Dtypes are told apart at run time, since each copy of this kernel takes seconds to compile."""
    return -dtype.itemsize if dtype.kind == "f" else dtype.itemsize


@device
def _load(weights: Buffer, code: Index, first: Index, count: Index, tree: Buffer) -> None:
    if code == -4:
        for i in range(count):
            tree[i] = view(weights, np.float32)[first + i]
    elif code == -8:
        for i in range(count):
            tree[i] = view(weights, np.float64)[first + i]
    else:
        for i in range(count):
            tree[i] = view(weights, np.float16)[first + i]


@device
def _as_real(count: Index) -> Real:
    return float64_from_bits(count | 0x4330000000000000) - 2.0**52  # AVX2 cannot convert 64-bit integers.


@device
def _store(counts: Buffer, count: Index, out: Buffer, code: Index, first: Index) -> None:
    if code == 8:
        for i in range(count):
            view(out, np.int64)[first + i] = counts[i]
    elif code == -4:
        for i in range(count):
            view(out, np.float32)[first + i] = np.int32(counts[i])
    elif code == -8:
        for i in range(count):
            view(out, np.float64)[first + i] = _as_real(counts[i])
    elif code == -2:
        for i in range(count):
            view(out, np.float16)[first + i] = np.int32(counts[i])
    elif code == 4:
        for i in range(count):
            view(out, np.int32)[first + i] = counts[i]
    else:
        for i in range(count):  # The two stores of a single byte fall together.
            out[(first + i) * code + code - 1] = counts[i] >> 8
            out[(first + i) * code] = counts[i]


@device
def _plant(weights: Buffer, code: Index, row: Index, classes: Index, tolerance: Real, tree: Buffer) -> bool:
    """Make the tree of a row, and say whether the row is valid."""
    valid, total, again = True, 1.0, True
    while again:
        _load(weights, code, row * classes, classes, tree)
        for i in range(classes):
            valid &= (tree[i] >= 0.0) & (tree[i] <= _LARGEST)
        again = not needs_adjusting(total, tolerance)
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
    return valid & is_drawable(total, tolerance)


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
    cells = 2**32 >> shift
    for cell in range(cells):
        guide[cell] = 0
    for i in range(classes):
        limits[i] = np.int64(edges[i + 1] * 2.0**32)
        guide[(limits[i] >> shift) + 1] = i + 1
    passed = guide[0]
    for cell in range(cells):
        passed = max(passed, guide[cell])
        guide[cell] = passed


@device_routine
def _divide_all(
    key: Word, origin: Index, classes: Index, count: Index, starts: Buffer, trees: Buffer, roots: Buffer, counts: Buffer
) -> None:
    """Take the totals at `counts[starts[i]]` down the trees at `trees[roots[i]]`."""
    queue = stack_buffer(np.float64, QUEUE)
    step = top_step(classes)
    while step:
        lanes = 0
        for right in range(step, classes + 2 * step, 2 * step):
            if right < classes:
                for i in range(count):
                    n, p = counts[starts[i] + right - step], abs(trees[roots[i] + right])
                    put(queue, lanes, origin + starts[i] + right, n, p)
                    lanes += (n > 0) & (p > 0.0)
            if lanes + count > LANES or right >= classes:
                _draw_binomials(key, NODE_SUBSTREAM, lanes, queue, counts, origin)
                lanes = 0
        for right in range(step, classes, 2 * step):
            for i in range(count):
                divide(counts + starts[i], right, step, trees[roots[i] + right], counts[starts[i] + right])
        step >>= 1


def _draw_counts(
    start: Index, stop: Index, sizes: Buffer, tolerance: Real, most: Real, number: Real, totals: Buffer,
    weights: Buffer, out: Buffer, counts: Buffer, trees: Buffer, limits: Buffer, guide: Buffer,
    ticket: Word, keys: Buffer, keying: Index,
) -> Index:  # fmt: skip
    """Returns 0, or one more than the number of the first draw with a bad parameter."""
    classes, chunk, row_size, weights_code, out_code = sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]
    n_repeat, n_size, repeat, rows = sizes[5], sizes[6], sizes[7], sizes[8]
    starts, roots = stack_buffer(np.int64, _CHUNK_DRAWS), stack_buffer(np.int64, _CHUNK_DRAWS)
    blocks = stack_buffer(np.uint64, _LONG_WORDS)
    words = view(blocks, np.uint32)
    n_source, n_left = first_source(start, n_repeat, n_size)
    row, row_left = first_source(start, repeat, rows)
    planted, tabled, root, shift = -1, -1, 0, 0
    words_key, words_n, words_first, words_end = np.uint64(0), 0, 0, 0
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        length = min(run_end(keying, row_size, start, stop) - start, chunk)
        if root or row != planted:
            planted, root = -1, -classes
        if key != words_key:
            words_key, words_n = key, 0
        for i in range(length * classes):
            counts[i] = 0
        divided = 0
        for draw in range(length):
            total = totals[n_source] if number < 0.0 else number
            if row != planted:
                planted, root = row, root + classes
                if not _plant(weights, weights_code, row, classes, tolerance, trees + root):
                    return start + draw + 1
            if not is_within(total, 0.0, most, 1):
                return start + draw + 1
            n, mine = np.int64(total), counts + draw * classes
            trial, end = (position + draw) * n, (position + draw + 1) * n
            if not by_trials(n, classes):
                mine[0], starts[divided], roots[divided] = n, draw * classes, root
                divided += 1
                trial = end
            elif tabled != row and n * min(row_left, stop - start) * _CLASSES_WORTH_A_DESCENT > classes:
                cells = max(classes, min(n * min(row_left, stop - start) >> 2, _MOST_SPARE_CELLS))
                tabled, shift = row, 32
                while 2**32 >> shift < cells:
                    shift -= 1
                _tabulate(trees + root, classes, shift, limits, guide)
            while trial < end:
                if n != words_n or not words_first <= trial < words_end:
                    # Draws with one n have consecutive words, so the longer that has lasted, the further to look ahead.
                    ahead = 2 * (words_end - words_first) if n == words_n and trial == words_end else 0
                    wanted = min((max(end - trial + (trial & 3), ahead) + 3) >> 2, _LONG_WORDS // 2)
                    words_n, words_first, words_end = n, trial & -4, (trial & -4) + 4 * wanted
                    fill_blocks(key, trial >> 2, wanted, HIGH_SUBSTREAM, n, blocks)
                last = min(end, words_end)
                if tabled == row:
                    while trial < last:
                        word = np.int64(words[trial - words_first])
                        chosen = np.int64(guide[word >> shift])
                        chosen += limits[chosen] < word
                        if limits[chosen] <= word:
                            while limits[chosen] < word:
                                chosen += 1
                            if limits[chosen] == word:  # An edge may lie within the word's part of the interval.
                                break
                        mine[chosen] += 1
                        trial += 1
                if trial < last:
                    mine[class_of_trial(key, trial, n, trees + root, classes)] += 1
                    trial += 1
            n_source, n_left = next_source(n_source, n_left, n_repeat, n_size)
            row, row_left = next_source(row, row_left, repeat, rows)
        if divided:
            _divide_all(key, position * classes, classes, divided, starts, trees, roots, counts)
        _store(counts, length * classes, out, out_code, start * classes)
        start += length
    return 0


_BYTES, _REALS, _INTEGERS = BufferOf(UINT8), BufferOf(FLOAT64), BufferOf(INT64)
_SIGNATURE = (INT64, INT64, _INTEGERS, *[FLOAT64] * 3, _REALS, _BYTES, _BYTES, _INTEGERS, _REALS, _INTEGERS)


def draw_counts(call: Call, plan: CountPlan) -> Kernel:
    classes, totals, rows = plan.classes, plan.totals, plan.rows
    loop = compile_kernel(_draw_counts, *_SIGNATURE, BufferOf(INT32), *STREAM)
    read_as = plan.weights.dtype if plan.weights.dtype in (FLOAT16, FLOAT32) else FLOAT64
    chunk = max(min(_CHUNK_COUNTS // classes, _CHUNK_DRAWS, plan.draws), 1)
    codes = _code(read_as), _code(call.output.dtype)
    sizes = np.array([classes, chunk, row_size_of(call.output, 1), *codes, *totals[:2], *rows[:2]], INT64)
    cells = 2 ** math.ceil(math.log2(max(classes, _MOST_SPARE_CELLS)))
    layout = Layout(
        (chunk * classes, INT64),
        ((chunk if rows.size > 1 else 1) * classes, FLOAT64),
        (classes + 1, INT64),
        (cells + 2, INT32),
    )
    fixed = sizes, plan.tolerance, float(plan.most)

    def task(start: int, stop: int, temp: TempSpace, stream: Stream, *arguments: Any) -> int:
        return loop(start, stop, *fixed, *arguments, *temp.private(layout), *stream)

    in_threads = in_parts(task, plan.draws, 10 + 10 * classes)

    def kernel(n: Any, weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        if plan.n is None:
            plan.check_n(n)
            given = n, sizes
        else:
            given = -1.0, plan.totals_array(n)
        expanded = rows.expand(weights).astype(read_as, copy=False)
        if in_threads(temp, stream, *given, expanded, out):
            plan.check_n(n)
            plan.check_weights(weights)
            draw = task(0, plan.draws, temp, stream, *given, expanded, out) - 1
            row = expanded.reshape(-1, classes)[source_of(draw, rows.repeat, rows.size)]
            raise plan.bad_row(draw, row.sum(dtype=FLOAT64))

    return kernel
