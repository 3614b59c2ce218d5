"""The rarer functions of `mx.np`, which NumPy or CuPy computes on the array's memory.

Those that only move elements about get their gradient by moving the elements' positions in the same way. Backward
through any other is refused.
"""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST, Context, current_context
from mxsample.engine.dtypes import FLOAT64, INT64, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, OutOfRangeError, UnsupportedError
from mxsample.engine.gpu.backend import import_cupy
from mxsample.engine.prepare import quiet_context
from mxsample.ndarray.base import host_data, wrap
from mxsample.ndarray.function import Function
from mxsample.ndarray.ndarray import NDArray, numpy_class
from mxsample.ndarray.numpy.dispatch import ARRAYS, into, named
from mxsample.ndarray.tape import is_tracked
from mxsample.ndarray.tracing import active_tracer
from mxsample.ndarray.transfer import moved

_MOVING = "delete diagflat insert resize rollaxis rot90 take_along_axis"
_OTHERS = """
    allclose apply_along_axis argpartition argwhere array_equal array_equiv bincount choose compress convolve
    corrcoef correlate count_nonzero cov cross diag_indices_from digitize divmod ediff1d extract flatnonzero
    float_power frexp gcd heaviside histogram histogram2d histogram_bin_edges histogramdd i0 interp
    intersect1d isclose isin ix_ kron lcm ldexp left_shift lexsort median modf nanargmax nanargmin
    nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanquantile nanstd nanvar nonzero packbits
    partition percentile polyfit polyval ptp quantile ravel_multi_index right_shift searchsorted select setdiff1d
    setxor1d signbit trapezoid tril_indices tril_indices_from trim_zeros triu_indices triu_indices_from union1d unique
    unpackbits unravel_index unwrap vander
"""
MOVING, BORROWED = frozenset(_MOVING.split()), frozenset((_MOVING + _OTHERS).split())
_ON_HOST = frozenset(["choose", "compress", "delete", "divmod"])
"""CuPy wraps their indices around where NumPy refuses them, or rounds a quotient before it takes the floor."""
_REFUSALS = ((IndexError, OutOfRangeError), (TypeError, ArgumentTypeError), (Exception, ArgumentError))


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """`value` with `change` applied to whatever is inside its lists, tuples and dicts."""
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [mapped(change, item) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return change(value)


def arrays_in(value: Any) -> list[NDArray]:
    found: list[NDArray] = []
    mapped(lambda item: found.append(item) if isinstance(item, NDArray) else None, value)
    return found


def _take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    """CuPy's, but an index out of range is not wrapped around."""
    length = arr.size if axis is None else arr.shape[axis]
    if ((indices < -length) | (indices >= length)).any():
        raise IndexError("an index is out of range")
    return import_cupy().take_along_axis(arr, indices, axis)


def _run(name: str, ctx: Context, args: Any, kwargs: dict[str, Any]) -> Any:
    if tracer := active_tracer():
        return tracer.borrow(name, functools.partial(_run_now, name, ctx), args, kwargs)
    return _run_now(name, ctx, args, kwargs)


def _run_now(name: str, ctx: Context, args: Any, kwargs: dict[str, Any]) -> Any:
    backend = backend_of(ctx)

    def unwrapped(item: Any) -> Any:
        if isinstance(item, NDArray):
            return moved(item, ctx)
        return backend.from_host(hosted(item)) if isinstance(item, np.ndarray) else item

    def wrapped(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            item = backend.from_host(np.asarray(item))
        if not hasattr(item, "ndim"):
            return item
        return wrap(numpy_class(), item.astype(as_dtype(item.dtype), order="C"), ctx)  # It may be a view of an input.

    def hosted(item: Any) -> Any:
        if isinstance(item, NDArray):
            return moved(item, HOST)
        return host_data(item, "an argument") if isinstance(item, np.ndarray) else item

    def work() -> Any:
        if backend.xp is not np and name not in _ON_HOST:
            # CuPy lacks some functions and keywords, and takes no list for an array. NumPy then answers, or refuses.
            with contextlib.suppress(AttributeError, LookupError, NotImplementedError, TypeError, ValueError):
                function = _take_along_axis if name == "take_along_axis" else operator.attrgetter(name)(backend.xp)
                return mapped(wrapped, function(*mapped(unwrapped, args), **mapped(unwrapped, kwargs)))
        return mapped(wrapped, operator.attrgetter(name)(np)(*mapped(hosted, args), **mapped(hosted, kwargs)))

    try:
        return quiet_context().run(backend.guard(work))
    except MXNetError as error:
        raise error.within(name) from None
    except (IndexError, TypeError, ValueError, OverflowError) as error:
        kind = next(ours for theirs, ours in _REFUSALS if isinstance(error, theirs))
        raise kind(f"{name}: {error}") from None


class _WithoutGradient(Function):
    """Joins a result to the tape, so that a backward which reaches it is refused and does not give zeros."""

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, *inputs: Any) -> Any:
        return inputs[0]

    def backward(self, *output_grads: Any) -> Any:
        raise UnsupportedError(f"np.{self.name} has no gradient: detach() its arguments or its result")


def _recorded_move(name: str, result: Any, data: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`result` again, gathered from `data`. An element came from there if it changes when the positions do."""
    ctx = data._spec.ctx
    positions = ARRAYS._view(ARRAYS._arange(data.size, ctx=ctx, dtype=FLOAT64), data.shape)
    first, second = (_run(name, ctx, (numbers, *args), kwargs) for numbers in (positions, positions + 1))
    is_moved = second - first == 1
    sources = ARRAYS._npi_where(is_moved, first, ARRAYS.zeros_like(first)).astype(INT64)
    return ARRAYS._npi_where(is_moved, ARRAYS._npi_take(data, sources), result)


@functools.cache
def borrowed(name: str) -> Callable[..., Any]:
    """NumPy's function of this name, which may be dotted, for our arrays."""
    gradient = "It has a gradient for its first argument." if name in MOVING else "It has no gradient."

    @named(name.rpartition(".")[2], f"As `numpy.{name}`. {gradient}")
    def function(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        if "interpolation" in kwargs and name.endswith(("quantile", "percentile")):  # NumPy has dropped MXNet's name.
            kwargs["method"] = kwargs.pop("interpolation")
        arrays = arrays_in((args, kwargs))
        result = _run(name, arrays[0]._spec.ctx if arrays else current_context(), args, kwargs)
        tracked = [array for array in arrays if is_tracked(array) and array._spec.dtype.kind == "f"]

        def joined(item: Any) -> Any:
            is_continuous = isinstance(item, NDArray) and item._spec.dtype.kind == "f"
            return _WithoutGradient(name)(item, *tracked) if is_continuous else item

        if name in MOVING and len(tracked) == 1 and args and tracked[0] is args[0] and args[0].size:
            result = _recorded_move(name, result, args[0], args[1:], kwargs)
        elif tracked:
            result = mapped(joined, result)
        return into(out, result)

    return function
