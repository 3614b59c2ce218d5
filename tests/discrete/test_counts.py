"""Count draws: their law, their totals, the rules for weights, and their probabilities."""

import tracemalloc

import numpy as np
import pytest
from discrete.support import (
    FLOATS,
    INTEGERS,
    array,
    assert_follows_wide_law,
    central_differences,
    gradients_of,
    refused,
)
from exact import assert_counts, assert_follows, assert_independent, assert_mean, assert_neighbours_independent
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from tiers import never_compiled

import mxsample as mx
from mxsample import nd, sym

NAN, INF = float("nan"), float("inf")


def counts(n, p, shape=None, dtype="int64", **keywords):
    return nd.random.multinomial(n, p if isinstance(p, nd.NDArray) else array(p), shape, dtype, **keywords).asnumpy()


def numpy_counts(*arguments, **keywords):
    return mx.np.random.multinomial(*arguments, **keywords).asnumpy()


def weights_of(classes, *batch):
    rng = np.random.default_rng(classes)
    weights = np.exp(rng.standard_normal((*batch, classes))) * (rng.random((*batch, classes)) < 0.8)
    weights[..., classes // 2] = 1
    return weights / weights.sum(-1, keepdims=True)


def assert_joint_law(drawn, n, p):
    """A chi-square test over every possible row of three counts."""
    first, second = np.indices((n + 1, n + 1)).reshape(2, -1)
    masses = stats.binom.pmf(first, n, p[0]) * stats.binom.pmf(second, n - first, p[1] / (p[1] + p[2]))
    assert (drawn.sum(-1) == n).all()
    assert_counts(np.bincount(drawn[:, 0] * (n + 1) + drawn[:, 1], minlength=masses.size), masses)


# As many trials as classes are made one by one. A node's binomial variate changes its method at a mean of 40.
@pytest.mark.parametrize("n", [1, 2, 3, 4, 25, 79, 81, 300])
@pytest.mark.parametrize("p", [[0.2, 0.3, 0.5], [0.7, 0.29, 0.01]])
def test_the_joint_law(n, p):
    assert_joint_law(counts(n, p, 300_000), n, p)


def test_the_stand_in_of_a_first_call_draws_what_the_lanes_do():
    n, weights, key = array([3, 30, 500, 10**6]), weights_of(11, 4), mx.random.key(0)
    with never_compiled():
        first = counts(n, weights, 300, key=key)
    np.testing.assert_array_equal(first, counts(n, weights, 300, key=key))


@pytest.mark.parametrize("n", [10, 300])
def test_slightly_wrong_counts_fail(n):
    rng, p = np.random.default_rng(0), [0.2, 0.3, 0.5]
    with pytest.raises(AssertionError, match="p-value"):
        assert_joint_law(rng.multinomial(n, [0.204, 0.296, 0.5], 300_000), n, p)
    with pytest.raises(AssertionError, match="p-value"):  # Each class has the right mean.
        assert_joint_law(rng.multivariate_hypergeometric([4 * n, 6 * n, 10 * n], n, 300_000), n, p)


@pytest.mark.parametrize(
    ("n", "classes", "rows"),
    [
        *[(2, 2, 10**5), (17, 2, 10**5), (100, 20, 20_000), (20, 20, 20_000), (21, 20, 20_000), (9000, 33, 10_000)],
        *[(3, 1000, 3000), (1025, 1025, 1000), (10**6, 1000, 1000), (5, 9000, 500), (10**5, 9000, 300)],
    ],
)
@pytest.mark.parametrize("is_batch", [False, True])
def test_classes_and_their_sums_are_binomial(n, classes, rows, is_batch):
    p = weights_of(classes)
    drawn = counts(n, np.tile(p, (rows, 1))) if is_batch else counts(n, p, rows)
    assert (drawn.sum(1) == n).all() and drawn.min() >= 0
    assert_counts(drawn.sum(0), p)
    for group in (slice(classes // 2, classes // 2 + 1), slice(0, classes // 2), slice(0, None, 2)):
        assert_follows(drawn[:, group].sum(1), stats.binom(n, min(p[group].sum(), 1)))
    expected = n * p[p > 0]
    assert_mean(((drawn[:, p > 0] - expected) ** 2 / expected).sum(1), len(expected) - 1)


def test_rows_with_totals_and_weights_of_their_own():
    n, p = np.random.default_rng(0).integers(0, 20, 30_000) ** 2, weights_of(11, 30_000)
    drawn = counts(array(n, "int64"), p, 2)
    assert (drawn.sum(-1) == n[:, None]).all() and not drawn[:, 0][p == 0].any()
    assert_follows(drawn[..., 5], stats.binom(n[:, None], p[:, 5:6]))
    assert_follows(drawn[..., 7:].sum(-1), stats.binom(n[:, None], p[:, 7:].sum(1, keepdims=True)))


@pytest.mark.parametrize("n", [2, 39, 2999, 5000])
@pytest.mark.parametrize("classes", [3, 40, 3000])
def test_shared_weights_draw_what_copies_draw(n, classes):
    key, p = mx.random.key(n), weights_of(classes)
    expected = counts(n, p, 600, key=key)
    np.testing.assert_array_equal(counts(array(np.full(600, n)), np.tile(p, (600, 1)), key=key), expected)
    np.testing.assert_array_equal(counts(n, np.tile(p, (200, 1)), 3, key=key).reshape(600, -1), expected)
    np.testing.assert_array_equal(counts(n, p, key=key), expected[0])


@pytest.mark.parametrize("n", [3, 1000])
def test_rows_and_calls_are_independent(n):
    first, second = (counts(n, [0.3, 0.2, 0.5], 100_000) for _ in range(2))
    assert_neighbours_independent(first[:, 0])
    assert_independent(first[:-1, 2], first[1:, 0])
    assert_independent(first[:, 0], second[:, 0])


@pytest.mark.parametrize("n", [10**11, 10**15 + 1, 4 * 10**15])
def test_huge_totals(n):
    p = np.array([0.25, 20 / n, 0, 0.6, 0.15])
    drawn = counts(n, p, 100_000)
    assert (drawn.sum(1) == n).all() and not drawn[:, 2].any()
    share = 0.6 / p.sum()
    assert_follows_wide_law(drawn[:, 3], n * share, n * share * (1 - share))
    assert_follows(drawn[:, 1], stats.poisson(20))


@pytest.mark.parametrize("n", [10**9, 2**24 + 1])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_totals_are_exact_whatever_the_weights_dtype(n, dtype):
    drawn = numpy_counts(n, mx.np.array([0.25, 0.75], dtype=dtype))
    assert drawn.sum() == n and abs(drawn[0] - n / 4) < 5 * np.sqrt(n * 3 / 16)


def test_memory_does_not_grow_with_n():
    p = mx.np.array(np.full(2**16, 2.0**-16))
    for n in (5 * 10**5, 10**6, 10**14):
        numpy_counts(n, p)
        tracemalloc.start()
        assert numpy_counts(n, p).sum() == n
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**16 * 64


def test_a_million_tiny_classes_get_their_share():
    p = np.append(np.float32(0.99), np.full(10**6, 1e-8, np.float32))
    for n in (10**6, 10**9):
        assert_mean([counts(n, array(p, "float32"))[1:].sum()], n / 100, np.sqrt(n / 100))


@pytest.mark.parametrize("n", [7, 1000])
@pytest.mark.parametrize("scale", [5e-324, 1e-300, 1, 2.5e307])
def test_weights_of_any_size_are_divided_by_their_total(n, scale):
    assert_counts(counts(n, scale * np.array([0, 2, 6, 0, 2, 5, 0]), 10_000).sum(0), [0, 2, 6, 0, 2, 5, 0])


@pytest.mark.parametrize("n", [2, 1000])
@pytest.mark.parametrize(
    ("pvals", "shares"),
    [([1 / 6] * 6, [1] * 6), ([0.2, 0.2, 0.1], [2, 2, 6]), ([0, 0], [0, 1]), ([0.5, 0.499999, 0], [1, 1, 0])],
)
def test_numpy_gives_the_last_class_the_remainder(n, pvals, shares):
    for given_as in (list, tuple, np.array, mx.np.array):
        assert_counts(numpy_counts(n, given_as(pvals), 20_000).sum(0), shares)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-2), ("float32", 1e-5), ("float64", 1e-5)])
