"""One call of a sampler, computed block by block."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from mxsample.distributed.blocks import (
    block_sizes,
    current_modes,
    cut_rows,
    in_modes,
    keys_or_ticket,
    map_blocks,
    on_host,
)
from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import UINT32
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.params import SHAPE, Param
from mxsample.engine.spec import Shape
from mxsample.ndarray.base import ArrayBase, is_array_like
from mxsample.ndarray.trees import as_list

_SAMPLER_MODULES = ("ndarray.random", "numpy.random", "numpy_extension.random", "ndarray.op")
_SHAPE = Param("shape", SHAPE, None)
_LARGEST_TRIED_ROW_BYTES = 1 << 16

# For the samplers whose names end so: how many of an argument's last axes belong to one draw, and not to the batch.
# An argument is given by its position or by its keyword. Every other argument has none.
_WHOLE = 64
_EVENT_AXES: dict[str, dict[int | str, int]] = {
    "categorical": {0: 1, "data": 1, "logits": 1, "bitmask": 1},
    "choice": {0: _WHOLE, "a": _WHOLE, "p": _WHOLE},
    "dirichlet": {0: 1, "alpha": 1},
    "gumbel_softmax": {0: 1, "logits": 1},
    "multinomial": {1: 1, "p": 1, "pvals": 1},
    "multivariate_hypergeometric": {0: 1, "colors": 1},
    "multivariate_normal": {0: 1, "mean": 1, 1: 2, "cov": 2},
    "resample": {0: 1, "weights": 1, "logits": 1},
    "verify_draft": {0: 1, "draft": 1, 1: 2, "data": 2, "logits": 2, "draft_probs": 2, "bitmask": 2},
}
# NumPy's `size` is the whole batch, except that these put it in front of the parameters' batch.
_SIZE_IN_FRONT = ("multivariate_normal", "normal_n", "uniform_n")


@dataclass(frozen=True)
class _Draw:
    """One call of a sampler, of which it computes any block of rows."""

    sampler: Any
    """The function, or its (module, name): a worker has its own copy of ours."""
    shared: dict[int | str, Any]
    cut: tuple[int | str, ...]
    """The arguments that have a value for each row. Their blocks come with each task."""
    lists: frozenset[int | str]
    """The arguments that were lists, whose dtype is the sampler's to choose."""
    shape_name: str
    shape: Shape | None
    shape_has_rows: bool
    modes: tuple[bool, bool]

    def __call__(self, start: int, stop: int, *blocks: np.ndarray) -> list[np.ndarray]:
        given = self.shared | dict(zip(self.cut, blocks, strict=True))
        given |= {name: given[name].tolist() for name in self.lists if given[name].size}
        if "key" in self.shared:
            given["key"] = np.array([*given["key"], start % 2**32, start >> 32], UINT32)
        positional = [given.pop(index) for index in range(sum(isinstance(name, int) for name in given))]
        if self.shape is not None:
            shape = (stop - start, *self.shape[1:]) if self.shape_has_rows else self.shape
            if self.shape_name == "*":
                positional += shape
            else:
                given[self.shape_name] = shape
        sampler = self.sampler
        if isinstance(sampler, tuple):
            sampler = getattr(importlib.import_module(sampler[0]), sampler[1])
        with in_modes(*self.modes):
            result = sampler(*positional, **{str(name): value for name, value in given.items()})
        outputs = as_list(result)
        for output in outputs:
            if not isinstance(output, ArrayBase):
                raise ArgumentTypeError(f"sample: the sampler must return arrays, but returns {output!r:.100}")
            if output._spec.shape[:1] != (stop - start,):
                raise ArgumentError(f"a block of {stop - start} rows has shape {output._spec.shape}: pass shape=")
        return [backend_of(output._spec.ctx).to_host(output._data) for output in outputs]


def _by_reference(sampler: Callable[..., Any], name: str) -> Any:
    for module in (f"mxsample.{suffix}" for suffix in _SAMPLER_MODULES):
        if getattr(importlib.import_module(module), name, None) is sampler:
            return module, name
    return sampler


