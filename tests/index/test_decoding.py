"""Logits, temperature and filters, against a float64 sort."""

import numpy as np
import pytest
from exact import assert_counts
from hypothesis import given
from hypothesis import strategies as st
from index_reference import (
    array,
    filtered_scores,
    inverse_cdf,
    log_probabilities,
    logits_of_every_kind,
    ordered_logits,
    softmax,
)
from tiers import never_compiled

import mxsample as mx
from mxsample import nd, sym

categorical, filter_probs = nd.random.categorical, nd.random.filter_probs
OPTIONS = [
    *[{}, {"temperature": 0.7}, {"temperature": 0}, {"temperature": 0, "top_p": 0.9}, {"top_k": 10**9}],
    *[{"top_k": k} for k in (1, 2, 7, 50, 700, 4000)],
    *[{"top_p": p, "temperature": 0.8} for p in (1e-9, 0.3, 0.5, 0.9, 0.999, 1)],
    *[{"min_p": p} for p in (0, 1e-4, 0.1, 1)],
    *[{"top_k": 40, "top_p": 0.8}, {"top_k": 40, "min_p": 0.2}, {"top_p": 0.95, "min_p": 0.01}],
    {"temperature": 1.5, "top_k": 300, "top_p": 0.97, "min_p": 0.003},
]


def assert_agrees_with_a_sort(name, values, options, draws=1):
    scores, key = filtered_scores(**{name: values}, **options), mx.random.key(values.shape[1])
    arguments = {name: array(values), **options}
    expected, rounding = softmax(scores), max(np.finfo(values.dtype).eps, 1e-11)
    probabilities = filter_probs(**arguments).asnumpy()
    assert not probabilities[scores == -np.inf].any()
    np.testing.assert_allclose(probabilities, expected, rtol=rounding, atol=2 * np.finfo(values.dtype).tiny)
    drawn = categorical(**arguments, shape=draws, key=key).asnumpy()
    np.testing.assert_array_equal(drawn, inverse_cdf(key, expected, draws))
    again, log_probability = categorical(**arguments, shape=draws, get_prob=True, key=key)
    np.testing.assert_array_equal(again.asnumpy(), drawn)
    expected = log_probabilities(scores, drawn[:, :5])
    np.testing.assert_allclose(log_probability.asnumpy()[:, :5], expected, rtol=rounding, atol=max(rounding / 8, 1e-11))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("classes", [1, 5, 65, 256, 257, 1000, 8191])
def test_logits_of_every_kind(classes, options):
    assert_agrees_with_a_sort("logits", logits_of_every_kind(classes), options)


@pytest.mark.parametrize("classes", [5, 1000])
def test_the_stand_in_of_a_first_call_draws_what_the_kernel_does(classes):
    logits = logits_of_every_kind(classes)
    rows, keys = np.arange(len(logits)), mx.random.split(mx.random.key(0), len(logits))
    own = {"temperature": rows % 3, "top_k": rows % 4 * 3, "top_p": 1 - rows / 20, "min_p": rows % 2 / 9}

    def draws():
        return [categorical(logits=logits, shape=3, key=keys, **options).asnumpy() for options in (*OPTIONS, own)]

    with never_compiled():
        first = draws()
        for bad in (np.nan, np.inf, -np.inf):
            with pytest.raises(ValueError, match=r"logits\[1"):
                categorical(logits=np.where(rows[:, None] == 1, bad, logits), top_p=0.5)
    np.testing.assert_array_equal(first, draws())


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_other_dtypes(options, dtype):
    for classes in (7, 50, 4500):
        assert_agrees_with_a_sort("logits", logits_of_every_kind(classes, dtype), {"min_p": 0, **options}, draws=3)


@pytest.mark.parametrize("options", OPTIONS[1:], ids=str)
@pytest.mark.parametrize("classes", [6, 3000])
@pytest.mark.parametrize("draws", [2, 400])
def test_weights_of_every_kind(draws, classes, options):
    assert_agrees_with_a_sort("data", 3 * softmax(logits_of_every_kind(classes)), options, draws)


@pytest.mark.parametrize("options", [{}, {"top_k": 50}, {"top_p": 0.9}])
def test_a_vocabulary(options):
    assert_agrees_with_a_sort("logits", logits_of_every_kind(50_257), {"temperature": 0.8, **options}, draws=2)


@pytest.mark.parametrize(
    "options",
    [{"top_p": 0.9}, {"top_p": 0.5}, {"top_k": 50}, {"top_k": 10_000}, {"top_k": 10_000, "top_p": 0.9}, {"min_p": 0.1}],
    ids=str,
)
def test_ordered_rows(options):
    logits = np.float32(list(ordered_logits(20_000).values()))
    assert_agrees_with_a_sort("logits", logits, options)
    assert_agrees_with_a_sort("data", softmax(logits), options)


