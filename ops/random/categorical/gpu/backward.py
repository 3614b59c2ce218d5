"""The gradients of the index draws on the gpu. Heads are added in a fixed order, never atomically.

A block takes a row. It writes every class's gradient as if none was drawn, and then mends those that were. Each of a
few draws adds up its class's heads by itself. Many draws are sorted first, which gives a sum for every class.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT32, FLOAT64, INT64
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu.block import block_sum
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import (
    THREADS,
    WARP,
    barrier,
    block_count,
    block_index,
    block_size,
    blocks_for,
    grid_index,
    grid_stride,
    shared_buffer,
    thread_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.definition import (
    is_kept,
    score_of,
    sharpness_of,
    slope_of,
    sum_tolerance,
    weight_of,
)
from mxsample.ops.random.categorical.gpu.filters import GpuOption, check_option
from mxsample.ops.random.categorical.gpu.pools import pooling
from mxsample.ops.random.categorical.gpu.rows import (
    BAD_DRAW,
    FLOOR,
    LAST,
    PEAK,
    REALS,
    SHARPNESS,
    UNNORMALISED,
    WIDEST_BLOCK,
    RowOption,
    RowRule,
    class_of,
    folding,
    option_of,
    read_rule,
    sweeping,
    threads_for,
)
from mxsample.ops.random.categorical.gpu.weighing import weighing_of
from mxsample.ops.random.categorical.options import is_temperature
from mxsample.ops.random.categorical.rules import check_distinct_draws

FEW_DRAWS = 256
_ADDED_AT_ONCE = 32


@device
def _checked_class(indices: Buffer, number: Index, classes: Index, flag: Buffer) -> Index:
    index = class_of(indices, number, classes)
    if index < 0:
        refuse(flag, BAD_DRAW, number, indices[number])
    return index


def _check_draws(indices: Buffer, size: Index, classes: Index, flag: Buffer) -> None:
    for number in range(grid_index(), size, grid_stride()):
        _checked_class(indices, number, classes, flag)


@device
def _sum_of_heads(head: Buffer, indices: Buffer, first: Index, draws: Index, classes: Index, index: Index) -> Real:
    total = 0.0
    for number in range(first, first + draws):
        if class_of(indices, number, classes) == index:
            total += head[number]
    return total


def _add_sorted(
    heads: Buffer, indices: Buffer, sums: Buffer, rows: Index, classes: Index, draws: Index, stride: Index
) -> None:
    """One level of a tree of sums, whose partial sums stand at a class's first draw and at each `stride`th."""
    reach = stride * _ADDED_AT_ONCE
    for number in range(grid_index(), rows * draws, grid_stride()):
        row = number // draws
        draw, index = number - row * draws, class_of(indices, number, classes)
        if index >= 0 and ((draw & (reach - 1)) == 0 or class_of(indices, number - 1, classes) != index):
            total = heads[number]
            for other in range((draw | (stride - 1)) + 1, min((draw | (reach - 1)) + 1, draws), stride):
                if class_of(indices, row * draws + other, classes) == index:
                    total += heads[row * draws + other]
            heads[number] = total
            if reach >= draws:
                sums[row * classes + index] = total


