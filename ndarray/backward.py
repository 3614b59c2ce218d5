"""Running the gradient pass over the tape."""

import sys
from collections.abc import Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.gradient import backpropagate
from mxsample.engine.graph import Entry, Node, clock
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array, Spec
from mxsample.engine.state import state
from mxsample.ndarray.base import ArrayBase, as_array, wrap
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.eager import function
from mxsample.ndarray.pullback import Pullback, pullbacks
from mxsample.ndarray.tape import CONSTANT, release

_ONE_HEAD, _NO_HEAD = (True,), (False,)
_SMALLEST_ADOPTED_BYTES = 1 << 16


def changed_in_place(operator: str, what: str) -> MXNetError:
    message = f"backward needs {what}, which was changed in place after it was recorded: change a copy instead"
    return MXNetError(message).within(operator)


class _Pass:
    """One backward pass. Gradients are bare NumPy or CuPy arrays, or with `create_graph` recorded NDArrays."""

    def __init__(self, cls: type[ArrayBase], create_graph: bool) -> None:
        self.cls, self.create_graph = cls, create_graph
        self.visited: list[Node] = []

    def pull(self, node: Node, heads: list[Any]) -> Any:
        if node.saved is None:
            raise MXNetError("an earlier backward has freed this graph: pass retain_graph=True to that one")
        self.visited.append(node)
        call, wanted, values, arrays, stamps = node.saved
        if call.__class__ is not EagerCall:
            return call.pull(node, heads, self.create_graph)
        if len(heads) == 1:
            present: tuple[bool, ...] = _NO_HEAD if heads[0] is None else _ONE_HEAD
        else:
            present = tuple([head is not None for head in heads])
        key = (call, wanted, values, present)
        pullback = pullbacks.get(key) or pullbacks.put(key, Pullback(call, wanted, values, present))
        for index in pullback.needed:
            if stamps[index][0] > node.order:
                names = call.op.input_names(call.params)
                raise changed_in_place(call.op.name, names[index] if index < len(names) else "its output")
        try:
            if self.create_graph:
                return pullback.run_recorded(self._saved_arrays(node), heads, node.inputs)
            return pullback.run(arrays, heads, node.inputs)
        except MXNetError as error:
            raise error.within(f"backward of {call.op.name}") from None

    def _saved_arrays(self, node: Node) -> list[ArrayBase]:
        _, _, _, arrays, stamps = node.saved
        saved = [wrap(self.cls, data, node.specs[0].ctx, stamp) for data, stamp in zip(arrays, stamps, strict=True)]
        for array, entry in zip(saved, (*node.inputs, *node.outputs), strict=True):
            array._entry = None if entry is CONSTANT else entry
        return saved

    def seed(self, head: ArrayBase, gradient: Any) -> tuple[Entry, Any]:
        spec = head._spec
        assert head._entry is not None
        if gradient is None:
            ones = filled(spec, 1)
            return head._entry, wrap(self.cls, ones, spec.ctx) if self.create_graph else ones
        given = as_array(self.cls, gradient, spec.ctx, "the head gradient")
        fits = given._spec.shape == spec.shape or given._spec.size == spec.size == 1
        if not fits or given._spec.dtype != spec.dtype or given._spec.ctx is not spec.ctx:
            raise ArgumentError(
                f"the head gradient is {given._spec} on {given._spec.ctx}, but its head is {spec} on {spec.ctx}"
            ).within("backward")
        if self.create_graph:
            return head._entry, function("_view", self.cls)(given, shape=spec.shape)
        # It may be a gradient buffer, which this pass will overwrite while another variable still waits for it.
        data = given._data.copy() if given._stamp[0] else given._data
        return head._entry, data.reshape(spec.shape)


def filled(spec: Spec, value: int) -> Array:
    backend = backend_of(spec.ctx)
    array = backend.empty(spec.shape, spec.dtype)
    backend.guard(array.fill)(value)
    return array


def _add(total: Array, gradient: Array) -> Array:
    # Never in place, since either may be a saved array or another input's gradient. `+` would turn 0-d into a scalar.
    return total + gradient if total.ndim else (total[None] + gradient).reshape(())


def run_backward(
    heads: Sequence[ArrayBase], head_gradients: Sequence[Any], train_mode: bool, create_graph: bool
) -> tuple[dict[Node, Any], list[Node]]:
    """The gradient of each variable reached (None for zero), and the nodes on the way, which are still intact."""
    if len(heads) != len(head_gradients):
        raise ArgumentError(f"backward: there are {len(heads)} heads but {len(head_gradients)} head gradients")
    if not heads or not all([isinstance(head, ArrayBase) for head in heads]):  # noqa: C419
        raise ArgumentTypeError("backward: heads must be an NDArray or a list of them")
    walk = _Pass(type(heads[0]), create_graph)
    modes = state.recording, state.training
    state.recording, state.training = create_graph, train_mode
    try:
        seeds = [
            walk.seed(head, gradient)
            for head, gradient in zip(heads, head_gradients, strict=True)
            if head._entry is not None and (head._entry.node.needs_grad or head._entry.node.op is not None)
        ]
        if not seeds:
            raise MXNetError(
                "backward: the head was not recorded. Call attach_grad() on an array, "
                "and compute the head from it inside `with autograd.record():`"
            )
        add = function("broadcast_add", walk.cls) if create_graph else _add
        return quiet_context().run(backpropagate, seeds, walk.pull, add), walk.visited
    finally:
        state.recording, state.training = modes


def backward(heads: Sequence[ArrayBase], head_gradients: Sequence[Any], retain_graph: bool, train_mode: bool) -> None:
    """Deliver each variable's gradient to its buffer. Nothing is written or freed unless the whole pass succeeds."""
    gradients, visited = run_backward(heads, head_gradients, train_mode, create_graph=False)
    if not retain_graph:
        for node in visited:
            release(node)
    for node in gradients:
        buffer, request = node.saved
        buffer._stamp[0] = clock()
        if gradients[node] is None:
            if request == "write":
                buffer._data.fill(0)
        elif request == "add":
            quiet_context().run(buffer._data.__iadd__, gradients[node])
        elif buffer._spec.nbytes >= _SMALLEST_ADOPTED_BYTES and _can_adopt(buffer, gradients, node):
            buffer._data = gradients[node]
        else:
            buffer._data[...] = gradients[node]


def _can_adopt(buffer: ArrayBase, gradients: dict[Node, Array], node: Node) -> bool:
    """Whether a large gradient may replace the buffer's memory, saving a copy: only if nothing else can see either.

    A view, an executor, a DLPack consumer and the tape each hold a reference. A raw GPU pointer would not.
    """
    if buffer._spec.ctx.device_type == "gpu" or buffer._data.base is not None or gradients[node].base is not None:
        return False
    alone = sys.getrefcount([object()][0]) + 1
    return sys.getrefcount(buffer._data) == sys.getrefcount(gradients[node]) == alone
