"""A plan: the passes in order, and the memory and the calls that they leave."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from mxsample.engine.backend import Backend
from mxsample.engine.caches import BoundedCache
from mxsample.engine.dtypes import UINT8
from mxsample.engine.errors import MXNetError
from mxsample.engine.generator import generator
from mxsample.engine.gradient import gradient_graph
from mxsample.engine.graph import Entry, Node, post_order, variable
from mxsample.engine.prepare import quiet_context
from mxsample.engine.resources import Layout
from mxsample.engine.spec import Array, Spec
from mxsample.symbol.plan.fusion import fuse
from mxsample.symbol.plan.linking import Action, Linker
from mxsample.symbol.plan.lowering import schedule, ticket_takers
from mxsample.symbol.plan.memory import plan_memory
from mxsample.symbol.plan.simplify import Owners, find_constants, find_views, merge_duplicates
from mxsample.symbol.plan.steps import Step, step_of

PHASES = ("once", "forward", "backward")


class Target(NamedTuple):
    """An array of the caller's that receives the sum of the gradients of some variables."""

    array: Array
    variables: Sequence[Node]
    request: str
    is_private: bool
    """Whether no other bound array shares its memory, so that it may be written while the plan is running."""


class Delivery(NamedTuple):
    """What is copied or added to an array after a phase's steps. None is zero."""

    array: Array
    value: Entry | None
    request: str = "write"


