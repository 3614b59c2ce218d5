"""Running a vector law's graph functions: as a kernel, and backwards as a gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.gradient import gradients_between
from mxsample.engine.graph import Entry, apply, post_order, variable
from mxsample.engine.kernels.codegen import numbered
from mxsample.engine.prepare import values_of
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Spec, spec_of
from mxsample.engine.straight_code import StraightCode, prepared_for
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
    code, arguments = StraightCode(backend, {}), numbered("operand", len(operands))
    as_array = code.constant(lambda number: backend.from_host(np.array(number, FLOAT64)))
    for source, name, operand in zip(sources, arguments, operands, strict=True):
        code.names[source] = (
            f"{name}.reshape({code.constant(operand.shape)})" if operand.spec else f"{as_array}({name})"
        )
    code.assign(result, f"out.reshape({code.constant(result.shape)})")
    for node in post_order([result]):
        if node.op and node.op.is_random:
            raise ArgumentError(f"the law's function applies {node.op.name}, but its only randomness is its noise")
        if node.op:
            code.run(node, prepared_for(node), list(map(code.constant, values_of(node.op, node.params))))
    return code.function("run_graph", [*arguments, "out"])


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
    return gradients_between(sources, [(result, head.reshape(result.shape))])
