"""The seeded calls whose draws are pinned. `make pin` runs this file to record them anew."""

import json
from pathlib import Path

import numpy as np

import mxsample as mx
from mxsample import nd

DRAWS = Path(__file__).with_name("draws.json")
WEIGHTS = np.arange(1, 301, dtype=np.float32) / 45150
LOGITS = np.sin(np.arange(600, dtype=np.float32)).reshape(2, 300) * 3
COUNT = {"shape": 6}

# (function of nd.random, arguments, keywords), with a call for each branch of its algorithm.
CALLS = [
    ("bernoulli", [0.4], {"shape": 24}),
    ("beta", [0.5, 3], COUNT),
    ("binomial", [10, 0.3], COUNT),
    ("binomial", [100000, 0.6], COUNT),
    ("categorical", [WEIGHTS], COUNT),
    ("categorical", [], {"logits": LOGITS, "shape": 3, "temperature": 0.8}),
    ("categorical", [], {"logits": LOGITS, "shape": 3, "top_k": 50, "top_p": 0.9}),
    ("categorical", [WEIGHTS], {"shape": 6, "replace": False}),
    ("chisquare", [3], COUNT),
    ("choice", [1000, 6], {"replace": False}),
    ("dirichlet", [[0.5, 1, 4]], {"shape": 2}),
    ("exponential", [2], COUNT),
    ("f", [3, 7], COUNT),
    ("fold_in", [mx.random.key(1), 5], {}),
    ("gamma", [0.3, 2], COUNT),
    ("gamma", [2.5, 2], COUNT),
    ("generalized_negative_binomial", [6, 0.5], COUNT),
    ("geometric", [0.1], COUNT),
    ("gumbel", [1, 2], COUNT),
    ("gumbel_softmax", [LOGITS[:, :3]], {}),
    ("hypergeometric", [15, 20, 8], COUNT),
    ("hypergeometric", [1500, 2000, 800], COUNT),
    ("key", [-3], {}),
    ("kumaraswamy", [2, 3], COUNT),
    ("laplace", [1, 2], COUNT),
    ("loggamma", [0.3], COUNT),
    ("logistic", [1, 2], COUNT),
    ("lognormal", [0, 1], COUNT),
    ("logseries", [0.8], COUNT),
    ("multinomial", [[10.0, 1e6], [[0.2, 0.3, 0.5]] * 2], {}),
    ("multivariate_hypergeometric", [[5, 60, 70], 60], COUNT),
    ("multivariate_normal", [[0, 1], [[2, 0.5], [0.5, 1]]], {"shape": 3}),
    ("negative_binomial", [4, 0.3], COUNT),
    ("noncentral_chisquare", [3, 2], COUNT),
    ("noncentral_f", [3, 5, 2], COUNT),
    ("normal", [1, 2], COUNT),
    ("normal", [1, 2], {"shape": 6, "dtype": "float64"}),
    ("pareto", [3], COUNT),
    ("permutation", [8], {}),
    ("poisson", [3], COUNT),
    ("poisson", [30000], COUNT),
    ("power", [3], COUNT),
    ("randint", [-5, 1000], COUNT),
    ("randint", [0, 3 * 2**61], {"shape": 3, "dtype": "int64"}),
    ("randn", [6], {}),
    ("rayleigh", [2], COUNT),
    ("resample", [WEIGHTS, 6], {}),
    ("resample", [WEIGHTS, 6, "stratified"], {}),
    ("resample", [WEIGHTS[:5], 9, "residual"], {}),
    ("shuffle", [np.arange(300_000, dtype=np.float32)], {}),
    ("sobol", [4, 3], {}),
    ("split", [mx.random.key(1), 3], {}),
    ("standard_cauchy", [], COUNT),
    ("standard_t", [4], COUNT),
    ("triangular", [0, 1, 3], COUNT),
    ("truncated_normal", [0, 1, -1, 2], COUNT),
    ("truncated_normal", [0, 1, 6, 9], COUNT),
    ("uniform", [-1, 2], COUNT),
    ("uniform", [-1, 2], {"shape": 6, "dtype": "float64"}),
    ("verify_draft", [[[150], [250]]], {"data": np.tile(WEIGHTS, (2, 2, 1))}),
    ("vonmises", [1, 2], COUNT),
    ("wald", [1, 2], COUNT),
    ("weibull", [2], COUNT),
    ("zipf", [1.5], COUNT),
    ("zipfian", [1000], COUNT),
]
NAMED = {f"{call[0]}-{[other[0] for other in CALLS[:index]].count(call[0])}": call for index, call in enumerate(CALLS)}


def draws_of(name):
    function, arguments, keywords = NAMED[name]
    mx.random.seed(2027)
    drawn = getattr(nd.random, function)(*arguments, **keywords)
    return (drawn[0] if isinstance(drawn, list) else drawn).asnumpy().ravel()[:24]


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(draws_of(name).tolist())}" for name in NAMED]
    DRAWS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