def _shape_name(sampler: Callable[..., Any]) -> str:
    """The keyword by which a sampler takes its shape, or "*" if it is spread over positions, as in `randn(2, 3)`."""
    parameters = inspect.signature(sampler).parameters
    name = next((name for name in ("size", "batch_shape", "shape") if name in parameters), "shape")
    return "*" if name in parameters and parameters[name].kind is inspect.Parameter.VAR_POSITIONAL else name


def _batch_shapes(sampler_name: str, arrays: Mapping[int | str, Any]) -> dict[int | str, Shape]:
    if sampler_name.endswith("multinomial") and not arrays.keys() & _EVENT_AXES["multinomial"].keys():
        sampler_name = "categorical"
    event_axes = next((axes for name, axes in _EVENT_AXES.items() if sampler_name.endswith(name)), {})
    return {name: array.shape[: max(array.ndim - event_axes.get(name, 0), 0)] for name, array in arrays.items()}


def sample(
    sampler: Callable[..., Any], *params: Any, shape: Any = None, chunks: Any = None, key: Any = None, **kwargs: Any
) -> Any:
    """A lazy Dask array that equals `sampler(*params, shape=shape, key=key, **kwargs)` bit for bit.

    It is cut along its first axis, into blocks of `chunks` rows or of the sizes that `chunks` lists. `shape` is the
    `size` of NumPy's samplers. Parameters and a batch of keys may be Dask arrays; one that all rows share is computed
    at once. Without a key, the call takes its turn from the generator now. A sampler with several results gives a list.
    """
    if not callable(sampler) or "out" in kwargs:
        raise ArgumentTypeError("sample: pass a sampler such as nd.random.normal, then its parameters, but no out=")
    name, shape_name = getattr(sampler, "__name__", ""), _shape_name(sampler)
    shape = _SHAPE.parse(kwargs.pop(shape_name, shape))
    given: dict[int | str, Any] = {**dict(enumerate(params)), **kwargs}  # type: ignore[dict-item]
    arrays = {
        label: on_host(label, value)
        for label, value in given.items()
        if isinstance(value, da.Array) or is_array_like(value)
    }

    batches = _batch_shapes(name, arrays)
    batch_ndim = max(map(len, batches.values()), default=0)
    shape_has_rows = bool(shape) and (shape_name != "shape" or not batch_ndim)
    if shape_has_rows:
        batch_ndim = -1 if name.endswith(_SIZE_IN_FRONT) else len(shape)
    elif not batch_ndim:
        raise ArgumentError("sample: the result has no first axis to cut: pass shape=, or a batch of parameters")
    lengths = {label: batch[0] for label, batch in batches.items() if len(batch) == batch_ndim and batch[0] != 1}
    rows = shape[0] if shape_has_rows else next(iter(lengths.values()), 1)
    if rows == 1:
        lengths |= {label: 1 for label, batch in batches.items() if len(batch) == batch_ndim and batch[0] == 1}
    arrays["key"] = keys_or_ticket(key)
    if arrays["key"].ndim == 2:
        lengths["key"] = len(arrays["key"])
    for label, length in lengths.items():
        if length != rows:
            raise ArgumentError(f"sample: argument {label!r} has {length} rows, but the result has {rows}")

    shared = {
        label: np.asarray(arrays[label]) if label in arrays else given[label]
        for label in [*given, "key"]
        if label not in lengths
    }
    lists = frozenset(label for label in arrays if isinstance(given.get(label), list | tuple | range))
    draw = _Draw(
        _by_reference(sampler, name), shared, (*lengths,), lists, shape_name, shape, shape_has_rows, current_modes()
    )

    # A block of no rows needs none of the data, yet tells the dtypes and the other axes, and brings refusals forward.
    cut = [arrays[label] for label in lengths]
    empty = draw(0, 0, *(np.empty((0, *array.shape[1:]), array.dtype) for array in cut))
    row_bytes = sum(output.itemsize * int(np.prod(output.shape[1:])) for output in empty)
    if not cut and rows > 1 and row_bytes <= _LARGEST_TRIED_ROW_BYTES:
        draw(0, 2)  # It takes two rows for a sampler to see that they depend on each other.
    sizes = block_sizes(chunks, rows, cut, row_bytes)
    outputs = [((sizes, *output.shape[1:]), output.dtype) for output in empty]
    results = map_blocks(draw, sizes, [cut_rows(array, sizes) for array in cut], outputs)
    return results[0] if len(results) == 1 else results
