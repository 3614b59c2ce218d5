"""Recording: the tape is a graph whose nodes keep the arrays that their gradients may need.

An array's *place* is the entry of that graph which stands for its values. Writes in place move it, by one rule: the
values in memory are what the last write put there, whichever array it went through. Recorded values keep their
gradient, and all others are constants.
"""

import operator
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, MXNetError
from mxsample.engine.graph import NO_PARAMS, Entry, Node
from mxsample.engine.spec import Array, Shape
from mxsample.engine.state import current_state, set_state, update_state
from mxsample.ndarray.base import ArrayBase, view_of, wrap
from mxsample.ndarray.memory import Sharing, Stamp, base_of, is_foreign, note_write, span_in, take_snapshot
from mxsample.ndarray.tracing import active_tracer, traces

GRADIENT_REQUESTS = ("write", "add", "null")

CONSTANT = Node(None).output
"""Stands for every input that is not on the tape."""

_new_entry = tuple.__new__


class Mark:
    """A variable node's `saved`: where its gradient goes."""

    __slots__ = ("dirty_rows", "fresh", "gradient", "request", "stamp_left", "variable")

    def __init__(self, variable: ArrayBase, gradient: Any, request: str) -> None:
        self.variable, self.gradient, self.request = weakref.ref(variable), gradient, request
        self.fresh = False
        """Set by each backward that delivers a gradient. An optimiser clears it."""
        self.dirty_rows: Any = None
        """The only rows of the buffer that are not zero, if they are known and its stamp still equals `stamp_left`."""
        self.stamp_left: Stamp | None = None


def mark(variable: ArrayBase, gradient: ArrayBase, request: str) -> None:
    """Make an array a variable of the tape, which cuts it off from how it was computed."""
    if not isinstance(variable, ArrayBase) or not isinstance(gradient, ArrayBase):
        raise ArgumentTypeError("mark_variables: variables and gradients must be NDArrays")
    if request not in GRADIENT_REQUESTS:
        raise ArgumentError(f"grad_req is {request!r}, but must be 'write', 'add' or 'null'")
    spec, other = variable._spec, gradient._spec
    if (spec.shape, spec.dtype, spec.ctx) != (other.shape, other.dtype, other.ctx):
        raise ArgumentError(f"the gradient is {other} on {other.ctx}, but its variable is {spec} on {spec.ctx}")
    if traces and (tracer := active_tracer()):
        return tracer.mark(variable, gradient, request)
    begin_write(gradient)
    Sharing.is_tape_in_use = True
    saved = Mark(variable, gradient, request)
    variable._entry = Node(None, specs=(spec,), needs_grad=request != "null", saved=saved).output
    variable._base = None


def mark_of(array: ArrayBase) -> Mark | None:
    """The Mark of a variable, and None for any other array."""
    entry = array._entry
    return entry.node.saved if entry is not None and entry.node.op is None else None


def is_tracked(array: ArrayBase) -> bool:
    """Whether an operation on it would now be recorded."""
    if traces and (tracer := active_tracer()):
        return current_state().recording and tracer.is_tracked(array)
    return current_state().recording and (entry := place_of(array)) is not None and entry.node.needs_grad


def place_of(array: ArrayBase) -> Entry | None:
    """The entry that stands for the values which `array` holds now, or None if they are constants."""
    entry, stamp = array._entry, array._stamp
    if entry is not None and entry[0].op is None:
        return entry
    if len(stamp) > 1:
        entry = _place_of_base(array) if array._base is None else _place_of_view(array, array._base)
    elif entry is not None and stamp[0] > entry[0].order:  # A write to only a part would have left a Sharing.
        entry = None
    if entry is not None and entry[0].saved is None and not any(unchanged_sources(entry[0])):
        entry = None
    array._entry = entry
    return entry


def _place_of_base(array: Any) -> Entry | None:
    entry, (written_at, sharing) = array._entry, array._stamp
    if entry is None:
        return None
    is_owner, constant = sharing.owner() is array, None
    backend = backend_of(array._spec.ctx)
    if written_at > entry.node.order:
        if not is_owner or sharing.noted_at != written_at:
            raise MXNetError("an executor has written over a recorded array's memory: detach() the array to use it")
        constant = sharing.overwritten
    if is_owner and sharing.snapshot is not None:
        differs = backend.guard(_differ)(array._data, sharing.snapshot)
        if differs is not None:
            constant = differs if constant is None else backend.guard(differs.__or__)(constant)
    if constant is None:
        return entry
    sharing.overwritten = sharing.snapshot = None
    if backend.guard(constant.all)():
        return None
    old, mask = _stand_in(array, entry), wrap(ArrayBase, backend.guard(constant.reshape)(entry.shape), entry.spec.ctx)
    entry = array._entry = _recorded(array._front._npi_where, mask, _stand_in(array, None), old)
    take_snapshot(sharing)
    return entry


