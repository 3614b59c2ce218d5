"""More steps of optimisers, declared as those of optimizers.py are."""

from typing import Any

import numpy as np

from mxsample.engine.kernels.language import Real, device
from mxsample.ops.tensor.declare import real
from mxsample.ops.tensor.formulas import HALF, ONE
from mxsample.ops.tensor.optimizers import COMMON, EPSILON, define_update, limited


@device
def _adagrad(
    weight: Real, grad: Real, history: Real, lr: Real, epsilon: Real, wd: Real, rescale: Real, limit: Real
) -> Any:
    g = limited(rescale * grad, limit)
    total = history + g * g
    return total, weight - lr * (g / np.sqrt(total + epsilon) + wd * weight)


@device
def _adadelta(
    weight: Real,
    grad: Real,
    gradients: Real,
    steps: Real,
    lr: Real,
    rho: Real,
    epsilon: Real,
    wd: Real,
    rescale: Real,
    limit: Real,
) -> Any:
    g = limited(rescale * grad, limit)
    second = rho * gradients + (ONE - rho) * g * g
    step = np.sqrt(steps + epsilon) / np.sqrt(second + epsilon) * g
    return second, rho * steps + (ONE - rho) * step * step, weight - lr * (step + wd * weight)


@device
def _decoupled_adam(
    weight: Real,
    grad: Real,
    mean: Real,
    var: Real,
    lr: Real,
    beta1: Real,
    beta2: Real,
    epsilon: Real,
    wd: Real,
    rescale: Real,
    limit: Real,
) -> Any:
    g = limited(rescale * grad, limit)
    first, second = beta1 * mean + (ONE - beta1) * g, beta2 * var + (ONE - beta2) * g * g
    return first, second, weight - lr * (first / (np.sqrt(second) + epsilon) + wd * weight)


@device
def _centred_rmsprop(
    weight: Real,
    grad: Real,
    n: Real,
    mean: Real,
    delta: Real,
    lr: Real,
    gamma1: Real,
    gamma2: Real,
    epsilon: Real,
    wd: Real,
    rescale: Real,
    limit: Real,
    weight_limit: Real,
) -> Any:
    g = limited(rescale * grad + wd * weight, limit)
    second, first = gamma1 * n + (ONE - gamma1) * g * g, gamma1 * mean + (ONE - gamma1) * g
    # Under a steady gradient, rounding can take the variance below 0.
    step = gamma2 * delta - lr * g / np.sqrt(np.abs(second - first * first) + epsilon)
    return second, first, step, limited(weight + step, weight_limit)


@device
def _sgld(weight: Real, grad: Real, noise: Real, lr: Real, wd: Real, rescale: Real, limit: Real) -> Real:
    return weight - HALF * lr * (limited(rescale * grad, limit) + wd * weight) + np.sqrt(lr) * noise


define_update("_adagrad", "AdaGrad", _adagrad, ("history",), EPSILON, *COMMON)
define_update(
    "_adadelta",
    "AdaDelta",
    _adadelta,
    ("gradients", "steps"),
    real("rho", 0.9, "The decay of both mean squares."),
    EPSILON,
    *COMMON,
)
define_update(
    "_decoupled_adam",
    "Adam with decoupled weight decay",
    _decoupled_adam,
    ("mean", "var"),
    real("beta1", 0.9, "The decay of the first moment."),
    real("beta2", 0.999, "The decay of the second moment."),
    EPSILON,
    *COMMON,
)
define_update(
    "rmspropalex",
    "centred RMSProp (Graves, 2013)",
    _centred_rmsprop,
    ("n", "g", "delta"),
    real("gamma1", 0.95, "The decay of the mean and of the mean square."),
    real("gamma2", 0.9, "The share of the last step that is kept."),
    EPSILON,
    *COMMON,
    real("clip_weights", -1.0, "The largest magnitude of a weight, or a negative number for no limit."),
)
define_update("_sgld", "Langevin dynamics, given standard normal noise", _sgld, (), *COMMON, noisy=True)
