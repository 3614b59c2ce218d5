"""The laws of vectors: Dirichlet, the Gumbel softmax and the multivariate normal law."""

import numpy as np
import pytest
from exact import assert_counts, assert_follows, assert_independent, assert_mean
from laws.families import INF, difference, draw, variables
from processes import run_source
from scipy import special, stats

import mxsample as mx
from mxsample import autograd, nd, sym

DRAWS = 50_000
COV = np.array([[2, 0.5, -0.3], [0.5, 1, 0.2], [-0.3, 0.2, 0.5]])
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])


def assert_gradients_match_differences(function, arrays, symmetric=()):
    """`function` holds its noise fixed, so a draw is a smooth function of the arrays."""
    marked = variables(arrays)
    with autograd.record():
        result = function(*marked)
    head = np.random.default_rng(0).normal(size=result.shape)
    result.backward(nd.array(head, dtype="float64"))
    for place, variable in enumerate(marked):
        direction = np.random.default_rng(1).normal(size=variable.shape)
        direction = direction + direction.swapaxes(-1, -2) if place in symmetric else direction

        def along(step, place=place, direction=direction):
            moved = [
                np.asarray(array, float) + (step * direction if i == place else 0) for i, array in enumerate(arrays)
            ]
            return (function(*variables(moved)).asnumpy() * head).sum()

        expected = difference(along, [0], 0, 1e-4)
        np.testing.assert_allclose((variable.grad.asnumpy() * direction).sum(), expected, rtol=1e-7)


@both_precisions
@pytest.mark.parametrize("alpha", [[2, 3, 5], [0.3, 1, 0.05, 20], [1e-3, 2e-3, 1e-3], [1e-150, 3e-150], [1e4, 2e4, 1]])
def test_dirichlet_marginals_are_beta(alpha, dtype):
    draws = draw("dirichlet", alpha, shape=DRAWS, dtype=dtype)
    assert (draws.shape, draws.dtype) == ((DRAWS, len(alpha)), dtype)
    np.testing.assert_allclose(draws.sum(-1), 1, rtol=4 * np.finfo(dtype).eps)
    for column, own in zip(draws.T, alpha, strict=True):
        assert_follows(column, stats.beta(own, sum(alpha) - own))


def test_dirichlet_is_neutral():
    first, second, third = draw("dirichlet", [0.5, 2, 3], shape=DRAWS).T
    assert_independent(first, second / (second + third))


@pytest.mark.parametrize("alpha", [[2.0, 3, 5], [0.05, 0.2, 30]])
def test_the_mean_gradient_of_dirichlet_is_that_of_its_mean(alpha):
    (marked,) = variables([np.tile(alpha, (DRAWS, 1))], "float32")
    with autograd.record():
        first = nd.random.dirichlet(marked)[:, 0]
    first.backward()
    expected = (np.eye(3)[0] * sum(alpha) - alpha[0]) / sum(alpha) ** 2
    for gradient, mean in zip(marked.grad.asnumpy().T, expected, strict=True):
        assert_mean(gradient, mean)


def test_dirichlet_density():
    alpha = np.array([[0.5, 2, 3], [1, 1, 40]])
    x = np.random.default_rng(0).dirichlet([2, 2, 2], (2, 4))
    expected = [stats.dirichlet(own).logpdf(points.T) for own, points in zip(alpha, x, strict=True)]
    np.testing.assert_allclose(nd.random_pdf_dirichlet(x, alpha, is_log=True).asnumpy(), expected, rtol=1e-12)
    np.testing.assert_allclose(nd.random_pdf_dirichlet(x, alpha).asnumpy(), np.exp(expected), rtol=1e-11)
    for is_log in (False, True):
        assert_gradients_match_differences(
            lambda *a, is_log=is_log: nd.random_pdf_dirichlet(*a, is_log), [x, alpha / 4]
        )
    outside = np.array([[0, -0.5, 1.5], [0.5, 0.5, 0.5], [0, 0, 1]])
    found = nd.random_pdf_dirichlet(outside, alpha[0]).asnumpy()
    assert found[0] == 0 < found[1] and found[2] == 0
    assert nd.random_pdf_dirichlet(x[0, 0], alpha[0]).shape == (1,)


@pytest.mark.parametrize("shift", [0, 1e6])
@pytest.mark.parametrize("temperature", [1e-30, 0.5, 1e20])
def test_a_hard_gumbel_softmax_draws_from_the_softmax(shift, temperature):
    logits = np.array([0, 1, -INF, 2, -3], np.float32)
    draws = draw("gumbel_softmax", logits + shift, temperature, True, shape=DRAWS)
    assert np.isin(draws, (0, 1)).all() and (draws.sum(-1) == 1).all()
    assert_counts(draws.sum(0), special.softmax(logits))


