"""A call that reuses the work of an earlier shape gives what a first call gives."""

import numpy as np
import pytest
from tiers import compiled, never_compiled

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.caches import clear_all
from mxsample.engine.prepare import Prepared

CALLS = {
    "add": lambda a, b: a + b,
    "in place": lambda a, b: a.detach().copy().__iadd__(b.detach()) * a,
    "exp": lambda a, b: nd.exp(a) * 2,
    "maximum": lambda a, b: nd.maximum(a, b),
    "sum": lambda a, b: a.sum() + b.mean(),
    "mean of rows": lambda a, b: a.mean(axis=1, keepdims=True) * b.sum(axis=0),
    "softmax": lambda a, b: nd.softmax(a) + nd.log_softmax(b, axis=0),
    "zeros": lambda a, b: a + nd.zeros(b.shape) + nd.ones(b.shape),
    "concat": lambda a, b: nd.concat(a, b, dim=0),
    "moves": lambda a, b: nd.concat(a.T, b.T, a.T).reshape(-1, 1) + nd.reshape(b, (b.size,)).sum(),
    "dot": lambda a, b: nd.dot(a, b, transpose_b=True),
    "normal": lambda a, b: a * nd.random.normal(shape=b.shape) + mx.np.random.normal(a, nd.abs(b)).as_nd_ndarray(),
    "bernoulli": lambda a, b: a * nd.random.bernoulli(nd.sigmoid(b)) + nd.random.randint(0, 9, b.shape),
    "categorical": lambda a, b: nd.random.categorical(logits=a, get_prob=True)[1],
}


def outcome(call, *arrays):
    mx.random.seed(0)
    a, b = map(nd.array, arrays)
    a.attach_grad()
    try:
        with autograd.record():
            result = call(a, b)
        result.backward()
    except mx.MXNetError as error:
        return str(error)
    return result.shape, result.asnumpy().tobytes(), a.grad.asnumpy().tobytes()


@pytest.mark.parametrize("name", CALLS)
def test_results_and_refusals_do_not_depend_on_earlier_shapes(name):
    rng = np.random.default_rng(0)
    shapes = rng.choice([0, 1, 1, 2, 3, 3, 7, 70, 1100], (40, 2, 2), p=[0.04, *[0.13] * 7, 0.05])
    shapes[:24, 1] = shapes[:24, 0]
    pairs = [[rng.standard_normal(shape) for shape in pair] for pair in rng.permutation(shapes)]
    with compiled():
        later = [outcome(CALLS[name], *pair) for pair in pairs]
    with never_compiled():
        for pair, expected in zip(pairs, later, strict=True):
            clear_all()
            assert outcome(CALLS[name], *pair) == expected


@pytest.mark.parametrize("call", [lambda x: x + x, lambda x: x * 2, nd.exp, nd.softmax, nd.mean])
def test_a_new_length_calls_no_compute_function(monkeypatch, call):
    arrays = [nd.ones(length) for length in range(501, 505)]
    with compiled():
        for array in arrays[:3]:
            call(array)
    monkeypatch.setattr(Prepared, "_compute", None)
    assert call(arrays[3]).shape in ((1,), (504,))
