"""`x[key]` and `x[key] = value`, by NumPy's rules. A basic key that selects contiguous memory gives a view.

NumPy does the work where it can. The operators `_index` and `_index_assign` take over for what is recorded, and for
index arrays on a GPU, where CuPy would wrap an index that is out of bounds.
"""

import operator
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.cpu.copying import LARGE, copy_into
from mxsample.engine.dtypes import BOOL, INT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, OutOfRangeError
from mxsample.engine.graph import clock
from mxsample.engine.inference import broadcast
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase, as_array, detached, is_array_like, wrap
from mxsample.ndarray.memory import note_write, overlap, share, watch_rows
from mxsample.ndarray.modes import is_np_shape
from mxsample.ndarray.tape import (
    as_part_of_base,
    assign_recorded,
    check_takes_records,
    check_writable,
    forget_result,
    is_tracked,
)
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.transfer import moved
from mxsample.ops.tensor.indexing import select, template_item

Key = list[Any]
"""Ints, slices, Nones, NumPy or CuPy arrays, and one ellipsis, with which NumPy gives a 0-d array and not a scalar."""

_BASIC = frozenset({int, slice, type(None)})
_PLAIN_NUMBERS = (float, int, bool)
_LARGEST_FLOAT16 = 65504
_LARGE_BYTES = 1 << 30
_COMPLAINTS = (IndexError, TypeError, ValueError, OverflowError)
LONE_BOOL = "a single True or False cannot index here: use None for a new axis"
_new = object.__new__


class InvalidIndexError(ArgumentTypeError, IndexError, ValueError):
    """A key with something in it that cannot index."""


def _refusal(error: Exception) -> MXNetError:
    """NumPy's or CuPy's complaint as ours."""
    if isinstance(error, MXNetError):
        return error
    kind = OutOfRangeError if isinstance(error, IndexError) else ArgumentError
    return (InvalidIndexError if isinstance(error, TypeError) else kind)(str(error))


def _index_data(item: Any, spec: Spec) -> Array:
    if not isinstance(item, ArrayBase):
        if not (is_array_like(item) or isinstance(item, bool | np.bool_ | np.ndarray)):
            raise InvalidIndexError(f"an index is {item!r:.100}, but must be an int, a slice, None, ... or an array")
        item = as_array(ArrayBase, item, spec.ctx, "an index", exact=True)
    index = item._data if item._spec.ctx is spec.ctx else moved(item, spec.ctx)
    if index.dtype.kind in "ib" or index.__class__ is not np.ndarray:
        return index
    # MXNet keeps indices in floats. A cast alone would turn NaN and what is too large into numbers that are in range.
    if index.size and not float(np.maximum.reduce(abs(index), None)) < 2.0**62:
        raise OutOfRangeError(f"an index is {abs(index).max()} in size, which is out of bounds for any axis")
    return index.astype(INT64)


def _resolve(given: Any, spec: Spec) -> tuple[Key, list[Array]]:
    """The key, and the arrays in it."""
    key, indices, has_ellipsis = [], [], False
    for item in given if isinstance(given, tuple) else (given,):
        if item.__class__ in _BASIC:
            pass
        elif item is Ellipsis:
            has_ellipsis = True
        elif isinstance(item, (int, np.integer)) and item.__class__ is not bool:
            item = operator.index(item)
        else:
            item = _index_data(item, spec)
            indices.append(item)
        key.append(item)
    if not has_ellipsis:
        key.append(Ellipsis)
    return key, indices


def _without_masks(key: Key, spec: Spec) -> Key:
    """The key with the positions of each mask's true elements in its place."""
    spans = [0 if item is None else item.ndim if getattr(item, "dtype", INT64) == BOOL else 1 for item in key]
    ellipsis = [item is Ellipsis for item in key].index(True)
    spans[ellipsis] = spec.ndim + 1 - sum(spans)
    expanded = []
    for place, item in enumerate(key):
        if getattr(item, "dtype", INT64) != BOOL:
            expanded.append(item)
            continue
        if not item.ndim:
            raise InvalidIndexError(LONE_BOOL)
        axis = sum(spans[:place])
        if spec.shape[axis : axis + item.ndim] != item.shape:
            raise OutOfRangeError(f"a mask of shape {item.shape} does not fit shape {spec.shape} at axis {axis}")
        expanded += backend_of(spec.ctx).guard(item.nonzero)()
    return expanded


