"""Making NDArrays: from values, from a shape, and from other libraries' memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST, Context, current_context
from mxsample.engine.dtypes import FLOAT32, DType, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.params import CONTEXT, Param
from mxsample.engine.prepare import quiet_context
from mxsample.ndarray.base import A, ArrayBase, as_array, host_data, wrap
from mxsample.ndarray.ndarray import NDArray, check_dense
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.transfer import copy_to_context
from mxsample.ndarray.trees import leaves_of

__all__ = ["arange", "array", "empty", "eye", "full", "linspace", "ones", "zeros"]

ShapeLike = int | Sequence[int]

_CONTEXT = Param("ctx", CONTEXT)
_F = NDArray._front


def context_or_current(ctx: Any) -> Context:
    return current_context() if ctx is None else ctx if ctx.__class__ is Context else _CONTEXT.parse(ctx)


def copied(cls: type[A], source: Any, ctx: Context, dtype: DType) -> A:
    """A new array with the values of any array, of nested lists or of a number."""
    if source.__class__ is not np.ndarray and hasattr(source, "__dlpack__"):
        array: Any = as_array(cls, source, ctx, "the source")
        return copy_to_context(array, ctx).astype(dtype, copy=False)._as_class(cls)
    if traces and (tracer := active_tracer()):
        if source.__class__ is np.ndarray:
            return tracer.convert(source, lambda source: copied(cls, source, ctx, dtype))
        if isinstance(source, list | tuple) and leaves_of(source, ArrayBase):
            return cls._front.stack(*(copied(cls, item, ctx, dtype) for item in source))  # type: ignore[attr-defined]
    try:
        values = source if source.__class__ is np.ndarray else host_data(source, "array: the source")
        if values.dtype.kind not in "fiub" and not _holds_numbers(values):
            raise TypeError(f"its dtype is {values.dtype}")
        if values.nbytes > 1 << 24:  # It may be a broadcast view that is far larger than memory.
            backend_of(ctx).check_fits(wrap(cls, np.broadcast_to(dtype.type(0), values.shape), ctx)._spec)
        # Integers go from the source itself, since a list that mixes them with floats has been rounded to float64.
        data = quiet_context().run(np.array, values if dtype.kind == "f" else source, dtype, order="C")
    except MXNetError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        kind = _NotNumbersError if isinstance(error, TypeError | ValueError) else ArgumentError
        raise kind(f"array: cannot make a {dtype} array of {source!r:.100}: {error}") from None
    return wrap(cls, data if ctx is HOST else backend_of(ctx).from_host(data), ctx)


class _NotNumbersError(ArgumentTypeError, ValueError):
    """Ragged lists, text and the like, for which MXNet raises TypeError and NumPy ValueError."""


def _holds_numbers(values: np.ndarray) -> bool:
    return values.dtype == object and all(hasattr(item, "__float__") for item in values.flat)


def array(source_array: Any, ctx: Context | None = None, dtype: DTypeLike | None = None) -> NDArray:
    """A copy of an array or of nested lists. The dtype is float32 by default, unless the source is an NDArray."""
    if dtype is not None:
        chosen = as_dtype(dtype)
    else:
        chosen = source_array._spec.dtype if isinstance(source_array, ArrayBase) else FLOAT32
    return copied(NDArray, source_array, context_or_current(ctx), chosen)


def zeros(
    shape: ShapeLike,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
    stype: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """An array of zeros, float32 by default."""
    check_dense(stype)
    return _F._zeros(shape, ctx, dtype, **kwargs)


def empty(
    shape: ShapeLike, ctx: Context | None = None, dtype: DTypeLike | None = None, stype: str | None = None
) -> NDArray:
    """An array to be filled later. It holds zeros, so that it never shows what the memory held before."""
    return zeros(shape, ctx, dtype, stype)


def ones(
    shape: ShapeLike,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
    *,
    stype: str | None = None,
    **kwargs: Any,
) -> NDArray:
    """An array of ones, float32 by default."""
    check_dense(stype)
    return _F._ones(shape, ctx, dtype, **kwargs)


def full(
    shape: ShapeLike, val: Any, ctx: Context | None = None, dtype: DTypeLike | None = None, out: NDArray | None = None
) -> NDArray:
    """An array with `val` throughout, float32 by default. `val` may be an array that broadcasts to `shape`."""
    if np.isscalar(val):
        return _F._full(shape, ctx, dtype, val, out=out)
    result = zeros(shape, ctx, dtype) if out is None else out
    result[...] = val
    return result


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
) -> NDArray:
    """From `start` up to `stop`, or from 0 up to `start`, each value `repeat` times. float32 by default."""
    return _F._arange(start, stop, 1 if step == 1 else step, repeat, False, ctx, dtype)


def linspace(
    start: float,
    stop: float,
    num: int,
    endpoint: bool = True,
    ctx: Context | None = None,
    dtype: DTypeLike | None = None,
) -> NDArray:
    """`num` evenly spaced values, float32 by default."""
    return _F._linspace(start, stop, num, endpoint, ctx, dtype)


def eye(
    N: int, M: int = 0, k: int = 0, ctx: Context | None = None, dtype: DTypeLike | None = None, **kwargs: Any
) -> NDArray:
    """`N` rows and `M` columns, or `N` if that is 0, with ones on diagonal `k`."""
    return _F._eye(N, M, k, ctx, dtype, **kwargs)