def _differ(data: Array, snapshot: Array) -> Array | None:
    bits = f"u{data.dtype.itemsize}"  # A NaN must equal itself.
    differs = data.reshape(-1).view(bits) != snapshot.reshape(-1).view(bits)
    return differs.reshape(data.shape) if differs.any() else None


def _place_of_view(view: Any, base: Any) -> Entry | None:
    entry = view._entry
    if entry is None and view._stamp[1].recorded_at <= view._cut_at:
        return None  # Like every operation, taking a view gives a constant unless it is recorded.
    whole = place_of(base)
    is_current = whole and entry and entry.node.order >= whole.node.order and entry.node.saved is not None
    if whole is None or is_current or entry is whole:
        return whole and entry
    span = span_in(base, view)
    flat = _stand_in(base, whole, (base._spec.size,))
    part = _recorded(base._front._index, flat, index=((span.start, span.stop, None),))
    return _stand_in(wrap(type(view), view._data.reshape(-1), view._spec.ctx), part, view._spec.shape)._entry


def _stand_in(array: Any, entry: Entry | None, shape: Shape | None = None) -> Any:
    """An array with the data of `array` and the place `entry`, for operators whose gradients do not read it."""
    result = wrap(type(array), array._data, array._spec.ctx)
    result._entry = entry
    if shape is not None and shape != array._spec.shape:
        reshaped = _recorded(array._front._view, result, shape=shape)
        result = wrap(type(array), array._data.reshape(shape), array._spec.ctx)
        result._entry = reshaped
    return result


def _recorded(function: Any, *inputs: Any, **params: Any) -> Entry | None:
    """The place of the result of an operator that only moves elements, whatever the mode."""
    previous = update_state(recording=True)
    try:
        result = function(*inputs, **params)
    finally:
        set_state(previous)
    forget_result(result)
    return result._entry


def forget_result(result: ArrayBase) -> None:
    """Have the tape drop a result that no gradient reads, or it would hold a whole buffer for each row filled."""
    if result._entry is not None:
        origin, wanted, values, arrays, stamps = result._entry.node.saved
        result._entry.node.saved = origin, wanted, values, (*arrays[:-1], arrays[0]), stamps


def check_writable(array: ArrayBase, assigns: bool = False) -> None:
    """Refuse a change in place to read-only memory, or to an array that is being recorded.

    A call that only `assigns` to elements may go on filling a buffer.
    """
    if array._spec.ctx.device_type != "gpu" and not array._data.flags.writeable:
        raise ArgumentError("the array shares read-only memory, so it cannot be changed in place")
    if is_tracked(array):
        node = array._entry.node  # type: ignore[union-attr]
        is_buffer = assigns and node.op is not None and array._stamp[0]
        if node.saved is not None and not is_buffer:
            raise MXNetError("an array that is being recorded cannot be changed in place: write x = x + y for x += y")


def begin_write(array: ArrayBase) -> None:
    """Call before overwriting an array with constants, once nothing else can refuse the change."""
    check_writable(array)
    note_write(array)


def check_takes_records(array: ArrayBase) -> None:
    """Refuse a write of recorded values that some other array on the same memory could not be told of."""
    base, stamp = base_of(array), array._stamp
    owner = stamp[1].owner() if len(stamp) > 1 else None
    if mark_of(base) is not None or (owner is not None and owner is not base):
        raise MXNetError(
            "a recorded value cannot be written to a marked array's memory, nor through a detached array while the "
            "array that it came from is in use: write to a copy"
        )


def as_part_of_base(array: Any) -> Any:
    """`array` with the gradient that its base has for those elements, even if it was cut without being recorded."""
    if base_of(array) is array:
        return array
    view = view_of(type(array), array, array._data)
    view._cut_at = -1
    return view


