"""MXNet's signatures, operator names and shape rules, and the promises of keys and threads."""

import inspect
import json

import numpy as np
import pytest
from discrete.support import array
from hypothesis import given, settings
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd, npx, sym
from mxsample.engine.caches import clear_all

TAIL = "shape=None, dtype=None, ctx=None, out=None"


@pytest.mark.parametrize(
    ("function", "start"),
    [
        (nd.random.poisson, f"lam=1, {TAIL}"),
        (nd.random.binomial, f"n=1, p=0.5, {TAIL}"),
        (nd.random.negative_binomial, f"k=1, p=1, {TAIL}"),
        (nd.random.generalized_negative_binomial, f"mu=1, alpha=1, {TAIL}"),
        (nd.random.randint, f"low, high, {TAIL}"),
        (nd.random.shuffle, "data"),
        (nd.Dropout, "data=None, p=0.5, mode='training', axes=(), cudnn_off=False"),
        (nd.contrib.rand_zipfian, "true_classes, num_sampled, range_max, ctx=None"),
        (mx.np.random.multinomial, "n, pvals, size=None"),
        (mx.np.random.randint, "low, high=None, size=None, dtype=None, ctx=None, out=None"),
        (mx.np.random.poisson, "lam=1, size=None"),
        (mx.np.random.binomial, "n, p, size=None"),
        (mx.np.random.negative_binomial, "n, p, size=None"),
        (mx.np.random.geometric, "p, size=None"),
        (npx.random.bernoulli, "prob=None, logit=None, size=None, dtype=None, ctx=None, out=None"),
        (npx.random.multinomial, "n, p, shape=None, ctx=None, dtype=None, out=None, name=None"),
    ],
)
def test_signatures(function, start):
    parameters = inspect.signature(function).parameters.values()
    assert ", ".join(str(p.replace(annotation=p.empty)) for p in parameters).startswith(start)


# (namespace, function, arguments, keywords, operator, shape, dtype). A tuple as an argument is an array's shape.
CALLS = [
    ("random", "poisson", [4], {"shape": (2, 3)}, "_random_poisson", (2, 3), "float32"),
    ("random", "poisson", [(2,)], {}, "_sample_poisson", (2,), "float32"),
    ("random", "poisson", [(2,)], {"shape": 1}, "_sample_poisson", (2, 1), "float32"),
    ("random", "poisson_like", [(2, 3), 4], {}, "_random_poisson_like", (2, 3), "float32"),
    ("random", "binomial", [9, 0.5], {"shape": 0}, "_random_binomial", (0,), "float32"),
    ("random", "binomial", [(2, 1), (3,)], {"shape": 4}, "_sample_binomial", (2, 3, 4), "float32"),
    ("random", "negative_binomial", [3, 0.5], {"shape": 4}, "_random_negative_binomial", (4,), "float32"),
    ("random", "negative_binomial", [(0, 2), 0.5], {}, "_sample_negative_binomial", (0, 2), "float32"),
    (
        "random",
        "generalized_negative_binomial",
        [(2,), (2,)],
        {},
        "_sample_generalized_negative_binomial",
        (2,),
        "float32",
    ),
    ("random", "randint", [0, 9], {"shape": (2, 3)}, "_random_randint", (2, 3), "int32"),
    ("random", "randint", [(2,), 9], {"shape": 3}, "_random_randint", (2, 3), "int32"),
    ("random", "bernoulli", [(2,)], {"shape": 3}, "_sample_bernoulli", (2, 3), "float32"),
    ("random", "shuffle", [(4, 3)], {}, "_shuffle", (4, 3), "float32"),
    ("random", "permutation", [5], {}, "_random_permutation", (5,), "int64"),
    ("random", "multinomial", [(2,), (2, 4)], {}, "_sample_multinomial", (2, 4), "float32"),
    ("random", "multinomial", [(2,), (2, 4)], {"shape": (5, 3)}, "_sample_multinomial", (2, 5, 3, 4), "float32"),
    ("random", "multinomial", [9, (4,)], {"dtype": "int32"}, "_sample_multinomial", (4,), "int32"),
    ("random", "multinomial", [(0,), (0, 4)], {"shape": 3}, "_sample_multinomial", (0, 3, 4), "float32"),
    ("random", "multinomial", [(3, 1), (2, 4)], {"shape": 0}, "_sample_multinomial", (3, 2, 0, 4), "float32"),
    ("npx", "multinomial", [(2,), (2, 4)], {"shape": 3}, "_sample_multinomial", (2, 3, 4), "float32"),
    ("npx", "bernoulli", [0.5], {}, "_npi_bernoulli", (), "float32"),
    ("npx", "bernoulli", [None, (3,)], {"size": (2, 3), "dtype": "bool"}, "_npi_bernoulli", (2, 3), "bool"),
    ("npx", "bernoulli", [(2, 0)], {}, "_npi_bernoulli", (2, 0), "float32"),
    ("np", "multinomial", [9, [0.5, 0.5]], {}, "_npi_multinomial", (2,), "int64"),
    ("np", "multinomial", [9, [0.5, 0.5]], {"size": (4, 3)}, "_npi_multinomial", (4, 3, 2), "int64"),
    ("np", "multinomial", [9, [0.5, 0.5]], {"size": (4, 0)}, "_npi_multinomial", (4, 0, 2), "int64"),
    ("np", "multinomial", [9, []], {"size": 3}, "_npi_multinomial", (3, 0), "int64"),
    ("np", "multinomial", [9, (1,)], {"size": 3}, "_npi_multinomial", (3, 1), "int64"),
    ("np", "multinomial", [(3, 1), (2, 1)], {}, "_npi_multinomial", (3, 2, 1), "int64"),
    ("np", "multinomial", [(2,), [0.5, 0.5]], {"size": (3, 2)}, "_npi_multinomial", (3, 2, 2), "int64"),
    ("np", "poisson", [4], {}, "_npi_poisson", (), "int64"),
    ("np", "binomial", [(3,), 0.5], {"size": (2, 3)}, "_npi_binomial", (2, 3), "int64"),
    ("np", "negative_binomial", [(3,), (2, 1)], {}, "_npi_negative_binomial", (2, 3), "int64"),
    ("np", "geometric", [0.5], {"size": 3}, "_npi_geometric", (3,), "int64"),
    ("np", "randint", [9], {}, "_random_randint", (), "int64"),
    ("np", "randint", [(3,), 9], {"size": (2, 3)}, "_npi_randint", (2, 3), "int64"),
    ("np", "permutation", [(4, 2)], {}, "_shuffle", (4, 2), "float32"),
]
NAMESPACES = {
    "random": (nd.random, sym.random, nd.ones),
    "np": (mx.np.random, sym.np.random, mx.np.ones),
    "npx": (npx.random, sym.npx.random, mx.np.ones),
}


