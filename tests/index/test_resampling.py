"""The four ways to resample, against their definitions and their laws."""

import numpy as np
import pytest
from exact import assert_counts
from index_reference import array, logits_of_every_kind, softmax, uniforms

import mxsample as mx
from mxsample import nd, sym

resample, KEY = nd.random.resample, mx.random.key(1)
METHODS = ["systematic", "stratified", "residual", "multinomial"]


def by_definition(shares, method, u):
    n = len(u)
    if method == "residual":
        copies = np.floor(shares * n * (1 + 1e-12)).astype(int)
        left = np.maximum(shares * n - copies, 0).cumsum()
        return np.r_[np.arange(len(shares)).repeat(copies), left.searchsorted(u[copies.sum() :] * left[-1], "right")]
    points = u if method == "multinomial" else (np.arange(n) + (u if method == "stratified" else u[0])) / n
    return shares.cumsum().searchsorted(points, "right")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("classes", "n"), [(1, 3), (7, 7), (65, 3000), (3000, 5), (3000, 3000)])
def test_rows_of_every_kind(classes, n, method):
    logits = logits_of_every_kind(classes)
    weights = np.float32(softmax(logits))
    for given, shares in (
        ({"logits": logits}, softmax(np.float64(logits))),
        ({"weights": weights}, np.float64(weights)),
    ):
        drawn, shares = resample(**given, n=n, method=method, key=KEY).asnumpy(), shares / shares.sum(1, keepdims=True)
        expected = [by_definition(row, method, u) for row, u in zip(shares, uniforms(KEY, 12, n), strict=True)]
        np.testing.assert_array_equal(drawn, expected)


@pytest.mark.parametrize("method", METHODS)
def test_each_class_gets_its_share_on_average(method):
    weights, rows, n = np.float32([0.5, 0, 3.1, 1, 0.02, 2, 0]), 40_000, 9
    drawn = resample(np.tile(weights, (rows, 1)), n, method, key=KEY).asnumpy()
    one_of_each_row = drawn[np.arange(rows), np.random.default_rng(0).integers(n, size=rows)]
    assert_counts(np.bincount(one_of_each_row, minlength=7), weights)
    excess = (drawn[..., None] == np.arange(7)).sum(1) - n * weights / weights.sum()
    below, above = {"systematic": (1, 1), "stratified": (2, 2), "residual": (1, n), "multinomial": (n, n)}[method]
    assert -below < excess.min() and excess.max() < above


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("classes", [49, 100_003])
def test_equal_weights_keep_every_particle(classes, method):
    assert resample(nd.full(classes, 1 / classes), method=method).tolist() == list(range(classes))


def test_every_front_end_gives_the_same_draws():
    weights = np.float32([[1, 2, 3], [0, 1, 9]])
    expected = resample(weights, 5, key=KEY).asnumpy()
    graph = sym.load_json(sym.random.resample(sym.var("w"), 5, key=sym.var("k")).tojson())
    for drawn in (mx.np.random.resample(weights, 5, key=KEY), graph.eval(w=array(weights), k=KEY)[0]):
        np.testing.assert_array_equal(drawn.asnumpy(), expected, strict=True)
    assert resample(weights, 0).shape == (2, 0) and resample(weights[:0]).shape == (0, 3)


@pytest.mark.parametrize("method", METHODS)
def test_bad_input_is_refused(method):
    for given, message in [
        ({"weights": np.float32([[1, 2], [1, -1]])}, r"weights\[1, 1\] is -1"),
        ({"weights": np.float32([0, 0])}, "weights sums to 0"),
        ({"logits": np.float32([0, np.nan])}, r"logits\[1\] is nan"),
        ({}, "exactly one of weights and logits"),
        ({"weights": nd.ones(3), "n": -1}, "n is -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            resample(**given, method=method)
    with pytest.raises(ValueError, match="must be one of 'systematic'"):
        resample(nd.ones(3), method=method.upper())
