"""The loops through which the cpu passes each tile of a job: gather, start, noise, draw and store.

Each is compiled alone, so a new law or dtype costs only its own small loop, and each is simple enough to vectorise.
They meet in rows of scratch memory, which stay in the first-level cache.
"""

import functools
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from mxsample.engine.cpu import vectors
from mxsample.engine.cpu.compiler import compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.routines import MASK_BITS, interleave_loops_above, nan_mask
from mxsample.engine.dtypes import FLOAT64, INT64, UINT64, DType
from mxsample.engine.kernels import broadcasting
from mxsample.engine.kernels.codegen import generate_device_function, listed, unpack
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device, leading_zeros
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.random.bits.cpu import fill_blocks
from mxsample.ops.random.bits.noise import CENTRED, UNIFORM, Noise
from mxsample.ops.random.bits.philox import LOW_WORD, WORD_BITS
from mxsample.ops.random.drivers.program import MAX_ATTEMPTS, OVERFLOWED, STUCK, Program, clamp

TILE = 512
"""As many float64s as a row holds. While the parameters stay the same, float32 noise takes twice as many."""
LONG_TILE = 4096
"""For a law's own batch routine, while its parameters stay the same."""
ROW_BYTES = 8 * TILE + 64
"""The margin takes the rest of a group that a tile cuts, and keeps the rows in different cache sets."""
REASON_SHIFT = 48
FINE = 127 << REASON_SHIFT
"""A stage returns this, or else `reason << REASON_SHIFT | index` for what it refuses. The least is reported."""

_DOUBLES = BufferOf(FLOAT64)
_RETRY_LANES = _REPEAT_LANES = 8


class Rows:
    """Where a program's values are in scratch memory, in bytes. The parameters come first, as float64s."""

    def __init__(self, program: Program) -> None:
        self.state = len(program.parameters) * ROW_BYTES
        self.noise = self.state + len(program.state) * ROW_BYTES + 64
        self.words = self.noise + len(program.noise) * ROW_BYTES
        self.results = self.words + ROW_BYTES
        self.end = self.results + (8 * LONG_TILE if program.law.cpu_batch else ROW_BYTES)


def _elements(buffer: str, first: int, count: int, dtype: DType, index: str) -> list[str]:
    """Source for one element in each of `count` rows, from byte `first` on."""
    return [f"{buffer}[{(first + row * ROW_BYTES) // dtype.itemsize} + {index}]" for row in range(count)]


def _stage(name: str, arguments: dict[str, Any], body: list[str], **scope: Any) -> int:
    """The routine with this source, whose `arguments` are given with their types."""
    scope |= {"interleave": interleave_loops_above, "FINE": FINE}
    function = generate_device_function(name, list(arguments), body, **scope)
    return compile_routine(function, *arguments.values())


def gather(dtype: DType) -> int:
    """`(source, axes, start, count, row)`: an operand's values for some elements of the output."""
    return compile_routine(broadcasting.gather, BufferOf(dtype), BufferOf(INT64), INT64, INT64, _DOUBLES)


@functools.cache
def start(program: Program, constant: bool) -> int:
    """`(count, scratch, format)`: check the parameters, and if all are good set the state.

    If they are `constant`, the count is 1. The compiler is told so, which spares it the vector loops.
    """
    precision = program.precision
    parameters = listed(_elements("scratch", 0, len(program.parameters), FLOAT64, "i"))
    states = _elements("rows", Rows(program).state, len(program.state), precision, "i")
    body = [
        *["count = 1"] * constant,
        "largest, epsilon, finest, faults = format[1], format[2], format[3], 0",
        "for i in range(count):",  # Counting faults takes half as long as finding the first.
        f"    faults += check({parameters}largest) != 0",
        "status, i = FINE, 0",
        "while faults:",
        f"    reason = check({parameters}largest)",
        f"    status = min(status, (reason << {REASON_SHIFT} | i) if reason else FINE)",
        "    faults, i = faults - (reason != 0), i + 1",
        "if status == FINE:",
        f"    rows = view(scratch, np.{precision})",
        "    for i in range(count):",
        f"        ({listed(states)}) = start({parameters}epsilon, finest)",
        "return status",
    ]
    arguments = {"count": INT64, "scratch": _DOUBLES, "format": _DOUBLES}
    return _stage("start_tile", arguments, body, check=program.check, start=program.start, view=view)


@vectors.intrinsic_of(types.none, None, None)
def _fill_lanes(builder: Any, target: Any, value: Any) -> None:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, vectors.INT32(0))
    vectors.store(builder, builder.shuffle_vector(single, single, vectors.numbers([0] * _REPEAT_LANES)), target)


