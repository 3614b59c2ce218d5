"""The core of a tracer: it turns calls of operators into typed nodes, and writes in place into new values."""

import contextlib
import functools
import math
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mxsample.engine.context import Context
from mxsample.engine.graph import Entry, Node, clock, variable
from mxsample.engine.params import Params
from mxsample.engine.registry import Operator
from mxsample.engine.spec import Spec, spec_of
from mxsample.engine.state import current_state
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.memory import overlap
from mxsample.ndarray.pullback import recorded_params
from mxsample.ndarray.tape import mark_of, place_of
from mxsample.ndarray.tracing import traced_by
from mxsample.symbol.control.wiring import added, changed_inputs
from mxsample.symbol.jit.handles import (
    ESCAPED,
    NO_VALUES,
    Handle,
    Memory,
    Scope,
    Status,
    TracingError,
    Value,
    ValuesNeededError,
    View,
    is_stand_in,
    stand_in,
)
from mxsample.symbol.jit.numbers import Arithmetic, scalar_array
from mxsample.symbol.nodes import subgraphs_of
from mxsample.symbol.plan.graphs import outputs_of
from mxsample.symbol.plan.lowering import detached
from mxsample.symbol.plan.simplify import takes_a_ticket


class Input(NamedTuple):
    """A variable of the graph, and the real array that it stood for while tracing."""

    entry: Entry
    array: Any
    handle: Handle


class Foreign(NamedTuple):
    """Another library's array, and what makes one of ours from it."""

    source: Any
    convert: Callable[[Any], Any]
    is_copy: bool


def request_of(array: Any) -> str | None:
    """What backward does with the gradient of a real array: its request, or "passes" it on along the tape."""
    if (mark := mark_of(array)) is not None:
        return mark.request
    return "passes" if (entry := place_of(array)) is not None and entry.node.needs_grad else None


