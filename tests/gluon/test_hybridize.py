import copy
from pathlib import Path

import numpy as np
import pytest
from differential import gluon_exchange
from processes import ROOT

import mxsample as mx
from mxsample import autograd, gluon, nd
from mxsample.gluon import nn

X = np.linspace(-1, 2, 12, dtype="float32").reshape(3, 4) ** 3


class Noisy(gluon.HybridBlock):
    """It keeps an array in an attribute, as many MXNet programs do."""

    def __init__(self):
        super().__init__()
        self.body, self.calls = nn.HybridSequential(), []
        self.body.add(nn.Dense(5, "tanh"), nn.BatchNorm(), nn.Dropout(0.3), nn.Dense(2))

    def hybrid_forward(self, F, x):
        self.calls.append(F)
        self.mean = self.body(x)
        return self.mean + F.random.normal_like(self.mean)


def trained(hybrid):
    mx.random.seed(5)
    net = Noisy()
    net.initialize(mx.init.Xavier())
    net.hybridize(hybrid)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    for _ in range(6):
        with autograd.record():
            loss = net(nd.array(X)) * net(nd.array(-X)) + net.mean**2
        loss.backward()
        trainer.step(1)
    arrays = [net(nd.array(X)), net.mean, *(param.data() for param in net.collect_params().values())]
    return net, np.concatenate([array.asnumpy().ravel() for array in arrays]), mx.random.get_state()


def test_a_hybridized_block_trains_and_draws_as_the_plain_one_does():
    (plain, expected, state), (hybrid, found, hybrid_state) = trained(False), trained(True)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    assert state == hybrid_state
    # Once to initialize, once to trace training, and once to trace prediction.
    assert (len(plain.calls), len(hybrid.calls)) == (13, 3)


def test_a_compiled_block_sees_every_change_to_its_parameters():
    net, other, x = nn.HybridSequential(), nn.Dense(1, in_units=1), nd.ones((1, 1))
    net.add(nn.Dense(1, in_units=1))
    net.initialize(mx.init.Constant(2))
    other.initialize(mx.init.Constant(7))
    net.hybridize()
    changes = [
        (lambda: None, 2),
        (lambda: net[0].weight.set_data(nd.full((1, 1), 3)), 3),
        (lambda: net.initialize(mx.init.Constant(4), force_reinit=True), 4),
        (lambda: net[0].weight._data.__setitem__(0, nd.full((1, 1), 5)), 5),
        (lambda: net[0].share_parameters(other.collect_params()), 7),
        (lambda: net.add(other), 49),
    ]
    for change, expected in changes:
        change()
        assert net(x).item() == expected


def test_a_block_that_needs_values_says_so_and_runs_step_by_step():
    masker = nn.HybridLambda(lambda F, x: F.contrib.boolean_mask(x, x > 1))
    masker.hybridize()
    with pytest.warns(UserWarning, match="cannot be compiled") as warned:
        assert [masker(nd.array(values)).tolist() for values in ([1, 2, 3], [4, 0, 0])] == [[2, 3], [4]]
    assert len(warned) == 1


def test_code_that_works_only_with_symbols_gets_them():
    class Step(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            self.cell = gluon.rnn.GRUCell(2)

        def hybrid_forward(self, F, x):
            return self.cell(x, self.cell.begin_state(func=F.zeros))  # The number of examples is 0, for unknown.

    step, x = Step(), nd.array(X)
    step.initialize()
    step.hybridize()
    output, (state,) = step(x)
    expected, _ = step.cell(x, [nd.zeros((3, 2))])
    np.testing.assert_allclose([output.asnumpy(), state.asnumpy()], [expected.asnumpy()] * 2, atol=1e-6)
    with pytest.raises(ValueError, match="FullyConnected"):
        step(x.T)


class Modern(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense, self.offset = nn.Dense(2), mx.np.array([1, 2])
        self.scale = gluon.Parameter(shape=2)

    def forward(self, x, pair):
        return self.dense(x) * self.scale.data() + self.offset, mx.np.tanh(pair[0][-1, ::2] - pair[1][:, 1:3] + x[0][1])


def test_a_block_in_the_spelling_of_2_0_is_exported(tmp_path):
    net, x = Modern(), mx.np.array(X)
    net.initialize()
    net.hybridize()
    with pytest.raises(mx.MXNetError, match="and then the block itself"):
        net.export(tmp_path / "net")
    net(x, [x, x])
    graph, params = net.export(tmp_path / "net", epoch=3)
    assert '"op": "_index"' not in Path(graph).read_text()
    assert params.endswith("net-0003.params")
    loaded = gluon.SymbolBlock.imports(graph, ["data0", "data1", "data2"], params)
    for found, expected in zip(loaded(x[:2], x, -x), net(x[:2], [x, -x]), strict=True):
        assert type(found) is mx.np.ndarray
        np.testing.assert_allclose(found.asnumpy(), expected.asnumpy(), rtol=1e-5)


def test_a_block_and_its_copy_are_exported_apart(tmp_path):
    net, x = nn.HybridSequential(), nd.array(X)
    net.add(first := nn.Dense(4), copy.deepcopy(first))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    expected = net(x).asnumpy()
    graph, params = net.export(tmp_path / "net")
    np.testing.assert_allclose(gluon.SymbolBlock.imports(graph, "data", params)(x).asnumpy(), expected, rtol=1e-5)


def test_a_symbol_block_shares_trains_and_nests(tmp_path):
    body, data, x = Noisy().body, mx.sym.var("data"), nd.array(X)
    body.initialize()
    hidden = gluon.SymbolBlock(body(data).get_internals()[f"{body[1].name}_fwd_output"], data, body.collect_params())
    net = nn.HybridSequential()
    net.add(hidden, nn.Activation("relu"))
    net.hybridize()
    for block in (net, hidden):
        with autograd.record():
            y = block(x)
        y.backward()
    np.testing.assert_allclose(y.asnumpy().mean(0), 0, atol=1e-5)
    assert body[1].beta.grad().tolist() == [3] * 5
    assert body[1].running_var.data().asnumpy().max() < 0.9
    graph, params = net.export(tmp_path / "net")
    np.testing.assert_allclose(
        gluon.SymbolBlock.imports(graph, "data", params)(x).asnumpy(), net(x).asnumpy(), atol=1e-6
    )


def test_our_own_files_load(tmp_path):
    gluon_exchange.save(mx, tmp_path)
    gluon_exchange.load(mx, tmp_path)


@pytest.mark.parametrize("folder", ["mxnet_files/v19_gluon", "mxnet_files/v20_gluon", "pinned/0.2.0/gluon"])
def test_files_of_mxnet_and_of_0_2_0_load(folder):
    gluon_exchange.load(mx, ROOT / "tests" / folder)
