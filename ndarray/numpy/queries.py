"""The functions of `mx.np` that describe arrays, and `np.save` and `np.load`."""

from typing import Any

import numpy

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import DType, as_dtype, promote
from mxsample.ndarray.files import PathLike, read_file, write_npy, write_npz
from mxsample.ndarray.numpy.dispatch import shaped
from mxsample.ndarray.numpy.multiarray import ndarray

__all__ = ["load", "may_share_memory", "ndim", "result_type", "save", "savez", "shape", "shares_memory", "size"]


def shape(a: Any) -> tuple[int, ...]:
    """The length of each axis."""
    return shaped(a).shape


def ndim(a: Any) -> int:
    """The number of axes."""
    return shaped(a).ndim


def size(a: Any, axis: int | None = None) -> int:
    """The number of elements, or the length of one axis."""
    return shaped(a).size if axis is None else shape(a)[axis]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype of their sum."""
    return promote(
        *(as_dtype(item.dtype if hasattr(item, "_spec") else numpy.result_type(item)) for item in arrays_and_dtypes)
    )


def shares_memory(a: ndarray, b: ndarray, max_work: Any = None) -> bool:
    """Whether two arrays overlap."""
    a, b = shaped(a), shaped(b)
    return a.ctx is b.ctx and bool(backend_of(a.ctx).xp.may_share_memory(a._data, b._data))


may_share_memory = shares_memory


def save(file: PathLike, arr: ndarray) -> None:
    """Write one array as an npy file, under exactly this name."""
    write_npy(file, arr)


def savez(file: PathLike, /, *args: ndarray, **kwds: ndarray) -> None:
    """Write arrays as an npz file, under exactly this name. Those without a name become arr_0, arr_1, ..."""
    write_npz(file, args, kwds)


def load(file: PathLike) -> Any:
    """As `npx.load`, except that one unnamed array, as in an npy file, is not put in a list."""
    loaded = read_file(file, ndarray)
    return loaded[0] if isinstance(loaded, list) and len(loaded) == 1 else loaded
