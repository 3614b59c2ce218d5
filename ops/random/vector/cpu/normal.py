"""The multivariate normal law on the cpu: Cholesky factors, and many draws with one root.

Both spend their time on sums of products, which are taken a tile at a time in registers. Each sum still has the plain
order of its terms, so the bits are those of the gpu, and do not depend on the threads as a library's would.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from mxsample.engine.cpu import vectors
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, fma
from mxsample.engine.resources import Layout
from mxsample.engine.spec import Spec
from mxsample.ops.random.drivers.job import Job

TILE_ROWS, _TILE_BYTES = 4, 128 if vectors.HAS_AVX512 else 64  # Eight registers hide the latency of an fma.
_COLUMNS = _TILE_BYTES // 8
_TILE_SIZE = TILE_ROWS * _COLUMNS
_INTEGER = types.int64


def _tile_sums(builder: Any, sums: list[Any], count: Any, factor_at: Any, right: Any, step: Any) -> list[Any]:
    """Each of `sums`, plus `factor_at(row, k) * right[k * step :]` for each k below `count`."""
    kind = sums[0].type
    slots = [cgutils.alloca_once_value(builder, value) for value in sums]
    with cgutils.for_range(builder, count) as loop:
        line = vectors.load(builder, right, kind.count, builder.mul(loop.index, step))
        for row, slot in enumerate(slots):
            factor = vectors.splat(builder, factor_at(row, loop.index), line)
            builder.store(vectors.fused(builder, factor, line, builder.load(slot)), slot)
    return [builder.load(slot) for slot in slots]


@vectors.intrinsic_of(types.none, None, None, _INTEGER, _INTEGER, _INTEGER)
def _eliminate(builder: Any, cov: Any, root: Any, n: Any, first: Any, column: Any) -> None:
    """Set a tile of the root to that of `cov`, less what the root's rows before `first` explain."""
    places = [builder.add(builder.mul(builder.add(first, n.type(row)), n), column) for row in range(TILE_ROWS)]
    given = [vectors.load(builder, cov, _COLUMNS, place) for place in places]
    sums = [value if value.type.element == vectors.DOUBLE else vectors.widened(builder, value) for value in given]

    def factor_at(row: int, k: Any) -> Any:
        place = builder.add(builder.mul(k, n), builder.add(first, n.type(row)))
        return builder.fneg(builder.load(builder.gep(root, [place])))

    totals = _tile_sums(builder, sums, first, factor_at, builder.gep(root, [column]), n)
    for place, total in zip(places, totals, strict=True):
        vectors.store(builder, total, root, place)


@vectors.intrinsic_of(types.none, None, _INTEGER, None, _INTEGER, None)
def _multiply(builder: Any, noise: Any, n: Any, panel: Any, height: Any, tile: Any) -> None:
    """Set a tile to some rows of noise times the first `height` rows of a panel, which is as wide as the tile."""
    width = _COLUMNS * (1 if tile.type.pointee == vectors.DOUBLE else 2)
    zero = ir.VectorType(tile.type.pointee, width)(None)

    def factor_at(row: int, k: Any) -> Any:
        return builder.load(builder.gep(noise, [builder.add(builder.mul(n, n.type(row)), k)]))

    for row, total in enumerate(_tile_sums(builder, [zero] * TILE_ROWS, height, factor_at, panel, n.type(width))):
        vectors.store(builder, total, tile, row * width)


@device
def _is_symmetric(cov: Buffer, n: Index, tolerance: Real, deviations: Buffer) -> bool:
    faults = 0
    for i in range(n):
        deviations[i] = math.sqrt(np.float64(cov[i * n + i]))
        allowed, row, column = tolerance * deviations[i], cov + i * n, cov + i
        for j in range(i):
            faults += not abs(np.float64(row[j]) - column[j * n]) <= allowed * deviations[j]
    return faults == 0


