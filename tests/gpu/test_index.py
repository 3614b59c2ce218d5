"""The index draws on the gpu against the cpu, in each shape of launch and on each side of the switches between them."""

import numpy as np
import pytest
from gpu.compare import results_on, same_on_both, same_refusal
from index_reference import array, as_bfloat16, logits_of_every_kind, ordered_logits, packed, softmax

import mxsample as mx
from mxsample import autograd, nd
from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.categorical.gpu.pairs import localise, to_real, weight

# (rows, classes, draws): narrow; wide, with one tile and with many; a table of classes, of groups, and shared by
# several blocks; coarse rows, under both.
SHAPES = [
    (300, 1, 2), (1000, 8, 1), (5, 64, 100), (2, 3, 3000),
    (9, 65, 1), (3, 256, 3), (3, 257, 15), (2, 5001, 30), (1, 65536, 2),
    (3, 64, 256), (3, 1000, 16), (2, 4096, 700), (2, 4097, 700), (1, 1000, 20000),
    (2, 65537, 3), (1, 70001, 600),
]  # fmt: skip
FILTERS = [
    {"temperature": 0},
    {"top_k": 50},
    {"top_k": 600, "temperature": 0.3},
    {"top_p": 0.9},
    {"top_p": 0.5, "temperature": 2.0},
    {"top_p": 1 - 1e-9},
    {"min_p": 0.05},
    {"top_k": 400, "top_p": 0.8, "min_p": 0.01},
    {"top_k": 20, "top_p": 0.3},
]