@given(
    classes=st.integers(1, 700),
    levels=st.sampled_from([1, 3, 1000]),
    seed=st.integers(0, 1000),
    temperature=st.sampled_from([0, 1e-3, 0.5, 1, 30]),
    top_k=st.none() | st.integers(1, 800),
    top_p=st.none() | st.floats(1e-3, 1 - 1e-6),
    min_p=st.none() | st.floats(1e-9, 1),
)
def test_any_options(classes, levels, seed, **options):
    logits = (logits_of_every_kind(classes, "float16", seed).astype(np.float32) * levels).round() / levels
    assert_agrees_with_a_sort("logits", logits, options, draws=2)


@pytest.mark.parametrize(("rows", "classes"), [(3000, 2000), (40, 200_000), (2000, 7), (500, 64)])
def test_float32_shortcuts_never_change_a_draw(rows, classes):
    logits, key = np.random.default_rng(0).standard_normal((rows, classes), np.float32), mx.random.key(0)
    drawn = categorical(logits=array(logits), temperature=0.9, shape=4, key=key)
    np.testing.assert_array_equal(drawn.asnumpy(), inverse_cdf(key, softmax(logits.astype(np.float64) / 0.9), 4))


@pytest.mark.parametrize("offset", [-1e-10, 1e-10])
def test_top_p_is_exact_beside_a_cumulative_sum(offset):
    logits = 2 * np.random.default_rng(0).standard_normal((30, 5000), np.float32)
    ranks = np.arange(30) * 50
    top_p = np.sort(softmax(logits.astype(np.float64)))[:, ::-1].cumsum(1)[np.arange(30), ranks] + offset
    kept = (filter_probs(logits=array(logits), top_p=top_p).asnumpy() > 0).sum(1)
    np.testing.assert_array_equal(kept, ranks + 1 + (offset > 0))


@pytest.mark.parametrize(
    ("weights", "options", "kept"),
    [
        ([1, 2, 2, 2, 1], {"top_k": 2}, [1, 2]),
        ([1, 2, 2, 2, 1], {"temperature": 0}, [1]),
        ([1] * 10, {"top_p": 0.3}, [0, 1, 2]),
        ([1] * 1000, {"top_p": 0.7}, list(range(700))),
        ([1, 4, 2, 2], {"min_p": 0.5}, [1, 2, 3]),
        ([4, 3, 2, 1], {"top_k": 3, "top_p": 0.75}, [0, 1]),
        ([5, 3, 2], {"top_p": 0.6, "min_p": 0.5}, [0, 1]),
        ([1, 0, 1], {"top_k": 3}, [0, 2]),
    ],
)
def test_ties_go_to_the_lower_index_and_filters_apply_in_order(weights, options, kept):
    assert filter_probs(nd.array(weights), **options).asnumpy().nonzero()[0].tolist() == kept


@pytest.mark.parametrize("options", [{"temperature": 2}, {"top_k": 20}, {"top_p": 0.8}, {"min_p": 0.05}], ids=str)
def test_draws_follow_the_filtered_law(options):
    logits = logits_of_every_kind(300)[3:4]
    law = softmax(filtered_scores(logits, **options))
    for drawn in (
        categorical(logits=array(logits), shape=400_000, **options),
        categorical(logits=array(logits.repeat(20_000, 0)), **options),
    ):
        assert_counts(np.bincount(drawn.asnumpy().ravel(), minlength=300), law)


@pytest.mark.parametrize("classes", [30, 900])
def test_each_row_has_its_own_options(classes):
    rng, logits = np.random.default_rng(0), logits_of_every_kind(classes).repeat(3, 0)
    options = {
        "temperature": rng.choice([0, 0.5, 1, 2], 36).astype(np.float32),
        "top_k": rng.choice([1, 5, 200, 10**6], 36),
        "top_p": rng.choice([0.5, 0.9, 1], 36),
        "min_p": rng.choice([0, 0.125], 36).astype(np.float16),
    }
    assert_agrees_with_a_sort("logits", logits, options, draws=3)
    assert_agrees_with_a_sort("logits", logits, {"temperature": options["temperature"].tolist()})
    assert_agrees_with_a_sort("logits", logits, {"top_p": options["top_p"][:, None]})


def test_options_broadcast_over_the_batch():
    logits = nd.array(np.arange(24).reshape(2, 3, 4))
    for top_k, expected in [([1, 2, 3], [[1, 2, 3]] * 2), ([[1], [4]], [[1] * 3, [4] * 3]), ([2], [[2] * 3] * 2)]:
        assert (filter_probs(logits=logits, top_k=top_k).asnumpy() > 0).sum(-1).tolist() == expected
    with pytest.raises(mx.MXNetError, match=r"top_k has shape \(2,\), but must have one value for each row"):
        filter_probs(logits=logits, top_k=[1, 2])


