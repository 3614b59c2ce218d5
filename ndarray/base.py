"""What the engine sees of an array, and how other libraries' arrays become one."""

from typing import Any, TypeVar

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import Context, gpu
from mxsample.engine.dtypes import CODE_OF_DTYPE, FLOAT32, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import Entry, clock
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.engine.state import current_state
from mxsample.ndarray.views import Stamp, share

DLPACK_CUDA = 2


class ArrayBase:
    """The state of an NDArray or an np.ndarray."""

    __slots__ = ("__weakref__", "_data", "_entry", "_spec", "_stamp")
    _data: Array
    _spec: Spec
    _entry: Entry | None
    """Its place on the tape, if it is a marked variable or was computed from one while recording."""
    _stamp: Stamp
    """Its first item is the time of the last write in place. Views share it."""


A = TypeVar("A", bound=ArrayBase)


def wrap(cls: type[A], data: Array, ctx: Context, stamp: Stamp | None = None) -> A:
    """An array around `data`, which is C-contiguous, on `ctx` and of a supported dtype."""
    array = object.__new__(cls)
    array._data = data
    array._spec = spec_of(data.shape, data.dtype, ctx)
    array._entry = None
    array._stamp = stamp or [0]
    return array


def view_of(cls: type[A], source: ArrayBase, data: Array) -> A:
    """An array around a contiguous part of `source`'s memory. It is not on the tape."""
    return wrap(cls, data, source._spec.ctx, share(source))


def is_tracked(array: ArrayBase) -> bool:
    """Whether an operation on it would now be recorded."""
    return current_state().recording and array._entry is not None and array._entry.node.needs_grad


def check_writable(array: ArrayBase) -> None:
    if array._entry is not None and is_tracked(array):
        raise MXNetError("an array that is being recorded cannot be changed in place: write x = x + y for x += y")
    if array._spec.ctx.device_type != "gpu" and not array._data.flags.writeable:
        raise ArgumentError("the array shares read-only memory, so it cannot be changed in place")


def begin_write(array: ArrayBase) -> None:
    """Call before changing an array in place, once nothing else can refuse the change."""
    check_writable(array)
    array._stamp[0] = clock()


def check_holds_no_record(value: Any, name: str) -> None:
    """Refuse lists with an array that is being recorded, since reading them as numbers would cut off its gradient."""
    pending, seen = [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, ArrayBase) and is_tracked(item):
            raise ArgumentTypeError(f"{name} is a list with a recorded array: join them with stack, or detach() it")
        if isinstance(item, list | tuple) and id(item) not in seen and not {int, float}.issuperset(map(type, item)):
            seen.add(id(item))  # A list may hold itself.
            pending += item


def is_array_like(value: Any) -> bool:
    """Whether `value` stands for an array, rather than for a number."""
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, ArrayBase | list | tuple | range) or hasattr(value, "__dlpack__")


def as_array(cls: type[A], value: Any, ctx: Context, name: str = "data", exact: bool = False) -> A:
    """An operator's input from a NumPy, CuPy or PyTorch array, which keeps its dtype, or from lists or a number.

    Lists become float32, as in `nd.array`, unless `exact` is set or that would round an integer. Host data moves to
    `ctx`. Memory is shared where possible, but not while recording: the tape could not see the owner change it.
    """
    if isinstance(value, ArrayBase):
        return value  # type: ignore[return-value]
    if current_state().recording:
        check_holds_no_record(value, name)
    if hasattr(value, "bfloat16") and str(value.dtype) == "torch.bfloat16":
        value = value.float()  # NumPy lacks the dtype, in which language models often give their logits.
    try:
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == DLPACK_CUDA:
            ctx = gpu(value.__dlpack_device__()[1])
            backend = backend_of(ctx)
            data = backend.xp.from_dlpack(value)
            as_dtype(data.dtype)
            return wrap(
                cls,
                backend.guard(data.copy)() if current_state().recording or not data.flags.c_contiguous else data,
                ctx,
            )
        data = np.asarray(value)
        if exact and data.dtype.kind == "f" and isinstance(value, list | tuple):
            data = _unrounded(value, data)
        if data.dtype not in CODE_OF_DTYPE:
            data = data.astype(as_dtype(data.dtype))
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentTypeError(f"{name} must be an array of numbers, but is {value!r:.100} ({error})") from None
    if not (exact or hasattr(value, "dtype")) and (data.dtype.kind == "f" or np.abs(data).max(initial=0) <= 2**24):
        with np.errstate(over="ignore"):
            data = data.astype(FLOAT32)
    elif current_state().recording:
        data = data.copy()
    return wrap(cls, backend_of(ctx).from_host(data), ctx)


def _unrounded(value: Any, data: np.ndarray) -> np.ndarray:
    """NumPy makes floats of a list of integers on both sides of 2**63, such as random 64-bit seeds."""
    if data.size and value[0].__class__ is not float and data.max() >= 2.0**63:
        items = np.array(value, object)
        if all(isinstance(item, int | np.integer) and 0 <= item < 2**64 for item in items.flat):
            return items.astype(np.uint64)
    return data


def context_among(values: Any) -> Context | None:
    """The context of the first of our arrays among `values`."""
    for value in values:
        if isinstance(value, ArrayBase):
            return value._spec.ctx
    return None
