"""Each class beside the same law in SciPy or PyTorch, and the parameters at which they are compared."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from laws.families import VonMises, kumaraswamy, truncated
from scipy import special, stats
from torch import distributions as T

import mxsample as mx

P = mx.probability
INF = np.inf


@dataclass(frozen=True)
class Scalar:
    make: Callable
    exact: Callable
    ordinary: list
    """Rows of parameters. The first two are p and q of the divergence."""
    extreme: list = ()
    whole: tuple = ()
    """The places of the parameters that have no derivative."""
    lacks: tuple = ()


def by_logit(kind):
    return lambda *values: kind(*values[:-1], logit=values[-1])


def located(kind, exact):
    return Scalar(kind, exact, [(0.5, 2), (-1, 1.5)], [(0, 1e-30), (1e30, 1e30)])


def scaled(kind, exact):
    return Scalar(kind, lambda scale: exact(scale=scale), [(2,), (0.7,)], [(1e-30,), (1e15,)])


def shaped(kind, exact, *rows):
    return Scalar(kind, lambda shape, scale: exact(shape, scale=scale), *rows)


def circular(mu, kappa):
    law = VonMises(mu, kappa)
    law.entropy, law.mean = stats.vonmises(kappa).entropy, lambda: mu
    law.var = lambda: 1 - special.i1e(kappa) / special.i0e(kappa)
    return law


def student(df, loc, scale):
    law = stats.t(df, loc, scale)
    law.mean = lambda: loc if df > 1 else np.nan  # SciPy calls a mean that does not exist infinite.
    return law


def negative_binomial(n, p):
    """SciPy's own sum for the entropy stops after a thousand terms."""
    law = stats.nbinom(n, p)
    law.entropy = lambda: special.entr(law.pmf(np.arange(law.isf(1e-12) + 2))).sum()
    return law


def from_zero(p):
    return stats.geom(p, loc=-1)


