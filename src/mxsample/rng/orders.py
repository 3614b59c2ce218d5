"""Putting NumPy's arrays of any dtype, and Python's sequences, into the random orders that our operators draw."""

from collections.abc import MutableSequence
from typing import Any

import numpy as np

from mxsample.rng.calls import SAMPLERS, draw
from mxsample.rng.state import PCG64

_WORDS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def _as_words(array: np.ndarray) -> np.ndarray | None:
    """The elements as integers that an operator can move, unless they are wider, hold objects or have a mask."""
    if type(array) is np.ndarray and array.dtype.kind not in "OT" and not array.dtype.hasobject:
        return array.view(_WORDS[array.itemsize]) if array.itemsize in _WORDS else None
    return None


def _shuffle_rows(front: Any, rows: Any, key: Any) -> Any:
    return front._shuffle_rows(rows, key=key)


def order_of(bits: PCG64, length: Any) -> np.ndarray:
    return draw(bits, SAMPLERS["permutation"], length)


def shuffled(bits: PCG64, array: np.ndarray, axis: int) -> np.ndarray:
    """A copy whose slices along `axis` are in random order."""
    words = _as_words(array) if axis == 0 and array.size else None
    if words is None:
        return array.take(order_of(bits, array.shape[axis]), axis)
    return draw(bits, SAMPLERS["permutation"], words).view(array.dtype)


def shuffled_apart(bits: PCG64, array: np.ndarray, axis: int) -> np.ndarray:
    """A copy in which each line along `axis` has a random order of its own."""
    if array.size == array.shape[axis] or not array.size:
        return shuffled(bits, array.reshape(-1), 0).reshape(array.shape)
    rows = array.swapaxes(axis, -1)
    words = _as_words(rows)
    if words is None:
        result = rows.take(draw(bits, _shuffle_rows, np.arange(rows.size).reshape(rows.shape)))
    else:
        result = draw(bits, _shuffle_rows, words).view(array.dtype)
    return result.swapaxes(axis, -1)


def shuffle_sequence(bits: PCG64, items: MutableSequence[Any]) -> None:
    reordered = np.fromiter(items, object, len(items)).take(order_of(bits, len(items))).tolist()
    if isinstance(items, list):
        items[:] = reordered
    else:
        for place, item in enumerate(reordered):
            items[place] = item
