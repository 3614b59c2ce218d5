"""Bernoulli draws on the gpu, four neighbours to a thread."""

import functools
from typing import Any

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride, store_group
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import watch
from mxsample.engine.kernels.validation import out_of_domain
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.discrete.bernoulli import bernoulli_by_logit, comes_up, four_digits
from mxsample.ops.random.drivers.job import Job, Runner, checks_of


@device
def _number(chance: Real, draw: Index, axes: Buffer, flag: Index) -> Real:
    return chance


@functools.cache
def _element(low: float, high: float) -> Any:
    @device
    def read(chances: Buffer, draw: Index, axes: Buffer, flag: Buffer) -> Real:
        place = offset_of(axes, draw)
        if not low <= chances[place] <= high:
            refuse(flag, 0, place, chances[place])
        return chances[place]

    return read


@functools.cache
def _kernel(read: Any, is_logit: int) -> Any:
    @device
    def toss(digits: Word, key: Word, position: Index, value: Real, one: Real) -> Real:
        return one if comes_up(digits, key, position, value, is_logit) else 0.0

    def draw(
        count: Index, row_size: Index, axes: Buffer, chances: Any, flag: Any, one: Real, out: Buffer,
        ticket: Word, keys: Buffer, keying: Index,
    ) -> None:  # fmt: skip
        for first in range(4 * grid_index(), count, 4 * grid_stride()):
            key, position = locate(ticket, keys, keying, row_size, first)
            if position & 3 == 0 and first + 4 <= run_end(keying, row_size, first, count):
                digits = four_digits(key, position)
                a = toss(digits, key, position, read(chances, first, axes, flag), one)
                b = toss(digits, key, position + 1, read(chances, first + 1, axes, flag), one)
                c = toss(digits, key, position + 2, read(chances, first + 2, axes, flag), one)
                d = toss(digits, key, position + 3, read(chances, first + 3, axes, flag), one)
                store_group(out, first, (a, b, c, d))
            else:
                for i in range(first, min(first + 4, count)):
                    key, position = locate(ticket, keys, keying, row_size, i)
                    out[i] = toss(four_digits(key, position), key, position, read(chances, i, axes, flag), one)

    return draw


def bernoulli(job: Job, row_size: int | None = None) -> Runner:
    """The kernel takes `one` too, which it writes in the place of 1."""
    (operand,), domain, size = job.operands, job.law.parameters[0].domain, job.output.size
    spec, check = operand.spec, checks_of(job)
    kernel = _kernel(_element(domain.low, domain.high) if spec else _number, int(job.law is bernoulli_by_logit))
    chances = (BufferOf(spec.dtype), FLAG) if spec else (FLOAT64, INT64)
    launch = compile_kernel(
        kernel, INT64, INT64, BufferOf(INT64), *chances, FLOAT64, BufferOf(job.output.dtype), *STREAM
    )
    sizes = blocks_for(size, 4 * THREADS), THREADS, size, job.row_size if row_size is None else row_size, job.axes(0)

    def run(chance: Any, out: Array, stream: Stream, temp: Any, one: float = 1.0) -> None:
        if spec is None:
            check(chance)
        flag = watch(job, out_of_domain(operand.name, spec, domain)) if spec else 0
        launch(*sizes, chance, flag, one, out, *stream)

    return run
