"""Reparameterised and implicit gradients, against the derivative of the exact quantile function."""

import mpmath
import numpy as np
import pytest
from exact import assert_mean
from laws.families import FAMILIES, INF, TurningVonMises, columns, difference, variables

import mxsample as mx
from mxsample import autograd, nd, sym

DIFFERENTIABLE = [name for name in FAMILIES if name != "standard_cauchy"]


def draws_and_gradients(name, arrays, dtype="float64", head=None, **keywords):
    marked = variables(arrays, dtype)
    with autograd.record():
        draws = getattr(nd.random, name)(*marked, dtype=dtype, **keywords)
    draws.backward(None if head is None else nd.array(head, dtype=dtype))
    return draws.asnumpy(), [array.grad.asnumpy() for array in marked]


def quantile_slope(exact, x, values, place):
    """Minus the derivative of the CDF over the density, from the nearer tail."""
    upper = exact(*values).cdf(x) > 0.5
    moved = np.isfinite(values[place])

    def tail(*shifted):
        return np.where(upper, -exact(*shifted).sf(x), exact(*shifted).cdf(x))

    step = 1e-5 * np.where(moved, np.maximum(np.abs(values[place]), 0.1) ** 0.5, 1)
    return -difference(tail, values, place, step) / exact(*values).pdf(x)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_a_draw_moves_with_its_quantile(name):
    family = FAMILIES[name]
    values = columns(family.ordinary, 60)
    x, gradients = draws_and_gradients(name, values)
    quantiles = family.exact(*values).cdf(x)
    inner = (quantiles > 0.003) & (quantiles < 0.997)  # The differences must stay inside the support.
    for place, gradient in enumerate(gradients):
        expected = quantile_slope(TurningVonMises if name == "vonmises" else family.exact, x, values, place)
        np.testing.assert_allclose(gradient[inner], expected[inner], rtol=2e-6, atol=1e-7)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_are_finite_wherever_draws_are(name):
    family = FAMILIES[name]
    x, gradients = draws_and_gradients(name, columns([*family.extreme, *family.only_float64], 100))
    assert not np.isnan(gradients).any()
    assert np.isfinite(np.array(gradients)[:, np.abs(x) < 1e250]).all()


def slope_of(law, x, by, **parameters):
    operator = getattr(nd._internal, f"_backward_{law}_law")
    given = {name: np.broadcast_to(np.float64(value), np.shape(x)) for name, value in parameters.items()}
    return operator(np.asarray(x, np.float64), of="draw", by=by, **given).asnumpy()


@pytest.mark.parametrize("shape", [1e-3, 0.3, 1, 2.5, 6, 9.99, 10, 50, 1000])
def test_implicit_gamma_gradient_on_every_branch(shape):
    def exact(x):
        ends, sign = ((0, x), -1) if x < shape else ((x, mpmath.inf), 1)
        slope = mpmath.diff(lambda a: mpmath.gammainc(a, *ends, regularized=True), shape)
        return float(sign * slope / mpmath.exp((shape - 1) * mpmath.log(x) - x - mpmath.loggamma(shape)))

    points = [1e-30, 1e-3, 0.5, shape + 2.99, shape + 3.01, 40 + 3 * shape]
    points += [shape * ratio for ratio in (0.1, 0.36, 0.37, 0.9, 1, 1.1, 2.7, 2.73)]
    with mpmath.workdps(30):
        expected = [exact(mpmath.mpf(x)) for x in points]
    np.testing.assert_allclose(slope_of("gamma", points, 1, alpha=shape, beta=1), expected, rtol=1e-8)


@pytest.mark.parametrize("a", [0.01, 0.5, 3, 9.99, 10, 400])
@pytest.mark.parametrize("b", [0.02, 1, 9.99, 10, 60, 3e5])
def test_implicit_beta_gradient_on_every_branch(a, b):
    family, values = FAMILIES["beta"], [np.float64(a), np.float64(b)]
    x = family.exact(a, b).ppf([1e-8, 0.01, 0.3, 0.5, 0.7, 0.99, 1 - 1e-8])
    x = x[(x > 1e-200) & (x < 1 - 1e-9)]
    upper = family.exact(a, b).cdf(x) > 0.5

    def tail(*shifted):
        return np.where(upper, -family.exact(*shifted).sf(x), family.exact(*shifted).cdf(x))

    for place in (0, 1):
        expected = -difference(tail, values, place, 2e-4 * values[place] / (1 + min(a, b)) ** 0.5)
        expected /= family.exact(a, b).pdf(x)
        np.testing.assert_allclose(slope_of("beta", x, place + 1, a=a, b=b), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("gamma", (2, 3), (3, 2)),
        ("gamma", (0.02, 1), (1, 0.02)),
        ("gamma", (1e6, 1), (1, 1e6)),
        ("chisquare", (3,), (1,)),
        ("beta", (2, 3), (3 / 25, -2 / 25)),
        ("beta", (0.2, 0.3), (0.3 / 0.25, -0.2 / 0.25)),
        ("f", (5, 12), (0, -2 / 100)),
        ("normal", (1, 2), (1, 0)),
        ("truncated_normal", (0, 1, 0, INF), (1 - 2 / np.pi, (2 / np.pi) ** 0.5, 2 / np.pi, 0)),
    ],
)
def test_the_mean_gradient_in_float32_is_that_of_the_mean(name, parameters, expected):
    _, gradients = draws_and_gradients(name, columns([parameters], 50_000), "float32")
    for gradient, mean in zip(gradients, expected, strict=True):
        assert gradient.dtype == np.float32
        assert_mean(gradient, mean)


