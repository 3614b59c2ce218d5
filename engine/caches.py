"""The caches of prepared work, bounded so that a program whose shapes never repeat still has flat memory."""

import weakref
from collections.abc import Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class BoundedCache(dict[Hashable, T]):
    """A dict that drops every other item when it is full.

    Unlike with an LRU cache, a hit costs one plain look-up, and a loop over slightly too many shapes still has hits.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        _caches[id(self)] = self

    def put(self, key: Hashable, value: T) -> T:
        if len(self) >= self.capacity:
            for old in list(self)[::2]:
                self.pop(old, None)
        self[key] = value
        return value


_caches: weakref.WeakValueDictionary[int, BoundedCache[Any]] = weakref.WeakValueDictionary()


def clear_all() -> None:
    """Forget every prepared call, so that the next ones are prepared under new settings."""
    for cache in list(_caches.values()):
        cache.clear()
