"""A call that reuses the work of an earlier shape gives what a first call gives."""

import numpy as np
import pytest
from tiers import compiled, never_compiled

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.caches import clear_all
from mxsample.engine.prepare import Prepared
from mxsample.ndarray import families
from mxsample.ndarray.pullback import Pullback

CALLS = {
    "add": lambda a, b: a + b,
    "in place": lambda a, b: a.detach().copy().__iadd__(b.detach()) * a,
    "exp": lambda a, b: nd.exp(a) * 2,
    "second order": lambda a, b: autograd.grad(nd.tanh(a * a) * 3.0, [a], create_graph=True)[0],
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
    "stack": lambda a, b: nd.stack(a, b, axis=1).sum(axis=1) + nd.stack(b, a, axis=2).max(axis=2),
    "where": lambda a, b: nd.where(a.sum(axis=1) > 0, a, b).clip(-1, 1),
    "take": lambda a, b: nd.take(a, b.argmax(axis=1), axis=1, mode="wrap").sum() + nd.take(a, b.argmin(axis=0)),
    "pick": lambda a, b: nd.pick(a, b.argmax(axis=1)) + nd.one_hot(b.argmin(axis=1), 3).sum(axis=1),
    "order": lambda a, b: nd.cumsum(nd.sort(a), axis=0) * nd.slice_axis(b, axis=1, begin=-2, end=-1),
    "dense": lambda a, b: nd.FullyConnected(a, b[:2], b[:2, 0], num_hidden=2),
    "embedding": lambda a, b: nd.Embedding(a.argmax(axis=0), b[:1, :1].tile((3, 2)), 3, 2),
}


@pytest.fixture(autouse=True)
def early_stand_ins(monkeypatch):
    monkeypatch.setattr(families, "_MANY_SHAPES", 2)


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


def test_the_gradient_of_an_elementwise_call_serves_a_new_length(monkeypatch):
    def gradient(length):
        x = nd.arange(length)
        x.attach_grad()
        with autograd.record():
            y = nd.relu(x - 2) * nd.ones(length) * length
        y.backward()
        return x.grad.tolist()

    with compiled():
        for length in range(601, 604):
            gradient(length)
    monkeypatch.delattr(Pullback, "__init__")
    assert gradient(604) == [0] * 3 + [604] * 601


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda x: nd.concat(x, x), lambda x: np.hstack([x, x])),
        (lambda x: x * x[:1], lambda x: x * x[:1]),
        (lambda x: x.max(axis=1), lambda x: x.max(1)),
        (lambda x: x.take(x[0]), lambda x: x[x[0].astype(int)]),
        (lambda x: nd.dot(x, x[:3]), lambda x: x @ x[:3]),
    ],
)
def test_one_of_many_shapes_is_prepared_only_if_it_comes_often(monkeypatch, ours, numpys):
    *earlier, last = (np.arange(3.0 * rows, dtype=np.float32).reshape(rows, 3) for rows in range(20, 26))
    with compiled():
        for data in earlier:
            ours(nd.array(data))
    array = nd.array(last)
    with monkeypatch.context() as patch:
        patch.setattr(Prepared, "_compute", None)
        np.testing.assert_array_equal(ours(array).asnumpy(), numpys(last))
    for _ in range(families._CALLS_STOOD_IN + 1):
        np.testing.assert_array_equal(ours(array).asnumpy(), numpys(last))
