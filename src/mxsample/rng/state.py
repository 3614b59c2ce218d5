"""All of a generator's state. It lies in the bit generator, which is where NumPy's users save and restore it."""

import operator
from typing import Any, Self

import numpy as np

from mxsample.engine import generator as tickets


class PCG64(np.random.PCG64):
    """NumPy's PCG64, with the counter that gives each of our calls its Philox key.

    The counter starts from a hash of PCG64's state, and from then on neither stream moves the other. The class has
    NumPy's name because a state names its class, and NumPy's own PCG64 then accepts ours.
    """

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed)
        self.tickets = tickets.Generator()
        self._restart()

    def _restart(self) -> None:
        words = super().state["state"]
        self.tickets.restore(tickets.hash_to_key("numpy", words["state"], words["inc"]), 0)

    @property
    def state(self) -> Any:
        return {**super().state, "mxsample_key": self.tickets.snapshot()[0]}

    @state.setter
    def state(self, state: Any) -> None:
        np.random.PCG64.state.__set__(self, state)  # type: ignore[attr-defined]
        self._restart()
        if "mxsample_key" in state:
            self.tickets.restore(operator.index(state["mxsample_key"]) % 2**64, 0)

    def advance(self, delta: int) -> Self:
        super().advance(delta)
        self._restart()
        return self

    def jumped(self, jumps: int = 1) -> Self:
        jumped: Any = super().jumped(jumps)
        jumped._restart()
        return jumped
