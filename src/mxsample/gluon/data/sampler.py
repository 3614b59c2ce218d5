"""Samplers: the orders in which a DataLoader reads a dataset."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from mxsample import ndarray as nd
from mxsample.engine.context import HOST
from mxsample.engine.errors import ArgumentError
from mxsample.named import check_choice

__all__ = ["BatchSampler", "FilterSampler", "IntervalSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """A subclass defines `__iter__`, which gives indices, and `__len__`."""

    _indices: Any

    def __iter__(self) -> Iterator[Any]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)


class SequentialSampler(Sampler):
    """`length` indices in order, from `start`."""

    def __init__(self, length: int, start: int = 0) -> None:
        self._indices = range(start, start + length)


class RandomSampler(SequentialSampler):
    """The indices below `length`, in a new order from `mx.random`'s generator on each pass."""

    def __iter__(self) -> Iterator[int]:
        return iter(nd.shuffle(nd.arange(len(self), ctx=HOST, dtype="int64")).tolist() if len(self) else ())


class FilterSampler(Sampler):
    """The indices of the examples for which `fn` is true."""

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._indices = [index for index in range(len(dataset)) if fn(dataset[index])]


class IntervalSampler(Sampler):
    """Every `interval`th index from 0, and with `rollover` then from 1, and so on."""

    def __init__(self, length: int, interval: int, rollover: bool = True) -> None:
        self._indices = [
            index for start in range(interval if rollover else 1) for index in range(start, length, interval)
        ]


class BatchSampler(Sampler):
    """A sampler's indices in lists. A short last one is kept, discarded, or rolled over to the next pass."""

    def __init__(self, sampler: Any, batch_size: int, last_batch: str = "keep") -> None:
        check_choice("last_batch", last_batch, "keep", "discard", "rollover")
        if not hasattr(batch_size, "__index__") or batch_size < 1:
            raise ArgumentError(f"batch_size is {batch_size!r:.100}, but must be a whole number, 1 or more")
        self._sampler, self._batch_size, self._last_batch = sampler, batch_size, last_batch
        self._left_over: list[int] = []

    def __iter__(self) -> Iterator[list[int]]:
        indices, self._left_over = itertools.chain(self._left_over, self._sampler), []
        while len(batch := list(itertools.islice(indices, self._batch_size))) == self._batch_size:
            yield batch
        if batch and self._last_batch == "keep":
            yield batch
        elif self._last_batch == "rollover":
            self._left_over = batch

    def __len__(self) -> int:
        extra = self._batch_size - 1 if self._last_batch == "keep" else len(self._left_over)
        return (len(self._sampler) + extra) // self._batch_size
