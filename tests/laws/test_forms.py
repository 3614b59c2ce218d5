"""The functions and operators that a declaration makes: MXNet's signatures, names, shapes, dtypes and errors."""

import inspect
import json
import re

import numpy as np
import pytest
from laws.families import FAMILIES, INF, draw

import mxsample as mx
from mxsample import nd, sym
from mxsample.engine.registry import get_op

TAIL, NUMPY_TAIL = "shape=None, dtype=None, ctx=None, out=None", "size=None, dtype=None, ctx=None, out=None"
SHORT_TAIL = "size=None, ctx=None, out=None"


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    kept = [p.replace(annotation=p.empty) for p in parameters if p.kind == p.POSITIONAL_OR_KEYWORD]
    return ", ".join(map(str, kept))


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        *((module, "uniform", f"low=0, high=1, {TAIL}") for module in (nd.random, mx.random)),
        (sym.random, "uniform", "low=0, high=1, shape=None, dtype=None, ctx=None"),
        (nd.random, "normal", f"loc=0, scale=1, {TAIL}"),
        (nd.random, "exponential", f"scale=1, {TAIL}"),
        (nd.random, "gamma", f"alpha=1, beta=1, {TAIL}"),
        (nd.random, "exponential_like", "data, lam=1, out=None"),
        (mx.np.random, "uniform", f"low=0, high=1, {NUMPY_TAIL}"),
        *((mx.np.random, name, f"loc=0, scale=1, {NUMPY_TAIL}") for name in ("normal", "laplace")),
        (mx.np.random, "lognormal", f"mean=0, sigma=1, {NUMPY_TAIL}"),
        *((mx.np.random, name, f"loc=0, scale=1, {SHORT_TAIL}") for name in ("logistic", "gumbel")),
        *((mx.np.random, name, f"scale=1, {SHORT_TAIL}") for name in ("exponential", "rayleigh")),
        *((mx.np.random, name, f"a, {SHORT_TAIL}") for name in ("weibull", "pareto", "power")),
        (mx.np.random, "gamma", f"shape, scale=1, {NUMPY_TAIL}"),
        (mx.np.random, "beta", f"a, b, {NUMPY_TAIL}"),
        (mx.np.random, "chisquare", f"df, {NUMPY_TAIL}"),
        (mx.np.random, "f", f"dfnum, dfden, {SHORT_TAIL}"),
        (mx.np.random, "multivariate_normal", "mean, cov=None, size=None, check_valid=None, tol=None"),
        (mx.npx.random, "normal_n", "loc=0, scale=1, batch_shape=None, dtype=None, ctx=None, out=None"),
    ],
)
def test_signatures(module, name, expected):
    assert positional(getattr(module, name)) == expected


def nodes_of(symbol):
    return [node for node in json.loads(symbol.tojson())["nodes"] if node["op"] != "null"]


def test_numbers_and_symbols_select_mxnets_operators():
    x = sym.var("x")
    for graph, operators in [
        (sym.random.uniform(shape=2), ["_random_uniform"]),
        (sym.random.normal(x, x), ["_sample_normal"]),
        (sym.random.randn(2, 3), ["_random_normal"]),
        (sym.random.gamma(x, x), ["_sample_gamma"]),
        (sym.random.exponential(x), ["_rdiv_scalar", "_sample_exponential"]),
        (sym.random.gamma_like(x), ["_random_gamma_like"]),
        (sym.np.random.power(2, 3), ["_npi_powerd"]),
        (sym.np.random.exponential(2, 3), ["_npi_exponential"]),
    ]:
        assert [node["op"] for node in nodes_of(graph)] == operators
    assert float(nodes_of(sym.random.exponential(4, shape=2))[0]["attrs"]["lam"]) == 0.25
    assert [name.partition("_")[2] for name in sym.sample_normal(name="n").list_arguments()] == ["mu", "sigma"]
    assert get_op("uniform") is get_op("random_uniform") and get_op("normal") is get_op("_random_normal")


