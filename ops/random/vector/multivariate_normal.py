"""The multivariate normal law, as mean + z R, where z is a standard normal row and R is a root of the covariance.

R is the symmetric root of the correlation matrix, with its columns scaled by the deviations. Unlike a Cholesky factor
it is stable for singular and nearly singular matrices, and unlike the eigenvectors it is unique, so it has a gradient.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import broadcast, shape_from, type_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device, fma
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import FINITE, Domain, checker
from mxsample.engine.params import NUMBER, Param, Params, Role
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import PARALLEL_RANDOM, TEMP_SPACE, Stream, TempSpace
from mxsample.engine.spec import Array, Shape, Spec, spec_of
from mxsample.ops.random.continuous.location_scale import normal
from mxsample.ops.random.declare.operators import CTX, dtype_param
from mxsample.ops.random.drivers.job import Job, Operand, geometry, offset_of, runner
from mxsample.ops.random.front import Front, sampler
from mxsample.ops.random.vector.simplex import SHAPE_PARAM, SIZE_PARAM, aligned_batch, vector_shape

_FEWEST_SHARING = 32  # From this many draws with one root on, the cpu takes them a block at a time.
EXAMPLE_COV = np.array([[[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]]] * 2, np.float32)


def array_param(name: str) -> Param:
    """As an operand, a list keeps its digits. Rounding them could make a singular matrix indefinite."""
    return Param(name, NUMBER, doc="An array.", role=Role.OPERAND)


def _square(name: str, shape: Shape) -> Shape:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ArgumentError(f"{name} has shape {shape}, but must end in two axes of one length")
    return shape


def transposed(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)


def decompose(xp: Any, cov: Array) -> tuple[Array, Array, Array, Array]:
    """The deviations as a row, the correlations, and those's eigenvalues and eigenvectors."""
    # On a gpu, a refusal does not stop the work that follows it.
    wide = xp.where(xp.isfinite(cov), cov, 0).astype(FLOAT64)
    deviations = xp.sqrt(xp.maximum(wide.diagonal(0, -2, -1), 0))[..., None, :]
    divisors = xp.where(deviations > 0, deviations, 1)
    correlations = xp.clip(wide / divisors / transposed(divisors), -1e100, 1e100)
    correlations = (correlations + transposed(correlations)) / 2
    return deviations, correlations, *xp.linalg.eigh(correlations)


def _roots(xp: Any, values: Array) -> Array:
    """Eigenvalues within rounding of 0 are 0, so that the draws of a singular law stay in its subspace."""
    return xp.sqrt(xp.where(values > values[..., -1:] * values.shape[-1] * 2.0**-52, values, 0))[..., None, :]


@device
def _is_mirrored(index: Index, cov: Buffer, length: Index, tolerance: Real) -> tuple[bool, Any]:
    row, column = index // length % length, index % length
    matrix = cov + (index - row * length - column)
    deviations = math.sqrt(np.float64(matrix[row * length + row]))
    deviations *= math.sqrt(abs(np.float64(matrix[column * length + column])))
    return abs(np.float64(cov[index]) - matrix[column * length + row]) <= tolerance * deviations, cov[index]


def checked_decomposition(call: Call, cov: Spec, eigenvalues: Domain) -> Callable[[Array], tuple[Array, ...]]:
    """`decompose`, for matrices that must be finite and symmetric, and whose relative eigenvalues have that domain."""
    xp, tolerance = call.xp, _tolerance(cov)

    def explain(index: int, value: Any) -> ArgumentError:
        text = "part of a symmetric matrix whose diagonal is 0 or more"
        return bad_element("cov", cov.shape, index, str(cov.dtype.type(value)), text)

    check_finite = checker(call, "cov", cov, FINITE)
    check_mirrored = for_each(call, _is_mirrored, cov.size, 8, BufferOf(cov.dtype), INT64, FLOAT64, explain=explain)
    least = spec_of(cov.shape[:-2], FLOAT64, cov.ctx)
    check_definite = checker(call, "the least relative eigenvalue of cov", least, eigenvalues)

    def checked(matrices: Array) -> tuple[Array, ...]:
        check_finite(matrices)
        check_mirrored(matrices, cov.shape[-1], tolerance)
        _, _, values, _ = parts = decompose(xp, matrices)
        check_definite(xp.ascontiguousarray(values[..., :1] / xp.maximum(values[..., -1:], 1)))
        return parts

    return checked


