"""Checks of draws against their exact law. Each fails by chance once in a million seeds."""

import numpy as np
from scipy import stats

SIGNIFICANCE = 1e-6


def as_numpy(draws):
    return np.asarray(draws.asnumpy() if hasattr(draws, "asnumpy") else draws)


def widened_at_the_ends(draws, law, lower, upper):
    """If no draw is on an end of the support, the nearest value inside stands for all that would round onto it."""
    info, kind = np.finfo(draws.dtype), draws.dtype.type
    with np.errstate(all="ignore"):
        low, high = (np.asarray(end).astype(kind) for end in law.support())
        first, last = np.where(low == 0, info.tiny, np.nextafter(low, kind(np.inf))), np.nextafter(high, kind(-np.inf))
    lower = np.where((draws == first) & (draws >= first).all(), -np.inf, lower)
    return lower, np.where((draws == last) & (draws <= last).all(), np.inf, upper)


def quantiles_of(draws, law):
    """The CDF at each draw, spread at random over the values that round to it, so that it is exactly uniform.

    `law` is a frozen SciPy distribution, whose parameters may be arrays.
    """
    draws = as_numpy(draws)
    x = draws.astype(np.float64)
    assert not np.isnan(x).any(), "a draw is NaN"
    below, above = x - 0.5, x + 0.5
    if draws.dtype.kind == "f":
        with np.errstate(over="ignore"):
            lower, upper = (np.nextafter(draws, draws.dtype.type(end)).astype(np.float64) for end in (-np.inf, np.inf))
        if draws.dtype == np.float64:  # No float64 lies halfway, and SciPy's arithmetic loses the subnormal ones.
            tiny = np.finfo(np.float64).tiny
            lower, upper = np.where(np.abs(x) <= tiny, -tiny, lower), np.where(np.abs(x) <= tiny, tiny, x)
        else:
            lower, upper = (np.where(np.isinf(x), near, x / 2 + near / 2) for near in (lower, upper))
        is_discrete = hasattr(law, "pmf")
        lower, upper = (lower, upper) if is_discrete else widened_at_the_ends(draws, law, lower, upper)
        below, above = (np.minimum(below, lower), np.maximum(above, upper)) if is_discrete else (lower, upper)
    with np.errstate(all="ignore"):
        low, high = law.cdf(below), law.cdf(above)
    return low + (high - low) * np.random.default_rng(0).random(x.shape)


def assert_uniform(quantiles):
    """A Kolmogorov-Smirnov test, and a chi-square test whose bins grow finer towards both tails."""
    quantiles = np.ravel(quantiles)
    pvalue = stats.kstest(quantiles, "uniform", method="asymp").pvalue
    assert pvalue > SIGNIFICANCE, f"the Kolmogorov-Smirnov p-value is {pvalue:.2g}"
    tail = 0.02 / 2.0 ** np.arange(1, 30)
    tail = tail[tail * quantiles.size >= 20]
    edges = np.sort([*np.linspace(0, 1, 51), *tail, *(1 - tail)])
    assert_counts(np.histogram(quantiles, edges)[0], np.diff(edges))


def assert_follows(draws, law):
    """Draws of any dtype follow a frozen SciPy distribution, continuous or discrete, up to their rounding."""
    draws = as_numpy(draws)
    if hasattr(law, "pmf") and np.ndim(law.support()[0]) == 0 and 0 < np.ptp(draws.astype(np.float64)) < 2000:
        values, counts = np.unique(draws, return_counts=True)
        assert (law.logpmf(values.astype(np.float64)) > -np.inf).all(), "a draw is impossible"
        if np.abs(values.astype(np.float64)).max() < 2048 or draws.dtype.kind != "f":
            edges = law.cdf(values[:-1].astype(np.float64))
            return assert_counts(counts, np.diff([0, *edges, 1]))
    return assert_uniform(quantiles_of(draws, law))


def assert_counts(counts, probabilities):
    """A chi-square test of counts against probabilities. Rare outcomes are pooled, and impossible ones never occur."""
    counts, probabilities = np.ravel(counts).astype(np.float64), np.ravel(probabilities).astype(np.float64)
    assert not counts[probabilities == 0].any(), "an outcome of probability 0 occurred"
    order = np.argsort(probabilities)
    counts, expected = counts[order], probabilities[order] / probabilities.sum() * counts.sum()
    rare = int(np.searchsorted(expected, 10))
    if rare:
        rare = max(rare, int(np.searchsorted(expected.cumsum(), 10)) + 1)
        counts, expected = (np.append(array[:rare].sum(), array[rare:]) for array in (counts, expected))
    if counts.size > 1:
        pvalue = stats.chi2.sf(((counts - expected) ** 2 / expected).sum(), counts.size - 1)
        assert pvalue > SIGNIFICANCE, f"the chi-square p-value is {pvalue:.2g}"


def assert_independent(first, second):
    """Paired draws are independent: a chi-square test on a grid of their ranks, and a test of rank correlation."""
    rng = np.random.default_rng(0)
    ranks = []
    for draws in (first, second):
        values = as_numpy(draws).ravel()
        shuffled = rng.permutation(values.size)  # Ties are broken at random.
        rank = np.empty(values.size)
        rank[shuffled[np.argsort(values[shuffled], kind="stable")]] = np.arange(values.size) / values.size
        ranks.append(rank)
    pvalue = stats.chi2_contingency(np.histogram2d(*ranks, bins=8)[0]).pvalue
    assert pvalue > SIGNIFICANCE, f"the p-value of independence is {pvalue:.2g}"
    correlation = np.corrcoef(*ranks)[0, 1]
    assert abs(correlation) * np.sqrt(values.size) < 5, f"the rank correlation is {correlation:.2g}"


def assert_neighbours_independent(draws, lags=(1, 2, 3, 4, 512)):
    """Each draw is independent of those that lie `lags` after it. No draw is in two pairs."""
    values = as_numpy(draws).ravel()
    for lag in lags:
        pairs = values[: values.size // (2 * lag) * 2 * lag].reshape(-1, 2, lag)
        assert_independent(pairs[:, 0], pairs[:, 1])


def assert_mean(values, mean, deviation=None):
    """The mean is within 5 standard errors. Without `deviation`, that of the values is used."""
    values = as_numpy(values).astype(np.float64)
    error = (values.std() if deviation is None else deviation) / np.sqrt(values.size)
    assert abs(values.mean() - mean) <= 5 * error, f"the mean is {values.mean()}, not {mean} +- {5 * error:.2g}"
