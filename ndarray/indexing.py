"""`x[key]` and `x[key] = value`, by NumPy's rules. A basic key that selects contiguous memory gives a view."""

import operator
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, OutOfRangeError
from mxsample.engine.graph import clock
from mxsample.engine.inference import broadcast
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.engine.state import state
from mxsample.ndarray.base import ArrayBase, as_array, check_writable, is_array_like, is_tracked, wrap
from mxsample.ndarray.modes import modes
from mxsample.ndarray.transfer import moved
from mxsample.ops.tensor.indexing import select

_are_basic = frozenset({int, slice, type(None), np.int64, np.int32}).issuperset
_PLAIN_NUMBERS = (float, int, bool)
_LARGE_RESULT = 1 << 24
_new = object.__new__

Key = tuple[Any, ...]


class InvalidIndexError(ArgumentTypeError, IndexError, ValueError):
    """A key with something in it that cannot index."""


def _refusal(error: Exception) -> MXNetError:
    """NumPy's or CuPy's complaint as ours."""
    if isinstance(error, MXNetError):
        return error
    kind = OutOfRangeError if isinstance(error, IndexError) else ArgumentError
    return (InvalidIndexError if isinstance(error, TypeError) else kind)(str(error))


def _index_data(item: Any, spec: Spec) -> Array:
    if not (is_array_like(item) or isinstance(item, bool | np.bool_ | np.ndarray)):
        raise InvalidIndexError(
            f"an index is {item!r:.100}, but must be an int, a slice, None, ..., a list or an array"
        )
    return moved(as_array(ArrayBase, item, spec.ctx, "an index", exact=True), spec.ctx)


def _whole(index: Array) -> Array:
    """An index array as integers. MXNet keeps indices in floats, which are rounded towards zero."""
    if index.dtype.kind == "i":
        return index
    # A cast alone would turn NaN and what is too large into numbers that may be in range.
    if index.size and not float(abs(index).max()) < 2.0**62:
        raise OutOfRangeError(f"an index is {abs(index).max()} in size, which is out of bounds for any axis")
    return index.astype(INT64)


def _resolve(key: Any, spec: Spec) -> tuple[Key, list[Array]]:
    """The key with one ellipsis and with integer arrays on the device for its lists and masks, and those arrays."""
    given = key if isinstance(key, tuple) else (key,)
    items: list[Any] = []
    masks = []
    for item in given:
        if item is None or item is Ellipsis or isinstance(item, slice):
            items.append(item)
        elif isinstance(item, int | np.integer) and item.__class__ is not bool:
            items.append(operator.index(item))
        else:
            index = _index_data(item, spec)
            if index.dtype.kind != "b":
                items.append(_whole(index))
            elif index.ndim == 0:
                items.append(index)
            else:
                masks.append((len(items), index.shape))
                items += index.nonzero()
    if not any(item is Ellipsis for item in items):
        items.append(Ellipsis)
    for position, shape in masks:
        _check_mask(items, position, shape, spec)
    return tuple(items), [item for item in items if hasattr(item, "ndim")]


def _check_mask(items: list[Any], position: int, shape: tuple[int, ...], spec: Spec) -> None:
    def count_axes(part: list[Any]) -> int:
        return sum(item is not None and getattr(item, "dtype", None) != np.bool_ for item in part)

    from_the_end = any(item is Ellipsis for item in items[:position])
    axis = spec.ndim - count_axes(items[position:]) if from_the_end else count_axes(items[:position])
    if axis < 0 or spec.shape[axis : axis + len(shape)] != shape:
        raise OutOfRangeError(f"a mask of shape {shape} does not fit an array of shape {spec.shape} at axis {axis}")


def _template(key: Key) -> tuple[Any, ...]:
    """A resolved key as the `index` of an operator."""

    def part(item: Any) -> Any:
        if isinstance(item, slice):
            return tuple([None if end is None else operator.index(end) for end in (item.start, item.stop, item.step)])
        if getattr(item, "dtype", None) == np.bool_:
            raise InvalidIndexError("a single True or False cannot index here: use None for a new axis")
        return "..." if item is Ellipsis else "array" if hasattr(item, "dtype") else item

    return tuple(map(part, key))


def _inputs(array: Any, indices: list[Array]) -> list[ArrayBase]:
    try:
        broadcast(*(index.shape for index in indices))
    except ArgumentError as error:
        raise OutOfRangeError(f"the index arrays' {error}") from None
    # Copies, since the tape keeps them and their owners may change them.
    return [wrap(ArrayBase, index.copy(), array._spec.ctx) for index in indices]


def _needs_operator(array: Any, indices: list[Array]) -> bool:
    """CuPy wraps an index that is out of bounds, where NumPy and the operators refuse it."""
    return array._data.__class__ is not np.ndarray and any(index.dtype.kind != "b" for index in indices)


def get_item(array: Any, key: Any) -> Any:
    if state.recording and is_tracked(array):
        return _general(_get_by_operator, array, key)
    try:
        if key.__class__ is int or key.__class__ is slice:
            part = array._data[key, ...]
        elif key.__class__ is tuple and _are_basic(map(type, key)):
            part = array._data[(*key, ...)]
        else:
            return _general(_get, array, key)
    except (IndexError, TypeError, ValueError, OverflowError) as error:
        raise _refusal(error) from None
    return _selected(array, part, True)


