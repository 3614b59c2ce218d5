"""`mx.default_rng` beside `numpy.random.default_rng`, and `mxsample.pytorch` beside PyTorch and transformers."""

import functools
import itertools
import statistics
from functools import partial

import numpy as np

from benchmarks import results
from benchmarks.index_draws import CategoricalBackward, torch_inverse_cdf
from benchmarks.interfaces import Through, through_pytorch
from benchmarks.suites import headline
from benchmarks.workload import Spelled, logits, probabilities

TITLE = "Bridges"
SIZES = {"1e4": 10_000, "1e6": 1_000_000}
LAWS = {
    **dict.fromkeys(("random", "standard_normal", "standard_exponential", "standard_cauchy"), ()),
    **dict.fromkeys(
        ("uniform", "normal", "laplace", "logistic", "gumbel", "lognormal", "wald", "vonmises"), (1.0, 2.0)
    ),
    **dict.fromkeys(("exponential", "rayleigh", "standard_gamma", "weibull", "pareto", "power", "zipf"), (2.5,)),
    **dict.fromkeys(("gamma", "beta", "f", "noncentral_chisquare"), (2.5, 4.0)),
    **dict.fromkeys(("chisquare", "standard_t"), (5.0,)),
    **dict.fromkeys(("geometric", "logseries"), (0.3,)),
    **dict.fromkeys(("integers", "choice"), (1000,)),
    "poisson": (30.0,),
    "binomial": (100, 0.3),
    "negative_binomial": (5.0, 0.3),
    "hypergeometric": (300, 500, 100),
    "noncentral_f": (3.0, 9.0, 2.0),
    "triangular": (-1.0, 0.0, 3.0),
}
# Each takes a generator and a number of draws, and returns the call.
OTHERS = {
    "bytes": lambda rng, size: partial(rng.bytes, size),
    "choice-weighted": lambda rng, size: partial(rng.choice, 1000, size, p=probabilities(1000)),
    "choice-distinct": lambda rng, size: partial(rng.choice, 10 * size, size, replace=False),
    "shuffle": lambda rng, size: partial(rng.shuffle, np.arange(size)),
    "permutation": lambda rng, size: partial(rng.permutation, size),
    "permuted": lambda rng, size: partial(rng.permuted, np.zeros((size // 100, 100)), axis=1),
    "dirichlet": lambda rng, size: partial(rng.dirichlet, np.arange(0.5, 10), size // 10),
    "multinomial": lambda rng, size: partial(rng.multinomial, 100, np.full(10, 0.1), size // 10),
    "multivariate_normal": lambda rng, size: partial(rng.multivariate_normal, np.ones(10), np.eye(10) + 1, size // 10),
    "multivariate_hypergeometric": lambda rng, size: partial(
        rng.multivariate_hypergeometric, [50] * 10, 90, size // 10
    ),
}


def on_generators(description, make, *arguments):
    row = Spelled(
        description,
        mxsample=lambda mx: make(mx.default_rng(0), *arguments),
        numpy=lambda _: make(np.random.default_rng(0), *arguments),
    )
    row.share = 0.25
    return row


def law(name, rng, size):
    return partial(getattr(rng, name), *LAWS[name], size=size) if size else partial(getattr(rng, name), *LAWS[name])


def changing(name, rng):
    """As in a Gibbs sampler, the first parameter is new on each call."""
    method, (first, *rest) = getattr(rng, name), LAWS[name]
    following = itertools.cycle(
        [first + step * (1 if isinstance(first, int) else 1e-5) for step in range(997)]
    ).__next__
    return lambda: method(following(), *rest)


def tensor(values):
    import torch

    return torch.from_numpy(values)


class TorchBackward(CategoricalBackward):
    def mxsample(self, mx):
        data = tensor(probabilities(*self.shape)).requires_grad_()

        def step():
            data.grad = None
            mx.pytorch.categorical(data, get_prob=True)[1].sum().backward()

        yield "", step


def from_bfloat16(torch):
    values = tensor(logits(64, 50_257)).bfloat16()
    return lambda: torch_inverse_cdf(torch, values.softmax(-1, torch.float32))


@functools.cache
def distilgpt2():
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")


def generate(**options):
    prompts, sampling = tensor(np.arange(1000, 1032)[:, None]), {"do_sample": True, "top_k": 0, "top_p": 0.9}
    return partial(distilgpt2().generate, prompts, max_new_tokens=4, pad_token_id=0, **sampling, **options)


ROWS = {
    **{f"rng-{name}-one": on_generators("one number", partial(law, name), None) for name in LAWS},
    **{
        f"rng-{name}-changing": on_generators("one number, new parameters", partial(changing, name))
        for name in LAWS
        if LAWS[name]
    },
    **{
        f"rng-{name}-{label}": on_generators(f"{size:,} draws", make, size)
        for name, make in ({name: partial(law, name) for name in LAWS} | OTHERS).items()
        for label, size in SIZES.items()
    },
    **{
        f"torch-{name}": Through(row, through_pytorch, ["torch"])
        for name, row in headline.rows().items()
        if hasattr(row, "torch") and not name.startswith(("call-", "step-"))
    },
    "torch-categorical-backward": Through(TorchBackward(4096, 1000), lambda mx: mx, ["torch"]),
    "torch-bfloat16": Spelled(
        "64 x 50,257 bfloat16 logits",
        mxsample=lambda mx: partial(mx.pytorch.categorical, logits=tensor(logits(64, 50_257)).bfloat16()),
        torch=from_bfloat16,
    ),
    "torch-call": Spelled(
        "32 x 6, one draw a row",
        mxsample=lambda mx: partial(mx.pytorch.categorical, tensor(probabilities(32, 6))),
        torch=lambda torch: {"multinomial": partial(torch.multinomial, tensor(probabilities(32, 6)), 1)},
    ),
    "transformers-generate": Spelled(
        "distilgpt2, batch 32, top-p 0.9, 4 steps with the model",
        mxsample=lambda mx: generate(custom_generate=mx.pytorch.Sampler()),
        torch=lambda torch: {"and transformers' sampler": generate()},
    ),
}


def summary(rows):
    columns = {"one": "One number", "changing": "One, new parameters", "1e4": "10,000 draws", "1e6": "1,000,000 draws"}
    ratios = {row.name: row.ratio for row in rows}
    table = {name: [ratios.get(f"rng-{name}-{column}") for column in columns] for name in sorted([*LAWS, *OTHERS])}
    means = [statistics.geometric_mean(filter(None, column)) for column in zip(*table.values(), strict=True)]
    lines = [[name, *(f"{ratio:.2f}x" if ratio else "" for ratio in each)] for name, each in table.items()]
    lines.append(["**Geometric mean**", *(f"**{mean:.2f}x**" for mean in means)])
    methods = results.markdown(["`default_rng` beside NumPy's", *columns.values()], lines)
    return f"{methods}\n\n{results.summary([row for row in rows if not row.name.startswith('rng-')])}"
