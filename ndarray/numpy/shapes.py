"""The functions of `mx.np` that reshape, join, split and select."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.inference import broadcast, normalize_axis
from mxsample.ndarray.arithmetic import is_number
from mxsample.ndarray.functions import moveaxis as _moveaxis
from mxsample.ndarray.ndarray import check_sections
from mxsample.ndarray.numpy.dispatch import all_shaped, check_order, front_of, reduced_axes, shaped
from mxsample.ndarray.numpy.fallback import borrowed

__all__ = [
    "append", "array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_to",
    "column_stack", "concat", "concatenate", "copy", "diag", "diagonal", "dsplit", "dstack", "expand_dims", "flip",
    "fliplr", "flipud", "hsplit", "hstack", "meshgrid", "moveaxis", "pad", "permute_dims", "ravel", "repeat", "reshape",
    "roll", "row_stack", "split", "squeeze", "stack", "swapaxes", "take", "tile", "transpose", "tril", "triu", "vsplit",
    "vstack",
]  # fmt: skip

ShapeLike = int | Sequence[int]

_COPYING_PADS = ("constant", "edge", "reflect", "symmetric", "wrap")


def along(axis: int, item: Any) -> tuple[Any, ...]:
    """The key that has `item` at a non-negative axis."""
    return (*[slice(None)] * axis, item)


def copy(a: Any, order: str = "C") -> Any:
    """A copy."""
    check_order(order)
    return front_of(a)._copy(a)


def reshape(a: Any, newshape: ShapeLike | None = None, order: str = "C", *, shape: ShapeLike | None = None) -> Any:
    """A copy in a new shape, in which one length may be -1."""
    check_order(order)
    return front_of(a)._npi_reshape(a, shape if newshape is None else newshape)


def ravel(x: Any, order: str = "C") -> Any:
    """A copy with one axis."""
    return reshape(x, -1, order)


def squeeze(x: Any, axis: ShapeLike | None = None) -> Any:
    """Without some axes of length 1, by default all."""
    return front_of(x)._npi_squeeze(x, reduced_axes(x, axis))


def expand_dims(a: Any, axis: ShapeLike) -> Any:
    """With a new axis of length 1 at each of these positions of the result."""
    if not isinstance(axis, tuple | list):
        return front_of(a).expand_dims(a, axis)
    a = shaped(a)
    for position in sorted(normalize_axis(one, a.ndim + len(axis)) for one in axis):
        a = expand_dims(a, position)
    return a


def transpose(a: Any, axes: Sequence[int] | None = None) -> Any:
    """A copy with the axes in this order, or reversed."""
    return front_of(a)._npi_transpose(a, axes)


permute_dims = transpose


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    """A copy with two axes exchanged."""
    return front_of(a)._npi_swapaxes(a, axis1, axis2)


def moveaxis(a: Any, source: ShapeLike, destination: ShapeLike) -> Any:
    """A copy with some axes moved, and the others in their order."""
    return _moveaxis(shaped(a), source, destination)


def flip(m: Any, axis: ShapeLike | None = None, out: Any = None) -> Any:
    """Reversed along some axes, by default all."""
    return front_of(m)._npi_flip(m, axis, out=out)


def flipud(m: Any) -> Any:
    """Reversed along axis 0."""
    return flip(m, 0)


def fliplr(m: Any) -> Any:
    """Reversed along axis 1."""
    return flip(m, 1)


def broadcast_to(array: Any, shape: ShapeLike) -> Any:
    """A copy that repeats `array` to fill `shape`."""
    return front_of(array)._npi_broadcast_to(array, shape)


def broadcast_arrays(*args: Any) -> list[Any]:
    """The arrays, each broadcast to their common shape."""
    arrays = all_shaped(args)
    shape = broadcast(*(array.shape for array in arrays))
    return [broadcast_to(array, shape) for array in arrays]


def meshgrid(*xi: Any, indexing: str = "xy", sparse: bool = False, copy: bool = True) -> list[Any]:
    """A coordinate array for each vector. With "xy" the first two axes are exchanged, and with "ij" they are not."""
    if indexing not in ("xy", "ij"):
        raise ArgumentError(f"meshgrid: indexing is {indexing!r}, but must be 'xy' or 'ij'")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [
        reshape(x, [-1 if other == axis else 1 for other in range(len(xi))]) for x, axis in zip(xi, axes, strict=True)
    ]
    return grids if sparse else broadcast_arrays(*grids)


def tile(A: Any, reps: ShapeLike) -> Any:
    """The whole array repeated along each axis."""
    return front_of(A)._npi_tile(A, reps)


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    """Each element repeated: all equally often, or each as often as a sequence says."""
    if is_number(repeats):
        return front_of(a)._npi_repeat(a, repeats, axis)
    a, axis = (shaped(ravel(a)), 0) if axis is None else (shaped(a), axis)
    try:
        chosen = np.repeat(np.arange(a.shape[normalize_axis(axis, a.ndim)]), np.asarray(repeats).astype(np.int64))
    except ValueError as error:
        raise ArgumentError(f"repeat: {error}") from None
    return take(a, chosen, axis)


def take(a: Any, indices: Any, axis: int | None = None, mode: str = "raise", out: Any = None) -> Any:
    """The entries at `indices` along an axis, or of the flattened array. `mode` may also be "clip" or "wrap"."""
    return front_of(a, indices)._npi_take(a, indices, axis, mode, out=out)


def roll(a: Any, shift: ShapeLike, axis: ShapeLike | None = None) -> Any:
    """Shifted along some axes, or as if flattened. What leaves at one end comes back at the other."""
    return front_of(a)._npi_roll(a, shift, axis)


def pad(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0, **options: Any) -> Any:
    """With more elements before and after each axis. The modes that compute new values have no gradient."""
    x = shaped(x)
    if mode not in _COPYING_PADS or options or not is_number(constant_values):
        options |= {"constant_values": constant_values} if mode == "constant" else {}
        return borrowed("pad")(x, pad_width, mode, **options)
    try:
        widths = np.broadcast_to(pad_width, (x.ndim, 2)).ravel().tolist()
    except ValueError:
        raise ArgumentError(f"pad: pad_width is {pad_width!r:.100}, but the array has {x.ndim} dimensions") from None
    return front_of(x)._npi_pad(x, widths, mode, constant_values)


def tril(m: Any, k: int = 0) -> Any:
    """With zeros above diagonal `k` of the last two axes."""
    return front_of(m)._npi_tril(m, k)


def triu(m: Any, k: int = 0) -> Any:
    """With zeros below diagonal `k` of the last two axes."""
    return front_of(m)._npi_triu(m, k)


def diag(v: Any, k: int = 0) -> Any:
    """Diagonal `k` of a matrix, or the matrix that has a vector there."""
    return front_of(v)._npi_diag(v, k)


def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    """A diagonal of two axes, as the last axis."""
    return front_of(a)._npi_diagonal(a, offset, axis1, axis2)


def _members(arrays: Any, function: str) -> list[Any]:
    if not hasattr(arrays, "__iter__") or not (members := list(arrays)):
        raise _NoArraysError(f"{function}: it takes a sequence of one or more arrays, but got {arrays!r:.100}")
    return members


class _NoArraysError(ArgumentTypeError, ValueError):
    """NumPy raises ValueError for an empty sequence, and TypeError for none."""


def concatenate(seq: Any, axis: int | None = 0, out: Any = None) -> Any:
    """Arrays joined along an axis that they have, or with `axis=None` flattened and joined."""
    arrays = seq if seq.__class__ is list and seq else _members(seq, "concatenate")
    return front_of(*arrays)._npi_concatenate(*arrays, axis=axis, out=out)


concat = concatenate


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    """`concatenate` of two arrays, by default flattened."""
    return concatenate([arr, values] if front_of(arr, values).symbolic else all_shaped([arr, values]), axis)


def stack(arrays: Any, axis: int = 0, out: Any = None) -> Any:
    """Arrays of one shape joined along a new axis."""
    members = _members(arrays, "stack")
    return front_of(*members).stack(*members, axis=axis, out=out)


def _at_least(ndim: int, arrays: Sequence[Any]) -> list[Any]:
    return [array if array.ndim >= ndim else reshape(array, _padded(array.shape, ndim)) for array in all_shaped(arrays)]


def _padded(shape: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    """NumPy adds axes in front up to two, and a third one behind."""
    return (1,) * (min(ndim, 2) - len(shape)) + shape + (1,) * (ndim == 3)


def _one_or_all(arrays: list[Any]) -> Any:
    return arrays[0] if len(arrays) == 1 else arrays


def atleast_1d(*arys: Any) -> Any:
    """Each array with one axis or more."""
    return _one_or_all(_at_least(1, arys))


def atleast_2d(*arys: Any) -> Any:
    """Each array with two axes or more: a vector becomes a row."""
    return _one_or_all(_at_least(2, arys))


def atleast_3d(*arys: Any) -> Any:
    """Each array with three axes or more: shape (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _one_or_all(_at_least(3, arys))


def vstack(arrays: Any, out: Any = None) -> Any:
    """Arrays joined along axis 0, vectors being rows."""
    return concatenate(_at_least(2, _members(arrays, "vstack")), 0, out)


row_stack = vstack


def hstack(arrays: Any) -> Any:
    """Arrays joined along axis 1, or vectors end to end."""
    members = _at_least(1, _members(arrays, "hstack"))
    return concatenate(members, int(members[0].ndim > 1))


def dstack(arrays: Any) -> Any:
    """Arrays joined along axis 2, after `atleast_3d`."""
    return concatenate(_at_least(3, _members(arrays, "dstack")), 2)


def column_stack(tup: Any) -> Any:
    """Arrays joined along axis 1, vectors being columns."""
    members = all_shaped(_members(tup, "column_stack"))
    return concatenate([array if array.ndim > 1 else reshape(array, (array.size, 1)) for array in members], 1)


def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """As `split`, except that a number of sections need not divide the length: the first ones are then longer."""
    if np.ndim(indices_or_sections):
        return split(ary, indices_or_sections, axis)
    if (sections := operator.index(indices_or_sections)) < 1:
        raise ArgumentError(f"array_split: there must be 1 or more sections, not {sections}")
    shape = shaped(ary).shape
    each, extra = divmod(shape[normalize_axis(axis, len(shape))], sections)
    return split(ary, [each * count + min(count, extra) for count in range(1, sections)], axis)


def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Any]:
    """Copies of the parts of an array: a number of equal ones, or those between the given indices."""
    if np.ndim(indices_or_sections):
        cuts = (0, *map(int, indices_or_sections))
        parts, count = front_of(ary)._npi_split(ary, indices=cuts, axis=axis), len(cuts)
    else:
        if not front_of(ary).symbolic:
            check_sections(shaped(ary), indices_or_sections, axis)
        parts, count = front_of(ary)._npi_split(ary, (), axis, sections=indices_or_sections), indices_or_sections
    return [parts] if count == 1 else list(parts)


def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    """`split` along axis 0."""
    return split(ary, indices_or_sections, 0)


def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    """`split` along axis 1, or of a vector."""
    return split(ary, indices_or_sections, int(shaped(ary).ndim > 1))


def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    """`split` along axis 2."""
    return split(ary, indices_or_sections, 2)
