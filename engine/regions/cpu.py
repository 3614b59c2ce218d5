"""A region's kernel for the cpu. Importing this module imports Numba.

The kernel works a tile at a time. Operands that are not contiguous are first spread out in buffers on the stack, so the
arithmetic is always a flat loop, which vectorises and serves any shape.
"""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import end_of_iteration, iterations_are_independent, stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import INT64, DType
from mxsample.engine.kernels.codegen import generate_device_function, indented, numbered
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.regions.addressing import place_source
from mxsample.engine.regions.cpu_intrinsics import blend
from mxsample.engine.regions.region import Region, is_in_order
from mxsample.engine.regions.source import Source, type_source
from mxsample.engine.regions.summation import LANES, TILE, band_of, row_folder
from mxsample.engine.regions.terms import (
    SELECTION,
    Apply,
    Checked,
    Constant,
    Folded,
    Load,
    Name,
    Place,
    Term,
    Tiled,
    Whole,
    in_order,
)

_SHORTEST_VECTOR, _SHORTEST_INTERLEAVED = 8, 64
_FEWEST_REPEATED = 4 * TILE


class CpuSource(Source):
    is_in_loop = False
    """Whether the same lines run again and again, with keys that advance."""

    def applied(self, function: Any, *arguments: str) -> str:
        return super().applied(blend if function is SELECTION else function, *arguments)

    def buffer(self, dtype: DType, length: int = TILE) -> str:
        name = self.fresh("buffer")
        self.opening.append(f"{name} = {self.function(stack_buffer)}({type_source(dtype)}, {length})")
        return name

    def scratch(self, dtype: DType, length: int) -> str:
        """A buffer that all who ask for it share, since none needs it for longer than one call."""
        if (dtype, length) not in self.names:
            self.names[dtype, length] = self.buffer(dtype, length)
        return self.names[dtype, length]

    def view(self, buffer: str, like: DType | str) -> str:
        return f"{self.function(view)}({buffer}, {like if isinstance(like, str) else type_source(like)})"

    def flat_loop(self, count: str, body: Sequence[str], interleaved: int = 0) -> list[str]:
        """A loop over i whose iterations do not depend on each other."""
        closing = f"{self.function(iterations_are_independent)}({interleaved})"
        return [f"for i in range({count}):", *indented([*body, f"{self.function(end_of_iteration)}()"]), closing]

    def compile(self, name: str, arguments: Mapping[str, Any], body: Sequence[str]) -> tuple[Any, np.ndarray]:
        """`kernel(start, stop, table, *arguments)`, which returns `bad`; and its table, which holds the numbers."""
        table = np.zeros(len(self.numbers), INT64)
        for place, (variable, number) in enumerate(self.numbers.items()):
            table[place:].view(number.dtype)[0] = number
            self.opening.insert(place, f"{variable} = {self.view(f'table + {place}', number.dtype)}[0]")
        function = self.to_function(name, ["start", "stop", "table", *arguments], ["bad = False", *body, "return bad"])
        return compile_kernel(function, INT64, INT64, BufferOf(INT64), *arguments.values()), table


@functools.cache
def _tile_reader(num_axes: int, loads: bool) -> Any:
    """`read_tile(array, first, count, tile, *axes)`: a pointer to the elements, or without `loads` to their places."""
    axes = list(zip(numbered("length", num_axes), numbered("stride", num_axes), strict=True))
    element = "array[{}]" if loads else "array + {}"
    outer = place_source("line", axes[1:])
    body = [
        "line = first // length0",
        "column, done = first - line * length0, 0",
        *[f"if stride0 == 1 and column + count <= length0: return array + ({outer} + column)"] * loads,
        "while done < count:",
        f"    place, lines = {outer}, min((count - done) // length0, length1 - line % length1)",
        "    width, target = length0, tile + done",
        "    if column or not lines:",
        "        lines, width = 1, min(length0 - column, count - done)",
        "        for j in range(width):",
        f"            target[j] = {element.format('place + (column + j) * stride0')}",
        "    else:",
        "        for i in range(lines):",
        "            for j in range(length0):",
        f"                target[i * length0 + j] = {element.format('place + i * stride1 + j * stride0')}",
        "    line, column, done = line + lines, 0, done + lines * width",
        "return tile",
    ]
    return generate_device_function("read_tile", ["array", "first", "count", "tile", *itertools.chain(*axes)], body)


