"""From `_foreach`, `_while_loop` and `_cond` to the pure loops and branches of a plan.

What a body does besides giving results becomes further states or results: the key of its draws, the new values of what
it changes in place, and its checks.
"""

import functools
from collections.abc import Callable, Sequence

from mxsample.engine.dtypes import BOOL, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply, clock, variable, zeros
from mxsample.engine.spec import spec_of
from mxsample.symbol.control.inference import slice_shape
from mxsample.symbol.control.wiring import COND, FOREACH, WHILE_LOOP, changed_inputs, wiring_of
from mxsample.symbol.plan.control import Carried, branch, loop
from mxsample.symbol.plan.loops import slice_of
from mxsample.symbol.plan.lowering import RULES, Lowering, typed

Way = Callable[[Lowering, list[Entry]], list[Entry]]
"""Lowers one subgraph, given the present value of each of the node's inputs, which it updates if it changes them."""


def _subgraph(node: Node, number: int) -> Way:
    graph, feed = node.params.subgraphs[number], wiring_of(node.params).feeds[number]

    def run(lowering: Lowering, present: list[Entry]) -> list[Entry]:
        inputs, own = [present[place] for place in feed], graph
        if not graph.outputs[0].node.specs:
            own = typed(graph, [entry.spec for entry in inputs], lowering.ctx, node.params.is_train)
        outputs = lowering.run(own, inputs)
        for place, old, new in zip(feed, inputs, lowering.values.all(own.inputs), strict=True):
            present[place] = present[place] if new == old else new
        return outputs

    return run


def _predicate(node: Node, lowering: Lowering, present: list[Entry]) -> Entry:
    (predicate,) = _subgraph(node, 0)(lowering, present)
    if predicate.spec.size != 1:
        assert node.op is not None
        message = f"the condition has shape {predicate.shape}, but must have one element"
        raise ArgumentError(message).within(node.op.name, node.name)
    return predicate


def _passed(lowering: Lowering) -> Entry:
    """A bool that depends on all the checks so far."""
    checks = lowering.checks or [apply("_ones", shape=(), dtype=BOOL, ctx=lowering.ctx)]
    return functools.reduce(functools.partial(apply, "_npi_logical_and"), checks)


def _either(lowering: Lowering, node: Node, predicate: Entry, ways: Sequence[Way], present: list[Entry]) -> list[Entry]:
    since, changed = clock(), changed_inputs(node)
    children = [Lowering(lowering.ctx, lowering.base, lowering.offset) for _ in ways]
    has_own = [list(present) for _ in ways]
    results = [way(child, own) for way, child, own in zip(ways, children, has_own, strict=True)]
    count, has_checks = len(results[0]), any(child.checks for child in children)
    draws_alike = all((child.base, child.offset) == (lowering.base, children[0].offset) for child in children)
    for outputs, child, own in zip(results, children, has_own, strict=True):
        outputs += [own[place] for place in changed] + [_passed(child)] * has_checks + [child.key] * (not draws_alike)
    chosen = branch(predicate, *results, since=since, name=node.name)
    lowering.draws += max(child.draws for child in children)
    lowering.base, lowering.offset = (lowering.base, children[0].offset) if draws_alike else (chosen.pop(), 0)
    lowering.checks += [chosen.pop()] if has_checks else []
    for place, new in zip(changed, chosen[count:], strict=True):
        present[place] = new
    return chosen[:count]


def _repeated(lowering: Lowering, node: Node, present: list[Entry], step: Way, length: int) -> list[Entry]:
    """The outputs of a loop. For a `_while_loop`, the last result of `step` says whether to go on."""
    since, wiring, changed = clock(), wiring_of(node.params), changed_inputs(node)
    child, inner = Lowering(lowering.ctx), list(present)
    key, data = child.base, {variable(slice_of(present[place].spec)): present[place] for place in wiring.data}
    for place, entry in zip(wiring.data, data, strict=True):
        inner[place] = entry.reshape(slice_shape(node.params, present[place].shape))
    variables = {place: variable(present[place].spec) for place in (*wiring.states, *changed)}
    for place, entry in variables.items():
        inner[place] = entry
    results = step(child, inner)

    carries = []
    if not data:
        flag, count = (variable(spec_of((), dtype, lowering.ctx)) for dtype in (BOOL, INT64))
        carries = [Carried(flag, zeros(flag.spec), results.pop()), Carried(count, zeros(count.spec), count + 1)]
    stacks, hidden = node.params.num_out_data, len(carries)
    news = [*results[stacks:], *(inner[place] for place in changed)]
    carries += [
        Carried(entry, present[place], new) for (place, entry), new in zip(variables.items(), news, strict=True)
    ]
    if child.checks:
        child.checks.append(variable(child.checks[0].spec))
        carries.append(Carried(child.checks[-1], _passed(Lowering(lowering.ctx)), _passed(child)))
    carries += [Carried(key, lowering.key, child.key)] * bool(child.draws)
    outputs = loop(data, carries, results[:stacks], since=since, length=length, name=node.name, stops_early=not data)
    del outputs[stacks : stacks + hidden]

    lowering.draws += length * child.draws
    if child.draws:
        last_key, is_steady = outputs.pop(), data and child.base == key
        lowering.base, lowering.offset = (
            (lowering.base, lowering.offset + length * child.offset) if is_steady else (last_key, 0)
        )
    lowering.checks += [outputs.pop()] if child.checks else []
    for place, new in zip(changed, outputs[len(results) :], strict=True):
        present[place] = new
    return outputs[: len(results)]


def _foreach(lowering: Lowering, node: Node, present: list[Entry]) -> list[Entry]:
    return _repeated(lowering, node, present, _subgraph(node, 0), present[0].shape[0])


def _while_loop(lowering: Lowering, node: Node, present: list[Entry]) -> list[Entry]:
    """Each step tests the condition, and then branches. The step at which it fails gives zeros and changes nothing."""

    def stay(child: Lowering, inner: list[Entry]) -> list[Entry]:
        stacks = node.specs[: node.params.num_out_data]
        return [*(zeros(slice_of(spec)) for spec in stacks), *(inner[place] for place in wiring_of(node.params).states)]

    def step(child: Lowering, inner: list[Entry]) -> list[Entry]:
        predicate = _predicate(node, child, inner).reshape(())
        goes_on = predicate if predicate.dtype == BOOL else apply("_npi_not_equal_scalar", predicate, scalar=0)
        return [*_either(child, node, goes_on, [_subgraph(node, 1), stay], inner), goes_on]

    return _repeated(lowering, node, present, step, node.params.max_iterations)


def _cond(lowering: Lowering, node: Node, present: list[Entry]) -> list[Entry]:
    predicate = _predicate(node, lowering, present)
    return _either(lowering, node, predicate, [_subgraph(node, 1), _subgraph(node, 2)], present)


def _lower(
    rule: Callable[[Lowering, Node, list[Entry]], list[Entry]], lowering: Lowering, node: Node, inputs: list[Entry]
) -> list[Entry]:
    """With a key of its own, the node's draws start from that key and leave the generator alone."""
    present = list(inputs)
    inner = Lowering(lowering.ctx, present.pop()) if node.params.keyed else lowering
    inner.checks = lowering.checks
    outputs = rule(inner, node, present)
    for place in changed_inputs(node):  # A node of its own, since a gradient may have to end there.
        lowering.values[node.inputs[place]] = apply("_copy", present[place])
    return outputs


for _name, _rule in ((FOREACH, _foreach), (WHILE_LOOP, _while_loop), (COND, _cond)):
    RULES[_name] = functools.partial(_lower, _rule)
