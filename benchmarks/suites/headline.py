"""The 27 workloads on which mxsample aims at twice the speed of the fastest peer.

With a seed, each size is drawn afresh, from half to twice the one written here.
"""

from functools import partial

import numpy as np

from benchmarks.index_draws import Categorical, CategoricalBackward, Decoding, WithoutReplacement
from benchmarks.policy import EagerStep, GraphStep
from benchmarks.workload import Spelled, Workload, between, jitted, logits, probabilities

M = 1_000_000


class Counts(Workload):
    """Many rows of counts from one vector of probabilities."""

    def __init__(self, n, classes, rows):
        self.description = f"n = {n:,}, {classes:,} classes, {rows:,} rows"
        self.n, self.classes, self.rows = n, classes, rows
        if n * rows <= 10 * M:  # MXNet makes every trial.
            self.mxnet = self.mxsample

    def weights(self):
        # NumPy refuses float32 probabilities whose total rounds above 1.
        weights = probabilities(self.classes).astype(np.float64)
        return weights / weights.sum()

    def mxsample(self, mx):
        weights = mx.np.array(self.weights(), dtype="float32")
        yield "", lambda: mx.np.random.multinomial(self.n, weights, size=self.rows)

    def numpy(self, rng):
        yield "", partial(rng.multinomial, self.n, self.weights(), self.rows)

    mkl = numpy

    def vsl(self, vsl):
        shape = self.rows, self.classes
        return vsl.calls("Multinomial", "int32", shape, self.n, self.classes, self.weights()).items()


def fixed_laws(size):
    def on_jax(draw):
        return lambda jax: jitted(jax, lambda key: draw(jax.random, key))

    def on_both(setup):
        return {"mxsample": setup, "mxnet": setup}

    many = 4 * size
    return {
        "uniform": Spelled(
            f"{many:,}",
            **on_both(lambda mx: partial(mx.nd.random.uniform, shape=many)),
            numpy=lambda rng: partial(rng.random, many, np.float32),
            mkl=lambda rng: partial(rng.random_sample, many),
            vsl=lambda vsl: vsl.calls("Uniform", "float32", many, 0.0, 1.0),
            torch=lambda torch: partial(torch.rand, many),
            jax=on_jax(lambda random, key: random.uniform(key, (many,))),
        ),
        "normal": Spelled(
            f"{many:,}",
            **on_both(lambda mx: partial(mx.nd.random.normal, shape=many)),
            numpy=lambda rng: partial(rng.standard_normal, many, np.float32),
            mkl=lambda rng: {way: partial(rng.standard_normal, many, method=way) for way in ("ICDF", "BoxMuller2")},
            vsl=lambda vsl: vsl.normals("float32", many),
            torch=lambda torch: partial(torch.randn, many),
            jax=on_jax(lambda random, key: random.normal(key, (many,))),
        ),
        "exponential": Spelled(
            f"{many:,}",
            **on_both(lambda mx: partial(mx.nd.random.exponential, shape=many)),
            numpy=lambda rng: partial(rng.standard_exponential, many, np.float32),
            mkl=lambda rng: partial(rng.standard_exponential, many),
            vsl=lambda vsl: vsl.calls("Exponential", "float32", many, 0.0, 1.0),
            torch=lambda torch: {
                "exponential_": lambda: torch.empty(many).exponential_(),
                "rand, log1p": lambda: torch.rand(many).neg_().log1p_().neg_(),
            },
            jax=on_jax(lambda random, key: random.exponential(key, (many,))),
        ),
        "gamma": Spelled(
            f"shape 2.5, {size:,}",
            **on_both(lambda mx: partial(mx.nd.random.gamma, 2.5, 1, shape=size)),
            numpy=lambda rng: partial(rng.standard_gamma, 2.5, size, np.float32),
            mkl=lambda rng: partial(rng.standard_gamma, 2.5, size),
            vsl=lambda vsl: vsl.calls("Gamma", "float32", size, 2.5, 0.0, 1.0),
            torch=lambda torch: partial(torch.distributions.Gamma(2.5, 1.0).sample, (size,)),
        ),
        "gamma-array": Spelled(
            f"{size:,} shapes from 0.3 to 9",
            **on_both(lambda mx: partial(mx.nd.random.gamma, mx.nd.array(between(0.3, 9, size)), mx.nd.ones(size))),
            numpy=lambda rng: partial(rng.standard_gamma, between(0.3, 9, size), dtype=np.float32),
            mkl=lambda rng: partial(rng.standard_gamma, between(0.3, 9, size)),
            torch=lambda torch: torch.distributions.Gamma(torch.from_numpy(between(0.3, 9, size)), 1.0).sample,
        ),
        "poisson": Spelled(
            f"rate 30, {size:,}",
            **on_both(lambda mx: partial(mx.nd.random.poisson, 30, shape=size)),
            numpy=lambda rng: partial(rng.poisson, 30, size),
            mkl=lambda rng: partial(rng.poisson, 30, size, method="PTPE"),  # Its default is a normal approximation.
            vsl=lambda vsl: vsl.calls("Poisson", "int32", size, 30.0),
            torch=lambda torch: partial(torch.poisson, torch.full((size,), 30.0)),
            jax=on_jax(lambda random, key: random.poisson(key, 30.0, (size,))),
        ),
        "poisson-array": Spelled(
            f"{size:,} rates from 0.1 to 80",
            **on_both(lambda mx: partial(mx.nd.random.poisson, mx.nd.array(between(0.1, 80, size)))),
            numpy=lambda rng: partial(rng.poisson, between(0.1, 80, size)),
            torch=lambda torch: partial(torch.poisson, torch.from_numpy(between(0.1, 80, size))),
            jax=lambda jax: jitted(jax, jax.random.poisson, between(0.1, 80, size)),
        ),
        "binomial": Spelled(
            f"n = 100, p = 0.3, {size:,}",
            mxsample=lambda mx: partial(mx.nd.random.binomial, 100, 0.3, shape=size),
            numpy=lambda rng: partial(rng.binomial, 100, 0.3, size),
            mkl=lambda rng: partial(rng.binomial, 100, 0.3, size),
            vsl=lambda vsl: vsl.calls("Binomial", "int32", size, 100, 0.3),
            torch=lambda torch: partial(torch.binomial, torch.full((size,), 100.0), torch.full((size,), 0.3)),
            jax=on_jax(lambda random, key: random.binomial(key, 100, 0.3, (size,))),
        ),
        "randint": Spelled(
            f"below 1,000, int32, {many:,}",
            **on_both(lambda mx: partial(mx.nd.random.randint, 0, 1000, shape=many, dtype="int32")),
            numpy=lambda rng: partial(rng.integers, 0, 1000, many, np.int32),
            mkl=lambda rng: partial(rng.randint, 0, 1000, many, np.int32),
            vsl=lambda vsl: vsl.calls("Uniform", "int32", many, 0, 1000),
            torch=lambda torch: partial(torch.randint, 1000, (many,), dtype=torch.int32),
            jax=on_jax(lambda random, key: random.randint(key, (many,), 0, 1000)),
        ),
        "shuffle": Spelled(
            f"{size:,} elements",
            **on_both(lambda mx: partial(mx.nd.random.shuffle, mx.nd.arange(size))),
            numpy=lambda rng: partial(rng.permutation, np.arange(size, dtype=np.float32)),
            mkl=lambda rng: partial(rng.permutation, np.arange(size, dtype=np.float32)),
            torch=lambda torch: partial(lambda data: data[torch.randperm(size)], torch.arange(float(size))),
            jax=lambda jax: jitted(jax, jax.random.permutation, np.arange(size, dtype=np.float32)),
        ),
    }


