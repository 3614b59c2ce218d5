"""Autograd inside a traced function: `attach_grad`, `.grad`, `backward` and `autograd.grad` become one node."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import Entry, Node, apply, variable
from mxsample.engine.inference import same_shape
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, Operator, get_op
from mxsample.ndarray.autograd import is_recording, is_training, pause
from mxsample.ndarray.backward import NOT_RECORDED, changed_in_place, not_marked, not_reached
from mxsample.ndarray.base import ArrayBase, as_array
from mxsample.ndarray.tape import mark_of
from mxsample.ndarray.trees import as_list
from mxsample.symbol.control.wiring import cut_out
from mxsample.symbol.jit.handles import Handle, Memory, Status, TracingError, Value
from mxsample.symbol.jit.numbers import Arithmetic
from mxsample.symbol.jit.recorder import Recorder, as_recorded, caller_name
from mxsample.symbol.plan.graphs import outputs_of
from mxsample.symbol.plan.lowering import Lowering, detached


class Gradients(Recorder):
    def __init__(self, arithmetic: Arithmetic) -> None:
        super().__init__(arithmetic)
        self.buffers: dict[int, int] = {}
        """For each input that is the gradient buffer of another, the other's position."""
        self.delivered: set[int] = set()
        """The inputs whose buffers a backward has filled."""

    def _buffer(self, handle: Handle) -> tuple[Any, str | None]:
        """The gradient buffer and the request of an array, marked inside the function or before it."""
        if handle.mark is not None:
            return handle.mark
        if (position := handle.position) is None:
            return None, None
        request = self.request_of(handle)
        if (mark := mark_of(self.inputs[position].array)) is None:
            return None, request
        self.buffers[self.handle_of(mark.gradient).position or 0] = position
        return mark.gradient, request

    def gradient_of(self, array: Any) -> Any:
        buffer, request = self._buffer(self.handle_of(array))
        return None if request == "null" else buffer

    def mark(self, array: Any, gradient: Any, request: str) -> None:
        handle = self.handle_of(array)
        memory, entry = handle.memory, self.read(handle).entry
        if handle.view is not None:
            handle.memory, origin = Memory(memory.value, self.scope), Handle(None, memory, handle.view)
            handle.memory.origin, handle.view, memory = (origin, memory.version), None, handle.memory
        if memory.scope is self.scope:
            entry = detached(entry)
        elif memory.scope is not None or self.scope is not self.root:
            raise TracingError("a loop body or a branch calls attach_grad on an array from outside: call it on a copy")
        memory.value, memory.is_variable, self.owners[entry] = Value(entry, Status.RECORDED), True, handle
        memory.version += memory.scope is not None  # Its views must read the new entry.
        handle.mark, handle.known = (gradient, request), None

    def _reached(self, heads: Sequence[Entry]) -> dict[Handle, list[Entry]]:
        """The arrays that backward would reach from `heads`, each with those of its leaves that it would."""
        reached: dict[Handle, list[Entry]] = {}
        owners, seen, pending = self.owners, set(heads), list(heads)
        for entry in pending:
            if entry in owners:
                reached.setdefault(owners[entry], []).append(entry)
            elif not hasattr(entry.node.params, "detaches"):
                for source in dict.fromkeys(entry.node.inputs):
                    owner = owners.get(source)
                    if owner and entry.node.order < owner.memory.written_at and self._is_marked(owner):
                        raise changed_in_place("mx.jit", "a variable")
                    pending += [source] * (source not in seen)
                    seen.add(source)
        return reached

    def _gradients(self, heads: Sequence[Any], given: Sequence[Any], wanted: Any) -> dict[Handle, Entry]:
        """The gradient of each array that backward reaches and for which `wanted(handle)` is true."""
        if len(heads) != len(given):
            raise ArgumentError(f"backward: there are {len(heads)} heads but {len(given)} head gradients")
        outputs, seeds = [], []
        for head, gradient in zip(heads, given, strict=True):
            entry, status = self.value_of(head)
            seed = apply("_ones", shape=entry.shape, dtype=entry.dtype, ctx=self.ctx)
            if gradient is not None:
                seed = as_recorded(self.value_of(as_array(type(head), gradient, entry.spec.ctx, "the head gradient")))
                if (seed.spec.size, seed.dtype) != (entry.spec.size, entry.dtype):
                    raise ArgumentError(f"backward: the head gradient is {seed.spec}, but its head is {entry.spec}")
            outputs += [entry] * (status is Status.RECORDED)
            seeds += [seed.reshape(entry.shape)] * (status is Status.RECORDED)
        reached = {handle: leaves for handle, leaves in self._reached(outputs).items() if wanted(handle)}
        if not reached:
            raise MXNetError(NOT_RECORDED)
        op, leaves = get_op("_gradients"), [leaf for leaves in reached.values() for leaf in leaves]
        inputs = [*outputs, *seeds, *leaves]
        params = op.parse({"num_args": len(inputs), "num_heads": len(outputs)})
        node = Node(op, params, inputs, [leaf.spec for leaf in leaves], name=caller_name(op.name))
        found = dict(zip(leaves, outputs_of(node), strict=True))
        return {handle: sum(map(found.__getitem__, own[1:]), found[own[0]]) for handle, own in reached.items()}

    def _is_marked(self, handle: Handle) -> bool:
        request = self._buffer(handle)[1]
        if request == "passes":
            raise TracingError("backward cannot go on into what was recorded before the call: detach() that argument")
        return request in ("write", "add")

    def backward(self, heads: Sequence[Any], given: Sequence[Any]) -> None:
        totals: dict[int, tuple[Handle, Entry]] = {}
        for handle, gradient in self._gradients(heads, given, self._is_marked).items():
            buffer, request = self._buffer(handle)
            target = self.handle_of(buffer)
            old = totals[id(buffer)][1] if id(buffer) in totals else request == "add" and self.read(target).entry
            totals[id(buffer)] = target, old + gradient if old else gradient
            if (position := handle.position) is not None:
                self.delivered.add(position)
        for target, total in totals.values():
            self.write(target, Value(total, Status.CUT))

    def grad(self, heads: Sequence[Any], given: Sequence[Any], variables: Sequence[Any], recorded: bool) -> list[Any]:
        handles = [self.handle_of(array) for array in variables]
        for index, handle in enumerate(handles):
            if self._buffer(handle)[0] is None:
                raise not_marked(index)
        found = self._gradients(heads, given, set(handles).__contains__)
        for index, handle in enumerate(handles):
            if handle not in found:
                raise not_reached(index)
        status = Status.RECORDED if recorded else Status.CUT
        return [self.new_array(type(h.array), Value(apply("_copy", found[h]), status)) for h in handles]

    def call_function(self, function: Any, inputs: Sequence[Any]) -> Any:
        """An `autograd.Function`. Its backward is traced now too, and becomes the gradient of one node."""
        with pause(is_training()):
            returned = function.forward(*inputs)
        arrays = [array for array in inputs if isinstance(array, ArrayBase)]
        values = [self.value_of(array) for array in arrays]
        if not is_recording() or all(value.status is not Status.RECORDED for value in values):
            return returned
        outputs = as_list(returned)
        heads, refusal = [variable(output._spec) for output in outputs], None
        try:
            with self.inner_scope() as scope, pause(is_training()):
                pairs = zip(outputs, heads, strict=True)
                given_heads = [self.new_array(type(o), Value(head, Status.CUT)) for o, head in pairs]
                pulled = as_list(function.backward(*given_heads))
                if len(pulled) != len(inputs):
                    raise ArgumentError(f"backward returned {len(pulled)} gradients for {len(inputs)} inputs")
                if scope.effects:
                    raise TracingError("the backward of a Function cannot draw, check or change an outer array")
                pairs = zip(inputs, pulled, strict=True)
                entries = [self.value_of(each).entry for given, each in pairs if isinstance(given, ArrayBase)]
            graph, sources = cut_out(entries, heads, scope.since)
        except MXNetError as error:  # Backward may never be called.
            graph, sources, refusal = None, [], error.within(type(function).__name__)
        saved = [entry for entry in sources if entry not in heads]
        feed = [[*heads, *saved].index(entry) for entry in sources]
        taken = [*(detached(self.value_of(o).entry) for o in outputs), *map(as_recorded, values), *map(detached, saved)]
        params = Params(backward=graph, feed=feed, error=refusal, count=len(outputs), saved=len(saved))
        node = Node(_FUNCTION, params, taken, [output._spec for output in outputs], name=type(function).__name__)
        results = [
            self.new_array(type(o), Value(e, Status.RECORDED)) for o, e in zip(outputs, outputs_of(node), strict=True)
        ]
        return tuple(results) if isinstance(returned, list | tuple) else results[0]


def _pass_on(call: Call) -> Kernel:
    def kernel(*arrays: Any) -> None:
        for source, out in zip(arrays, arrays[len(call.inputs) :], strict=False):
            out[...] = source

    return kernel


def _own_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    params = node.params
    if params.error is not None:
        raise params.error
    given = [*heads, *node.inputs[len(node.inputs) - params.saved :]]
    pulled = Lowering(node.specs[0].ctx).run(params.backward, [given[place] for place in params.feed])
    return [*[None] * params.count, *pulled, *[None] * params.saved]


_FUNCTION = Operator(
    "Function",
    doc="Given [the outputs of a Function, its inputs, what its backward reads], the outputs, with that backward.",
    inputs=(),
    num_outputs=lambda params: params.count,
    infer_shape=same_shape,  # Never asked, since its nodes are born with their specs.
    cpu=_pass_on,
    gpu=_pass_on,
    gradient=_own_gradient,
)
