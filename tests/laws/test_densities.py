"""`random_pdf_X` and its gradients, against SciPy and mpmath."""

import itertools

import mpmath
import numpy as np
import pytest
from laws.families import FAMILIES, INF, columns, difference, variables

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.random.declare.registration import DISTRIBUTIONS

every_law = pytest.mark.parametrize("name", FAMILIES)
QUANTILES = np.array([1e-3, 0.1, 0.4, 0.8, 0.99])


def exact_law(name, *parameters):
    """The densities of these two take a rate in place of the samplers' scale."""
    if name in ("gamma", "exponential"):
        parameters = (*parameters[:-1], 1 / np.float64(parameters[-1]))
    return FAMILIES[name].exact(*parameters)


def density(name, x, *parameters, is_log=True):
    return getattr(nd, f"random_pdf_{name}")(x, *parameters, is_log=is_log)


def ordinary_points(name, quantiles=QUANTILES):
    values = columns(FAMILIES[name].ordinary, len(quantiles))
    return exact_law(name, *values).ppf(np.repeat(quantiles, len(FAMILIES[name].ordinary))), values


@every_law
def test_values(name):
    x, values = ordinary_points(name, [1e-9, *QUANTILES, 1 - 1e-6])
    expected = exact_law(name, *values).logpdf(x)
    np.testing.assert_allclose(density(name, x, *values).asnumpy(), expected, rtol=1e-10, atol=1e-10)
    np.testing.assert_allclose(density(name, x, *values, is_log=False).asnumpy(), np.exp(expected), rtol=1e-9)


@every_law
def test_the_ends_of_the_support_and_beyond(name):
    points = np.array([-INF, -1e300, -50, -1, 0, 1, 3, 1e300, INF])
    rows = FAMILIES[name].ordinary
    x, values = np.repeat(points, len(rows)), columns(rows, len(points))
    low, high = exact_law(name, *values).support()
    found = density(name, x, *values).asnumpy()
    assert not np.isnan(found).any()
    assert (found[(x < low) | (x > high) | np.isinf(x)] == -INF).all()
    with np.errstate(all="ignore"):
        expected = exact_law(name, *values).logpdf(x)
    has_a_lost_pole = name in ("power", "noncentral_chisquare", "noncentral_f")  # SciPy leaves those out.
    moderate = (np.abs(x) < 100) & ((x != 0) | (not has_a_lost_pole))
    np.testing.assert_allclose(found[moderate], expected[moderate], rtol=1e-9, atol=1e-9)
    assert np.isnan(density(name, x * np.nan, *values).asnumpy()).all()


@every_law
@pytest.mark.parametrize("is_log", [True, False])
def test_gradients(name, is_log):
    x, values = ordinary_points(name, QUANTILES[1:-1])
    marked = variables([x, *values])
    with autograd.record():
        result = density(name, *marked, is_log=is_log)
    result.backward()

    def exact(x, *parameters):
        return getattr(exact_law(name, *parameters), "logpdf" if is_log else "pdf")(x)

    for place, variable in enumerate(marked):
        size = np.abs(np.nan_to_num([x, *values][place], posinf=1, neginf=1))
        step = 1e-5 * (size if place == 0 and x.min() > 0 else np.maximum(size, 1))
        expected = difference(exact, [x, *values], place, step)
        np.testing.assert_allclose(
            variable.grad.asnumpy(), expected, rtol=1e-5, atol=1e-6 * np.abs(result.asnumpy()).max()
        )


def test_no_gradient_comes_from_outside_the_support():
    x, alpha, rate = variables([[-1, INF, 2], [2, 2, 2], [1, 1, 1]])
    with autograd.record():
        result = density("gamma", x, alpha, rate)
    result.backward()
    for variable in (x, alpha):
        assert variable.grad.asnumpy()[:2].tolist() == [0, 0] and variable.grad.asnumpy()[2] != 0


def log_gamma_density(x, a, rate):
    return a * mpmath.log(rate) + (a - 1) * mpmath.log(x) - rate * x - mpmath.loggamma(a)


