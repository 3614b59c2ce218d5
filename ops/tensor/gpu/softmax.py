"""Softmax and its kin in one launch each. A team reads a line twice: once for its peak and total, and once to write.

The total is rescaled whenever the peak rises (Milakov and Gimelshein, "Online normalizer calculation for softmax",
2018).
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import INT64, DType
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.teams import Team, start_of, team_for
from mxsample.engine.gpu.threads import MAX_THREADS, local_buffer
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import broadcast_strides
from mxsample.engine.registry import Kernel, do_nothing
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import Block, around, replaced

_LOADS = 4
"""A thread issues this many loads before it uses the first."""


@device
def _always(mask: Buffer, step: Index, index: Index) -> bool:
    return True


@device
def _by_mask(mask: Buffer, step: Index, index: Index) -> bool:
    return mask[index * step] != 0


@device
def _by_length(mask: Buffer, step: Index, index: Index) -> bool:
    return index < mask[0]


@functools.cache
def _surveying(team: Team, real: Any, counts: Callable[..., Any]) -> Callable[..., Any]:
    _, place, team_total, team_greatest = team

    @device
    def survey(
        scores: Buffer, length: Index, inner: Index, sign: Real, scale: Real, mask: Buffer, step: Index
    ) -> tuple[Real, Real]:
        """The greatest score that counts, and the sum of the weights relative to it, which is NaN if a score is."""
        first, size = place()
        values, peak, total = local_buffer(real, _LOADS), real(-math.inf), 0.0
        for start in range(first, length, _LOADS * size):
            top = peak
            for load in range(_LOADS):
                index = min(start + load * size, length - 1)
                score = sign * real(scores[index * inner])
                values[load] = score if start + load * size < length and counts(mask, step, index) else real(-math.inf)
                top = max(top, values[load])
            # While all scores are -inf, any finite number serves as the peak.
            base, part = top if top > real(-math.inf) else real(0), real(0)
            for load in range(_LOADS):
                part += math.exp((values[load] - base) * scale)
            if top > peak:
                total *= math.exp((peak - base) * scale)
            peak, total = top, total + part
        top = real(team_greatest(peak))
        return top, team_total(total * math.exp((peak - top) * scale) if peak < top else total)

    return survey


@functools.cache
def _normalizing_kernel(team: Team, real: Any, log: bool, counts: Callable[..., Any]) -> Callable[..., None]:
    survey, lines_of, place = _surveying(team, real, counts), team.lines, team.place

    def softmax(
        data: Buffer, masks: Buffer, out: Buffer, scale: Real, sign: Real, layout: Buffer, axes: Index, step: Index,
        outer: Index, length: Index, inner: Index,
    ) -> None:  # fmt: skip
        first_line, next_line = lines_of()
        first, size = place()
        for line in range(first_line, outer * inner, next_line):
            start, mask, rest = start_of(line, length, inner), masks, line
            for axis in range(axes):
                mask += rest % layout[2 * axis] * layout[2 * axis + 1]
                rest //= layout[2 * axis]
            peak, total = survey(data + start, length, inner, sign, scale, mask, step)
            term = real(math.log(total) if log else 1 / total)
            for index in range(first, length, size):
                score = (sign * real(data[start + index * inner]) - peak) * scale
                result = score - term if log else math.exp(score) * term
                out[start + index * inner] = result if counts(mask, step, index) else real(-math.inf if log else 0)

    return softmax


def _launcher(factory: Callable[..., Any], block: Block, *settings: Any) -> Callable[..., None]:
    """`launch(*arguments)`, which passes `block` after them, and compiles the kernel for the dtypes that it finds."""
    team, blocks, threads = team_for(*block)
    kernel = factory(team, *settings)

    def launch(*arguments: Any) -> None:
        signature = (x.dtype if isinstance(x, np.generic) else BufferOf(x.dtype) for x in arguments)
        compiled = compile_kernel(kernel, *signature, INT64, INT64, INT64, max_threads=MAX_THREADS)
        compiled(blocks, threads, *arguments, *block)

    return launch if math.prod(block) else do_nothing


def _scale(temperature: float, working: DType) -> Any:
    """The reciprocal, kept above 0 so that a score of -inf stays one."""
    return working.type(max(1 / temperature, np.finfo(working).smallest_subnormal))


def normalizer(call: Call, block: Block, log: bool, sign: int, working: DType) -> Kernel:
    """`kernel(data, temperature, out)`."""
    launch, unused = _launcher(_normalizing_kernel, block, working.type, log, _always), call.backend.empty((1,), INT64)
    constants = working.type(sign), unused, np.int64(0), np.int64(0)
    return lambda data, temperature, out: launch(data, data, out, _scale(temperature, working), *constants)


def masked_normalizer(call: Call, axis: int, log: bool, working: DType, by_length: bool) -> Kernel:
    """`kernel(data, mask, temperature, out)`. The mask broadcasts to the data, or else has the length of each line."""
    shape = call.output.shape
    strides = broadcast_strides(replaced(shape, axis, 1) if by_length else call.inputs[1].shape, shape)
    others = list(zip(replaced(shape, axis), replaced(tuple(strides), axis), strict=True))[::-1]
    layout = call.backend.from_host(np.array([*others, (1, 0)], INT64))
    launch = _launcher(
        _normalizing_kernel, around(shape, axis), working.type, log, _by_length if by_length else _by_mask
    )
    constants = working.type(1), layout, np.int64(len(others)), np.int64(strides[axis])
    return lambda data, mask, temperature, out: launch(data, mask, out, _scale(temperature, working), *constants)


@functools.cache
def _backward_kernel(team: Team, real: Any, log: bool) -> Callable[..., None]:
    lines_of, place, team_total, _ = team

    def softmax_backward(
        head: Buffer, result: Buffer, out: Buffer, scale: Real, outer: Index, length: Index, inner: Index
    ) -> None:
        first_line, next_line = lines_of()
        first, size = place()
        for line in range(first_line, outer * inner, next_line):
            start, own = start_of(line, length, inner), 0.0
            for at in range(start + first * inner, start + length * inner, size * inner):
                own += real(head[at]) if log else real(head[at]) * real(result[at])
            total = real(team_total(own))
            for at in range(start + first * inner, start + length * inner, size * inner):
                g, y = real(head[at]), real(result[at])
                out[at] = (g - math.exp(y) * total if log else (g - total) * y) * scale

    return softmax_backward


def backward(call: Call, block: Block, log: bool, working: DType) -> Kernel:
    """`kernel(head, result, scale, out)`."""
    launch = _launcher(_backward_kernel, block, working.type, log)
    return lambda head, result, scale, out: launch(head, result, out, working.type(scale))


@functools.cache
def _logsumexp_kernel(team: Team, real: Any) -> Callable[..., None]:
    survey, (lines_of, place, team_total, _) = _surveying(team, real, _always), team

    def logsumexp(data: Buffer, out: Buffer, outer: Index, length: Index, inner: Index) -> None:
        first_line, next_line = lines_of()
        first, size = place()
        for line in range(first_line, outer * inner, next_line):
            scores = data + start_of(line, length, inner)
            peak, total = survey(scores, length, inner, real(1), real(1), scores, 0)
            if peak == math.inf:  # The total is NaN by now, but only a NaN among the scores should make it so.
                own = 0.0
                for index in range(first, length, size):
                    own += math.exp(real(scores[index * inner]))
                total = team_total(own)
            if first == 0:
                out[line] = math.log(total) + peak

    return logsumexp


def fills_the_device(block: Block) -> bool:
    """Whether a block for each line does better than CuPy's reductions, which cut a very long line into many parts."""
    outer, length, inner = block
    return length <= (outer * inner) << 17


def logsumexp(call: Call, block: Block, working: DType) -> Callable[[Array, Array], None]:
    return _launcher(_logsumexp_kernel, block, working.type)