@functools.cache
def repeat(program: Program) -> int:
    """`(scratch, count, run, skipped)`: repeat each state `run` times, but for the first `skipped` elements.

    It writes whole vectors. What goes beyond a run is overwritten next, or lies in the row's margin.
    """
    precision, names, size = program.precision, program.state, program.precision.itemsize
    states, copies = (
        _elements("scratch", 0, len(names), precision, "i"),
        _elements("copies", 0, len(names), precision, "i"),
    )
    body = [
        f"copies = stack_buffer(np.{precision}, {len(names) * ROW_BYTES // size})",
        f"scratch, runs, first = scratch + {Rows(program).state // size}, (skipped + count - 1) // run + 1, 0",
        f"for i in range(runs): ({listed(copies)}) = ({listed(states)})",
        "for i in range(runs):",
        f"    end, ({listed(names)}) = min((i + 1) * run - skipped, count), ({listed(copies)})",
        "    while first < end:",
        *(f"        fill(scratch + ({row * ROW_BYTES // size} + first), {name})" for row, name in enumerate(names)),
        f"        first += {_REPEAT_LANES}",
        "    first = end",
        "return FINE",
    ]
    arguments = {"scratch": BufferOf(precision), "count": INT64, "run": INT64, "skipped": INT64}
    return _stage("repeat_states", arguments, body, fill=_fill_lanes, stack_buffer=stack_buffer)


def _fill_words(key: Word, first: Index, blocks: Index, substream: Index, words: Buffer) -> Index:
    fill_blocks(key, first, blocks, substream, np.int64(0), words)
    return FINE


def fill_words() -> int:
    """`(key, first, blocks, substream, words)`: Philox blocks, as pairs of 64-bit words."""
    return compile_routine(_fill_words, UINT64, INT64, INT64, INT64, BufferOf(UINT64))


@functools.cache
def transform(noise: Noise, precision: DType) -> int:
    """`(words, blocks, row)`: the noise that some Philox blocks give."""
    # A logarithm's chain of dependent steps is so long that turns overlap better if the uniforms have their own loop.
    is_short, count = noise in (CENTRED, UNIFORM), 16 // precision.itemsize
    words = "words[i] & LOW_WORD, words[i] >> WORD_BITS" if precision == FLOAT64 else "words[i]"
    values = [f"row[{noise.values} * i + {value}]" for value in range(noise.values)]
    body = [f"for i in range(blocks * {count}): row[i] = make({words})"]
    if not is_short:
        body.append(f"for i in range(blocks * {count // noise.values}): {unpack(values, f'finish({listed(values)})')}")
    body += ["interleave()", "return FINE"]
    scope = {"make": (noise if is_short else CENTRED).from_words(precision), "LOW_WORD": LOW_WORD}
    scope |= {"finish": specialise(noise.transform, precision), "WORD_BITS": WORD_BITS}
    arguments = {"words": BufferOf(np.dtype(f"u{precision.itemsize}")), "blocks": INT64, "row": BufferOf(precision)}
    return _stage("transform", arguments, body, **scope)


@device
def _find_rejected(drawn: Buffer, count: Index, lanes: Buffer) -> Index:
    waiting, whole = 0, count & -MASK_BITS
    for first in range(0, whole, MASK_BITS):
        mask = nan_mask(drawn + first)
        while mask:
            bit = np.uint64(MASK_BITS - 1) - leading_zeros(mask)
            mask ^= np.uint64(1) << bit
            lanes[waiting] = first + np.int64(bit)
            waiting += 1
    for i in range(whole, count):
        lanes[waiting] = i
        waiting += drawn[i] != drawn[i]
    return waiting


@device
def _settle(retried: Buffer, lanes: Buffer, waiting: Index, drawn: Buffer) -> Index:
    """Put each lane's new draw in its place, and close the ranks of those that were rejected again."""
    left = 0
    for lane in range(waiting):
        drawn[lanes[lane]] = retried[lane]
        lanes[left] = lanes[lane]
        left += retried[lane] != retried[lane]
    return left


def _first_attempts(program: Program, state: list[str], shortcut: str | None) -> list[str]:
    noise = _elements("scratch", Rows(program).noise, len(program.noise), program.precision, "i")
    sources = ["key", "position + i"] if program.law.addressed else noise

    def loop(state: list[str]) -> str:
        return f"for i in range(count): drawn[i] = attempt({listed([*sources, *state])})"

    if shortcut is None:
        is_long = program.is_formula and program.precision == FLOAT64  # Two at once would not fit the registers.
        return [loop(state), *["interleave()"] * (not is_long)]
    place = program.law.draw.__code__.co_varnames.index(shortcut) - len(sources)
    with_zero = [f"np.{program.precision}(0)" if index == place else name for index, name in enumerate(state)]
    return [f"if {state[place]} == 0:", f"    {loop(with_zero)}", "else:", f"    {loop(state)}", "interleave()"]


