"""Multivariate hypergeometric draws on the cpu. The ranges of one length in many draws fill vectors together."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.background import Compilation
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word
from mxsample.engine.resources import Layout, TempSpace
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.discrete.cpu.variates import LANES, QUEUE, drain_least_cell, put
from mxsample.ops.random.discrete.variates import SUBSTREAM
from mxsample.ops.random.drivers.job import Job
from mxsample.ops.random.vector.urn import NODE_NS, is_drawable, second_half

_CHUNK_COUNTS = 4096
_FEWEST_COUNTS = 16  # Fewer would leave most lanes idle.


def _share_out(
    start: Index, stop: Index, colours: Index, widest: Index, row_size: Index, most: Real, urn_axes: Buffer,
    size_axes: Buffer, urns: Buffer, sizes: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    counts: Buffer,
) -> Index:  # fmt: skip
    """Returns 1 if a draw must be refused."""
    queue, places = stack_buffer(np.float64, QUEUE), stack_buffer(np.int64, LANES)
    while start < stop:
        key, position = locate(ticket, keys, keying, row_size, start)
        length = min(run_end(keying, row_size, start, stop) - start, max(_CHUNK_COUNTS // colours, 1), LANES)
        for i in range(length * colours):
            counts[i] = 0.0
        for draw in range(length):
            places[draw] = offset_of(urn_axes, start + draw) * (colours + 1)
            counts[draw * colours] = sizes[offset_of(size_axes, start + draw)]
            if not is_drawable(urns + places[draw], colours, counts[draw * colours], most):
                return 1
        half, origin = widest, position * colours
        while half:
            lanes = 0
            for middle in range(half, colours, 2 * half):
                for draw in range(length):
                    own = draw * colours + middle
                    cell = second_half(urns + places[draw], colours, middle, half, counts[own - half])
                    put(queue, lanes, origin + own, cell[:3])
                    lanes += min(cell[0], cell[1]) > 0.0
                if lanes + length > LANES or middle + 2 * half >= colours:
                    drain_least_cell(key, SUBSTREAM, lanes, queue, counts, origin)
                    lanes = 0
            for middle in range(half, colours, 2 * half):
                for draw in range(length):
                    own = draw * colours + middle
                    offset, sign = second_half(urns + places[draw], colours, middle, half, counts[own - half])[3:]
                    counts[own] = offset + sign * counts[own]
                    counts[own - half] -= counts[own]
            half >>= 1
        for i in range(length * colours):
            out[start * colours + i] = counts[i]
        start += length
    return 0


@functools.cache
def _compilation(signature: tuple[Any, ...]) -> Compilation:
    return Compilation(lambda: compile_kernel(_share_out, INT64, INT64, *signature, BufferOf(FLOAT64)))


def in_lanes(job: Job, signature: tuple[Any, ...]) -> Callable[..., bool] | None:
    """`run(temp, *arguments)`, which returns False if it has to refuse, or while its kernel is still being compiled."""
    size, colours, compilation = job.output.size, job.output.shape[-1], _compilation(signature)
    if size < _FEWEST_COUNTS:
        return None
    layout = Layout((max(colours, _CHUNK_COUNTS), FLOAT64))

    def task(start: int, stop: int, temp: TempSpace, *arguments: Any) -> int:
        return compilation.result(start, stop, *arguments, *temp.private(layout))

    run = in_parts(task, math.prod(job.draws), NODE_NS * colours)
    return lambda *arguments: compilation.after(4 * NODE_NS * size) is not None and not run(*arguments)
