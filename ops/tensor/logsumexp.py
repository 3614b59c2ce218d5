"""The logarithm of a sum of exponentials."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import LARGE
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from
from mxsample.engine.params import INTEGER_TUPLE, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.declare import (
    KEEPDIMS,
    block_around,
    borrowed_kernel,
    define,
    distinct_axes,
    float_type,
    on_cpu,
    working_type,
)
from mxsample.ops.tensor.folds import kept_shape, reduced_shape
from mxsample.ops.tensor.gpu import softmax as gpu

_SHORT_ROW = 32
_SCORES = Values((2, 3, 4), -2, 2)


def _axes(params: Params, ndim: int) -> tuple[int, ...]:
    return tuple(range(ndim)) if params.axis is None else distinct_axes(params.axis, ndim)


def _of_large(call: Call, axes: tuple[int, ...]) -> Kernel:
    """The same steps through the operators' own kernels, which use the threads."""
    data = call.inputs[0]
    tops, totals = (spec_of(kept_shape(data.shape, axes), dtype, data.ctx) for dtype in (data.dtype, FLOAT64))
    largest = borrowed_kernel("_npi_max", call, [data], tops, axis=axes, keepdims=True)
    subtract, exp = (
        borrowed_kernel("broadcast_sub", call, [data, tops], data),
        borrowed_kernel("exp", call, [data], data),
    )
    add_up = borrowed_kernel("_npi_sum", call, [data], totals, axis=axes, keepdims=True, dtype=FLOAT64)

    def kernel(data: Array, out: Array) -> None:
        top, total, terms = np.empty(tops.shape, tops.dtype), np.empty(totals.shape), np.empty_like(data)
        largest(data, top)
        top[~np.isfinite(top)] = 0
        subtract(data, top, terms)
        exp(terms, terms)
        add_up(terms, total)
        out[...] = (np.log(total) + top).reshape(out.shape)

    return kernel


def _compute(call: Call) -> Kernel:
    xp, shape, working = call.xp, call.inputs[0].shape, working_type(call.output.dtype)
    axes = _axes(call.params, len(shape))
    others = [axis for axis in range(len(shape)) if axis not in axes]
    count = math.prod(shape[axis] for axis in axes)
    if not call.inputs[0].size:
        return lambda data, out: out.fill(-math.inf)
    if not on_cpu(call) and axes and max(axes) - min(axes) == len(axes) - 1:
        block = block_around(shape, min(axes), max(axes) + 1)
        if gpu.fills_the_device(block):
            return gpu.logsumexp(call, block, working)
    if on_cpu(call) and call.inputs[0].size >= LARGE and call.inputs[0].dtype == working:
        return _of_large(call, axes)
    # NumPy is slow along short rows, so those are turned into columns.
    order, matrix, axis = (
        ((*axes, *others), (count, -1), 0) if count < _SHORT_ROW else ((*others, *axes), (-1, count), 1)
    )

    def kernel(data: Array, out: Array) -> None:
        terms = data.transpose(order).astype(working, order="C").reshape(matrix)
        top = terms.max(axis, keepdims=True)
        top = xp.where(xp.isfinite(top), top, working.type(0))
        terms -= top
        total = xp.exp(terms, out=terms).sum(axis, FLOAT64, keepdims=True)
        out[...] = (xp.log(total) + top).reshape(out.shape)

    return kernel


def _in_steps(node: Node) -> Entry:
    x = node.inputs[0].astype(working_type(node.output.dtype))
    axes = _axes(node.params, len(x.shape))
    top = apply("_npi_max", x, axis=axes, keepdims=True)
    top = apply("_npi_where_rscalar", apply("_npi_isfinite", top), top, scalar=0)
    total = apply("_npi_sum", apply("exp", x - top), axis=axes, keepdims=True, dtype=FLOAT64)
    return (apply("log", total) + top).astype(node.output.dtype)


def _gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    """The weights are divided by their own total, since the result is rounded. Terms of -inf alone get 0."""
    x = node.inputs[0]
    axes = _axes(node.params, len(x.shape))
    g, y = (entry.reshape(kept_shape(x.shape, axes)) for entry in (heads[0], node.output))
    is_finite = apply("_npi_isfinite", y)
    weights = apply("exp", x - apply("_npi_where_rscalar", is_finite, y, scalar=0))
    total = apply("_npi_sum", weights, axis=axes, keepdims=True)
    return [g / apply("_npi_where_rscalar", is_finite, total, scalar=1) * weights]


def _define(name: str, at_least: Shape, **parts: Any) -> None:
    def shape(params: Params, data: Shape) -> Shape:
        return reduced_shape(data, _axes(params, len(data)), params.keepdims) or (() if params.keepdims else at_least)

    define(
        name,
        "log(sum(exp(data))) over the given axes, without overflow.",
        shape_from(shape, partial=True),
        _compute,
        infer_type=float_type,
        params=(Param("axis", INTEGER_TUPLE, None, "The axes to reduce: all by default."), KEEPDIMS),
        gradient=_gradient,
        expansion=_in_steps,
        examples=(Example(_SCORES), Example(_SCORES, axis=-1), Example(_SCORES, axis=(0, 2), keepdims=True)),
        **parts,
    )


_define("logsumexp", (1,))
_define("_npi_logsumexp", (), aliases=("_npx_logsumexp",))
