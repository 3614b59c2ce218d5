"""Matrix products. Each comes down to one BLAS call on views of its operands, and so does each of its gradients."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, broadcast, merge_shapes, shape_from
from mxsample.engine.params import BOOLEAN, COUNT, INTEGER_TUPLE, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.regions.library import product_routine
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.declare import (
    PAIR,
    Lengths,
    borrowed_kernel,
    define,
    distinct_axes,
    in_working_type,
    on_cpu,
    retyped,
    shapeless,
    size_of,
    with_stand_in,
    working_type,
)

_SMALL_PRODUCT = 1 << 18
"""In multiplications."""


def _multiplier(call: Call, left: Shape, right: Shape, flip_left: bool = False, flip_right: bool = False) -> Kernel:
    """`kernel(a, b, out)` for operands seen as the matrices `left` and `right`, which are transposed if flipped."""
    kernel: Any = _array_code(call, left, right, flip_left, flip_right)
    if call.output.dtype in (FLOAT32, FLOAT64):
        kernel.routine = functools.partial(product_routine, left, right, (flip_left, flip_right), call.output.dtype)
    return kernel


def _array_code(call: Call, left: Shape, right: Shape, flip_left: bool, flip_right: bool) -> Kernel:
    dot = np.ndarray.dot if on_cpu(call) else call.xp.dot
    result = (left[flip_left], right[not flip_right])
    if (left, right, result) == (call.inputs[0].shape, call.inputs[1].shape, call.output.shape):
        if flip_left:
            product = (lambda a, b, out: dot(a.T, b.T, out)) if flip_right else (lambda a, b, out: dot(a.T, b, out))
        else:
            product = (lambda a, b, out: dot(a, b.T, out)) if flip_right else functools.partial(dot)
        return shapeless(product)

    def kernel(a: Array, b: Array, out: Array) -> None:
        a, b = a.reshape(left), b.reshape(right)
        dot(a.T if flip_left else a, b.T if flip_right else b, out.reshape(result))

    return kernel


def _check_summed(first: Any, second: Any, lhs: Lengths, rhs: Lengths) -> None:
    if first != second and None not in (first, second):
        raise ArgumentError(f"shapes {lhs} and {rhs} cannot be multiplied: the summed lengths are {first} and {second}")


def _parted(shape: Lengths, sums_first: bool) -> tuple[Any, Lengths]:
    """The length of the summed axis, and the others."""
    if not shape:
        raise ArgumentError("an operand has no axes, but needs one to sum over")
    return (shape[0], shape[1:]) if sums_first else (shape[-1], shape[:-1])


def _as_matrix(shape: Shape, sums_first: bool) -> Shape:
    summed, kept = _parted(shape, sums_first)
    return (summed, math.prod(kept)) if sums_first else (math.prod(kept), summed)


def _dot_shape(params: Params, lhs: Lengths, rhs: Lengths) -> Lengths:
    (first, rows), (second, columns) = _parted(lhs, params.transpose_a), _parted(rhs, not params.transpose_b)
    _check_summed(first, second, lhs, rhs)
    return rows + columns or (1,)


def _dot(call: Call) -> Kernel:
    flip_a, flip_b = call.params.transpose_a, call.params.transpose_b
    left, right = _as_matrix(call.inputs[0].shape, flip_a), _as_matrix(call.inputs[1].shape, not flip_b)
    return in_working_type(call, _multiplier(call, left, right, flip_a, flip_b))


def product_gradients(name: str, g: Entry, a: Entry, b: Entry, flip_a: bool, flip_b: bool, **params: Any) -> list[Any]:
    def product(lhs: Entry, rhs: Entry, transpose_a: bool, transpose_b: bool) -> Entry:
        return apply(name, lhs, rhs, transpose_a=transpose_a, transpose_b=transpose_b, **params)

    by_a = a.needs_grad and (product(b, g, flip_b, True) if flip_a else product(g, b, False, not flip_b))
    by_b = b.needs_grad and (product(g, a, True, flip_a) if flip_b else product(a, g, not flip_a, False))
    return [by_a or None, by_b or None]


def _matrix_gradients(g: Entry, a: Entry, b: Entry, flip_a: bool = False, flip_b: bool = False) -> list[Any]:
    return product_gradients("dot", g.reshape((a.shape[flip_a], b.shape[not flip_b])), a, b, flip_a, flip_b)


def _dot_gradient(node: Node, heads: Sequence[Entry]) -> list[Any]:
    (a, b), flip_a, flip_b = node.inputs, node.params.transpose_a, node.params.transpose_b
    a, b = a.reshape(_as_matrix(a.shape, flip_a)), b.reshape(_as_matrix(b.shape, not flip_b))
    return _matrix_gradients(heads[0], a, b, flip_a, flip_b)


_TRANSPOSES = (
    Param("transpose_a", BOOLEAN, False, "Whether to transpose `lhs` first."),
    Param("transpose_b", BOOLEAN, False, "Whether to transpose `rhs` first."),
    Param("forward_stype", one_of("default"), None, "Arrays are always dense."),
)
define(
    "dot",
    "The sum of products over the last axis of `lhs` and the first of `rhs`, or the other end of a transposed one.",
    shape_from(_dot_shape, partial=True),
    _dot,
    inputs=PAIR,
    params=_TRANSPOSES,
    gradient=_dot_gradient,
    examples=(
        Example(Values((2, 3)), Values((3, 4))),
        Example(Values((3,)), Values((3,))),
        Example(Values((3, 2, 2)), Values((4, 3)), transpose_a=True, transpose_b=True),
    ),
)


def batch_shape(params: Params, lhs: Lengths, rhs: Lengths) -> Lengths:
    if min(len(lhs), len(rhs)) < 2:
        raise ArgumentError(f"shapes {lhs} and {rhs} must be batches of matrices")
    (first, rows), (second, columns) = _parted(lhs[-2:], params.transpose_a), _parted(rhs[-2:], not params.transpose_b)
    _check_summed(first, second, lhs, rhs)
    return broadcast(lhs[:-2], rhs[:-2]) + rows + columns


def _has_small_matrices(call: Call) -> bool:
    """Whether it is a batch of products that BLAS would each leave to one thread, so that ours may share them."""
    (a, b), result = (spec.shape for spec in call.inputs), call.output.shape
    is_batch = len(a) == len(b) > 2 and a[0] == b[0]
    return is_batch and math.prod((*a[-2:], *b[-2:], *result[-2:])) <= _SMALL_PRODUCT**2


def _batch_dot(call: Call) -> Kernel:
    matmul, flip_a, flip_b = call.xp.matmul, call.params.transpose_a, call.params.transpose_b

    def kernel(a: Array, b: Array, out: Array) -> None:
        matmul(a.swapaxes(-1, -2) if flip_a else a, b.swapaxes(-1, -2) if flip_b else b, out=out)

    return in_working_type(call, shapeless(kernel))


define(
    "batch_dot",
    "The matrix products over the last two axes. The axes before them broadcast.",
    shape_from(batch_shape, partial=True),
    _batch_dot,
    inputs=PAIR,
    params=_TRANSPOSES,
    aliases=("_npx_batch_dot",),
    rowwise=_has_small_matrices,
    gradient=lambda node, heads: product_gradients(
        "batch_dot", heads[0], node.inputs[0], node.inputs[1], node.params.transpose_a, node.params.transpose_b
    ),
    examples=(
        Example(Values((2, 2, 3)), Values((2, 3, 4))),
        Example(Values((2, 3, 2)), Values((2, 4, 3)), transpose_a=True, transpose_b=True),
    ),
)


def _with_two_axes(a: Lengths, b: Lengths) -> tuple[Lengths, Lengths]:
    return (1, *a) if len(a) == 1 else a, (*b, 1) if len(b) == 1 else b


def _matmul_shape(params: Params, a: Lengths, b: Lengths) -> Lengths:
    *batch, rows, columns = batch_shape(Params(transpose_a=False, transpose_b=False), *_with_two_axes(a, b))
    return (*batch, *[rows] * (len(a) > 1), *[columns] * (len(b) > 1))


def _matmul(call: Call) -> Kernel:
    a, b = (spec.shape for spec in call.inputs)
    if len(b) <= 2:
        return in_working_type(call, _multiplier(call, _as_matrix(a, False), _as_matrix(b, True)))
    matmul = call.xp.matmul
    return in_working_type(call, lambda a, b, out: matmul(a, b, out=out))


def _matmul_gradient(node: Node, heads: Sequence[Entry]) -> list[Any]:
    a, b = node.inputs
    if len(b.shape) <= 2:
        return _matrix_gradients(heads[0], a.reshape(_as_matrix(a.shape, False)), b.reshape(_as_matrix(b.shape, True)))
    a = a.reshape(_with_two_axes(a.shape, b.shape)[0])
    g = heads[0].reshape((*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]))
    return product_gradients("batch_dot", g, a, b, False, False)


define(
    "_npi_matmul",
    "NumPy's `matmul`.",
    shape_from(_matmul_shape, partial=True),
    _matmul,
    inputs=("a", "b"),
    gradient=_matmul_gradient,
    rowwise=_has_small_matrices,
    examples=tuple(
        Example(Values(a), Values(b)) for a, b in (((2, 2, 3), (3,)), ((3,), (2, 3, 2)), ((2, 1, 2, 3), (2, 3, 2)))
    ),
)


def _define_contraction(name: str, doc: str, summed_axes: Any, **parts: Any) -> None:
    """Register a sum of products over the axes `summed_axes(params, a.ndim, b.ndim)` of each operand."""

    def arrangement(params: Params, a: Lengths, b: Lengths) -> tuple[Shape, Shape, int, int]:
        """The orders of axes that make matrices of the operands, and where each one's columns begin."""
        of_a, of_b = summed_axes(params, len(a), len(b))
        of_a, of_b = distinct_axes(of_a, len(a), "a_axes_summed"), distinct_axes(of_b, len(b), "b_axes_summed")
        _check_summed(tuple(a[axis] for axis in of_a), tuple(b[axis] for axis in of_b), a, b)
        kept_a, kept_b = (tuple(i for i in range(len(x)) if i not in axes) for x, axes in ((a, of_a), (b, of_b)))
        return kept_a + of_a, of_b + kept_b, len(kept_a), len(of_b)

    def matrix(shape: Shape, order: Shape, cut: int) -> Shape:
        return math.prod(shape[axis] for axis in order[:cut]), math.prod(shape[axis] for axis in order[cut:])

    def result_shape(params: Params, a: Lengths, b: Lengths) -> Lengths:
        order_a, order_b, cut_a, cut_b = arrangement(params, a, b)
        return (*(a[axis] for axis in order_a[:cut_a]), *(b[axis] for axis in order_b[cut_b:]))

    def compute(call: Call) -> Kernel:
        a, b = (spec.shape for spec in call.inputs)
        order_a, order_b, cut_a, cut_b = arrangement(call.params, a, b)
        multiply = _multiplier(call, matrix(a, order_a, cut_a), matrix(b, order_b, cut_b))
        if list(order_a) == sorted(order_a) and list(order_b) == sorted(order_b):
            return in_working_type(call, multiply)
        return in_working_type(call, lambda a, b, out: multiply(a.transpose(order_a), b.transpose(order_b), out))

    def permuted(entry: Entry, order: Sequence[int]) -> Entry:
        return entry if list(order) == sorted(order) else apply("transpose", entry, axes=tuple(order))

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Any]:
        order_a, order_b, cut_a, cut_b = arrangement(node.params, *(entry.shape for entry in node.inputs))
        sides = list(zip(node.inputs, (order_a, order_b), (cut_a, cut_b), strict=True))
        a, b = (permuted(x, order).reshape(matrix(x.shape, order, cut)) for x, order, cut in sides)
        return [
            by_x and permuted(by_x.reshape(tuple(x.shape[axis] for axis in order)), np.argsort(order).tolist())
            for by_x, (x, order, _) in zip(_matrix_gradients(heads[0], a, b), sides, strict=True)
        ]

    define(name, doc, shape_from(result_shape), compute, inputs=("a", "b"), gradient=gradient, **parts)


