"""Comparing arrays, within tolerances that follow their dtypes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INTEGERS, DType
from mxsample.ndarray.base import ArrayBase

Tolerance = float | dict[Any, float] | None
"""A number, one for each dtype, or None for the default."""


def to_numpy(array: Any) -> np.ndarray:
    """A NumPy copy of one of our arrays. Anything else is converted as NumPy would."""
    if isinstance(array, ArrayBase):
        return backend_of(array._spec.ctx).to_host(array._data).copy()
    return np.asarray(array)


def default_rtols() -> dict[DType, float]:
    """The relative tolerance of each dtype."""
    return {FLOAT16: 1e-2, FLOAT32: 1e-4, FLOAT64: 1e-5, **dict.fromkeys((BOOL, *INTEGERS), 0)}


def default_atols() -> dict[DType, float]:
    """The absolute tolerance of each dtype."""
    return {FLOAT16: 1e-1, FLOAT32: 1e-3, FLOAT64: 1e-20, **dict.fromkeys((BOOL, *INTEGERS), 0)}


def default_numeric_eps() -> dict[DType, float]:
    """The step of finite differences in each dtype."""
    return {FLOAT16: 2.0**-6, FLOAT32: 2.0**-9, FLOAT64: 2.0**-14}


def effective_dtype(dat: Any) -> DType:
    """The dtype whose tolerances apply to an array or a number."""
    return np.dtype(dat.dtype) if hasattr(dat, "dtype") else np.asarray(dat).dtype


def get_tolerance(dat: Any, tol: Tolerance, default_tol: dict[DType, float]) -> float:
    """`tol` if it is a number, or else what it or `default_tol` has for the dtype of `dat`."""
    if tol is not None and not isinstance(tol, dict):
        return tol
    by_dtype = default_tol | {np.dtype(dtype): value for dtype, value in (tol or {}).items()}
    return by_dtype[effective_dtype(dat)]


def get_tols(x: Any, y: Any, rtol: Tolerance, atol: Tolerance) -> tuple[float, float]:
    """The relative and the absolute tolerance for comparing two arrays: those of the coarser."""
    return (
        max(get_tolerance(array, rtol, default_rtols()) for array in (x, y)),
        max(get_tolerance(array, atol, default_atols()) for array in (x, y)),
    )


def get_rtol(rtol: float | None = None, dtype: Any = FLOAT64) -> float:
    return default_rtols()[np.dtype(dtype)] if rtol is None else rtol


def get_atol(atol: float | None = None, dtype: Any = FLOAT64) -> float:
    return default_atols()[np.dtype(dtype)] if atol is None else atol


def get_etol(etol: float | None = None) -> float:
    return etol or 0


def same(a: Any, b: Any) -> bool:
    """Whether two arrays have the same shape and elements."""
    return np.array_equal(to_numpy(a), to_numpy(b))


def same_array(array1: ArrayBase, array2: ArrayBase) -> bool:
    """Whether two NDArrays are the same memory."""
    shares_memory = backend_of(array1._spec.ctx).xp.shares_memory
    alike = array1._spec.ctx is array2._spec.ctx and array1._spec.nbytes == array2._spec.nbytes
    return alike and bool(shares_memory(array1._data, array2._data)) and same(array1, array2)


def _mismatches(
    a: np.ndarray, b: np.ndarray, rtol: float, atol: float, equal_nan: bool, use_broadcast: bool = True
) -> np.ndarray:
    if not use_broadcast and a.shape != b.shape:
        raise AssertionError(f"the shapes differ: {a.shape} and {b.shape}")
    with np.errstate(all="ignore"):
        if rtol == atol == 0 and not equal_nan:  # isclose would round large integers to floats.
            return np.asarray(a != b)
        return np.asarray(~np.isclose(a, b, rtol, atol, equal_nan))


def almost_equal(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, equal_nan: bool = False, use_broadcast: bool = True
) -> bool:
    """Whether `|a - b| <= atol + rtol * |b|` everywhere."""
    a, b = to_numpy(a), to_numpy(b)
    return not _mismatches(a, b, *get_tols(a, b, rtol, atol), equal_nan, use_broadcast).any()


def assert_almost_equal_with_err(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    etol: float | None = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    mismatches: Sequence[int] = (10, 10),
    use_broadcast: bool = True,
) -> None:
    """As `assert_almost_equal`, except that a share `etol` of the elements may differ."""
    a, b = to_numpy(a), to_numpy(b)
    rtol, atol = get_tols(a, b, rtol, atol)
    wrong = _mismatches(a, b, rtol, atol, equal_nan, use_broadcast)
    if wrong.sum() <= get_etol(etol) * wrong.size:
        return
    a, b = np.broadcast_arrays(a, b)
    with np.errstate(all="ignore"):
        excess = np.abs(a[wrong].astype(float) - b[wrong]) / (atol + rtol * np.abs(b[wrong].astype(float)))
    worst = np.argwhere(wrong)[np.argsort(-np.nan_to_num(excess, nan=np.inf), kind="stable")[: mismatches[0]]]
    lines = [f"{wrong.sum()} of {wrong.size} elements differ by more than rtol={rtol}, atol={atol}. The worst:"]
    for index in map(tuple, worst.tolist()):
        lines.append(f"  at {index}: {names[0]}={a[index]!s}, {names[1]}={b[index]!s}")
    raise AssertionError("\n".join(lines))


def assert_almost_equal(
    a: Any,
    b: Any,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    names: Sequence[str] = ("a", "b"),
    equal_nan: bool = False,
    use_broadcast: bool = True,
    mismatches: Sequence[int] = (10, 10),
) -> None:
    """Raise an AssertionError, which lists the worst `mismatches[0]` elements, unless `almost_equal(a, b)`."""
    assert_almost_equal_with_err(a, b, rtol, atol, 0, names, equal_nan, mismatches, use_broadcast)


def assert_allclose(a: Any, b: Any, rtol: float = 1e-7, atol: float = 0, equal_nan: bool = True) -> None:
    """`assert_almost_equal` with NumPy's defaults."""
    assert_almost_equal(a, b, rtol, atol, equal_nan=equal_nan)


def assert_almost_equal_ignore_nan(
    a: Any, b: Any, rtol: Tolerance = None, atol: Tolerance = None, names: Sequence[str] = ("a", "b")
) -> None:
    """`assert_almost_equal` on the elements where neither array has a NaN."""
    a, b = to_numpy(a), to_numpy(b)
    ignored = np.isnan(a) | np.isnan(b)
    assert_almost_equal(np.where(ignored, 0, a), np.where(ignored, 0, b), rtol, atol, names)


def compare_ndarray_tuple(t1: Any, t2: Any, rtol: Tolerance = None, atol: Tolerance = None) -> None:
    """`assert_almost_equal` on nested tuples of arrays, skipping Nones."""
    if isinstance(t1, tuple):
        for first, second in zip(t1, t2, strict=True):
            compare_ndarray_tuple(first, second, rtol, atol)
    elif t1 is not None and t2 is not None:
        assert_almost_equal(t1, t2, rtol, atol)


def assert_exception(f: Callable[..., Any], exception_type: Any, *args: Any, **kwargs: Any) -> None:
    """Raise an AssertionError unless `f(*args, **kwargs)` raises `exception_type`."""
    try:
        f(*args, **kwargs)
    except exception_type:
        return
    raise AssertionError(f"{getattr(f, '__name__', f)} did not raise {exception_type}")
