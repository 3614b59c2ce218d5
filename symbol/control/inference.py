"""Shape and type inference through subgraphs, in both directions."""

from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import post_order
from mxsample.engine.inference import DTypes, PartialShape, Shapes, merge_dtypes, merge_shapes
from mxsample.engine.params import Params
from mxsample.symbol.control.wiring import wiring_of
from mxsample.symbol.inference import Facts, infer_graph_dtypes, infer_graph_shapes
from mxsample.symbol.plan.graphs import Graph


def slice_shape(params: Params, shape: Any) -> Any:
    """As in MXNet, a slice of a vector keeps an axis of length 1, except for NumPy symbols."""
    if shape == ():
        raise ArgumentError("data has no axis to go along")
    return shape and (shape[1:] or (() if params.scalar_slices else (1,)))


def _settle(
    params: Params, inner: list[Any], results: list[Any], infer: Callable[..., Facts], merge: Callable[[Any, Any], Any]
) -> None:
    """Improve what is known of the inputs and of the results of one step, both as the subgraphs see them."""
    wiring, graphs = wiring_of(params), params.subgraphs
    first_state = len(results) - len(wiring.states)
    before = None
    while before != _comparable([*inner, *results]):
        before = _comparable([*inner, *results])
        for number, (graph, feed) in enumerate(zip(graphs, wiring.feeds, strict=True)):
            variables = {entry.node: inner[place] for entry, place in zip(graph.inputs, feed, strict=True)}
            facts = infer(post_order(graph.outputs), variables)
            for entry, place in zip(graph.inputs, feed, strict=True):
                inner[place] = merge(inner[place], facts[entry.node][0])
            if number > 0 or len(graphs) == 1:  # The first of several is the condition.
                _merge_results(graph, facts, results, merge)
        for index, place in enumerate(wiring.states):
            old, new = inner[place], results[first_state + index]
            try:
                inner[place] = results[first_state + index] = merge(old, new)
            except MXNetError as error:
                raise type(error)(f"state {index} is {old} before a step, but {new} after it") from None


def _comparable(facts: Sequence[Any]) -> list[str]:
    return list(map(str, facts))  # NumPy takes None for float64.


def _merge_results(graph: Graph, facts: Facts, results: list[Any], merge: Callable[[Any, Any], Any]) -> None:
    for index, (node, slot) in enumerate(graph.outputs):
        try:
            results[index] = merge(results[index], facts[node][slot])
        except MXNetError as error:
            raise type(error)(f"result {index} is {facts[node][slot]}, but must be {results[index]}") from None


def infer_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, stacks = wiring_of(params).data, getattr(params, "num_out_data", 0)
    length: PartialShape = (getattr(params, "max_iterations", None),)
    for shape in filter(None, [*(inputs[place] for place in data), *outputs[:stacks]]):
        length = merge_shapes(length, shape[:1])
    assert length is not None
    inner = [slice_shape(params, shape) if place in data else shape for place, shape in enumerate(inputs)]
    results = [*[None] * stacks, *outputs[stacks:]]
    _settle(params, inner, results, infer_graph_shapes, merge_shapes)
    for place in data:  # A slice of shape (1,) may be a vector's.
        given, row = inputs[place], inner[place]
        is_open = row is None or (row == (1,) and not params.scalar_slices)
        inner[place] = given and (*length, *given[1:]) if is_open else (*length, *(row or ()))
    return inner, [*(None if shape is None else (*length, *shape) for shape in results[:stacks]), *results[stacks:]]


def infer_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    inner, results = list(inputs), [None] * len(outputs)
    _settle(params, inner, results, infer_graph_dtypes, merge_dtypes)
    return inner, results
