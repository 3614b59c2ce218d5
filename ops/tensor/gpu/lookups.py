"""Look-ups by index arrays on the gpu. A bad index is refused through a flag and stands as 0, so nothing waits."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, UINT64, DType
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Spec
from mxsample.ops.tensor.declare import Block, fitting

_FAR = 2**62
"""Beyond the end of any axis."""


@functools.cache
def _locating(kind: str, mode: str) -> Callable[..., Any]:
    """The device function from an element of an index array, whose dtype is of this kind, to its position."""
    is_float, is_unsigned = kind == "f", kind == "u"
    clips, wraps, from_end = mode == "clip", mode == "wrap", mode == "from_end"

    @device
    def position_of(indices: Buffer, number: Index, length: Index, flag: Buffer) -> Index:
        value, is_valid = indices[number], True
        if is_float:
            if abs(value) < np.float32(_FAR):
                place = np.int64(value)
            elif wraps and math.isfinite(value):
                place = np.int64(math.fmod(value, length))
            else:
                place, is_valid = np.int64(_FAR if value > 0 else -_FAR), clips and value == value
        elif is_unsigned:
            place = np.int64(value % np.uint64(length) if wraps else min(value, np.uint64(_FAR)))
        else:
            place = np.int64(value)
        if 0 <= place < length:
            return place
        if is_valid and clips:
            return 0 if place < 0 else length - 1
        if is_valid and (wraps or (from_end and -length <= place < 0)):
            return place % length
        refuse(flag, 0, number, value if is_float else np.int64(value))
        return 0

    return position_of


@functools.cache
def _kernels(kind: str, mode: str) -> dict[str, Callable[..., None]]:
    position_of = _locating(kind, mode)

    def find_positions(at: Buffer, out: Buffer, size: Index, length: Index, flag: Buffer) -> None:
        for number in range(grid_index(), size, grid_stride()):
            out[number] = position_of(at, number, length, flag)

    def take(
        data: Buffer, at: Buffer, out: Buffer, size: Index, length: Index, inner: Index, count: Index, flag: Buffer
    ) -> None:
        for place in range(grid_index(), size, grid_stride()):
            piece = place // inner
            block = piece // count
            chosen = position_of(at, piece - block * count, length, flag)
            out[place] = data[(block * length + chosen - piece) * inner + place]

    def pick(data: Buffer, at: Buffer, out: Buffer, size: Index, length: Index, inner: Index, flag: Buffer) -> None:
        for line in range(grid_index(), size, grid_stride()):
            block = line // inner
            out[line] = data[(block * length + position_of(at, line, length, flag) - block) * inner + line]

    def unpick(head: Buffer, at: Buffer, out: Buffer, size: Index, length: Index, inner: Index, flag: Buffer) -> None:
        for line in range(grid_index(), size, grid_stride()):
            block = line // inner
            place = (block * length + position_of(at, line, length, flag) - block) * inner + line
            out[place] += head[line]

    return {kernel.__name__: kernel for kernel in (find_positions, take, pick, unpick)}


class Positions:
    """The gpu's function from an index array to positions, which also makes the kernels that look up as they go."""

    def __init__(self, call: Call, spec: Spec, length: int, mode: str, refusal: Callable[[int, Any], MXNetError]):
        self.call, self.spec, self.length, self.mode = call, spec, length, mode
        self.explain = lambda reason, place, value: refusal(place, np.array(value).astype(spec.dtype).item())
        call.late_refusals.append("indices")

    def _launcher(self, name: str, dtypes: tuple[DType, ...], size: int, *numbers: int) -> Callable[..., None]:
        kernel = _kernels(self.spec.dtype.kind, self.mode)[name]
        launch = compile_kernel(kernel, *map(BufferOf, dtypes), *[INT64] * (2 + len(numbers)), FLAG)
        blocks, watch, explain = blocks_for(size), self.call.backend.watch, self.explain
        if self.spec.dtype.kind != "f" and self.mode in ("clip", "wrap"):  # No index can be refused, so nothing waits.
            unused = self.call.backend.empty((1,), FLAG.dtype)
            return lambda *arrays: launch(blocks, THREADS, *arrays, size, self.length, *numbers, unused)
        return lambda *arrays: launch(blocks, THREADS, *arrays, size, self.length, *numbers, watch(explain))

    @functools.cached_property
    def _find(self) -> Callable[..., None]:
        return self._launcher("find_positions", (self.spec.dtype, INT64), self.spec.size)

    def __call__(self, indices: Array) -> Array:
        places = self.call.backend.empty(indices.shape, INT64)
        self._find(indices, places)
        return places

    def _between(self, name: str, size: int, *numbers: int) -> Kernel:
        dtype = self.call.output.dtype
        return self._launcher(name, (dtype, self.spec.dtype, dtype), size, *numbers)

    def taker(self, block: Block) -> Kernel:
        """`kernel(data, indices, out)` takes whole slices along the middle axis of `block`."""
        if not self.call.output.size:
            return lambda data, indices, out: self(indices)
        return self._between("take", self.call.output.size, block[2], self.spec.size)

    def picker(self, block: Block) -> Kernel:
        """`kernel(data, indices, out)` takes one element of each line."""
        return self._between("pick", self.spec.size, block[2])

    def unpicker(self, block: Block, clears: bool) -> Kernel:
        """`kernel(head, indices, out)` adds to one element of each line."""
        add = self._between("unpick", self.spec.size, block[2])

        def kernel(head: Array, indices: Array, out: Array) -> None:
            if clears:
                out.fill(0)
            add(head, indices, out)

        return kernel


def _fill_one_hot(at: Buffer, out: Buffer, size: Index, depth: Index, on: Any, off: Any) -> None:
    for place in range(grid_index(), size, grid_stride()):
        row = place // depth
        is_near = abs(np.float32(at[row])) < np.float32(_FAR)
        out[place] = on if is_near and np.int64(at[row]) == place - row * depth else off


def one_hot(call: Call) -> Kernel:
    dtype, size, depth = call.output.dtype, call.output.size, call.params.depth
    number = np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype
    launch = compile_kernel(
        _fill_one_hot, BufferOf(call.inputs[0].dtype), BufferOf(dtype), INT64, INT64, number, number
    )

    def kernel(indices: Array, on_value: float, off_value: float, out: Array) -> None:
        on, off = fitting(on_value, dtype, "on_value"), fitting(off_value, dtype, "off_value")
        launch(blocks_for(size), THREADS, indices, out, size, depth, on, off)

    return kernel


def assign_in_order(call: Call, out: Array, key: Any, values: Array) -> None:
    """`out[key] = values`, where of the values for one place the last counts, as on the cpu."""
    xp = call.xp
    places = xp.arange(out.size, dtype=INT64).reshape(out.shape)[key]
    values, places, last = xp.broadcast_to(values, places.shape).ravel(), places.ravel(), xp.zeros(out.size, UINT64)
    xp.maximum.at(last, places, xp.arange(places.size, dtype=UINT64))
    out.ravel()[places] = values[last[places]]
