"""The functions of `mx.np` that make arrays: float32 by default, or float64 after `npx.set_np(dtype=True)`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.context import Context
from mxsample.engine.dtypes import FLOAT64, as_dtype
from mxsample.ndarray.arithmetic import is_number
from mxsample.ndarray.base import ArrayBase, as_array, has_own_dtype
from mxsample.ndarray.creation import context_or_current, copied
from mxsample.ndarray.numpy.dispatch import ARRAYS, check_order, default_float, into, shaped
from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ndarray.numpy.shapes import broadcast_to, meshgrid, moveaxis, stack
from mxsample.ndarray.sharing import share_dlpack

__all__ = [
    "arange", "array", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "identity",
    "indices", "linspace", "logspace", "ones", "ones_like", "tri", "zeros", "zeros_like",
]  # fmt: skip

ShapeLike = int | Sequence[int]
OptionalDType = DTypeLike | None
Device = Context | None


def _or_default(dtype: OptionalDType) -> Any:
    return default_float() if dtype is None else dtype


def array(object: Any, dtype: OptionalDType = None, ctx: Device = None, *, device: Device = None) -> ndarray:
    """A copy of an array, in its dtype, or of nested lists or a number, in the default dtype."""
    place = context_or_current(ctx or device)
    if dtype is None and has_own_dtype(object):
        object = object if isinstance(object, np.ndarray) else as_array(ndarray, object, place)
        dtype = object.dtype
    return copied(ndarray, object, place, as_dtype(_or_default(dtype)))


def asarray(obj: Any, dtype: OptionalDType = None, device: Device = None, copy: bool | None = None) -> ndarray:
    """As `array`, except that one of our arrays is not copied unless it has to be."""
    if copy or not isinstance(obj, ArrayBase):
        return array(obj, dtype, device or getattr(obj, "ctx", None))
    result = shaped(obj).as_in_context(device or obj._spec.ctx)
    return result if dtype is None else result.astype(dtype, copy=False)


def from_dlpack(x: Any, *, copy: bool | None = None) -> ndarray:
    """An array in the memory of any object with `__dlpack__`, or of a capsule. See `nd.from_dlpack`."""
    return share_dlpack(ndarray, x, copy)


def zeros(
    shape: ShapeLike, dtype: OptionalDType = None, order: str = "C", ctx: Device = None, *, device: Device = None
) -> ndarray:
    """An array of zeros."""
    check_order(order)
    return ARRAYS._zeros(shape, ctx or device, _or_default(dtype))


empty = zeros


def ones(
    shape: ShapeLike, dtype: OptionalDType = None, order: str = "C", ctx: Device = None, *, device: Device = None
) -> ndarray:
    """An array of ones."""
    check_order(order)
    return ARRAYS._ones(shape, ctx or device, _or_default(dtype))


def full(
    shape: ShapeLike,
    fill_value: Any,
    dtype: OptionalDType = None,
    order: str = "C",
    ctx: Device = None,
    out: ndarray | None = None,
    *,
    device: Device = None,
) -> ndarray:
    """An array with a number throughout, or with an array broadcast to `shape`. True and False give bools."""
    check_order(order)
    if not is_number(fill_value):
        return into(out, broadcast_to(asarray(fill_value, dtype, ctx or device), shape))
    if dtype is None and out is None:
        dtype = bool if isinstance(fill_value, bool | np.bool_) else default_float()
    return ARRAYS._full(shape, ctx or device, dtype, fill_value, out=out)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: OptionalDType = None,
    order: str = "C",
    ctx: Device = None,
    out: ndarray | None = None,
    *,
    device: Device = None,
) -> ndarray:
    """`full` with the shape of `a`, and by default with its dtype and device."""
    a = shaped(a)
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype, order, ctx or device or a.ctx, out)


def zeros_like(a: Any, *args: Any, **kwargs: Any) -> ndarray:
    """`full_like` with zeros."""
    return full_like(a, 0, *args, **kwargs) if args or kwargs else ARRAYS.zeros_like(a)


empty_like = zeros_like


def ones_like(a: Any, *args: Any, **kwargs: Any) -> ndarray:
    """`full_like` with ones."""
    return full_like(a, 1, *args, **kwargs) if args or kwargs else ARRAYS.ones_like(a)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: OptionalDType = None,
    ctx: Device = None,
    *,
    device: Device = None,
) -> ndarray:
    """From `start` up to `stop`, or from 0 up to `start`. The dtype is the default float, even for whole numbers."""
    return ARRAYS._arange(start, stop, step, 1, False, ctx or device, _or_default(dtype))


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: OptionalDType = None,
    axis: int = 0,
    ctx: Device = None,
    *,
    device: Device = None,
) -> Any:
    """`num` evenly spaced values, and with `retstep` their spacing. Between arrays they run along a new `axis`."""
    if is_number(start) and is_number(stop):
        values = ARRAYS._linspace(start, stop, num, endpoint, ctx or device, _or_default(dtype))
    else:
        start, stop = (asarray(end, FLOAT64, ctx or device) for end in (start, stop))
        share = ARRAYS._linspace(0, 1, num, endpoint, start.ctx, FLOAT64)
        values = moveaxis(start[..., None] * (1 - share) + stop[..., None] * share, -1, axis).astype(_or_default(dtype))
    intervals = num - bool(endpoint)
    return (values, (stop - start) / intervals if intervals > 0 else np.nan) if retstep else values


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: OptionalDType = None,
    axis: int = 0,
    ctx: Device = None,
    *,
    device: Device = None,
) -> ndarray:
    """`base` to the powers that `linspace` gives."""
    return (base ** linspace(start, stop, num, endpoint, False, FLOAT64, axis, ctx or device)).astype(
        _or_default(dtype)
    )


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: OptionalDType = None, ctx: Device = None, *, device: Device = None
) -> ndarray:
    """`N` rows and `M` columns, by default `N`, with ones on diagonal `k`."""
    if M == 0:
        return zeros((N, 0), dtype, ctx=ctx or device)
    return ARRAYS._eye(N, M, k, ctx or device, _or_default(dtype))


def identity(n: int, dtype: OptionalDType = None, ctx: Device = None, *, device: Device = None) -> ndarray:
    """The identity matrix."""
    return eye(n, None, 0, dtype, ctx or device)


def tri(
    N: int, M: int | None = None, k: int = 0, dtype: OptionalDType = None, ctx: Device = None, *, device: Device = None
) -> ndarray:
    """As `eye`, with ones below the diagonal too."""
    rows, columns = (arange(length, dtype="int64", ctx=ctx or device) for length in (N, N if M is None else M))
    return (columns <= rows[:, None] + k).astype(_or_default(dtype))


def indices(
    dimensions: Sequence[int], dtype: OptionalDType = None, ctx: Device = None, *, device: Device = None
) -> ndarray:
    """For each axis of a grid, every element's index along it: int32 by default."""
    ranges = [arange(length, dtype=dtype or "int32", ctx=ctx or device) for length in dimensions]
    return stack(meshgrid(*ranges, indexing="ij"))
