"""Verifying drafts on the gpu, from the probabilities of every row. The last token is a plain index draw."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT32, INT64, promote
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import ARRAY
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.random.categorical.gpu.rows import class_of
from mxsample.ops.random.categorical.options import BITMASK, NO_OPTIONS, OPTIONS, aligned_shape
from mxsample.ops.random.categorical.rules import delegated, probability_dtype
from mxsample.ops.random.categorical.speculative import (
    acceptance_uniform,
    impossible_token,
    left_over,
    sequences_per_key,
)


@functools.cache
def _steps(has_probs: bool) -> tuple[Callable[..., Any], ...]:
    @device
    def accept(
        sequence: Index, p: Buffer, q: Buffer, draft: Buffer, accepted: Buffer, length: Index, classes: Index,
        row_size: Index, ticket: Word, keys: Buffer, keying: Index,
    ) -> None:  # fmt: skip
        count = 0
        while count < length:
            guess = sequence * length + count
            token = class_of(draft, guess, classes)
            if token < 0:
                break
            share = np.float64(q[guess * classes + token]) if has_probs else 1.0
            uniform = acceptance_uniform(ticket, keys, keying, row_size, sequence, count)
            if not uniform * share < p[(guess + sequence) * classes + token]:
                break
            count += 1
        accepted[sequence] = count

    @device
    def leave_over(
        place: Index, p: Buffer, q: Buffer, draft: Buffer, accepted: Buffer, length: Index, classes: Index, left: Buffer
    ) -> None:
        sequence = place // classes
        index, guess = place - sequence * classes, sequence * length + accepted[sequence]
        token, share = class_of(draft, guess, classes) if accepted[sequence] < length else -1, 0.0
        if token >= 0:
            share = np.float64(q[guess * classes + index]) if has_probs else np.float64(index == token)
        left[place] = left_over(np.float64(p[(guess + sequence) * classes + index]), share)

    return accept, leave_over


@device
def _is_possible(guess: Index, probs: Buffer, draft: Buffer, length: Index, classes: Index) -> tuple[bool, Index]:
    token = class_of(draft, guess, classes)
    for earlier in range(guess - guess % length, guess + 1):
        if class_of(draft, earlier, classes) < 0:
            return True, token
    return probs[guess * classes + token] != 0, token


@device
def _write(number: Index, draft: Buffer, accepted: Buffer, drawn: Buffer, tokens: Buffer, length: Index) -> None:
    sequence = number // (length + 1)
    place = number - sequence * (length + 1)
    if place < accepted[sequence]:
        tokens[number] = draft[number - sequence]
    else:
        tokens[number] = drawn[sequence] if place == accepted[sequence] else -1


def _normalising(call: Call, rows: Spec, options: dict[str, Spec], **given: Any) -> tuple[Callable[..., Array], Spec]:
    """`normalise(rows, options, temp)`, which returns `filter_probs` in float32 or wider, and that result's spec."""
    result = spec_of(rows.shape, promote(probability_dtype(rows.dtype), FLOAT32), rows.ctx)
    given |= dict.fromkeys(options, ARRAY)
    kernel = delegated("_filter_probs", call, (rows, *options.values()), (result,), **given)

    def normalise(data: Array, values: Any, temp: Any) -> Array:
        out = call.backend.empty(result.shape, result.dtype)
        kernel(data, *values, out, temp)
        return out

    return normalise, result


def verify(call: Call) -> Kernel:
    """As on the cpu."""
    (target, draft_spec), counts, empty = call.inputs[:2], call.outputs[1], call.backend.empty
    (*batch, rows, classes), has_probs, sequences = target.shape, call.params.has_probs, counts.size
    specs = {option.param.name: spec for option in OPTIONS if (spec := call.input(option.param.name))}
    shapes = {name: (*aligned_shape(spec.shape, batch), 1) for name, spec in specs.items()}
    specs = {name: spec_of(shapes[name], spec.dtype, spec.ctx) for name, spec in specs.items()}
    specs |= {BITMASK.name: mask} if (mask := call.input(BITMASK.name)) else {}
    target_law, p_spec = _normalising(call, target, specs, is_logits=call.params.is_logits)
    sizes, drafts, int32s, q_spec = (rows - 1, classes), BufferOf(draft_spec.dtype), BufferOf(INT32), p_spec
    if has_probs:
        draft_law, q_spec = _normalising(call, call.inputs[2], {}, weights_name="draft_probs")
        signature = BufferOf(call.inputs[2].dtype), drafts, INT64, INT64
        explain = functools.partial(impossible_token, call)
        check_possible = for_each(call, _is_possible, draft_spec.size, 1, *signature, explain=explain)
    shared = BufferOf(p_spec.dtype), BufferOf(q_spec.dtype), drafts, int32s, INT64, INT64
    accept = for_each(call, _steps(has_probs)[0], sequences, 1, *shared, INT64, *STREAM)
    leave_over = for_each(call, _steps(has_probs)[1], sequences * classes, 1, *shared, BufferOf(FLOAT64))
    left_spec = spec_of((*batch, classes), FLOAT64, target.ctx)
    draw = delegated("_sample_categorical", call, (left_spec,), (counts,))
    write = for_each(call, _write, call.output.size, 1, drafts, int32s, int32s, int32s, INT64)

    def kernel(data: Array, draft: Array, probs: Array | None, *rest: Any) -> None:
        *options, tokens, accepted, stream, temp = rest
        for place, option in enumerate(OPTIONS):
            if option.param.name in shapes:
                options[place] = options[place].reshape(shapes[option.param.name])
        p = q = target_law(data, options, temp)
        if has_probs:
            q = draft_law(probs, NO_OPTIONS, temp)
            check_possible(probs, draft, *sizes)
        left, drawn = empty(left_spec.shape, FLOAT64), empty(counts.shape, INT32)
        accept(p, q, draft, accepted, *sizes, sequences_per_key(call), *stream)
        leave_over(p, q, draft, accepted, *sizes, left)
        draw(left, drawn, stream, temp)
        write(draft, accepted, drawn, tokens, rows - 1)

    return kernel
