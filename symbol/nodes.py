"""A Symbol's nodes: their string attributes, their names, and copies of them.

A node is never changed once built, so symbols share nodes freely.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from mxsample.engine.caches import BoundedCache
from mxsample.engine.dtypes import CODE_OF_DTYPE
from mxsample.engine.errors import UnsupportedError
from mxsample.engine.graph import HINTS, Entry, Node, post_order
from mxsample.engine.params import ARRAY, REQUIRED, Marker, Param, Params
from mxsample.engine.registry import Operator, find_op
from mxsample.symbol.plan.graphs import Graph

EXACT_SHAPE, LEGACY_SHAPE = Params(zero_is_unknown=False), Params(zero_is_unknown=True)
"""The `params` of a variable whose declared shape has one meaning, whatever the present NumPy mode."""


def is_annotation(key: str) -> bool:
    """Whether an attribute is the user's or the library's note on a node, and not an operator's parameter."""
    return key.startswith("__") and key.endswith("__")


def stored_key(key: str) -> str:
    return f"__{key}__" if key in HINTS else key


def stored_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    return {stored_key(key): text for key, text in attributes.items()}


def listed_attributes(node: Node) -> dict[str, str]:
    """A node's attributes, with the hints in both spellings."""
    stored = node.attrs or {}
    return stored | {key[2:-2]: text for key, text in stored.items() if is_annotation(key) and key[2:-2] in HINTS}


def parameters_among(op: Operator, attributes: Mapping[str, str]) -> dict[str, Any]:
    """The attributes to parse. As in MXNet, an operator that has no parameters accepts any attribute."""
    return {
        key: text for key, text in attributes.items() if key in op.param_named or (op.params and not is_annotation(key))
    }


def parameter_texts(op: Operator, given: Mapping[str, Any], parsed: Mapping[str, Any]) -> dict[str, str]:
    """The attributes for the parameters that a call gave. A whole number is written as it was given."""
    return {
        name: str(value) if value.__class__ is int else param.format(parsed[name])
        for name, value in given.items()
        for param in [op.param_named[name]]
        if not (value is ARRAY and is_input_when_absent(param)) and name != "subgraphs"
    }


class Parsed(NamedTuple):
    """What follows from a call's parameters. Nodes share it, and none may change it."""

    params: Params
    texts: dict[str, str]
    input_names: list[str]


_PLAIN_TYPES = frozenset({int, float, bool, str, Marker, type(None)})
_parsed: BoundedCache[Parsed] = BoundedCache(4096)


def parse_parameters(op: Operator, given: Mapping[str, Any]) -> Parsed:
    """Parse once for all the like nodes of an unrolled loop. The repr tells 1 from 1.0 and 0.0 from -0.0."""
    items = [item for value in given.values() for item in (value if value.__class__ is tuple else (value,))]
    key = (op, repr(given)) if _PLAIN_TYPES.issuperset(map(type, items)) else None
    parsed = _parsed.get(key)
    if parsed is None:
        params = op.parse(given)
        parsed = Parsed(params, parameter_texts(op, given, vars(params)), op.input_names(params))
        if key is not None:
            _parsed.put(key, parsed)
    return parsed


def is_input_when_absent(operand: Param) -> bool:
    """An operand without a default is an array unless a number is given, like the `mu` of `_sample_normal`."""
    return operand.default is REQUIRED


def visible_outputs(node: Node) -> list[Entry]:
    return [Entry(node, slot) for slot in range(node.op.count_visible_outputs(node.params) if node.op else 1)]


def output_name(entry: Entry) -> str:
    node = entry.node
    if node.op is None:
        return str(node.name)
    # An operator that splits numbers its outputs even if there happens to be one.
    numbered = node.op.count_visible_outputs(node.params) > 1 or hasattr(node.params, "num_outputs")
    return f"{node.name}_output{entry.slot if numbered else ''}"


