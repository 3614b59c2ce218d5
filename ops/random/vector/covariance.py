"""Roots of covariance matrices: for a matrix C, a matrix R such that R.T R is C.

R is the upper Cholesky factor. That is unstable for a matrix that is singular or nearly so, whose root is instead the
symmetric root of its correlations, with the columns scaled by the deviations.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.params import NUMBER, Param, Role, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, register
from mxsample.engine.spec import Array, Shape
from mxsample.ops.random.declare.binding import CTX

EXAMPLE_COV = np.array([[[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]]] * 2, np.float32)

# The share of a variance that the components before it must leave unexplained.
_LEAST_PIVOT = {"draws": 1e-10, "gradient": 1e-10, "density": 1e-14}
_SINGULAR = {
    "density": "only a positive definite covariance has a density",
    "gradient": "draws have no gradient by it: add a small multiple of the identity, or pass a factor as scale_tril",
}
# The rounding error that is forgiven, relative to the deviations of an element, and to the largest element.
_TOLERANCES = {FLOAT16: (1e-2, 1e-2), FLOAT32: (1e-4, 1e-5), FLOAT64: (1e-4, 1e-8)}


def _square(name: str, shape: Shape) -> Shape:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ArgumentError(f"{name} has shape {shape}, but must end in two axes of one length")
    return shape


def _require(name: str, array: Array, is_good: Array, requirement: str) -> None:
    if not is_good.all():
        place = int(is_good.ravel().argmin())
        raise bad_element(name, array.shape, place, str(array.dtype.type(array.ravel()[place].item())), requirement)


def _matrix_at(is_bad: Array, batch: Shape) -> str:
    place = np.unravel_index(int(is_bad.argmax()), batch)
    return f"cov[{', '.join(map(str, place))}]" if batch else "cov"


def _symmetric_roots(xp: Any, cov: Array, deviations: Array) -> tuple[Array, Array]:
    """The roots, and each matrix's least eigenvalue relative to its greatest, with the deviations divided out."""
    correlations = xp.clip(cov / deviations[:, None, :] / deviations[:, :, None], -1e100, 1e100)
    values, vectors = xp.linalg.eigh(correlations / 2 + correlations.swapaxes(1, 2) / 2)
    # Eigenvalues within rounding of 0 are 0, so that the draws of a singular law stay in its subspace.
    roots = xp.sqrt(xp.where(values > values[:, -1:] * values.shape[-1] * 2.0**-52, values, 0))
    scales = xp.where(cov.diagonal(0, 1, 2) > 0, deviations, 0)
    return (vectors * roots[:, None, :]) @ vectors.swapaxes(1, 2) * scales[:, None, :], values[:, 0] / xp.maximum(
        values[:, -1], 1
    )


def _fallback(call: Call) -> Callable[[Array, Array], None]:
    """Refuses what is no covariance, and fills in the roots that have no Cholesky factor."""
    xp, (*batch, n, _), purpose = call.xp, call.output.shape, call.params.purpose
    tolerance, of_largest = _TOLERANCES.get(call.inputs[0].dtype, _TOLERANCES[FLOAT64])

    def finish(given: Array, out: Array) -> None:
        _require("cov", given, xp.isfinite(given), "finite")
        cov, roots = given.reshape(-1, n, n).astype(FLOAT64), out.reshape(-1, n, n)
        variances, largest = cov.diagonal(0, 1, 2), abs(cov).max((1, 2))[:, None]
        coarse = xp.sqrt(xp.maximum(variances, xp.where(largest > 0, largest, 1) * (of_largest / tolerance)))
        allowed = tolerance * coarse[:, None, :] * coarse[:, :, None]
        is_good = (abs(cov - cov.swapaxes(1, 2)) <= allowed) & ((cov >= -allowed) | ~xp.eye(n, dtype=bool))
        _require("cov", given, is_good.reshape(given.shape), "part of a symmetric matrix whose diagonal is 0 or more")
        pending = xp.isnan(roots[:, 0, 0])
        singular = pending.copy()
        # Its own deviations keep the smallest components of a matrix exact. The coarse ones forgive more.
        for deviations in (xp.where(variances > 0, xp.sqrt(abs(variances)), coarse), coarse):
            if pending.any():
                places = xp.flatnonzero(pending)
                roots[places], least = _symmetric_roots(xp, cov[places], deviations[places])
                pending[places] = least < -tolerance
        if pending.any():
            text = "has a negative eigenvalue, but a covariance is positive semi-definite"
            raise ArgumentError(f"{_matrix_at(pending, tuple(batch))} {text}")
        if purpose in _SINGULAR:
            raise ArgumentError(f"{_matrix_at(singular, tuple(batch))} is singular, and {_SINGULAR[purpose]}")

    return finish