@both_precisions
def test_log_odds_of_a_soft_gumbel_softmax_are_logistic(dtype):
    draws = draw("gumbel_softmax", [[0.5, 2, -INF, 0]] * 2, [0.7, 3], shape=DRAWS, dtype=dtype)
    assert draws.shape == (2, DRAWS, 4) and not draws[..., 2].any()
    for row, temperature in zip(draws.astype(np.float64), (0.7, 3), strict=True):
        assert_follows(np.log(row[:, 1] / row[:, 0]), stats.logistic(1.5 / temperature, 1 / temperature))


def test_gumbel_softmax_gradients():
    arrays, key = [[[0.5, 2, -1], [0, 0, 1]], [0.7, 2]], mx.random.key(0)

    def sample(logits, temperature, hard=False):
        return nd.random.gumbel_softmax(logits, temperature, hard, 4, "float64", key=key)

    assert_gradients_match_differences(sample, arrays)
    gradients = []
    for hard in (False, True):
        marked = variables([[[0.5, 2, -INF], [0, 0, 1]], arrays[1]])
        with autograd.record():
            loss = sample(*marked, hard) * nd.array([1, 2, 4], dtype="float64")
        loss.backward()
        gradients.append([variable.grad.asnumpy() for variable in marked])
    np.testing.assert_equal(*gradients)
    assert all(np.isfinite(gradient).all() for gradient in gradients[0]) and gradients[0][0][0, 2] == 0


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_multivariate_normal_whitens_to_independent_normals(dtype):
    draws = draw("multivariate_normal", [1, -2, 0], COV, shape=DRAWS, dtype=dtype)
    assert draws.dtype == dtype
    assert_follows(draws[:, 0], stats.norm(1, 2**0.5))
    white = np.linalg.solve(np.linalg.cholesky(COV), (draws - [1, -2, 0]).T)
    assert_follows(white, stats.norm())
    for first, second in ((0, 1), (0, 2), (1, 2)):
        assert_independent(white[first], white[second])


def test_a_singular_or_badly_scaled_covariance_is_exact():
    direction = np.array([0.1, 0.7, -0.3, 0])
    draws = draw("multivariate_normal", [0, 0, 0, 0.1], np.outer(direction, direction).tolist(), DRAWS, "float64")
    np.testing.assert_allclose(draws, np.outer(draws[:, 0] * 10, direction) + np.array([0, 0, 0, 0.1]), atol=1e-14)
    assert_follows(draws[:, 1], stats.norm(0, 0.7))
    scales = np.array([1e-12, 1, 1e12])
    draws = draw("multivariate_normal", [0, 0, 0], COV * np.outer(scales, scales), DRAWS)
    np.testing.assert_allclose(np.cov((draws / scales).T), COV, atol=0.05)


@both_precisions
def test_a_shared_covariance_draws_what_copies_of_it_would(dtype):
    rng, key = np.random.default_rng(0), mx.random.key(0)
    mean, cov = rng.normal(size=(50, 9)), np.cov(rng.normal(size=(9, 30)))
    shared = draw("multivariate_normal", mean, cov, 3, dtype, key=key)
    np.testing.assert_array_equal(shared, draw("multivariate_normal", mean, [cov] * 50, 3, dtype, key=key))


@pytest.mark.parametrize("sampler", [nd.random.multivariate_normal, mx.np.random.multivariate_normal])
def test_multivariate_normal_gradients(sampler):
    def sample(mean, cov):
        return sampler(mean, cov, (4, 5), dtype="float64", key=mx.random.key(0)).as_nd_ndarray()

    means = np.arange(6.0).reshape(2, 1, 3)
    assert_gradients_match_differences(sample, [means, np.stack([COV, np.eye(3), 2 * COV])], symmetric=[1])
    assert_gradients_match_differences(sample, [means[0, 0], COV], symmetric=[1])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("length", [1, 2, 7, 8, 9, 12, 19, 33, 70])