@pytest.mark.parametrize("name", FAMILIES)
def test_every_form_draws_the_same(name):
    parameters = FAMILIES[name].ordinary[0]
    attributes = (1 / parameters[0],) if name == "exponential" else parameters
    arrays = [nd.array([value] * 2, dtype="float64") for value in attributes]
    forms = [
        lambda: getattr(nd.random, name)(*parameters, shape=(2, 30)),
        lambda: getattr(mx.random, name)(*parameters, out=nd.zeros((2, 30))),
        lambda: getattr(nd, f"random_{name}")(*attributes, shape=(2, 30)),
        lambda: getattr(nd, f"sample_{name}")(*arrays, shape=30 if arrays else (2, 30)),
        lambda: getattr(nd.random, f"{name}_like")(nd.zeros((2, 30)), *attributes),
        lambda: getattr(mx.np.random, name)(*parameters, size=(2, 30)),
        lambda: sym.load_json(getattr(sym.random, name)(*parameters, shape=(2, 30)).tojson()).eval()[0],
    ]
    results = []
    for form in forms:
        mx.random.seed(1)
        results.append(form().asnumpy())
        assert results[-1].dtype == np.float32
    np.testing.assert_equal(results[1:], results[:-1])


def test_shape_goes_after_the_parameters_axes():
    batch = nd.ones((2, 3))
    for shape, expected in [(None, (2, 3)), ((), (2, 3)), (1, (2, 3, 1)), ((4, 5), (2, 3, 4, 5)), (0, (2, 3, 0))]:
        assert nd.random.normal(batch, batch, shape).shape == expected
    assert nd.random.normal().shape == nd.random.exponential().shape == (1,)
    assert nd.random.normal(shape=()).shape == nd.random.randn().shape == ()
    assert nd.random.normal(shape=[np.int64(2), 0]).shape == (2, 0)
    assert nd.random.randn(2, 3, loc=[1, 2]).shape == (2, 2, 3)
    assert nd.random.normal(nd.ones((0, 3)), 1, 2).shape == (0, 3, 2)
    with pytest.raises(mx.MXNetError, match="shape"):
        nd.random_normal()


def test_size_is_the_whole_shape_and_batch_shape_goes_first():
    loc, random = mx.np.zeros((2, 1)), mx.np.random
    assert random.normal().shape == random.rand().shape == random.randn().shape == ()
    assert random.normal(loc, [1, 2, 3]).shape == random.normal(loc, [1, 2, 3], ()).shape == (2, 3)
    assert random.normal(loc, 1, (4, 2, 5)).shape == (4, 2, 5)
    assert random.rand(2, 3).shape == random.randn(2, 3).shape == (2, 3)
    assert mx.npx.random.normal_n(loc, 1, (4, 5)).shape == (4, 5, 2, 1)
    assert mx.npx.random.uniform_n(loc, 1).shape == (2, 1)
    assert isinstance(random.normal(), mx.np.ndarray)
    for size in (2, (3, 1)):
        with pytest.raises(mx.MXNetError, match="does not broadcast"):
            random.normal(loc, 1, size)


def test_graphs_infer_shapes_both_ways():
    mu, sigma = sym.var("mu"), sym.var("sigma")
    assert sym.random.normal(mu, sigma, 4).infer_shape(mu=(2, 3))[:2] == ([(2, 3)] * 2, [(2, 3, 4)])
    assert (sym.random.uniform() + mu).eval(mu=nd.zeros((2, 5)))[0].shape == (2, 5)
    assert sym.random.normal(mu, sigma).infer_type(mu="float64")[1] == [np.float32]


