"""Whole stochastic computations under `mx.jit`, beside JAX, NumPy and hand-written Numba.

With a seed, each size is drawn afresh, from half to twice the usual one.
"""

import numpy as np

from benchmarks.computations import SIZES, calls_of
from benchmarks.workload import Spelled

TITLE = "Whole computations"

DESCRIPTIONS = {
    "european": "Mean payoff of a call option over {:,} normals",
    "asian": "An option on the mean price: {:,} paths of {:,} steps",
    "asian_vega": "Its gradient to the volatility: {:,} paths of {:,} steps",
    "metropolis": "{:,} chains of {:,} random-walk steps in two dimensions",
    "particle_filter": "{:,} particles, {:,} steps: move, weigh, resample",
    "epidemic": "{:,} towns, {:,} steps of two binomial draws",
    "elbo_gradient": "Gradient of a Student-t likelihood over {:,} x {:,} normals",
    "markov_chains": "{:,} chains, {:,} steps: gather a row, draw an index, average",
    "wright_fisher": "{:,} individuals, {:,} generations: weigh, draw parents, gather, average",
}


def rows(seed):
    rng = np.random.default_rng(seed)

    def row(name):
        sizes = [size if seed is None else round(size * 2 ** rng.uniform(-1, 1)) for size in SIZES[name]]
        libraries = ("mxsample", "jax", "numpy", "numba")
        setups = {library: lambda _, library=library: calls_of(library, name, sizes) for library in libraries}
        return Spelled(DESCRIPTIONS[name].format(*sizes), **setups)

    return {name.replace("_", "-"): row(name) for name in SIZES}
