"""Loops and branches with MXNet's signatures: `foreach`, `while_loop` and `cond`.

The functions here take apart the nested arguments and results, and leave the rest to a Runner, which sees flat lists.
Arrays run as plain Python loops. Symbols and `mx.jit` have runners that build one node.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.memory import base_of
from mxsample.ndarray.tracing import active_tracer
from mxsample.ndarray.trees import Structure, as_list, flatten, paths, unflatten

Arrays = Sequence[Any]
Step = Callable[[Arrays, Arrays], tuple[Arrays, Arrays]]
"""From the slices of the data and the states, to the outputs and the new states."""


class Runner(Protocol):
    kind: type
    """The class of the arrays."""

    def foreach(self, step: Step, data: Arrays, states: Arrays) -> tuple[Arrays, Arrays]: ...

    def while_loop(self, test: Callable[[Arrays], Any], step: Step, states: Arrays, most: int) -> Any: ...

    def cond(self, predicate: Any, if_true: Callable[[], Arrays], if_false: Callable[[], Arrays]) -> Arrays: ...


class _MisuseError(ArgumentTypeError, ValueError, AssertionError):
    """MXNet raises each of these for one misuse or another."""


def _arrays_of(tree: Any, what: str, kind: type) -> tuple[Structure, list[Any]]:
    leaves: list[Any] = []
    structure = flatten(tree, leaves)
    for leaf in leaves:
        if not isinstance(leaf, kind):
            noun = "arrays" if kind is ArrayBase else "symbols"
            raise _MisuseError(f"{what} has {leaf!r:.100}, but must be {noun}, alone or in lists, tuples and dicts")
    return structure, leaves


def _labels(structure: Structure) -> list[str]:
    """Lists and tuples may stand for each other, but the keys of dicts must agree."""
    return paths(structure, "") if structure and structure[1] else []


class _Body:
    """A user's step on flat lists. It remembers how the results were nested."""

    def __init__(self, caller: str, call: Callable[[Arrays, Any], Any], states: Any, kind: type) -> None:
        self.caller, self.call, self.kind = caller, call, kind
        self.given, self.initial = _arrays_of(states, f"{caller}: the initial state", kind)
        self.states, self.outputs = self.given, flatten([], [])
        self.count: int | None = None

    def __call__(self, slices: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        returned = self.call(slices, unflatten(self.given, states))
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise _MisuseError(f"{self.caller}: a step must return (outputs, new states); use [] for no outputs")
        self.outputs, outputs = _arrays_of([] if returned[0] is None else returned[0], self._its("output"), self.kind)
        self.states, new = _arrays_of(_in_order(returned[1], self.given), self._its("new state"), self.kind)
        if len(new) != len(states) or _labels(self.states) != _labels(self.given):
            raise _MisuseError(f"{self._its('new state')} does not match the old: {len(new)} arrays for {len(states)}")
        if self.count not in (None, len(outputs)):
            raise _MisuseError(f"{self.caller}: one step has {self.count} outputs, and a later one {len(outputs)}")
        self.count = len(outputs)
        return outputs, new

    def _its(self, what: str) -> str:
        return f"{self.caller}: a step's {what}"

    def nested(self, outputs: Arrays, states: Arrays) -> tuple[Any, Any]:
        return unflatten(self.outputs, outputs), unflatten(self.states, states)


def _in_order(tree: Any, like: Structure) -> Any:
    """`tree` with the items of its dicts in the order that they have in `like`, where the keys agree."""
    if like is None or not isinstance(tree, dict | list | tuple) or len(tree) != len(like[2]):
        return tree
    if isinstance(tree, dict):
        agree = like[1] is not None and tree.keys() == set(like[1])
        return {key: _in_order(tree[key], part) for key, part in zip(*like[1:], strict=True)} if agree else tree
    return getattr(tree, "_make", type(tree))([_in_order(*pair) for pair in zip(tree, like[2], strict=True)])


def run_foreach(runner: Runner, body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    structure, arrays = _arrays_of(data, "foreach: data", runner.kind)
    if not arrays:
        raise _MisuseError("foreach: data is empty, but sets the number of steps: pass arange(steps)")
    step = _Body("foreach", lambda slices, states: body(unflatten(structure, slices), states), init_states, runner.kind)
    return step.nested(*runner.foreach(step, arrays, step.initial))


def run_while_loop(runner: Runner, cond: Any, func: Any, loop_vars: Any, max_iterations: Any) -> tuple[Any, Any]:
    try:
        most = operator.index(int(max_iterations) if hasattr(max_iterations, "asscalar") else max_iterations)
    except TypeError:
        most = -1
    if most < 0:
        raise _MisuseError(f"while_loop: max_iterations is {max_iterations!r:.100}, but must be an int, 0 or more")

    step = _Body("while_loop", lambda slices, states: func(*as_list(states)), loop_vars, runner.kind)
    if not step.initial:
        raise _MisuseError("while_loop: loop_vars is empty, so nothing could end the loop")
    results = runner.while_loop(lambda states: cond(*as_list(unflatten(step.given, states))), step, step.initial, most)
    return step.nested(*results)


def run_cond(runner: Runner, pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    structures: list[Structure] = []

    def flat(function: Callable[[], Any]) -> Arrays:
        returned = _in_order(function(), structures[0] if structures else None)
        structure, arrays = _arrays_of(returned, "cond: the result", runner.kind)
        if structures and (len(arrays), _labels(structure)) != (len(paths(structures[0], "")), _labels(structures[0])):
            raise _MisuseError("cond: then_func and else_func must return the same number of arrays, nested alike")
        structures.append(structure)
        return arrays

    results = runner.cond(pred, lambda: flat(then_func), lambda: flat(else_func))
    return unflatten(structures[0], results)


def length_of(data: Arrays) -> int:
    """The number of steps of a `foreach` over these arrays."""
    lengths = {array.shape[:1] for array in data}
    if len(lengths) != 1 or () in lengths:
        shapes = ", ".join(str(array.shape) for array in data)
        raise ArgumentError(f"foreach: data has shapes {shapes}, but needs a first axis of one length")
    return len(data[0])


def check_predicate(caller: str, predicate: Any) -> None:
    if getattr(predicate, "size", 1) != 1:
        raise ArgumentError(f"{caller}: the condition has shape {predicate.shape}, but must have one element")


class _Eager:
    kind: type = ArrayBase

    def foreach(self, step: Step, data: Arrays, states: Arrays) -> tuple[Arrays, Arrays]:
        rows, states = [], _copies(states)
        for index in range(length_of(data)):
            outputs, states = step([array[index] for array in data], states)
            rows.append(_apart(outputs, states))
        return _stacked("foreach", rows, len(rows)), states

    def while_loop(self, test: Callable[[Arrays], Any], step: Step, states: Arrays, most: int) -> Any:
        rows: list[Arrays] = []
        states = _copies(states)
        while len(rows) < most and _is_true("while_loop", test(states)):
            outputs, states = step((), states)
            rows.append(_apart(outputs, states))
        return _stacked("while_loop", rows, most), states

    def cond(self, predicate: Any, if_true: Callable[[], Arrays], if_false: Callable[[], Arrays]) -> Arrays:
        return if_true() if _is_true("cond", predicate) else if_false()


def _copies(states: Arrays) -> Arrays:
    """A step may change its states in place, which must not reach the caller's arrays."""
    return [state.copy() for state in states]


def _apart(outputs: Arrays, states: Arrays) -> Arrays:
    """The outputs as they are now, whatever a later step does to the states in place."""
    shared = {id(base_of(state)) for state in states}
    return [output.copy() if id(base_of(output)) in shared else output for output in outputs]


def _is_true(caller: str, predicate: Any) -> bool:
    check_predicate(caller, predicate)
    return bool(predicate)


def _stacked(caller: str, rows: Sequence[Arrays], length: int) -> Arrays:
    """Each output of all the steps as one array, with rows of zeros up to `length`."""
    stacks = []
    for column in zip(*rows, strict=True):
        front = column[0]._front
        try:
            stack = front.stack(*column)
        except MXNetError as error:
            raise ArgumentError(f"{caller}: an output must keep its shape from step to step ({error})") from None
        if len(rows) < length:
            padding = front._zeros((length - len(rows), *stack.shape[1:]), stack.ctx, stack.dtype)
            stack = front.Concat(stack, padding, dim=0)
        stacks.append(stack)
    return stacks


def _runner() -> Runner:
    return active_tracer() or _Eager()


def foreach(body: Callable[[Any, Any], Any], data: Any, init_states: Any) -> tuple[Any, Any]:
    """Call `body(data[i], states)` for each `i` along the first axis, and return (stacked outputs, final states).

    `body` returns (outputs, new states). Data, states and outputs are each an array, or nested lists of arrays. Under
    `mx.jit` the body is traced once, so each state must keep its shape and dtype.
    """
    return run_foreach(_runner(), body, data, init_states)


def while_loop(cond: Any, func: Any, loop_vars: Any, max_iterations: Any = None) -> tuple[Any, Any]:
    """Call `func(*loop_vars)` while `cond(*loop_vars)` is true, and return (stacked outputs, final loop_vars).

    `func` returns (outputs, new loop_vars). `max_iterations` is required: the loop ends there, and each stacked output
    has so many rows, of which those beyond the last step are zeros.
    """
    return run_while_loop(_runner(), cond, func, loop_vars, max_iterations)


def cond(pred: Any, then_func: Callable[[], Any], else_func: Callable[[], Any]) -> Any:
    """`then_func()` if the one element of `pred` is not zero, and otherwise `else_func()`.

    Under `mx.jit` both are traced, and must return arrays of the same shapes and dtypes. Only one of them runs.
    """
    return run_cond(_runner(), pred, then_func, else_func)


def with_inputs(cond: Callable[..., Any]) -> Callable[..., Any]:
    """`cond` as `npx` spells it."""

    def npx_cond(pred: Any, then_func: Any, else_func: Any, inputs: Any, name: str = "cond") -> Any:
        """`then_func(*inputs)` if the one element of `pred(*inputs)` is not zero, and else `else_func(*inputs)`."""
        given = as_list(inputs)
        return cond(pred(*given) if callable(pred) else pred, lambda: then_func(*given), lambda: else_func(*given))

    npx_cond.__name__ = npx_cond.__qualname__ = "cond"
    return npx_cond