def assign_recorded(array: Any, value: Any, rows: Any = None) -> None:
    """Give `array` the values and the gradient of `value`, which has as many elements, and tell its base.

    `rows` is an index of the first axis outside which the values are the same as before.
    """
    base, spec = base_of(array), array._spec
    if value._spec.dtype != spec.dtype:
        value = value.astype(spec.dtype)
    before = place_of(base) if base is not array else None
    base._entry = None
    backend_of(spec.ctx).guard(operator.setitem)(array._data, ..., value._data.reshape(spec.shape))
    note_write(array, (rows,))
    entry, value = value._entry, wrap(type(array), array._data.reshape(value._spec.shape), spec.ctx)
    if base is not array:
        span = span_in(base, array)
        flat, part = _stand_in(base, before, (base._spec.size,)), _stand_in(value, entry, (spec.size,))
        index = ((span.start, span.stop, None),)
        entry, value = _recorded(base._front._index_assign, flat, part, index=index), flat
    # A node of its own, since a place must be younger than the last write.
    base._entry = _recorded(base._front._view, _stand_in(value, entry), shape=base._spec.shape)
    if len(array._stamp) > 1:
        sharing = array._stamp[1]
        if sharing.owner() is None:
            sharing.owner, sharing.rows = weakref.ref(base), None
        sharing.recorded_at, sharing.overwritten = array._stamp[0], None
        take_snapshot(sharing)


def record(
    origin: Any,
    inputs: Sequence[Any],
    values: tuple[Any, ...],
    arrays: Sequence[Array],
    stamps: Sequence[Stamp],
    results: Sequence[ArrayBase],
) -> None:
    """Put a call on the tape, if one of its `inputs` needs a gradient.

    `origin` is the EagerCall or the Function; `arrays` and `stamps` are those of the inputs and then of all outputs.
    """
    entries = []
    wanted, bit, has_foreign = 0, 1, False
    for array in inputs:
        entry = array._entry
        if len(array._stamp) > 1:
            entry, has_foreign = place_of(array), has_foreign or array._stamp[1].is_foreign
        elif entry is not None and entry[0].op is not None and (array._stamp[0] or entry[0].saved is None):
            entry = place_of(array)
        if entry is not None and entry[0].needs_grad:
            wanted |= bit
            entries.append(entry)
        else:
            entries.append(CONSTANT)
        bit <<= 1
    if wanted:
        if has_foreign:
            arrays, stamps = _out_of_reach(origin, wanted, values, list(arrays), list(stamps))
        node = Node(origin.op, NO_PARAMS, entries, origin.outputs, True, (origin, wanted, values, arrays, stamps))
        slot = 0
        for result in results:
            result._entry = _new_entry(Entry, (node, slot))
            slot += 1  # noqa: SIM113 (enumerate costs more)


def _out_of_reach(origin: Any, wanted: int, values: Any, arrays: list[Array], stamps: list[Stamp]) -> tuple[Any, Any]:
    """The saved arrays, with copies of those that the gradient reads and that another library could change."""
    for index in origin.reads(wanted, values) if hasattr(origin, "reads") else range(len(arrays)):
        if is_foreign(stamps[index]):
            arrays[index], stamps[index] = backend_of(origin.outputs[0].ctx).guard(arrays[index].copy)(), [0]
    return arrays, stamps


def release(visited: Sequence[Node], variables: Iterable[Node]) -> None:
    """Drop what the nodes of a backward pass, latest first, kept for it.

    Each remembers only which of the pass's `variables` it came from, as a bit mask in `params`.
    """
    references, sources, bit = [], {CONSTANT.node: 0}, 1
    for node in variables:
        references.append(node.saved.variable)
        sources[node] = bit
        bit <<= 1
    for node in reversed(visited):
        mask = 0
        for entry in node.inputs:
            mask |= sources.get(entry[0], -1)
        sources[node] = mask
        node.saved, node.inputs, node.params = None, (), (references, mask)  # type: ignore[assignment]


def unchanged_sources(node: Node) -> Iterator[Entry]:
    """The variables that a freed node came from, except those that have since been updated, marked again or dropped.

    Once there are none its outputs are constants, as the state that one training step hands to the next is.
    """
    references, mask = node.params  # type: ignore[attr-defined]
    for index, reference in enumerate(references):
        variable = reference() if mask >> index & 1 else None
        if variable is not None and max(variable._stamp[0], variable._entry.node.order) < node.order:
            yield variable._entry
