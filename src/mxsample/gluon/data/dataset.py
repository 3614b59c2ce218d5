"""Datasets: examples by index."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.ndarray import NDArray

__all__ = ["ArrayDataset", "Dataset", "SimpleDataset"]


class Dataset:
    """A subclass defines `__getitem__` and `__len__`."""

    def __getitem__(self, idx: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define __len__")

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def sample(self, sampler: Iterable[int]) -> Dataset:
        """The examples at a sampler's indices."""
        return _Transformed(list(sampler), self.__getitem__, spreads=False)

    def filter(self, fn: Callable[[Any], Any]) -> Dataset:
        """The examples for which `fn` is true."""
        return self.sample(index for index, example in enumerate(self) if fn(example))

    def take(self, count: int | None) -> Dataset:
        """The first `count` examples."""
        return self.sample(range(len(self))[:count])

    def shard(self, num_shards: int, index: int) -> Dataset:
        """One of `num_shards` consecutive parts, of which the first ones may have one example more."""
        if not 0 <= index < num_shards:
            raise ArgumentError(f"index is {index}, but must be from 0 to num_shards - 1, which is {num_shards - 1}")
        least, extra = divmod(len(self), num_shards)
        return self.sample(range(*(part * least + min(part, extra) for part in (index, index + 1))))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
        """`fn` of each example, whose fields are its arguments. Unless `lazy`, all are computed now."""
        transformed = _Transformed(self, fn, spreads=True)
        return transformed if lazy else SimpleDataset(list(transformed))

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
        """As `transform`, of each example's first field alone."""
        return self.transform(lambda first, *others: (fn(first), *others) if others else fn(first), lazy)


class SimpleDataset(Dataset):
    """The items of a list or of an array."""

    def __init__(self, data: Sequence[Any] | Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx]


class _Transformed(SimpleDataset):
    def __init__(self, data: Any, function: Callable[..., Any], spreads: bool) -> None:
        super().__init__(data)
        self._function, self._spreads = function, spreads

    def __getitem__(self, idx: Any) -> Any:
        item = self._data[idx]
        return self._function(*item) if self._spreads and isinstance(item, tuple) else self._function(item)


class ArrayDataset(Dataset):
    """Example `i` is item `i` of each of some arrays, lists or datasets."""

    def __init__(self, *args: Any) -> None:
        if len(lengths := {len(column) for column in args}) != 1:
            raise ArgumentError(f"ArrayDataset takes one array or more, of one length, but got {sorted(lengths)}")
        # An item of a vector is then a number, so that a batch of them is a vector again.
        self._data = [each.asnumpy() if isinstance(each, NDArray) and each.ndim == 1 else each for each in args]
        self._is_numpy = any(getattr(each, "_has_scalars", False) for each in args)

    def __len__(self) -> int:
        return len(self._data[0])

    def __getitem__(self, idx: Any) -> Any:
        return self._data[0][idx] if len(self._data) == 1 else tuple(column[idx] for column in self._data)
