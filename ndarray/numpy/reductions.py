"""The functions of `mx.np` that work along axes: reductions, running totals, differences and sorting."""

from collections.abc import Callable
from typing import Any

from numpy.typing import DTypeLike

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.inference import normalize_axis
from mxsample.ndarray.numpy.dispatch import front_of, into, named, reduced_axes, shaped
from mxsample.ndarray.numpy.elementwise import add, maximum, minimum, multiply
from mxsample.ndarray.numpy.shapes import along, broadcast_to, concatenate

__all__ = [
    "all", "alltrue", "amax", "amin", "any", "argmax", "argmin", "argsort", "average", "cumprod", "cumsum", "diff",
    "logsumexp", "max", "mean", "min", "nanprod", "nansum", "prod", "product", "sometrue", "sort", "std", "sum", "var",
]  # fmt: skip

Axis = int | tuple[int, ...] | None


def _accumulating(name: str, what: str, combine: Any = None) -> Callable[..., Any]:
    operator = f"_npi_{name}"

    @named(name, f"The {what} along some axes, by default all.")
    def reduce(
        a: Any,
        axis: Axis = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        keepdims: Any = False,
        initial: Any = None,
    ) -> Any:
        if initial is None:
            return getattr(front_of(a), operator)(a, reduced_axes(a, axis), dtype, keepdims, out=out)
        if combine is None:
            raise ArgumentTypeError(f"{name}: there is no parameter 'initial'")
        return combine(reduce(a, axis, dtype, None, keepdims), initial, out)

    return reduce


def _selecting(name: str, what: str, combine: Any = None) -> Callable[..., Any]:
    operator = f"_npi_{name}"

    @named(name, f"{what} along some axes, by default all.")
    def reduce(a: Any, axis: Axis = None, out: Any = None, keepdims: Any = False, initial: Any = None) -> Any:
        if initial is None:
            return getattr(front_of(a), operator)(a, axis=reduced_axes(a, axis), keepdims=keepdims, out=out)
        if combine is None:
            raise ArgumentTypeError(f"{name}: there is no parameter 'initial'")
        return combine(reduce(a, axis, None, keepdims), initial, out)

    return reduce


def _spread(name: str, what: str) -> Callable[..., Any]:
    operator = f"_npi_{name}"

    @named(name, f"The {what} along some axes, by default all. The divisor is the count less `ddof`.")
    def reduce(
        a: Any, axis: Axis = None, dtype: DTypeLike | None = None, out: Any = None, ddof: int = 0, keepdims: Any = False
    ) -> Any:
        return getattr(front_of(a), operator)(a, reduced_axes(a, axis), dtype, ddof, keepdims, out=out)

    return reduce


sum = _accumulating("sum", "sum", add)
prod = product = _accumulating("prod", "product", multiply)
nansum = _accumulating("nansum", "sum of what is not NaN", add)
nanprod = _accumulating("nanprod", "product of what is not NaN", multiply)
mean = _accumulating("mean", "mean")
max = amax = _selecting("max", "The largest element", maximum)
min = amin = _selecting("min", "The smallest element", minimum)
all = alltrue = _selecting("all", "Whether every element is true")
any = sometrue = _selecting("any", "Whether some element is true")
argmax = _selecting("argmax", "The int64 index of the first largest element")
argmin = _selecting("argmin", "The int64 index of the first smallest element")
std = _spread("std", "standard deviation")
var = _spread("var", "variance")


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """The running total along an axis, or of the flattened array."""
    return front_of(a)._npi_cumsum(a, axis, dtype, out=out)


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Any:
    """The running product along an axis, or of the flattened array."""
    return front_of(a).cumprod(a, axis, dtype, out=out)


def logsumexp(a: Any, axis: Axis = None, keepdims: Any = False, out: Any = None) -> Any:
    """log(sum(exp(a))) along some axes, by default all, without overflow."""
    return front_of(a)._npi_logsumexp(a, axis, keepdims, out=out)


def average(a: Any, axis: Axis = None, weights: Any = None, returned: bool = False, out: Any = None) -> Any:
    """The weighted mean. `weights` has the shape of `a` or its length along `axis`; `returned` adds their total."""
    a = shaped(a)
    weights = front_of(a).ones_like(a) if weights is None else shaped(weights, a)
    if weights.shape != a.shape:
        if not isinstance(axis, int) or weights.shape != (a.shape[normalize_axis(axis, a.ndim)],):
            raise ArgumentError(f"average: weights of shape {weights.shape} do not fit shape {a.shape} and axis {axis}")
        weights = weights.reshape(-1, *[1] * (a.ndim - 1 - axis % a.ndim))
    total = sum(broadcast_to(weights, a.shape), axis)
    result = into(out, sum(a * weights, axis) / total)
    return (result, total.astype(result.dtype)) if returned else result


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    """The difference between neighbours along an axis, taken `n` times."""
    a = shaped(a)
    axis = normalize_axis(axis, a.ndim)
    if n < 0:
        raise ArgumentError(f"diff: n is {n}, but must be 0 or more")
    if prepend is not None or append is not None:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [shaped(part, a) for part in (prepend, a, append) if part is not None]
        a = concatenate([part if part.ndim else broadcast_to(part.astype(a.dtype), edge) for part in parts], axis)
    for _ in range(n if n < a.shape[axis] else a.shape[axis]):
        later, earlier = a[along(axis, slice(1, None))], a[along(axis, slice(-1))]
        a = later != earlier if a.dtype == bool else later - earlier
    return a


def _sorted(name: str, a: Any, axis: int | None, order: Any, descending: bool, **more: Any) -> Any:
    if order is not None:
        raise UnsupportedError(f"{name}: there are no structured dtypes, so there is no order of fields")
    if descending:
        return getattr(front_of(a), name)(a, axis=axis, is_ascend=False, **more)
    return getattr(front_of(a), f"_npi_{name}")(a, axis=axis)


def sort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, descending: bool = False, stable: Any = True
) -> Any:
    """A sorted copy. With `axis=None` the array is flattened first."""
    return _sorted("sort", a, axis, order, descending)


def argsort(
    a: Any, axis: int | None = -1, kind: Any = None, order: Any = None, *, descending: bool = False, stable: Any = True
) -> Any:
    """The int64 indices that sort an array. Equal elements keep their order."""
    return _sorted("argsort", a, axis, order, descending, dtype="int64")
