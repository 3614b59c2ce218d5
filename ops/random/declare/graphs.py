"""Running a vector law's graph functions: as a kernel, and backwards as a gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import backpropagate, input_gradients
from mxsample.engine.graph import Entry, Node, apply, post_order, variable
from mxsample.engine.kernels.codegen import generate_function, listed, numbered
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


def graph_kernel(function: Graph, operands: Sequence[Operand], out: Spec) -> Kernel:
    """`kernel(*operands, out)`. The function gets each operand in its aligned shape, and a number as a float64."""
    backend = backend_of(out.ctx)
    sources = [variable(spec_of(o.shape, o.spec.dtype if o.spec else FLOAT64, out.ctx)) for o in operands]
    result = _fitted(function(*sources), out)
    if result.node.op is None or result.node.op.is_view:
        result = apply("_copy", result)
    scope: dict[str, Any] = {"empty": backend.empty, "temp": backend.temp}
    scope["as_array"] = lambda number: backend.from_host(np.array(number, FLOAT64))
    arguments = numbered("operand", len(operands))

    def named(value: Any) -> str:
        """Shapes stay out of the source, which is then compiled once."""
        scope[f"constant{len(scope)}"] = value
        return next(reversed(scope))

    names = {
        source: f"{name}.reshape({named(operand.shape)})" if operand.spec else f"as_array({name})"
        for source, name, operand in zip(sources, arguments, operands, strict=True)
    }
    body = []
    for number, node in enumerate(node for node in post_order([result]) if node.op is not None):
        op, inputs = node.op, [names[entry] for entry in node.inputs]
        assert op is not None
        if op.is_random:
            raise ArgumentError(f"the law's function applies {op.name}, but its only randomness is its noise")
        if op.is_view:
            names[node.output] = f"{inputs[0]}.reshape({named(node.output.shape)})"
            continue
        prepared = prepare(op, node.params, [entry.spec for entry in node.inputs], node.specs)
        values, outputs = (
            [named(value) for value in values_of(op, node.params)],
            numbered(f"y{number}_", len(node.specs)),
        )
        for entry, name in zip(node.outputs, outputs, strict=True):
            names[entry] = name
            made = (
                f"out.reshape({named(entry.shape)})"
                if entry == result
                else f"empty({named(entry.shape)}, {named(entry.dtype)})"
            )
            body.append(f"{name} = {made}")
        passed = [*prepared.arrange(inputs, values), *outputs, *["temp"] * len(prepared.temp)]
        body.append(f"{named(prepared.kernel)}({listed(passed)})")
    return generate_function("run_graph", [*arguments, "out"], body, scope)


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
