"""Diagonals, triangles and padding."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import copy_into, fill
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from
from mxsample.engine.kernels.language import Buffer, Index
from mxsample.engine.params import INTEGER, NUMBER, SHAPE, Kind, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape
from mxsample.ops.tensor.declare import Lengths, count_up, define, distinct_axes, first_only, fitting
from mxsample.ops.tensor.tiers import tiered

_BLOCK, _MATRIX = Values((2, 3, 4)), Values((3, 4))
_SMALL = 1 << 14
_K = Param("k", INTEGER, 0, "The diagonal: 0 is the main one, and positive ones lie above it.")


def _gathered_back(node: Node, g: Entry) -> Entry:
    """The gradient of an operator that only copies elements. Applied to their numbers, it tells where each went."""
    data = node.inputs[0]
    assert node.op is not None
    numbers = count_up(data.spec.size, g).reshape(data.shape)
    return apply("_backward_take", g, apply(node.op.name, numbers, **vars(node.params)), shape=data.shape)


def _define_diagonal(name: str, doc: str, offset: Param, builds: bool, *aliases: str) -> None:
    def shape(params: Params, data: Shape) -> Shape:
        k = getattr(params, offset.name)
        if builds and len(data) == 1:
            return (data[0] + abs(k),) * 2
        first, second = distinct_axes((params.axis1, params.axis2), len(data), "(axis1, axis2)")
        length = max(0, min(data[first] - max(-k, 0), data[second] - max(k, 0)))
        return (*(size for axis, size in enumerate(data) if axis not in (first, second)), length)

    def compute(call: Call) -> Kernel:
        params, data, k = call.params, call.inputs[0], getattr(call.params, offset.name)

        def extract(data: Array, out: Array) -> None:
            if out.size:
                out[...] = data.diagonal(k, params.axis1, params.axis2)

        def build(data: Array, out: Array) -> None:
            out.fill(0)
            out.ravel()[k if k >= 0 else -k * len(out) :: len(out) + 1][: data.size] = data

        return build if data.ndim == 1 else extract

    def gradient(node: Node, g: Entry) -> Entry:
        if len(node.inputs[0].shape) == 1:
            return apply("diag", g, k=getattr(node.params, offset.name))
        return _gathered_back(node, g)

    define(
        name,
        doc,
        shape_from(shape),
        compute,
        params=(
            offset,
            Param("axis1", INTEGER, 0, "The axis of rows."),
            Param("axis2", INTEGER, 1, "That of columns."),
        ),
        aliases=aliases,
        gradient=first_only(gradient),
        examples=(Example(_BLOCK, axis1=-1, **{offset.name: 1}), Example(Values((3,)) if builds else _MATRIX)),
    )


_define_diagonal(
    "diag", "A diagonal of `data`, or the matrix whose diagonal a vector is.", _K, True, "_npi_diag", "_np_diag"
)
_define_diagonal("_npi_diagonal", "A diagonal of `data`.", Param("offset", INTEGER, 0, _K.doc), False, "_np_diagonal")


def _triangle_shape(params: Params, shape: Lengths) -> Lengths:
    if not shape:
        raise ArgumentError("data has no axes, but needs at least one")
    return shape * 2 if len(shape) == 1 else shape


def _triangle_loop(
    first: Index, last: Index, rows: Index, columns: Index, k: Index, is_lower: Any, data: Buffer, out: Buffer
) -> None:
    for line in range(first, last):
        source, target, cut = data + line * columns, out + line * columns, line % rows + k + is_lower
        cut = min(max(cut, 0), columns)
        start, stop = (0, cut) if is_lower else (cut, columns)
        for j in range(columns):
            target[j] = 0
        for j in range(start, stop):
            target[j] = source[j]


def _define_triangle(name: str, side: str) -> None:
    def compute(call: Call) -> Kernel:
        xp, (rows, columns), zero = call.xp, call.output.shape[-2:], call.output.dtype.type(0)
        shape = call.output.shape
        k, keeps = max(-rows, min(call.params.k, columns)), xp.less_equal if name == "tril" else xp.greater_equal

        def kernel(data: Array, out: Array) -> None:
            out[...] = xp.where(keeps(xp.arange(columns), xp.arange(rows)[:, None] + k), data, zero)

        if call.inputs[0].ndim == 1:
            return kernel
        return tiered(call, kernel, _triangle_loop, rows, columns, k, name == "tril", parts=math.prod(shape[:-1]))

    define(
        f"_npi_{name}",
        f"`data` with zeros {side} a diagonal of its last two axes.",
        shape_from(_triangle_shape, partial=True),
        compute,
        params=(_K,),
        gradient=first_only(lambda node, g: apply(f"_npi_{name}", g, k=node.params.k)),
        examples=(Example(_BLOCK, k=1), Example(Values((3,)))),
    )


_define_triangle("tril", "above")
_define_triangle("triu", "below")


def _margins(params: Params, shape: Lengths) -> list[tuple[int, int]]:
    if len(params.pad_width) != 2 * len(shape):
        raise ArgumentError(f"pad_width is {params.pad_width}, but needs two numbers for each axis of shape {shape}")
    return list(zip(params.pad_width[::2], params.pad_width[1::2], strict=True))


def _padded_shape(params: Params, shape: Lengths) -> Lengths:
    padded = tuple(
        None if old is None else old + sum(pair) for old, pair in zip(shape, _margins(params, shape), strict=True)
    )
    if params.mode != "constant" and any(old == 0 != new for old, new in zip(shape, padded, strict=True)):
        raise ArgumentError(f"data has shape {shape}, and an empty axis can only be padded with a constant")
    return padded


def _interior(params: Params, shape: Shape) -> list[slice]:
    return [slice(before, before + length) for length, (before, _) in zip(shape, _margins(params, shape), strict=True)]


# The position in an axis of length n from which each mode fills position i, which is counted from the same start.
_SOURCES: dict[str, Callable[[Any, Array, int], Array]] = {
    "edge": lambda xp, i, n: xp.clip(i, 0, n - 1),
    "reflect": lambda xp, i, n: n - 1 - abs(i % max(2 * n - 2, 1) - (n - 1)),
    "symmetric": lambda xp, i, n: xp.minimum(i % (2 * n), (-1 - i) % (2 * n)),
    "wrap": lambda xp, i, n: i % n,
}


def _pad(call: Call, value: float) -> Kernel:
    params, shape = call.params, call.inputs[0].shape
    interior = _interior(params, shape)
    inside = tuple(interior)
    filler = fitting(value, call.output.dtype, "the constant")
    # Axis by axis, so that each margin spans those of the axes before it.
    margins = [
        ((*[slice(None)] * axis, part), interior[axis + 1 :], shape[axis], span.start)
        for axis, span in enumerate(interior)
        for part in (slice(0, span.start), slice(span.stop, call.output.shape[axis]))
        if part.stop > part.start
    ]

    def over_the_filler(data: Array, out: Array) -> None:
        out.fill(filler)
        out[inside] = data

    if params.mode == "constant" and call.output.size < _SMALL:
        return over_the_filler

    def kernel(data: Array, out: Array) -> None:
        copy_into(out[inside], data)
        for key, later, length, start in margins:
            if params.mode == "constant":
                fill(out[(*key, *later)], filler)
            else:
                places = _SOURCES[params.mode](call.xp, call.xp.arange(key[-1].start, key[-1].stop) - start, length)
                out[(*key, *later)] = out[(*key[:-1], places + start, *later)]

    return kernel


def _pad_gradient(node: Node, g: Entry) -> Entry:
    if node.params.mode != "constant":
        return _gathered_back(node, g)
    return apply("_index", g, index=tuple(_interior(node.params, node.inputs[0].shape)))


def _flat_widths(value: Any) -> tuple[int, ...]:
    """MXNet 2 writes the widths of `np.pad` in pairs."""
    return SHAPE.parse(re.sub(r"[][()]", "", value) if isinstance(value, str) else np.ravel(value))


_WIDTHS = Param(
    "pad_width",
    Kind(_flat_widths, SHAPE.expected, SHAPE.annotation),
    doc="The widths before and after each axis, in turn.",
)
_MODES = one_of("constant", *_SOURCES)
_PAD: dict[str, Any] = {
    "gradient": first_only(_pad_gradient),
    "examples": tuple(Example(_MATRIX, mode=mode, pad_width=(1, 0, 2, 3)) for mode in ("constant", "edge", "reflect")),
}
define(
    "Pad",
    "`data` with margins that hold a constant, or repeat or mirror its edges.",
    shape_from(_padded_shape, partial=True),
    lambda call: _pad(call, call.params.constant_value),
    params=(Param("mode", _MODES, doc="What the margins hold."), _WIDTHS, Param("constant_value", NUMBER, 0)),
    aliases=("pad", "_npx_pad"),
    **_PAD,
)
define(
    "_npi_pad",
    "NumPy's `pad`.",
    shape_from(_padded_shape, partial=True),
    lambda call: _pad(call, call.params.constant_values),
    params=(
        _WIDTHS,
        Param("mode", _MODES, "constant", "What the margins hold."),
        Param("constant_values", NUMBER, 0),
        Param("reflect_type", one_of("even"), "even"),
    ),
    **_PAD,
)
