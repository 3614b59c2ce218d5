"""Statistical checks of a generator: a function that takes a count and returns that many samples."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError
from mxsample.test_utils.comparison import to_numpy

Generator = Callable[[int], Any]


def gen_buckets_probs_with_ppf(
    ppf: Callable[[float], float], nbuckets: int
) -> tuple[list[tuple[float, float]], list[float]]:
    """Intervals of equal probability under the quantile function `ppf`, and their probabilities."""
    if nbuckets < 1:
        raise ArgumentError(f"nbuckets is {nbuckets}, but must be 1 or more")
    return [(ppf(i / nbuckets), ppf((i + 1) / nbuckets)) for i in range(nbuckets)], [1 / nbuckets] * nbuckets


def mean_check(generator: Generator, mu: float, sigma: float, nsamples: int = 1_000_000) -> bool:
    """Whether the samples' mean is within three standard errors of `mu`."""
    return bool(abs(to_numpy(generator(nsamples)).mean(dtype=float) - mu) < 3 * sigma / math.sqrt(nsamples))


def var_check(generator: Generator, sigma: float, nsamples: int = 1_000_000) -> bool:
    """Whether the samples' variance is within three standard errors, those of a normal law, of `sigma ** 2`."""
    variance = to_numpy(generator(nsamples)).var(dtype=float, ddof=1)
    return bool(abs(variance - sigma**2) < 3 * sigma**2 * math.sqrt(2 / (nsamples - 1)))


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """P(X > statistic), by the finite series for whole degrees of freedom, so that SciPy is not needed."""
    half = statistic / 2
    if not 0 < half < math.inf:
        return float(half == 0)
    powers = np.arange(freedom / 2 - 1, -0.25, -1).tolist()
    series = math.fsum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, series + freedom % 2 * math.erfc(math.sqrt(half)))


def _count(samples: np.ndarray, buckets: Sequence[Any]) -> np.ndarray:
    ordered, edges = np.sort(samples.astype(float), axis=None), np.asarray(buckets, float)
    if edges.ndim == 1:
        return np.searchsorted(ordered, edges, "right") - np.searchsorted(ordered, edges)
    return np.searchsorted(ordered, edges[:, 1]) - np.searchsorted(ordered, edges[:, 0])


def chi_square_check(
    generator: Generator, buckets: Sequence[Any], probs: Sequence[float], nsamples: int = 1_000_000
) -> tuple[float, np.ndarray, np.ndarray]:
    """Pearson's test: the p-value, the observed counts and the expected counts.

    A bucket is a value of a discrete law, or an interval `(low, high)` without its upper end.
    """
    if len(buckets) != len(probs):
        raise ArgumentError(f"there are {len(buckets)} buckets, but {len(probs)} probs")
    observed = _count(to_numpy(generator(nsamples)), buckets)
    expected = nsamples * to_numpy(probs).astype(float)
    possible = expected > 0
    statistic = float(((observed - expected)[possible] ** 2 / expected[possible]).sum())
    p_value = 0.0 if observed[~possible].any() else _chi_square_tail(statistic, int(possible.sum()) - 1)
    return p_value, observed, expected


def verify_generator(
    generator: Generator,
    buckets: Sequence[Any],
    probs: Sequence[float],
    nsamples: int = 1_000_000,
    nrepeat: int = 5,
    success_rate: float = 0.2,
    alpha: float = 0.05,
) -> list[float]:
    """The p-values of `nrepeat` chi-square tests. It is an AssertionError if under `success_rate` exceed `alpha`."""
    results = [chi_square_check(generator, buckets, probs, nsamples) for _ in range(nrepeat)]
    p_values = [p_value for p_value, _, _ in results]
    if sum(p_value > alpha for p_value in p_values) < nrepeat * success_rate:
        _, observed, expected = results[-1]
        raise AssertionError(
            f"the generator fails the chi-square test, with p-values {p_values}.\n"
            f"Buckets: {buckets}\nLast counts: {observed.tolist()}\nExpected: {expected.tolist()}"
        )
    return p_values
