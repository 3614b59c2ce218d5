"""Autograd with arrays that share memory, and with lists of arrays."""

import tracemalloc

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd


@pytest.fixture
def x():
    array = nd.array([1, 2])
    array.attach_grad()
    return array


@pytest.mark.parametrize(
    "write",
    [
        lambda buffer, x: buffer[0].__setitem__(slice(None), x * 3),
        lambda buffer, x: buffer[0].__setitem__(1, x[0]),
        lambda buffer, x: buffer.reshape(4).__setitem__(slice(2), x),
        lambda buffer, x: nd.exp(x, out=buffer[0]),
        lambda buffer, x: buffer[1].__iadd__(x),
    ],
)
def test_a_recorded_value_is_not_written_through_a_view(x, write):
    buffer = nd.zeros((2, 2))
    with autograd.record(), pytest.raises(mx.MXNetError, match="through a view"):
        write(buffer, x)
    assert not buffer.asnumpy().any()


def test_a_view_that_has_outlived_its_array_is_a_buffer_like_any_other(x):
    buffer = nd.zeros(4).reshape(2, 2)
    with autograd.record():
        buffer[0] = x * 3
        total = buffer.sum()
    total.backward()
    assert x.grad.tolist() == [3, 3]


def test_filling_a_buffer_keeps_no_copies_of_it(x):
    buffer = nd.zeros((100, 500, 2))
    tracemalloc.start()
    with autograd.record():
        for row in range(100):
            buffer[row] = x
        total = buffer.sum()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    total.backward()
    assert x.grad.tolist() == [50_000, 50_000]
    assert held < 20 * 400_000


def rollout(x):
    buffer, total = nd.zeros((5, 2)), 0
    with autograd.record():
        for step in range(3):
            buffer[step] = step + 1
            total = total + (x * buffer[step]).sum()
    return buffer, total


@pytest.mark.parametrize("key", [3, -1, slice(3, None), (4, 0)])
def test_rows_may_be_written_while_others_are_on_the_tape(x, key):
    buffer, total = rollout(x)
    buffer[key] = 9
    total.backward()
    assert x.grad.tolist() == [6, 6]


@pytest.mark.parametrize(
    "write",
    [
        *(
            lambda buffer, key=key: buffer.__setitem__(key, 9)
            for key in (0, -3, slice(2, 4), (1, 1), (slice(None), 0), (..., 0), (None, 0), [1], ())
        ),
        lambda buffer: buffer.__iadd__(1),
        lambda buffer: buffer.reshape(10).__setitem__(4, 9),
        lambda buffer: buffer[1].__imul__(2),
    ],
)
def test_a_write_to_a_row_on_the_tape_is_still_noticed(x, write):
    buffer, total = rollout(x)
    write(buffer)
    buffer[4] = 9
    with pytest.raises(mx.MXNetError, match="changed in place"):
        total.backward()


@pytest.mark.parametrize(
    "call",
    [
        lambda x: nd.random.normal([x[0], x[1]], 1),
        lambda x: mx.np.mean([x.as_np_ndarray()[0], 1.0]),
        lambda x: mx.np.array([[x.as_np_ndarray()]]),
        lambda x: nd.array((x, x)),
    ],
)
def test_a_list_does_not_cut_the_tape_silently(x, call):
    with autograd.record():
        with pytest.raises(mx.MXNetError, match="recorded array"):
            call(x)
        assert np.isfinite(call(x.detach()).asnumpy()).all()


def test_a_head_gradient_may_differ_by_axes_of_length_one(x):
    with autograd.record():
        y = x * 2
    y.backward(nd.array([[1], [5]]))
    assert x.grad.tolist() == [2, 10]


@pytest.mark.parametrize("call", [nd.array, nd.exp])
def test_a_list_that_holds_itself_is_refused_while_recording(call):
    endless = []
    endless.append(endless)
    with autograd.record(), pytest.raises(mx.MXNetError):
        call(endless)
