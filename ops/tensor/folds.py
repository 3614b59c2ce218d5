"""The kernels that fold axes of an array into one value each, which reductions and their gradients share."""

import functools
import itertools
import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64
from mxsample.engine.kernel import Buffer, Index, Real
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import on_cpu
from mxsample.ops.tensor.tiers import buffers, compiled, tiered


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


@functools.cache
def _sum_loop() -> Callable[..., None]:
    from mxsample.engine.cpu.intrinsics import stack_buffer

    def sum_blocks(data: Buffer, out: Buffer, size: Index, count: Index, inner: Index, divisor: Real) -> None:
        totals = stack_buffer(np.float64, 1024)
        for block in range(size // inner):
            source = data + block * count * inner
            for start in range(0, inner, 1024):
                width = min(1024, inner - start)
                for j in range(width):
                    totals[j] = 0.0
                for i in range(count):
                    for j in range(width):
                        totals[j] += source[i * inner + start + j]
                for j in range(width):
                    out[block * inner + start + j] = totals[j] / divisor

    return sum_blocks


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

    def build() -> Kernel:
        loop = compiled(_sum_loop(), *buffers(dtype, dtype), INT64, INT64, INT64, FLOAT64)
        return lambda data, out: loop(data, out, out.size, count, inner, divisor)

    return tiered(call, plain, build)
