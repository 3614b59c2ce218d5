"""HybridBlock: a block that `hybridize()` compiles with `mx.jit`, and that can be exported as a graph."""

import itertools
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.engine.errors import MXNetError
from mxsample.gluon.block import Block
from mxsample.gluon.parameter import array_class
from mxsample.gluon.parameter_dict import save_arrays
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.files import PathLike
from mxsample.ndarray.tracing import is_tracing
from mxsample.ndarray.trees import flatten, unflatten
from mxsample.ops.random.front import Front
from mxsample.symbol import Symbol
from mxsample.symbol.jit.function import jit
from mxsample.symbol.jit.handles import ValuesNeededError, is_stand_in


def ops_of(array: Any) -> Front:
    """The operators, as functions that return what `array` is: an NDArray, an `mx.np` array or a Symbol."""
    return getattr(array, "_front", None) or array_class()._front


def leaves_of(tree: Any, kind: type) -> list[Any]:
    """What is of one class among nested lists, tuples and dicts."""
    leaves: list[Any] = []
    flatten(tree, leaves)
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def _mapped(function: Callable[[Any], Any], tree: Any, kind: type) -> Any:
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    return unflatten(structure, [function(leaf) if isinstance(leaf, kind) else leaf for leaf in leaves])


def _is_symbolic(args: tuple[Any, ...]) -> bool:
    return not (args and isinstance(args[0], NDArray)) and bool(leaves_of(args, Symbol))


def _input_names(count: int) -> list[str]:
    return ["data"] if count == 1 else [f"data{index}" for index in range(count)]


class _Input:
    """What `export` needs to know of an array that the block was called with."""

    def __init__(self, array: NDArray) -> None:
        self.cls: Any = array._front.array_class
        self.shape, self.ctx, self.dtype = array.shape, array.context, array.dtype

    def zeros(self) -> NDArray:
        return self.cls._front._zeros(self.shape, self.ctx, self.dtype)


class _WithAttributes(NamedTuple):
    """A traced call's output, and the arrays that it put in attributes of blocks, as (block, name, value)."""

    output: Any
    attributes: list[tuple[Block, str, Any]]


