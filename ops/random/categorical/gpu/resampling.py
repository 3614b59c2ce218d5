"""Systematic, stratified and residual resampling on the gpu: a prefix sum of each row, and a bisection for each draw.

The sums are of integers, so that they never fall, nor rise at a weight of zero, in whatever order they are added.
"""

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64
from mxsample.engine.kernels.devices import STREAM
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Kernel
from mxsample.engine.resources import Stream, TempSpace
from mxsample.engine.spec import Array, spec_of
from mxsample.ops.random.categorical.definition import draw_uniform
from mxsample.ops.random.categorical.gpu.rows import first_above
from mxsample.ops.random.categorical.options import NO_OPTIONS
from mxsample.ops.random.categorical.resampling import METHODS, whole_copies
from mxsample.ops.random.categorical.rules import delegated, sizes_of

_QUANTA = 2.0**62
_SYSTEMATIC, _RESIDUAL = METHODS.index("systematic"), METHODS.index("residual")


@device
def _quantise(place: Index, shares: Buffer, counts: Buffer, size: Index, draws: Index, is_residual: bool) -> None:
    """`counts` has each class's quanta and, `size` further on, its whole copies."""
    share = shares[place] if 0 < shares[place] < 2 else 0.0  # A refused row has no probabilities.
    if is_residual:
        copies = whole_copies(share * draws)
        counts[size + place] = np.int64(copies)
        share = max(share * draws - copies, 0.0) / draws
    counts[place] = np.int64(share * _QUANTA)


@device
def _draw(
    number: Index, sums: Buffer, out: Buffer, size: Index, classes: Index, draws: Index, row_size: Index, method: Index,
    ticket: Word, keys: Buffer, keying: Index,
) -> None:  # fmt: skip
    row = number // draws
    draw, ends = number - row * draws, sums + row * classes
    if method == _RESIDUAL and draw < ends[size + classes - 1]:
        out[number] = first_above(ends + size, 0, classes - 1, draw)
        return
    uniform = draw_uniform(ticket, keys, keying, row_size, number - draw if method == _SYSTEMATIC else number)
    point, total = uniform if method == _RESIDUAL else (draw + uniform) / draws, ends[classes - 1]
    out[number] = first_above(ends, 0, classes - 1, min(np.int64(point * total), total - 1))


def resample(call: Call) -> Kernel:
    (rows, classes, draws, row_size), data, method = sizes_of(call), call.inputs[0], METHODS.index(call.params.method)
    wide, integers, empty = spec_of(data.shape, FLOAT64, data.ctx), BufferOf(INT64), call.backend.empty
    normalise = delegated(
        "_filter_probs", call, (wide,), (wide,), is_logits=call.params.is_logits, weights_name="weights"
    )
    quantise = for_each(call, _quantise, data.size, 1, BufferOf(FLOAT64), integers, INT64, INT64, BOOL)
    draw = for_each(call, _draw, call.output.size, 1, integers, BufferOf(call.output.dtype), *[INT64] * 5, *STREAM)

    def kernel(weights: Array, out: Array, stream: Stream, temp: TempSpace) -> None:
        shares, counts = empty(data.shape, FLOAT64), empty((rows * (1 + (method == _RESIDUAL)), classes), INT64)
        normalise(weights.astype(FLOAT64, copy=False), *NO_OPTIONS, shares, temp)
        quantise(shares, counts, data.size, draws, method == _RESIDUAL)
        draw(counts.cumsum(axis=1), out, data.size, classes, draws, row_size, method, *stream)

    return kernel
