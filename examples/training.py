"""What the examples share: their command line, initial weights and the Adam optimiser."""

import argparse

import mxsample as mx
from mxsample import nd


def command_line(description, steps):
    """Seed the generator from --seed, and return --steps."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=steps, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    mx.random.seed(options.seed)
    return options.steps


def parameter(*shape):
    """A random matrix or a zero bias, with room for its gradient."""
    array = nd.random.normal(0, shape[0] ** -0.5, shape) if len(shape) > 1 else nd.zeros(shape)
    array.attach_grad()
    return array


class Network:
    """Two dense layers with a ReLU between them."""

    def __init__(self, inputs, hidden, outputs):
        self.parameters = [parameter(inputs, hidden), parameter(hidden), parameter(hidden, outputs), parameter(outputs)]

    def __call__(self, x):
        first, first_bias, second, second_bias = self.parameters
        return nd.dot(nd.relu(nd.dot(x, first) + first_bias), second) + second_bias


class Adam:
    def __init__(self, parameters, rate, gradients=None):
        gradients = gradients or [array.grad for array in parameters]
        self.slots = [(w, g, nd.zeros_like(w), nd.zeros_like(w)) for w, g in zip(parameters, gradients, strict=True)]
        self.rate, self.steps = rate, 0

    def step(self):
        self.steps += 1
        rate = self.rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for weight, gradient, mean, variance in self.slots:
            nd.adam_update(weight, gradient, mean, variance, lr=rate, out=weight)
