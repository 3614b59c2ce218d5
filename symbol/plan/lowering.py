"""From a graph as it was written to a pure one, in which only the edges say what must run before what.

As written, a draw takes the generator's next ticket, and an operator may change its input, so the order of creation
matters. In the pure graph every draw has a key, and a changed input is a new value.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from mxsample.engine.collector import without_collecting
from mxsample.engine.context import Context
from mxsample.engine.dtypes import FLOAT16, UINT32
from mxsample.engine.graph import Entry, Node, variable
from mxsample.engine.inference import same_shape
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call, in_mode, prepare, values_of
from mxsample.engine.registry import Kernel, Operator, get_op
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.random.tickets import advanced
from mxsample.symbol.inference import infer_node_specs
from mxsample.symbol.plan.graphs import Graph, Renaming, copied, nodes_of, outputs_of
from mxsample.symbol.plan.loops import changed
from mxsample.symbol.plan.simplify import takes_a_ticket


def schedule(nodes: Iterable[Node]) -> list[Node]:
    """The operators among `nodes`, each after its inputs and otherwise in order of creation, as eager calls are."""
    import networkx  # Importing it takes a tenth of a second, which programs without graphs need not pay.

    graph: networkx.DiGraph[Node] = networkx.DiGraph()
    graph.add_nodes_from(node for node in nodes if node.op is not None)
    graph.add_edges_from([(source, node) for node in graph for source, _ in node.inputs if source in graph])
    return list(networkx.lexicographical_topological_sort(graph, attrgetter("order")))


@without_collecting()
def typed(graph: Graph, specs: Sequence[Spec], ctx: Context, is_train: bool) -> Graph:
    """A copy of a Symbol's graph whose nodes have specs, given those of its inputs, and are in one mode."""
    given = {entry.node: spec for entry, spec in zip(graph.inputs, specs, strict=True)}
    inferred = infer_node_specs(graph.outputs, given, ctx, is_train)
    copies = {node: variable(spec, name=node.name).node for node, spec in given.items()}
    for node in schedule(inferred):
        assert node.op is not None
        inputs = [Entry(copies[source], slot) for source, slot in node.inputs]
        copies[node] = Node(node.op, in_mode(node.op, node.params, is_train), inputs, inferred[node], name=node.name)
    return Graph(*([Entry(copies[node], slot) for node, slot in part] for part in (graph.inputs, graph.outputs)))


class Pure(NamedTuple):
    """A lowered graph."""

    inputs: Sequence[Entry]
    outputs: Sequence[Entry]
    writes: Mapping[int, Entry]
    """The new value of each input that is changed in place, by its position."""
    checks: Sequence[Entry]
    """Results that nobody reads, but whose nodes must run since they may refuse."""
    key: Entry
    """The variable for the key of the first draw."""
    draws: int
    """The most tickets that a run takes."""
    next_key: Entry | None
    """The key after the last draw, if the number of draws depends on the values."""


Rule = Callable[["Lowering", Node, list[Entry]], Sequence[Entry]]
RULES: dict[str, Rule] = {}
"""How to lower each operator that does not stay as it is: from its node and its lowered inputs to its outputs."""


class Lowering:
    """The lowering of one graph or body. Its next draw has the key `offset` tickets after `base`."""

    def __init__(self, ctx: Context, base: Entry | None = None, offset: int = 0) -> None:
        self.ctx = ctx
        self.base, self.offset = base or variable(spec_of((2,), UINT32, ctx), name="key"), offset
        self.draws = 0
        self.checks: list[Entry] = []
        self.values = Renaming()
        """The present value of each entry of the graph as it was written."""

    def run(self, graph: Graph, inputs: Sequence[Entry]) -> list[Entry]:
        values = self.values
        values.update(zip(graph.inputs, inputs, strict=True))
        for node in graph.nodes:
            assert node.op is not None
            outputs = RULES.get(node.op.name, Lowering.plain)(self, node, values.all(node.inputs))
            for slot, output in enumerate(outputs):
                values[Entry(node, slot)] = output
        return values.all(graph.outputs)

    @property
    def key(self) -> Entry:
        return advanced(self.base, self.offset)

    def skip(self, count: int) -> None:
        self.offset += count
        self.draws += count

    def plain(self, node: Node, inputs: list[Entry]) -> list[Entry]:
        op, params, specs = node.op, node.params, node.specs
        assert op is not None
        if takes_a_ticket(node):
            params = changed(params, keyed=True)
            inputs, specs = [*inputs, self.key], specs[: op.count_outputs(params)]
            self.skip(1)
        if not op.mutates:
            outputs = outputs_of(Node(op, params, inputs, specs, name=node.name))
        else:
            news = [inputs[index].spec for index in op.mutates]
            outputs = outputs_of(Node(_on_copies(op), Params(own=params), inputs, (*specs, *news), name=node.name))
            for index, new in zip(op.mutates, outputs[len(specs) :], strict=True):
                self.values[node.inputs[index]] = detached(new)
        if op.is_check:
            self.checks.append(outputs[0])
        return outputs[: len(specs)]


