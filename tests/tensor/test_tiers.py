"""A result never depends on how often its operator has been called."""

import numpy as np
import pytest

from mxsample import autograd, nd

FUNCTIONS = {
    **{name: getattr(nd, name) for name in ("softmax", "log_softmax", "sigmoid", "tanh", "erf", "gammaln", "cumsum")},
    "softrelu": lambda x: nd.Activation(x, act_type="softrelu"),
    "elu": lambda x: nd.LeakyReLU(x, act_type="elu"),
    "softmax of columns": lambda x: nd.softmax(x, axis=0),
    "log_softmax of narrow columns": lambda x: nd.log_softmax(x.reshape(-1, 3), axis=0, temperature=0.3),
    "LayerNorm": lambda x: nd.LayerNorm(x, x[0], x[1]),
    "BatchNorm": lambda x: nd.BatchNorm(x, x[0], x[1], x[2].detach() * 1, x[3].detach().abs(), fix_gamma=False),
    "L2Normalization": nd.L2Normalization,
    "centred": lambda x: x - x.mean(axis=1, keepdims=True),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_and_gradients_keep_their_bits(in_both_tiers, name, dtype):
    def value_and_gradient(x, head):
        x.attach_grad()
        with autograd.record():
            y = FUNCTIONS[name](x).reshape(x.shape)
        y.backward(head)
        return [y, x.grad]

    arrays = (3 * np.random.default_rng(0).standard_normal((2, 7, 150))).astype(dtype)
    np.testing.assert_array_equal(*in_both_tiers(value_and_gradient, *arrays))


def test_softmax_of_many_narrow_rows_keeps_its_bits(in_both_tiers):
    def value_and_gradient(x, head):
        x.attach_grad()
        with autograd.record():
            y = nd.log_softmax(x)
        y.backward(head)
        return [y, x.grad, nd.softmax(x)]

    arrays = 3 * np.random.default_rng(0).standard_normal((2, 5001, 3), np.float32)
    np.testing.assert_array_equal(*in_both_tiers(value_and_gradient, *arrays))
