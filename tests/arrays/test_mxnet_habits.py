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


@pytest.mark.parametrize("name", ["sum", "prod", "mean", "max", "std", "all", "argmax", "squeeze"])
def test_axis_zero_of_a_scalar_is_all_of_it(name):
    function, scalar = getattr(mx.np, name), mx.np.array(3.0)
    assert function(scalar, axis=0).tolist() == function(scalar, axis=-1).tolist() == getattr(np, name)(3.0)
    with pytest.raises(IndexError):
        function(scalar, axis=1)


def test_quantile_takes_its_method_under_the_old_name():
    assert mx.np.quantile(mx.np.arange(5), 0.3, interpolation="lower") == 1
    assert mx.np.percentile(mx.np.arange(5), 30, interpolation="higher") == 2


@pytest.mark.parametrize("create", [nd.zeros, nd.ones, nd.empty])
def test_the_only_storage_type_is_the_default(create):
    assert create(2, stype="default").stype == create(2).as_np_ndarray().stype == "default"
    with pytest.raises(mx.MXNetError, match="sparse"):
        create(2, stype="csr")


@pytest.mark.parametrize("name", ["normal", "uniform", "gamma", "gumbel", "exponential", "poisson"])
def test_a_size_that_starts_with_minus_two_goes_before_the_parameters_axes(name):
    def draws(size):
        mx.random.seed(1)
        return getattr(mx.np.random, name)(mx.np.array([[0.5], [0.75]]), size=size).tolist()

    assert draws((-2, 4, 3)) == draws((4, 3, 2, 1))
    assert draws((-2,)) == draws(None)
    with pytest.raises(ValueError, match="must be a shape"):
        draws((4, -2))


def test_the_poisson_samplers_of_npx():
    assert mx.npx.scalar_poisson(lam=3, shape=40_000).mean().item() == pytest.approx(3, abs=0.05)
    draws = mx.npx.tensor_poisson(mx.np.array([1, 5]), shape=40_000)
    assert draws.mean(axis=1).tolist() == pytest.approx([1, 5], abs=0.05)
    assert mx.npx.random.bernoulli(mx.np.ones(2), size=(-2, 3)).tolist() == [[1, 1]] * 3
