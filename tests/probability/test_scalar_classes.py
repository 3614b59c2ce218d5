"""Every class of one number against SciPy."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean
from laws.families import difference
from probability.cases import INF, SCALARS, P, arrays, columns, statistic

import mxsample as mx
from mxsample import autograd

pytestmark = [pytest.mark.parametrize("name", SCALARS), pytest.mark.filterwarnings("ignore::RuntimeWarning")]
QUANTILES = np.array([[0.003], [0.3], [0.52], [0.99]])
IN_SCIPY = {"entropy": "entropy", "mean": "mean", "variance": "var", "cdf": "cdf", "icdf": "ppf"}


def log_density(law):
    return getattr(law, "logpmf", None) or law.logpdf


def is_discrete(case):
    return hasattr(case.exact(*case.ordinary[0]), "pmf")


def test_functions_of_a_value(name):
    case = SCALARS[name]
    values = columns([*case.ordinary, *case.extreme])
    ours, exact = case.make(*arrays(values)), case.exact(*values)
    x = ours.icdf(mx.np.array(QUANTILES, "float64")).asnumpy()
    is_plain = np.isfinite(log_density(exact)(x)) & ((abs(x) > 1e-300) & (abs(x - 1) > 1e-9) | is_discrete(case))
    assert is_plain[:, : len(case.ordinary)].all()
    np.testing.assert_allclose(
        ours.log_prob(x).asnumpy()[is_plain], log_density(exact)(x)[is_plain], rtol=1e-8, atol=1e-8
    )
    np.testing.assert_allclose(ours.cdf(x).asnumpy()[is_plain], exact.cdf(x)[is_plain], rtol=1e-8)
    if is_discrete(case):
        np.testing.assert_array_equal(x, exact.ppf(QUANTILES))
    else:
        np.testing.assert_allclose(exact.cdf(x)[is_plain], (QUANTILES + 0 * x)[is_plain], rtol=1e-6)


def test_the_ends_of_the_support_and_beyond(name):
    case = SCALARS[name]
    ours, exact = case.make(*map(float, case.ordinary[0])), case.exact(*case.ordinary[0])
    x = np.array([-INF, -1e30, -3.25, 0.5, 3.25, 1e30, INF, np.nan])
    np.testing.assert_allclose(ours.cdf(x).asnumpy()[:-1], exact.cdf(np.clip(x[:-1], -1e15, 1e15)), atol=1e-7)
    found = ours.log_prob(x).asnumpy()
    np.testing.assert_allclose(found[2:5], log_density(exact)(x[2:5]), rtol=1e-6)
    assert (found[[0, -2]] == -INF).all() and not np.isnan(found[:-1]).any() and np.isnan(found[-1])
    low, high = (-np.pi, np.pi) if name == "VonMises" else exact.support()
    ends = ours.icdf(np.array([-0.1, 0, 1, 1.1])).asnumpy()
    np.testing.assert_allclose(ends, [np.nan, low, high, np.nan], atol=1e-15)


def test_moments_and_entropy(name):
    case = SCALARS[name]
    # SciPy integrates for Kumaraswamy's, and sums for the entropy of counts: neither reaches the extremes.
    rows = [*case.ordinary, *case.extreme * (name != "Kumaraswamy")]
    ours = case.make(*arrays(columns(rows)))
    for what in ("entropy", "mean", "variance"):
        if what in case.lacks:
            with pytest.raises(NotImplementedError, match=what):
                statistic(ours, what)
            continue
        expected = np.array([getattr(case.exact(*row), IN_SCIPY[what])() for row in rows])
        found = statistic(ours, what).asnumpy()
        is_known = ~np.isnan(expected) | (what != "entropy")
        np.testing.assert_allclose(found[is_known], expected[is_known], rtol=2e-6, atol=1e-14, err_msg=what)


def test_float32_draws_follow_the_law_and_have_a_finite_log_prob(name):
    case = SCALARS[name]
    values = [column.astype(np.float32).astype(np.float64) for column in columns([*case.ordinary, *case.extreme])]
    ours, count = case.make(*arrays(values, "float32")), len(case.ordinary)
    draws, (joint_draws, log_probs) = ours.sample_n(20_000), ours.sample_and_log_prob((20_000, len(values[0])))
    for x in (draws, joint_draws):
        assert x.dtype == "float32" and ours.support.contains(x).all()
        assert np.isfinite(ours.log_prob(x).asnumpy()).all()
        assert_follows(x.asnumpy()[:, :count], case.exact(*(column[:count] for column in values)))
    assert np.isfinite(log_probs.asnumpy()).all()
    np.testing.assert_allclose(
        np.median(abs(log_probs - ours.log_prob(joint_draws)).asnumpy()[:, :count], 0), 0, atol=1e-5
    )
    if "entropy" not in case.lacks:
        for column, entropy in zip(log_probs.asnumpy().T, ours.entropy().asnumpy(), strict=True):
            assert_mean(-column, entropy, column.std() + 1e-3)


def gradients(function, values, order=1):
    """Of the sum of the results, by each value; for order 2, of the sum of the squares of those."""
    marked = arrays(values)
    with autograd.record():
        total = function(*marked) + 0 * sum(mx.np.nan_to_num(array, posinf=0).sum() for array in marked)
        if order == 2:
            total = sum((slope * slope).sum() for slope in autograd.grad(total, marked, create_graph=True))
    total.backward()
    return [array.grad.asnumpy() for array in marked]


def assert_derivatives(found, function, values, skipped, what):
    for place, value in enumerate(values):
        if place not in skipped:
            step = 1e-4 * np.where(np.isfinite(value), np.minimum(abs(value), 1) + (value == 0), 1)
            expected = difference(function, values, place, step)
            np.testing.assert_allclose(found[place], expected, rtol=2e-5, atol=2e-7, err_msg=f"{what} by {place}")


def points(case):
    values = columns(case.ordinary)
    return np.array([case.make(*arrays(values)).icdf(0.375).asnumpy(), *values])


def test_gradients(name):
    case = SCALARS[name]
    x, *values = points(case)
    skipped = [place + 1 for place in case.whole] + [0] * is_discrete(case)
    functions = {"log_prob": x, "cdf": x, **({} if is_discrete(case) else {"icdf": x * 0 + 0.375})}
    for what, first in functions.items():

        def exact(first, *values, what=what):
            law = case.exact(*values)
            if (name, what) == ("VonMises", "icdf"):
                return x - (law.cdf(x) - first) / law.pdf(x)
            return (log_density(law) if what == "log_prob" else getattr(law, IN_SCIPY[what]))(first)

        found = gradients(lambda x, *values, what=what: getattr(case.make(*values), what)(x), [first, *values])
        assert_derivatives(found, exact, [first, *values], skipped, what)
    for what in {"entropy", "mean", "variance"} - {*case.lacks, *["mean", "variance"] * ("Cauchy" in name)}:

        def value(*values, what=what):
            return statistic(case.make(*arrays(values)), what).asnumpy()

        found = gradients(lambda *values, what=what: statistic(case.make(*values), what), values)
        assert_derivatives(found, value, values, case.whole, what)


def test_second_derivatives_of_log_prob(name):
    case = SCALARS[name]
    values = list(points(case))

    def log_prob(x, *values):
        return case.make(*values).log_prob(x)

    def squares(*values):
        return np.square(gradients(log_prob, values)).sum(0)

    skipped = [place + 1 for place in case.whole] + [0] * is_discrete(case)
    assert_derivatives(gradients(log_prob, values, 2), squares, values, skipped, "the score")


def test_a_draw_has_the_gradient_of_its_quantile(name):
    case = SCALARS[name]
    values, key = columns(case.ordinary), mx.random.key(5)
    assert case.make(*arrays(values)).has_grad != is_discrete(case)
    if is_discrete(case):
        with pytest.raises(NotImplementedError, match="reparameterised"):
            case.make(*arrays(values)).rsample()
    elif name != "VonMises":  # Its draws turn with the mode, but its quantiles start at -pi.
        p = case.make(*arrays(values)).cdf(case.make(*arrays(values)).rsample(key=key))
        expected = gradients(lambda *values: case.make(*values).icdf(p), values)
        found = gradients(lambda *values: case.make(*values).rsample(key=key), values)
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_invalid_parameters_are_refused(name):
    case = SCALARS[name]
    for place in range(len(case.ordinary[0])):
        for bad in (np.nan, mx.np.array([case.ordinary[0][place], np.nan])):
            with pytest.raises(ValueError, match=rf"{name.partition('-')[0]}.* is nan|\[1\] is nan"):
                case.make(*case.ordinary[0][:place], bad, *case.ordinary[0][place + 1 :])
    assert isinstance(case.make(*case.ordinary[0]), P.Distribution)
