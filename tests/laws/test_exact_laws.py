"""Every continuous sampler against its exact law."""

import numpy as np
import pytest
from exact import assert_follows, assert_independent, assert_neighbours_independent, assert_uniform, quantiles_of
from laws.families import FAMILIES, INF, columns, draw
from scipy import stats

import mxsample as mx
from mxsample.ops.random.declare.registration import DISTRIBUTIONS

DRAWS = 100_000
every_law = pytest.mark.parametrize("name", FAMILIES)
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
CASES = [
    pytest.param(name, parameters, dtype, id=f"{name}{parameters}-{dtype}")
    for name, family in FAMILIES.items()
    for dtype in ("float32", "float64")
    for parameters in (*family.ordinary, *family.extreme, *family.only_float64 * (dtype == "float64"))
]


def test_no_continuous_law_is_left_out():
    ours = [law for law in DISTRIBUTIONS.values() if not law.discrete and not law.event]
    ours = [law for law in ours if law.draw.__module__.startswith("mxsample.")]
    assert {law.name for law in ours if "function" in law.forms} == set(FAMILIES)


@pytest.mark.parametrize(("name", "parameters", "dtype"), CASES)
def test_numbers(name, parameters, dtype):
    draws = draw(name, *parameters, shape=DRAWS, dtype=dtype)
    assert draws.dtype == dtype
    assert_follows(draws, FAMILIES[name].exact(*parameters))


@every_law
def test_float16(name):
    for parameters in FAMILIES[name].ordinary[:2]:
        draws = draw(name, *parameters, shape=DRAWS, dtype="float16")
        assert draws.dtype == "float16"
        assert_follows(draws, FAMILIES[name].exact(*parameters))


@both_precisions
@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "standard_cauchy"])
def test_an_element_draws_what_its_parameters_would_as_numbers(name, dtype):
    """Neighbours take different branches here, and none may disturb another."""
    rows, key = [*FAMILIES[name].ordinary, *FAMILIES[name].extreme], mx.random.key(1)
    mixed = draw(name, *columns(rows, 500), dtype=dtype, key=key)
    for index, parameters in enumerate(rows):
        alone = draw(name, *parameters, shape=mixed.size, dtype=dtype, key=key)
        np.testing.assert_array_equal(mixed[index :: len(rows)], alone[index :: len(rows)])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("run", [191, 193, 1025])
def test_runs_that_share_parameters_draw_what_single_elements_would(run, dtype):
    """Each run starts elsewhere in a Philox block and in a tile."""
    alpha, key = np.array([0.5, 2, 0.1, 40, 1] * 3), mx.random.key(2)
    shared = draw("gamma", alpha, shape=run, dtype=dtype, key=key)
    np.testing.assert_array_equal(shared.ravel(), draw("gamma", alpha.repeat(run), dtype=dtype, key=key))


@every_law
def test_neighbours_and_calls_are_independent(name):
    first, second = (draw(name, *FAMILIES[name].ordinary[0], shape=40_000) for _ in range(2))
    assert_neighbours_independent(first)
    assert_independent(first, second)


@pytest.mark.parametrize("name", ["uniform", "normal", "gamma"])
def test_neighbours_are_independent_in_float64(name):
    assert_neighbours_independent(draw(name, *FAMILIES[name].ordinary[0], shape=40_000, dtype="float64"))


@both_precisions
def test_a_pair_of_normals_shares_no_radius(dtype):
    assert_neighbours_independent(np.abs(draw("normal", shape=200_000, dtype=dtype)), lags=(1, 2))


