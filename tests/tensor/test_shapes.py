"""The operators that move, look up and multiply elements, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxsample as mx
from mxsample import nd

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2, 3, 4)).astype("float32")
AT = np.array([[2, 0, 1], [1, 1, 2]])
CASES = {
    "reshape": (lambda x: nd.reshape(x, (-3, -4, 2, -1)), X.reshape(6, 2, 2)),
    "reshape from the right": (lambda x: nd.reshape(x, (-1, 0), reverse=True), X.reshape(6, 4)),
    "transpose": (lambda x: x.transpose((1, 2, 0)), X.transpose(1, 2, 0)),
    "concat": (lambda x: nd.concat(x, x[:, :, :1], dim=-1), np.concatenate([X, X[:, :, :1]], -1)),
    "concat of three": (lambda x: nd.concat(x, -x, x), np.concatenate([X, -X, X], 1)),
    "stack": (lambda x: nd.stack(x, -x, axis=3), np.stack([X, -X], 3)),
    "split": (lambda x: nd.split(x, 3, squeeze_axis=True), np.moveaxis(X, 1, 0)),
    "slice": (lambda x: nd.slice(x, (1, None), (None, 0), (1, -1)), X[1:, :0:-1]),
    "slice_axis": (lambda x: x.slice_axis(1, -2, None), X[:, -2:]),
    "tile": (lambda x: x.tile((2, 1)), np.tile(X, (2, 1))),
    "repeat": (lambda x: x.repeat(2, axis=1), X.repeat(2, 1)),
    "flip": (lambda x: x.flip((0, 2)), X[::-1, :, ::-1]),
    "pad": (lambda x: x.pad("constant", (0, 0, 1, 0, 2, 1), 7), np.pad(X, ((0, 0), (1, 0), (2, 1)), constant_values=7)),
    "reflect": (lambda x: x.pad("reflect", (0, 0, 1, 0, 2, 1)), np.pad(X, ((0, 0), (1, 0), (2, 1)), "reflect")),
    "take": (lambda x: x.take(AT, axis=1), X.take(AT, 1)),
    "take and wrap": (lambda x: x.take(AT - 4, mode="wrap"), X.take(AT - 4, 0, mode="wrap")),
    "pick": (lambda x: x.pick(AT), np.take_along_axis(X, AT[..., None], 2)[..., 0]),
    "Embedding": (lambda x: nd.Embedding(AT, x[0], 3, 4), X[0][AT]),
    "one_hot": (lambda x: nd.one_hot(AT, 2), np.eye(3, 2, dtype="float32")[AT]),
    "gather_nd": (lambda x: nd.gather_nd(x, AT - [[1], [0]]), X[AT[0] - 1, AT[1]]),
    "where by rows": (lambda x: nd.where(nd.array([0, 2]), x, -x), X * np.float32([-1, 1])[:, None, None]),
}


@pytest.mark.parametrize("name", CASES)
def test_elements_go_where_numpy_puts_them(name, in_both_tiers):
    function, expected = CASES[name]
    for result in in_both_tiers(function, X):
        assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize("shape", [(1, 200, 150), (3, 5, 2000), (2, 4001, 3)])
def test_large_transposes(shape, in_both_tiers):
    values = RNG.normal(size=shape).astype("float32")
    for result in in_both_tiers(lambda x: x.swapaxes(1, 2), values):
        assert_array_equal(result, values.swapaxes(1, 2))


def test_a_few_repeats_of_many_elements():
    values = RNG.normal(size=(100, 90))
    assert_array_equal(nd.repeat(values, 3, axis=1).asnumpy(), values.repeat(3, 1))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,jk", [(60, 50), (50, 40)]),
        ("b...i,...i->...b", [(2, 4, 1, 3), (5, 3)]),
        ("iij,k->ki", [(3, 3, 2), (4,)]),
        ("Ba,a", [(2, 1), (3,)]),
        (",i->", [(), (0,)]),
    ],
)
def test_einsum(subscripts, shapes):
    arrays = [np.asarray(RNG.normal(size=shape)) for shape in shapes]
    found = mx.np.einsum(subscripts, *map(mx.np.array, arrays))
    assert_allclose(found.asnumpy(), np.einsum(subscripts, *arrays), 1e-9, strict=True)


@pytest.mark.parametrize("subscripts", ["ij", "ij,i", "ij,j->k", "ij,j->ii", "i.j,j", "...j,j->", "ii,j", "ijk,j"])
def test_einsum_refuses_subscripts_that_do_not_fit(subscripts):
    with pytest.raises(mx.MXNetError, match="einsum"):
        mx.np.einsum(subscripts, mx.np.ones((2, 3)), mx.np.ones(3))


@pytest.mark.parametrize("name", ["take", "pick"])
@pytest.mark.parametrize("bad", [4, -1, np.nan])
def test_an_index_out_of_range_is_refused_in_both_tiers(name, bad, in_both_tiers):
    def look_up(x, indices):
        with pytest.raises(mx.MXNetError, match=r"\[1\] is .*, but must be from 0 to 3"):
            getattr(nd, name)(x, indices, axis=1)
        return x

    in_both_tiers(look_up, X[0], np.float32([0, bad, 1]))


def test_products(in_both_tiers):
    weight, bias = RNG.normal(size=(5, 4)).astype("float32"), RNG.normal(size=5).astype("float32")
    for result in in_both_tiers(lambda *arrays: nd.FullyConnected(*arrays, 5, flatten=False), X, weight, bias):
        assert_allclose(result, X @ weight.T + bias, atol=1e-6)
    assert_allclose(nd.dot(X, weight, transpose_b=True).asnumpy(), X @ weight.T, atol=1e-6)
    assert_allclose(nd.batch_dot(X, X, transpose_a=True).asnumpy(), X.mT @ X, atol=1e-6)


def test_a_likeness_takes_a_dtype():
    data = nd.ones((2,), dtype="float64")
    made = [
        nd.zeros_like(data),
        nd.zeros_like(data, dtype="int32"),
        nd.ones_like(data, dtype="uint8", ctx=data.context),
    ]
    assert [(y.dtype, y.asnumpy().tolist()) for y in made] == [
        (np.float64, [0, 0]),
        (np.int32, [0, 0]),
        (np.uint8, [1, 1]),
    ]
