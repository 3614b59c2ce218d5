"""Counts, Bernoulli draws, integer laws and shuffles, beyond the headline's sizes and parameters."""

from functools import partial

import numpy as np

from benchmarks.workload import Spelled, between, logits, probabilities

M = 1_000_000


def counts(n, *shape, size=None, flat=False):
    def weights():
        rows = np.ones(shape) if flat else probabilities(*shape).astype(np.float64)
        return rows / rows.sum(-1, keepdims=True)

    def totals():
        return n if isinstance(n, int) else between(*n, shape[:-1], "int64")

    def ours(mx):
        given = n if isinstance(n, int) else mx.np.array(totals(), dtype="int64")
        return partial(mx.np.random.multinomial, given, mx.np.array(weights(), dtype="float32"), size)

    return Spelled(
        f"n = {n}, {'flat' if flat else 'skewed'} weights of shape {shape}, size {size}",
        mxsample=ours,
        numpy=lambda rng: partial(rng.multinomial, totals(), weights(), size),
    )


def like_numpy(name, *parameters, size=M, numpy_name=None, mkl=None, dtype=None):
    """A parameter is a number, or (low, high, dtype) for an array of them. `mkl` has that library's keywords."""

    def values(convert=np.asarray):
        return [convert(between(*p[:2], size, p[2])) if isinstance(p, tuple) else p for p in parameters]

    def ours(mx):
        arrays = values(lambda array: mx.np.array(array, dtype=array.dtype))
        return partial(getattr(mx.np.random, name), *arrays, size=size, dtype=dtype)

    def theirs(rng):
        return partial(getattr(rng, numpy_name or name), *values(), size=size)

    peers = {} if mkl is None else {"mkl": lambda rng: partial(getattr(rng, name), *values(), size=size, **mkl)}
    return Spelled(f"{parameters}, size {size:,}, {dtype or 'int64'}", mxsample=ours, numpy=theirs, **peers)


def generalized(mu, alpha):
    def on_mx(mx):
        return partial(mx.nd.random.generalized_negative_binomial, mu, alpha, shape=M)

    def on_numpy(rng):
        return partial(rng.negative_binomial, 1 / alpha, 1 / (1 + mu * alpha), M)

    return Spelled(f"mu = {mu}, alpha = {alpha}, size {M:,}", mxsample=on_mx, mxnet=on_mx, numpy=on_numpy)


def zipfian(range_max):
    return Spelled(
        f"{M:,} below {range_max:,}",
        mxsample=lambda mx: partial(mx.np.random.zipfian, range_max, M),
        numpy=lambda rng: lambda: np.expm1(rng.random(M) * np.log1p(range_max)).astype(np.int64),
    )


def log_masses(name, torch_name, *ranges):
    """Of a sample from 0 to 40, where each parameter is an array within its range."""

    def values(convert):
        return [convert(np.floor(between(0, 40, M))), *(convert(between(*each, M)) for each in ranges)]

    def on_mx(mx):
        return partial(getattr(mx.nd, f"random_pdf_{name}"), *values(mx.nd.array), is_log=True)

    def on_torch(torch):
        sample, *parameters = values(torch.from_numpy)
        return partial(getattr(torch.distributions, torch_name)(*parameters).log_prob, sample)

    return Spelled(f"{M:,} with parameters in {ranges}", mxsample=on_mx, mxnet=on_mx, torch=on_torch)


def counts_with_probability(n, *shape):
    def ours(mx):
        return partial(mx.nd.random.multinomial, n, mx.nd.array(probabilities(*shape)), get_prob=True)

    def on_torch(torch):
        law = torch.distributions.Multinomial(n, torch.from_numpy(probabilities(*shape)))
        return lambda: law.log_prob(law.sample())

    return Spelled(f"n = {n}, weights of shape {shape}", mxsample=ours, torch=on_torch)


def coins(size, as_logits=False, get_prob=False):
    def ours(mx):
        given = {"logit": mx.np.array(logits(size))} if as_logits else {"prob": 0.3}
        return partial(mx.npx.random.bernoulli, size=size, get_prob=get_prob, **given)

    def on_torch(torch):
        scores = torch.from_numpy(logits(size))

        def draw():
            drawn = torch.rand(size) < (scores.sigmoid() if as_logits else 0.3)
            return torch.nn.functional.logsigmoid(torch.where(drawn, scores, -scores)) if get_prob else drawn

        return draw

    peers = {} if as_logits else {"numpy": lambda rng: lambda: rng.random(size, np.float32) < 0.3}
    return Spelled(f"{size:,} {'logits' if as_logits else 'at 0.3'}", mxsample=ours, torch=on_torch, **peers)


