"""The pure operators for loops and branches: how their nodes are built, how they run, and their gradients.

`loops.py` has their layout. Only lowering makes them, so they are not in the registry.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node, apply, clock, variable, zeros
from mxsample.engine.inference import same_shape
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, FGradient, Kernel, Operator
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.tickets import advanced
from mxsample.symbol.plan import fusion
from mxsample.symbol.plan.differentiate import chosen, dependents_in_loop, gradients_of
from mxsample.symbol.plan.graphs import Graph, Renaming, copied, inlined, nodes_of, operator_of, outputs_of
from mxsample.symbol.plan.loop_products import over_all_steps, split_off_products, worth_keeping
from mxsample.symbol.plan.loops import BRANCH, SCAN, WHILE, Loop, padded_stacks, slice_of, split, stack_of
from mxsample.symbol.plan.schedule import Schedule
from mxsample.symbol.plan.simplify import sends_a_gradient

_FILLS = ("_zeros", "_ones", "_full")


class Carried(NamedTuple):
    """A state of a loop: the variable that the body reads, its first value, and what a step makes of it."""

    variable: Entry
    initial: Entry
    new: Entry


def _enclose(nodes: Sequence[Node], outputs: Sequence[Entry], own: Sequence[Entry]) -> tuple[Renaming, list[Entry]]:
    """Copy `nodes` with a variable for each entry from outside, and list those entries. A fill is made again inside."""
    inside = {*nodes, *(entry.node for entry in own)}
    read = dict.fromkeys([*(entry for node in nodes for entry in node.inputs), *outputs])
    fills = [entry.node for entry in read if entry.node not in inside and operator_of(entry.node) in _FILLS]
    outer = [entry for entry in read if entry.node not in inside and operator_of(entry.node) not in _FILLS]
    return copied([*fills, *nodes], {entry: variable(entry.spec) for entry in outer}), outer


def loop(
    data: Mapping[Entry, Entry],
    states: Sequence[Carried],
    outputs: Sequence[Entry],
    *,
    since: int,
    length: int,
    name: str | None,
    reverse: bool = False,
    stops_early: bool = False,
) -> list[Entry]:
    """The stacked outputs and the final states of a loop whose step was built after the time `since`.

    `data` has the array for each variable that stands for a slice. What does not depend on the step stays outside.
    """
    own, results = [*data, *(state.variable for state in states)], [*outputs, *(state.new for state in states)]
    varying, nodes = {entry.node for entry in own}, []
    for node in nodes_of(results, since):
        if sends_a_gradient(node) or any(source in varying for source, _ in node.inputs):
            varying.add(node)
            nodes.append(node)
    inner, outer = _enclose(nodes, results, own)
    body = Graph([*own, *inner.all(outer)], inner.all(results))
    params = Params(body=body, num_data=len(data), num_states=len(states), length=length, reverse=reverse)
    inputs = [*data.values(), *(state.initial for state in states), *outer]
    specs = (*(stack_of(entry.spec, length) for entry in outputs), *(state.variable.spec for state in states))
    return outputs_of(Node(_WHILE if stops_early else _SCAN, params, inputs, specs, name=name))


def branch(
    predicate: Entry, if_true: Sequence[Entry], if_false: Sequence[Entry], *, since: int, name: str | None
) -> list[Entry]:
    """One of two lists of results. What they need of the nodes made after the time `since` runs only if chosen."""
    results = [*if_true, *if_false]
    inner, outer = _enclose(nodes_of(results, since), results, ())
    params = Params(branches=tuple(Graph(inner.all(outer), inner.all(way)) for way in (if_true, if_false)))
    return outputs_of(Node(_BRANCH, params, [predicate, *outer], [entry.spec for entry in if_true], name=name))


# Running


def _schedule_of(graph: Graph) -> Schedule:
    return Schedule(graph.inputs, graph.outputs, fuse=fusion.fuse)


def _run_loop(call: Call) -> Kernel:
    params, backend, stops_early = call.params, call.backend, call.op is _WHILE
    schedule, length, first_output = _schedule_of(params.body), params.length, len(call.inputs)
    first_final = first_output + len(call.outputs) - params.num_states
    old_places, new_places = slice(params.num_data, params.num_data + params.num_states), slice(first_final, None)
    sliced = [*range(params.num_data), *range(first_output, first_final)]
    padded = padded_stacks(params) if stops_early else []
    steps = range(length)[:: -1 if params.reverse else 1]

    def run(arrays: Sequence[Array], execute: Callable[[list[Any]], None]) -> None:
        # The states go back and forth between two sets of arrays, starting so that the last step writes the results.
        old, finals = arrays[old_places], arrays[new_places]
        spares = [backend.empty(array.shape, array.dtype) for array in finals]
        new, frame = finals if length % 2 else spares, schedule.take_frame()
        slots, end = [*arrays, *frame], len(arrays)
        try:
            for step in steps:
                for place in sliced:
                    slots[place] = arrays[place][step, ...]
                slots[old_places], slots[first_final:end] = old, new
                execute(slots)
                old, new = new, spares if new is finals else finals
                if stops_early and not old[0]:
                    for stack in compress(arrays[first_output:first_final], padded):
                        stack[step + 1 :] = 0
                    break
        except MXNetError as error:
            error.args = (f"{error.args[0]} (in step {step} of the loop)", *error.args[1:])
            raise
        schedule.give_back(frame)
        for final, state in zip(finals, old, strict=True) if old is not finals else ():
            final[...] = state

    def on_gpu(*arrays: Array) -> None:
        """A gpu's refusals surface after the last step. Waiting for each step of a second run finds the guilty one."""
        backend.guard(lambda: None)()  # What earlier nodes have refused comes first.
        try:
            backend.guard(run)(arrays, schedule.execute)
        except MXNetError:
            run(arrays, backend.guard(schedule.execute))
            raise

    return on_gpu if backend.ctx.device_type == "gpu" else lambda *arrays: run(arrays, schedule.execute)