class _Draws:
    """What both gradients know of a call whose inputs start with the head, the data and the draws."""

    def __init__(self, call: Call, replace: bool = True) -> None:
        self.call, self.spec, self.classes = call, call.inputs[2], call.output.shape[-1]
        self.rows = call.output.size // self.classes
        self.draws = self.spec.size // self.rows
        self.are_summed = replace and self.draws > FEW_DRAWS
        self.sizes = self.rows, self.classes, self.draws
        work = self.classes + (0 if self.are_summed else self.draws * (self.draws if replace else 8) // 4)
        self.geometry = blocks_for(self.rows, 1), threads_for(self.rows, work)
        self.layout = Layout((call.output.size * self.are_summed if replace else 3 * self.spec.size, FLOAT64))
        reals = BufferOf(call.output.dtype)
        self.signature = reals, reals, BufferOf(self.spec.dtype), reals, REALS, FLAG, (INT64,) * 3
        if self.are_summed:
            self.validate = compile_kernel(_check_draws, BufferOf(self.spec.dtype), INT64, INT64, FLAG)
            self.add_sorted = compile_kernel(_add_sorted, REALS, BufferOf(self.spec.dtype), REALS, *[INT64] * 4)

    def room(self, head: Array, indices: Array, flag: Array, temp: TempSpace) -> Array:
        """The kernel's temp space. If draws are many, it has the sum of each class's heads."""
        (sums,) = temp.shared(self.layout)
        if self.are_summed:
            xp, shape = self.call.xp, (self.rows, self.draws)
            self.validate(blocks_for(indices.size), THREADS, indices, indices.size, self.classes, flag)
            order = xp.argsort(indices.reshape(shape), axis=1)  # CuPy's sort is stable.
            heads = xp.take_along_axis(head.reshape(shape), order, 1).astype(FLOAT64, copy=False)
            indices, stride = xp.take_along_axis(indices.reshape(shape), order, 1), 1
            sums.fill(0)
            while stride < self.draws:
                self.add_sorted(blocks_for(heads.size), THREADS, heads, indices, sums, *self.sizes, stride)
                stride *= _ADDED_AT_ONCE
        return sums

    def explain(self, reason: int, position: int, value: Any) -> MXNetError:
        if reason == UNNORMALISED:
            return refusals.unnormalised(self.call.output.shape, position, value)
        return refusals.bad_draw(self.spec.shape, position, self.spec.dtype.type(value), self.classes)


@device
def _write_plain(value: Real, index: Index, total: Real, context: Any) -> Real:
    result, sums, are_summed = context
    result[index] = sums[index] / value if are_summed and sums[index] != 0 else 0.0
    return total + value


_write_all_plain = folding(_write_plain)


def _plain_gradient(
    head: Buffer, data: Buffer, indices: Buffer, gradient: Buffer, sums: Buffer, flag: Buffer,
    sizes: Any, are_summed: bool, tolerance: Real,
) -> None:  # fmt: skip
    rows, classes, draws = sizes
    scratch = shared_buffer(np.float64, WARP)
    for row in range(block_index(), rows, block_count()):
        values, result, first = data + row * classes, gradient + row * classes, row * draws
        context = result, sums + row * classes, are_summed
        total = block_sum(_write_all_plain(values, thread_index(), classes, block_size(), 0.0, context), scratch)
        if thread_index() == 0 and not abs(total - 1) <= tolerance:
            refuse(flag, UNNORMALISED, row, total)
        for number in range(first + thread_index(), first if are_summed else first + draws, block_size()):
            index = _checked_class(indices, number, classes, flag)
            if index >= 0:
                result[index] = _sum_of_heads(head, indices, first, draws, classes, index) / values[index]


def backward_categorical(call: Call) -> Kernel:
    if not call.output.size:
        return do_nothing
    draws, tolerance = _Draws(call), sum_tolerance(call.output.dtype)
    launch = compile_kernel(_plain_gradient, *draws.signature, BOOL, FLOAT64, max_threads=WIDEST_BLOCK)

    def kernel(head: Array, data: Array, indices: Array, gradient: Array, temp: TempSpace) -> None:
        flag = call.backend.watch(draws.explain)
        sums = draws.room(head, indices, flag, temp)
        launch(*draws.geometry, head, data, indices, gradient, sums, flag, *draws.sizes, draws.are_summed, tolerance)

    return kernel


_SINGLE = weighing_of(FLOAT32, is_logits=True)
_GREATEST_FACTOR = 2.0**60
"""A weight in pairs of float32s may be multiplied by so much."""


@functools.cache
def _filtered_kernel(is_logits: bool, replace: bool, in_single: bool) -> Callable[..., None]:
    """With c the derivative by a class's score, its gradient is `c * slope`, and a row's *tilt* sums `c * score`."""
    unwind, accumulate = pooling(is_logits)
    localise, scaled = _SINGLE.localise, _SINGLE.scaled

    @device
    def write(result: Buffer, index: Index, value: Real, derivative: Real, rule: RowRule) -> Real:
        result[index] = derivative * slope_of(value, rule[SHARPNESS], is_logits) if derivative != 0 else 0.0
        return derivative * score_of(value, rule[PEAK], rule[SHARPNESS], is_logits)

    @device
    def write_class(value: Real, index: Index, tilt: Real, context: Any) -> Real:
        result, sums, are_summed, rule, peak, factor = context
        if not is_kept(value, index, rule[FLOOR], rule[LAST]) or (not replace and result[index] != 0):
            result[index] = 0
            return tilt
        own = sums[index] if are_summed else 0.0
        return tilt + write(
            result, index, value, own - factor * weight_of(value, peak, rule[SHARPNESS], is_logits), rule
        )

    @device
    def write_single(value: Real, index: Index, state: Index, context: Any) -> Index:
        result, rule, factor = context
        is_drawn = not replace and result[index] != np.float32(0)
        result[index] = np.float32(0) if is_drawn else scaled(value, index, rule, factor)
        return state

    write_doubles, write_singles = folding(write_class), sweeping(write_single, np.float32)

    @device
    def write_classes(values: Buffer, classes: Index, context: Any) -> Real:
        result, _, are_summed, rule, peak, factor = context
        if in_single:  # noqa: SIM102
            if not are_summed and abs(factor * rule[SHARPNESS]) < _GREATEST_FACTOR:
                singles = (
                    result,
                    localise((rule[FLOOR], rule[LAST], peak, rule[SHARPNESS])),
                    np.float32(-factor * rule[SHARPNESS]),
                )
                write_singles(values, 0, classes, thread_index(), block_size(), 0, singles)
                return 0.0
        return write_doubles(values, thread_index(), classes, block_size(), 0.0, context)

    @device
    def with_replacement(
        head: Buffer, values: Buffer, indices: Buffer, result: Buffer, sums: Buffer, flag: Buffer,
        first: Index, classes: Index, draws: Index, are_summed: bool, rule: RowRule, total: Real, scratch: Buffer,
    ) -> Real:  # fmt: skip
        thread, threads, heads = thread_index(), block_size(), 0.0
        for place in range(thread, classes if are_summed else draws, threads):
            heads += sums[place] if are_summed else head[first + place]
        factor = block_sum(heads, scratch) / total
        tilt = write_classes(values, classes, (result, sums, are_summed, rule, rule[PEAK], factor))
        barrier()
        for number in range(first + thread, first if are_summed else first + draws, threads):
            index = _checked_class(indices, number, classes, flag)
            if index >= 0 and is_kept(np.float64(values[index]), index, rule[FLOOR], rule[LAST]):
                value, own = np.float64(values[index]), _sum_of_heads(head, indices, first, draws, classes, index)
                write(
                    result, index, value, own - factor * weight_of(value, rule[PEAK], rule[SHARPNESS], is_logits), rule
                )
                tilt += head[number] * score_of(value, rule[PEAK], rule[SHARPNESS], is_logits)
        return tilt

    @device
    def without_replacement(
        head: Buffer, values: Buffer, indices: Buffer, result: Buffer, drawn: Buffer, flag: Buffer,
        first: Index, classes: Index, draws: Index, rule: RowRule, total: Real,
    ) -> Real:  # fmt: skip
        thread, threads, peaks, sums = thread_index(), block_size(), drawn + draws, drawn + 2 * draws
        # Until their gradients are written, the classes that were drawn are marked by a 1.
        for index in range(thread, classes, threads):
            result[index] = 0
        barrier()
        for draw in range(thread, draws, threads):
            index = max(_checked_class(indices, first + draw, classes, flag), 0)
            result[index] = 1
            drawn[draw] = values[index]
        unwind(drawn, draws, rule[PEAK], total, rule[SHARPNESS], peaks, sums)
        accumulate(head + first, draws, rule[SHARPNESS], peaks, sums)
        peak, factor = rule[PEAK], 0.0
        if draws > 0:
            peak, factor = peaks[draws - 1], sums[draws - 1]
            rule = rule[FLOOR], rule[LAST], peaks[0], rule[SHARPNESS]
        tilt = write_classes(values, classes, (result, sums, False, rule, peak, factor))
        barrier()
        for draw in range(thread, draws, threads):
            index = class_of(indices, first + draw, classes)
            if index >= 0 and is_kept(drawn[draw], index, rule[FLOOR], rule[LAST]):
                derivative = head[first + draw] - sums[draw] * weight_of(
                    drawn[draw], peaks[draw], rule[SHARPNESS], is_logits
                )
                tilt += write(result, index, drawn[draw], derivative, rule)
        return tilt

    def filtered_gradient(
        head: Buffer, data: Buffer, indices: Buffer, gradient: Buffer, room: Buffer, flag: Buffer,
        sizes: Any, are_summed: bool, summary: Buffer, by_temperature: Buffer, temperatures: RowOption,
    ) -> None:  # fmt: skip
        rows, classes, draws = sizes
        scratch = shared_buffer(np.float64, WARP)
        for row in range(block_index(), rows, block_count()):
            temperature = option_of(temperatures, row)
            check_option(is_temperature(temperature), 0, row, temperature, flag)
            floor, last, peak, total = read_rule(summary, row)
            rule = floor, last, peak, sharpness_of(temperature)
            values, result, first = data + row * classes, gradient + row * classes, row * draws
            if replace:
                sums = room + row * classes
                tilt = with_replacement(
                    head, values, indices, result, sums, flag, first, classes, draws, are_summed, rule, total, scratch
                )
            else:
                drawn = room + 3 * first
                tilt = without_replacement(
                    head, values, indices, result, drawn, flag, first, classes, draws, rule, total
                )
            tilt = block_sum(tilt, scratch)
            if thread_index() == 0:
                by_temperature[row] = -rule[SHARPNESS] * tilt if temperatures[1] >= 0 else 0.0

    return filtered_gradient


def backward_filtered(call: Call) -> Kernel:
    if not call.output.size:
        return do_nothing
    draws, option = _Draws(call, call.params.replace), GpuOption(call, 0, call.inputs[1])
    if not call.params.replace:
        check_distinct_draws(draws.draws, draws.classes)
    # Only the gradient of a temperature needs the tilt, which is a float64 sum.
    in_single = weighing_of(call.inputs[1].dtype, call.params.is_logits) is _SINGLE and option.spec is None
    source = _filtered_kernel(call.params.is_logits, call.params.replace, in_single)
    launch = compile_kernel(source, *draws.signature, BOOL, REALS, REALS, option.signature, max_threads=WIDEST_BLOCK)

    def explain(reason: int, position: int, value: Any) -> MXNetError:
        return draws.explain(reason, position, value) if reason else option.explain(position, value)

    def kernel(
        head: Array, data: Array, indices: Array, summary: Array, temperature: Any,
        gradient: Array, by_temperature: Array, temp: TempSpace,
    ) -> None:  # fmt: skip
        flag = call.backend.watch(explain)
        arrays = head, data, indices, gradient, draws.room(head, indices, flag, temp), flag
        extra = draws.are_summed, summary, by_temperature, *option.arguments(temperature, data)
        launch(*draws.geometry, *arrays, *draws.sizes, *extra)

    return kernel
