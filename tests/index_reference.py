"""The index draws in plain NumPy, in float64 and by sorting, and rows of the kinds that stress them."""

import itertools

import numpy as np

from mxsample import nd
from mxsample.engine.dtypes import BFLOAT16
from mxsample.ndarray.base import wrap

WORD = np.uint64(0xFFFFFFFF)


def array(values, dtype=None):
    values = np.asarray(values, dtype)
    return nd.array(values, dtype=values.dtype)


def philox(key, *counter):
    """Philox4x32-10 at (block, substream, attempt), which broadcast."""
    block, substream, attempt = np.broadcast_arrays(*(np.asarray(part, np.uint64) for part in counter))
    words, keys = [block & WORD, block >> 32, substream, attempt], [int(word) for word in key.asnumpy()]
    for _ in range(10):
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        words = [(second >> 32) ^ words[1] ^ keys[0], second & WORD, (first >> 32) ^ words[3] ^ keys[1], first & WORD]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return words


def uniform53(low, high):
    return ((high << 21) | (low >> 11)) * 2.0**-53


def uniforms(key, rows, draws):
    words = philox(key, np.arange((rows * draws + 1) // 2), 0, 0)
    return np.stack([uniform53(*words[:2]), uniform53(*words[2:])], 1).ravel()[: rows * draws].reshape(-1, draws)


def inverse_cdf(key, probabilities, draws):
    """The draws, of shape (rows, draws), that one key gives."""
    each = uniforms(key, len(probabilities), draws)
    totals = np.cumsum(probabilities, axis=1, dtype=np.float64)
    return np.array([row.searchsorted(u * row[-1], "right") for row, u in zip(totals, each, strict=True)])


def race(key, scores, draws):
    """The draws without replacement that one key gives, from every class's time."""
    rows, classes = np.ogrid[: scores.shape[0], : scores.shape[1]]
    leading = np.choose(classes // 4 % 4, philox(key, rows, 1, classes // 16)) >> (classes % 4 * 8).astype(np.uint64)
    times = -np.log1p(-((leading & 255) + uniform53(*philox(key, rows, 2, classes)[:2])) / 256)
    return np.lexsort((times, np.log(times) - scores))[:, :draws]


def filtered_scores(logits=None, data=None, temperature=1.0, top_k=None, top_p=None, min_p=None):
    """The logarithm of each class's weight after the filters, relative to the greatest, for a 2-D array."""
    values = np.asarray(logits if data is None else data, np.float64)
    temperature, top_k, top_p, min_p = (
        np.asarray(neutral if value is None else value, np.float64).reshape(-1, 1)
        for value, neutral in ((temperature, 1), (top_k, np.inf), (top_p, 1), (min_p, 0))
    )
    order = np.argsort(-values, axis=1, kind="stable")
    with np.errstate(divide="ignore", over="ignore"):
        ranked = np.take_along_axis(values if data is None else np.log(values), order, 1)
        ranked = (ranked - ranked[:, :1]) / np.where(temperature == 0, 1, temperature)
    kept = np.arange(values.shape[1]) < np.where(temperature == 0, 1, top_k)
    weights = np.exp(ranked) * kept
    totals = weights.cumsum(1, dtype=np.longdouble)
    kept = kept & ((totals - weights < top_p * totals[:, -1:] * (1 - 2.0**-40)) | (top_p == 1))
    kept &= weights >= min_p * (1 - 1e-12)
    scores = np.empty_like(ranked)
    np.put_along_axis(scores, order, np.where(kept, ranked, -np.inf), 1)
    return scores


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def log_probabilities(scores, draws, replace=True):
    """Of each of the draws, of shape (rows, draws), given those before it."""
    scores, rows, result = scores.copy(), np.arange(len(scores)), np.empty(draws.shape)
    for number, drawn in enumerate(draws.T):
        shifted = scores - scores.max(1, keepdims=True)
        result[:, number] = shifted[rows, drawn] - np.log(np.exp(shifted).sum(1))
        if not replace:
            scores[rows, drawn] = -np.inf
    return result


def count_orders(draws, weights):
    """How often each ordered choice of distinct classes was drawn, and its probability."""
    classes, length = len(weights), draws.shape[1]
    law = np.zeros((classes,) * length)
    for order in itertools.permutations(range(classes), length):
        drawn = np.array(weights, np.float64)[list(order)]
        if drawn.all():
            law[order] = np.prod(drawn / (np.sum(weights) - drawn.cumsum() + drawn))
    return np.bincount(np.ravel_multi_index(draws.T, law.shape), minlength=law.size), law.ravel()


def ordered_logits(classes):
    """By name, float64 rows in the orders and ranges that defeat a careless choice of pivots."""
    ranks = np.arange(classes)
    ramp, normal = 5 * ranks / classes, 3 * np.random.default_rng(0).standard_normal(classes)
    return {
        "ascending": ramp,
        "descending": -ramp,
        "ascending Zipf": -np.log(classes - ranks),
        "sorted normal": np.sort(normal),
        "organ pipe": -abs(2 * ramp - 5),
        "valley": abs(2 * ramp - 5),
        "sawtooth of blocks": ranks % 64 / 16 + ramp / 80,
        "sawtooth of 987 teeth": ramp * 987 % 5,
        "runs": ranks // 100 / classes * 500,
        "tied": np.zeros(classes),
        "far apart": 1.0 * ranks,
        "geometric": -np.exp(16 * ramp),
        "half masked by a number": np.where(ranks % 2, normal, -1e30),
        "one masked by a number": np.where(ranks, ramp - 2, -1e30),
    }


def logits_of_every_kind(classes, dtype="float32", seed=0):
    """One row of each: peaked, flat, tied, constant, sparse, sorted both ways, masked by a number, and one-hot."""
    rng = np.random.default_rng(seed)
    normal = rng.standard_normal((12, classes))
    some = rng.random(classes) < 0.05
    some[rng.integers(classes)] = True
    rows = [
        3 * normal[0],
        3 * normal[1] - 100,
        0.01 * normal[2],
        normal[3],
        normal[4].round(),
        np.zeros(classes),
        np.where(some, normal[5], -np.inf),
        np.sort(2 * normal[6]),
        -np.sort(2 * normal[7]),
        np.where(some, normal[8], np.finfo(dtype).min),
        np.where(np.arange(classes) == classes - 1, 5.0, -np.inf),
        np.where(np.arange(classes) % 64 == 3, 4 + normal[9], normal[10].round()),
    ]
    return np.array(rows).astype(dtype)


def packed(allowed):
    """A bitmask of int32 words, from a flag for each class."""
    padding = [(0, 0)] * (allowed.ndim - 1) + [(0, -allowed.shape[-1] % 32)]
    return np.packbits(np.pad(allowed, padding), axis=-1, bitorder="little").view("<i4")


def as_bfloat16(values):
    """Float32s cut short, as an array of bfloat16 on the current context, and as the float32s that it stands for."""
    bits = (values.view(np.uint32) >> 16).astype(np.uint16)
    words = array(bits)
    return wrap(nd.NDArray, words._data.view(BFLOAT16), words.ctx), (bits.astype(np.uint32) << 16).view(np.float32)