def _run_branch(call: Call) -> Kernel:
    if_true, if_false = map(_schedule_of, call.params.branches)
    return lambda predicate, *arrays: (if_true if predicate.item() else if_false).run(arrays, ())


# Gradients


def _present(heads: Sequence[Entry]) -> list[Entry | None]:
    return [None if head.is_zero else head for head in heads]


def _or_zeros(gradient: Entry | None, spec: Spec) -> Entry:
    return zeros(spec) if gradient is None else gradient


def _loop_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    """Another loop, backwards, whose step redoes the forward step and pulls back through it."""
    forward, length, since = Loop(node), node.params.length, clock()
    recorded = dependents_in_loop(forward, [entry.needs_grad for entry in node.inputs])
    variables = [variable(entry.spec, name=entry.node.name) for entry in forward.body.inputs]
    slices, states, captured = split(variables, len(forward.slices), len(forward.states))
    sources = chosen(variables, [entry in recorded for entry in forward.body.inputs])
    redone = copied(forward.body.nodes, dict(zip(forward.body.inputs, variables, strict=True)))
    results = redone.all(forward.body.outputs)
    stack_heads, final_heads = split(_present(heads), len(forward.step_outputs))

    data = dict(zip(slices, forward.data, strict=True))
    step_heads = [head and variable(slice_of(head.spec)) for head in stack_heads]
    data |= {step: head for step, head in zip(step_heads, stack_heads, strict=True) if step}
    # A state carries a gradient if its final value has a head, or if one that does is pulled back to it.
    carried = {state: variable(state.spec) for state, head in zip(states, final_heads, strict=True) if head}
    always_used = set(nodes_of(compress(results, [*step_heads, *final_heads]), since))
    while True:
        given = [*step_heads, *map(carried.get, states)]
        found = gradients_of(results, given, sources, lambda node: node not in always_used)
        if not (reached := [state for state in states if found.get(state) and state not in carried]):
            break
        carried |= {state: variable(state.spec) for state in reached}

    final_head = dict(zip(states, final_heads, strict=True))
    carries = [
        Carried(head, _or_zeros(final_head[state], state.spec), _or_zeros(found.get(state), state.spec))
        for state, head in carried.items()
    ]
    largest = max((entry.spec.size for entry in results), default=0)
    products: list[tuple[Entry, Entry, Entry]] = []
    for entry in () if forward.stops_early else captured:
        if gradient := found.get(entry):
            pairs, found[entry] = split_off_products(gradient)
            products += [(entry, *pair) for pair in pairs]
    sums = [(entry, term) for entry in captured if found.get(entry) for term in _terms(found[entry], largest)]
    for _, term in sums:
        total = variable(term.spec)
        carries.append(Carried(total, zeros(term.spec), total + term))
    sliced = {entry: gradient for entry in slices if (gradient := found.get(entry))}
    if not (carries or sliced or products):
        return [None] * len(node.inputs)
    kept = {product: variable(product.spec) for product in worth_keeping(forward.body)}
    carries += _states_backwards(node, states, data, {read: product for product, read in kept.items()})
    factors = [factor for _, *pair in products for factor in pair if factor not in data]
    outputs = list(dict.fromkeys([*sliced.values(), *factors]))

    # With the outer entries in the place of the captured variables, what depends on them alone stays outside.
    known = dict(zip(captured, forward.outer, strict=True)) | {redone[old]: read for old, read in kept.items()}
    bound = copied(nodes_of([*outputs, *(carry.new for carry in carries)], since), known)
    carries = [carry._replace(new=bound[carry.new]) for carry in carries]
    if forward.stops_early:
        pulled = _back_from_the_last_step(node, data, carries, since)
    else:
        reverse = not node.params.reverse
        pulled = loop(data, carries, bound.all(outputs), since=since, length=length, name=node.name, reverse=reverse)

    stacks = data | dict(zip(outputs, pulled, strict=False))
    finals, totals = split(pulled[len(outputs) :], len(carried))
    gradients = {entry: stacks[gradient] for entry, gradient in sliced.items()}
    gradients.update(zip(carried, finals, strict=True))
    parts = [(entry, total) for (entry, _), total in zip(sums, totals, strict=False)]
    parts += [(entry, over_all_steps(stacks[left], stacks[right])) for entry, left, right in products]
    for entry, total in parts:
        if total.spec.size != entry.spec.size:
            total = apply("_sum_to", total, shape=entry.shape)
        total = total.reshape(entry.shape)
        gradients[entry] = gradients[entry] + total if entry in gradients else total
    return [gradients.get(entry) for entry in variables]


