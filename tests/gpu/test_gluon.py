"""Whole steps of training, and parameters and states that change device."""

import pytest
from gpu.compare import same_on_both

import mxsample as mx
from mxsample import autograd, gluon, nd
from mxsample.gluon import nn


@pytest.mark.parametrize("hybrid", [False, True])
def test_training_resumed_from_files_equals_the_cpus(tmp_path, hybrid):
    def model():
        net = nn.HybridSequential()
        net.add(nn.Embedding(5, 3), gluon.rnn.GRU(2, layout="NTC"), nn.BatchNorm(), nn.Dropout(0.2), nn.Dense(2))
        net.hybridize(hybrid)
        return net, gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.5})

    def train(net, trainer):
        dataset = gluon.data.ArrayDataset(nd.random.randint(0, 5, (8, 3)), nd.random.randint(0, 2, 8))
        for x, y in gluon.data.DataLoader(dataset, 4, shuffle=True):
            with autograd.record():
                loss = gluon.loss.SoftmaxCELoss()(net(x), y)
            loss.backward()
            gluon.utils.clip_global_norm([net[4].weight.grad()], 0.1)
            trainer.step(4)

    def work():
        net, trainer = model()
        net.initialize(mx.init.Xavier())
        train(net, trainer)
        net.save_parameters(tmp_path / "net")
        trainer.save_states(tmp_path / "states")
        net, trainer = model()
        net.load_parameters(tmp_path / "net", mx.cpu())
        net.reset_ctx(mx.current_context())
        trainer.load_states(tmp_path / "states")
        train(net, trainer)
        return [param.data() for param in net.collect_params().values()]

    same_on_both(work, 1e-4)
