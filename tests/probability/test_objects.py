"""Masks, logits, filters, validation, and classes that users write or register."""

import dataclasses

import numpy as np
import pytest
from exact import assert_counts, assert_follows, assert_mean
from probability.cases import INF, P, arrays
from scipy import special, stats

import mxsample as mx
from mxsample import autograd
from mxsample.ops.random.declare.registration import DISTRIBUTIONS

MASKED = [[0.5, -INF, 1.5, -300], [-INF, -INF, 2, -INF]]


@pytest.mark.parametrize(
    "kind", [P.Categorical, P.OneHotCategorical, lambda **given: P.Multinomial(total_count=3, **given)]
)
@pytest.mark.parametrize("as_logits", [True, False])
def test_a_masked_class_is_as_if_absent(kind, as_logits):
    def measures(logits, other):
        (given,) = arrays([logits if as_logits else np.exp(logits)], "float32")
        with autograd.record():
            law = kind(**{"logit" if as_logits else "prob": given})
            found = mx.np.stack([law.entropy(), P.kl_divergence(law, kind(logit=other))])
            total = found.sum() + 0 * law.log_prob(law.sample()).sum()
        total.backward()
        return found.asnumpy(), given.grad.asnumpy()

    values, gradient = measures(MASKED, [0, -INF, 1, -INF if not as_logits else -300])
    expected, expected_gradient = measures([0.5, 1.5], [0, 1])
    assert np.isfinite(gradient).all() and abs(values[0, 1]) < 1e-6
    np.testing.assert_allclose(values[:, 0], expected, rtol=1e-5)
    np.testing.assert_allclose(gradient[0, [0, 2]], expected_gradient, rtol=1e-4)


@pytest.mark.parametrize("logit", [40, 900])
def test_logits_never_pass_through_probabilities(logit):
    (given,) = arrays([logit], "float32")
    with autograd.record():
        found = [
            P.Bernoulli(logit=given).log_prob(0),
            P.Binomial(1, logit=given).log_prob(0),
            P.Geometric(logit=given).log_prob(1),
            P.NegativeBinomial(1, logit=-given).log_prob(1),
            P.Categorical(logit=given * mx.np.array([0, 1])).log_prob(0),
            P.Multinomial(logit=given * mx.np.array([0, 1])).log_prob([1, 0]),
        ]
        total = sum(found)
    total.backward()
    assert [value.item() for value in found] == [-logit] * 6 and given.grad.item() == pytest.approx(-6)


@pytest.mark.parametrize(
    "filters",
    [
        {"temperature": 0.5},
        {"temperature": 0},
        {"top_k": 3},
        {"top_p": 0.8, "temperature": 2},
        {"min_p": 0.3},
        {"temperature": [0, 1.5], "top_k": [4, 2]},
    ],
    ids=str,
)
def test_categorical_takes_the_decoding_filters(filters):
    (logits,) = arrays([[[0.5, -INF, 1.5, -1, 0.2], [1, 2, 3, 2.5, -40]]], "float32")
    expected = mx.nd.random.filter_probs(logits=logits, **filters).asnumpy()
    key = mx.random.key(0)
    with autograd.record():
        law = P.Categorical(5, logit=logits, **filters)
        draws = law.sample_n(20_000, key=key)
        log_probs = law.log_prob(draws[:50])
    log_probs.backward()
    gradient = logits.grad.asnumpy().copy()
    np.testing.assert_allclose(law.prob.asnumpy(), expected, rtol=1e-5)
    np.testing.assert_allclose(law.entropy().asnumpy(), stats.entropy(expected, axis=1), atol=1e-6)
    for row, chances in zip(draws.asnumpy().T, expected, strict=True):
        assert_counts(np.bincount(row, minlength=5), chances)
    with autograd.record():
        own = mx.nd.random.categorical(logits=logits, shape=20_000, get_prob=True, key=key, **filters)[1][:, :50]
    own.backward()
    np.testing.assert_allclose(log_probs.asnumpy(), own.asnumpy().T, atol=1e-6)
    np.testing.assert_allclose(gradient, logits.grad.asnumpy(), atol=1e-4)


