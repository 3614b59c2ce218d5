import copy
import pickle

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, gluon, nd
from mxsample.gluon import nn

X = np.linspace(-1, 2, 12, dtype="float32").reshape(3, 4) ** 3


def mlp(container=nn.HybridSequential):
    net = container()
    with net.name_scope():
        net.add(nn.Dense(5, "tanh"), nn.BatchNorm(), nn.Dropout(0.3), nn.Dense(2))
    return net


def ready(net):
    net.initialize(mx.init.Xavier())
    net(nd.array(X))
    return net


class Scaled(gluon.HybridBlock):
    """In the spelling of 1.x, with a shape that only the graph can tell."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.weight = self.params.get("weight", shape=(2, 0), allow_deferred_init=True)
        self.scale = self.params.get_constant("scale", [[2, 3]])

    def hybrid_forward(self, F, x, weight, scale):
        return F.broadcast_mul(F.FullyConnected(x, weight, num_hidden=2, no_bias=True), scale)


class Modern(gluon.HybridBlock):
    """In the spelling of 2.0."""

    def __init__(self):
        super().__init__()
        self.weight = gluon.Parameter("weight", shape=(-1, 2), allow_deferred_init=True)
        self.scale = gluon.Constant([[2, 3]])

    def infer_shape(self, x):
        self.weight.shape = (x.shape[1], 2)

    def forward(self, x):
        return mx.np.dot(x, self.weight.data(x.device)) * self.scale.data()[0, 1]


def test_dense_is_a_product_and_a_sum():
    layer = ready(nn.Dense(2, "relu", bias_initializer="ones"))
    expected = np.maximum(X @ layer.weight.data().asnumpy().T + 1, 0)
    np.testing.assert_allclose(layer(nd.array(X)).asnumpy(), expected, rtol=1e-5)


@pytest.mark.parametrize("container", [nn.Concatenate, nn.HybridConcatenate])
def test_the_layers_that_only_2_0_has(container):
    net = container(axis=0)
    net.add(nn.Identity(), nn.SiLU(), nn.HybridLambda(mx.np.tanh), nn.HybridLambda("cumsum"))
    net[:3].hybridize()
    y = net[:3](mx.np.array(X))
    np.testing.assert_allclose(y.asnumpy(), np.vstack([X, X / (1 + np.exp(-X)), np.tanh(X)]), rtol=1e-5)
    assert net[3](mx.np.array(X)).shape == (12,)


def test_batch_norm_learns_its_statistics_only_in_training():
    layer = ready(nn.BatchNorm(momentum=0.75))
    np.testing.assert_array_equal(layer.running_mean.data().asnumpy(), 0)
    with autograd.record():  # The second call changes the statistics before the first one's backward.
        outputs = [layer(nd.array(X)) for _ in range(2)]
    autograd.backward(outputs)
    np.testing.assert_allclose(outputs[0].asnumpy(), (X - X.mean(0)) / np.sqrt(X.var(0) + 1e-5), atol=1e-5)
    np.testing.assert_allclose(layer.running_mean.data().asnumpy(), X.mean(0) * (1 - 0.75**2), atol=1e-6)
    np.testing.assert_allclose(layer.beta.grad().asnumpy(), 6)


@pytest.mark.parametrize("hybrid", [False, True])
def test_shapes_are_inferred_in_both_spellings(hybrid):
    old, new = Scaled(), Modern()
    for block, x in ((old, nd.array(X)), (new, mx.np.array(X))):
        block.initialize(mx.init.One())
        block.hybridize(hybrid)
        with pytest.raises(gluon.DeferredInitializationError, match="call its block once"):
            block.weight.data()
        for _ in range(3):
            with autograd.record():
                y = block(x)
            y.backward()
        assert type(y) is type(x)
        np.testing.assert_allclose(y.asnumpy()[:, 1], 3 * X.sum(1), rtol=1e-5)
        np.testing.assert_allclose(block.weight.grad().asnumpy().ravel()[-1], 3 * X.sum(0)[-1], rtol=1e-5)
    assert (old.weight.shape, new.weight.shape) == ((2, 4), (4, 2))


def test_parameters_answer_to_names_and_to_paths():
    with mx.name.NameManager():
        net = mlp()
    params = net.collect_params()
    assert list(params)[:3] == [
        f"hybridsequential0_{name}" for name in ("dense0_weight", "dense0_bias", "batchnorm0_gamma")
    ]
    assert params["3.bias"] is params["hybridsequential0_dense1_bias"] is net[3].bias is net[3].params["bias"]
    assert (
        list(net.collect_params(r"0\.").values())
        == list(net.collect_params(".*dense0").values())
        == list(params.values())[:2]
    )


def test_every_way_of_sharing_gives_one_parameter():
    first = nn.Dense(4)
    by_params, by_paths, by_attribute = nn.Dense(4, params=first.params), nn.Dense(4), nn.Dense(4)
    by_paths.share_parameters(first.collect_params())
    by_attribute.weight, by_attribute.bias = first.weight, first.bias
    net = nn.Sequential()
    net.add(first, by_params, by_paths, by_attribute, first)
    assert list(ready(net).collect_params().values()) == [first.weight, first.bias]
    with pytest.raises(ValueError, match="does not fit"):
        nn.Dense(3, params=first.params)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_learns_on_its_own(clone):
    net = mlp()
    net.hybridize()
    ready(net)(nd.array(X))
    both = nn.Sequential()
    both.add(net, twin := clone(net))
    assert len(both.collect_params()) == 2 * len(net.collect_params())
    with autograd.record():
        y = twin(nd.array(X))
    y.backward()
    assert twin[3].bias.grad().tolist() == [3, 3]
    assert net[3].bias.grad().tolist() == [0, 0]


def test_casting_keeps_the_statistics_wide():
    net = ready(mlp())
    expected = net(nd.array(X)).asnumpy()
    net.cast("float16")
    y = net(nd.array(X, dtype="float16"))
    assert (y.dtype, net[0].weight.grad().dtype, net[1].running_var.data().dtype) == (
        np.float16,
        np.float16,
        np.float32,
    )
    np.testing.assert_allclose(y.asnumpy(), expected, atol=1e-2)


def test_hooks_run_until_they_are_detached():
    layer, seen = ready(nn.Dense(2)), []
    handle = layer.register_forward_hook(lambda block, inputs, output: seen.append(output.shape))
    with layer.register_forward_pre_hook(lambda block, inputs: seen.append(inputs[0].shape)):
        layer(nd.array(X))
    handle.detach()
    layer(nd.array(X))
    assert seen == [(3, 4), (3, 2)]


def test_summary_counts_each_layer_of_a_hybridized_model(capsys):
    net = ready(mlp())
    net.hybridize()
    net(nd.array(X))
    net.summary(nd.array(X))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Dense-2", "(3,", "5)", "25"] in rows
    assert ["Total", "params:", "57"] in rows
    assert ["Non-trainable", "params:", "10"] in rows


def test_a_block_builds_a_graph_from_symbols():
    net = ready(mlp())
    graph = net(mx.sym.var("data"))
    assert graph.list_auxiliary_states() == [net[1].running_mean.name, net[1].running_var.name]
    (y,) = graph.eval(data=nd.array(X), **{name: param.data() for name, param in net.collect_params().items()})
    np.testing.assert_allclose(y.asnumpy(), net(nd.array(X)).asnumpy(), atol=1e-6)


def test_initializers_of_a_parameter_win_over_the_blocks():
    class Sevens(mx.init.Initializer):
        def _init_weight(self, name, array):
            array[:] = 7

    net = nn.Sequential()
    net.add(nn.Dense(1, in_units=1), nn.Dense(1, in_units=1, weight_initializer=mx.init.Constant(2)))
    net.initialize(Sevens())
    assert [param.data().item() for param in net.collect_params().values()] == [7, 0, 2, 0]
    with pytest.warns(UserWarning, match="force_reinit"):
        net.initialize(mx.init.One())
    net.initialize(mx.init.Mixed([".*"], [mx.init.One()]), force_reinit=True)
    assert [param.data().item() for param in net.collect_params().values()] == [1, 0, 2, 0]


def test_blocks_in_a_plain_list_are_pointed_out():
    net = nn.Block()
    net.layers = [nn.Dense(2)]
    with pytest.warns(UserWarning, match="register_child"):
        net.collect_params()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nn.Dense(2)(nd.array(X)), "call initialize"),
        (lambda: ready(nn.Dense(2))(nd.ones((3, 5))), "FullyConnected"),
        (lambda: ready(nn.Dense(2)).weight.set_data(nd.ones((2, 5))), "does not fit"),
        (lambda: nn.Dense(2).initialize(ctx=[mx.cpu(0), mx.cpu(1)]), "out of scope"),
        (lambda: nn.Dense(2, "reloo"), "act_type"),
        (lambda: nn.Sequential().add(nd.relu), "Lambda"),
        (lambda: gluon.Parameter(shape=3).initialize(mx.init.Xavier()), "two axes"),
        (lambda: gluon.Parameter(shape=(0, 3)).initialize(), "allow_deferred_init"),
        (lambda: mx.init.create("gaussian"), "the names are"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(mx.MXNetError, match=message):
        mistake()


# Files


@pytest.mark.parametrize("save", ["save_parameters", "save_params"])
def test_a_new_model_takes_its_shapes_and_values_from_a_file(tmp_path, save):
    net, fresh = ready(mlp()), mlp()
    getattr(net, save)(tmp_path / "net.params")
    fresh.load_parameters(tmp_path / "net.params")
    np.testing.assert_array_equal(fresh(nd.array(X)).asnumpy(), net(nd.array(X)).asnumpy())


@pytest.mark.parametrize(
    ("change", "message", "remedy"),
    [
        (lambda arrays: arrays.pop("3.bias"), "lacks '3.bias'", {"allow_missing": True}),
        (lambda arrays: arrays.update(more=nd.ones(1)), "no parameter for 'more'", {"ignore_extra": True}),
        (lambda arrays: arrays.update({"3.bias": nd.ones(2, dtype="float64")}), "float64", {"cast_dtype": True}),
        (lambda arrays: arrays.update({"3.bias": nd.ones(3)}), "does not fit", None),
    ],
)
def test_a_refused_file_changes_no_parameter(tmp_path, change, message, remedy):
    path, net = tmp_path / "net.params", ready(mlp())
    ready(mlp()).save_parameters(path)
    change(arrays := nd.load(path))
    nd.save(path, arrays)
    before = net[0].weight.data().tolist()
    with pytest.raises(mx.MXNetError, match=f"net.params.*{message}"):
        net.load_parameters(path)
    assert net[0].weight.data().tolist() == before
    if remedy:
        net.load_parameters(path, **remedy)
        assert net[0].weight.data().tolist() == arrays["0.weight"].tolist()
