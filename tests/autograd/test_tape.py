import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxsample as mx
from mxsample import autograd, nd
from mxsample.ndarray.pullback import Pullback


def marked(values, grad_req="write"):
    array = nd.array(values)
    array.attach_grad(grad_req)
    return array


def test_scopes_set_and_restore_both_flags():
    def flags():
        return autograd.is_recording(), autograd.is_training()

    assert flags() == (False, False)
    with autograd.record():
        assert flags() == (True, True)
        with autograd.pause():
            assert flags() == (False, False)
            with autograd.train_mode():
                assert flags() == (False, True)
        with autograd.predict_mode():
            assert flags() == (True, False)
        elsewhere = []
        thread = threading.Thread(target=lambda: elsewhere.append(flags()))
        thread.start(), thread.join()
        assert elsewhere == [(False, False)]
    assert flags() == (False, False)
    assert (autograd.set_recording(True), autograd.set_recording(False)) == (False, True)


def test_head_gradients_broadcasting_and_a_variable_used_twice():
    x, b = marked([[1, 2], [3, 4]]), marked([10, 20])
    with autograd.record():
        y = x * x + b
    y.backward(nd.array([[1, 0], [2, 1]]))
    assert x.grad.asnumpy().tolist() == [[2, 0], [12, 8]]
    assert b.grad.asnumpy().tolist() == [3, 1]


def test_write_add_null_and_unreached_variables():
    written, added, ignored, unreached = marked([1]), marked([1], "add"), marked([1], "null"), marked([1])
    unreached.grad[:] = 7
    for _ in range(2):
        with autograd.record():
            y = 2 * written + 3 * added + 4 * ignored
        y.backward()
    assert [array.grad.asscalar() for array in (written, added, unreached)] == [2, 6, 7]
    assert ignored.grad is None


@pytest.mark.parametrize("size", [3, 1 << 16])
def test_the_gradient_reaches_the_given_buffer_and_its_views(size):
    x, buffer = nd.ones(size), nd.zeros(size)
    view = buffer[1:]
    autograd.mark_variables([x], [buffer])
    with autograd.record():
        y = x * 5
    y.backward()
    assert x.grad is buffer
    assert (view.asnumpy() == 5).all()


def test_large_gradients_of_two_variables_do_not_share_memory():
    a, b = marked(np.ones(1 << 16)), marked(np.ones(1 << 16))
    with autograd.record():
        y = (a + b) * 2
    y.backward()
    a.grad[:] = 0
    assert (b.grad.asnumpy() == 2).all()


def test_a_second_pass_needs_retain_graph():
    x = marked([3])
    with autograd.record():
        y = x * x
    y.backward(retain_graph=True)
    y.backward(nd.array([2]))
    assert x.grad.asscalar() == 12
    with pytest.raises(mx.MXNetError, match="retain_graph"):
        y.backward()


def test_paused_detached_and_blocked_work_has_no_gradient():
    x = marked([3])
    with autograd.record():
        with autograd.pause():
            paused = x * x
        y = x * (paused + x.detach() + nd.BlockGrad(x))
    y.backward()
    assert x.grad.asscalar() == 15


@pytest.mark.parametrize("head", [nd.ones(3), nd.ones(2, dtype="float64")])
def test_a_head_gradient_must_fit(head):
    x = marked([1, 2])
    with autograd.record():
        y = x * 2
    with pytest.raises(ValueError, match="head gradient"):
        y.backward(head)


def test_an_unrecorded_head_is_refused():
    with pytest.raises(mx.MXNetError, match="not recorded"):
        (marked([1]) * 2).backward()


@pytest.mark.parametrize(
    "change", [lambda w: w.__iadd__(1), lambda w: w[1:].__setitem__(0, 5), lambda w: nd.exp(nd.ones(2), out=w)]
)
def test_backward_refuses_once_an_array_that_it_needs_has_changed(change):
    x, w = marked([1, 2]), nd.array([3, 4])
    change(w)
    with autograd.record():
        needs, does_not = x * w, x + w
    change(w)
    with pytest.raises(mx.MXNetError, match="changed in place"):
        needs.backward()
    assert x.grad.asnumpy().tolist() == [0, 0]
    does_not.backward()
    assert x.grad.asnumpy().tolist() == [1, 1]


