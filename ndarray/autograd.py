"""Automatic differentiation of NDArray code: `record` a computation, then call `backward` or `grad`."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.engine.state import State, current_state, set_state, update_state, with_flags
from mxsample.ndarray import backward as _backward
from mxsample.ndarray.base import ArrayBase, wrap
from mxsample.ndarray.eager import function
from mxsample.ndarray.sparse_sums import as_dense
from mxsample.ndarray.tape import mark, release
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.trees import as_list


def is_recording() -> bool:
    """Whether this thread or task is recording."""
    return current_state().recording


def is_training() -> bool:
    """Whether this thread or task is in train mode."""
    return current_state().training


def set_recording(is_recording: bool) -> bool:
    """Switch recording on or off for this thread or task, and return the old setting."""
    return update_state(recording=bool(is_recording)).recording


def set_training(train_mode: bool) -> bool:
    """Switch this thread or task between train and predict mode, and return the old setting."""
    return update_state(training=bool(train_mode)).training


class Scope:
    """A `with` block that sets the two flags, None leaving one as it is."""

    __slots__ = ("_previous", "_recording", "_training")

    def __init__(self, recording: bool | None, training: bool | None) -> None:
        self._recording, self._training = recording, training
        self._previous: list[tuple[State, State]] = []

    def __enter__(self) -> None:
        outer = current_state()
        inner = with_flags(outer, self._recording, self._training)
        self._previous.append((outer, inner))
        set_state(inner)

    def __exit__(self, *exception: object) -> None:
        (outer, inner), state = self._previous.pop(), current_state()
        set_state(outer if state is inner else with_flags(state, outer.recording, outer.training))


def record(train_mode: bool = True) -> Scope:
    """A block whose operations on marked arrays, and on their results, are recorded for `backward`."""
    return Scope(True, bool(train_mode))


def pause(train_mode: bool = False) -> Scope:
    """A block that is not recorded."""
    return Scope(False, bool(train_mode))


def train_mode() -> Scope:
    """A block in train mode, in which Dropout is active."""
    return Scope(None, True)


def predict_mode() -> Scope:
    """A block in predict mode."""
    return Scope(None, False)


def _with_gradients(heads: Any, head_grads: Any) -> tuple[list[Any], list[Any]]:
    heads = as_list(heads)
    return heads, [None] * len(heads) if head_grads is None else as_list(head_grads)


def mark_variables(variables: Any, gradients: Any, grad_reqs: str | Sequence[str] = "write") -> None:
    """Mark an array, or a list of them, so that `backward` writes or adds their gradients into `gradients`."""
    variables, gradients = as_list(variables), as_list(gradients)
    requests = [grad_reqs] * len(variables) if isinstance(grad_reqs, str) else list(grad_reqs)
    if not len(variables) == len(gradients) == len(requests):
        raise ArgumentError("mark_variables: variables, gradients and grad_reqs must have one length")
    for variable, gradient, request in zip(variables, gradients, requests, strict=True):
        mark(variable, gradient, request)


def backward(heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """Put the gradient of `heads` in the buffer of each marked variable. A missing head gradient means ones."""
    if traces and (tracer := active_tracer()):
        return tracer.backward(*_with_gradients(heads, head_grads))
    _backward.backward(*_with_gradients(heads, head_grads), retain_graph, train_mode)


def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[Any]:
    """The gradients of `heads` for marked `variables`, as a list of new arrays. Gradient buffers are left alone.

    With `create_graph` the gradients are themselves recorded, and the graph is retained unless `retain_graph` is False.
    """
    variables = as_list(variables)
    if traces and (tracer := active_tracer()):
        return tracer.grad(*_with_gradients(heads, head_grads), variables, create_graph)
    for index, variable in enumerate(variables):
        if not isinstance(variable, ArrayBase) or variable._entry is None or variable._entry.node.op is not None:
            raise _backward.not_marked(index)
    gradients, visited = _backward.run_backward(*_with_gradients(heads, head_grads), train_mode, create_graph)
    results = []
    for index, variable in enumerate(variables):
        if variable._entry.node not in gradients:
            raise _backward.not_reached(index)
        cls, spec, gradient = type(variable), variable._spec, as_dense(gradients[variable._entry.node])
        if gradient is None:
            result = wrap(cls, _backward.filled(spec, 0), spec.ctx)
        else:
            result = gradient if create_graph else wrap(cls, _backward.copied(gradient, spec), spec.ctx)
        if create_graph:
            # Even a constant gradient joins the tape, so that its own gradient is zero and not an error.
            with record(train_mode):
                zero = function("zeros_like", cls)(variable)
                result = function("broadcast_add", cls)(result, zero)
        results.append(result)
    if not (create_graph if retain_graph is None else retain_graph):
        release(visited, gradients)
    return results
