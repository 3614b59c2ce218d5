"""Ordered draws without replacement, and `np.random.choice`."""

import numpy as np
import pytest
from discrete.support import philox_words
from exact import assert_counts
from index_reference import (
    array,
    count_orders,
    filtered_scores,
    log_probabilities,
    logits_of_every_kind,
    ordered_logits,
    race,
    softmax,
)
from tiers import never_compiled

import mxsample as mx
from mxsample import autograd, nd, sym

categorical, choice = nd.random.categorical, mx.np.random.choice


@pytest.mark.parametrize("draws", [1, 3, 5])
def test_every_order_has_its_probability(draws):
    weights = np.float32([1, 0, 2, 3, 0.25, 3])
    drawn = categorical(np.tile(weights, (60_000, 1)), shape=draws, replace=False).asnumpy()
    assert_counts(*count_orders(drawn, weights))


def test_pairs_from_a_wide_row_have_their_probability():
    weights = np.exp(2 * np.random.default_rng(0).standard_normal(260)).astype(np.float32)
    drawn = categorical(np.tile(weights, (40_000, 1)), shape=2, replace=False).asnumpy()
    assert_counts(*count_orders(drawn, weights))


def test_classes_far_below_the_rest_are_still_drawn_fairly():
    logits = np.tile(np.float32([-1e30, 0, -1e30, -2000, -1e30]), (6000, 1))
    drawn, log_probability = categorical(logits=logits, shape=5, replace=False, get_prob=True)
    assert (drawn.asnumpy()[:, :2] == [1, 3]).all()
    assert_counts(*count_orders(drawn.asnumpy()[:, 2:], [1, 0, 1, 0, 1]))
    np.testing.assert_allclose(log_probability.asnumpy()[0], -np.log([1, 1, 3, 2, 1]), rtol=1e-6)


@pytest.mark.parametrize("classes", [40, 1000])
def test_the_stand_in_of_a_first_call_draws_what_the_kernel_does(classes):
    logits = np.delete(logits_of_every_kind(classes), [6, 10], 0)  # These rows may have just one class.
    weights, keys = np.exp(logits.clip(-50)), mx.random.split(mx.random.key(0), len(logits))
    weights[:, ::3] = 0
    calls = [
        {"logits": logits, "shape": classes},
        {"logits": logits, "shape": 7, "temperature": 0.6, "top_k": 20},
        {"logits": logits, "shape": 3, "temperature": 9, "top_p": 0.8, "min_p": 0.1},
        {"data": weights, "shape": (2, 9), "temperature": 1.5},
        {"data": weights, "shape": 1, "temperature": 0},
    ]
    refusals = [{"data": -weights}, {"data": 0 * weights}, {"data": weights}, {"logits": logits, "top_k": 3}]

    def outcomes():
        results = [categorical(**call, replace=False, key=keys).asnumpy().tolist() for call in calls]
        for call in refusals:
            with pytest.raises(ValueError, match=r"data|logits") as refusal:
                categorical(**call, shape=classes, replace=False)
            results.append(str(refusal.value))
        return results

    with never_compiled():
        first = outcomes()
    assert first == outcomes()


def assert_wins_the_race(name, values, draws, **options):
    scores, key = filtered_scores(**{name: values}, **options), mx.random.key(draws)
    enough = (scores > -np.inf).sum(1) >= draws
    scores, arguments = scores[enough], {name: array(values[enough]), "shape": draws, "replace": False, **options}
    drawn, log_probability = (part.asnumpy() for part in categorical(**arguments, get_prob=True, key=key))
    np.testing.assert_array_equal(drawn, race(key, scores, draws))
    np.testing.assert_array_equal(categorical(**arguments, key=key).asnumpy(), drawn)
    rounding = max(np.finfo(values.dtype).eps, 1e-12)
    expected = log_probabilities(scores, drawn[:, :70], replace=False)
    np.testing.assert_allclose(log_probability[:, :70], expected, rtol=rounding, atol=rounding)


@pytest.mark.parametrize(
    ("classes", "draws"),
    [
        (1, 1),
        (7, 3),
        (64, 64),
        (65, 20),
        (256, 256),
        (257, 1),
        (1000, 30),
        (1000, 251),
        (1025, 1025),
        (20_000, 5),
        (20_000, 17_000),
    ],
)
def test_draws_are_the_winners_of_a_race_of_all_classes(classes, draws):
    logits = logits_of_every_kind(classes)
    assert_wins_the_race("logits", logits, draws, temperature=0.8)
    assert_wins_the_race("data", softmax(logits), draws)
    assert_wins_the_race("data", softmax(logits), draws, temperature=2.0)


