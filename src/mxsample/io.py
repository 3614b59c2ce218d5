"""`mx.io`: iterators over batches in the style of MXNet 1.x. `gluon.data.DataLoader` is the newer way."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentError
from mxsample.named import check_choice
from mxsample.ndarray import NDArray
from mxsample.ndarray.trees import as_list

__all__ = ["DataBatch", "DataDesc", "DataIter", "NDArrayIter"]


class _NameAndShape(NamedTuple):
    name: str
    shape: tuple[int, ...]


class DataDesc(_NameAndShape):
    """The pair of an input's name and shape, which also has its `dtype` and `layout`."""

    dtype: DTypeLike
    layout: str

    def __new__(cls, name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32, layout: str = "NCHW") -> Self:
        self = super().__new__(cls, name, shape)
        self.dtype, self.layout = dtype, layout
        return self


@dataclass(eq=False)
class DataBatch:
    """Lists of arrays, `data` and `label`. `pad` is the number of examples that were added to fill the batch."""

    data: Any
    label: Any = None
    pad: int | None = None
    index: Any = None
    bucket_key: Any = None
    provide_data: Any = None
    provide_label: Any = None


class DataIter:
    """A subclass defines `next`, or `iter_next` with `getdata` and `getlabel`. `reset` starts the next pass."""

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        return DataBatch(self.getdata(), self.getlabel(), self.getpad(), self.getindex())

    def _nothing(self) -> Any:
        return None

    reset = iter_next = getdata = getlabel = getpad = getindex = _nothing


def _named(arrays: Any, name: str) -> list[tuple[str, NDArray]]:
    if isinstance(arrays, Mapping):
        pairs = sorted(arrays.items())
    else:
        arrays = [] if arrays is None else as_list(arrays)
        pairs = [(name if len(arrays) == 1 else f"_{index}_{name}", array) for index, array in enumerate(arrays)]
    return [(key, array if isinstance(array, NDArray) else nd.array(array)) for key, array in pairs]


class NDArrayIter(DataIter):
    """Batches of arrays. `data` and `label` are each an array, or a list or a dict of them.

    A short last batch is filled from the start ("pad"), dropped ("discard"), or left for the next pass ("roll_over").
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        check_choice("last_batch_handle", last_batch_handle, "pad", "discard", "roll_over")
        super().__init__(batch_size)
        self.data, self.label = _named(data, data_name), _named(label, label_name)
        lengths = sorted({len(array) for _, array in (*self.data, *self.label)})
        if len(lengths) != 1 or batch_size < 1:
            raise ArgumentError(f"the arrays need one length and batch_size 1 or more, not {lengths} and {batch_size}")
        self.num_data, self.shuffle = lengths[0], shuffle
        self.last_batch_handle, self.layout = last_batch_handle, layout
        self.hard_reset()

    def _described(self, arrays: list[tuple[str, NDArray]]) -> list[DataDesc]:
        return [DataDesc(name, (self.batch_size, *a.shape[1:]), a.dtype, self.layout) for name, a in arrays]

    @property
    def provide_data(self) -> list[DataDesc]:
        return self._described(self.data)

    @property
    def provide_label(self) -> list[DataDesc]:
        return self._described(self.label)

    def hard_reset(self) -> None:
        """Start a pass, without what the last one left over."""
        self._left_over = np.arange(0)
        self.reset()

    def reset(self) -> None:
        order = np.arange(self.num_data)
        if self.shuffle and self.num_data:
            order = nd.shuffle(nd.array(order, dtype=order.dtype)).asnumpy()
        self._order, self._rolled = np.concatenate([self._left_over, order]), len(self._left_over)
        self._left_over, self.cursor = order[:0], -self.batch_size

    def iter_next(self) -> bool:
        self.cursor += self.batch_size
        remaining = len(self._order) - self.cursor
        if 0 < remaining < self.batch_size and self.last_batch_handle == "roll_over":
            self._left_over = self._order[self.cursor :]
        return remaining >= (1 if self.last_batch_handle == "pad" else self.batch_size)

    def _batch_of(self, arrays: list[tuple[str, NDArray]]) -> list[NDArray]:
        indices = self._order.take(np.arange(self.cursor, self.cursor + self.batch_size), mode="wrap")
        return [array._front.take(array, indices) for _, array in arrays]

    def getdata(self) -> list[NDArray]:
        return self._batch_of(self.data)

    def getlabel(self) -> list[NDArray]:
        return self._batch_of(self.label)

    def getpad(self) -> int:
        return max(self.cursor + self.batch_size - len(self._order), 0 if self.cursor else self._rolled)
