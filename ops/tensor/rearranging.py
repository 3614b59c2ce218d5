"""Operators that move or repeat elements: transposes, flips, tiles and the like."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import copy_into
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, merge_shapes, normalize_axis, same_shape, shape_from
from mxsample.engine.params import COUNT, INTEGER, INTEGER_TUPLE, SHAPE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import broadcasting
from mxsample.engine.regions.terms import ArrayOperand, Term
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import (
    Lengths,
    around,
    assign,
    copying,
    define,
    distinct_axes,
    first_only,
    replaced,
    shapeless,
    size_of,
)
from mxsample.ops.tensor.moves import rolled, viewed

_BLOCK = Values((2, 3, 4))
_LARGE = 1 << 14
"""From this size on, a transposition is faster on its own, a square at a time, than fused."""


def _define_permutation(name: str, doc: str, order_of: Callable[[Params, int], Shape], **parts: Any) -> None:
    def rule(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        data, result = inputs[0], outputs[0]
        if result is not None:
            data = merge_shapes(data, tuple(result[axis] for axis in np.argsort(order_of(params, len(result)))))
        return [data], [None if data is None else tuple(data[axis] for axis in order_of(params, len(data)))]

    def compute(call: Call) -> Kernel:
        order = order_of(call.params, call.output.ndim)

        return shapeless(lambda data, out: copy_into(out, data.transpose(order)))

    def gradient(node: Node, g: Entry) -> Entry:
        return apply("transpose", g, axes=np.argsort(order_of(node.params, len(g.shape))).tolist())

    def formula(call: Call, data: ArrayOperand) -> list[Term] | None:
        order = order_of(call.params, call.output.ndim)
        return [viewed(data, lambda array: array.transpose(order))] if call.output.size < _LARGE else None

    define(name, doc, rule, compute, gradient=first_only(gradient), formula=formula, **parts)


def _transposed(params: Params, ndim: int) -> Shape:
    if not params.axes:
        return tuple(reversed(range(ndim)))
    if len(params.axes) != ndim:
        raise ArgumentError(f"axes is {params.axes}, but must name each of {ndim} axes")
    return distinct_axes(params.axes, ndim, "axes")


def _swapped(params: Params, ndim: int) -> Shape:
    first, second = normalize_axis(params.dim1, ndim, "dim1"), normalize_axis(params.dim2, ndim, "dim2")
    return tuple({first: second, second: first}.get(axis, axis) for axis in range(ndim))


_define_permutation(
    "transpose",
    "`data` with its axes in another order.",
    _transposed,
    params=(Param("axes", INTEGER_TUPLE, (), "The old axis for each new one: by default they are reversed."),),
    aliases=("_np_transpose", "_npi_transpose"),
    examples=(Example(_BLOCK), Example(_BLOCK, axes=(1, 2, 0))),
)
_define_permutation(
    "SwapAxis",
    "`data` with two axes exchanged.",
    _swapped,
    params=(Param("dim1", INTEGER, 0, "One axis."), Param("dim2", INTEGER, 0, "The other.")),
    aliases=("swapaxes", "_npi_swapaxes"),
    examples=(Example(_BLOCK, dim1=0, dim2=-1),),
)


def _reversing(call: Call) -> tuple[Any, ...]:
    ndim, named = call.output.ndim, call.params.axis
    axes = range(ndim) if named is None else distinct_axes(named, ndim)
    return *(slice(None, None, -1 if axis in axes else 1) for axis in range(ndim)), ...


define(
    "reverse",
    "`data` in reverse order along the given axes.",
    same_shape,
    lambda call: copying(_reversing(call)),
    formula=lambda call, data: [viewed(data, lambda array: array[_reversing(call)])],
    params=(Param("axis", INTEGER_TUPLE, None, "The axes: all by default."),),
    aliases=("flip", "_npi_flip"),
    gradient=first_only(lambda node, g: apply("reverse", g, axis=node.params.axis)),
    examples=(Example(_BLOCK, axis=1), Example(_BLOCK, axis=(0, -1))),
)


def _shifts(call: Call) -> tuple[Shape, list[int]]:
    """The shape in which a roll sees its array, and the shift along each axis."""
    shift, axes = call.params.shift, call.params.axis
    if len(shift) not in (1, len(axes or (0,))):
        raise ArgumentError(f"shift is {shift}, but must have one value, or one for each of the axes {axes}")
    if axes is not None:
        axes = tuple(normalize_axis(axis, call.output.ndim) for axis in axes)
    shape = (call.output.size,) if axes is None else call.output.shape
    amounts = [0] * len(shape)
    for axis, amount in zip(axes or (0,) * (axes is None), itertools.cycle(shift), strict=False):
        amounts[axis] += amount
    return shape, amounts


def _roll(call: Call) -> Kernel:
    shape, amounts = _shifts(call)
    # Along each axis that moves, the end goes to the start and the rest follows it.
    halves = [
        [(slice(None), slice(None))]
        if not (length and (cut := amount % length))
        else [(slice(cut), slice(-cut, None)), (slice(cut, None), slice(-cut))]
        for length, amount in zip(shape, amounts, strict=True)
    ]
    moves = [((*(to for to, _ in part), ...), (*(of for _, of in part), ...)) for part in itertools.product(*halves)]

    def kernel(data: Array, out: Array) -> None:
        for target, source in moves:
            copy_into(out.reshape(shape)[target], data.reshape(shape)[source])

    return kernel


define(
    "_npi_roll",
    "`data` shifted along the given axes, with what leaves at one end coming back at the other.",
    same_shape,
    _roll,
    formula=lambda call, data: rolled(call, data, *_shifts(call)),
    params=(Param("shift", INTEGER_TUPLE), Param("axis", INTEGER_TUPLE, None, "By default, `data` is flattened.")),
    aliases=("_np_roll",),
    gradient=first_only(
        lambda node, g: apply("_npi_roll", g, shift=[-amount for amount in node.params.shift], axis=node.params.axis)
    ),
    examples=(Example(_BLOCK, shift=5), Example(_BLOCK, shift=(1, -1), axis=(1, 2))),
)


def _define_repetition(name: str, doc: str, result_shape: Any, views: Any, **parts: Any) -> None:
    """Register a broadcast from the first to the second of `views(params, shape)`, which is then reshaped."""

    def compute(call: Call) -> Kernel:
        source, target = views(call.params, call.inputs[0].shape)

        return lambda data, out: copy_into(out.reshape(target), data.reshape(source))

    def gradient(node: Node, g: Entry) -> Entry:
        source, target = views(node.params, node.inputs[0].shape)
        return apply("_sum_to", g.reshape(target), shape=source)

    def formula(call: Call, data: ArrayOperand) -> list[Term]:
        return [data.at(broadcasting(*views(call.params, data.spec.shape)))]

    rule = shape_from(result_shape, partial=True)
    define(name, doc, rule, compute, gradient=first_only(gradient), formula=formula, **parts)


def _tilings(params: Params, shape: Lengths) -> list[tuple[int, Any]]:
    ndim = max(len(shape), len(params.reps))
    return list(zip(*((1,) * (ndim - len(lengths)) + lengths for lengths in (params.reps, shape)), strict=True))


def _tile_views(params: Params, shape: Shape) -> tuple[Shape, Shape]:
    pairs = [pair for times, length in _tilings(params, shape) for pair in ((1, times), (length, length))]
    return tuple(old for old, new in pairs if new != 1), tuple(new for _, new in pairs if new != 1)


_define_repetition(
    "tile",
    "The whole of `data`, repeated along each axis.",
    lambda params, shape: tuple(map(size_of, _tilings(params, shape))),
    _tile_views,
    params=(Param("reps", SHAPE, doc="How many copies lie along each of the last axes."),),
    aliases=("_npi_tile",),
    examples=(Example(_BLOCK, reps=(2, 1)), Example(Values((3,)), reps=(2, 2))),
)


def _repeat_shape(params: Params, shape: Lengths) -> Lengths:
    if params.axis is None:
        return (size_of([*shape, params.repeats]),)
    axis = normalize_axis(params.axis, len(shape))
    return replaced(shape, axis, size_of([shape[axis], params.repeats]))


def _repeat_views(params: Params, shape: Shape) -> tuple[Shape, Shape]:
    outer, length, inner = (1, math.prod(shape), 1) if params.axis is None else around(shape, params.axis % len(shape))
    return (outer * length, 1, inner), (outer * length, params.repeats, inner)


_define_repetition(
    "repeat",
    "`data` with each element or slice repeated where it stands.",
    _repeat_shape,
    _repeat_views,
    params=(
        Param("repeats", COUNT, doc="How many copies of each."),
        Param("axis", INTEGER, None, "The axis: by default, `data` is flattened."),
    ),
    aliases=("_np_repeat", "_npi_repeat"),
    examples=(Example(_BLOCK, repeats=2), Example(_BLOCK, repeats=3, axis=1)),
)


def _define_regrouping(name: str, doc: str, to_space: bool, inverse: str, example: Values) -> None:
    def views(params: Params, shape: Shape) -> tuple[Shape, Shape, Shape]:
        """The input in six axes, their new order, and the result's shape."""
        side = params.block_size
        if len(shape) != 4 or (shape[1] % side**2 if to_space else shape[2] % side or shape[3] % side):
            raise ArgumentError(f"data has shape {shape}, but needs four axes that blocks of side {side} divide")
        n, c, h, w = shape
        if to_space:
            return (n, side, side, c // side**2, h, w), (0, 3, 4, 1, 5, 2), (n, c // side**2, h * side, w * side)
        return (n, c, h // side, side, w // side, side), (0, 3, 5, 1, 2, 4), (n, c * side**2, h // side, w // side)

    def compute(call: Call) -> Kernel:
        parted, order, _ = views(call.params, call.inputs[0].shape)
        moved = tuple(parted[axis] for axis in order)
        return lambda data, out: assign(data.reshape(parted).transpose(order), out.reshape(moved))

    define(
        name,
        doc,
        shape_from(lambda params, shape: views(params, shape)[2]),
        compute,
        params=(Param("block_size", COUNT.where(bool, "1 or more"), doc="The side of a block."),),
        gradient=first_only(lambda node, g: apply(inverse, g, block_size=node.params.block_size)),
        examples=(Example(example, block_size=2),),
    )


_define_regrouping(
    "depth_to_space", "Channels spread over square blocks.", True, "space_to_depth", Values((1, 8, 1, 2))
)
_define_regrouping(
    "space_to_depth", "Square blocks gathered into channels.", False, "depth_to_space", Values((1, 2, 2, 4))
)