_define_contraction(
    "_npi_dot",
    "NumPy's `dot`.",
    lambda params, a, b: ((-1,), (max(b - 2, 0),)) if a and b else ((), ()),
    aliases=("_np_dot",),
    examples=tuple(Example(Values(a), Values(b)) for a, b in (((3,), (3,)), ((2, 3), (2, 3, 4)), ((), (2,)))),
)
_define_contraction(
    "_npi_tensordot",
    "The sum of products over the given axes of each operand.",
    lambda params, a, b: (params.a_axes_summed, params.b_axes_summed),
    params=(Param("a_axes_summed", INTEGER_TUPLE), Param("b_axes_summed", INTEGER_TUPLE)),
    examples=(Example(Values((2, 3, 4)), Values((4, 2, 2)), a_axes_summed=(0, 2), b_axes_summed=(1, 0)),),
)
_define_contraction(
    "_npi_tensordot_int_axes",
    "The sum of products over the last `axes` axes of `a` and the first of `b`.",
    lambda params, a, b: (range(a - params.axes, a), range(params.axes)),
    params=(Param("axes", COUNT.where(lambda count: count <= 32, "from 0 to 32")),),
    examples=(Example(Values((2, 3, 4)), Values((3, 4, 2)), axes=2),),
)


def _rows_and_features(params: Params, data: Lengths) -> tuple[Lengths, Any]:
    if not data:
        raise ArgumentError("data has no axes, but needs at least one")
    return (data[:1], size_of(data[1:])) if params.flatten else (data[:-1], data[-1])


