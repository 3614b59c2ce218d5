"""Poisson, binomial, negative binomial and geometric draws follow their exact laws."""

import numpy as np
import pytest
from discrete.support import FLOATS, INTEGERS, array, assert_follows_wide_law, refused
from exact import assert_follows, assert_independent, assert_mean, assert_neighbours_independent, quantiles_of
from scipy import stats

import mxsample as mx
from mxsample import nd

LAWS = {
    "poisson": stats.poisson,
    "binomial": stats.binom,
    "negative_binomial": stats.nbinom,
    "generalized_negative_binomial": lambda mu, alpha: stats.nbinom(1 / alpha, 1 / (1 + mu * alpha)),
    "geometric": stats.geom,
}
# Inversion ends at a mean of 40, and for a mixture also at a scale of 20. Its gamma variate changes at a shape of 1.
CASES = [
    *[("poisson", (rate,)) for rate in (1e-4, 0.5, 9.99, 30, 39.999, 40, 40.5, 100, 1234.5, 1e6)],
    *[("binomial", given) for given in [(1, 0.3), (2, 0.5), (10, 0.9), (100, 0.3), (79, 0.5), (80, 0.5), (81, 0.501)]],
    *[("binomial", given) for given in [(399, 0.1), (401, 0.1), (401, 0.9), (5000, 0.37), (10**6, 1 - 1e-5)]],
    *[("binomial", given) for given in [(10**15, 3e-15), (10**15, 3.99e-14), (10**15, 4.01e-14), (10**8, 0.01)]],
    *[("negative_binomial", given) for given in [(1, 0.5), (0.01, 0.2), (5, 0.3), (39, 0.5), (41, 0.5), (1e4, 0.7)]],
    *[("negative_binomial", given) for given in [(1.9, 0.048), (1.9, 0.047), (0.99, 0.01), (1.01, 0.01), (0.05, 1e-3)]],
    *[("negative_binomial", given) for given in [(3, 1e-9), (1e12, 1 - 1e-11)]],
    *[("generalized_negative_binomial", given) for given in [(2, 0.3), (39, 1e-3), (41, 1e-3), (5, 9), (1e7, 0.5)]],
    *[("geometric", (p,)) for p in (0.999, 0.5, 0.1, 1e-3, 1e-9, 1e-14)],
]
every_case = pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)


def draw(name, parameters, shape=None, dtype="int64", **keywords):
    return getattr(nd.random, name)(*parameters, shape=shape, dtype=dtype, **keywords).asnumpy()


@every_case
def test_the_law(name, parameters):
    law = LAWS[name](*parameters)
    assert_follows(draw(name, parameters, 10**6 if law.std() < 100 else 10**5), law)


@every_case
def test_arrays_of_parameters_draw_what_numbers_draw(name, parameters):
    """Numbers go through tables and squeezes, and arrays through vectors of lanes. Both must give the same draws."""
    key, size = mx.random.key(5), 30_011
    expected = draw(name, parameters, size, key=key)
    np.testing.assert_array_equal(draw(name, [array(np.full(size, value)) for value in parameters], key=key), expected)
    for length in (1, 2, 7, 63, 64, 513):
        np.testing.assert_array_equal(draw(name, parameters, length, key=key), expected[:length])


def mixed_parameters(name, size):
    rng = np.random.default_rng(1)
    spread, chance = 10 ** rng.uniform(-1, 3, size), rng.uniform(0.02, 0.99, size)
    first = {"binomial": np.ceil(spread), "geometric": chance}.get(name, spread)
    return [first] if name in ("poisson", "geometric") else [first, chance]


@pytest.mark.parametrize("name", LAWS)
@pytest.mark.parametrize(("size", "each"), [(100_000, 1), (20_000, 5), (1000, 101)])
def test_neighbours_on_different_branches(name, size, each):
    parameters = mixed_parameters(name, size)
    drawn = draw(name, map(array, parameters), each)
    law = LAWS[name](*(values[:, None] for values in parameters))
    quantiles = quantiles_of(drawn, law)
    assert_follows(quantiles, stats.uniform())
    assert_neighbours_independent(quantiles, (1, 2))


@pytest.mark.parametrize("rate", [1e10, 1e13 + 0.5, 1e15, 4e15])
def test_huge_rates(rate):
    assert_follows_wide_law(draw("poisson", [rate], 200_000), rate, rate)


@pytest.mark.parametrize(
    ("n", "p"), [(10**10, 0.5), (10**15 + 1, 0.5), (10**15, 0.999), (4 * 10**15, 0.3), (10**15, 1e-5)]
)
def test_huge_numbers_of_trials(n, p):
    assert_follows_wide_law(draw("binomial", [n, p], 200_000), n * p, n * p * (1 - p))


def test_huge_mixtures():
    assert_follows_wide_law(draw("negative_binomial", [1e15, 0.5], 200_000), 1e15, 2e15)
    assert_follows_wide_law(draw("generalized_negative_binomial", [1e15, 2e-15], 200_000), 1e15, 3e15)