def test_a_draw_is_the_cholesky_factor_times_normal_draws(length, dtype):
    rng, key = np.random.default_rng(length), mx.random.key(0)
    mean, cov = rng.normal(size=length), np.atleast_2d(np.cov(rng.normal(size=(length, 3 * length))))
    factor, precision = np.linalg.cholesky(cov), np.promote_types(dtype, "float32")
    for count in (3, 18, 301):
        expected = mean + draw("normal", shape=(count, length), dtype=precision, key=key) @ factor.T
        for matrix in ({"cov": cov}, {"scale_tril": factor}):
            draws = draw("multivariate_normal", mean, **matrix, shape=count, dtype=dtype, key=key)
            np.testing.assert_allclose(draws, expected, atol=(4 if dtype == "float16" else 100) * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    "cov",
    [
        [[1, 0], [0, -1e-16]],
        [[1e-20, 0], [0, -1e-36]],
        [[1, 1e-9], [1e-9, 1e-20]],
        [[4, 1e-17], [-1e-17, 0]],
        np.float32([[1, 1], [1, 1 - 2**-22]]),
        [[0, 0], [0, 0]],
    ],
)
def test_a_covariance_may_have_rounding_error(cov):
    together = draw("multivariate_normal", [0, 0], [np.eye(2), cov] if isinstance(cov, list) else [cov], DRAWS)[-1]
    np.testing.assert_allclose(np.cov(together.T), cov, atol=0.03 * np.max(cov))


@pytest.mark.parametrize("column", [[1, 0], [0, 1], [1, 2]])
def test_the_gradient_by_a_singular_covariance_is_refused(column):
    (a,) = variables([np.array(column)[:, None]])
    with autograd.record():
        draws = nd.random.multivariate_normal([0, 0], nd.dot(a, a.T), shape=5)
    with pytest.raises(mx.MXNetError, match=r"cov is singular.*scale_tril"):
        draws.backward()


def test_the_gradient_by_a_singular_factor_is_that_of_the_moment():
    (factor,) = variables([[[1, 0], [0, 0]]])
    with autograd.record():
        x = nd.random.multivariate_normal([0, 0], scale_tril=factor, shape=DRAWS)
        moment = (x[:, 0] * x[:, 1]).mean()
    moment.backward()
    np.testing.assert_allclose(factor.grad.asnumpy(), [[0, 0], [1, 0]], atol=0.03)


def test_a_factor_is_lower_triangular_and_takes_the_place_of_the_covariance():
    with pytest.raises(ValueError, match=r"scale_tril\[0, 1\] is 2"):
        draw("multivariate_normal", [0, 0], scale_tril=[[1, 2], [0, 1]])
    for matrices in ({}, {"cov": np.eye(2), "scale_tril": np.eye(2)}):
        with pytest.raises(ValueError, match="exactly one of cov and scale_tril"):
            draw("multivariate_normal", [0, 0], **matrices)


def test_multivariate_normal_density():
    rng, density = np.random.default_rng(0), nd.random_pdf_multivariate_normal
    x, mean, cov = rng.normal(size=(4, 2, 5, 3)), rng.normal(size=(4, 1, 3)), np.stack([COV, np.eye(3)])
    expected = [[stats.multivariate_normal(mean[i, 0], cov[j]).logpdf(x[i, j]) for j in range(2)] for i in range(4)]
    np.testing.assert_allclose(density(x, mean, cov, is_log=True).asnumpy(), expected, rtol=1e-12)
    np.testing.assert_allclose(density(x, mean, cov).asnumpy(), np.exp(expected), rtol=1e-11)
    for is_log, arrays in (
        (True, [x, mean, cov]),
        (False, [x, mean[0, 0], COV]),
        (True, [x[0, 0, 0], mean[0, 0], COV]),
    ):
        assert_gradients_match_differences(lambda *a, is_log=is_log: density(*a, is_log), arrays, symmetric=[2])
    np.testing.assert_equal(density([[INF, 0, 0], [0, np.nan, 0]], [0, 0, 0], COV).asnumpy(), [0, np.nan])
    assert density(np.ones((0, 3)), [0, 0, 0], COV).shape == (0,)
    for arrays, message in (([x, mean, np.ones((3, 3))], "positive definite"), ([x[1:], mean, cov], "sample's axes")):
        with pytest.raises(mx.MXNetError, match=message):
            density(*arrays)


def test_shapes():
    vectors, matrices = np.ones((2, 3), np.float32), np.broadcast_to(COV, (2, 3, 3))
    for name, arrays in (("dirichlet", [vectors]), ("multivariate_normal", [vectors, matrices])):
        assert getattr(nd.random, name)(*arrays).shape == (2, 3)
        assert getattr(nd.random, name)(*arrays, shape=(4, 5)).shape == (2, 4, 5, 3)
        assert getattr(nd.random, name)(*arrays, shape=0).shape == (2, 0, 3)
        assert getattr(mx.np.random, name)(*arrays, size=(4, 5, 2)[: 2 + (name == "dirichlet")]).shape == (4, 5, 2, 3)
        assert getattr(mx.np.random, name)(*(array[0] for array in arrays)).shape == (3,)
        for module in (nd, mx.np):
            out = module.zeros((2, 3), dtype="float64")
            assert getattr(module.random, name)(*arrays, out=out) is out and out.asnumpy().all()