def _terms(gradient: Any, largest: int) -> list[Entry]:
    """What to add up over the steps for the gradient of a captured array.

    Where it is a sum over the lanes, each lane keeps a total of its own, so that the step needs no reduction.
    """
    lanes: dict[Spec, Entry] = {}
    plain, pending = [], [gradient]
    while pending:
        term = pending.pop()
        operator, inputs = operator_of(term.node), term.node.inputs
        if operator == "broadcast_add" and all(entry.spec is term.spec for entry in inputs):
            pending += inputs
        elif operator == "_sum_to" and inputs[0].spec.size <= largest and inputs[0].dtype == term.dtype:
            spec = inputs[0].spec
            lanes[spec] = lanes[spec] + inputs[0] if spec in lanes else inputs[0]
        else:
            plain.append(term)
    return [*lanes.values(), *([sum(plain[1:], plain[0])] if plain else [])] if lanes else [gradient]


def _states_backwards(
    node: Node, states: Sequence[Entry], data: dict[Entry, Entry], stacked: dict[Entry, Entry]
) -> list[Carried]:
    """Give a backward step the states that the forward step began with: as `data`, or for a key by counting down.

    `stacked` has the other entries of the forward step that it reads, by the variable that stands for each.
    """
    forward, carries = Loop(node), []
    for state, own, initial, new in zip(states, forward.states, forward.initial, forward.new_states, strict=True):
        if operator_of(new.node) == "_advance_key" and new.node.inputs[0] == own and not forward.stops_early:
            count = new.node.params.count
            carries.append(Carried(state, advanced(initial, count * (node.params.length - 1)), advanced(state, -count)))
        else:
            stacked[state] = own
    params, specs = forward.with_step_outputs(list(stacked.values()))
    data.update(zip(stacked, outputs_of(Node(node.op, params, node.inputs, specs, name=node.name)), strict=False))
    return carries


def _back_from_the_last_step(
    node: Node, data: Mapping[Entry, Entry], carries: Sequence[Carried], since: int
) -> list[Entry]:
    """The final states of the backward loop of a `_while`, whose second state counts the steps that it made."""
    stopped, steps, *_ = outputs_of(node)[len(Loop(node).step_outputs) :]
    flag, done = variable(stopped.spec), variable(steps.spec)
    step = steps - done - 1
    rows = {entry: apply("_index", array, step, index=("array",)) for entry, array in data.items()}
    bound = copied(nodes_of([carry.new for carry in carries], since), rows)
    states = [
        Carried(flag, zeros(flag.spec), apply("_npi_greater_scalar", step, scalar=0)),
        Carried(done, zeros(done.spec), done + 1),
        *(carry._replace(new=bound[carry.new]) for carry in carries),
    ]
    return loop({}, states, (), since=since, length=node.params.length, name=node.name, stops_early=True)[2:]


def _branch_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    """Another branch, whose ways redo the forward ones and pull back through them."""
    predicate, *outer = node.inputs
    since, variables = clock(), [variable(entry.spec) for entry in outer]
    sources = chosen(variables, [entry.needs_grad for entry in outer])
    found = [
        gradients_of(inlined(way, variables), _present(heads), sources, lambda node: True)
        for way in node.params.branches
    ]
    if not (reached := [entry for entry in sources if any(way.get(entry) for way in found)]):
        return [None] * len(node.inputs)
    ways = [[_or_zeros(way.get(entry), entry.spec) for entry in reached] for way in found]
    bound = copied(nodes_of([*ways[0], *ways[1]], since), dict(zip(variables, outer, strict=True)))
    pulled = branch(predicate, bound.all(ways[0]), bound.all(ways[1]), since=since, name=node.name)
    return [None, *map(dict(zip(reached, pulled, strict=True)).get, variables)]


def _operator(name: str, doc: str, compute: Compute, gradient: FGradient, graph: Callable[[Params], Graph]) -> Operator:
    return Operator(
        name,
        doc=doc,
        inputs=(),
        num_outputs=lambda params: len(graph(params).outputs),
        infer_shape=same_shape,  # Never asked, since its nodes are born with their specs.
        cpu=compute,
        gpu=compute,
        gradient=gradient,
    )


_SCAN = _operator(SCAN, "A loop over slices.", _run_loop, _loop_gradient, lambda params: params.body)
_WHILE = _operator(WHILE, "A loop that may end early.", _run_loop, _loop_gradient, lambda params: params.body)
_BRANCH = _operator(BRANCH, "One of two graphs.", _run_branch, _branch_gradient, lambda params: params.branches[0])
