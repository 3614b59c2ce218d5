"""Between a caller's named shapes, dtypes and arrays and a graph's variables: MXNet's spellings and allocation."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mxsample.engine.context import Context
from mxsample.engine.dtypes import DType, as_dtype
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.engine.inference import PartialShape, is_known
from mxsample.ndarray.modes import is_np_shape
from mxsample.symbol.inference import (
    Facts,
    declared_dtype,
    declared_shape,
    infer_graph_dtypes,
    infer_graph_shapes,
    parse_shape,
)
from mxsample.symbol.nodes import output_name, split_variables

if TYPE_CHECKING:
    from mxsample.ndarray import NDArray
    from mxsample.symbol.executor import Executor

Inferred = tuple[Any, Any, Any]
"""A list each for the arguments, the outputs and the auxiliary states; or three Nones."""
NamedArrays = Sequence["NDArray | None"] | Mapping[str, "NDArray"]
GradRequests = str | Sequence[str] | Mapping[str, str]


def check_names(given: Iterable[str], names: Sequence[str]) -> None:
    for name in sorted(set(given).difference(names)):
        raise ArgumentError(f"there is no variable {name!r}; the variables are: {', '.join(names):.500}")


def check_one_context(ctx: Context, group2ctx: Mapping[str, Context] | None) -> None:
    if any(other != ctx for other in (group2ctx or {}).values()):
        raise UnsupportedError(f"group2ctx is {group2ctx}, but a graph runs on one context, here {ctx}")


def _by_name(nodes: Sequence[Node], positional: Sequence[Any], named: Mapping[str, Any]) -> Mapping[str, Any]:
    arguments, states = split_variables(nodes)
    if positional and named:
        raise ArgumentError("pass the hints by position or by name, but not both")
    if len(positional) > len(arguments):
        raise ArgumentError(f"there are {len(positional)} hints, but only {len(arguments)} arguments")
    check_names(named, [str(node.name) for node in (*arguments, *states)])
    return named or {str(node.name): hint for node, hint in zip(arguments, positional, strict=False)}


def variable_shapes(nodes: Sequence[Node], given: Mapping[str, Any]) -> dict[Node, PartialShape]:
    """The shape of each variable as given by name, or else as declared."""
    zero_is_unknown = not is_np_shape()
    return {
        node: declared_shape(node, zero_is_unknown) if shape is None else parse_shape(name, shape, zero_is_unknown)
        for node in nodes
        if node.op is None
        for name in [str(node.name)]
        for shape in [given.get(name)]
    }


def variable_dtypes(nodes: Sequence[Node], given: Mapping[str, Any]) -> dict[Node, DType | None]:
    """The dtype of each variable as given by name, or else as declared."""
    dtypes = {name: as_dtype(dtype) for name, dtype in given.items() if dtype is not None}
    return {node: dtypes.get(str(node.name), declared_dtype(node)) for node in nodes if node.op is None}


def _report(
    entries: Sequence[Entry],
    nodes: Sequence[Node],
    facts: Facts,
    spell: Callable[[Any], Any],
    known: Callable[..., bool],
) -> tuple[Inferred, list[str]]:
    arguments, states = ([node.output for node in group] for group in split_variables(nodes))
    spelled = [[spell(facts[node][slot]) for node, slot in group] for group in (arguments, entries, states)]
    unknown = [output_name(entry) for entry in (*arguments, *states) if not known(facts[entry.node][0])]
    unknown = unknown or [output_name(entry) for entry in entries if not known(facts[entry.node][entry.slot])]
    return (spelled[0], spelled[1], spelled[2]), unknown


def _spell_shape(shape: PartialShape) -> tuple[int, ...] | None:
    if shape is None:
        return None if is_np_shape() else ()
    unknown_size = -1 if is_np_shape() else 0
    return tuple(unknown_size if size is None else size for size in shape)


def infer_shapes(
    entries: Sequence[Entry], positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Inferred, list[str]]:
    """The shapes in MXNet's spelling, and the names of those that stay unknown."""
    nodes = post_order(entries)
    given = _by_name(nodes, positional, named)
    for name, shape in given.items():
        if not isinstance(shape, tuple | None):
            raise ArgumentTypeError(f"the shape of {name} is {shape!r:.200}, but must be a tuple")
    return _report(entries, nodes, infer_graph_shapes(nodes, variable_shapes(nodes, given)), _spell_shape, is_known)


