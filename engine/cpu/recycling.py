"""Reusing the memory of large results. The C library would give it back, and the next call would fault it in again."""

import collections
import contextlib
import math
import operator

import numpy as np

from mxsample.engine.dtypes import DType
from mxsample.engine.resources import aligned_bytes
from mxsample.engine.spec import Array, Shape

SMALLEST_RECYCLED, _LARGEST = 1 << 17, 1 << 26
_MOST_BLOCKS, _MOST_BYTES = 16, 1 << 27

_free: collections.deque[tuple[int, int, Array]] = collections.deque(maxlen=_MOST_BLOCKS)
"""The size and the address of each block, and the array that owns it."""


class _Lease:
    """The base of an array and so of all its views. When it dies, nothing can reach the block any more."""

    __slots__ = ("__array_interface__", "block")
    free, most_bytes, size_of = _free, _MOST_BYTES, operator.itemgetter(0)  # At exit, the globals may go first.

    def __init__(self, block: tuple[int, int, Array], shape: Shape, dtype: DType) -> None:
        self.block = block
        self.__array_interface__ = {"data": (block[1], False), "shape": shape, "typestr": dtype.str, "version": 3}

    def __del__(self) -> None:
        if sum(map(self.size_of, tuple(self.free)), self.block[0]) <= self.most_bytes:
            self.free.append(self.block)


def recycled(shape: Shape, dtype: DType) -> Array:
    """As `numpy.empty`."""
    nbytes = math.prod(shape) * dtype.itemsize
    if not SMALLEST_RECYCLED <= nbytes <= _LARGEST:
        return np.empty(shape, dtype)
    for _ in range(len(_free)):  # A block is in the queue or in one thread's hands, so no lock is needed.
        try:
            block = _free.pop()  # The last to be freed is the likeliest to be in the processor's cache.
        except IndexError:
            break
        if block[0] == nbytes:
            return np.asarray(_Lease(block, shape, dtype))
        _free.appendleft(block)
    with contextlib.suppress(IndexError):  # Blocks of sizes that are no longer asked for make way in this manner.
        _free.popleft()
    memory = aligned_bytes(nbytes)
    return np.asarray(_Lease((nbytes, memory.ctypes.data, memory), shape, dtype))


def owns_memory(array: Array) -> bool:
    """Whether every other array on its memory holds a reference to it."""
    return array.base is None or array.base.__class__ is _Lease


def release() -> None:
    _free.clear()
