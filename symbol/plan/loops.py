"""How the nodes of loops and branches are laid out in a pure graph.

A `_scan` takes [data, initial states, captured arrays] and gives [stacked outputs, final states]. `params.body` maps
[a slice of each data array, the states, the captured arrays] to [the outputs of a step, the new states]. It runs for
`params.length` steps, from the last slice to the first if `params.reverse`.

A `_while` is a `_scan` without data that ends after the step that leaves its first state false. Its second state counts
the steps made. The outputs of the other steps are zero (see `padded_stacks`).

A `_branch` takes [a predicate, captured arrays], and runs the first of `params.branches` if the predicate is not zero.
"""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.graph import Entry, Node
from mxsample.engine.params import Params
from mxsample.engine.spec import Spec, spec_of
from mxsample.symbol.plan.graphs import Graph, operator_of

SCAN, WHILE, BRANCH = "_scan", "_while", "_branch"
LOOPS = (SCAN, WHILE)


def changed(params: Params, **changes: Any) -> Params:
    return Params(**vars(params) | changes)


def stack_of(spec: Spec, length: int) -> Spec:
    return spec_of((length, *spec.shape), spec.dtype, spec.ctx)


def slice_of(spec: Spec) -> Spec:
    return spec_of(spec.shape[1:], spec.dtype, spec.ctx)


def split(items: Sequence[Any], *counts: int) -> list[Sequence[Any]]:
    """Runs of so many items, and then the rest."""
    parts = []
    for count in counts:
        parts.append(items[:count])
        items = items[count:]
    return [*parts, items]


def padded_stacks(params: Params) -> list[bool]:
    """For each stack of a `_while`, whether it has zeros for the steps that were not made.

    Only a gradient stacks the states. It reads no more than was written, so the rest need never take up memory.
    """
    outputs = params.body.outputs
    return [entry not in params.body.inputs[: params.num_states] for entry in outputs[: -params.num_states]]


class Loop:
    """The parts of a `_scan` or a `_while`."""

    def __init__(self, node: Node) -> None:
        self.params = params = node.params
        self.body: Graph = params.body
        self.stops_early = operator_of(node) == WHILE
        self.data, self.initial, self.outer = split(node.inputs, params.num_data, params.num_states)
        self.slices, self.states, self.captured = split(self.body.inputs, params.num_data, params.num_states)
        self.step_outputs, self.new_states = split(self.body.outputs, len(self.body.outputs) - params.num_states)

    def with_step_outputs(self, outputs: Sequence[Entry]) -> tuple[Params, tuple[Spec, ...]]:
        """The parameters and the specs of the same loop if it stacked other entries of its body."""
        stacks = [stack_of(entry.spec, self.params.length) for entry in outputs]
        body = Graph(self.body.inputs, [*outputs, *self.new_states])
        return changed(self.params, body=body), (*stacks, *(state.spec for state in self.states))
