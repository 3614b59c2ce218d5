"""The caches of prepared work, bounded so that a program whose shapes never repeat still has flat memory."""

import weakref
from collections.abc import Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class BoundedCache(dict[Hashable, T]):
    """A dict that starts afresh when it is full. Unlike an LRU cache, a hit costs one plain look-up."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        _caches[id(self)] = self

    def put(self, key: Hashable, value: T) -> T:
        if len(self) >= self.capacity:
            self.clear()
        self[key] = value
        return value


_caches: weakref.WeakValueDictionary[int, BoundedCache[Any]] = weakref.WeakValueDictionary()


def clear_all() -> None:
    """Forget every prepared call, so that the next ones are prepared under new settings."""
    for cache in list(_caches.values()):
        cache.clear()
