"""`gather_nd` and `scatter_nd`: look-ups by coordinates along the leading axes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import copy_into, fill
from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, shape_from
from mxsample.engine.kernels.language import Buffer, Index
from mxsample.engine.params import SHAPE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.broadcasting import check_broadcasts
from mxsample.ops.tensor.declare import Lengths, block_around, define, first_only, type_of_inputs
from mxsample.ops.tensor.indexing import assignment_gradients
from mxsample.ops.tensor.positions import FROM_END, any_outside, position_at, positions
from mxsample.ops.tensor.scattering import flat_places, scatter_assigner, slice_adder
from mxsample.ops.tensor.tiers import tiered

_BLOCK = Values((2, 3, 4))


def _coordinates(indices: Lengths, shape: Lengths) -> Lengths:
    """The shape that coordinates select."""
    if not indices or (indices[0] is not None and not 1 <= indices[0] <= len(shape)):
        raise ArgumentError(f"indices has shape {indices}, but its first length must be from 1 to {len(shape)}")
    return indices[1:] + shape[indices[0] :] or (1,)


def _coordinate_key(call: Call, which: int, shape: Shape) -> tuple[Shape, Callable[[Array], Any]]:
    spec = call.inputs[which]
    row = spec_of(spec.shape[1:], spec.dtype, spec.ctx)
    converters = [positions(call, f"indices[{axis}]", row, shape[axis], FROM_END) for axis in range(spec.shape[0])]
    selected = row.shape + shape[spec.shape[0] :]
    return selected, lambda indices: tuple(convert(indices[axis, ...]) for axis, convert in enumerate(converters))


def _gather_loop(
    lengths: Buffer, axes: Index, count: Index, inner: Index, data: Buffer, at: Buffer, out: Buffer
) -> bool:
    for axis in range(axes):
        if any_outside(at + axis * count, count, lengths[axis]):
            return True
    for i in range(count):
        place = 0
        for axis in range(axes):
            place = place * lengths[axis] + position_at(at, axis * count + i)
        for j in range(inner):
            out[i * inner + j] = data[place * inner + j]
    return False


def _gather_nd(call: Call) -> Kernel:
    shape, (axes, *selected) = (spec.shape for spec in call.inputs)
    _, make = _coordinate_key(call, 1, shape)

    def plain(data: Array, indices: Array, out: Array) -> None:
        out[...] = data[make(indices)]

    extents = (axes, math.prod(selected), math.prod(shape[axes:]))
    return tiered(call, plain, _gather_loop, np.array(shape, INT64), *extents, checks=True)


def _scatter_nd_shape(params: Params, *shapes: Shape) -> Shape:
    *old, values, indices = shapes
    shape = old[0] if old else params.shape
    selected = _coordinates(indices, shape)
    if old:
        check_broadcasts(values, selected)
    elif (values or (1,)) != selected:
        raise ArgumentError(f"data has shape {values}, but indices of shape {indices} select {selected} from {shape}")
    return shape


def _into_given_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    return shape_from(_scatter_nd_shape)(params, inputs, [params.shape])


def _scatter_nd(call: Call) -> Kernel:
    selected, make = _coordinate_key(call, -1, call.output.shape)
    assign, shape = scatter_assigner(call), call.inputs[-2].shape if selected else ()

    def kernel(*arrays: Array) -> None:
        *old, values, indices, out = arrays
        key = make(indices)
        copy_into(out, old[0]) if old else fill(out, 0)
        assign(out, key, values.reshape(shape))

    return kernel


def _backward_gather_nd(call: Call) -> Kernel:
    shape, (axes, *selected) = call.output.shape, call.inputs[1].shape
    make, add = _coordinate_key(call, 1, shape)[1], slice_adder(call, block_around(shape, 0, axes), math.prod(selected))
    return lambda values, indices, out: add(values, flat_places(make(indices), shape[:axes]), out)


def _set_nd_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    indices = node.inputs[2]
    rows = [apply("_index", indices, index=(axis,)) for axis in range(indices.shape[0])]
    return [*assignment_gradients(heads[0], ("array",) * len(rows), *rows)[:2], None]


_DISTINCT = np.array([[0, 1, 1], [2, 0, 1]], "int32")
_BY_COORDINATES: dict[str, Any] = {"infer_type": type_of_inputs(0), "inputs": ("data", "indices")}
define(
    "gather_nd",
    "The elements or slices of `data` whose coordinates run along the first axis of `indices`.",
    shape_from(lambda params, data, indices: _coordinates(indices, data)),
    _gather_nd,
    aliases=("_npi_gather_nd", "_npx_gather_nd"),
    gradient=first_only(lambda node, g: apply("_backward_gather_nd", g, node.inputs[1], shape=node.inputs[0].shape)),
    examples=(Example(_BLOCK, Values((2, 5), 0, 2, whole=True)), Example(_BLOCK, Values((3,), 0, 2, "int32"))),
    **_BY_COORDINATES,
)
for _name, _doc, _compute in (
    ("scatter_nd", "Of those for one place, the last counts.", _scatter_nd),
    ("_backward_gather_nd", "Those for one place are added.", _backward_gather_nd),
):
    define(
        _name,
        f"Zeros of `shape`, with the values of `data` at the coordinates along the first axis of `indices`. {_doc}",
        _into_given_shape,
        _compute,
        params=(Param("shape", SHAPE, doc="The shape of the result."),),
        requests=("write",) if _name == "scatter_nd" else ("write", "add"),
        gradient=first_only(lambda node, g: apply("gather_nd", g, node.inputs[1])),
        examples=(Example(Values((3, 4)), _DISTINCT, shape=(2, 3, 4)),),
        **_BY_COORDINATES,
    )
define(
    "_scatter_set_nd",
    "A copy of `lhs` with the values of `rhs` at the coordinates along the first axis of `indices`.",
    shape_from(_scatter_nd_shape),
    _scatter_nd,
    infer_type=type_of_inputs(0),
    inputs=("lhs", "rhs", "indices"),
    params=(Param("shape", SHAPE, None, "Ignored: it is that of `lhs`."),),
    aliases=("_npi_scatter_set_nd",),
    gradient=_set_nd_gradient,
    examples=(Example(_BLOCK, Values((3, 4)), _DISTINCT),),
)