def _tolerance(cov: Spec) -> float:
    return 1e-2 if cov.dtype == FLOAT16 else 1e-4


def _root(call: Call) -> Kernel:
    xp, cov = call.xp, call.inputs[0]
    if cov.size == 0:
        return lambda matrices, out: None
    definite = Domain(-_tolerance(cov), math.inf, "0 or more: a covariance is positive semi-definite")
    checked = checked_decomposition(call, cov, definite)

    def kernel(matrices: Array, out: Array) -> None:
        deviations, _, values, vectors = checked(matrices)
        xp.multiply((vectors * _roots(xp, values)) @ transposed(vectors), deviations, out)

    return kernel


def _root_backward(call: Call) -> Kernel:
    xp = call.xp

    def kernel(head: Array, cov: Array, out: Array) -> None:
        deviations, correlations, values, vectors = decompose(xp, cov)
        roots, inverses = _roots(xp, values), xp.where(deviations > 0, 1 / deviations, 0)
        # For a symmetric root S, S dS + dS S is the change of its square: a division, in the eigenvectors' basis.
        rotated, sums = transposed(vectors) @ (head * deviations) @ vectors, roots + transposed(roots)
        solved = xp.where(sums > 0, (rotated + transposed(rotated)) / (2 * sums), 0)
        by_correlations = vectors @ solved @ transposed(vectors)
        by_deviations = (head * ((vectors * roots) @ transposed(vectors))).sum(-2, keepdims=True)
        by_deviations -= 2 * (by_correlations * correlations).sum(-2, keepdims=True) * inverses
        out[...] = (by_correlations * transposed(inverses) + xp.eye(out.shape[-1]) * by_deviations / 2) * inverses

    return kernel if call.output.size else lambda head, cov, out: None


register(
    Operator(
        "_multivariate_normal_root",
        doc="For each symmetric, positive semi-definite matrix in `cov`, a float64 matrix R such that R.T R is it.",
        inputs=(),
        params=(array_param("cov"), CTX),
        infer_shape=shape_from(lambda params, cov=(): _square("cov", cov)),
        infer_type=type_from(lambda params, *cov: FLOAT64),
        gradient=lambda node, heads: [apply("_backward_multivariate_normal_root", heads[0], node.inputs[0])],
        refuses_late=True,
        cpu=_root,
        gpu=_root,
        examples=(Example(cov=EXAMPLE_COV),),
    )
)
register(
    Operator(
        "_backward_multivariate_normal_root",
        doc="The symmetric gradient of `cov`, from that of its root.",
        inputs=("head", "cov"),
        infer_shape=shape_from(lambda params, head, cov: _square("cov", broadcast(head, cov))),
        infer_type=type_from(lambda params, head, cov: FLOAT64),
        cpu=_root_backward,
        gpu=_root_backward,
        examples=(Example(Values((2, 3, 3)), EXAMPLE_COV),),
    )
)


@device
def _transform(
    row: Index, noise: Buffer, means: Buffer, mean_axes: Buffer, roots: Buffer, root_axes: Buffer, n: Index, out: Buffer
) -> None:
    """One draw. The sums are in a fixed order, which a matrix product's are not across threads and batch sizes."""
    z, x = noise + row * n, out + row * n
    mean, root = means + offset_of(mean_axes, row) * n, roots + offset_of(root_axes, row) * n * n
    for i in range(n):
        x[i] = 0
    for j in range(n):
        factor = z[j]
        for i in range(n):
            x[i] = fma(factor, root[j * n + i], x[i])
    for i in range(n):
        x[i] = x[i] + np.float64(mean[i])


def _draw(call: Call) -> Kernel:
    (root, mean), (result, noise) = call.inputs, call.outputs
    rows, length, backend = result.shape[:-1], result.shape[-1], call.backend
    check = checker(call, "mean", mean, FINITE)
    if result.size == 0:
        return lambda roots, means, *rest: check(means)
    standard = runner(Job(normal, (Operand("loc"), Operand("scale")), noise))
    mean_axes, root_axes = (
        backend.from_host(np.array(geometry(Operand("", aligned=aligned_batch(call.params, batch)), rows), INT64))
        for batch in (mean.shape[:-1], root.shape[:-2])
    )
    reals, axes = BufferOf(noise.dtype), BufferOf(INT64)
    signature = (reals, BufferOf(mean.dtype), axes, reals, axes, INT64, reals)
    count, is_shared = math.prod(rows), root.size == length * length
    if backend.ctx.device_type == "cpu" and is_shared and count >= _FEWEST_SHARING:
        from mxsample.ops.random.vector.cpu.products import shared_root

        transform = shared_root(count, length, signature)
    else:
        transform = for_each(call, _transform, count, 15 + length * length / 16, *signature)

    def kernel(roots: Array, means: Array, out: Array, z: Array, stream: Stream, temp: TempSpace) -> None:
        check(means)
        standard(0.0, 1.0, z, stream, temp)
        wide = out if result.dtype == noise.dtype else backend.empty(noise.shape, noise.dtype)
        transform(z, means, mean_axes, roots.astype(noise.dtype, copy=False), root_axes, length, wide)
        if wide is not out:
            out[...] = wide

    return kernel


