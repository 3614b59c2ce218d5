"""The elementwise steps of a short eager program, such as one operator's gradient, as a single region."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mxsample.engine.graph import Entry, Node
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.prepare import Prepared, values_of
from mxsample.engine.regions.kernels import kernel_of
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.terms import ArrayOperand, NumberOperand, Passed, Term
from mxsample.engine.registry import Kernel

Step = tuple[Node, Prepared]


class Chain(NamedTuple):
    """`kernel(*inputs, *values, *outputs)`, where each value is named by its place among a node's, and that node."""

    kernel: Kernel
    inputs: list[Entry]
    values: list[tuple[int, Node]]
    outputs: list[Entry]


def _term_of(node: Node, prepared: Prepared) -> Term | None:
    op = prepared.op
    if op.formula is None or not op.elementwise or op.is_random or op.operand_names or op.mutates:
        return None
    arrays = [ArrayOperand(entry, entry.spec, node.output.shape) for entry in node.inputs]
    numbers = [NumberOperand(value, (place, node)) for place, value in enumerate(values_of(op, node.params))]
    terms = op.formula(prepared.call, *arrays, *numbers)
    return terms[0] if terms and len(terms) == 1 else None


def chained(steps: Sequence[Step], kept: Collection[Entry]) -> Sequence[Step | Chain]:
    """The steps in an order in which they can run, with those of the largest result as one chain."""
    shape = max((node.output.spec for node, _ in steps), key=lambda spec: spec.size).shape if steps else ()
    terms: dict[Any, Term] = {}
    before: list[Step] = []
    after: dict[Node, Prepared] = {}
    for node, prepared in steps:
        must_wait = any(entry.node in after for entry in node.inputs)
        fits = not must_wait and node.output.shape == shape and node.output.spec.size > 0
        if fits and (term := _term_of(node, prepared)):
            terms[node.output] = term
        elif must_wait or any(entry in terms for entry in node.inputs):
            after[node] = prepared
        else:
            before.append((node, prepared))
    if len(terms) < 2:
        return steps

    wanted = {*kept, *(entry for node in after for entry in node.inputs)}
    outputs = [entry for entry in terms if entry in wanted]
    inputs = list(dict.fromkeys(entry for own in terms for entry in own.node.inputs if entry not in terms))
    region = Region(outputs[0].spec.size, {entry: terms[entry] for entry in outputs}, terms)
    passed: dict[Any, Any] = {term.name: term.dtype for term in region.terms if isinstance(term, Passed)}
    signature = {entry: BufferOf(entry.dtype) for entry in inputs} | passed
    signature |= {entry: BufferOf(entry.dtype) for entry in outputs}
    chain = Chain(kernel_of(region, signature, steps[0][1].backend), inputs, list(passed), outputs)
    return [*before, chain, *after.items()]
