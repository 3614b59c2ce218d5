"""`x[key]` and `x[key] = value` in a traced function."""

from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL
from mxsample.engine.errors import MXNetError, OutOfRangeError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.regions.addressing import strides_of
from mxsample.engine.spec import Shape
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase, as_array, is_array_like
from mxsample.ndarray.indexing import LONE_BOOL, InvalidIndexError, keeps_an_axis
from mxsample.ops.tensor.indexing import Template, select, template_item
from mxsample.symbol.jit.handles import Status, Value, ValuesNeededError
from mxsample.symbol.jit.recorder import Recorder, put_whole

_MASK = "the shape of x[mask] depends on the values of the mask: use where(mask, a, b)"


def _is_mask(item: Any) -> bool:
    return isinstance(item, ArrayBase) and item._spec.dtype == BOOL


def _is_contiguous(index: Template, shape: Shape) -> bool:
    """Whether a basic index gives a view in eager code. NumPy is asked about memory that is never read."""
    whole = np.lib.stride_tricks.as_strided(np.empty(1, BOOL), shape, strides_of(shape))
    return whole[select(index, shape).key].flags.c_contiguous


class Indexing(Recorder):
    def _template(self, array: Any, key: Any) -> tuple[Template, list[Any]]:
        """The `index` of the operators, and the index arrays."""
        items: list[Any] = []
        for item in key if isinstance(key, tuple) else (key,):
            if isinstance(item, bool | np.bool_):
                raise InvalidIndexError(LONE_BOOL)
            if _is_mask(item):
                if id(item) not in self.born:
                    raise ValuesNeededError(_MASK)
                item = item.asnumpy()
            if is_array_like(item) and not isinstance(item, ArrayBase) and np.asarray(item).dtype == BOOL:
                axis = sum(other is not None for other in items)
                if Ellipsis not in map(_label, items) and np.shape(item) != array.shape[axis : axis + np.ndim(item)]:
                    raise OutOfRangeError(f"a mask of shape {np.shape(item)} does not fit shape {array.shape}")
                items += np.nonzero(item)
            else:
                items.append(item)
        cls, ctx = array._front.array_class, array._spec.ctx
        arrays = [as_array(cls, item, ctx, "an index", exact=True) for item in items if is_array_like(item)]
        try:
            if any(isinstance(item, str) for item in items):
                raise TypeError("text cannot index")
            return tuple(template_item(_label(item)) for item in items), arrays
        except (TypeError, ValueError) as error:
            raise InvalidIndexError(f"an index must be an int, a slice, None, ... or an array ({error})") from None

    def get_item(self, array: Any, key: Any) -> Any:
        index, arrays = self._template(array, key)
        if arrays or not _is_contiguous(index, array.shape):
            part = array._front._index(array, *arrays, index=index)
        elif np.prod(shape := select(index, array.shape).shape) == array.size:
            part = self.new_slice(array, lambda entry: entry.reshape(shape), put_whole)
        else:

            def put(old: Entry, new: Entry) -> Entry:
                return apply("_index_assign", old, new, index=index)

            part = self.new_slice(array, lambda entry: apply("_index", entry, index=index), put)
        return part.reshape(1) if not part.shape and keeps_an_axis(array) else part

    def set_item(self, array: Any, key: Any, value: Any) -> None:
        front, spec, handle = array._front, array._spec, self.handle_of(array)
        if isinstance(value, int | float):
            value = front._full((), spec.ctx, spec.dtype, value)
        value = as_array(front.array_class, value, spec.ctx, "the value", exact=True)
        if _is_mask(key) and key.shape == spec.shape[: key.ndim] and value.ndim <= spec.ndim - key.ndim + 1:
            if value.ndim > spec.ndim - key.ndim and len(value) != 1:
                raise ValuesNeededError(_MASK)
            index, arrays = None, [key]
        else:
            index, arrays = self._template(array, key)
        given = self.value_of(value)
        given = given if current_state().recording else given._replace(status=min(given.status, Status.CUT))
        (old, new, *indices), status = self.joined([self.old_value(handle), given, *map(self.value_of, arrays)], True)
        try:
            if index is None:
                mask = indices[0].reshape(key.shape + (1,) * (spec.ndim - key.ndim))
                entry = apply("_npi_where", mask, new.astype(spec.dtype), old).reshape(spec.shape)
            else:
                entry = apply("_index_assign", old, new, *indices, index=index)
                if not arrays and select(index, spec.shape).shape == spec.shape == new.shape and _is_forwards(index):
                    entry, status = apply("_copy", given.entry.astype(spec.dtype)), given.status
        except MXNetError as error:
            raise error.within("x[key] = value") from None
        self.write(handle, Value(entry, status), given)


def _label(item: Any) -> Any:
    return "array" if is_array_like(item) else item


def _is_forwards(index: Template) -> bool:
    return all((item[2] or 1) > 0 for item in index if isinstance(item, tuple))