def shape_of_means(mean: Shape, cov: Shape) -> Shape:
    """That of one vector for each law of the batch."""
    if mean[-1:] != _square("cov", cov)[-1:]:
        raise ArgumentError(f"mean has shape {mean} and cov has shape {cov}, but their last axes must agree")
    return broadcast(mean, cov[:-1])


def _draw_shape(params: Params, root: Shape, mean: Shape = ()) -> Shape:
    return vector_shape(params, shape_of_means(mean, root))


def _draw_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    (root, mean), head, length = node.inputs[:2], heads[0], node.output.shape[-1]
    by_mean = apply("_sum_to", head, shape=(*aligned_batch(node.params, mean.shape[:-1]), length))
    # The axes of the roots' batch go first, and a matrix product sums over all the others.
    batch = ((1,) * len(head.shape) + aligned_batch(node.params, root.shape[:-2]) + (1,))[-len(head.shape) :]
    order = sorted(range(len(batch)), key=lambda axis: batch[axis] == 1)
    shape = (math.prod(batch), math.prod(n for n, own in zip(head.shape, batch[:-1], strict=False) if own == 1), length)
    noise, head = (apply("transpose", entry, axes=order).reshape(shape) for entry in (node.outputs[1], head))
    return [apply("batch_dot", noise, head.astype(noise.dtype), transpose_a=True), by_mean]


_declare = functools.partial(
    Operator,
    doc="Draw `mean` plus a row of standard normal draws times the matrix `root`.",
    inputs=("root",),
    num_outputs=2,
    num_hidden_outputs=1,
    infer_shape=shape_from(_draw_shape),
    infer_type=type_from(lambda params, *_: [params.dtype or FLOAT32, FLOAT64 if params.dtype == FLOAT64 else FLOAT32]),
    resources=(PARALLEL_RANDOM, TEMP_SPACE),
    gradient=_draw_gradient,
    refuses_late=True,
    cpu=_draw,
    gpu=_draw,
)
for _name, _axes in (("_sample_multivariate_normal", SHAPE_PARAM), ("_npi_multivariate_normal", SIZE_PARAM)):
    _example = Example(Values((2, 3, 3), dtype="float64"), mean=Values((2, 3)), **{_axes.name: 4})
    register(_declare(_name, params=(array_param("mean"), _axes, dtype_param(FLOAT32), CTX), examples=(_example,)))


def _root_of(F: Front, mean: Any, cov: Any, ctx: Any) -> Any:
    """A list goes to the device on which the draws will be."""
    beside_mean = not F.symbolic and ctx is None and isinstance(mean, F.array_class)
    return F._multivariate_normal_root(cov, mean.context if beside_mean else ctx)


# fmt: off
@sampler("random")
def multivariate_normal(
    F: Front, mean: Any, cov: Any, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, key: Any = None, **kwargs: Any,
) -> Any:
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has B + shape + (K,).

    The batches broadcast together. `cov` must be symmetric and positive semi-definite, and may be singular.
    """
    root = _root_of(F, mean, cov, ctx)
    return F._sample_multivariate_normal(root, mean, shape, dtype, ctx, out=out, key=key, **kwargs)


@sampler("np", name="multivariate_normal")
def np_multivariate_normal(
    F: Front, mean: Any, cov: Any, size: Any = None, check_valid: Any = None, tol: Any = None,
    *, dtype: Any = None, ctx: Any = None, out: Any = None, key: Any = None, **kwargs: Any,
) -> Any:
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has size + B + (K,).

    `cov` may be singular. `check_valid` and `tol` change nothing: a matrix that is no covariance is always refused.
    """
    return F._npi_multivariate_normal(_root_of(F, mean, cov, ctx), mean, size, dtype, ctx, out=out, key=key, **kwargs)
# fmt: on
