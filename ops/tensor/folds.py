"""The kernels that fold axes of an array into one value each, which reductions and their gradients share."""

import functools
import itertools
import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64
from mxsample.engine.kernels.language import Buffer, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import on_cpu
from mxsample.ops.tensor.formulas import choose, larger, smaller
from mxsample.ops.tensor.tiers import stack_buffer, tiered

LANES, _LAST_LANES = 64, 8
COLUMNS = 1024
"""How many columns a loop down them takes at a time."""
_FAST_IN_NUMPY = 1024
"""The length of a row from which NumPy's maximum, which needs no float64, makes up for its start."""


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
    ufuncs: dict[str, Any] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
    ufuncs |= {"any": np.logical_or, "all": np.logical_and}
    function = ufuncs[name].reduce if on_cpu(call) and name in ufuncs else getattr(call.xp, name)
    return functools.partial(function, axis=axes, **options)


class Fold(NamedTuple):
    """A reduction of floats as `@device` functions, for the compiled loops. Its totals are float64."""

    start: float
    merge: Any
    """Two totals as one."""
    term: Any = device(lambda x, centre: x)
    """What an element adds to the total, given the mean of the elements if the fold `is_centred`."""
    finish: Any = device(lambda total, divisor: total / divisor)
    is_centred: bool = False


_add, _root = device(lambda a, b: a + b), device(lambda total, divisor: np.sqrt(total / divisor))
_square = device(lambda x, centre: (x - centre) * (x - centre))
SUM = Fold(0.0, _add)
FOLDS = {
    "sum": SUM,
    "nansum": Fold(0.0, _add, device(lambda x, centre: choose(x == x, x, 0.0))),
    "prod": Fold(1.0, device(lambda a, b: a * b)),
    "max": Fold(-math.inf, larger),
    "min": Fold(math.inf, smaller),
    "norm1": Fold(0.0, _add, device(lambda x, centre: np.abs(x))),
    "norm2": Fold(0.0, _add, _square, _root),
    "var": Fold(0.0, _add, _square, is_centred=True),
    "std": Fold(0.0, _add, _square, _root, is_centred=True),
}


@functools.cache
def _row_total(fold: Fold) -> Any:
    start, merge, term = fold[:3]

    @device
    def row_total(row: Buffer, count: Index, lanes: Buffer, centre: Real) -> Real:
        total = start
        if count <= LANES:
            for j in range(count):
                total = merge(total, term(np.float64(row[j]), centre))
            return total
        for j in range(LANES):
            lanes[j] = term(np.float64(row[j]), centre)
        whole = count // LANES * LANES
        for left in range(LANES, whole, LANES):
            for j in range(LANES):
                lanes[j] = merge(lanes[j], term(np.float64(row[left + j]), centre))
        for j in range(count - whole):
            lanes[j] = merge(lanes[j], term(np.float64(row[whole + j]), centre))
        for left in range(_LAST_LANES, LANES, _LAST_LANES):
            for j in range(_LAST_LANES):
                lanes[j] = merge(lanes[j], lanes[left + j])
        for j in range(_LAST_LANES):
            total = merge(total, lanes[j])
        return total

    return row_total


_sum_of_row = _row_total(SUM)


@device
def total_of(row: Buffer, count: Index, lanes: Buffer) -> Real:
    """The float64 sum of a row: first in `LANES` interleaved parts, so that it vectorises, and then of those."""
    return _sum_of_row(row, count, lanes, 0.0)


def totals_of(rows: np.ndarray) -> np.ndarray:
    """`total_of` each row of a matrix, to the bit, as a column."""
    count = rows.shape[1]
    if count > LANES:
        padded = np.zeros((len(rows), -(-count // LANES), LANES))
        padded.reshape(len(rows), -1)[:, :count] = rows
        rows = padded.cumsum(1, out=padded)[:, -1].reshape(len(rows), -1, _LAST_LANES).cumsum(1)[:, -1]
    return rows.cumsum(1, FLOAT64)[:, -1:]


@functools.cache
def _loop(fold: Fold, along_rows: bool) -> Callable[..., None]:
    (start, merge, term, finish, is_centred), row_total = fold, _row_total(fold)

    def fold_rows(rows: Index, count: Index, inner: Index, divisor: Real, data: Buffer, out: Buffer) -> None:
        lanes = stack_buffer(np.float64, LANES)
        for row in range(rows):
            centre = total_of(data + row * count, count, lanes) / count if is_centred else 0.0
            out[row] = finish(row_total(data + row * count, count, lanes, centre), divisor)

    def fold_columns(blocks: Index, count: Index, inner: Index, divisor: Real, data: Buffer, out: Buffer) -> None:
        totals, centres = stack_buffer(np.float64, COLUMNS), stack_buffer(np.float64, COLUMNS)
        for block in range(blocks):
            for left in range(0, inner, COLUMNS):
                source, width = data + (block * count * inner + left), min(COLUMNS, inner - left)
                for j in range(width):
                    totals[j], centres[j] = start, 0.0
                for i in range(count if is_centred else 0):
                    for j in range(width):
                        centres[j] += source[i * inner + j]
                for j in range(width if is_centred else 0):
                    centres[j] /= count
                for i in range(count):
                    for j in range(width):
                        centre = centres[j] if is_centred else 0.0
                        totals[j] = merge(totals[j], term(np.float64(source[i * inner + j]), centre))
                for j in range(width):
                    out[block * inner + left + j] = finish(totals[j], divisor)

    return fold_rows if along_rows else fold_columns


def folding(call: Call, plain: Kernel, name: str, axes: tuple[int, ...], divisor: float = 1) -> Kernel:
    """`plain`, and later a compiled loop of the fold of this name, if float64 totals hide its order of arithmetic."""
    data, block = call.inputs[0], as_block(call.inputs[0].shape, axes)
    if name not in FOLDS or block is None or data.dtype != call.output.dtype or data.dtype not in (FLOAT16, FLOAT32):
        return plain
    count, inner = block
    if name in ("max", "min") and data.dtype == FLOAT32 and (inner if inner > 1 else count) >= _FAST_IN_NUMPY:
        return plain
    loop = _loop(FOLDS[name], inner == 1)
    return tiered(call, plain, loop, call.output.size // max(inner, 1), count, inner, float(divisor))


def summing(call: Call, axes: tuple[int, ...], divisor: float = 1) -> Kernel:
    """The kernel that sums its input over `axes` and divides. Floats are added in float64."""
    dtype = call.output.dtype
    total = fold(call, "sum", axes, dtype=FLOAT64 if dtype.kind == "f" else dtype)

    def plain(data: Array, out: Array) -> None:
        result = total(data) if divisor == 1 else total(data) / divisor
        out[...] = result.reshape(out.shape)

    return folding(call, plain, "sum", axes, divisor)


def running_totals(blocks: Index, count: Index, inner: Index, data: Buffer, out: Buffer) -> None:
    totals = stack_buffer(np.float64, COLUMNS)
    for block in range(blocks if inner == 1 else 0):
        total = -0.0
        for i in range(block * count, (block + 1) * count):
            total += data[i]
            out[i] = total
    for block in range(0 if inner == 1 else blocks):
        for left in range(0, inner, COLUMNS):
            first, width = block * count * inner + left, min(COLUMNS, inner - left)
            for j in range(width):
                totals[j] = -0.0
            for i in range(count):
                for j in range(width):
                    totals[j] += data[first + i * inner + j]
                    out[first + i * inner + j] = totals[j]
