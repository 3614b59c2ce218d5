"""Index draws beyond the headline rows: other shapes, dtypes and kinds of row, real logits, gradients and choice."""

import functools
from functools import partial

import numpy as np

from benchmarks.index_draws import Categorical, CategoricalBackward, Decoding, WithoutReplacement, torch_inverse_cdf
from benchmarks.workload import ROOT, Spelled, Workload, logits, probabilities, softmax

M, VOCABULARY = 1_000_000, 50_257
REAL_LOGITS = ROOT / "build" / "distilgpt2-logits.npy"
"""Written by `python examples/decode_text.py --save-logits build/distilgpt2-logits.npy`. Without it, no row uses it."""


class TypedDecoding(Decoding):
    """The logits keep their dtype."""

    def mxsample(self, mx):
        values = self.make()
        data = mx.nd.array(values, dtype=values.dtype)
        yield "", lambda: mx.nd.random.categorical(logits=data, temperature=self.temperature, **self.filters)


class PolicyGradient(Workload):
    def __init__(self, rows, classes):
        self.description = f"{rows:,} x {classes:,} logits, `get_prob` and backward"
        self.shape = rows, classes

    def mxsample(self, mx):
        data = mx.nd.array(logits(*self.shape))
        data.attach_grad()

        def step():
            with mx.autograd.record():
                _, log_prob = mx.nd.random.categorical(logits=data, get_prob=True)
            log_prob.backward()

        yield "", step

    def torch(self, torch):
        data = torch.from_numpy(logits(*self.shape)).requires_grad_()

        def step():
            data.grad = None
            log_probs = data.log_softmax(-1)
            log_probs.gather(1, torch_inverse_cdf(torch, log_probs.detach().exp())).sum().backward()

        yield "log_softmax, searchsorted, gather", step


def batched_without_replacement(rows, classes, draws):
    def on_numpy(rng):
        weights = probabilities(rows, classes)

        def race():
            times = rng.standard_exponential(weights.shape, np.float32) / weights
            first = np.argpartition(times, draws - 1)[:, :draws]
            return np.take_along_axis(first, np.take_along_axis(times, first, 1).argsort(), 1)

        return race

    def on_torch(torch):
        weights = torch.from_numpy(probabilities(rows, classes))
        return lambda: torch.rand(rows, classes).log_().div_(weights).topk(draws).indices

    return Spelled(
        f"{draws:,} of each of {rows:,} x {classes:,}",
        mxsample=lambda mx: partial(
            mx.nd.random.categorical, mx.nd.array(probabilities(rows, classes)), shape=draws, replace=False
        ),
        numpy=on_numpy,
        torch=on_torch,
    )


def ordered_without_replacement(description, make, draws):
    def on_numpy(rng):
        values = make()

        def race():
            times = rng.standard_exponential(values.size)
            keys = np.log(times) - values
            if draws == values.size:  # Rounding ties the keys of masked classes, which must still come in random order.
                return np.lexsort((times, keys))
            first = np.argpartition(keys, draws - 1)[:draws]
            return first[keys[first].argsort()]

        return race

    return Spelled(
        f"{draws:,} of {description}",
        mxsample=lambda mx: partial(mx.nd.random.categorical, logits=mx.nd.array(make()), shape=draws, replace=False),
        numpy=on_numpy,
    )


def choice(classes, draws, replace=True, weighted=False):
    weights = functools.cache(lambda: softmax(logits(classes).astype(np.float64)) if weighted else None)

    def on_mxsample(mx):
        return partial(mx.np.random.choice, classes, draws, replace, mx.np.array(weights()) if weighted else None)

    return Spelled(
        f"{draws:,} {'' if replace else 'distinct '}of {classes:,}{', weighted' * weighted}",
        mxsample=on_mxsample,
        numpy=lambda rng: partial(rng.choice, classes, draws, replace, weights()),
    )


def sparse(values):
    return np.where(np.random.default_rng(1).random(values.shape) < 0.01, values, np.float32(-np.inf))


