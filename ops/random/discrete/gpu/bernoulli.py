"""Bernoulli draws on the gpu, four neighbours to a thread."""

import functools
from collections.abc import Callable
from typing import Any

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import THREADS, blocks_for, grid_index, grid_stride, store_group
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.kernels.loops import watch
from mxsample.engine.kernels.validation import checker, out_of_domain
from mxsample.engine.prepare import Call
from mxsample.engine.resources import Stream
from mxsample.engine.spec import Array
from mxsample.ops.random.bits.philox import locate, run_end
from mxsample.ops.random.discrete.bernoulli_digits import Coins, comes_up, four_digits


@device
def _number(chance: Real, draw: Index, repeat: Index, size: Index, flag: Index) -> Real:
    return chance


@functools.cache
def _element(source: Any, low: float, high: float) -> Any:
    @device
    def read(chances: Buffer, draw: Index, repeat: Index, size: Index, flag: Buffer) -> Real:
        place = source(draw, repeat, size)
        if not low <= chances[place] <= high:
            refuse(flag, 0, place, chances[place])
        return chances[place]

    return read


@functools.cache
def _kernel(read: Any, is_logit: int) -> Any:
    @device
    def toss(digits: Word, key: Word, position: Index, value: Real, one: Real) -> Real:
        return one if comes_up(digits, key, position, value, is_logit) else 0.0

    def bernoulli(
        count: Index, row_size: Index, repeat: Index, size: Index, chances: Any, flag: Any, one: Real, out: Buffer,
        ticket: Word, keys: Buffer, keying: Index,
    ) -> None:  # fmt: skip
        for first in range(4 * grid_index(), count, 4 * grid_stride()):
            key, position = locate(ticket, keys, keying, row_size, first)
            if position & 3 == 0 and first + 4 <= run_end(keying, row_size, first, count):
                digits = four_digits(key, position)
                a = toss(digits, key, position, read(chances, first, repeat, size, flag), one)
                b = toss(digits, key, position + 1, read(chances, first + 1, repeat, size, flag), one)
                c = toss(digits, key, position + 2, read(chances, first + 2, repeat, size, flag), one)
                d = toss(digits, key, position + 3, read(chances, first + 3, repeat, size, flag), one)
                store_group(out, first, (a, b, c, d))
            else:
                for i in range(first, min(first + 4, count)):
                    key, position = locate(ticket, keys, keying, row_size, i)
                    out[i] = toss(four_digits(key, position), key, position, read(chances, i, repeat, size, flag), one)

    return bernoulli


def toss_coins(call: Call, coins: Coins) -> Callable[..., None]:
    spec, spread, domain = coins.chances, coins.spread, coins.domain
    read = _element(spread.source, domain.low, domain.high) if spec else _number
    signature = (*[INT64] * 4, *((BufferOf(spec.dtype), FLAG) if spec else (FLOAT64, INT64)), FLOAT64)
    launch = compile_kernel(_kernel(read, int(coins.is_logit)), *signature, BufferOf(coins.out.dtype), *STREAM)
    blocks = blocks_for(coins.out.size, 4 * THREADS)
    run = functools.partial(launch, blocks, THREADS, coins.out.size, coins.row_size, spread.repeat, spread.size)
    check = checker(call, coins.name, spec, domain)

    def toss(chances: Any, one: float, out: Array, stream: Stream) -> None:
        if spec is None or spec.size != spread.size:  # A position in an expanded copy would mean nothing to the caller.
            check(chances)
        if spec is None:
            run(chances, 0, one, out, *stream)
        else:
            run(spread.expand(chances), watch(call, out_of_domain(coins.name, spec, domain)), one, out, *stream)

    return toss
