"""What arrays that share memory know of each other, so that autograd is neither misled nor needlessly strict.

They share a stamp: a list that holds the time of the last write in place and, once there is a view, a `Sharing`.
"""

import weakref
from typing import Any

import numpy as np

from mxsample.engine.errors import MXNetError
from mxsample.engine.spec import Array

Stamp = list[Any]


def _address(data: Array) -> int:
    return data.ctypes.data if data.__class__ is np.ndarray else data.data.ptr


class RowTimes:
    """When each row of a buffer was last written. A rollout fills one row while the earlier ones are on the tape."""

    def __init__(self, data: Array) -> None:
        self.start, self.row_bytes = _address(data), data.nbytes // len(data)
        self.times = np.zeros(len(data), np.int64)
        self.latest = 0
        self.unplaced = 0
        """The time of the last write, before `latest`, that may have touched any row."""

    def note(self, rows: int | slice, before: int, now: int) -> None:
        if before != self.latest:
            self.unplaced = before
        self.times[rows] = self.latest = now

    def last_write(self, data: Array) -> int:
        offset = _address(data) - self.start
        rows = self.times[offset // self.row_bytes : -(-(offset + data.nbytes) // self.row_bytes)]
        return int(rows.max(initial=self.unplaced))


class Sharing:
    __slots__ = ("owner", "rows")

    def __init__(self, owner: Any) -> None:
        self.owner = weakref.ref(owner)
        """The array from which the first view was taken."""
        self.rows: RowTimes | None = None


def share(array: Any) -> Stamp:
    """The stamp for a view of `array`."""
    stamp = array._stamp
    if len(stamp) == 1:
        stamp.append(Sharing(array))
    return stamp


def watch_rows(array: Any) -> None:
    """From now on, tell apart the writes to different rows of an array that has a view."""
    sharing = array._stamp[1]
    if sharing.rows is None and sharing.owner() is array and array._spec.ndim and array._spec.size:
        sharing.rows = RowTimes(array._data)


def note_write(array: Any, rows: Any, now: int) -> None:
    """Stamp a write to `array[rows, ...]`, for an array that has a view."""
    before, sharing = array._stamp
    if sharing.rows is not None and sharing.owner() is array and rows.__class__ in (int, slice):
        sharing.rows.note(rows, before, now)
    array._stamp[0] = now


def last_write(stamp: Stamp, data: Array) -> int:
    """The time of the last write that may have changed `data`."""
    rows = stamp[1].rows if len(stamp) > 1 else None
    return rows.last_write(data) if rows is not None and rows.latest == stamp[0] else stamp[0]


def check_not_a_view(array: Any) -> None:
    """Call before writing a recorded value: the tape would not know that the array under a view holds it too."""
    owner = array._stamp[1].owner() if len(array._stamp) > 1 else None
    if owner is not None and owner is not array:
        raise MXNetError("a recorded value cannot be written through a view: write b[i] = x for b[i][:] = x")