@both_precisions
@pytest.mark.parametrize("name", ["normal", "exponential", "gumbel", "laplace", "standard_cauchy", "gamma"])
def test_both_tails(name, dtype):
    """The thousand most extreme of ten million draws, at either end, are where order statistics should be."""
    parameters, count, kept = FAMILIES[name].ordinary[0], 10**7, 1000
    law = FAMILIES[name].exact(*parameters)
    draws = draw(name, *parameters, shape=count, dtype=dtype)
    share = kept / count
    for tail in (law.cdf(draws[draws < law.ppf(share)]), law.sf(draws[draws > law.isf(share)])):
        assert abs(tail.size - kept) < 5 * kept**0.5
        assert_uniform(tail / share)


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        *((name, (3, 0), 3) for name in ("normal", "laplace", "logistic", "gumbel")),
        *((name, (0,), 0) for name in ("exponential", "rayleigh")),
        ("uniform", (2, 2), 2),
        ("gamma", (0.5, 0), 0),
        ("lognormal", (0, 0), 1),
        ("truncated_normal", (0, 1, 5, 5), 5),
        ("truncated_normal", (1, 0, -2, 2), 1),
        ("truncated_normal", (7, 0, -2, 2), 2),
        ("truncated_normal", (2, 0, 2, INF), 2),
        ("truncated_normal", (0, 1e-300, 1, 2), 1),
        ("gamma", (1e300, 1e-300), 1),
        ("beta", (1e300, 1e300), 0.5),
        ("f", (1e300, 1e300), 1),
        *((name, (1e300,), 1) for name in ("weibull", "power")),
    ],
)
@both_precisions
def test_limit_laws(name, parameters, value, dtype):
    np.testing.assert_allclose(draw(name, *parameters, shape=100, dtype=dtype), value, rtol=1e-15)


def test_truncation_far_inside_one_deviation_is_uniform():
    for dtype in ("float32", "float64"):
        assert_follows(draw("truncated_normal", 0, 1e30, -1, 3, shape=DRAWS, dtype=dtype), stats.uniform(-1, 4))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(("low", "high"), [(0, 1), (0.1, 0.3), (-1, 0), (-0.7, -0.6), (1000, 1002), (0, 1e-6)])
def test_bounds_hold_after_rounding(low, high, dtype):
    draws = draw("uniform", low, high, shape=DRAWS, dtype=dtype)
    assert low <= float(draws.min()) and float(draws.max()) < high and draws.max() < np.dtype(dtype).type(high)
    draws = draw("truncated_normal", low, 1, low, high, shape=DRAWS, dtype=dtype)
    assert low <= float(draws.min()) and float(draws.max()) <= high


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_uniform_between_neighbouring_floats_is_the_lower(dtype):
    low = np.array([1, -1, 0, 3e4], dtype)
    draws = draw("uniform", low, np.nextafter(low, np.array(INF, dtype)), shape=200, dtype=dtype)
    assert (draws == low[:, None]).all()


@pytest.mark.parametrize(
    ("name", "wrong", "claimed"),
    [
        ("normal", (0.02, 1), (0, 1)),
        ("normal", (0, 1.03), (0, 1)),
        ("gamma", (2.55, 1), (2.5, 1)),
        ("gamma", (1.1e-3, 1), (1e-3, 1)),
        ("beta", (2, 3.08), (2, 3)),
        ("standard_t", (7,), (9,)),
        ("truncated_normal", (0, 1, -2, 2.05), (0, 1, -2, 2)),
    ],
)
def test_slightly_wrong_parameters_are_noticed(name, wrong, claimed):
    with pytest.raises(AssertionError, match="p-value"):
        assert_follows(draw(name, *wrong, shape=4 * DRAWS), FAMILIES[name].exact(*claimed))


def test_slightly_wrong_algorithms_are_noticed():
    z = draw("normal", shape=4 * DRAWS, dtype="float64")
    with pytest.raises(AssertionError, match="p-value"):  # Marsaglia and Tsang's proposal, never rejected.
        assert_follows((2.5 - 1 / 3) * (1 + z / np.sqrt(9 * 2.5 - 3)) ** 3, stats.gamma(2.5))
    with pytest.raises(AssertionError, match="p-value"):  # Tails that end at 3.7 deviations.
        assert_follows(z[np.abs(z) < 3.7], stats.norm())
    with pytest.raises(AssertionError, match="p-value"):  # Too few bits.
        assert_uniform(np.floor(quantiles_of(z, stats.norm()) * 128) / 128)
    with pytest.raises(AssertionError, match=r"p-value|correlation"):
        assert_neighbours_independent(z[1:] + 0.02 * z[:-1])