def log_beta_density(x, a, b):
    return (a - 1) * mpmath.log(x) + (b - 1) * mpmath.log1p(-x) - mpmath.log(mpmath.beta(a, b))


def log_t_density(x, df):
    return -(df + 1) / 2 * mpmath.log1p(x * x / df) - mpmath.log(mpmath.sqrt(df) * mpmath.beta(0.5, df / 2))


def log_truncated_density(x, loc, scale, low, high):
    mass = mpmath.ncdf((loc - low) / scale) - mpmath.ncdf((loc - high) / scale)
    return mpmath.log(mpmath.npdf(x, loc, scale) / mass)


@pytest.mark.parametrize(
    ("name", "exact", "rows"),
    [
        ("gamma", log_gamma_density, [(1e15 + 3e7, 1e15, 1), (1e-300, 1e-3, 1e-100), (2, 1e-300, 1), (1e-9, 1e9, 1)]),
        ("beta", log_beta_density, [(0.25 + 1e-7, 1e12, 3e12), (1e-300, 1e-3, 2), (1e-20, 2, 1e20), (0.5, 1e-200, 1)]),
        ("standard_t", log_t_density, [(1.5, 1e15), (1e200, 0.5), (3, 1e-10)]),
        (
            "truncated_normal",
            log_truncated_density,
            [(1000.001, 0, 1, 1000, INF), (5, 0, 1, 5, 5 + 1e-9), (0.5, 0, 1e20, 0, 1), (26, 0, 1, 24.9, 26)],
        ),
    ],
)
def test_extreme_parameters_cancel_no_digits(name, exact, rows):
    with mpmath.workdps(60):
        expected = [float(exact(*map(mpmath.mpf, row))) for row in rows]
    np.testing.assert_allclose(density(name, *columns(rows)).asnumpy(), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("trailing", [(), (1,), (5,), (4, 50)])
def test_parameters_belong_to_the_first_axes_and_the_dtype_is_the_samples(dtype, trailing):
    x = np.random.default_rng(0).normal(size=(2, 3, *trailing)).astype(dtype)
    mu, sigma = np.array([[0.0], [1]], np.float32), np.array([1.0, 2, 3], np.float32)
    found = density("normal", x, mu, sigma).asnumpy()
    aligned = [value.reshape(value.shape + (1,) * len(trailing)).astype(np.float64) for value in (mu, sigma)]
    assert (found.shape, found.dtype) == (x.shape, x.dtype)
    np.testing.assert_allclose(found, exact_law("normal", *aligned).logpdf(x), rtol=4 * np.finfo(dtype).eps)


def test_a_parameter_sums_the_gradients_of_its_samples():
    x = np.random.default_rng(0).normal(size=(2, 100))
    mu, sigma = variables([[0, 1], [2]])
    with autograd.record():
        result = density("normal", x, mu, sigma)
    result.backward()
    gaps = x - [[0], [1]]
    np.testing.assert_allclose(mu.grad.asnumpy(), gaps.sum(1) / 4)
    np.testing.assert_allclose(sigma.grad.asnumpy(), [(gaps**2 / 8 - 1 / 2).sum()])


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("normal", ([0, 0], [1, 0]), r"random_pdf_normal: sigma\[1\] is 0"),
        ("normal", ([0, 0, 0], [1, 1, 1]), "does not broadcast"),
        ("gamma", ([1, np.nan], 1), r"alpha\[1\] is nan"),
        ("uniform", ([0, 2], [1, 1]), r"high\[1\] is 1"),
    ],
)
def test_bad_parameters_are_refused(name, parameters, message):
    with pytest.raises(mx.MXNetError, match=message):
        density(name, nd.ones((2, 4)), *parameters)


def scalar_laws(field):
    return [
        name
        for name, law in DISTRIBUTIONS.items()
        if getattr(law, field) and law.draw.__module__.startswith("mxsample.")
    ]


def log_prob_and_gradients(name, values, dtype):
    marked = variables(values, dtype)
    with autograd.record():
        result = getattr(nd._internal, f"_npi_{name}_log_prob")(*marked)
    result.backward()
    return result.asnumpy(), np.array([array.grad.asnumpy() for array in marked])


