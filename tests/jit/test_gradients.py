"""Autograd around a compiled function, and inside one."""

import pytest
from jit.agreement import assert_agrees, assert_same

import mxsample as mx
from mxsample import autograd, nd, np, npx


def marked(values):
    array = np.array(values)
    array.attach_grad()
    return array


def test_many_calls_under_one_record():
    def run(wrap):
        weight, x = marked([0.5, -1.0]), marked([1.0, 2.0])
        cell = wrap(lambda h: (np.tanh(h * weight + np.random.normal(0, 1, size=2)), np.exp(h).sum()))
        mx.random.seed(1)
        found = []
        for _ in range(3):
            with autograd.record():
                h, total = x, 0
                for step in range(4):
                    h, output = cell(h)
                    total = total + output * (step % 2) if step else total
            total.backward()
            found += [total, weight.grad.copy(), x.grad.copy()]
        return found

    assert_same(run(mx.jit), run(lambda cell: cell))


def test_a_result_without_a_head_adds_nothing():
    x, unused = marked([0.0]), marked([1.0])
    unused.grad[:] = 7
    function = mx.jit(lambda x, y: (x * 2, np.sqrt(x) * y, np.ones(1)))
    for _ in range(3):
        with autograd.record():
            doubled, _, ones = function(x, unused)
        doubled.backward()
        assert (x.grad.item(), unused.grad.item()) == (2, 7)
    with pytest.raises(mx.MXNetError, match="not recorded"):
        ones.backward()


def test_what_is_not_recorded_is_a_constant():
    def function(x):
        with autograd.pause():
            scale = np.exp(x)
        return x * scale + x * x.detach() + nd.random.normal(x.detach().as_nd_ndarray(), 1), scale

    assert_agrees(function, np.ones(2))


def test_backward_refuses_an_input_that_has_changed():
    x, other = marked([2.0]), np.ones(1)
    with autograd.record():
        y = mx.jit(lambda x, factor: x * factor)(x, other)
    other += 1
    with pytest.raises(mx.MXNetError, match="'factor', which was changed in place"):
        y.backward()


def test_second_derivatives():
    def run(wrap):
        x = marked([0.5, 1.0])

        def function(x):
            return npx.foreach(lambda t, h: ([], np.sin(h * x) + np.random.uniform(size=2)), np.arange(3), x)[1]

        mx.random.seed(1)
        with autograd.record():
            (slope,) = autograd.grad(wrap(function)(x), [x], create_graph=True)
            total = (slope * slope).sum()
        total.backward()
        return slope, x.grad

    assert_same(run(mx.jit), run(lambda function: function))


def slope_of(function, x, create_graph=False):
    x = x.copy()
    x.attach_grad()
    with autograd.record():
        return autograd.grad(function(x), [x], create_graph=create_graph)[0]


def test_gradients_inside_a_function_and_inside_its_loops():
    def path(scale):
        return npx.foreach(lambda t, x: ([], x * np.exp(np.random.normal(0, scale, size=4))), np.arange(3), np.ones(4))[
            1
        ]

    def function(x):
        def leap(t, state):
            return state, state - 0.1 * slope_of(lambda y: (y**4 * x).sum(), state)

        return slope_of(path, x[0]), npx.foreach(leap, np.arange(3), x)

    assert_agrees(function, np.array([0.5, 1.0]), gradients=False)


def test_a_gradient_of_a_gradient_inside():
    def function(x):
        x.attach_grad()
        with autograd.record():
            (slope,) = autograd.grad(np.sin(x) * x, [x], create_graph=True)
        slope.backward()
        return x.grad

    x = np.array([0.5, 1.0])
    assert_same(mx.jit(function)(x), 2 * np.cos(x) - x * np.sin(x))
    assert_same(x.grad, 2 * np.cos(x) - x * np.sin(x))


@pytest.mark.parametrize("request_", ["write", "add"])
def test_a_whole_training_step(request_):
    def run(wrap):
        weight = np.array([1.0, 2.0])

        @wrap
        def train(x):
            for _ in range(2):
                decay = weight * 0.5
                with autograd.record():
                    loss = ((x * weight - decay) ** 2).sum()
                loss.backward()
                weight[:] = weight - 0.01 * weight.grad
            return loss

        losses = []
        for _ in range(2):
            weight.attach_grad(request_)
            losses += [train(np.array([1.0, 3.0])) for _ in range(2)]
        return losses, weight, weight.grad

    assert_same(run(mx.jit), run(lambda train: train))


class Halved(autograd.Function):
    def forward(self, x, factor):
        self.save_for_backward(nd.exp(x))
        return nd.exp(x) * factor

    def backward(self, head):
        return head * self.saved_tensors[0] / 2, None


def test_a_function_keeps_its_own_backward():
    assert_agrees(
        lambda x: nd.contrib.foreach(lambda row, h: ([], Halved()(h * row, 3) * x[0]), x, x[1])[1], nd.ones((2, 2)) / 9
    )
