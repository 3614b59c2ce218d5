"""All of a generator's state. It lies in the bit generator, which is where NumPy's users save and restore it."""

import itertools
import operator
from typing import Any, Self

import numpy as np

from mxsample.engine.generator import KEY_STEP, hash_to_key

_MASK = 2**64 - 1


class PCG64(np.random.PCG64):
    """NumPy's PCG64, with a counter from which `take()` gives each of our calls its Philox key.

    The counter starts from a hash of PCG64's state, and from then on neither stream moves the other. The class has
    NumPy's name because a state names its class, and NumPy's own PCG64 then accepts ours.
    """

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed)
        self._restart()

    def _restart(self) -> None:
        words = super().state["state"]
        self._count_from(hash_to_key("numpy", words["state"], words["inc"]))

    def _count_from(self, key: int) -> None:
        # `count` is safe between threads. A lock would add a quarter to the time of a single draw.
        self._keys = itertools.count(key, KEY_STEP)
        self.take = map(_MASK.__and__, self._keys).__next__

    @property
    def state(self) -> Any:
        upcoming = repr(self._keys).removeprefix("count(").partition(",")[0]  # Nothing else reads it without a step.
        return {**super().state, "mxsample_key": int(upcoming) & _MASK}

    @state.setter
    def state(self, state: Any) -> None:
        np.random.PCG64.state.__set__(self, state)  # type: ignore[attr-defined]
        self._restart()
        if "mxsample_key" in state:
            self._count_from(operator.index(state["mxsample_key"]))

    def advance(self, delta: int) -> Self:
        super().advance(delta)
        self._restart()
        return self

    def jumped(self, jumps: int = 1) -> Self:
        jumped: Any = super().jumped(jumps)
        jumped._restart()
        return jumped
