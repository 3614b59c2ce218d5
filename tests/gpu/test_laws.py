"""The elementwise driver and the laws of vectors on the gpu, beyond the operators' examples."""

import numpy as np
import pytest
from exact import assert_follows
from gpu.compare import same_on_both, same_refusal
from gpu.devices import device_only
from laws.families import FAMILIES, INF, columns, variables

import mxsample as mx
from mxsample import autograd, nd

DIFFERENTIABLE = [name for name in FAMILIES if name != "standard_cauchy"]


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_every_branch_draws_the_cpus_bits(name):
    values = columns([*FAMILIES[name].ordinary, *FAMILIES[name].extreme[:2]], 101)
    same_on_both(lambda: getattr(nd.random, name)(*variables(values, "float32")), tolerance=0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["uniform", "beta"])
def test_numbers_in_each_dtype_with_groups_that_are_cut(name, dtype):
    parameters = FAMILIES[name].ordinary[1]
    same_on_both(lambda: [getattr(nd.random, name)(*parameters, n, dtype) for n in (0, 1, 7, 3001)], tolerance=0)


def test_broadcasting_and_keys():
    def work():
        alpha, beta = nd.arange(1, 6).reshape(5, 1) / 2, nd.array([1, 2, 3])
        keys = mx.random.split(mx.random.key(0), 5)
        return [nd.random.gamma(alpha, beta, 7, key=key) for key in (None, keys[0], keys)]

    same_on_both(work, tolerance=0)


@pytest.mark.parametrize("name", ["gamma", "beta", "truncated_normal"])
def test_implicit_gradients_and_densities_on_every_branch(name):
    def work():
        marked = variables(columns(FAMILIES[name].ordinary, 30), "float32")
        with autograd.record():
            draws = getattr(nd.random, name)(*marked)
        draws.backward()
        density = getattr(nd, f"random_pdf_{name}")(draws, *marked, is_log=True)
        return [density, *(variable.grad for variable in marked)]

    same_on_both(work)


def test_laws_of_vectors():
    def work():
        logits, cov = nd.array([[0, 1, -INF], [3, 2, 1]]), [[2, 0.5], [0.5, 1]]
        return [
            nd.random.dirichlet(nd.array([[1e-3, 0.5, 20]]), 50),
            nd.random.gumbel_softmax(logits, nd.array([0.5, 2]), hard=True, shape=50),
            nd.random.multivariate_normal(nd.array([1, 2]), cov, 50),
        ]

    same_on_both(work)


def test_cholesky_factors_have_the_cpus_bits_and_a_singular_matrix_its_root():
    cov = np.cov(np.random.default_rng(0).normal(size=(21, 60)))
    same_on_both(lambda: nd.random.multivariate_normal(np.zeros(21), cov, 40, "float64"), tolerance=0)
    same_on_both(lambda: nd.random.multivariate_normal([0, 0], [np.eye(2), [[1, 0], [0, -1e-16]]], 5))
    same_refusal(lambda: nd.random.multivariate_normal([0, 0], scale_tril=[[1, 2], [0, 1]]))


def test_a_list_of_covariances_goes_to_the_device_of_the_draws(gpu):
    assert nd.random.multivariate_normal(nd.zeros(2, gpu), np.eye(2).tolist()).context == gpu
    assert nd.random.multivariate_normal([0, 0], np.eye(2).tolist(), ctx=gpu).context == gpu


@pytest.mark.parametrize(
    "work",
    [
        lambda: nd.random.uniform(1, 0, shape=4),
        lambda: nd.random.uniform(np.nan, 0, shape=0),
        lambda: nd.random.uniform(0, 1e5, dtype="float16"),
        lambda: nd.random.gamma(nd.array([[1, 2], [np.nan, -1]]), nd.array([-1, 1]), shape=3),
        lambda: nd.random.exponential(nd.array([1, -2])),
        lambda: nd.random_pdf_gamma(nd.ones((2, 3)), nd.array([1, 0]), nd.ones(2), is_log=True),
        lambda: nd.random.multivariate_normal(nd.zeros(2), [[1, 2], [2, 1]]),
    ],
)
def test_refusals(work):
    same_refusal(work)


def test_a_refusal_leaves_out_untouched(gpu):
    out = nd.ones(3, gpu)
    with pytest.raises(mx.MXNetError, match=r"alpha\[2\] is -1"):
        nd.random.gamma(nd.array([1, 2, -1], gpu), nd.ones(3, gpu), out=out)
    assert (out.asnumpy() == 1).all()


@device_only
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FAMILIES)
def test_exact_laws(name, dtype, gpu):
    parameters = FAMILIES[name].ordinary[0]
    draws = getattr(nd.random, name)(*parameters, shape=20_000_000, dtype=dtype, ctx=gpu)
    assert_follows(draws.asnumpy()[::50], FAMILIES[name].exact(*parameters))
