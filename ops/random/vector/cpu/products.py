"""Many multivariate normal draws with one root, on the cpu. A vector holds the same component of a block of draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import cpu
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64
from mxsample.engine.kernels.language import Buffer, Index, fma
from mxsample.engine.resources import Layout
from mxsample.ops.random.drivers.job import offset_of

_BLOCK = 64


# fmt: off
def _transform_blocks(
    start: Index, stop: Index, columns: Buffer,
    noise: Buffer, means: Buffer, mean_axes: Buffer, root: Buffer, root_axes: Buffer, n: Index, out: Buffer,
) -> None:
    # fmt: on
    """The sums have the order of `multivariate_normal._transform`, and so its bits."""
    sums, offsets = view(stack_buffer(np.float64, _BLOCK), noise), stack_buffer(np.int64, _BLOCK)
    for first in range(start, stop, _BLOCK):
        height, z, x = min(_BLOCK, stop - first), noise + first * n, out + first * n
        for row in range(height):
            offsets[row] = offset_of(mean_axes, first + row) * n
        for j in range(n):
            for row in range(height):
                columns[j * _BLOCK + row] = z[row * n + j]
        for i in range(n):
            for row in range(height):
                sums[row] = 0
            for j in range(0, n - 3, 4):  # Four terms share a load and a store of the sum.
                c, r = columns + j * _BLOCK, root + (j * n + i)
                r0, r1, r2, r3 = r[0], r[n], r[2 * n], r[3 * n]
                for row in range(height):
                    total = fma(c[_BLOCK + row], r1, fma(c[row], r0, sums[row]))
                    sums[row] = fma(c[3 * _BLOCK + row], r3, fma(c[2 * _BLOCK + row], r2, total))
            for j in range(n & -4, n):
                c, r0 = columns + j * _BLOCK, root[j * n + i]
                for row in range(height):
                    sums[row] = fma(c[row], r0, sums[row])
            for row in range(height):
                x[row * n + i] = sums[row] + np.float64(means[offsets[row] + i])


def shared_root(count: int, length: int, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """What `for_each` makes of `multivariate_normal._transform`, if every draw has the same root."""
    kernel = compile_kernel(_transform_blocks, INT64, INT64, signature[0], *signature)
    layout, private = Layout((length * _BLOCK, signature[0].dtype)), backend_of(cpu()).temp.private

    def task(start: int, stop: int, *arguments: Any) -> None:
        kernel(start, stop, *private(layout), *arguments)

    return in_parts(task, count, length * (1 + length / 32), _BLOCK)
