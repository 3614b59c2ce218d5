"""Building graphs. Names and structures are those that MXNet 1.9.1 gives."""

import asyncio
import copy
import inspect
import json
import pickle
import threading

import numpy as np
import pytest

import mxsample as mx
from mxsample import nd, sym


def last_node(symbol):
    node = json.loads(symbol.tojson())["nodes"][-1]
    return node["name"], node["op"]


@pytest.mark.parametrize(
    ("build", "name", "op"),
    [
        (lambda x, y: x + y, "_plus0", "elemwise_add"),
        (lambda x, y: x - y, "_minus0", "elemwise_sub"),
        (lambda x, y: x * y, "_mul0", "elemwise_mul"),
        (lambda x, y: x / y, "_div0", "elemwise_div"),
        (lambda x, y: x**y, "_power0", "_power"),
        (lambda x, y: x > y, "_greater0", "_greater"),
        (lambda x, y: 1 + x, "_plusscalar0", "_plus_scalar"),
        (lambda x, y: 1 - x, "_rminusscalar0", "_rminus_scalar"),
        (lambda x, y: -x, "_mulscalar0", "_mul_scalar"),
        (lambda x, y: np.float32(2) / x, "_rdivscalar0", "_rdiv_scalar"),
        (lambda x, y: x == 1, "_equal_scalar0", "_equal_scalar"),
        (lambda x, y: sym.maximum(1, x), "_maximumscalar0", "_maximum_scalar"),
        (lambda x, y: sym.stop_gradient(x), "stop_gradient0", "BlockGrad"),
        (lambda x, y: sym.concat(x, y), "concat0", "Concat"),
        (lambda x, y: sym.concat(arg0=x, arg1=y, num_args=2), "concat0", "Concat"),
        (lambda x, y: x.split(2), "split0", "SliceChannel"),
        (lambda x, y: x.reshape(2, 3), "reshape0", "Reshape"),
        (lambda x, y: x.astype("int32"), "cast0", "Cast"),
        (lambda x, y: sym.random.uniform(shape=2), "_random_uniform0", "_random_uniform"),
        (lambda x, y: sym.random.normal(x, y), "_sample_normal0", "_sample_normal"),
        (lambda x, y: sym.random.normal_like(x), "normal_like0", "_random_normal_like"),
        (lambda x, y: sym.random.multinomial(x), "_sample_multinomial0", "_sample_multinomial"),
        (lambda x, y: sym.sample_multinomial(x, y), "sample_multinomial0", "_sample_multinomial"),
        (lambda x, y: sym.random.shuffle(x), "_shuffle0", "_shuffle"),
    ],
)
def test_nodes_are_named_as_in_mxnet(build, name, op, x, y):
    assert last_node(build(x, y)) == (name, op)


@pytest.mark.parametrize(
    "formula",
    [
        lambda F, a, b: (a + b) * (a - b) / b,
        lambda F, a, b: 2 - a + 3 / b - 2**a + b**2 + a**b,
        lambda F, a, b: a % b + a % 2 + 5 % b,
        lambda F, a, b: (a > b) + 2 * (a <= b) + 4 * (a == 3) + 8 * (a != b) + 16 * (b >= 2) + 32 * (a < 2),
        lambda F, a, b: abs(-a) + F.maximum(a, b) + F.minimum(2, a) + F.power(2, b),
        lambda F, a, b: a.reshape(2, 2).transpose(1, 0).clip(1, 3).sum(axis=1),
    ],
)
def test_a_formula_gives_what_it_gives_on_arrays(formula, x, y):
    a, b = nd.array([1, 2, 3, 4]), nd.array([4, 2, 1.5, 3])
    np.testing.assert_allclose(formula(sym, x, y).eval(x=a, y=b)[0].asnumpy(), formula(nd, a, b).asnumpy(), 1e-6)


def test_functions_of_two_numbers_are_numbers():
    assert (sym.pow(2, 3), sym.maximum(1, 2), sym.minimum(1, 2), sym.hypot(3, 4)) == (8, 2, 1, 5)


def test_inputs_left_out_become_variables(x):
    layer = sym.FullyConnected(num_hidden=2, name="fc", attr={"__role__": "head"})
    assert layer.list_arguments() == ["fc_data", "fc_weight", "fc_bias"]
    assert layer.attr_dict()["fc_weight"] == {"num_hidden": "2", "__role__": "head"}
    assert sym.FullyConnected(x, num_hidden=2, no_bias=True).list_arguments() == ["x", "fullyconnected0_weight"]
    assert sym.sample_normal().list_arguments() == ["sample_normal0_mu", "sample_normal0_sigma"]


def test_outputs_by_position_name_and_slice(policy, x):
    assert policy.list_outputs() == ["action_output0", "action_output1"]
    assert policy["action_output1"].list_outputs() == policy[-1].list_outputs() == ["action_output1"]
    assert x.split(1).list_outputs() == ["split0_output0"]
    group = sym.Group([policy, x])
    assert (len(group), group.name, repr(group[1:])) == (3, None, "<Symbol group [action, x]>")
    assert [output.name for output in group] == ["action", "action", "x"]
    for index, error in ((3, IndexError), (-4, IndexError), ("action", ValueError), (1.0, TypeError)):
        with pytest.raises(error):
            group[index]