class HybridBlock(Block):
    """A subclass defines `forward(x)` as in MXNet 2.0, or `hybrid_forward(F, x, **its_parameters)` as in 1.x.

    `F` is `mx.nd`, or `mx.sym` if the block is called with symbols.
    """

    hybrid_forward: Any = None
    _active = False
    _compiled: Callable[..., Any] | None = None
    _example: Any = None
    """The arguments of a call since `hybridize`, with an _Input for each array."""

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """From now on run the block as one compiled graph, or no longer. MXNet's options are accepted, and ignored."""
        self._active, self._compiled = active, None
        super().hybridize(active, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": None}

    # Calling. In 1.x what is compiled is `hybrid_forward`, so that a subclass's `forward` may read values around it.

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._reg_params and not _is_symbolic(args):
            self._prepare(args)
        if self._active and self.hybrid_forward is None:
            return self._run_compiled(args, kwargs)
        return self.forward(*args, **kwargs)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.hybrid_forward is None:
            raise NotImplementedError(f"{type(self).__name__} must define forward or hybrid_forward")
        return self._run_compiled(args, kwargs) if self._active else self._run_plainly(*args, **kwargs)

    def _run_plainly(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.hybrid_forward is None:
            return self.forward(*args, **kwargs)
        if _is_symbolic(args):
            with self.name_scope():
                return self.hybrid_forward(sym, *args, **kwargs, **{k: p.var() for k, p in self._reg_params.items()})
        for name, param in self._reg_params.items():
            if not param._data:
                self._prepare(args)
            kwargs[name] = param.data()
        return self.hybrid_forward(nd, *args, **kwargs)

    def _run_compiled(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _is_symbolic(args):
            return self._run_plainly(*args, **kwargs)
        if self._compiled is None:
            self._example = _mapped(_Input, (args, kwargs), NDArray)
            self._compiled = jit(self._traced)
            # Initializers draw between the layers' own draws, as they do in a block that is not hybridized.
            if any(param._deferred for param in self._collect_params_with_prefix().values()):
                return self._run_plainly(*args, **kwargs)
        if is_tracing():
            return self._run_plainly(*args, **kwargs)
        try:
            result = self._compiled(*args, **kwargs)
        except ValuesNeededError:
            warnings.warn(f"{type(self).__name__} needs the values of arrays, so it cannot be compiled", stacklevel=5)
            self._compiled = self._run_plainly
            return self._run_plainly(*args, **kwargs)
        if result.__class__ is not _WithAttributes:
            return result
        for block, name, value in result.attributes:
            vars(block)[name] = value
        return result.output

    def _traced(self, /, *args: Any, **kwargs: Any) -> Any:
        """Arrays that the code keeps in attributes become results too, so that each call can set those afresh."""
        before = {block: vars(block).copy() for _, block in self._blocks()}
        output, attributes = self._run_plainly(*args, **kwargs), []
        for block, old in before.items():
            for name, value in vars(block).copy().items():
                if value is not old.get(name) and any(map(is_stand_in, leaves_of(value, NDArray))):
                    attributes.append((block, name, vars(block).pop(name)))
                    vars(block).update({name: old[name]} if name in old else {})
        return _WithAttributes(output, attributes) if attributes else output

    # Graphs

    def _as_graph(self, args: Any, kwargs: dict[str, Any]) -> tuple[Symbol, dict[str, NDArray]]:
        """`hybrid_forward` of a variable for each array, and the arrays by the names of their variables."""
        arrays = leaves_of((args, kwargs), NDArray)
        names = _input_names(len(arrays))
        variables = map(sym.var, names)
        args, kwargs = _mapped(
            lambda array: next(variables).as_np_ndarray() if array._has_scalars else next(variables),
            (args, kwargs),
            NDArray,
        )
        outputs = leaves_of(self._run_plainly(*args, **kwargs), Symbol)
        return sym.Group([output.as_nd_ndarray() for output in outputs]), dict(zip(names, arrays, strict=True))

    def infer_shape(self, *args: Any) -> None:
        """Infer the parameters' shapes from the graph of `hybrid_forward`. A block with `forward` must define this."""
        if self.hybrid_forward is None:
            return
        graph, inputs = self._as_graph(args, {})
        names = graph.list_arguments() + graph.list_auxiliary_states()
        arguments, _, states = graph.infer_shape_partial(**{k: x.shape for k, x in inputs.items() if k in names})
        inferred = dict(zip(names, itertools.chain(arguments or (), states or ()), strict=True))
        for name, param in self.collect_params().items():
            param.shape = inferred.get(name) or None

    def _exported(self) -> tuple[Symbol, dict[str, NDArray]]:
        """The graph for prediction, and the array for each of its variables that is not an input."""
        args, kwargs = _mapped(_Input.zeros, self._example, _Input)
        params = {name: param for name, param in self.collect_params().items() if param._data}
        if self.hybrid_forward is not None and all(name == param.var().name for name, param in params.items()):
            try:  # Symbols give the very graph that MXNet would, with no shape fixed in it.
                return self._as_graph(args, kwargs)[0], {name: param.data() for name, param in params.items()}
            except (MXNetError, AttributeError, TypeError):
                pass  # The code needs what only arrays have.
        trace = jit(lambda *args, **kwargs: _without_attributes(self._traced(*args, **kwargs))).trace(*args, **kwargs)
        variables = {id(param.data()): (name, param.shape) for name, param in params.items()}
        inputs = dict(zip(trace.argument_names, _input_names(len(trace.argument_names)), strict=True))
        renamed, arrays = {old: sym.var(new) for old, new in inputs.items() if old in trace.arrays}, {}
        for old, array in trace.arrays.items():
            if old not in inputs:
                name, shape = variables.get(id(array), (f"constant_{old}", array.shape))
                renamed[old], arrays[name] = sym.var(name, shape=shape, dtype=array.dtype), array
        return trace.symbol.as_nd_ndarray()(name=None, **renamed), arrays

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Save the graph as `path-symbol.json` and its parameters as `path-0000.params`, and return those names.

        The inputs are named "data", or if there are several "data0", "data1" and so on. `SymbolBlock.imports` loads it.
        """
        if self._example is None:
            raise MXNetError("export: call hybridize(), and then the block itself, so that its inputs are known")
        with autograd.predict_mode():
            graph, arrays = self._exported()
        roles = dict.fromkeys(graph.list_arguments(), "arg") | dict.fromkeys(graph.list_auxiliary_states(), "aux")
        files = f"{os.fspath(path)}-symbol.json", f"{os.fspath(path)}-{epoch:04d}.params"
        save_arrays(files[1], {f"{roles[name]}:{name}": array for name, array in arrays.items() if name in roles})
        graph.save(files[0])
        return files


def _without_attributes(result: Any) -> Any:
    return result.output if isinstance(result, _WithAttributes) else result
