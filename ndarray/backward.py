"""Running the gradient pass over the tape."""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import HOST
from mxsample.engine.cpu.copying import copy_into, fill
from mxsample.engine.cpu.recycling import owns_memory
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.gradient import backpropagate
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import prepare, quiet_context
from mxsample.engine.registry import get_op
from mxsample.engine.spec import Array, Shape, Spec
from mxsample.engine.state import State, current_state, set_state, with_flags
from mxsample.ndarray.base import ArrayBase, as_array, wrap
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.eager import function
from mxsample.ndarray.memory import has_changed, is_foreign, note_write
from mxsample.ndarray.pullback import pullback_of
from mxsample.ndarray.sparse_sums import SparseSum, as_dense
from mxsample.ndarray.tape import CONSTANT, Mark, place_of, release, unchanged_sources

_ONE_HEAD, _NO_HEAD = (True,), (False,)
NOT_RECORDED = (
    "backward: the head was not recorded. Call attach_grad() on an array, "
    "and compute the head from it inside `with autograd.record():`"
)
_FREED = "an earlier backward has freed this graph: pass retain_graph=True to that one, or detach() what came from it"
_NOT_HEADS = "backward: heads must be an NDArray or a list of them"
_LARGE_BYTES = 1 << 16
"""Below this, plain NumPy is the quickest way to fill or copy an array."""


def not_marked(index: int) -> MXNetError:
    return ArgumentError(f"grad: variable {index} is not marked: call attach_grad() on it before recording")


def not_reached(index: int) -> MXNetError:
    return MXNetError(f"grad: the heads do not depend on variable {index}")


def changed_in_place(operator: str, what: str) -> MXNetError:
    message = f"backward needs {what}, which was changed in place after it was recorded: change a copy instead"
    return MXNetError(message).within(operator)


