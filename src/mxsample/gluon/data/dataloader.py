"""DataLoader: a dataset in batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentError
from mxsample.gluon.data.dataset import ArrayDataset
from mxsample.gluon.data.sampler import BatchSampler, RandomSampler, SequentialSampler
from mxsample.gluon.parameter import array_class
from mxsample.ndarray import NDArray
from mxsample.ndarray.ndarray import numpy_class


def _as_ours(values: np.ndarray, cls: type[NDArray]) -> NDArray:
    array = nd.array(values, dtype=values.dtype)
    return array if cls is NDArray else array._as_class(cls)


def default_batchify_fn(data: Sequence[Any]) -> Any:
    """Examples stacked along a new first axis, in their own dtype. Tuples give a list, with a batch of each field."""
    if isinstance(data[0], NDArray):
        return data[0]._front.stack(*data)
    if isinstance(data[0], tuple):
        return [default_batchify_fn(field) for field in zip(*data, strict=True)]
    return _as_ours(np.asarray(data), array_class())


default_mp_batchify_fn = default_batchify_fn


class DataLoader:
    """Iterates over `batchify_fn` of each batch of examples.

    Batches are made in the calling thread: the arguments from `num_workers` on are accepted, and change nothing.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: str | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
        try_nopython: bool | None = None,
    ) -> None:
        if batch_sampler is not None and (batch_size or shuffle or sampler is not None or last_batch):
            raise ArgumentError("batch_sampler takes the place of batch_size, shuffle, sampler and last_batch")
        if shuffle and sampler is not None:
            raise ArgumentError("sampler takes the place of shuffle")
        if batch_sampler is None:
            sampler = (RandomSampler if shuffle else SequentialSampler)(len(dataset)) if sampler is None else sampler
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")  # type: ignore[arg-type]
        self._dataset, self._batch_sampler, self._batchify_fn = dataset, batch_sampler, batchify_fn

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def __iter__(self) -> Iterator[Any]:
        dataset, batchify = self._dataset, self._batchify_fn or default_batchify_fn
        if batchify is default_batchify_fn and _is_made_of_arrays(dataset):
            return map(self._gathered, self._batch_sampler)
        return (batchify([dataset[index] for index in batch]) for batch in self._batch_sampler)

    def _gathered(self, batch: Sequence[int]) -> Any:
        """The default batch, with one look-up in each array."""
        cls, indices = numpy_class() if self._dataset._is_numpy else array_class(), np.array(batch, np.int64)
        fields = [
            column._front.take(column, indices)
            if isinstance(column, NDArray)
            else _as_ours(column.take(indices, 0), cls)
            for column in self._dataset._data
        ]
        return fields[0] if len(fields) == 1 else fields


def _is_made_of_arrays(dataset: Any) -> bool:
    is_plain = getattr(type(dataset), "__getitem__", None) is ArrayDataset.__getitem__
    return is_plain and all(isinstance(column, NDArray) or type(column) is np.ndarray for column in dataset._data)
