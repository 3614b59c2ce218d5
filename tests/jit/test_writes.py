"""Indexing, views and writes in place under `mx.jit`."""

import numpy as onp
import pytest
from jit.agreement import assert_agrees, assert_same

import mxsample as mx
from mxsample import autograd, nd, np, npx

KEYS = [0, -1, slice(1, 3), (1, 2), (slice(None), 1), (None, ...), (..., None), slice(None, None, -1), ..., [2, 0, 2]]
KEYS += [([0, 1], [3, 2]), onp.array([True, False, True]), (slice(None), onp.array([1, 0])), slice(0, 0)]


@pytest.mark.parametrize("module", [nd, np])
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_reading_and_writing_a_part(module, key):
    x = module.arange(12).reshape(3, 4)
    assert_agrees(lambda x: x[key], x)

    def function(x):
        buffer = module.ones((3, 4))
        buffer[key] = 5
        before = buffer.copy()
        buffer[key] = x[key] * 2
        return before, buffer

    assert_agrees(function, x, gradients=not isinstance(key, list))


def test_arrays_as_indices():
    def function(x, rows):
        y = x.copy()
        y[x > 6] = 0
        y[rows > 0] = np.ones(4)
        return y, x[rows], x[rows[0], 1:], x[np.array([True, False, True])]

    assert_agrees(function, np.arange(12).reshape(3, 4), np.array([2, 0, 1], dtype="int32"), gradients=False)


def test_a_write_is_seen_through_every_view():
    def function(x):
        y = x + 0
        flat, row, column, unseen = y.reshape(-1), y[1], y[:, 0], y.detach()
        flat[0] = 9
        row *= 2
        nd.exp(row[1:], out=row[1:])
        y += 1
        y[0][1] = -3
        return y, flat, row, column, unseen

    assert_agrees(function, nd.arange(6).reshape(2, 3), gradients=False)


def test_an_array_that_the_function_makes_is_new_on_each_call():
    def function(x):
        total, other = nd.array([1, 2]), nd.array(onp.ones(2))
        total += x
        other += x
        return total, other

    assert_agrees(function, nd.ones(2), gradients=False)


def test_arguments_and_closed_over_arrays_are_changed_in_place():
    def run(wrap):
        count, momentum, weight = nd.zeros(1), nd.zeros(2), nd.ones(2)

        @wrap
        def step(weight, gradient):
            before = momentum * 1
            count[:] += 1
            nd.sgd_mom_update(weight, gradient, momentum, lr=0.1, momentum=0.9, out=weight)
            nd.sgd_mom_update(weight, gradient, momentum.reshape(2), lr=0.1, momentum=0.9)
            return before, momentum * 1

        return [step(weight, nd.ones(2)) for _ in range(3)], count, momentum, weight

    assert_same(run(mx.jit), run(lambda step: step))


def test_loops_and_branches_change_outer_arrays():
    def run(wrap):
        visits, momentum = np.zeros(3), nd.zeros(3)

        @wrap
        def function(indices):
            total = np.zeros(())

            def body(index, state):
                visits[index] += 1
                state += 1
                npx.cond(index > 0, lambda: total.__iadd__(visits.sum()), lambda: total, [])
                nd.sgd_mom_update(visits, visits, momentum, lr=0.1, momentum=0.5)
                return state, state

            return npx.foreach(body, indices, np.zeros(2)), total

        return [function(np.array([0, 2, 2], dtype="int64")) for _ in range(2)], visits, momentum

    assert_same(run(mx.jit), run(lambda function: function))


def test_a_buffer_among_the_arguments_passes_gradients_on():
    @mx.jit
    def fill(buffer, x):
        buffer[1] = x * 3

    x, buffer = nd.ones(2), nd.zeros((2, 2))
    x.attach_grad()
    with autograd.record():
        fill(buffer, x)
        total = (buffer * buffer).sum()
    total.backward()
    assert x.grad.tolist() == [18, 18]


def test_a_refused_call_changes_nothing():
    @mx.jit
    def function(total, scale):
        total += 1
        return np.random.normal(0, scale)

    total = np.zeros(2)
    with pytest.raises(ValueError, match="scale"):
        function(total, -np.ones(2))
    with pytest.raises(mx.MXNetError, match="shares its memory"):
        function(total, total.reshape_view(2))
    assert total.tolist() == [0, 0]
    frozen = onp.zeros(2, "float32")
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        function(frozen, np.ones(2))


def test_a_long_chain_of_views():
    def function(x):
        view = whole = x + 0
        for _ in range(1500):
            view = view[1:]
        view[0] = 5
        return whole, view

    assert_agrees(function, np.zeros(1502), gradients=False)