@functools.cache
def draw(program: Program, constant: bool, batched: bool = True) -> int:
    """`(key, position, count, scratch, drawn)`: the draws, from the noise and a state that is `constant` or not.

    Unless `batched`, a law's own batch routine is left out.
    """
    law, precision, rows = program.law, program.precision, Rows(program)

    def state(index: str) -> list[str]:
        return program.state if constant else _elements("scratch", rows.state, len(program.state), precision, index)

    scope = {"attempt": program.attempt, "clamp": clamp}
    firsts = _elements("scratch", rows.state, len(program.state), precision, "0")
    body = [f"{name} = {first}" for name, first in zip(program.state, firsts, strict=True)] * constant
    if law.cpu_batch is not None and batched:
        buffers = listed(f"scratch + {(rows.state + row * ROW_BYTES) // 8}" for row in range(law.num_states))
        scope["fill"] = law.cpu_batch()
        body += [f"fill(key, position, count, {int(not constant)}, {buffers}drawn)"]
        if law.bounds is not None:
            # The routine keeps to the exact bounds, and every dtype holds the small ones.
            count = "count if max(-least, most) > 2048 else 0" if constant else "count"
            body.append(f"for i in range({count}): drawn[i] = clamp(drawn[i], {listed(state('i')[-2:])})")
    else:
        body += _first_attempts(program, state("i"), law.often_zero if constant else None)
    if law.rejects:
        scope |= {"again": program.again, "stack_buffer": stack_buffer, "find": _find_rejected, "settle": _settle}
        own = program.state if constant else _elements("states", 0, len(program.state), precision, "lane")
        body += [f"states = stack_buffer(np.{precision}, {len(own) * ROW_BYTES // precision.itemsize})"] * (
            not constant
        )
        body += [
            f"lanes = stack_buffer(np.int64, {2 * TILE + _RETRY_LANES})",
            f"retried = stack_buffer(np.{precision}, {2 * TILE + _RETRY_LANES})",
            "waiting, number = find(drawn, count, lanes), 0",
            "while waiting:",
            "    number += 1",
            f"    if number == {MAX_ATTEMPTS}:",
            f"        return {STUCK << REASON_SHIFT} | lanes[0]",
            f"    for lane in range({_RETRY_LANES}):",  # Whole vectors leave no slow remainder.
            "        lanes[waiting + lane] = 0",
            f"    padded = (waiting + {_RETRY_LANES - 1}) & -{_RETRY_LANES}",
            # Without a loop of their own, these scattered reads would keep the attempts from being vectorised.
            *[f"    for lane in range(padded): ({listed(own)}) = ({listed(state('lanes[lane]'))})"] * (not constant),
            f"    for lane in range(padded): retried[lane] = again(key, position + lanes[lane], number, {listed(own)})",
            "    waiting = settle(retried, lanes, waiting, drawn)",
        ]
    reals = BufferOf(precision)
    arguments = {"key": UINT64, "position": INT64, "count": INT64, "scratch": reals, "drawn": reals}
    return _stage("draw_tile", arguments, [*body, "return FINE"], **scope)


def _store(drawn: Buffer, count: Index, out: Buffer, format: Buffer) -> Index:
    for i in range(count):
        out[i] = drawn[i]
    return FINE


@device
def fits(x: Real, least: Real, most: Real) -> bool:
    return (x >= least) & (x <= most)


def _store_checked(drawn: Buffer, count: Index, out: Buffer, format: Buffer) -> Index:
    least, most, fitting = format[0], format[1], 0
    for i in range(count):
        fitting += fits(drawn[i], least, most)
    if fitting < count:
        first = 0
        while fits(drawn[first], least, most):
            first += 1
        return OVERFLOWED << REASON_SHIFT | first
    for i in range(count):
        out[i] = drawn[i]
    return FINE


def store(program: Program, dtype: DType) -> int:
    """`(drawn, count, out, format)`: convert the draws to `dtype`. It is 0 if they can be drawn into place."""
    if dtype == program.precision and not program.law.discrete:
        return 0
    function = _store_checked if program.law.discrete else _store
    return compile_routine(function, BufferOf(program.precision), INT64, BufferOf(dtype), _DOUBLES)


def widen(dtype: DType, precision: DType) -> int:
    """`(sample, count, row, format)`: a formula's sample, in its precision and in the place of noise."""
    return compile_routine(_store, BufferOf(dtype), INT64, BufferOf(precision), _DOUBLES)