def _dense_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    (data, weight, *bias), (result,), hidden = inputs, outputs, params.num_hidden
    if data is None:
        return inputs, outputs
    rows, features = _rows_and_features(params, data)
    result = merge_shapes(result, (*rows, hidden)) or ()
    rest = data[len(rows) :]
    if rest == (None,) and weight is not None and len(weight) == 2:
        rest = weight[1:]
    # MXNet takes a bias as a column too.
    bias = [(hidden, 1) if shape is not None and len(shape) == 2 else (hidden,) for shape in bias]
    return [result[:-1] + rest, (hidden, features), *bias], [result]


def _dense_input(params: Params, shape: Shape) -> Shape:
    rows, features = _rows_and_features(params, shape)
    return math.prod(rows), features


def _dense(call: Call) -> Kernel:
    data, weight, *bias = call.inputs
    multiply = _multiplier(call, _dense_input(call.params, data.shape), weight.shape, False, True)
    if not bias:
        return in_working_type(call, multiply)
    result = retyped(call, working_type(call.output.dtype)).output
    row = spec_of((bias[0].size,), result.dtype, result.ctx)
    add = borrowed_kernel("broadcast_add", call, (result, row), result)

    def with_bias(data: Array, weight: Array, bias: Array, out: Array) -> None:
        multiply(data, weight, out)
        add(out, bias if bias.ndim == 1 else bias.ravel(), out)

    if hasattr(multiply, "routine"):
        with_bias.routine = functools.partial(multiply.routine, adds_bias=True)  # type: ignore[attr-defined]
    if data.ndim == 2 and on_cpu(call):
        with_stand_in(with_bias, lambda data, weight, bias, out: np.add(data.dot(weight.T, out), bias.ravel(), out))
    return in_working_type(call, with_bias)