@pytest.mark.parametrize("draws", [10, 2000, 6000])
def test_ordered_rows(draws):
    assert_wins_the_race("logits", np.float32(list(ordered_logits(6000).values())), draws)


def test_log_probabilities_and_gradient_of_many_far_apart_logits():
    values = np.arange(400_000.0)
    logits = array(values)
    logits.attach_grad()
    with autograd.record():
        drawn, log_probability = categorical(logits=logits, shape=130_000, replace=False, get_prob=True)
    log_probability.backward()
    drawn = drawn.asnumpy()
    left = np.logaddexp.reduce(np.delete(values, drawn))
    pools = np.logaddexp.accumulate(np.append(left, values[drawn[::-1]]))[:0:-1]
    np.testing.assert_allclose(log_probability.asnumpy(), values[drawn] - pools, atol=1e-8)
    pulls = np.logaddexp.accumulate(-pools)
    expected = -np.exp(np.minimum(values + pulls[-1], 0))
    expected[drawn] = 1 - np.exp(values[drawn] + pulls)
    np.testing.assert_allclose(logits.grad.asnumpy(), expected, atol=1e-8)


def test_many_rows_so_that_some_guesses_of_the_threshold_fail():
    assert_wins_the_race("logits", np.random.default_rng(0).standard_normal((3000, 400), np.float32), 12)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_other_dtypes(dtype):
    assert_wins_the_race("logits", logits_of_every_kind(3000, dtype), 10)


@pytest.mark.parametrize("options", [{"top_k": 4}, {"top_k": 300}, {"top_p": 0.9}, {"min_p": 0.01}], ids=str)
def test_after_filters(options):
    for classes in (100, 2000):
        assert_wins_the_race("logits", logits_of_every_kind(classes), 4, **options)


def test_more_draws_than_outcomes_are_refused():
    with pytest.raises(ValueError, match=r"6 draws with replace=False .* there are 5"):
        categorical(nd.ones(5), shape=(2, 3), replace=False)
    for classes in (30, 300):
        weights = np.ones((3000, classes), np.float32)
        weights[1700, 2:] = weights[[1701, 2900], 1:] = 0
        with pytest.raises(ValueError, match=r"data\[1700, :\] has 2 possible"):
            categorical(weights, shape=3, replace=False)
    for options, possible in [({"top_k": 2}, 2), ({"temperature": 0}, 1)]:
        with pytest.raises(mx.MXNetError, match=f"logits has {possible} possible"):
            categorical(logits=nd.ones(5), shape=3, replace=False, **options)
    with pytest.raises(ValueError, match=r"logits\[1\] is nan"):
        categorical(logits=nd.array([0, np.nan]), replace=False)


def test_choice_follows_its_weights():
    for p in (mx.np.array([0.1, 0.2, 0.3, 0.4]), [1, 2, 3, 4], np.float16([1, 2, 3, 4])):
        drawn = choice(4, 10**5, p=p)
        assert drawn.dtype == np.int64
        assert_counts(np.bincount(drawn.asnumpy()), [1, 2, 3, 4])
    assert_counts(np.bincount(choice(7, (100, 1000)).asnumpy().ravel()), [1] * 7)


@pytest.mark.parametrize(
    ("classes", "draws", "p"), [(4, 4, None), (6, 2, None), (16, 2, None), (4, 3, [1, 2, 3, 4]), (4, 2, [0, 1, 1, 0])]
)
def test_choice_without_replacement_gives_every_order_its_probability(classes, draws, p):
    drawn = np.array([choice(classes, draws, replace=False, p=p).asnumpy() for _ in range(4000)])
    assert_counts(*count_orders(drawn, p or [1] * classes))


