"""Binding each step's kernel to its arguments, which leaves a list of calls that take none."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from mxsample.engine.backend import Backend
from mxsample.engine.cpu.tiling import Stage, tiled
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.prepare import observed, values_of
from mxsample.engine.resources import TICKET
from mxsample.engine.spec import Array
from mxsample.symbol.plan.memory import plan_memory
from mxsample.symbol.plan.steps import Step

Action = Callable[[], Any]


class Linker:
    """`streams` has a list for each node that takes a ticket, into which the plan puts the ticket on each run."""

    def __init__(self, backend: Backend, array_of: Callable[[Entry], Array], streams: Mapping[Node, list[int]]) -> None:
        self.backend, self.array_of, self.streams = backend, array_of, streams

    def link(self, steps: Sequence[Step]) -> Action:
        """One call that runs the steps in order, and names the node of a refusal."""
        actions = [self._fused(step) if step.parts else self._single(step) for step in steps]

        def run() -> None:
            try:
                for action in actions:
                    action()
            except MXNetError as error:
                node = steps[actions.index(action)].node
                assert node.op is not None
                raise error.within(node.op.name, node.name) from None

        return run

    def _single(self, step: Step) -> Action:
        node, prepared = step.node, step.prepare()
        inputs = [self.array_of(entry) for entry in node.inputs]
        arguments = [*prepared.arrange(inputs, values_of(prepared.op, node.params)), *map(self.array_of, step.writes)]
        kernel, temp = self.backend.label(prepared.kernel, prepared.op.name, node.name), prepared.temp
        if node in self.streams:
            ticket, no_keys = self.streams[node], self.backend.no_keys
            return lambda: kernel(*arguments, (ticket[0], no_keys, TICKET), *temp)
        if prepared.draws:
            return lambda: kernel(*arguments, prepared.stream(inputs), *temp)
        return partial(kernel, *arguments, *temp)

    def _fused(self, step: Step) -> Action:
        outer = [*step.reads, *step.writes]
        arguments: list[Any] = [self.array_of(entry) for entry in outer]
        place_of = {entry: place for place, entry in enumerate(outer)}
        extras = []
        for part in step.parts:
            node = part.node
            assert node.op is not None
            first = len(arguments)
            arguments += [*values_of(node.op, node.params), *([self.streams[node]] if node in self.streams else [])]
            extras.append(range(first, len(arguments)))
        scratch = plan_memory(step.parts, placed=place_of, kept=())
        place_of |= {entry: len(arguments) + number for entry, number in scratch.number_of.items()}

        stages = []
        for part, extra in zip(step.parts, extras, strict=True):
            prepared = part.prepare()
            count = len(prepared.op.value_params)
            inputs = prepared.arrange([place_of[entry] for entry in part.reads], extra[:count])
            places = [*inputs, *(place_of[entry] for entry in part.writes), *extra[count:]]
            stages.append(Stage(prepared, places, part.node.name))
        return partial(tiled(stages, step.cuts[0], len(arguments), observed), *arguments)
