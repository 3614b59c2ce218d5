"""All of a generator's state. It lies in the bit generator, which is where NumPy's users save and restore it."""

from typing import Any, Literal, Self

import numpy as np

from mxsample.engine import generator as tickets

Pools = dict[tuple[Any, ...], list[Any] | Literal[False]]
"""Single numbers drawn ahead, for each (sampler, dtype, *parameters). False says that it has been asked for once."""


class PCG64(np.random.PCG64):
    """NumPy's PCG64, with the counter that gives each of our calls its Philox key.

    The counter starts from a hash of PCG64's state, and from then on neither stream moves the other. The class has
    NumPy's name because a state names its class, and NumPy's own PCG64 then accepts ours.
    """

    def __init__(self, seed: Any = None) -> None:
        super().__init__(seed)
        self.tickets = tickets.Generator()
        self.pools: Pools = {}
        self._restart()

    def _restart(self) -> None:
        words = super().state["state"]
        self.tickets.restore(tickets.hash_to_key("numpy", words["state"], words["inc"]), 0)
        self.pools.clear()

    @property
    def state(self) -> Any:
        pools = _copied(self.pools.copy().items())
        return {**super().state, "mxsample": {"key": self.tickets.snapshot()[0], "pools": pools}}

    @state.setter
    def state(self, state: Any) -> None:
        np.random.PCG64.state.__set__(self, state)  # type: ignore[attr-defined]
        self._restart()
        if "mxsample" in state:
            self.tickets.restore(state["mxsample"]["key"], 0)
            self.pools.update(_copied(state["mxsample"]["pools"]))

    def advance(self, delta: int) -> Self:
        super().advance(delta)
        self._restart()
        return self

    def jumped(self, jumps: int = 1) -> Self:
        jumped: Any = super().jumped(jumps)
        jumped._restart()
        return jumped


def _copied(pools: Any) -> list[Any]:
    return [(tuple(call), drawn is not False and list(drawn)) for call, drawn in pools]