class _Pass:
    """One backward pass. Gradients are bare NumPy or CuPy arrays, or with `create_graph` recorded NDArrays."""

    def __init__(self, cls: type[ArrayBase], create_graph: bool) -> None:
        self.cls, self.create_graph = cls, create_graph
        self.visited: list[Node] = []

    def run(self, state: State, heads: Sequence[ArrayBase], head_gradients: Sequence[Any]) -> dict[Node, Any]:
        """Call it in a context of its own, whose modes it sets."""
        set_state(state)
        seeds = []
        for index, head in enumerate(heads):
            if not isinstance(head, ArrayBase):
                raise ArgumentTypeError(_NOT_HEADS)
            if (entry := head._entry) is not None and entry[0].saved is None and head._stamp[0] < entry[0].order:
                raise MXNetError(_FREED)
            if (entry := place_of(head)) is not None and entry[0].needs_grad:
                seeds.append((entry, self.seed(head, head_gradients[index])))
        if not seeds:
            raise MXNetError(NOT_RECORDED)
        return backpropagate(seeds, self.pull, self.add_recorded if self.create_graph else _add)

    def pull(self, node: Node, heads: list[Any]) -> Any:
        present: tuple[bool, ...] = ()
        for head in heads:
            if head.__class__ is SparseSum:
                heads[len(present)] = as_dense(head)
            present += _NO_HEAD if head is None else _ONE_HEAD
        if node.saved is None:
            return self._pull_freed(node, heads)
        self.visited.append(node)
        call, wanted, values, arrays, stamps = node.saved
        if call.__class__ is not EagerCall:
            return call.pull(node, heads, self.create_graph)
        pullback = pullback_of(call, wanted, values, present)
        for index in pullback.needed:
            stamp = stamps[index]
            if (stamp[0] > node.order or len(stamp) > 1) and has_changed(stamp, arrays[index], node.order):
                names = call.op.input_names(call.params)
                raise changed_in_place(call.op.name, names[index] if index < len(names) else "its output")
        try:
            if self.create_graph:
                return pullback.run_recorded(self._saved_arrays(node), values, heads, node.inputs)
            return pullback.run(arrays, values, heads, node.inputs)
        except MXNetError as error:
            raise error.within(f"backward of {call.op.name}") from None

    def _pull_freed(self, node: Node, heads: list[Any]) -> list[tuple[Entry, None]]:
        """No gradient need pass where the freed values have all been overwritten, as in a buffer that is used again."""
        for head, spec in zip(heads, node.specs, strict=True):
            if head is not None and (self.create_graph or backend_of(spec.ctx).guard(head.any)()):
                raise MXNetError(_FREED)
        return [(entry, None) for entry in unchanged_sources(node)]

    def _saved_arrays(self, node: Node) -> list[ArrayBase]:
        _, _, _, arrays, stamps = node.saved
        saved = [wrap(self.cls, data, node.specs[0].ctx, stamp) for data, stamp in zip(arrays, stamps, strict=True)]
        outputs = [Entry(node, slot) for slot in range(len(node.specs))]  # A recorded node has no parameters to ask.
        for array, entry in zip(saved, (*node.inputs, *outputs), strict=True):
            array._entry = None if entry is CONSTANT else entry
        return saved

    def add_recorded(self, total: ArrayBase, gradient: ArrayBase, spec: Spec) -> ArrayBase:
        return function("elemwise_add", self.cls)(total, gradient)

    def seed(self, head: ArrayBase, gradient: Any) -> Any:
        spec = head._spec
        if gradient is None:
            ones = _small_ones(spec).copy() if spec.nbytes < _LARGE_BYTES and spec.ctx is HOST else filled(spec, 1)
            return wrap(self.cls, ones, spec.ctx) if self.create_graph else ones
        given = as_array(self.cls, gradient, spec.ctx, "the head gradient", beside=[spec.dtype])
        fits = _without_ones(given._spec.shape) == _without_ones(spec.shape)
        if not fits or given._spec.dtype != spec.dtype or given._spec.ctx is not spec.ctx:
            raise ArgumentError(
                f"the head gradient is {given._spec} on {given._spec.ctx}, but its head is {spec} on {spec.ctx}"
            ).within("backward")
        if self.create_graph:
            return function("_view", self.cls)(given, shape=spec.shape)
        # It may be a gradient buffer, which this pass will overwrite while another variable still waits for it.
        data = copied(given._data, spec) if given._stamp != [0] or given is not gradient else given._data
        return data.reshape(spec.shape)


def _without_ones(shape: Shape) -> list[int]:
    return [length for length in shape if length != 1]


def filled(spec: Spec, value: int) -> Array:
    backend = backend_of(spec.ctx)
    array = backend.empty_for(spec)(spec.shape, spec.dtype)
    backend.guard(fill)(array, value)
    return array


@functools.lru_cache(maxsize=64)
def _small_ones(spec: Spec) -> Array:
    return filled(spec, 1)


def copied(array: Array, spec: Spec) -> Array:
    return backend_of(spec.ctx).guard(array.copy)()


_adders: BoundedCache[Callable[..., Any]] = BoundedCache(1024)


def _adder(spec: Spec) -> Callable[..., Any]:
    op = get_op("elemwise_add")
    prepared = prepare(op, op.parse({}), (spec, spec), (spec,))
    return _adders.put(spec, prepared.backend.guard(prepared.kernel))


def _add(total: Array, gradient: Array, spec: Spec) -> Array:
    if total.__class__ is SparseSum:
        return total.include(gradient, _add)
    if gradient.__class__ is SparseSum:
        return gradient.include(total, _add)
    # Never in place, since either may be a saved array or another input's gradient.
    result = backend_of(spec.ctx).empty_for(spec)(spec.shape, spec.dtype)
    (_adders.get(spec) or _adder(spec))(total, gradient, result)
    return result


