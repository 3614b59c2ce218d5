"""Products, inverses and determinants of batches of matrices. Their gradients are made of the same operators."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, merge_shapes, normalize_axis, shape_from
from mxsample.engine.params import BOOLEAN, INTEGER, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, Kernel, Values, do_nothing
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import Lengths, define, float_type, in_working_type, on_cpu, real
from mxsample.ops.tensor.products import batch_shape, product_gradients

DEFINITE = np.array([[[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]], np.eye(3) + 0.25], np.float32)
REGULAR = np.array([[[2, 0.5, 0.1], [0.7, 1.5, -0.3], [0.2, 0.4, -1.5]]] * 2, np.float32)


def define_linalg(name: str, doc: str, shape: Any, compute: Compute, *aliases: str, **parts: Any) -> None:
    parts = {"inputs": ("A",), "infer_type": float_type, "aliases": (f"linalg_{name}", *aliases), **parts}
    define(f"_linalg_{name}", doc, shape_from(shape, partial=True), compute, **parts)


def _swapped(shape: Lengths, axis: int) -> Lengths:
    """`shape` with `axis` and the last but one exchanged."""
    lengths = list(shape)
    lengths[axis], lengths[-2] = shape[-2], shape[axis]
    return tuple(lengths)


def _product_shape(params: Params, a: Lengths, b: Lengths, c: Lengths | None = None) -> Any:
    if len(a) != len(b) or len(a) < 2:
        raise ArgumentError(f"A and B have shapes {a} and {b}, but must have the same number of axes, 2 or more")
    axis = normalize_axis(params.axis, len(a))
    if axis == len(a) - 1:
        raise ArgumentError(f"axis is {params.axis}, but the last axis holds the columns")
    return merge_shapes(_swapped(batch_shape(params, _swapped(a, axis), _swapped(b, axis)), axis), c)


def _product(call: Call) -> Kernel:
    matmul, params, axis = call.xp.matmul, call.params, call.params.axis
    is_moved = axis not in (-2, call.output.ndim - 2)

    def multiply(a: Array, b: Array, alpha: float, out: Array) -> None:
        if is_moved:
            a, b = a.swapaxes(axis, -2), b.swapaxes(axis, -2)
        a, b = a.swapaxes(-1, -2) if params.transpose_a else a, b.swapaxes(-1, -2) if params.transpose_b else b
        if is_moved:
            out[...] = matmul(a, b).swapaxes(axis, -2)
        else:
            matmul(a, b, out=out)
        if alpha != 1:
            out *= alpha

    def multiply_and_add(a: Array, b: Array, c: Array, alpha: float, beta: float, out: Array) -> None:
        multiply(a, b, alpha, out)
        if beta != 0:  # As in BLAS, C may then hold anything.
            out += c if beta == 1 else c * beta

    return in_working_type(call, multiply if len(call.inputs) == 2 else multiply_and_add)


def _product_gradient(node: Node, heads: Sequence[Entry]) -> list[Any]:
    (a, b, *c), params = node.inputs, node.params
    flips = params.transpose_a, params.transpose_b
    by_factors = product_gradients("_linalg_gemm2", heads[0], a, b, *flips, alpha=params.alpha, axis=params.axis)
    return [*by_factors, *(heads[0] * params.beta for _ in c)]


_FACTORS = (
    Param("transpose_a", BOOLEAN, False, "Whether to transpose `A` first."),
    Param("transpose_b", BOOLEAN, False, "Whether to transpose `B` first."),
    real("alpha", 1.0, "The factor of the product."),
)
_ROWS = Param("axis", INTEGER, -2, "The axis of the matrices' rows. The last holds their columns.")
define_linalg(
    "gemm2",
    "The matrix products `alpha A B`.",
    _product_shape,
    _product,
    inputs=("A", "B"),
    params=(*_FACTORS, _ROWS),
    gradient=_product_gradient,
    examples=(
        Example(Values((2, 2, 3)), Values((1, 3, 4))),
        Example(Values((3, 2, 2)), Values((4, 2, 3)), transpose_a=True, transpose_b=True, alpha=2, axis=0),
    ),
)
define_linalg(
    "gemm",
    "The matrix products `alpha A B`, plus `beta C`.",
    _product_shape,
    _product,
    inputs=("A", "B", "C"),
    params=(*_FACTORS, real("beta", 1.0, "The factor of `C`."), _ROWS),
    gradient=_product_gradient,
    examples=(Example(Values((2, 3)), Values((4, 3)), Values((2, 4)), transpose_b=True, alpha=2, beta=0.5),),
)


def _gram_shape(params: Params, a: Lengths) -> Lengths:
    if len(a) < 2:
        raise ArgumentError(f"A has shape {a}, but must have 2 axes or more")
    return a[:-2] + (a[-1 if params.transpose else -2],) * 2


def _gram(xp: Any, params: Params, a: Array, alpha: float) -> Array:
    rows = a.swapaxes(-1, -2) if params.transpose else a
    return rows @ rows.swapaxes(-1, -2) * alpha


def _gram_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    factors = heads[0] + transposed(heads[0]), node.inputs[0]
    return [apply("_linalg_gemm2", *factors[:: -1 if node.params.transpose else 1], alpha=node.params.alpha)]


def square_shape(params: Params, a: Lengths) -> Lengths:
    if len(a) < 2 or len(set(a[-2:]) - {None}) > 1:
        raise ArgumentError(f"A has shape {a}, but must end in two axes of one length")
    return a


def one_for_each(params: Params, a: Lengths) -> Lengths:
    return square_shape(params, a)[:-2] or (1,)


def computed_by(function: Callable[..., Any], fault: str = "is singular") -> Compute:
    """For a `function(xp, params, *arrays, *values)` that returns the result, or a tuple of them."""

    def compute(call: Call) -> Kernel:
        xp, count, dtype = call.xp, len(call.outputs), np.promote_types(call.outputs[0].dtype, np.float32)
        strictly: Any = contextlib.nullcontext
        if not on_cpu(call):  # Unless told to, CuPy does not ask whether a factorisation succeeded.
            import cupyx

            strictly = functools.partial(cupyx.errstate, linalg="raise")

        def kernel(*arguments: Any) -> None:
            arrays = [array.astype(dtype, copy=False) for array in arguments[: len(call.inputs)]]
            try:
                with strictly():
                    results = function(xp, call.params, *arrays, *arguments[len(arrays) : -count])
            except np.linalg.LinAlgError:
                raise ArgumentError(f"{'A' if arrays[0].ndim == 2 else 'a matrix of A'} {fault}") from None
            for out, result in zip(arguments[-count:], results if count > 1 else [results], strict=True):
                out[...] = result

        return kernel if call.outputs[0].size else do_nothing

    return compute


def transposed(matrices: Entry) -> Entry:
    return apply("SwapAxis", matrices, dim1=-1, dim2=-2)


define_linalg(
    "syrk",
    "The product of each matrix and its transpose, `alpha A A.T`.",
    _gram_shape,
    computed_by(_gram),
    params=(Param("transpose", BOOLEAN, False, "Whether the product is `alpha A.T A`."), _FACTORS[2]),
    gradient=_gram_gradient,
    examples=(Example(Values((2, 3, 4))), Example(Values((3, 2)), transpose=True, alpha=2)),
)


def _inverse_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    half = apply("_linalg_gemm2", node.output, heads[0], transpose_a=True)
    return [apply("_linalg_gemm2", half, node.output, transpose_b=True, alpha=-1.0)]


define_linalg(
    "inverse",
    "The inverse of each matrix.",
    square_shape,
    computed_by(lambda xp, params, a: xp.linalg.inv(a)),
    "_npi_inv",
    gradient=_inverse_gradient,
    examples=(Example(REGULAR),),
)


def _for_matrices(numbers: Entry, node: Node) -> Entry:
    """One number for each matrix of a node's first input, in a shape that broadcasts to it."""
    return numbers.reshape((*node.inputs[0].shape[:-2], 1, 1))


