"""The densities of the Dirichlet and the multivariate normal laws, at vectors along the last axis of a sample."""

import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.validation import FINITE, Domain, checker
from mxsample.engine.params import Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Operator, Values, register
from mxsample.engine.resources import TEMP_SPACE
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.math.elementary import INFINITY
from mxsample.ops.math.special import LOG_ROOT_TWO_PI
from mxsample.ops.random.declare import formulas
from mxsample.ops.random.declare.formulas import IS_LOG
from mxsample.ops.random.drivers.job import Operand
from mxsample.ops.random.vector.multivariate_normal import (
    EXAMPLE_COV,
    array_param,
    checked_decomposition,
    decompose,
    shape_of_means,
    transposed,
)
from mxsample.ops.random.vector.simplex import EXAMPLE_ALPHA, log_gammas

_REGULAR = Domain(1e-14, INFINITY, "above 0: only a positive definite covariance has a density")


def _head_of_logarithm(node: Node, heads: Sequence[Entry]) -> Entry:
    """The gradient of the log-density, which is 0 outside the support."""
    return heads[0] * (apply("_greater_scalar", node.output, scalar=-INFINITY) if node.params.is_log else node.output)


def _aligned(sample: Shape, vectors: Shape) -> Shape:
    return vectors[:-1] + (1,) * (len(sample) - len(vectors)) + vectors[-1:]


def _dirichlet_shape(params: Params, sample: Shape, alpha: Shape) -> Shape:
    if not alpha or alpha[-1:] != sample[-1:] or not formulas.broadcasts_to(_aligned(sample, alpha), sample):
        raise ArgumentError(f"sample has shape {sample}, but must have the first axes and the last of alpha's, {alpha}")
    return sample[:-1] or (1,)


def _dirichlet(call: Call) -> Kernel:
    xp, (sample, alpha), law = call.xp, call.inputs, formulas.density(log_gammas, True)
    aligned = _aligned(sample.shape, alpha.shape)
    terms, totals = (spec_of(shape, FLOAT64, sample.ctx) for shape in (sample.shape, (*aligned[:-1], 1)))
    each = formulas.formula_kernel(law, call, sample, [Operand("alpha", alpha, aligned)], terms)
    whole = formulas.formula_kernel(law, call, totals, [Operand("the total of alpha", totals)], totals)

    def kernel(x: Array, alphas: Array, out: Array, temp: Any) -> None:
        parts, normaliser = xp.empty(terms.shape, FLOAT64), xp.empty(totals.shape, FLOAT64)
        each(x, alphas, parts, temp)
        whole(xp.ones(totals.shape), alphas.reshape(aligned).sum(-1, FLOAT64, keepdims=True), normaliser, temp)
        value = parts.sum(-1, keepdims=True)
        if bool(sample.shape[-1]):  # One component outside the support outweighs another at a pole.
            value = xp.where((parts == -INFINITY).any(-1, keepdims=True), -INFINITY, value)
        value -= normaliser
        out[...] = (value if call.params.is_log else xp.exp(value)).reshape(out.shape)

    return kernel


def _dirichlet_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    sample, alpha = node.inputs[0], node.inputs[1].reshape(_aligned(*(entry.shape for entry in node.inputs)))
    head = _head_of_logarithm(node, heads).reshape((*sample.shape[:-1], 1))
    slope = formulas.slopes(log_gammas, "log_density", head, sample, [alpha])
    total = apply("_sum_to", alpha.astype(FLOAT64), shape=(*alpha.shape[:-1], 1))
    by_total = apply("_backward_dirichlet_law", apply("ones_like", total), alpha=total, of="log_density", by=1)
    return [slope(0), *formulas.operand_gradients(lambda by: slope(by) - head * by_total, [alpha])]


register(
    Operator(
        "_random_pdf_dirichlet",
        aliases=("random_pdf_dirichlet",),
        doc="""The density of the Dirichlet law at each vector along the last axis of `sample`.

        `alpha` has shape B + (K,), and `sample` starts with B. A vector's sum is not checked, but the density is 0 if a
        component is outside [0, 1].
        """,
        inputs=("sample", "alpha"),
        params=(IS_LOG,),
        infer_shape=shape_from(_dirichlet_shape),
        infer_type=type_from(formulas.density_dtype),
        resources=(TEMP_SPACE,),
        gradient=_dirichlet_gradient,
        refuses_late=True,
        cpu=_dirichlet,
        gpu=_dirichlet,
        examples=(Example(Values((2, 4, 3)), EXAMPLE_ALPHA, is_log=True),),
    )
)


