"""The multivariate normal law, as mean + z R, where z is a standard normal row and R is a root of the covariance."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, apply
from mxsample.engine.kernels.broadcasting import offset_of
from mxsample.engine.kernels.devices import on_device
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, fma
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.precision import real, specialise
from mxsample.engine.kernels.validation import FINITE, checker
from mxsample.engine.registry import Example, Kernel, Values, register
from mxsample.engine.spec import Array
from mxsample.ops.math.special import LOG_ROOT_TWO_PI
from mxsample.ops.random.bits.noise import NORMAL
from mxsample.ops.random.declare.densities import density_operator, log_prob_operator
from mxsample.ops.random.declare.forms import numpy_operator
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.declare.shapes import Sizing
from mxsample.ops.random.distribution import Distribution, Parameter
from mxsample.ops.random.drivers.job import Job
from mxsample.ops.random.front import Front, check_keywords, sampler
from mxsample.ops.random.vector.covariance import EXAMPLE_COV

_FEWEST_SHARING = 16  # From this many draws with one root on, the cpu takes them a tile at a time.
_MEAN = Parameter("mean", FINITE, doc="The means, along the last axis.", axes="k")


def _with_each_matrix(operator: Callable[[Entry, Entry], Entry], matrices: Entry, vectors: Entry) -> Entry:
    """`operator(matrices, rows)`, where the rows of a matrix are all the vectors to which it broadcasts."""
    *draws, length = vectors.shape
    batch = ((1,) * len(draws) + matrices.shape[:-2])[len(matrices.shape) - 2 :]
    order = [*sorted(range(len(draws)), key=lambda axis: batch[axis] == 1), len(draws)]
    ordered, count = apply("transpose", vectors, axes=order), math.prod(batch)
    rows = ordered.reshape((count, math.prod(n for n, own in zip(draws, batch, strict=True) if own == 1), length))
    result = operator(matrices.reshape((count, length, length)), rows)
    return apply("transpose", result.reshape(ordered.shape), axes=np.argsort(order).tolist())


def _combine(noise: Entry, root: Entry, mean: Entry, dtype: DType) -> Entry:
    return mean + _with_each_matrix(lambda roots, rows: apply("batch_dot", rows, roots), root, noise)


def _transform(
    row: Index, n: Index, root_axes: Buffer, mean_axes: Buffer, noise: Buffer, roots: Buffer, means: Buffer, out: Buffer
) -> None:
    """One draw. The sums are in a fixed order, which a matrix product's are not across threads and batch sizes."""
    z, x = noise + row * n, out + row * n
    mean, root = means + offset_of(mean_axes, row) * n, roots + offset_of(root_axes, row) * n * n
    for i in range(n):
        x[i] = 0
    for j in range(n):
        factor = z[j]
        for i in range(n):
            x[i] = fma(factor, real(root[j * n + i]), x[i])
    for i in range(n):
        x[i] = x[i] + np.float64(mean[i])


def _combine_kernel(job: Job) -> Kernel:
    (root, mean), result, backend = job.operands, job.output, job.backend
    assert root.spec is not None and mean.spec is not None
    n, precision = result.shape[-1], FLOAT64 if result.dtype == FLOAT64 else FLOAT32
    check, count = checker(job, "mean", mean.spec, FINITE), result.size // n
    if result.ctx.device_type != "gpu" and root.spec.size == n * n and count >= _FEWEST_SHARING:
        tiled = on_device(result.ctx, __package__, "normal").shared_root(job, precision)
        return lambda noise, roots, means, out: tiled(noise, roots, means, out) and check(means)
    arrays = map(BufferOf, (INT64, INT64, precision, root.spec.dtype, mean.spec.dtype, precision))
    transform = for_each(job, specialise(_transform, precision), count, 15 + n * n / 16, INT64, *arrays)
    root_axes, mean_axes = job.axes(0), job.axes(1)

    def kernel(noise: Array, roots: Array, means: Array, out: Array) -> None:
        check(means)
        wide = out if result.dtype == precision else backend.empty(result.shape, precision)
        transform(n, root_axes, mean_axes, noise, roots, means, wide)
        if wide is not out:
            out[...] = wide

    return kernel


