"""Bernoulli draws and Dropout."""

from fractions import Fraction

import numpy as np
import pytest
from discrete.support import FLOATS, array, gradients_of, philox_words, refused
from exact import assert_counts, assert_independent, assert_mean, assert_neighbours_independent
from scipy import special

import mxsample as mx
from mxsample import autograd, nd, npx, sym

NAN, INF = float("nan"), float("inf")


def coins(*arguments, **keywords):
    return npx.random.bernoulli(*arguments, **keywords).asnumpy()


def assert_share(drawn, p):
    ones = np.count_nonzero(drawn)
    assert ones == np.count_nonzero(drawn == 1)
    assert_counts([drawn.size - ones, ones], [1 - p, p])


@pytest.mark.parametrize("p", [0, 3e-6, 2.0**-16, 0.001, 0.3, 0.5, 1 - 3e-6, 1])
def test_the_law(p):
    assert_share(coins(p, size=10**7, dtype="uint8"), p)


@pytest.mark.parametrize("logit", [-INF, -1e30, -12.5, -1, 0, 0.2, 12.5, 800, INF])
def test_the_law_of_logits(logit):
    assert_share(coins(logit=logit, size=10**7, dtype="uint8"), special.expit(logit))


@pytest.mark.parametrize(("p", "wrong"), [(0.3, 0.301), (3e-6, 2.0**-16)])
def test_a_slightly_wrong_probability_fails(p, wrong):
    with pytest.raises(AssertionError, match="p-value"):
        assert_share(coins(wrong, size=10**7, dtype="uint8"), p)


def test_a_tiny_probability_is_not_rounded_up():
    p = mx.np.array(np.full(10**7, 1e-10, np.float32))
    assert sum(np.count_nonzero(coins(p, dtype="uint8")) for _ in range(15)) <= 2


def uniforms_of(key, count):
    """The first 80 bits of each draw's uniform, as integers."""
    first = philox_words(key, count, np.uint16)
    second, third = (philox_words(key, count, np.uint32, substream=1, attempt=attempt) for attempt in range(2))
    return [int(a) << 64 | int(b) << 32 | int(c) for a, b, c in zip(first, second, third, strict=True)]


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_comparison_is_exact_to_the_last_bit(dtype):
    """Each probability is the nearest to its draw's own uniform, so only all the digits can tell them apart."""
    key = mx.random.key(8)
    uniforms = [Fraction(u, 2**80) for u in uniforms_of(key, 3000)]
    p = np.array(list(map(float, uniforms))).astype(dtype)
    expected = [u < Fraction(float(chance)) for u, chance in zip(uniforms, p, strict=True)]
    assert 1000 < sum(expected) < 2000
    np.testing.assert_array_equal(coins(mx.np.array(p, dtype=dtype), key=key), expected)


@pytest.mark.parametrize("sign", [-1, 1])
def test_logits_are_compared_in_double_precision(sign):
    key = mx.random.key(8)
    u = np.array(uniforms_of(key, 3000), float) / 2**80
    is_below = np.arange(u.size) % 3 == 0
    logit = special.logit(u * np.where(is_below, 1 + 1e-12, 1 - 1e-12))
    drawn = coins(logit=mx.np.array(sign * logit, dtype="float64"), key=key)
    np.testing.assert_array_equal(drawn[u < 0.5], (is_below == (sign > 0))[u < 0.5])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", ["prob", "logit"])
def test_each_element_has_its_own_probability(name, dtype):
    given = (np.random.default_rng(0).random(10**6) * (1 if name == "prob" else 9) - (name == "logit") * 4).astype(
        dtype
    )
    p = given.astype(float) if name == "prob" else special.expit(given.astype(float))
    errors = coins(**{name: mx.np.array(given, dtype=dtype)}) - p
    for group in np.array_split(np.argsort(p), 5):
        assert_mean(errors[group], 0)


@pytest.mark.parametrize("shape", [(), (1,), (301,), (5, 1), (7, 1, 1), (7, 1, 301), (1, 5, 301), (7, 5, 1)])
def test_broadcast_probabilities_draw_what_copies_draw(shape):
    key, size, p = mx.random.key(0), (7, 5, 301), np.random.default_rng(0).random(shape)
    np.testing.assert_array_equal(coins(p, size=size, key=key), coins(np.broadcast_to(p, size), key=key))


def test_nd_appends_its_shape():
    key, p = mx.random.key(0), np.random.default_rng(0).random((4, 3))
    drawn = nd.random.bernoulli(array(p), 50, key=key).asnumpy()
    np.testing.assert_array_equal(drawn, coins(p[..., None], size=(4, 3, 50), key=key))


def test_neighbours_and_calls_are_independent():
    first, second = (coins(0.4, size=200_000) for _ in range(2))
    assert_neighbours_independent(first, (1, 2, 4, 8, 1024))
    assert_independent(first, second)


@pytest.mark.parametrize("dtype", ["uint8", "int32", "bool", "int64", *FLOATS])
def test_every_dtype_gets_the_same_draws(dtype):
    key = mx.random.key(0)
    drawn = coins(0.4, size=999, dtype=dtype, key=key)
    assert drawn.dtype == dtype
    np.testing.assert_array_equal(drawn, coins(0.4, size=999, key=key))


