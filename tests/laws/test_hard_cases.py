"""Inputs on which other libraries' continuous samplers go wrong, with the right results."""

import numpy as np
import pytest
from exact import assert_counts
from laws.families import draw
from scipy import special, stats

import mxsample as mx
from mxsample import autograd, nd

either_gamma = pytest.mark.parametrize(
    "gamma",
    [
        lambda alpha, count: nd.random.gamma([alpha], [1], count),
        lambda alpha, count: mx.np.random.gamma(alpha, 1, count),
    ],
    ids=["nd", "np"],
)


@either_gamma
def test_most_draws_of_a_tiny_shape_underflow(gamma):
    draws = gamma(1e-3, 200_000).asnumpy()
    assert np.isfinite(draws).all() and draws.min() == np.finfo(np.float32).smallest_normal
    assert abs((draws < 1e-30).mean() - 1e-30**1e-3 / special.gamma(1.001)) < 0.003


@either_gamma
def test_a_shape_below_one(gamma):
    draws = gamma(0.5, 500_000).asnumpy()
    assert_counts(np.histogram(draws, stats.gamma(0.5).ppf(np.linspace(0, 1, 51)))[0], np.ones(50))
    assert abs(draws.mean() - 0.5) < 0.005


@either_gamma
@pytest.mark.parametrize("alpha", [np.nan, -1.0, 0.0, np.inf])
def test_a_bad_shape_is_refused(gamma, alpha):
    with pytest.raises(mx.MXNetError):
        gamma(alpha, 4)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("tiny", [1e-3, 1e-30, 1e-100])
def test_ratios_of_variates_that_underflow_are_never_nan(tiny, dtype):
    for name, parameters in (("beta", (tiny, tiny)), ("dirichlet", ([tiny] * 3,))):
        draws = draw(name, *parameters, shape=20_000, dtype=dtype)
        assert ((draws >= 0) & (draws <= 1)).all()
    assert abs(draws.astype(float).sum(-1) - 1).max() <= 2 * np.finfo(dtype).eps
    assert (draw("f", tiny, tiny, shape=20_000, dtype=dtype) >= 0).all()
    assert abs((draw("standard_t", tiny, shape=20_000, dtype=dtype) > 0).mean() - 0.5) < 0.02


def test_uniform_never_returns_high():
    for _ in range(20):
        assert draw("uniform", 0, 1, shape=10**7).max() < 1
    assert draw("uniform", 0, 1, shape=10**6, dtype="float16").max() < 1


@pytest.mark.parametrize("name", ["exponential", "laplace", "logistic", "gumbel", "standard_cauchy", "rayleigh"])
def test_the_ends_of_a_uniform_give_no_infinity(name):
    """With 24 bits a uniform, each of its two ends would come up about three times."""
    out = nd.zeros(10**7)
    for _ in range(5):
        assert np.isfinite(draw(name, out=out)).all()


def test_a_refusal_is_immediate_and_the_next_call_works():
    for arguments in ((0, -1, 4), (nd.zeros(2), -nd.ones(2)), (nd.ones(4), nd.ones(0))):
        with pytest.raises(mx.MXNetError):
            nd.random.normal(*arguments)
        assert draw("uniform", shape=4).shape == (4,)


def test_gradients_are_not_silently_zero():
    mu, sigma, shape = nd.zeros(3), nd.ones(3), mx.np.full(10**5, 2.0)
    for array in (mu, sigma, shape):
        array.attach_grad()
    with autograd.record():
        normals, gammas = nd.random.normal(mu, sigma), mx.np.random.gamma(shape, 3.0)
    normals.backward()
    gammas.backward()
    np.testing.assert_array_equal(mu.grad.asnumpy(), 1)
    np.testing.assert_array_equal(sigma.grad.asnumpy(), normals.asnumpy())
    assert abs(shape.grad.asnumpy().mean() - 3) < 0.03
