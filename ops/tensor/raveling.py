"""Between the coordinates of elements and their positions in C order."""

import math

from mxsample.engine.dtypes import largest_exact_integer
from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import shape_from
from mxsample.engine.params import INTEGER_TUPLE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.declare import define
from mxsample.ops.tensor.positions import positions
from mxsample.ops.tensor.scattering import flat_places

_SHAPE = Param(
    "shape",
    INTEGER_TUPLE.where(lambda shape: shape and shape[0] >= -1 and min(shape[1:], default=1) > 0, "a shape"),
    doc="The shape of the indexed array. Its first length may be -1, for no limit.",
)


def _lengths(call: Call) -> Shape:
    """The shape, with the largest first length whose positions the dtype holds exactly if it is -1."""
    dtype, (first, *others) = call.output.dtype, call.params.shape
    most = min(2**62, largest_exact_integer(dtype) + (dtype.kind != "f"))
    if max(first, 1) * math.prod(others) > most:
        raise ArgumentError(f"{dtype} cannot hold every position in shape {call.params.shape}: use int64")
    return most // math.prod(others) if first < 0 else first, *others


def _raveled_shape(params: Params, shape: Shape) -> Shape:
    if len(shape) < 2 or shape[0] not in (None, len(params.shape)):
        raise ArgumentError(f"data has shape {shape}, but needs a row for each of the {len(params.shape)} axes")
    return shape[1:]


def _ravel(call: Call) -> Kernel:
    lengths, row = _lengths(call), spec_of(call.output.shape, call.output.dtype, call.output.ctx)
    converters = [positions(call, f"data[{axis}]", row, length, "raise") for axis, length in enumerate(lengths)]

    def kernel(data: Array, out: Array) -> None:
        out[...] = flat_places([convert(data[axis]) for axis, convert in enumerate(converters)], lengths)

    return kernel


def _unravel(call: Call) -> Kernel:
    lengths = _lengths(call)
    convert = positions(call, "data", call.inputs[0], math.prod(lengths), "raise")

    def kernel(data: Array, out: Array) -> None:
        flat = convert(data)
        for axis in reversed(range(len(lengths))):
            flat, out[axis] = flat // lengths[axis], flat % lengths[axis]

    return kernel


define(
    "_ravel_multi_index",
    "The position in C order of each element whose coordinates are a column of `data`.",
    shape_from(_raveled_shape, partial=True),
    _ravel,
    aliases=("ravel_multi_index",),
    params=(_SHAPE,),
    gradient=lambda node, heads: [None],
    examples=(Example(Values((2, 5), 0, 3, whole=True), shape=(3, 4)),),
)
define(
    "_unravel_index",
    "The coordinates, along a new first axis, of the elements at these positions in C order.",
    shape_from(lambda params, shape: (len(params.shape), *shape), partial=True),
    _unravel,
    aliases=("unravel_index",),
    params=(_SHAPE,),
    gradient=lambda node, heads: [None],
    examples=tuple(Example(Values((5,), 0, 12, whole=True), shape=(first, 4)) for first in (3, -1)),
)