def split_variables(nodes: Sequence[Node]) -> tuple[list[Node], list[Node]]:
    """The arguments among `nodes`, and the auxiliary states: the variables that an operator changes in place."""
    from mxsample.symbol.control.wiring import changed_inputs  # It is built on this module.

    mutated = {node.inputs[index].node for node in nodes if node.op for index in changed_inputs(node)}
    variables = [node for node in nodes if node.op is None]
    return [node for node in variables if node not in mutated], [node for node in variables if node in mutated]


def in_order_of_creation(entries: Iterable[Entry]) -> list[Node]:
    """A graph's nodes in the order in which to rebuild them, since random nodes draw in order of creation."""
    return sorted(post_order(entries), key=attrgetter("order"))


def copy_graph(entries: Sequence[Entry], replacements: Mapping[str, Entry], name: str | None = None) -> list[Entry]:
    """A copy of a graph with some variables replaced, and with the node of its first output renamed."""
    copies: dict[Node, Node] = {}

    def copy_of(entry: Entry) -> Entry:
        node = entry.node
        return Entry(copies[node], entry.slot) if node in copies else replacements[str(node.name)]

    for node in in_order_of_creation(entries):
        if node.op is not None or node.name not in replacements:
            new_name = name if name and node is entries[0].node else node.name
            inputs = tuple(map(copy_of, node.inputs))
            copies[node] = Node(node.op, node.params, inputs, name=new_name, attrs=dict(node.attrs or {}))
    return list(map(copy_of, entries))


def subgraphs_of(node: Node) -> tuple[Graph, ...]:
    return getattr(node.params, "subgraphs", ())


def declare(variable: Node) -> dict[str, str]:
    """The attributes that declare a typed variable's shape and dtype."""
    (spec,) = variable.specs
    return {"__shape__": str(spec.shape), "__dtype__": str(CODE_OF_DTYPE[spec.dtype])}


def named_graph(entries: Sequence[Entry], annotate: Callable[[Node], dict[str, str]] | None = None) -> list[Entry]:
    """A Symbol's graph for one of typed nodes, such as the tape. `annotate` gives a variable's attributes."""
    return _named(entries, (), Counter(), annotate)[1]


def _named(entries: Sequence[Entry], inputs: Sequence[Entry], counts: Counter[str], annotate: Any) -> Any:
    """The copies of some variables, and of `entries`. A node keeps its name if that could be a user's choice."""
    names = {}
    for node in post_order(entries):
        is_chosen = node.name and not counts[node.name] and (node.op is None or node.name.isidentifier())
        hint = (is_chosen and node.name) or (node.op.name.lower() if node.op else "var")
        names[node] = hint if is_chosen else f"{hint}{counts[hint]}"
        counts[hint] += 1
    copies: dict[Node, Node] = {}
    for node in in_order_of_creation(entries):
        if node.op is None:
            copies[node] = Node(None, EXACT_SHAPE, name=names[node], attrs=annotate(node) if annotate else {})
            continue
        if find_op(node.op.name) is not node.op:
            raise UnsupportedError(
                f"{node.name} is Python code, such as an autograd.Function, which no Symbol can hold"
            )
        parsed = dict(vars(node.params))
        if graphs := subgraphs_of(node):
            parsed["subgraphs"] = tuple(Graph(*_named(g.outputs, g.inputs, counts, None)) for g in graphs)
        given = {key: parsed[key] for key, param in node.op.param_named.items() if not is_default(param, parsed[key])}
        sources = tuple(Entry(copies[source], slot) for source, slot in node.inputs)
        attrs = parameter_texts(node.op, given, parsed)
        copies[node] = Node(node.op, node.op.parse(given), sources, name=names[node], attrs=attrs)
    return tuple([Entry(copies[node], slot) for node, slot in part] for part in (inputs, entries))


def is_default(param: Param, parsed: Any) -> bool:
    # The texts tell 1 from 1.0 and 0.0 from -0.0.
    return param.default is not REQUIRED and param.format(parsed) == param.format(param.parse(param.default))
