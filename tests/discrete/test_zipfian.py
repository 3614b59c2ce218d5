"""The log-uniform law, with and without repeats."""

import numpy as np
import pytest
from discrete.support import refused
from exact import assert_counts, assert_follows, assert_neighbours_independent, assert_uniform
from scipy import stats

import mxsample as mx
from mxsample import nd, sym


def masses(range_max):
    return np.diff(np.log1p(np.arange(range_max + 1))) / np.log1p(range_max)


def unique(range_max, shape):
    return [result.asnumpy() for result in nd._internal._sample_unique_zipfian(range_max=range_max, shape=shape)]


@pytest.mark.parametrize("range_max", [1, 2, 5, 50_000])
def test_the_law(range_max):
    drawn = nd.random.zipfian(range_max, 500_000, "int64").asnumpy()
    assert_counts(np.bincount(drawn, minlength=range_max), masses(range_max))
    assert_neighbours_independent(drawn[:100_000], (1, 2))


def test_the_most_classes():
    drawn = nd.random.zipfian(2**40, 200_000, "int64").asnumpy()
    low, high = np.log1p([drawn, drawn + 1]) / np.log1p(2**40)
    assert_uniform(low + (high - low) * np.random.default_rng(0).random(drawn.size))


def test_rand_zipfian_gives_the_expected_counts():
    drawn, of_true, of_drawn = (x.asnumpy() for x in nd.contrib.rand_zipfian(nd.array([0, 3, -1, 7]), 100_000, 7))
    assert (drawn.dtype, of_true.dtype, of_drawn.dtype) == (np.int64, np.float64, np.float64)
    assert_counts(np.bincount(drawn), masses(7))
    np.testing.assert_allclose(of_true, [*100_000 * masses(7)[[0, 3]], 0, 0])
    np.testing.assert_allclose(of_drawn, 100_000 * masses(7)[drawn])


def test_rand_zipfian_in_a_graph():
    true_classes = nd.array([0, 3])
    mx.random.seed(1)
    results = sym.Group(sym.contrib.rand_zipfian(sym.var("x"), 50, 7)).eval(x=true_classes)
    mx.random.seed(1)
    for ours, theirs in zip(results, nd.contrib.rand_zipfian(true_classes, 50, 7), strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), theirs.asnumpy())


def test_unique_classes_are_successive_draws_without_repeats():
    classes, attempts = unique(5, (200_000, 2))
    p = masses(5)
    assert classes.dtype == attempts.dtype == np.int64
    assert_counts(np.bincount(classes @ [5, 1], minlength=25), np.outer(p / (1 - p), p) * (1 - np.eye(5)))
    assert_follows(attempts - 1, stats.geom(1 - p[classes[:, 0]]))
    assert_neighbours_independent(classes[:, 0], (1,))


def test_rounding_the_class_to_the_nearest_fails():
    drawn = np.rint(5 ** np.random.default_rng(0).random(200_000)).astype(int) - 1
    with pytest.raises(AssertionError, match="p-value"):
        assert_counts(np.bincount(drawn), masses(5))


@pytest.mark.parametrize(
    ("range_max", "shape"), [(1, (3, 1)), (3000, (2, 3000)), (2**40, (70, 999)), (9, (0, 4)), (9, (4, 0))]
)
def test_unique_classes_are_distinct_and_in_range(range_max, shape):
    classes, attempts = unique(range_max, shape)
    assert (classes.shape, attempts.shape) == (shape, shape[:1])
    assert (np.diff(np.sort(classes)) > 0).all() and (classes >= 0).all() and (classes < range_max).all()
    assert (attempts >= shape[1]).all()


@pytest.mark.parametrize(
    ("range_max", "shape", "message"),
    [
        (5, (2, 6), "at most range_max"),
        (5, (2,), r"must be \(rows, m\)"),
        (0, (1, 0), "range_max is 0"),
        (2**41, (1, 1), "2"),
    ],
)
def test_bad_unique_draws_are_refused(range_max, shape, message):
    with refused(message):
        unique(range_max, shape)


@pytest.mark.parametrize("range_max", [0, -1, 2.5, float("nan"), 2**41])
def test_bad_ranges_are_refused(range_max):
    with refused("range_max is"):
        nd.contrib.rand_zipfian(nd.array([0]), 3, range_max)


def test_a_bad_number_of_draws_is_refused():
    with refused("num_sampled is -1"):
        nd.contrib.rand_zipfian(nd.array([0]), -1, 5)
