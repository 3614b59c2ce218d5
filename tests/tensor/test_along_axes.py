"""Reductions, ordering and softmax against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import mxsample as mx
from mxsample import autograd, nd

RNG = np.random.default_rng(0)
# Short and long rows, and few and many columns.
LAYOUTS = [((5, 7), 1), ((3, 150), 1), ((2, 9, 4), 1), ((3, 1100), 0)]
REDUCTIONS = {
    "sum": (nd.sum, np.sum),
    "mean": (nd.mean, np.mean),
    "nansum": (nd.nansum, np.nansum),
    "prod": (nd.prod, np.prod),
    "max": (nd.max, np.max),
    "norm": (nd.norm, np.linalg.norm),
    "std": (lambda x, axis: mx.np.std(x, axis, ddof=1), lambda x, axis: np.std(x, axis, ddof=1)),
    "cumsum": (nd.cumsum, np.cumsum),
    "argmax": (nd.argmax, np.argmax),
    "argmin": (nd.argmin, np.argmin),
    "softmax": (nd.softmax, special.softmax),
    "log_softmax": (nd.log_softmax, special.log_softmax),
}


def with_ties_and_nans(shape):
    values = RNG.integers(-8, 9, shape).astype("float32") / 4
    values.flat[RNG.integers(0, values.size, 3)] = np.nan
    return values


@pytest.mark.parametrize("name", REDUCTIONS)
def test_along_one_axis(name, in_both_tiers):
    function, reference = REDUCTIONS[name]
    for shape, axis in LAYOUTS:
        values = with_ties_and_nans(shape)
        plain, compiled = in_both_tiers(lambda x, axis=axis: function(x, axis=axis), values)
        assert_array_equal(plain, compiled)
        assert_allclose(compiled, reference(values.astype(float), axis=axis), 2e-6, 1e-7 * ("log" in name))


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min"])
def test_several_axes_and_their_complement(name):
    values = RNG.uniform(0.5, 1.5, (2, 3, 4))
    assert_allclose(getattr(nd, name)(values, axis=(0, 2)).asnumpy(), getattr(values, name)((0, 2)))
    found = getattr(nd, name)(values, axis=(0, 2), exclude=True, keepdims=True)
    assert_allclose(found.asnumpy(), getattr(values, name)(1, keepdims=True), strict=True)


def test_float16_is_summed_in_a_wider_type(in_both_tiers):
    for total in in_both_tiers(nd.sum, np.ones(5000, "float16")):
        assert total.tolist() == [5000]


@pytest.mark.parametrize("is_ascend", [False, True])
def test_order_is_stable_and_a_nan_is_largest(is_ascend, in_both_tiers):
    for shape, axis in LAYOUTS:
        values = with_ties_and_nans(shape)
        ranks = np.nan_to_num(values, nan=9)
        order = np.argsort(ranks if is_ascend else -ranks, axis, kind="stable")
        options = {"axis": axis, "is_ascend": is_ascend}
        assert_array_equal(nd.argsort(values, **options).asnumpy(), order)
        assert_array_equal(nd.sort(values, **options).asnumpy(), np.take_along_axis(values, order, axis))
        first = order.take([0, 1, 2], axis)
        for result in in_both_tiers(lambda x, o=options: nd.topk(x, k=3, **o), values):
            assert_array_equal(result, first)
        for result in in_both_tiers(lambda x, o=options: nd.topk(x, k=3, ret_typ="both", **o), values):
            assert_array_equal(result, [np.take_along_axis(values, first, axis), first])


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_of_masked_and_huge_scores_and_its_gradient(name, in_both_tiers):
    def with_gradient(scores, head):
        scores.attach_grad()
        with autograd.record():
            result = getattr(nd, name)(scores, temperature=2)
        result.backward(head)
        return [result, scores.grad]

    for shape in ((700, 5), (2, 5000)):
        scores, head = RNG.normal(0, 3, (2, *shape)).astype("float32")
        scores[0, 0], scores[1] = -np.inf, scores[1] + 1000
        probs = special.softmax(scores.astype(float) / 2, 1)
        weighted = head * probs if name == "softmax" else head
        expected = getattr(special, name)(scores.astype(float) / 2, 1)
        for result, gradient in in_both_tiers(with_gradient, scores, head):
            assert_allclose(result, expected, 3e-6, 1e-6 * (name == "log_softmax"))
            assert_allclose(gradient, (weighted - probs * weighted.sum(1, keepdims=True)) / 2, 1e-5, 1e-6)


@pytest.mark.parametrize(("dtype", "result"), [("float64", "float64"), ("float64", "float32"), ("float16", "float16")])
def test_softmax_in_other_dtypes(dtype, result, in_both_tiers):
    scores = with_ties_and_nans((40, 7)).astype(dtype)
    for probs in in_both_tiers(lambda x: nd.softmin(x, dtype=result), scores):
        assert probs.dtype == result
        assert_allclose(probs, special.softmax(-scores.astype(float), 1), 8 * np.finfo(result).eps)


@pytest.mark.parametrize("shape", [(2, 9000, 5), (3, 40, 700), (2, 3000, 1)])
def test_large_softmax_topk_and_argmax_of_columns_and_long_rows(in_both_tiers, shape):
    data = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    for result in in_both_tiers(lambda x: nd.log_softmax(x, axis=1), data):
        np.testing.assert_allclose(result, scipy.special.log_softmax(data.astype(float), 1), rtol=1e-5, atol=1e-6)
    for result in in_both_tiers(lambda x: nd.logsumexp(x, axis=1), data):
        np.testing.assert_allclose(result, scipy.special.logsumexp(data.astype(float), 1), rtol=1e-6)
    for result in in_both_tiers(lambda x: nd.topk(x, axis=1, k=3), data):
        np.testing.assert_array_equal(result, np.argsort(-data, 1, kind="stable")[:, :3])
    for result in in_both_tiers(lambda x: nd.argmax(x, axis=1), data):
        np.testing.assert_array_equal(result, data.argmax(1))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8", "int64"])
def test_topk_and_extremes_of_rows_of_any_length_and_dtype(in_both_tiers, dtype):
    rng = np.random.default_rng(0)
    for length in (15, 16, 31, 64, 97, 200, 1030):
        data = rng.integers(-100, 100, (4, length)).astype(dtype)
        if data.dtype.kind == "f":
            data[1, rng.integers(length)] = data[2, 0] = data[3, -1] = np.nan
        ranks = np.nan_to_num(data.astype(float), nan=999)
        for is_ascend in (False, True):
            for result in in_both_tiers(lambda x, a=is_ascend: nd.topk(x, k=5, is_ascend=a), data):
                assert_array_equal(result, np.argsort(ranks if is_ascend else -ranks, kind="stable")[:, :5])
        for result in in_both_tiers(lambda x: nd.max(x, axis=1), data):
            assert_array_equal(result, data.max(1))
