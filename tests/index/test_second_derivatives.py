"""Derivatives of the gradients of `get_prob`, against differences of those gradients."""

import numpy as np
import pytest
from index_reference import array, packed

import mxsample as mx
from mxsample import autograd, nd

RNG = np.random.default_rng(0)
LOGITS, TEMPERATURE, HEADS = RNG.standard_normal((2, 3, 6)), RNG.uniform(0.7, 1.4, 3), RNG.standard_normal((2, 3, 3))
LOGITS[0, 0, 2] = -np.inf
DRAWS = {
    "plain": lambda x, t: {"data": nd.softmax(x * t.reshape(3, 1))},
    "logits": lambda x, t: {"logits": x, "temperature": t},
    "filtered": lambda x, t: {"logits": x, "temperature": 0.8, "top_k": 4, "bitmask": packed(np.arange(6) != 1)},
    "weights": lambda x, t: {"data": x.exp(), "temperature": t, "top_p": 0.95},
    "distinct": lambda x, t: {"logits": x, "temperature": t, "replace": False},
    "distinct weights, none left": lambda x, t: {"data": x.exp(), "temperature": t, "top_k": 3, "replace": False},
}


@pytest.mark.parametrize("name", DRAWS)
def test_second_derivatives(name):
    points = [np.maximum(LOGITS, -9) if name == "plain" else LOGITS, TEMPERATURE, HEADS]
    directions = [np.random.default_rng(1).standard_normal(point.shape) for point in points]

    def along_gradient(points):
        variables = logits, temperature, heads = [array(point) for point in points]
        for variable in variables:
            variable.attach_grad()
        with autograd.record():
            given = DRAWS[name](logits, temperature)
            _, logs = nd.random.categorical(**given, shape=3, get_prob=True, key=mx.random.key(0))
            first = autograd.grad((logs * heads).sum() + temperature.sum(), variables[:2], create_graph=True)
            value = sum((gradient * array(way)).sum() for gradient, way in zip(first, directions, strict=False))
        value.backward()
        return value.item(), [variable.grad.asnumpy() for variable in variables]

    for index, second in enumerate(along_gradient(points)[1]):
        step = 1e-6 * np.random.default_rng(2).standard_normal(second.shape)
        high, low = (
            along_gradient([*points[:index], points[index] + s, *points[index + 1 :]])[0] for s in (step, -step)
        )
        assert (high - low) / 2 == pytest.approx((second * step).sum(), rel=1e-6, abs=1e-14)
