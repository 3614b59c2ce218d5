"""Draws near the ends of their support, and the variational inference that depends on them."""

import numpy as np
import pytest
from exact import assert_follows
from laws.families import INF, draw, variables
from scipy import special, stats

import mxsample as mx
from mxsample import autograd, nd

DTYPES = ["float16", "float32", "float64"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("name", "parameters", "extra"),
    [("beta", [0.3, 0.3], []), ("beta", [0.1, 0.1], []), ("gamma", [0.05], [1]), ("dirichlet", [[0.1] * 10], [])],
)
def test_the_mean_log_density_of_small_shapes_is_finite_with_its_gradient(name, parameters, extra, dtype):
    marked = variables([[parameter] for parameter in parameters], "float64" if dtype == "float64" else "float32")
    with autograd.record():
        draws = getattr(nd.random, name)(*marked, shape=20_000, dtype=dtype)
        mean = getattr(nd, f"random_pdf_{name}")(draws, *marked, *extra, is_log=True).astype("float64").mean()
    mean.backward()
    assert all(np.isfinite(array.asnumpy()).all() for array in (mean, *(variable.grad for variable in marked)))


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_the_gradient_of_the_mean_logarithm_of_a_gamma_variate_is_the_trigamma_function(scale):
    (alpha,) = variables([[0.1]], "float32")
    with autograd.record():
        mean = nd.random.gamma(alpha, scale, shape=1_000_000).log().mean()
    mean.backward()
    assert alpha.grad.asscalar() == pytest.approx(special.polygamma(1, 0.1), abs=0.5)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_draw_is_the_nearest_value_inside(dtype):
    info = np.finfo(dtype)
    assert set(draw("beta", 1e-9, 1e-9, shape=100, dtype=dtype)) == {info.smallest_normal, 1 - info.epsneg}
    assert set(draw("standard_t", 1e-9, shape=100, dtype=dtype)) == {info.min, info.max}
    assert set(draw("gumbel_softmax", [0, 1, -INF], 1e-9, shape=50, dtype=dtype).ravel()) == {
        0,
        info.smallest_normal,
        1,
    }
    assert set(draw("gamma", [1e-9, 3], 0, dtype=dtype)) == {0}


@pytest.mark.parametrize("is_log", [True, False])
def test_a_head_gradient_of_zero_adds_nothing_to_a_densitys(is_log):
    value, (alpha,) = nd.array([0, 1]), variables([[0.9]], "float32")
    with autograd.record():
        density = nd.random_pdf_gamma(value.reshape((1, 2)), alpha, 2, is_log=is_log)[0]
        total = nd.where(value > 0, density, nd.zeros(2))
    total.backward()
    expected = (np.log(2) - special.digamma(0.9)) * (1 if is_log else stats.gamma.pdf(1, 0.9, scale=0.5))
    assert alpha.grad.asscalar() == pytest.approx(expected, rel=1e-5)


def test_a_head_gradient_of_zero_adds_nothing_to_a_vector_densitys():
    x, alpha = variables([[[0, 1], [0.25, 0.75]], [0.5, 0.5]])
    with autograd.record():
        kept = nd.random_pdf_dirichlet(x, alpha, is_log=True)[1]
    kept.backward()
    np.testing.assert_allclose(alpha.grad.asnumpy(), np.log([0.25, 0.75]) + 2 * np.log(2))
    np.testing.assert_allclose(x.grad.asnumpy(), [[0, 0], [-2, -2 / 3]])


@pytest.mark.parametrize(("n", "dtype"), [(2**24 + 3, "float32"), (2**40 - 1, "float32"), (2051, "float16")])
def test_a_binomial_draw_is_never_rounded_above_n(n, dtype):
    below = float(np.nextafter(np.dtype(dtype).type(n), 0, dtype=dtype))
    for trials in (n, [n] * 300):
        assert set(draw("binomial", trials, 1, shape=300 if trials == n else None, dtype=dtype).tolist()) == {below}


def test_a_dirichlet_component_of_weight_zero_is_zero_and_the_rest_follow_their_law():
    (alpha,) = variables([[0, 1, 2]], "float32")
    with autograd.record():
        draws = nd.random.dirichlet(alpha, shape=20_000)
        log_density = nd.random_pdf_dirichlet(draws, alpha, is_log=True)
    log_density.backward()
    x = draws.asnumpy()
    assert not x[:, 0].any() and np.isfinite(alpha.grad.asnumpy()).all()
    assert_follows(x[:, 1], stats.beta(1, 2))
    np.testing.assert_allclose(log_density.asnumpy(), np.log(2 * x[:, 2]), atol=1e-6)


def fitted(start, bound_of, steps=600):
    """The shapes that Adam finds for the greatest evidence lower bound, averaged over the last third of its steps."""
    (logs,), path = variables([np.log(start)], "float32"), []
    mean, variance = nd.zeros_like(logs), nd.zeros_like(logs)
    for step in range(steps):
        with autograd.record():
            loss = -bound_of(logs.exp()).mean()
        loss.backward()
        nd.adam_update(logs, logs.grad, mean, variance, lr=0.03 if step < steps // 2 else 0.005, beta2=0.9, out=logs)
        path.append(logs.asnumpy().copy())
    return np.exp(np.mean(path[-steps // 3 :], 0))


@pytest.mark.parametrize(("successes", "failures"), [(0, 9), (4, 0), (3, 5)])
def test_a_beta_binomial_model_with_a_jeffreys_prior_trains_to_its_posterior(successes, failures):
    def bound_of(shapes):
        a, b = shapes[:1], shapes[1:]
        p = nd.random.beta(a, b, shape=2048)
        joint = successes * p.log() + failures * (-p).log1p() + nd.random_pdf_beta(p, 0.5, 0.5, is_log=True)
        return joint - nd.random_pdf_beta(p, a, b, is_log=True)

    np.testing.assert_allclose(fitted([0.5, 0.5], bound_of), [successes + 0.5, failures + 0.5], rtol=0.06)


def test_a_model_with_a_sparse_dirichlet_prior_trains_to_its_posterior():
    prior, counts = nd.full(5, 0.1), nd.array([0, 3, 0, 1, 6])

    def bound_of(alpha):
        p = nd.random.dirichlet(alpha, shape=1024)
        joint = (counts * p.log()).sum(axis=1) + nd.random_pdf_dirichlet(p, prior, is_log=True)
        return joint - nd.random_pdf_dirichlet(p, alpha, is_log=True)

    np.testing.assert_allclose(fitted([0.1] * 5, bound_of), (prior + counts).asnumpy(), rtol=0.08)


def test_seed_takes_numpys_keyword():
    draws = []
    for seed in (lambda: mx.npx.random.seed(seed=1), lambda: mx.random.seed(seed_state=1), lambda: mx.random.seed(1)):
        seed()
        draws.append(nd.random.uniform(shape=3).tolist())
    assert draws[0] == draws[1] == draws[2]
    with pytest.raises(mx.MXNetError, match="one seed"):
        mx.random.seed(1, seed=2)