def _log_determinant_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if heads[1].is_zero:
        return [None]
    return [_for_matrices(heads[1], node) * transposed(apply("_linalg_inverse", node.inputs[0]))]


define_linalg(
    "slogdet",
    "The sign of each matrix's determinant, and the logarithm of its absolute value.",
    one_for_each,
    computed_by(lambda xp, params, a: xp.linalg.slogdet(a)),
    num_outputs=2,
    gradient=_log_determinant_gradient,
    examples=(Example(REGULAR), Example(DEFINITE[0])),
)
define_linalg(
    "det",
    "The determinant of each matrix.",
    one_for_each,
    computed_by(lambda xp, params, a: xp.linalg.det(a)),
    gradient=lambda node, heads: [_for_matrices(heads[0], node) * apply("_cofactors", node.inputs[0])],
    examples=(Example(REGULAR), Example(DEFINITE[0])),
)


def _cofactors(xp: Any, params: Params, a: Array) -> Array:
    """A singular matrix has no inverse, so its singular values serve: each is replaced by the product of the others."""
    determinants = xp.linalg.det(a)[..., None, None]
    if (determinants != 0).all():
        return determinants * xp.linalg.inv(a).swapaxes(-1, -2)
    left, values, right = xp.linalg.svd(a)
    others = xp.where(xp.eye(a.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    return xp.linalg.det(left @ right)[..., None, None] * (left * others[..., None, :]) @ right


def _cofactors_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    inverse = apply("_linalg_inverse", node.inputs[0])
    trace = apply("_npi_sum", heads[0] * node.output, axis=(-2, -1), keepdims=True)
    half = apply("_linalg_gemm2", node.output, heads[0], transpose_b=True)
    return [trace * transposed(inverse) - apply("_linalg_gemm2", half, inverse, transpose_b=True)]


define(
    "_cofactors",
    "The derivative of each matrix's determinant by its elements.",
    shape_from(square_shape, partial=True),
    computed_by(_cofactors, "is not finite"),
    inputs=("A",),
    infer_type=float_type,
    gradient=_cofactors_gradient,
    examples=(Example(REGULAR),),
)


def solution_shape(params: Params, a: Lengths, b: Lengths) -> Lengths:
    side, lines = (-1, "columns") if getattr(params, "rightside", False) else (-2, "rows")
    if len(b) < 2 or len({square_shape(params, a)[-1], b[side]} - {None}) > 1:
        raise ArgumentError(f"A and B have shapes {a} and {b}, but B must have as many {lines} as A")
    return broadcast(a[:-2], b[:-2]) + b[-2:]


def solve(xp: Any, a: Array, b: Array) -> Array:
    if a.shape[:-2] != b.shape[:-2]:  # CuPy's solver does not broadcast.
        a, b = (xp.broadcast_to(x, broadcast(a.shape[:-2], b.shape[:-2]) + x.shape[-2:]) for x in (a, b))
    return xp.linalg.solve(a, b)


def _solve_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    back = apply("_linalg_solve", transposed(node.inputs[0]), heads[0])
    return [apply("_linalg_gemm2", back, node.output, transpose_b=True, alpha=-1.0), back]


define_linalg(
    "solve",
    "The solution `X` of `A X = B`, for each square `A`.",
    solution_shape,
    computed_by(lambda xp, params, a, b: solve(xp, a, b)),
    inputs=("A", "B"),
    gradient=_solve_gradient,
    examples=(Example(REGULAR, Values((3, 2))), Example(REGULAR[0], Values((2, 3, 1)))),
)


def _singular_values_shape(params: Params, a: Lengths) -> Lengths:
    return (*_gram_shape(Params(transpose=False), a)[:-2], None if None in a[-2:] else min(a[-2:]))


def _singular_values_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    return [apply("_backward_svdvals", node.inputs[0], heads[0])]


def _with_singular_values(xp: Any, params: Params, a: Array, values: Array) -> Array:
    left, _, right = xp.linalg.svd(a, full_matrices=False)
    return (left * values[..., None, :]) @ right


def _same_as_matrices(params: Params, a: Lengths, values: Lengths) -> Lengths:
    merge_shapes(_singular_values_shape(params, a), values)
    return a


define_linalg(
    "svdvals",
    "The singular values of each matrix, largest first.",
    _singular_values_shape,
    computed_by(lambda xp, params, a: xp.linalg.svd(a, compute_uv=False), "is not finite"),
    gradient=_singular_values_gradient,
    examples=(Example(REGULAR), Example(REGULAR[0, :2])),
)
define(
    "_backward_svdvals",
    "The matrices that have the singular vectors of `A`, and `head` for their singular values.",
    shape_from(_same_as_matrices, partial=True),
    computed_by(_with_singular_values, "is not finite"),
    inputs=("A", "head"),
    infer_type=float_type,
    gradient_advice="singular values have no second derivative here",
    examples=(Example(REGULAR, Values((2, 3))),),
)