@pytest.mark.parametrize("padding", [0, 1000])
@pytest.mark.parametrize(
    ("logits", "temperature", "law"),
    [
        (np.float32([3e38, -3e38, 3e38]), 1, [1, 0, 1]),
        (np.float32([-3e38, -3e38, -np.inf]), 1, [1, 1, 0]),
        (np.float32([3e38, -3e38, 0]), 3e38, np.exp([1, -1, 0])),
        (np.float32([1, 2, 2]), 1e-320, [0, 1, 1]),
        (np.float32([1, 200, -np.inf]), 1e300, [1, 1, 0]),
        (np.float16([65504, 65472, -65504]), 32, np.exp([0, -1, -np.inf])),
        (np.float64([1e308, -1e308, 1e308]), 0.5, [1, 0, 1]),
        (np.int64([1, 2, 3]), 1, np.exp([1, 2, 3])),
    ],
)
def test_any_magnitude(logits, temperature, law, padding):
    logits = np.pad(logits, (0, padding), constant_values=-np.inf if logits.dtype.kind == "f" else -1000)
    drawn = categorical(logits=np.tile(logits, (2000, 1)), temperature=temperature).asnumpy()
    assert_counts(np.bincount(drawn, minlength=3), law)


@pytest.mark.parametrize("function", [categorical, filter_probs])
@pytest.mark.parametrize("options", [{}, {"top_k": 2}, {"temperature": 0}], ids=str)
@pytest.mark.parametrize("classes", [3, 300])
def test_bad_rows_are_refused(function, options, classes):
    for place, value, message in [
        ((7, classes - 1), np.nan, rf"logits\[7, {classes - 1}\] is nan"),
        ((7, 0), np.inf, r"logits\[7, 0\] is inf"),
        (7, -np.inf, r"logits\[7, :\] is all -inf"),
    ]:
        logits = np.zeros((40, classes), np.float32)
        logits[place] = value
        with pytest.raises(ValueError, match=message):
            function(logits=array(logits), **options)
    with pytest.raises(ValueError, match=r"data\[1\] is -1"):
        function(nd.array([1, -1] * classes), **options)
    with pytest.raises(ValueError, match="data sums to 0"):
        function(nd.zeros(classes), **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", [-1, np.inf, np.nan]),
        ("top_k", [-2, 2.5, np.inf, np.nan]),
        ("top_p", [0, -0.5, 1.5, np.nan]),
        ("min_p", [-0.5, 1.5, np.nan]),
    ],
)
def test_bad_options_are_refused(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"{name} is {value}"):
            categorical(logits=nd.ones((2, 3)), **{name: value})
        with pytest.raises(mx.MXNetError, match=f"{name} is {value}"):
            sym.random.categorical(logits=sym.var("x"), **{name: value})
        with pytest.raises(mx.MXNetError, match=rf"{name}\[1\] is {value}"):
            categorical(logits=nd.ones((2, 3)), **{name: nd.array([1, value])})


def test_exactly_one_of_data_and_logits():
    for function in (categorical, filter_probs, nd.random.multinomial):
        for arguments in ({}, {"data": nd.ones(2), "logits": nd.ones(2)}):
            with pytest.raises(mx.MXNetError, match="exactly one of data and logits"):
                function(**arguments)


@pytest.mark.parametrize("name", ["data", "logits"])
def test_an_argument_that_is_no_array_is_refused_by_its_own_name(name):
    for function in (categorical, filter_probs, nd.random.multinomial, mx.npx.random.categorical):
        for value in ("data", [[1, 2], [3]]):
            with pytest.raises(TypeError, match=f": {name} must be an array of numbers"):
                function(**{name: value}, top_k=1)
    with pytest.raises(TypeError, match=f": {name} is of type list"):
        sym.random.categorical(**{name: [1, 2]}, top_k=1)


def test_empty_results():
    assert categorical(logits=np.ones((0, 4)), top_k=2, shape=3, get_prob=True)[1].shape == (0, 3)
    assert categorical(logits=nd.ones((2, 4)), replace=False, shape=0, get_prob=True)[1].shape == (2, 0)
    assert filter_probs(logits=np.ones((0, 4), np.float32), top_p=0.5).shape == (0, 4)
    with pytest.raises(mx.MXNetError, match="is nan"):
        categorical(logits=nd.array([np.nan]), shape=0)


def test_a_saved_graph_decodes_as_eager_calls_do():
    inputs = {"x": array(logits_of_every_kind(500)), "p": nd.full(12, 0.9), "key": mx.random.key(2)}
    graph = sym.random.multinomial(
        logits=sym.var("x"), temperature=0.7, top_p=sym.var("p"), shape=4, key=sym.var("key")
    )
    eager = categorical(
        logits=inputs["x"], temperature=0.7, top_p=inputs["p"], shape=4, get_prob=True, key=inputs["key"]
    )
    for ours, theirs in zip(sym.load_json(graph.tojson()).eval(**inputs), eager, strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), theirs.asnumpy())
    assert isinstance(mx.npx.random.categorical(logits=mx.np.ones((2, 3)), top_k=2), mx.np.ndarray)


@pytest.mark.parametrize("top_p", [1 - 1e-5, 1 - 2e-7, 1 - 1e-9])
def test_top_p_is_exact_in_a_long_thin_tail(top_p):
    logits = np.float32(np.random.default_rng(0).standard_t(2, (3000, 600)))
    kept = filter_probs(logits=array(logits), top_p=top_p).asnumpy() > 0
    np.testing.assert_array_equal(kept.sum(1), (filtered_scores(logits, top_p=top_p) > -np.inf).sum(1))
