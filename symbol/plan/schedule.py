"""A schedule: a pure graph as a flat list of kernels, and the frames that hold what passes between them.

A schedule never changes once made. Each run has a frame of its own, so runs may overlap, in one thread or in several.
"""

from collections.abc import Callable, Collection, Container, Hashable, Sequence
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

from mxsample.engine.backend import backend_of
from mxsample.engine.caches import BoundedCache
from mxsample.engine.context import HOST
from mxsample.engine.cpu.recycling import SMALLEST_RECYCLED
from mxsample.engine.dtypes import UINT8
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node, variable
from mxsample.engine.prepare import Prepared, prepare, values_of
from mxsample.engine.registry import Kernel, find_op, get_op
from mxsample.engine.resources import Layout
from mxsample.engine.spec import Array, Spec
from mxsample.symbol.plan.graphs import Renaming, copied, nodes_of, outputs_of
from mxsample.symbol.plan.memory import Step, plan_memory
from mxsample.symbol.plan.simplify import find_constants, find_views

Fuse = Callable[[Sequence[Node], Collection[Entry]], tuple[list[Node], dict[Entry, Entry]]]
Frame = list[Any]
"""What the kernels of one run take, apart from its inputs and outputs: views of scratch memory, numbers and streams."""

_LARGEST_IDLE_FRAME_BYTES = 128 << 20


