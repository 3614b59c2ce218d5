"""The gpu compute functions of the index operators."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64, INT64
from mxsample.engine.gpu.block import block_sum
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import (
    WARP,
    block_count,
    block_index,
    block_size,
    shared_buffer,
    thread_index,
)
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical.gpu.backward import backward_categorical, backward_filtered
from mxsample.ops.random.categorical.gpu.draws import coarse_room, draws_with_replacement
from mxsample.ops.random.categorical.gpu.filters import RuleFinder
from mxsample.ops.random.categorical.gpu.race import distinct_integers, draws_without_replacement
from mxsample.ops.random.categorical.gpu.rows import REALS, WIDEST_BLOCK, explain_rows, read_rule, sweeping
from mxsample.ops.random.categorical.gpu.weighing import Weighing, weighing_of
from mxsample.ops.random.categorical.options import OPTIONS
from mxsample.ops.random.categorical.rules import do_nothing

__all__ = [
    "backward_categorical",
    "backward_filtered",
    "categorical",
    "distinct_integers",
    "filter_probs",
    "sample_filtered",
]

_OPTION_COUNT = len(OPTIONS)


def categorical(call: Call) -> Kernel:
    if not call.inputs[0].size:
        return do_nothing
    if call.inputs[0].dtype == FLOAT64:
        # Only float64 weights can have a total out of float64's range, so they are taken relative to their peak.
        relative = _filtered_draws(call, is_logits=False, replace=True)
        return lambda data, *arguments: relative(data, *[None] * _OPTION_COUNT, *arguments)
    draw = draws_with_replacement(call, has_rules=False, is_logits=False)
    layout, watch, explain = Layout(coarse_room(call)), call.backend.watch, explain_rows(call)

    def kernel(data: Array, *arguments: Any) -> None:
        (coarse,) = arguments[-1].shared(layout)
        draw(data, coarse, arguments[:-2], watch(explain), arguments[-2], coarse)

    return kernel


def sample_filtered(call: Call) -> Kernel:
    return _filtered_draws(call, call.params.is_logits, call.params.replace) if call.inputs[0].size else do_nothing


def _filtered_draws(call: Call, is_logits: bool, replace: bool) -> Kernel:
    find_rules = RuleFinder(call, is_logits)
    if replace:
        draw, room = draws_with_replacement(call, has_rules=True, is_logits=is_logits), [coarse_room(call)]
    else:
        draw, room = draws_without_replacement(call)
    layout = Layout(*find_rules.room, *room)

    def kernel(data: Array, *arguments: Any) -> None:
        rules, surveys, *arrays = arguments[-1].shared(layout)
        flag = find_rules(data, arguments[:_OPTION_COUNT], rules, surveys)
        draw(data, rules, arguments[_OPTION_COUNT:-2], flag, arguments[-2], *arrays)

    return kernel


@functools.cache
def _probabilities_kernel(weighing: Weighing) -> Callable[..., None]:
    real, localise, scaled, add_up = weighing.real, weighing.localise, weighing.scaled, weighing.add_up

    @device
    def write(value: Real, index: Index, state: Index, context: Any) -> Index:
        result, rule, scale = context
        result[index] = scaled(value, index, rule, scale)
        return state

    write_all = sweeping(write, real)

    def fill_probabilities(data: Buffer, rules: Buffer, out: Buffer, rows: Index, classes: Index) -> None:
        scratch = shared_buffer(np.float64, WARP)
        for row in range(block_index(), rows, block_count()):
            values, rule = data + row * classes, localise(read_rule(rules, row))
            total = block_sum(add_up(values, 0, classes, thread_index(), block_size(), rule), scratch)
            write_all(values, 0, classes, thread_index(), block_size(), 0, (out + row * classes, rule, real(1 / total)))

    return fill_probabilities


def filter_probs(call: Call) -> Kernel:
    if not call.output.size:
        return do_nothing
    find_rules = RuleFinder(call, call.params.is_logits)
    weighing = weighing_of(call.inputs[0].dtype, call.params.is_logits)
    signature = BufferOf(call.inputs[0].dtype), REALS, BufferOf(call.output.dtype), INT64, INT64
    launch = compile_kernel(_probabilities_kernel(weighing), *signature, max_threads=WIDEST_BLOCK)
    layout = Layout(*find_rules.room)

    def kernel(data: Array, temperature: Any, top_k: Any, top_p: Any, min_p: Any, out: Array, temp: TempSpace) -> None:
        rules, surveys = temp.shared(layout)
        find_rules(data, (temperature, top_k, top_p, min_p), rules, surveys)
        launch(*find_rules.geometry, data, rules, out, find_rules.rows, find_rules.classes)

    return kernel