by_root = register_distribution(
    Distribution(
        "multivariate_normal",
        "Draw `mean` plus a row of standard normal draws times the matrix `root`.",
        (Parameter("root", FINITE, doc="Roots of the covariances.", axes="kk"), _MEAN),
        noise=(NORMAL,),
        event="k",
        combine=_combine,
        cpu=_combine_kernel,
        gpu=_combine_kernel,
        forms=("operators",),
    )
)
register(numpy_operator(by_root, sizing=Sizing.PREFIXED))


def _solved(roots: Entry, rows: Entry) -> Entry:
    return apply("_linalg_trsm", roots, rows, rightside=True, lower=False)


def _log_density(x: Entry, mean: Entry, cov: Entry) -> Entry:
    root, is_infinite = apply("_multivariate_normal_root", cov=cov, purpose="density"), apply("_npi_isinf", x)
    white = _with_each_matrix(_solved, root, apply("_npi_where_lscalar", is_infinite, x - mean, scalar=0))
    normaliser = apply("_linalg_sumlogdiag", root).reshape(root.shape[:-2]) + x.shape[-1] * LOG_ROOT_TWO_PI
    value = apply("_npi_sum", white * white, axis=-1) * -0.5 - normaliser
    return apply("_npi_where_lscalar", apply("_npi_any", is_infinite, axis=-1), value, scalar=-math.inf)


_BY_COVARIANCE = Distribution(
    "multivariate_normal",
    "",
    (_MEAN, Parameter("cov", FINITE, doc="Positive definite covariances, in the last two axes.", axes="kk")),
    event="k",
    log_density=_log_density,
)
_SAMPLE, _MEANS = Values((2, 2, 3)), Values((3,))
register(density_operator(_BY_COVARIANCE, examples=(Example(_SAMPLE, mean=_MEANS, cov=EXAMPLE_COV, is_log=True),)))
register(log_prob_operator(_BY_COVARIANCE, examples=(Example(_SAMPLE, mean=_MEANS, cov=EXAMPLE_COV),)))


def _root_of(F: Front, mean: Any, cov: Any, scale_tril: Any, ctx: Any) -> Any:
    """A list goes to the device on which the draws will be."""
    if ctx is None and not F.symbolic and isinstance(mean, F.array_class):
        ctx = mean.context  # type: ignore[attr-defined]
    if scale_tril is None and (cov is not None or F.symbolic):
        return F._multivariate_normal_root(cov, ctx)
    if scale_tril is None or cov is not None:
        raise ArgumentError("multivariate_normal: pass exactly one of cov and scale_tril")
    return F._multivariate_normal_root_of_factor(scale_tril, ctx)


@sampler("random")
def multivariate_normal(
    F: Front, mean: Any, cov: Any = None, shape: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None,
    *, scale_tril: Any = None, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has B + shape + (K,).

    The batches broadcast together. `cov` must be symmetric and positive semi-definite, and may be singular. In its
    place, `scale_tril` is a lower triangular matrix L, for the covariance L L.T.
    """
    check_keywords(multivariate_normal, kwargs)
    root = _root_of(F, mean, cov, scale_tril, ctx)
    return F._sample_multivariate_normal(root, mean, shape, dtype, ctx, out=out, key=key, **kwargs)


@sampler("np", name="multivariate_normal")
def np_multivariate_normal(
    F: Front, mean: Any, cov: Any = None, size: Any = None, check_valid: Any = None, tol: Any = None,
    *, scale_tril: Any = None, dtype: Any = None, ctx: Any = None, out: Any = None, key: Any = None, **kwargs: Any,
) -> Any:  # fmt: skip
    """Draw normal vectors. `mean` has shape B + (K,), `cov` has B + (K, K), and the result has size + B + (K,).

    `cov` may be singular. In its place, `scale_tril` is a lower triangular matrix L, for the covariance L L.T.
    `check_valid` and `tol` change nothing: a matrix that is no covariance is always refused.
    """
    check_keywords(np_multivariate_normal, kwargs)
    root, size = _root_of(F, mean, cov, scale_tril, ctx), () if size is None and out is not None else size
    return F._npi_multivariate_normal(root, mean, size, ctx, dtype, out=out, key=key, **kwargs)
