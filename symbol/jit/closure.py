"""What a function closes over, and how a later call checks that its graph still holds.

Tracing shows which arrays a function uses, but not how it got them. A walk from the function through its cells, its
globals and their containers and attributes finds the way to each. Every call then goes those ways again, so it sees an
array that has been replaced, and it traces anew if a number, a flag or a function along them has changed.
"""

import collections
import copy
import functools
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.kernels.codegen import constant_in, generate_function, listed
from mxsample.ndarray.base import ArrayBase

_MOST_ITEMS = 4096
"""A longer container is not entered. An array in it is still read afresh, but another in its place is not seen."""
_MOST_EDGES = 1 << 17
_MOST_WATCHED_ITEMS = 32
MOST_WATCHED_BYTES = 1 << 16
_LIBRARIES = frozenset({*sys.stdlib_module_names, "cupy", "jax", "numba", "numpy", "pandas", "scipy", "torch"})
_CONTAINERS = (list, tuple, dict, collections.deque)
PLAIN = (int, float, complex, str, bytes, np.generic)


class Edge(NamedTuple):
    """One way from `holder` to `value`: `source` is Python with a place for the holder and one for `key`."""

    holder: Any
    source: str
    key: Any
    value: Any
    label: Any


def _package_of(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    return str(name).partition(".")[0]


def _is_users(thing: Any) -> bool:
    return _package_of(thing) not in _LIBRARIES and _package_of(thing) != "mxsample"


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        yield from _names_in(constant) if isinstance(constant, types.CodeType) else [constant] * (type(constant) is str)


def _is_flat(thing: Any) -> bool:
    """Whether it is a long list of numbers or strings, which is watched as a whole."""
    is_long = type(thing) in (list, tuple) and _MOST_WATCHED_ITEMS < len(thing) <= _MOST_ITEMS
    return is_long and {int, float, bool, str}.issuperset(map(type, thing))


class Walk:
    """The edges that lead on from some roots, breadth first."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.roots = list(roots)
        self.names: set[str] = set()
        """Every name and string in the user's code. An attribute or a key among them may be one that it reads."""
        self.codes: set[types.CodeType] = set()
        self.edges: list[Edge] = []
        self.first: dict[int, Edge | None] = {id(root): None for root in roots}
        self.lengths: dict[int, int] = {}
        namespaces: list[tuple[Any, set[str]]] = []
        pending = self.roots.copy()
        while pending:
            for thing in pending:
                namespaces += [(thing, set())] * isinstance(thing, types.ModuleType | type)
                pending += self._add(self._edges_from(thing))
            pending = [found for thing, done in namespaces for found in self._add(self._members(thing, done))]

    def _add(self, edges: Iterable[Edge]) -> list[Any]:
        new = []
        for edge in edges if len(self.edges) < _MOST_EDGES else ():
            self.edges.append(edge)
            if not isinstance(edge.value, PLAIN) and self.first.setdefault(id(edge.value), edge) is edge:
                new.append(edge.value)
        return new

    def _members(self, namespace: Any, done: set[str]) -> Iterator[Edge]:
        """A module or a class is entered only by the names in the code, of which the walk keeps finding more."""
        members = vars(namespace)
        if _is_users(namespace):
            names = (
                self.names | {"__call__", "forward", "hybrid_forward"} if isinstance(namespace, type) else self.names
            )
        else:
            names = self.names & {"random"} if namespace is np else set()
        for name in sorted(names.intersection(members) - done):
            done.add(name)
            yield Edge(namespace, "{}.__dict__[{}]", name, members[name], name)

    def _edges_from(self, thing: Any) -> Iterator[Edge]:
        if isinstance(thing, types.FunctionType):
            yield from self._edges_from_function(thing)
        elif isinstance(thing, _CONTAINERS):
            self.lengths[id(thing)] = len(thing)
            if len(thing) <= _MOST_ITEMS and not _is_flat(thing):
                items = list(thing.items() if isinstance(thing, dict) else enumerate(thing))
                yield from (Edge(thing, "{}[{}]", key, value, key) for key, value in items)
        elif isinstance(thing, set):
            self.lengths[id(thing)] = len(thing)
        elif isinstance(thing, type):
            yield from (Edge(thing, "", None, base, None) for base in thing.__bases__ if _is_users(base))
        elif not isinstance(thing, types.ModuleType | ArrayBase):
            yield from self._edges_from_object(thing)

    def _edges_from_function(self, function: types.FunctionType) -> Iterator[Edge]:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                yield Edge(function, "{1}.cell_contents", cell, cell.cell_contents, name)
            except ValueError:  # It is still empty.
                continue
        for name in ("__defaults__", "__kwdefaults__"):
            if defaults := getattr(function, name):
                yield Edge(function, f"{{}}.{name}", None, defaults, "default")
        if _is_users(function):
            names = dict.fromkeys(_names_in(code))
            self.names.update(names)
            self.codes.add(code)
            for name in names.keys() & function.__globals__.keys():
                yield Edge(function, "{}.__globals__[{}]", name, function.__globals__[name], name)

    def _edges_from_object(self, thing: Any) -> Iterator[Edge]:
        kind = type(thing)
        parts = _PARTS.get(kind, ("__wrapped__",) if hasattr(kind, "_wraps_a_function") else ())
        for name in parts:
            yield Edge(thing, f"{{}}.{name}", None, getattr(thing, name), None)
        is_engines = kind.__module__.startswith(("mxsample.engine", "mxsample.symbol", "mxsample.ops"))
        if parts or is_engines or (_package_of(kind) in _LIBRARIES and kind is not types.SimpleNamespace):
            return
        yield Edge(thing, "", None, kind, None)
        for name, value in list(getattr(thing, "__dict__", {}).items()):
            yield Edge(thing, "{}.__dict__[{}]", name, value, name)
        for name, slot in [item for base in kind.__mro__ for item in vars(base).items()]:
            if isinstance(slot, types.MemberDescriptorType) and not name.startswith("__") and hasattr(thing, name):
                yield Edge(thing, "{1}.__get__({0})", slot, slot.__get__(thing), name)


_PARTS: dict[type, tuple[str, ...]] = {
    types.MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
}


def place_of(edge: Edge) -> tuple[Any, ...]:
    return id(edge.holder), edge.source, id(edge.key) if isinstance(edge.key, types.CellType) else edge.key


def _watched(before: Walk, after: Walk, used: Sequence[Any]) -> list[Edge]:
    """The edges for each call to follow: those to `used`, and those that the function may read but did not change."""
    old = {place_of(edge): edge.value for edge in before.edges}
    steady = {id(root) for root in after.roots}
    chosen = set()
    for number, edge in enumerate(after.edges):
        holder = edge.holder
        if isinstance(holder, _CONTAINERS):
            is_read = len(holder) <= _MOST_WATCHED_ITEMS or (isinstance(edge.key, str) and edge.key in after.names)
            is_read &= before.lengths.get(id(holder)) == len(holder)
        elif isinstance(holder, types.FunctionType):
            is_read = _is_users(holder) or not isinstance(edge.value, _CONTAINERS)
        else:
            is_read = edge.label is None or edge.label in after.names or isinstance(holder, type)
        if is_read and id(holder) in steady and old.get(place_of(edge), old) is edge.value:
            chosen.add(number)
            steady.add(id(edge.value))

    into: dict[int, list[int]] = {}
    for number, edge in enumerate(after.edges):
        into.setdefault(id(edge.value), []).append(number)
    pending = [id(thing) for thing in used]
    while pending:  # Every way to an array counts, since any might be the one that the function takes.
        for number in into.pop(pending.pop(), ()):
            chosen.add(number)
            pending.append(id(after.edges[number].holder))
    return [after.edges[number] for number in sorted(chosen)]


def reader(before: Walk, after: Walk, used: Sequence[Any]) -> Callable[[], list[Any] | None]:
    """A function that gives what now stands in the place of each of `used`, or None if the graph no longer holds.

    The walks are from before and after the trace.
    """
    scope: dict[str, Any] = {}
    constant = functools.partial(constant_in, scope)
    lines: list[str] = []
    is_used = {id(thing) for thing in used}
    names = {id(root): constant(root) for root in after.roots}
    waiting = _watched(before, after, used)
    while edges := [edge for edge in waiting if id(edge.holder) in names]:
        waiting = [edge for edge in waiting if id(edge.holder) not in names]
        for edge in edges:
            value, name = edge.value, f"v{len(lines)}"
            if not edge.source or isinstance(value, types.ModuleType):  # An object keeps its class.
                names.setdefault(id(value), constant(value))
                continue
            lines.append(f"{name} = {edge.source.format(names[id(edge.holder)], constant(edge.key))}")
            if id(value) in is_used and id(value) in names:
                test = f"{name} is not {names[id(value)]}"
            elif isinstance(value, ArrayBase):
                test = f"{name}._spec is not {constant(value._spec)} or {name}.__class__ is not {constant(type(value))}"
            elif id(value) in is_used:
                test = f"{name}.__class__ is not {constant(type(value))}"
            elif isinstance(value, np.ndarray) and value.nbytes <= MOST_WATCHED_BYTES:
                test = f"{name} is not {constant(value)} or {name}.tobytes() != {constant(value.tobytes())}"
            elif isinstance(value, set) or _is_flat(value):
                test = (
                    f"{name} != {constant(copy.copy(value))}"
                    if before.lengths.get(id(value)) == len(value)
                    else "False"
                )
            elif isinstance(value, PLAIN):
                same = constant(value)
                test = f"{name} is not {same} and ({name}.__class__ is not {same}.__class__ or {name} != {same})"
            elif type(value) in _CONTAINERS and id(value) not in names and len(value) <= _MOST_WATCHED_ITEMS:
                is_steady = before.lengths.get(id(value), len(value)) == len(value)
                test = (
                    f"{name}.__class__ is not {constant(type(value))}" + f" or len({name}) != {len(value)}" * is_steady
                )
            else:
                test = f"{name} is not {names.get(id(value)) or constant(value)}"
            lines.append(f"if {test}: return None")
            names.setdefault(id(value), name)
    found = listed(names.get(id(thing)) or constant(thing) for thing in used)
    body = ["try:", *(f"    {line}" for line in lines), f"    return [{found}]"]
    return generate_function(
        "read_closure", [], [*body, "except (LookupError, AttributeError, TypeError, ValueError): pass"], scope
    )
