import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mxsample as mx
from mxsample.random import fold_in, key, split


def as_integers(keys):
    return keys.asnumpy().view(np.uint64).ravel()


def test_a_key_is_an_array_of_two_words():
    made = key(7)
    assert isinstance(made, mx.nd.NDArray)
    assert (made.shape, made.dtype) == ((2,), np.uint32)
    assert (split(made).shape, split(made, 0).shape, split(split(made, 3), 5).shape) == ((2, 2), (0, 2), (3, 5, 2))


def test_seeds_of_any_size_and_sign_give_different_keys():
    seeds = [0, 1, -1, 2**32, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 2**64 - 1, 2**64, -(2**64), 10**50]
    assert len({as_integers(key(seed))[0] for seed in seeds}) == len(seeds)


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=6))
def test_a_batch_of_integers_gives_what_each_gives_alone(numbers):
    for batch in (numbers, np.array(numbers), mx.nd.array(numbers, dtype="int64")):
        assert as_integers(key(batch)).tolist() == [as_integers(key(number))[0] for number in numbers]
        assert as_integers(fold_in(key(1), batch)).tolist() == [as_integers(fold_in(key(1), n))[0] for n in numbers]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint64", "float32", "float64"])
def test_an_integer_means_the_same_in_every_dtype(dtype):
    assert as_integers(key(np.array([200], dtype))) == as_integers(key(200)) == as_integers(key(np.int16(200)))


def test_unsigned_seeds_keep_their_top_bit():
    assert as_integers(key(np.array([2**64 - 1], np.uint64))) == as_integers(key(2**64 - 1))


def test_keys_and_integers_broadcast():
    keys = split(key(0), 3)
    folded = fold_in(keys.reshape(3, 1, 2), [4, 5]).asnumpy()
    for row, column in np.ndindex(3, 2):
        np.testing.assert_array_equal(folded[row, column], fold_in(keys[row], 4 + column).asnumpy())


def test_a_child_does_not_depend_on_the_number_of_children():
    np.testing.assert_array_equal(split(key(3), 100_000)[:10].asnumpy(), split(key(3), 10).asnumpy())
    np.testing.assert_array_equal(split(split(key(3), 4), 6)[2].asnumpy(), split(split(key(3), 4)[2], 6).asnumpy())


def test_splitting_folding_and_drawing_never_meet():
    parent, count = key(5), 50_000
    drawn = mx.random.randint(0, 2**32, (count, 2), dtype="uint32", key=parent)
    families = [parent, split(parent, count), fold_in(parent, np.arange(count)), key(np.arange(6, count)), drawn]
    everything = np.concatenate([as_integers(family) for family in families])
    assert len(np.unique(everything)) == len(everything)


@pytest.mark.parametrize(
    "family",
    [lambda n: key(np.arange(n)), lambda n: split(key(0), n), lambda n: fold_in(key(0), np.arange(n))],
    ids=["seeds", "split", "fold_in"],
)
def test_neighbouring_keys_draw_independently(family):
    digits = mx.random.randint(0, 16, 100_000, key=family(100_000)).asnumpy()
    assert stats.chisquare(np.bincount(16 * digits[::2] + digits[1::2], minlength=256)).pvalue > 1e-4


def test_deriving_keys_leaves_the_generator_alone():
    before = mx.random.get_state()
    fold_in(split(key(1)), 3)
    assert mx.random.get_state() == before


def test_a_saved_graph_derives_keys_from_its_input():
    first = mx.sym.random.fold_in(mx.sym.var("key"), mx.sym.var("step"))
    net = mx.sym.load_json(mx.sym.random.randint(0, 1000, (4, 3), key=mx.sym.random.split(first, 4)).tojson())
    (drawn,) = net.eval(key=key(9), step=mx.nd.array(np.array(12), dtype="int64").reshape(()))
    expected = mx.random.randint(0, 1000, (4, 3), key=split(fold_in(key(9), 12), 4))
    np.testing.assert_array_equal(drawn.asnumpy(), expected.asnumpy())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: key(1.5), "seed is 1.5, but must be an integer"),
        (lambda: key("one"), "must be an integer"),
        (lambda: key(None), "seed is required"),
        (lambda: key([1, np.nan]), r"seed\[1\] is nan"),
        (lambda: key([2.0**63]), r"seed\[0\]"),
        (lambda: split(key(0), -1), "n is -1"),
        (lambda: split(7), "mx.random.key"),
        (lambda: split(mx.nd.zeros(2)), "must be uint32"),
        (lambda: split(mx.nd.zeros(3, dtype="uint32")), "last axis must have length 2"),
        (lambda: fold_in(split(key(0), 3), [1, 2]), "broadcast"),
        (lambda: mx.random.randint(0, 9, 4, key=7), "mx.random.key"),
        (lambda: mx.random.randint(0, 9, 4, key=split(key(0), 3)), "one for each row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_a_list_may_hold_any_64_bit_seeds():
    seeds = [2**63 + 1, 5, 2**64 - 1]
    assert mx.random.key(seeds).tolist() == [mx.random.key(seed).tolist() for seed in seeds]