class Schedule:
    """Computes `outputs` from `inputs`, which are entries of a typed graph in which no operator changes its input.

    Without `optimize`, every node runs each time into memory of its own. A run must be inside `quiet_context` and the
    back end's guard, as a kernel always is, and its outputs must not overlap its inputs or each other.
    """

    def __init__(
        self, inputs: Sequence[Entry], outputs: Sequence[Entry], optimize: bool = True, fuse: Fuse | None = None
    ) -> None:
        if any(entry.node.op is not None for entry in inputs):
            inputs, outputs = _cut_at(inputs, outputs)
        nodes = nodes_of(outputs)
        if optimize and fuse:
            nodes, moved = fuse(nodes, dict.fromkeys(outputs))
            outputs = Renaming(moved).all(outputs)
        self.inputs, self.outputs = list(inputs), list(outputs)
        self.backend = backend_of(outputs[0].spec.ctx if outputs else HOST)

        constants = find_constants(nodes) if optimize else set()
        nodes = [node for node in nodes if node not in constants]
        used = dict.fromkeys([*(entry for node in nodes for entry in node.inputs), *outputs])
        folded = [entry for entry in used if entry.node in constants]
        self.once = Schedule((), folded, optimize=False) if folded else None
        self._constants: list[Array] | None = None

        self.owners = find_views(nodes) if optimize else Renaming()
        nodes = [node for node in nodes if node.output not in self.owners]
        self.place_of = {entry: place for place, entry in enumerate(inputs)}
        """The entries that live in the caller's arrays, and where those are among a run's slots."""
        self._specs = [entry.spec for entry in (*inputs, *outputs)]
        for place, entry in enumerate(outputs, len(inputs)):
            owner = self.owners[entry]
            if owner in self.place_of or owner.node in constants:
                nodes.append(Node(get_op("_copy"), inputs=[entry], specs=[entry.spec]))
                owner = nodes[-1].output
            self.place_of[owner] = place

        wanted = {self.owners[entry] for entry in used} | self.place_of.keys()
        requests = [_requests_of(node, wanted) for node in nodes]
        prepared = list(map(_prepare, nodes, requests))
        self.steps = list(map(self._step_of, nodes, requests, prepared))
        self.blocks = plan_memory(self.steps, self.place_of, reuse=optimize)
        self.layout = Layout(*[(nbytes, UINT8) for nbytes in self.blocks.nbytes])
        self.backend.check_fits(Spec((self.layout.nbytes,), UINT8, self.backend.ctx))

        self._slots = _Slots(self, folded)
        self._picks = list(map(self._slots.picker, self.steps, prepared))
        self._linked: BoundedCache[list[Any]] = BoundedCache(1)  # The profiler clears it, to have kernels observed.
        self._link(prepared)
        self._layouts = [(entry.shape, entry.dtype) for entry in outputs]
        self._idle: list[Frame] = []
        is_large = any(entry.spec.nbytes >= SMALLEST_RECYCLED for entry in outputs)
        self._empty = self.backend.empty_result if is_large else self.backend.empty
        # A frame's arrays share one allocation, so one of them tells it from any other.
        replay = self.backend.replayer([*range(self._slots.first), *(place for place, *_ in self._slots.carved[:1])])
        if replay and len(self.steps) > 1:
            self.execute = partial(replay, self.execute)  # type: ignore[method-assign]

    def _step_of(self, node: Node, requests: tuple[str, ...], prepared: Prepared) -> Step:
        owners, overwritable = self.owners, []
        if prepared.op.elementwise and len(node.specs) == 1 and not prepared.refuses_late:
            layout = node.specs[0].shape, node.specs[0].dtype
            overwritable = [owners[entry] for entry in node.inputs if (entry.shape, entry.dtype) == layout]
        return Step(node, requests, owners.all(node.inputs), outputs_of(node), overwritable)

    def _link(self, prepared: Sequence[Prepared] = ()) -> list[tuple[Kernel, Any]]:
        prepared = prepared or [_prepare(step.node, step.requests) for step in self.steps]
        kernels = [
            self.backend.label(_kernel_of(call), call.op.name, step.node.name)
            for step, call in zip(self.steps, prepared, strict=True)
        ]
        return self._linked.put(None, list(zip(kernels, self._picks, strict=True)))

    def new_frame(self, memory: Array = None) -> Frame:
        """A frame in `memory`, which has at least `layout.nbytes` bytes, or else in new memory."""
        if self.once is not None and self._constants is None:
            arrays = [self.backend.empty(entry.shape, entry.dtype) for entry in self.once.outputs]
            self.once.execute([*arrays, *self.once.new_frame()])
            self._constants = arrays
        blocks = self.layout.carve(self.backend.allocate(self.layout.nbytes) if memory is None else memory)
        return self._slots.frame(blocks, self._constants or ())

    def take_frame(self) -> Frame:
        try:
            return self._idle.pop()
        except IndexError:
            return self.new_frame()

    def give_back(self, frame: Frame) -> None:
        if self.layout.nbytes <= _LARGEST_IDLE_FRAME_BYTES:
            self._idle.append(frame)

    def run(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        frame = self.take_frame()
        self.execute([*inputs, *outputs, *frame])
        self.give_back(frame)

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        """Run into new arrays."""
        empty, frame = self._empty, self.take_frame()
        outputs = [empty(shape, dtype) for shape, dtype in self._layouts]
        self.execute([*inputs, *outputs, *frame])
        self.give_back(frame)
        return outputs

    def execute(self, slots: list[Any]) -> None:
        """Run on `slots`: the inputs, the outputs and then a frame's items. A refusal names its node."""
        for place, source, derive in self._slots.each_run:
            slots[place] = derive(slots[source])
        calls = self._linked.get(None) or self._link()
        try:
            for kernel, pick in calls:
                kernel(*pick(slots))
        except MXNetError as error:
            node = self.steps[self._picks.index(pick)].node
            assert node.op is not None
            raise error.within(node.op.name, node.name) from None


class _Slots:
    """Numbers everything that a kernel of a schedule takes, and knows how to make each for a new frame."""

    def __init__(self, schedule: Schedule, constants: Sequence[Entry]) -> None:
        self.owners, self.blocks, self.place_of = schedule.owners, schedule.blocks, schedule.place_of
        self.first = len(schedule._specs)
        self.specs = dict(enumerate([*schedule._specs, *(entry.spec for entry in constants)]))
        self.constants = {entry: place for place, entry in enumerate(constants, self.first)}
        self.blank: list[Any] = [None] * len(self.specs)
        self.known: dict[Hashable, int] = {}
        self.carved: list[tuple[int, int, Spec]] = []
        self.each_frame: list[tuple[int, int, Callable[[Any], Any]]] = []
        self.each_run: list[tuple[int, int, Callable[[Any], Any]]] = []
        """(slot, source, function) for what follows from an input or an output: another shape of it, or a stream."""
        self.varying = set(range(self.first))

    def picker(self, step: Step, prepared: Prepared) -> Callable[[list[Any]], Any]:
        """The function from a run's slots to the arguments of a step's kernel."""
        inputs = [self._array(entry) for entry in step.node.inputs]
        values = [self._add(value) for value in values_of(prepared.op, step.node.params)]
        places = [*prepared.arrange(inputs, values), *map(self._array, step.writes)]
        if prepared.draws and prepared.keyed:
            keying = prepared.call.keying
            places.append(self._derived(inputs[-1], keying, lambda key: (0, key, keying)))
        places += map(self._add, prepared.temp)
        return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))

    def _add(self, value: Any = None) -> int:
        self.blank.append(value)
        return len(self.blank) - 1

    def _derived(self, source: int, how: Hashable, derive: Callable[[Any], Any]) -> int:
        if (source, how) not in self.known:
            place = self.known[source, how] = self._add()
            (self.each_run if source in self.varying else self.each_frame).append((place, source, derive))
            self.varying.update([place] * (source in self.varying))
        return self.known[source, how]

    def _array(self, entry: Entry) -> int:
        owner, spec = self.owners[entry], entry.spec
        block = self.blocks.number_of.get(owner)
        if block is None:
            place = self.constants[owner] if owner in self.constants else self.place_of[owner]
            is_same = self.specs[place].shape == spec.shape
            return place if is_same else self._derived(place, spec.shape, methodcaller("reshape", spec.shape))
        if (spec, block) not in self.known:
            self.known[spec, block] = self._add()
            self.carved.append((self.known[spec, block], block, spec))
        return self.known[spec, block]

    def frame(self, blocks: Sequence[Array], constants: Sequence[Array]) -> Frame:
        slots = self.blank.copy()
        slots[self.first : self.first + len(constants)] = constants
        for place, block, spec in self.carved:
            slots[place] = blocks[block][: spec.nbytes].view(spec.dtype).reshape(spec.shape)
        for place, source, derive in self.each_frame:
            slots[place] = derive(slots[source])
        return slots[self.first :]


