"""What a cpu kernel of the index draws is told about its call, and how it is started on a part of the draws."""

import bisect
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.parallel import in_parts, with_scratch
from mxsample.engine.cpu.vectors import STRIP
from mxsample.engine.dtypes import CODE_OF_DTYPE, FLOAT64, FLOATS, INT64, UINT32, DType, largest_exact_integer
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.random.categorical.cpu.any_dtype import CODED
from mxsample.ops.random.categorical.definition import NARROW
from mxsample.ops.random.categorical.rules import probability_dtype, readable_dtype, sizes_of

REALS, NUMBERS, WORDS = BufferOf(FLOAT64), BufferOf(INT64), BufferOf(UINT32)
_WIDENED_AT_ONCE = 1 << 16
_BANDS = STRIP, NARROW, 1 << 17


class Job(NamedTuple):
    """The numbers that stay the same from call to call. A kernel gets them as one int64 array."""

    classes: Index
    draws: Index
    """For each row."""
    row_size: Index
    """As `philox.locate` wants it."""
    index_code: Index
    get_prob: Index
    cells: Index = 0
    """The size of a row's guide table, if it has one."""
    is_logits: Index = 0
    stride: Index = 0
    """From one row's options to the next."""
    mask_stride: Index = -1
    raw_precision: Index = 0
    """That of the total behind the raw log-probabilities, if they are wanted."""
    is_summed: Index = 0
    """Whether the one row of the data has been summed already."""
    first_row: Index = 0
    """The number of the row at which the data starts."""


@device
def read_job(n: Buffer) -> Job:
    return Job(n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11])


def job_of(call: Call) -> Job:
    _, classes, draws, row_size = sizes_of(call)
    return Job(classes, draws, row_size, CODE_OF_DTYPE[call.output.dtype], call.params.get_prob)


def signature_of(data: DType, *extra: BufferOf) -> tuple[Any, ...]:
    """Of a kernel `(start, stop, job, data, indices, logs, *extra, *stream, memory)`.

    It makes the call's draws from number `start` to `stop`, and returns 0 unless a row must be refused.
    """
    arrays = BufferOf(readable_dtype(data)), CODED, BufferOf(probability_dtype(data))
    return INT64, INT64, NUMBERS, *arrays, *extra, *STREAM, REALS


class Method(NamedTuple):
    """A kernel, with all that it takes to run it for one call."""

    source: Callable[..., Index]
    job: Job
    room: int
    """The float64s of its `memory`."""
    row_ns: float
    draws_together: int
    """A thread takes a multiple of so many."""

    def in_parts(self, call: Call, *extra: BufferOf) -> Callable[..., int]:
        """`run(temp, data, indices, logs, *extra, *stream)`, which returns the status."""
        job, dtype = self.job, call.inputs[0].dtype
        compiled, numbers = compile_kernel(self.source, *signature_of(dtype, *extra)), np.array(job, INT64)
        layout = Layout((self.room, FLOAT64))

        def widening_task(start: int, stop: int, temp: TempSpace, data: Array, *arrays: Any) -> int:
            rows, step = data.reshape(-1, job.classes), max(_WIDENED_AT_ONCE // job.classes, 1)
            for row in range(start // job.draws, -(-stop // job.draws), step):
                part = max(start, row * job.draws), min(stop, (row + step) * job.draws)
                own = np.array(job._replace(first_row=row), INT64), rows[row : row + step].astype(FLOAT64)
                if status := compiled(*part, *own, *arrays, *temp.private(layout)):
                    return status
            return 0

        work = call.output.size, self.row_ns / job.draws, self.draws_together
        if readable_dtype(dtype) != dtype:
            return in_parts(widening_task, *work)
        if self.room:
            return with_scratch(compiled, *work, self.room, numbers)
        run = in_parts(compiled, *work)
        return lambda temp, *arrays: run(numbers, *arrays, numbers)


def for_any_length(
    call: Call, method_of: Callable[[Call], Method], kernel_of: Callable[[Any], Kernel], *extra: BufferOf
) -> Callable[..., Any] | None:
    """The `resized` of a few draws from one row, whose Method then changes with its length only at _BANDS.

    `kernel_of` makes the kernel from a `run` as that of `Method.in_parts`.
    """
    data, draws, shape = call.inputs[0], call.output.size, call.params.shape
    if data.size != data.shape[-1] or draws >= 4 or len(call.inputs) > 1 or call.keying or data.dtype not in FLOATS:
        return None
    most, shapes = min(_BANDS[-1], largest_exact_integer(call.output.dtype)), [spec.shape for spec in call.outputs]

    @functools.cache
    def for_band(band: int) -> tuple[Callable[..., int], Array, Layout]:
        longest = spec_of((*data.shape[:-1], _BANDS[band]), data.dtype, data.ctx)
        method = method_of(dataclasses.replace(call, inputs=(longest,)))
        compiled = compile_kernel(method.source, *signature_of(data.dtype, *extra))
        return compiled, np.array(method.job, INT64), Layout((method.room, FLOAT64))

    def resized(inputs: Sequence[Spec], lengths: Any) -> Any:
        classes = inputs[0].size
        if lengths != shape or not 0 < classes == inputs[0].shape[-1] <= most:
            return None
        compiled, numbers, layout = for_band(bisect.bisect_left(_BANDS, classes))
        numbers = numbers.copy()
        numbers[0] = classes
        return shapes, kernel_of(lambda temp, *arrays: compiled(0, draws, numbers, *arrays, *temp.private(layout)))

    return resized
