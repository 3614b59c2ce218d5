"""What formulas get as `xp`: the functions of `mx.np`, the special functions, and a few that are safe at the edges.

A branch that `where` discards still gets a gradient of 0, and 0 times an infinite slope is NaN. So the functions here
replace a dangerous argument before they use it, and put the limit in afterwards.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from mxsample.engine.context import Context, current_context
from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.inference import broadcast
from mxsample.engine.registry import find_op
from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase, as_array
from mxsample.ndarray.numpy.dispatch import ARRAYS

Array = Any
"""An `mx.np` array."""

_ANYWHERE = contextlib.nullcontext()
_COUNTS_SUMMED = 128
_legendre_rule = functools.cache(lambda: numpy.polynomial.legendre.leggauss(64))


def __getattr__(name: str) -> Any:
    if find_op(f"_special_{name}"):
        found = getattr(ARRAYS, f"_special_{name}")
    else:
        found = getattr(ARRAYS if name in ("gammaln", "digamma", "sigmoid", "softmax", "log_softmax") else np, name)
    return globals().setdefault(name, found)


def as_np(value: Any, dtype: DType = FLOAT32, ctx: Context | None = None) -> Array:
    """Any array or number as an `mx.np` array. Lists take `dtype`, and so does a number that it holds exactly."""
    if isinstance(value, ArrayBase):
        return value if value._has_scalars else value.as_np_ndarray()  # type: ignore[attr-defined]
    if isinstance(value, int | float | numpy.number):
        is_exact = dtype == FLOAT32 and abs(float(value)) < 1e38 and float(numpy.float32(value)) == value
        return ARRAYS._full(shape=(), value=float(value), dtype=FLOAT32 if is_exact else FLOAT64, ctx=ctx)
    return as_array(np.ndarray, value, ctx or current_context(), "the value", beside=[dtype])


def on(ctx: Context | None) -> Any:
    """A block in which numbers become arrays on this device, if there is one."""
    return _ANYWHERE if ctx is None or ctx == current_context() else ctx


def cast(x: Array, dtype: DType) -> Array:
    return x if x._spec.dtype == dtype else ARRAYS.Cast(x, dtype)


def floating(value: Any, dtype: DType = FLOAT32, ctx: Context | None = None) -> Array:
    """`as_np`, with float32 in the place of float16, and float64 in the place of an integer dtype beside one."""
    x = as_np(value, dtype, ctx)
    return x if x._spec.dtype in (FLOAT32, FLOAT64) else cast(x, FLOAT64 if dtype == FLOAT64 else FLOAT32)


def in_shape(x: Array, shape: tuple[int, ...]) -> Array:
    return x if x._spec.shape == shape else np.broadcast_to(x, shape)


def covering(x: Array, shape: tuple[int, ...]) -> Array:
    """Broadcast together with `shape`. An array that already covers it keeps its class."""
    own = x._spec.shape
    return x if not shape or own[-len(shape) :] == shape else in_shape(as_np(x), broadcast(own, shape))


def wide(x: Array) -> Array:
    """In float64, for a formula whose terms cancel."""
    return cast(x, FLOAT64)


def constant(x: Array) -> Array:
    """Without a gradient."""
    return ARRAYS.BlockGrad(x)


def steps(count: int, like: Array) -> Array:
    """0, 1, ... below `count`, with the dtype and the device of `like`."""
    return np.arange(count, dtype=like.dtype, ctx=like.context)


def identity(count: int, like: Array) -> Array:
    return np.eye(count, dtype=like.dtype, ctx=like.context)


def sum_last(x: Array, count: int) -> Array:
    """Summed over the last `count` axes."""
    return x.sum(tuple(range(-count, 0))) if count else x


def diagonal_of(matrices: Array) -> Array:
    return np.diagonal(matrices, 0, -2, -1)


def transposed(matrices: Array) -> Array:
    return np.swapaxes(matrices, -1, -2)


def safe_log(x: Array) -> Array:
    """The logarithm, which is -inf, with a gradient of 0, from 0 down."""
    vanishes = x <= 0
    return np.where(vanishes, -math.inf, np.log(np.where(vanishes, 1.0, x)))


def safe_log1p(x: Array) -> Array:
    vanishes = x <= -1
    return np.where(vanishes, -math.inf, np.log1p(np.where(vanishes, 0.0, x)))


def log_sigmoid(x: Array) -> Array:
    return ARRAYS.log_sigmoid(x)


def softplus(x: Array) -> Array:
    return -log_sigmoid(-x)


def log1mexp(x: Array) -> Array:
    """log(1 - exp(x)), for x up to 0."""
    is_near = x > -math.log(2)
    return np.where(is_near, safe_log(-np.expm1(x)), np.log1p(-np.exp(np.where(is_near, -1.0, x))))


def times(weight: Array, x: Array) -> Array:
    """The product, which is 0 where the weight is 0 and x is infinite."""
    return weight * np.where((weight == 0) & np.isinf(x), 0.0, x)


def entropy_terms(log_p: Array) -> Array:
    """-p log(p), which is 0 where p is."""
    return -np.exp(log_p) * np.where(log_p == -math.inf, 0.0, log_p)


def divergence_terms(log_p: Array, log_q: Array) -> Array:
    """p log(p / q), which is 0 where p is, and else infinite where q is 0."""
    is_possible, is_lost = log_p > -math.inf, log_q == -math.inf
    terms = np.exp(log_p) * np.where(is_possible & ~is_lost, log_p - log_q, 0.0)
    return np.where(is_possible & is_lost, math.inf, terms)


def beyond(x: Array, limit: float, formula: Callable[[Array], Array], otherwise: Any) -> Array:
    """`formula(x)` where x is above `limit`, and else `otherwise`, such as a moment that is infinite."""
    is_short = x <= limit
    return np.where(is_short, otherwise, formula(np.where(is_short, limit + 0.5, x)))


@functools.lru_cache(maxsize=16)
def _inner_ends(dtype: DType, high: float) -> tuple[float, float]:
    return float(numpy.finfo(dtype).tiny), float(numpy.nextafter(dtype.type(high), dtype.type(0)))


def positive(x: Array, dtype: DType, high: float = math.inf) -> Array:
    """Rounded to `dtype`, but never onto 0 or `high`, where a log-density or its gradient may be infinite."""
    return ARRAYS._npi_clip(cast(x, dtype), *_inner_ends(dtype, high))


def finite(x: Array, dtype: DType) -> Array:
    """Rounded to `dtype`, but never to an infinity."""
    largest = _inner_ends(dtype, math.inf)[1]
    return ARRAYS._npi_clip(cast(x, dtype), -largest, largest)


def log_prob(law: str, x: Array, *parameters: Any) -> Array:
    """A registered law's log-density, where x too may broadcast."""
    batch = broadcast((), *(getattr(parameter, "shape", ()) for parameter in parameters))
    return getattr(ARRAYS, f"_npi_{law}_log_prob")(covering(x, batch), *parameters)


