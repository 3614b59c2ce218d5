"""Graphs as text, in MXNet's JSON format. We read what MXNet 1.x and 2.0 write, and write what 1.9.1 reads."""

import itertools
import json
import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from mxsample.engine.collector import without_collecting
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import Entry, Node, clock, post_order
from mxsample.engine.params import ARRAY
from mxsample.engine.registry import Operator, get_op
from mxsample.ndarray.modes import is_np_shape
from mxsample.symbol.control.wiring import COND, FOREACH, WHILE_LOOP, changed_inputs, graph_of, wiring_of
from mxsample.symbol.inference import declared_dtype, declared_shape
from mxsample.symbol.nodes import (
    EXACT_SHAPE,
    LEGACY_SHAPE,
    is_input_when_absent,
    parameters_among,
    parse_parameters,
    stored_attributes,
    subgraphs_of,
)

MXNET_VERSION = 10901
DRAW_ORDER = "draw_order"
"""A graph attribute of ours, which MXNet ignores: the random nodes in order of creation, if that is not the file's.
Where an operator changes its input, the order of every operator matters, and all are listed."""
NUMPY_MODE = "is_np_shape"
"""The graph attribute that says that a size of 0 is empty, and not unknown."""
_SCALAR_SLICES = "__scalar_slices__"
"""The parameter `scalar_slices` of `_foreach`, which MXNet 1.9.1 lacks, as an attribute that it ignores."""
_REPARAMETERIZE = "__reparameterize__"
"""Likewise the parameter `reparameterize` of a draw."""
MAX_NESTING = 8
"""Of subgraphs in a loaded graph. Inference goes through each level more than once."""

MAX_OUTPUTS = 1 << 20
"""The most outputs that a loaded graph may have beyond a few for each node. One short attribute can ask for many."""

EXPANSIONS: dict[str, Callable[[dict[str, str], Sequence[Entry]], Sequence[Entry]]] = {}
"""MXNet's operators that we build from others, each as a function from attributes and inputs to outputs."""

_SAVED_AS = {
    "_sample_categorical": "_sample_multinomial",
    **{f"_npi_{name}": f"_np_{name}" for name in ("all", "any", "max", "min", "prod", "sum")},
    **{f"_npi_{name}": f"_np_{name}" for name in ("diagonal", "dot", "roll", "squeeze")},
}
"""The operators that MXNet 1.9.1 knows by another name."""
_NEVER_OMITTED = {
    "slice_axis": ("end",),
    "_split_v2": ("indices",),
    "_npi_bernoulli": ("prob", "logit", "is_logit"),
    "_npi_choice": ("a", "size"),
    "_npi_gamma": ("shape", "scale"),
    **dict.fromkeys(("_npi_uniform", "_npi_uniform_n"), ("low", "high")),
    **dict.fromkeys(("_npi_normal", "_npi_normal_n", "_npi_gumbel", "_npi_logistic"), ("loc", "scale")),
}
"""The parameters that MXNet requires even when they have our defaults."""
_BY_SCALE = {f"{form}_exponential_by_scale": f"{form}_exponential" for form in ("_random", "_sample")}
_SCALE = "__scale__"
"""MXNet's exponential operators take only the rate. This attribute, which it ignores, gives us the scale back."""


def _rate_node(node: Node) -> Node | None:
    """The node that turns an array of scales into the rates that MXNet needs."""
    if node.op is None or node.op.name not in _BY_SCALE or node.params.scale is not ARRAY:
        return None
    return Node(get_op("_rdiv_scalar"), inputs=node.inputs[:1], name=f"{node.name}_rate", attrs={"scalar": "1.0"})


def _subgraph_attributes(node: Node) -> dict[str, str]:
    params = vars(node.params)
    texts = {key: str(list(value)) for key, value in params.items() if key.endswith("_locs")}
    texts["num_args"] = str(params["num_args"] + len(params["subgraphs"]))
    return texts | ({_SCALAR_SLICES: "True"} if params.get("scalar_slices") else {})


