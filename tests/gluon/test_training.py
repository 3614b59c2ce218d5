import pickle

import numpy as np
import pytest
from processes import ROOT

import mxsample as mx
from mxsample import autograd, gluon, nd
from mxsample.gluon import nn

OPTIMIZERS = {
    "sgd": {"learning_rate": 0.1, "momentum": 0.5},
    "nag": {"learning_rate": 0.1, "momentum": 0.5},
    "adam": {"learning_rate": 0.1},
    "adamw": {"learning_rate": 0.1, "wd": 1e-4},
    "adagrad": {"learning_rate": 0.5},
    "adadelta": {"epsilon": 1e-2},
    "rmsprop": {"learning_rate": 0.003, "centered": True},
    "sgld": {"learning_rate": 1e-5, "rescale_grad": 2e4},
}


def parameter(value=0.0, **options):
    param = gluon.Parameter("w", shape=2, **options)
    param.initialize(mx.init.Constant(value))
    return param


def descend(trainer, param, steps=1, target=(1, -2)):
    for _ in range(steps):
        with autograd.record():
            loss = (param.data() - nd.array(target, dtype=param.dtype)) ** 2 / 2
        loss.backward()
        trainer.step(1)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_each_optimizer_finds_a_minimum(name):
    param = parameter()
    descend(gluon.Trainer([param], name, OPTIMIZERS[name]), param, 200)
    np.testing.assert_allclose(param.data().asnumpy(), [1, -2], atol=0.08)


def test_sgld_draws_from_the_posterior():
    param = gluon.Parameter(shape=4000)
    param.initialize(mx.init.Zero())
    descend(gluon.Trainer([param], "sgld", {"learning_rate": 0.1}), param, 150, target=3)
    draws = param.data().asnumpy()
    assert abs(draws.mean() - 3) < 0.06
    assert abs(draws.var() - 1 / (1 - 0.1 / 4)) < 0.08  # The step's own bias, for a normal law.


def test_adamw_gives_the_values_of_mxnet_2():
    weight, updater = nd.ones(1), mx.optimizer.get_updater(mx.optimizer.create("adamw", learning_rate=0.1, wd=0.1))
    for gradient, expected in ((1, 0.8968402), (3, 0.8029539)):
        updater(0, nd.full(1, gradient), weight)
        assert weight.item() == pytest.approx(expected, abs=5e-6)


def test_float16_weights_can_be_updated_in_float32():
    results = []
    for multi_precision in (False, True):
        param = parameter(1024, dtype="float16")
        descend(gluon.Trainer([param], "sgd", {"learning_rate": 1e-4, "multi_precision": multi_precision}), param, 20)
        results.append(param.data()[0].item())
    assert results == [1024, 1022]


@pytest.mark.parametrize("method", ["update", "step"])
def test_a_custom_optimizer_in_either_spelling(method):
    def update(self, index, weight, grad, state):
        self._update_count(index)
        weight[:] -= self._get_lr(index) * grad.sign()

    def step(self, indices, weights, grads, states):
        self._update_count(indices)
        for weight, grad, lr in zip(weights, grads, self._get_lrs(indices), strict=True):
            weight[:] -= lr * grad.sign()

    mx.optimizer.register(type("BySigns", (mx.optimizer.Optimizer,), {method: locals()[method]}))
    param = parameter(lr_mult=0.5)
    descend(trainer := gluon.Trainer([param], "bysigns", {"learning_rate": 0.5}), param, 2)
    assert (param.data().tolist(), trainer.optimizer.num_update) == ([0.5, -0.5], 2)


def test_a_stale_gradient_is_refused_or_left_out():
    used, unused = parameter(), parameter()
    trainer = gluon.Trainer([used, unused], "sgd", {"learning_rate": 1})
    unused.grad()[:] = 5
    with pytest.raises(UserWarning, match="ignore_stale_grad"):
        descend(trainer, used)
    assert used.data().tolist() == [0, 0]
    trainer.step(1, ignore_stale_grad=True)
    trainer.step(1, ignore_stale_grad=True)
    assert (used.data().tolist(), unused.data().tolist()) == ([1, -2], [0, 0])


def test_a_schedule_follows_the_updates():
    param, schedule = parameter(), mx.lr_scheduler.FactorScheduler(2, 0.5)
    trainer = gluon.Trainer([param], "sgd", {"learning_rate": 0.4, "lr_scheduler": schedule})
    descend(trainer, param, 5)
    assert trainer.learning_rate == 0.1
    assert param.data()[0].item() == pytest.approx(1 - 0.6**2 * 0.8**2 * 0.9)
    with pytest.raises(UserWarning, match="lr_scheduler"):
        trainer.set_learning_rate(1)


