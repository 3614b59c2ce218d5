"""A recorded call's gradient as a function: its FGradient runs once, and the nodes it builds become straight code."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.caches import BoundedCache
from mxsample.engine.codegen import define, listed
from mxsample.engine.gradient import input_gradients
from mxsample.engine.graph import Entry, Node, post_order, variable
from mxsample.engine.params import Params
from mxsample.engine.prepare import Prepared, prepare, values_of
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.call import EagerCall


def recorded_params(call: EagerCall, values: Sequence[Any]) -> Params:
    """The parameters of one use of a prepared call."""
    return Params(**vars(call.params) | {p.name: value for p, value in zip(call.op.value_params, values, strict=True)})


class Pullback:
    """The gradient of one call, for the inputs in the bit mask `wanted`, from the head gradients that are `present`.

    `run(arrays, heads, inputs)` takes the call's saved arrays and returns a gradient for each entry of `inputs` that is
    wanted. `needed` says which of the saved arrays it reads.
    """

    def __init__(self, call: EagerCall, wanted: int, values: Sequence[Any], present: Sequence[bool]) -> None:
        self.cls = call.cls
        inputs = [variable(spec, bool(wanted >> index & 1)) for index, spec in enumerate(call.prepared.inputs)]
        node = Node(call.op, recorded_params(call, values), inputs, call.outputs, needs_grad=True)
        heads = [variable(spec) if given else None for spec, given in zip(call.outputs, present, strict=True)]
        self.saved, self.heads = [*inputs, *node.outputs], heads
        place = {entry: index for index, entry in enumerate(inputs)}
        self.results = [(place[entry], gradient) for entry, gradient in input_gradients(node, heads)]
        node.inputs = ()  # Its outputs are saved, never computed again.
        roots = [gradient for _, gradient in self.results if gradient is not None]
        self.steps = [(step, _prepare(step)) for step in post_order(roots) if step.op is not None and step is not node]
        read = {*roots, *(entry for step, _ in self.steps for entry in step.inputs)}
        self.needed = [index for index, entry in enumerate(self.saved) if entry in read]
        self.run = call.prepared.backend.guard(self._generate(call))

    def _generate(self, call: EagerCall) -> Any:
        backend = call.prepared.backend
        scope: dict[str, Any] = {"empty": backend.empty, "temp": backend.temp}

        def constant(value: Any) -> str:
            scope[f"c{len(scope)}"] = value
            return f"c{len(scope) - 1}"

        names: dict[Entry | None, str] = {entry: f"arrays[{index}]" for index, entry in enumerate(self.saved)}
        names |= {entry: f"heads[{index}]" for index, entry in enumerate(self.heads)} | {None: "None"}
        lines = ["def generated(arrays, heads, inputs):"]
        for step, prepared in self.steps:
            inputs = [names[entry] for entry in step.inputs]
            outputs = [names.setdefault(entry, f"t{len(names)}") for entry in step.outputs]
            if prepared.op.is_view:
                lines.append(f" {outputs[0]} = {inputs[0]}.reshape({constant(step.specs[0].shape)})")
                continue
            for name, spec in zip(outputs, step.specs, strict=True):
                lines.append(f" {name} = empty({constant(spec.shape)}, {constant(spec.dtype)})")
            arguments = prepared.arrange(inputs, [constant(value) for value in values_of(prepared.op, step.params)])
            resources = [f"{constant(prepared)}.stream(({listed(inputs)}))"] if prepared.draws else []
            resources += ["temp"] * len(prepared.temp)
            lines.append(f" {constant(prepared.kernel)}({listed([*arguments, *outputs, *resources])})")
        pairs = [f"(inputs[{index}], {names[gradient]})" for index, gradient in self.results]
        return define([*lines, f" return ({listed(pairs)})"], scope)

    def run_recorded(self, arrays: Sequence[ArrayBase], heads: Sequence[Any], inputs: Sequence[Entry]) -> list[Any]:
        """`run`, on NDArrays and through eager calls, so that the gradient is itself recorded."""
        known: dict[Entry | None, Any] = dict(zip((*self.saved, *self.heads), (*arrays, *heads), strict=True))
        for step, prepared in self.steps:
            call = EagerCall(prepared, self.cls)
            results = call.run([known[entry] for entry in step.inputs], values_of(prepared.op, step.params))
            known.update(zip(step.outputs, results if isinstance(results, list) else [results], strict=False))
        return [(inputs[index], None if gradient is None else known[gradient]) for index, gradient in self.results]


def _prepare(node: Node) -> Prepared:
    assert node.op is not None
    return prepare(node.op, node.params, [entry.spec for entry in node.inputs], node.specs)


pullbacks: BoundedCache[Pullback] = BoundedCache(4096)
