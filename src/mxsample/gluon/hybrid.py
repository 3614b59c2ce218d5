"""HybridBlock: a block that `hybridize()` compiles with `mx.jit`."""

import contextlib
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.engine.errors import MXNetError
from mxsample.gluon.block import Block
from mxsample.gluon.graphs import MISMATCHES, BlockGraph, exported, portable, with_leaves
from mxsample.gluon.parameter import array_class
from mxsample.gluon.parameter_dict import save_arrays
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.files import PathLike
from mxsample.ndarray.tracing import is_tracing
from mxsample.ndarray.trees import leaves_of
from mxsample.ops.random.front import Front
from mxsample.symbol import Symbol
from mxsample.symbol.jit.function import jit
from mxsample.symbol.jit.handles import TracingError, is_stand_in


def ops_of(array: Any) -> Front:
    """The operators, as functions that return what `array` is: an NDArray, an `mx.np` array or a Symbol."""
    return getattr(array, "_front", None) or array_class()._front


def _is_symbolic(args: tuple[Any, ...]) -> bool:
    return not (args and isinstance(args[0], NDArray)) and bool(leaves_of(args, Symbol))


class _Input:
    """What `export` needs to know of an array that the block was called with."""

    def __init__(self, array: NDArray) -> None:
        self.cls: Any = array._front.array_class
        self.shape, self.ctx, self.dtype = array.shape, array.context, array.dtype

    def zeros(self) -> NDArray:
        return self.cls._front._zeros(self.shape, self.ctx, self.dtype)


class _Traced(NamedTuple):
    """A call's output, and the arrays that it put in attributes of blocks, as (block, name, value)."""

    output: Any
    attributes: list[tuple[Block, str, Any]]


class _WrittenForSymbolsError(MXNetError):
    """`hybrid_forward` fails with arrays, but works with the symbols that MXNet gives a hybridized block."""


class HybridBlock(Block):
    """A subclass defines `forward(x)` as in MXNet 2.0, or `hybrid_forward(F, x, **its_parameters)` as in 1.x.

    `F` is `mx.nd`, or `mx.sym` if the block is called with symbols.
    """

    hybrid_forward: Any = None
    _active = False
    _jitted_forward: Callable[..., Any] | None = None
    _example_inputs: Any = None
    """The arguments of a call since `hybridize`, with an _Input for each array."""

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """From now on run the block as one compiled graph, or no longer. MXNet's options are accepted, and ignored."""
        self._active, self._jitted_forward = active, None
        super().hybridize(active, **kwargs)

    def cast(self, dtype: DTypeLike) -> None:
        self._jitted_forward = None  # So that the next call's inputs become the example.
        super().cast(dtype)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_jitted_forward": None}

    def infer_shape(self, *args: Any) -> None:
        """Infer the parameters' shapes from the graph of `hybrid_forward`. A block with `forward` must define this."""
        if self.hybrid_forward is not None:
            BlockGraph(self, args, {}).infer_shapes()

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> tuple[str, str]:
        """Save the graph as `path-symbol.json` and its parameters as `path-0000.params`, and return those names.

        The inputs are named "data", or if there are several "data0", "data1" and so on. `SymbolBlock.imports` loads it.
        """
        if self._example_inputs is None:
            raise MXNetError("export: call hybridize(), and then the block itself, so that its inputs are known")
        with autograd.predict_mode():
            graph, arrays = exported(self, *with_leaves(_Input.zeros, self._example_inputs, _Input))
        roles = dict.fromkeys(graph.list_arguments(), "arg") | dict.fromkeys(graph.list_auxiliary_states(), "aux")
        files = f"{os.fspath(path)}-symbol.json", f"{os.fspath(path)}-{epoch:04d}.params"
        save_arrays(files[1], {f"{roles[name]}:{name}": array for name, array in arrays.items() if name in roles})
        portable(graph).save(files[0])
        return files

    # In 1.x what is compiled is `hybrid_forward`, so that a subclass's `forward` may read values around it.

    def _call_between_hooks(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self._reg_params and not _is_symbolic(args):
            self._settle_parameters(args)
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
                self._settle_parameters(args)
            kwargs[name] = param.data()
        return self.hybrid_forward(nd, *args, **kwargs)

    def _run_compiled(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _is_symbolic(args):
            return self._run_plainly(*args, **kwargs)
        if self._jitted_forward is None:
            self._example_inputs = with_leaves(_Input, (args, kwargs), NDArray)
            self._jitted_forward = jit(self._run_for_jit)
            # Initializers draw between the layers' own draws, as they do in a block that is not hybridized.
            if any(param._deferred for param in self._collect_params_with_prefix().values()) and not is_tracing():
                with contextlib.suppress(*MISMATCHES):  # The trace will meet the error again, and may get round it.
                    return self._run_plainly(*args, **kwargs)
        if is_tracing():
            return self._run_plainly(*args, **kwargs)
        try:
            result = self._jitted_forward(*args, **kwargs)
        except _WrittenForSymbolsError:
            self._jitted_forward = jit(self._run_as_graph)
            return self._jitted_forward(*args, **kwargs)
        except TracingError as error:
            warnings.warn(f"{type(self).__name__} cannot be compiled, and runs step by step ({error})", stacklevel=5)
            self._jitted_forward = self._run_plainly
            return self._run_plainly(*args, **kwargs)
        if result.__class__ is not _Traced:
            return result
        for block, name, value in result.attributes:
            vars(block)[name] = value
        return result.output

    def _run_for_jit(self, /, *args: Any, **kwargs: Any) -> Any:
        try:
            traced = self._run_traced(*args, **kwargs)
        except MISMATCHES as error:
            if self.hybrid_forward is None or isinstance(error, TracingError):
                raise
            try:
                self._run_as_graph(*args, **kwargs)
            except MISMATCHES:
                raise error from None
            raise _WrittenForSymbolsError from None
        return traced if traced.attributes else traced.output

    def _run_traced(self, /, *args: Any, **kwargs: Any) -> _Traced:
        """Arrays that the code keeps in attributes become results too, so that each call can set those afresh."""
        before, attributes = {block: vars(block).copy() for _, block in self._blocks_by_path()}, []
        try:
            output = self._run_plainly(*args, **kwargs)
        finally:
            for block, old in before.items():
                for name, value in vars(block).copy().items():
                    if value is not old.get(name) and any(map(is_stand_in, leaves_of(value, NDArray))):
                        attributes.append((block, name, vars(block).pop(name)))
                        vars(block).update({name: old[name]} if name in old else {})
        return _Traced(output, attributes)

    def _run_as_graph(self, /, *args: Any, **kwargs: Any) -> Any:
        return BlockGraph(self, args, kwargs).evaluate()
