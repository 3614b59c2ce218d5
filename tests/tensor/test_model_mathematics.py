import itertools
import math

import numpy as np
import pytest
import torch
from scipy import linalg, special

import mxsample as mx
from mxsample import autograd, nd, sym

RNG = np.random.default_rng(0)


def derivatives(function, *arrays, order=1):
    """The result, and for each order the gradient of the sum of squares of the last."""
    inputs = [mx.np.array(array, "float64") for array in arrays]
    for array in inputs:
        array.attach_grad()
    with autograd.record():
        found = [function(*inputs)]
        for _ in range(order):
            found.append(autograd.grad((found[-1] * (found[-1] + 1)).sum(), inputs, create_graph=True)[0])
    return [array.asnumpy() for array in found]


def assert_as_in_torch(ours, theirs, *arrays, order=1):
    inputs = [torch.tensor(array, dtype=torch.float64, requires_grad=True) for array in arrays]
    expected = [theirs(*inputs)]
    for _ in range(order):
        expected.append(torch.autograd.grad((expected[-1] * (expected[-1] + 1)).sum(), inputs[0], create_graph=True)[0])
    for found, wanted in zip(derivatives(ours, *arrays, order=order), expected, strict=True):
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted.detach().numpy(), rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_logsumexp(axis):
    x = RNG.normal(size=(3, 4, 40)) * 3
    axes = (0, 1, 2) if axis is None else axis
    assert_as_in_torch(lambda x: mx.np.logsumexp(x, axis), lambda x: x.logsumexp(axes), x, order=2)
    found = sym.logsumexp(sym.var("x"), axis=axis).eval(x=nd.array(x * 1000))[0].asnumpy()
    np.testing.assert_allclose(found, special.logsumexp(x * 1000, axis), rtol=1e-6)


def test_logsumexp_of_masks_large_terms_and_nothing():
    x = nd.array([[-math.inf, -math.inf], [-math.inf, 3], [1e9, 1e9]])
    x.attach_grad()
    with autograd.record():
        y = nd.logsumexp(x, axis=1)
    y.backward()
    assert y.asnumpy().tolist() == [-math.inf, 3, 1e9]
    assert x.grad.asnumpy().tolist() == [[0, 0], [0, 1], [0.5, 0.5]]
    assert mx.np.logsumexp(mx.np.zeros((2, 0)), 1).tolist() == [-math.inf] * 2
    assert mx.np.logsumexp(mx.np.array([math.inf, 1])) == math.inf


def test_logaddexp_of_masks_and_large_terms():
    x = nd.array([-math.inf, -math.inf, 1e9])
    x.attach_grad()
    with autograd.record():
        y = nd.logaddexp(x, nd.array([-math.inf, 0, 1e9]))
    y.backward()
    assert (y.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([-math.inf, 0, 1e9], [0.5, 0, 0.5])


@pytest.mark.parametrize("axis", [0, -1])
def test_cumprod_has_two_derivatives_at_zeros(axis):
    x = np.array([[2, 0, 3, 0.5], [0, 1.5, 0, 2], [-1, 2, 0.25, 3]])

    def by_products(x):
        return torch.stack(list(itertools.accumulate(x.unbind(axis), torch.mul)), axis)

    assert_as_in_torch(lambda x: mx.np.cumprod(x, axis), by_products, x, order=2)
    assert mx.np.cumprod(mx.np.array([[200], [100]], "uint8")).tolist() == [200, 20000]


def test_solve_and_det():
    a, b = RNG.normal(size=(2, 3, 3)), RNG.normal(size=3)
    assert_as_in_torch(mx.np.linalg.solve, torch.linalg.solve, a, b, order=2)
    assert_as_in_torch(mx.np.linalg.det, torch.linalg.det, a, order=2)
    assert_as_in_torch(mx.np.linalg.det, torch.linalg.det, a[0])
    np.testing.assert_allclose(derivatives(mx.np.linalg.det, [[1, 2], [2, 4]])[1], [[4, -2], [-2, 1]])
    with pytest.raises(ValueError, match="A is singular"):
        mx.np.linalg.solve(mx.np.ones((2, 2)), [1, 2])


@pytest.mark.parametrize("ord", [None, "fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf])
@pytest.mark.parametrize(("axis", "keepdims"), [((2, 0), True), ((-2, -1), False)])
def test_every_matrix_norm_has_its_gradient(ord, axis, keepdims):
    x = RNG.normal(size=(3, 2, 4))
    assert_as_in_torch(
        lambda x: mx.np.linalg.norm(x, ord, axis, keepdims), lambda x: torch.linalg.norm(x, ord, axis, keepdims), x
    )


@pytest.mark.parametrize("ord", [0, 0.5, 1, 3, math.inf])
def test_vector_norms_have_a_gradient_at_zeros(ord):
    x = np.array([[0, 0, 0], [2, 0, -1.5]])
    value, gradient = derivatives(lambda x: mx.np.linalg.norm(x, ord, 1), x)
    np.testing.assert_allclose(value, np.linalg.norm(x, ord, 1))
    # A norm is homogeneous, of degree 1 unless it counts.
    np.testing.assert_allclose((gradient * x).sum(1), (2 * value + 1) * value * (ord != 0))
    with pytest.raises(ValueError, match="no norm of order 'nuc'"):
        mx.np.linalg.norm(mx.np.array(x), "nuc", 1)


@pytest.mark.parametrize(("size", "columns"), [(300, 1), (7, 3000), (5, 3), (1, 2)])
@pytest.mark.parametrize("lower", [True, False])
def test_triangular_operators_of_every_size(size, columns, lower):
    whole, b = RNG.normal(size=(size, size)) + size * np.eye(size), RNG.normal(size=(size, columns))
    triangle = np.tril(whole) if lower else np.triu(whole)
    a, right = nd.array(np.where(triangle == 0, np.nan, whole), dtype="float64"), nd.array(b, dtype="float64")
    gram = triangle @ triangle.T if lower else triangle.T @ triangle
    for found, expected in [
        (nd.linalg.trsm(a, right, lower=lower), linalg.solve_triangular(triangle, b, lower=lower)),
        (nd.linalg.trmm(a, right, transpose=True, lower=lower, alpha=2), 2 * triangle.T @ b),
        (nd.linalg.potri(a, lower=lower), np.linalg.inv(gram)),
        (nd.linalg.potrf(nd.array(gram, dtype="float64"), lower=lower), linalg.cholesky(gram, lower)),
        (nd.linalg.syrk(right, transpose=lower), b.T @ b if lower else b @ b.T),
    ]:
        np.testing.assert_allclose(found.asnumpy(), expected, rtol=1e-9, atol=1e-11)


def test_constraint_check():
    x = mx.np.array([1, -1])
    assert mx.npx.constraint_check(x != 0, "no").item() is True
    with pytest.raises(ValueError, match="x must be positive"):
        mx.npx.constraint_check(x > 0, "x must be positive")
