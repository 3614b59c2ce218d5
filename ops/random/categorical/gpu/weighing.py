"""Summing and searching the weights of a row's classes, in float64 or in the pairs of float32s that `pairs` defines."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, DType
from mxsample.engine.gpu.block import warp_scan
from mxsample.engine.gpu.threads import WARP, ballot, lane_index, lowest_bit, shuffle, shuffle_xor
from mxsample.engine.kernels.language import Buffer, Index, Real, Word, device, leading_zeros
from mxsample.ops.random.categorical.definition import INFINITY, weight_of
from mxsample.ops.random.categorical.gpu import pairs
from mxsample.ops.random.categorical.gpu.rows import (
    PEAK,
    QUANTA,
    SHARPNESS,
    RowRule,
    ceiling,
    filtered_weight,
    sweeping,
)

Function = Callable[..., Any]


class Arithmetic(NamedTuple):
    """Device functions of weights, whichever way those are held."""

    from_real: Function
    to_real: Function
    plus: Function
    exceeds: Function
    swapped: Function
    """`swapped(weight, lanes)` is `shuffle_xor`."""
    times: Function
    """The product with a factor, as a single number."""


class Weighing(NamedTuple):
    """Device functions of a row's classes from `begin` to `end`. Totals and targets are float64s.

    A search returns the first class whose cumulative weight exceeds the target, and what is left of the target at the
    start of that class. If rounding leaves the sum short, it takes the last class of positive weight.
    """

    real: Any
    """The type in which values are read."""
    localise: Function
    """From a RowRule to the `rule` that the others take, whose first three items mean the same. Once for each row."""
    quanta: Function
    """`(value, rule)`: a kept class's weight in whole QUANTA."""
    scaled: Function
    """`(value, index, rule, factor)`: a class's weight times a factor of the type `real`."""
    add_up: Function
    """`(row, begin, end, member, members, rule)`: the share of one of the threads that sum a row together."""
    sum_by_warp: Function
    """`(row, begin, end, rule)`"""
    search_by_warp: Function
    """`(row, begin, end, target, rule)`"""
    search: Function
    """The same by one thread."""


def _weighing(arithmetic: Arithmetic, real: Any, localise: Function, weigh: Function, quanta: Function) -> Weighing:
    from_real, to_real, plus, exceeds, swapped, times = arithmetic

    @device
    def scaled(value: Real, index: Index, rule: Any, factor: Real) -> Real:
        return times(weigh(value, index, rule), factor)

    @device
    def add_weight(value: Real, index: Index, total: Any, rule: Any) -> Any:
        return plus(total, weigh(value, index, rule))

    add_all = sweeping(add_weight, real)

    @device
    def add_up(row: Buffer, begin: Index, end: Index, member: Index, members: Index, rule: Any) -> Real:
        return to_real(add_all(row, begin, end, member, members, from_real(0.0), rule))

    @device
    def sum_by_warp(row: Buffer, begin: Index, end: Index, rule: Any) -> Real:
        total = add_all(row, begin, end, lane_index(), WARP, from_real(0.0), rule)
        for level in range(5):
            total = plus(total, swapped(total, 16 >> level))
        return to_real(total)

    @device
    def search_by_warp(row: Buffer, begin: Index, end: Index, target: Real, rule: Any) -> tuple[Index, Real]:
        while end - begin > 1:
            share = ceiling(end - begin, WARP) | 1  # An odd stride spreads the lanes over the banks of shared memory.
            first, own = begin + lane_index() * share, from_real(0.0)
            for index in range(first, min(first + share, end)):
                own = add_weight(real(row[index]), index, own, rule)
            mine = to_real(own)
            through = warp_scan(mine)
            beyond, positive = ballot(through > target and mine > 0), ballot(mine > 0)
            lane = lowest_bit(beyond) if beyond != 0 else 63 - np.int64(leading_zeros(positive | np.uint64(1)))
            target -= shuffle(through - mine, lane)
            begin += lane * share
            end = min(begin + share, end)
        return begin, target

    @device
    def search(row: Buffer, begin: Index, end: Index, target: Real, rule: Any) -> tuple[Index, Real]:
        found, goal, zero = begin, from_real(target), from_real(0.0)
        before, through = zero, zero
        for index in range(begin, end):
            weight = weigh(real(row[index]), index, rule)
            if exceeds(weight, zero):
                found, before = index, through
                through = plus(through, weight)
                if exceeds(through, goal):
                    break
        return found, target - to_real(before)

    return Weighing(real, localise, quanta, scaled, add_up, sum_by_warp, search_by_warp, search)


@device
def _same(value: Any) -> Any:
    return value


@device
def _plus(left: Real, right: Real) -> Real:
    return left + right


@device
def _exceeds(left: Real, right: Real) -> bool:
    return left > right


@device
def _times(left: Real, right: Real) -> Real:
    return left * right


@device
def _plain_weight(value: Real, index: Index, rule: Any) -> Real:
    """A negative weight spoils the total, as NaN and infinity do by themselves."""
    return value if value >= 0 else INFINITY


_FLOAT64 = Arithmetic(_same, _same, _plus, _exceeds, shuffle_xor, _times)
_PAIRS = Arithmetic(pairs.from_real, pairs.to_real, pairs.plus, pairs.exceeds, pairs.swapped, pairs.times)
_OF_SINGLE_LOGITS = _weighing(_PAIRS, np.float32, pairs.localise, pairs.weigh, pairs.quanta)
PLAIN = _weighing(_FLOAT64, np.float64, _same, _plain_weight, _same)
"""Each value is its own weight, and the rule is ignored."""


@functools.cache
def in_float64(is_logits: bool) -> Weighing:
    @device
    def quanta(value: Real, rule: RowRule) -> Word:
        return np.uint64(weight_of(value, rule[PEAK], rule[SHARPNESS], is_logits) * QUANTA)

    return _weighing(_FLOAT64, np.float64, _same, filtered_weight(is_logits), quanta)


def weighing_of(dtype: DType, is_logits: bool) -> Weighing:
    """For rows of this dtype that have a rule."""
    return _OF_SINGLE_LOGITS if is_logits and dtype in (FLOAT16, FLOAT32) else in_float64(is_logits)
