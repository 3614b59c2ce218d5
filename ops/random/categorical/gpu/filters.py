"""Working out each row's rule on the gpu: its peak, and the cut that the filters make."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.errors import MXNetError, bad_element
from mxsample.engine.gpu.block import block_max, block_min, block_sum
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, Explain, refuse
from mxsample.engine.gpu.threads import (
    MAX_THREADS,
    WARP,
    block_count,
    block_index,
    block_size,
    blocks_for,
    shared_buffer,
    thread_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.categorical.definition import INFINITY, SLACK, masked_value, sharpness_of, value_of
from mxsample.ops.random.categorical.gpu.rows import (
    REALS,
    RULE_SIZE,
    ceiling,
    diagnose,
    explain_rows,
    folding,
    is_valid,
    threads_for,
    write_four,
)
from mxsample.ops.random.categorical.gpu.select import selecting
from mxsample.ops.random.categorical.options import OPTIONS, aligned_shape, is_min_p, is_temperature, is_top_k, is_top_p

SPAN = 1 << 15
"""The whole grid surveys a row that is over twice as long as this, a block for each span."""

Survey = tuple[Real, Real, Real]
"""Of the classes that are not masked: the greatest value (infinite if any is invalid), the least, and their number."""


@device
def option_of(values: Buffer, step: Index, number: Real, row: Index) -> Real:
    """An option in a kernel is these three arguments. A negative step says that it is the number."""
    return number if step < 0 else np.float64(values[row * step])


class GpuOption:
    """Passes one option of a call to kernels, and explains their refusal of it."""

    def __init__(self, call: Call, index: int, data: Spec) -> None:
        self.option, self.xp = OPTIONS[index], call.xp
        self.spec, self.batch = call.input(self.option.param.name), data.shape[:-1]
        self.signature = BufferOf((self.spec or data).dtype), INT64, FLOAT64

    def arguments(self, value: Any, data: Array) -> tuple[Array, int, float]:
        if self.spec is None:
            return data, -1, self.option.neutral if value is None else value
        if self.spec.size not in (1, math.prod(self.batch)):
            value = self._spread(self.xp, value)
        return value, int(self.spec.size > 1), 0.0

    def _spread(self, xp: Any, array: Array) -> Array:
        return xp.broadcast_to(array.reshape(aligned_shape(array.shape, self.batch)), self.batch).copy()

    def explain(self, row: int, value: float) -> MXNetError:
        assert self.spec is not None
        shape, param = self.spec.shape, self.option.param
        position = self._spread(np, np.arange(self.spec.size).reshape(shape)).flat[row]
        return bad_element(param.name, shape, position, str(self.spec.dtype.type(value)), param.kind.expected)


@device
def _combine(survey: Survey) -> Survey:
    scratch = shared_buffer(np.float64, WARP)
    peak, least, count = survey
    peak = block_max(peak, scratch)
    least = block_min(least, scratch)
    return peak, least, block_sum(count, scratch)


@functools.cache
def surveying(is_logits: bool) -> Callable[..., Any]:
    """The device function `(row, begin, end)`, by which a block takes a Survey."""

    @device
    def include(value: Real, index: Index, survey: Survey, context: Index) -> Survey:
        peak, least, count = survey
        if value == masked_value(is_logits):
            return survey
        return max(peak, value) if is_valid(value, is_logits) else INFINITY, min(least, value), count + 1

    include_all = folding(include)

    @device
    def survey_of(row: Buffer, begin: Index, end: Index) -> Survey:
        return _combine(include_all(row, begin + thread_index(), end, block_size(), (-INFINITY, INFINITY, 0.0), 0))

    return survey_of


@functools.cache
def _spans_kernel(is_logits: bool) -> Callable[..., None]:
    survey_of = surveying(is_logits)

    def survey_spans(data: Buffer, surveys: Buffer, rows: Index, classes: Index, spans: Index) -> None:
        for item in range(block_index(), rows * spans, block_count()):
            row = item // spans
            begin = (item - row * spans) * SPAN
            peak, least, count = survey_of(data + row * classes, begin, min(begin + SPAN, classes))
            if thread_index() == 0:
                surveys[3 * item] = peak
                surveys[3 * item + 1] = least
                surveys[3 * item + 2] = count

    return survey_spans


@device
def _join_spans(surveys: Buffer, spans: Index) -> Survey:
    peak, least, count = -INFINITY, INFINITY, 0.0
    for span in range(thread_index(), spans, block_size()):
        peak = max(peak, surveys[3 * span])
        least = min(least, surveys[3 * span + 1])
        count += surveys[3 * span + 2]
    return _combine((peak, least, count))


@device
def check_option(accepted: bool, reason: Index, row: Index, value: Real, flag: Buffer) -> bool:
    if not accepted:
        refuse(flag, reason, row, value)
    return accepted


@functools.cache
def _rules_kernel(is_logits: bool, may_select: bool) -> Callable[..., None]:
    survey_of, select = surveying(is_logits), selecting(is_logits, False)

    def find_rules(
        data: Buffer, surveys: Buffer, rules: Buffer, flag: Buffer, rows: Index, classes: Index, spans: Index,
        temperatures: Buffer, temperature_step: Index, one_temperature: Real,
        top_ks: Buffer, top_k_step: Index, one_top_k: Real,
        top_ps: Buffer, top_p_step: Index, one_top_p: Real,
        min_ps: Buffer, min_p_step: Index, one_min_p: Real,
    ) -> None:  # fmt: skip
        for row in range(block_index(), rows, block_count()):
            temperature = option_of(temperatures, temperature_step, one_temperature, row)
            top_k = option_of(top_ks, top_k_step, one_top_k, row)
            top_p = option_of(top_ps, top_p_step, one_top_p, row)
            min_p = option_of(min_ps, min_p_step, one_min_p, row)
            usable = check_option(is_temperature(temperature), 0, row, temperature, flag)
            usable &= check_option(is_top_k(top_k), 1, row, top_k, flag)
            usable &= check_option(is_top_p(top_p), 2, row, top_p, flag)
            usable &= check_option(is_min_p(min_p), 3, row, min_p, flag)
            values = data + row * classes
            peak, least, count = (
                _join_spans(surveys + 3 * row * spans, spans) if spans else survey_of(values, 0, classes)
            )
            if count == 0 or peak == INFINITY:
                diagnose(data, row, classes, thread_index(), block_size(), is_logits, flag)
                usable = False

            # A refused row keeps no class.
            floor, last, sharpness = masked_value(is_logits) if usable else INFINITY, -1, sharpness_of(temperature)
            top_k = top_k if temperature > 0 else 1.0
            if may_select:
                for stage in range(2):
                    if usable and (top_p < 1 and count > 1 if stage else top_k < count):
                        goal, rule = top_p * SLACK if stage else top_k, (floor, last, peak, sharpness)
                        floor, last = select(values, values, classes, np.int64(count), least, rule, goal, stage == 1)
                        least, count = floor, top_k
            if usable and min_p > 0:
                lowest = value_of(min_p * SLACK, peak, sharpness, is_logits)
                if lowest > floor:
                    floor, last = lowest, classes
            if thread_index() == 0:
                write_four(rules, row, floor, last, peak, sharpness)

    return find_rules


class RuleFinder:
    """`find(data, options, rules, surveys)` fills the rules, and returns the flag through which the call refuses."""

    def __init__(self, call: Call, is_logits: bool) -> None:
        data = call.inputs[0]
        self.classes, self.is_logits, self.watch = data.shape[-1], is_logits, call.backend.watch
        self.rows = data.size // self.classes
        self.spans = ceiling(self.classes, SPAN) if self.classes > 2 * SPAN else 0
        self.room: tuple[tuple[int, DType], ...] = (
            (RULE_SIZE * self.rows, FLOAT64),
            (3 * self.rows * self.spans, FLOAT64),
        )
        """The temp space for `rules` and `surveys`."""
        self.options = [GpuOption(call, index, data) for index in range(len(OPTIONS))]
        self.explain = self._explainer(explain_rows(call))
        self.geometry = blocks_for(self.rows, 1), threads_for(self.rows, self.classes)
        values = BufferOf(data.dtype)
        signature = [values, REALS, REALS, FLAG, *[INT64] * 3, *(item for o in self.options for item in o.signature)]
        self.launcher = functools.cache(
            lambda may_select: compile_kernel(_rules_kernel(is_logits, may_select), *signature, max_threads=MAX_THREADS)
        )
        self.survey = self.spans and compile_kernel(
            _spans_kernel(is_logits), values, REALS, *[INT64] * 3, max_threads=MAX_THREADS
        )

    def _explainer(self, explain_row: Explain) -> Explain:
        def explain(reason: int, position: int, value: Any) -> MXNetError:
            if reason < len(OPTIONS):
                return self.options[reason].explain(position, value)
            return explain_row(reason, position, value)

        return explain

    def __call__(self, data: Array, options: Sequence[Any], rules: Array, surveys: Array) -> Array:
        flag, sizes = self.watch(self.explain), (self.rows, self.classes, self.spans)
        if self.survey:
            self.survey(blocks_for(self.rows * self.spans, 1), MAX_THREADS // 2, data, surveys, *sizes)
        temperature, top_k, top_p, _ = options
        may_be_greedy = self.options[0].spec is not None or temperature == 0
        arguments = [item for o, value in zip(self.options, options, strict=True) for item in o.arguments(value, data)]
        launch = self.launcher(may_be_greedy or top_k is not None or top_p is not None)
        launch(*self.geometry, data, surveys, rules, flag, *sizes, *arguments)
        return flag
