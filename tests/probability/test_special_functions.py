import mpmath
import numpy as np
import pytest
from laws.families import difference, variables
from scipy import special, stats

from mxsample import autograd, nd

SHAPES = [1e-3, 0.5, 1, 2, 7.5, 29.9, 30, 400, 1e6]
QUANTILES = [1e-200, 1e-12, 1e-3, 0.3, 0.5, 0.7, 0.9, 0.999, 1 - 1e-12]


def ours(name, *arrays):
    return getattr(nd._internal, f"_special_{name}")(*arrays)


def test_the_normal_tails():
    x = np.array([-np.inf, -37, -9, -1, -1e-9, 0, 0.3, 5, 1e200, np.inf, np.nan])
    np.testing.assert_allclose(ours("ndtr", x).asnumpy(), special.ndtr(x), rtol=5e-13)
    p = np.array([-1, 0, 5e-324, *QUANTILES, 0.4999, 1, 2, np.nan])
    np.testing.assert_allclose(ours("ndtri", p).asnumpy(), special.ndtri(p), rtol=1e-14, atol=1e-15)


def test_bessel_functions():
    x = np.array([0, 1e-5, 1, 19.99, 20, 300, 1e12])
    np.testing.assert_allclose(ours("log_scaled_bessel", x).asnumpy(), np.log(special.i0e(x)), atol=1e-14)
    with mpmath.workdps(40):
        gaps = [float(1 - mpmath.besseli(1, value) / mpmath.besseli(0, value)) for value in x]
    np.testing.assert_allclose(ours("bessel_gap", x).asnumpy(), gaps, rtol=1e-12)


def test_incomplete_gamma_functions():
    a, q = (grid.ravel() for grid in np.meshgrid(SHAPES[:-1], QUANTILES))
    a, x = np.tile(a, 3), np.concatenate([stats.gamma.ppf(q, a), a + 2.99, a + 3.01])
    np.testing.assert_allclose(ours("gammainc", a, x).asnumpy(), special.gammainc(a, x), rtol=1e-11)
    np.testing.assert_allclose(ours("gammaincc", a, x).asnumpy(), special.gammaincc(a, x), rtol=1e-11, atol=1e-14)
    z = np.array([-3.0, 0, 1])
    np.testing.assert_allclose(ours("gammainc", z * 0 + 1e14, 1e14 + 1e7 * z).asnumpy(), special.ndtr(z), rtol=1e-5)


def test_the_incomplete_beta_function():
    a, b, q = (grid.ravel() for grid in np.meshgrid(SHAPES, SHAPES, QUANTILES[1:]))
    x = np.clip(special.betaincinv(a, b, q), 1e-300, 1)
    np.testing.assert_allclose(ours("betainc", a, b, x, 1 - x).asnumpy(), special.betainc(a, b, x), rtol=1e-9)


@pytest.mark.parametrize("name", ["gammainc", "betainc"])
def test_derivatives_by_the_shapes(name):
    a, b, q = (grid.ravel() for grid in np.meshgrid(SHAPES[1:-1], [1, 40], [0.01, 0.6, 0.99]))
    values = [a, stats.gamma.ppf(q, a)] if name == "gammainc" else [a, b, stats.beta.ppf(q, a, b)]
    marked = variables(values)
    with autograd.record():
        result = ours(name, *marked, *[1 - marked[-1]] * (name == "betainc"))
    result.backward()
    for place, value in enumerate(values):
        step = 1e-4 * (np.minimum(value, 1 - value) if place == 2 else value)
        expected = difference(getattr(special, name), values, place, step)
        np.testing.assert_allclose(marked[place].grad.asnumpy(), expected, rtol=1e-6)