def test_clipping_scales_only_what_is_too_long():
    arrays = [nd.array([3]), nd.array([[4, 0]])]
    assert [gluon.utils.clip_global_norm(arrays, bound) for bound in (10, 2.5, 10)] == [5, 5, 2.5]
    with pytest.warns(UserWarning, match="nan"):
        gluon.utils.clip_global_norm([nd.array([np.nan])], 1)


# Checkpoints


class Run:
    def __init__(self, name, hybrid):
        self.net = nn.HybridSequential()
        self.net.add(nn.Dense(4, "relu"), nn.BatchNorm(), nn.Dropout(0.2), nn.Dense(1))
        self.net.initialize()
        self.net.hybridize(hybrid)
        schedule = mx.lr_scheduler.MultiFactorScheduler([2, 7], 0.5)
        self.trainer = gluon.Trainer(self.net.collect_params(), name, OPTIMIZERS[name] | {"lr_scheduler": schedule})
        x = np.linspace(-1, 1, 45, dtype="float32").reshape(15, 3)
        self.loader = gluon.data.DataLoader(gluon.data.ArrayDataset(x, x.prod(1)), 5, shuffle=True)

    def train(self, epochs):
        for x, y in (batch for _ in range(epochs) for batch in self.loader):
            with autograd.record():
                loss = gluon.loss.L2Loss()(self.net(x), y)
            loss.backward()
            self.trainer.step(len(x))
        return [param.data().asnumpy().tobytes() for param in self.net.collect_params().values()]


@pytest.mark.parametrize(("name", "hybrid"), [*((name, False) for name in OPTIMIZERS), ("adam", True)])
def test_a_resumed_run_equals_the_unbroken_one(tmp_path, name, hybrid):
    unbroken = Run(name, hybrid)
    unbroken.train(2)
    unbroken.net.save_parameters(tmp_path / "net")
    unbroken.trainer.save_states(tmp_path / "trainer")
    generator = mx.random.get_state()
    expected = unbroken.train(12)

    resumed = Run(name, hybrid)
    resumed.net.load_parameters(tmp_path / "net")
    resumed.trainer.load_states(tmp_path / "trainer")
    mx.random.set_state(generator)
    assert resumed.train(12) == expected


def pinned_run():
    param = parameter()
    options = {"learning_rate": 0.5, "beta1": 0.5, "lr_scheduler": mx.lr_scheduler.FactorScheduler(2, 0.5)}
    descend(trainer := gluon.Trainer([param], "adam", options), param, 3)
    return trainer, param


def test_states_saved_by_0_2_0_bring_their_settings_and_schedule():
    unbroken, param = pinned_run()
    twin = parameter(param.data())
    resumed = gluon.Trainer([twin], "adam")
    resumed.load_states(ROOT / "tests/pinned/0.2.0/adam.states")
    descend(unbroken, param, 3)
    descend(resumed, twin, 3)
    np.testing.assert_allclose(twin.data().asnumpy(), param.data().asnumpy(), rtol=1e-6)


def test_states_of_anything_else_are_refused(tmp_path):
    path, (trainer, param) = tmp_path / "states", pinned_run()
    trainer.save_states(path)
    saved, longer = path.read_bytes(), gluon.Parameter(shape=3)
    longer.initialize()
    for other, message in ((gluon.Trainer([param], "sgd"), "Adam"), (gluon.Trainer([longer], "adam"), "shape")):
        with pytest.raises(ValueError, match=message):
            other.load_states(path)
        assert other.optimizer.num_update == 0
    for contents, message in (
        (pickle.dumps({}), "pickle"),
        (saved[:-20], "cannot load"),
        (saved.replace(b'"version": 1', b'"version": 2'), "version 2"),
        (saved.replace(b'"array": 1', b'"array": 7'), "damaged"),
    ):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=message):
            trainer.load_states(path)


# Metrics


def test_metrics_against_values_worked_by_hand():
    labels, scores = nd.array([0, 1, 1]), nd.array([[0.8, 0.2], [0.6, 0.4], [0.5, 0.9]])
    metric = mx.metric.create(["acc", "f1", "mcc", "perplexity", mx.metric.TopKAccuracy(2)])
    metric.update(labels, scores)
    assert metric.get()[1] == pytest.approx([2 / 3, 2 / 3, 0.5, (0.8 * 0.4 * 0.9) ** (-1 / 3), 1])
    metric = mx.metric.create(["mae", "rmse", "pearsonr"])
    metric.update([labels], [nd.array([1, 3, 3])])
    assert metric.get()[1] == pytest.approx([5 / 3, 3**0.5, 1])
    halves = gluon.metric.BinaryAccuracy(threshold=0.3)
    halves.update(labels, scores[:, 0])
    assert halves.get() == ("binary_accuracy", 2 / 3)
    metric.reset()
    assert np.isnan(metric.get()[1]).all()
    with pytest.raises(ValueError, match="do not match"):
        gluon.metric.Accuracy().update(nd.array([0, 1]), scores)