def quadrature(start: Any, stop: Array) -> tuple[Array, Array]:
    """Along a new last axis, Gauss and Legendre's nodes and weights for a smooth integrand, in float64."""
    nodes, weights = (as_np(array, FLOAT64, stop.context) for array in _legendre_rule())
    half = ((stop - start) / 2)[..., None]
    return stop[..., None] - half * (1 + nodes), half * weights


def over_counts(law: str, mean: Array, variance: Array, *parameters: Array) -> tuple[Array, Array, Array]:
    """Counts along a new last axis, their log-masses, and how many counts each stands for, for a bell-shaped law.

    The masses of a wide law are so smooth that every so many of them give a sum to all digits.
    """
    mean, reach = (constant(wide(x))[..., None] for x in (mean, 9 * np.sqrt(variance) + 18))
    stride = np.ceil(2 * reach / _COUNTS_SUMMED)
    counts = np.maximum(np.floor(mean - reach), 0) + stride * steps(_COUNTS_SUMMED, mean)
    return counts, log_prob(law, counts, *(parameter[..., None] for parameter in parameters)), stride


def count_entropy(law: str, mean: Array, variance: Array, *parameters: Array) -> Array:
    _, log_masses, stride = over_counts(law, mean, variance, *parameters)
    return (entropy_terms(log_masses) * stride).sum(-1)


def poisson_mixture(mean: Array, term: Callable[..., Array], *arguments: Array) -> Array:
    """The mean of `term(j, *arguments)`, which is smooth in j, over a Poisson variate j. All is in float64."""
    counts, log_masses, _ = over_counts("poisson", mean, mean, mean)
    terms, masses = term(counts, *(wide(x)[..., None] for x in arguments)), np.exp(log_masses)
    return (masses * terms).sum(-1) / masses.sum(-1)