def test_a_recorded_array_cannot_change_in_place():
    x = marked([1])
    with autograd.record(), pytest.raises(mx.MXNetError, match="in place"):
        x += 1
    assert x.asscalar() == 1


def test_a_missing_gradient_is_an_error():
    x = marked([[1], [2]])
    with autograd.record():
        y = nd.random.shuffle(x)
        z = nd._backward_sample_categorical(nd.ones(2), y / y, nd.zeros(2, dtype="int32"))
    with pytest.raises(mx.MXNetError, match="no gradient"):
        z.backward()


def test_a_gradient_follows_each_new_scalar():
    x = marked([1.5, 2.0])
    values = x.asnumpy()
    for s in (2.0, 3.0, 0.5, 2, 1, 0):
        with autograd.record():
            y = x * s + x / (s + 1) + x**s + s / x + (s + 1) ** x + nd.clip(x, s - 1, s + 1.25)
        y.backward()
        inside = (values >= s - 1) & (values <= s + 1.25)
        slope = s + 1 / (s + 1) + s * values ** (s - 1) - s / values**2 + np.log(s + 1) * (s + 1) ** values + inside
        assert_allclose(x.grad.asnumpy(), slope, rtol=1e-5)


def test_a_gradient_is_not_derived_again_for_a_new_factor(monkeypatch):
    x = marked([1])

    def step(factor):
        with autograd.record():
            y = x * factor / (factor + 1) - factor
        y.backward()
        return x.grad.asscalar()

    assert step(1.0) == 0.5
    monkeypatch.delattr(Pullback, "__init__")
    assert step(3.0) == 0.75


def test_grad_returns_a_list_and_leaves_the_buffers():
    x = marked([3])
    with autograd.record():
        y = x * x
    (gradient,) = autograd.grad(y, x)
    assert (gradient.asscalar(), x.grad.asscalar()) == (6, 0)


def test_grad_refuses_unmarked_and_unreached_variables():
    x, other = marked([3]), marked([1])
    with autograd.record():
        middle = x * x
        y = middle * 2
    for variable in (middle, other, nd.ones(1)):
        with pytest.raises(mx.MXNetError, match="variable 0"):
            autograd.grad(y, [variable])


@pytest.mark.parametrize("scale", [2.0, 3.0])
def test_derivatives_of_higher_order(scale):
    x = marked([0.5, 1.0])
    values = x.asnumpy()
    with autograd.record():
        first = autograd.grad(nd.sin(x * scale) + x * x, [x], create_graph=True)[0]
        second = autograd.grad(first, [x], create_graph=True)[0]
    second.backward()
    assert_allclose(second.asnumpy(), 2 - scale**2 * np.sin(scale * values), rtol=1e-5)
    assert_allclose(x.grad.asnumpy(), -(scale**3) * np.cos(scale * values), rtol=1e-5)


def test_get_symbol_gives_a_graph_that_computes_the_same():
    x, constant = marked([1, 2]), nd.array([3, 4])
    with autograd.record():
        y = nd.exp(x * constant * 0.25) + constant
    graph = mx.sym.load_json(autograd.get_symbol(y).tojson())
    assert graph.list_arguments() == ["var0", "var1"]
    assert_allclose(graph.eval(var0=x, var1=constant)[0].asnumpy(), y.asnumpy())
    y.backward()
    with pytest.raises(mx.MXNetError, match="freed"):
        autograd.get_symbol(y)


def test_contrib_autograd():
    old = mx.contrib.autograd
    a, b = nd.array([2]), nd.array([5])
    gradients, loss = old.grad_and_loss(lambda a, b: a * b)(a, b)
    assert ([gradient.asscalar() for gradient in gradients], loss.asscalar()) == ([5, 2], 10)
    assert old.grad(lambda a, b: a * b * b, argnum=1)(a, b)[0].asscalar() == 20
    old.mark_variables([a], [buffer := nd.zeros(1)])
    with old.train_section():
        y = a * a
        with old.test_section():
            assert not (autograd.is_recording() or autograd.is_training())
    old.compute_gradient([y])
    assert buffer.asscalar() == 4
    assert (old.set_is_training(True), autograd.is_recording(), old.set_is_training(False)) == (False, True, True)
