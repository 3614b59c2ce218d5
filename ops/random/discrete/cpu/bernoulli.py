"""Bernoulli draws on the cpu. Vectors of float32 decide all but the near ties, which `coins.comes_up` then settles."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import stack_buffer, view
from mxsample.engine.cpu.parallel import in_parts
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, UINT64
from mxsample.engine.kernels.devices import STREAM, bits_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.kernels.validation import checker
from mxsample.engine.prepare import Call
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.math import elementary
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.bits.words import fill_blocks
from mxsample.ops.random.discrete.bernoulli_digits import FIRST_DIGITS, Coins, comes_up
from mxsample.ops.random.discrete.cpu.gather import GATHER_MARGIN, gather

_BATCH = 1024
_LONG_WORDS, _ROOM = _BATCH // 4, _BATCH + GATHER_MARGIN
_SHORTEST_DIRECT_RUN = 128
_HALF, _ONE, _DIGITS = np.float32(0.5), np.float32(1), np.float32(FIRST_DIGITS)
_NEAR = np.float32(0.6)  # Half a digit, and five times what float32 can be off by.

_exp = specialise(elementary.exp, FLOAT32)


@functools.cache
def _kernel(is_logit: bool) -> Any:
    @device
    def lead(value: Real, digit: Index) -> Real:
        """By how many digits the rounded chance exceeds the middle of the uniform's first one."""
        chance = np.float32(value)
        if is_logit:
            odds = _exp(-abs(chance))
            chance = odds / (_ONE + odds)
        return chance * _DIGITS - (np.float32(np.int32(digit)) + _HALF)

    @device
    def decide(
        key: Word, position: Index, count: Index, blocks: Buffer, values: Buffer, one: Word, out: Buffer
    ) -> bool:
        fill_blocks(key, position >> 3, ((position & 7) + count + 7) >> 3, 0, 0, blocks)
        digits = view(blocks, np.uint16) + (position & 7)
        doubts = np.int32(0)
        for i in range(count):
            value = values[i]
            ahead = lead(value, digits[i])
            out[i] = one if (ahead > np.float32(0)) != (is_logit and value > np.float32(0)) else np.uint64(0)
            is_valid = is_logit or (value >= np.float32(0)) & (value <= _ONE)
            doubts = np.int32(doubts + (not (abs(ahead) > _NEAR) & is_valid))
        for i in range(count if doubts else 0):
            if not (values[i] == values[i] if is_logit else 0 <= values[i] <= 1):
                return False
            if abs(lead(values[i], digits[i])) <= _NEAR:
                four = blocks[((position & 7) + i) >> 2]
                out[i] = one if comes_up(four, key, position + i, values[i], is_logit) else np.uint64(0)
        return True

    def bernoulli(
        start: Index, stop: Index, row_size: Index, repeat: Index, size: Index, number: Real, chances: Buffer,
        one: Word, out: Buffer, ticket: Word, keys: Buffer, keying: Index,
    ) -> Index:  # fmt: skip
        """A `size` of 0 stands for the number. Returns 1 if a parameter is bad."""
        blocks, gathered = stack_buffer(np.uint64, _LONG_WORDS), stack_buffer(np.float64, _ROOM)
        for i in range(0 if size else min(stop - start, _BATCH)):
            gathered[i] = number
        while start < stop:
            key, position = locate(ticket, keys, keying, row_size, start)
            count = min(run_end(keying, row_size, start, stop) - start, _BATCH - (position & 7))
            if repeat == 1 and size >= _SHORTEST_DIRECT_RUN:
                count = min(count, size - start % size)
                is_valid = decide(key, position, count, blocks, chances + start % size, one, out + start)
            else:
                if size:
                    gather(chances, repeat, size, start, count, gathered)
                is_valid = decide(key, position, count, blocks, gathered, one, out + start)
            if not is_valid:
                return 1
            start += count
        return 0

    return bernoulli


def toss_coins(call: Call, coins: Coins) -> Callable[..., None]:
    out, spread = coins.out, coins.spread
    bits = bits_of(out.dtype)
    chances = BufferOf(coins.chances.dtype if coins.chances else FLOAT32)
    signature = (*[INT64] * 5, FLOAT64, chances, UINT64, bits, *STREAM)
    loop = in_parts(compile_kernel(_kernel(coins.is_logit), *signature), out.size, 1 + coins.is_logit, 64)
    run = functools.partial(loop, coins.row_size, spread.repeat, spread.size if coins.chances else 0)
    check = checker(call, coins.name, coins.chances, coins.domain)
    encode = functools.lru_cache(maxsize=16)(lambda one: int(np.array(one, out.dtype).view(bits.dtype)))

    def with_number(chance: float, one: float, out: Array, stream: Stream) -> None:
        check(chance)
        run(chance, out, encode(one), out, *stream)

    def with_array(chances: Array, one: float, out: Array, stream: Stream) -> None:
        if run(0.0, spread.expand(chances), encode(one), out, *stream):
            check(chances)

    return with_array if coins.chances else with_number