def _by_law(sample: Shape, mean: Shape, cov: Shape) -> Shape:
    """The sample's shape as the axes of the batch, one axis for all the vectors of a law, and the components."""
    means = shape_of_means(mean, cov)
    axes = len(means) - 1
    if sample[-1:] != means[-1:] or not formulas.broadcasts_to(_aligned(sample, means), sample):
        raise ArgumentError(f"sample has shape {sample}, but must have the first axes and the last of {means}")
    return (*sample[:axes], math.prod(sample[axes:-1]), sample[-1])


def _normal_shape(params: Params, sample: Shape, mean: Shape = (), cov: Shape = ()) -> Shape:
    _by_law(sample, mean, cov)
    return sample[:-1] or (1,)


def _gaps_and_precision(call: Call, x: Array, mean: Array, parts: tuple[Array, ...]) -> tuple[Array, Array]:
    """x - mean, where it is not infinite, and the inverse of cov."""
    deviations, _, values, vectors = parts
    gaps = x.reshape(_by_law(*(spec.shape for spec in call.inputs[-3:]))).astype(FLOAT64) - mean[..., None, :]
    inverse = (vectors / values[..., None, :]) @ transposed(vectors) / deviations / transposed(deviations)
    return call.xp.where(call.xp.isinf(gaps), 0, gaps), inverse


def _normal(call: Call) -> Kernel:
    xp, (_, mean, cov) = call.xp, call.inputs
    if cov.size == 0:  # A law of no components has density 1.
        return lambda x, means, covs, out: out.fill(not call.params.is_log)
    check, checked = checker(call, "mean", mean, FINITE), checked_decomposition(call, cov, _REGULAR)

    def kernel(x: Array, means: Array, covs: Array, out: Array) -> None:
        check(means)
        deviations, _, values, _ = parts = checked(covs)
        gaps, precision = _gaps_and_precision(call, x, means, parts)
        normaliser = (xp.log(deviations) + xp.log(values)[..., None, :] / 2 + LOG_ROOT_TWO_PI).sum(-1)
        value = (((gaps @ precision) * gaps).sum(-1) / -2 - normaliser).reshape(out.shape)
        value = xp.where(xp.isinf(x).any(-1), -INFINITY, value)
        out[...] = value if call.params.is_log else xp.exp(value)

    return kernel


def _normal_backward(call: Call) -> Kernel:
    def kernel(head: Array, x: Array, means: Array, covs: Array, by_mean: Array, by_cov: Array) -> None:
        gaps, precision = _gaps_and_precision(call, x, means, decompose(call.xp, covs))
        weights, pulls = head.reshape((*gaps.shape[:-1], 1)).astype(FLOAT64), gaps @ precision
        by_mean[...] = weights * pulls
        by_cov[...] = (transposed(pulls) @ by_mean - precision * weights.sum(-2, keepdims=True)) / 2

    return kernel if call.inputs[-1].size else lambda *arrays: None


def _normal_backward_shapes(params: Params, head: Shape, sample: Shape, mean: Shape, cov: Shape) -> list[Shape]:
    *batch, count, length = _by_law(sample, mean, cov)
    return [(*batch, count, length), (*batch, length, length)]


def _normal_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    head = _head_of_logarithm(node, heads)
    by_mean, by_cov = apply("_backward_random_pdf_multivariate_normal", head, *node.inputs)
    summed = apply("_sum_to", by_mean, shape=(*by_cov.shape[:-2], 1, by_cov.shape[-1]))
    return [-by_mean.reshape(node.inputs[0].shape), summed.reshape(by_cov.shape[:-1]), by_cov]


register(
    Operator(
        "_random_pdf_multivariate_normal",
        aliases=("random_pdf_multivariate_normal",),
        doc="""The density of the multivariate normal law at each vector along the last axis of `sample`.

        `mean` has shape B + (K,), `cov` has B + (K, K) and is positive definite, and `sample` starts with B.
        """,
        inputs=("sample",),
        params=(array_param("mean"), array_param("cov"), IS_LOG),
        infer_shape=shape_from(_normal_shape),
        infer_type=type_from(formulas.density_dtype),
        gradient=_normal_gradient,
        refuses_late=True,
        cpu=_normal,
        gpu=_normal,
        examples=(Example(Values((2, 4, 3)), mean=Values((3,)), cov=EXAMPLE_COV, is_log=True),),
    )
)
register(
    Operator(
        "_backward_random_pdf_multivariate_normal",
        doc="The gradients of the log-density: of the mean for each vector of `sample`, and of `cov` for each law.",
        inputs=("head", "sample", "mean", "cov"),
        num_outputs=2,
        infer_shape=shape_from(_normal_backward_shapes),
        infer_type=type_from(lambda params, *dtypes: [FLOAT64, FLOAT64]),
        cpu=_normal_backward,
        gpu=_normal_backward,
        examples=(Example(Values((2, 4)), Values((2, 4, 3)), Values((3,)), EXAMPLE_COV),),
    )
)