@pytest.mark.parametrize(
    ("first", "second", "size"),
    [
        ((700, 1), (3,), (700, 3)),
        ((3, 1), (700,), (3, 700)),
        ((5, 1, 1), (5, 4, 1), (5, 4, 191)),
        ((5, 1, 1), (5, 4, 1), (5, 4, 192)),
        ((2, 1, 3, 1), (4, 1, 5), (7, 2, 4, 3, 5)),
        ((300, 1), (), (300, 1001)),
    ],
)
@pytest.mark.parametrize("dtype", ["float16", "int32"])
def test_each_element_gets_its_own_parameters(first, second, size, dtype):
    rng, key = np.random.default_rng(0), mx.random.key(0)
    loc, scale = (rng.integers(1, 100, shape).astype(dtype) for shape in (first, second))
    standard = mx.np.random.normal(size=size, key=key).asnumpy()
    found = mx.np.random.normal(loc, scale, size, key=key).asnumpy()
    np.testing.assert_allclose(found, loc + standard.astype(float) * scale, rtol=1e-6, atol=1e-5)


# Runs that are too short to share a start, that are spread and that are constant; short and long periods; and both.
@pytest.mark.parametrize(
    ("first", "second", "size"),
    [
        *[((90, 1), (), (90, run)) for run in (3, 4, 43, 191, 192)],
        *[((length,), (length,), (rows, length)) for rows, length in ((900, 3), (7, 301), (3, 1100))],
        ((7, 1), (1,), (500, 7, 5)),
        ((6, 1, 1), (9, 1), (30, 6, 9, 11)),
    ],
)
@pytest.mark.parametrize(("name", "dtype"), [("gamma", "float32"), ("uniform", "float64"), ("binomial", "int64")])
def test_broadcast_parameters_draw_what_their_copies_do(name, dtype, first, second, size):
    rng, sampler = np.random.default_rng(0), getattr(mx.np.random, name)
    given = [rng.integers(1, 200, first) * 1.0, rng.random(second) + 200 * (name == "uniform")]
    copies = [np.broadcast_to(values, size).copy() for values in given]
    for key in (mx.random.key(0), mx.random.split(mx.random.key(0), size[0])):
        found, expected = (sampler(*each, size=size, dtype=dtype, key=key).asnumpy() for each in (given, copies))
        np.testing.assert_array_equal(found, expected)
    given[0].flat[[-2, -1]] = np.nan
    place = [length - 1 for length in first]
    place[max(axis for axis, length in enumerate(first) if length > 1)] -= 1
    with pytest.raises(ValueError, match=re.escape(f"{place} is nan")):
        sampler(*given, size=size, dtype=dtype)


def test_the_first_draw_that_overflows_is_named_though_a_later_one_is_made_before_it():
    rates, key = np.zeros(1000), mx.random.key(1)
    rates[[100, 700]] = 240, 1000
    places = np.argwhere(mx.np.random.poisson(rates, (30, 1000), key=key).asnumpy() > 255)
    assert places[0, 1] >= 512 > places[:, 1].min()
    with pytest.raises(ValueError, match=re.escape(f"the draw at {places[0].tolist()}")):
        mx.np.random.poisson(rates, (30, 1000), dtype="uint8", key=key)


def test_parameters_may_be_of_any_kind():
    key, strided = mx.random.key(0), np.array([1.0, 0, 2, 0])[::2]
    strided.flags.writeable = False
    expected = draw("normal", nd.array([1, 2]), nd.array([3, 3]), key=key)
    for loc in ([1, 2], (1.0, 2.0), range(1, 3), strided, mx.np.array([1, 2])):
        for scale in (3, np.float32(3), np.int64(3), np.array(3.0), [3]):
            np.testing.assert_array_equal(draw("normal", loc, scale, key=key), expected)


def test_numbers_and_lists_keep_double_precision():
    for loc in (1e8 + 0.1, [1e8 + 0.1]):
        assert draw("normal", loc, 0, dtype="float64") == 1e8 + 0.1
    key = mx.random.key(0)
    expected = draw("exponential", 0.7, dtype="float64", key=key)
    assert draw("exponential", [0.7], dtype="float64", key=key) == expected


