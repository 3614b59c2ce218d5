"""A sample of calls that between them use all of the hand-written vector code, and float16 throughout.

As a script it prints a digest of each call's result.
"""

import hashlib

import numpy as np

import mxsample as mx
from mxsample import nd


def digests():
    rng, key = np.random.default_rng(0), mx.random.key(0)
    wide, narrow = (nd.array(rng.random(shape), dtype="float16") for shape in ((3, 5000), (200, 5)))
    results = [
        nd.random.categorical(nd.array([0.1, 0.2, 0.7]), key=key),
        nd.random.categorical(narrow, dtype="float16", key=key),
        nd.random.categorical(logits=wide, temperature=0.5, key=key),
        nd.random.normal(wide, 2, key=key),
        nd.random.bernoulli(wide, key=key),
    ]
    return [hashlib.sha256(result.asnumpy().tobytes()).hexdigest() for result in results]


if __name__ == "__main__":
    print(*digests())
