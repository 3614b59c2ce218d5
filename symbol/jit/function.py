"""`mx.jit` itself: from a call's arguments to its signature, and from that to a program."""

import enum
import functools
import inspect
import threading
import types
from collections.abc import Callable, Hashable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from mxsample.engine.context import current_context
from mxsample.engine.cpu.background import compile_now
from mxsample.engine.errors import ArgumentTypeError
from mxsample.engine.state import current_state, set_state, update_state
from mxsample.ndarray.base import ArrayBase, as_array, is_array_like
from mxsample.ndarray.modes import is_np_array, is_np_default_dtype, is_np_shape
from mxsample.ndarray.ndarray import numpy_class
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.trees import Structure, flatten
from mxsample.symbol.jit.program import Program
from mxsample.symbol.nodes import declare, named_graph
from mxsample.symbol.plan.report import describe
from mxsample.symbol.symbol import Symbol

P = ParamSpec("P")
R = TypeVar("R")

_MOST_SIGNATURES = 128
_MOST_VARIANTS = 4
"""Of one signature, for a function whose closure goes back and forth between a few values."""


def _key_of(leaf: Any) -> Any:
    """What a graph depends on of an argument that is no array."""
    if isinstance(leaf, float | np.floating | slice):
        return leaf.__class__, repr(leaf)  # The text tells 0.0 from -0.0, and a NaN equals itself.
    if isinstance(leaf, set):
        return set, frozenset(leaf)
    by_value = isinstance(leaf, int | str | bytes | complex | range | frozenset | enum.Enum | np.generic | np.dtype)
    if isinstance(leaf, types.MethodType):
        return id(leaf.__self__), leaf.__func__
    return (leaf.__class__, leaf) if by_value else id(leaf)


class Trace:
    """A function's graph for one signature."""

    def __init__(self, program: Program, inputs: list[Any]) -> None:
        self._program = program
        symbol = Symbol(named_graph(program.graph.outputs, declare))
        self.symbol = symbol.as_np_ndarray() if program.classes[:1] == [numpy_class()] else symbol
        """Its outputs are the arrays that the function returns, in order."""
        names, used = [str(entry.node.name) for entry in program.graph.inputs], set(symbol.list_inputs())
        self.arrays = {name: array for name, array in zip(names, inputs, strict=True) if name in used}
        """The array for each variable of `symbol`, by name: the arguments, and then what the function closes over."""
        self.argument_names = names[: program.num_arguments]
        """The name of each array among the arguments, in order."""

    def debug_str(self) -> str:
        """The kernels that a call runs, a line for each, and the memory that they need."""
        return describe(self._program.compiled.plan)


class Jitted(Generic[P, R]):
    """A function that runs as a compiled graph. `mx.jit` makes one."""

    _wraps_a_function = True
    __wrapped__: Callable[P, R]

    def __init__(self, function: Callable[P, R]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._programs: dict[Hashable, list[Program]] = {}
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"mx.jit({self.__wrapped__!r})"

    def __reduce__(self) -> Any:
        """By name if it stands in a module under its function's name, as `@mx.jit` leaves it."""
        name = getattr(self, "__qualname__", "")
        is_named = getattr(self.__wrapped__, "__globals__", {}).get(name) is self and self.__module__ != "__main__"
        return name if is_named else (Jitted, (self.__wrapped__,))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if traces and active_tracer():
            return self.__wrapped__(*args, **kwargs)
        program, inputs = self._find(args, kwargs)
        return program.run(inputs)

    def _find(self, args: Any, kwargs: Any) -> tuple[Program, list[Any]]:
        """The program for a call, which is traced now if need be, and its inputs."""
        key: list[Any] = [current_state(), is_np_shape(), is_np_array(), is_np_default_dtype()]
        for array in args:
            if not isinstance(array, ArrayBase):
                break
            key += array._spec, array.__class__
        if kwargs or len(key) < 4 + 2 * len(args):
            structure, leaves = _taken_apart(args, kwargs)
            arrays = [leaf for leaf in leaves if isinstance(leaf, ArrayBase)]
            key[4:] = [structure, *[(x._spec, x.__class__) if isinstance(x, ArrayBase) else _key_of(x) for x in leaves]]
        else:
            arrays = [*args]
        signature = tuple(key)
        for program in self._programs.get(signature, ()):
            if (inputs := program.inputs_for(arrays)) is not None:
                return program, inputs
        return self._trace(signature, *_taken_apart(args, kwargs))

    def _trace(self, signature: Hashable, structure: Structure, leaves: list[Any]) -> tuple[Program, list[Any]]:
        arrays = [leaf for leaf in leaves if isinstance(leaf, ArrayBase)]
        with self._lock:  # Threads that make the first call together trace once.
            known = self._programs.get(signature, [])
            for program in known:
                if (inputs := program.inputs_for(arrays)) is not None:
                    return program, inputs
            program = Program(self.__wrapped__, structure, leaves)
            if len(self._programs) >= _MOST_SIGNATURES and not known:
                del self._programs[next(iter(self._programs))]
            self._programs[signature] = [program, *known][:_MOST_VARIANTS]
        return program, program.first_inputs()

    def compile(self, *args: P.args, **kwargs: P.kwargs) -> "Jitted[P, R]":
        """Trace and compile for such arguments now, in the present modes, so that the next call has its full speed.

        Under `autograd.record()` that includes backward. No array is changed, and the generator is left as it is.
        """
        program, inputs = self._find(args, kwargs)
        with compile_now():
            program.compiled.rehearse(inputs)
        return self

    def trace(self, *args: P.args, **kwargs: P.kwargs) -> Trace:
        """The graph for such arguments as a Symbol, with the array for each of its variables. Nothing is run."""
        previous = update_state(recording=True)  # So that what the function detaches is a BlockGrad in the graph.
        try:
            return Trace(*self._find(args, kwargs))
        finally:
            set_state(previous)


def _taken_apart(args: Any, kwargs: Any) -> tuple[Structure, list[Any]]:
    """Other libraries' arrays become ours, of the class of the first of ours among the arguments."""
    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    for index, leaf in enumerate(leaves):
        if not isinstance(leaf, ArrayBase | int | float | range) and (is_array_like(leaf) or type(leaf) is np.ndarray):
            like: Any = next((other for other in leaves if isinstance(other, ArrayBase)), None)
            cls, ctx = (numpy_class(), current_context()) if like is None else (type(like), like.ctx)
            leaves[index] = as_array(cls, leaf, ctx, "mx.jit: an argument")
    return structure, leaves


def _evaluate(symbol: Symbol, /, **arrays: Any) -> Any:
    return active_tracer().evaluate(symbol, None, arrays, current_state().training)


def jit(function: Callable[P, R]) -> Jitted[P, R]:
    """Compile a function of arrays. It is traced into a graph once for each signature, and the graph runs after that.

    A signature is the shapes and dtypes of the arrays among the arguments, the values of the other arguments, and the
    modes. The compiled function draws what the plain one would, reads the arrays that it closes over afresh on each
    call, and is recorded by autograd. Inside it arrays have no values to read: loop with `foreach` or `while_loop`, and
    choose with `where` or `cond`.

    A Symbol becomes a function from its variables, by name, to the list of its outputs.
    """
    if isinstance(function, Symbol):
        return Jitted(functools.partial(_evaluate, function))
    if not callable(function):
        raise ArgumentTypeError(f"mx.jit: the argument is {function!r:.100}, but must be a function")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise ArgumentTypeError(
            "mx.jit: a generator or a coroutine cannot be traced: compile the functions that it calls"
        )
    return Jitted(function)
