"""Single calls a step away from the headline's: flat logits, shapes that keep changing, small draws, first use."""

import itertools
from functools import partial

import numpy as np

from benchmarks.index_draws import Decoding
from benchmarks.interfaces import Through
from benchmarks.suites.distributions import multivariate_normal
from benchmarks.suites.limits import cold_start
from benchmarks.workload import SelfTimed, Spelled, logits, probabilities

TITLE = "Single calls"


def flat_top_p(rows):
    description = f"{rows} x 151,936 logits of deviation 1.7"
    row = Decoding(description, lambda: logits(rows, 151_936) * np.float32(1.7 / 3), temperature=1.0, top_p=0.95)
    return Through(row, lambda mx: mx, ["numpy"])  # The others sort several times more slowly.


def growing(draw, first=10_000):
    """No length comes twice."""
    following = itertools.count(first).__next__
    return lambda: draw(following())


def one_index(draw, convert=np.asarray):
    """There are more lengths than any cache holds. Both libraries get their rows ready-made."""
    weights = probabilities(6000)
    following = itertools.cycle([convert(weights[:length]) for length in range(100, 6000)]).__next__
    return lambda: draw(following())


def numpy_index(rng, weights):
    totals = weights.cumsum()
    return totals.searchsorted(rng.random() * totals[-1])


def alias_urn(rng):
    from scipy.stats.sampling import DiscreteAliasUrn

    return {"alias urn": partial(DiscreteAliasUrn(probabilities(900_000), random_state=rng).rvs, 48)}


def first_use(draw):
    source = f"import mxsample as mx, numpy; mx.nd.random.{draw}.asnumpy()"
    return SelfTimed("import and a first draw, with an empty kernel cache", 1, mxsample=lambda _: cold_start(source))


ROWS = {
    "top-p-flat": flat_top_p(20),
    "top-p-flat-one-row": flat_top_p(1),
    "choice-growing": Spelled(
        "64 distinct of n, which grows on each call",
        mxsample=lambda mx: growing(lambda n, choice=mx.nd.random.choice: choice(n, 64, False)),
        numpy=lambda rng: growing(lambda n: rng.choice(n, 64, False)),
    ),
    "index-changing": Spelled(
        "one index from a row whose length keeps changing",
        mxsample=lambda mx: one_index(mx.nd.random.categorical, mx.nd.array),
        numpy=lambda rng: one_index(partial(numpy_index, rng)),
    ),
    "table": Spelled(
        "48 draws from the same 900,000 weights",
        mxsample=lambda mx: partial(mx.random.Table(probabilities(900_000)).sample, 48),
        numpy=alias_urn,
    ),
    "multivariate-normal": multivariate_normal(100, 200),
    "multivariate-normal-small": multivariate_normal(10, 3),
    "normal-small": Spelled(
        "32 draws",
        mxsample=lambda mx: partial(mx.nd.random.normal, shape=32),
        numpy=lambda rng: partial(rng.standard_normal, 32, np.float32),
    ),
    "sum-columns": Spelled(
        "`sum(axis=0)` of 1,500 x 2,100",
        mxsample=lambda mx: partial(mx.nd.sum, mx.nd.array(logits(1500, 2100)), axis=0),
        numpy=lambda rng: partial(logits(1500, 2100).sum, 0),
        torch=lambda torch: partial(torch.from_numpy(logits(1500, 2100)).sum, 0),
    ),
    "first-normal": first_use("normal(shape=1000)"),
    "first-beta": first_use("beta(2, 3, shape=1000)"),
    "first-dirichlet": first_use("dirichlet(numpy.ones(5), 100)"),
    "first-counts": first_use("multinomial(50, numpy.ones(10) / 10, 100)"),
    "first-distinct": first_use("categorical(numpy.ones((4, 1000), 'float32'), shape=5, replace=False)"),
    "first-poisson": first_use("poisson(30, shape=1000)"),
    "first-top-p": first_use("categorical(logits=numpy.ones((4, 50_257), 'float32'), top_p=0.9)"),
}
