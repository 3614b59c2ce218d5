"""How the threads of a gpu block read a row together, weigh its classes and report its faults."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu.refusals import Explain, refuse
from mxsample.engine.gpu.threads import (
    RESIDENT_THREADS,
    WARP,
    blocks_for,
    load_four,
    local_buffer,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, device_routine
from mxsample.engine.prepare import Call
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.definition import INFINITY, is_kept, weight_of
from mxsample.ops.random.categorical.options import lowered
from mxsample.ops.random.categorical.rules import data_name, probability_dtype, sizes_of

REALS, INTEGERS = BufferOf(FLOAT64), BufferOf(INT64)

LOADS = 8
"""A thread issues this many loads before it uses the first, which is what keeps a device's memory busy."""
QUANTA = 2.0**62
"""Where weights are summed as integers, so many make a weight of 1."""
WIDEST_BLOCK = 512
"""In a larger block a thread has only 64 registers, too few for these kernels."""
NO_INDEX = 2**63 - 1

# Why a kernel refuses, in the order in which the cpu looks. The four options come first.
BAD_VALUE, NO_MASS, TOO_FEW, BAD_DRAW, UNNORMALISED = range(4, 9)

RowRule = tuple[Real, Index, Real, Real]
"""A row's `(floor, last, peak, sharpness)`, as `definition` names them. In memory it is RULE_SIZE float64s."""
FLOOR, LAST, PEAK, SHARPNESS, RULE_SIZE = range(5)

RowOption = tuple[Buffer, Index, Real]
"""An option in a kernel: an array, its step from row to row, and a number. A negative step selects the number."""
Weigh = Callable[[Real, Index, RowRule], Real]
"""A device function that gives the float64 weight of a class from its value, its index and its row's rule."""


def threads_for(rows: int, length: int) -> int:
    """The size of a block that reads one row. It is small when the rows alone fill the device, so few threads idle."""
    wanted = max(length // (8 * LOADS), min(length // LOADS, RESIDENT_THREADS // max(rows, 1)))
    return min(max(1 << max(wanted - 1, 0).bit_length(), WARP), WIDEST_BLOCK)


def blocks_with_room(items: int, room: int) -> int:
    """The size of a grid whose blocks each need so many elements of temp space, which should stay in the cache."""
    return min(blocks_for(items, 1), max(128, (1 << 21) // room))


@device
def ceiling(count: Index, unit: Index) -> Index:
    return (count + unit - 1) // unit


def folding(visit: Callable[..., Any]) -> Callable[..., Any]:
    """A device function that does `state = visit(value, index, state, context)` for every `stride`th class."""

    @device
    def fold(row: Buffer, first: Index, stop: Index, stride: Index, initial: Any, context: Any) -> Any:
        state, values = initial, local_buffer(np.float64, LOADS)
        for start in range(first, stop, LOADS * stride):
            for step in range(LOADS):
                values[step] = row[min(start + step * stride, stop - 1)]
            for step in range(LOADS):
                if start + step * stride < stop:
                    state = visit(values[step], start + step * stride, state, context)
        return state

    return fold


def sweeping(visit: Callable[..., Any], real: Any) -> Callable[..., Any]:
    """As `folding`, for several threads that read the classes from `begin` to `end` in fours, as the type `real`."""

    @device
    def visit_four(values: Any, index: Index, end: Index, initial: Any, context: Any) -> Any:
        state = visit(real(values[0]), index, initial, context)
        if index + 1 < end:
            state = visit(real(values[1]), index + 1, state, context)
        if index + 2 < end:
            state = visit(real(values[2]), index + 2, state, context)
        if index + 3 < end:
            state = visit(real(values[3]), index + 3, state, context)
        return state

    @device
    def sweep(row: Buffer, begin: Index, end: Index, member: Index, members: Index, initial: Any, context: Any) -> Any:
        state, first = initial, begin + 4 * member
        if first < end:
            values = load_four(row, first, end)
            for start in range(first, end, 4 * members):
                # The next load is under way while these are visited.
                following = load_four(row, start + 4 * members, end) if start + 4 * members < end else values
                state = visit_four(values, start, end, state, context)
                values = following
        return state

    return sweep


@device
def read_rule(rules: Buffer, row: Index) -> RowRule:
    rule = rules + RULE_SIZE * row
    return rule[FLOOR], np.int64(rule[LAST]), rule[PEAK], rule[SHARPNESS]


@device
def option_of(option: RowOption, row: Index) -> Real:
    values, step, number = option
    return number if step < 0 else np.float64(values[row * step])


@device
def threshold_of(option: RowOption, row: Index) -> Real:
    """`option_of` for top-p and min-p, as they are met. With an array, the number is its `Option.leeway`."""
    values, step, number = option
    return number if step < 0 else lowered(np.float64(values[row * step]), number)


@device
def write_four(buffer: Buffer, row: Index, first: Real, second: Index, third: Real, fourth: Real) -> None:
    """Store a row's rule, or its summary."""
    buffer[4 * row] = first
    buffer[4 * row + 1] = second
    buffer[4 * row + 2] = third
    buffer[4 * row + 3] = fourth


@functools.cache
def filtered_weight(is_logits: bool) -> Weigh:
    @device
    def weigh(value: Real, index: Index, rule: RowRule) -> Real:
        floor, last, peak, sharpness = rule
        return weight_of(value, peak, sharpness, is_logits) if is_kept(value, index, floor, last) else 0.0

    return weigh


@device
def is_valid(value: Real, is_logits: bool) -> bool:
    return value < INFINITY and (is_logits or value >= 0)


@device
def class_of(indices: Buffer, number: Index, classes: Index) -> Index:
    """The class that an index names, or -1 if there is none: an index that is being refused may hold anything."""
    return np.int64(indices[number]) if 0 <= np.float64(indices[number]) < classes else -1


@device
def first_above(table: Buffer, low: Index, high: Index, target: Any) -> Index:
    """The first entry from `low` on that exceeds the target, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        if table[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@device_routine
def diagnose(
    data: Buffer, row: Index, classes: Index, first: Index, stride: Index, is_logits: bool, flag: Buffer
) -> None:
    """Refuse a row that cannot be drawn from: for its first bad value if it has one, else for having no mass."""
    refuse(flag, NO_MASS, row, 0)
    for position in range(row * classes + first, (row + 1) * classes, stride):
        if not is_valid(np.float64(data[position]), is_logits):
            refuse(flag, BAD_VALUE, position, data[position])
            break


def explain_rows(call: Call) -> Explain:
    """The errors for the faults of the rows of the call's first input."""
    name, data = data_name(call.params), call.inputs[0]

    def explain(reason: int, position: int, value: Any) -> MXNetError:
        if reason == NO_MASS:
            return refusals.no_mass(name, data.shape, position)
        if reason == TOO_FEW:
            return refusals.too_few_classes(name, data.shape, position, value, sizes_of(call).draws)
        return refusals.bad_value(name, data.shape, position, probability_dtype(data.dtype).type(value))

    return explain
