"""The tracer, to which `ndarray` hands every operation while a function is traced."""

from collections.abc import Mapping
from typing import Any

from mxsample.engine.context import current_context
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import post_order
from mxsample.ndarray.base import as_array
from mxsample.ndarray.ndarray import NDArray, numpy_class
from mxsample.symbol.jit.borrowing import Borrowing
from mxsample.symbol.jit.gradients import Gradients
from mxsample.symbol.jit.indexing import Indexing
from mxsample.symbol.jit.loops import Loops
from mxsample.symbol.plan.graphs import Graph, outputs_of
from mxsample.symbol.plan.lowering import typed


class Tracer(Indexing, Loops, Gradients, Borrowing):
    def evaluate(self, symbol: Any, ctx: Any, inputs: Mapping[str, Any], is_train: bool = False) -> list[Any]:
        """The outputs of a Symbol, whose nodes join the graph."""
        cls, ctx = numpy_class() if symbol._is_numpy else NDArray, ctx or self.ctx or current_context()
        variables = [node for node in post_order(symbol._entries) if node.op is None]
        for node in variables:
            if node.name not in inputs:
                raise ArgumentError(f"eval: there is no array for {node.name!r}")
        given = [as_array(cls, inputs[str(node.name)], ctx, str(node.name)) for node in variables]
        graph = Graph((node.output for node in variables), symbol._entries)
        graph = typed(graph, [array._spec for array in given], given[0].ctx if given else ctx, is_train)
        arrays = dict(zip(graph.inputs, given, strict=True))
        for node in graph.nodes:
            assert node.op is not None
            values = self.apply(node.op, node.params, [arrays[entry] for entry in node.inputs], node.specs, node.name)
            arrays.update(zip(outputs_of(node), [self.new_array(cls, value) for value in values], strict=True))
        return [cls._front._copy(arrays[entry]) if entry in graph.inputs else arrays[entry] for entry in graph.outputs]
