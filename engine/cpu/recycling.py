"""Reusing the memory of large results. The C library would give it back, and the next call would fault it in again."""

import collections
import contextlib
import math

import numpy as np

from mxsample.engine.dtypes import DType
from mxsample.engine.resources import aligned_bytes
from mxsample.engine.spec import Array, Shape

SMALLEST_RECYCLED, _LARGEST = 1 << 17, 1 << 26
_MOST_BLOCKS, _MOST_BYTES = 16, 1 << 27

_free: collections.deque[Array] = collections.deque(maxlen=_MOST_BLOCKS)


class _Lease:
    """The base of an array and so of all its views. When it dies, nothing can reach the block any more."""

    free, most_bytes = _free, _MOST_BYTES  # At exit, the globals may go first.

    def __init__(self, block: Array, shape: Shape, dtype: DType) -> None:
        self.block = block
        self.__array_interface__ = {
            "data": (block.ctypes.data, False),
            "shape": shape,
            "typestr": dtype.str,
            "version": 3,
        }

    def __del__(self) -> None:
        if self.block.size + sum(block.size for block in tuple(self.free)) <= self.most_bytes:
            self.free.append(self.block)


def recycled(shape: Shape, dtype: DType) -> Array:
    """As `numpy.empty`."""
    nbytes = math.prod(shape) * dtype.itemsize
    if not SMALLEST_RECYCLED <= nbytes <= _LARGEST:
        return np.empty(shape, dtype)
    for _ in range(len(_free)):  # A block is in the queue or in one thread's hands, so no lock is needed.
        try:
            block = _free.popleft()
        except IndexError:
            break
        if block.size == nbytes:
            return np.asarray(_Lease(block, shape, dtype))
        _free.append(block)
    with contextlib.suppress(IndexError):  # Blocks of sizes that are no longer asked for make way in this manner.
        _free.popleft()
    return np.asarray(_Lease(aligned_bytes(nbytes), shape, dtype))


def release() -> None:
    _free.clear()
