"""The rows of the GPU benchmark, and how CuPy's users would write them."""

import functools
from functools import partial

import numpy as np

from benchmarks.computations import SIZES, calls_of
from benchmarks.gpu import on_torch
from benchmarks.index_draws import Categorical, CategoricalBackward, Decoding, WithoutReplacement
from benchmarks.suites import headline
from benchmarks.workload import Spelled, between, logits, probabilities


def cupy_inverse_cdf(cupy, rng, weights, draws=1):
    totals = weights.cumsum(-1)
    targets = rng.random((len(totals), draws), np.float32) * totals[:, -1:]
    if draws == 1:
        return (totals > targets).argmax(-1)
    if len(totals) == 1:
        return cupy.searchsorted(totals[0], targets[0])
    # CuPy searches one sorted array, so each row is lifted above the last.
    rows = cupy.arange(len(totals))[:, None]
    return cupy.searchsorted((totals + 2.0 * rows).ravel(), targets + 2.0 * rows) - rows * totals.shape[1]


def cupy_categorical(row, cupy, rng):
    return {"cumsum": partial(cupy_inverse_cdf, cupy, rng, cupy.asarray(row.weights()), row.draws)}


def cupy_decoding(row, cupy, rng):
    data = cupy.asarray(row.make())

    def draw():
        kept = cupy.argsort(-data, -1)[:, : row.top_k] if row.top_k or row.top_p else None
        scores = data if kept is None else cupy.take_along_axis(data, kept, 1)
        weights = cupy.exp((scores - scores.max(-1, keepdims=True)) / row.temperature)
        if row.top_p:
            totals = weights.cumsum(-1)
            weights *= totals - weights < row.top_p * totals[:, -1:]
        drawn = cupy_inverse_cdf(cupy, rng, weights)
        return drawn if kept is None else cupy.take_along_axis(kept, drawn[:, None], 1)

    return {"sort + cumsum" if row.top_k or row.top_p else "cumsum": draw}


def cupy_race(row, cupy, rng):
    weights = cupy.asarray(probabilities(row.classes))
    return {"race": lambda: (rng.standard_exponential(row.classes, np.float32) / weights).argsort()[: row.draws]}


def cupy_counts(row, cupy, rng):
    return {"": partial(cupy.random.multinomial, row.n, cupy.asarray(row.weights()), row.rows)}


def torch_counts(row, torch):
    weights = torch.from_numpy(row.weights())
    shares = (weights / weights.flip(0).cumsum(0).flip(0)).clamp(max=1)

    def by_binomials():
        left, counts = torch.full((row.rows,), float(row.n), dtype=weights.dtype), []
        for share in shares:
            counts.append(torch.binomial(left, share.expand(row.rows)))
            left = left - counts[-1]
        return torch.stack(counts, 1)

    yield "binomials", by_binomials
    yield "Multinomial", partial(torch.distributions.Multinomial(row.n, weights.float()).sample, (row.rows,))


def cupy_laws(size):
    """Both of CuPy's interfaces, which have different kernels, for the rows of `fixed_laws(size)` and Bernoulli."""

    def both(name, *parameters, count=size, older=None, **keywords):
        def spellings(row, cupy, rng):
            given = [cupy.asarray(value()) if callable(value) else value for value in parameters]
            calls = {"Generator": getattr(rng, name), "RandomState": getattr(cupy.random, older or name)}
            return {way: partial(call, *given, size=count, **keywords) for way, call in calls.items()}

        return spellings

    def bernoulli(row, cupy, rng):
        p = cupy.asarray(between(0, 1, 4 * size))
        return {"Generator": lambda: rng.random(p.size, np.float32) < p, "RandomState": lambda: uniform(cupy, p) < p}

    def uniform(cupy, like):
        return cupy.random.random(like.size, np.float32)

    bulk = partial(both, count=4 * size, dtype=np.float32)
    return {
        "bernoulli": bernoulli,
        "uniform": bulk("random"),
        "normal": bulk("standard_normal"),
        "exponential": bulk("standard_exponential"),
        "gamma": both("standard_gamma", 2.5, dtype=np.float32),
        "gamma-array": both("standard_gamma", partial(between, 0.3, 9, size), dtype=np.float32),
        "poisson": both("poisson", 30),
        "poisson-array": both("poisson", partial(between, 0.1, 80, size)),
        "binomial": both("binomial", 100, 0.3),
        "randint": bulk("integers", 0, 1000, older="randint", dtype=np.int32),
        "shuffle": lambda row, cupy, rng: {"": partial(cupy.random.permutation, cupy.arange(size, dtype=np.float32))},
    }


def computation(name, scale):
    """A larger scale has more lanes. Only a smaller one changes the number of steps too."""
    lanes, *steps = SIZES[name]
    sizes = max(round(lanes * scale), 2), *(max(round(count * min(scale, 1)), 2) for count in steps)
    peer = getattr(on_torch, name)
    return Spelled("", mxsample=lambda mx: calls_of("mxsample", name, sizes), torch=lambda torch: peer(torch, *sizes))


@functools.cache
def rows_at(scale):
    """The rows with `scale` times as many rows or draws, each with its CuPy spellings or None."""

    def scaled(count):
        return max(round(count * scale), 1)

    size, once = scaled(headline.M), functools.lru_cache(1)
    categorical = partial(Categorical, make=once(probabilities))
    decoding = partial(Decoding, "", once(partial(logits, scaled(64), 50_257)))
    laws, cupy_law = {"bernoulli": headline.bernoulli(4 * size), **headline.fixed_laws(size)}, cupy_laws(size)
    laws["gamma"].torch = lambda torch: [("", partial(torch._standard_gamma, torch.full((size,), 2.5)))]
    counts = {
        "counts-small-n": headline.Counts(100, 20, scaled(100_000)),
        "counts-large-n": headline.Counts(headline.M, 1000, scaled(200)),
    }
    for row in counts.values():
        row.torch = partial(torch_counts, row)
    rows = {
        "categorical-vocabulary": (categorical(scaled(64), 50_257), cupy_categorical),
        "categorical-wide": (categorical(scaled(4096), 1000), cupy_categorical),
        "categorical-narrow": (categorical(scaled(65_536), 8), cupy_categorical),
        "categorical-one-row": (categorical(1, 1000, 4 * size), cupy_categorical),
        "categorical-many-draws": (categorical(scaled(256), 1000, 1000), cupy_categorical),
        "categorical-backward": (CategoricalBackward(scaled(4096), 1000), None),
        **{name: (row, cupy_counts) for name, row in counts.items()},
        **{name: (row, cupy_law[name]) for name, row in laws.items()},
        "logits": (decoding(), cupy_decoding),
        "top-k": (decoding(top_k=50), cupy_decoding),
        "top-p": (decoding(top_p=0.9), cupy_decoding),
        "no-replacement": (WithoutReplacement(min(1000, size), size), cupy_race),
    }
    if scale <= 1:  # These measure the cost of a call.
        rows["call-categorical"] = headline.rows()["call-categorical"], cupy_categorical
        rows |= {name: (headline.rows()[name], None) for name in ("call-add", "step-autograd", "step-graph")}
    return rows | {name.replace("_", "-"): (computation(name, scale), None) for name in SIZES}
