"""Cholesky factors on the gpu, with the bits of the cpu's. A block takes a matrix, and its threads share each row."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import THREADS, barrier, block_any, block_count, block_index, blocks_for, thread_index
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, fma
from mxsample.engine.spec import Array, Spec


def _factor_each(count: Index, n: Index, tolerance: Real, least_pivot: Real, covs: Buffer, out: Buffer) -> None:
    for matrix in range(block_index(), count, block_count()):
        cov, root, failed = covs + matrix * n * n, out + matrix * n * n, False
        for i in range(n):
            variance = np.float64(cov[i * n + i])
            for j in range(i + thread_index(), n, THREADS):
                total = np.float64(cov[i * n + j])
                allowed = tolerance * math.sqrt(np.float64(cov[j * n + j])) * math.sqrt(variance)
                failed = failed or not abs(total - cov[j * n + i]) <= allowed
                for k in range(i):
                    total = fma(-root[k * n + i], root[k * n + j], total)
                root[i * n + j] = total
            barrier()
            pivot = root[i * n + i]
            failed = block_any(failed or not least_pivot * variance < pivot < math.inf)
            for j in range(thread_index(), n, THREADS):
                scaled = root[i * n + j] * (1.0 / math.sqrt(pivot)) if j > i else 0.0
                root[i * n + j] = math.sqrt(pivot) if j == i else scaled
            barrier()
        if failed and thread_index() == 0:
            root[0] = math.nan


def cholesky(cov: Spec, tolerance: float, least_pivot: float) -> Callable[..., Any]:
    """`factor(covs, out)`, which tells whether any matrix failed. The root of one that did starts with NaN."""
    n, xp = cov.shape[-1], backend_of(cov.ctx).xp
    launch = compile_kernel(_factor_each, INT64, INT64, FLOAT64, FLOAT64, BufferOf(cov.dtype), BufferOf(FLOAT64))

    def factor(covs: Array, out: Array) -> bool:
        launch(blocks_for(cov.size, n * n), THREADS, cov.size // n**2, n, tolerance, least_pivot, covs, out)
        return bool(xp.isnan(out[..., 0, 0]).any())

    return factor
