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
