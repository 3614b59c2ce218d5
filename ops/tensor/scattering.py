"""Adding values into the slices that an index array names, which is the gradient of every look-up.

An index may repeat millions of times, so the values for one place are summed in float64, in their order, and rounded
once. The work is in proportion to the values, and not to the array that they go into.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import until_compiled
from mxsample.engine.cpu.copying import fill
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT64, INT64, UINT8, UINT64
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import Block, on_cpu
from mxsample.ops.tensor.gpu import lookups
from mxsample.ops.tensor.positions import any_outside, position_at
from mxsample.ops.tensor.tiers import compilation_of, stack_buffer

SMALL = 2048
"""The most elements in a block that `add_small` can sum on the stack."""
_WIDE = 16
_NS_PER_VALUE = 1.0
_scratch = TempSpace()


@device
def _add_block(
    length: Index, inner: Index, count: Index, clears: Any, totals: Buffer, values: Buffer, at: Buffer, out: Buffer
) -> None:
    for i in range(length * inner):
        totals[i] = 0.0
    for i in range(count if inner == 1 else 0):
        totals[position_at(at, i)] += values[i]
    for i in range(0 if inner == 1 else count):
        row = totals + position_at(at, i) * inner
        for j in range(inner):
            row[j] += values[i * inner + j]
    for i in range(length * inner):
        out[i] = totals[i] if clears else out[i] + totals[i]


def add_small(
    outer: Index, length: Index, inner: Index, count: Index, clears: Any, values: Buffer, at: Buffer, out: Buffer
) -> bool:
    """A whole kernel for indices as they were given. It returns true if one is out of range."""
    if any_outside(at, count, length):
        return True
    totals = stack_buffer(np.float64, SMALL)
    for block in range(outer):
        source, target = values + block * count * inner, out + block * length * inner
        _add_block(length, inner, count, clears, totals, source, at, target)
    return False


def _add_densely(
    first: Index, last: Index, length: Index, inner: Index, count: Index, clears: Index,
    totals: Buffer, values: Buffer, at: Buffer, out: Buffer,
) -> None:  # fmt: skip
    for block in range(first, last):
        source, target = values + block * count * inner, out + block * length * inner
        _add_block(length, inner, count, clears, totals, source, at, target)


def _chain(count: Index, at: Buffer, uses: Buffer, firsts: Buffer, following: Buffer) -> None:
    """Count each place's `uses`, from 0 up to 2, and link the indices of those that have several, in order."""
    for i in range(count):
        if uses[at[i]] == 1:
            firsts[at[i]] = -1
        uses[at[i]] = min(uses[at[i]] + 1, 2)
    for i in range(count - 1, -1, -1):
        if uses[at[i]] == 2:
            following[i], firsts[at[i]] = firsts[at[i]], i


def _add_chains(
    first: Index, last: Index, length: Index, inner: Index, count: Index, outer: Index,
    uses: Buffer, firsts: Buffer, following: Buffer, values: Buffer, at: Buffer, out: Buffer,
) -> None:  # fmt: skip
    totals = stack_buffer(np.float64, SMALL)
    for block in range(outer):
        source = values + block * count * inner
        for start in range(first, last):
            target = out + (block * length + at[start]) * inner
            if uses[at[start]] == 1:
                if inner == 1:
                    target[0] += source[start]
                    continue
                for j in range(inner):
                    target[j] += source[start * inner + j]
                continue
            for left in range(0, inner if firsts[at[start]] == start else 0, SMALL):
                width, i = min(SMALL, inner - left), following[start]
                for j in range(width):
                    totals[j] = source[start * inner + left + j]
                while i >= 0:
                    for j in range(width):
                        totals[j] += source[i * inner + left + j]
                    i = following[i]
                for j in range(width):
                    target[left + j] += totals[j]


def slice_adder(call: Call, block: Block, count: int) -> Kernel:
    """`kernel(values, places, out)`, which honours the call's request, for `count` valid int64 `places`.

    `out` is seen as `block`, and indexed along its middle axis.
    """
    (outer, length, inner), xp, dtype = block, call.xp, call.output.dtype
    clears, wide = call.requests[0] == "write", FLOAT64 if dtype.kind == "f" else UINT64

    def plain(values: Array, places: Array, out: Array) -> None:
        places, out = places.ravel(), out.reshape(block)
        key: tuple[Any, ...] = (slice(None),)
        if clears:
            fill(out, 0)
        if count < length:  # Equal indices agree on one of their number, whose slot takes their total.
            slots = xp.empty(length, INT64)
            slots[places] = xp.arange(count)
            key, places = (slice(None), places), slots[places]
        totals = xp.zeros((outer, min(count, length), inner), wide)
        xp.add.at(totals, (slice(None), places), values.reshape(outer, count, inner).astype(wide))
        out[key] = out[key].astype(wide) + (totals[:, places] if count < length else totals)

    if not on_cpu(call) or dtype.kind != "f" or not call.output.size * count:
        return plain
    words, numbers = BufferOf(INT64), [INT64] * 6
    arrays, work_ns = (BufferOf(call.inputs[0].dtype), words, BufferOf(dtype)), outer * count * inner * _NS_PER_VALUE

    def densely(loop: Any) -> Kernel:
        layout = Layout((length * inner, FLOAT64))

        def task(first: int, last: int, *arrays: Array) -> None:
            loop(first, last, length, inner, count, clears, *_scratch.private(layout), *arrays)

        parts = in_parts(task, outer, work_ns / outer)
        return lambda values, places, out: parts(values, np.ascontiguousarray(places), out)

    def by_chains(loops: Any) -> Kernel:
        layout = Layout((length, UINT8), (length, INT64), (count, INT64))
        chain, add = loops[0], in_parts(loops[1], count, work_ns / count)

        def kernel(values: Array, places: Array, out: Array) -> None:
            places, links = np.ascontiguousarray(places), _scratch.shared(layout)
            links[0].fill(0)
            if clears:
                fill(out, 0)
            chain(count, places, *links)
            add(length, inner, count, outer, *links, values, places, out)

        return kernel

    slow_ns = 20_000 + 10 * work_ns
    if inner < _WIDE and length <= 2 * count:
        compilation = compilation_of((_add_densely, (*numbers, BufferOf(FLOAT64), *arrays)))
        return until_compiled(plain, slow_ns, compilation, densely)
    links = BufferOf(UINT8), words, words
    compilation = compilation_of((_chain, (INT64, words, *links)), (_add_chains, (*numbers, *links, *arrays)))
    return until_compiled(plain, slow_ns, compilation, by_chains)


def flat_places(coordinates: Sequence[Array], lengths: Shape) -> Array:
    """The places in flat order of valid coordinates, which broadcast together."""
    places = coordinates[0]
    for coordinate, length in zip(coordinates[1:], lengths[1:], strict=True):
        places = places * length + coordinate
    return places


def scatter_assigner(call: Call) -> Callable[[Array, Any, Array], None]:
    """`assign(out, key, values)`, which is `out[key] = values`. Of the values for one place, the last counts."""
    return operator.setitem if on_cpu(call) else functools.partial(lookups.assign_in_order, call)