def _saved_form(node: Node, np_mode: bool) -> tuple[str, dict[str, str]]:
    """The operator and the attributes under which MXNet reads a node."""
    name = _SAVED_AS.get(node.op.name, node.op.name) if node.op else "null"
    required = [node.op.param_named[key] for key in _NEVER_OMITTED.get(name, ())] if node.op else []
    attributes = {param.name: param.format(getattr(node.params, param.name)) for param in required} | (node.attrs or {})
    if subgraphs_of(node):
        attributes.pop("scalar_slices", None)
        attributes |= _subgraph_attributes(node)
    if np_mode and node.params is LEGACY_SHAPE and "__shape__" in attributes:
        shape = declared_shape(node, True)
        attributes["__shape__"] = str(shape and tuple(-1 if size is None else size for size in shape))
    if "reparameterize" in attributes and node.op and node.op.is_random:
        attributes[_REPARAMETERIZE] = attributes.pop("reparameterize")
    if name in _BY_SCALE:
        name, scale = _BY_SCALE[name], node.params.scale
        attributes[_SCALE] = attributes.pop("scale", "None")
        if scale is not ARRAY:
            attributes["lam"] = str(1 / scale if scale else math.inf)
    if name.startswith("_random_negative_binomial") and "k" in attributes:  # MXNet parses it as an int.
        attributes["k"] = attributes["k"].removesuffix(".0")
    return name, dict(sorted(attributes.items()))


def _has_empty_shape(node: Node) -> bool:
    """Whether it is a variable whose declared shape would be unknown outside NumPy mode."""
    return node.op is None and declared_shape(node, not is_np_shape()) != declared_shape(
        Node(None, attrs=node.attrs), True
    )


def _as_dict(entries: Sequence[Entry], np_mode: bool) -> dict[str, Any]:
    rates = {node: _rate_node(node) for node in post_order(entries)}
    nodes = [each for node, rate in rates.items() for each in (rate, node) if each]
    number = {node: index for index, node in enumerate(nodes)}

    def triples(entries: Sequence[Entry]) -> list[list[int]]:
        return [[number[node], slot, 0] for node, slot in entries]

    def record(node: Node) -> dict[str, Any]:
        (op_name, attributes), rate = _saved_form(node, np_mode), rates.get(node)
        fields = {"op": op_name, "name": node.name, **({"attrs": attributes} if attributes else {})}
        subgraphs = [_as_dict(graph.outputs, np_mode) for graph in subgraphs_of(node)]
        inputs = triples([rate.output, *node.inputs[1:]] if rate else node.inputs)
        return fields | {"inputs": inputs} | ({"subgraphs": subgraphs} if subgraphs else {})

    has_writes = any(changed_inputs(node) for node in rates)
    ordered = [node for node in rates if node.op and (has_writes or node.op.is_random)]
    draw_order = sorted(ordered, key=attrgetter("order"))
    return {
        "nodes": list(map(record, nodes)),
        "arg_nodes": [number[node] for node in nodes if node.op is None],
        "node_row_ptr": [0, *itertools.accumulate(map(_count_outputs, nodes))],
        "heads": triples(entries),
    } | ({"attrs": {DRAW_ORDER: ["list_int", [number[node] for node in draw_order]]}} if draw_order != ordered else {})


@without_collecting()
def to_json(entries: Sequence[Entry]) -> str:
    np_mode = is_np_shape() or any(map(_has_empty_shape, post_order(entries)))
    fields = _as_dict(entries, np_mode)
    own = {"mxnet_version": ["int", MXNET_VERSION]} | ({NUMPY_MODE: ["int", 1]} if np_mode else {})
    fields["attrs"] = own | fields.get("attrs", {})
    # A line for each node keeps the file readable and its differences small.
    node_lines = ",\n".join(f"    {json.dumps(record)}" for record in fields.pop("nodes"))
    field_lines = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in fields.items())
    return f'{{\n  "nodes": [\n{node_lines}\n  ],\n{field_lines}\n}}'


def _count_outputs(node: Node) -> int:
    return node.op.count_outputs(node.params) if node.op else 1


