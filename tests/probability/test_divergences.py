import numpy as np
import pytest
import torch
from exact import assert_mean
from laws.families import difference
from probability.cases import CASES, INF, SCALARS, P, arrays, inputs

import mxsample as mx
from mxsample import autograd
from mxsample.probability import divergence

PAIRS = [
    (p.__name__, q.__name__)
    for p, q in divergence._FORMULAS
    if p.__name__ not in ("Gaussian", "TransformedDistribution")
]
PAIRS += [
    (name, name) for name in ("Chi2", "Bernoulli-logit", "Binomial-logit", "Geometric-logit", "Categorical-logit")
]
PAIRS += [("MultivariateNormal-cov", "MultivariateNormal-precision"), ("Wishart-cov", "Wishart-scale_tril")]
PAIRS += [
    ("MultivariateNormal-cov", "LowRankMultivariateNormal"),
    ("LowRankMultivariateNormal", "MultivariateNormal-cov"),
]
PAIRS.remove(("Wishart", "Wishart"))


def parameters(name, which):
    return (
        [np.float64(value) for value in SCALARS[name].ordinary[which]] if name in SCALARS else inputs(name, (), which)
    )


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_each_formula_against_monte_carlo_and_its_gradient_against_differences(first, second):
    values, count = [*parameters(first, 0), *parameters(second, 1)], len(parameters(first, 0))

    def laws(marked):
        return CASES[first].make(*marked[:count]), CASES[second].make(*marked[count:])

    marked = arrays(values)
    with autograd.record():
        p, q = laws(marked)
        found = P.kl_divergence(p, q)
    found.backward()
    draws = p.sample_n(50_000)
    assert found.shape == () and found > 0
    terms = (p.log_prob(draws) - q.log_prob(draws)).asnumpy()
    assert_mean(terms, found.item(), terms.std() + 1e-12)
    if first == second:
        assert abs(P.kl_divergence(p, p)) < 1e-12
    whole = [*getattr(CASES[first], "whole", ()), *(count + place for place in getattr(CASES[second], "whole", ()))]
    for place in set(range(len(values))) - set(whole):
        expected = difference(lambda *values: P.kl_divergence(*laws(arrays(values))).item(), values, place, 1e-4)
        assert marked[place].grad.sum().item() == pytest.approx(expected, rel=1e-6, abs=1e-8)


def test_batches_broadcast_and_the_estimate_agrees():
    p, q = P.Normal(mx.nd.array([[0], [1], [2]]), 1), P.Normal(0, mx.np.array([1, 2]))
    exact = torch.distributions.kl_divergence(
        torch.distributions.Normal(torch.tensor([[0.0], [1], [2]]), 1),
        torch.distributions.Normal(0, torch.tensor([1.0, 2])),
    )
    assert type(P.kl_divergence(p, q)) is mx.nd.NDArray
    np.testing.assert_allclose(P.kl_divergence(p, q).asnumpy(), exact, atol=1e-6)
    np.testing.assert_allclose(P.empirical_kl(p, q, 40_000).asnumpy(), exact, atol=0.05)


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (lambda: (P.Uniform(0, 2), P.Uniform(0, 1)), INF),
        (lambda: (P.Pareto(2, 1), P.Pareto(2, 2)), INF),
        (lambda: (P.Bernoulli(0.5), P.Bernoulli(1)), INF),
        (lambda: (P.Bernoulli(0), P.Bernoulli(0)), 0),
        (lambda: (P.Bernoulli(logit=-200), P.Bernoulli(logit=200)), 200),
        (lambda: (P.Binomial(5, 0.5), P.Binomial(4, 0.5)), INF),
        (lambda: (P.Poisson(0), P.Poisson(2)), 2),
        (lambda: (P.Categorical(logit=[0, -300]), P.Categorical(logit=[0, -INF])), INF),
        (lambda: (P.Categorical(logit=[0, -INF]), P.Categorical(logit=[-300, 0])), 300),
        (lambda: (P.Gamma(1e8, 1), P.Gamma(1e8 + 1e4, 1)), 0.49998),
    ],
)
def test_the_ends_of_the_range(pair, expected):
    assert P.kl_divergence(*pair()).item() == pytest.approx(expected, rel=1e-4)


def test_one_bijection_of_both_laws_changes_nothing():
    squash, bases = P.TanhTransform(), [P.Normal([0, 1], 1), P.Normal(0.5, 2)]
    p, q = (P.TransformedDistribution(base, squash) for base in bases)
    assert P.kl_divergence(p, q).tolist() == P.kl_divergence(*bases).tolist()
    assert P.kl_divergence(p, P.TransformedDistribution(bases[0], P.TanhTransform())).tolist() == [0, 0]
    with pytest.raises(NotImplementedError, match="empirical_kl"):
        P.kl_divergence(p, P.TransformedDistribution(bases[0], P.ExpTransform()))


def test_the_most_specific_registered_pair_wins(monkeypatch):
    class Wide(P.Normal):
        pass

    monkeypatch.setattr(divergence, "_FORMULAS", dict(divergence._FORMULAS))
    assert P.kl_divergence(Wide(), P.Normal()) == 0
    P.register_kl(Wide, P.Normal)(lambda p, q: 7.0)
    assert (P.kl_divergence(Wide(), Wide()), P.kl_divergence(P.Normal(), Wide())) == (7, 0)
    with pytest.raises(ValueError, match="different shapes"):
        P.kl_divergence(P.Dirichlet([1, 1]), P.Dirichlet([1, 1, 1]))
