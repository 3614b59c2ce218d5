"""`Table`: its draws are those of `categorical`, whatever updates came before."""

import pickle

import numpy as np
import pytest
from exact import assert_counts
from index_reference import array, inverse_cdf

import mxsample as mx
from mxsample import nd, sym

Table, KEY = nd.random.Table, mx.random.key(2)


def sparse_weights(classes, rng):
    weights = np.exp(3 * rng.standard_normal(classes)) * (rng.random(classes) < 0.6)
    weights[rng.integers(classes)] = 1
    return weights


@pytest.mark.parametrize("classes", [1, 2, 8, 9, 64, 65, 513, 4096, 40_000])
def test_draws_and_log_probabilities_follow_the_updates(classes):
    rng = np.random.default_rng(classes)
    weights = sparse_weights(classes, rng)
    table = Table(weights)
    for count in (0, 1, 7, 3 * classes):
        indices, new = rng.integers(classes, size=count), sparse_weights(count + 1, rng)[:count] + (classes < 9)
        table.update(indices, new)
        weights[indices] = new
        assert len(table) == classes and table.total == pytest.approx(weights.sum(), rel=1e-12)
        np.testing.assert_array_equal(table.weights.asnumpy(), weights)
        for draws in (300, 30_000):
            np.testing.assert_array_equal(table.sample(draws, key=KEY).asnumpy(), inverse_cdf(KEY, [weights], draws)[0])
        with np.errstate(divide="ignore"):
            expected = np.log(weights / weights.sum())
        np.testing.assert_allclose(table.log_prob(np.arange(classes)).asnumpy(), expected, atol=1e-12)


def test_draws_follow_the_weights():
    weights = np.tile([1, 0, 2.5, 0.01, 4], 20)
    table = mx.np.random.Table(weights.tolist())
    drawn = [table.sample((10, 100), key=key) for key in mx.random.split(KEY, 200)]
    assert isinstance(drawn[0], mx.np.ndarray)
    assert_counts(np.bincount(np.ravel([each.asnumpy() for each in drawn]), minlength=100), weights)


def test_updates_leave_no_trace():
    rng = np.random.default_rng(0)
    weights, table = rng.random(1000) * 1e-9, Table(nd.zeros(1000))
    for _ in range(300):
        table.update(rng.integers(1000, size=20), 10.0 ** rng.uniform(-20, 30, 20))
    for indices in np.arange(1000).reshape(-1, 10):
        table.update(indices, weights[indices])
    fresh = Table(weights)
    assert table.total == fresh.total
    assert table.sample(400, key=KEY).tolist() == fresh.sample(400, key=KEY).tolist()


def test_a_refused_update_changes_nothing():
    table = Table([1, 2, 3])
    for indices, weights, message in [
        ([0, 3], 5, r"indices\[1\] is 3.*below 3"),
        ([0, -1], 5, r"indices\[1\] is -1"),
        ([0.5], 5, r"indices\[0\] is 0.5"),
        ([0, 1], [5, -1], r"weights\[1\] is -1"),
        ([0, 1], np.nan, "weights is nan"),
        ([0, 1], [1, 2, 3], r"weights is \(3,\), but must be \(2,\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            table.update(indices, weights)
    assert table.weights.tolist() == [1, 2, 3] and table.total == 6


def test_bad_tables_are_refused():
    for weights, message in [([1, np.inf], r"weights\[1\] is inf"), ([], "one axis"), ([[1, 2]], "one axis")]:
        with pytest.raises(ValueError, match=message):
            Table(weights)
    table = Table(nd.zeros(4))
    for draws in (1, 2000):
        with pytest.raises(ValueError, match=r"weights sum to 0\.0"):
            table.sample(draws)
    table.update(2, 0.1)
    assert table.sample(3).tolist() == [2, 2, 2]
    with pytest.raises(IndexError, match="below 4"):
        table.log_prob([4])


def test_a_table_pickles_and_works_in_a_graph():
    weights = np.arange(100.0)
    expected = Table(weights).sample(9, key=KEY).tolist()
    assert pickle.loads(pickle.dumps(Table(weights))).sample(9, key=KEY).tolist() == expected
    table = sym.random.Table(sym.var("w"))
    drawn = table.sample(9, key=sym.var("k"))
    indices, logs = sym.Group([drawn, table.log_prob(drawn)]).eval(w=array(weights), k=KEY)
    assert indices.tolist() == expected
    np.testing.assert_allclose(logs.asnumpy(), np.log(weights[expected] / weights.sum()))
