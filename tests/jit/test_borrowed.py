"""The functions that `mx.np` borrows from NumPy, under `mx.jit`."""

import numpy as onp
import pytest
from jit.agreement import assert_agrees

import mxsample as mx
from mxsample import np

X = [[0.3, 0.9, 0.1], [0.7, 0.2, 0.5]]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.median(x, axis=1),
        lambda x: np.quantile(x, np.array([0.2, 0.9])),
        lambda x: np.searchsorted(np.sort(x[0]), x[1]),
        lambda x: np.histogram(x, bins=4, range=(0, 1)),
        lambda x: np.bincount((x * 4).astype("int64").reshape(-1), minlength=4),
        lambda x: np.interp(x, [0, 1], np.array([2, 5])),
        lambda x: x[np.tril_indices(2)],
        lambda x: onp.cov(x),
    ],
)
def test_a_function_borrowed_from_numpy(function):
    assert_agrees(function, np.array(X), gradients=False)


def test_a_borrowed_function_has_the_gradient_that_it_has_eagerly():
    assert_agrees(lambda x: np.take_along_axis(x * x, np.argsort(x, axis=1), 1), np.array(X))
    x = np.array(X)
    x.attach_grad()
    with mx.autograd.record():
        y = mx.jit(lambda x: np.median(x) + x)(x)
    with pytest.raises(NotImplementedError, match="median has no gradient"):
        y.backward()


@pytest.mark.parametrize("function", [np.unique, np.nonzero, lambda x: np.allclose(x, x), np.where])
def test_what_depends_on_the_values_is_refused(function):
    with pytest.raises(mx.MXNetError, match=r"mx\.jit"):
        mx.jit(function)(np.array(X))


def test_a_shape_that_turns_out_to_depend_on_the_values_is_refused():
    with pytest.raises(ValueError, match="needs the same shape for all"):
        mx.jit(lambda x: np.bincount(x, minlength=2))(np.array([5], dtype="int64"))