class Recorder:
    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.numbers: dict[tuple[int, Spec], int] = {}
        """The input for each value of `arithmetic` that has met an array, by its position and the input's spec."""
        self.ctx: Context | None = None
        self.root = self.scope = Scope()
        self.handles: dict[int, Handle] = {}
        self.inputs: list[Input] = []
        self.owners: dict[Entry, Handle] = {}
        """The entries at which a gradient ends, each with its array: an input, or one with `attach_grad`."""
        self.requests: dict[int, str | None] = {}
        """For each input that the graph relies on `request_of`, by position, the answer."""
        self._history: dict[Entry, list[tuple[int, Entry]]] = {}
        """For each entry that nodes have changed in place: when, and the entry of the new values."""
        self._with_gradient: dict[Entry, bool] = {}
        self.born: dict[int, Any] = {}
        """The real arrays that the function itself has made, as `array([1, 2])` does."""
        self.foreign: dict[int, Foreign] = {}
        """The origin of each real array that was converted from another library's."""

    # Arrays

    def add_input(self, real: Any, array: Any) -> Handle:
        """Make `array` stand for a new variable, whose values each call takes from where `real` came from."""
        self._use_context(real._spec)
        entry, is_born = variable(real._spec), id(real) in self.born or id(real) in self.foreign
        value = Value(entry, Status.CONSTANT if is_born else Status.RECORDED)
        handle = self.handles[id(array)] = Handle(array, Memory(value, None))
        if not is_born:
            handle.memory.is_variable, self.owners[entry] = True, handle
        handle.position = len(self.inputs)
        self.inputs.append(Input(entry, real, handle))
        return handle

    def handle_of(self, array: Any) -> Handle:
        handle = self.handles.get(id(array))
        if handle is not None and (handle.memory.scope or self.root).is_open:
            return handle
        if is_stand_in(array) or (handle is not None and handle.memory.version):
            raise TracingError(ESCAPED)
        return self.add_input(array, array)

    def new_array(self, cls: Any, value: Value) -> Any:
        array = stand_in(cls, value.entry.spec)
        self.handles[id(array)] = Handle(array, Memory(value, self.scope))
        return array

    def new_view(self, cls: Any, array: Any, take: Any, put: Any, constant_until: float | None = None) -> Any:
        parent = self.handle_of(array)
        memory = self._memory_of(parent)
        if constant_until is None:
            constant_until = -1 if current_state().recording else memory.version
        handle = Handle(None, memory, View(parent, take, put, constant_until))
        handle.array = stand_in(cls, self.read(handle).entry.spec)
        self.handles[id(handle.array)] = handle
        memory.views.append(handle)
        memory.has_constant_views |= 0 <= constant_until < math.inf
        return handle.array

    def new_slice(self, array: Any, take: Any, put: Any) -> Any:
        """Eager code gives a copy for a slice of what it is recording. Only a write makes that matter."""
        view = self.new_view(type(array), array, take, put)
        handle = self.handles[id(view)]
        if current_state().recording and (value := self.read(handle)).status is Status.RECORDED:
            handle.memory.slices.append(
                (handle, Value(added("_copy", [value.entry], "copy"), value.status), self.scope)
            )
        return view

    def _memory_of(self, handle: Handle, writes: bool = False) -> Memory:
        """Its memory, once the slices that a write could tell from copies are known to be one or the other."""
        memory = handle.memory
        if memory.slices and (writes or memory.slices[0][2] is not self.scope):
            slices, views, memory.slices, memory.views = memory.slices, memory.views, [], []
            for view, value, scope in slices:
                if scope.is_open and self.has_gradient(value.entry):
                    view.memory, view.view = Memory(value, scope), None
            for view in views:
                view.known = None
                if view.view is not None:
                    view.memory = view.view.parent.memory
                    view.memory.views.append(view)
        return handle.memory

    def request_of(self, handle: Handle) -> str | None:
        """The graph then serves only the calls in which an input that it asks about is as it is now."""
        if handle.mark is not None or handle.position is None:
            return handle.mark and handle.mark[1]
        return self.requests.setdefault(handle.position, request_of(self.inputs[handle.position].array))

    def has_gradient(self, entry: Entry) -> bool:
        """Whether eager code would be recording these values, given which inputs have a gradient in this call."""

        def as_of(entry: Entry, time: int) -> Entry:
            return next((new for written, new in reversed(self._history.get(entry, ())) if written < time), entry)

        known, entry = self._with_gradient, as_of(entry, clock())
        pending = [entry]
        while pending:
            last = pending.pop()
            sources = () if hasattr(last.node.params, "detaches") else last.node.inputs
            sources = [as_of(source, last.node.order) for source in sources]
            if last in self.owners:
                known[last] = self.request_of(self.owners[last]) not in (None, "null")
            elif unknown := [source for source in sources if source not in known]:
                pending += [last, *unknown]
            else:
                known[last] = any(map(known.get, sources))
        return known[entry]

    def read(self, handle: Handle) -> Value:
        memory, views = self._memory_of(handle), []
        if memory.origin and memory.origin[0].memory.version != memory.origin[1]:
            raise TracingError("an array is changed under a view that has a gradient: call attach_grad on a copy")
        now = memory.version, self.scope
        while handle.view is not None and (handle.known is None or handle.known[:2] != now):
            views.append((handle, handle.view))
            handle = handle.view.parent
        value = self._whole(memory) if handle.view is None or handle.known is None else handle.known[2]
        for handle, view in reversed(views):
            is_recorded = memory.recorded_version > view.constant_until
            value = Value(view.take(value.entry), value.status if is_recorded else min(value.status, Status.CUT))
            handle.known = *now, value
        return value

    def _whole(self, memory: Memory) -> Value:
        """In a loop, a later statement of an earlier step may have written recorded values over constants."""
        is_outer = self.scope is not self.root and memory.scope is not self.scope
        may_be_recorded = is_outer and memory.value.status is Status.CONSTANT and current_state().recording
        return memory.value._replace(status=Status.RECORDED) if may_be_recorded else memory.value

    def old_value(self, handle: Handle) -> Value:
        """What a write to a part leaves in place. That keeps its gradient, even under a view that has none."""
        memory = self._memory_of(handle, writes=True)
        return Value(self.read(handle).entry, self._whole(memory).status)

    def value_of(self, array: Any) -> Value:
        return self.read(self.handle_of(array))

    def write(self, handle: Handle, value: Value, part: Value | None = None) -> None:
        """Give an array new values, which no other array has the entry of. Of these, only `part` may be new."""
        memory = self._memory_of(handle, writes=True)
        part = part or value
        is_recorded = part.status is Status.RECORDED and current_state().recording
        is_recorded = is_recorded and memory.has_constant_views and self.has_gradient(part.entry)
        while (view := handle.view) is not None:
            (old, new), status = self.joined([self.old_value(view.parent), value], True)
            covers_all = old.spec.size == new.spec.size
            handle, value = view.parent, Value(view.put(old, new), value.status if covers_all else status)
        if memory.origin is not None:
            self.write(memory.origin[0], Value(added("_copy", [value.entry], "copy"), Status.CUT))
            memory.origin = memory.origin[0], memory.origin[0].memory.version
        if memory.is_variable and value.status is not Status.RECORDED:  # A variable stays one when it is updated.
            value = Value(detached(value.entry), Status.RECORDED)
        if memory.scope is self.scope:
            memory.value = value
            self.owners |= {value.entry: handle} if memory.is_variable else {}
        else:
            if self.scope is not self.root and (memory.value.status, value.status) == (Status.CUT, Status.RECORDED):
                raise TracingError("a loop or a branch fills a buffer that was not recorded: make it with zeros(shape)")
            self.scope.effects.append(added("_overwrite", [memory.value.entry, as_recorded(value)], "overwrite"))
            self._history.setdefault(memory.value.entry, []).append((clock(), as_recorded(value)))
            memory.value = memory.value._replace(status=max(memory.value.status, value.status))
            memory.written_at = clock()
        memory.version += 1
        memory.recorded_version = memory.version if is_recorded else memory.recorded_version

    def joined(self, values: Sequence[Value], recording: bool) -> tuple[list[Entry], Status]:
        """The entries for a node that takes `values`, and the status of its results."""
        status = max((value.status for value in values), default=Status.CONSTANT)
        if recording and status is Status.RECORDED:
            return list(map(as_recorded, values)), status
        return [value.entry for value in values], min(status, Status.CUT)

    # Nodes

    def _use_context(self, spec: Spec) -> None:
        self.ctx = self.ctx or spec.ctx
        if spec.ctx is not self.ctx:
            raise TracingError(f"a function runs on one device, but this one uses {self.ctx} and {spec.ctx}")

    def apply(
        self, op: Operator, params: Params, arrays: Sequence[Any], specs: Sequence[Spec], name: str | None = None
    ) -> list[Value]:
        """Add the node of one call."""
        self._use_context(specs[0])
        handles = [self.handle_of(array) for array in arrays]
        changed = changed_inputs(Node(op, params))
        for place in changed:
            self._memory_of(handles[place], writes=True)
        entries, status = self.joined([self.read(handle) for handle in handles], current_state().recording)
        node = Node(op, params, entries, specs, name=name or caller_name(op.name))
        # A node changes an entry. For a view, or for values that are not the memory's own entry, it gets a copy.
        copies = {}
        for place in changed:
            if entries[place] != handles[place].memory.value.entry:
                entries[place] = copies[place] = added("_copy", [entries[place]], "copy")
            handles[place].memory.version += 1
        if copies:
            node = Node(op, params, entries, specs, name=node.name)
        for place, copy in copies.items():
            self.write(handles[place], Value(added("_copy", [copy], "copy"), Status.CUT))
        for place in changed:
            self._history.setdefault(entries[place], []).append((clock(), detached(entries[place])))
        self.note_effects(node)
        return [Value(entry, status) for entry in outputs_of(node)]

    def note_effects(self, node: Node) -> None:
        if has_effects(node):
            self.scope.effects.append(node.output)

    @contextlib.contextmanager
    def inner_scope(self) -> Iterator[Scope]:
        outer, self.scope = self.scope, Scope()
        try:
            yield self.scope
        finally:
            self.scope.is_open, self.scope = False, outer

    # The hooks in `ndarray`

    def call(self, call: Any, inputs: Sequence[Any], values: Sequence[Any], out: Any) -> Any:
        targets = () if out is None else call._check_out(out)
        results = self.apply(call.op, recorded_params(call, values), inputs, call.outputs)[: call.visible]
        for target, (entry, status) in zip(targets, results, strict=False):
            fitted = entry.astype(target._spec.dtype).reshape(target._spec.shape)
            self.write(self.handle_of(target), Value(fitted, status))
        if out is not None:
            return out
        arrays = [self.new_array(call.cls, value) for value in results]
        return arrays[0] if call.visible == 1 else arrays

    def view(self, call: Any, array: Any) -> Any:
        def take(entry: Entry) -> Entry:
            return Node(call.op, call.params, [entry], call.outputs).output

        return self.new_view(call.cls, array, take, put_whole)

    def as_class(self, array: Any, cls: Any) -> Any:
        return self.new_view(cls, array, lambda entry: entry, put_whole, -1)  # It keeps its place in any mode.

    def detach(self, array: Any) -> Any:
        return self.new_view(type(array), array, lambda entry: entry, put_whole, math.inf)

    def note_new(self, array: ArrayBase) -> None:
        self.born[id(array)] = array
        if self.scope is not self.root and array._spec.ctx is self.ctx:
            self._make_local(self.add_input(array, array))

    def _make_local(self, handle: Handle) -> None:
        """An array that a body makes is new in each step, whatever the step before did to it."""
        handle.memory = Memory(Value(added("_copy", [handle.memory.value.entry], "copy"), Status.CONSTANT), self.scope)

    def convert(self, source: Any, convert: Callable[[Any], Any]) -> Any:
        """Our array for another library's, which each call converts afresh."""
        with traced_by(None):
            array = convert(source)
            is_copy = not overlap(array._data, convert(source)._data)
        self.foreign[id(array)] = Foreign(source, convert, is_copy)
        handle = self.add_input(array, array)
        if is_copy and self.scope is not self.root:
            self._make_local(handle)
        return array

    def number(self, place: int, beside: Spec) -> Any:
        key = place, spec_of((), beside.dtype, beside.ctx)
        if key not in self.numbers:
            with traced_by(None):
                self.numbers[key], array = len(self.inputs), scalar_array(self.arithmetic.values[place], key[1])
            self.born[id(array)] = array
            self.add_input(array, array)
        return self.inputs[self.numbers[key]].array

    def check_readable(self, array: Any) -> None:
        handle = self.handles.get(id(array))
        if is_stand_in(array) or (handle is not None and handle.memory.version):
            raise ValuesNeededError(NO_VALUES)
        if id(array) not in self.born:
            raise ValuesNeededError(
                "the function reads the values of an array that it closes over, which later calls would not do again. "
                "Compute with the array itself, or read it outside the function"
            )


def put_whole(old: Entry, new: Entry) -> Entry:
    return new.reshape(old.shape)


def as_recorded(value: Value) -> Entry:
    """The entry for some values where a gradient could otherwise flow into them."""
    return detached(value.entry) if value.status is Status.CUT else value.entry


def has_effects(node: Node) -> bool:
    op = node.op
    if op is not None and (op.mutates or op.is_check or takes_a_ticket(node)):
        return True
    return any(has_effects(inner) for graph in subgraphs_of(node) for inner in graph.nodes)


@functools.cache
def _is_ours(filename: str, module: str) -> bool:
    return module.partition(".")[0] in ("mxsample", "contextlib", "functools") or filename.startswith("<mxsample")


def caller_name(operator: str) -> str | None:
    """For a node: the `name=` that its operator's function was given, or else the user's file and line."""
    frame: Any = sys._getframe(1)
    while frame is not None and _is_ours(frame.f_code.co_filename, frame.f_globals.get("__name__", "")):
        if frame.f_code.co_name == operator and isinstance(name := frame.f_locals.get("name"), str):
            return name
        frame = frame.f_back
    return frame and f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
