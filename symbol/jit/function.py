"""`mx.jit` itself: from a call's arguments to its signature, and from that to a program."""

import enum
import functools
import inspect
import threading
import types
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from mxsample.engine.context import current_context
from mxsample.engine.cpu.background import compile_now
from mxsample.engine.errors import ArgumentTypeError
from mxsample.engine.state import current_state, set_state, update_state
from mxsample.ndarray.base import ArrayBase, as_array, is_array_like
from mxsample.ndarray.modes import process_modes
from mxsample.ndarray.ndarray import numpy_class
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.trees import flatten, parts_of, unflatten
from mxsample.symbol.jit.program import Program
from mxsample.symbol.nodes import declare, named_graph
from mxsample.symbol.plan.report import describe
from mxsample.symbol.symbol import Symbol

P = ParamSpec("P")
R = TypeVar("R")

Found = tuple[Program, list[Any], Sequence[Any]]
"""A program, its inputs for one call, and the values of its arithmetic."""

_MOST_PROGRAMS = 128
_BY_VALUE = (int, str, bytes, complex, range, frozenset, enum.Enum, np.generic, np.dtype)


def _key_of(leaf: Any) -> Any:
    """What a graph depends on of an argument that is neither an array nor a Python float."""
    if isinstance(leaf, float | np.floating | slice):
        return leaf.__class__, repr(leaf)  # The text tells 0.0 from -0.0, and a NaN equals itself.
    if isinstance(leaf, set):
        return set, frozenset(leaf)
    if isinstance(leaf, types.MethodType):
        return id(leaf.__self__), leaf.__func__
    return (leaf.__class__, leaf) if isinstance(leaf, _BY_VALUE) else id(leaf)


def _sort_out(items: Any, key: list[Any], arrays: list[Any], floats: list[float]) -> bool:
    """Add some arguments to a signature. False if one is another library's array, which must be converted first."""
    for item in items:
        kind = item.__class__
        if isinstance(item, ArrayBase):
            key += item._spec, kind
            arrays.append(item)
        elif kind is float:
            key.append(float)
            floats.append(item)
        elif kind is int or kind is str or kind is bool or item is None:
            key += kind, item
        elif (parts := parts_of(item)) is not None:
            key += kind, parts[0], len(parts[1])
            if not _sort_out(parts[1], key, arrays, floats):
                return False
        elif _is_foreign(item):
            return False
        else:
            key.append(_key_of(item))
    return True


def _is_foreign(leaf: Any) -> bool:
    return not isinstance(leaf, ArrayBase | range | type) and (is_array_like(leaf) or type(leaf) is np.ndarray)


def _converted(args: Any, kwargs: Any) -> Any:
    """Other libraries' arrays become ours, of the class of the first of ours among the arguments."""
    leaves: list[Any] = []
    structure = flatten((args, kwargs), leaves)
    like: Any = next((leaf for leaf in leaves if isinstance(leaf, ArrayBase)), None)
    cls, ctx = (numpy_class(), current_context()) if like is None else (type(like), like.ctx)
    return unflatten(structure, [as_array(cls, x, ctx, "an argument") if _is_foreign(x) else x for x in leaves])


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
        self._traced: deque[Hashable] = deque()
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"mx.jit({self.__wrapped__!r})"

    def __reduce__(self) -> Any:
        """By name if it stands in a module in its function's place, as `@mx.jit` leaves it."""
        name = getattr(self, "__qualname__", "")
        if getattr(self.__wrapped__, "__globals__", {}).get(name) is not self:
            return Jitted, (self.__wrapped__,)
        return (Jitted, (self._renamed,)) if self.__module__ == "__main__" else name

    @functools.cached_property
    def _renamed(self) -> Any:
        """The function under a name by which pickle finds it. Dask sends a script's functions whole instead."""
        plain: Any = self.__wrapped__
        renamed = types.FunctionType(plain.__code__, plain.__globals__, None, plain.__defaults__, plain.__closure__)
        renamed.__kwdefaults__, renamed.__qualname__ = plain.__kwdefaults__, f"{plain.__qualname__}._renamed"
        return renamed

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if traces and active_tracer():
            return self.__wrapped__(*args, **kwargs)
        program, inputs, values = self._find(args, kwargs)
        return program.run(inputs, values)

    def _find(self, args: Any, kwargs: Any, exact: bool = False, is_locked: bool = False) -> Found:
        """The program for a call, which is traced now if need be. An `exact` one takes no float as an input.

        The values of floats are no part of the key: each program checks those that it relies on.
        """
        key: list[Any] = [exact, current_state(), *process_modes()]
        arrays: list[Any] = []
        floats: list[float] = []
        if not _sort_out((args, kwargs) if kwargs else args, key, arrays, floats):
            args, kwargs = _converted(args, kwargs)
            return self._find(args, kwargs, exact)
        signature = (*key, not kwargs)
        for program in self._programs.get(signature, ()):
            values = program.arithmetic.repeat(floats) if floats else ()
            if values is not None and (inputs := program.inputs_for(arrays, values)) is not None:
                return program, inputs, values
        if is_locked:
            program = self._trace(signature, (args, kwargs), () if exact else floats)
            return program, program.first_inputs(), program.arithmetic.values
        with self._lock:  # Threads that make the first call together trace once.
            return self._find(args, kwargs, exact, is_locked=True)

    def _trace(self, signature: Hashable, arguments: Any, floats: Sequence[float]) -> Program:
        leaves: list[Any] = []
        structure, known = flatten(arguments, leaves), self._programs.get(signature, [])
        varying = {i for i, value in enumerate(floats) if any(old.arithmetic.values[i] != value for old in known)}
        try:
            program = Program(self.__wrapped__, structure, leaves, varying)
        except Exception:
            if not varying:
                raise
            program = None  # Something may have insisted on a real float.
        program = program or Program(self.__wrapped__, structure, leaves, ())
        self._programs[signature] = [program, *known]
        self._traced.append(signature)
        if len(self._traced) > _MOST_PROGRAMS:
            oldest = self._traced.popleft()
            self._programs[oldest] = self._programs[oldest][:-1]
            if not self._programs[oldest]:
                del self._programs[oldest]
        return program

    def compile(self, *args: P.args, **kwargs: P.kwargs) -> "Jitted[P, R]":
        """Trace and compile for such arguments now, in the present modes, so that the next call has its full speed.

        Under `autograd.record()` that includes backward. No array is changed, and the generator is left as it is.
        """
        program, inputs, _ = self._find(args, kwargs)
        with compile_now():
            program.compiled.rehearse(inputs)
        return self

    def trace(self, *args: P.args, **kwargs: P.kwargs) -> Trace:
        """The graph for such arguments as a Symbol, with the array for each of its variables. Nothing is run."""
        previous = update_state(recording=True)  # So that what the function detaches is a BlockGrad in the graph.
        try:
            return Trace(*self._find(args, kwargs, exact=True)[:2])
        finally:
            set_state(previous)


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