@device
def _factor(cov: Buffer, n: Index, least_pivot: Real, root: Buffer) -> bool:
    eliminated = 0
    for i in range(n):
        row = root + i * n
        if n >= _COLUMNS and i % TILE_ROWS == 0 and i + TILE_ROWS <= n:
            eliminated = i
            for end in range(n, i, -_COLUMNS):
                _eliminate(cov, root, n, i, max(end - _COLUMNS, 0))
        elif n < _COLUMNS or i >= n - n % TILE_ROWS:
            eliminated = 0
            for j in range(i, n):
                row[j] = cov[i * n + j]
        for k in range(eliminated, i):
            earlier = root + k * n
            factor = -earlier[i]
            for j in range(i, n):
                row[j] = fma(factor, earlier[j], row[j])
        if not least_pivot * cov[i * n + i] < row[i] < math.inf:
            return False
        deviation = math.sqrt(row[i])
        inverse = 1.0 / deviation
        for j in range(n):
            row[j] = row[j] * inverse if j > i else 0.0
        row[i] = deviation
    return True


def _factor_each(start: Index, stop: Index, n: Index, tolerance: Real, least: Real, covs: Buffer, out: Buffer) -> Index:
    failed = 0
    for matrix in range(start, stop):
        cov, root = covs + matrix * n * n, out + matrix * n * n
        if not (_is_symmetric(cov, n, tolerance, root) and _factor(cov, n, least, root)):
            root[0], failed = math.nan, 1
    return failed


def cholesky(cov: Spec, tolerance: float, least_pivot: float) -> Callable[..., Any]:
    """`factor(covs, out)`, which tells whether any matrix failed. The root of one that did starts with NaN."""
    n = cov.shape[-1]
    kernel = compile_kernel(_factor_each, INT64, INT64, INT64, FLOAT64, FLOAT64, BufferOf(cov.dtype), BufferOf(FLOAT64))
    return functools.partial(in_parts(kernel, cov.size // n**2, 20 + n * n * (1 + n / 100)), n, tolerance, least_pivot)


def _transform_tiles(
    start: Index, stop: Index, panel: Buffer, width: Index, n: Index, mean_axes: Buffer, noise: Buffer, root: Buffer,
    means: Buffer, out: Buffer,
) -> Index:  # fmt: skip
    """Returns 1 if a mean is not finite. A last tile that would be short overlaps the one before it."""
    tile, faults = view(stack_buffer(np.float64, _TILE_SIZE), noise), 0
    for column in range(0, n, width):
        taken, height = min(width, n - column), 0
        for k in range(n):
            nonzero = 0
            for j in range(taken):
                panel[k * width + j] = root[k * n + column + j]
                nonzero += root[k * n + column + j] != 0.0
            for j in range(taken, width):
                panel[k * width + j] = 0
            height = k + 1 if nonzero else height  # A triangular root is half zeros.
        for nominal in range(start, stop, TILE_ROWS):
            first = min(nominal, stop - TILE_ROWS)
            _multiply(noise + first * n, n, panel, height, tile)
            for row in range(nominal - first, TILE_ROWS):
                mean, x = means + (offset_of(mean_axes, first + row) * n + column), out + ((first + row) * n + column)
                for j in range(taken):
                    x[j] = tile[row * width + j] + np.float64(mean[j])
                    faults += not abs(np.float64(mean[j])) < math.inf
    return np.int64(faults > 0)


def shared_root(job: Job, precision: DType) -> Callable[..., Any]:
    """`transform(noise, root, means, out)` for `TILE_ROWS` draws or more. It tells whether a mean is not finite."""
    n, width, axes = job.output.shape[-1], _TILE_BYTES // precision.itemsize, job.axes(1)
    arrays = [BufferOf(spec.dtype) for spec in (*(operand.spec for operand in job.operands), job.output) if spec]
    reals = BufferOf(precision)
    kernel = compile_kernel(_transform_tiles, INT64, INT64, reals, INT64, INT64, BufferOf(INT64), reals, *arrays)
    layout, private = Layout((n * width, precision)), job.backend.temp.private
    block = max(2**17 // (n * precision.itemsize), 256)  # Its noise stays in the cache from one panel to the next.

    def task(start: int, stop: int, *arguments: Any) -> int:
        (panel,), status = private(layout), 0
        for first in range(start, stop, block):
            status |= kernel(first, min(first + block, stop), panel, width, n, axes, *arguments)
        return status

    return in_parts(task, job.output.size // n, n * (1 + n / 80), 64)