def infer_types(
    entries: Sequence[Entry], positional: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Inferred, list[str]]:
    """The NumPy scalar types, and the names of those that stay unknown."""
    nodes = post_order(entries)
    facts = infer_graph_dtypes(nodes, variable_dtypes(nodes, _by_name(nodes, positional, named)))
    return _report(entries, nodes, facts, lambda dtype: getattr(dtype, "type", None), lambda dtype: dtype is not None)


def allocate(
    entries: Sequence[Entry],
    ctx: Context,
    grad_req: GradRequests,
    shapes: Mapping[str, Any],
    dtypes: Mapping[str, Any],
    storage_types: Mapping[str, str],
) -> tuple[list[Any], list[Any], list[Any]]:
    """Zeros for the arguments, for the gradients that are requested, and for the auxiliary states."""
    from mxsample.ndarray import op

    if set(storage_types.values()) - {"default"}:
        raise UnsupportedError(f"stype_dict is {storage_types}, but sparse arrays are not supported")
    nodes = post_order(entries)
    arguments, states = split_variables(nodes)
    variables = (*arguments, *states)
    # A 0 that nothing fills in is an empty batch.
    names = {node: str(node.name) for node in variables}
    literal = {node: parse_shape(name, shapes[name], False) for node, name in names.items() if name in shapes}
    shape_of = infer_graph_shapes(nodes, variable_shapes(nodes, shapes), literal)
    if unknown := [names[node] for node in variables if not is_known(shape_of[node][0])]:
        raise ArgumentError(f"simple_bind: cannot infer the shape of {', '.join(unknown):.500}: pass more shapes")
    dtype_of = infer_graph_dtypes(nodes, variable_dtypes(nodes, dtypes), complete=True)

    def zeros(node: Node) -> NDArray:
        return op._zeros(shape=shape_of[node][0], dtype=dtype_of[node][0], ctx=ctx)

    requests = requests_for(grad_req, [str(node.name) for node in arguments])
    gradients = [None if request == "null" else zeros(node) for node, request in zip(arguments, requests, strict=True)]
    return list(map(zeros, arguments)), gradients, list(map(zeros, states))


def requests_for(grad_req: GradRequests, names: Sequence[str]) -> Sequence[str]:
    if isinstance(grad_req, str):
        return [grad_req] * len(names)
    if isinstance(grad_req, Mapping):
        return [grad_req.get(name, "null") for name in names]
    if not isinstance(grad_req, Sequence) or len(grad_req) != len(names):
        raise ArgumentError(f"grad_req is {grad_req!r:.200}, but must be a string, a dict or a list of {len(names)}")
    return grad_req


def share(
    names: Sequence[str],
    args: list[Any],
    gradients: list[Any],
    shared_names: Sequence[str],
    executor: Executor | None,
    buffer: dict[str, NDArray] | None,
) -> None:
    """Replace some newly allocated arrays by those of another executor, or by those kept in `buffer`."""
    for index, name in enumerate(names):
        layout = (args[index].shape, args[index].dtype, args[index].context)
        if executor is not None and name in shared_names:
            shared = executor.arg_dict.get(name)
            if shared is None or (shared.shape, shared.dtype, shared.context) != layout:
                raise ArgumentError(f"simple_bind: shared_exec has no {name} of shape {layout[0]} and the same dtype")
            args[index] = shared
            if gradients[index] is not None and executor.grad_dict.get(name) is not None:
                gradients[index] = executor.grad_dict[name]
        elif buffer is not None:
            kept = buffer.get(name)
            fits = kept is not None and (kept.shape, kept.dtype, kept.context) == layout
            args[index] = buffer[name] = buffer[name] if fits else args[index]
