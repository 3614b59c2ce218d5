"""A region: what one kernel computes for each of a range of elements, and where it puts the results."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.summation import TILE
from mxsample.engine.regions.terms import (
    Apply,
    Blocks,
    Checked,
    Folded,
    Load,
    Name,
    Place,
    Term,
    Tiled,
    Whole,
    in_order,
)

_LOAD_NS, _SOURCE_NS, _FUNCTION_NS = 0.08, 0.02, 0.3


def is_in_order(term: Term) -> bool:
    """Whether element i is element i of an array."""
    return isinstance(term, Load) and term.addressing.is_contiguous and not term.addressing.offset


def count_buffers(terms: Sequence[Term]) -> int:
    """Roughly how many tiles of the stack a cpu kernel needs for them. Each takes up to 8 KiB."""
    places = [term.addressing for term in terms if isinstance(term, Load | Place)]
    own = sum(isinstance(term, Tiled | Folded) for term in terms)
    return 2 * own + sum(1 + (each.period <= TILE) for each in places if not (each.is_contiguous or each.is_uniform))


@dataclass(eq=False)
class Region:
    size: int
    results: Mapping[Any, Term]
    """The term of each array that the kernel writes. Those that are `Folded` all fold the same blocks."""
    inner: Mapping[Any, Term] = field(default_factory=dict)
    """The terms that stand for arrays which its operators pass to each other, and so need not load."""
    is_last_fold: bool = False
    """Whether it folds the totals of another region, and so must not be cut into bands again."""

    _first_of: dict[Hashable, Term] = field(default_factory=dict, init=False)

    def resolve(self, term: Term) -> Term:
        while isinstance(term, Load) and term.array in self.inner:
            term = self.inner[term.array]
        if isinstance(term, Tiled) and term.identity is not None:
            return self._first_of.setdefault(term.identity, term)
        return term

    def arguments_of(self, term: Term) -> Sequence[Term]:
        return [self.resolve(argument) for argument in term.arguments]

    @cached_property
    def terms(self) -> list[Term]:
        """Inner terms are included even if nothing uses them, since they may refuse."""
        return in_order(map(self.resolve, (*self.inner.values(), *self.results.values())), self.arguments_of)

    @cached_property
    def varying(self) -> set[Term]:
        """The terms that differ from element to element."""
        found: set[Term] = set()
        for term in self.terms:
            moves = isinstance(term, Load | Place) and not term.addressing.is_uniform
            if moves or isinstance(term, Tiled | Folded) or not found.isdisjoint(self.arguments_of(term)):
                found.add(term)
        return found

    @cached_property
    def reads(self) -> list[Name]:
        return list(dict.fromkeys(term.array for term in self.terms if isinstance(term, Load | Whole)))

    @cached_property
    def folds(self) -> dict[Name, Folded]:
        return {name: term for name, term in self.results.items() if isinstance(term, Folded)}

    @cached_property
    def stores(self) -> dict[Name, Term]:
        return {name: self.resolve(term) for name, term in self.results.items() if name not in self.folds}

    @property
    def blocks(self) -> Blocks | None:
        return next((fold.blocks for fold in self.folds.values()), None)

    @property
    def checks(self) -> list[Checked]:
        return [term for term in self.terms if isinstance(term, Checked)]

    @cached_property
    def cost_ns(self) -> float:
        """Roughly, of one element on a cpu."""

        def cost(term: Term) -> float:
            if isinstance(term, Apply):
                return _SOURCE_NS if isinstance(term.function, str) else _FUNCTION_NS
            return term.cost_ns if isinstance(term, Tiled) else _LOAD_NS

        return sum(map(cost, self.varying)) + _LOAD_NS * len(self.results)

    def in_bands(self, bands: int, repeats: int = 1) -> tuple[Region, Region]:
        """Two regions for a long fold. The first writes the total of each band, to arrays named by `totals_name`.

        The second folds the totals that so many runs of the first have written one after another.
        """
        assert self.blocks is not None
        blocks = Blocks(self.blocks.outer * repeats, bands, self.blocks.inner)
        size = blocks.outer * bands * blocks.inner
        first: dict[Name, Term] = dict(self.stores)
        second: dict[Name, Term] = {}
        for name, fold in self.folds.items():
            first[totals_name(name)] = dataclasses.replace(fold, finish="{0}")
            totals = Load(totals_name(name), strided([size], [1]), fold.dtype)
            second[name] = dataclasses.replace(fold, arguments=[totals], blocks=blocks)
        return Region(self.size, first, self.inner), Region(size, second, is_last_fold=True)


def totals_name(name: Name) -> Name:
    return "totals", name
