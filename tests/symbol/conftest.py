import pytest

import mxsample as mx


@pytest.fixture(autouse=True)
def fresh_names():
    """Automatic names start from 0 in every test."""
    with mx.name.NameManager():
        yield


@pytest.fixture
def x():
    return mx.sym.var("x")


@pytest.fixture
def y():
    return mx.sym.var("y")


@pytest.fixture
def policy(x):
    hidden = mx.sym.FullyConnected(x, num_hidden=5, name="hidden").tanh()
    scores = mx.sym.FullyConnected(hidden, num_hidden=3, name="scores")
    return mx.sym.random.categorical(scores.softmax(), name="action")
