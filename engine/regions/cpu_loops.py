"""A loop's kernel for the cpu. Importing this module imports Numba."""

import functools
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from mxsample.engine.backend import Backend
from mxsample.engine.cpu.parallel import get_num_threads, in_parts
from mxsample.engine.dtypes import INT64, UINT8, UINT64
from mxsample.engine.kernels.codegen import indented
from mxsample.engine.kernels.language import BufferOf, device, rebind
from mxsample.engine.regions.cpu import CpuSource, bands_of, region_kernel, region_lines, units_of
from mxsample.engine.regions.loops import FEW_LANES, Branch, LoopKernel, Repeat, RoutineCall, Statement
from mxsample.engine.regions.region import Region, totals_name
from mxsample.engine.regions.summation import TILE
from mxsample.engine.regions.terms import Name, NumberOperand
from mxsample.engine.resources import Layout, aligned_bytes

_LONGEST_CALL_NS = 20_000_000  # Ctrl-C is noticed between calls of the kernel.


@functools.cache
def _as_device_function(kernel: Any) -> Any:
    return device(rebind(kernel, lambda value: value))


class _Writer:
    """The kernel takes the lanes from `start` to `stop` through `steps` steps, from `first_step` on."""

    def __init__(self, loop: LoopKernel) -> None:
        self.loop, self.is_split = loop, loop.lanes > FEW_LANES
        self.source = source = CpuSource({}, 8 if self.is_split else TILE)
        source.is_in_loop = True
        self.types: dict[str, Any] = {"first_step": INT64, "steps": INT64, "tile": INT64, "memory": BufferOf(UINT8)}
        self.types |= {argument: BufferOf(loop.specs[name].dtype) for argument, name in loop.arguments().items()}
        self.nbytes = 0
        self.constants: list[np.ndarray] = []
        """The arrays that the kernel takes after the loop's own, and before the `totals`."""
        self.totals: list[Region] = []
        """The regions that fold all the lanes. The kernel leaves the total of each band at each step."""

        self.each_step: list[str] = []
        for kind, names in (("data", loop.slices), ("stack", loop.stacked)):
            for place, name in enumerate(names):
                self._slice(name, f"{kind}{place}", loop.specs[name].size)
        source.names |= {name: f"captured{place}" for place, name in enumerate(loop.captured)}
        for name in loop.written:
            if name not in source.names:
                spec = loop.specs[name]
                source.names[name] = self._memory(spec.size, spec.dtype, self._is_shared(spec.size))
        lines = self._statements(loop.statements)
        self.each_step += lines

    def _statements(self, statements: Sequence[Statement]) -> list[str]:
        lines, names = [], self.source.names
        for each in statements:
            if isinstance(each, Branch):
                lines += [f"if {names[each.predicate]}[0]:", *indented(self._statements(each.if_true))]
                lines += ["else:", *indented(self._statements(each.if_false))]
            elif isinstance(each, Repeat):
                lines += self._repeat(each)
            else:
                lines += self._region(each) if isinstance(each, Region) else self._call(each)
        return lines

    def _repeat(self, loop: Repeat) -> list[str]:
        source, turn, length, body = self.source, self.source.fresh("turn"), self.source.number(loop.length), []
        place = f"({length} - 1 - {turn})" if loop.reverse else turn
        for name, whole in loop.slices.items():
            source.names[name] = source.fresh("slice")
            body.append(
                f"{source.names[name]} = {source.names[whole]} + {place} * {source.integer(self.loop.specs[name].size)}"
            )
        body += self._statements(loop.statements)
        body += [f"if bad or not {source.names[loop.goes_on]}[0]: break"] if loop.goes_on else []
        return [f"for {turn} in range({length}):", *indented(body)]

    def _is_shared(self, size: int) -> bool:
        """Whether the threads each work on their own part of an array, and do not each have all of it."""
        return self.is_split and self.loop.has_lanes(size)

    def _slice(self, name: Name, stack: str, size: int) -> None:
        self.source.names[name] = variable = self.source.fresh("slice")
        self.each_step.append(f"{variable} = {stack} + step * {self.source.integer(size)}")

    def _memory(self, size: int, dtype: Any, is_shared: bool) -> str:
        source = self.source
        if not is_shared and (self.is_split or size <= TILE):
            memory = source.buffer(UINT64, -(-size * dtype.itemsize // 8))
        else:
            memory = f"memory + {source.number(self.nbytes)}"
            self.nbytes += Layout((size, dtype)).nbytes
        variable = source.fresh("array")
        source.opening.append(f"{variable} = {source.view(memory, dtype)}")
        return variable

    def _span(self, count: int, is_shared: bool) -> tuple[str, str]:
        """This tile's share of `count` units."""
        if not is_shared:
            return "0", self.source.integer(count)
        each = self.source.integer(count // self.loop.lanes)
        return f"(lane * {each})", f"(end * {each})"

    def _region(self, region: Region) -> list[str]:
        source, bands, is_shared = self.source, bands_of(region), self._is_shared(region.size)
        if is_shared and self.loop.folds_the_lanes(region):
            self.totals.append(region)
            first, band = region.in_bands(bands)[0], source.number(self.loop.lane_multiple)
            for name, fold in first.folds.items():
                stack = source.fresh("totals")
                self.types[stack] = BufferOf(fold.dtype)
                self._slice(name, stack, bands)
            return region_lines(source, first, f"lane // {band}", f"(end + {band} - 1) // {band}")
        lines = []
        for part in region.in_bands(bands) if bands > 1 else [region]:
            for name, fold in part.folds.items():
                if name not in source.names:
                    source.names[name] = self._memory(
                        fold.blocks.outer * bands * fold.blocks.inner, fold.dtype, is_shared
                    )
            lines += region_lines(source, part, *self._span(units_of(part), is_shared))
        return lines

    def _constant(self, value: Any) -> str:
        if not isinstance(value, np.ndarray):
            dtype = np.result_type(value)
            return self.source.integer(int(value)) if dtype == INT64 else self.source.number(value, dtype)
        self.constants.append(value)
        return f"constant{len(self.constants)}"

    def _call(self, call: RoutineCall) -> list[str]:
        source, routine = self.source, call.routine
        arguments = [self._constant(value() if callable(value) else value) for value in routine.constants]
        for each in (*call.arguments, *call.results):
            arguments.append(
                source.number(each.value, routine.values) if isinstance(each, NumberOperand) else source.names[each]
            )
        arguments += [] if call.key is None else [source.names[call.key]]
        arguments += [self._memory(routine.scratch_bytes, UINT8, False)] if routine.scratch_bytes else []
        if routine.kept_bytes:
            source.opening.append(f"for i in range({source.number(routine.kept_bytes)}): {arguments[-1]}[i] = 0")
        text = source.applied(_as_device_function(routine.loop), *arguments)
        return [f"if bad or {text}: return True" if routine.checks else text]

    def _copy(self, name: Name, target: str, origin: str) -> list[str]:
        size = self.loop.specs[name].size
        start, stop = self._span(size, self._is_shared(size))
        return self.source.flat_loop(f"{stop} - {start}", [f"{target}[{start} + i] = {origin}[{start} + i]"])

    def compile(self) -> tuple[Any, np.ndarray]:
        loop, names = self.loop, self.source.names
        step = [f"step = first_step {'-' if loop.reverse else '+'} number", *self.each_step, "if bad: return True"]
        step += [f"if not {names[loop.states[0]]}[0]: break"] if loop.stops_early else []
        states = list(enumerate(loop.states))
        body = [line for place, name in states for line in self._copy(name, names[name], f"first{place}")]
        body += ["for number in range(steps):", *indented(step)]
        body += [line for place, name in states for line in self._copy(name, f"final{place}", names[name])]
        if self.is_split:
            body = ["for lane in range(start, stop, tile):", *indented(["end = min(lane + tile, stop)", *body])]
        constants = {f"constant{place}": BufferOf(array.dtype) for place, array in enumerate(self.constants, 1)}
        return self.source.compile("loop", self.types | constants, body)


def _finisher(loop: LoopKernel, region: Region) -> tuple[Callable[..., Any], list[int]]:
    """`finish(*totals, *stacks)` for a region that folds the lanes, and the places of its stacks."""
    last = region.in_bands(bands_of(region), repeats=loop.length)[1]
    signature = {totals_name(name): BufferOf(fold.dtype) for name, fold in region.folds.items()}
    signature |= {name: BufferOf(loop.specs[name].dtype) for name in region.folds}
    return region_kernel(last, signature, 1), [loop.stacked.index(name) for name in region.folds]


def loop_kernel(loop: LoopKernel, backend: Backend) -> Callable[..., Any]:
    writer = _Writer(loop)
    kernel, table = writer.compile()
    finishers = [_finisher(loop, region) for region in writer.totals]
    lanes, multiple, length = loop.lanes if writer.is_split else 1, loop.lane_multiple, loop.length
    widest = max(loop.specs[name].size for name in loop.written) // lanes
    lane_ns, first_state = loop.step_ns / lanes, len(loop.slices)
    first_stack = first_state + len(loop.states) + len(loop.captured)
    first_final = first_stack + len(loop.stacked)

    def run_steps(arrays: Sequence[Any], extras: Sequence[Any]) -> Any:
        share = min(max(TILE // widest, 1), -(-lanes // get_num_threads()))
        tile = -(-share // multiple) * multiple
        chunk, memory = max(int(_LONGEST_CALL_NS / (lane_ns * min(tile, lanes))), 1), aligned_bytes(writer.nbytes)
        for done in range(0, length, chunk):
            steps, first_step = min(chunk, length - done), length - 1 - done if loop.reverse else done
            if in_parts(kernel, lanes, lane_ns * steps, tile)(table, first_step, steps, tile, memory, *arrays, *extras):
                return True
            finals = arrays[first_final:]
            if done + steps == length or (loop.stops_early and not finals[0].item()):
                break
            arrays = [*arrays[:first_state], *map(np.copy, finals), *arrays[first_state + len(finals) :]]
        return False

    def run(*arrays: Any) -> Any:
        stacks = arrays[first_stack:first_final]
        for stack in compress(stacks, loop.padded):
            stack.fill(0)
        totals = [[np.empty(length * bands_of(r), fold.dtype) for fold in r.folds.values()] for r in writer.totals]
        if run_steps(arrays, [*(array for group in totals for array in group), *writer.constants]):
            return True
        for group, (finish, places) in zip(totals, finishers, strict=True):
            finish(*group, *[stacks[place] for place in places])
        return False

    return run
