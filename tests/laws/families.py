"""Each continuous law as SciPy has it, and the parameters at which it is tested."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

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
