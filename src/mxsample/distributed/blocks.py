"""Cutting arguments into blocks of rows, and gathering a task's results over them into Dask arrays."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dask.array as da
import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.context import HOST
from mxsample.engine.dtypes import UINT32
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.generator import generator
from mxsample.ndarray import NDArray, modes
from mxsample.ndarray.base import as_array

Task = Callable[..., list[np.ndarray]]


def cut_rows(array: Any, sizes: tuple[int, ...]) -> Any:
    """A Dask array of `array`, cut only along its first axis."""
    chunks = (sizes, *array.shape[1:])
    return array.rechunk(chunks) if isinstance(array, da.Array) else da.from_array(array, chunks)


def block_sizes(chunks: Any, rows: int, arrays: Sequence[Any], row_bytes: int) -> tuple[int, ...]:
    if chunks is None:
        chunks = next((array.chunks[0] for array in arrays if isinstance(array, da.Array)), "auto")
    with contextlib.suppress(TypeError, ValueError, ZeroDivisionError):
        sizes = da.core.normalize_chunks((chunks, -1), (rows, max(row_bytes, 1)), dtype=np.uint8)[0]
        if sum(sizes) == rows and all(size == int(size) >= 0 for size in sizes):
            return tuple(map(int, sizes))
    raise ArgumentError(f"chunks is {chunks!r:.100}, but must be the rows in a block, or sizes that add up to {rows}")


def on_host(name: int | str, value: Any) -> Any:
    """A Dask array as it is, and a snapshot of any other as a NumPy array."""
    if not isinstance(value, da.Array):
        array = as_array(NDArray, value, HOST, f"argument {name!r}", exact=True)
        return np.array(backend_of(array._spec.ctx).to_host(array._data))
    if np.isnan(value.shape).any():
        raise ArgumentError(f"argument {name!r} has an unknown shape: call its compute_chunk_sizes() first")
    return value


def keys_or_ticket(key: Any) -> Any:
    """The caller's key, or else the one that an unkeyed call would now take from the generator."""
    keys = np.array(divmod(generator.take(), 2**32)[::-1], UINT32) if key is None else on_host("key", key)
    if keys.dtype != UINT32 or keys.ndim > 2 or keys.shape[-1:] != (2,):
        raise ArgumentError(f"key is {keys.dtype}{list(keys.shape)}, but must come from mx.random.key or split")
    return keys


def _run_block(task: Task, bounds: np.ndarray, *blocks: np.ndarray) -> list[np.ndarray]:
    start, stop = map(int, bounds[0])
    try:
        return task(start, stop, *blocks)
    except MXNetError as error:
        error.args = (f"in the block from row {start}: {error}",)
        raise


def _pick(outputs: list[np.ndarray], index: int) -> np.ndarray:
    return outputs[index]


def map_blocks(
    task: Task,
    sizes: tuple[int, ...],
    arrays: Sequence[Any],
    outputs: Sequence[tuple[tuple[Any, ...], Any]],
) -> list[Any]:
    """For each (chunks, dtype) in `outputs`, a Dask array of that result of `task(start, stop, *blocks)`."""
    starts = [0, *itertools.accumulate(sizes)]
    arguments: list[Any] = []
    for array in [cut_rows(np.array(list(itertools.pairwise(starts))), (1,) * len(sizes)), *arrays]:
        arguments += [array, ("row", *(f"{len(arguments)}.{axis}" for axis in range(1, array.ndim)))]
    results = da.blockwise(
        functools.partial(_run_block, task),
        ("row",),
        *arguments,
        align_arrays=False,
        concatenate=True,
        meta=np.empty(0, object),
        token="mxsample",
    )
    return [
        results.map_blocks(
            _pick, index, chunks=chunks, new_axis=range(1, len(chunks)), meta=np.empty((0,) * len(chunks), dtype)
        )
        for index, (chunks, dtype) in enumerate(outputs)
    ]


@contextlib.contextmanager
def in_modes(shape: bool, dtype: bool) -> Iterator[None]:
    with modes.np_shape(shape), modes.np_default_dtype(dtype):
        yield


def current_modes() -> tuple[bool, bool]:
    """What `in_modes` needs to make a worker infer shapes and dtypes as this thread does."""
    return modes.is_np_shape(), modes.is_np_default_dtype()