def _field(record: Any, key: str, kind: type, default: Any = None) -> Any:
    if not isinstance(record, dict):
        raise ArgumentError(f"expected an object with {key!r}, but found {record!r:.80}")
    value = record.get(key, default)
    if not isinstance(value, kind):
        expected = {"list": "a list", "dict": "an object", "str": "a string"}[kind.__name__]
        raise ArgumentError(f"{key!r} is {'missing' if value is None else f'{value!r:.80}'}, but must be {expected}")
    return value


def _read_entry(triple: Any, nodes: Sequence[Node], total: int) -> Entry:
    if not (isinstance(triple, list) and len(triple) in (2, 3) and all(type(item) is int for item in triple)):
        raise ArgumentError(f"expected [node, output, version], but found {triple!r:.80}")
    number, slot = triple[:2]
    if not 0 <= number < total:
        raise ArgumentError(f"it refers to node {number}, but there are {total} nodes")
    if number >= len(nodes):
        raise ArgumentError(f"its input, node {number}, does not come before it: there is a cycle, or nodes are moved")
    expansion = nodes[number].saved
    count = len(expansion) if expansion else _count_outputs(nodes[number])
    if not 0 <= slot < count:
        raise ArgumentError(f"it refers to output {slot} of node {number}, which has {count}")
    return expansion[slot] if expansion else Entry(nodes[number], slot)


def _read_attributes(record: dict[str, Any]) -> dict[str, str]:
    # Before version 1.0 MXNet kept them under "param" and "attr".
    attributes = {
        key: text for part in ("param", "attr", "attrs") for key, text in _field(record, part, dict, {}).items()
    }
    for key, text in attributes.items():
        if not isinstance(text, str):
            raise ArgumentError(f"attribute {key!r:.80} is {text!r:.80}, but must be a string")
    return stored_attributes(attributes)


class _Place(NamedTuple):
    """Where in its file a graph is."""

    np_mode: bool
    depth: int


def _subgraph_parameters(record: Any, op: Operator, attributes: dict[str, str], place: _Place) -> dict[str, Any]:
    """Those parameters of a node that are not among its attributes as they stand. `attributes` becomes ours."""
    if place.depth >= MAX_NESTING:
        raise ArgumentError(f"subgraphs are nested more than {MAX_NESTING} deep, which is the limit")
    inner = place._replace(depth=place.depth + 1)
    graphs = tuple(graph_of(_read_graph(graph, inner)) for graph in _field(record, "subgraphs", list))
    attributes["num_args"] = str(len(record["inputs"]) - (attributes.get("keyed") == "True"))
    if "scalar_slices" in op.param_named:
        attributes["scalar_slices"] = attributes.pop(_SCALAR_SLICES, str(record["op"].startswith("_npx")))
    return {"subgraphs": graphs}


def _read_node(record: Any, nodes: Sequence[Node], total: int, place: _Place) -> Node:
    op_name, name = _field(record, "op", str), _field(record, "name", str)
    inputs = tuple(_read_entry(triple, nodes, total) for triple in _field(record, "inputs", list))
    attributes = _read_attributes(record)
    if op_name == "null":
        if inputs:
            raise ArgumentError("it is a variable, but has inputs")
        variable = Node(None, EXACT_SHAPE if place.np_mode else LEGACY_SHAPE, name=name, attrs=attributes)
        declared_shape(variable, zero_is_unknown=False)
        declared_dtype(variable)
        return variable
    if op_name in EXPANSIONS:
        return Node(None, saved=EXPANSIONS[op_name](attributes, inputs))

    if _REPARAMETERIZE in attributes:
        attributes["reparameterize"] = attributes.pop(_REPARAMETERIZE)
    if op_name in _BY_SCALE.values() and _SCALE in attributes:
        op_name, scale = f"{op_name}_by_scale", attributes.pop(_SCALE)
        attributes.pop("lam", None)
        if scale != "None":
            attributes["scale"] = scale
        elif op_name.startswith("_sample") and inputs:
            if inputs[0].node.op is not get_op("_rdiv_scalar"):
                raise ArgumentError(f"it has the attribute {_SCALE}, but its rate is not the inverse of a scale")
            inputs = (*inputs[0].node.inputs, *inputs[1:])
    op = _operator_saved_as(op_name, len(inputs), attributes)
    held = _subgraph_parameters(record, op, attributes, place) if "subgraphs" in op.param_named else {}
    given = parameters_among(op, attributes) | held
    for operand in op.operand_names:
        if is_input_when_absent(op.param_named[operand]):
            given.setdefault(operand, ARRAY)
    if op.variadic:
        count = op.param_named["num_args"].parse(given.setdefault("num_args", len(inputs)))
        if count > len(inputs):
            raise ArgumentError(f"num_args is {count}, but it has {len(inputs)} inputs")
    params, _, expected = parse_parameters(op, given)
    if len(expected) != len(inputs):
        raise ArgumentError(
            f"{op.name} takes {len(expected)} inputs ({', '.join(expected):.200}), but has {len(inputs)}"
        )
    if held:
        wiring_of(params)
    return Node(op, params, inputs, name=name, attrs=attributes)


