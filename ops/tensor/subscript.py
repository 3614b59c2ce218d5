"""`x[key]` and `x[key] = value` as operators, with NumPy's rules, so that they can be recorded and put in graphs."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError, OutOfRangeError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from
from mxsample.engine.params import SHAPE, Kind, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.broadcasting import check_broadcasts
from mxsample.ops.tensor.declare import NUM_ARGS, define, type_of_inputs

ARRAY_MARK = "*"
"""Stands for the next index array in the text of a key."""
_WORDS = {"None": None, "...": Ellipsis, ARRAY_MARK: ARRAY_MARK}


def key_text(items: Sequence[Any]) -> str:
    """A key as the `index` parameter, such as "0,1:5:,None,...,*". Whatever is not basic counts as an index array."""

    def text(item: Any) -> str:
        if isinstance(item, slice):
            return ":".join(
                "" if end is None else str(operator.index(end)) for end in (item.start, item.stop, item.step)
            )
        return (
            "..."
            if item is Ellipsis
            else str(item)
            if item is None or isinstance(item, int | np.integer)
            else ARRAY_MARK
        )

    return ",".join(map(text, items))


def _items(text: str) -> list[Any]:
    def item(word: str) -> Any:
        if ":" in word:
            return slice(*(int(end) if end else None for end in word.split(":")))
        return _WORDS[word] if word in _WORDS else int(word)

    items = [item(word) for word in text.replace(" ", "").split(",") if word]
    # With an ellipsis NumPy gives a 0-d array where it would give a scalar.
    return items if any(item is Ellipsis for item in items) else [*items, Ellipsis]


def _checked_text(text: Any) -> str:
    _items(str(text))
    return str(text)


_INDEX = Param(
    "index",
    Kind(_checked_text, 'a key such as "0,1:5,None,...,*"', "str"),
    doc="The key as it would stand between brackets, with * for each index array.",
)


def _filled(items: Sequence[Any], arrays: Sequence[Any]) -> tuple[Any, ...]:
    remaining = iter(arrays)
    return tuple([next(remaining) if item is ARRAY_MARK else item for item in items])


def selected_shape(shape: Shape, text: str, index_shapes: Sequence[Shape]) -> Shape:
    """The shape of `x[key]`, found by indexing an array whose elements take no memory."""
    items = _items(text)
    if items.count(ARRAY_MARK) != len(index_shapes):
        raise ArgumentError(f"index is {text!r}, but there are {len(index_shapes)} index arrays")
    zeros = [np.broadcast_to(np.intp(0), index_shape) for index_shape in index_shapes]
    try:
        return np.empty(shape, np.dtype([]))[_filled(items, zeros)].shape
    except (IndexError, ValueError, OverflowError) as error:
        raise OutOfRangeError(str(error)) from None


def whole_indices(index: Array) -> Array:
    """An index array as integers. MXNet keeps indices in floats, which are rounded towards zero."""
    if index.dtype.kind == "i":
        return index
    # A cast alone would turn NaN and what is too large into numbers that may be in range.
    if index.size and index.dtype.kind != "b" and not float(abs(index).max()) < 2.0**62:
        raise OutOfRangeError(f"an index is {abs(index).max()} in size, which is out of bounds for any axis")
    return index.astype(INT64)


def check_bounds(data: Array, key: tuple[Any, ...]) -> None:
    """Refuse an index array that is out of bounds on a GPU, where CuPy would wrap it. NumPy checks for itself."""
    if data.__class__ is np.ndarray:
        return
    indexing = [item for item in key if item is not None]
    for position, item in enumerate(indexing):
        if getattr(item, "ndim", None) is not None and item.size:
            after_ellipsis = any(other is Ellipsis for other in indexing[:position])
            axis = position + (data.ndim - len(indexing)) * after_ellipsis
            for index in (int(item.min()), int(item.max())):
                if not 0 <= axis < data.ndim:
                    raise OutOfRangeError(f"too many indices for an array with {data.ndim} dimensions")
                if not -data.shape[axis] <= index < data.shape[axis]:
                    raise OutOfRangeError(
                        f"index {index} is out of bounds for axis {axis} with size {data.shape[axis]}"
                    )


def _with_key(call: Call, work: Any, count: int) -> Kernel:
    """The kernel that calls `work(key, *the first count inputs, out)`. `data` is the input, or else the output."""
    items = _items(call.params.index)

    def kernel(*arrays: Array) -> None:
        key = _filled(items, [whole_indices(index) for index in arrays[count:-1]])
        try:
            work(key, *arrays[:count], arrays[-1])
        except IndexError as error:
            raise OutOfRangeError(str(error)) from None

    return kernel


def _get(key: tuple[Any, ...], data: Array, out: Array) -> None:
    check_bounds(data, key)
    out[...] = data[key]


def _set(key: tuple[Any, ...], data: Array, value: Array, out: Array) -> None:
    check_bounds(data, key)
    out[...] = data
    out[key] = value


def _scatter(call: Call) -> Kernel:
    add_at, has_arrays = call.xp.add.at, len(call.inputs) > 1

    def work(key: tuple[Any, ...], head: Array, out: Array) -> None:
        check_bounds(out, key)
        out.fill(0)
        if has_arrays:
            add_at(out, key[:-1] if key[-1] is Ellipsis else key, head)
        else:
            out[key] = head

    return _with_key(call, work, 1)


def _select(entry: Entry, node: Node, count: int) -> Entry:
    indices = node.inputs[count:]
    return apply("_getitem", entry, *indices, index=node.params.index, num_args=1 + len(indices))


def _get_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    data, *indices = node.inputs
    params = {"index": node.params.index, "shape": data.shape, "num_args": len(node.inputs)}
    return [apply("_backward_getitem", heads[0], *indices, **params), *[None] * len(indices)]


def _set_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    _, value, *indices = node.inputs
    params = {"index": node.params.index, "num_args": len(node.inputs)}
    kept = apply("_setitem", heads[0], apply("zeros_like", value), *indices, **params)
    given = _select(heads[0], node, 2)
    if indices:
        # Of several values for one element only one was stored: the one whose number the same assignment stores.
        numbers = apply("_npi_cumsum", apply("Cast", apply("ones_like", given), dtype=INT64)).reshape(given.shape)
        stored = apply(
            "_setitem", apply("Cast", apply("zeros_like", heads[0]), dtype=INT64), numbers, *indices, **params
        )
        given = given * apply("_npi_equal", _select(stored, node, 2), numbers)
    return [kept, given, *[None] * len(indices)]


def _set_shape(params: Params, data: Shape, value: Shape = (), *indices: Shape) -> Shape:
    if params.num_args < 2:
        raise ArgumentError("it takes the data, the value and then the index arrays")
    check_broadcasts(value, selected_shape(data, params.index, indices))
    return data


def _scatter_shape(params: Params, head: Shape, *indices: Shape) -> Shape:
    if head != selected_shape(params.shape, params.index, indices):
        raise ArgumentError(f"the key does not select an array of shape {head} from one of shape {params.shape}")
    return params.shape


_DATA, _ROWS = Values((3, 4)), Values((5,), -3, 3, "int32")
_PARTS: dict[str, Any] = {"variadic": True, "infer_type": type_of_inputs(0), "refuses_late": True}
define(
    "_getitem",
    "`data[key]`. The inputs are the data and then the key's index arrays.",
    shape_from(lambda params, data, *indices: selected_shape(data, params.index, indices)),
    lambda call: _with_key(call, _get, 1),
    params=(NUM_ARGS, _INDEX),
    gradient=_get_gradient,
    examples=(Example(_DATA, index="1,None,::-2"), Example(_DATA, _ROWS, index="*,1:")),
    **_PARTS,
)
define(
    "_backward_getitem",
    "Zeros of `shape`, to which the first input is added at the key.",
    shape_from(_scatter_shape),
    _scatter,
    params=(NUM_ARGS, _INDEX, Param("shape", SHAPE)),
    gradient=lambda node, heads: [_select(heads[0], node, 1), *[None] * (len(node.inputs) - 1)],
    examples=(Example(Values((5, 4)), _ROWS, index="*", shape=(3, 4)),),
    **_PARTS,
)
define(
    "_setitem",
    "A copy of the data after `data[key] = value`. The inputs are the data, the value and then the key's index arrays.",
    shape_from(_set_shape),
    lambda call: _with_key(call, _set, 2),
    params=(NUM_ARGS, _INDEX),
    gradient=_set_gradient,
    examples=(Example(_DATA, Values((2,)), index="1:,::2"), Example(_DATA, Values((5, 1)), _ROWS, index="*")),
    **_PARTS,
)