@pytest.mark.parametrize(
    ("name", "arrays", "keywords"),
    [
        ("dirichlet", [[[0.5, 2, 3]]], {}),
        ("gumbel_softmax", [[[0.5, 2, 3]]], {"temperature": 0.5, "hard": True}),
        ("multivariate_normal", [[1, 2, 3], COV], {}),
    ],
)
def test_a_saved_graph_draws_what_nd_does(name, arrays, keywords):
    inputs = {f"x{index}": nd.array(array) for index, array in enumerate(arrays)}
    graph = sym.load_json(getattr(sym.random, name)(*map(sym.var, inputs), shape=4, **keywords).tojson())
    mx.random.seed(1)
    expected = draw(name, *inputs.values(), shape=4, **keywords)
    mx.random.seed(1)
    np.testing.assert_array_equal(graph.eval(**inputs)[0].asnumpy(), expected)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("dirichlet", ([1, -1, 2],), r"alpha\[1\] is -1"),
        ("dirichlet", ([1, 1e-200],), r"alpha\[1\] is 1e-200, but must be 0, or at least"),
        ("dirichlet", ([[1, 0], [0, 0]],), r"alpha is 0 in every component for the draw at \[1\]"),
        ("dirichlet", ([[1, 1], [1, np.nan]],), r"alpha\[1, 1\] is nan"),
        ("dirichlet", (2.0,), "no axes"),
        ("gumbel_softmax", ([0, np.nan],), r"logits\[1\] is nan"),
        ("gumbel_softmax", ([0, INF],), r"logits\[1\] is inf"),
        ("gumbel_softmax", ([[0, 1], [-INF, -INF]],), "a row needs a class"),
        ("gumbel_softmax", ([0, 1], 0), "temperature is 0"),
        ("gumbel_softmax", ([[0, 1]] * 3, [1, 2]), "one value a row"),
        ("multivariate_normal", ([0, np.nan], np.eye(2)), r"mean\[1\] is nan"),
        ("multivariate_normal", ([0, 0], [[1, INF], [INF, 1]]), r"cov\[0, 1\] is inf"),
        ("multivariate_normal", ([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        ("multivariate_normal", ([0, 0], [[-1, 0], [0, 1]]), "diagonal is 0 or more"),
        ("multivariate_normal", ([0, 0], [[1, 2], [2, 1]]), "semi-definite"),
        ("multivariate_normal", ([0, 0], [[1e-10, 0], [0, -1e-15]]), "diagonal is 0 or more"),
        ("multivariate_normal", ([0, 0], [np.eye(2), [[1, 2], [2, 1]]]), r"cov\[1\] has a negative eigenvalue"),
        ("multivariate_normal", ([[0, 0]] * 20 + [[0, INF]], np.eye(2)), r"mean\[20, 1\] is inf"),
        ("multivariate_normal", ([0, 0], [[0, 1], [1, 1]]), "semi-definite"),
        ("multivariate_normal", ([0, 0, 0], np.eye(2)), "last axes must agree"),
        ("multivariate_normal", ([0, 0], [1, 1]), "two axes"),
        ("multivariate_normal", (0, np.eye(2)), "mean has no axes"),
    ],
)
def test_refusals(name, arguments, message):
    with pytest.raises(mx.MXNetError, match=message):
        draw(name, *arguments)


def test_a_key_gives_the_same_bits_before_and_after_softmax_is_compiled():
    run_source("""
        import mxsample as mx

        key, values = mx.random.key(0), [[0.5, 1, 2, 3, 4] * 4] * 10
        for sampler in (mx.nd.random.dirichlet, mx.nd.random.gumbel_softmax):
            for dtype in ("float64", "float32"):
                assert len({sampler(values, dtype=dtype, key=key).asnumpy().tobytes() for _ in range(60)}) == 1
        """)


@pytest.mark.parametrize("module", [nd.random, mx.np.random])
def test_a_refusal_names_the_sampler_that_was_called(module):
    with pytest.raises(ValueError, match=r"^_\w+_dirichlet: alpha\[0\] is -1"):
        module.dirichlet([-1, 1, 1])
    with pytest.raises(ValueError, match=r"^_\w+_dirichlet: dtype is 'int32'"):
        module.dirichlet([1, 1], dtype="int32")
    with pytest.raises(ValueError, match=r"^_sample_gumbel_softmax: temperature is 0"):
        module.gumbel_softmax([0, 1], 0)