def _operator_saved_as(name: str, num_inputs: int, attributes: dict[str, str]) -> Operator:
    """MXNet 1.x's `_sample_multinomial` draws indices from one array. That of 2.0 draws counts, and has an `n`."""
    if name.removeprefix("_npx") in (FOREACH, WHILE_LOOP, COND):  # As 2.0 names them.
        return get_op(name.removeprefix("_npx"))
    has_n = "n" in attributes or num_inputs - (attributes.get("keyed") == "True") != 1
    return get_op("_sample_categorical" if name.lstrip("_") == "sample_multinomial" and not has_n else name)


def _read_nodes(records: list[Any], place: _Place) -> list[Node]:
    nodes: list[Node] = []
    spare_outputs = MAX_OUTPUTS
    for number, record in enumerate(records):
        try:
            nodes.append(_read_node(record, nodes, len(records), place))
            spare_outputs -= max(0, _count_outputs(nodes[-1]) - 4)
            if spare_outputs < 0:
                raise ArgumentError(f"the graph's nodes have over {MAX_OUTPUTS:,} outputs, which is the limit")
        except MXNetError as error:
            name = f" ({record['name']!r:.80})" if isinstance(record, dict) and "name" in record else ""
            raise type(error)(f"node {number}{name}: {error}") from None
    return nodes


def _restore_draw_order(graph: dict[str, Any], nodes: Sequence[Node], heads: Sequence[Entry]) -> None:
    match _field(graph, "attrs", dict, {}).get(DRAW_ORDER):
        case None:
            pass
        case ["list_int", list(numbers)] if all(type(number) is int and 0 <= number < len(nodes) for number in numbers):
            for node in post_order([*(nodes[number].output for number in numbers), *heads]):
                node.order = clock()
        case other:
            raise ArgumentError(f"{DRAW_ORDER!r} is {other!r:.80}, but must list nodes")


def _read_graph(graph: Any, place: _Place) -> list[Entry]:
    nodes = _read_nodes(_field(graph, "nodes", list), place)
    try:
        heads = [_read_entry(triple, nodes, len(nodes)) for triple in _field(graph, "heads", list)]
    except ArgumentError as error:
        raise ArgumentError(f"heads: {error}") from None
    if not heads:
        raise ArgumentError("heads: there are none")
    _restore_draw_order(graph, nodes, heads)
    return heads


@without_collecting()
def from_json(text: str | bytes, source: str) -> list[Entry]:
    """The outputs of the graph in `text`. An error names `source`."""
    try:
        try:
            graph = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"it is not JSON, or is cut short: {error}") from None
        _field(graph, "nodes", list)
        return _read_graph(graph, _Place(_field(graph, "attrs", dict, {}).get(NUMPY_MODE) == ["int", 1], 0))
    except MXNetError as error:
        raise error.within(f"cannot load a graph from {source}") from None
