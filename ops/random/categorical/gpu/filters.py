"""Working out each row's rule on the gpu: its peak, and the cut that the filters make."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64, DType
from mxsample.engine.errors import MXNetError, bad_element
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.refusals import FLAG, refuse
from mxsample.engine.gpu.threads import (
    THREADS,
    block_count,
    block_index,
    block_size,
    blocks_for,
    thread_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, device_routine
from mxsample.engine.prepare import Call
from mxsample.engine.spec import Array, Spec
from mxsample.ops.random.categorical.definition import INFINITY, masked_value, value_of
from mxsample.ops.random.categorical.gpu.rows import (
    FLOOR,
    LAST,
    REALS,
    RULE_SIZE,
    RowOption,
    diagnose,
    explain_rows,
    option_of,
    threads_for,
    threshold_of,
    write_four,
)
from mxsample.ops.random.categorical.gpu.select import BY_INDEX, BY_LIST, BY_WEIGHT, Goal, selecting
from mxsample.ops.random.categorical.gpu.shortlists import (
    Shortlister,
    Shortlists,
    first_goal,
    read_shortlist,
    spans_for,
)
from mxsample.ops.random.categorical.gpu.surveys import SURVEY_SIZE, join_spans, surveying
from mxsample.ops.random.categorical.gpu.weighing import Weighing, weighing_of
from mxsample.ops.random.categorical.options import (
    OPTIONS,
    aligned_shape,
    filtering,
    filters_of,
    is_min_p,
    is_temperature,
    is_top_k,
    is_top_p,
    unchanged,
)


class GpuOption:
    """Passes one option of a call to kernels, and explains their refusal of it."""

    def __init__(self, call: Call, index: int, data: Spec) -> None:
        self.option, self.xp = OPTIONS[index], call.xp
        self.spec, self.batch = call.input(self.option.param.name), data.shape[:-1]
        self.signature = BufferOf((self.spec or data).dtype), INT64, FLOAT64

    def arguments(self, value: Any, data: Array) -> tuple[Array, int, float]:
        if self.spec is None:
            return data, -1, self.option.neutral if value is None else float(value)
        if self.spec.size not in (1, math.prod(self.batch)):
            value = self._for_each_row(self.xp, value)
        return value, int(self.spec.size > 1), self.option.leeway(self.spec.dtype)

    def _for_each_row(self, xp: Any, array: Array) -> Array:
        return xp.broadcast_to(array.reshape(aligned_shape(array.shape, self.batch)), self.batch).copy()

    def explain(self, row: int, value: float) -> MXNetError:
        assert self.spec is not None
        shape, param = self.spec.shape, self.option.param
        position = self._for_each_row(np, np.arange(self.spec.size).reshape(shape)).flat[row]
        return bad_element(param.name, shape, position, str(self.spec.dtype.type(value)), param.kind.expected)


@device
def check_option(accepted: bool, reason: Index, row: Index, value: Real, flag: Buffer) -> bool:
    if not accepted:
        refuse(flag, reason, row, value)
    return accepted


Row = tuple[Any, Index, Real, Real, Real, Goal]
"""The (values, ties, length) to select among; the numbers of classes and of unmasked ones; the peak, the sharpness and
the first goal."""
_AMONG, _CLASSES, _UNMASKED, _PEAK, _SHARPNESS, _GOAL = range(6)
Cut = tuple[Real, Index, Real, Real]
"""The floor and the last, a bound below the values that are kept, and one above their number."""
_LEAST, _MOST_KEPT = 2, 3


@functools.cache
def _filtering(select: Any, is_logits: bool) -> Callable[..., Cut]:
    @device_routine
    def cut_at(row: Row, cut: Cut, goal: Goal) -> tuple[Real, Index]:
        values, ties, length = row[_AMONG]
        rule = cut[FLOOR], cut[LAST], row[_PEAK], row[_SHARPNESS]
        return select(values, ties, length, np.int64(cut[_MOST_KEPT]), cut[_LEAST], rule, goal)

    @device
    def by_count(row: Row, cut: Cut, count: Real) -> Cut:
        if count >= row[_UNMASKED]:
            return cut
        floor, last = cut_at(row, cut, row[_GOAL])
        return floor, last, floor, count

    @device
    def by_share(row: Row, cut: Cut, share: Real) -> Cut:
        if share == 1 or not (row[_GOAL][BY_WEIGHT] or cut[_MOST_KEPT] > 1):
            return cut
        floor, last = cut_at(row, cut, row[_GOAL] if row[_GOAL][BY_WEIGHT] else (share, True, True))
        return floor, last, floor, cut[_MOST_KEPT]

    @device
    def by_ratio(row: Row, cut: Cut, ratio: Real) -> Cut:
        least = value_of(ratio, row[_PEAK], row[_SHARPNESS], is_logits) if ratio > 0 else -INFINITY
        return (least, row[_CLASSES], least, cut[_MOST_KEPT]) if least > cut[FLOOR] else cut

    return filtering(by_count, by_share, by_ratio) if select else filtering(unchanged, unchanged, by_ratio)


@functools.cache
def _rules_kernel(weighing: Weighing, is_logits: bool, may_select: bool, has_spans: bool) -> Callable[..., None]:
    survey_of = surveying(is_logits, weighing.real)
    select = selecting(weighing, is_logits, BY_LIST if has_spans else BY_INDEX).select
    apply_filters = _filtering(select if may_select else None, is_logits)

    def find_rules(
        data: Buffer, surveys: Buffer, rules: Buffer, flag: Buffer, shortlists: Shortlists, sizes: Any,
        temperatures: RowOption, top_ks: RowOption, top_ps: RowOption, min_ps: RowOption,
    ) -> None:  # fmt: skip
        lists, ties, tallies = shortlists
        rows, classes, spans = sizes
        for row in range(block_index(), rows, block_count()):
            temperature = option_of(temperatures, row)
            top_k = option_of(top_ks, row)
            top_p = option_of(top_ps, row)
            min_p = option_of(min_ps, row)
            usable = check_option(is_temperature(temperature), 0, row, temperature, flag)
            usable &= check_option(is_top_k(top_k), 1, row, top_k, flag)
            usable &= check_option(is_top_p(top_p), 2, row, top_p, flag)
            usable &= check_option(is_min_p(min_p), 3, row, min_p, flag)
            start = row * classes
            peak, least, count = join_spans(surveys, row, spans) if has_spans else survey_of(data + start, 0, classes)
            if count == 0 or peak == INFINITY:
                diagnose(data, row, classes, thread_index(), block_size(), is_logits, flag)
                usable = False

            top_p = threshold_of(top_ps, row)
            filters = filters_of(temperature, top_k, top_p, threshold_of(min_ps, row))
            floor, last, sharpness = INFINITY, -1, filters[0]  # A refused row keeps no class.
            if usable:
                goal, length, listed = first_goal(filters, count), classes, count
                if may_select and has_spans:
                    length, goal = read_shortlist(tallies, row, goal)
                    listed = np.float64(length)
                among = lists + start if has_spans else data + start, ties + start, length
                no_cut = masked_value(is_logits), -1, least, listed
                floor, last, _, _ = apply_filters((among, classes, count, peak, sharpness, goal), no_cut, filters)
            if thread_index() == 0:
                write_four(rules, row, floor, last, peak, sharpness)

    return find_rules


class RuleFinder:
    """`find(data, options, rules, surveys)` fills the rules, and returns the flag through which the call refuses."""

    def __init__(self, call: Call, is_logits: bool) -> None:
        data = call.inputs[0]
        self.classes, self.is_logits, self.watch = data.shape[-1], is_logits, call.backend.watch
        self.rows = data.size // self.classes
        self.spans = spans_for(self.rows, self.classes)
        self.room: tuple[tuple[int, DType], ...] = (
            (RULE_SIZE * self.rows, FLOAT64),
            (SURVEY_SIZE * self.rows * self.spans, FLOAT64),
        )
        """The temp space for `rules` and `surveys`."""
        self.options = [GpuOption(call, index, data) for index in range(len(OPTIONS))]
        self.explain_row = explain_rows(call)
        weighing, of_options = weighing_of(data.dtype, is_logits), [option.signature for option in self.options]
        # Selecting takes more registers than the threads of the widest block have, and most in float64.
        widest = 3 * THREADS // 2 if weighing.real is np.float32 and not self.spans else THREADS
        self.geometry = blocks_for(self.rows, 1), min(threads_for(self.rows, self.classes), widest)
        self.shortlister = Shortlister(call, weighing, is_logits, self.spans, of_options[:3])
        signature = BufferOf(data.dtype), REALS, REALS, FLAG, self.shortlister.signature, (INT64,) * 3, *of_options

        @functools.cache
        def launcher(may_select: bool) -> Callable[..., None]:
            kernel = _rules_kernel(weighing, is_logits, may_select, self.spans > 0)
            return compile_kernel(kernel, *signature, max_threads=widest)

        self.launcher = launcher

    def explain(self, reason: int, position: int, value: Any) -> MXNetError:
        if reason < len(OPTIONS):
            return self.options[reason].explain(position, value)
        return self.explain_row(reason, position, value)

    def __call__(self, data: Array, options: Sequence[Any], rules: Array, surveys: Array) -> Array:
        flag, sizes = self.watch(self.explain), (self.rows, self.classes, self.spans)
        temperature, top_k, top_p, _ = options
        may_select = self.options[0].spec is not None or temperature == 0 or top_k is not None or top_p is not None
        temperatures, top_ks, top_ps, min_ps = map(GpuOption.arguments, self.options, options, itertools.repeat(data))
        selecting_options = *temperatures, *top_ks, *top_ps
        arrays = data, surveys, rules, flag, *self.shortlister(data, surveys, selecting_options, may_select)
        self.launcher(may_select)(*self.geometry, *arrays, *sizes, *selecting_options, *min_ps)
        return flag
