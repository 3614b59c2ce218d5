"""The plain index draw: its law, its names, its hard cases and its gradient."""

import numpy as np
import pytest
from exact import assert_counts, assert_independent, assert_neighbours_independent
from index_reference import array, inverse_cdf, logits_of_every_kind, softmax

import mxsample as mx
from mxsample import autograd, nd, sym

multinomial = nd.random.multinomial
P = [0.1, 0.2, 0.3, 0.4]
FLOATS = ["float16", "float32", "float64"]
INDEX_DTYPES = ["uint8", "int32", "int64", *FLOATS]
# (rows, classes, draws): each way to cut the work, and both sides of each change of search.
SIZES = [
    (1, 1, 1), (3, 2, 1), (70, 1, 2), (33, 7, 1), (1100, 8, 3), (37, 9, 64), (37, 64, 65), (7, 17, 2), (7, 64, 3),
    (9, 65, 1), (5, 100, 7), (40, 256, 3), (70, 257, 1), (300, 1000, 1), (70, 1024, 5), (3, 1000, 249), (3, 1000, 250),
    (2, 4097, 2700), (1, 5, 300_001), (1, 200, 300_001), (1, 6_000_001, 5),
]  # fmt: skip


def weights_of(rows, classes, dtype="float32"):
    rng = np.random.default_rng(classes)
    weights = np.exp(2 * rng.standard_normal((rows, classes))) * (rng.random((rows, classes)) < 0.7)
    weights[np.arange(rows), rng.integers(classes, size=rows)] = 1
    return np.minimum(weights, 1000).astype(dtype)


@pytest.mark.parametrize("weights", [P, [0.2, 0.2, 0.1], [2, 6, 2], [0, 1e-3, 0, 5, 0]])
def test_frequencies_are_the_shares_of_the_total(weights):
    draws = multinomial(nd.array(weights), shape=10**6).asnumpy()
    assert_counts(np.bincount(draws, minlength=len(weights)), weights)


@pytest.mark.parametrize(("classes", "rows", "draws"), [(8, 10**5, 1), (150, 30_000, 1), (1000, 100, 2000)])
def test_each_search_follows_the_law(classes, rows, draws):
    weights = weights_of(1, classes)
    drawn = multinomial(array(weights.repeat(rows, 0)), shape=draws).asnumpy()
    assert_counts(np.bincount(drawn.ravel(), minlength=classes), weights)
    assert_neighbours_independent(drawn)


def test_calls_are_independent():
    assert_independent(*(multinomial(nd.ones(50), shape=10**5) for _ in range(2)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "classes", "draws"), SIZES)
def test_draws_are_the_inverse_cdf_of_the_stream(rows, classes, draws, dtype):
    weights, key = weights_of(rows, classes, dtype), mx.random.key(draws)
    drawn, log_probability = multinomial(array(weights), shape=draws, get_prob=True, key=key)
    expected = inverse_cdf(key, weights, draws)
    np.testing.assert_array_equal(drawn.asnumpy(), expected)
    np.testing.assert_array_equal(multinomial(array(weights), shape=draws, key=key).asnumpy(), expected)
    shares = np.take_along_axis(weights / weights.sum(1, keepdims=True, dtype=np.float64), expected, 1)
    assert log_probability.dtype == np.dtype(dtype)
    np.testing.assert_allclose(log_probability.asnumpy(), np.log(shares), rtol=np.finfo(dtype).eps, atol=1e-7)


@pytest.mark.parametrize("draws", [1, 500])
def test_rows_of_every_kind(draws):
    weights, key = softmax(logits_of_every_kind(3001)), mx.random.key(3)
    drawn = multinomial(array(weights), shape=draws, key=key)
    np.testing.assert_array_equal(drawn.asnumpy(), inverse_cdf(key, weights, draws))


@pytest.mark.parametrize(
    ("weights", "possible"), [(np.float16([0, 0.5, 0.5, 0]), [1, 2]), (np.float32([0.5, 0.499999, 0]), [0, 1])]
)
def test_a_class_of_weight_zero_is_never_drawn(weights, possible):
    draws = multinomial(array(weights), shape=2 * 10**7, dtype="uint8").asnumpy()
    assert [draws.min(), draws.max()] == possible


def test_2_to_the_25_classes():
    draws = multinomial(nd.full(2**25, 2.0**-25), shape=10**5).asnumpy()
    assert_counts(np.bincount(draws >> 24), [1, 1])
    assert_counts(np.bincount(draws[draws >= 2**24] % 4), [1] * 4)


