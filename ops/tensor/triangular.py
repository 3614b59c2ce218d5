"""Operators on batches of triangular matrices, such as Cholesky factors. The other triangle is never read."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from, type_from
from mxsample.engine.kernels.broadcasting import geometry, offset_of
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.params import BOOLEAN, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import define, real, retyped
from mxsample.ops.tensor.linalg import (
    DEFINITE,
    REGULAR,
    computed_by,
    define_linalg,
    one_for_each,
    solution_shape,
    solve,
    square_shape,
    transposed,
)

_LOWER = Param("lower", BOOLEAN, True, "Whether the triangle is the lower one, or else the upper.")
_ASYMMETRY = 1e-3
_SMALL_WORK = 1 << 16
_LARGEST_BLOCK = 48
_SYSTEMS_WORTH_SPLITTING = 256


def _as_lower(matrices: Entry, params: Params) -> Entry:
    return matrices if params.lower else transposed(matrices)


def _triangle(matrices: Entry, params: Params) -> Entry:
    return apply("_npi_tril" if params.lower else "_npi_triu", matrices)


def _cholesky(xp: Any, params: Params, a: Array) -> Array:
    return xp.linalg.cholesky(a) if params.lower else xp.linalg.cholesky(a.swapaxes(-1, -2)).swapaxes(-1, -2)


def _cholesky_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    """The symmetric one, as in MXNet."""
    factor = _as_lower(node.output, node.params)
    product = apply("_linalg_gemm2", factor, _as_lower(heads[0], node.params), transpose_a=True)
    mirrored = apply("_npi_tril", product) + transposed(apply("_npi_tril", product, k=-1))
    half = apply("_linalg_trsm", factor, mirrored, transpose=True)
    return [apply("_linalg_trsm", factor, half, rightside=True, alpha=0.5)]


define_linalg(
    "potrf",
    "The Cholesky factor of each positive definite matrix, of which only the factor's own triangle is read.",
    square_shape,
    computed_by(_cholesky, "is not positive definite"),
    "_npi_cholesky",
    params=(_LOWER,),
    gradient=_cholesky_gradient,
    examples=(Example(DEFINITE), Example(DEFINITE[0], lower=False)),
)


def _is_definite(xp: Any, params: Params, a: Array) -> Array:
    """A factorisation is the quick test, but fails for a whole batch at once."""
    deviations = xp.sqrt(a.diagonal(0, -2, -1)).astype(FLOAT64)
    correlations = a / deviations[..., None] / deviations[..., None, :]
    is_symmetric = (xp.abs(correlations - correlations.swapaxes(-1, -2)) <= _ASYMMETRY).all((-2, -1))
    correlations = xp.where(is_symmetric[..., None, None], correlations, xp.eye(a.shape[-1]))
    try:
        xp.linalg.cholesky(correlations)
    except LinAlgError:
        return is_symmetric & (xp.linalg.eigvalsh(correlations)[..., 0] > a.shape[-1] * 2.0**-50)
    return is_symmetric


def _definiteness(call: Call) -> Kernel:
    return computed_by(_is_definite)(retyped(call, FLOAT64))


define(
    "_is_positive_definite",
    "Whether each matrix is finite, symmetric up to rounding, and positive definite.",
    shape_from(lambda params, a: square_shape(params, a)[:-2], partial=True),
    _definiteness,
    inputs=("A",),
    infer_type=type_from(lambda params, dtype: BOOL),
    gradient=zero_gradient,
    examples=(Example(DEFINITE),),
)


def _substitute(xp: Any, upper: Array, x: Array, start: int, stop: int) -> None:
    """Back substitution in place on some rows, by halves, so that most of the work is in matrix products.

    NumPy has only the general solver. It exchanges no rows of an upper triangle, but takes cubic time and is slow on
    many small systems, so it gets only small blocks of a few.
    """
    rows = slice(start, stop)
    if stop - start == 1:
        x[..., rows, :] /= upper[..., rows, rows]
    elif stop - start <= _LARGEST_BLOCK and x.size < _SYSTEMS_WORTH_SPLITTING * x.shape[-2]:
        x[..., rows, :] = solve(xp, xp.triu(upper[..., rows, rows]), x[..., rows, :])
    else:
        middle = (start + stop) // 2
        _substitute(xp, upper, x, middle, stop)
        block, known = upper[..., start:middle, middle:stop], x[..., middle:stop, :]
        x[..., start:middle, :] -= block * known if stop - middle == 1 else xp.ascontiguousarray(block) @ known
        _substitute(xp, upper, x, start, middle)


def _solve_triangular(xp: Any, params: Params, a: Array, b: Array, alpha: float) -> Array:
    if not a.diagonal(0, -2, -1).all():
        raise LinAlgError
    is_flipped = params.transpose != params.rightside
    a, b = a.swapaxes(-1, -2) if is_flipped else a, b.swapaxes(-1, -2) if params.rightside else b
    order = slice(None, None, -1 if params.lower != is_flipped else 1)
    x = xp.empty(broadcast(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)
    x[...] = b[..., order, :] if alpha == 1 else b[..., order, :] * alpha
    _substitute(xp, a[..., order, order], x, 0, a.shape[-1])
    return x[..., order, :].swapaxes(-1, -2) if params.rightside else x[..., order, :]


@device
def _solve_one(
    system: Index, size: Index, count: Index, is_by_rows: Index, is_flipped: Index, ascends: Index, a_axes: Buffer,
    b_axes: Buffer, a: Buffer, b: Buffer, alpha: Real, x: Buffer,
) -> tuple[bool, Real]:  # fmt: skip
    """One of the `count` systems of a matrix, which are the columns of `b`, or its rows."""
    batch, line = system // count, system % count
    first, step = (line * size, 1) if is_by_rows else (line, count)
    matrix, given = a + offset_of(a_axes, batch) * size * size, b + (offset_of(b_axes, batch) * size * count + first)
    solution, down, across = x + (batch * size * count + first), 1 if is_flipped else size, size if is_flipped else 1
    is_regular = True
    for turn in range(size):
        i = turn if ascends else size - 1 - turn
        total = np.float64(given[i * step]) * alpha
        for j in range(0 if ascends else i + 1, i if ascends else size):
            total -= np.float64(matrix[i * down + j * across]) * solution[j * step]
        solution[i * step] = total / matrix[i * size + i]
        is_regular = is_regular & (matrix[i * size + i] != 0)
    return is_regular, 0.0


def _solution(call: Call) -> Kernel:
    """A small problem is one loop, since array code would spend its time on calls."""
    (a, b), out, params = call.inputs, call.output, call.params
    size, is_flipped = a.shape[-1], params.transpose != params.rightside
    if not 0 < out.size * size <= _SMALL_WORK or out.dtype.itemsize < 4 or not a.dtype == b.dtype == out.dtype:
        return computed_by(_solve_triangular)(call)
    axes = [call.backend.from_host(np.array(geometry(spec.shape[:-2], out.shape[:-2]), INT64)) for spec in (a, b)]
    reals, refusal = BufferOf(out.dtype), f"{'A' if a.ndim == 2 else 'a matrix of A'} is singular"
    signature = (*[INT64] * 5, *[BufferOf(INT64)] * 2, reals, reals, FLOAT64, reals)
    run = for_each(
        call, _solve_one, out.size // size, size * size, *signature, explain=lambda *_: ArgumentError(refusal)
    )
    count = out.shape[-2 if params.rightside else -1]
    return functools.partial(run, size, count, params.rightside, is_flipped, params.lower != is_flipped, *axes)


def _adjoint(name: str, node: Node, head: Entry) -> Entry:
    """The node's own operation on its head gradient, with `A` transposed and without `alpha`."""
    params = node.params
    return apply(
        name, node.inputs[0], head, transpose=not params.transpose, rightside=params.rightside, lower=params.lower
    )


