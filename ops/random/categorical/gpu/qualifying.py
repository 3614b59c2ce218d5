"""Ruling classes out of a race in float32, so that few need the float64 key of `definition`.

A class's leading byte bounds its time, and so its key, from both sides. If `draws` classes have keys of at least some
number, no class whose key is certainly below that number can win. Keys here are to the base 2.
"""

import math

import numpy as np

from mxsample.engine.dtypes import FLOAT32
from mxsample.engine.gpu.threads import atomic_add, barrier, block_size, load_four, shared_buffer, thread_index
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device
from mxsample.ops.random.categorical.definition import is_kept, leading_byte
from mxsample.ops.random.categorical.gpu.pairs import PairRule, localise
from mxsample.ops.random.categorical.gpu.rows import RowRule, sweeping
from mxsample.ops.random.categorical.gpu.select import BY_INDEX, selecting
from mxsample.ops.random.categorical.gpu.surveys import surveying
from mxsample.ops.random.categorical.gpu.weighing import weighing_of

_BYTES = 256
_LONGEST_TIME = np.float32(40)
_SHORTEST_TIME = np.float32(2.0**-63)
_MARGIN = np.float32(2.0**-12)
_RELATIVE_MARGIN = np.float32(2.0**-20)
"""Both are many times what rounding can add up to."""
_HOPELESS = np.float32(-1e37)
"""Lower keys all count as this one, so that none overflows."""
_ONE, _ABSENT = np.float32(1), np.float32(-math.inf)

_survey, _select = surveying(True, np.float32), selecting(weighing_of(FLOAT32, True), True, BY_INDEX).select


@device
def _time_at(byte: Real) -> Real:
    return min(max(-math.log1p(byte * np.float32(-1 / _BYTES)), _SHORTEST_TIME), _LONGEST_TIME)


@device
def _tabulate(boosts: Buffer) -> None:
    """The most that a time adds to a key, for each leading byte. The next byte's entry is the least."""
    for byte in range(thread_index(), _BYTES + 1, block_size()):
        time = _time_at(np.float32(byte))
        boosts[byte] = -math.log2(time)


@device
def _bound(value: Real, index: Index, context: tuple[PairRule, Word, Index, Buffer, Buffer, Buffer, Index]) -> None:
    rule, key, race, boosts, lows, highs, end = context
    floor, last, peak, factor, _, before, after = rule
    byte = np.int64(leading_byte(key, race, index))
    score = (np.float32(value) * before - peak * before) * after * factor
    low = max(score * (_ONE + _RELATIVE_MARGIN) + boosts[byte + 1] - _MARGIN, _HOPELESS)
    high = max(score * (_ONE - _RELATIVE_MARGIN) + boosts[byte] + _MARGIN, _HOPELESS)
    if index < end:
        is_running = is_kept(value, index, floor, last)
        lows[index] = low if is_running else _ABSENT
        highs[index] = high if is_running else _ABSENT


@device
def _enter(high: Real, place: Index, state: Index, context: tuple[Real, Buffer, Buffer, Index]) -> Index:
    needed, counter, entrants, first = context
    if high >= needed:
        entrants[atomic_add(counter, 0, 1)] = first + place
    return state


_enter_all = sweeping(_enter, np.float32)


@device
def qualify(
    row: Buffer, first: Index, length: Index, draws: Index, rule: RowRule, key: Word, race: Index, bounds: Buffer,
    entrants: Buffer,
) -> Index:  # fmt: skip
    """List and count the classes of a span that may win. `first` is a multiple of 4, and `bounds` two spans long."""
    boosts, counter = shared_buffer(np.float32, _BYTES + 1), shared_buffer(np.int64, 1)
    barrier()
    _tabulate(boosts)
    if thread_index() == 0:
        counter[0] = 0
    barrier()
    highs, end = bounds + length, first + length
    context = localise(rule), key, race, boosts, bounds + -first, highs + -first, end
    for four in range((first >> 2) + thread_index(), (end + 3) >> 2, block_size()):
        values = load_four(row, four << 2, end)  # The four share a block of random bits, which is made once.
        _bound(values[0], four << 2, context)
        _bound(values[1], four << 2 | 1, context)
        _bound(values[2], four << 2 | 2, context)
        _bound(values[3], four << 2 | 3, context)
    barrier()
    peak, least, count = _survey(bounds, 0, length)
    needed = _HOPELESS
    if count > draws:
        goal = draws - 0.5, False, False
        needed = np.float32(
            _select(bounds, bounds, length, np.int64(count), least, (-math.inf, -1, peak, 1.0), goal)[0]
        )
    _enter_all(highs, 0, length, thread_index(), block_size(), 0, (needed, counter, entrants, first))
    barrier()
    return counter[0]