def test_both_sides_of_what_counts_as_rounding(dtype, tolerance):
    def draw(excess):
        return numpy_counts(10**12, mx.np.array([0.5, 0.5 + excess * tolerance, 0], dtype=dtype))

    assert draw(0.9)[2] == draw(-0.9)[2] == 0
    assert draw(-1.1)[2] == pytest.approx(1.1e12 * tolerance, rel=0.03)
    with refused(r"pvals sums to 1\.0\d+, but must sum to at most 1"):
        draw(1.1)


def test_float32_softmax_rows_are_accepted():
    rows = special.softmax(5 * np.random.default_rng(0).standard_normal((200, 64), np.float32), axis=1)
    assert all(numpy_counts(10, mx.np.array(row)).sum() == 10 for row in rows)
    assert (numpy_counts(10, mx.np.array(rows)).sum(1) == 10).all()


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_every_dtype_gets_the_same_counts(dtype):
    key, n = mx.random.key(0), array([2, 127])
    drawn = counts(n, [1, 2, 3], 50, dtype, key=key)
    assert drawn.dtype == dtype
    np.testing.assert_array_equal(drawn, counts(n, [1, 2, 3], 50, key=key))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
def test_parameters_of_any_dtype(dtype):
    key = mx.random.key(0)
    drawn = counts(array([5, 999], dtype), array([1, 2, 3], dtype), 50, key=key)
    np.testing.assert_array_equal(drawn, counts(array([5, 999]), [1, 2, 3], 50, key=key))