def _dense(lowering: Lowering, node: Node, inputs: list[Entry]) -> list[Entry]:
    """With the bias as a node of its own, it fuses with the activation that follows."""
    (spec,) = node.specs
    if node.params.no_bias or spec.dtype == FLOAT16 or any(entry.dtype != spec.dtype for entry in inputs):
        return lowering.plain(node, inputs)
    product = Node(node.op, changed(node.params, no_bias=True), inputs[:2], node.specs, name=node.name)
    return [product.output + inputs[2].reshape(spec.shape[-1:])]


RULES["FullyConnected"] = _dense


@without_collecting()
def lower(graph: Graph, ctx: Context) -> Pure:
    """The pure form of a typed graph."""
    lowering = Lowering(ctx)
    key, inputs = lowering.base, [variable(entry.spec, name=entry.node.name) for entry in graph.inputs]
    outputs = lowering.run(graph, inputs)
    finals = enumerate(lowering.values.all(graph.inputs))
    writes = {index: final for index, final in finals if final != inputs[index]}
    next_key = None if lowering.base == key else lowering.key
    return Pure(inputs, outputs, writes, lowering.checks, key, lowering.draws, next_key)


def detached(entry: Entry) -> Entry:
    """The same value, as a constant. After a plain BlockGrad, backward would still pass through what follows."""
    return Node(get_op("BlockGrad"), _DETACHES, [entry], [entry.spec]).output


_DETACHES = Params(detaches=True)


@functools.cache
def _on_copies(op: Operator) -> Operator:
    """An operator that changes inputs, as one that changes copies of them and gives those as further outputs."""
    count = len(op.mutates)

    def compute(call: Call) -> Kernel:
        prepared = prepare(op, call.params.own, call.inputs, call.outputs[:-count])
        values, first_output = values_of(op, call.params.own), len(call.inputs)

        def kernel(*arrays: Array) -> None:
            inputs = list(arrays[:first_output])
            for index, copy in zip(op.mutates, arrays[-count:], strict=True):
                copy[...] = inputs[index]
                inputs[index] = copy
            resources = (prepared.stream(inputs), *prepared.temp) if prepared.draws else prepared.temp
            prepared.kernel(*prepared.arrange(inputs, values), *arrays[first_output:-count], *resources)

        return kernel

    def gradient(node: Node, heads: Sequence[Entry]) -> Any:
        assert op.gradient is not None
        own = Node(op, node.params.own, node.inputs, node.specs[:-count], True, name=node.name)
        gradients = [*op.gradient(own, heads[:-count]), None][: len(node.inputs)]
        built = nodes_of(filter(None, gradients), own.order)
        renaming = copied(built, dict(zip(outputs_of(own), outputs_of(node), strict=False)))
        return [gradient and renaming[gradient] for gradient in gradients]

    return Operator(
        op.name,
        doc=op.doc,
        inputs=(),
        num_outputs=lambda params: op.count_outputs(params.own) + count,
        infer_shape=same_shape,  # Never asked, since its nodes are born with their specs.
        cpu=compute,
        gpu=compute,
        gradient=op.gradient and gradient,
        gradient_advice=op.gradient_advice,
    )