@pytest.mark.parametrize("name", ["normal", "gamma"])
def test_gradients_are_summed_over_broadcast_and_sample_axes(name):
    first, second, key = np.array([[0.5], [2], [4]]), np.array([1.0, 3]), mx.random.key(0)
    head = np.random.default_rng(0).normal(size=(3, 2, 5))
    whole = [np.broadcast_to(value[..., None], head.shape) for value in (first, second)]
    x, summed = draws_and_gradients(name, [first, second], head=head, shape=5, key=key)
    same, each = draws_and_gradients(name, whole, head=head, key=key)
    np.testing.assert_array_equal(x, same)
    np.testing.assert_allclose(summed[0], each[0].sum((1, 2))[:, None])
    np.testing.assert_allclose(summed[1], each[1].sum((0, 2)))


def test_numpy_forms_sum_over_their_first_axes():
    scale = mx.np.array([1.0, 3])
    scale.attach_grad()
    for sample in (
        lambda: mx.np.random.exponential(scale, (4, 2)),
        lambda: mx.np.random.gamma(2, scale, (4, 2)),
        lambda: mx.npx.random.normal_n(0, scale, 4),
        lambda: mx.npx.random.uniform_n(0, scale, 4),
    ):
        with autograd.record():
            draws = sample()
        draws.backward()
        np.testing.assert_allclose(scale.grad.asnumpy(), draws.asnumpy().sum(0) / [1, 3], rtol=1e-5)


@pytest.mark.parametrize(("loc", "scale"), [(1e8, 1e-3), (2, 0)])
def test_the_gradient_of_a_scale_survives_where_the_draw_loses_its_noise(loc, scale):
    mx.random.seed(3)
    standard = nd.random.normal(shape=100).asnumpy()
    mx.random.seed(3)
    _, (by_loc, by_scale) = draws_and_gradients("normal", columns([(loc, scale)], 100), "float32")
    np.testing.assert_array_equal(by_loc, 1)
    np.testing.assert_array_equal(by_scale, standard)


def test_a_limit_of_truncation_passes_the_gradient_to_what_it_equals():
    _, gradients = draws_and_gradients("truncated_normal", columns([(1, 0, 0, 2), (-1, 0, 0, 2), (0, 1, 3, 3)]))
    np.testing.assert_array_equal(gradients, [[1, 0, 0], [0, 0, 0], [0, 1, 0.5], [0, 0, 0.5]])


def test_backward_takes_no_ticket():
    (alpha,) = variables([[1, 2]], "float32")
    with autograd.record():
        draws = nd.random.gamma(alpha, alpha) + nd.random.normal(alpha, alpha)
    before = mx.random.get_state()
    draws.backward()
    assert mx.random.get_state() == before


def test_a_graph_has_the_gradients_of_nd():
    values = columns([(0.5, 2), (3, 1)])
    mx.random.seed(5)
    _, expected = draws_and_gradients("gamma", values, "float32", shape=3)
    graph = sym.random.gamma(sym.var("alpha"), sym.var("beta"), shape=3)
    executor = graph.simple_bind(mx.cpu(), alpha=(2,), beta=(2,))
    mx.random.seed(5)
    executor.forward(is_train=True, alpha=nd.array(values[0]), beta=nd.array(values[1]))
    executor.backward(nd.ones((2, 3)))
    np.testing.assert_allclose([array.asnumpy() for array in executor.grad_arrays], expected, rtol=1e-6)


def test_a_second_derivative_is_exact_or_an_error():
    (scale,) = variables([[2, 3]])
    with autograd.record():
        draws = nd.random.normal(0, scale, dtype="float64")
        (slope,) = autograd.grad(draws**2, [scale], create_graph=True)
    slope.backward()
    np.testing.assert_allclose(scale.grad.asnumpy(), 2 * (draws / scale).asnumpy() ** 2)
    with pytest.raises(mx.MXNetError, match="gradient"):
        with autograd.record():
            (slope,) = autograd.grad(nd.random.gamma(scale, 1), [scale], create_graph=True)
        slope.backward()
