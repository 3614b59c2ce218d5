"""Shape and type inference: how partial knowledge merges, and the rules that many operators share.

A rule takes the parameters and what is known of the inputs and outputs, and returns what it concludes about both. None
is an unknown shape, dimension or dtype. The engine merges the conclusions with what it knew, so a rule need not repeat
or check what it was given.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from mxsample.engine.dtypes import FLOAT32, DType, promote
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, OutOfRangeError
from mxsample.engine.params import Params
from mxsample.engine.spec import Shape

PartialShape = tuple[int | None, ...] | None
Shapes = Sequence[PartialShape]
DTypes = Sequence[DType | None]
ShapeRule = Callable[[Params, Shapes, Shapes], tuple[Shapes, Shapes]]
TypeRule = Callable[[Params, DTypes, DTypes], tuple[DTypes, DTypes]]


def is_known(shape: PartialShape) -> TypeGuard[Shape]:
    return shape is not None and None not in shape


def merge_shapes(first: PartialShape, second: PartialShape) -> PartialShape:
    """All that two descriptions of one shape say together."""
    if first is None or first == second:
        return second
    if second is None:
        return first
    if len(first) != len(second) or any(a != b and None not in (a, b) for a, b in zip(first, second, strict=True)):
        raise ArgumentError(f"shapes {first} and {second} do not match")
    return tuple(b if a is None else a for a, b in zip(first, second, strict=True))


def merge_dtypes(first: DType | None, second: DType | None) -> DType | None:
    if first is not None and second is not None and first != second:
        raise ArgumentTypeError(f"dtypes {first} and {second} do not match")
    return second if first is None else first


def broadcast(*shapes: tuple[Any, ...]) -> tuple[Any, ...]:
    """NumPy's broadcasting, on shapes that may have unknown dimensions."""
    if shapes and shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    result: list[Any] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1 or (result[axis] is None and length != 1):
                result[axis] = length
            elif length not in (1, None, result[axis]):
                raise ArgumentError(f"shapes {' and '.join(map(str, shapes))} do not broadcast together")
    return tuple(result)


def normalize_axis(axis: int, ndim: int, name: str = "axis") -> int:
    if not -ndim <= axis < ndim:
        raise OutOfRangeError(f"{name} is {axis}, which is out of range for {ndim} dimensions")
    return axis % ndim


def same_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    """Every input and output has one shape."""
    shape = functools.reduce(merge_shapes, [*inputs, *outputs])
    return [shape] * len(inputs), [shape] * len(outputs)


def shape_from(compute: Callable[..., Any], partial: bool = False) -> ShapeRule:
    """A forward rule: `compute(params, *input_shapes)` gives every output's shape, or a list with one for each.

    It is called once the inputs' shapes are known, or with `partial` once their numbers of dimensions are.
    """

    def rule(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        for shape in inputs:
            if shape is None or (not partial and None in shape):
                return inputs, outputs
        result = compute(params, *inputs)
        return inputs, result if isinstance(result, list) else [result] * len(outputs)

    return rule


broadcast_shape = shape_from(lambda params, *shapes: broadcast(*shapes), partial=True)


def promoted_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """The outputs have the inputs' promoted dtype. An input of unknown dtype follows the others, or the output."""
    known = [dtype for dtype in inputs if dtype is not None] or [dtype for dtype in outputs if dtype is not None]
    if not known:
        return inputs, outputs
    result = promote(*known)
    return [result if dtype is None else dtype for dtype in inputs], [result] * len(outputs)


def type_from(compute: Callable[..., Any]) -> TypeRule:
    """A forward rule: `compute(params, *input_dtypes)` gives every output's dtype, or a list with one for each."""

    def rule(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        if any(dtype is None for dtype in inputs):
            return inputs, outputs
        result = compute(params, *inputs)
        return inputs, result if isinstance(result, list) else [result] * len(outputs)

    return rule


def declared_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    """The outputs have the `dtype` parameter's dtype, or float32 if it is unset."""
    return inputs, [FLOAT32 if params.dtype is None else params.dtype] * len(outputs)
