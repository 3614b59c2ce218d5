"""Spreading a large call over the threads, for array code, which uses only one.

Nothing is compiled for this. The compute function is asked for a kernel of a tile's shape.
"""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxsample.engine.cpu.background import until_compiled
from mxsample.engine.cpu.parallel import get_num_threads, in_parts
from mxsample.engine.errors import MXNetError
from mxsample.engine.spec import Spec, spec_of

if TYPE_CHECKING:
    from mxsample.engine.prepare import Call
    from mxsample.engine.registry import Compute, Kernel

SMALLEST_TILED_SIZE = 1 << 17
_SMALLEST_TILE, _LARGEST_TILE = 1 << 17, 1 << 19
"""In elements. With smaller tiles the threads would queue for the GIL between kernels."""
_NS_PER_ELEMENT = 0.5


class _Cut(NamedTuple):
    """A way to cut a call: along the first axis of its arrays, or with `flat` along all their elements."""

    call: Call
    flat: bool
    rows: int

    def divides(self, spec: Spec) -> bool:
        """Whether a tile takes a part of this array, and not all of it to broadcast."""
        if self.flat:
            return spec.size == self.rows
        return spec.shape[:1] == (self.rows,) and (spec.ndim == self.call.output.ndim or not self.call.op.elementwise)

    def part(self, spec: Spec, rows: int) -> Spec:
        shape = (spec.size,) if self.flat else spec.shape
        return spec_of((rows, *shape[1:]) if self.divides(spec) else shape, spec.dtype, spec.ctx)


def _cut_of(call: Call) -> _Cut | None:
    """None if the call is small, or if its operator does not allow it."""
    op, result, sizes = call.op, call.output, [spec.size for spec in (*call.inputs, *call.outputs)]
    if max(sizes) < SMALLEST_TILED_SIZE or not min(sizes) or not call.inputs or not result.ndim:
        return None
    if result.ctx.device_type == "gpu" or op.mutates:
        return None
    if op.elementwise and set(sizes) <= {1, result.size}:
        return _Cut(call, True, result.size)
    by_rows = result.shape[0] > 1 and (op.elementwise or bool(op.rowwise and op.rowwise(call)))
    return _Cut(call, False, result.shape[0]) if by_rows else None


def _tile_kernel(cut: _Cut, compute: Compute, rows: int) -> Kernel:
    """`kernel(first row, arguments)`, for tiles of one length."""
    call = cut.call
    inputs, outputs = (tuple(cut.part(spec, rows) for spec in each) for each in (call.inputs, call.outputs))
    kernel = compute(dataclasses.replace(call, inputs=inputs, outputs=outputs))
    arrays = [(cut.part(spec, rows).shape, cut.divides(spec)) for spec in (*call.inputs, *call.outputs)]

    def run(first: int, arguments: Sequence[Any]) -> None:
        own = list(arguments)
        places = [place for place, argument in enumerate(own) if isinstance(argument, np.ndarray)]
        for place, (shape, is_cut) in zip(places, arrays, strict=True):
            own[place] = (
                own[place].reshape(-1, *shape[1:])[first : first + rows] if is_cut else own[place].reshape(shape)
            )
        kernel(*own)

    return run


def tiled(call: Call, compute: Compute) -> Kernel:
    """`compute(call)`, which works a tile at a time if the call is large and its operator allows it.

    A kernel that has a `threaded_loop`, which is a Compilation, does so only until that is ready.
    """
    whole, cut = compute(call), _cut_of(call)
    if cut is None:
        return whole
    if not call.op.elementwise:
        call.late_refusals.append("data")  # Another tile may have written by then.
    largest = max(spec.size for spec in (*call.inputs, *call.outputs))
    size = min(max(_SMALLEST_TILE, -(-largest // get_num_threads())), _LARGEST_TILE)
    step = -(-cut.rows // (2 * -(-largest // (2 * size))))
    count = -(-cut.rows // step)
    tiles = {rows: _tile_kernel(cut, compute, rows) for rows in {step, cut.rows - (count - 1) * step}}

    # Operators differ a hundredfold in cost, so whether threads pay is judged from the last run.
    tile_ns = largest / count * _NS_PER_ELEMENT

    def task(first: int, last: int, arguments: Sequence[Any]) -> None:
        nonlocal tile_ns
        began = time.perf_counter_ns()
        for start in range(first * step, last * step, step):
            tiles[min(step, cut.rows - start)](start, arguments)
        if first == 0:
            tile_ns = (time.perf_counter_ns() - began + 1) / last

    def kernel(*arguments: Any) -> None:
        try:
            in_parts(task, count, tile_ns)(arguments)
        except MXNetError:
            # A tile's refusal counts positions from its own start, and need not be the first.
            whole(*arguments)
            raise

    loop = getattr(whole, "threaded_loop", None)
    return until_compiled(kernel, largest, loop, lambda compiled: whole) if loop else kernel
