"""A region's kernel for the gpu. A thread takes an element; for a fold, a thread or a warp takes a band of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mxsample.engine.backend import Backend
from mxsample.engine.gpu import threads
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.kernels.codegen import indented, numbered
from mxsample.engine.regions.addressing import place_source
from mxsample.engine.regions.region import Region
from mxsample.engine.regions.source import Source
from mxsample.engine.regions.terms import Blocks, Checked, Load, Name, Place, Term

_ENOUGH_THREADS = 1 << 17
_SHORTEST_BAND = 32
"""In elements for each thread."""


def _team_of(blocks: Blocks) -> int:
    """How many threads share a band."""
    return threads.WARP if blocks.inner == 1 and blocks.count >= threads.WARP else 1


def _band_of(region: Region) -> int:
    assert region.blocks is not None
    (outer, count, inner), team = region.blocks, _team_of(region.blocks)
    wanted = 1 if region.is_last_fold else -(-_ENOUGH_THREADS // (outer * inner * team))
    return max(_SHORTEST_BAND * team, -(-count // wanted))


def bands_of(region: Region) -> int:
    return 1 if region.blocks is None else -(-region.blocks.count // _band_of(region))


class GpuSource(Source):
    def __init__(self, names: Mapping[Name, str]) -> None:
        super().__init__(names, largest_literal=1)
        self.flags: dict[str, Callable[..., Any]] = {}
        """The explanation that goes with each flag."""

    def call(self, intrinsic: Any) -> str:
        return f"{self.function(intrinsic)}()"

    def launcher(
        self, name: str, arguments: Mapping[str, Any], body: Sequence[str], count: int, backend: Backend
    ) -> Callable[..., None]:
        """`kernel(*arguments)`, which launches a grid that strides over `count` threads."""
        function = self.to_function(name, [*arguments, *self.numbers, *self.flags], body)
        numbers, explanations, blocks = self.numbers.values(), self.flags.values(), threads.blocks_for(count)
        launch = compile_kernel(function, *arguments.values(), *(n.dtype for n in numbers), *[FLAG] * len(explanations))
        return lambda *given: launch(blocks, threads.THREADS, *given, *numbers, *map(backend.watch, explanations))


def element_lines(source: GpuSource, region: Region) -> tuple[list[str], list[str], dict[Term, str]]:
    """The lines for what all elements share, those for element `index` up to its stores, and each term's variable."""
    before: list[str] = []
    lines: list[str] = []
    values: dict[Term, str] = {}
    for term in region.terms:
        if term in region.folds.values():
            continue
        varies, given = term in region.varying, [values[argument] for argument in region.arguments_of(term)]
        target = lines if varies else before
        if isinstance(term, Load | Place) and varies:
            place = f"{source.integer(term.addressing.offset)} + {place_source('index', source.axes(term.addressing))}"
            expression = f"{source.names[term.array]}[{place}]" if isinstance(term, Load) else place
        else:
            expression = source.expression(term, given)
        if isinstance(term, Checked):
            flag = source.fresh("flag")
            source.flags[flag] = term.explain
            where = "index" if varies else "0"
            target += [f"if {given[1]} != 0:", f"    {source.applied(refuse, flag, given[1], where, given[2])}"]
        values[term] = expression if expression.isidentifier() else source.fresh("value")
        target += [f"{values[term]} = {expression}"] * (values[term] != expression)
    return before, lines, values


def _fold_lines(source: GpuSource, region: Region, element: list[str], values: Mapping[Term, str]) -> list[str]:
    assert region.blocks is not None
    team = _team_of(region.blocks)
    count, inner, band, bands = map(source.integer, (*region.blocks[1:], _band_of(region), bands_of(region)))
    lines = [
        f"unit, member = thread // {team}, thread % {team}",
        f"top, block = unit // {inner} % {bands} * {band}, unit // {inner} // {bands}",
    ]
    merges, closing = [], []
    for name, fold in region.folds.items():
        total = source.fresh("total")
        lines.append(f"{total} = {source.number(fold.fold.start, fold.dtype)}")
        merges.append(source.merge(fold, total, values[region.arguments_of(fold)[0]]))
        if team > 1:
            other = f"other_{total} = {source.applied(threads.shuffle_xor, total, '16 >> level')}"
            closing += ["for level in range(5):", *indented([other, source.merge(fold, total, f"other_{total}")])]
        closing += ["if member == 0:", f"    {source.finish(name, fold, 'unit', total)}"]
    lines += [f"for row in range(top + member, min(top + {band}, {count}), {team}):"]
    return [
        *lines,
        *indented([f"index = (block * {count} + row) * {inner} + unit % {inner}", *element, *merges]),
        *closing,
    ]


def region_kernel(region: Region, signature: Mapping[Name, Any], backend: Backend) -> Callable[..., None]:
    """`kernel(*arguments)`, for a region that has one band or writes their totals."""
    names = dict(zip(signature, numbered("argument", len(signature)), strict=True))
    source, blocks = GpuSource(names), region.blocks
    before, lines, values = element_lines(source, region)
    lines += [f"{names[name]}[index] = {values[term]}" for name, term in region.stores.items()]
    if blocks is None:
        variable, count = "index", region.size
    else:
        variable, count = "thread", blocks.outer * bands_of(region) * blocks.inner * _team_of(blocks)
        lines = _fold_lines(source, region, lines, values)
    span = f"{source.call(threads.grid_index)}, {source.number(count)}, {source.call(threads.grid_stride)}"
    body = [*before, f"for {variable} in range({span}):", *indented(lines)]
    if blocks is None and count == 1:  # The result may overwrite an input, which no idle thread may then be reading.
        body = [f"if {source.call(threads.grid_index)} == 0:", *indented(body)]
    return source.launcher("region", {names[name]: kind for name, kind in signature.items()}, body, count, backend)
