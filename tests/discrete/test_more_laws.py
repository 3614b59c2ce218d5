"""The hypergeometric, logarithmic series and Zipf laws."""

import itertools

import mpmath
import numpy as np
import pytest
from exact import assert_counts, assert_follows, assert_neighbours_independent
from laws.families import columns, difference, draw, variables
from scipy import special, stats

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT64
from mxsample.ops.random.discrete import hypergeometric

DRAWS = 100_000


def urn(ngood, nbad, nsample):
    return stats.hypergeom(ngood + nbad, ngood, nsample)


# Each of the table's four cells is the least in one of the first four.
URNS = [(7, 30, 9), (30, 7, 9), (7, 30, 25), (30, 7, 25), (1, 1, 1), (3, 10**6, 2000), (5000, 7000, 4000), (2, 50, 1)]
# Both sides of the switch from inversion to rejection.
URNS += [(80, 80, 80), (81, 81, 81), (1000, 99_000, 4000), (1000, 99_000, 4001), (300, 70, 140)]


@pytest.mark.parametrize("parameters", URNS)
def test_hypergeometric(parameters):
    draws = draw("hypergeometric", *parameters, shape=DRAWS, dtype="int64")
    assert_follows(draws, urn(*parameters))
    assert_neighbours_independent(draws, (1,))
    x = np.arange(-1.0, parameters[2] + 2)
    found = nd.random_pdf_hypergeometric(x, *parameters, is_log=True).asnumpy()
    np.testing.assert_allclose(found, urn(*parameters).logpmf(x), rtol=1e-9, atol=1e-8)


@pytest.mark.parametrize(
    ("parameters", "limit"),
    [
        ((4e15, 3, 2e15), lambda x: (2e15 - x, stats.binom(3, 0.5))),
        ((1e15, 3e15, 40), lambda x: (x, stats.binom(40, 0.25))),
        ((2e15, 2e15, 2e15), lambda x: (x - 1e15, stats.norm(0, 2.5e14**0.5))),
    ],
)
def test_the_largest_urns(parameters, limit):
    assert_follows(*limit(draw("hypergeometric", *parameters, shape=DRAWS, dtype="float64")))


def test_urns_that_leave_no_choice_or_are_too_small():
    certain = columns([(0, 0, 0), (5, 0, 3), (0, 5, 3), (4, 6, 10), (4, 6, 0)], 50)
    draws, log_probs = nd.random.hypergeometric(*certain, get_prob=True)
    assert draws.asnumpy().tolist() == [0, 3, 0, 4, 0] * 50
    np.testing.assert_allclose(log_probs.asnumpy(), 0, atol=1e-14)
    with pytest.raises(ValueError, match=r"nsample is 11.*at most ngood \+ nbad"):
        nd.random.hypergeometric(4, 6, 11)


def test_arrays_of_urns_draw_what_numbers_draw():
    """Numbers go through a table, and arrays through lanes, here with neighbours on both branches."""
    key, size = mx.random.key(3), 1001
    mixed = nd.random.hypergeometric(*columns(URNS, size), dtype="int64", key=key).asnumpy()
    for place, parameters in enumerate(URNS):
        alone = nd.random.hypergeometric(*parameters, shape=mixed.size, dtype="int64", key=key).asnumpy()
        np.testing.assert_array_equal(mixed[place :: len(URNS)], alone[place :: len(URNS)])


_start, _log_mass = hypergeometric.LEAST_CELL.inversion.start, hypergeometric.LEAST_CELL.log_mass


def _probe(k, row, column, rest):
    return _start((row, column, rest))[0], _log_mass(k, (row, column, rest))


def log_ways(k, row, column, rest):
    return -sum(mpmath.loggamma(cell + 1) for cell in (k, row - k, column - k, rest + k))