class Plan:
    """All that one mode of a bound graph runs. Without `optimize`, every node runs each time into memory of its own."""

    def __init__(
        self,
        backend: Backend,
        nodes: Sequence[Node],
        variables: Mapping[Node, Array],
        outputs: Sequence[tuple[Entry, Array]],
        targets: Sequence[Target],
        optimize: bool,
    ) -> None:
        self.backend = backend
        self.streams = {node: [0] for node in ticket_takers(nodes)}
        # Once an operator changes an input, equal nodes need not give equal results, and a view is not a copy.
        self.optimize = optimize and not any(node.op and node.op.mutates for node in nodes)
        self.gradient_error: MXNetError | None = None

        forward, results = self._simplified(nodes, [entry for entry, _ in outputs])
        heads = [variable(entry.spec, name=f"head{index}") for index, entry in enumerate(results)]
        backward, gradients = self._differentiate(forward, results, heads, targets)

        self.owners = find_views([*forward, *backward]) if self.optimize else Owners()
        constants = find_constants([*forward, *backward]) if self.optimize else set()
        self.phase_of = dict.fromkeys(forward, 1) | dict.fromkeys(backward, 2) | dict.fromkeys(constants, 0)
        self.placed = {node.output: array for node, array in variables.items()}
        self.deliveries: list[list[Delivery]] = [[], [], []]
        for entry, (_, array) in zip(results, outputs, strict=True):
            self._deliver(1, Delivery(array, entry), True)
        for gradient, target in zip(gradients, targets, strict=True):
            self._deliver(2, Delivery(target.array, gradient, target.request), target.is_private)

        delivered = [delivery.value for group in self.deliveries for delivery in group if delivery.value]
        used = {self.owners[entry] for entry in (*delivered, *(e for node in self.phase_of for e in node.inputs))}
        self.heads = [backend.empty(head.shape, head.dtype) if head in used else None for head in heads]
        """The array from which backward reads each head gradient, or None if it ignores it."""
        self.placed |= {head: array for head, array in zip(heads, self.heads, strict=True) if array is not None}
        self._lay_out([*forward, *backward], used | self.placed.keys(), {self.owners[entry] for entry in delivered})

        self._has_run_once = False
        self._linked: BoundedCache[list[Any]] = BoundedCache(1)  # The profiler clears it, to have the kernels observed.
        self._link()

    def _simplified(self, nodes: Sequence[Node], results: list[Entry]) -> tuple[Sequence[Node], list[Entry]]:
        return merge_duplicates(nodes, results) if self.optimize else (nodes, results)

    def _differentiate(
        self, forward: Sequence[Node], results: Sequence[Entry], heads: Sequence[Entry], targets: Sequence[Target]
    ) -> tuple[Sequence[Node], list[Entry | None]]:
        """The nodes that the wanted gradients need, and no others; and the gradient for each target."""
        try:
            found = gradient_graph(results, heads)
        except MXNetError as error:  # simple_bind asks for every gradient, even of a graph that only runs forward.
            self.gradient_error, found = error, {}
        totals = {}
        for index, target in enumerate(targets):
            if terms := [gradient for node in target.variables if (gradient := found.get(node))]:
                totals[index] = sum(terms[1:], terms[0])
        needed = set(post_order(totals.values())).difference(forward)
        backward, gradients = self._simplified(schedule(needed) if needed else [], list(totals.values()))
        return backward, [*map(dict(zip(totals, gradients, strict=True)).get, range(len(targets)))]

    def _deliver(self, phase: int, delivery: Delivery, is_private: bool) -> None:
        """Have a result computed in its array if that is possible, or else carried there afterwards."""
        owner = delivery.value and self.owners[delivery.value]
        direct = self.optimize and is_private and delivery.request == "write"
        if direct and owner and owner not in self.placed and self.phase_of.get(owner.node) == phase:
            self.placed[owner] = delivery.array
        elif owner or delivery.request == "write":
            self.deliveries[phase].append(delivery)

    def _lay_out(self, nodes: Sequence[Node], used: set[Entry], kept: set[Entry]) -> None:
        self.phases: list[list[Step]] = [[], [], []]
        for node in nodes:
            if node.output not in self.owners:
                step, phase = step_of(node, self.owners, used), self.phase_of[node]
                self.phases[phase].append(step)
                # Backward may be repeated, so it must leave what an earlier phase computed as it is.
                kept.update(read for read in step.reads if self.phase_of.get(read.node) != phase)
        if self.optimize:
            self.phases = [fuse(steps, kept | self.placed.keys()) for steps in self.phases]
        steps = [step for steps in self.phases for step in steps]
        everything = () if self.optimize else [entry for step in steps for entry in step.writes]
        self.blocks = plan_memory(steps, self.placed, kept.union(everything))
        layout = Layout(*[(nbytes, UINT8) for nbytes in self.blocks.nbytes])
        self.backend.check_fits(Spec((layout.nbytes,), UINT8, self.backend.ctx))
        self._memory = layout.carve(self.backend.allocate(layout.nbytes))
        self._views: dict[tuple[Any, Spec], Array] = {}

    def _array_of(self, entry: Entry) -> Array:
        owner, spec = self.owners[entry], entry.spec
        number = self.blocks.number_of.get(owner)
        key = (owner if number is None else number, spec)
        if key not in self._views:
            memory = self.placed[owner] if number is None else self._memory[number][: spec.nbytes].view(spec.dtype)
            self._views[key] = memory if memory.shape == spec.shape else memory.reshape(spec.shape)
        return self._views[key]

    def _link(self) -> list[Any]:
        linker, xp = Linker(self.backend, self._array_of, self.streams), self.backend.xp

        def carry(delivery: Delivery) -> Action:
            if delivery.value is None:
                return partial(delivery.array.fill, 0)
            value = self._array_of(delivery.value)
            if delivery.request == "add":
                return partial(xp.add, delivery.array, value, delivery.array)
            return partial(delivery.array.__setitem__, ..., value)

        def phase(steps: Sequence[Step], deliveries: Sequence[Delivery]) -> Action:
            run, carriers = self.backend.guard(linker.link(steps)), [carry(delivery) for delivery in deliveries]
            if not carriers:
                return run

            def run_and_carry() -> None:
                run()  # Its refusals come first, so that nothing is added to a gradient twice.
                for carrier in carriers:
                    carrier()

            return self.backend.guard(run_and_carry)

        return self._linked.put(None, [phase(*pair) for pair in zip(self.phases, self.deliveries, strict=True)])

    def forward(self) -> None:
        once, forward, _ = self._linked.get(None) or self._link()
        if not self._has_run_once:
            quiet_context().run(once)
            self._has_run_once = True
        if self.streams:
            for stream, key in zip(self.streams.values(), generator.take_many(len(self.streams)), strict=False):
                stream[0] = key
        quiet_context().run(forward)

    def backward(self) -> None:
        if self.gradient_error is not None:
            raise self.gradient_error.with_traceback(None)
        quiet_context().run((self._linked.get(None) or self._link())[2])
