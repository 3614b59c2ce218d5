"""Kullback-Leibler divergences: a table of formulas for pairs of classes, and a Monte Carlo estimate for any pair."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from mxsample.engine.dtypes import promote
from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.inference import broadcast
from mxsample.ndarray import numpy as np
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability import categorical, composite, continuous, discrete, matrices, vectors
from mxsample.probability.arrays import Array
from mxsample.probability.distribution import Distribution

__all__ = ["empirical_kl", "kl_divergence", "register_kl"]

Formula = Callable[[Any, Any], Any]
_FORMULAS: dict[tuple[type, type], Formula] = {}


def register_kl(typeP: type, typeQ: type) -> Callable[[Formula], Formula]:
    """A decorator that makes a function of (p, q) the divergence of these classes, and of their subclasses."""
    for kind in (typeP, typeQ):
        if not (isinstance(kind, type) and issubclass(kind, Distribution)):
            raise ArgumentTypeError(f"register_kl: it takes subclasses of Distribution, but got {kind!r:.100}")

    def register(formula: Formula) -> Formula:
        _FORMULAS[typeP, typeQ] = formula
        _formula_for.cache_clear()
        return formula

    return register


@functools.lru_cache(maxsize=1024)
def _formula_for(first: type, second: type) -> Formula:
    for pair in ((p, q) for p in first.__mro__ for q in second.__mro__):
        if pair in _FORMULAS:
            return _FORMULAS[pair]
    raise _no_formula(first, second)


def _no_formula(first: type, second: type) -> UnsupportedError:
    return UnsupportedError(
        f"kl_divergence: there is no formula for this {first.__name__} and {second.__name__}: "
        "use empirical_kl, or add one with register_kl"
    )


def _result(p: Distribution, q: Distribution, value: Any) -> Any:
    value = xp.cast(xp.as_np(value), promote(*[each.dtype for each in (p, q) if each._ctx] or [p.dtype]))
    value = xp.in_shape(value, broadcast(value.shape, p.batch_shape, q.batch_shape))
    return (q if q._is_nd else p)._public(value)


def _check_events(p: Distribution, q: Distribution) -> None:
    if p.event_shape != q.event_shape:
        raise ArgumentError(f"p and q have draws of different shapes, {p.event_shape} and {q.event_shape}")


def kl_divergence(p: Distribution, q: Distribution) -> Any:
    """The mean of `p.log_prob(x) - q.log_prob(x)` for x drawn from p. Their batches broadcast."""
    formula = _formula_for(*map(type, (p, q)))
    _check_events(p, q)
    with xp.on(p._ctx or q._ctx):
        return _result(p, q, formula(p, q))


def empirical_kl(p: Distribution, q: Distribution, n_samples: int = 1, *, key: Any = None) -> Any:
    """`kl_divergence` as a mean over `n_samples` draws. Its gradient to p is unbiased only if `p.has_grad`."""
    if n_samples < 1:
        raise ArgumentError(f"empirical_kl: n_samples is {n_samples}, but must be 1 or more")
    _check_events(p, q)
    with xp.on(q._ctx):
        draws = p._sample((n_samples, *broadcast(p.batch_shape, q.batch_shape)), key)
    return _result(p, q, (xp.as_np(p.log_prob(draws)) - xp.as_np(q.log_prob(draws))).mean(0))


def _beside(p: Distribution, q: Distribution, *names: str) -> list[Array]:
    """The parameters of p and then of q. Numbers take the dtype of the other's arrays."""
    return [_array(each, name, other) for each, other in ((p, q), (q, p)) for name in names]


def _array(each: Distribution, name: str, other: Distribution) -> Array:
    return xp.floating(getattr(each, name), promote(each.dtype, other.dtype))


def _wide(p: Distribution, q: Distribution, *names: str) -> list[Array]:
    return list(map(xp.wide, _beside(p, q, *names)))


def _excess(ratio: Array) -> Array:
    """r - 1 - log(r): the divergence of exponential laws whose means have that ratio."""
    return (ratio - 1) - np.log(ratio)


def _gamma_gap(a: Array, b: Array) -> Array:
    """The divergence of gamma laws of one scale."""
    return xp.gammaln(b) - xp.gammaln(a) + (a - b) * xp.digamma(a)


