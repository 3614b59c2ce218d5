"""The masses of the elementary discrete laws, `get_prob`, and their gradients, against 60-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from discrete.support import array, gradients_of, refused
from exact import assert_mean
from mpmath import log, loggamma

import mxsample as mx
from mxsample import nd

NAN, INF = float("nan"), float("inf")


def negative_binomial(x, k, p):
    return loggamma(x + k) - loggamma(k) - loggamma(x + 1) + k * log(p) + x * log(1 - p)


LOG_MASSES = {
    "poisson": lambda x, lam: x * log(lam) - lam - loggamma(x + 1),
    "binomial": lambda x, n, p: log(mpmath.binomial(n, x)) + x * log(p) + (n - x) * log(1 - p),
    "negative_binomial": negative_binomial,
    "generalized_negative_binomial": lambda x, mu, alpha: negative_binomial(x, 1 / alpha, 1 / (1 + mu * alpha)),
    "geometric": lambda x, p: log(p) + (x - 1) * log(1 - p),
    "bernoulli": lambda x, p: log(p if x else 1 - p),
    "randint": lambda x, low, high: -log(high - low),
    "zipfian": lambda x, range_max: log(log((x + 2) / (x + 1)) / log(range_max + 1)),
}
WHOLE_PARAMETERS = {"binomial": [0], "randint": [0, 1], "zipfian": [0]}
SMALL = [0, 1, 2, 7, 8, 9, 10, 11, 40]
CASES = [
    *[("poisson", (lam,), SMALL) for lam in (1e-30, 0.3, 9.5, 700)],
    ("poisson", (1e15,), [0, 5e14, 1e15 - 9e7, 1e15, 1e15 + 1, 1e15 + 3e7]),
    *[("binomial", (40, p), SMALL) for p in (1e-20, 0.3, 1 - 1e-9)],
    ("binomial", (1e15, 0.3), [0, 3e14 - 4e7, 3e14 + 1e6, 1e15 - 1, 1e15]),
    ("binomial", (1e15, 3e-15), SMALL),
    *[("negative_binomial", given, SMALL) for given in [(1e-8, 0.5), (0.4, 0.01), (7.5, 0.6), (1e12, 1 - 2.0**-38)]],
    ("negative_binomial", (1e12, 0.5), [1e12 - 2e6, 1e12 + 1e5]),
    *[
        ("generalized_negative_binomial", given, SMALL)
        for given in [(3, 0.5), (1e-3, 20), (9.5, 1.02e-3), (9.5, 1e-4), (9.5, 1e-13)]
    ],
    *[("geometric", (p,), [1, 2, 50, 3e14]) for p in (1e-14, 0.3, 1 - 1e-9)],
    *[("bernoulli", (p,), [0, 1]) for p in (1e-20, 0.3, 1 - 1e-9)],
    ("randint", (-3, 1e15), [-3, 0, 1e15 - 1]),
    ("zipfian", (1e12,), [0, 5, 1e12 - 1]),
]


def density(name, *arguments, is_log=False):
    return getattr(nd, f"random_pdf_{name}")(*arguments, is_log=is_log)


def exact(name, sample, parameters, by=None):
    """The logarithm of the mass at each point, or its derivative by one parameter."""
    if by in WHOLE_PARAMETERS.get(name, ()):
        return np.zeros(len(sample))
    orders = [int(place == by) for place in range(len(parameters))]

    def at(x):
        point = list(map(mpmath.mpf, parameters))
        return mpmath.diff(lambda *given: LOG_MASSES[name](mpmath.mpf(x), *given), point, orders)

    with mpmath.workdps(60):
        return np.array([float(at(float(x))) for x in sample])


@pytest.mark.parametrize(("name", "parameters", "sample"), CASES, ids=str)
def test_masses_and_their_gradients(name, parameters, sample):
    columns = [np.full(len(sample), value) for value in parameters]
    expected = exact(name, sample, parameters)
    for is_log in (True, False):
        result, gradients = gradients_of(lambda *given: density(name, *given, is_log=is_log), sample, *columns)  # noqa: B023
        np.testing.assert_allclose(result, expected if is_log else np.exp(expected), rtol=1e-11)
        assert not gradients[0].any()
        for by, gradient in enumerate(gradients[1:]):
            slope = exact(name, sample, parameters, by) * (1 if is_log else np.exp(expected))
            np.testing.assert_allclose(gradient, slope, rtol=1e-8, atol=1e-50)


@pytest.mark.parametrize(
    ("name", "parameters", "outside"),
    [
        *[("poisson", [2], []), ("binomial", [4, 0.5], [5]), ("negative_binomial", [2, 0.5], [])],
        *[("generalized_negative_binomial", [2, 0.5], []), ("geometric", [0.5], [0]), ("bernoulli", [0.5], [2])],
        *[("randint", [1, 4], [0, 4]), ("zipfian", [4], [4])],
    ],
)
def test_no_mass_outside_the_support(name, parameters, outside):
    sample = [[-1, -7, 0.5, INF, -INF, *outside]]
    result, gradients = gradients_of(lambda *given: density(name, *given), sample, *np.reshape(parameters, (-1, 1)))
    assert not result.any() and not any(gradient.any() for gradient in gradients)
    assert (density(name, array(sample), *parameters, is_log=True).asnumpy() == -INF).all()
    assert np.isnan(density(name, array([NAN]), *parameters).asscalar())
    assert density(name, array(np.arange(200)), *parameters).asnumpy().sum() == pytest.approx(1, abs=1e-14)
    with refused(r"\[1\] is nan"):
        density(name, array([1, 1]), *parameters[:-1], array([parameters[-1], NAN]))


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        *[("poisson", [0], 0), ("binomial", [0, 0.5], 0), ("binomial", [3, 0], 0), ("binomial", [3, 1], 3)],
        *[("negative_binomial", [2, 1], 0), ("negative_binomial", [0, 0.5], 0), ("geometric", [1], 1)],
        *[("generalized_negative_binomial", [0, 1], 0), ("bernoulli", [0], 0), ("bernoulli", [1], 1)],
    ],
)
def test_limit_laws_have_all_their_mass_at_one_point(name, parameters, value):
    result, gradients = gradients_of(lambda *given: density(name, *given), [range(5)], *np.reshape(parameters, (-1, 1)))
    np.testing.assert_array_equal(result[0], np.arange(5) == value)
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def test_no_dispersion_has_the_poisson_masses():
    result, (_, by_alpha) = gradients_of(
        lambda *given: density("generalized_negative_binomial", array(SMALL), *given, is_log=True), [6] * 9, [0] * 9
    )
    np.testing.assert_allclose(result, exact("poisson", SMALL, [6]), rtol=1e-13)
    np.testing.assert_allclose(by_alpha, (np.subtract(SMALL, 6) ** 2 - SMALL) / 2, atol=1e-12)


SAMPLERS = [
    ("poisson", [50.0], 1),
    ("binomial", [12, 0.3], 12),
    ("negative_binomial", [2.5, 0.4], -2.5 / 0.4**2),
    ("generalized_negative_binomial", [3.0, 0.5], 0),
    ("geometric", [0.3], -1 / 0.3**2),
    ("bernoulli", [0.3], 1),
]


@pytest.mark.parametrize(("name", "parameters", "slope_of_mean"), SAMPLERS)
def test_get_prob_serves_reinforce(name, parameters, slope_of_mean):
    key, sampler, size = mx.random.key(0), getattr(nd.random, name), 100_000
    drawn = sampler(*parameters, shape=size, key=key).asnumpy()
    columns = [np.full(size, value) for value in parameters]
    rated, gradients = gradients_of(lambda *given: sampler(*given, get_prob=True, key=key)[1], *columns, head=drawn)
    np.testing.assert_allclose(rated[:9], exact(name, drawn[:9], parameters), rtol=1e-11)
    assert_mean(gradients[-1], slope_of_mean)
    assert not any(gradient.any() for gradient in gradients_of(sampler, *columns)[1])


@pytest.mark.parametrize(("name", "parameters"), [case[:2] for case in SAMPLERS])
def test_get_prob_of_numbers_in_np(name, parameters):
    drawn, rated = getattr(mx.np.random, name)(*parameters, size=9, get_prob=True)
    assert rated.dtype == np.float32
    np.testing.assert_allclose(rated.asnumpy(), exact(name, drawn.asnumpy(), parameters), rtol=1e-6)
