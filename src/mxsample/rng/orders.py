"""Putting NumPy's arrays of any dtype into the random orders that our operators draw."""

from typing import Any

import numpy as np

from mxsample.rng.calls import SAMPLERS, draw

_WORDS = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


def _as_words(array: np.ndarray) -> np.ndarray | None:
    """The elements as integers that an operator can move, unless they are wider, hold objects or have a mask."""
    if type(array) is np.ndarray and array.dtype.kind not in "OT" and not array.dtype.hasobject:
        return array.view(_WORDS[array.itemsize]) if array.itemsize in _WORDS else None
    return None


def _shuffle_rows(front: Any, rows: Any, key: Any) -> Any:
    return front._shuffle_rows(rows, key=key)


def _shuffle_along(front: Any, words: Any, axis: int, key: Any) -> Any:
    return front.take(words, SAMPLERS["permutation"](front, words.shape[axis], key=key), axis)


def order_of(ticket: int, length: Any) -> np.ndarray:
    return draw(ticket, SAMPLERS["permutation"], length)


def shuffled(ticket: int, array: np.ndarray, axis: int) -> np.ndarray:
    """A copy whose slices along `axis` are in random order."""
    words = _as_words(array) if array.size else None
    if words is None:
        return array.take(order_of(ticket, array.shape[axis]), axis)
    drawn = draw(ticket, _shuffle_along, words, axis) if axis else draw(ticket, SAMPLERS["permutation"], words)
    return drawn.view(array.dtype)


def shuffled_apart(ticket: int, array: np.ndarray, axis: int) -> np.ndarray:
    """A copy in which each line along `axis` has a random order of its own."""
    if array.size == array.shape[axis] or not array.size:
        return shuffled(ticket, array.reshape(-1), 0).reshape(array.shape)
    rows = array.swapaxes(axis, -1)
    words = _as_words(rows)
    if words is None:
        result = rows.take(draw(ticket, _shuffle_rows, np.arange(rows.size).reshape(rows.shape)))
    else:
        result = draw(ticket, _shuffle_rows, words).view(array.dtype)
    return result.swapaxes(axis, -1)