def _template(key: Key) -> tuple[Any, ...]:
    """A key without masks as an operator's `index`."""
    return tuple(["array" if hasattr(item, "shape") else template_item(item) for item in key])


def _for_operator(key: Key, indices: list[Array], spec: Spec) -> tuple[tuple[Any, ...], list[ArrayBase]]:
    """An operator's `index`, and its index arrays. Those are copies, since their owners may change them."""
    if not indices:
        return _template(key), []
    if BOOL in [index.dtype for index in indices]:
        key = _without_masks(key, spec)
    guard = backend_of(spec.ctx).guard
    inputs = [wrap(ArrayBase, guard(item.copy)(), spec.ctx) for item in key if hasattr(item, "shape")]
    if len(inputs) > 1 and len(shapes := {index._spec.shape for index in inputs}) > 1:
        try:
            broadcast(*shapes)
        except ArgumentError:
            raise OutOfRangeError(f"index arrays of shapes {sorted(shapes)} do not broadcast together") from None
    return _template(key), inputs


def _gathered(data: np.ndarray, key: Key, indices: list[Array], spec: Spec) -> np.ndarray:
    most = spec.nbytes
    for index in indices:
        most *= index.size
    if (
        most > _LARGE_BYTES
        and all(index.ndim for index in indices)
        and not (len(indices) == 1 and indices[0].dtype == BOOL)
    ):
        _check_fits(key, indices, spec)
    first = indices[0]
    if key[0] is first and len(key) == 2 and first.ndim and spec.ndim and spec.size:
        # These two are several times faster than NumPy's general loop.
        if first.dtype != BOOL:
            return data.take(first, 0)
        if first.shape == spec.shape:
            return data.compress(first.ravel())
    part = data[tuple(key)]
    return part if first.ndim else part.copy()  # NumPy takes a 0-d array for an int, and may then give a view.


def _check_fits(key: Key, indices: list[Array], spec: Spec) -> None:
    key = _without_masks(key, spec)
    shape = select(_template(key), spec.shape, [item.shape for item in key if hasattr(item, "shape")]).shape
    backend_of(spec.ctx).check_fits(Spec(shape, spec.dtype, spec.ctx))


def get_item(array: Any, key: Any) -> Any:
    if traces and (tracer := active_tracer()):
        return tracer.get_item(array, key)
    data, spec, is_view = array._data, array._spec, True
    recording = current_state().recording
    try:
        if recording and is_tracked(array) and not _is_own_element(array, key):
            return _get_by_operator(array, *_resolve(key, spec))
        if key.__class__ is int or key.__class__ is slice:
            part = data[key, ...]
        else:
            key, indices = _resolve(key, spec)
            if not indices:
                part = data[tuple(key)]
            elif data.__class__ is np.ndarray:
                part, is_view = _gathered(data, key, indices, spec), False
            else:
                return _get_by_operator(array, key, indices)
    except _COMPLAINTS as error:
        raise _refusal(error) from None
    if not part.flags.c_contiguous:
        part, is_view = _contiguous(part, spec), False
    shape = part.shape
    if not shape and keeps_an_axis(array):
        if _is_own_element(array, key) and (recording or array._entry is None):
            return array
        part, shape = part[None], (1,)
    result: Any = _new(array.__class__)
    result._data = part
    result._spec = spec_of(shape, spec.dtype, spec.ctx)
    result._entry = None
    if not is_view:
        result._stamp = [0]
        return result
    stamp = result._stamp = share(array)
    result._base, result._cut_at = array if array._base is None else array._base, stamp[0]
    if recording:
        watch_rows(array)
    return result


def _contiguous(part: Array, spec: Spec) -> Array:
    if part.__class__ is not np.ndarray:
        return backend_of(spec.ctx).guard(part.copy)()
    if part.size < LARGE:
        return part.copy()
    copy_into(copy := np.empty(part.shape, part.dtype), part)
    return copy


def _is_own_element(array: Any, key: Any) -> bool:
    """Whether `array[key]` may be `array`: x[0][0] of a vector is x[0], or PyTorch would descend until it crashed."""
    is_view = array._spec.shape == (1,) and len(array._stamp) > 1 and array._base is not None
    return is_view and key.__class__ is int and key == 0 and keeps_an_axis(array)


def keeps_an_axis(array: Any) -> bool:
    """Whether one element of it has shape (1,)."""
    return not (array._has_scalars or is_np_shape() or not array._spec.shape)


