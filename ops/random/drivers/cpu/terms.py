"""How a generated cpu kernel gets a tile of noise, or of draws, from the driver's own stages."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_routine
from mxsample.engine.cpu.intrinsics import stack_buffer
from mxsample.engine.cpu.routines import call, interleave_loops_above
from mxsample.engine.dtypes import INT64, UINT64
from mxsample.engine.kernels.codegen import indented
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.regions.cpu import CpuSource
from mxsample.engine.regions.summation import TILE
from mxsample.ops.random.bits.philox import join_words, philox
from mxsample.ops.random.drivers.cpu import stages
from mxsample.ops.random.drivers.cpu.stages import FINE, ROW_BYTES, Rows
from mxsample.ops.random.drivers.program import Program

_BLOCKS_AHEAD = 256
_MOST_BLOCKS = TILE // 2 + 2
_LAST_KEY, _KEY_STEP, _POSITION, _NEXT_ROW, _ROWS, _MEMO_WORDS = range(6)


def _fill_steps(
    key: Word, step: Word, first: Index, blocks: Index, steps: Index, substream: Index, words: Buffer
) -> Index:
    """The same Philox blocks for each of several keys."""
    keys, counters = stack_buffer(np.uint64, _BLOCKS_AHEAD), stack_buffer(np.int64, _BLOCKS_AHEAD)
    block = 0
    for i in range(steps * blocks):
        keys[i], counters[i] = key, first + block
        block += 1
        if block == blocks:
            key, block = key + step, 0
    for i in range(steps * blocks):
        word0, word1, word2, word3 = philox(keys[i], counters[i], substream, 0)
        words[2 * i] = join_words(word0, word1)
        words[2 * i + 1] = join_words(word2, word3)
    interleave_loops_above()
    return FINE


@functools.cache
def _noise_maker(group: int, looks_ahead: bool) -> Any:
    """A function that gives a pointer to the noise of `count` positions, from `first` on.

    A few lanes would leave the vectors half empty. But in a loop the key advances by a constant, so once `memo` has
    seen the same advance twice, the noise of many steps is made at once.
    """
    bits = group.bit_length() - 1

    @device
    def plain(
        fill: Index,
        transform: Index,
        key: Word,
        substream: Index,
        first: Index,
        count: Index,
        words: Buffer,
        row: Buffer,
    ) -> Any:
        blocks = ((first + count - 1) >> bits) - (first >> bits) + 1
        call(fill, (key, first >> bits, blocks, substream, words))
        call(transform, (words, blocks, row))
        return row + (first & (group - 1))

    @device
    def ahead(
        fill: Index,
        transform: Index,
        key: Word,
        substream: Index,
        first: Index,
        count: Index,
        words: Buffer,
        row: Buffer,
        fill_steps: Index,
        memo: Buffer,
    ) -> Any:
        blocks, step = ((first + count - 1) >> bits) - (first >> bits) + 1, key - memo[_LAST_KEY]
        is_regular = (step == memo[_KEY_STEP]) & (np.uint64(first) == memo[_POSITION])
        memo[_LAST_KEY], memo[_KEY_STEP], memo[_POSITION] = key, step, first
        if not is_regular or 4 * blocks > _BLOCKS_AHEAD:
            memo[_NEXT_ROW] = memo[_ROWS] = 0
            return plain(fill, transform, key, substream, first, count, words, row)
        if memo[_NEXT_ROW] == memo[_ROWS]:
            steps = _BLOCKS_AHEAD // blocks
            call(fill_steps, (key, step, first >> bits, blocks, steps, substream, words))
            call(transform, (words, steps * blocks, row))
            memo[_NEXT_ROW], memo[_ROWS] = 0, steps
        place = np.int64(memo[_NEXT_ROW])
        memo[_NEXT_ROW] = place + 1
        return row + (place * blocks * group + (first & (group - 1)))

    return ahead if looks_ahead else plain


def write_noise(
    program: Program, substream: int, source: CpuSource, arguments: Sequence[str], varies: Sequence[bool]
) -> tuple[list[str], str]:
    routines = stages.fill_words(), stages.transform(program.noise[substream], program.precision)
    given = [*map(source.number, routines), arguments[0], f"np.int64({substream})", "first", "count"]
    given += [source.scratch(UINT64, 2 * _MOST_BLOCKS), source.buffer(program.precision, TILE + 2 * program.group)]
    if source.is_in_loop:
        memo = source.buffer(UINT64, _MEMO_WORDS)
        source.opening += [f"for i in range({_MEMO_WORDS}): {memo}[i] = 0"]
        given += [source.number(compile_routine(_fill_steps, UINT64, UINT64, *[INT64] * 4, BufferOf(UINT64))), memo]
    return [], source.applied(_noise_maker(program.group, source.is_in_loop), *given)


def write_draws(
    program: Program, source: CpuSource, arguments: Sequence[str], varies: Sequence[bool]
) -> tuple[list[str], str]:
    """The arguments are the reason to refuse, the key, the state and the noise."""
    rows, precision, states = Rows(program), program.precision, len(program.state)
    is_constant = not any(varies[2 : 2 + states])
    scratch, result = source.scratch(precision, rows.end // precision.itemsize), source.buffer(precision)
    starts = [*(rows.state + row * ROW_BYTES for row in range(states))]
    starts += [rows.noise + row * ROW_BYTES for row in range(len(program.noise))]
    lines, copies = [f"length = min({stages.TILE}, count - part)"], []
    for place, (start, name, moves) in enumerate(zip(starts, arguments[2:], varies[2:], strict=True)):
        if is_constant and place < states:
            lines.append(f"{scratch}[{start // precision.itemsize}] = {name}")
        else:
            copies.append(f"{scratch}[{start // precision.itemsize} + i] = {name}" + "[part + i]" * moves)
    lines += source.flat_loop("length", copies) if copies else []
    stage = source.number(stages.draw(program, is_constant))
    draw = source.applied(call, stage, f"({arguments[1]}, first + part, length, {scratch}, {result} + part)")
    lines.append(f"if bad or {draw} != {FINE}: return True")
    return [f"for part in range(0, count, {stages.TILE}):", *indented(lines)], result
