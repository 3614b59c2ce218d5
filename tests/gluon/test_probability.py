import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, gluon
from mxsample.gluon import nn
from mxsample.gluon import probability as mgp


class Posterior(mgp.StochasticBlock):
    def __init__(self):
        super().__init__()
        self.mean, self.log_scale = (gluon.Parameter(shape=1, init="zeros") for _ in range(2))

    @mgp.StochasticBlock.collectLoss
    def forward(self, x):
        posterior = mgp.Normal(self.mean.data(), mx.np.exp(self.log_scale.data()))
        self.add_loss(mgp.kl_divergence(posterior, mgp.Normal(0, 1)))
        return x - posterior.sample((256, 1))


@pytest.mark.parametrize("hybrid", [False, True])
def test_collected_losses_train_a_known_posterior(hybrid):
    """Three observations of 2 with unit noise, under a standard normal prior, give N(1.5, 0.5**2)."""
    net = mgp.StochasticSequential()
    net.add(posterior := Posterior(), nn.HybridLambda(lambda residual: (residual**2).sum(axis=1) / 2))
    net.initialize()
    net.hybridize(hybrid)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05})
    for _ in range(150):
        with autograd.record():
            loss = net(mx.np.full(3, 2.0)).mean() + net.losses[0][0]
        loss.backward()
        trainer.step(1)
    assert net.losses[0][0].item() == posterior.losses[0].item()
    assert [posterior.mean.data().item(), np.exp(posterior.log_scale.data().item())] == pytest.approx(
        [1.5, 0.5], abs=0.04
    )


def test_a_loss_that_nothing_collects_is_refused():
    with pytest.raises(mx.MXNetError, match="collectLoss"):
        Posterior().add_loss(mx.np.ones(1))


def test_a_transform_block_has_parameters():
    class Shift(mgp.TransformBlock):
        bijective = True

        def __init__(self):
            super().__init__()
            self.by = gluon.Parameter(shape=1, init="ones")

        def _forward_compute(self, x):
            return x + self.by.data()

        def _inverse_compute(self, y):
            return y - self.by.data()

        def log_det_jacobian(self, x, y):
            return x * 0

    shift = Shift()
    shift.initialize()
    with autograd.record():
        log_density = mgp.TransformedDistribution(mgp.Normal(mx.np.zeros(1), 1), shift).log_prob(mx.np.array([3.0]))
    log_density.backward()
    assert shift.by.grad().tolist() == [2]
