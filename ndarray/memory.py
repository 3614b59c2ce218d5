"""Keeping track of writes, so that a write to memory is seen by every array on that memory.

All such arrays share one *stamp*: a list that holds the time of the last write in place, and after it a `Sharing` once
there is more to know than that. A *view* also knows its *base*, the array that it was cut from. `tape.place_of` works
out from these what the writes mean for gradients.
"""

import sys
import weakref
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context
from mxsample.engine.graph import clock
from mxsample.engine.spec import Array

Stamp = list[Any]


def address_of(data: Array) -> int:
    return data.ctypes.data if isinstance(data, np.ndarray) else data.data.ptr


def overlap(first: Array, second: Array) -> bool:
    """Whether two contiguous arrays on one device have a byte in common. CuPy's own test trusts `base`."""
    if first.__class__ is np.ndarray:
        return first is second or (
            (first.base is not None or second.base is not None) and np.may_share_memory(first, second)
        )
    distance = second.data.ptr - first.data.ptr
    return -second.nbytes < distance < first.nbytes


def overlapping(arrays: Sequence[Array]) -> set[int]:
    """The positions of those arrays that have a byte in common with another."""
    spans = sorted((address_of(array), array.nbytes, index) for index, array in enumerate(arrays) if array.nbytes)
    shared, end, furthest = set(), 0, 0
    for start, nbytes, index in spans:
        if start < end:
            shared |= {index, furthest}
        if start + nbytes > end:
            end, furthest = start + nbytes, index
    return shared


def span_in(base: Any, view: Any) -> slice:
    """The elements of `base`, in flat order, that a view of it covers."""
    start = (address_of(view._data) - address_of(base._data)) // base._spec.dtype.itemsize
    return slice(start, start + view._spec.size) if view._spec.size else slice(0, 0)


class RowTimes:
    """When each row of a buffer was last written. A rollout fills one row while the earlier ones are on the tape."""

    def __init__(self, data: Array) -> None:
        self.start, self.row_bytes = address_of(data), data.nbytes // len(data)
        self.times = np.zeros(len(data), np.int64)
        self.latest = 0
        self.unplaced = 0
        """The time of the last write, before `latest`, that may have touched any row."""

    def note(self, rows: int | slice, before: int, now: int) -> None:
        if before != self.latest:
            self.unplaced = before
        self.times[rows] = self.latest = now

    def last_write(self, data: Array) -> int:
        offset = address_of(data) - self.start
        rows = self.times[offset // self.row_bytes : -(-(offset + data.nbytes) // self.row_bytes)]
        return int(rows.max(initial=self.unplaced))


class Sharing:
    """What is known of memory that has several arrays on it, or that was written in part."""

    rows: RowTimes | None = None
    recorded_at = 0
    """The time of the last write of recorded values."""
    overwritten: Array = None
    """A mask of the owner's recorded values that constants have replaced since the tape last looked."""
    noted_at = 0
    """The time up to which `overwritten` is complete. Code that only sets the stamp's time leaves it behind."""
    is_foreign = False
    """Whether another library can write to it, which leaves no trace in the stamp."""
    snapshot: Array = None
    """For foreign memory, a copy of the owner's recorded values, which shows such writes."""
    exposed: tuple[int, Array, Context, int] | None = None
    """When it became foreign, all of it, and its checksum then."""
    is_tape_in_use = False
    """Set on the class by the first variable. Until then no checksum is needed."""

    def __init__(self, owner: Any) -> None:
        self.owner = weakref.ref(owner)
        """The one array on this memory that is no view and may hold recorded values."""


def share(array: Any) -> Stamp:
    """The stamp of `array`, with its Sharing."""
    stamp = array._stamp
    if len(stamp) == 1:
        stamp.append(Sharing(array))
        array._base = None
        if _holds_results(array) and stamp[0] > array._entry.node.order:  # All of it has been overwritten.
            array._entry = None
    return stamp


def base_of(array: Any) -> Any:
    """The array that `array` is a view of, or else `array` itself."""
    return array if len(array._stamp) == 1 or array._base is None else array._base


def is_foreign(stamp: Stamp) -> bool:
    return len(stamp) > 1 and stamp[1].is_foreign


def expose(array: Any) -> Any:
    """Note that another library can write to the memory of `array`, and return `array`.

    From now on the tape copies what it needs of it. For what the tape may hold already, a checksum is taken.
    """
    has_other_holders = sys.getrefcount(array._stamp) > sys.getrefcount([object()][0]) + 1
    sharing = share(array)[1]
    if not sharing.is_foreign:
        sharing.is_foreign = True
        take_snapshot(sharing)
        if has_other_holders and Sharing.is_tape_in_use:
            whole: Any = base_of(array) if sharing.owner() is None else sharing.owner()
            sharing.exposed = clock(), whole._data, whole._spec.ctx, _checksum(whole._data, whole._spec.ctx)
    return array


def _checksum(data: Array, ctx: Context) -> int:
    return zlib.crc32(backend_of(ctx).to_host(data).reshape(-1).view(np.uint8).data)


def take_snapshot(sharing: Sharing) -> None:
    owner: Any = sharing.owner()
    if sharing.is_foreign and _holds_results(owner):
        sharing.snapshot = backend_of(owner._spec.ctx).guard(owner._data.copy)()


def _holds_results(array: Any) -> bool:
    return array is not None and array._entry is not None and array._entry.node.op is not None


def watch_rows(array: Any) -> None:
    """From now on, tell apart the writes to different rows of an array that has a view."""
    sharing = array._stamp[1]
    if sharing.rows is None and sharing.owner() is array and array._spec.ndim and array._spec.size:
        sharing.rows = RowTimes(array._data)


def note_write(array: Any, key: tuple[Any, ...] | None = None) -> None:
    """Note a write of constants to `array[key]`, by default to all of it. The key's arrays hold integers or bools."""
    stamp = array._stamp
    if len(stamp) == 1 and (key is None or not _holds_results(array)):
        stamp[0] = clock()
        return
    before, sharing = share(array)
    stamp[0] = now = clock()
    owner = sharing.owner()
    if key and sharing.rows is not None and owner is array and key[0].__class__ in (int, slice):
        sharing.rows.note(key[0], before, now)
    if _holds_results(owner) and before <= max(sharing.noted_at, owner._entry.node.order):
        backend_of(owner._spec.ctx).guard(_mark_overwritten)(sharing, owner, array, key or ...)
        sharing.noted_at = now


def _mark_overwritten(sharing: Sharing, owner: Any, array: Any, key: Any) -> None:
    if sharing.noted_at < owner._entry.node.order:
        sharing.overwritten = backend_of(owner._spec.ctx).xp.zeros(owner._spec.shape, bool)
    sharing.overwritten.reshape(-1)[span_in(owner, array)].reshape(array._spec.shape)[key] = True


def has_changed(stamp: Stamp, data: Array, since: int) -> bool:
    """Whether `data`, which lies in the memory of `stamp`, may have been written after the time `since`."""
    if len(stamp) == 1:
        return stamp[0] > since
    written_at, sharing = stamp
    if sharing.exposed is not None and sharing.exposed[0] > since:
        _, whole, ctx, checksum = sharing.exposed
        if _checksum(whole, ctx) != checksum:
            return True
    rows = sharing.rows
    return written_at > since and (rows is None or rows.latest != written_at or rows.last_write(data) > since)
