"""What the engine sees of an array, and how other libraries' arrays become one."""

import sys
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST, Context, gpu
from mxsample.engine.dtypes import BFLOAT16, CODE_OF_DTYPE, FLOAT32, FLOAT64, INT64, UINT64, DType, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import Entry
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.engine.state import current_state, set_state, update_state
from mxsample.ndarray.memory import Stamp, address_of, expose, share
from mxsample.ndarray.tracing import active_tracer, traces

DLPACK_CUDA = 2


class ArrayBase:
    """The state of an NDArray or an np.ndarray."""

    __slots__ = ("__weakref__", "_base", "_cut_at", "_data", "_entry", "_spec", "_stamp")
    _has_scalars = False
    """Whether one element is a 0-d array, whatever the mode."""
    _data: Array
    _spec: Spec
    _entry: Entry | None
    """Its place on the tape, if it is a marked variable or was computed from one. `tape.place_of` renews it."""
    _stamp: Stamp
    """Its first item is the time of the last write in place. All arrays on its memory share it."""
    _base: Any
    """For a view, the array that it was cut from, and else None. It may be unset while the stamp has no Sharing."""
    _cut_at: int
    """For a view, the stamp's time when it was cut."""


A = TypeVar("A", bound=ArrayBase)


def wrap(cls: type[A], data: Array, ctx: Context, stamp: Stamp | None = None) -> A:
    """An array around `data`, which is C-contiguous, on `ctx` and of a supported dtype."""
    array = object.__new__(cls)
    array._data = data
    array._spec = spec_of(data.shape, data.dtype, ctx)
    array._entry = array._base = None
    array._stamp = stamp or [0]
    if traces and (tracer := active_tracer()):
        tracer.note_new(array)
    return array


def view_of(cls: type[A], source: ArrayBase, data: Array) -> A:
    """An array around a contiguous part of `source`'s memory. It is not on the tape, but sees recorded writes."""
    view = wrap(cls, data, source._spec.ctx, share(source))
    view._base, view._cut_at = source if source._base is None else source._base, view._stamp[0]
    return view


def detached(cls: type[A], source: ArrayBase) -> A:
    """An array on the memory of `source`, to which all that is written through other arrays is constant."""
    return wrap(cls, source._data, source._spec.ctx, share(source))


def is_array_like(value: Any) -> bool:
    """Whether `value` stands for an array, rather than for a number."""
    if isinstance(value, (np.ndarray, np.generic)):
        return value.ndim > 0
    return isinstance(value, (ArrayBase, list, tuple, range)) or has_own_dtype(value)


def has_own_dtype(value: Any) -> bool:
    """Whether `value` is an array of some library, unlike lists and numbers."""
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def as_array(
    cls: type[A], value: Any, ctx: Context, name: str = "data", exact: bool = False, beside: Sequence[DType] = ()
) -> A:
    """An operator's input from another library's array, which keeps its dtype, or from lists or a number.

    Lists become int64 or float64 if `exact` is set, and else take the dtype that suits the dtypes `beside` them. Host
    data moves to `ctx`. Memory is shared where possible, but not while recording: the owner might change it.
    """
    if isinstance(value, ArrayBase):
        return value  # type: ignore[return-value]
    if value.__class__ is np.ndarray and value.dtype in CODE_OF_DTYPE and not (traces or current_state().recording):
        return wrap(cls, backend_of(ctx).from_host(value), ctx)
    if traces and (tracer := active_tracer()) and has_own_dtype(value):
        return tracer.convert(value, lambda source: as_array(cls, source, ctx, name, exact, beside))
    if _is_bfloat16(value):
        value = value.float()  # NumPy lacks the dtype, in which language models often give their logits.
    try:
        if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] == DLPACK_CUDA:
            ctx = gpu(value.__dlpack_device__()[1])
            backend = backend_of(ctx)
            data = backend.xp.from_dlpack(value)
            as_dtype(data.dtype)
            must_copy = current_state().recording or not data.flags.c_contiguous
            return wrap(cls, backend.guard(data.copy)() if must_copy else data, ctx)
        data = host_data(value, name)
        if data.dtype.kind == "f" and isinstance(value, list | tuple):
            data = _unrounded(value, data)
        if data.dtype not in CODE_OF_DTYPE:
            data = data.astype(as_dtype(data.dtype))
    except ArgumentError:
        raise
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentTypeError(f"{name} must be an array of numbers, but is {value!r:.100} ({error})") from None
    if not (exact or has_own_dtype(value)):
        with np.errstate(over="ignore"):
            data = data.astype(_dtype_for_list(data, beside))
    elif current_state().recording:
        data = data.copy()
    return wrap(cls, backend_of(ctx).from_host(data), ctx)


def bfloat16_array(cls: type[A], value: Any, ctx: Context, name: str) -> A:
    """As `as_array`, for an operator that reads bfloat16: such a tensor is not copied."""
    if not _is_bfloat16(value) or value.requires_grad:
        return as_array(cls, value, ctx, name)
    words = as_array(cls, value.view(sys.modules["torch"].int16), ctx, name)
    return wrap(cls, words._data.view(BFLOAT16), words._spec.ctx)


def _is_bfloat16(value: Any) -> bool:
    return hasattr(value, "bfloat16") and str(value.dtype) == "torch.bfloat16"


def in_place_array(cls: type[A], value: Any, name: str) -> A:
    """An array in the memory of another library's array, which an operator is to change."""
    if hasattr(value, "__dlpack__"):
        previous = update_state(recording=False)
        try:
            first, second = (as_array(cls, value, HOST, name) for _ in range(2))
        finally:
            set_state(previous)
        if not first._spec.size or address_of(first._data) == address_of(second._data):  # Else each was a new copy.
            return expose(first)
    raise ArgumentError(f"{name} is changed in place, so it must be a contiguous array whose memory can be shared")


def host_data(value: Any, name: str) -> np.ndarray:
    """`numpy.asarray(value)`, unless that would drop a mask."""
    data = np.asarray(value)
    for part in value if data.ndim > 1 and isinstance(value, list | tuple) else (value,):
        if part.__class__ is not np.ndarray and isinstance(part, np.ndarray) and np.ma.is_masked(part):
            raise ArgumentError(f"{name} has masked elements: say what they stand for with its filled() method")
    return data


def _dtype_for_list(data: np.ndarray, beside: Sequence[DType]) -> DType:
    """float32, as in `nd.array`, unless the numbers are on their way to a wider dtype or float32 would round ints."""
    if FLOAT64 in beside:
        return FLOAT64
    kinds = {dtype.kind for dtype in beside}
    meets_integers = "f" not in kinds and not kinds.isdisjoint("iu")
    if data.dtype.kind == "f":
        return FLOAT64 if meets_integers and np.any(np.isfinite(data) & (abs(data) > 2**24)) else FLOAT32
    if data.dtype == UINT64 or (UINT64 in beside and data.min(initial=0) >= 0):
        return UINT64
    return INT64 if meets_integers or data.max(initial=0) > 2**24 or data.min(initial=0) < -(2**24) else FLOAT32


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
