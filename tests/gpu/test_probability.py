"""Distribution objects give on the gpu what they give on the cpu."""

import numpy as np
import pytest
from probability.cases import CASES, P, inputs
from probability.test_every_class import results, with_gradients

import mxsample as mx

# One of each construction. The operators under the others are compared one by one.
NAMES = ["Normal", "HalfCauchy", "Binomial-logit", "Categorical-logit", "MultivariateNormal-cov", "MixtureSameFamily"]


@pytest.mark.parametrize("name", NAMES)
def test_draws_statistics_and_gradients(name):
    found = []
    for ctx in (mx.cpu(), mx.gpu(0)):
        values = [mx.np.array(value, "float32", ctx=ctx) for value in inputs(name)]
        for value in values:
            value.attach_grad()
        assert {array.context for array in results(CASES[name], None, *values)} == {ctx}
        found.append(with_gradients(lambda key, *values: results(CASES[name], key, *values), values))
    for on_cpu, on_gpu in zip(*found, strict=True):
        np.testing.assert_allclose(on_gpu, on_cpu, rtol=1e-4, atol=1e-5)


def test_numbers_follow_the_arrays_beside_them_and_bad_parameters_are_refused():
    ones = mx.np.ones(2, ctx=mx.gpu(0))
    for found in (
        P.kl_divergence(P.Gamma(2, ones), P.Normal()),
        P.kl_divergence(P.Bernoulli(0.5), P.Bernoulli(logit=ones)),
        P.empirical_kl(P.Normal(), P.Normal(ones)),
        P.Cauchy().log_prob(ones),
        P.Laplace().cdf(ones),
        P.TransformedDistribution(P.Normal(), P.AffineTransform(ones, 2)).sample(),
    ):
        assert found.context == mx.gpu(0)
    with pytest.raises(ValueError, match=r"scale\[0\] is -1"):
        P.Normal(0, -ones)
