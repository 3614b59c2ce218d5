"""Reading a binary file whose headers cannot be trusted: nothing is allocated before the file is seen to hold it."""

import math
import struct
from typing import IO, Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST
from mxsample.engine.dtypes import DType
from mxsample.engine.errors import ArgumentError, OutOfMemoryError
from mxsample.engine.prepare import MAX_DIMENSIONS
from mxsample.engine.spec import Shape

_CHUNK_BYTES = 1 << 22
"""A zip member is read through a temporary copy, so large arrays are read in parts."""


def check_memory(nbytes: int) -> None:
    capacity = backend_of(HOST).capacity
    if nbytes > capacity:
        raise OutOfMemoryError(f"its arrays need {nbytes:,} bytes, but this machine has {capacity:,}")


class Reader:
    """A cursor over the `size` bytes that are left in `file`. `what` names the part being read, for errors."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file: Any = file
        self.left = size

    def require(self, count: int, what: str) -> None:
        if count > self.left:
            raise ArgumentError(f"it is truncated or corrupt: {what} needs {count:,} bytes, and {self.left:,} are left")

    def _fill(self, buffer: memoryview, what: str) -> None:
        while buffer.nbytes:
            count = self._file.readinto(buffer[:_CHUNK_BYTES])
            if not count:
                raise ArgumentError(f"it is truncated: it ends inside {what}")
            self.left -= count
            buffer = buffer[count:]

    def take(self, count: int, what: str) -> bytes:
        self.require(count, what)
        buffer = bytearray(count)
        self._fill(memoryview(buffer), what)
        return bytes(buffer)

    def unpack(self, layout: str, what: str) -> tuple[int, ...]:
        """Little-endian integers, laid out as `struct` spells it."""
        layout = "<" + layout
        return struct.unpack(layout, self.take(struct.calcsize(layout), what))

    def elements(self, shape: Shape, dtype: DType, what: str) -> np.ndarray:
        """An array stored in C order, returned in the machine's byte order."""
        # NumPy refuses an empty array too if its other dimensions multiply past the address space.
        extent = math.prod(filter(None, shape[:MAX_DIMENSIONS])) * dtype.itemsize
        if len(shape) > MAX_DIMENSIONS or min(shape, default=0) < 0 or extent > np.iinfo(np.intp).max:
            raise ArgumentError(f"it is corrupt: {what} has the impossible shape {shape!s:.200}")
        nbytes = math.prod(shape) * dtype.itemsize
        self.require(nbytes, f"{what}, of shape {shape} and dtype {dtype.name},")
        check_memory(nbytes)
        array = np.empty(shape, dtype)
        raw = array.reshape(-1).view(np.uint8)
        self._fill(raw.data, what)
        if dtype.kind == "b" and raw.max(initial=0) > 1:
            raise ArgumentError(f"it is corrupt: {what} is boolean, but holds the byte {raw.max()}")
        return array.astype(dtype.newbyteorder("="), copy=False)

    def finish(self) -> None:
        if self.left:
            raise ArgumentError(f"it is corrupt: {self.left:,} bytes follow the end of its contents")
