"""Operators that repeat an array along axes of length 1."""

from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.inference import shape_from
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.params import INTEGER_TUPLE, SHAPE, Param, Params
from mxsample.engine.registry import Example, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import PAIR, assign, define, distinct_axes, first_only, type_of_inputs

_KEEP = -2


def broadcast_to(entry: Entry, shape: Shape) -> Entry:
    return entry if entry.shape == shape else apply("_npi_broadcast_to", entry, shape=shape)


def check_broadcasts(shape: tuple[Any, ...], target: tuple[Any, ...]) -> None:
    if not broadcasts_to(shape, target):
        raise ArgumentError(f"shape {shape} does not broadcast to {target}")


def _assign_first(data: Array, like: Array, out: Array) -> None:
    assign(data, out)


def _define(name: str, doc: str, target: Any, kernel: Any = assign, **parts: Any) -> None:
    def checked(params: Params, *shapes: Shape) -> Shape:
        result = target(params, *shapes)
        check_broadcasts(shapes[0], result)
        return result

    parts["formula"] = lambda call, data, *like: [data.elements()]
    define(
        name,
        doc,
        shape_from(checked, partial=True),
        lambda call: kernel,
        gradient=first_only(lambda node, g: g),
        **parts,
    )


def _with_kept_lengths(params: Params, shape: Shape) -> Shape:
    padded = (0,) * len(params.shape) + shape
    return tuple(new or old for new, old in zip(params.shape, padded[len(shape) :], strict=True))


def _with_numpy_lengths(params: Params, shape: Shape) -> Shape:
    added = len(params.shape) - len(shape)
    if _KEEP in params.shape[: max(added, 0)]:
        raise ArgumentError(f"shape is {params.shape}, but data, of shape {shape}, has no length for its first -2")
    return tuple(shape[axis - added] if new == _KEEP else new for axis, new in enumerate(params.shape))


def _with_lengths(shape: Shape, axes: Sequence[int], lengths: Sequence[int]) -> Shape:
    if len(axes) != len(lengths):
        raise ArgumentError(f"there are {len(axes)} axes to broadcast along, but {len(lengths)} lengths")
    new = dict(zip(distinct_axes(axes, len(shape)), lengths, strict=True))
    return tuple(new.get(axis, length) for axis, length in enumerate(shape))


def _like(params: Params, lhs: Shape, rhs: Shape) -> Shape:
    if params.lhs_axes is None and params.rhs_axes is None:
        return rhs
    if not params.lhs_axes or not params.rhs_axes:
        raise ArgumentError("give both lhs_axes and rhs_axes, or neither")
    lengths = [rhs[distinct_axes([axis], len(rhs), "rhs_axes")[0]] for axis in params.rhs_axes]
    return _with_lengths(lhs, params.lhs_axes, lengths)


_COLUMN = Values((2, 1, 1))
_define(
    "_npi_broadcast_to",
    "`data` broadcast to this shape, by NumPy's rule. In `shape`, -2 keeps a length.",
    _with_numpy_lengths,
    params=(Param("shape", INTEGER_TUPLE.where(lambda shape: all(n >= 0 or n == _KEEP for n in shape), "a shape")),),
    aliases=("_np_broadcast_to",),
    examples=(Example(_COLUMN, shape=(2, 2, 3, 1)), Example(_COLUMN, shape=(2, _KEEP, 3, _KEEP))),
)
_define(
    "broadcast_to",
    "`data` broadcast to `shape`, in which 0 keeps a length.",
    _with_kept_lengths,
    params=(Param("shape", SHAPE, ()),),
    examples=(Example(_COLUMN, shape=(0, 3, 2)),),
)
_define(
    "broadcast_axis",
    "`data` repeated along axes of length 1.",
    lambda params, shape: _with_lengths(shape, params.axis, params.size),
    params=(Param("axis", INTEGER_TUPLE, (), "The axes."), Param("size", SHAPE, (), "Their new lengths.")),
    aliases=("broadcast_axes",),
    examples=(Example(_COLUMN, axis=1, size=3), Example(_COLUMN, axis=(1, 2), size=(2, 3))),
)
_define(
    "broadcast_like",
    "`lhs` broadcast to the shape of `rhs`, or along `lhs_axes` to the lengths of `rhs_axes`.",
    _like,
    _assign_first,
    inputs=PAIR,
    aliases=("_npx_broadcast_like",),
    infer_type=type_of_inputs(0),
    params=(Param("lhs_axes", INTEGER_TUPLE, None), Param("rhs_axes", INTEGER_TUPLE, None)),
    examples=(Example(_COLUMN, Values((2, 3, 2))), Example(_COLUMN, Values((4,)), lhs_axes=2, rhs_axes=0)),
)
