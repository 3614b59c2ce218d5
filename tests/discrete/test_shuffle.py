"""Shuffles and permutations."""

import math

import numpy as np
import pytest
from discrete.support import FLOATS, INTEGERS, array, philox_words, refused
from exact import assert_counts, assert_independent, assert_mean

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.caches import clear_all
from mxsample.ops.random.permutation import shuffle
from mxsample.ops.random.permutation.shuffle import LONGEST_WITHOUT_BUCKETS


def permutation(length, **keywords):
    return mx.np.random.permutation(length, **keywords).asnumpy()


def assert_every_order_is_alike(orders):
    length = len(orders[0])
    assert (np.sort(orders) == np.arange(length)).all()
    seen = np.unique(np.dot(orders, length ** np.arange(length)), return_counts=True)[1]
    assert_counts(np.pad(seen, (0, math.factorial(length) - len(seen))), np.ones(math.factorial(length)))


@pytest.mark.parametrize("length", [2, 3, 4, 6])
def test_every_order_is_equally_likely(length):
    data = nd.arange(length)
    assert_every_order_is_alike([nd.random.shuffle(data).asnumpy() for _ in range(20_000)])


def test_every_order_is_equally_likely_through_buckets(monkeypatch):
    monkeypatch.setattr(shuffle, "LONGEST_WITHOUT_BUCKETS", 0)
    monkeypatch.setattr(shuffle, "BUCKET_BITS", 1)
    key, data = mx.random.key(0), nd.arange(5)
    clear_all()
    try:
        assert_every_order_is_alike([nd.random.shuffle(data).asnumpy() for _ in range(5000)])
        dealt = permutation(8, key=key)
    finally:
        monkeypatch.undo()
        clear_all()
    assert (dealt != permutation(8, key=key)).any()


def test_a_shuffle_is_fisher_yates_with_unbiased_partners():
    length, retries = LONGEST_WITHOUT_BUCKETS, 0
    bounds = np.arange(1, length + 1, dtype=np.uint64)
    for key in mx.random.split(mx.random.key(0), 4):
        first, second = (philox_words(key, length, np.uint32, attempt=attempt) * bounds for attempt in range(2))
        is_rejected = first % 2**32 < 2**32 % bounds
        retries += is_rejected.sum()
        order = list(range(length))
        for place, partner in enumerate((np.where(is_rejected, second, first) >> 32).tolist()):
            order[place], order[partner] = order[partner], order[place]
        np.testing.assert_array_equal(permutation(length, key=key), order)
    assert retries


@pytest.mark.parametrize("shape", [(700, 1), (333, 7), (3, 2500)])
def test_rows_are_shuffled_with_the_words_of_their_places(shape):
    key, rows = mx.random.key(0), np.arange(math.prod(shape)).reshape(shape)
    found = nd._internal._shuffle_rows(array(rows), key=key).asnumpy()
    products = philox_words(key, rows.size, np.uint32).reshape(shape) * np.arange(1, shape[1] + 1, dtype=np.uint64)
    for row, partners in zip(rows, products >> 32, strict=True):
        for place, partner in enumerate(partners):
            row[place], row[partner] = row[partner], row[place]
    np.testing.assert_array_equal(found, rows)


def test_swapping_with_any_place_fails():
    rng, orders = np.random.default_rng(0), [list(range(4)) for _ in range(20_000)]
    for order in orders:
        for place, partner in enumerate(rng.integers(4, size=4)):
            order[place], order[partner] = order[partner], order[place]
    with pytest.raises(AssertionError, match="p-value"):
        assert_every_order_is_alike(orders)


@pytest.mark.parametrize("length", [30_000, LONGEST_WITHOUT_BUCKETS, LONGEST_WITHOUT_BUCKETS + 1, 10**6 + 3, 2**23 + 1])
def test_a_long_permutation_keeps_no_trace_of_the_old_order(length):
    order = permutation(length)
    assert (np.bincount(order) == 1).all() and len(order) == length
    some = np.arange(0, length - 1, max(length // 100_000, 2))
    assert_independent(some, order[some])
    assert_independent(order[some], order[some + 1])
    assert_independent(order[some], permutation(length)[some])
    assert_independent(order[some] % 16, some // 2 % 16)
    assert_mean(np.diff(order) > 0, 0.5, deviation=12**-0.5)
    assert np.count_nonzero(order == np.arange(length)) < 10 > np.count_nonzero(np.diff(order) == 1)


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, "bool"])
@pytest.mark.parametrize("shape", [(1000,), (50, 1), (77, 3), (9, 4, 50)])
def test_any_array_moves_as_the_integers_do(shape, dtype):
    key, data = mx.random.key(0), np.random.default_rng(0).integers(0, 100, shape).astype(dtype)
    given = array(data, dtype)
    shuffled = nd.random.shuffle(given, key=key).asnumpy()
    np.testing.assert_array_equal(shuffled, data[permutation(shape[0], key=key)], strict=True)
    np.testing.assert_array_equal(given.asnumpy(), data)


@pytest.mark.parametrize("shape", [(600,), (600, 5), (200_001,), (200_001, 2), (200_001, 3)])
def test_in_place(shape):
    key, data = mx.random.key(0), np.random.default_rng(0).random(shape, np.float32)
    given = mx.np.array(data)
    assert mx.np.random.shuffle(given, key=key) is None
    np.testing.assert_array_equal(given.asnumpy(), data[permutation(shape[0], key=key)])


def test_a_view_is_shuffled_within_its_array():
    key, given = mx.random.key(0), mx.np.arange(20)
    mx.np.random.shuffle(given[5:], key=key)
    assert given.asnumpy().tolist() == [*range(5), *(5 + permutation(15, key=key))]


def test_lists_and_numpy_arrays_in_place():
    key, words, rows = mx.random.key(0), list("abcdefghij"), np.arange(20).reshape(10, 2)
    mx.np.random.shuffle(words, key=key)
    mx.np.random.shuffle(rows, key=key)
    order = permutation(10, key=key).tolist()
    assert ["abcdefghij".index(word) for word in words] == order == (rows[:, 1] // 2).tolist()


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1,), (1, 4)])
def test_nothing_to_shuffle(shape):
    np.testing.assert_array_equal(nd.random.shuffle(nd.ones(shape)).asnumpy(), np.ones(shape, np.float32), strict=True)
    assert sorted(permutation(shape[0])) == list(range(shape[0]))


def test_refusals():
    with refused("data has no axes"):
        mx.np.random.shuffle(mx.np.array(3))
    with refused("length is -1"):
        permutation(-1)
    with pytest.raises(TypeError, match="must be a list or a writable array"):
        mx.np.random.shuffle((1, 2))
    data = nd.arange(4)
    data.attach_grad()
    with autograd.record():
        shuffled = nd.random.shuffle(data)
    with pytest.raises(mx.MXNetError, match=r"_shuffle.*gradient"):
        shuffled.backward()