@pytest.mark.parametrize(
    ("name", "bad"),
    [("prob", 1.5), ("prob", NAN), ("prob", -1e-300), ("prob", 1 + 1e-15), ("prob", INF), ("logit", NAN)],
)
def test_bad_values_are_refused_and_change_nothing(name, bad):
    values, out = np.full((40, 9000), 0.5), mx.np.ones((2, 40, 9000))
    values[30, 7] = values[39, 0] = bad
    for given, where in [(bad, ""), (values, r"\[30, 7\]"), (values[:, 7:8], r"\[30, 0\]"), (values[30], r"\[7\]")]:
        with refused(f"_npi_bernoulli: {name}{where} is {bad}, but must be"):
            coins(**{name: given}, out=out)
        with refused(f"{name}{where} is {bad}"):
            coins(**{name: given}, size=(0, 40, 9000))
    assert (out.asnumpy() == 1).all()


def test_bad_calls_are_refused():
    for keywords in ({}, {"prob": 0.5, "logit": 0}):
        with refused("exactly one of prob and logit"):
            coins(**keywords)
    with refused("does not broadcast to size"):
        coins([0.5, 0.5], size=3)


def test_get_prob_and_its_gradient():
    key, p, head = mx.random.key(0), np.array([0, 1e-20, 0.3, 0.9, 1]), np.random.default_rng(0).random((5, 40))
    drawn = nd.random.bernoulli(array(p), 40, key=key).asnumpy() == 1
    rated, (gradient,) = gradients_of(lambda p: nd.random.bernoulli(p, 40, get_prob=True, key=key)[1], p, head=head)
    chances = np.where(drawn, p[:, None], 1 - p[:, None])
    np.testing.assert_allclose(rated, np.log(chances), rtol=1e-14, atol=1e-19)
    assert rated[1, 0] == -1e-20
    np.testing.assert_allclose(gradient, (head * np.where(drawn, 1, -1) / chances).sum(1))


def test_get_prob_of_logits_and_its_gradient():
    key, logit = mx.random.key(0), np.array([-INF, -60, -1, 0, 2, 60, INF])
    sign = 2 * coins(logit=logit, size=(40, 7), key=key) - 1
    rated, (gradient,) = gradients_of(
        lambda x: npx.random.bernoulli(None, x, (40, 7), get_prob=True, key=key)[1], logit
    )
    np.testing.assert_allclose(rated, special.log_expit(sign * logit), rtol=1e-14)
    np.testing.assert_allclose(gradient, (sign * special.expit(-sign * logit)).sum(0))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("name", ["prob", "logit"])
def test_get_prob_in_narrow_dtypes(name, dtype):
    given = np.array([1e-6, 0.01, 0.4, 0.999] if name == "prob" else [-80, -9, 0.3, 15], dtype)
    logit = special.logit(given.astype(float)) if name == "prob" else given.astype(float)
    drawn, rated = nd.random.bernoulli(**{name: array(given, dtype)}, shape=500, dtype="bool", get_prob=True)
    expected = special.log_expit(np.where(drawn.asnumpy(), 1, -1) * logit[:, None]).astype(dtype)
    assert rated.dtype == np.dtype(dtype)
    np.testing.assert_allclose(rated.asnumpy(), expected, rtol=4 * np.finfo(dtype).eps)


def test_draws_have_no_gradient():
    assert not gradients_of(nd.random.bernoulli, [0.3, 0.6])[1][0].any()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("p", [0, 0.1, 0.5, 0.99, 1])
def test_dropout_scales_what_it_keeps(p, dtype):
    data = (1 + np.random.default_rng(0).random((500, 400))).astype(dtype)
    result = nd.Dropout(array(data, dtype), p, "always").asnumpy()
    kept = result != 0
    assert result.dtype == dtype
    assert_share(kept, 1 - p)
    np.testing.assert_allclose(result[kept] * (1 - p), data[kept], rtol=3 * np.finfo(dtype).eps)


def test_dropout_is_active_only_in_training():
    data, state = nd.ones(100), mx.random.get_state()
    for scope in (autograd.pause(), autograd.record(train_mode=False)):
        with scope:
            assert (nd.Dropout(data).asnumpy() == 1).all()
    assert mx.random.get_state() == state
    with autograd.train_mode():
        assert set(nd.Dropout(data).asnumpy()) == set(npx.dropout(mx.np.ones(100)).asnumpy()) == {0, 2}
    executor = sym.Dropout(sym.var("x")).bind(mx.cpu(), {"x": data})
    assert [set(executor.forward(is_train)[0].asnumpy()) for is_train in (False, True)] == [{1}, {0, 2}]


@pytest.mark.parametrize("axes", [(), (0,), (1,), (-1, 0)])
def test_dropout_shares_its_mask_along_axes_and_with_its_gradient(axes):
    data, head = np.random.default_rng(0).random((2, 6, 40, 7))
    result, (gradient,) = gradients_of(lambda x: nd.Dropout(x, 0.25, axes=axes), data, head=head)
    kept = result != 0
    assert [bool((kept == kept.take([0], axis)).all()) for axis in range(3)] == [
        axis in axes or axis - 3 in axes for axis in range(3)
    ]
    np.testing.assert_allclose(result, kept * data / 0.75)
    np.testing.assert_allclose(gradient, kept * head / 0.75)


def test_dropout_in_place():
    data, key = nd.arange(5000), mx.random.key(0)
    expected = nd.Dropout(data, mode="always", key=key).asnumpy()
    np.testing.assert_array_equal(nd.Dropout(data, mode="always", key=key, out=data).asnumpy(), expected)


def test_dropout_refuses_bad_input():
    for p in (-0.1, 1.5, NAN):
        with refused(f"Dropout: p is {p}, but must be from 0 to 1"):
            nd.Dropout(nd.ones(3), p)
    with refused("axes"):
        nd.Dropout(nd.ones(3), axes=(1,))
    with pytest.raises(TypeError, match="data has dtype int32"):
        nd.Dropout(nd.ones(3, dtype="int32"))
