"""A HybridBlock as a Symbol: to infer its shapes, to export it, and to run code that was written for symbols."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mxsample import symbol as sym
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.registry import get_op
from mxsample.ndarray import NDArray
from mxsample.ndarray.trees import flatten, leaves_of, unflatten
from mxsample.symbol import Symbol
from mxsample.symbol.jit.function import jit
from mxsample.symbol.nodes import in_order_of_creation

if TYPE_CHECKING:
    from mxsample.gluon.hybrid import HybridBlock

MISMATCHES = (MXNetError, AttributeError, TypeError, ValueError)
"""What code that needs arrays may raise when it gets symbols, and the other way round."""


def with_leaves(function: Callable[[Any], Any], tree: Any, kind: type) -> Any:
    """The tree with `function` of each of those leaves in its place."""
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return unflatten(structure, [function(leaf) if isinstance(leaf, kind) else leaf for leaf in leaves])


def like(array: NDArray, symbol: Symbol) -> Symbol:
    """The symbol as one that behaves as this array does."""
    return symbol.as_np_ndarray() if array._has_scalars else symbol


def evaluated(symbol: Symbol, example: NDArray, arrays: dict[str, NDArray]) -> list[NDArray]:
    """The outputs, of the class of `example`. Autograd and `mx.jit` see through the call."""
    function: Any = jit(like(example, symbol))
    return function(**arrays)


def _input_names(count: int) -> list[str]:
    return ["data"] if count == 1 else [f"data{index}" for index in range(count)]


class BlockGraph:
    """What a block's `hybrid_forward` makes of a variable for each array among its arguments."""

    def __init__(self, block: HybridBlock, args: Any, kwargs: dict[str, Any]) -> None:
        arrays = leaves_of((args, kwargs), NDArray)
        self.inputs = dict(zip(_input_names(len(arrays)), arrays, strict=True))
        variables = map(sym.var, self.inputs)
        args, kwargs = with_leaves(lambda array: like(array, next(variables)), (args, kwargs), NDArray)
        self.returned = block._run_plainly(*args, **kwargs)
        self.symbol = sym.Group([output.as_nd_ndarray() for output in leaves_of(self.returned, Symbol)])
        self.params = block.collect_params()

    def check_names(self) -> None:
        """Variables are told apart by name, and a block and its copy have the same ones."""
        for name, param in self.params.items():
            if name != param.var().name:
                raise ArgumentError(f"two parameters are named {param.var().name!r}")

    def infer_shapes(self) -> None:
        """Fill in the unknown lengths of the block's parameters."""
        names = self.symbol.list_arguments() + self.symbol.list_auxiliary_states()
        arguments, _, states = self.symbol.infer_shape_partial(
            **{k: x.shape for k, x in self.inputs.items() if k in names}
        )
        for name, shape in zip(names, itertools.chain(arguments or (), states or ()), strict=True):
            if name in self.params:
                self.params[name].shape = shape or None

    def evaluate(self) -> Any:
        """What `hybrid_forward` returned, with an array for each symbol, or a list for one of several outputs."""
        self.check_names()
        self.infer_shapes()
        arrays = self.inputs | {
            name: self.params[name].data() for name in self.symbol.list_inputs() if name in self.params
        }
        outputs = iter(evaluated(self.symbol, next(iter(arrays.values())), arrays))
        return with_leaves(
            lambda symbol: next(outputs) if len(symbol) == 1 else [next(outputs) for _ in symbol], self.returned, Symbol
        )


_KEEP_AXIS, _DROP_AXIS, _KEEP_THE_REST = -2, -3, -4


def portable(graph: Symbol) -> Symbol:
    """The graph with slices, which MXNet has, in the place of our operator for indexing by integers and slices."""
    copies: dict[Entry, Entry] = {}
    for node in in_order_of_creation(graph._entries):
        inputs = [copies[entry] for entry in node.inputs]
        index = node.params.index if node.op is get_op("_index") else ()
        if index and all(item.__class__ in (int, tuple) for item in index):
            spans = [item if isinstance(item, tuple) else (item, item + 1 or None, None) for item in index]
            part = Symbol._front.slice(Symbol(inputs), *zip(*spans, strict=True), name=f"{node.name}_slice")
            codes = [_KEEP_AXIS if isinstance(item, tuple) else _DROP_AXIS for item in index]
            (copies[node.output],) = Symbol._front._npx_reshape(part, (*codes, _KEEP_THE_REST), name=node.name)._entries
        else:
            copy = Node(node.op, node.params, inputs, name=node.name, attrs=node.attrs)
            copies.update(zip(node.outputs, copy.outputs, strict=True))
    return Symbol([copies[entry] for entry in graph._entries])


def exported(block: HybridBlock, args: Any, kwargs: dict[str, Any]) -> tuple[Symbol, dict[str, NDArray]]:
    """A block's graph, and the array for each of its variables that is not an input."""
    params = {name: param for name, param in block.collect_params().items() if param._data}
    if block.hybrid_forward is not None:
        try:  # Symbols give the very graph that MXNet would, with no shape fixed in it.
            graph = BlockGraph(block, args, kwargs)
            graph.check_names()
            return graph.symbol, {name: param.data() for name, param in params.items()}
        except MISMATCHES:
            pass
    trace = jit(lambda *args, **kwargs: block._run_traced(*args, **kwargs).output).trace(*args, **kwargs)
    names = {id(param.data()): name for name, param in params.items()}
    inputs = dict(zip(trace.argument_names, _input_names(len(trace.argument_names)), strict=True))
    renamed, arrays = {old: sym.var(new) for old, new in inputs.items() if old in trace.arrays}, {}
    for old, array in trace.arrays.items():
        if old not in inputs:
            name = names.get(id(array), f"constant_{old}")
            renamed[old], arrays[name] = sym.var(name, shape=array.shape, dtype=array.dtype), array
    return trace.symbol.as_nd_ndarray()(name=None, **renamed), arrays