def _cut_at(inputs: Sequence[Entry], outputs: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """The inputs and outputs of a copy of a part of a graph, with a variable for each input."""
    variables = [variable(entry.spec, name=entry.node.name) for entry in inputs]
    replacements = dict(zip(inputs, variables, strict=True))
    inside, pending = set(), list(outputs)
    while pending:
        entry = pending.pop()
        if entry not in replacements and entry.node not in inside:
            inside.add(entry.node)
            pending += entry.node.inputs
    return variables, copied(sorted(inside, key=lambda node: node.order), replacements).all(outputs)


def _requests_of(node: Node, wanted: Container[Entry]) -> tuple[str, ...]:
    assert node.op is not None
    if "null" not in node.op.requests:
        return ("write",) * len(node.specs)
    return tuple("write" if entry in wanted else "null" for entry in outputs_of(node))


def _prepare(node: Node, requests: tuple[str, ...]) -> Prepared:
    op = node.op
    assert op is not None
    # The kernel of a loop or of a fused region holds frames, which must not outlive this schedule in a cache.
    make = prepare if find_op(op.name) is op else Prepared
    try:
        return make(op, node.params, [entry.spec for entry in node.inputs], node.specs, requests)
    except MXNetError as error:
        raise error.within(op.name, node.name) from None


def _kernel_of(prepared: Prepared) -> Kernel:
    """Lowering gives every draw a key, but an FGradient may still add one that takes a ticket."""
    if prepared.keyed or not prepared.draws:
        return prepared.kernel
    count = len(prepared.temp)
    return lambda *given: prepared.kernel(*given[: len(given) - count], prepared.stream(()), *prepared.temp)
