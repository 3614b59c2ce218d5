"""A graph, run on each block of rows."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample import random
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
from mxsample.engine.context import HOST, Context
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.params import COUNT, Param, Params
from mxsample.engine.spec import Shape
from mxsample.ndarray import NDArray
from mxsample.ndarray.base import as_array, wrap
from mxsample.symbol import random as symbolic_random
from mxsample.symbol import var
from mxsample.symbol.nodes import in_order_of_creation
from mxsample.symbol.symbol import Symbol

_BLOCK_KEY = "__block_key__"
_ROWS = Param("rows", COUNT, None)


def _with_keys(symbol: Symbol) -> Symbol:
    """A copy of the graph in which each draw that had no key has one of its own, derived from one new variable."""
    block_key, ranks = var(_BLOCK_KEY), itertools.count()
    copies: dict[Node, Node] = {}
    for node in in_order_of_creation(symbol._entries):
        inputs = [Entry(copies[source], slot) for source, slot in node.inputs]
        params, attrs = node.params, dict(node.attrs or {})
        if node.op is not None and node.op.is_random and not params.keyed:
            inputs += symbolic_random.fold_in(block_key, next(ranks), name=f"{node.name}_key")._entries
            params, attrs = Params(**{**vars(params), "keyed": True}), attrs | {"keyed": "True"}
        copies[node] = Node(node.op, params, tuple(inputs), name=node.name, attrs=attrs)
    return Symbol([Entry(copies[node], slot) for node, slot in symbol._entries])


@dataclass(frozen=True)
class _Run:
    """A graph and its shared arguments, which it runs on any block of rows."""

    symbol: Symbol
    shared: dict[str, np.ndarray]
    cut: tuple[str, ...]
    key: np.ndarray
    ctx: Context
    is_train: bool
    modes: tuple[bool, bool]

    def __call__(self, start: int, stop: int, *blocks: np.ndarray) -> list[np.ndarray]:
        backend = backend_of(self.ctx)
        given = self.shared | dict(zip(self.cut, blocks, strict=True)) | {_BLOCK_KEY: self.key}
        # Copies, since an operator may change its input in place, and a block may be run again.
        arrays = {name: wrap(NDArray, backend.from_host(data.copy()), self.ctx) for name, data in given.items()}
        arrays[_BLOCK_KEY] = random.fold_in(arrays[_BLOCK_KEY], start)
        with in_modes(*self.modes):
            outputs = self.symbol.bind(self.ctx, arrays, grad_req="null", aux_states=arrays).forward(self.is_train)
        return [np.atleast_1d(output.asnumpy()) for output in outputs]

    def infer(self, rows: int, arrays: Sequence[Any]) -> list[tuple[Shape, Any]]:
        """The shape and the dtype of each output for a block of so many rows."""
        given = self.shared | {name: array[:rows] for name, array in zip(self.cut, arrays, strict=True)}
        if _BLOCK_KEY in self.symbol.list_inputs():
            given[_BLOCK_KEY] = self.key
        shapes = self.symbol.infer_shape(**{name: array.shape for name, array in given.items()})[1]
        dtypes = self.symbol.infer_type(**{name: array.dtype for name, array in given.items()})[1]
        if shapes is None or dtypes is None:
            raise ArgumentError("run_blocks: the arguments do not settle the shape and dtype of every output")
        return [(shape or (1,), dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]


def _arguments(name: str, group: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(group, Mapping | None):
        raise ArgumentTypeError(f"run_blocks: {name} is {group!r:.100}, but must be a dict of arrays by name")
    return {
        label: on_host(label, value if hasattr(value, "dtype") else as_array(NDArray, value, HOST, label))
        for label, value in (group or {}).items()
    }


def run_blocks(
    symbol: Symbol,
    inputs: Mapping[str, Any] | None = None,
    *,
    shared: Mapping[str, Any] | None = None,
    rows: int | None = None,
    chunks: Any = None,
    key: Any = None,
    ctx: Context = HOST,
    is_train: bool = False,
) -> list[Any]:
    """Run a graph on each block of rows, and give each output as a lazy Dask array of the blocks' results.

    `inputs` are cut along their first axis into blocks of `chunks` rows, and every block gets the whole of each array
    in `shared`. A graph without such inputs needs `rows`. Every draw of every block has its own stream. The results
    depend on `key` and `chunks`, but not on the workers. Without a key, the call takes one from the generator now.
    """
    if not isinstance(symbol, Symbol):
        raise ArgumentTypeError(f"run_blocks: symbol is {symbol!r:.100}, but must be a Symbol")
    cut, whole, rows = _arguments("inputs", inputs), _arguments("shared", shared), _ROWS.parse(rows)
    if sorted([*cut, *whole]) != sorted(symbol.list_inputs()):
        raise ArgumentError(f"run_blocks: it got {[*cut, *whole]}, but the graph takes {symbol.list_inputs()}")
    lengths = {name: array.shape[:1] for name, array in cut.items()} | ({} if rows is None else {"rows": (rows,)})
    if len(set(lengths.values())) != 1 or not min(lengths.values()) > (0,):
        raise ArgumentError(
            f"run_blocks: it needs one number of rows, above 0, from inputs or rows=, but got {lengths}"
        )
    keys = np.asarray(keys_or_ticket(key))
    if keys.ndim != 1:
        raise ArgumentError(f"run_blocks: key has shape {keys.shape}, but must be one key")

    arrays, whole = list(cut.values()), {name: np.asarray(array) for name, array in whole.items()}
    total = min(lengths.values())[0]
    sizes = block_sizes(chunks, total, arrays, sum(array.nbytes for array in arrays) // total)
    sizes = tuple(size for size in sizes if size)
    if not arrays and len(set(sizes)) > 1:
        raise ArgumentError(
            f"run_blocks: with no inputs to cut, blocks need the same size, but have {sorted(set(sizes))}"
        )
    run = _Run(_with_keys(symbol), whole, (*cut,), keys, ctx, is_train, current_modes())
    inferred = {size: run.infer(size, arrays) for size in set(sizes)}
    outputs = []
    for index, (shape, dtype) in enumerate(inferred[sizes[0]]):
        if any(each[index][0][1:] != shape[1:] for each in inferred.values()):
            raise ArgumentError(f"run_blocks: output {index} has the rows on another axis than its first")
        outputs.append(((tuple(inferred[size][index][0][0] for size in sizes), *shape[1:]), dtype))
    return map_blocks(run, sizes, [cut_rows(array, sizes) for array in arrays], outputs)