@mpmath.workdps(50)
def test_the_hypergeometric_masses_keep_their_precision():
    probe = compile_kernel(_probe, *[FLOAT64] * 4)
    for law in itertools.product(
        [1, 7, 80, 81, 5000, 10**9, 2 * 10**15], [3, 80, 90, 10**6, 10**15], [0, 5, 10**4, 10**15]
    ):
        (row, column, rest), total = law, sum(law)
        mean = row * column // total
        if row * column <= 40 * total:
            margins = sum(mpmath.loggamma(count + 1) for count in (row, column, rest + row, rest + column))
            exact = mpmath.exp(log_ways(0, *law) + margins - mpmath.loggamma(total + 1))
            assert 2 * max(row, column) > total or probe(0, *law)[0] == pytest.approx(float(exact), rel=4e-14, abs=0)
        elif 2 * max(row, column) <= total:
            k, peak = mean + int(mean**0.5), probe((row + 1) * (column + 1) // (total + 2), *law)[1]
            gap = probe(k, *law)[1] - probe(mean, *law)[1]
            assert gap == pytest.approx(float(log_ways(k, *law) - log_ways(mean, *law)), abs=1e-12 + 2e-15 * mean**0.5)
            assert -0.03 < peak < 0


def test_the_hypergeometric_hat_covers_every_mass():
    sizes = [1, 2, 3, 5, 9, 20, 70, 400, 3000]
    for ngood, nbad, nsample in itertools.product(sizes, repeat=3):
        total, k = ngood + nbad, np.arange(min(ngood, nsample) + 1)
        if nsample < total:
            ways = special.gammaln([k + 1, ngood - k + 1, nsample - k + 1, nbad - nsample + k + 1]).sum(0)
            mean = nsample * ngood / total
            variance = mean * nbad * (total - nsample) / total / (total - 1)
            reach = (np.abs(k - mean) + 0.5) * np.exp((ways.min() - ways) / 2)
            assert (
                2 * reach.max() <= hypergeometric._WIDTH_SLOPE * (variance + 0.5) ** 0.5 + hypergeometric._WIDTH_OFFSET
            )


@pytest.mark.parametrize("p", [1e-3, 0.3, 0.9, 1 - 1e-4, 1 - 1e-12])
def test_logseries(p):
    edges = np.unique(np.geomspace(1, 1e14, 100).astype(np.int64))
    beyond = [
        float(mpmath.quad(lambda t, k=k: (1 - mpmath.exp(-t)) ** k, np.linspace(0, -np.log1p(-p), 9)))
        for k in edges - 1
    ]
    counts = np.histogram(draw("logseries", p, shape=DRAWS, dtype="int64"), [*edges, np.inf])[0]
    assert_counts(counts, -np.diff([*beyond, 0]))


@pytest.mark.parametrize("a", [1 + 1e-9, 1.01, 1.3, 2, 4, 12])
def test_zipf_up_to_the_end_of_int64(a):
    edges = np.unique(np.floor(np.geomspace(1, 2.0**63, 100)))
    with mpmath.workdps(30):
        beyond = np.array([mpmath.zeta(a, k) - mpmath.zeta(a, 2**63) for k in edges], float)
    assert_counts(np.histogram(draw("zipf", a, shape=DRAWS, dtype="int64"), edges)[0], -np.diff(beyond))
    assert nd.random_pdf_zipf(np.ones(1), a).asscalar() == pytest.approx(1 / beyond[0], rel=1e-13)


@pytest.mark.parametrize(("name", "value"), [("zipf", 1e300), ("logseries", 0)])
def test_the_limits_draw_only_ones(name, value):
    draws, log_probs = getattr(nd.random, name)(value, shape=100, get_prob=True)
    assert (set(draws.asnumpy()), set(log_probs.asnumpy())) == ({1}, {0})


@pytest.mark.parametrize(
    ("name", "law", "values"), [("zipf", stats.zipf, [2, 5]), ("logseries", stats.logser, [5e-5, 0.8])]
)
def test_masses_and_their_gradients(name, law, values):
    x, values = np.array([1.0, 1, 2, 2, 30, 30]), np.tile(values, 3).astype(float)
    (marked,) = variables([values])
    with autograd.record():
        found = getattr(nd, f"random_pdf_{name}")(x, marked, is_log=True)
    found.backward()
    np.testing.assert_allclose(found.asnumpy(), law.logpmf(x, values), rtol=1e-10)
    np.testing.assert_allclose(marked.grad.asnumpy(), difference(law.logpmf, [x, values], 1, values * 1e-4), rtol=1e-6)


# Inversion alone, both branches with a number of colours that halves unevenly, and a large urn.
@pytest.mark.parametrize(
    ("colors", "nsample"), [([3, 1, 9, 5], 7), ([148, 49, 270, 0, 6], 210), ([10**9, 60, 10**8], 10**7)]
)
def test_multivariate_hypergeometric(colors, nsample):
    draws, log_probs = mx.np.random.multivariate_hypergeometric(colors, nsample, DRAWS // 2, get_prob=True)
    draws, wanted = draws.asnumpy(), np.full(DRAWS // 2, nsample)
    assert draws.dtype == np.int64 and (draws.sum(1) == nsample).all()
    expected = stats.multivariate_hypergeom.logpmf(draws[:100], colors, nsample)
    np.testing.assert_allclose(log_probs.asnumpy()[:100], expected, rtol=1e-5)
    if max(colors) > 1000:
        assert_follows(draws[:, 1], urn(60, sum(colors) - 60, nsample))
        return
    for place, count in enumerate(filter(None, colors[:-1])):
        usual = np.bincount(wanted).argmax()
        assert_follows(draws[wanted == usual, place], urn(count, sum(colors[place + 1 :]), usual))
        assert_follows(draws[:, place], urn(count, sum(colors) - count, nsample))
        wanted = wanted - draws[:, place]


def test_urns_in_lanes_draw_what_they_draw_one_by_one():
    """A draw of fewer than 16 colours is made alone, as on a gpu."""
    rng, keys = np.random.default_rng(0), mx.random.key(list(range(700)))
    colors = np.floor(10 ** rng.uniform(-0.5, 3, (700, 13)))
    nsample = np.floor(colors.sum(1) * rng.random(700))
    together = nd.random.multivariate_hypergeometric(colors, nsample, key=keys).asnumpy()
    for row in range(0, 700, 7):
        alone = nd.random.multivariate_hypergeometric(colors[row], nsample[row], key=keys[row])
        np.testing.assert_array_equal(alone.asnumpy(), together[row])
    many = nd.random.multivariate_hypergeometric(colors[0], nsample[0], shape=700, key=keys[0]).asnumpy()
    np.testing.assert_array_equal(many[0], together[0])


def test_an_urn_of_many_colours():
    draws = mx.np.random.multivariate_hypergeometric(np.full(5001, 9), 20_000, 20).asnumpy()
    assert (draws.sum(1) == 20_000).all()
    assert_follows(draws[:, ::5].ravel(), urn(9, 45_000, 20_000))


@pytest.mark.parametrize(
    ("colors", "nsample", "message"),
    [
        ([3, 4], 8, "at most the sum"),
        ([1] * 20, 21, "at most the sum"),
        ([3, -1], 1, r"colors\[1\] is -1"),
        ([3, 4], 1.5, "whole"),
        ([2**24] * 2, 2**25, "fit"),
    ],
)
def test_bad_urns_are_refused(colors, nsample, message):
    with pytest.raises(ValueError, match=message):
        nd.random.multivariate_hypergeometric(colors, nsample)