def _selected(array: Any, part: Array, is_view: bool) -> Any:
    result: Any = _new(array.__class__)
    spec = array._spec
    if not part.flags.c_contiguous:
        part, is_view = backend_of(spec.ctx).guard(part.copy)(), False
    shape = part.shape
    if not shape and not (array._has_scalars or modes.shape or not spec.shape):
        shape = (1,)
        part = part.reshape(1)
    result._data = part
    result._spec = spec_of(shape, spec.dtype, spec.ctx)
    result._entry = None
    result._stamp = array._stamp if is_view else [0]
    return result


def _general(work: Any, array: Any, key: Any, *more: Any) -> Any:
    """`work(array, the resolved key, its index arrays, *more)`, on the array's device."""

    def run() -> Any:
        return work(array, *_resolve(key, array._spec), *more)

    try:
        return quiet_context().run(backend_of(array._spec.ctx).guard(run))
    except (IndexError, TypeError, ValueError, OverflowError) as error:
        raise _refusal(error) from None


def _get(array: Any, key: Key, indices: list[Array]) -> Any:
    data, spec = array._data, array._spec
    if not indices:
        return _selected(array, data[key], True)
    if _needs_operator(array, indices):
        return _get_by_operator(array, key, indices)
    most = spec.size
    for index in indices:
        most *= index.size
    if most > _LARGE_RESULT and all(index.dtype.kind != "b" for index in indices):
        shape = select(_template(key), spec.shape, [index.shape for index in indices]).shape
        backend_of(spec.ctx).check_fits(Spec(shape, spec.dtype, spec.ctx))
    if len(key) == 2 and key[0] is indices[0] and key[0].ndim and data.ndim and data.size:
        return _selected(array, data.take(key[0], 0), False)  # Several times faster than the general loop.
    part = data[key]
    # NumPy takes a 0-d array for an int, and may then give a view.
    return _selected(array, part if any(index.ndim for index in indices) else part.copy(), False)


def _get_by_operator(array: Any, key: Key, indices: list[Array]) -> Any:
    result = array._front._index(array, *_inputs(array, indices), index=_template(key))
    if result._spec.shape or array._has_scalars or modes.shape or not array._spec.shape:
        return result
    return array._front._view(result, shape=(1,))


def set_item(array: Any, key: Any, value: Any) -> None:
    spec = array._spec
    if state.recording and (is_tracked(array) or (isinstance(value, ArrayBase) and is_tracked(value))):
        return _general(_set_recorded, array, key, value)
    check_writable(array)
    if isinstance(value, ArrayBase):
        is_plain = value._spec.dtype is spec.dtype
        value = value._data if value._spec.ctx is spec.ctx else moved(value, spec.ctx)
    elif value.__class__ in _PLAIN_NUMBERS:
        is_plain = -65504 <= value <= 65504  # No float dtype overflows, so NumPy will not warn.
    else:
        value, is_plain = _assigned(value, spec), False
    if array._data.__class__ is not np.ndarray:
        _general(_set, array, key, value)
    else:
        if key.__class__ is int or key.__class__ is slice:
            basic = key, ...
        elif key.__class__ is tuple and _are_basic(map(type, key)):
            basic = (*key, ...)
        else:
            return _general(_set, array, key, value)
        try:
            if is_plain:
                array._data[basic] = value
            else:
                quiet_context().run(operator.setitem, array._data, basic, value)
        except (IndexError, TypeError, ValueError, OverflowError) as error:
            raise _refusal(error) from None
        array._stamp[0] = clock()


def _assigned(value: Any, spec: Spec) -> Array:
    """The data of a value from outside, on the device."""
    if value.__class__ is np.ndarray and value.dtype.kind in "fiub" and spec.ctx.device_type != "gpu":
        return value
    return moved(as_array(ArrayBase, value, spec.ctx, "the value", exact=True), spec.ctx)


def _as_operand(array: Any, value: Any) -> Any:
    spec = array._spec
    if value.__class__ in _PLAIN_NUMBERS:
        return array._front._full((), spec.ctx, spec.dtype, value)
    return as_array(array._front.array_class, value, spec.ctx, "the value", exact=True).as_in_context(spec.ctx)


def _set(array: Any, key: Key, indices: list[Array], value: Any) -> None:
    if _needs_operator(array, indices):
        array._front._index_assign(
            array, _as_operand(array, value), *_inputs(array, indices), index=_template(key), out=array
        )
        return
    array._data[key] = value
    array._stamp[0] = clock()


def _set_recorded(array: Any, key: Key, indices: list[Array], value: Any) -> None:
    """Fill a buffer from recorded values, so that gradients flow through it. No other recorded array may be changed."""
    entry = array._entry
    if entry is None or entry.node.op is None or entry.node.op.name != "_index_assign":
        check_writable(array)
    result = array._front._index_assign(
        array, _as_operand(array, value), *_inputs(array, indices), index=_template(key)
    )
    array._data[...] = result._data
    array._entry = result._entry
    array._stamp[0] = clock()