class _TileWriter:
    """The lines for one tile. Tiled terms cut the arithmetic into several loops, which meet in buffers."""

    def __init__(self, source: CpuSource, region: Region, is_only_tile: bool) -> None:
        self.source, self.region, self.is_only_tile = source, region, is_only_tile
        self.before: list[str] = []
        """The lines for terms that are the same for all elements."""
        self.pointers: dict[Term, str] = {}
        self._values: dict[Term, str] = {}
        self._constant: set[Term] = set()
        self._loop_of: dict[Term, int] = {}
        self._loops: list[tuple[list[str], list[str], list[str]]] = []
        """For each loop: what precedes it, its arithmetic, and its stores."""
        for term in region.terms:
            self._add(term, region.arguments_of(term))
        last = max(len(self._loops) - 1, 0)  # No result is stored until all is loaded, since it may replace an input.
        for name, term in region.stores.items():
            self._loop(last)[2].append(f"{source.names[name]}[first + i] = {self._value(term, last)}")

    def lines(self) -> list[str]:
        calls = sum(isinstance(term, Apply) and not isinstance(term.function, str) for term in self.region.varying)
        lines, interleaved = [], 4 if calls else 0
        if self.is_only_tile and self.region.size < _SHORTEST_INTERLEAVED:
            interleaved = int(self.region.size >= _SHORTEST_VECTOR)
        for preceding, arithmetic, stores in self._loops:
            lines += preceding + (
                self.source.flat_loop("count", arithmetic + stores, interleaved) if arithmetic or stores else []
            )
        return lines

    def _loop(self, number: int) -> tuple[list[str], list[str], list[str]]:
        self._loops += [([], [], []) for _ in range(len(self._loops), number + 1)]
        return self._loops[number]

    def _assign(self, lines: list[str], prefix: str, expression: str) -> str:
        if expression.isidentifier():
            return expression
        name = self.source.fresh(prefix)
        lines.append(f"{name} = {expression}")
        return name

    def _pointer(self, term: Term) -> str:
        if term not in self.pointers:
            self.pointers[term] = self.source.buffer(term.dtype)
            self._loop(self._loop_of.get(term, 0))[2].append(f"{self.pointers[term]}[i] = {self._values[term]}")
        return self.pointers[term]

    def _value(self, term: Term, loop: int) -> str:
        if term in self._values and self._loop_of.get(term, loop) == loop:
            return self._values[term]
        return self._assign(self._loop(loop)[1], "value", f"{self._pointer(term)}[i]")

    def _add(self, term: Term, arguments: Sequence[Term]) -> None:
        source, varying = self.source, self.region.varying
        if isinstance(term, Checked):
            self._check(term, arguments[1])
            arguments = arguments[:1]
        loop = max((self._loop_of.get(argument, 0) for argument in arguments), default=0)
        if (
            term in varying
            and any(isinstance(each, Whole) for each in arguments)
            and self.region.size > _SHORTEST_INTERLEAVED
        ):
            loop += 1  # A look-up goes an element at a time, and would keep its index from being found in vectors.
        if isinstance(term, Folded):
            self.pointers[term] = self._pointer(arguments[0])
        elif isinstance(term, Tiled):
            varies = [argument in varying for argument in arguments]
            given = [self._pointer(each) if each in varying else self._values[each] for each in arguments]
            self._loop_of[term] = loop = loop + any(varies)
            lines, pointer = term.write(source, given, varies)
            self._loop(loop)[0].extend(lines)
            self.pointers[term] = self._assign(self._loop(loop)[0], "tile", pointer)
        elif isinstance(term, Load | Place) and term in varying:
            self.pointers[term] = self._assign(self._loop(0)[0], "tile", self._read_tile(term))
        else:
            lines = self._loop(loop)[1] if term in varying else self.before
            if isinstance(term, Apply | Constant) and self._constant.issuperset(arguments):
                self._constant.add(term)
                lines = source.opening
            given = [self._value(argument, loop) for argument in arguments]
            self._values[term] = self._assign(lines, "value", source.expression(term, given))
            if term in varying:
                self._loop_of[term] = loop

    def _check(self, check: Checked, reason: Term) -> None:
        """What is broadcast along the leading axes is checked only where it first comes, in a loop of its own."""
        source, region = self.source, self.region
        if reason not in region.varying:
            self.before.append(f"bad |= {self._values[reason]} != 0")
            return
        terms, loop = in_order([reason], region.arguments_of), self._loop_of.get(reason, 0)
        period = math.lcm(*(term.addressing.period for term in terms if isinstance(term, Load | Place)))
        guards_a_routine = any(check in term.arguments for term in region.terms if isinstance(term, Tiled))
        if loop or guards_a_routine or region.size <= max(period, TILE) or any(isinstance(t, Tiled) for t in terms):
            self._loop(loop)[1].append(f"bad |= {self._value(reason, loop)} != 0")
            return
        lines: list[str] = []
        values = dict(self._values)
        for term in filter(region.varying.__contains__, terms):
            given = [values[argument] for argument in region.arguments_of(term)]
            expression = source.expression(term, given) if given else f"{self.pointers[term]}[i]"
            values[term] = self._assign(lines, "value", expression)
        once = source.flat_loop("count", [*lines, f"bad |= {values[reason]} != 0"])
        self._loop(0)[0].extend([f"if first < {source.number(period)}:", *indented(once)])

    def _read_tile(self, term: Load | Place) -> str:
        source, addressing = self.source, term.addressing
        start = source.integer(addressing.offset)
        if isinstance(term, Load):
            start = f"{source.names[term.array]} + {start}"
            if addressing.is_contiguous:
                return f"{start} + first"
        axes = source.axes(addressing)
        if self.is_only_tile and all(part.isdecimal() for axis in axes for part in axis):
            return self._read_only_tile(term, start, source.buffer(term.dtype))
        repeats = addressing.period <= TILE and self.region.size >= _FEWEST_REPEATED and not source.is_in_loop
        tile = source.buffer(term.dtype, 2 * TILE if repeats else TILE)
        axes = [("1", "0"), *axes] if len(axes) == 1 else axes
        read = _tile_reader(len(axes), isinstance(term, Load))
        like = source.view(tile, source.names[term.array]) if isinstance(term, Load) else tile
        if not repeats:
            return source.applied(read, start, "first", "count", like, *itertools.chain(*axes))
        period = source.number(addressing.period)  # Every tile lies within one period and the tile after it.
        laid_out = source.applied(read, start, "0", f"{period} + {TILE}", like, *itertools.chain(*axes))
        return f"{self._assign(self.before, 'tiles', laid_out)} + first % {period}"

    def _read_only_tile(self, term: Load | Place, start: str, tile: str) -> str:
        """Loops of constant lengths, which the compiler turns into a few shuffles."""
        axes = list(enumerate(term.addressing.axes))
        place = " + ".join(f"axis{number} * {stride}" for number, (_, stride) in axes)
        target = " + ".join(f"axis{n} * {math.prod(length for _, (length, _) in axes[:n])}" for n, _ in axes)
        lines = [f"{tile}[{target}] = " + (f"({start})[{place}]" if isinstance(term, Load) else f"{start} + {place}")]
        for number, (length, _) in axes:
            lines = [f"for axis{number} in range({length}):", *indented(lines)]
        self._loop(0)[0].extend(lines)
        return tile


