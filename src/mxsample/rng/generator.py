"""The generator, with those of NumPy's methods that are spelled unlike any of our samplers."""

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from mxsample.engine.dtypes import BOOL, FLOAT32, FLOAT64, FLOATS, INTEGERS
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.rng import orders
from mxsample.rng.calls import NUMBERS, SAMPLERS, draw, integer_kernel, number_drawer
from mxsample.rng.laws import draw_law, has_zero_shape, method_for
from mxsample.rng.state import PCG64

_uniform = number_drawer("uniform", "float64", 2)
_normal = number_drawer("normal", "float64", 2)
_exponential = number_drawer("exponential", "float64", 1)
_gamma = number_drawer("gamma", "float64", 2)
_INTEGERS = {dtype: number_drawer("randint", dtype.name, 2) for dtype in (*INTEGERS, BOOL)}
_int64, _uint64 = _INTEGERS[np.dtype(np.int64)], _INTEGERS[np.dtype(np.uint64)]
_REALS = {FLOAT32: "float32", FLOAT64: "float64"}
_SHORT = 400
"""NumPy's own loop shuffles fewer elements than this before a call of ours has begun."""


def _is_short(array: np.ndarray) -> bool:
    return array.ndim <= 1 and array.size < _SHORT


def _standard(ticket: int, name: str, size: Any, dtype: Any, out: Any, *operands: Any) -> Any:
    """The methods that take `dtype` and `out`."""
    dtype = np.dtype(dtype)
    if dtype not in _REALS:
        raise ArgumentTypeError(f"dtype is {dtype}, but must be float32 or float64")
    if out is None:
        return draw_law(ticket, name, _REALS[dtype], size, *operands)
    if not (isinstance(out, np.ndarray) and out.dtype == dtype):
        raise ArgumentTypeError(f"out is {out!r:.100}, but must be a NumPy array of dtype {dtype}")
    if not (out.flags.forc and out.flags.behaved):
        raise ArgumentError("out must be contiguous, aligned and writable")
    if size is not None and np.broadcast_shapes(size) != out.shape:
        raise ArgumentError(f"size is {size}, but must be the shape of out, which is {out.shape}")
    if out.flags.c_contiguous and not has_zero_shape(name, operands):
        draw(ticket, SAMPLERS[name], *operands, out=np.asarray(out))
    else:
        out[...] = draw_law(ticket, name, _REALS[dtype], out.shape, *operands)
    return out


def _weights(p: Any, count: int) -> np.ndarray:
    """NumPy's rule: they add up to 1, within the square root of their dtype's precision."""
    weights = np.asanyarray(p)
    if weights.dtype not in FLOATS:
        weights = weights.astype(FLOAT64)
    if weights.shape != (count,):
        raise ArgumentError(f"choice: p has shape {weights.shape}, but must have one probability for each of {count}")
    total = float(weights.sum(dtype=FLOAT64))
    if abs(total - 1) > math.sqrt(np.finfo(weights.dtype).eps):
        raise ArgumentError(f"choice: the probabilities do not sum to 1, but to {total}")
    return weights


