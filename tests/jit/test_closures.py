"""What a compiled function closes over is never stale."""

import types
import weakref

import numpy as onp
import pytest
from jit.agreement import assert_agrees, counted

import mxsample as mx
from mxsample import nd, np


def test_an_array_is_read_afresh_and_gets_its_gradient():
    weight = np.array([[1.0, 2.0], [3.0, 4.0]])
    function = assert_agrees(lambda x: x * (weight * 2)[0] + weight.T.reshape(4)[1:3], np.ones(2), closed_over=[weight])
    weight[:] = 0
    assert function(np.ones(2)).tolist() == [0, 0]


SCALE = nd.ones(1)


def test_a_replaced_array_is_seen_without_another_trace(monkeypatch):
    local, table, holder = nd.ones(1), {"rows": [nd.ones(1)]}, types.SimpleNamespace(weight=nd.ones(1))

    def helper():
        return local * SCALE

    product, traces = counted(lambda: helper() * table["rows"][0] * holder.weight)
    assert product().asscalar() == 1
    local, table["rows"], holder.weight = nd.array([2]), [nd.array([3])], nd.array([5])
    monkeypatch.setitem(globals(), "SCALE", nd.array([7]))
    assert (product().asscalar(), len(traces)) == (210, 1)
    local = nd.array([1, 2])
    assert (product().tolist(), len(traces)) == ([105, 210], 2)


def test_two_names_for_one_array_may_part():
    first = second = nd.ones(1)
    function = mx.jit(lambda: first + 10 * second)
    function()
    second = nd.zeros(1)
    assert function().asscalar() == 1


class Model:
    activation = staticmethod(nd.relu)

    def __init__(self):
        self.layers, self.rate = [nd.array([2])], 1

    def scaled(self, x):
        return x * self.rate

    @mx.jit
    def __call__(self, x):
        for layer in self.layers:
            x = x * layer
        return self.activation(self.scaled(x))


def test_a_method_follows_its_object(monkeypatch):
    model, other, one = Model(), Model(), nd.ones(1)
    assert model(one).asscalar() == 2
    model.rate = 3
    assert (model(one).asscalar(), other(one).asscalar()) == (6, 2)
    model.layers.append(nd.array([-1]))
    assert model(one).asscalar() == 0
    monkeypatch.setattr(Model, "activation", staticmethod(nd.abs))
    assert model(one).asscalar() == 6


def test_a_changed_number_is_seen():
    rate = 2
    function = mx.jit(lambda x: x * rate)
    function(nd.ones(1))
    rate = 3
    assert function(nd.ones(1)).asscalar() == 3


@pytest.mark.parametrize("use", [lambda a: a, nd.array, lambda a: a * 1, lambda a: a[0], lambda a: a[::-1]])
def test_a_numpy_array_is_never_stale(use):
    table = onp.ones(2)
    function = mx.jit(lambda x: x * use(table))
    function(nd.ones(2))
    table[:] = 2
    assert function(nd.ones(2)).tolist() == [2, 2]
    table = onp.full(2, 3.0)
    assert function(nd.ones(2)).tolist() == [3, 3]


def test_it_keeps_no_argument_alive():
    function, x = mx.jit(lambda x: x.sum()), np.ones(3)
    function(x)
    memory = weakref.ref(x._data)
    del x
    assert memory() is None


@pytest.mark.parametrize("length", [3, 300])
def test_a_changed_list_of_numbers_is_seen(length):
    numbers = [1.0] * length
    total = mx.jit(lambda: np.array(numbers).sum())
    total()
    numbers[-1] = 2.0
    assert total().item() == length + 1