@pytest.mark.parametrize(
    ("n", "dtype"), [(5, "float32"), ("float16", "float16"), ("float64", "float64"), ("int32", "float32")]
)
def test_the_default_dtype_is_that_of_a_floating_n(n, dtype):
    n = array([5], n) if isinstance(n, str) else n
    assert nd.random.multinomial(n, array([[1, 1]])).dtype == np.dtype(dtype)
    assert mx.np.random.multinomial(n, [0.5, 0.5]).dtype == np.int64


@pytest.mark.parametrize(
    ("dtype", "most"), [("uint8", 255), ("float16", 2048), ("float32", 2**24), ("int32", 2**31 - 1)]
)
def test_a_dtype_must_hold_the_total(dtype, most):
    assert counts(most, [0, 1], dtype=dtype).tolist() == [0, most]
    for n in (most + 1, array([1, most + 1])):
        with refused(f"n.* is {most + 1}.*all that dtype {dtype} counts exactly"):
            counts(n, [1, 1], dtype=dtype)


@pytest.mark.parametrize("bad", [-5.0, 2.5, NAN, INF, 5e15])
@pytest.mark.parametrize("size", [2, 0])
def test_bad_totals_are_refused(bad, size):
    with refused(f"_npi_multinomial: n is {bad}, but must be a whole number"):
        numpy_counts(bad, [0.5, 0.5], size)
    with refused(rf"_sample_multinomial: n\[1\] is {bad}, but must be a whole number"):
        counts(array([3, bad, bad]), [1, 1], size)


@pytest.mark.parametrize("bad", [-0.2, NAN, INF])
@pytest.mark.parametrize("n", [0, 5, 1000])
def test_bad_weights_are_refused_and_change_nothing(bad, n):
    p, out = np.full((900, 5), 0.2), nd.ones((900, 5))
    p[700, 3] = p[800, 0] = bad
    with refused(rf"p\[700, 3\] is {bad}, but must be a finite weight"):
        nd.random.multinomial(n, array(p), out=out)
    assert (out.asnumpy() == 1).all()
    with refused(rf"pvals\[1\] is {bad}"):
        numpy_counts(n, [0.7, bad, 0.5])


@pytest.mark.parametrize("size", [3, 0])
def test_rows_with_bad_totals_are_refused(size):
    with refused(r"p\[1, 0, :\] sums to 0, but must have a positive weight"):
        counts(array([[4, 4]]), [[[1, 1]], [[0, 0]]], size)
    with refused("pvals sums to 1.7, but must sum to at most 1"):
        numpy_counts(100, [0.5, 0.3, 0.9], size)
    assert_counts(counts(100, [0.5, 0.3, 0.9], 1000).sum(0), [0.5, 0.3, 0.9])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: counts(array([1, 2, 3]), np.ones((2, 2))), r"\(3,\).*\(2,\)"),
        (lambda: counts(3, np.ones((2, 0))), "at least one class"),
        (lambda: nd.random.multinomial(n=3, p=0.5), "p has no axes"),
        (lambda: numpy_counts(3, 0.5), "pvals has no axes"),
        (lambda: numpy_counts(3, np.full((4, 2), 0.5), size=3), "does not broadcast to size"),
        (lambda: counts(3, [1, 1], key=mx.random.split(mx.random.key(0))), "one key"),
    ],
)
def test_bad_shapes_are_refused(call, message):
    with refused(message):
        call()


@given(
    n=st.integers(0, 200) | st.integers(0, 4 * 10**15),
    weights=st.lists(st.just(0.0) | st.floats(0, allow_infinity=False), min_size=1, max_size=40).filter(any),
)
def test_counts_add_up_and_avoid_empty_classes(n, weights):
    drawn = counts(n, weights, 20)
    assert (drawn.sum(1) == n).all() and drawn.min() >= 0 and not drawn[:, np.equal(weights, 0)].any()