@register_kl(continuous.LogNormal, continuous.LogNormal)
@register_kl(continuous.HalfNormal, continuous.HalfNormal)
@register_kl(continuous.Normal, continuous.Normal)
def _normals(p: Any, q: Any) -> Array:
    p_loc, p_scale, q_loc, q_scale = _beside(p, q, "loc", "scale")
    ratio = p_scale / q_scale
    return (np.square((p_loc - q_loc) / q_scale) + (ratio * ratio - 1)) * 0.5 - np.log(ratio)


@register_kl(continuous.HalfCauchy, continuous.HalfCauchy)
@register_kl(continuous.Cauchy, continuous.Cauchy)
def _cauchys(p: Any, q: Any) -> Array:
    """Chyzak and Nielsen, "A closed-form formula for the Kullback-Leibler divergence between Cauchy distributions"."""
    p_loc, p_scale, q_loc, q_scale = _wide(p, q, "loc", "scale")
    return np.log1p((np.square(p_scale - q_scale) + np.square(p_loc - q_loc)) / (4 * p_scale * q_scale))


@register_kl(continuous.Laplace, continuous.Laplace)
def _laplaces(p: Any, q: Any) -> Array:
    p_loc, p_scale, q_loc, q_scale = _beside(p, q, "loc", "scale")
    gap, ratio = abs(p_loc - q_loc) / p_scale, p_scale / q_scale
    return _excess(ratio) + ratio * (np.expm1(-gap) + gap)


@register_kl(continuous.Gumbel, continuous.Gumbel)
def _gumbels(p: Any, q: Any) -> Array:
    p_loc, p_scale, q_loc, q_scale = _wide(p, q, "loc", "scale")
    gap, ratio = (p_loc - q_loc) / q_scale, p_scale / q_scale
    return numpy.euler_gamma * (ratio - 1) - np.log(ratio) + gap + np.expm1(xp.gammaln(1 + ratio) - gap)


@register_kl(continuous.Exponential, continuous.Exponential)
def _exponentials(p: Any, q: Any) -> Array:
    p_scale, q_scale = _beside(p, q, "scale")
    return _excess(p_scale / q_scale)


def _as_gamma(each: Any, other: Any) -> list[Array]:
    scale = xp.wide(_array(each, "scale", other))
    return [
        np.ones_like(scale) if isinstance(each, continuous.Exponential) else xp.wide(_array(each, "shape", other)),
        scale,
    ]


@register_kl(continuous.Exponential, continuous.Gamma)
@register_kl(continuous.Gamma, continuous.Exponential)
@register_kl(continuous.Gamma, continuous.Gamma)
def _gammas(p: Any, q: Any) -> Array:
    (a, p_scale), (b, q_scale) = _as_gamma(p, q), _as_gamma(q, p)
    ratio = p_scale / q_scale
    return _gamma_gap(a, b) + a * (ratio - 1) - b * np.log(ratio)


@register_kl(continuous.Beta, continuous.Beta)
def _betas(p: Any, q: Any) -> Array:
    a, b, c, d = _wide(p, q, "alpha", "beta")
    return _gamma_gap(a, c) + _gamma_gap(b, d) - _gamma_gap(a + b, c + d)


@register_kl(vectors.Dirichlet, vectors.Dirichlet)
def _dirichlets(p: Any, q: Any) -> Array:
    a, b = _wide(p, q, "alpha")
    return _gamma_gap(a, b).sum(-1) - _gamma_gap(a.sum(-1), b.sum(-1))


@register_kl(continuous.Weibull, continuous.Weibull)
def _weibulls(p: Any, q: Any) -> Array:
    p_power, p_scale, q_power, q_scale = _wide(p, q, "concentration", "scale")
    # The logarithm of a Weibull variate is a Gumbel variate, negated.
    mirrored = (continuous.Gumbel(-np.log(s), 1 / k, False) for k, s in ((p_power, p_scale), (q_power, q_scale)))
    return _gumbels(*mirrored)


@register_kl(continuous.Pareto, continuous.Pareto)
def _paretos(p: Any, q: Any) -> Array:
    p_alpha, p_scale, q_alpha, q_scale = _beside(p, q, "alpha", "scale")
    return np.where(p_scale >= q_scale, _excess(q_alpha / p_alpha) + q_alpha * np.log(p_scale / q_scale), math.inf)


@register_kl(continuous.Uniform, continuous.Uniform)
def _uniforms(p: Any, q: Any) -> Array:
    p_low, p_high, q_low, q_high = _beside(p, q, "low", "high")
    return np.where((p_low >= q_low) & (p_high <= q_high), np.log((q_high - q_low) / (p_high - p_low)), math.inf)


