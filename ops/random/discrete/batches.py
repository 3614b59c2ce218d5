"""How the elements of a parameter line up with the draws.

An operator with a `shape` parameter follows MXNet: that many draws for each element of the broadcast parameters.
One with `size` follows NumPy: the parameters broadcast to it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.inference import PartialShape, Shapes, broadcast
from mxsample.engine.kernels.language import Index, device
from mxsample.engine.params import SHAPE, Param, Params
from mxsample.engine.spec import Array, Shape
from mxsample.ops.random.declare.formulas import broadcasts_to

APPENDED = Param("shape", SHAPE, None, "The shape of the draws for each element of the parameters.")
SIZE = Param("size", SHAPE, None, "The shape of all the draws, to which the parameters must broadcast.")


def draws_shape(params: Params, *batches: PartialShape) -> PartialShape:
    """The shape of the draws, from the batch shapes of the parameters that are arrays."""
    size = getattr(params, "size", None)
    known = [batch for batch in batches if batch is not None]
    together = broadcast(*known)
    if size:
        if not broadcasts_to(together, size):
            raise ArgumentError(f"size is {size}, but the parameters have shape {together}, which must broadcast to it")
        return size
    return together + (getattr(params, "shape", None) or ()) if len(known) == len(batches) else None


def shape_of_draws(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    """The shape rule of an elementwise sampler. With numbers and no `shape`, a graph's other nodes may settle it."""
    is_open = not inputs and getattr(params, "shape", ()) is None
    return inputs, [outputs[0] if is_open else draws_shape(params, *inputs)] * len(outputs)


def aligned(params: Params, batch: Shape, draws: Shape) -> Shape:
    """A parameter's batch shape, padded with ones so that it broadcasts against the draws."""
    trailing = batch + (1,) * len(getattr(params, "shape", None) or ())
    return (1,) * (len(draws) - len(trailing)) + trailing


def summed(gradient: Entry, shape: Shape, parameter: Entry) -> Entry:
    """The gradient of a parameter that took part in this aligned shape."""
    return (gradient if gradient.shape == shape else apply("_sum_to", gradient, shape=shape)).reshape(parameter.shape)


@device
def _same(draw: Index, repeat: Index, size: Index) -> Index:
    return draw


@device
def source_of(draw: Index, repeat: Index, size: Index) -> Index:
    return draw // repeat % size


@device
def first_source(draw: Index, repeat: Index, size: Index) -> tuple[Index, Index]:
    """The element that serves a draw, and the number of draws from that one on which it serves."""
    return source_of(draw, repeat, size), repeat - draw % repeat


@device
def next_source(source: Index, left: Index, repeat: Index, size: Index) -> tuple[Index, Index]:
    """`first_source` of the next draw, without a division."""
    if left > 1:
        return source, left - 1
    return source + 1 if source + 1 < size else 0, repeat


class Spread(NamedTuple):
    """Draw number i takes element `i // repeat % size` of `expand(parameter)`."""

    repeat: int
    size: int
    expand: Callable[[Array], Array]
    source: Any
    """`source_of`, or where that would only slow a loop down, a function that gives the same."""


def spread(xp: Any, shape: Shape, draws: Shape, event: Shape = ()) -> Spread:
    """For a parameter of this aligned shape, whose elements may have an `event` shape of their own.

    It is copied only if it is broadcast along an axis that lies between two along which it varies.
    """
    varying = [axis for axis, length in enumerate(shape) if length != 1]
    span = slice(varying[0], varying[-1] + 1) if varying else slice(0, 0)
    repeat, size = max(math.prod(draws[span.stop :]), 1), max(math.prod(draws[span]), 1)

    def expand(array: Array) -> Array:
        return xp.ascontiguousarray(xp.broadcast_to(array.reshape(shape[span] + event), draws[span] + event))

    source = _same if size == math.prod(draws) else source_of
    return Spread(repeat, size, (lambda array: array) if shape[span] == draws[span] else expand, source)