@pytest.mark.parametrize(("namespace", "name", "arguments", "keywords", "operator", "shape", "dtype"), CALLS, ids=str)
def test_arrays_and_saved_graphs_agree(namespace, name, arguments, keywords, operator, shape, dtype):
    eager, symbolic, ones = NAMESPACES[namespace]
    inputs = {f"x{place}": ones(given) for place, given in enumerate(arguments) if isinstance(given, tuple)}

    def call(module, convert):
        given = [convert(f"x{place}") if f"x{place}" in inputs else value for place, value in enumerate(arguments)]
        return getattr(module, name)(*given, **keywords)

    mx.random.seed(1)
    result = call(eager, inputs.get)
    assert (result.shape, result.dtype, type(result)) == (shape, np.dtype(dtype), type(ones(1)))
    text = call(symbolic, sym.var).tojson()
    assert json.loads(text)["nodes"][-1]["op"] == operator
    mx.random.seed(1)
    np.testing.assert_array_equal(sym.load_json(text).eval(**inputs)[0].asnumpy(), result.asnumpy(), strict=True)


@pytest.mark.parametrize(
    ("name", "arguments"), [("poisson", [3]), ("binomial", []), ("randint", [0, 9]), ("bernoulli", [0.5])]
)
def test_numbers_without_a_shape(name, arguments):
    assert getattr(nd.random, name)(*arguments).shape == (1,)
    out = nd.full((2, 3), -1, dtype="int64")
    assert getattr(nd.random, name)(*arguments, out=out) is out and (out.asnumpy() >= 0).all()
    total = getattr(sym.random, name)(*arguments) + sym.var("x")
    assert total.infer_shape(x=(4, 5))[1] == [(4, 5)]


def test_multinomial_counts_only_when_it_has_two_arrays():
    n, p, key = nd.array([9]), nd.array([[0.5, 0.5]]), mx.random.key(0)
    for counts in (nd.sample_multinomial(n, p, key=key), nd.random.multinomial(n=n, p=p, key=key)):
        np.testing.assert_array_equal(counts.asnumpy(), nd.random.multinomial(n, p, key=key).asnumpy())
    assert nd.random.multinomial(9, [0.5, 0.5]).asnumpy().sum() == 9
    assert nd.random.multinomial(p, (3, 4)).shape == nd.sample_multinomial(p, shape=(3, 4)).shape == (1, 3, 4)