class Generator(np.random.Generator):
    """A `numpy.random.Generator` whose draws are mxsample's. Make one with `default_rng`.

    NumPy's documentation of each method holds. It also has a method for every other law of `mx.np.random`.
    """

    def __init__(self, bit_generator: np.random.BitGenerator) -> None:
        if not isinstance(bit_generator, PCG64):
            bit_generator = PCG64(bit_generator.random_raw(4))
        super().__init__(bit_generator)
        self._bits = bit_generator

    def __reduce__(self) -> Any:
        return type(self), (self.bit_generator,)

    if not TYPE_CHECKING:  # Editors see NumPy's own annotations.

        def __getattr__(self, name):
            """A law that was registered after this module was imported."""
            method = method_for(name)
            if method is None:
                raise AttributeError(f"the generator has no attribute {name!r}")
            setattr(Generator, name, method)
            return getattr(self, name)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if dtype is np.float64 and out is None:
            return _uniform(self._bits.take(), size, 0.0, 1.0)
        return _standard(self._bits.take(), "uniform", size, dtype, out, 0.0, 1.0)

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if dtype is np.float64 and out is None:
            return _normal(self._bits.take(), size, 0, 1)
        return _standard(self._bits.take(), "normal", size, dtype, out, 0, 1)

    def standard_exponential(
        self, size: Any = None, dtype: Any = np.float64, method: Any = "zig", out: Any = None
    ) -> Any:
        if dtype is np.float64 and out is None:
            return _exponential(self._bits.take(), size, 1)
        return _standard(self._bits.take(), "exponential", size, dtype, out, 1)

    def standard_gamma(self, shape: Any, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if dtype is np.float64 and out is None and shape.__class__ in NUMBERS and shape:
            return _gamma(self._bits.take(), size, shape, 1.0)
        return _standard(self._bits.take(), "gamma", size, dtype, out, shape, 1.0)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        if high is None:
            low, high = 0, low
        if low.__class__ is int is high.__class__ and dtype is np.int64 and low < high:
            high += 1 if endpoint else 0
            if size is None and low >= -(2**63) and high < 2**63:
                return np.int64(low + integer_kernel()(self._bits.take(), 0, high - low))
            drawn = _int64(self._bits.take(), 1 if size is None else size, low, high)
            return drawn[0] if size is None else drawn
        kind = np.dtype(dtype)
        if kind not in _INTEGERS:
            raise ArgumentTypeError(f"integers: dtype is {kind}, but must be an integer dtype or bool")
        if size is not None and 0 in np.broadcast_shapes(size):  # NumPy then accepts an empty range.
            return np.empty(size, kind)
        if np.ndim(low) == 0 == np.ndim(high):
            drawn = _INTEGERS[kind](
                self._bits.take(), 1 if size is None else size, int(low), int(high) + bool(endpoint)
            )
            return drawn if size is not None else drawn.item() if dtype is int or dtype is bool else drawn[0]
        lows, highs = np.asarray(low), np.asarray(high)
        if {lows.dtype.kind, highs.dtype.kind} <= set("iu") and highs.max(initial=0) < 2**63 - 1:
            highs = np.add(highs, 1, dtype=np.int64, casting="unsafe") if endpoint else highs
            return draw(self._bits.take(), SAMPLERS["randint"], lows, highs, size=size, dtype=kind)
        return super().integers(low, high, size, dtype, endpoint)  # Our arrays of bounds are int64s.

    def bytes(self, length: int) -> bytes:
        if operator.index(length) < 0:
            raise ArgumentError(f"bytes: length is {length}, but must be 0 or more")
        words = _uint64(self._bits.take(), (operator.index(length) + 7) // 8, 0, 2**64)
        return words.view(np.uint8)[:length].tobytes()

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        return draw(self._bits.take(), SAMPLERS["multinomial"], n, pvals, size=size)

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Any = None, method: Any = "marginals"
    ) -> Any:
        if method not in ("marginals", "count"):
            raise ArgumentError(f"method is {method!r:.100}, but must be 'marginals' or 'count'")
        return draw(self._bits.take(), SAMPLERS["multivariate_hypergeometric"], colors, nsample, size=size)

    def dirichlet(self, alpha: Any, size: Any = None) -> Any:
        return draw(self._bits.take(), SAMPLERS["dirichlet"], alpha, size=size, dtype=FLOAT64)

    def multivariate_normal(
        self,
        mean: Any,
        cov: Any,
        size: Any = None,
        check_valid: Any = "warn",
        tol: float = 1e-8,
        *,
        method: Any = "svd",
    ) -> Any:
        if method in ("svd", "eigh", "cholesky") and check_valid in ("warn", "raise", "ignore"):
            try:
                return draw(self._bits.take(), SAMPLERS["multivariate_normal"], mean, cov, size=size, dtype=FLOAT64)
            except ArgumentError:
                if not (np.isfinite(mean).all() and np.isfinite(cov).all()):
                    raise
        # NumPy judges a doubtful matrix by `check_valid` and `tol`, and may then use it, with our normal draws.
        return super().multivariate_normal(mean, cov, size, check_valid, tol, method=method)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        population: Any = None if a.__class__ is int else np.asarray(a)
        if population is None or population.ndim:
            count = a if population is None else population.shape[axis]
        elif hasattr(population.item(), "__index__"):
            population, count = None, operator.index(population.item())
        else:
            raise ArgumentError(f"choice: a is {a!r:.100}, but must be a sequence or an integer")
        if p is None and size is None and 0 < count < 2**63:
            indices: Any = integer_kernel()(self._bits.take(), 0, count)
        elif p is None and size is not None and replace and count > 0:
            indices = _int64(self._bits.take(), size, 0, count)
        else:
            weights = None if p is None else _weights(p, count)
            indices = draw(self._bits.take(), _choose, count, weights, size=size, replace=bool(replace))
            indices = indices.item() if size is None else indices
        if population is None:
            return indices
        if population.ndim == 1 and size == ():  # `take` would give an element.
            return population[indices, ...].copy()
        return population.take(indices, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if not isinstance(x, np.ndarray) or _is_short(x):  # The time of a list goes into Python's own item access.
            super().shuffle(x, axis)
        elif not x.flags.writeable:
            raise ArgumentError("shuffle: the array is read-only")
        else:
            x[...] = orders.shuffled(self._bits.take(), x, normalize_axis_index(axis, x.ndim))

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if isinstance(x, int | np.integer):
            if x < _SHORT:
                return super().permutation(x)
            return orders.order_of(self._bits.take(), x).astype(np.result_type(x, np.int64), copy=False)
        array = np.asarray(x)
        if _is_short(array):
            return super().permutation(array, axis)
        return orders.shuffled(self._bits.take(), array, normalize_axis_index(axis, array.ndim))

    def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
        array = np.asarray(x)
        if out is not None and not isinstance(out, np.ndarray):
            raise ArgumentTypeError(f"permuted: out is {out!r:.100}, but must be a NumPy array")
        if out is not None and out.shape != array.shape:
            raise ArgumentError(f"permuted: out has shape {out.shape}, but must have that of x, {array.shape}")
        if axis is None:
            result = orders.shuffled(self._bits.take(), array.reshape(-1), 0).reshape(array.shape)
        else:
            result = orders.shuffled_apart(self._bits.take(), array, normalize_axis_index(axis, array.ndim))
        if out is None:
            return result
        np.copyto(out, result, "safe")
        return out


def _choose(front: Any, count: int, weights: Any, **keywords: Any) -> Any:
    if weights is None:  # This share is quicker than the one on which the seeded draws of `np.random.choice` rest.
        return front._npi_choice_below(count, dense_share=3, **keywords)
    return SAMPLERS["choice"](front, count, p=weights, **keywords)


for _name in SAMPLERS.keys() - vars(Generator).keys() - {"randint"}:
    if _method := method_for(_name):
        setattr(Generator, _name, _method)


def default_rng(seed: Any = None) -> Generator:
    """A `numpy.random.Generator` that draws with mxsample's samplers, and has a state of its own.

    `seed` is what `numpy.random.default_rng` takes. One of our generators is returned as it is, and one of NumPy's is
    drawn from to seed ours. The draws are not those that NumPy makes from the same seed.
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, np.random.Generator | np.random.BitGenerator | np.random.RandomState):
        return Generator(np.random.default_rng(seed).bit_generator)
    return Generator(PCG64(seed))
