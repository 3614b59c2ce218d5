"""Arrays in the memory of other libraries' arrays: DLPack and NumPy."""

from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST, gpu
from mxsample.engine.dtypes import CODE_OF_DTYPE, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.gpu.backend import num_gpus
from mxsample.engine.spec import Array
from mxsample.ndarray.base import DLPACK_CUDA, host_data, wrap
from mxsample.ndarray.memory import expose
from mxsample.ndarray.ndarray import NDArray

__all__ = ["from_dlpack", "from_numpy", "to_dlpack_for_read", "to_dlpack_for_write"]


class _Capsule:
    """A bare DLPack capsule, as MXNet 1.x passes them, behind the protocol that NumPy asks for."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule


class _Writable:
    """A capsule from before DLPack 1.0 cannot say if it is writable. NumPy assumes not, and MXNet that it is."""

    def __init__(self, array: np.ndarray) -> None:
        self.owner = array
        self.__array_interface__ = array.__array_interface__ | {"data": (array.ctypes.data, False)}


def _imported(source: Any) -> Array:
    if isinstance(source, np.ndarray):
        return host_data(source, "the source").view()
    if hasattr(source, "__dlpack_device__"):
        kind, device_id = source.__dlpack_device__()
        return (backend_of(gpu(device_id)).xp if kind == DLPACK_CUDA else np).from_dlpack(source)
    if type(source).__name__ != "PyCapsule":
        raise TypeError("it is neither a capsule nor has it a __dlpack__ method")
    try:
        says_if_writable = "dltensor_versioned" in repr(source)
        data = np.from_dlpack(_Capsule(source))
        return data if says_if_writable else np.asarray(_Writable(data))
    except (RuntimeError, BufferError):
        if not num_gpus():
            raise
        return backend_of(gpu()).xp.from_dlpack(source)


def _adopted(cls: type[NDArray], data: Array, copy: bool | None) -> Any:
    on_host = data.__class__ is np.ndarray
    ctx = HOST if on_host else gpu(data.device.id)
    is_usable = data.flags.c_contiguous and data.dtype in CODE_OF_DTYPE and (not on_host or data.flags.aligned)
    if copy or not is_usable:
        dtype = as_dtype(data.dtype)
        if copy is False:
            raise ArgumentError(
                "only C-contiguous, aligned memory in the machine's byte order can be shared: allow a copy"
            )
        return wrap(cls, backend_of(ctx).guard(data.astype)(dtype, order="C"), ctx)
    return expose(wrap(cls, data, ctx))


def share_dlpack(cls: type[NDArray], source: Any, copy: bool | None) -> Any:
    if isinstance(source, NDArray):
        return (source.detach().copy() if copy else source)._as_class(cls)
    try:
        return _adopted(cls, _imported(source), copy)
    except MXNetError as error:
        raise error.within("from_dlpack") from None
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentTypeError(f"from_dlpack: cannot take {source!r:.100}: {error}") from None


def share_numpy(cls: type[NDArray], source: np.ndarray, zero_copy: bool) -> Any:
    if not isinstance(source, np.ndarray):
        raise ArgumentTypeError(f"from_numpy: the source is a {type(source).__name__}, but must be a NumPy array")
    try:
        result = _adopted(cls, host_data(source, "the source").view(), copy=not zero_copy)
    except MXNetError as error:
        raise error.within("from_numpy") from None
    if zero_copy:
        source.flags.writeable = False
    return result


def from_dlpack(dlpack: Any, *, copy: bool | None = None) -> NDArray:
    """An array in the memory of a DLPack capsule, or of any object with `__dlpack__`.

    Memory that is not C-contiguous is copied, or refused if `copy` is False.
    """
    return share_dlpack(NDArray, dlpack, copy)


def from_numpy(ndarray: np.ndarray, zero_copy: bool = True) -> NDArray:
    """An array that takes over a C-contiguous NumPy array's memory, and leaves that read-only. The dtype is kept."""
    return share_numpy(NDArray, ndarray, zero_copy)


def to_dlpack_for_read(data: NDArray) -> Any:
    """A DLPack capsule that shares an array's memory."""
    return data.to_dlpack_for_read()


to_dlpack_for_write = to_dlpack_for_read