def test_a_graph_keeps_a_list_of_probabilities():
    graph = sym.load_json(sym.np.random.multinomial(20, [0.1, 0.2, 1 / 3], size=9).tojson())
    assert graph.list_arguments() == []
    mx.random.seed(3)
    (drawn,) = graph.eval()
    mx.random.seed(3)
    np.testing.assert_array_equal(drawn.asnumpy(), numpy_counts(20, [0.1, 0.2, 1 / 3], size=9))


def log_mass(drawn, p):
    return special.gammaln(drawn.sum(-1) + 1) + (special.xlogy(drawn, p) - special.gammaln(drawn + 1)).sum(-1)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-3), ("float32", 1e-6), ("float64", 1e-10)])
def test_get_prob_is_the_log_likelihood(dtype, tolerance):
    p = (3 * weights_of(6, 4)).astype(dtype)
    drawn, rated = nd.random.multinomial(array([0, 1, 30, 2000]), array(p, dtype), 9, get_prob=True)
    assert (rated.shape, rated.dtype) == ((4, 9), np.dtype(dtype))
    shares = p / p.sum(1, keepdims=True, dtype=float)
    np.testing.assert_allclose(rated.asnumpy(), log_mass(drawn.asnumpy(), shares[:, None]), rtol=tolerance, atol=1e-12)


def divided(p):
    return p / p.sum(-1, keepdims=True)


def with_remainder(p):
    return np.append(p[..., :-1], 1 - p[..., :-1].sum(-1, keepdims=True), axis=-1)


@pytest.mark.parametrize(
    ("draw", "shares"),
    [
        (
            lambda p, key: nd.random.multinomial(50, p, 5, "float64", get_prob=True, key=key),
            lambda p: divided(p)[:, None],
        ),
        (lambda p, key: mx.np.random.multinomial([[3], [50]], p, (5, 2, 2), get_prob=True, key=key), with_remainder),
    ],
    ids=["nd", "np"],
)
def test_the_gradient_of_get_prob(draw, shares):
    key, p = mx.random.key(4), np.array([[0.1, 0.3, 0.2], [0.4, 0.25, 0.05]])
    drawn = draw(array(p), key)[0].asnumpy()
    head = np.random.default_rng(0).standard_normal(drawn.shape[:-1])
    rated, (gradient,) = gradients_of(lambda p: draw(p, key)[1], p, head=head)
    np.testing.assert_allclose(rated, log_mass(drawn, shares(p)), rtol=1e-10)
    expected = central_differences(lambda p: (head * log_mass(drawn, shares(p))).sum(), p)
    np.testing.assert_allclose(gradient, expected, rtol=1e-6, atol=1e-6)


def test_an_empty_class_has_a_finite_gradient_and_draws_have_none():
    _, (gradient,) = gradients_of(lambda p: nd.random.multinomial(7, p, get_prob=True)[1], [0, 2])
    assert gradient.tolist() == [-3.5, 0]
    _, gradients = gradients_of(nd.random.multinomial, [7], [[1, 2]])
    assert not np.any(gradients[0]) and not np.any(gradients[1])


@pytest.mark.parametrize("is_log", [False, True])
def test_the_density_and_its_gradient(is_log):
    p, n = np.array([[1.0, 3, 2], [4, 2, 0.5]]), np.array([6, 90])
    sample = counts(array(n), p, 4)

    def exact(p):
        logarithm = log_mass(sample, divided(p)[:, None])
        return logarithm if is_log else np.exp(logarithm)

    density, (gradient,) = gradients_of(lambda p: nd.random_pdf_multinomial(array(sample), array(n), p, is_log), p)
    np.testing.assert_allclose(density, exact(p), rtol=1e-11)
    np.testing.assert_allclose(gradient, central_differences(lambda p: exact(p).sum(), p), rtol=1e-6, atol=1e-8)


def test_the_density_is_zero_outside_the_support():
    sample = array([[1, 1, 0], [1, 2, 0], [3, -1, 0], [1.5, 0.5, 0], [1, 0, 1], [INF, 0, 0], [NAN, 1, 0]])
    density = nd.random_pdf_multinomial(sample, 2, array([1, 1, 0])).asnumpy()
    np.testing.assert_allclose(density, [0.5, 0, 0, 0, 0, 0, NAN])
    for is_log in (False, True):
        _, (gradient,) = gradients_of(lambda p: nd.random_pdf_multinomial(sample[1:6], 2, p, is_log), [1, 1, 0])  # noqa: B023
        assert not gradient.any()
    with refused("sample has shape"):
        nd.random_pdf_multinomial(sample, 2, array([1, 1]))
