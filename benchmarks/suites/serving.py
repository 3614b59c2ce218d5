"""Resampling, tables of weights, and what a server asks of a draw. `top-p-*` rows stand beside their `plain-*` row."""

from functools import partial

import numpy as np

from benchmarks.index_draws import Decoding
from benchmarks.workload import Spelled, between, logits, softmax

TITLE = "Resampling, tables and serving"
VOCABULARY = 151_936


def resampling(method, rows, classes):
    def on_numpy(rng):
        weights, strata = between(0, 1, (rows, classes)) ** 4, np.arange(classes)

        def one(row):
            if method == "residual":
                expected = row * (classes / row.sum(dtype=np.float64))
                copies = expected.astype(np.int64)
                ends = (expected - copies).cumsum()
                return np.r_[strata.repeat(copies), ends.searchsorted(rng.random(classes - copies.sum()) * ends[-1])]
            ends = row.cumsum(dtype=np.float64)
            if method == "systematic":
                return strata.repeat(np.diff((ends * (classes / ends[-1]) + rng.random()).astype(np.int64), prepend=0))
            return ends.searchsorted((strata + rng.random(classes)) * (ends[-1] / classes))

        return lambda: [one(row) for row in weights]

    return Spelled(
        f"{method}, {rows:,} x {classes:,} particles",
        mxsample=lambda mx: partial(
            mx.nd.random.resample, mx.nd.array(between(0, 1, (rows, classes)) ** 4), None, method
        ),
        numpy=on_numpy,
    )


def table_draws(classes, draws):
    def on_scipy(rng):
        from scipy.stats.sampling import DiscreteAliasUrn, DiscreteGuideTable

        weights = between(0, 1, classes, "float64") ** 4
        return {
            urn.__name__: partial(urn(weights, random_state=rng).rvs, draws)
            for urn in (DiscreteAliasUrn, DiscreteGuideTable)
        }

    return Spelled(
        f"{draws:,} draws from a `Table` of {classes:,}",
        mxsample=lambda mx: partial(mx.nd.random.Table(between(0, 1, classes, "float64") ** 4).sample, draws),
        numpy=on_scipy,
    )


def replay(classes, draws):
    priorities = between(0, 1, draws, "float64")

    def on_mxsample(mx):
        table, new = mx.nd.random.Table(between(0, 1, classes)), mx.nd.array(priorities)
        return lambda: table.update(table.sample(draws), new)

    def on_numpy(rng):
        depth = (classes - 1).bit_length()
        tree = np.zeros(2 << depth)
        tree[1 << depth :][:classes] = between(0, 1, classes)
        for level in range(depth - 1, -1, -1):
            tree[1 << level : 2 << level] = tree[2 << level : 4 << level].reshape(-1, 2).sum(1)

        def step():
            targets, nodes = rng.random(draws) * tree[1], np.ones(draws, np.int64)
            for _ in range(depth):
                left = tree[2 * nodes]
                right = targets >= left
                targets, nodes = targets - left * right, 2 * nodes + right
            tree[nodes] = priorities
            for _ in range(depth):
                nodes >>= 1
                tree[nodes] = tree[2 * nodes] + tree[2 * nodes + 1]

        return {"sum tree": step}

    return Spelled(f"draw {draws} of {classes:,} and update them", mxsample=on_mxsample, numpy=on_numpy)


def torch_draw(torch, probabilities):
    ends = probabilities.cumsum(-1)
    return torch.searchsorted(ends, torch.rand(len(ends), 1) * ends[:, -1:])


def masked(rows, is_bfloat16):
    words = np.random.default_rng(0).integers(-(2**31), 2**31, (rows, VOCABULARY // 32), np.int32)

    def tensor(torch):
        return torch.from_numpy(logits(rows, VOCABULARY)).to(torch.bfloat16 if is_bfloat16 else torch.float32)

    def on_mxsample(mx):
        import torch

        return partial(
            mx.nd.random.categorical, logits=tensor(torch), temperature=0.8, bitmask=words, get_raw_prob=True
        )

    def on_torch(torch):
        values, bits = tensor(torch), 1 << torch.arange(32, dtype=torch.int32)

        def step():
            forbidden = (torch.from_numpy(words)[..., None] & bits).view(rows, -1) == 0
            tokens = torch_draw(torch, (values.float() / 0.8).masked_fill_(forbidden, -torch.inf).softmax(-1))
            return tokens, values.log_softmax(-1, dtype=torch.float32).gather(1, tokens.clamp(max=VOCABULARY - 1))

        return step

    dtype = "bfloat16" if is_bfloat16 else "float32"
    return Spelled(
        f"{rows} x {VOCABULARY:,} {dtype} logits, bitmask and raw log-probability", mxsample=on_mxsample, torch=on_torch
    )


def verifying(rows, length, classes):
    def arrays():
        target = logits(rows, length + 1, classes)
        probs = softmax(target[:, :-1] + between(-1, 1, (rows, length, classes)))
        return (probs.cumsum(-1) < 0.5).sum(-1), target, probs

    def on_mxsample(mx):
        draft, target, probs = map(mx.nd.array, arrays())
        return partial(mx.nd.random.verify_draft, draft, logits=target, draft_probs=probs, temperature=0.9)

    def on_torch(torch):
        draft, target, probs = map(torch.from_numpy, arrays())
        sequences = torch.arange(rows)

        def step():
            p = (target / 0.9).softmax(-1)
            ratios = p[:, :-1].gather(2, draft[..., None]) / probs.gather(2, draft[..., None])
            accepted = (torch.rand(ratios.shape) < ratios).cumprod(1).sum((1, 2))
            q = probs[sequences, accepted.clamp(max=length - 1)] * (accepted < length)[:, None]
            return torch_draw(torch, (p[sequences, accepted] - q).clamp_(min=0)), accepted

        return step

    return Spelled(f"verify {rows} drafts of {length} over {classes:,}", mxsample=on_mxsample, torch=on_torch)


def spread(shape, deviation, **filters):
    description = f"{shape[0]:,} x {shape[1]:,} of deviation {deviation}"
    return Decoding(description, lambda: logits(*shape) * (deviation / 3), 1, **filters)


ROWS = {
    **{f"resample-{method}": resampling(method, 1, 100_000) for method in ("systematic", "stratified", "residual")},
    "resample-batch": resampling("systematic", 64, 1000),
    "table-48": table_draws(900_000, 48),
    "table-10000": table_draws(900_000, 10_000),
    "table-replay": replay(900_000, 256),
    "masked-float32": masked(8, False),
    "masked-bfloat16": masked(8, True),
    "verify-draft": verifying(8, 4, 50_257),
    **{
        f"{name}{label}-deviation-{deviation}": spread(shape, deviation, **filters)
        for label, shape in {"": (4, VOCABULARY), "-short": (500, 600)}.items()
        for deviation in (0.1, 1.7)
        for name, filters in {"plain": {}, "top-p": {"top_p": 0.95}}.items()
    },
}