@register_kl(continuous.VonMises, continuous.VonMises)
def _angles(p: Any, q: Any) -> Array:
    p_loc, a, q_loc, b = _wide(p, q, "loc", "concentration")
    gap, turned = xp.bessel_gap(a), 2 * np.square(np.sin((p_loc - q_loc) / 2))
    return xp.log_scaled_bessel(b) - xp.log_scaled_bessel(a) + (b - a) * gap + b * (1 - gap) * turned


def _to_a_normal(p: Any, q: Any) -> Array:
    """It depends on p only through its mean, variance and entropy."""
    mean, variance = (xp.wide(xp.as_np(moment, ctx=p._ctx)) for moment in (p._mean(), p._variance()))
    return variance / (2 * np.square(_array(q, "scale", p))) - q._log_prob(mean) - p._entropy()


for _kind in (
    "Beta",
    "Exponential",
    "Gamma",
    "Gumbel",
    "HalfNormal",
    "Laplace",
    "Logistic",
    "TruncatedNormal",
    "Uniform",
):
    register_kl(getattr(continuous, _kind), continuous.Normal)(_to_a_normal)


def _to_a_gumbel(p: Any, q: Any, log_transform: Callable[[Array], Array]) -> Array:
    """`log_transform(rate)` is the logarithm of the mean of exp(-rate x) under p."""
    loc, scale = (xp.wide(_array(q, name, p)) for name in ("loc", "scale"))
    return np.log(scale) + (p._mean() - loc) / scale + np.exp(loc / scale + log_transform(1 / scale)) - p._entropy()


@register_kl(continuous.Exponential, continuous.Gumbel)
@register_kl(continuous.Gamma, continuous.Gumbel)
def _gamma_to_gumbel(p: Any, q: Any) -> Array:
    shape, scale = _as_gamma(p, q)
    return _to_a_gumbel(p, q, lambda rate: -shape * np.log1p(scale * rate))


@register_kl(continuous.Normal, continuous.Gumbel)
def _normal_to_gumbel(p: Any, q: Any) -> Array:
    return _to_a_gumbel(p, q, lambda rate: rate * (rate * p._variance() / 2 - p._mean()))


@register_kl(continuous.Uniform, continuous.Gumbel)
def _uniform_to_gumbel(p: Any, q: Any) -> Array:
    low, high = (xp.wide(_array(p, name, q)) for name in ("low", "high"))
    return _to_a_gumbel(p, q, lambda rate: xp.log1mexp(rate * (low - high)) - np.log(rate * (high - low)) - rate * low)


@register_kl(continuous.Normal, continuous.Laplace)
def _normal_to_laplace(p: Any, q: Any) -> Array:
    p_loc, p_scale, q_loc, q_scale = _wide(p, q, "loc", "scale")
    z = (p_loc - q_loc) / p_scale
    distance = z * (2 * xp.ndtr(z) - 1) + math.sqrt(2 / math.pi) * np.exp(-z * z / 2)
    return np.log(2 * q_scale) + distance * p_scale / q_scale - p._entropy()


@register_kl(discrete.Bernoulli, discrete.Bernoulli)
def _trials(p: Any, q: Any) -> Array:
    (p_one, p_zero), (q_one, q_zero) = p._log_chances(), q._log_chances()
    return xp.divergence_terms(p_one, q_one) + xp.divergence_terms(p_zero, q_zero)


def _by_summing(p: Any, q: Any) -> Array:
    """Over the counts that p gives."""
    counts, log_p, stride = xp.over_counts(p.law, p._mean(), p._variance(), *p._arrays())
    log_q = xp.log_prob(q.law, counts, *(parameter[..., None] for parameter in q._arrays()))
    return (xp.divergence_terms(log_p, log_q) * stride).sum(-1)


@register_kl(discrete.Binomial, discrete.Binomial)
def _binomials(p: Any, q: Any) -> Array:
    p_n, q_n = _wide(p, q, "n")
    alike = xp.times(p_n, _trials(p, q))
    if p.n is q.n or (isinstance(p.n, int | float) and isinstance(q.n, int | float) and p.n == q.n):
        return alike
    is_uncovered = (p_n > q_n) & (p._log_chances()[0] > -math.inf)
    return np.where(p_n == q_n, alike, np.where(is_uncovered, math.inf, _by_summing(p, q)))