def run_backward(
    heads: Sequence[ArrayBase], head_gradients: Sequence[Any], train_mode: bool, create_graph: bool
) -> tuple[dict[Node, Any], list[Node]]:
    """The gradient of each variable reached (None for zero), and the nodes on the way, which are still intact."""
    if len(heads) != len(head_gradients):
        raise ArgumentError(f"backward: there are {len(heads)} heads but {len(head_gradients)} head gradients")
    if not heads:
        raise ArgumentTypeError(_NOT_HEADS)
    walk = _Pass(type(heads[0]), create_graph)
    state = with_flags(current_state(), bool(create_graph), bool(train_mode))
    return quiet_context().run(walk.run, state, heads, head_gradients), walk.visited


def backward(heads: Sequence[ArrayBase], head_gradients: Sequence[Any], retain_graph: bool, train_mode: bool) -> None:
    """Deliver each variable's gradient to its buffer. Nothing is written or freed unless the whole pass succeeds."""
    gradients, visited = run_backward(heads, head_gradients, train_mode, create_graph=False)
    if not retain_graph:
        release(visited, gradients)
    shared = _sharing_memory(gradients) if len(gradients) > 1 else ()
    for node in shared:  # Cleared first and then added to, so that overlapping buffers hold the sum.
        if node.saved.request == "write":
            backend_of(node.specs[0].ctx).guard(node.saved.gradient._data.fill)(0)
    for node in gradients:
        mark, spec = node.saved, node.specs[0]
        mark.fresh, buffer, adds = True, mark.gradient, mark.request == "add" or node in shared
        if gradients[node].__class__ is SparseSum:
            _deliver_sparse(mark, gradients[node], adds)
            continue
        note_write(buffer)
        if gradients[node] is None:
            if not adds:
                backend_of(spec.ctx).guard(fill)(buffer._data, 0)
        elif adds:
            quiet_context().run(_adders.get(spec) or _adder(spec), buffer._data, gradients[node], buffer._data)
        elif spec.nbytes < _LARGE_BYTES and spec.ctx is HOST:
            buffer._data[...] = gradients[node]
        elif _can_adopt(buffer, gradients, node):
            buffer._data = gradients[node]
            del buffer._stamp[1:]
        else:
            backend_of(spec.ctx).guard(copy_into)(buffer._data, gradients[node])


def _deliver_sparse(mark: Mark, gradient: SparseSum, adds: bool) -> None:
    buffer, guard = mark.gradient, backend_of(gradient.spec.ctx).guard
    dirty_rows = mark.dirty_rows if buffer._stamp == mark.stamp_left else None
    note_write(buffer)
    if adds:
        quiet_context().run(guard(gradient.add_to), buffer._data)
    else:
        mark.dirty_rows = quiet_context().run(guard(gradient.write_to), buffer._data, dirty_rows)
        mark.stamp_left = list(buffer._stamp) if len(buffer._stamp) == 1 else None


def _sharing_memory(variables: Iterable[Node]) -> set[Node]:
    """Those whose gradient buffers may overlap another's."""
    first: dict[int, Node] = {}
    shared = set()
    for node in variables:
        stamp = node.saved.gradient._stamp
        if first.setdefault(id(stamp), node) is not node or (len(stamp) > 1 and is_foreign(stamp)):
            shared |= {node, first[id(stamp)]}
    return shared


def _can_adopt(buffer: ArrayBase, gradients: dict[Node, Array], node: Node) -> bool:
    """Whether a large gradient may replace the buffer's memory, saving a copy: only if nothing else can see either.

    A view, an executor, a DLPack consumer and the tape each hold a reference. A raw GPU pointer would not.
    """
    if buffer._spec.ctx.device_type == "gpu" or not (owns_memory(buffer._data) and owns_memory(gradients[node])):
        return False
    alone = sys.getrefcount([object()][0]) + 1
    return sys.getrefcount(buffer._data) == sys.getrefcount(gradients[node]) == alone
