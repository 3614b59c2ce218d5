"""The kernels that fold axes of an array into one value each, which reductions and their gradients share."""

import functools
import itertools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64
from mxsample.engine.kernel import Buffer, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import on_cpu
from mxsample.ops.tensor.tiers import stack_buffer, tiered

LANES = 64
_COLUMNS = 1024


def as_block(shape: Shape, axes: Collection[int]) -> tuple[int, int] | None:
    """(count, inner) if the array is blocks of `count` by `inner` elements, of which `axes` span the first."""
    runs = itertools.groupby((axis for axis in range(len(shape)) if shape[axis] != 1), axes.__contains__)
    sizes = [(folded, math.prod(shape[axis] for axis in run)) for folded, run in runs]
    inner = sizes.pop()[1] if sizes and not sizes[-1][0] else 1
    count = sizes.pop()[1] if sizes else 1
    return (count, inner) if len(sizes) <= 1 else None


def kept_shape(shape: Shape, axes: Collection[int]) -> Shape:
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))


def fold(call: Call, name: str, axes: tuple[int, ...], **options: Any) -> Callable[[Array], Array]:
    """The reduction of this name over `axes`. NumPy's functions spend microseconds before they reach these ufuncs."""
    ufuncs = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
    function = ufuncs[name].reduce if on_cpu(call) and name in ufuncs else getattr(call.xp, name)
    return functools.partial(function, axis=axes, **options)


@device
def total_of(row: Buffer, count: Index, lanes: Buffer) -> Real:
    """The float64 sum of a row: first in `LANES` interleaved parts, so that it vectorises, and then of those."""
    total = 0.0
    if count <= LANES:
        for j in range(count):
            total += row[j]
        return total
    for j in range(LANES):
        lanes[j] = row[j]
    for start in range(LANES, count, LANES):
        for j in range(min(LANES, count - start)):
            lanes[j] += row[start + j]
    for j in range(LANES):
        total += lanes[j]
    return total


def totals_of(rows: np.ndarray) -> np.ndarray:
    """`total_of` each row of a matrix, to the bit, as a column."""
    count = rows.shape[1]
    if count > LANES:
        padded = np.zeros((len(rows), -(-count // LANES), LANES))
        padded.reshape(len(rows), -1)[:, :count] = rows
        rows = padded.cumsum(1, out=padded)[:, -1]
    return rows.cumsum(1, FLOAT64)[:, -1:]


def _sum_rows(rows: Index, count: Index, divisor: Real, data: Buffer, out: Buffer) -> None:
    lanes = stack_buffer(np.float64, LANES)
    for row in range(rows):
        out[row] = total_of(data + row * count, count, lanes) / divisor


def _sum_columns(blocks: Index, count: Index, inner: Index, divisor: Real, data: Buffer, out: Buffer) -> None:
    totals = stack_buffer(np.float64, _COLUMNS)
    for block in range(blocks):
        for start in range(0, inner, _COLUMNS):
            source, width = data + (block * count * inner + start), min(_COLUMNS, inner - start)
            for j in range(width):
                totals[j] = 0.0
            for i in range(count):
                for j in range(width):
                    totals[j] += source[i * inner + j]
            for j in range(width):
                out[block * inner + start + j] = totals[j] / divisor


def summing(call: Call, axes: tuple[int, ...], divisor: float = 1) -> Kernel:
    """The kernel that sums its input over `axes` and divides. Floats are added in float64."""
    data, dtype = call.inputs[0], call.output.dtype
    total = fold(call, "sum", axes, dtype=FLOAT64 if dtype.kind == "f" else dtype)

    def plain(data: Array, out: Array) -> None:
        result = total(data) if divisor == 1 else total(data) / divisor
        out[...] = result.reshape(out.shape)

    block = as_block(data.shape, axes)
    if block is None or data.dtype != dtype or dtype not in (FLOAT16, FLOAT32):
        return plain
    count, inner = block
    if inner == 1:
        return tiered(call, plain, _sum_rows, call.output.size, count, float(divisor))
    return tiered(call, plain, _sum_columns, call.output.size // max(inner, 1), count, inner, float(divisor))
