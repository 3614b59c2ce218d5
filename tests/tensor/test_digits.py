"""No digit is lost on the way to a result."""

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32"])
def test_cumsum_of_narrow_integers_widens_as_numpy_does(dtype):
    data = np.full(3, np.iinfo(dtype).max, dtype)
    np.testing.assert_array_equal(mx.np.cumsum(mx.np.array(data, dtype=dtype)).asnumpy(), data.cumsum(), strict=True)


@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_the_remainder_by_zero_has_no_gradient(dtype):
    x, y = nd.array([7, 7], dtype=dtype), nd.array([0, 2], dtype=dtype)
    x.attach_grad()
    y.attach_grad()
    with autograd.record():
        z = x % y
    z.backward()
    assert (x.grad.asnumpy().tolist(), y.grad.asnumpy().tolist()) == ([0, 1], [0, -3])


def test_the_gradient_of_a_remainder_counts_the_divisors_that_were_taken():
    y = nd.array([0.1], dtype="float64")
    y.attach_grad()
    with autograd.record():
        z = 1 % y
    z.backward()
    assert y.grad.asscalar() == -(1 // 0.1) == -9


LOOK_UPS = {
    "take": lambda x, ids: nd.take(x, ids),
    "Embedding": lambda x, ids: nd.Embedding(ids, x, *x.shape),
    "gather_nd": lambda x, ids: nd.gather_nd(x, ids.reshape(1, -1)),
    "rows": lambda x, ids: x[ids],
    "pairs": lambda x, ids: x[ids, ids * 0],
    "mixed": lambda x, ids: x[ids, :1],
}


@pytest.mark.parametrize("rows", [2, 5000, 1_000_000])
@pytest.mark.parametrize("name", LOOK_UPS)
def test_a_scattered_sum_keeps_its_digits(in_both_tiers, name, rows):
    def gradient(x, ids):
        x.attach_grad()
        with autograd.record():
            mean = LOOK_UPS[name](x, ids).mean()
        mean.backward()
        return x.grad[:2, 0]

    ids = (np.arange(300_000) % 10 == 0).astype(np.int32)
    results = in_both_tiers(gradient, np.zeros((rows, 1), np.float32), ids)
    np.testing.assert_array_equal(*results)
    np.testing.assert_allclose(results[0], [0.9, 0.1], rtol=3e-7)


@pytest.mark.parametrize("request_", ["write", "add"])
def test_sparse_gradients_of_a_large_table_are_the_dense_ones(request_):
    rng, table = np.random.default_rng(0), nd.ones((3000, 20))
    table.attach_grad(request_)
    expected = np.zeros(table.shape)
    for step in range(12):
        first, second = rng.integers(0, 3000, (2, 40))
        with autograd.record():
            total = nd.Embedding(first, table, 3000, 20).sum() + 2 * table[-second - 1].sum()
            extra = [0, 0, table[7].sum(), 0, 0, table.sum()][step % 6]
            total = total + extra
        own = np.zeros(table.shape) + (step % 6 == 5)
        own[7] += step % 6 == 2
        np.add.at(own, first, 1)
        np.add.at(own, -second - 1, 2)
        np.testing.assert_array_equal(autograd.grad(total, [table], retain_graph=True)[0].asnumpy(), own)
        total.backward()
        expected = own + expected * (request_ == "add")
        np.testing.assert_array_equal(table.grad.asnumpy(), expected)
        if step == 6:
            table.grad[:] += 1
            expected += 1


def test_where_takes_numbers():
    x, mask = nd.array([[1, 2], [3, 4]], dtype="float64"), nd.array([[1, 0], [0, 1]])
    assert nd.where(mask, x, -np.inf).tolist() == [[1, -np.inf], [-np.inf, 4]]
    assert nd.where(mask[0], 0.1, x).tolist() == [[0.1, 0.1], [3, 4]]
    assert nd.where(mask, 5, 6).tolist() == [[5, 6], [6, 5]]
    with pytest.raises(mx.MXNetError, match="condition has shape"):
        nd.where(nd.ones(3), x, 0)
