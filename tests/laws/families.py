"""Each continuous law as SciPy has it, and the parameters at which it is tested."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

import mxsample as mx

INF = np.inf
BELOW_ONE = 1 - 1e-9


@dataclass(frozen=True)
class Family:
    exact: Callable
    """From the sampler's parameters to a frozen SciPy distribution."""
    ordinary: list
    """Parameters for each branch of the algorithm, and for both sides of each switch. The first are typical."""
    extreme: list = ()
    """Parameters towards the ends of the range."""
    only_float64: list = ()
    """Parameters whose draws a float32 cannot hold or tell apart."""


def truncated(loc, scale, low, high):
    return stats.truncnorm((low - loc) / scale, (high - loc) / scale, loc, scale)


class VonMises:
    """SciPy's law about its mode, cut open at -pi and pi. Its own distribution function is rough for a large kappa."""

    def __init__(self, mu, kappa):
        self.mu, self.kappa = mu, kappa
        self.logpdf, self.pdf = (getattr(stats.vonmises(kappa + 1e-300, mu), name) for name in ("logpdf", "pdf"))

    def _from_mode(self, x):
        turns = np.round((x - self.mu) / (2 * np.pi))
        reach = 12 / np.sqrt(self.kappa + 1e-300)
        half = np.clip(x - self.mu - 2 * np.pi * turns, -reach, reach) / 2
        nodes = zip(*np.polynomial.legendre.leggauss(40), strict=True)
        total = sum(weight * np.exp(-2 * self.kappa * np.sin(half * (1 + node) / 2) ** 2) for node, weight in nodes)
        return turns + half * total / (2 * np.pi * special.i0e(self.kappa))

    def cdf(self, x):
        return np.clip(self._from_mode(x) - self._from_mode(-np.pi), 0, 1)

    def sf(self, x):
        return 1 - self.cdf(x)

    def ppf(self, q):
        return stats.vonmises(self.kappa, self.mu).ppf(q)

    def support(self):
        return -INF, INF


class TurningVonMises(VonMises):
    """Cut open opposite its mode, so that a quantile turns with the mode as a draw does."""

    def cdf(self, x):
        return self._from_mode(x) + 0.5


class Kumaraswamy(stats.rv_continuous):
    def _logsf(self, x, a, b):
        return b * np.where(x**a < 0.5, np.log1p(-(x**a)), np.log(-np.expm1(a * np.log(x))))

    def _cdf(self, x, a, b):
        return -np.expm1(self._logsf(x, a, b))

    def _logpdf(self, x, a, b):
        return stats.beta.logpdf(x**a, 1, b) + np.log(a) + special.xlogy(a - 1, x)

    def _pdf(self, x, a, b):
        return np.exp(self._logpdf(x, a, b))

    def _ppf(self, q, a, b):
        return stats.beta.ppf(q, 1, b) ** (1 / a)


kumaraswamy = Kumaraswamy(a=0, b=1, shapes="a, b")


def noncentral_f(*parameters):
    law = stats.ncf(*parameters)
    law.logpdf = np.errstate(divide="ignore")(lambda x: np.log(law.pdf(x)))  # Its own overflows.
    return law


def location_scale(exact):
    return Family(exact, [(0.5, 2), (0, 1), (-3, 0.1)], [(0, 1e-30), (1e30, 1e30)], [(1e12 + 0.5, 1), (0, 1e300)])


def scaled(exact):
    return Family(lambda scale: exact(scale=scale), [(2,), (0.1,)], [(1e-30,), (1e30,)], [(1e-300,), (1e300,)])


def of_power(exact):
    return Family(exact, [(2.5,), (1,), (0.3,)], [(0.01,), (1e4,), (1e-300,)], [(1e12,)])


# A shape below 1 is raised. The acceptance test is a series if z / sqrt(9 shape) is under 2**-4, or 2**-7 in float64.
SHAPES = [2.5, 0.3, BELOW_ONE, 1, 30, 2000]