def bands_of(region: Region) -> int:
    blocks = region.blocks
    return 1 if blocks is None or region.is_last_fold else -(-blocks.count // band_of(blocks))


def _strips(inner: int) -> int:
    return -(-inner // TILE)


def units_of(region: Region) -> int:
    """The number of pieces of work: elements, or blocks that fit a tile, or strips of the bands of larger blocks."""
    blocks = region.blocks
    if blocks is None:
        return region.size
    return blocks.outer * bands_of(region) * _strips(blocks.inner)


def region_lines(source: CpuSource, region: Region, start: str, stop: str) -> list[str]:
    """Source that does the units from `start` to `stop`. A fold that has several bands writes the total of each."""
    tile, blocks = _TileWriter(source, region, start == "0" and region.size <= TILE), region.blocks
    if blocks is None:
        body = [f"count = min({TILE}, {stop} - first)", *tile.lines()]
        return [*tile.before, f"for first in range({start}, {stop}, {TILE}):", *indented(body)]
    write = _whole_blocks if blocks.count * blocks.inner <= TILE else _long_rows if blocks.inner == 1 else _columns
    return [*tile.before, *write(source, region, tile, start, stop)]


def _row_total(source: CpuSource, fold: Folded, row: str, count: str) -> str:
    return source.applied(row_folder(fold.fold, fold.dtype), row, count, source.buffer(fold.dtype, LANES))


def _whole_blocks(source: CpuSource, region: Region, tile: _TileWriter, start: str, stop: str) -> list[str]:
    assert region.blocks is not None
    _, steps, inner = region.blocks
    count, width, size = source.integer(steps), source.integer(inner), source.integer(steps * inner)
    per_tile = source.integer(TILE // (steps * inner))
    body = [f"blocks = min({per_tile}, {stop} - unit)", f"first, count = unit * {size}, blocks * {size}", *tile.lines()]
    for name, fold in region.folds.items():
        values, total = tile.pointers[fold], source.fresh("total")
        if inner == 1:
            lines = [f"{total} = {_row_total(source, fold, f'{values} + i * {size}', count)}"]
            body += ["for i in range(blocks):", *indented([*lines, source.finish(name, fold, "unit + i", total)])]
            continue
        totals, initial = source.buffer(fold.dtype), source.number(fold.fold.start, fold.dtype)
        merge = source.merge(fold, f"{totals}[i]", f"{values}[block * {size} + row * {width} + i]")
        lines = [
            *source.flat_loop(width, [f"{totals}[i] = {initial}"]),
            *(f"for row in range({count}):", *indented(source.flat_loop(width, [merge]))),
            *source.flat_loop(width, [source.finish(name, fold, f"(unit + block) * {width} + i", f"{totals}[i]")]),
        ]
        body += ["for block in range(blocks):", *indented(lines)]
    return [f"for unit in range({start}, {stop}, {per_tile}):", *indented(body)]


def _band_start(source: CpuSource, region: Region, band_number: str) -> list[str]:
    """Source that sets `top` and `bottom`: the rows of a band, counted through all the blocks."""
    assert region.blocks is not None
    steps, bands = source.integer(region.blocks.count), source.integer(bands_of(region))
    band = source.integer(region.blocks.count if region.is_last_fold else band_of(region.blocks))
    return [
        f"block = {band_number} // {bands}",
        f"top = block * {steps} + ({band_number} - block * {bands}) * {band}",
        f"bottom = min(top + {band}, (block + 1) * {steps})",
    ]


def _long_rows(source: CpuSource, region: Region, tile: _TileWriter, start: str, stop: str) -> list[str]:
    opening, body, closing = _band_start(source, region, "unit"), [f"count = min({TILE}, bottom - first)"], []
    body += tile.lines()
    for name, fold in region.folds.items():
        total = source.fresh("total")
        opening.append(f"{total} = {source.number(fold.fold.start, fold.dtype)}")
        body.append(source.merge(fold, total, _row_total(source, fold, tile.pointers[fold], "count")))
        closing.append(source.finish(name, fold, "unit", total))
    lines = [*opening, f"for first in range(top, bottom, {TILE}):", *indented(body), *closing]
    return [f"for unit in range({start}, {stop}):", *indented(lines)]


def _columns(source: CpuSource, region: Region, tile: _TileWriter, start: str, stop: str) -> list[str]:
    assert region.blocks is not None
    columns = region.blocks.inner
    # A fold of an array as it stands needs no buffer, and so can take all the rows of a band as one tile.
    is_direct = all(isinstance(term, Folded) or is_in_order(term) for term in region.terms) and not region.stores
    rows = region.blocks.count if is_direct else max(TILE // columns, 1)
    inner, strips, height = map(source.integer, (columns, _strips(columns), rows))
    strip = source.integer(-(-columns // _strips(columns)))
    opening = [f"band = unit // {strips}", *_band_start(source, region, "band")]
    opening += [f"left = (unit - band * {strips}) * {strip}"]
    opening += [f"width = {inner if columns <= TILE else f'min({strip}, {inner} - left)'}"]
    body = [f"rows = min({height}, bottom - upper)", f"first, count = upper * {inner} + left, rows * width"]
    body += tile.lines()
    merges: dict[int, list[str]] = {1: [], 4: []} if rows >= 4 else {1: []}
    clears, closing = [], []
    for name, fold in region.folds.items():
        total = f"{source.buffer(fold.dtype)}[i]"
        clears.append(f"{total} = {source.number(fold.fold.start, fold.dtype)}")
        for count, lines in merges.items():
            own, elements = (
                source.fresh("total"),
                [f"{tile.pointers[fold]}[(row + {k}) * {inner} + i]" for k in range(count)],
            )
            lines += [f"{own} = {total}", *(source.merge(fold, own, each) for each in elements), f"{total} = {own}"]
        closing.append(source.finish(name, fold, f"band * {inner} + left + i", total))
    if 4 in merges:  # The same order, with a quarter of the loads and stores of totals.
        body += ["for row in range(0, rows - 3, 4):", *indented(source.flat_loop("width", merges[4]))]
    body += [
        f"for row in range({'rows & -4' if 4 in merges else 0}, rows):",
        *indented(source.flat_loop("width", merges[1])),
    ]
    lines = [*opening, *source.flat_loop("width", clears), f"for upper in range(top, bottom, {height}):"]
    lines += [*indented(body), *source.flat_loop("width", closing)]
    return [f"for unit in range({start}, {stop}):", *indented(lines)]


def compile_region(region: Region, signature: Mapping[Name, Any], largest_literal: int) -> tuple[Any, np.ndarray]:
    """As `CpuSource.compile`, for arguments of these names and types."""
    names = dict(zip(signature, numbered("argument", len(signature)), strict=True))
    source = CpuSource(names, largest_literal)
    body = region_lines(source, region, "start", "stop")
    return source.compile("region", {names[name]: kind for name, kind in signature.items()}, body)


def region_kernel(region: Region, signature: Mapping[Name, Any], largest_literal: int) -> Callable[..., Any]:
    """`kernel(*arguments)`, for a region that has one band or writes their totals. It returns true to refuse."""
    kernel, table = compile_region(region, signature, largest_literal)
    units = units_of(region)
    parts = in_parts(kernel, units, region.cost_ns * region.size / units, TILE if region.blocks is None else 1)
    return functools.partial(parts, table)