register_kl(discrete.Bernoulli, discrete.Poisson)(_by_summing)
register_kl(discrete.Binomial, discrete.Poisson)(_by_summing)


@register_kl(discrete.Geometric, discrete.Geometric)
def _geometrics(p: Any, q: Any) -> Array:
    return _trials(p, q) * np.exp(-p._log_chances()[0])


@register_kl(discrete.Poisson, discrete.Poisson)
def _poissons(p: Any, q: Any) -> Array:
    p_rate, q_rate = _wide(p, q, "rate")
    return xp.divergence_terms(xp.safe_log(p_rate), xp.safe_log(q_rate)) + (q_rate - p_rate)


@register_kl(categorical.OneHotCategorical, categorical.OneHotCategorical)
@register_kl(categorical.Categorical, categorical.Categorical)
def _classes(p: Any, q: Any) -> Array:
    if p.num_events != q.num_events:
        raise ArgumentError(f"p and q have different numbers of classes, {p.num_events} and {q.num_events}")
    return xp.divergence_terms(p._log_chances(), q._log_chances()).sum(-1)


@register_kl(categorical.Multinomial, categorical.Multinomial)
def _multinomials(p: Any, q: Any) -> Array:
    p_n, q_n = _wide(p, q, "total_count")
    return np.where(p_n == q_n, xp.times(p_n, _classes(p, q)), math.inf)


def _relative_factor(p: Any, q: Any) -> tuple[Array, Array]:
    """Half the log-determinant, and the trace, of p's covariance over q's."""
    relative = ARRAYS._linalg_trsm(xp.wide(q._factor()), xp.wide(p._factor()))
    return vectors.log_diagonal(relative), np.square(relative).sum((-2, -1))


@register_kl(vectors.Gaussian, vectors.Gaussian)
def _gaussians(p: Any, q: Any) -> Array:
    half_log_det, trace = _relative_factor(p, q)
    return (trace - p.event_shape[0] + q._distances(q._parts(), q._centred(p._array("loc")))) / 2 - half_log_det


@register_kl(vectors.LowRankMultivariateNormal, vectors.LowRankMultivariateNormal)
def _low_rank_gaussians(p: Any, q: Any) -> Array:
    """The trace is the squared distance under q of each column of a root of p's covariance."""
    root, factor, capacitance = parts = q._parts()
    p_loc, p_factor, p_diag = (xp.wide(p._array(name)) for name in ("loc", "cov_factor", "cov_diag"))
    batch = broadcast(p.batch_shape, q.batch_shape)
    columns = np.moveaxis(xp.in_shape(p_factor, batch + p_factor.shape[-2:]), -1, 0)
    kept = 1 - np.square(ARRAYS._linalg_trsm(capacitance, xp.transposed(factor))).sum(-2)
    trace = q._distances(parts, columns).sum(0) + (p_diag * kept / (root * root)).sum(-1)
    half_log_det = p._half_log_det(p._parts()) - q._half_log_det(parts)
    return (trace - p.event_shape[0] + q._distances(parts, q._centred(p_loc))) / 2 - half_log_det


@register_kl(matrices.Wishart, matrices.Wishart)
def _wisharts(p: Any, q: Any) -> Array:
    (half_log_det, trace), (p_df, q_df), size = _relative_factor(p, q), _wide(p, q, "df"), p.event_shape[0]
    gaps = _gamma_gap(matrices.half_degrees(p_df, size), matrices.half_degrees(q_df, size))
    return gaps.sum(-1) + p_df * (trace - size) / 2 - q_df * half_log_det


@register_kl(composite.Independent, composite.Independent)
def _independents(p: Any, q: Any) -> Array:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise _no_formula(type(p), type(q))
    return p._summed(kl_divergence(p.base_dist, q.base_dist))


@register_kl(composite.TransformedDistribution, composite.TransformedDistribution)
def _transformed(p: Any, q: Any) -> Array:
    """One bijection of both laws changes nothing."""
    pairs = zip(p.transforms, q.transforms, strict=False)
    if len(p.transforms) != len(q.transforms) or not all(
        first.bijective and first.is_same(second) for first, second in pairs
    ):
        raise _no_formula(type(p), type(q))
    inner = xp.as_np(kl_divergence(p.base_dist, q.base_dist))
    return xp.sum_last(
        xp.in_shape(inner, p._inner_batch(broadcast(p.batch_shape, q.batch_shape), p.base_dist)), p._joined
    )
