"""Small things that programs written for MXNet count on."""

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd, sym


def test_raveling_is_numpys():
    coordinates = np.array([[1, 2, 0], [3, 0, 2]])
    flat = nd.ravel_multi_index(nd.array(coordinates), shape=(3, 4))
    assert flat.tolist() == np.ravel_multi_index(coordinates, (3, 4)).tolist()
    assert nd.unravel_index(flat, shape=(-1, 4)).tolist() == coordinates.tolist()
    with pytest.raises(IndexError, match="from 0 to 7"):
        nd.unravel_index(flat, shape=(2, 4))
    with pytest.raises(ValueError, match="float32 cannot hold"):
        nd.ravel_multi_index(nd.array(coordinates), shape=(2**13, 2**13))


def test_boolean_mask_passes_the_gradient_to_what_it_keeps():
    x = nd.arange(6).reshape(3, 2)
    x.attach_grad()
    with autograd.record():
        kept = nd.contrib.boolean_mask(x, nd.array([0, 2, 1]))
    kept.backward()
    assert (kept.tolist(), x.grad.tolist()) == ([[2, 3], [4, 5]], [[0, 0], [1, 1], [1, 1]])
    assert nd.contrib.boolean_mask(x, nd.zeros(3)).shape == (0, 2)


def test_reset_arrays():
    arrays = [nd.ones(2), nd.full((1, 1), np.nan)]
    nd.reset_arrays(*arrays, num_arrays=2)
    assert [array.tolist() for array in arrays] == [[0, 0], [[0]]]


def test_minus_two_keeps_a_length_in_broadcast_to():
    assert mx.np.broadcast_to(mx.np.ones((2, 1)), (4, -2, 3)).shape == (4, 2, 3)
    with pytest.raises(ValueError, match="no length"):
        mx.np.broadcast_to(mx.np.ones((2, 1)), (-2, 2, 3))


def test_the_default_context_can_be_read_and_set():
    with mx.cpu(1):
        assert mx.Context.default_ctx == mx.cpu(1)
        mx.Context.default_ctx = mx.cpu(2)
        assert nd.ones(1).context == mx.cpu(2)
    assert mx.Context.default_ctx == mx.cpu(0)


def test_a_length_is_inferred_back_through_reshape():
    assert sym.reshape(sym.var("a", shape=(0, 3)), (2, 6)).infer_shape()[0] == [(4, 3)]
