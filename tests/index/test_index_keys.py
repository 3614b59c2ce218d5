"""An index draw depends on its key, its row and its place alone: not on threads, the batch or the way it is cut."""

import numpy as np
import pytest
from index_reference import array, logits_of_every_kind, softmax

import mxsample as mx
from mxsample import nd

FORMS = [("data", {}), ("logits", {}), ("logits", {"top_p": 0.9}), ("data", {"replace": False})]


def sampler(name, options, draws):
    return lambda values, key: nd.random.categorical(**{name: values}, shape=draws, key=key, **options).asnumpy()


def shard(key, first_row):
    return array([*key.asnumpy(), first_row % 2**32, first_row >> 32], np.uint32)


@pytest.mark.parametrize(("name", "options"), FORMS, ids=str)
@pytest.mark.parametrize(
    ("shape", "draws"), [((70, 6), 1), ((70, 6), 3), ((9, 3, 40), 5), ((9, 700), 1), ((9, 700), 99)]
)
def test_keys_by_row_and_by_shard(name, options, shape, draws):
    values, key, draw = (
        np.random.default_rng(0).random(shape, np.float32),
        mx.random.key(5),
        sampler(name, options, draws),
    )
    keys, state = mx.random.split(key, shape[0]), mx.random.get_state()
    by_row = draw(values, keys)
    for row in (0, 1, shape[0] - 1):
        np.testing.assert_array_equal(by_row[row], draw(values[row], keys[row]))
    np.testing.assert_array_equal(by_row[3:8], draw(values[3:8], keys[3:8]))
    np.testing.assert_array_equal(draw(values, key)[3:], draw(values[3:], shard(key, 3)))
    far = draw(values, shard(key, 2**40))
    np.testing.assert_array_equal(far[1:], draw(values[1:], shard(key, 2**40 + 1)))
    assert (far != draw(values, key)).any()
    assert mx.random.get_state() == state


@pytest.mark.parametrize("options", [{}, {"temperature": 0.7}, {"top_k": 9}, {"top_p": 0.99, "min_p": 1e-4}], ids=str)
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("classes", [17, 100, 256])
def test_a_narrow_row_gets_the_same_bits_in_a_tile_as_alone(classes, replace, options):
    logits, keys = (
        logits_of_every_kind(classes, "float64")[[0, 1, 2, 3, 4, 5, 7, 8, 11]],
        mx.random.split(mx.random.key(1), 9),
    )
    for name, values in (("logits", logits), ("data", softmax(logits))):
        arguments = {"shape": 2 + 30 * replace, "get_prob": True, "replace": replace, **options}
        together = nd.random.categorical(**{name: values}, key=keys, **arguments)
        for row in range(9):
            alone = nd.random.categorical(**{name: values[row]}, key=keys[row], **arguments)
            assert [part.tolist() for part in alone] == [part[row].tolist() for part in together]


@pytest.mark.parametrize(("name", "options"), FORMS[:3], ids=str)
def test_the_draws_from_one_row_are_the_rows_of_the_result(name, options):
    values, key = np.random.default_rng(0).random(300, np.float32), mx.random.key(5)
    whole, keys = sampler(name, options, (1000, 3))(values, key), mx.random.split(key, 4)
    np.testing.assert_array_equal(whole[997:], sampler(name, options, (3, 3))(values, shard(key, 997)))
    by_row = sampler(name, options, (4, 3))(values, keys)
    np.testing.assert_array_equal(by_row[2], sampler(name, options, 3)(values, keys[2]))


def test_distinct_draws_from_one_row_need_one_key():
    for key in (mx.random.split(mx.random.key(0), 3), shard(mx.random.key(0), 1)):
        for p in (None, [1] * 50):
            with pytest.raises(mx.MXNetError, match="must be one key"):
                mx.np.random.choice(50, 3, replace=False, p=p, key=key)


@pytest.mark.parametrize(("name", "options"), FORMS, ids=str)
@pytest.mark.parametrize(
    ("shape", "draws"), [((20_001, 5), 2), ((301, 3000), 1), ((2, 1_500_000), 9), ((3, 50), 70_001)]
)
def test_threads_change_nothing(name, options, shape, draws):
    values, before = np.random.default_rng(0).random(shape, np.float32), mx.get_num_threads()
    draw, results = sampler(name, options, draws if options.get("replace", True) else min(draws, 50)), []
    try:
        for threads in (1, 5):
            mx.set_num_threads(threads)
            results.append(draw(values, mx.random.key(1)))
    finally:
        mx.set_num_threads(before)
    np.testing.assert_array_equal(*results)
