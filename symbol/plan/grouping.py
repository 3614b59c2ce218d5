"""Sorting the nodes of a typed graph into groups, each of which can be one region."""

import dataclasses
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT16
from mxsample.engine.errors import MXNetError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.params import ARRAY
from mxsample.engine.prepare import Call, values_of
from mxsample.engine.regions.kernels import size_of
from mxsample.engine.regions.region import Region, count_buffers, is_in_order
from mxsample.engine.regions.terms import (
    ArrayOperand,
    Blocks,
    Checked,
    Folded,
    Load,
    NumberOperand,
    Term,
    Whole,
    in_order,
)
from mxsample.engine.resources import ONE_KEY, keying_of
from mxsample.symbol.plan.graphs import Renaming, nodes_of, outputs_of

_MOST_MEMBERS, _MOST_BUFFERS = 96, 64
"""The time to compile a kernel grows faster than its length, and a thread's stack may have only a megabyte."""


def terms_of(node: Node, owners: Renaming) -> Sequence[Term] | None:
    """A term for each output of a node, in which an array is named by the entry that owns its memory."""
    op, specs = node.op, [entry.spec for entry in node.inputs]
    if op is None or op.formula is None or op.mutates or not all(spec.size for spec in (*specs, *node.specs)):
        return None
    keyed = op.is_keyed(node.params)
    arrays = [ArrayOperand(owners[entry], entry.spec, node.specs[0].shape) for entry in node.inputs]
    values = values_of(op, node.params)
    count = len(arrays) - keyed - sum(value is ARRAY for value in values)
    rest = iter(arrays[count:])
    operands = [*arrays[:count], *(next(rest) if value is ARRAY else NumberOperand(value) for value in values), *rest]
    call = Call(
        op, node.params, tuple(specs[: len(specs) - keyed]), tuple(node.specs), (), backend_of(node.specs[0].ctx)
    )
    try:
        if (
            op.is_random
            and op.requested_resources(node.params)
            and (not keyed or keying_of(specs[-1], call.output) != ONE_KEY)
        ):
            return None
        terms = op.formula(call, *operands)
    except (MXNetError, OverflowError):  # The node's own kernel will say what is wrong.
        return None
    for term in in_order(terms or ()):
        if isinstance(term, Checked):
            term.explain = _located(term.explain, op.name, node.name)
    return terms


def _located(explain: Callable[..., MXNetError], operator: str, node: str | None) -> Callable[..., MXNetError]:
    return lambda *details: explain(*details).within(operator, node)


def expanded(nodes: Sequence[Node], outputs: Sequence[Entry]) -> tuple[Sequence[Node], Sequence[Entry]]:
    """The nodes and outputs of a graph in which each operator that has an expansion is replaced by it."""
    if not any(node.op and node.op.expansion for node in nodes):
        return nodes, outputs
    new = Renaming()
    for node in nodes:
        copy = new.copy_node(node)
        if node.op and node.op.expansion and all(entry.spec.size for entry in node.inputs):
            new[node.output] = (node.op.expansion(copy) or copy.output).reshape(copy.output.shape)
    return nodes_of(new.all(outputs)), new.all(outputs)


class Member(NamedTuple):
    """One output of a node that has a formula."""

    entry: Entry
    term: Term
    size: int

    @property
    def can_be_inner(self) -> bool:
        return not isinstance(self.term, Folded) and self.entry.dtype != FLOAT16

    def reads(self, owners: Renaming) -> Iterator[tuple[Entry, bool]]:
        """Each input, and whether element i needs only element i of it."""
        leaves = [term for term in in_order([self.term]) if isinstance(term, Load | Whole)]
        for entry in owners.all(self.entry.node.inputs):
            loads = [term for term in leaves if term.array == entry]
            in_step = all(is_in_order(term) for term in loads)
            yield entry, in_step and entry.spec.size == self.size


@dataclass(eq=False)
class Group:
    """Members that range over the same number of elements, the latest first. It runs at the `position` of that one."""

    size: int
    position: int
    members: list[Member] = field(default_factory=list)
    stored: list[Entry] = field(default_factory=list)
    blocks: Blocks | None = None
    buffers: int = 0

    def admits(self, member: Member) -> bool:
        blocks = member.term.blocks if isinstance(member.term, Folded) else None
        agrees = blocks is None or self.blocks in (None, blocks)
        has_room = len(self.members) < _MOST_MEMBERS and self.buffers < _MOST_BUFFERS
        return agrees and has_room and member.size == self.size

    def add(self, member: Member, is_stored: bool) -> None:
        self.members.append(member)
        self.buffers += count_buffers(in_order([member.term]))
        self.stored += [member.entry] * is_stored
        if isinstance(member.term, Folded):
            self.blocks = member.term.blocks

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(member.entry.node for member in reversed(self.members)))

    def region(self) -> Region:
        terms = {member.entry: member.term for member in reversed(self.members)}
        inner = {member.entry: member.term for member in reversed(self.members) if member.can_be_inner}
        return Region(self.size, {entry: terms[entry] for entry in self.stored}, inner)


@dataclass
class _Readers:
    """What is known of the readers of an entry: the earliest position at which one runs, and its group."""

    position: int
    group: Group | None
    """None unless the entry could be computed in that group."""
    are_many: bool = False
    """Whether it is also read elsewhere."""


def grouped(
    nodes: Sequence[Node], kept: Collection[Entry], owners: Renaming, excluded: Container[Node] = ()
) -> list[Group | Node]:
    """The groups and the other nodes in an order in which they can run. Views are left out.

    Going backwards, a node joins the group of its first reader if it can, or else any that runs before that reader.
    """
    readers = {owners[entry]: _Readers(len(nodes), None) for entry in kept}
    latest: dict[int, Group] = {}
    items: list[Group | Node] = []

    def note(entry: Entry, position: int, group: Group | None) -> None:
        known = readers.setdefault(entry, _Readers(position, group))
        if (known.position, known.group) != (position, group):
            earlier = _Readers(position, group) if position < known.position else known
            readers[entry] = dataclasses.replace(earlier, are_many=True)
            if position == known.position:
                readers[entry].group = None

    for position, node in reversed(list(enumerate(nodes))):
        if node.output in owners:
            continue
        terms = None if node in excluded else terms_of(node, owners)
        if terms is None:
            items.append(node)
            for entry in node.inputs:
                note(owners[entry], position, None)
            continue
        outputs = list(zip(outputs_of(node), terms, strict=True))
        for entry, term in [pair for pair in outputs if pair[0] in readers] or outputs[:1]:
            member, first = Member(entry, term, size_of([term], entry.spec)), readers.get(entry)
            first = first or _Readers(len(nodes), None)
            group = first.group if member.can_be_inner else None
            if group is None or not group.admits(member):
                group = latest.get(member.size)
                if group is None or group.position >= first.position or not group.admits(member):
                    group = latest[member.size] = Group(member.size, position)
                    items.append(group)
            group.add(member, is_stored=first.are_many or first.group is not group or not member.can_be_inner)
            for source, in_step in member.reads(owners):
                note(source, group.position, group if in_step else None)
    return items[::-1]
