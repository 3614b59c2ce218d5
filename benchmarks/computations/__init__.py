"""Whole stochastic computations in float32, written once for each library as its users would write them.

Each module has a function for each computation, which takes the sizes and returns the call to time.
"""

import importlib

import numpy as np

SIZES = {
    "european": (8_000_000,),
    "asian": (50_000, 252),
    "asian_vega": (50_000, 252),
    "metropolis": (16, 20_000),
    "particle_filter": (10_000, 200),
    "epidemic": (10_000, 100),
    "elbo_gradient": (256, 1_000),
    "markov_chains": (200, 2_000),
    "wright_fisher": (300, 2_000),
}
SPOT, STRIKE, RATE, VOLATILITY = 100.0, 100.0, 0.05, 0.2
POPULATION, FIRST_CASES, INFECTION, RECOVERY = 1000.0, 10.0, 0.3, 0.1
FREEDOM = 4.0
MUTATION = 0.05


def calls_of(library, name, sizes=None):
    """The call, or a dict of calls by spelling."""
    module = importlib.import_module(f"benchmarks.computations.on_{library}")
    return getattr(module, name)(*(sizes or SIZES[name]))


def observations(count):
    return np.random.default_rng(0).standard_normal(count, np.float32)


def chain(states=8):
    """The transition matrix of a Markov chain, and a reward for each state."""
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.ones(states), states).astype(np.float32), rng.random(states, np.float32)
