"""MXNet's `linalg` operators, on batches of matrices. Their gradients are made of the same operators."""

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
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import Lengths, define, do_nothing, float_type, in_working_type, on_cpu, real
from mxsample.ops.tensor.products import batch_shape, product_gradients

_DEFINITE = np.array([[[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]], np.eye(3) + 0.25], np.float32)
_REGULAR = np.array([[[2, 0.5, 0.1], [0.7, 1.5, -0.3], [0.2, 0.4, -1.5]]] * 2, np.float32)


def _define(name: str, doc: str, shape: Any, compute: Compute, *aliases: str, **parts: Any) -> None:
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
_define(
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
_define(
    "gemm",
    "The matrix products `alpha A B`, plus `beta C`.",
    _product_shape,
    _product,
    inputs=("A", "B", "C"),
    params=(*_FACTORS, real("beta", 1.0, "The factor of `C`."), _ROWS),
    gradient=_product_gradient,
    examples=(Example(Values((2, 3)), Values((4, 3)), Values((2, 4)), transpose_b=True, alpha=2, beta=0.5),),
)


def _square(params: Params, a: Lengths) -> Lengths:
    if len(a) < 2 or len(set(a[-2:]) - {None}) > 1:
        raise ArgumentError(f"A has shape {a}, but must end in two axes of one length")
    return a


def _one_for_each(params: Params, a: Lengths) -> Lengths:
    return _square(params, a)[:-2] or (1,)


def _computed_by(function: Callable[..., Any], fault: str = "is singular") -> Compute:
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


def _transposed(matrices: Entry) -> Entry:
    return apply("SwapAxis", matrices, dim1=-1, dim2=-2)


def _cholesky_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    """The symmetric one, as in MXNet."""
    factor = node.output
    product = apply("_linalg_gemm2", factor, heads[0], transpose_a=True)
    mirrored = apply("_npi_tril", product) + _transposed(apply("_npi_tril", product, k=-1))
    half = apply("_linalg_trsm", factor, mirrored, transpose=True)
    return [apply("_linalg_trsm", factor, half, rightside=True, alpha=0.5)]


_define(
    "potrf",
    "The lower Cholesky factor of each positive definite matrix, of which only the lower triangle is read.",
    _square,
    _computed_by(lambda xp, params, a: xp.linalg.cholesky(a), "is not positive definite"),
    "_npi_cholesky",
    gradient=_cholesky_gradient,
    examples=(Example(_DEFINITE),),
)


def _solution_shape(params: Params, a: Lengths, b: Lengths) -> Lengths:
    side, lines = (-1, "columns") if params.rightside else (-2, "rows")
    if len(b) < 2 or len({_square(params, a)[-1], b[side]} - {None}) > 1:
        raise ArgumentError(f"A and B have shapes {a} and {b}, but B must have as many {lines} as A")
    return broadcast(a[:-2], b[:-2]) + b[-2:]


def _solve_triangular(xp: Any, params: Params, a: Array, b: Array, alpha: float) -> Array:
    """NumPy has only the general solver. On an upper triangle that exchanges no rows, and so is back substitution."""
    is_flipped = params.transpose != params.rightside
    a, b = a.swapaxes(-1, -2) if is_flipped else a, b.swapaxes(-1, -2) if params.rightside else b
    order = slice(None, None, -1 if params.lower != is_flipped else 1)
    a, b = xp.triu(a[..., order, order]), b[..., order, :]
    if a.shape[:-2] != b.shape[:-2]:  # CuPy's solver does not broadcast.
        a, b = (xp.broadcast_to(x, broadcast(a.shape[:-2], b.shape[:-2]) + x.shape[-2:]) for x in (a, b))
    solution = xp.linalg.solve(a, b)[..., order, :] * alpha
    return solution.swapaxes(-1, -2) if params.rightside else solution


def _solution_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    params, solution = node.params, node.output
    right, lower = params.rightside, params.lower
    back = apply("_linalg_trsm", node.inputs[0], heads[0], transpose=not params.transpose, rightside=right, lower=lower)
    factors = (back, solution) if params.transpose == right else (solution, back)
    whole = apply("_linalg_gemm2", *factors, transpose_a=right, transpose_b=not right, alpha=-1.0)
    return [apply("_npi_tril" if lower else "_npi_triu", whole), back * params.alpha]


_define(
    "trsm",
    "The solution `X` of `A X = alpha B`, for each triangular `A`. Its other triangle is not read.",
    _solution_shape,
    _computed_by(_solve_triangular),
    inputs=("A", "B"),
    params=(
        Param("transpose", BOOLEAN, False, "Whether to transpose `A` first."),
        Param("rightside", BOOLEAN, False, "Whether the equation is `X A = alpha B`."),
        Param("lower", BOOLEAN, True, "Whether `A` is lower triangular, or else upper."),
        real("alpha", 1.0, "The factor of `B`."),
    ),
    gradient=_solution_gradient,
    examples=(
        Example(_REGULAR[0], Values((2, 3, 2))),
        Example(_REGULAR, Values((2, 3, 2)), transpose=True, alpha=2),
        Example(_REGULAR, Values((2, 2, 3)), rightside=True, lower=False),
    ),
)


def _log_diagonal_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (*batch, _, length), matrices = node.inputs[0].shape, node.inputs[0]
    slopes = heads[0].reshape((*batch, 1)) / apply("_npi_diagonal", matrices, axis1=-2, axis2=-1)
    # A product with the identity would spread the NaN of an infinite slope over its row.
    identity = apply("_eye", N=length, ctx=matrices.spec.ctx)
    return [apply("_npi_where", identity, slopes.reshape((*batch, length, 1)), apply("zeros_like", matrices))]


_define(
    "sumlogdiag",
    "The sum of the logarithms of each matrix's diagonal.",
    _one_for_each,
    _computed_by(lambda xp, params, a: xp.log(a.diagonal(0, -2, -1)).sum(-1)),
    gradient=_log_diagonal_gradient,
    examples=(Example(_DEFINITE), Example(Values((3, 3)))),
)


def _inverse_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    half = apply("_linalg_gemm2", node.output, heads[0], transpose_a=True)
    return [apply("_linalg_gemm2", half, node.output, transpose_b=True, alpha=-1.0)]


_define(
    "inverse",
    "The inverse of each matrix.",
    _square,
    _computed_by(lambda xp, params, a: xp.linalg.inv(a)),
    "_npi_inv",
    gradient=_inverse_gradient,
    examples=(Example(_REGULAR),),
)


def _log_determinant_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    if heads[1].is_zero:
        return [None]
    matrices = node.inputs[0]
    return [heads[1].reshape((*matrices.shape[:-2], 1, 1)) * _transposed(apply("_linalg_inverse", matrices))]


_define(
    "slogdet",
    "The sign of each matrix's determinant, and the logarithm of its absolute value.",
    _one_for_each,
    _computed_by(lambda xp, params, a: xp.linalg.slogdet(a)),
    num_outputs=2,
    gradient=_log_determinant_gradient,
    examples=(Example(_REGULAR), Example(_DEFINITE[0])),
)
