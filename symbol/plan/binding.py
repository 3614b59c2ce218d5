"""A plan bound to arrays for good, as an executor runs it: everything is allocated once."""

from collections.abc import Sequence
from typing import NamedTuple

from mxsample.engine.backend import Backend
from mxsample.engine.generator import generator
from mxsample.engine.graph import Entry
from mxsample.engine.prepare import quiet_context
from mxsample.engine.spec import Array
from mxsample.ops.random.tickets import load_key, store_key
from mxsample.symbol.plan.plan import Plan


class Target(NamedTuple):
    """An array of the caller's that receives the gradient of one of the plan's groups."""

    array: Array
    request: str
    is_private: bool
    """Whether no other bound array shares its memory, so that it may be written while the plan is running."""


class Binding:
    def __init__(
        self, plan: Plan, backend: Backend, inputs: Sequence[Array], outputs: Sequence[Array], targets: Sequence[Target]
    ) -> None:
        self.plan, self.backend, pure = plan, backend, plan.pure
        self._key = self._new([pure.key])[0] if pure.draws else None
        extras = self._new(plan.forward.outputs[len(outputs) :])
        self._writes = [(inputs[index], new) for index, new in zip(pure.writes, extras, strict=False)]
        self._next_key = extras[len(pure.writes)] if pure.next_key else None
        arrays = [*inputs, *[self._key] * bool(pure.draws), *outputs, *extras]
        first_output = len(arrays) - len(extras) - len(outputs)
        self.outputs_read = [p - first_output for p in plan.saved if 0 <= p - first_output < len(outputs)]
        """Which of the outputs backward reads."""

        self.heads = dict(zip(plan.heads, self._new([pure.outputs[index] for index in plan.heads]), strict=True))
        """The array from which backward reads each head gradient that it does not ignore."""
        # Arrays that overlap are cleared first and then added to, so that they hold the sum.
        direct = {i for i in plan.nonzero if targets[i].is_private and targets[i].request == "write" and plan.optimize}
        self._cleared = [t.array for index, t in enumerate(targets) if t.request == "write" and index not in direct]
        places = list(zip(plan.nonzero, plan.backward.outputs, strict=True))
        gradients = {index: targets[index].array if index in direct else self._new([e])[0] for index, e in places}
        self._added = [(targets[index].array, array) for index, array in gradients.items() if index not in direct]

        memory = backend.allocate(max(plan.forward.layout.nbytes, plan.backward.layout.nbytes))
        frames = [quiet_context().run(backend.guard(each.new_frame), memory) for each in (plan.forward, plan.backward)]
        self._forward_slots = [*arrays, *frames[0]]
        self._backward_slots = [*(arrays[p] for p in plan.saved), *self.heads.values(), *gradients.values(), *frames[1]]
        self._run_forward, self._run_backward = backend.guard(self._forward), backend.guard(plan.backward.execute)
        self._carry, self._deliver = backend.guard(self._write_back), backend.guard(self._add_up)

    def _new(self, entries: Sequence[Entry]) -> list[Array]:
        return [self.backend.empty(entry.shape, entry.dtype) for entry in entries]

    def forward(self) -> None:
        context = quiet_context()
        context.run(self._run_forward)
        if self._writes:  # Only once the guard has raised any refusal, which must leave the inputs as they were.
            context.run(self._carry)

    def _forward(self) -> None:
        draws = self.plan.pure.draws
        if draws:
            first = generator.reserve(draws)
            store_key(self._key, first)
        self.plan.forward.execute(self._forward_slots)
        if self._next_key is not None:
            generator.give_back(first, draws, load_key(self.backend, self._next_key))

    def _write_back(self) -> None:
        for array, new in self._writes:
            array[...] = new

    def backward(self) -> None:
        if self.plan.gradient_error is not None:
            raise self.plan.gradient_error.with_traceback(None)
        context = quiet_context()
        context.run(self._run_backward, self._backward_slots)
        if self._cleared or self._added:
            context.run(self._deliver)

    def _add_up(self) -> None:
        for array in self._cleared:
            array.fill(0)
        for array, gradient in self._added:
            self.backend.xp.add(array, gradient, array)
