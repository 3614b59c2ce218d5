"""Cells made of other cells."""

from collections.abc import Iterator, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.gluon.nn.containers import BlockList
from mxsample.gluon.rnn.cell import HybridRecurrentCell, RecurrentCell

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "HybridSequentialRNNCell",
    "ModifierCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]


def _with_their_states(cells: Any, states: Sequence[Any]) -> Iterator[tuple[Any, list[Any]]]:
    remaining = list(states)
    for cell in cells:
        count = len(cell.state_info())
        yield cell, remaining[:count]
        remaining = remaining[count:]


class SequentialRNNCell(BlockList, RecurrentCell):
    """Cells on top of each other. Its states are theirs, in one list."""

    def forward(self, inputs: Any, states: Sequence[Any]) -> tuple[Any, list[Any]]:
        new_states = []
        for cell, own in _with_their_states(self, states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        last_states = []
        for cell, own in _with_their_states(self, states):
            sequence, own = cell._unroll_by_time(sequence, length, own, valid_length)
            last_states += own
        return sequence, last_states


class HybridSequentialRNNCell(SequentialRNNCell, HybridRecurrentCell):
    """A SequentialRNNCell that `hybridize()` compiles."""


class DropoutCell(HybridRecurrentCell):
    """Dropout as a cell without states. `axes` are those of one step."""

    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate, self._axes = rate, tuple(axes)

    def _alias(self) -> str:
        return "dropout"

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, Any]:
        return inputs._front.Dropout(inputs, self._rate, axes=self._axes) if self._rate else inputs, states

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        return super()._unroll_by_time(sequence, length, states, valid_length) if self._axes else self(sequence, states)


class ModifierCell(RecurrentCell):
    """The base of cells that change what `base_cell` gives, and have its states and parameters."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell


class ResidualCell(ModifierCell, HybridRecurrentCell):
    """Adds its input to the output of `base_cell`."""

    def hybrid_forward(self, F: Any, inputs: Any, states: Any) -> tuple[Any, Any]:
        output, states = self.base_cell(inputs, states)
        return output + inputs, states

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        outputs, states = self.base_cell._unroll_by_time(sequence, length, states, valid_length)
        return outputs + sequence, states


class ZoneoutCell(ModifierCell):
    """In training, keeps each element of the last output and states with these probabilities (Krueger, 2017)."""

    def __init__(self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0) -> None:
        if isinstance(base_cell, BidirectionalCell):
            raise ArgumentError("a BidirectionalCell takes no single steps: put a ZoneoutCell around each of its cells")
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states, self._last_output = zoneout_outputs, zoneout_states, None

    def reset(self) -> None:
        super().reset()
        self._last_output = None

    def forward(self, inputs: Any, states: Any) -> tuple[Any, list[Any]]:
        ops, (output, new_states) = inputs._front, self.base_cell(inputs, states)

        def mixed(new: Any, old: Any, rate: float) -> Any:
            return ops.where(ops.Dropout(ops.ones_like(new), rate), new, old) if rate else new

        last = ops.zeros_like(output) if self._last_output is None else self._last_output
        self._last_output = mixed(output, last, self.zoneout_outputs)
        return self._last_output, [mixed(*pair, self.zoneout_states) for pair in zip(new_states, states, strict=True)]


class BidirectionalCell(HybridRecurrentCell):
    """`l_cell` reads a sequence forwards and `r_cell` backwards, and their outputs are joined. It can only unroll."""

    def __init__(self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_") -> None:
        super().__init__(prefix="")
        self.l_cell, self.r_cell = l_cell, r_cell

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise UnsupportedError("a BidirectionalCell needs the whole sequence: call its unroll")

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        ops = sequence._front
        (_, left), (_, right) = _with_their_states((self.l_cell, self.r_cell), states)

        def reverse(steps: Any) -> Any:
            return ops.SequenceReverse(steps, valid_length, valid_length is not None)

        forwards, left = self.l_cell._unroll_by_time(sequence, length, left, valid_length)
        backwards, right = self.r_cell._unroll_by_time(reverse(sequence), length, right, valid_length)
        return ops.Concat(forwards, reverse(backwards), dim=2), [*left, *right]
