"""autograd.Function: a piece of NDArray code with a gradient of the user's own."""

import weakref
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError, UnsupportedError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.inference import same_shape
from mxsample.engine.registry import Operator
from mxsample.engine.state import current_state
from mxsample.ndarray.autograd import Scope
from mxsample.ndarray.backward import changed_in_place, copied, filled
from mxsample.ndarray.base import ArrayBase, detached, wrap
from mxsample.ndarray.memory import has_changed, is_foreign, share
from mxsample.ndarray.tape import CONSTANT, record
from mxsample.ndarray.tracing import active_tracer, traces
from mxsample.ndarray.trees import as_list


class FunctionReusedError(MXNetError, AssertionError):
    """One Function instance holds the saved arrays of one call."""


def _no_compute(call: Any) -> Any:
    raise UnsupportedError("an autograd.Function runs only on the tape")


FUNCTION = Operator("Function", doc="Marks an autograd.Function on the tape.", infer_shape=same_shape, cpu=_no_compute)
_NOT_AN_ARRAY = SimpleNamespace(_entry=None, _stamp=[0])


class Function:
    """Subclass it with `forward(*inputs)` and `backward(*output_grads)`, and call a new instance on each use.

    `forward` is not recorded. `backward` returns one gradient for each input.
    """

    _used = False
    saved_tensors: tuple[Any, ...] = ()

    def save_for_backward(self, *arrays: Any) -> None:
        """Keep arrays in `saved_tensors`. Backward refuses if one is changed in place meanwhile."""
        self.saved_tensors = tuple(
            _copy(array) if isinstance(array, ArrayBase) and is_foreign(array._stamp) else array for array in arrays
        )

    def forward(self, *inputs: Any) -> Any:
        raise UnsupportedError(f"{type(self).__name__} must define forward")

    def backward(self, *output_grads: Any) -> Any:
        raise UnsupportedError(f"{type(self).__name__} must define backward")

    def __call__(self, *inputs: Any) -> Any:
        if self._used:
            raise FunctionReusedError(f"this {type(self).__name__} has been called already: make a new instance")
        self._used = True
        if traces and (tracer := active_tracer()):
            return tracer.call_function(self, inputs)
        with Scope(False, None):
            returned = self.forward(*inputs)
        if not current_state().recording:
            return returned
        several = isinstance(returned, list | tuple)
        outputs = list(returned) if several else [returned]
        if not all(isinstance(output, ArrayBase) for output in outputs):
            raise ArgumentTypeError(f"{type(self).__name__}.forward must return an NDArray or a tuple of them")
        outputs = [_taken_over(output) for output in outputs]
        arrays = [value if isinstance(value, ArrayBase) else _NOT_AN_ARRAY for value in inputs]
        record(_Recorded(self, outputs), arrays, (), (), (), outputs)
        return tuple(outputs) if several else outputs[0]


def _copy(array: ArrayBase) -> Any:
    return wrap(type(array), copied(array._data, array._spec), array._spec.ctx)


def _taken_over(output: ArrayBase) -> ArrayBase:
    """A new array to take an output's place on the tape. Forward may have returned an input, or a view of one."""
    if len(output._stamp) > 1 or output._entry is not None:
        return _copy(output)
    result = detached(type(output), output)
    share(result)[1].owner = weakref.ref(result)
    return result


class _Recorded:
    """What the tape keeps of a Function's call, in the place of an EagerCall."""

    op = FUNCTION

    def __init__(self, function: Function, outputs: Sequence[ArrayBase]) -> None:
        self.function, self.cls = function, type(outputs[0])
        self.outputs = tuple(output._spec for output in outputs)

    def pull(self, node: Node, heads: Sequence[Any], create_graph: bool) -> list[tuple[Entry, Any]]:
        name = type(self.function).__name__
        if all(head is None for head in heads):
            return [(entry, None) for entry in node.inputs if entry is not CONSTANT]
        if create_graph:  # Its forward was not recorded, so a second derivative would silently miss terms.
            raise UnsupportedError("a Function has no second derivative, so create_graph cannot pass it").within(name)
        saved = [array for array in self.function.saved_tensors if isinstance(array, ArrayBase)]
        if any(has_changed(array._stamp, array._data, node.order) for array in saved):
            raise changed_in_place(name, "a saved array")
        returned = self.function.backward(
            *(
                wrap(self.cls, filled(spec, 0) if head is None else copied(head, spec), spec.ctx)
                for head, spec in zip(heads, self.outputs, strict=True)
            )
        )
        gradients = as_list(returned)
        if len(gradients) != len(node.inputs):
            raise ArgumentError(f"backward returned {len(gradients)} gradients for {len(node.inputs)} inputs").within(
                name
            )
        pulled = []
        for index, (entry, gradient) in enumerate(zip(node.inputs, gradients, strict=True)):
            if entry is CONSTANT:
                continue
            spec = gradient._spec if isinstance(gradient, ArrayBase) else None
            if spec is None or spec.shape != entry.shape or spec.ctx is not entry.spec.ctx:
                message = f"backward returned {(spec or gradient)!r:.100} for input {index}, which is {entry.spec}"
                raise ArgumentError(message).within(name)
            pulled.append((entry, backend_of(spec.ctx).guard(gradient._data.astype)(entry.dtype)))
        return pulled
