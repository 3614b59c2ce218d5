"""The built-in optimisers. Each changes a weight and its state with one operator, in one pass over memory."""

import math
from collections.abc import Sequence
from typing import Any

from mxsample.ndarray import NDArray
from mxsample.optimizer.optimizer import Optimizer, register

_ops = NDArray._front


def _limit(bound: float | None) -> float:
    """The operators take a negative number for no limit."""
    return bound or -1.0


class ByOperator(Optimizer):
    """An optimiser whose states are arrays like the weight."""

    _num_states = 0

    def create_state(self, index: Any, weight: NDArray) -> Any:
        states = tuple(weight._front.zeros_like(weight) for _ in range(self._num_states))
        return states[0] if len(states) == 1 else states or None

    def step(self, indices: Sequence[Any], weights: Sequence[Any], grads: Sequence[Any], states: Sequence[Any]) -> None:
        self._update_count(indices)
        counts, rescale, limit = self._index_update_count, self.rescale_grad, _limit(self.clip_gradient)
        for index, weight, grad, state, lr, wd in zip(
            indices, weights, grads, states, self._get_lrs(indices), self._get_wds(indices), strict=True
        ):
            self._apply(weight, grad, state, counts[index], lr, (wd, rescale, limit))

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        """Make a weight's update number `count`. `common` has the operators' `wd, rescale_grad, clip_gradient`."""
        raise NotImplementedError


@register
class SGD(ByOperator):
    """Gradient descent, which keeps the share `momentum` of its last step."""

    _with_momentum = "sgd_mom_update"

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return weight._front.zeros_like(weight) if self.momentum else None

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        if state is None:
            _ops.sgd_update(weight, grad, lr, *common, out=weight)
        else:
            getattr(_ops, self._with_momentum)(weight, grad, state, lr, self.momentum, *common, out=weight)


@register
class NAG(SGD):
    """Gradient descent with Nesterov's momentum."""

    _with_momentum = "nag_mom_update"


@register
class Adam(ByOperator):
    """Adam (Kingma and Ba, 2015). Weight decay is added to the gradient."""

    _num_states = 2

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _correction(self, count: int) -> float:
        return math.sqrt(1 - self.beta2**count) / (1 - self.beta1**count)

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        lr *= self._correction(count)
        _ops.adam_update(weight, grad, *state, lr, self.beta1, self.beta2, self.epsilon, *common, out=weight)


@register
class AdamW(Adam):
    """Adam whose weight decay is kept apart from the gradient (Loshchilov and Hutter, 2019)."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        correct_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **kwargs)
        self.correct_bias = correct_bias

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        lr *= self._correction(count) if self.correct_bias else 1
        _ops._decoupled_adam_update(weight, grad, *state, lr, self.beta1, self.beta2, self.epsilon, *common, out=weight)


@register
class AdaGrad(ByOperator):
    """AdaGrad (Duchi, Hazan and Singer, 2011). `epsilon` is 2.0's name for `eps`."""

    _num_states = 1

    def __init__(self, eps: float = 1e-7, *, epsilon: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = eps if epsilon is None else epsilon

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        _ops._adagrad_update(weight, grad, state, lr, self.epsilon, *common, out=weight)


@register
class AdaDelta(ByOperator):
    """AdaDelta (Zeiler, 2012), which chooses the size of its own steps and ignores the learning rate."""

    _num_states = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho, self.epsilon = rho, epsilon

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        _ops._adadelta_update(weight, grad, *state, 1.0, self.rho, self.epsilon, *common, out=weight)


@register
class RMSProp(ByOperator):
    """RMSProp, or if `centered` that of Graves (2013). `rho` and `momentum` are 2.0's names for the two gammas."""

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        self.gamma1, self.gamma2 = kwargs.pop("rho", gamma1), kwargs.pop("momentum", gamma2)
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.epsilon, self.centered, self.clip_weights = epsilon, centered, clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(weight._front.zeros_like(weight) for _ in range(3 if self.centered else 1))

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        update = _ops.rmspropalex_update if self.centered else _ops.rmsprop_update
        gammas = (self.gamma1, self.gamma2) if self.centered else (self.gamma1,)
        update(weight, grad, *state, lr, *gammas, self.epsilon, *common, _limit(self.clip_weights), out=weight)


@register
class SGLD(ByOperator):
    """Stochastic gradient Langevin dynamics (Welling and Teh, 2011): half a step of descent, plus normal noise."""

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, count: int, lr: float, common: Any) -> None:
        _ops._sgld_update(weight, grad, _ops._random_normal_like(weight), lr, *common, out=weight)