def _outer(params: Params, back: Entry, operand: Entry, alpha: Any) -> Entry:
    """The gradient of `A`, from that of its product with `operand`."""
    right = params.rightside
    factors = (back, operand) if params.transpose == right else (operand, back)
    return _triangle(apply("_linalg_gemm2", *factors, transpose_a=right, transpose_b=not right, alpha=alpha), params)


def _solution_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    back = _adjoint("_linalg_trsm", node, heads[0])
    return [_outer(node.params, back, node.output, -1.0), back * node.params.alpha]


def _multiply_triangular(xp: Any, params: Params, a: Array, b: Array, alpha: float) -> Array:
    a = xp.tril(a) if params.lower else xp.triu(a)
    a = a.swapaxes(-1, -2) if params.transpose else a
    return (b @ a if params.rightside else a @ b) * alpha


def _product_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    b, alpha = node.inputs[1], node.params.alpha
    b = b.reshape((1,) * (len(heads[0].shape) - len(b.shape)) + b.shape)
    return [_outer(node.params, heads[0], b, alpha), _adjoint("_linalg_trmm", node, heads[0]) * alpha]


_WITH_A_TRIANGLE: dict[str, Any] = {
    "inputs": ("A", "B"),
    "params": (
        Param("transpose", BOOLEAN, False, "Whether to transpose `A` first."),
        Param("rightside", BOOLEAN, False, "Whether `A` is the right factor."),
        _LOWER,
        real("alpha", 1.0, "The factor of `B`."),
    ),
    "examples": (
        Example(REGULAR[0], Values((2, 3, 2))),
        Example(REGULAR, Values((3, 2)), transpose=True, alpha=2),
        Example(REGULAR, Values((2, 2, 3)), rightside=True, lower=False),
    ),
}
define_linalg(
    "trsm",
    "The solution `X` of `A X = alpha B`, for each triangular `A`. Each column takes time in proportion to `A`'s size.",
    solution_shape,
    _solution,
    refuses_late=True,
    gradient=_solution_gradient,
    **_WITH_A_TRIANGLE,
)
define_linalg(
    "trmm",
    "The product `alpha A B`, for each triangular `A`.",
    solution_shape,
    computed_by(_multiply_triangular),
    gradient=_product_gradient,
    **_WITH_A_TRIANGLE,
)


