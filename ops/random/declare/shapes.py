"""How the parameters of a law line up with its draws.

A parameter's shape is its *batch* followed by its own axes, if it is a vector or a matrix. The batches broadcast
together. The result's shape is that of the *draws* followed by the axes of one draw, the law's *event*.
"""

import enum
from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.engine.inference import broadcast
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.params import INTEGER_TUPLE, SHAPE, Kind, Params
from mxsample.engine.spec import Shape
from mxsample.ops.random.distribution import Distribution

_THEN_BATCH = -2
_SIZE = INTEGER_TUPLE.where(lambda size: min(size[size[:1] == (_THEN_BATCH,) :], default=0) >= 0, SHAPE.expected)


class Sizing(enum.Enum):
    """How an operator is told the shape of the draws. The value describes its parameter."""

    APPENDED = "The shape of the draws for each element of the parameters, whose axes come first."
    WHOLE = "The shape of all the draws, to which the parameters must broadcast. After a first -2, their axes follow."
    PREFIXED = "The shape of the draws for each element of the parameters, whose axes come last."

    @property
    def param(self) -> str:
        return "shape" if self is Sizing.APPENDED else "size"

    @property
    def kind(self) -> Kind:
        return _SIZE if self is Sizing.WHOLE else SHAPE

    def draws(self, params: Params, batch: Shape) -> Shape:
        if self is Sizing.APPENDED:
            return batch + (params.shape or ())
        if self is Sizing.PREFIXED:
            return (params.size or ()) + batch
        if params.size and params.size[0] == _THEN_BATCH:
            return params.size[1:] + batch
        if batch and params.size and not broadcasts_to(batch, params.size):
            raise ArgumentError(f"the parameters have shape {batch}, which does not broadcast to size {params.size}")
        return params.size or batch


def batch_of(shape: Any, axes: str) -> Any:
    return shape[: len(shape) - len(axes)] if axes else shape


def batch_and_event(law: Distribution, names: Sequence[str], shapes: Sequence[Any]) -> tuple[Shape, Shape]:
    """From the shapes of the parameters, in which a number has () and an unknown length is None."""
    if not law.event:
        return broadcast(*filter(None, shapes)) if any(shapes) else (), ()
    lengths: dict[str, Any] = {digit: int(digit) for digit in "123456789"}
    for parameter, name, shape in zip(law.parameters, names, shapes, strict=True):
        axes = parameter.axes
        if len(shape) < len(axes):
            needed = "a last axis" if len(axes) == 1 else f"{len(axes)} last axes"
            raise ArgumentError(f"{name} has {f'shape {shape}' if shape else 'no axes'}, but must have {needed}")
        for axis, length in zip(axes, shape[len(shape) - len(axes) :], strict=True):
            if length is not None and lengths.setdefault(axis, length) != length:
                expected = tuple(lengths.get(each) for each in axes)
                raise ArgumentError(f"{name} has shape {shape}, but must end in {expected}: the last axes must agree")
    batches = [batch_of(shape, parameter.axes) for parameter, shape in zip(law.parameters, shapes, strict=True)]
    return broadcast(*batches), tuple(lengths.get(axis) for axis in law.event)  # type: ignore[misc]


def aligned(law: Distribution, place: int, shape: Shape, inserted: int) -> Shape:
    """The shape in which a parameter broadcasts against draws that have `inserted` more axes after the batch."""
    axes = law.parameters[place].axes
    batch = batch_of(shape, axes)
    return batch + (1,) * (inserted + max(len(law.event) - len(axes), 0)) + shape[len(batch) :]