def _dense_gradient(node: Node, heads: Sequence[Entry]) -> list[Any]:
    data, weight, *bias = node.inputs
    by_bias = [apply("_sum_to", heads[0], shape=(node.params.num_hidden,)) for _ in bias]
    return (
        _matrix_gradients(heads[0], data.reshape(_dense_input(node.params, data.shape)), weight, False, True) + by_bias
    )


define(
    "FullyConnected",
    "A dense layer: `data` times the transpose of `weight`, plus `bias`.",
    _dense_shape,
    _dense,
    inputs=("data", "weight", "bias"),
    select_inputs=lambda params: ("data", "weight") if params.no_bias else ("data", "weight", "bias"),
    params=(
        Param("num_hidden", COUNT, doc="The number of outputs for each row."),
        Param("no_bias", BOOLEAN, False, "Whether there is no bias."),
        Param("flatten", BOOLEAN, True, "Whether all axes but the first are the features, or only the last."),
    ),
    aliases=("_npx_fully_connected",),
    gradient=_dense_gradient,
    examples=(
        Example(Values((2, 3, 2)), Values((4, 6)), Values((4,)), num_hidden=4),
        Example(Values((2, 2, 3)), Values((4, 3)), num_hidden=4, no_bias=True, flatten=False),
    ),
)
