"""Shape and type inference over a whole graph, forwards and backwards."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from heapq import heapify, heappop, heappush
from typing import Any

from mxsample.engine.context import Context
from mxsample.engine.dtypes import DTYPE_OF_CODE, FLOAT32, UINT32, DType
from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.engine.inference import PartialShape, is_known, merge_shapes
from mxsample.engine.params import INTEGER, OPTIONAL_INTEGER_TUPLE, Param
from mxsample.engine.prepare import MAX_DIMENSIONS, in_mode, infer_shapes, infer_types, result_spec
from mxsample.engine.spec import Spec

Facts = dict[Node, list[Any]]
"""What is known of the shape, or of the dtype, of each output of each node."""

KEY_SHAPE = (2,)
_DECLARED_DTYPE = Param("__dtype__", INTEGER.where(DTYPE_OF_CODE.__contains__, "the code of a supported dtype"), None)


def parse_shape(name: str, value: Any, zero_is_unknown: bool) -> PartialShape:
    """A shape from MXNet's spelling, in which -1, or outside NumPy mode 0 and (), stand for what is unknown."""
    shape = Param(f"the shape of {name}", OPTIONAL_INTEGER_TUPLE, None).parse(value)
    if shape is None or (zero_is_unknown and not shape):
        return None
    if any(size is not None and size < -1 for size in shape) or len(shape) > MAX_DIMENSIONS:
        raise ArgumentError(f"the shape of {name} is {shape!r:.200}, which is negative or has too many dimensions")
    return tuple(None if size == -1 or (zero_is_unknown and size == 0) else size for size in shape)


def declared_shape(variable: Node, zero_is_unknown: bool) -> PartialShape:
    text = (variable.attrs or {}).get("__shape__")
    zero_is_unknown = getattr(variable.params, "zero_is_unknown", zero_is_unknown)
    return None if text is None else parse_shape(str(variable.name), text, zero_is_unknown)


def declared_dtype(variable: Node) -> DType | None:
    text = (variable.attrs or {}).get("__dtype__", "-1")
    try:
        return None if text == "-1" else DTYPE_OF_CODE.get(_DECLARED_DTYPE.parse(text))
    except MXNetError as error:
        raise error.within(f"variable {variable.name!r}") from None


def _nothing_known(nodes: Iterable[Node], variables: Mapping[Node, Any]) -> Facts:
    return {node: [None] * node.op.count_outputs(node.params) if node.op else [variables.get(node)] for node in nodes}


def _key_variables(nodes: Iterable[Node]) -> list[Node]:
    keys = [node.inputs[-1].node for node in nodes if node.op and node.op.is_keyed(node.params)]
    return [node for node in keys if node.op is None]


class _Rule:
    """`infer_shapes` or `infer_types` for one graph. Like nodes share their parameters, and so the work."""

    def __init__(self, infer: Callable[..., Any], facts: Facts, is_train: bool) -> None:
        self.infer, self.facts, self.is_train = infer, facts, is_train
        self.conclusions: dict[tuple[Any, ...], list[tuple[int, Any]]] = {}

    def news(self, node: Node) -> list[tuple[Entry, Any]]:
        """The inputs and outputs of which the node concludes more than is known, with its conclusions."""
        op, facts, count = node.op, self.facts, len(node.inputs)
        assert op is not None
        known = [facts[source][slot] for source, slot in node.inputs] + facts[node]
        key = (op, id(node.params), *known)
        changes = self.conclusions.get(key)
        if changes is None:
            try:
                inputs, outputs = self.infer(op, in_mode(op, node.params, self.is_train), known[:count], known[count:])
            except MXNetError as error:
                raise error.within(op.name, node.name) from None
            pairs = enumerate(zip(known, (*inputs, *outputs), strict=True))
            changes = self.conclusions[key] = [
                (place, new) for place, (old, new) in pairs if new is not None and (old is None or new != old)
            ]
        return [(node.inputs[place] if place < count else Entry(node, place - count), new) for place, new in changes]