def test_internals_and_children(policy, x):
    assert policy.get_internals().list_outputs()[:5] == [
        *("x", "hidden_weight", "hidden_bias", "hidden_output", "tanh0_output")
    ]
    scores = policy.get_internals()["scores_output"]
    assert scores.get_children().list_outputs() == ["tanh0_output", "scores_weight", "scores_bias"]
    assert x.get_children() is None
    assert sym.Dropout(x).get_internals().list_outputs() == ["x", "dropout0_output"]


def test_a_call_substitutes_in_a_copy(x, y):
    outer = sym.exp(x, name="e") + x
    composed = outer(x=y * 2, name="composed")
    assert (composed.name, composed.list_arguments(), outer.list_arguments()) == ("composed", ["y"], ["x"])
    assert composed.eval(y=nd.array([0.5]))[0].asscalar() == pytest.approx(np.e + 1)
    with pytest.raises(mx.MXNetError, match="no variable 'z'"):
        outer(z=y)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda symbol: pickle.loads(pickle.dumps(symbol))])
def test_a_copy_is_equal_and_separate(duplicate, policy):
    other = duplicate(policy)
    assert other.tojson() == policy.tojson()
    other._set_attr(__note__="changed")
    assert (other.attr("__note__"), policy.attr("__note__")) == ("changed", None)


def test_a_prefix_goes_before_given_names_too(x):
    with mx.name.Prefix("net_"):
        layer = sym.FullyConnected(x, num_hidden=2, name="fc").relu()
    assert (layer.name, layer.list_arguments()) == ("net_relu0", ["x", "net_fc_weight", "net_fc_bias"])
    assert x.relu().name == "relu0"


def test_attribute_scopes_nest_and_own_attributes_win():
    with mx.AttrScope(__group__="4", ctx_group="first"):
        with mx.AttrScope(__group__="5"):
            inner = sym.var("inner", lr_mult=0.5)
        own = sym.exp(inner, attr={"__group__": "6"})
    assert (inner.attr("__group__"), own.attr("__group__"), sym.var("after").list_attr()) == ("5", "6", {})
    assert inner.attr("ctx_group") == inner.attr("__ctx_group__") == "first"
    assert inner.attr("lr_mult") == "0.5"


def test_each_thread_has_its_own_scopes(x):
    seen = []

    def build():
        mx.AttrScope.current = mx.AttrScope(__where__="thread")
        seen.append(x.exp())

    with mx.name.Prefix("main_"), mx.AttrScope(__who__="main"):
        thread = threading.Thread(target=build)
        thread.start()
        thread.join()
        assert mx.AttrScope.current.get(None) == mx.attribute.current().get(None) == {"__who__": "main"}
    assert (seen[0].name, seen[0].list_attr()) == ("exp0", {"__where__": "thread"})


def test_a_variable_keeps_its_options_as_strings():
    variable = sym.Variable("w", shape=(2, 3), dtype="float16", wd_mult=0, init="zeros", __role__="weight")
    assert json.loads(variable.tojson())["nodes"][0]["attrs"] == {
        "__shape__": "(2, 3)",
        "__dtype__": "2",
        "__wd_mult__": "0",
        "__init__": "zeros",
        "__role__": "weight",
    }


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda x: bool(x), mx.base.NotImplementedForSymbol, "truth value"),
        (lambda x: x.__iadd__(1), mx.base.NotImplementedForSymbol, "x = x"),
        (lambda x: x.asnumpy(), mx.base.NotImplementedForSymbol, "bind"),
        (lambda x: x + nd.ones(2), TypeError, "NDArray"),
        (lambda x: sym.exp(nd.ones(2)), TypeError, "exp: data is of type NDArray"),
        (lambda x: sym.exp(x.split(2)), ValueError, "2 outputs"),
        (lambda x: sym.exp(x, data=x), TypeError, "both by position and by name"),
        (lambda x: sym.sum(x, axes=1), TypeError, "no parameter 'axes'"),
        (lambda x: sym.sum(x, axis=x), TypeError, "axis is a Symbol"),
        (lambda x: sym.FullyConnected(x), TypeError, "num_hidden is required"),
        (lambda x: sym.exp(x, attr={"a": 1}), ValueError, "must be strings"),
        (lambda x: sym.exp(x, attr="a"), TypeError, "dict of strings"),
        (lambda x: mx.AttrScope(a=1), ValueError, "must be strings"),
        (lambda x: sym.var(3), TypeError, "must be a string"),
        (lambda x: sym.var("v", colour="red"), ValueError, "__colour__"),
        (lambda x: sym.var("v", shape=(-2,)), ValueError, "negative"),
        (lambda x: sym.var("v", stype="csr"), NotImplementedError, "sparse"),
        (lambda x: sym.Group([]), TypeError, "one or more symbols"),
    ],
)
def test_refusals(build, error, message, x):
    with pytest.raises(error, match=message) as caught:
        build(x)
    assert isinstance(caught.value, mx.MXNetError)


def test_functions_have_real_signatures():
    assert list(inspect.signature(sym.FullyConnected).parameters)[:4] == ["data", "weight", "bias", "num_hidden"]
    assert "out" not in inspect.signature(sym.random.uniform).parameters
    assert "softmax" in dir(sym)


def test_scopes_belong_to_their_task():
    async def build(prefix):
        with mx.name.Prefix(prefix), mx.AttrScope(__owner__=prefix):
            await asyncio.sleep(0)
            node = sym.exp(sym.var("x"), name="node")
            await asyncio.sleep(0)
        return node.name, node.attr("__owner__")

    async def both():
        return await asyncio.gather(build("a_"), build("b_"))

    assert asyncio.run(both()) == [("a_node", "a_"), ("b_node", "b_")]
