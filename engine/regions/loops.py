"""A whole loop as one kernel.

Often the arrays of a step are made of *lanes*, such as paths or chains, which never read each other. A thread then
takes a tile of lanes through all the steps, with its state in the cache. Any other loop is one lane.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from mxsample.engine.backend import Backend
from mxsample.engine.context import Context
from mxsample.engine.cpu.parallel import THREADING_THRESHOLD_NS
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.summation import TILE, band_of
from mxsample.engine.regions.terms import Folded, Load, Name, NumberOperand, Routine, Whole

FEW_LANES = 63
"""Up to here threads do not pay, so a cpu kernel is written for exactly this many."""
LIKELY_STEPS = 300
"""Of a loop that ends by a condition, whose limit says little."""
_LARGEST_COMMON = 16
"""The size up to which each thread computes for itself an array that has no lanes, such as a key or a counter."""
_WIDEST_GPU_LANE = 16
_ROUTINE_NS_PER_ELEMENT = 1.0


class RoutineCall(NamedTuple):
    routine: Routine
    arguments: Sequence[Name | NumberOperand]
    results: Sequence[Name]
    key: Name | None

    @property
    def reads(self) -> list[Name]:
        return [name for name in (*self.arguments, self.key) if not isinstance(name, NumberOperand | None)]


class Branch(NamedTuple):
    predicate: Name
    if_true: Sequence[Statement]
    if_false: Sequence[Statement]


class Repeat(NamedTuple):
    """A loop inside the step."""

    statements: Sequence[Statement]
    length: int
    reverse: bool
    slices: Mapping[Name, Name]
    """For each array that is another slice in each turn, the array that it is a slice of."""
    goes_on: Name | None
    """If there is one, the loop ends after the turn that leaves this false."""


Statement = Region | RoutineCall | Branch | Repeat


def _walk(statements: Sequence[Statement], turns: int = 1) -> Iterator[tuple[Statement, int]]:
    """Each statement at any depth, and how often it may run in one step."""
    for each in statements:
        yield each, turns
        if isinstance(each, Branch):
            yield from _walk([*each.if_true, *each.if_false], turns)
        elif isinstance(each, Repeat):
            yield from _walk(each.statements, turns * (min(each.length, LIKELY_STEPS) if each.goes_on else each.length))


@dataclass(eq=False)
class LoopKernel:
    """A step is the `statements`, which leave the new states in the place of the old.

    The kernel takes an array for each of `slices`, the first `states`, the `captured` arrays, a stack for each of
    `stacked`, and the final states.
    """

    statements: Sequence[Statement]
    specs: Mapping[Name, Any]
    slices: Sequence[Name]
    states: Sequence[Name]
    captured: Sequence[Name]
    stacked: Sequence[Name]
    length: int
    reverse: bool
    stops_early: bool
    """Whether it ends after the step that leaves the first state false."""
    padded: Sequence[bool]
    """For each stack, whether it must have zeros for the steps that are not made."""

    @cached_property
    def work(self) -> list[Region | RoutineCall]:
        """The statements, with those inside them in the place of branches and loops."""
        return [each for each, _ in _walk(self.statements) if isinstance(each, Region | RoutineCall)]

    @cached_property
    def inner_slices(self) -> dict[Name, Name]:
        loops = [each for each, _ in _walk(self.statements) if isinstance(each, Repeat)]
        return {name: whole for loop in loops for name, whole in loop.slices.items()}

    @cached_property
    def written(self) -> list[Name]:
        results = [self.inner_slices.get(name, name) for each in self.work for name in each.results]
        return list(dict.fromkeys([*self.states, *results]))

    @cached_property
    def step_ns(self) -> float:
        def cost(statement: Statement) -> float:
            if isinstance(statement, Branch | Repeat):
                return 0.0
            if isinstance(statement, Region):
                return statement.size * statement.cost_ns
            largest = max(self.specs[name].size for name in (*statement.reads, *statement.results))
            return _ROUTINE_NS_PER_ELEMENT * (statement.routine.work or largest)

        return 20.0 + sum(turns * (20.0 + cost(each)) for each, turns in _walk(self.statements))

    @cached_property
    def lanes(self) -> int:
        """The number of independent lanes. If it is 1, every array is a part of that lane."""
        spec = max((self.specs[name] for name in self.written), key=lambda spec: spec.size)
        is_serial = self.stops_early or any(self._joins_lanes(each) for each, _ in _walk(self.statements))
        counts = [] if is_serial or not spec.shape else dict.fromkeys([spec.size, spec.shape[0]])
        return next((count for count in counts if count > _LARGEST_COMMON and self._splits_into(count)), 1)

    def _joins_lanes(self, statement: Statement) -> bool:
        if not isinstance(statement, Repeat):
            return isinstance(statement, Branch)
        return statement.goes_on is not None or not {*self.written, *self.inner_slices}.isdisjoint(
            statement.slices.values()
        )

    def has_lanes(self, size: int) -> bool:
        return self.lanes == 1 or size > _LARGEST_COMMON

    def _splits_into(self, lanes: int) -> bool:
        own = {name for name in self.written if self.specs[name].size > _LARGEST_COMMON}
        if any(self.specs[name].size % lanes for name in own):
            return False
        for statement in self.work:
            if isinstance(statement, RoutineCall) or statement.size <= _LARGEST_COMMON:
                if not own.isdisjoint([*statement.reads, *statement.results]):
                    return False
            elif statement.size % lanes or not all(self._stays_in_lane(statement, lanes, own)):
                return False
        return True

    def _stays_in_lane(self, region: Region, lanes: int, own: set[Name]) -> Iterator[bool]:
        for name, fold in region.folds.items():
            yield (name in own and fold.blocks.outer % lanes == 0) or self._is_total_of_lanes(name, fold, lanes)
        for term in region.terms:
            if isinstance(term, Whole) and term.array in own:
                yield term.rows % lanes == 0
            elif isinstance(term, Load) and term.array in own:
                *inner, (length, stride) = term.addressing.axes
                width, reaches = self.specs[term.array].size // lanes, [(n - 1) * step for n, step in inner]
                reaches.append((length // lanes - 1) * stride)
                least = term.addressing.offset + sum(min(reach, 0) for reach in reaches)
                most = term.addressing.offset + sum(max(reach, 0) for reach in reaches)
                yield length % lanes == 0 and length // lanes * stride == width and 0 <= least <= most < width

    def _is_total_of_lanes(self, name: Name, fold: Folded, lanes: int) -> bool:
        """Whether it folds all the lanes into an output that no step reads. Threads then keep the totals of bands."""
        is_read = any(name in statement.reads for statement in self.work)
        return fold.blocks == (1, lanes, 1) and lanes > TILE and name in self.stacked and not is_read

    def folds_the_lanes(self, statement: Statement) -> bool:
        blocks = statement.blocks if isinstance(statement, Region) else None
        return self.lanes > 1 and blocks == (1, self.lanes, 1)

    @property
    def lane_multiple(self) -> int:
        """Tiles of lanes start at multiples of this, so that threads share neither a cache line nor a band."""
        folds = [each.blocks for each in self.statements if isinstance(each, Region) and self.folds_the_lanes(each)]
        return band_of(folds[0]) if folds and folds[0] else 32

    def pays(self, ctx: Context) -> bool:
        if ctx.device_type != "gpu":  # One lane has one thread, whereas the kernels of a long step have them all.
            return self.lanes > FEW_LANES or self.step_ns < THREADING_THRESHOLD_NS
        regions = [each for each in self.statements if isinstance(each, Region) and not self.folds_the_lanes(each)]
        widest = max((region.size for region in regions), default=0) // self.lanes
        return len(regions) == len(self.statements) and widest <= _WIDEST_GPU_LANE and not self.stops_early

    def compile(self, backend: Backend) -> Callable[..., Any]:
        """The kernel, which returns true to refuse."""
        if backend.ctx.device_type == "gpu":
            from mxsample.engine.regions.gpu_loops import loop_kernel as on_gpu

            return on_gpu(self, backend)
        from mxsample.engine.regions.cpu_loops import loop_kernel

        return loop_kernel(self, backend)

    def arguments(self) -> dict[str, Name]:
        """What a kernel's source calls each of its arrays, and the array of a step whose dtype it has."""
        kinds = {"data": self.slices, "first": self.states, "captured": self.captured}
        kinds |= {"stack": self.stacked, "final": self.states}
        return {f"{kind}{place}": name for kind, names in kinds.items() for place, name in enumerate(names)}