def ramp():
    return np.tile(np.linspace(0, 5, VOCABULARY, dtype=np.float32), (64, 1))


KINDS = {
    "batch-1": lambda: logits(1, VOCABULARY),
    "flat": lambda: logits(64, VOCABULARY) / 30,
    "broad": lambda: logits(64, VOCABULARY) / 3,
    "peaked": lambda: logits(64, VOCABULARY) * 3,
    "tied": lambda: (logits(64, VOCABULARY) / 3).round(),
    "sparse": lambda: sparse(logits(64, VOCABULARY)),
    "ascending": ramp,
    "descending": lambda: -ramp(),
    "organ-pipe": lambda: -abs(2 * ramp() - 5),
    "sawtooth": lambda: ramp() * 987 % 5,
    "float16": lambda: logits(64, VOCABULARY).astype(np.float16),
    "float64": lambda: logits(64, VOCABULARY).astype(np.float64),
    "4096x1000": lambda: logits(4096, 1000),
    "16384x100": lambda: logits(16_384, 100),
    "65536x8": lambda: logits(65_536, 8),
    "32x6": lambda: logits(32, 6),
}
if REAL_LOGITS.exists():
    KINDS["distilgpt2"] = lambda: np.load(REAL_LOGITS)[:64]
    KINDS["distilgpt2-batch-1"] = lambda: np.load(REAL_LOGITS)[8:9]
TOP_K = {"16384x100": 5, "65536x8": 2, "32x6": 2}

ROWS = {
    **{
        f"categorical-{rows}x{classes}x{draws}": Categorical(rows, classes, draws)
        for rows, classes, draws in [
            *[(1, 6, 1), (1, VOCABULARY, 1), (1, 16 * M, 1), (262_144, 2, 1), (65_536, 32, 1), (32_768, 100, 1)],
            *[(65_536, 8, 20), (4096, 1000, 10), (4096, 1000, 100), (1, 4, 4 * M), (1, M, M)],
        ]
    },
    **{
        f"categorical-{dtype}": Categorical(
            64, VOCABULARY, make=lambda *shape, t=dtype: probabilities(*shape).astype(t)
        )
        for dtype in ("float16", "float64")
    },
    "categorical-backward-narrow": CategoricalBackward(65_536, 8),
    **{
        f"{name}-{kind}": TypedDecoding(kind, make, **filters)
        for kind, make in KINDS.items()
        for name, filters in {"logits": {}, "top-k": {"top_k": TOP_K.get(kind, 50)}, "top-p": {"top_p": 0.9}}.items()
    },
    "top-k-1000": Decoding("64 x 50,257", partial(logits, 64, VOCABULARY), top_k=1000),
    "min-p": Decoding("64 x 50,257", partial(logits, 64, VOCABULARY), min_p=0.05),
    **{
        f"logits-backward-{rows}x{classes}": PolicyGradient(rows, classes)
        for rows, classes in [(32, 6), (65_536, 8), (4096, 1000), (64, VOCABULARY)]
    },
    "no-replacement-all": WithoutReplacement(M, M),
    **{
        f"no-replacement-{rows}x{classes}": batched_without_replacement(rows, classes, draws)
        for rows, classes, draws in [(65_536, 8, 2), (16_384, 100, 5), (4096, 1000, 50), (64, VOCABULARY, 10)]
    },
    "no-replacement-far-apart": ordered_without_replacement(
        "400,000 logits that rise by 1", partial(np.arange, 400_000, dtype=np.float32), 130_000
    ),
    "no-replacement-masked": ordered_without_replacement(
        "400,000 logits, half of them -1e30", lambda: np.where(np.arange(400_000) % 2, logits(400_000), -1e30), 400_000
    ),
    "choice-one": choice(10, 1, weighted=True),
    "choice-uniform": choice(1000, M),
    "choice-weighted": choice(1000, M, weighted=True),
    "choice-few-distinct": choice(10**9, 10_000, replace=False),
    "choice-some-distinct": choice(200_000, 30_000, replace=False),
    "choice-many-distinct": choice(M, M // 2, replace=False),
}