def shuffle(*shape):
    def on_mx(mx):
        return partial(mx.nd.random.shuffle, mx.nd.array(logits(*shape)))

    return Spelled(f"{shape}", mxsample=on_mx, mxnet=on_mx, numpy=lambda rng: partial(rng.permutation, logits(*shape)))


def dropout(*shape):
    def on_mx(mx):
        return partial(mx.nd.Dropout, mx.nd.array(logits(*shape)), p=0.3, mode="always")

    return Spelled(
        f"{shape}",
        mxsample=on_mx,
        mxnet=on_mx,
        torch=lambda torch: partial(torch.dropout, torch.from_numpy(logits(*shape)), 0.3, True),
    )


def unique_zipfian(mx):
    return partial(mx.nd._internal._sample_unique_zipfian, range_max=793_472, shape=(8, 8192))


ROWS = {
    "counts-tiny": counts(20, 6),
    "counts-tiny-large-n": counts(1000, 6),
    "counts-bootstrap": counts(600, 600, size=500, flat=True),
    "counts-one-trial": counts(1, 10, size=100_000),
    "counts-two-classes": counts(1000, 2, size=500_000, flat=True),
    "counts-medium-n": counts(1000, 20, size=50_000),
    "counts-one-row": counts(10 * M, 65_536),
    "counts-few-trials": counts(10, 64, 50_257),
    "counts-batch": counts(100, 20_000, 50),
    "counts-batch-of-totals": counts((1, 300), 50_000, 10),
    "counts-huge-n": counts(10**15, 100, size=2000),
    "counts-narrow-batch": counts(2, 200_000, 3),
    "counts-get-prob": counts_with_probability(10, 20_000, 50),
    "bernoulli-number": coins(4 * M),
    "bernoulli-logits": coins(M, as_logits=True),
    "bernoulli-get-prob": coins(M, as_logits=True, get_prob=True),
    "bernoulli-tiny": coins(32),
    "poisson-small": like_numpy("poisson", 0.5, mkl={"method": "PTPE"}),
    "poisson-100": like_numpy("poisson", 100, mkl={"method": "PTPE"}),
    "poisson-100-float32": like_numpy("poisson", 100, mkl={"method": "PTPE"}, dtype="float32"),
    "poisson-huge": like_numpy("poisson", 1e9, mkl={"method": "PTPE"}),
    "poisson-small-array": like_numpy("poisson", (0, 3, "float32")),
    "poisson-large-array": like_numpy("poisson", (1e3, 1e6, "float64")),
    "poisson-tiny": like_numpy("poisson", 4, size=8),
    "binomial-small": like_numpy("binomial", 10, 0.5, mkl={}),
    "binomial-1000": like_numpy("binomial", 1000, 0.3, mkl={}),
    "binomial-huge": like_numpy("binomial", 10**9, 0.3, mkl={}),
    "binomial-array-float64": like_numpy("binomial", 1000, (0, 1, "float64"), dtype="float64"),
    "binomial-array": like_numpy("binomial", (1, 300, "int64"), (0, 1, "float32")),
    "negative-binomial": like_numpy("negative_binomial", 5, 0.3, mkl={}),
    "negative-binomial-array": like_numpy("negative_binomial", (0.5, 20, "float32"), (0.1, 0.9, "float32")),
    "generalized-negative-binomial": generalized(100, 0.5),
    "zipfian": zipfian(793_472),
    "mass-poisson": log_masses("poisson", "Poisson", (0.1, 50)),
    "mass-negative-binomial": log_masses("negative_binomial", "NegativeBinomial", (0.5, 20), (0.1, 0.9)),
    "geometric": like_numpy("geometric", 0.1, mkl={}),
    "geometric-array": like_numpy("geometric", (0.01, 0.9, "float32")),
    "randint-million": like_numpy("randint", 0, M, numpy_name="integers"),
    "randint-wide": like_numpy("randint", 0, 3 * 2**61, numpy_name="integers"),
    "randint-array": like_numpy("randint", 0, (1, M, "int64"), numpy_name="integers"),
    "randint-tiny": like_numpy("randint", 0, 100, size=8, numpy_name="integers"),
    "shuffle-600": shuffle(600),
    "shuffle-50k": shuffle(50_000),
    "shuffle-10m": shuffle(10 * M),
    "shuffle-pairs": shuffle(500_000, 2),
    "shuffle-rows": shuffle(20_000, 256),
    "dropout": dropout(2048, 1024),
    "dropout-tiny": dropout(32, 64),
    "unique-zipfian": Spelled("8 x 8,192 of 793,472", mxsample=unique_zipfian, mxnet=unique_zipfian),
}
