"""What a function does to Python's own state while it is traced. That happens once, so later calls would go stale.

Only counting or logging is let through, since no result depends on it.
"""

import dis
import itertools
import pickle
import random
import types
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mxsample.ndarray.base import ArrayBase
from mxsample.symbol.jit.closure import MOST_WATCHED_BYTES, PLAIN, Edge, Walk, place_of
from mxsample.symbol.jit.handles import TracingError, is_stand_in

_USES = {f"{verb}_{what}": sign for verb, sign in (("LOAD", 1), ("STORE", -1)) for what in ("DEREF", "GLOBAL", "ATTR")}
_ITEM_USES = {"BINARY_SUBSCR": 1, "BINARY_OP": 1, "STORE_SUBSCR": -1}


def _random_state(thing: Any) -> bytes | None:
    """The state of a generator that the graph does not draw from, and None for anything else."""
    if thing is random or type(thing) is random.Random:
        return pickle.dumps(thing.getstate())
    if thing is np.random or isinstance(thing, np.random.RandomState):
        return pickle.dumps(thing.get_state())
    return pickle.dumps(thing) if isinstance(thing, np.random.Generator) else None


def _contents(thing: Any) -> bytes | None:
    return thing.tobytes() if isinstance(thing, np.ndarray) and thing.nbytes <= MOST_WATCHED_BYTES else None


def _net_reads(code: types.CodeType, counts: Counter[Any]) -> None:
    """Add, for each name and each key, how much more often the code reads than sets it. `n += 1` does each once."""
    for first, second in itertools.pairwise(dis.get_instructions(code)):
        if isinstance(first.argval, types.CodeType):
            _net_reads(first.argval, counts)
        elif isinstance(first.argval, str):
            is_key = first.opname == "LOAD_CONST"
            counts[first.argval] += _ITEM_USES.get(second.opname, 0) if is_key else _USES.get(first.opname, 0)


def _assign(edge: Edge, value: Any) -> None:
    holder, key = edge.holder, edge.key
    if isinstance(key, types.CellType):
        key.cell_contents = value
    elif isinstance(holder, types.FunctionType):
        holder.__globals__[key] = value
    elif edge.source == "{}[{}]":
        holder[key] = value
    else:
        setattr(holder, edge.label, value)


def _remove(edge: Edge) -> None:
    holder, key = edge.holder, edge.key
    if isinstance(key, types.CellType):
        del key.cell_contents
    elif isinstance(holder, types.FunctionType):
        del holder.__globals__[key]
    elif edge.source == "{}[{}]":
        del holder[key]
    else:
        delattr(holder, edge.label)


class Watch:
    """Notes the state that some roots lead to, before a trace."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.before = Walk(roots)
        self.old = {place_of(edge): edge.value for edge in self.before.edges}
        self.states = [(edge, state) for edge in self.before.edges if (state := _random_state(edge.value))]
        self.contents = [(edge, contents) for edge in self.before.edges if (contents := _contents(edge.value))]

    def take_back(self, after: Walk) -> list[Edge]:
        """Put back what was there wherever the function has stored a stand-in, and return those places."""
        escapes: dict[int, Edge] = {}
        for found in after.edges:
            edge: Edge | None = found
            if is_stand_in(found.value) and self.old.get(place_of(found)) is not found.value:
                while edge is not None and id(edge.holder) not in self.before.first:  # It lies in something new.
                    edge = after.first[id(edge.holder)]
                escapes |= {id(edge): edge} if edge else {}
        for edge in reversed({place_of(edge): edge for edge in escapes.values()}.values()):
            if place_of(edge) in self.old:
                _assign(edge, self.old[place_of(edge)])
            else:
                _remove(edge)
        return list(escapes.values())

    def check(self, after: Walk, used: Sequence[Any]) -> None:
        """Refuse the effects that the graph depends on. `used` are the arrays that it takes from outside."""
        for problem in self._problems(after, used):
            raise TracingError(problem)

    def _problems(self, after: Walk, used: Sequence[Any]) -> Iterator[str]:
        if any(_random_state(edge.value) != state for edge, state in self.states):
            yield (
                "the function draws from NumPy's or Python's generator, or from a generator object, so every call "
                "would repeat those numbers: draw with mx.np.random, or pass the numbers as an argument"
            )
        for edge, contents in self.contents:
            if _contents(edge.value) != contents:
                yield f"the function changes the NumPy array {edge.label!r}, which later calls would not: use ours"

        changed = [(edge, old) for edge in after.edges if (old := self.old.get(place_of(edge))) is not edge.value]
        reads: Counter[Any] = Counter()
        for code in after.codes if changed else ():
            _net_reads(code, reads)
        is_used = {id(thing) for thing in used}
        for edge, old in changed:
            if isinstance(old, ArrayBase) and id(old) in is_used:
                yield f"the function puts another array in {edge.label!r}, which later calls would not: write x[:] = y"
            if isinstance(old, int | float) and isinstance(edge.value, PLAIN) and reads[edge.label] > 0:  # noqa: SIM102
                if old != edge.value and not isinstance(old, bool):
                    yield (
                        f"the function changes {edge.label!r} and also reads it, so later calls would use a stale "
                        "number: keep it in an array that is changed in place, or pass it as an argument"
                    )
        has_iterator = any(isinstance(e.value, Iterator) and type(e.value) is not itertools.count for e in after.edges)
        if has_iterator and "next" in after.names and not is_used.issubset(after.first):
            yield "the function takes an array from an iterator, which later calls would not: pass it as an argument"
