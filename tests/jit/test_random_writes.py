"""Random programs of views, writes in place, pauses and loops: compiled, they leave every array as eager code does."""

import contextlib
import random

import pytest
from jit.agreement import assert_same
from tiers import never_compiled

import mxsample as mx
from mxsample import autograd, nd

VIEWS = [
    lambda a: a.reshape(4).reshape(2, 2),
    lambda a: a[:],
    lambda a: a.detach(),
    lambda a: a.as_np_ndarray().as_nd_ndarray(),
]
VALUES = [
    lambda a, b: nd.sin(a) * b,
    lambda a, b: a.T + 1,
    lambda a, b: nd.array([[1, 2], [3, 4]]),
    lambda a, b: a[::-1],
]
WRITES = [
    lambda a, b: a.__setitem__(0, b[1] / 2),
    lambda a, b: a.__setitem__((slice(None), 1), 0.5),
    lambda a, b: a[1].__setitem__(0, b[0, 0] + 1),
    lambda a, b: a.__setitem__(..., nd.cos(b)),
    lambda a, b: a.__imul__(0.5),
    lambda a, b: nd.tanh(b, out=a),
    lambda a, b: nd.random.uniform(out=a[0]),
    lambda a, b: nd.sgd_mom_update(b + 0, b * 2, a, lr=0.1, momentum=0.5),
]


def run_statements(seed, arrays, may_loop):
    rng, arrays = random.Random(seed), list(arrays)
    for _ in range(rng.randint(2, 8)):
        kind, first, second, inner = rng.random(), rng.choice(arrays), rng.choice(arrays), rng.random()
        with autograd.pause() if rng.random() < 0.15 else contextlib.nullcontext():
            if kind < 0.25:
                arrays.append(rng.choice(VIEWS)(first))
            elif kind < 0.55:
                arrays.append(rng.choice(VALUES)(first, second))
            elif kind < 0.9 or not may_loop:
                rng.choice(WRITES)(first, second)
            else:

                def body(row, state, inner=inner):
                    return [], state * run_statements(inner, arrays, False)[-1]

                arrays.append(nd.contrib.foreach(body, nd.arange(2), first + 0)[1])
    return arrays


def outcome(seed, wrap, recorded):
    mx.random.seed(seed)
    x, buffer, outer = (nd.random.normal(shape=(2, 2)) for _ in range(3))
    x.attach_grad()

    def function(x, buffer):
        return [array * 1 for array in run_statements(seed, [x * 1, nd.zeros((2, 2)), buffer, outer], True)]

    with autograd.record() if recorded else autograd.pause():
        results = wrap(function)(x, buffer)
        total = sum(nd.sin(array * (index + 1)) for index, array in enumerate([*results, buffer * 1, outer * 1, x]))
    if recorded:
        total.backward()
    return results, buffer, outer, x.grad


@pytest.mark.parametrize("recorded", [False, True])
def test_random_writes(recorded):
    compared = 0
    with never_compiled():
        for seed in range(400 if recorded else 150):
            try:
                expected = outcome(seed, lambda function: function, recorded)
            except mx.MXNetError:  # Eager code refuses most writes to what it is recording.
                assert recorded
                continue
            assert_same(outcome(seed, mx.jit, recorded), expected)
            compared += 1
    assert compared > 50