SCALARS = {
    "Normal": located(P.Normal, stats.norm),
    "Laplace": located(P.Laplace, stats.laplace),
    "Logistic": located(P.Logistic, stats.logistic),
    "Gumbel": located(P.Gumbel, stats.gumbel_r),
    "Cauchy": located(P.Cauchy, stats.cauchy),
    "Uniform": Scalar(
        P.Uniform, lambda a, b: stats.uniform(a, b - a), [(-1, 2), (-2, 3.5)], [(0, 1e-30), (-1e18, 1e18)]
    ),
    "Exponential": scaled(P.Exponential, stats.expon),
    "HalfNormal": scaled(P.HalfNormal, stats.halfnorm),
    "HalfCauchy": scaled(P.HalfCauchy, stats.halfcauchy),
    "Gamma": shaped(P.Gamma, stats.gamma, [(2.5, 2), (1, 3), (40, 0.5)], [(0.004, 1), (1e5, 1e-5), (3, 1e15)]),
    "Chi2": Scalar(P.Chi2, stats.chi2, [(5,), (2,)], [(0.01,), (1e5,)]),
    "Weibull": shaped(P.Weibull, stats.weibull_min, [(2.5, 2), (1, 3)], [(0.02, 1e-3), (1e3, 1)]),
    "Pareto": shaped(P.Pareto, stats.pareto, [(4.5, 2), (3, 1.5)], [(0.01, 3), (1e3, 1e-3)]),
    "Beta": Scalar(P.Beta, stats.beta, [(2.5, 4), (1, 1), (40, 50)], [(0.004, 0.01), (1e4, 1e5), (2, 1e6)]),
    "FisherSnedecor": Scalar(P.FisherSnedecor, stats.f, [(5, 12), (2, 7)], [(0.01, 0.03), (1e4, 1e4)]),
    "StudentT": Scalar(P.StudentT, student, [(5, 0.5, 2), (3, -1, 1)], [(0.2, 0, 1), (1.5, 0, 1), (1e9, 0, 1e-20)]),
    "Kumaraswamy": Scalar(P.Kumaraswamy, kumaraswamy, [(2, 3), (1, 1)], [(0.02, 1), (30, 0.5)]),
    "LogNormal": Scalar(
        P.LogNormal, lambda m, s: stats.lognorm(s, scale=np.exp(m)), [(0.5, 0.6), (0, 1)], [(0, 1e-3), (-60, 40)]
    ),
    "TruncatedNormal": Scalar(
        P.TruncatedNormal,
        truncated,
        [(0.5, 2, -1, 3), (0, 1, -3, INF), (1, 3, -9, -4)],
        [(0, 1, 25, INF), (0, 1, -INF, -30), (0, 1, -INF, INF)],
    ),
    "VonMises": Scalar(P.VonMises, circular, [(0.5, 2), (-1, 0.5), (0, 30)], [(0, 1e-9), (0, 1e6)]),
    "RelaxedBernoulli": Scalar(
        by_logit(P.RelaxedBernoulli), None, [(0.7, 0.5), (1.5, -1)], [(0.01, 3)], lacks=("entropy", "mean", "variance")
    ),
    "Bernoulli": Scalar(P.Bernoulli, stats.bernoulli, [(0.3,), (0.6,)], [(0,), (1,), (1e-30,)]),
    "Bernoulli-logit": Scalar(
        by_logit(P.Bernoulli), lambda x: stats.bernoulli(special.expit(x)), [(0,), (1.5,)], [(-40,), (INF,), (-INF,)]
    ),
    "Binomial": Scalar(P.Binomial, stats.binom, [(9, 0.3), (12, 0.6), (900, 0.4)], [(5, 0), (5, 1), (0, 0.5)], (0,)),
    "Binomial-logit": Scalar(
        by_logit(P.Binomial),
        lambda n, x: stats.binom(n, special.expit(x)),
        [(9, 0), (9, 1.5)],
        [(5, -40), (5, INF), (5, -INF)],
        (0,),
    ),
    "Geometric": Scalar(P.Geometric, from_zero, [(0.3,), (0.6,)], [(1e-5,), (1 - 2**-20,)]),
    "Geometric-logit": Scalar(
        by_logit(P.Geometric), lambda x: from_zero(special.expit(x)), [(0,), (-1.5,)], [(-12,), (9,)]
    ),
    "NegativeBinomial": Scalar(
        P.NegativeBinomial,
        lambda n, p: negative_binomial(n, 1 - p),
        [(3.5, 0.3), (2, 0.6)],
        [(2, 0), (0.01, 0.999), (1e5, 0.5)],
    ),
    "NegativeBinomial-logit": Scalar(
        by_logit(P.NegativeBinomial),
        lambda n, x: negative_binomial(n, special.expit(-x)),
        [(3.5, 0), (2, 1)],
        [(2, -INF), (3, 9)],
    ),
    "Poisson": Scalar(P.Poisson, stats.poisson, [(3.5,), (2,), (300,)], [(0,), (1e-30,)]),
}


class RelaxedCoin(stats.rv_continuous):
    def _argcheck(self, heat, logit):
        return heat > 0

    def _cdf(self, x, heat, logit):
        return special.expit(heat * special.logit(x) - logit)

    def _ppf(self, p, heat, logit):
        return special.expit((special.logit(p) + logit) / heat)

    def _logpdf(self, x, heat, logit):
        return T.RelaxedBernoulli(torch.tensor(heat), logits=torch.tensor(logit)).log_prob(torch.tensor(x)).numpy()


object.__setattr__(SCALARS["RelaxedBernoulli"], "exact", RelaxedCoin(a=0, b=1, shapes="heat, logit"))


@dataclass(frozen=True)
class Joint:
    """Its two functions take unconstrained arrays of these shapes, behind any batch."""

    make: Callable
    twin: Callable
    shapes: list
    lacks: tuple = ()


def lower(xp, x):
    return xp.tril(x * 0.3 + xp.triu(x * 0 + 1.5))


def gram(xp, x):
    return lower(xp, x) @ lower(xp, x).swapaxes(-1, -2)


def matrix_cases(name, kind, twin, first, shape):
    spellings = [
        ("cov", "covariance_matrix", gram),
        ("precision", "precision_matrix", gram),
        ("scale_tril",) * 2 + (lower,),
    ]
    return {
        f"{name}-{ours}": Joint(
            lambda a, x, ours=ours, form=form: kind(first(a), **{ours: form(mx.np, x)}),
            lambda a, x, theirs=theirs, form=form: twin(first(a), **{theirs: form(torch, x)}),
            [shape, (3, 3)],
        )
        for ours, theirs, form in spellings
    }


