"""What the engine hands to a compute function that asks for it: a random stream and temp space."""

import contextlib
import enum
import math
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mxsample.engine.dtypes import UINT8, UINT32, DType
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.spec import Array, Shape, Spec


class Resource(enum.Enum):
    """MXNet's two generators are one here, since a counter-based stream is parallel by nature."""

    RANDOM = "random"
    PARALLEL_RANDOM = "parallel random"
    TEMP_SPACE = "temp space"


RANDOM, PARALLEL_RANDOM, TEMP_SPACE = Resource

Stream = tuple[int, Array, int]
"""The random bits of one call, as (ticket key, key array, keying). Kernels pass all three to `philox.locate`."""

# The keyings. A row is one index along the first axis of the first output.
TICKET = 0  # The ticket key serves the whole call, and the key array is a dummy.
ONE_KEY = 1  # The key array, of shape (2,), serves the whole call.
ROW_KEYS = 2  # The key array has shape (rows, 2), and each row draws as a call of its own would.
SHARD_KEY = 3  # The key array, of shape (4,), is a key and the 64-bit number of this call's first row in a larger call.


def keying_of(key: Spec, output: Spec) -> int:
    """How a `key=` array addresses the rows of `output`."""
    if key.dtype != UINT32:
        raise ArgumentTypeError(f"key has dtype {key.dtype}, but must be uint32: make one with mx.random.key(seed)")
    if key.shape == (2,):
        return ONE_KEY
    if key.shape == (4,) and output.ndim:
        return SHARD_KEY
    if output.ndim and key.shape == (output.shape[0], 2):
        return ROW_KEYS
    raise ArgumentError(
        f"key has shape {key.shape}, but must be one key, of shape (2,), or one for each row of the result, "
        f"whose shape is {output.shape}"
    )


class Layout:
    """The arrays that a kernel wants from temp space, each as (shape or length, dtype). Make it when preparing."""

    ALIGNMENT = 64

    def __init__(self, *arrays: tuple[int | Shape, DType]) -> None:
        self.parts = []
        self.nbytes = 0
        for size, dtype in arrays:
            shape = size if isinstance(size, tuple) else (size,)
            nbytes = math.prod(shape) * dtype.itemsize
            self.parts.append((slice(self.nbytes, self.nbytes + nbytes), shape, dtype))
            self.nbytes += -(-nbytes // self.ALIGNMENT) * self.ALIGNMENT

    def carve(self, memory: Array) -> tuple[Array, ...]:
        return tuple(memory[part].view(dtype).reshape(shape) for part, shape, dtype in self.parts)


def aligned_bytes(count: int) -> Array:
    """Host memory that starts on a cache line. NumPy promises 16 bytes, and a wide vector would then span two lines."""
    memory = np.empty(count + Layout.ALIGNMENT, UINT8)
    start = -memory.ctypes.data % Layout.ALIGNMENT
    return memory[start : start + count]


class _Arena(threading.local):
    """One thread's block of memory, which every layout carves from its start."""

    KEPT_BYTES = 64 << 20
    KEPT_LAYOUTS = 1024

    def __init__(self, allocate: Callable[[int], Array]) -> None:
        self.allocate = allocate
        self.memory: Any = None
        self.carved: dict[Layout, tuple[Array, ...]] = {}

    def take(self, layout: Layout) -> tuple[Array, ...]:
        return self.carved.get(layout) or self._carve(layout)

    def _carve(self, layout: Layout) -> tuple[Array, ...]:
        if layout.nbytes > self.KEPT_BYTES:
            return layout.carve(self.allocate(layout.nbytes))
        if self.memory is None or layout.nbytes > self.memory.size:
            self.carved.clear()
            self.memory = self.allocate(1 << layout.nbytes.bit_length())
        if len(self.carved) >= self.KEPT_LAYOUTS:
            self.carved.clear()
        arrays = self.carved[layout] = layout.carve(self.memory)
        return arrays


class TempSpace:
    """Reusable scratch memory on one device. Its contents are arbitrary, and last until the kernel returns.

    `shared(layout)` gives the call's arrays; a second layout would overlap the first. `private(layout)`, called inside
    a task of the thread pool, gives arrays that belong to that task alone.
    """

    def __init__(self, allocate: Callable[[int], Array] = aligned_bytes) -> None:
        self._arena = _Arena(allocate)
        self.shared = self._arena.take
        self.private = _Arena(allocate).take

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """Inside the block, this thread's shared arrays come from new memory, which later calls do not use."""
        arena = self._arena
        before, arena.memory, arena.carved = (arena.memory, arena.carved), None, {}
        try:
            yield
        finally:
            arena.memory, arena.carved = before
