"""Contexts, random inputs and reference computations for tests. Randomness comes from `numpy.random.seed`."""

import contextlib
import functools
import os
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np

from mxsample.engine.context import Context, current_context
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.gpu.backend import num_gpus
from mxsample.ndarray import NDArray, array
from mxsample.test_utils.comparison import to_numpy


def default_context() -> Context:
    return current_context()


def set_default_context(ctx: Context) -> None:
    """Make `ctx` this thread's context, until the end of the `with` block of a context if one is open."""
    Context.default_ctx = ctx


default_device, set_default_device = default_context, set_default_context


def default_dtype() -> type[np.float32]:
    return np.float32


def list_gpus() -> range:
    return range(num_gpus())


def rand_shape_nd(num_dim: int, dim: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    """A shape whose sizes are at most `dim`."""
    return _shape_within([dim] * num_dim, allow_zero_size)


def rand_shape_2d(dim0: int = 10, dim1: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    return _shape_within([dim0, dim1], allow_zero_size)


def rand_shape_3d(dim0: int = 10, dim1: int = 10, dim2: int = 10, allow_zero_size: bool = False) -> tuple[int, ...]:
    return _shape_within([dim0, dim1, dim2], allow_zero_size)


def _shape_within(limits: Sequence[int], allow_zero_size: bool) -> tuple[int, ...]:
    return tuple(np.random.randint(0 if allow_zero_size else 1, limit + 1) for limit in limits)


def rand_coord_2d(x_low: int, x_high: int, y_low: int, y_high: int) -> tuple[int, int]:
    return np.random.randint(x_low, x_high), np.random.randint(y_low, y_high)


def random_arrays(*shapes: Sequence[int]) -> Any:
    """A NumPy array of standard normal float32s, or a list of them for several shapes."""
    arrays = [np.random.standard_normal(shape).astype(np.float32) for shape in shapes]
    return arrays[0] if len(arrays) == 1 else arrays


def random_uniform_arrays(
    *shapes: Sequence[int], low: float = 0.0, high: float = 1.0, dtype: Any = np.float32
) -> list[np.ndarray]:
    return [np.random.uniform(low, high, shape).astype(dtype) for shape in shapes]


def random_sample(population: Sequence[Any], k: int) -> list[Any]:
    """`k` distinct members, in random order."""
    return random.sample(list(population), k)


def rand_ndarray(
    shape: Sequence[int],
    stype: str = "default",
    density: float | None = None,
    dtype: Any = None,
    modifier_func: Any = None,
    shuffle_csr_indices: bool = False,
    distribution: str | None = None,
    ctx: Context | None = None,
) -> NDArray:
    """An NDArray of standard normal values. The other options are for sparse arrays, and do nothing to a dense one."""
    if stype != "default":
        raise UnsupportedError(f"stype is {stype!r}, but sparse arrays are not supported")
    return array(random_arrays(shape), ctx=ctx, dtype=dtype)


def np_reduce(dat: np.ndarray, axis: Any, keepdims: bool, numpy_reduce_func: Callable[..., Any]) -> np.ndarray:
    """Reduce over several axes, or None for all, with a function that takes one."""
    axes = range(dat.ndim) if axis is None else sorted(int(each) % dat.ndim for each in np.atleast_1d(axis))
    for each in reversed(axes):
        dat = numpy_reduce_func(dat, axis=each)
    return np.expand_dims(dat, tuple(axes)) if keepdims else dat


def collapse_sum_like(a: Any, shape: Sequence[int]) -> np.ndarray:
    """Sum `a` over the axes along which `shape` broadcasts to it: the gradient of that broadcast."""
    a = to_numpy(a)
    padded = (1,) * (a.ndim - len(shape)) + tuple(shape)
    return a.sum(axis=tuple(axis for axis, size in enumerate(padded) if size != a.shape[axis])).reshape(shape)


def assign_each(the_input: Any, function: Callable[[Any], Any] | None) -> np.ndarray:
    """`function` of each element."""
    return np.array(the_input) if function is None else np.vectorize(function, [float])(the_input)


def assign_each2(input1: Any, input2: Any, function: Callable[[Any, Any], Any] | None) -> np.ndarray:
    """`function` of each pair of elements."""
    return np.array(input1) if function is None else np.vectorize(function, [float])(input1, input2)


def retry(n: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorate a test so that it fails only after `n` AssertionErrors in a row."""
    if n < 1:
        raise ArgumentError(f"retry: n is {n}, but must be 1 or more")

    def decorate(test: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(test)
        def retried(*args: Any, **kwargs: Any) -> Any:
            for _ in range(n - 1):
                with contextlib.suppress(AssertionError):
                    return test(*args, **kwargs)
            return test(*args, **kwargs)

        return retried

    return decorate


@contextlib.contextmanager
def environment(*args: Any) -> Iterator[None]:
    """Set environment variables, given as a name and a value or as a dict, for a block or a test. None unsets one."""
    settings = {args[0]: args[1]} if len(args) == 2 else args[0]
    with mock.patch.dict(os.environ, {name: value for name, value in settings.items() if value is not None}):
        for name in [name for name, value in settings.items() if value is None]:
            os.environ.pop(name, None)
        yield


def get_mnist(path: str = "data") -> dict[str, np.ndarray]:
    """MNIST from the four gzipped files in a folder: `train_data`, `train_label`, `test_data` and `test_label`.

    The images are float32 from 0 to 1, of shape (count, 1, 28, 28). Nothing is downloaded.
    """
    from mxsample.gluon.data.vision.datasets import read_mnist  # Only this function needs Gluon.

    arrays: dict[str, np.ndarray] = {}
    for part in ("train", "test"):
        images, labels = read_mnist(path, train=part == "train")
        arrays |= {f"{part}_data": images[:, None] / np.float32(255), f"{part}_label": labels.astype(np.int8)}
    return arrays