def class_cases(name, kind, twin, lacks=()):
    return {
        name: Joint(lambda x: kind(prob=x * x + 0.1), lambda x: twin(probs=x * x + 0.1), [(3,)], lacks),
        f"{name}-logit": Joint(lambda x: kind(logit=x), lambda x: twin(logits=x), [(3,)], lacks),
    }


def squashed(package, loc, scale):
    parts = [package.TanhTransform(), package.AffineTransform(1.0, -2.0)]
    return package.TransformedDistribution(package.Independent(package.Normal(loc, scale * scale + 0.2), 1), parts)


def broken(package, loc):
    return package.TransformedDistribution(package.Normal(loc, 0.7), [package.StickBreakingTransform()])


NO_MOMENTS = ("entropy", "mean", "variance")
JOINTS = {
    **class_cases("Categorical", P.Categorical, T.Categorical),
    **class_cases("OneHotCategorical", P.OneHotCategorical, T.OneHotCategorical),
    **class_cases(
        "Multinomial", lambda **given: P.Multinomial(total_count=7, **given), lambda **given: T.Multinomial(7, **given)
    ),
    **class_cases(
        "RelaxedOneHotCategorical",
        lambda **given: P.RelaxedOneHotCategorical(0.75, **given),
        lambda **given: T.RelaxedOneHotCategorical(torch.tensor(0.75, dtype=torch.float64), **given),
        NO_MOMENTS,
    ),
    "Dirichlet": Joint(lambda x: P.Dirichlet(x * x + 0.5), lambda x: T.Dirichlet(x * x + 0.5), [(3,)]),
    **matrix_cases("MultivariateNormal", P.MultivariateNormal, T.MultivariateNormal, lambda loc: loc, (3,)),
    **matrix_cases("Wishart", P.Wishart, T.Wishart, lambda x: x * x + 5, ()),
    "LowRankMultivariateNormal": Joint(
        lambda loc, factor, x: P.LowRankMultivariateNormal(loc, factor, x * x + 0.5),
        lambda loc, factor, x: T.LowRankMultivariateNormal(loc, factor, x * x + 0.5),
        [(3,), (3, 2), (3,)],
    ),
    "LKJCholesky": Joint(lambda x: P.LKJCholesky(4, x * x + 0.7), lambda x: T.LKJCholesky(4, x * x + 0.7), [()]),
    "Independent": Joint(
        lambda x: P.Independent(P.Normal(x, 2), 2), lambda x: T.Independent(T.Normal(x, 2), 2), [(2, 3)]
    ),
    "TransformedDistribution": Joint(lambda *x: squashed(P, *x), lambda *x: squashed(T, *x), [(3,), (3,)], NO_MOMENTS),
    "TransformedDistribution-simplex": Joint(lambda x: broken(P, x), lambda x: broken(T, x), [(3,)], NO_MOMENTS),
    "TransformedDistribution-affine": Joint(
        lambda x, y: P.TransformedDistribution(P.Laplace(x, 1), P.AffineTransform(y, y * y + 1, 1)),
        lambda x, y: T.Independent(T.Laplace(y + (y * y + 1) * x, y * y + 1), 1),
        [(1,), (3,)],
    ),
    "MixtureSameFamily": Joint(
        lambda w, x: P.MixtureSameFamily(P.Categorical(logit=w), P.Independent(P.Normal(3 * x, 0.5), 1)),
        lambda w, x: T.MixtureSameFamily(T.Categorical(logits=w), T.Independent(T.Normal(3 * x, 0.5), 1)),
        [(4,), (4, 2)],
        ("entropy",),
    ),
}


def arrays(values, dtype="float64"):
    """Marked `mx.np` arrays."""
    made = [mx.np.array(np.asarray(value, np.float64), dtype) for value in values]
    for array in made:
        array.attach_grad()
    return made


def columns(rows):
    return list(np.array(rows, np.float64).T)


def inputs(name, batch=(2,), seed=0):
    """The parameters of a case of either table, for a batch of two unless it is one of JOINTS."""
    if name in SCALARS:
        return columns(SCALARS[name].ordinary[:2])
    generator = np.random.default_rng(seed)
    return [generator.normal(size=batch + shape) for shape in JOINTS[name].shapes]


def statistic(law, name):
    found = getattr(law, name)
    return found() if callable(found) else found


CASES = SCALARS | JOINTS