def _inverse_from_factor(xp: Any, params: Params, a: Array) -> Array:
    as_lower = Params(transpose=not params.lower, rightside=False, lower=params.lower)
    inverse = _solve_triangular(xp, as_lower, a, xp.eye(a.shape[-1], dtype=a.dtype), 1.0)
    return inverse.swapaxes(-1, -2) @ inverse


def _inverse_from_factor_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    params = node.params
    half = apply("_linalg_gemm2", node.output, heads[0] + transposed(heads[0]))
    sides = {"transpose": params.lower, "rightside": True, "lower": params.lower}
    return [_triangle(_as_lower(apply("_linalg_trsm", node.inputs[0], half, alpha=-1.0, **sides), params), params)]


define_linalg(
    "potri",
    "The inverse of the matrix whose Cholesky factor is `A`.",
    square_shape,
    computed_by(_inverse_from_factor),
    params=(_LOWER,),
    gradient=_inverse_from_factor_gradient,
    examples=(Example(REGULAR), Example(REGULAR[0], lower=False)),
)


def _log_diagonal_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (*batch, _, length), matrices = node.inputs[0].shape, node.inputs[0]
    slopes = heads[0].reshape((*batch, 1)) / apply("_npi_diagonal", matrices, axis1=-2, axis2=-1)
    # A product with the identity would spread the NaN of an infinite slope over its row.
    identity = apply("_eye", N=length, ctx=matrices.spec.ctx)
    return [apply("_npi_where", identity, slopes.reshape((*batch, length, 1)), apply("zeros_like", matrices))]


define_linalg(
    "sumlogdiag",
    "The sum of the logarithms of each matrix's diagonal.",
    one_for_each,
    computed_by(lambda xp, params, a: xp.log(a.diagonal(0, -2, -1)).sum(-1)),
    gradient=_log_diagonal_gradient,
    examples=(Example(DEFINITE), Example(Values((3, 3)))),
)