def test_a_million_tiny_classes_keep_their_mass():
    weights = np.append(0.99, np.full(10**6, 1e-8)).astype(np.float32)
    draws = multinomial(array(weights), shape=10**6).asnumpy()
    assert_counts(np.bincount((draws + 499_999) // 500_000), [0.99, 0.005, 0.005])


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f2", 2.0**13), ("f4", 2.0**-149), ("f8", 2.0**-1074), ("f8", 2.0**1021)]
)
@pytest.mark.parametrize("repeats", [1, 50])
def test_the_scale_of_the_weights_does_not_matter(dtype, scale, repeats):
    weights, key = np.tile([1.0, 0, 4, 3], (40, repeats)), mx.random.key(0)
    drawn, log_probability = multinomial(array(weights * scale, dtype), shape=9, get_prob=True, key=key)
    np.testing.assert_array_equal(drawn.asnumpy(), inverse_cdf(key, weights, 9))
    expected = np.log(weights[0, drawn.asnumpy()] / weights[0].sum())
    np.testing.assert_allclose(log_probability.asnumpy(), expected, rtol=1e-3)


@pytest.mark.parametrize("shape", [(3,), (40, 3), (2, 70), (40, 1000), (400_000,)])
@pytest.mark.parametrize("draws", [0, 1, 10**4])
@pytest.mark.parametrize("bad", [np.nan, -0.25, np.inf, -np.inf])
def test_a_bad_weight_is_refused_with_its_place(shape, draws, bad):
    weights = np.ones(shape, np.float32)
    for position in (weights.size - 2, 1):
        weights.flat[position] = bad
        place = ", ".join(map(str, np.unravel_index(position, shape)))
        with pytest.raises(ValueError, match=rf"_sample_categorical: data\[{place}\] is {bad}") as refusal:
            multinomial(array(weights), shape=draws)
        assert isinstance(refusal.value, mx.MXNetError)
        weights.flat[position] = 1


@pytest.mark.parametrize("shape", [(2, 3), (40, 3), (3, 200)])
def test_a_row_with_no_mass_is_refused_and_out_is_untouched(shape):
    weights, out = np.ones(shape), nd.full(shape[0], 7, dtype="int32")
    weights[1] = 0
    with pytest.raises(mx.MXNetError, match=r"data\[1, :\] sums to 0"):
        multinomial(nd.array(weights), out=out)
    assert (out.asnumpy() == 7).all()
    assert multinomial(nd.array(np.eye(*shape)[[0] * shape[0]]), out=out) is out
    assert not out.asnumpy().any()


def test_negative_zero_is_a_weight():
    for rows, zeros in [(2, 99), (20, 99), (5, 999)]:
        assert (multinomial(nd.array([[-0.0, 1] + [-0.0] * zeros] * rows)).asnumpy() == 1).all()


@pytest.mark.parametrize(
    ("data", "shape", "expected"),
    [
        *[((4,), None, (1,)), ((3, 4), None, (3,)), ((2, 3, 4), (), (2, 3)), ((4,), 5, (5,)), ((3, 4), 1, (3, 1))],
        *[((2, 3, 4), [5, 6], (2, 3, 5, 6)), ((3, 4), np.int64(2), (3, 2))],
    ],
)
def test_shapes(data, shape, expected):
    assert multinomial(nd.ones(data), shape).shape == expected
    assert sym.random.multinomial(sym.var("p"), shape).infer_shape(p=data)[1] == [expected] * 2


def test_empty_results_and_no_classes():
    assert multinomial(array(np.ones((0, 4))), shape=3).shape == (0, 3)
    assert multinomial(nd.array(P), shape=0).shape == (0,)
    with pytest.raises(mx.MXNetError, match="at least one class"):
        multinomial(array(np.ones((2, 0))), shape=3)


@pytest.mark.parametrize(("dtype", "most"), [("uint8", 255), ("float16", 2**11), ("float32", 2**24)])
def test_an_index_dtype_must_hold_the_classes(dtype, most):
    weights = np.zeros(most, np.float32)
    weights[-1] = 1
    assert multinomial(array(weights), shape=3, dtype=dtype).asnumpy().tolist() == [most - 1] * 3
    with pytest.raises(mx.MXNetError, match=f"holds at most {most} classes"):
        sym.random.categorical(sym.var("p"), dtype=dtype).infer_shape(p=(most + 1,))
    with pytest.raises(mx.MXNetError, match="must be one of"):
        multinomial(nd.array(P), dtype="int8")


def test_every_name_and_kind_of_input_gives_the_same_draws():
    key, weights = mx.random.key(1), np.float32([[1, 2, 3, 4], [4, 0, 0, 1]])
    expected = inverse_cdf(key, weights, 50)
    names = "_sample_categorical sample_categorical _npx__random_categorical sample_multinomial _sample_multinomial"
    functions = [getattr(nd, name) for name in names.split()]
    for function in (*functions, multinomial, nd.random.categorical, mx.random.multinomial, mx.npx.random.categorical):
        np.testing.assert_array_equal(function(array(weights), shape=50, key=key).asnumpy(), expected)
    for given in (weights.tolist(), np.asfortranarray(weights), weights.astype(np.int64), mx.np.array(weights)):
        np.testing.assert_array_equal(multinomial(given, 50, key=key).asnumpy(), expected)


def test_a_graph_draws_what_eager_calls_do():
    weights = array(weights_of(5, 90))
    graph = sym.random.multinomial(sym.var("p"), shape=7)
    assert graph.list_outputs()[1].startswith("_sample_multinomial")
    mx.random.seed(4)
    bound = graph.eval(p=weights)
    mx.random.seed(4)
    for ours, theirs in zip(bound, multinomial(weights, 7, True), strict=True):
        np.testing.assert_array_equal(ours.asnumpy(), theirs.asnumpy())


def test_multinomial_counts_when_it_has_two_arrays():
    n, p = nd.array([10, 3]), nd.array([P, P])
    for counts in (multinomial(n, p), multinomial(n=n, p=p), multinomial(n, p=p), multinomial([10, 3], P)):
        assert counts.asnumpy().sum(-1).tolist() == [10, 3]
    assert multinomial(n, p, 5).shape == (2, 5, 4)
    assert sym.random.multinomial(sym.var("n"), sym.var("p"), 5).infer_shape(n=(2,), p=(2, 4))[1] == [(2, 5, 4)]
    with pytest.raises(mx.MXNetError, match="both by position and by name"):
        multinomial(n, p, p=p)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("index_dtype", INDEX_DTYPES)
@pytest.mark.parametrize(("classes", "draws"), [(4, 1), (4, 1000), (200, 3)])
def test_the_gradient_is_the_head_over_the_probability(classes, draws, index_dtype, dtype):
    probabilities = softmax(np.random.default_rng(0).standard_normal((2, 3, classes))).astype(dtype)
    data, head = array(probabilities), np.random.default_rng(1).random((2, 3, draws)).astype(dtype)
    data.attach_grad()
    with autograd.record():
        drawn, log_probability = multinomial(data, shape=draws, get_prob=True, dtype=index_dtype)
    log_probability.backward(array(head))
    assert drawn.dtype == np.dtype(index_dtype)
    chosen = drawn.asnumpy()[..., None] == np.arange(classes)
    expected = (chosen * head[..., None].astype(np.float64)).sum(-2) / probabilities
    np.testing.assert_allclose(
        data.grad.asnumpy(), expected, rtol=100 * np.finfo(dtype).eps if dtype == "float64" else 1e-3
    )


def test_draws_alone_have_zero_gradient():
    data = nd.array(P)
    data.attach_grad()
    data.grad[:] = 1
    with autograd.record():
        drawn = multinomial(data, shape=5, dtype="float32")
    drawn.backward()
    assert not data.grad.asnumpy().any()


def test_backward_refuses_a_row_that_is_not_normalised():
    data = nd.array([P, [2, 6, 2, 0]])
    data.attach_grad()
    with autograd.record():
        _, log_probability = multinomial(data, get_prob=True)
    with pytest.raises(mx.MXNetError, match=r"data\[1, :\] sums to 10.*normalise.*logits="):
        log_probability.backward()


@pytest.mark.parametrize("bad", [-1, 4, np.nan, 1e30])
def test_the_backward_operator_refuses_a_draw_that_is_no_class(bad):
    with pytest.raises(IndexError, match=r"draws\[1\] is .* an index below 4"):
        nd._backward_sample_categorical(nd.ones(2), nd.array([P, P]), nd.array([0, bad]))