def test_a_float16_scale_keeps_its_value():
    scales, key = np.array([3, 1e-6], np.float16), mx.random.key(0)
    expected = draw("exponential", shape=2, key=key) * scales
    np.testing.assert_allclose(draw("exponential", nd.array(scales, dtype="float16"), key=key), expected, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_exponential_law_is_exact_at_every_scale_in_arrays_graphs_and_files(dtype):
    scales, key = nd.array([0, -0.0, 1e-40, 1e-30, 49, 1e25], dtype=dtype), mx.random.key(0)
    standard = draw("exponential", shape=(6, 3), dtype=dtype, key=key)
    scales.attach_grad()
    with mx.autograd.record():
        draws = nd.random.exponential(scales, 3, dtype, key=key)
    draws.backward()
    np.testing.assert_array_equal(draws.asnumpy(), standard * scales.asnumpy()[:, None])
    np.testing.assert_allclose(scales.grad.asnumpy(), standard.sum(1), rtol=1e-6)

    built = sym.random.exponential(sym.var("x"), 3, dtype, key=sym.var("key"))
    for graph in (built, sym.load_json(built.tojson())):
        executor = graph.bind(mx.cpu(), {"x": scales, "key": key}, {"x": nd.zeros_like(scales)})
        np.testing.assert_array_equal(executor.forward(True)[0].asnumpy(), draws.asnumpy())
        executor.backward()
        np.testing.assert_array_equal(executor.grad_dict["x"].asnumpy(), scales.grad.asnumpy())
    # 1 / (1 / 49) is not 49.
    loaded = sym.load_json(sym.random.exponential(49, (6, 3), dtype, key=sym.var("key")).tojson())
    np.testing.assert_array_equal(loaded.eval(key=key)[0].asnumpy(), standard * 49)


def test_a_whole_number_of_failures_is_saved_as_mxnet_parses_it():
    assert [nodes_of(sym.random.negative_binomial(k, 0.5))[0]["attrs"]["k"] for k in (30.0, 2.5)] == ["30", "2.5"]


def test_numpys_default_dtype_reaches_the_samplers_that_it_does_in_mxnet():
    random = mx.np.random
    with mx.util.np_default_dtype():
        for draws in (random.uniform(), random.randn(2), random.gamma(2), mx.npx.random.normal_n()):
            assert draws.dtype == np.float64
        assert sym.np.random.normal(size=2).infer_type()[1] == [np.float64]
        for draws in (random.gumbel(), random.normal(dtype="float32"), nd.random.normal()):
            assert draws.dtype == np.float32
        assert random.normal(out=mx.np.zeros(2, dtype="float16")).dtype == np.float16


def test_dtypes():
    doubles = nd.ones(2, dtype="float64")
    assert nd.random.normal(doubles, doubles).dtype == mx.np.random.normal(doubles).dtype == np.float32
    assert nd.random.normal_like(doubles).dtype == nd.random.normal(out=doubles).dtype == np.float64
    assert mx.np.random.gumbel(dtype=np.float16).dtype == np.float16
    for call in (lambda: nd.random.normal(dtype="int32"), lambda: nd.random.normal_like(doubles.astype("int32"))):
        with pytest.raises(mx.MXNetError, match="dtype"):
            call()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: draw("normal", 0, -1), ValueError, "_random_normal: scale is -1.0, but must be finite and 0 or more"),
        (lambda: draw("normal", 0, [[1, 2], [-3, -4]], 5), ValueError, r"_sample_normal: sigma\[1, 0\] is -3"),
        (lambda: draw("normal", np.nan, 1, 0), ValueError, "loc is nan"),
        (lambda: draw("normal", [], -1), ValueError, "sigma is -1"),
        (lambda: draw("normal", 1e5, dtype="float16"), ValueError, "within the range of float16"),
        (lambda: draw("normal", 10**400), ValueError, "loc is too large"),
        (lambda: draw("normal", nd.ones(4), nd.ones(0)), ValueError, "broadcast"),
        (lambda: draw("normal", shape=-2), ValueError, "shape"),
        (lambda: draw("normal", "wide"), (TypeError, ValueError), "wide"),
        (lambda: draw("normal", mean=0), TypeError, "mean"),
        (lambda: draw("uniform", [0, 2], 1), ValueError, "high is 1.0, but must be at least low"),
        (lambda: draw("uniform", 0, INF), ValueError, "high is inf"),
        (lambda: draw("exponential", -1), ValueError, "scale is -1"),
        (lambda: draw("exponential", [1, -2]), ValueError, r"scale\[1\] is -2"),
        (lambda: draw("exponential", [1, INF]), ValueError, r"scale\[1\] is inf"),
        (lambda: draw("gamma", 0), ValueError, "alpha is 0.0, but must be finite and above 0"),
        (lambda: draw("truncated_normal", 0, 1, 2, 1), ValueError, "at least low"),
        (lambda: mx.np.random.gamma([1, np.nan]), ValueError, r"_npi_gamma: shape\[1\] is nan"),
        (lambda: mx.np.random.weibull(-1), ValueError, "a is -1"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(mx.MXNetError, match=message) as caught:
        call()
    assert isinstance(caught.value, kind)


def test_the_first_bad_element_is_named_and_out_is_untouched():
    scale, out = np.ones(500_000, np.float32), nd.ones(500_000)
    scale[[300_000, 499_999]] = -1, -2
    for given, message in ((scale, r"sigma\[300000\] is -1"), (-1, "scale is -1")):
        with pytest.raises(mx.MXNetError, match=message):
            nd.random.normal(0, given, out=out)
        assert (out.asnumpy() == 1).all()


def test_a_graph_names_the_node():
    graph = sym.random.gamma(sym.var("alpha"), 1, name="noise")
    with pytest.raises(mx.MXNetError, match=r"node 'noise'.*alpha\[1\] is -1"):
        graph.eval(alpha=nd.array([1, -1]))


@pytest.mark.parametrize(
    "sampler",
    [
        lambda x, **rest: nd.random.normal(shape=x.shape, **rest),
        lambda x, **rest: nd.random.normal(x, nd.ones(1), **rest),
        lambda x, **rest: nd.random.poisson(x, get_prob=True, **rest)[1],
        lambda x, **rest: nd.random.bernoulli(x, **rest),
        lambda x, **rest: nd.random.randint(0, 9, x.shape, **rest),
        lambda x, **rest: nd.Dropout(x, mode="always", **rest),
        lambda x, **rest: nd.random_pdf_normal(x, 0, x),
    ],
)
def test_a_new_size_draws_the_start_of_what_a_longer_call_does(sampler):
    x = nd.array(np.linspace(0.1, 0.9, 1500))
    mx.random.seed(0)
    longest = sampler(x).asnumpy()
    for size in (1499, 2, 7, 600, 1):
        mx.random.seed(0)
        np.testing.assert_array_equal(sampler(x[:size]).asnumpy(), longest[:size])


def test_a_refusal_at_a_new_size_names_its_position():
    for sampler, name in ((nd.random.exponential, "scale"), (nd.random.bernoulli, "prob")):
        sampler(nd.ones((2, 2)))
        bad = nd.ones((5, 7))
        bad[4, 5] = -1
        with pytest.raises(ValueError, match=rf"{name}\[4, 5\] is -1"):
            sampler(bad)


def test_a_plain_key_after_a_shards_key_is_still_plain():
    words = np.array([*mx.random.key(0).asnumpy(), 5, 0], np.uint32)
    key = nd.from_numpy(words[:2])  # What lies behind it in memory is not 0.
    nd.random.gumbel(shape=(3, 1, 1, 4), key=nd.from_numpy(words))
    rows = [nd.random.gumbel(shape=(count, 1, 1, 4), key=key).asnumpy()[0] for count in (2, 5, 6)]
    np.testing.assert_array_equal(rows[1:], rows[:-1])
