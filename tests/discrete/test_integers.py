"""Uniform integers."""

import numpy as np
import pytest
from discrete.support import INTEGERS, array, philox_words, refused
from exact import assert_counts, assert_independent, assert_neighbours_independent, assert_uniform
from hypothesis import given
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd

# A 32-bit word gives two integers up to a span of 8192, and one up to 2**32. Just above a power of two, and at three
# quarters of one, the most words are rejected.
SPANS = [
    2,
    3,
    1000,
    8000,
    8192,
    8193,
    10**6,
    2**31 + 1,
    3 * 2**30,
    2**32,
    2**32 + 1,
    10**15,
    3 * 2**61,
    2**63 + 1,
    2**64,
]


def integers(low, high, shape=None, dtype="int64", **keywords):
    return nd.random.randint(low, high, shape, dtype, **keywords).asnumpy()


def assert_unbiased(drawn, span):
    """A bias from scaling shows in the last digits, and one from a remainder in the first."""
    assert int(drawn.max()) < span
    if span <= 10_000:
        return assert_counts(np.bincount(drawn.astype(int), minlength=span), np.ones(span))
    assert_uniform((drawn + np.random.default_rng(0).random(drawn.size)) / float(span))
    digits = [(span - digit + 59) // 60 for digit in range(60)]
    return assert_counts(np.bincount((drawn % 60).astype(int), minlength=60), np.array(digits, float))


@pytest.mark.parametrize("span", SPANS)
def test_the_law(span):
    assert_unbiased(integers(0, span, 500_000, "uint64"), span)


@pytest.mark.parametrize("reduce", [lambda word, span: word % span, lambda word, span: word * span >> np.uint64(32)])
def test_samplers_that_reject_nothing_fail(reduce):
    with pytest.raises(AssertionError, match="p-value"):
        assert_unbiased(reduce(integers(0, 2**32, 500_000, "uint64"), np.uint64(3 * 2**30)), 3 * 2**30)


@pytest.mark.parametrize("span", SPANS)
def test_draws_are_lemires_on_the_stream(span):
    key, count = mx.random.key(span), 2500

    def lemire(bits, bound):
        products = np.array([philox_words(key, count, f"uint{bits}", attempt=i) for i in range(30)], object) * bound
        return products[(products % 2**bits >= 2**bits % bound).argmax(0), np.arange(count)] >> bits

    if span <= 8192:
        expected = [digit for pair in lemire(32, span**2) for digit in divmod(pair, span)]
    else:
        expected = lemire(64 if span > 2**32 else 32, span).tolist()
    for length in (1, 7, count):
        assert integers(0, span, length, "uint64", key=key).tolist() == expected[:length]
    if span < 2**63:
        assert integers([0] * count, span, key=key).tolist() == lemire(64, span).tolist()


@pytest.mark.parametrize("span", [6, 8000, 10**6, 2**40])
def test_neighbours_and_calls_are_independent(span):
    first, second = (integers(0, span, 200_000) for _ in range(2))
    assert_neighbours_independent(first, (1, 2, 8))
    assert_neighbours_independent(first % 6, (1,))
    assert_independent(first, second)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_whole_range_of_every_dtype(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    drawn = integers(least, most + 1, 200_000, dtype)
    assert drawn.dtype == dtype
    assert_unbiased(drawn.astype(np.uint64) - np.uint64(least % 2**64), most + 1 - least)
    assert_unbiased(integers(0, 100, 200_000, dtype), 100)
    assert set(integers(most - 1, most + 1, 99, dtype).tolist()) == {most - 1, most}
    for low, high, name in [(least - 1, 1, "low"), (0, most + 2, "high")]:
        with refused(f"{name} is .* for dtype {dtype}"):
            integers(low, high, 3, dtype)


def test_bool():
    assert set(integers(0, 2, 99, "bool").tolist()) == {False, True}


@given(st.integers(-(2**63), 2**63 - 2), st.integers(-(2**63), 2**63 - 2))
def test_any_range_of_numbers_or_arrays(first, second):
    low, high = min(first, second), max(first, second) + 1
    for drawn in (integers(low, high, 50), integers([low], high, 50), integers(low, [high], 50)):
        assert low <= drawn.min() and drawn.max() < high


def test_each_element_has_its_own_range():
    spans = np.array(SPANS[:-2])
    chosen = np.random.default_rng(0).integers(len(spans), size=10**6)
    drawn = mx.np.random.randint(-7, spans[chosen] - 7).asnumpy() + 7
    for index, span in enumerate(spans.tolist()):
        assert_unbiased(drawn[chosen == index], span)
    assert_neighbours_independent(integers([0], 6, 100_000))


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32", "float64"])
def test_bounds_broadcast_and_have_any_dtype(dtype):
    key, low, high = mx.random.key(0), np.arange(3)[:, None, None], 3 + np.arange(70)
    drawn = mx.np.random.randint(array(low, dtype), array(high, dtype), (3, 5, 70), "int16", key=key).asnumpy()
    copies = (np.broadcast_to(bound, drawn.shape) for bound in (low, high))
    np.testing.assert_array_equal(drawn, mx.np.random.randint(*copies, key=key).asnumpy())
    assert drawn.dtype == np.int16 and (low <= drawn).all() and (drawn < high).all()


@pytest.mark.parametrize(
    ("low", "high", "message"),
    [
        (5, 5, "high is 5, but must be greater than low"),
        (6, 5, "high is 5, but must be greater than low"),
        (0.5, 5, "low is 0.5, but must be a whole number"),
        (0, float("nan"), "high is nan"),
        (0, float("inf"), "high is inf"),
        (0, 10**400, "high is 1000"),
        ([0, 7, 9], 7, r"high is 7 at \[1\], but must be greater than low"),
        ([0, 1.5], 7, r"low\[1\] is 1.5, but must be a whole number"),
        (0, [3, float("nan")], r"high\[1\] is nan"),
        (0, [3, 2**31 + 1], r"high\[1\] is 2147483649.*for dtype int32"),
        (-(2**31) - 1, [3, 4], "low is -2147483649.*for dtype int32"),
    ],
)
@pytest.mark.parametrize("size", [4, 0])
def test_bad_ranges_are_refused_and_change_nothing(low, high, message, size):
    out = nd.ones((*np.broadcast_shapes(np.shape(low), np.shape(high)), size), dtype="int32")
    with refused(f"_random_randint: {message}"):
        nd.random.randint(low, high, size, out=out)
    assert (out.asnumpy() == 1).all()


def test_bounds_beyond_an_int64_are_refused_in_arrays():
    for high in (array([2**63], "uint64"), array([2.0**63])):
        with refused(r"high\[0\] is"):
            integers(0, high, 2, "uint64")
    with refused("dtype is 'float32'"):
        integers(0, 5, 2, "float32")


def test_get_prob():
    _, rated = nd.random.randint(0, 2**64, 3, "uint64", get_prob=True)
    np.testing.assert_allclose(rated.asnumpy(), [-64 * np.log(2)] * 3, rtol=1e-6)
    _, rated = nd.random.randint([-(2**62), 2**62 - 5], 2**62, 3, "int64", get_prob=True)
    np.testing.assert_allclose(rated.asnumpy(), -np.log([[2.0**63] * 3, [5] * 3]), rtol=1e-6)
