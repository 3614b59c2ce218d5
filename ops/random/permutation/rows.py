"""An independent permutation of each row, by Fisher-Yates."""

import numpy as np

from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import Shapes, same_shape
from mxsample.engine.kernels.devices import STREAM, on_device, row_size_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Word, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import RANDOM
from mxsample.ops.random.bits.philox import locate
from mxsample.ops.random.bits.words import accepted_short_word, scale_short

_WIDEST = 2**32 - 1


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = inputs[0]
    if shape is not None and (len(shape) < 2 or (shape[-1] or 0) > _WIDEST):
        raise ArgumentError(f"data has shape {shape}, but must have two axes or more, the last shorter than 2**32")
    return same_shape(params, inputs, outputs)


@device
def _shuffle_row(
    row: Index, width: Index, row_size: Index, data: Buffer, out: Buffer, ticket: Word, keys: Buffer, keying: Index
) -> None:
    """What the cpu's tuned loop does, a word at a time."""
    first = row * width
    key, position = locate(ticket, keys, keying, row_size, first)
    for place in range(width):
        bound = np.uint64(place + 1)
        partner = first + np.int64(scale_short(accepted_short_word(key, position + place, bound), bound))
        out[first + place] = out[partner]
        out[partner] = data[first + place]


def _compute(call: Call) -> Kernel:
    output = call.output
    width, row_size, elements = output.shape[-1], row_size_of(output), BufferOf(output.dtype)
    rows = output.size // max(width, 1)
    if output.ctx.device_type == "gpu":
        loop = for_each(call, _shuffle_row, rows, 20 + 2 * width, INT64, INT64, elements, elements, *STREAM)
    else:
        loop = on_device(output.ctx, __package__, "shuffle").shuffle_rows(call, rows)
    return lambda data, out, stream: loop(width, row_size, data, out, *stream)


register(
    Operator(
        "_shuffle_rows",
        doc="A copy of `data` in which each row along the last axis is in a random order of its own.",
        infer_shape=_shape,
        resources=(RANDOM,),
        cpu=_compute,
        gpu=_compute,
        examples=(Example(Values((5, 9))), Example(Values((3, 2, 7), 0, 99, "int32"))),
    )
)
