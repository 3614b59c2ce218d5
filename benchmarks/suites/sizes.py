"""One sampler of each kind from 1 draw to 1e8, which crosses the threshold for threads and every level of cache."""

from functools import partial

import numpy as np

from benchmarks.workload import Spelled, between, probabilities

SIZES = {f"1e{power}": 10**power for power in (0, 2, 4, 5, 6, 7, 8)}

# For each, the set-ups for mxsample and for NumPy, which also take the size.
SAMPLERS = {
    "normal": (
        lambda size, mx: partial(mx.nd.random.normal, shape=size),
        lambda size, rng: partial(rng.standard_normal, size, np.float32),
    ),
    "gamma": (
        lambda size, mx: partial(mx.nd.random.gamma, 2.5, shape=size),
        lambda size, rng: partial(rng.standard_gamma, 2.5, size, np.float32),
    ),
    "poisson": (
        lambda size, mx: partial(mx.nd.random.poisson, 30, shape=size),
        lambda size, rng: partial(rng.poisson, 30, size),
    ),
    "randint": (
        lambda size, mx: partial(mx.nd.random.randint, 0, 1000, size),
        lambda size, rng: partial(rng.integers, 0, 1000, size, np.int32),
    ),
    "bernoulli": (
        lambda size, mx: partial(mx.npx.random.bernoulli, mx.np.array(between(0, 1, size))),
        lambda size, rng: partial(lambda p: rng.random(size, np.float32) < p, between(0, 1, size)),
    ),
    "categorical": (
        lambda size, mx: partial(mx.nd.random.categorical, mx.nd.array(probabilities(100)), size),
        lambda size, rng: partial(lambda p: p.cumsum().searchsorted(rng.random(size)), probabilities(100)),
    ),
    "permutation": (
        lambda size, mx: partial(mx.nd.random.permutation, size),
        lambda size, rng: partial(rng.permutation, size),
    ),
}

ROWS = {
    f"{name}-{label}": Spelled(f"{size:,}", mxsample=partial(ours, size), numpy=partial(theirs, size))
    for name, (ours, theirs) in SAMPLERS.items()
    for label, size in SIZES.items()
}