FAMILIES = {
    "uniform": Family(
        lambda low, high: stats.uniform(low, high - low),
        [(-1, 3), (0, 1), (-5, -4)],
        [(0, 1e-30), (-1e38, 1e38)],
        [(1e12 + 0.5, 1e12 + 1000), (-1e300, 1e300)],
    ),
    "normal": location_scale(stats.norm),
    "laplace": location_scale(stats.laplace),
    "logistic": location_scale(stats.logistic),
    "gumbel": location_scale(stats.gumbel_r),
    "standard_cauchy": Family(stats.cauchy, [()]),
    "exponential": scaled(stats.expon),
    "rayleigh": scaled(stats.rayleigh),
    "lognormal": Family(
        lambda mean, sigma: stats.lognorm(sigma, scale=np.exp(mean)),
        [(0.5, 0.8), (-2, 3)],
        [(0, 1e-4), (0, 60), (80, 1)],
        [(600, 1e-6)],
    ),
    "weibull": of_power(stats.weibull_min),
    "pareto": of_power(stats.lomax),
    "power": of_power(stats.powerlaw),
    "gamma": Family(
        lambda shape, scale: stats.gamma(shape, scale=scale),
        [(shape, 1.5) for shape in SHAPES],
        [(1e-3, 1), (0.02, 1e30), (1e-300, 1), (1e8, 1), (3, 1e-30)],
        [(1e15, 1), (1e20, 1e-20), (0.5, 1e300)],
    ),
    "chisquare": Family(stats.chi2, [(5,), (0.5,), (2 * BELOW_ONE,), (2,)], [(1e-3,), (1e8,)], [(1e15,)]),
    "beta": Family(
        stats.beta,
        [(2.5, 4), (0.5, 0.5), (0.3, 5), (5, 0.7), (BELOW_ONE, 1), (1, 1), (40, 2000)],
        [(1e-3, 1e-3), (1e-3, 2e-3), (1e-3, 5), (1e-100, 3e-100), (1e5, 2e5), (2, 1e20)],
        [(1e10, 2), (1e-2, 1e100)],
    ),
    "f": Family(
        stats.f,
        [(5, 12), (1, 1), (0.5, 8), (8, 0.5), (2 * BELOW_ONE, 2), (100, 3000)],
        [(0.1, 0.2), (1e7, 1e7), (3, 1e12)],
    ),
    "standard_t": Family(stats.t, [(5,), (0.7,), (1,), (2 * BELOW_ONE,), (2,), (300,)], [(0.1,), (1e12,)]),
    "triangular": Family(
        lambda left, mode, right: stats.triang((mode - left) / (right - left), left, right - left),
        [(-1, 0.5, 3), (0, 0.01, 1), (-5, -4.1, -4)],
        [(0, 0, 1e-30), (-1e38, 1e38, 1e38)],
    ),
    "vonmises": Family(
        VonMises,
        # The Bessel functions change their method at 20.
        [(0.5, 2), (0, 0.01), (-3, 4), (10, 1), (0, 19.9), (1, 20.1), (0, 400)],
        [(0, 0), (0, 1e-30), (0, 1e8), (0, 1e30)],
    ),
    "wald": Family(
        lambda mean, scale: stats.invgauss(mean / scale, scale=scale),
        [(1.5, 2), (1, 0.05), (0.3, 40)],
        [(1e10, 1e-10), (1, 1e6), (1e-30, 1e-30), (1e30, 1e30)],
    ),
    "loggamma": Family(stats.loggamma, [(shape,) for shape in SHAPES], [(1e-3,), (1e-30,), (1e8,)], [(1e15,)]),
    "kumaraswamy": Family(
        kumaraswamy, [(2, 3), (0.5, 0.7), (1, 1), (5, 200)], [(0.02, 1), (1e4, 0.5), (2, 1e20)], [(1e10, 2)]
    ),
    "noncentral_chisquare": Family(
        stats.ncx2,
        # The density sums every term up to a mode of 100, and a few of them beyond.
        [(5, 2), (0.5, 3), (1, 0.1), (2, 30), (3, 200), (400, 3000)],
        [(4, 0), (0.02, 0.5), (3, 1e-30), (1e6, 300)],
    ),
    "noncentral_f": Family(
        noncentral_f, [(5, 12, 2), (0.5, 8, 3), (8, 1.5, 1), (3, 40, 200), (100, 3000, 900)], [(0.1, 0.2, 1), (3, 4, 0)]
    ),
    "truncated_normal": Family(
        truncated,
        # Normal proposals serve an interval that starts below -0.47 and is wider than 2.5, or its mirror image.
        [
            *[(0.5, 2, -1, 3), (0, 1, -2, 2), (0, 1, -INF, INF), (0, 1, 0, INF), (0, 1, -INF, -1), (1, 3, -9, -4)],
            *[(0, 1, -0.48, 4), (0, 1, -0.46, 4), (0, 1, -4, 0.48), (0, 1, -4, 0.46)],
            *[(0, 1, -1.2, 1.29), (0, 1, -1.2, 1.31), (0, 1, -1, 1), (0, 1, 3, 3.5), (0, 1, 30, INF)],
        ],
        [(0, 1, -1e-5, 2e-5), (-1000, 1, 0, INF), (0, 1e6, -1, 1), (0, 1e-30, 0, INF)],
        [(0, 1, 1000, 1000.001), (0, 1, 5, 5 + 1e-7)],
    ),
}


def draw(name, *parameters, **keywords):
    return getattr(mx.nd.random, name)(*parameters, **keywords).asnumpy()


def columns(rows, repeats=1):
    """One float64 array for each parameter, in which neighbouring elements come from different rows."""
    return list(np.tile(np.array(rows, np.float64).reshape(len(rows), -1), (repeats, 1)).T.copy())


def variables(arrays, dtype="float64"):
    marked = [mx.nd.array(array, dtype=dtype) for array in arrays]
    for array in marked:
        array.attach_grad()
    return marked


def difference(function, values, place, step):
    """The derivative of `function(*values)` by one of them, from four points."""

    def at(offset):
        return function(*values[:place], values[place] + offset * step, *values[place + 1 :])

    return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step)
