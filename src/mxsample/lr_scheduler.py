"""Schedules: functions from the number of updates so far to a learning rate. None of them keeps a state."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.named import check_choice


class LRScheduler:
    """A rate that rises from `warmup_begin_lr` for `warmup_steps` updates, and then decays from `base_lr`.

    A subclass defines `__call__(num_update)`. An optimiser's `learning_rate` replaces `base_lr`.
    """

    def __init__(
        self, base_lr: float = 0.01, warmup_steps: int = 0, warmup_begin_lr: float = 0, warmup_mode: str = "linear"
    ) -> None:
        check_choice("warmup_mode", warmup_mode, "linear", "constant")
        if warmup_steps < 0:
            raise ArgumentError(f"warmup_steps is {warmup_steps}, but must be 0 or more")
        if warmup_begin_lr > base_lr:
            raise ArgumentError(f"warmup_begin_lr is {warmup_begin_lr}, but must be at most base_lr, {base_lr}")
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr, self.warmup_mode = warmup_steps, warmup_begin_lr, warmup_mode

    def get_warmup_lr(self, num_update: int) -> float:
        share = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + share * (self.warmup_final_lr - self.warmup_begin_lr)

    def __call__(self, num_update: int) -> float:
        return self.get_warmup_lr(num_update) if num_update < self.warmup_steps else self._decayed(num_update)

    def _decayed(self, num_update: int) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(num_update)")


def _check_factor(factor: float) -> None:
    if not factor <= 1:
        raise ArgumentError(f"factor is {factor}, but must be at most 1")


class FactorScheduler(LRScheduler):
    """The rate is multiplied by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(self, step: int, factor: float = 1, stop_factor_lr: float = 1e-8, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _check_factor(factor)
        if step < 1:
            raise ArgumentError(f"step is {step}, but must be 1 or more")
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def _decayed(self, num_update: int) -> float:
        decays = math.ceil(num_update / self.step) - 1
        return max(self.base_lr * self.factor**decays, self.stop_factor_lr) if decays > 0 else self.base_lr


class MultiFactorScheduler(LRScheduler):
    """The rate is multiplied by `factor` after each number of updates in the list `step`."""

    def __init__(self, step: Sequence[int], factor: float = 1, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _check_factor(factor)
        if any(later <= earlier for earlier, later in itertools.pairwise([0, *step])):
            raise ArgumentError(f"step is {step!r:.100}, but must be positive and increasing")
        self.step, self.factor = list(step), factor

    def _decayed(self, num_update: int) -> float:
        return self.base_lr * self.factor ** bisect.bisect_left(self.step, num_update)


class _ToFinalRate(LRScheduler):
    """A decay that reaches `final_lr` at `max_update`. As in MXNet it keeps the `base_lr` that it was made with."""

    def __init__(self, max_update: int, base_lr: float = 0.01, final_lr: float = 0, *args: Any, **kwargs: Any) -> None:
        super().__init__(base_lr, *args, **kwargs)
        if max_update <= self.warmup_steps:
            raise ArgumentError(f"max_update is {max_update}, but must be above warmup_steps, {self.warmup_steps}")
        self.max_update, self.base_lr_orig, self.final_lr = max_update, base_lr, final_lr

    def _decayed(self, num_update: int) -> float:
        progress = min(1, (num_update - self.warmup_steps) / (self.max_update - self.warmup_steps))
        return self.final_lr + (self.base_lr_orig - self.final_lr) * self._remaining(progress)

    def _remaining(self, progress: float) -> float:
        raise NotImplementedError


class PolyScheduler(_ToFinalRate):
    """The rate falls to `final_lr` as the share of `max_update` that is left, to the power `pwr`."""

    def __init__(self, max_update: int, base_lr: float = 0.01, pwr: float = 2, *args: Any, **kwargs: Any) -> None:
        super().__init__(max_update, base_lr, *args, **kwargs)
        self.power = pwr

    def _remaining(self, progress: float) -> float:
        return (1 - progress) ** self.power


class CosineScheduler(_ToFinalRate):
    """The rate falls to `final_lr` along half a cosine wave."""

    def _remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2