def _get_by_operator(array: Any, key: Key, indices: list[Array]) -> Any:
    template, inputs = _for_operator(key, indices, array._spec)
    result = array._front._index(array, *inputs, index=template)
    return result.reshape(1) if not result._spec.shape and keeps_an_axis(array) else result


def set_item(array: Any, key: Any, value: Any) -> None:
    if traces and (tracer := active_tracer()):
        return tracer.set_item(array, key, value)
    data, spec = array._data, array._spec
    try:
        if current_state().recording and (is_tracked(array) or (isinstance(value, ArrayBase) and is_tracked(value))):
            return _set_recorded(array, *_resolve(key, spec), value)
        check_writable(array)
        if key.__class__ is int or key.__class__ is slice:
            key = key, ...
        elif value.__class__ in _PLAIN_NUMBERS and _is_whole_mask(key, array):
            array._front._npi_where_lscalar(key, array, value, out=array)  # NumPy's loop would branch on each element.
            return None
        else:
            key, indices = _resolve(key, spec)
            if indices and data.__class__ is not np.ndarray:
                result = _assigned_by_operator(detached(type(array), array), key, indices, value)
                backend_of(spec.ctx).guard(operator.setitem)(data, ..., result._data)
                return note_write(array, tuple(_as_integers(item, spec) for item in key))
            key = tuple(key)
        if isinstance(value, ArrayBase):
            is_plain = value._spec.dtype is spec.dtype
            value = value._data if value._spec.ctx is spec.ctx else moved(value, spec.ctx)
        elif value.__class__ in _PLAIN_NUMBERS:
            is_plain = -_LARGEST_FLOAT16 <= value <= _LARGEST_FLOAT16
        else:
            value, is_plain = _foreign_data(value, spec), False
        if data.__class__ is not np.ndarray:
            quiet_context().run(backend_of(spec.ctx).guard(_set_on_device), spec, data, key, value)
        elif is_plain:  # NumPy has no cause to warn.
            data[key] = value
        else:
            quiet_context().run(data.__setitem__, key, value)
    except _COMPLAINTS as error:
        raise _refusal(error) from None
    if array._entry is None and len(array._stamp) == 1:
        array._stamp[0] = clock()
    else:
        note_write(array, key)


def _set_on_device(spec: Spec, data: Array, key: Any, value: Any) -> None:
    """CuPy may copy with cudaMemcpy, whose source and target must not overlap."""
    overlaps = value.__class__ is data.__class__ and overlap(data, value)
    data[key] = value.copy() if overlaps else value


def _as_integers(item: Any, spec: Spec) -> Any:
    is_float = hasattr(item, "dtype") and item.dtype.kind == "f"
    return backend_of(spec.ctx).guard(item.astype)(INT64) if is_float else item


def _is_whole_mask(key: Any, array: Any) -> bool:
    """Whether `key` masks each element of floats whose memory the tape has no interest in."""
    spec = array._spec
    is_mask = isinstance(key, ArrayBase) and key._spec is spec_of(spec.shape, BOOL, spec.ctx)
    is_plain = array._entry is None and len(array._stamp) == 1 and not current_state().recording
    return is_mask and is_plain and spec.dtype.kind == "f"


def _foreign_data(value: Any, spec: Spec) -> Array:
    if value.__class__ is np.ndarray and value.dtype.kind in "fiub" and spec.ctx.device_type != "gpu":
        return value
    return moved(as_array(ArrayBase, value, spec.ctx, "the value", exact=True), spec.ctx)


def _assigned_by_operator(array: Any, key: Key, indices: list[Array], value: Any) -> Any:
    front, spec = array._front, array._spec
    if value.__class__ in _PLAIN_NUMBERS:
        value = front._full((), spec.ctx, spec.dtype, value)
    else:
        value = as_array(front.array_class, value, spec.ctx, "the value", exact=True).as_in_context(spec.ctx)
    template, inputs = _for_operator(key, indices, spec)
    return front._index_assign(array, value, *inputs, index=template)


def _set_recorded(array: Any, key: Key, indices: list[Array], value: Any) -> None:
    """Fill a buffer from recorded values, so that gradients flow through it. No other recorded array may be changed."""
    check_writable(array, assigns=True)
    check_takes_records(array)
    result = _assigned_by_operator(as_part_of_base(array), key, indices, value)
    forget_result(result)
    assign_recorded(array, result, key[0])