@pytest.mark.parametrize("name", scalar_laws("is_possible"))
def test_a_law_that_says_what_is_possible_agrees_with_its_density(name):
    law = DISTRIBUTIONS[name]
    pools = [[v for v in (-INF, 0, 0.5, 1, 2, INF) if p.domain.low <= v <= p.domain.high] for p in law.parameters]
    for place, parameter in enumerate(law.parameters):
        pools[place] = [v for v in pools[place] if not (parameter.domain.whole and v % 1) and (v or law.discrete)]
    values = columns(list(itertools.product([-1, 0, 1, 2, 3], *pools)))
    found, gradients = log_prob_and_gradients(name, values, "float64")
    claimed = True if law.is_possible is True else specialise(law.is_possible)(*values)
    np.testing.assert_array_equal(found > -INF, claimed)
    assert not gradients[:, found == -INF].any()


@pytest.mark.parametrize("name", scalar_laws("float32_density"))
def test_a_density_in_float32_is_that_in_float64_rounded(name):
    law, generator = DISTRIBUTIONS[name], np.random.default_rng(0)
    size = 10.0 ** generator.uniform(-15, 15, 2000) if not law.discrete else 1
    x = generator.integers(-1, 3, 2000) if law.discrete else generator.normal(0, 3, 2000) * size
    values = [np.float32(v) for v in (x, *(generator.uniform(*p.example, 2000) * size for p in law.parameters))]
    (single, slopes), (double, exact_slopes) = (log_prob_and_gradients(name, values, t) for t in ("float32", "float64"))
    np.testing.assert_allclose(single, double, rtol=4e-6, atol=1e-5)  # The scale's logarithm reaches 35.
    np.testing.assert_allclose(slopes * size, exact_slopes * size, rtol=4e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["gamma", "beta", "standard_t", "poisson"])
def test_float32_arrays_lose_no_digits_at_any_size_of_shape(name):
    """Their kernels have shorter series. Half of the points are near the mode, where terms cancel."""
    generator = np.random.default_rng(0)
    a, b, far = 10.0 ** (generator.uniform(-1, 1, (3, 3000)) * np.repeat([1.2, 7, 14], 1000))
    near = np.exp(generator.normal(size=3000) / np.sqrt(a + 1))
    spread = np.where(np.arange(3000) % 2, near, far)
    values = {
        "gamma": (a * b * spread, a, b),
        "beta": (1 / (1 + b / a / spread), a, b),
        "standard_t": (spread, np.minimum(a, 1e7)),
        "poisson": (np.floor(a * spread), a),
    }[name]
    values = [np.float32(column) for column in values]
    (single, slopes), (double, exact_slopes) = (log_prob_and_gradients(name, values, t) for t in ("float32", "float64"))
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(single, np.float32(double), rtol=1.2e-7, atol=1e-10)
        np.testing.assert_allclose(slopes, np.float32(exact_slopes), rtol=1.2e-7, atol=1e-10)


@pytest.mark.parametrize(("name", "dtype"), [("normal", "float32"), ("gamma", "float64")])
def test_a_large_call_has_the_bits_and_the_refusals_of_small_ones(name, dtype):
    generator, log_prob = np.random.default_rng(0), getattr(nd._internal, f"_npi_{name}_log_prob")
    x, scale = generator.uniform(0.5, 3, (2, 8, 5001)).astype(dtype)
    x[0, :3], scale[1, :2] = (np.nan, -INF, 0), (np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max)
    in_rows = [log_prob(row, 2, scales).asnumpy() for row, scales in zip(x, scale, strict=True)]
    np.testing.assert_array_equal(log_prob(x, 2, scale).asnumpy(), in_rows)
    with pytest.raises(mx.MXNetError, match="too large"):
        log_prob(x, 10**400, scale)
    for bad in (0, INF, np.nan):
        scale[6, 77] = bad
        with pytest.raises(mx.MXNetError, match=rf"scale\[6, 77\] is {bad}"):
            log_prob(x, 2, scale)