def bernoulli(size):
    def on_mx(mx):
        return partial(mx.npx.random.bernoulli, mx.np.array(between(0, 1, size)))

    def on_vsl(vsl):
        p, calls = between(0, 1, size), vsl.calls("Uniform", "float32", size, 0.0, 1.0)
        return {name: lambda call=call: call() < p for name, call in calls.items()}

    return Spelled(
        f"{size:,} probabilities",
        vsl=on_vsl,
        mxsample=on_mx,
        mxnet=on_mx,
        numpy=lambda rng: partial(lambda p: rng.random(size, np.float32) < p, between(0, 1, size)),
        mkl=lambda rng: partial(lambda p: rng.random_sample(size) < p, between(0, 1, size)),
        torch=lambda torch: partial(lambda p: torch.rand(size) < p, torch.from_numpy(between(0, 1, size))),
        jax=lambda jax: jitted(jax, jax.random.bernoulli, between(0, 1, size)),
    )


def add(*shape):
    def adding(convert):
        left, right = convert(logits(*shape)), convert(logits(*shape))
        return lambda: left + right

    return Spelled(
        f"{shape[0]} x {shape[1]}, among libraries with autograd",
        mxsample=lambda mx: adding(mx.nd.array),
        mxnet=lambda mx: adding(mx.nd.array),
        torch=lambda torch: adding(torch.from_numpy),
        jax=lambda jax: adding(jax.numpy.asarray),
    )


def rows(seed=None):
    rng = np.random.default_rng(seed)

    def sizes(*written):
        return written if seed is None else [round(size * 2 ** rng.uniform(-1, 1)) for size in written]

    def decoding(**filters):
        shape = sizes(64, 50_257)
        return Decoding(f"{shape[0]} x {shape[1]:,}, temperature 0.8", partial(logits, *shape), **filters)

    return {
        "categorical-vocabulary": Categorical(*sizes(64, 50_257)),
        "categorical-wide": Categorical(*sizes(4096, 1000)),
        "categorical-narrow": Categorical(*sizes(65_536, 8)),
        "categorical-one-row": Categorical(1, *sizes(1000, 4 * M)),
        "categorical-many-draws": Categorical(*sizes(256, 1000, 1000)),
        "categorical-backward": CategoricalBackward(*sizes(4096, 1000)),
        "counts-small-n": Counts(*sizes(100, 20, 100_000)),
        "counts-large-n": Counts(*sizes(M, 1000, 200)),
        "bernoulli": bernoulli(*sizes(4 * M)),
        **{name: fixed_laws(*sizes(M))[name] for name in fixed_laws(M)},
        "logits": decoding(),
        "top-k": decoding(top_k=sizes(50)[0]),
        "top-p": decoding(top_p=0.9),
        "no-replacement": WithoutReplacement(*sizes(1000, M)),
        "call-categorical": Categorical(*sizes(32, 6)),
        "call-add": add(*sizes(32, 6)),
        "step-autograd": EagerStep(*sizes(32, 16, 64, 6)),
        "step-graph": GraphStep(*sizes(32, 16, 64, 6)),
    }