def _root(call: Call) -> Kernel:
    cov = call.inputs[0]
    if cov.size == 0:
        return lambda covs, out: None
    tolerance = _TOLERANCES.get(cov.dtype, _TOLERANCES[FLOAT64])[0]
    is_float, finish, device = cov.dtype.kind == "f", _fallback(call), on_device(cov.ctx, __package__, "normal")
    factor = device.cholesky(cov if is_float else call.output, tolerance, _LEAST_PIVOT[call.params.purpose])

    def kernel(covs: Array, out: Array) -> None:
        if factor(covs if is_float else covs.astype(FLOAT64), out):
            finish(covs, out)

    return kernel


def _root_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    """Murray, "Differentiation of the Cholesky decomposition" (2016). It is symmetric."""
    root = node.output
    if node.params.purpose == "draws":
        root = apply("_multivariate_normal_root", cov=node.inputs[0], purpose="gradient")
    product = apply("_linalg_gemm2", heads[0], root, transpose_b=True)
    mirrored = apply("_npi_triu", product) + apply("SwapAxis", apply("_npi_triu", product, k=1), dim1=-1, dim2=-2)
    half = apply("_linalg_trsm", root, mirrored, lower=False)
    return [apply("_linalg_trsm", root, half, lower=False, transpose=True, rightside=True, alpha=0.5)]


def _transposed_factor(call: Call) -> Kernel:
    xp = call.xp
    below = xp.tri(call.output.shape[-1], dtype=bool)

    def kernel(factors: Array, out: Array) -> None:
        is_good = xp.isfinite(factors) & (below | (factors == 0))
        _require("scale_tril", factors, is_good, "finite, and 0 if it is above the diagonal")
        out[...] = factors.swapaxes(-1, -2)

    return kernel


def _register(name: str, matrix: str, compute: Any, example: np.ndarray, *params: Param, **parts: Any) -> None:
    register(
        Operator(
            name,
            inputs=(),
            params=(Param(matrix, NUMBER, doc="An array of square matrices.", role=Role.OPERAND), CTX, *params),
            infer_shape=shape_from(lambda params, shape=(): _square(matrix, shape)),
            infer_type=type_from(lambda params, *dtypes: FLOAT64),
            refuses_late=True,
            cpu=compute,
            gpu=compute,
            examples=(Example(**{matrix: example}),),
            **parts,
        )
    )


_register(
    "_multivariate_normal_root",
    "cov",
    _root,
    EXAMPLE_COV,
    Param("purpose", one_of(*_LEAST_PIVOT), "draws", "What the root is for. Only draws accept a singular matrix."),
    doc="For each symmetric, positive semi-definite matrix in `cov`, a float64 matrix R such that R.T R is it.",
    gradient=_root_gradient,
)
_register(
    "_multivariate_normal_root_of_factor",
    "scale_tril",
    _transposed_factor,
    np.array([[[1.5]], [[0.5]]], np.float32),
    doc="The transpose of each lower triangular matrix in `scale_tril`, as float64.",
    gradient=lambda node, heads: [apply("_npi_tril", apply("SwapAxis", heads[0], dim1=-1, dim2=-2))],
)