@pytest.mark.parametrize(("classes", "draws"), [(2**62, 1000), (10**9, 10**5), (80_000, 10**4), (300_000, 200_000)])
def test_distinct_uniform_draws_from_any_range(classes, draws):
    drawn = choice(classes, draws, replace=False).asnumpy()
    assert np.unique(drawn).size == draws
    assert_counts(np.bincount(drawn[: draws // 2] // (classes // 8)), [1] * 8)


@pytest.mark.parametrize(
    ("classes", "draws"),
    [(2**17, 20_000), (2**17 + 1, 2**17), (200_001, 26_000), (2**20 - 1, 2**17), (2**18, 2**17 + 1)],
)
def test_many_distinct_uniform_draws_are_the_start_of_a_permutation(classes, draws):
    key = mx.random.key(draws)
    expected = mx.np.random.permutation(classes, key=key).asnumpy()[:draws]
    np.testing.assert_array_equal(choice(classes, draws, replace=False, key=key).asnumpy(), expected)


@pytest.mark.parametrize("classes", [8000, 2**18 - 1, 2**18])
def test_a_few_distinct_uniform_draws_are_the_first_candidates_that_differ(classes):
    """Repeats are found by a bit for each class, or from 2**18 classes on by a hash table."""
    key = mx.random.key(0)
    candidates = [word * classes >> 64 for word in philox_words(key, 1200, np.uint64).tolist()]
    expected = list(dict.fromkeys(candidates))[:1000]
    assert choice(classes, 1000, replace=False, key=key).tolist() == expected != candidates[:1000]


def test_choice_takes_an_array_without_axes_for_a_number():
    key = mx.random.key(0)
    for classes in (np.array(5), np.int8(5), mx.np.array(5, dtype="int64"), mx.np.array(5)):
        for p in (None, [1, 2, 3, 4, 5]):
            assert choice(classes, 20, p=p, key=key).tolist() == choice(5, 20, p=p, key=key).tolist()


def test_weighted_choice_is_categorical():
    p, key = array(softmax(logits_of_every_kind(500)[0])), mx.random.key(0)
    for replace in (True, False):
        expected = categorical(p, (3, 4), replace=replace, key=key).asnumpy()
        np.testing.assert_array_equal(choice(500, (3, 4), replace, p, key=key).asnumpy(), expected)


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("p", [None, [1, 2, 3, 4, 5]])
def test_choice_takes_entries_along_the_first_axis(replace, p):
    table, key = np.arange(10, dtype=np.float32).reshape(5, 2), mx.random.key(1)
    for size in (None, 0, 3, (2, 2)):
        indices = choice(5, size, replace, p, key=key).asnumpy()
        assert indices.shape == np.empty(() if size is None else size).shape
        for population in (mx.np.array(table), table, table[:, 0], [2**40 + 1, 2, 3, 4, 5], range(5)):
            chosen = choice(population, size, replace, p, key=key)
            assert isinstance(chosen, mx.np.ndarray)
            np.testing.assert_array_equal(chosen.asnumpy(), np.asarray(population)[indices], strict=True)


def test_choice_writes_to_out_and_has_the_gradient_of_indexing():
    population, out = mx.np.arange(5.0), mx.np.zeros(5)
    assert choice(population, replace=False, out=out) is out
    assert sorted(out.asnumpy()) == [0, 1, 2, 3, 4]
    population.attach_grad()
    with autograd.record():
        chosen = choice(population, 100)
    chosen.backward()
    np.testing.assert_array_equal(population.grad.asnumpy(), np.bincount(chosen.asnumpy().astype(int)))


def test_choice_in_a_graph():
    a, p = mx.np.arange(6.0) * 2, mx.np.array([1, 0, 1, 1, 0, 1])
    graph = sym.np.random.choice(sym.var("a"), 4, replace=False, p=sym.var("p"))
    assert sorted(sym.load_json(graph.tojson()).eval(a=a, p=p)[0].asnumpy()) == [0, 4, 6, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((4, 3, False, [0, 0.5, 0.5, 0]), "p has 2 possible"),
        ((3, 5, False), "5 draws with replace=False"),
        ((5, 1000, True, [0.25, 0.25]), r"p is \(2,\), but must be \(5,\)"),
        ((2, 1, True, [[0.5, 0.5]]), r"p is \(1, 2\)"),
        ((2, 3, True, [0.5, np.nan]), r"p\[1\] is nan"),
        ((2, 1, False, [-0.5, 1.5]), r"p\[0\] is -0.5"),
        ((2, 3, True, [0, 0]), "p sums to 0"),
        ((0, 1), "a is empty"),
        (([], 1), "a is empty"),
        ((-1,), "a is -1"),
        ((2.5,), "a is 2.5"),
        ((np.array(2.5),), "a is 2.5"),
        ((np.array(-1),), "a is -1"),
        ((["x", "y"],), ": a must be an array of numbers"),
        ((3, -1), "size is -1"),
    ],
)
def test_choice_refuses(arguments, message):
    with pytest.raises(mx.MXNetError, match=message):
        choice(*arguments)


@pytest.mark.parametrize("options", [{}, {"replace": False}, {"p": [0.1, 0.2, 0.3, 0.2, 0.2]}])
def test_choice_on_pinned_memory_draws_what_the_cpu_does(options):
    draws = []
    for ctx in (mx.cpu(), mx.cpu_pinned()):
        with ctx:
            draws.append(mx.np.random.choice(5, 3, key=mx.random.key(1), **options).tolist())
    assert draws[0] == draws[1]
