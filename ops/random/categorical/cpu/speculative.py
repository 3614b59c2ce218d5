"""Verifying drafts on the cpu. The rows after a sequence's first rejection are checked, but not weighed."""

import functools
from typing import Any

import numpy as np

from mxsample.engine.cpu.intrinsics import view
from mxsample.engine.dtypes import FLOAT32, INT64
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, Word, device
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.spec import Array
from mxsample.ops.random.categorical import refusals
from mxsample.ops.random.categorical.cpu.filtered import check_rows, option_table, row_job
from mxsample.ops.random.categorical.cpu.filtered_rows import filtering_rows
from mxsample.ops.random.categorical.cpu.filters import Cut, total_of, weigh_kept
from mxsample.ops.random.categorical.cpu.inverse import count_blocks, scan, sum_blocks
from mxsample.ops.random.categorical.cpu.jobs import NUMBERS, REALS, WORDS, Method, read_job
from mxsample.ops.random.categorical.cpu.opening import opening
from mxsample.ops.random.categorical.cpu.rows import Space, carve, room_for, weigh
from mxsample.ops.random.categorical.definition import draw_uniform, is_kept, is_usable_total, weight_of
from mxsample.ops.random.categorical.options import given_filters
from mxsample.ops.random.categorical.speculative import (
    acceptance_uniform,
    impossible_token,
    left_over,
    sequences_per_key,
)

_open_row = opening(weigh)


@device
def _draft_total(probs: Buffer, classes: Index, ends: Buffer) -> Real:
    """The sum of a row of the draft's weights, or 0 if it must be refused."""
    negative = sum_blocks(np.int64(0), count_blocks(classes), probs, classes, ends, np.bool_(True))
    return ends[count_blocks(classes)] if is_usable_total(ends[count_blocks(classes)]) and not negative else 0.0


@functools.cache
def _verifying(has_filters: bool, has_probs: bool) -> Any:
    filter_row = filtering_rows(has_filters)

    @device
    def leave_over(cut: Cut, count: Index, total: Real, token: Index, q: Buffer, q_total: Real, space: Space) -> Real:
        """Take the draft's law from the `weights`, and return their new total."""
        weights, scale = space.weights, total / q_total
        if cut.listed:
            for place in range(count):
                index = space.members[place]
                weights[place] = left_over(weights[place], scale * (q[index] if has_probs else index == token))
        else:
            for index in range(count):
                weights[index] = left_over(weights[index], scale * (q[index] if has_probs else index == token))
        return total_of(weights, count, space.ends)

    def verify_drafts(
        start: Index, stop: Index, numbers: Buffer, data: Buffer, tokens: Buffer, accepted: Buffer,
        options: Buffer, bitmask: Buffer, draft: Buffer, probs: Buffer,
        ticket: Word, keys: Buffer, keying: Index, memory: Buffer,
    ) -> Index:  # fmt: skip
        job = read_job(numbers)
        space, length, out = carve(memory, job.classes), job.draws - 1, view(tokens, np.int32)
        for sequence in range(start // job.draws, stop // job.draws):
            is_open = is_drafted = True
            for place in range(job.draws):
                number, guess = sequence * job.draws + place, sequence * length + place
                is_drafted = is_drafted and place < length and draft[guess] >= 0
                token, q, q_token, q_total = draft[guess] if is_drafted else -1, probs + guess * job.classes, 1.0, 1.0
                if has_probs and place < length:
                    q_token, q_total = (
                        np.float64(q[token]) if is_drafted else 1.0,
                        _draft_total(q, job.classes, space.ends),
                    )
                if not (q_total > 0 and q_token > 0):
                    return 1
                out[number] = -1
                if not is_open:
                    if not _open_row(job, number, data, bitmask, memory, space)[1] < np.inf:
                        return 1
                    continue
                row, law, cut = filter_row(job, number, data, options + sequence * job.stride, bitmask, memory, space)
                if law.peak != law.peak:
                    return 1
                count, total = weigh_kept(row, law, cut, space)
                if is_drafted:
                    value = np.float64(row.data[token])
                    uniform = acceptance_uniform(ticket, keys, keying, job.row_size, sequence, place)
                    p_token = weight_of(value, law.peak, law.sharpness, law.is_logits) / total
                    if is_kept(value, token, cut.floor, cut.last) and uniform * (q_token / q_total) < p_token:
                        out[number] = token
                        continue
                    total = leave_over(cut, count, total, token, q, q_total, space)
                found = scan(
                    space.weights, count, space.ends, draw_uniform(ticket, keys, keying, job.row_size, sequence) * total
                )
                out[number], is_open = space.members[found] if cut.listed else found, False
                view(accepted, np.int32)[sequence] = place
        return 0

    return verify_drafts


def verify(call: Call) -> Kernel:
    """`kernel(target, draft, draft_probs or None, *options, tokens, accepted, stream, temp)`, for a checked draft."""
    *batch, rows, classes = call.inputs[0].shape
    has_probs, (table_of, stride) = call.params.has_probs, option_table(call, tuple(batch))
    job = row_job(call, stride)._replace(draws=rows, row_size=sequences_per_key(call))
    source = _verifying(bool(given_filters(call.params)), has_probs)
    extra = REALS, WORDS, NUMBERS, BufferOf(call.inputs[2].dtype if has_probs else FLOAT32)
    run = Method(source, job, room_for(classes), rows * (200 + classes), rows).in_parts(call, *extra)

    def kernel(target: Array, draft: Array, probs: Array | None, *rest: Any) -> None:
        *options, bitmask, tokens, accepted, stream, temp = rest
        draft = draft.astype(INT64, copy=False)
        arrays = target, tokens, accepted, table_of(*options), target if bitmask is None else bitmask, draft
        if run(temp, *arrays, target if probs is None else probs, *stream):
            check_rows(call, target, bitmask)
            assert probs is not None
            probs = refusals.rescaled("draft_probs", probs)
            is_drafted = np.logical_and.accumulate(draft >= 0, axis=-1)
            place = refusals.first_true(is_drafted & (np.take_along_axis(probs, draft[..., None], -1)[..., 0] == 0))
            if place is not None:
                raise impossible_token(call, place, draft.flat[place])
            run(temp, *arrays, probs, *stream)

    return kernel
