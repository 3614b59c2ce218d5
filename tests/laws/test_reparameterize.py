"""The choice between a draw's gradient and MXNet's constant, for the samplers that MXNet has in `nd`."""

import json

import numpy as np
import pytest
from exact import assert_mean
from laws.families import variables

import mxsample as mx
from mxsample import autograd, nd, sym

SAMPLERS = {
    "uniform": lambda F, x, **rest: F.random.uniform(0, x, **rest),
    "normal": lambda F, x, **rest: F.random.normal(x, 1, **rest),
    "randn": lambda F, x, **rest: F.random.randn(loc=x, **rest),
    "exponential": lambda F, x, **rest: F.random.exponential(x, **rest),
    "gamma": lambda F, x, **rest: F.random.gamma(x, 2, **rest),
    "sample_uniform": lambda F, x, **rest: F.sample_uniform(x * 0, x, **rest),
    "sample_normal": lambda F, x, **rest: F.sample_normal(x, x, **rest),
    "sample_exponential": lambda F, x, **rest: F.sample_exponential(x, **rest),
    "sample_gamma": lambda F, x, **rest: F.sample_gamma(x, x, **rest),
}


@pytest.fixture(autouse=True)
def unset(reparameterized):
    mx.random.set_reparameterize(None)


def eager_gradient(sampler, **keywords):
    (x,) = variables([[1.5, 2.5]], "float32")
    with autograd.record():
        draws = sampler(nd, x, **keywords)
    draws.backward()
    return x.grad.asnumpy()


def saved_gradient(sampler, **keywords):
    executor = sym.load_json(sampler(sym, sym.var("x"), **keywords).tojson()).simple_bind(mx.cpu(), x=(2,))
    executor.forward(True, x=nd.array([1.5, 2.5]))
    executor.backward(nd.ones(2))
    return executor.grad_dict["x"].asnumpy()


@pytest.mark.parametrize("gradient", [eager_gradient, saved_gradient])
@pytest.mark.parametrize("name", SAMPLERS)
def test_the_argument_wins_over_the_setting_and_one_of_them_is_needed(name, gradient):
    for setting in (None, True, False, None):
        mx.random.set_reparameterize(setting)
        assert gradient(SAMPLERS[name], reparameterize=True).all()
        assert not gradient(SAMPLERS[name], reparameterize=False).any()
        if setting is None:
            with pytest.raises(mx.MXNetError, match=r"reparameterize=True.*reparameterize=False.*set_reparameterize"):
                gradient(SAMPLERS[name])
        else:
            assert gradient(SAMPLERS[name]).all() == setting


def test_gaussian_reinforce_gets_what_mxnet_gives():
    (x,) = variables([np.zeros(20_000)], "float32")
    with autograd.record():
        action = nd.random.normal(x, 1, reparameterize=False)
        objective = -((action - x) ** 2) / 2 * action.detach()
    objective.backward()
    assert_mean(x.grad.asnumpy(), 1)


def test_no_choice_is_needed_where_no_gradient_passes_through_the_draw():
    (x,) = variables([[1, 2]], "float32")
    with autograd.record():
        total = x * (2 + 0 * nd.random.normal(x, 1).detach() + 0 * nd.random.normal(nd.ones(2), 1))
    total.backward()
    assert x.grad.tolist() == [2, 2]
    executor = sym.random.normal(sym.var("x"), 1).simple_bind(mx.cpu(), x=(2,))
    assert executor.forward()[0].shape == executor.forward(True)[0].shape == (2,)


def test_the_other_samplers_always_have_their_gradient():
    mx.random.set_reparameterize(False)
    assert eager_gradient(lambda F, x: mx.np.random.normal(x.as_np_ndarray(), 1)).tolist() == [1, 1]
    assert eager_gradient(lambda F, x: F.random.laplace(x, 1)).tolist() == [1, 1]


def test_a_saved_choice_is_an_attribute_that_mxnet_ignores():
    (_, node) = json.loads(sym.random.normal(sym.var("x"), 1, reparameterize=False).tojson())["nodes"]
    assert node["attrs"]["__reparameterize__"] == "False" and "reparameterize" not in node["attrs"]


def test_the_setting_returns_the_one_before_and_refuses_other_values():
    assert [mx.random.set_reparameterize(value) for value in (True, False, None)] == [None, True, False]
    with pytest.raises(TypeError, match="True, False or None"):
        mx.random.set_reparameterize("yes")
    for loc in (0, [0]):
        with pytest.raises(ValueError, match="reparameterize is 'maybe'"):
            nd.random.normal(loc, reparameterize="maybe")
