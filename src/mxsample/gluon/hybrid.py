"""HybridBlock: a block that `hybridize()` compiles with `mx.jit`, and that can be exported as a graph."""

import itertools
from collections.abc import Callable
from typing import Any

from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.gluon.block import Block
from mxsample.gluon.parameter import array_class
from mxsample.ndarray import NDArray
from mxsample.ops.random.front import Front
from mxsample.symbol import Symbol


def ops_of(array: Any) -> Front:
    """The operators, as functions that return what `array` is: an NDArray, an `mx.np` array or a Symbol."""
    return getattr(array, "_front", None) or array_class()._front


def leaves(value: Any) -> list[Any]:
    """The items of nested lists and tuples."""
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list | tuple) else [value]


def map_arrays(function: Callable[[NDArray], Any], value: Any) -> Any:
    """Nested lists and tuples, with `function` of each array in its place."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map_arrays(function, item) for item in value)
    return function(value) if isinstance(value, NDArray) else value


def is_symbolic(args: tuple[Any, ...]) -> bool:
    if args and isinstance(args[0], NDArray):
        return False
    return any(isinstance(leaf, Symbol) for leaf in leaves(args))


class HybridBlock(Block):
    """A subclass defines `forward(x)` as in MXNet 2.0, or `hybrid_forward(F, x, **its_parameters)` as in 1.x.

    `F` is `mx.nd`, or `mx.sym` if the block is called with symbols.
    """

    _active = False
    hybrid_forward: Any = None

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """From now on run the block as one compiled graph, or no longer. MXNet's options are accepted, and ignored."""
        self._active = active
        super().hybridize(active, **kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._reg_params and not is_symbolic(args):
            self._prepare(args)
        return self.forward(*args, **kwargs)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if self.hybrid_forward is None:
            raise NotImplementedError(f"{type(self).__name__} must define forward or hybrid_forward")
        if is_symbolic(args):
            with self.name_scope():
                return self.hybrid_forward(sym, *args, **kwargs, **{k: p.var() for k, p in self._reg_params.items()})
        for name, param in self._reg_params.items():
            if not param._data:
                self._prepare(args)
            kwargs[name] = param.data()
        return self.hybrid_forward(nd, *args, **kwargs)

    def _as_graph(self, args: tuple[Any, ...]) -> tuple[Symbol, dict[str, NDArray]]:
        """`hybrid_forward` of a variable for each array, and the arrays by the names that MXNet gives those."""
        arrays = [leaf for leaf in leaves(args) if isinstance(leaf, NDArray)]
        names = ["data"] if len(arrays) == 1 else [f"data{index}" for index in range(len(arrays))]
        unused = iter(names)

        def variable(array: NDArray) -> Symbol:
            symbol = sym.var(next(unused))
            return symbol.as_np_ndarray() if array._has_scalars else symbol

        outputs = leaves(HybridBlock.forward(self, *map_arrays(variable, args)))
        return sym.Group([output.as_nd_ndarray() for output in outputs]), dict(zip(names, arrays, strict=True))

    def infer_shape(self, *args: Any) -> None:
        """Infer the parameters' shapes from the graph of `hybrid_forward`. A block with `forward` must define this."""
        if self.hybrid_forward is None:
            return
        graph, inputs = self._as_graph(args)
        names = graph.list_arguments() + graph.list_auxiliary_states()
        arguments, _, states = graph.infer_shape_partial(**{k: x.shape for k, x in inputs.items() if k in names})
        inferred = dict(zip(names, itertools.chain(arguments or (), states or ()), strict=True))
        for name, param in self.collect_params().items():
            param.shape = inferred.get(name) or None
