"""Running large calls a tile at a time: the tiles spread over threads, and a chain of calls stays in the cache.

Nothing is compiled for this. Each operator's compute function is asked for a kernel of the tile's shape.
"""

from __future__ import annotations

import dataclasses
import operator
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mxsample.engine.cpu.parallel import get_num_threads, in_parts
from mxsample.engine.dtypes import UINT8, UINT32, UINT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.resources import SHARD_KEY, Layout, TempSpace
from mxsample.engine.spec import Spec, spec_of

if TYPE_CHECKING:
    from mxsample.engine.prepare import Call, Prepared
    from mxsample.engine.registry import Kernel

SMALLEST_TILED_SIZE = 1 << 18
TILE_SIZE = 1 << 17
"""In elements. A smaller tile suits the cache better, but the threads then queue for the GIL between kernels."""
_NS_PER_ELEMENT = 0.5

_scratch = TempSpace().shared


class Cut(NamedTuple):
    """A way to cut a call: along the first axis of its arrays, or with `flat` along all their elements."""

    flat: bool
    rows: int


def cuts_of(prepared: Prepared) -> list[Cut]:
    """The ways to cut a call, best first: none if it is small, or if its operator does not allow it."""
    op, call, result = prepared.op, prepared.call, prepared.call.output
    sizes = [spec.size for spec in (*call.inputs, *call.outputs)]
    if max(sizes) < SMALLEST_TILED_SIZE or not min(sizes) or not call.inputs or not result.ndim:
        return []
    if result.ctx.device_type == "gpu" or op.mutates or prepared.keyed:
        return []
    flat = op.elementwise and not op.is_random and set(sizes) <= {1, result.size}
    by_rows = result.shape[0] > 1 and (op.elementwise or bool(op.rowwise and op.rowwise(call)))
    return [Cut(True, result.size)] * flat + [Cut(False, result.shape[0])] * by_rows


def is_cut(call: Call, spec: Spec, cut: Cut) -> bool:
    """Whether a tile takes a part of this array, and not all of it to broadcast."""
    if cut.flat:
        return spec.size == cut.rows
    return spec.shape[:1] == (cut.rows,) and (spec.ndim == call.output.ndim or not call.op.elementwise)


class Stage(NamedTuple):
    """One call of a chain. `places` says where each argument of its kernel, up to the stream, is found."""

    prepared: Prepared
    places: Sequence[int]
    node: str | None = None


class _Tile:
    """The kernels of a chain for tiles of one length. Places from `num_arguments` on are scratch memory."""

    def __init__(self, stages: Sequence[Stage], cut: Cut, rows: int, num_arguments: int, wrap: Any) -> None:
        self.cut, self.rows, self.num_arguments = cut, rows, num_arguments
        self.slots: dict[tuple[Any, ...], int] = {}
        self.scratch_bytes: dict[int, int] = {}
        self.kernels = [(*self._link(stage, wrap), stage) for stage in stages]
        self.layout = Layout(*[(self.scratch_bytes[block], UINT8) for block in range(len(self.scratch_bytes))])

    def _part(self, call: Call, spec: Spec) -> Spec:
        shape = (spec.size,) if self.cut.flat else spec.shape
        return spec_of((self.rows, *shape[1:]) if is_cut(call, spec, self.cut) else shape, spec.dtype, spec.ctx)

    def _link(self, stage: Stage, wrap: Any) -> tuple[Kernel, Callable[[list[Any]], Any]]:
        prepared, call = stage.prepared, stage.prepared.call
        specs = [*prepared.arrange(call.inputs, [None] * len(call.op.value_params)), *call.outputs]
        slots = [self._slot(call, place, spec) for place, spec in zip(stage.places, specs, strict=False)]
        slots += [(_shard, stage.places[-1])] * prepared.draws + [(_constant, temp) for temp in prepared.temp]
        part = dataclasses.replace(
            call,
            inputs=tuple(self._part(call, spec) for spec in call.inputs),
            outputs=tuple(self._part(call, spec) for spec in call.outputs),
            keying=SHARD_KEY if prepared.draws else call.keying,
        )
        pick = operator.itemgetter(*[self.slots.setdefault(slot, len(self.slots)) for slot in slots])
        return wrap(part, call.op.cpu(part)), pick

    def _slot(self, call: Call, place: int, spec: Spec | None) -> tuple[Any, ...]:
        """A function of (the chain's arguments and scratch, first row, ...) that gives one argument of a kernel."""
        if spec is None:
            return _argument, place
        part = self._part(call, spec)
        if place >= self.num_arguments:
            block = place - self.num_arguments
            self.scratch_bytes[block] = max(self.scratch_bytes.get(block, 0), part.nbytes)
            return _scratch_view, place, part
        return (_rows if is_cut(call, spec, self.cut) else _whole), place, part

    def run(self, start: int, arguments: Sequence[Any]) -> None:
        sources = (*arguments, *_scratch(self.layout))
        values = [make(sources, start, *details) for make, *details in self.slots]
        for kernel, pick, stage in self.kernels:
            try:
                kernel(*pick(values))
            except MXNetError as error:
                raise error.within(stage.prepared.op.name, stage.node) if stage.node else error from None