RNG = np.random.default_rng(0)
CHANCES, SIZES, WEIGHTS = (array(x) for x in (RNG.random(301), RNG.integers(1, 300, 301), RNG.random((301, 13))))
BATCHES = {
    "poisson": lambda rows, key: nd.random.poisson(SIZES[rows], 333, key=key),
    "binomial": lambda rows, key: nd.random.binomial(SIZES[rows], CHANCES[rows], 333, key=key),
    "mixture": lambda rows, key: nd.random.generalized_negative_binomial(SIZES[rows], CHANCES[rows], 333, key=key),
    "bernoulli": lambda rows, key: nd.random.bernoulli(CHANCES[rows], 1333, key=key),
    "randint": lambda rows, key: nd.random.randint(0, 8000, (len(SIZES[rows]), 3333), key=key),
    "randint of arrays": lambda rows, key: nd.random.randint(0, SIZES[rows] * 99, 333, key=key),
    "counts": lambda rows, key: nd.random.multinomial(SIZES[rows], WEIGHTS[rows], 7, key=key),
    "dropout": lambda rows, key: nd.Dropout(nd.ones((len(SIZES[rows]), 1333)), mode="always", key=key),
    "zipfian": lambda rows, key: nd._internal._sample_unique_zipfian(999, (len(SIZES[rows]), 77), key=key)[0],
}


@pytest.mark.parametrize("name", BATCHES)
def test_a_row_with_its_own_key_draws_as_a_call_of_its_own(name):
    keys = mx.random.split(mx.random.key(0), 301)
    whole = BATCHES[name](slice(None), keys).asnumpy()
    for row in (0, 1, 150, 300):
        np.testing.assert_array_equal(BATCHES[name](slice(row, row + 1), keys[row]).asnumpy()[0], whole[row])


@pytest.mark.parametrize("name", BATCHES)
def test_a_shard_draws_its_rows_of_the_whole(name):
    key = mx.random.key(0)
    shard = array([*key.asnumpy(), 97, 0], "uint32")
    np.testing.assert_array_equal(
        BATCHES[name](slice(97, 200), shard).asnumpy(), BATCHES[name](slice(None), key).asnumpy()[97:200]
    )


@pytest.mark.parametrize("draw", [*BATCHES.values(), lambda rows, key: nd.random.shuffle(nd.arange(300_001), key=key)])
def test_threads_change_nothing(draw):
    before, results = mx.get_num_threads(), []
    try:
        for count in (1, 2, 7):
            mx.set_num_threads(count)
            clear_all()
            results.append(draw(slice(None), mx.random.key(0)).asnumpy())
    finally:
        mx.set_num_threads(before)
    np.testing.assert_array_equal(results[1:], results[:-1])


ODD_VALUES = (
    st.sampled_from([0, -0.0, 1, 0.5, -1, 5e-324, 1e-300, 40, 4e15, 1e300, np.inf, -np.inf, np.nan]) | st.floats()
)
ARITIES = {"binomial": 2, "negative_binomial": 2, "generalized_negative_binomial": 2, "randint": 2}


@pytest.mark.parametrize("name", [*ARITIES, "poisson", "geometric", "bernoulli", "zipfian", "multinomial"])
@settings(max_examples=150)
@given(values=st.tuples(ODD_VALUES, ODD_VALUES), as_array=st.booleans(), shape=st.sampled_from([0, 1, 70]))
def test_any_input_gives_whole_numbers_or_a_refusal(name, values, as_array, shape):
    arguments = [array([value] * 2) if as_array else value for value in values]
    arguments = [arguments[0], array([values[1], 0.5])] if name == "multinomial" else arguments[: ARITIES.get(name, 1)]
    try:
        drawn = getattr(nd.random, name)(*arguments, shape=shape, dtype="int64").asnumpy()
    except mx.MXNetError as error:
        assert isinstance(error, ValueError) and "but must" in str(error)
    else:
        assert np.isfinite(values[: len(arguments)]).all()
        assert name == "randint" or ((drawn >= 0) & (drawn < 2**53)).all()


def test_the_totals_of_a_graph_follow_its_weights():
    counts = sym.random.multinomial(sym.var("n"), sym.var("p"), shape=3)
    assert counts.infer_shape(p=(2, 4))[:2] == ([(2,), (2, 4)], [(2, 3, 4)])
    assert counts.infer_type(p="float64")[:2] == ([np.float64] * 2, [np.float64])