class _Worklist:
    """Visits nodes until none learns anything, in sweeps that alternate in direction.

    A fact travels any distance along a sweep, and a node is visited again only if something next to it changed.
    """

    def __init__(self, nodes: Sequence[Node], visit: Callable[[Node], Iterable[Entry]]) -> None:
        self.nodes, self.visit = nodes, visit

    @functools.cached_property
    def position(self) -> dict[Node, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @functools.cached_property
    def users(self) -> dict[Entry, list[Node]]:
        users: dict[Entry, list[Node]] = {}
        for node in self.nodes:
            for entry in node.inputs:
                users.setdefault(entry, []).append(node)
        return users

    def settle_all(self) -> None:
        """The first sweep needs no bookkeeping, and is the only one unless a node tells something of an input."""
        taught = {entry for node in self.nodes if node.op for entry in self.visit(node) if entry.node is not node}
        self.settle(node for entry in taught for node in self.neighbours(entry))

    def settle(self, start: Iterable[Node]) -> None:
        waiting = {self.position[node] for node in start if node.op}
        direction = -1
        while waiting:
            sweep = [direction * position for position in waiting]
            heapify(sweep)
            while sweep:
                now = heappop(sweep)
                node = self.nodes[abs(now)]
                waiting.remove(abs(now))
                for entry in self.visit(node):
                    for neighbour in self.neighbours(entry, node):
                        position = self.position[neighbour]
                        if position not in waiting:
                            waiting.add(position)
                            if direction * position > now:
                                heappush(sweep, direction * position)
            direction = -direction

    def neighbours(self, entry: Entry, teacher: Node | None = None) -> list[Node]:
        users = self.users.get(entry, [])
        return users if entry.node.op is None or entry.node is teacher else [entry.node, *users]


def _has_open_shape(node: Node) -> bool:
    """Whether it is like `zeros((0, 3))`, whose 0 in MXNet asks a neighbour for the size."""
    shape = getattr(node.params, "shape", None)
    if node.op is None or not isinstance(shape, tuple) or (shape and 0 not in shape):
        return False
    return len(node.inputs) == node.op.is_keyed(node.params) and node.op.count_outputs(node.params) == 1


def infer_graph_shapes(
    nodes: Sequence[Node],
    variables: Mapping[Node, PartialShape],
    last_resorts: Mapping[Node, PartialShape] | None = None,
    is_train: bool = False,
) -> Facts:
    """All that follows from the shapes of some variables. `nodes` has each node after its inputs.

    A variable that nothing else determines takes its shape in `last_resorts`. Once no variable is left to determine
    an open shape, its 0 means 0.
    """
    facts = _nothing_known(nodes, variables)
    open_shapes = {node: node.params.shape for node in nodes if _has_open_shape(node)}
    for node, shape in open_shapes.items():
        facts[node][0] = tuple(size or None for size in shape) or None

    rule = _Rule(infer_shapes, facts, is_train)

    def visit(node: Node) -> Iterable[Entry]:
        assert node.op is not None
        for entry, shape in () if node in open_shapes else rule.news(node):
            try:  # An entry that is two of the inputs may be told two things.
                facts[entry.node][entry.slot] = merge_shapes(facts[entry.node][entry.slot], shape)
            except MXNetError as error:
                raise error.within(node.op.name, node.name) from None
            yield entry

    def fall_back(shapes: Mapping[Node, PartialShape]) -> None:
        for node, shape in shapes.items():
            known = facts[node][0]
            if not is_known(known) and _agree(known, shape):
                facts[node][0] = merge_shapes(known, shape)
                worklist.settle(worklist.neighbours(node.output))

    worklist = _Worklist(nodes, visit)
    worklist.settle_all()
    fall_back({**dict.fromkeys(_key_variables(nodes), KEY_SHAPE), **(last_resorts or {})})
    if all(is_known(facts[node][0]) for node in nodes if node.op is None):
        fall_back(open_shapes)
    return facts


def _agree(first: PartialShape, second: PartialShape) -> bool:
    try:
        merge_shapes(first, second)
    except ArgumentError:
        return False
    return True


def _forward_dtypes(nodes: Sequence[Node], variables: Mapping[Node, DType | None], is_train: bool = False) -> Facts:
    facts = _nothing_known(nodes, variables)
    rule = _Rule(infer_types, facts, is_train)
    for node in nodes:
        for (source, slot), dtype in rule.news(node) if node.op else ():
            if source is node:
                facts[node][slot] = dtype
    return facts


def infer_graph_dtypes(nodes: Sequence[Node], variables: Mapping[Node, DType | None], complete: bool = False) -> Facts:
    """All that follows from the dtypes of some variables. With `complete`, the variables left over are float32.

    Operands are promoted, so what a node concludes about an input is only a proposal. The proposals settle the
    variables, and a last pass forwards gives the dtypes that a run would have, or its error.
    """
    facts = _nothing_known(nodes, variables)
    for key in _key_variables(nodes):
        facts[key][0] = UINT32 if facts[key][0] is None else facts[key][0]

    rule = _Rule(infer_types, facts, False)

    def propose(node: Node) -> Iterable[Entry]:
        try:
            proposals = rule.news(node)
        except MXNetError:
            return
        for entry, dtype in proposals:
            if facts[entry.node][entry.slot] is None:
                facts[entry.node][entry.slot] = dtype
                yield entry

    if any(facts[node][0] is None for node in nodes if node.op is None):
        _Worklist(nodes, propose).settle_all()
    settled = {node: FLOAT32 if complete and facts[node][0] is None else facts[node][0] for node in variables}
    return _forward_dtypes(nodes, settled)


def infer_node_specs(
    entries: Sequence[Entry], specs_of_variables: Mapping[Node, Spec], ctx: Context, is_train: bool = False
) -> dict[Node, tuple[Spec, ...]]:
    """The specs of every output of every node, each node after its inputs, given those of all the variables."""
    nodes = post_order(entries)
    shapes = infer_graph_shapes(nodes, {node: spec.shape for node, spec in specs_of_variables.items()}, None, is_train)
    dtypes = _forward_dtypes(nodes, {node: spec.dtype for node, spec in specs_of_variables.items()}, is_train)
    specs = {}
    for node in nodes:
        try:
            specs[node] = tuple(result_spec(*known, ctx) for known in zip(shapes[node], dtypes[node], strict=True))
        except ArgumentError as error:
            raise error.within(node.op.name if node.op else "variable", node.name) from None
    return specs