def test_the_distribution_function_of_classes():
    law = P.Categorical(prob=[0, 1, 0, 3])
    assert law.cdf([-1, 0, 1, 2.5, 3]).tolist() == [0, 0, 0.25, 0.25, 1]
    assert law.icdf([0, 0.25, 0.3, 1]).tolist() == [1, 1, 3, 3]
    assert (law.mean.item(), law.variance.item(), law.sample().dtype) == (2.5, 0.75, np.int64)
    for bad in (4, -1, 0.5, mx.np.array([4], "int64")):
        with pytest.raises(ValueError, match="whole number"):
            law.log_prob(bad)


def test_the_entropy_of_a_tiny_dirichlet_comes_from_unrounded_draws():
    law = P.Dirichlet([0.004, 0.004, 0.01])
    draws, log_probs = law.sample_and_log_prob(20_000)
    assert_mean(-log_probs, stats.dirichlet([0.004, 0.004, 0.01]).entropy())
    assert np.isfinite(law.log_prob(draws).asnumpy()).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: P.Normal(0, mx.np.array([1, 0])), r"scale\[1\] is 0.0, but must be finite and above 0"),
        (lambda: P.Normal(INF), "Normal: loc is inf"),
        (lambda: P.Normal([1, 2], [1, 2, 3]), "broadcast"),
        (lambda: P.Uniform(1, [2, 1]), r"\(high - low\)\[1\] is 0.0"),
        (lambda: P.Bernoulli(), "exactly one of prob, logit"),
        (lambda: P.Binomial(2.5, 0.5), "n is 2.5"),
        (lambda: P.NegativeBinomial(2, 1), "below 1"),
        (lambda: P.Categorical(logit=[[0, 0], [-INF, -INF]]), r"logit\[1\].*not all -inf"),
        (lambda: P.Categorical(prob=[0.5, -0.5, 1]), "0 or more"),
        (lambda: P.Categorical(3, [0.5, 0.5]), "num_events is 3"),
        (lambda: P.Categorical(logit=[0, 1], top_p=2), "top_p is 2"),
        (lambda: P.Dirichlet(1.0), "at least 1 axes"),
        (lambda: P.Dirichlet([1, 2]).log_prob([1, 0, 0]), r"must end in \(2,\)"),
        (lambda: P.MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "cov must be symmetric and positive definite"),
        (lambda: P.MultivariateNormal([0, 0, 0], np.eye(2)), "loc has shape"),
        (lambda: P.Wishart(1, np.eye(2)), "df is 1"),
        (lambda: P.Independent(P.Normal([0, 0]), 2), "need 2 axes"),
        (lambda: P.MixtureSameFamily(P.Categorical(prob=[1, 1]), P.Normal([0, 0, 0])), "number of classes"),
        (lambda: P.Exponential(validate_args=True).log_prob(-1), "the value of Exponential is -1"),
        (lambda: P.Normal(0, -1, validate_args=False).sample(), "scale is -1"),
        (lambda: P.distribution_class("triangular")(0, 2, 1), "mode is 2"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(mx.MXNetError, match=message):
        make()


def test_the_default_of_validation(monkeypatch):
    monkeypatch.setattr(P.Distribution, "_validate_args", None)
    P.Distribution.set_default_validate_args(False)
    assert P.Normal(0, -1).variance == 1
    P.Distribution.set_default_validate_args(True)
    with pytest.raises(ValueError, match="whole"):
        P.Poisson().log_prob(0.5)


@pytest.mark.parametrize("compiles", [False, True])
def test_a_traced_function_checks_on_every_call_and_in_loops(compiles):
    def step(scale, total):
        return [], total + P.Normal(0, scale).variance.sum() + P.Categorical(logit=-1 / (scale - 7) ** 2).mean

    summed = mx.jit(lambda scales: mx.npx.foreach(step, scales, mx.np.zeros(()))[1])
    entropy, good = mx.jit(lambda scale: P.Normal(0, 2 * scale).entropy()), mx.np.ones((3, 500))
    for function in (summed, entropy) * compiles:
        function.compile(good)
    assert summed(good).item() == pytest.approx(3 * (500 + 249.5)) and entropy(good).shape == good.shape
    good[1, 2] = -1
    for function in (summed, entropy):
        with pytest.raises(ValueError, match=r"scale\[(1, )?2\] is -[12].0"):
            function(good)
    with pytest.raises(ValueError, match="not all -inf"):
        summed(mx.np.full((3, 500), 7.0))


def test_an_object_follows_its_parameters_and_gives_them_gradients_wherever_it_was_made():
    (logits,) = arrays([[0, 0]])
    law = P.Categorical(logit=logits)
    assert law.prob.tolist() == [0.5, 0.5]
    logits[0] = np.log(3)
    with autograd.record():
        chance = law.prob[0]
    chance.backward()
    np.testing.assert_allclose([chance.item(), *logits.grad.tolist()], [0.75, 3 / 16, -3 / 16])


def test_numbers_give_float32_and_half_precision_stays():
    assert P.Gamma(2).sample(3).dtype == P.Normal().entropy().dtype == P.Normal().log_prob(1).dtype == "float32"
    assert P.Normal(0.1).log_prob(np.array([0.1])).item() == pytest.approx(stats.norm.logpdf(0), abs=1e-15)
    for law in (P.Beta(mx.np.array([0.01], "float16"), 0.01), P.StudentT(mx.np.array([3], "float16"))):
        draws = law.sample_n(1000)
        assert draws.dtype == law.log_prob(draws).dtype == law.entropy().dtype == "float16"
        assert np.isfinite(law.log_prob(draws).asnumpy()).all()


def test_a_registered_law_gets_its_class():
    law = dataclasses.replace(
        DISTRIBUTIONS["power"], name="ramp", icdf=None, entropy=None, variance=None, forms=("class",)
    )
    kind = P.distribution_class(mx.register_distribution(law))
    (a,) = arrays([[0.5, 3]])
    with autograd.record():
        median = kind(a=a).icdf(0.5)
    median.backward()
    np.testing.assert_allclose(median.asnumpy(), [0.25, 0.5 ** (1 / 3)], rtol=1e-14)
    np.testing.assert_allclose(a.grad.asnumpy(), median.asnumpy() * np.log(2) / [0.25, 9])
    assert kind.__name__ == "Ramp" and kind(3).mean == 0.75 and type(kind(3).support) is P.constraint.UnitInterval
    assert_follows(kind(3).sample(10_000), stats.powerlaw(3))
    with pytest.raises(NotImplementedError, match="entropy"):
        kind(3).entropy()
    with pytest.raises(TypeError, match="Ramp: too many"):
        kind(1, None, 2)


@pytest.mark.parametrize(
    ("name", "parameters", "exact"),
    [
        ("rayleigh", [2], stats.rayleigh(scale=2)),
        ("power", [2.5], stats.powerlaw(2.5)),
        ("triangular", [-1, 0.5, 3], stats.triang(0.375, -1, 4)),
        ("wald", [1.5, 2], stats.invgauss(0.75, scale=2)),
        ("loggamma", [0.5], stats.loggamma(0.5)),
        ("noncentral_chisquare", [3, 2], stats.ncx2(3, 2)),
        ("noncentral_f", [3, 7, 2], stats.ncf(3, 7, 2)),
        ("negative_binomial", [2.5, 0.25], stats.nbinom(2.5, 0.25)),
        ("generalized_negative_binomial", [3, 0.5], stats.nbinom(2, 0.4)),
        ("hypergeometric", [30, 7, 9], stats.hypergeom(37, 30, 9)),
        ("logseries", [0.5], stats.logser(0.5)),
    ],
)
def test_the_formulas_of_the_laws_that_have_no_named_class(name, parameters, exact):
    law, declared, x = P.distribution_class(name)(*arrays(parameters)), DISTRIBUTIONS[name], exact.ppf([0.1, 0.7])
    assert law.mean.item() == pytest.approx(exact.mean())
    assert [np.asarray(end).item() for end in (law.support.lower_bound, law.support.upper_bound)] == list(
        exact.support()
    )
    assert declared.variance is None or law.variance.item() == pytest.approx(exact.var())
    assert declared.entropy is None or law.entropy().item() == pytest.approx(exact.entropy())
    if declared.cdf:
        np.testing.assert_allclose([law.cdf(x).asnumpy(), law.icdf([0.1, 0.7]).asnumpy()], [exact.cdf(x), x])


@pytest.mark.parametrize(("n", "prob"), [(0.01, 0.999), (1e-9, 0.9), (3.9e4, 0.5), (4.1e4, 0.5), (1e40, 3e-40)])
def test_the_negative_binomial_entropy_is_the_sum_over_its_masses(n, prob):
    law = P.NegativeBinomial(*arrays([n, prob]))
    log_masses = law.log_prob(np.arange(45_000.0)).asnumpy()
    assert law.entropy().item() == pytest.approx(-np.exp(log_masses) @ log_masses, rel=1e-9)


def test_a_negative_binomial_has_masses_beyond_the_range_of_its_sampler():
    law = P.NegativeBinomial(2, logit=[40, 800])
    np.testing.assert_allclose(law.log_prob(1).asnumpy(), np.log(2) - np.array([80, 1600]))
    with pytest.raises(ValueError, match="to keep draws below"):
        law.sample()


def test_zipfs_distribution_function():
    law, x = P.distribution_class("zipf")(*arrays([[[2.5], [4]]])), np.array([-1, 0.5, 1, 2.5, 40, 1e4])
    np.testing.assert_allclose(law.cdf(x).asnumpy(), stats.zipf([[2.5], [4]]).cdf(x), rtol=1e-12)
    assert law.icdf([0.5, 0.99]).tolist() == [[1, 14], [1, 3]] and (law.cdf(np.inf) == 1).all()


def test_joint_log_probs_keep_their_digits_for_large_shapes():
    a, b = arrays([1e13, 3e13])
    beta, key = P.Beta(a, b), mx.random.key(0)
    for law in (beta, P.Dirichlet(mx.np.stack([a, b]))):
        draws, log_probs = law.sample_and_log_prob(5, key=key)
        np.testing.assert_allclose(log_probs.asnumpy(), beta.log_prob(draws.reshape(5, -1)[:, 0]).asnumpy(), atol=1e-6)


def test_many_vectors_get_the_log_probs_of_few():
    law = P.MultivariateNormal(*arrays([[1, 2]]), scale_tril=arrays([[[2, 0], [-3, 0.1]]])[0])
    x = law.sample_n((2, 50), key=mx.random.key(0))
    np.testing.assert_allclose(law.log_prob(x)[1, :3].asnumpy(), law.log_prob(x[1, :3]).asnumpy(), rtol=1e-12)


def test_a_vector_law_gets_its_class():
    law, exact = (
        P.distribution_class("multivariate_hypergeometric")([5, 6, 7], 4),
        stats.multivariate_hypergeom([5, 6, 7], 4),
    )
    assert law.sample_n(2).shape == (2, 3) and law.pdf([1, 1, 2]).item() == pytest.approx(exact.pmf([1, 1, 2]))
    np.testing.assert_allclose([law.mean.asnumpy(), law.variance.asnumpy()], [exact.mean(), exact.var()], rtol=1e-6)


def test_a_class_written_as_in_mxnet():
    class Shifted(P.Distribution):
        arg_constraints = {"loc": P.constraint.Positive()}  # noqa: RUF012

        def __init__(self, loc):
            self.loc = loc
            super().__init__(event_dim=0)

        def sample(self, size=None):
            return self.loc + mx.np.random.exponential(size=size or self.loc.shape)

        def log_prob(self, value):
            return self.loc - value + P.gammaln()(1.0)

    law = P.TransformedDistribution(Shifted(mx.np.array([1, 2])), P.ExpTransform())
    draws = law.sample_n(5000)
    assert_follows(draws, stats.pareto(1, scale=np.exp([1, 2])))
    np.testing.assert_allclose(
        law.log_prob(draws).asnumpy(), stats.pareto.logpdf(draws.asnumpy(), 1, 0, np.exp([1, 2])), atol=1e-5
    )
    with pytest.raises(ValueError, match=r"loc\[0\] is -1"):
        Shifted(mx.np.array([-1]))
    np.testing.assert_allclose(
        P.logit2prob(P.prob2logit([0.2, 0.8], False), False).asnumpy(), special.softmax(np.log([1, 4]))
    )
