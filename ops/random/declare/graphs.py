"""Running a vector law's graph functions: as a kernel, and backwards as a gradient."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import backpropagate, input_gradients
from mxsample.engine.graph import Entry, Node, apply, post_order, variable
from mxsample.engine.prepare import prepare, values_of
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Spec, spec_of
from mxsample.ops.random.distribution import Graph
from mxsample.ops.random.drivers.job import Operand


def _fitted(result: Any, out: Spec) -> Entry:
    if not isinstance(result, Entry):
        raise ArgumentTypeError(f"the law's function returned {result!r:.100}, but must return a graph entry")
    if result.spec.size != out.size:
        raise ArgumentError(f"the law's function returned shape {result.shape}, but the result has {out.shape}")
    return result.astype(out.dtype)


def _step(node: Node) -> Callable[[list[Any], Any], list[Any]]:
    """From the arrays of a node's inputs, and one for its result or None, to the arrays of its outputs."""
    op, shape = node.op, node.specs[0].shape
    assert op is not None
    if op.is_random:
        raise ArgumentError(f"the law's function applies {op.name}, but may take its randomness only from its noise")
    if op.is_view:
        return lambda inputs, out: [inputs[0].reshape(shape)]
    prepared = prepare(op, node.params, [entry.spec for entry in node.inputs], node.specs)
    values, empty = values_of(op, node.params), prepared.backend.empty

    def run(inputs: list[Any], out: Any) -> list[Any]:
        outputs = [empty(spec.shape, spec.dtype) for spec in node.specs] if out is None else [out.reshape(shape)]
        prepared.kernel(*prepared.arrange(inputs, values), *outputs, *prepared.temp)
        return outputs

    return run


def graph_kernel(function: Graph, operands: Sequence[Operand], out: Spec) -> Kernel:
    """`kernel(*operands, out)`. The function gets each operand in its aligned shape, and a number as a float64."""
    backend = backend_of(out.ctx)
    sources = [variable(spec_of(o.shape, o.spec.dtype if o.spec else FLOAT64, out.ctx)) for o in operands]
    result = _fitted(function(*sources), out)
    if result.node.op is None or result.node.op.is_view or len(result.node.specs) > 1:
        result = apply("_copy", result)
    nodes = post_order([result])
    steps = [(node, _step(node)) for node in nodes if node.op is not None]
    used = [(place, source.node, source.shape) for place, source in enumerate(sources) if source.node in nodes]

    def kernel(*arguments: Any) -> None:
        arrays = {
            node: [value.reshape(shape) if operands[place].spec else backend.from_host(np.full(shape, value, FLOAT64))]
            for place, node, shape in used
            for value in [arguments[place]]
        }
        for node, step in steps:
            inputs = [arrays[source][slot] for source, slot in node.inputs]
            arrays[node] = step(inputs, arguments[-1] if node is result.node else None)

    return kernel


def as_entries(values: Sequence[Any], like: Entry) -> list[Entry]:
    """Numbers as float64 entries, and each entry behind a node of its own."""
    return [
        apply("_view", value, shape=value.shape)
        if isinstance(value, Entry)
        else apply("_full", shape=(), value=value, dtype=FLOAT64, ctx=like.spec.ctx)
        for value in values
    ]


def graph_gradients(function: Graph, values: Sequence[Any], head: Entry) -> list[Entry | None]:
    """The gradient of each of the function's arguments, which are entries or numbers."""
    sources = as_entries(values, head)
    result = _fitted(function(*sources), head.spec)
    found: dict[Node, Entry | None] = {source.node: None for source in sources}

    def pull(node: Node, heads: list[Entry | None]) -> list[tuple[Entry, Entry | None]]:
        if node in found:
            found[node] = heads[0]
            return []
        return input_gradients(node, heads)

    seeds = [(result, head.reshape(result.shape))] * result.needs_grad
    backpropagate(seeds, pull, lambda total, gradient, spec: total + gradient)
    return list(found.values())
