"""One step of an optimizer. Each returns the new weights and changes its state in place."""

from typing import Any

import numpy as np

from mxsample.engine.inference import same_shape
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import BOOLEAN, Param
from mxsample.engine.registry import Example, Values
from mxsample.ops.tensor.declare import define, float_type, real
from mxsample.ops.tensor.formulas import HALF, ONE, ZERO, choose, from_formula, sign
from mxsample.ops.tensor.selection import clipped

_INFINITY = np.float32(np.inf)


@device
def _limited(x: Real, limit: Real) -> Real:
    bound = choose(limit < ZERO, _INFINITY, limit)
    return clipped(x, -bound, bound)


@device
def _sgd(weight: Real, grad: Real, lr: Real, wd: Real, rescale: Real, limit: Real) -> Real:
    return (ONE - lr * wd) * weight - lr * _limited(rescale * grad, limit)


@device
def _signsgd(weight: Real, grad: Real, lr: Real, wd: Real, rescale: Real, limit: Real) -> Real:
    return (ONE - lr * wd) * weight - lr * sign(grad)


@device
def _sgd_mom(
    weight: Real, grad: Real, mom: Real, lr: Real, momentum: Real, wd: Real, rescale: Real, limit: Real
) -> Any:
    step = momentum * mom - lr * wd * weight - lr * _limited(rescale * grad, limit)
    return step, weight + step


@device
def _nag_mom(
    weight: Real, grad: Real, mom: Real, lr: Real, momentum: Real, wd: Real, rescale: Real, limit: Real
) -> Any:
    descent = lr * (_limited(rescale * grad, limit) + wd * weight)
    step = momentum * mom - descent
    return step, weight + momentum * step - descent


@device
def _moments(g: Real, mean: Real, var: Real, beta1: Real, beta2: Real) -> Any:
    return beta1 * mean + (ONE - beta1) * g, beta2 * var + (ONE - beta2) * g * g


@device
def _adam(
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
    g = _limited(rescale * grad + wd * weight, limit)
    first, second = _moments(g, mean, var, beta1, beta2)
    return first, second, weight - lr * first / (np.sqrt(second) + epsilon)


@device
def _rmsprop(
    weight: Real,
    grad: Real,
    n: Real,
    lr: Real,
    gamma1: Real,
    epsilon: Real,
    wd: Real,
    rescale: Real,
    limit: Real,
    weight_limit: Real,
) -> Any:
    g = _limited(rescale * grad + wd * weight, limit)
    second = gamma1 * n + (ONE - gamma1) * g * g
    return second, _limited(weight - lr * g / np.sqrt(second + epsilon), weight_limit)


@device
def _adagrad(
    weight: Real, grad: Real, history: Real, lr: Real, epsilon: Real, wd: Real, rescale: Real, limit: Real
) -> Any:
    g = _limited(rescale * grad, limit)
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
    g = _limited(rescale * grad, limit)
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
    g = _limited(rescale * grad, limit)
    first, second = _moments(g, mean, var, beta1, beta2)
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
    g = _limited(rescale * grad + wd * weight, limit)
    second, first = gamma1 * n + (ONE - gamma1) * g * g, gamma1 * mean + (ONE - gamma1) * g
    # Under a steady gradient, rounding can take the variance below 0.
    step = gamma2 * delta - lr * g / np.sqrt(np.abs(second - first * first) + epsilon)
    return second, first, step, _limited(weight + step, weight_limit)


@device
def _sgld(weight: Real, grad: Real, noise: Real, lr: Real, wd: Real, rescale: Real, limit: Real) -> Real:
    return weight - HALF * lr * (_limited(rescale * grad, limit) + wd * weight) + np.sqrt(lr) * noise


_COMMON = (
    real("wd", 0.0, "The weight decay."),
    real("rescale_grad", 1.0, "What the gradient is multiplied by."),
    real("clip_gradient", -1.0, "The largest magnitude of the rescaled gradient, or a negative number for no limit."),
)
_LAZY = Param("lazy_update", BOOLEAN, True, "Ignored: arrays are always dense.")
_MOMENTUM = real("momentum", 0.0, "The share of the last step that is kept.")
_BETAS = (
    real("beta1", 0.9, "The decay of the first moment."),
    real("beta2", 0.999, "The decay of the second moment."),
)
_CLIP_WEIGHTS = real("clip_weights", -1.0, "The largest magnitude of a weight, or a negative number for no limit.")
_EPSILON = real("epsilon", 1e-8, "What keeps the divisor above 0.")


def _define(name: str, doc: str, formula: Any, state: tuple[str, ...], *params: Param, noisy: bool = False) -> None:
    inputs = ("weight", "grad", *state, *["noise"] * noisy)
    define(
        f"{name}_update",
        f"The weights after a step of {doc}." + f" It updates {' and '.join(state)} in place." * bool(state),
        same_shape,
        from_formula(formula),
        infer_type=float_type,
        inputs=inputs,
        params=(real("lr", doc="The learning rate."), *params),
        mutates=tuple(range(2, 2 + len(state))),
        elementwise=True,
        examples=(Example(*[Values((2, 3))] * len(inputs), lr=0.1, wd=0.01, clip_gradient=0.5),),
    )


_define("sgd", "gradient descent", _sgd, (), *_COMMON, _LAZY)
_define("signsgd", "descent along the gradient's signs", _signsgd, (), *_COMMON)
_define("sgd_mom", "gradient descent with momentum", _sgd_mom, ("mom",), _MOMENTUM, *_COMMON, _LAZY)
_define("nag_mom", "gradient descent with Nesterov's momentum", _nag_mom, ("mom",), _MOMENTUM, *_COMMON)
_define(
    "adam",
    "Adam (Kingma and Ba, 2015), whose correction of bias the caller puts into `lr`",
    _adam,
    ("mean", "var"),
    *_BETAS,
    _EPSILON,
    *_COMMON,
    _LAZY,
)
_define(
    "rmsprop",
    "RMSProp",
    _rmsprop,
    ("n",),
    real("gamma1", 0.95, "The decay of the mean square."),
    _EPSILON,
    *_COMMON,
    _CLIP_WEIGHTS,
)
_define("_adagrad", "AdaGrad", _adagrad, ("history",), _EPSILON, *_COMMON)
_define(
    "_adadelta",
    "AdaDelta",
    _adadelta,
    ("gradients", "steps"),
    real("rho", 0.9, "The decay of both mean squares."),
    _EPSILON,
    *_COMMON,
)
_define(
    "_decoupled_adam",
    "Adam with decoupled weight decay",
    _decoupled_adam,
    ("mean", "var"),
    *_BETAS,
    _EPSILON,
    *_COMMON,
)
_define(
    "rmspropalex",
    "centred RMSProp (Graves, 2013)",
    _centred_rmsprop,
    ("n", "g", "delta"),
    real("gamma1", 0.95, "The decay of the mean and of the mean square."),
    real("gamma2", 0.9, "The share of the last step that is kept."),
    _EPSILON,
    *_COMMON,
    _CLIP_WEIGHTS,
)
_define("_sgld", "Langevin dynamics, given standard normal noise", _sgld, (), *_COMMON, noisy=True)
