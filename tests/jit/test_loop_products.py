"""The gradient of a loop keeps the forward products, and sums those of a weight after the loop."""

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd

WIDTH = 20
STEPS = {
    "dense": lambda x, h, w: nd.FullyConnected(h, w, num_hidden=WIDTH, no_bias=True) + x,
    "twice": lambda x, h, w: nd.dot(nd.dot(h, w).sin() + x, w),
    "with another term": lambda x, h, w: nd.dot(x, w) * h + (w * w).sum(0),
    "transposed": lambda x, h, w: nd.dot(w, h, transpose_b=True).T + nd.dot(h, w.T) * x,
    "of a constant": lambda x, h, w: nd.dot(nd.ones_like(x), w * 2) * h + x,
    "dropped": lambda x, h, w: nd.dot(nd.Dropout(h + x, mode="always"), w),
}


@pytest.mark.parametrize("name", STEPS)
def test_gradients_equal_the_eager_ones(name):
    def run(xs, h, w):
        def step(x, h):
            y = STEPS[name](x, h, w)
            return y, y.tanh()

        ys, h = nd.contrib.foreach(step, xs, h)
        return (ys * xs).sum() + h.sum()

    def gradients(function):
        mx.random.seed(0)
        arrays = [nd.random.normal(0, 0.3, shape) for shape in ((5, 3, WIDTH), (3, WIDTH), (WIDTH, WIDTH))]
        for array in arrays:
            array.attach_grad()
        with autograd.record():
            total = function(*arrays)
        total.backward()
        return np.concatenate([array.grad.asnumpy().ravel() for array in arrays])

    np.testing.assert_allclose(gradients(mx.jit(run)), gradients(run), rtol=1e-4, atol=1e-4)
