"""One step of REINFORCE on a small policy: dense, tanh, dense, softmax, a draw, and backward to both weights."""

import numpy as np

from benchmarks.workload import Workload, between, jitted


class PolicyStep(Workload):
    def __init__(self, batch=32, features=16, hidden=64, actions=6):
        self.description = f"policy step, batch {batch}, {features} to {hidden} to {actions}"
        self.shapes = {"x": (batch, features), "w1": (hidden, features), "w2": (actions, hidden), "reward": (batch,)}

    def arrays(self, convert=np.asarray):
        return [convert(between(-0.3, 0.3, shape)) for shape in self.shapes.values()]

    def loss(self, F, x, w1, w2, reward):
        hidden = F.tanh(F.FullyConnected(x, w1, no_bias=True, num_hidden=self.shapes["w1"][0]))
        scores = F.FullyConnected(hidden, w2, no_bias=True, num_hidden=self.shapes["w2"][0])
        return F.sum(F.random.multinomial(F.softmax(scores), get_prob=True)[1] * reward)

    def torch(self, torch):
        x, w1, w2, reward = self.arrays(torch.from_numpy)
        w1.requires_grad_(), w2.requires_grad_()
        linear = torch.nn.functional.linear

        def step():
            w1.grad = w2.grad = None
            p = linear(linear(x, w1).tanh(), w2).softmax(-1)
            (p.gather(1, torch.multinomial(p, 1)).log().squeeze(1) * reward).sum().backward()

        yield "eager", step


class EagerStep(PolicyStep):
    def mxsample(self, mx):
        x, w1, w2, reward = self.arrays(mx.nd.array)
        w1.attach_grad(), w2.attach_grad()

        def step():
            with mx.autograd.record():
                loss = self.loss(mx.nd, x, w1, w2, reward)
            loss.backward()

        yield "", step

    mxnet = mxsample


class GraphStep(PolicyStep):
    def mxsample(self, mx):
        loss = mx.sym.MakeLoss(self.loss(mx.sym, *map(mx.sym.var, self.shapes)))
        gradients = {name: mx.nd.zeros(self.shapes[name]) for name in ("w1", "w2")}
        executor = loss.bind(
            mx.current_context(), dict(zip(self.shapes, self.arrays(mx.nd.array), strict=True)), gradients
        )

        def step():
            executor.forward(is_train=True)
            executor.backward()

        yield "", step

    mxnet = mxsample

    def jax(self, jax):
        def loss(key, x, w1, w2, reward):
            log_p = jax.nn.log_softmax(jax.numpy.tanh(x @ w1.T) @ w2.T)
            action = jax.random.categorical(key, log_p)
            return (jax.numpy.take_along_axis(log_p, action[:, None], 1)[:, 0] * reward).sum()

        yield "jit(value_and_grad)", jitted(jax, jax.value_and_grad(loss, (2, 3)), *self.arrays())