def _constant(sources: Sequence[Any], start: int, value: Any) -> Any:
    return value


def _argument(sources: Sequence[Any], start: int, place: int) -> Any:
    return sources[place]


def _whole(sources: Sequence[Any], start: int, place: int, part: Spec) -> Any:
    return sources[place].reshape(part.shape)


def _rows(sources: Sequence[Any], start: int, place: int, part: Spec) -> Any:
    return sources[place].reshape(-1, *part.shape[1:])[start : start + part.shape[0]]


def _scratch_view(sources: Sequence[Any], start: int, place: int, part: Spec) -> Any:
    return np.ndarray(part.shape, part.dtype, sources[place])


def _shard(sources: Sequence[Any], start: int, place: int) -> Any:
    """The stream with which the rows from `start` on draw what they would in the whole call."""
    return 0, np.array([sources[place][0], start], UINT64).view(UINT32), SHARD_KEY


def tiled(
    stages: Sequence[Stage], cut: Cut, num_arguments: int, wrap: Callable[[Call, Kernel], Kernel] = lambda _, k: k
) -> Kernel:
    """One kernel for a chain of calls that all allow `cut`. It ignores any arguments after `num_arguments`."""
    calls = [stage.prepared.call for stage in stages]
    largest = max(spec.size for call in calls for spec in (*call.inputs, *call.outputs))
    # A lone call has nothing to keep in the cache, so its tiles need only be enough to go round.
    size = TILE_SIZE if len(stages) > 1 else min(max(TILE_SIZE, -(-largest // get_num_threads())), 4 * TILE_SIZE)
    pairs = -(-largest // (2 * size))
    step = -(-cut.rows // (2 * pairs))
    count = -(-cut.rows // step)
    tiles = {rows: _Tile(stages, cut, rows, num_arguments, wrap) for rows in {step, cut.rows - (count - 1) * step}}

    # Operators differ a hundredfold in cost, so whether threads pay is judged from the last run.
    tile_ns = len(stages) * largest / count * _NS_PER_ELEMENT

    def task(first: int, last: int, arguments: Sequence[Any]) -> None:
        nonlocal tile_ns
        began = time.perf_counter_ns()
        for start in range(first * step, last * step, step):
            tiles[min(step, cut.rows - start)].run(start, arguments)
        if first == 0:
            tile_ns = (time.perf_counter_ns() - began + 1) / last

    def kernel(*arguments: Any) -> None:
        try:
            in_parts(task, count, tile_ns)(arguments[:num_arguments])
        except MXNetError:
            # A tile's refusal counts positions from its own start, and need not be the first.
            _Tile(stages, cut, cut.rows, num_arguments, wrap).run(0, arguments[:num_arguments])
            raise

    return kernel
