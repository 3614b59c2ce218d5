"""The gpu compute functions of the index operators."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BFLOAT16, FLOAT64, INT64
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
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.resources import Layout, TempSpace
from mxsample.engine.spec import Array, spec_of
from mxsample.ops.random.categorical.gpu.backward import backward_categorical, backward_filtered
from mxsample.ops.random.categorical.gpu.draws import coarse_room, draws_with_replacement
from mxsample.ops.random.categorical.gpu.filters import RuleFinder
from mxsample.ops.random.categorical.gpu.race import distinct_integers, draws_without_replacement
from mxsample.ops.random.categorical.gpu.rows import REALS, WIDEST_BLOCK, explain_rows, read_rule, sweeping
from mxsample.ops.random.categorical.gpu.weighing import Weighing, weighing_of
from mxsample.ops.random.categorical.masking import masked_rows
from mxsample.ops.random.categorical.options import BITMASK, OPTIONS
from mxsample.ops.random.categorical.raw import raw_logs
from mxsample.ops.random.categorical.rules import delegated, probability_dtype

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


def reading_rows(call: Call, compute: Callable[[Call], Kernel]) -> Kernel:
    """A kernel of the data, the options and the bitmask, from one that takes neither a bitmask nor bfloat16."""
    given = call.inputs[0]
    if call.input(BITMASK.name) is None and given.dtype != BFLOAT16:
        inner = compute(call)
        return lambda *arguments: inner(*arguments[: 1 + _OPTION_COUNT], *arguments[2 + _OPTION_COUNT :])
    spec, mask = spec_of(given.shape, probability_dtype(given.dtype), given.ctx), masked_rows(call)
    inner = compute(dataclasses.replace(call, inputs=(spec, *call.inputs[1:])))

    def kernel(data: Array, *arguments: Any) -> None:
        rows = call.backend.empty(spec.shape, spec.dtype)
        mask(data, arguments[_OPTION_COUNT], rows)
        inner(rows, *arguments[:_OPTION_COUNT], *arguments[_OPTION_COUNT + 1 :])

    return kernel


def _with_raw_logs(call: Call) -> Kernel:
    """The raw summary is that of an unfiltered call without draws."""
    params, spec, (indices, *_, summary) = call.params, call.inputs[0], call.outputs
    own = [0, 1, 3] if params.get_prob else [0]
    draw = sample_filtered(
        dataclasses.replace(
            call, params=Params(**vars(params) | {"get_raw_prob": False}), outputs=tuple(call.outputs[i] for i in own)
        )
    )
    nothing = [spec_of((*spec.shape[:-1], 0), output.dtype, spec.ctx) for output in (indices, call.outputs[1])]
    given = {"is_logits": params.is_logits, "get_prob": True}
    summarise = delegated("_sample_filtered", call, (spec,), (*nothing, summary), **given)
    unused, fill_raw = [call.backend.empty((1,), output.dtype) for output in nothing], raw_logs(call)

    def kernel(data: Array, *arguments: Any) -> None:
        options, outputs, resources = arguments[: 1 + _OPTION_COUNT], arguments[1 + _OPTION_COUNT : -2], arguments[-2:]
        summarise(data, *[None] * len(options), *unused, outputs[-1], *resources)
        draw(data, *options, *(outputs[i] for i in own), *resources)
        fill_raw(data, outputs[0], outputs[-1], outputs[1 + params.get_prob])

    return kernel


def sample_filtered(call: Call) -> Kernel:
    if not call.inputs[0].size:
        return do_nothing
    if call.params.get_raw_prob:
        return _with_raw_logs(call)
    return reading_rows(call, lambda inner: _filtered_draws(inner, call.params.is_logits, call.params.replace))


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
    return reading_rows(call, _probabilities) if call.output.size else do_nothing


def _probabilities(call: Call) -> Kernel:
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
