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
    ("write", "expected"),
    [
        (lambda buffer, x: buffer[0].__setitem__(slice(None), x * 3), [3, 6]),
        (lambda buffer, x: buffer[0].__setitem__(1, x[0]), [2, 0]),
        (lambda buffer, x: buffer.reshape(4).__setitem__(slice(1, 3), x), [2, 3]),
        (lambda buffer, x: nd.square(x, out=buffer[0]), [2, 8]),
        (lambda buffer, x: buffer[1].__iadd__(x), [3, 4]),
    ],
)
def test_a_recorded_value_written_through_a_view_is_seen_by_every_array_on_the_memory(x, write, expected):
    buffer, weights = nd.zeros((2, 2)), nd.array([1, 2, 3, 4])
    flat = buffer.reshape(-1)
    with autograd.record():
        write(buffer, x)
        totals = (buffer.reshape(-1) * weights).sum(), (flat * weights).sum()
    for total in totals:
        total.backward(retain_graph=True)
        assert x.grad.tolist() == expected


def test_a_recorded_value_is_not_written_behind_the_back_of_a_detached_arrays_source(x):
    buffer = nd.zeros((2, 2))
    with autograd.record():
        for target in (buffer.detach(), x.detach()):
            with pytest.raises(mx.MXNetError, match="write to a copy"):
                target[0] = x[0]
    assert not buffer.asnumpy().any()


@pytest.mark.parametrize(
    ("reset", "expected"),
    [
        (lambda buffer: buffer.__setitem__(slice(None), 0), 3),
        (lambda buffer: buffer.__imul__(0), 3),
        (lambda buffer: buffer.detach()[1].__setitem__(..., 0), 3),
        (lambda buffer: buffer.__setitem__(buffer.as_np_ndarray() > 50, 0), 3),
        (lambda buffer: np.from_dlpack(buffer).fill(0), 3),
        (lambda buffer: buffer.__setitem__(0, 0), 103),
    ],
)
def test_what_is_written_outside_the_recording_is_constant(x, reset, expected):
    buffer = nd.zeros((2, 2))
    with autograd.record():
        buffer[0], buffer[1] = 3 * x, 100 * x
    reset(buffer)
    with autograd.record():
        buffer[0] = 3 * x
        total = buffer.sum()
    total.backward()
    assert x.grad.tolist() == [expected] * 2


def test_a_recorded_view_of_a_variable_follows_it_from_step_to_step(x):
    with autograd.record():
        column = x.reshape(2, 1)
    for expected in ([2, 4], [-2, -4]):
        with autograd.record():
            loss = (column * column).sum()
        loss.backward()
        assert x.grad.tolist() == expected
        x -= x.grad


def test_a_buffer_is_filled_again_after_backward(x):
    buffer = nd.zeros((2, 2))
    for factor in (1, 2, 3):
        with autograd.record():
            buffer[0], buffer[1] = factor * x, x
            total = buffer.sum()
        total.backward()
        assert x.grad.tolist() == [factor + 1] * 2


@pytest.mark.parametrize("free", [lambda h, x: autograd.grad(h, [x]), lambda h, x: h.backward()])
def test_freed_values_are_refused_until_their_variables_are_updated(x, free):
    untouched = nd.ones(2)
    untouched.attach_grad()
    with autograd.record():
        h = x * x
        free(h * untouched, x)
        y = h + x
    with pytest.raises(mx.MXNetError, match="freed"):
        y.backward()
    x -= 1
    with autograd.record():
        y = h + x
    y.backward()
    assert x.grad.tolist() == [1, 1]


@pytest.mark.parametrize("alias", [np.from_dlpack, lambda a: nd.from_dlpack(a[1:].to_dlpack_for_write())])
def test_memory_that_is_shared_after_recording_may_be_read_but_not_changed(x, alias):
    with autograd.record():
        y = x * x
    other = alias(x)
    y.backward(retain_graph=True)
    assert x.grad.tolist() == [2, 4]
    other[:] = 0
    with pytest.raises(mx.MXNetError, match="changed in place"):
        y.backward()


@pytest.mark.parametrize("request_", ["write", "add"])
@pytest.mark.parametrize("size", [2, 50_000])
@pytest.mark.parametrize("view", [lambda g: g, lambda g: g[:], lambda g: nd.from_dlpack(np.from_dlpack(g))])
def test_gradients_that_share_memory_add_up(view, size, request_):
    a, b, memory = nd.ones(size), nd.ones(size), nd.ones(size + 1)
    autograd.mark_variables([a, b], [memory[:-1], view(memory)[1:]], request_)
    with autograd.record():
        y = 2 * a + 5 * b
    y.backward()
    assert (memory - (request_ == "add")).tolist() == [2, *[7] * (size - 1), 5]


def test_another_library_cannot_change_what_backward_needs(x):
    foreign = np.array([3, 4], np.float32)
    with autograd.record():
        y = x * nd.from_dlpack(foreign)
    foreign[:] = 0
    y.backward()
    assert x.grad.tolist() == [3, 4]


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