@pytest.mark.parametrize("mu", [3, 39, 41, 5000])
@pytest.mark.parametrize("alpha", [0, 1e-200, 1e-12])
def test_no_dispersion_is_poisson(mu, alpha):
    assert_follows(draw("generalized_negative_binomial", [mu, alpha], 100_000), stats.poisson(mu))


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        *[("poisson", [0], 0), ("poisson", [5e-324], 0), ("geometric", [1], 1)],
        *[("binomial", [0, 0.3], 0), ("binomial", [9, 0], 0), ("binomial", [9, 1], 9), ("binomial", [9, 5e-324], 0)],
        *[("binomial", [10**15 + 1, 1], 10**15 + 1), ("negative_binomial", [5, 1], 0)],
        *[("negative_binomial", [0, 0.5], 0), ("negative_binomial", [0, 0.001], 0)],
        *[("generalized_negative_binomial", [0, 2], 0), ("generalized_negative_binomial", [0, 0], 0)],
    ],
)
@pytest.mark.parametrize("size", [3, 5000])
def test_limit_laws(name, parameters, value, size):
    assert (draw(name, parameters, size) == value).all()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("poisson", [3]),
        ("poisson", [90]),
        ("binomial", [900, 0.4]),
        ("negative_binomial", [30, 0.1]),
        ("geometric", [0.1]),
    ],
)
def test_neighbours_and_calls_are_independent(name, parameters):
    first, second = (draw(name, parameters, 100_000) for _ in range(2))
    assert_neighbours_independent(first)
    assert_independent(first, second)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_dtype_gets_the_same_draws(dtype):
    key = mx.random.key(1)
    for name, parameters in [("poisson", [45]), ("binomial", [120, 0.7]), ("geometric", [0.4])]:
        drawn = draw(name, parameters, 1000, dtype, key=key)
        assert drawn.dtype == dtype
        np.testing.assert_array_equal(drawn, draw(name, parameters, 1000, key=key))


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32", "uint8"])
def test_parameters_of_any_dtype(dtype):
    key = mx.random.key(1)
    drawn = draw("binomial", [array([7, 200], dtype), 0.25], 99, key=key)
    np.testing.assert_array_equal(drawn, draw("binomial", [array([7, 200]), 0.25], 99, key=key))


def test_lists_keep_their_precision():
    n = 10**15 + 1
    assert mx.np.random.binomial([n, 2**24 + 1], [1.0, 1.0]).asnumpy().tolist() == [n, 2**24 + 1]


def test_draws_are_rounded_to_a_float_dtype():
    key = mx.random.key(2)
    for dtype, rate in [("float16", 3e4), ("float32", 1e9)]:
        exact = draw("poisson", [rate], 999, key=key)
        np.testing.assert_array_equal(draw("poisson", [rate], 999, dtype, key=key), exact.astype(dtype))


@pytest.mark.parametrize(("dtype", "rate"), [("float16", 1e5), ("uint8", 250), ("int32", 3e9)])
def test_draws_that_overflow_are_refused(dtype, rate):
    out = nd.ones(99, dtype=dtype)
    with refused(f"does not fit dtype {dtype}"):
        nd.random.poisson(rate, out=out)
    assert (out.asnumpy() == 1).all()


def test_float32_parameters_and_results_keep_their_moments():
    for drawn, mean, variance in [
        (nd.random.binomial(nd.array([100]), nd.array([0.3]), shape=10**6), 30, 21),
        (nd.random.binomial(nd.array([1e8]), nd.array([0.5]), shape=10**5), 5e7, 2.5e7),
        (nd.random.poisson(nd.array([1e6]), shape=2 * 10**5), 1e6, 1e6),
        (nd.random.poisson(nd.array([1e10]), shape=2 * 10**5, dtype="float64"), 1e10, 1e10),
    ]:
        assert_mean(drawn, mean)
        assert_mean((drawn.asnumpy().astype(float) - mean) ** 2, variance)


NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("name", "good", "place", "bad_values"),
    [
        ("poisson", [1], 0, [NAN, -1.0, INF, 1e16]),
        ("binomial", [10, 0.5], 0, [NAN, -3.0, 2.5, INF, 1e16]),
        ("binomial", [10, 0.5], 1, [NAN, -0.1, 1.5]),
        ("negative_binomial", [2, 0.5], 0, [NAN, -1.0, INF]),
        ("negative_binomial", [2, 0.5], 1, [NAN, 0.0, 1.5, 1e-15]),
        ("generalized_negative_binomial", [2, 0.5], 0, [NAN, -1.0, 1e16]),
        ("generalized_negative_binomial", [2, 0.5], 1, [NAN, -1.0, INF, 1e300]),
        ("geometric", [0.5], 0, [NAN, 0.0, 1e-15, 1.5]),
    ],
)
def test_bad_parameters_are_refused_with_their_place(name, good, place, bad_values):
    for bad in bad_values:
        values = np.full((3, 700), float(good[place]))
        values[1, 600] = values[2, 5] = bad
        text = str(bad).replace("+", r"\+")
        for given, where in [(bad, ""), (array(values), r"\[1, 600\]")]:
            for shape in (2, 0):
                with refused(rf"{name}: \w+{where} is {text}, but must be"):
                    draw(name, [*good[:place], given, *good[place + 1 :]], shape)


@pytest.mark.parametrize(
    ("draws", "law"),
    [
        (lambda rng: rng.poisson(30.05, 10**6), stats.poisson(30)),
        (lambda rng: np.rint(rng.normal(100, 10, 10**6)), stats.poisson(100)),
        (lambda rng: rng.poisson(50, 10**6), stats.binom(1000, 0.05)),
        (lambda rng: rng.geometric(0.1, 10**6) + (rng.random(10**6) < 0.05), stats.geom(0.1)),
    ],
    ids=["shifted", "normal approximation", "Poisson approximation", "sometimes off by one"],
)
def test_slightly_wrong_samplers_fail(draws, law):
    with pytest.raises(AssertionError, match="p-value"):
        assert_follows(draws(np.random.default_rng(0)), law)


@pytest.mark.parametrize("spoil", [lambda x: x // 2 * 2, lambda x: 10**15 + (x - 10**15) * 104 // 100])
def test_wrong_samplers_of_huge_rates_fail(spoil):
    with pytest.raises(AssertionError, match="p-value"):
        assert_follows_wide_law(spoil(draw("poisson", [1e15], 200_000)), 1e15, 1e15)