def weights(rows, classes, dtype="float32"):
    """Unnormalised, and zero in long stretches and at both ends."""
    rng = np.random.default_rng(classes)
    values = np.exp(2 * rng.standard_normal((rows, classes))) * (rng.random((rows, classes)) < 0.7)
    values[:, classes // 3 : classes // 2] = values[:, -1] = values[:, 0] = 0
    values[:, classes // 2] += 1
    return values.astype(dtype)


def with_gradients(draw, *inputs):
    """The draws, their log-probabilities, and the gradients of a weighted sum of those."""
    arrays = [array(values) for values in inputs]
    for variable in arrays:
        variable.attach_grad()
    with autograd.record():
        indices, logs = draw(*arrays)
    logs.backward(array(np.cos(np.arange(logs.size)).reshape(logs.shape), logs.dtype))
    return [indices, logs, *(variable.grad for variable in arrays)]


@pytest.mark.parametrize(("rows", "classes", "draws"), SHAPES)
def test_plain_draws(rows, classes, draws):
    data = weights(rows, classes)
    indices, _ = same_on_both(lambda: nd.random.categorical(array(data), draws, get_prob=True))
    assert np.take_along_axis(data, indices, 1).all()


@pytest.mark.parametrize(("rows", "classes", "draws"), SHAPES[1::2])
def test_draws_from_logits_and_their_gradients(rows, classes, draws):
    logits = logits_of_every_kind(classes, "float64")[[0, 6, 9][:rows]]

    def draw(logits, temperature):
        return nd.random.categorical(logits=logits, temperature=temperature, shape=draws, get_prob=True)

    same_on_both(lambda: with_gradients(draw, logits, np.linspace(0.7, 1.5, len(logits))), tolerance=1e-9)


@pytest.mark.parametrize(("rows", "classes", "draws"), [(40, 8, 1), (3, 300, 5), (2, 300, 600)])
@pytest.mark.parametrize(
    ("real", "index"),
    [("float16", "float16"), ("float64", "float64"), ("int32", "int64"), ("uint8", "float32"), ("bool", "int32")],
)
def test_dtypes(rows, classes, draws, real, index):
    data = np.minimum(weights(rows, classes), 200).astype(real)
    same_on_both(lambda: nd.random.categorical(array(data), draws, get_prob=True, dtype=index))


@pytest.mark.parametrize("scale", [5e-324, 1e-300, 1e304])
def test_float64_weights_of_an_extreme_total(scale):
    data = np.ceil(weights(2, 300, "float64")) * scale
    same_on_both(lambda: nd.random.categorical(array(data), 5, get_prob=True, dtype="float64"))


@pytest.mark.parametrize(("classes", "draws"), [(8, 3), (300, 3), (300, 301)])
@pytest.mark.parametrize("replace", [True, False])
def test_keys(classes, draws, replace):
    data, draws = weights(6, classes).reshape(3, 2, classes) + 1e-3, draws - (draws > classes and not replace)

    def draw():
        key = mx.random.key(5)
        return [
            nd.random.categorical(array(data), draws, get_prob=True, replace=replace, key=keys)[0]
            for keys in (key, mx.random.split(key, 3), array([1, 2, 7, 1], "uint32"))
        ]

    same_on_both(draw)


@pytest.mark.parametrize("options", FILTERS, ids=str)
@pytest.mark.parametrize("classes", [10, 257, 3001])
def test_filters_keep_the_same_classes(gpu, classes, options):
    logits = logits_of_every_kind(classes)
    for name, values in (("logits", logits), ("data", softmax(logits.astype(float)))):

        def work(name=name, values=values):
            probabilities = nd.random.filter_probs(**{name: array(values)}, **options)
            draws = nd.random.categorical(**{name: array(values)}, **options, shape=3, get_prob=True)
            return [probabilities, array(probabilities.asnumpy() > 0), *draws]

        same_on_both(work)


@pytest.mark.parametrize("options", [{"top_k": 1000}, {"top_p": 0.7}], ids=str)
def test_filters_on_rows_that_take_many_rounds(options):
    rng, classes = np.random.default_rng(0), 3000
    rows = [
        1 + rng.integers(0, 5, classes) * 2.0**-52,
        rng.integers(-3, 3, classes) * 5e-324,
        np.where(rng.random(classes) < 0.5, 0.0, -0.0),
        -(2.0 ** rng.integers(-1000, 1000, classes)),
        rng.choice([-1e308, 1e308], classes),
    ]
    same_on_both(lambda: nd.random.filter_probs(logits=array(rows), **options) > 0)


def test_ordered_rows():
    logits = np.float32(list(ordered_logits(1500).values()))
    same_on_both(lambda: nd.random.filter_probs(logits=array(logits), top_k=1000, top_p=0.9) > 0)
    same_on_both(lambda: nd.random.categorical(logits=array(logits), shape=1400, replace=False))


def test_filters_on_very_wide_rows():
    logits = logits_of_every_kind(70001)[[0, 4, 6]]
    same_on_both(lambda: nd.random.categorical(logits=array(logits), top_k=40000, top_p=0.9, shape=4, get_prob=True))


@pytest.mark.parametrize("shape", [(1,), (2, 3), (2, 3, 1), (3,), (2, 1)])
def test_options_for_each_row(shape):
    logits, size = logits_of_every_kind(300)[:6].reshape(2, 3, 300), np.prod(shape)
    options = {
        "temperature": np.linspace(0, 2, size, dtype="float16"),
        "top_k": np.linspace(1, 400, size).astype("int32")[::-1],
        "top_p": np.linspace(0.5, 1, size),
        "min_p": np.linspace(0, 0.2, size, dtype="float32"),
    }
    same_on_both(
        lambda: nd.random.filter_probs(
            logits=array(logits), **{name: array(values.reshape(shape)) for name, values in options.items()}
        )
    )


@pytest.mark.parametrize(
    ("rows", "classes", "draws"),
    [(50, 6, 1), (3, 6, 6), (2, 300, 33), (1, 1100, 1100), (2, 8193, 5), (1, 40000, 1030), (1, 70001, 2)],
)
def test_draws_without_replacement_and_their_gradients(rows, classes, draws):
    rng = np.random.default_rng(classes)
    logits = 3 * rng.standard_normal((rows, classes))

    def draw(logits, temperature):
        return nd.random.categorical(logits=logits, temperature=temperature, shape=draws, get_prob=True, replace=False)

    same_on_both(lambda: with_gradients(draw, logits, np.linspace(0.7, 1.5, rows)), tolerance=1e-8)


def test_a_race_of_several_heats(monkeypatch):
    monkeypatch.setattr("mxsample.ops.random.categorical.gpu.race._FIRST_SPAN", 64)
    monkeypatch.setattr("mxsample.ops.random.categorical.gpu.race._LATER_SPAN", 64)
    data = weights(2, 5003)
    same_on_both(lambda: nd.random.categorical(array(data), 7, replace=False, get_prob=True))


def test_a_race_that_only_times_can_decide():
    logits = np.where(np.arange(900) % 100 == 0, 0, np.finfo("float32").min).astype("float32")
    (indices,) = same_on_both(lambda: nd.random.categorical(logits=array(logits), shape=40, replace=False))
    assert not (indices[:9] % 100).any() and (np.diff(indices[9:]) < 0).any()


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("real", ["float16", "float32"])
def test_gradients_of_filtered_weights(replace, real):
    def draw(data):
        return nd.random.categorical(data, 4, True, temperature=0.9, top_k=30, replace=replace)

    same_on_both(lambda: with_gradients(draw, weights(3, 100, real)))


@pytest.mark.parametrize(
    ("rows", "classes", "draws"), [(70, 8, 1), (3, 1000, 1), (2, 5, 256), (3, 700, 257), (2, 4, 1024), (1, 6, 40000)]
)
@pytest.mark.parametrize("real", ["float16", "float64"])
def test_plain_gradient(gpu, rows, classes, draws, real):
    data = weights(rows, classes, "float64")
    data = (data / data.sum(1, keepdims=True)).astype(real)

    def work():
        return with_gradients(lambda data: nd.random.categorical(data, draws, True, dtype=real), data)

    first = same_on_both(work, tolerance=1e-9 if real == "float64" else None)
    np.testing.assert_array_equal(results_on(gpu, work)[2], first[2])


@pytest.mark.parametrize("classes", [40, 10**4, 2**40])
def test_distinct_integers(classes):
    same_on_both(lambda: nd.random.choice(classes, min(classes // 8, 1000), replace=False))


@pytest.mark.parametrize("options", [{}, {"top_k": 2}, {"replace": False}], ids=str)
@pytest.mark.parametrize(("shape", "draws"), [((0, 5), 3), ((2, 5), 0), ((2, 500), 0)])
def test_empty_results(options, shape, draws):
    same_on_both(lambda: nd.random.categorical(nd.ones(shape), draws, True, **options))


@pytest.mark.parametrize(("classes", "draws"), [(8, 0), (8, 1), (300, 1), (300, 300), (70001, 1)])
@pytest.mark.parametrize("options", [{}, {"top_p": 0.5}, {"replace": False}], ids=str)
def test_bad_weights(classes, draws, options):
    for value in (np.nan, np.inf, -1e-30)[: 1 if classes > 300 else 3]:
        data = np.ones((3, classes), "float32")
        data[0], data[1, 5], data[1, 7], data[2, 0] = 0, value, -1, -2
        assert "data[1, 5] is" in same_refusal(
            lambda data=data: nd.random.categorical(array(data), draws, True, **options)
        )
    data[1:] = 0
    data[0] = 1
    assert "data[1, :] sums to 0" in same_refusal(lambda: nd.random.categorical(array(data), draws, True, **options))


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: nd.random.categorical(logits=array([[0, 1], [np.inf, np.nan]], "float16")), "logits[1, 0] is inf"),
        (lambda: nd.random.filter_probs(logits=array([[0, 1], [-np.inf, -np.inf]])), "logits[1, :] is all -inf"),
        (lambda: nd.random.categorical(array([[1, -3]], "int32"), get_prob=True, dtype="int64"), "data[0, 1] is -3"),
        (lambda: nd.random.categorical(array([0.1, -0.1])), "data[1] is -0.1,"),
        (lambda: nd.random.choice(3, 2, p=[0.5, np.nan, 0.5]), "p[1] is nan"),
        (lambda: nd.random.categorical(nd.array([[1, 1, 1], [1, 0, 1]]), 3, replace=False), "[1, :] has 2 possible"),
        (lambda: nd.random.categorical(nd.ones((2, 9)), 3, replace=False, top_k=1), "[0, :] has 1 possible"),
        (lambda: nd.random.filter_probs(-nd.ones((2, 3)), top_p=nd.array([0.5, 1.1])), "top_p[1] is 1.1,"),
        (lambda: nd.random.filter_probs(nd.ones((2, 3)), top_k=array([1, -2], "int32")), "top_k[1] is -2,"),
        (lambda: nd.random.filter_probs(nd.ones((2, 3)), top_k=nd.array([2.5])), "top_k[0] is 2.5,"),
        (lambda: nd.random.filter_probs(nd.ones((2, 3, 4)), min_p=nd.array([[0], [-1]])), "min_p[1, 0] is -1"),
        (lambda: nd.random.filter_probs(nd.ones((2, 3)), temperature=nd.array([1, np.nan])), "temperature[1] is nan"),
        (lambda: with_gradients(lambda p: nd.random.categorical(p, 1, True), [[0.5, 0.5], [0.5, 0.6]]), "sums to 1.1,"),
    ],
)
def test_refusals(work, message):
    assert message in same_refusal(work)


@pytest.mark.parametrize("draws", [3, 300])
@pytest.mark.parametrize("bad", [-1, 4, np.nan])
def test_bad_draws_in_a_backward_pass(draws, bad):
    indices = np.zeros((2, draws), "float32")
    indices[1, 1:] = bad

    def work():
        return nd.op._backward_sample_categorical(nd.ones((2, draws)), nd.ones((2, 4)), array(indices))

    assert "draws[1, 1] is" in same_refusal(work)


@pytest.mark.parametrize("options", FILTERS, ids=str)
def test_filters_of_rows_that_spread_over_many_blocks(options):
    logits = logits_of_every_kind(8300)

    def work():
        draws = nd.random.categorical(logits=array(logits), **options, shape=3, get_prob=True)
        return nd.random.filter_probs(logits=array(logits), **options) > 0, *draws

    same_on_both(work)


@pytest.mark.parametrize("temperature", [1, 0.037, 1e-30, 1e-300, 1e38, 1e300])
def test_weights_in_pairs_of_float32s_are_within_their_bound(gpu, temperature):
    def weigh_all(values, out, peak, sharpness):
        rule = localise((-np.inf, -1, peak, sharpness))
        for index in range(4096):
            out[index] = to_real(weight(values[index], rule))

    spread = np.random.default_rng(0).standard_normal(4096) * np.geomspace(0.01, 30, 4096)
    values = np.clip(spread * min(max(temperature, 1e-44), 1e38), -3e38, 3e38).astype("float32")
    values = np.minimum(values, np.sort(values)[3000])
    backend, peak = backend_of(gpu), float(values.max())
    out = backend.empty((4096,), FLOAT64)
    launch = compile_kernel(weigh_all, BufferOf(values.dtype), BufferOf(FLOAT64), FLOAT64, FLOAT64)
    launch(1, 1, backend.from_host(values), out, peak, 1 / temperature)
    expected = np.exp((values.astype(float) - peak) / temperature)
    assert abs(out.get() - expected).max() < 2.0**-41 and (out.get()[values == peak] == 1).all()
    np.testing.assert_allclose(out.get(), expected, rtol=1e-9, atol=2.0**-140)


@pytest.mark.parametrize("options", [{"top_p": 0.8, "top_k": 0}, {"replace": False}], ids=str)
@pytest.mark.parametrize("is_short", [False, True], ids=["float32", "bfloat16"])
def test_bitmasks_and_raw_log_probabilities(is_short, options):
    rng = np.random.default_rng(0)
    logits, mask = rng.standard_normal((3, 300), np.float32), packed(rng.random((3, 300)) < 0.4)

    def work():
        given = {"logits": as_bfloat16(logits)[0] if is_short else array(logits), "bitmask": array(mask)}
        drawn = nd.random.categorical(**given, shape=2, temperature=0.7, get_prob=True, get_raw_prob=True, **options)
        return [*drawn, nd.random.filter_probs(**given, top_p=nd.array([0.3]))]

    same_on_both(work)
    mask[1] = 0
    assert "masked logits[1, :] is all -inf" in same_refusal(work)


def test_an_option_is_met_to_the_rounding_of_its_dtype():
    shares = np.arange(1, 11) / 10
    (kept,) = same_on_both(lambda: nd.random.filter_probs(nd.ones((10, 10)), top_p=nd.array(shares)) > 0)
    assert kept.sum(1).tolist() == list(range(1, 11))


def test_a_float16_gradient_that_would_overflow_is_refused():
    data = np.float16([[0.5, 0.5], [1, 1e-6]])

    def work():
        return nd.op._backward_sample_categorical(nd.ones(2, dtype="float16"), array(data), array([0, 1], "int32"))

    assert "data[1, 1] is 1e-06" in same_refusal(work)


@pytest.mark.parametrize("temperature", [1, 1e-40, 1e35])
@pytest.mark.parametrize(("classes", "draws"), [(301, 9), (9000, 70)])
def test_a_race_of_float32_logits_rules_out_no_winner(classes, draws, temperature):
    logits = logits_of_every_kind(classes)
    logits = np.vstack(
        [logits[np.isfinite(logits).sum(1) >= draws], np.linspace(-3e38, 3e38, classes, dtype="float32")]
    )
    same_on_both(
        lambda: nd.random.categorical(logits=array(logits), shape=draws, replace=False, temperature=temperature)
    )


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize(
    ("real", "options"), [("float16", {}), ("float32", {"top_k": 200, "temperature": 0.6})], ids=str
)
def test_gradients_of_narrow_logits(real, options, replace):
    def draw(logits):
        return nd.random.categorical(logits=logits, shape=4, get_prob=True, replace=replace, **options)

    same_on_both(lambda: with_gradients(draw, (np.random.default_rng(0).standard_normal((3, 301)) * 9).astype(real)))


@pytest.mark.parametrize("method", ["systematic", "stratified", "residual"])
def test_resampling(method):
    logits = logits_of_every_kind(700)
    same_on_both(lambda: nd.random.resample(logits=array(logits), n=300, method=method))
    assert "weights[1] is -1" in same_refusal(lambda: nd.random.resample(nd.array([1, -1]), method=method))


def test_a_table():
    rng = np.random.default_rng(0)
    indices, new = rng.integers(700, size=300), rng.random(300)

    def work():
        table = nd.random.Table(array(weights(1, 700)[0]))
        table.update(indices, new)
        with pytest.raises(IndexError):
            table.update([1, 700], 9)
        drawn = table.sample((20, 10))
        return drawn, table.log_prob(drawn), table.weights

    same_on_both(work)
    assert "sum to 0.0" in same_refusal(lambda: nd.random.Table(nd.zeros(9)).sample(3))


@pytest.mark.parametrize("has_probs", [True, False])
def test_verifying_drafts(has_probs):
    rng = np.random.default_rng(0)
    logits = 3 * rng.standard_normal((40, 4, 300), np.float32)
    probs, draft = softmax(logits[:, :3] + rng.standard_normal((40, 3, 300), np.float32)), logits[:, :3].argmax(-1)
    draft[::5, 1] = -1
    options = {"temperature": rng.random(40), "top_p": 0.9, "bitmask": packed(rng.random((40, 4, 300)) < 0.9)}

    def work():
        return nd.random.verify_draft(draft, logits=array(logits), draft_probs=probs if has_probs else None, **options)

    assert set(same_on_both(work)[1]) == {0, 1, 2, 3}
    draft[3, 1], probs[3, 1, 7] = 7 if has_probs else 300, 0
    assert "draft[3, 1] is" in same_refusal(work)
