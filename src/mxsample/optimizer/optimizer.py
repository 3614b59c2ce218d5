"""What all optimisers share: rates, weight decay, and counting updates."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mxsample.engine.errors import ArgumentError, MXNetError
from mxsample.named import NamedClasses
from mxsample.ndarray import NDArray
from mxsample.ndarray.tracing import check_not_traced

_optimizers = NamedClasses("optimizer")
register, create = _optimizers.register, _optimizers.create


class MisuseError(MXNetError, UserWarning):
    """A training loop that cannot be right. MXNet raises UserWarning for these."""


class Optimizer:
    """Updates weights in place. Each weight has an index, and a state that the caller keeps between updates.

    A subclass defines `create_state`, and either `update(index, weight, grad, state)` for one weight, as in MXNet 1.x,
    or `step(indices, weights, grads, states)` for lists of them, as in 2.0.
    """

    opt_registry = _optimizers
    register, create_optimizer = staticmethod(register), staticmethod(create)

    def __init__(
        self,
        rescale_grad: float = 1.0,
        param_idx2name: Mapping[Any, str] | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        learning_rate: float | None = None,
        lr_scheduler: Any = None,
        sym: Any = None,
        begin_num_update: int = 0,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
        aggregate_num: int | None = None,
        use_fused_step: bool | None = None,
        lazy_update: bool = False,
    ) -> None:
        """The last three arguments are accepted for MXNet's sake, and ignored."""
        self.rescale_grad, self.wd, self.clip_gradient = rescale_grad, wd, clip_gradient
        self.lr: Any = 0.01 if learning_rate is None and lr_scheduler is None else learning_rate
        self.lr_scheduler = lr_scheduler
        if learning_rate is not None and hasattr(self.lr_scheduler, "base_lr"):
            self.lr_scheduler.base_lr = learning_rate
        self.begin_num_update = self.num_update = begin_num_update
        self._index_update_count: dict[Any, int] = {}
        self.multi_precision = multi_precision
        self.idx2name, self.param_dict = dict(param_idx2name or {}), param_dict or {}
        self._attributes = {} if sym is None else sym.attr_dict()
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        """The present rate, which is the schedule's if there is one."""
        return self.lr if self.lr_scheduler is None else self.lr_scheduler(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise MisuseError("the learning rate cannot be set, since an lr_scheduler decides it")
        self.lr = lr

    def _declared(self, attribute: str) -> dict[Any, float]:
        return {name: float(node[attribute]) for name, node in self._attributes.items() if attribute in node}

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Multiply the rate of some weights, given by index or by name."""
        self.lr_mult = self._declared("__lr_mult__") | dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Multiply the decay of some weights. Of those in `param_idx2name`, only weights and gammas decay unasked."""
        exempt: dict[Any, float] = {
            name: 0 for name in self.idx2name.values() if not name.endswith(("_weight", "_gamma"))
        }
        self.wd_mult = exempt | self._declared("__wd_mult__") | dict(args_wd_mult)

    def _multiplied(self, value: float, indices: Sequence[Any], attribute: str) -> list[float]:
        params, table = self.param_dict, getattr(self, attribute)
        return [
            value * (getattr(params[i], attribute) if i in params else table.get(i, table.get(self.idx2name.get(i), 1)))
            for i in indices
        ]

    def _get_lrs(self, indices: Sequence[Any]) -> list[float]:
        return self._multiplied(self.learning_rate, indices, "lr_mult")

    def _get_wds(self, indices: Sequence[Any]) -> list[float]:
        return self._multiplied(self.wd, indices, "wd_mult")

    def _get_lr(self, index: Any) -> float:
        return self._get_lrs([index])[0]

    def _get_wd(self, index: Any) -> float:
        return self._get_wds([index])[0]

    def _update_count(self, index: Any) -> None:
        check_not_traced("counting an optimiser's updates", "update outside the function")
        counts = self._index_update_count
        for each in index if isinstance(index, list | tuple) else (index,):
            counts[each] = count = counts.get(each, self.begin_num_update) + 1
            if count > self.num_update:
                self.num_update = count

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """What to keep for a weight between updates: None, an array or a tuple of them."""
        return None

    def update(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Change one weight and its state in place, or lists of them."""
        if isinstance(index, list | tuple):
            self.step(index, weight, grad, state)
        else:
            self.step([index], [weight], [grad], [state])

    def step(self, indices: Sequence[Any], weights: Sequence[Any], grads: Sequence[Any], states: Sequence[Any]) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define update or step")

    def _has_master_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype is np.float16

    def create_state_multi_precision(self, index: Any, weight: NDArray) -> Any:
        """As `create_state`. With `multi_precision`, a float16 weight gets a float32 copy in front of its state."""
        if not self._has_master_copy(weight):
            return self.create_state(index, weight)
        master = weight.astype(np.float32)
        return master, self.create_state(index, master)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """As `update`, for states from `create_state_multi_precision`."""
        if isinstance(index, list | tuple):
            if not len(index) == len(weight) == len(grad) == len(state):
                raise ArgumentError("the lists of indices, weights, gradients and states must have one length")
            if type(self).update is Optimizer.update and not self.multi_precision:
                self.step(index, weight, grad, state)
            else:
                for each in zip(index, weight, grad, state, strict=True):
                    self.update_multi_precision(*each)
        elif self._has_master_copy(weight):
            self.update(index, state[0], grad.astype(np.float32), state[1])
            weight[...] = state[0]
        else:
            self.update(index, weight, grad, state)
