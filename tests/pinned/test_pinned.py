"""Seeded draws, and files that a release saved. Those files are never rewritten: a new format adds a folder."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from pinned.calls import CALLS, DRAWS, NAMED, draws_of

import mxsample as mx
from mxsample import nd, sym

SAVED = Path(__file__).with_name("0.1.0")


@pytest.mark.parametrize("name", NAMED)
def test_a_seed_gives_the_pinned_draws(name):
    draws, pinned = draws_of(name), json.loads(DRAWS.read_text())[name]
    if draws.dtype.kind == "f":
        np.testing.assert_allclose(draws, pinned, rtol=4 * np.finfo(draws.dtype).eps)
    else:
        assert draws.tolist() == pinned


def test_every_sampler_is_pinned():
    samplers = {name for name in dir(nd.random) if not name.startswith("_") and not name.endswith("_like")}
    assert samplers - {"filter_probs", "refused_rows", "warm_up", "Table"} == {name for name, _, _ in CALLS}


def test_a_saved_state_resumes_its_run():
    mx.random.seed(1)
    nd.random.uniform(shape=3)
    expected = nd.random.uniform(shape=8).asnumpy()
    mx.random.seed(2)
    mx.random.set_state(json.loads((SAVED / "state.json").read_text()))
    np.testing.assert_array_equal(nd.random.uniform(shape=8).asnumpy(), expected)


def test_saved_arrays_load():
    arrays = nd.load(SAVED / "arrays.params")
    dtypes = ["bool", "int8", "uint8", "int32", "uint32", "int64", "float16", "float32", "float64"]
    expected = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in dtypes}
    expected |= {"é empty": np.zeros((0, 2), np.float32), "scalar": np.array(1.5, np.float32)}
    assert list(arrays) == list(expected)
    for name, array in arrays.items():
        np.testing.assert_array_equal(array.asnumpy(), expected[name], strict=True)


def test_a_saved_graph_draws_what_its_calls_draw_in_their_order():
    graph = sym.load(SAVED / "graph.json")
    assert graph.attr_dict()["scores"]["__role__"] == "policy"
    x, weight, key = nd.arange(8).reshape(2, 4) / 8, nd.arange(20).reshape(5, 4) / 20, mx.random.key(4)
    mx.random.seed(3)
    loaded = graph.eval(x=x, scores_weight=weight, key=key)

    mx.random.seed(3)
    counts = nd.random.poisson(4, shape=2)
    noisy = x + nd.random.normal(0, 0.5, shape=(2, 4))
    scores = nd.FullyConnected(noisy, weight, num_hidden=5, no_bias=True)
    action, log_prob = nd.random.multinomial(nd.softmax(scores), shape=3, get_prob=True)
    token = nd.random.categorical(logits=scores, shape=4, temperature=0.7, top_k=3, key=key)
    for got, expected in zip(loaded, [action, log_prob, token, counts], strict=True):
        np.testing.assert_allclose(got.asnumpy(), expected.asnumpy(), rtol=1e-6, strict=True)


def test_pickles_open():
    saved = pickle.loads((SAVED / "objects.pickle").read_bytes())
    matrix, scalar = saved["nd"], saved["np"]
    assert (type(matrix), matrix.dtype, matrix.ctx, matrix.tolist()) == (
        nd.NDArray,
        np.int32,
        mx.cpu(1),
        [[1, 2], [3, 4]],
    )
    assert (type(scalar), scalar.dtype, scalar.tolist()) == (mx.np.ndarray, np.float64, 1.5)
    assert saved["key"].tolist() == mx.random.key(4).tolist()
    assert saved["context"] is mx.cpu(2)
    x = nd.array([0, 1, 2])
    value, noise = saved["symbol"].eval(x=x)
    np.testing.assert_allclose(value.asnumpy(), 2 * np.exp([0, 1, 2]) + [0, 1, 2], rtol=1e-6)
    assert noise.shape == (2,)
    assert saved["symbol"].attr_dict()["x"]["__role__"] == "input"
    assert saved["np_symbol"].eval(x=x)[0].tolist() == [False, True]


def test_a_saved_graph_of_samplers_gives_what_it_gave():
    graph, expected = sym.load(SAVED / "samplers.json"), json.loads((SAVED / "samplers-outputs.json").read_text())
    alpha, cov = nd.array([[1, 2, 3], [0.5, 5, 0.5]]), nd.array([[2, 0.5, 0], [0.5, 1, 0], [0, 0, 3]])
    mx.random.seed(5)
    *kept, vectors, numpy_vectors = graph.eval(alpha=alpha, cov=cov)
    for got, before in zip(kept, expected[:-2], strict=True):
        np.testing.assert_allclose(got.asnumpy(), before, rtol=2e-6)
    # The changelog says that the multivariate normal law has other seeded draws.
    assert [vectors.shape, numpy_vectors.shape] == [np.shape(before) for before in expected[-2:]]
