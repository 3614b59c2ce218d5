"""The base of recurrent cells, and unrolling one over a sequence."""

from collections.abc import Callable, Sequence
from typing import Any

from mxsample.engine.errors import ArgumentError
from mxsample.gluon.block import Block
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.parameter import array_class
from mxsample.named import check_choice
from mxsample.ndarray import NDArray


def first_states(infos: Sequence[dict[str, Any]], func: Any, options: dict[str, Any]) -> list[Any]:
    func = func or array_class()._front._zeros
    return [
        func(**{key: value for key, value in info.items() if key in ("shape", "dtype")} | options) for info in infos
    ]


def zero_states(infos: Sequence[dict[str, Any]], example: Any) -> list[Any]:
    """Zeros for each example of a batch, of shape (examples, features). Their graph takes any number of examples."""
    ops = example._front
    column = ops.zeros_like(ops.slice_axis(example, 1, 0, 1))
    return [ops.broadcast_axis(column, 1, info["shape"][-1]) for info in infos]


def time_axis(layout: str) -> int:
    check_choice("layout", layout, "NTC", "TNC")
    return layout.index("T")


def time_first(inputs: Any, axis: int) -> Any:
    """A list of steps, or an array whose time runs along `axis`, as one array whose time runs along axis 0."""
    if isinstance(inputs, list | tuple):
        return inputs[0]._front.stack(*inputs)
    return inputs._front.SwapAxis(inputs, 0, axis) if axis else inputs


def steps_of(sequence: Any, length: int) -> list[Any]:
    steps = sequence._front.SliceChannel(sequence, length, 0, True)
    return [steps] if length == 1 else list(steps)


class RecurrentCell(Block):
    """`cell(inputs, states)` takes one step, and returns the output and the list of new states.

    A subclass defines `forward`, or `hybrid_forward` if it is a HybridRecurrentCell, and `state_info`.
    """

    def reset(self) -> None:
        """Forget what the cell remembers of the last sequence."""
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """A dict for each state, with its "shape"."""
        return [
            info
            for cell in self._children.values()
            if isinstance(cell, RecurrentCell)
            for info in cell.state_info(batch_size)
        ]

    def begin_state(self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any) -> list[Any]:
        """The states for a first step: zeros, or `func(shape=..., **kwargs)`."""
        return first_states(self.state_info(batch_size), func, kwargs)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Sequence[Any] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """The outputs of `length` steps, as a list or with `merge_outputs` as one array, and the last states.

        `inputs` is a list, or an array with time where `layout` has "T". With `valid_length`, each example's outputs
        are 0 beyond its length, and its states are those at its end.
        """
        axis = time_axis(layout)
        sequence = time_first(inputs, axis)
        if isinstance(sequence, NDArray) and len(sequence) != length:
            raise ArgumentError(f"length is {length}, but the inputs have {len(sequence)} steps")
        self.reset()
        if begin_state is None and isinstance(sequence, NDArray):
            options = {"ctx": sequence.context, "dtype": sequence.dtype}
            begin_state = self.begin_state(sequence.shape[1], sequence._front._zeros, **options)
        elif begin_state is None:
            begin_state = zero_states(self.state_info(), sequence._front.SequenceLast(sequence))
        outputs, states = self._unroll_by_time(sequence, length, list(begin_state), valid_length)
        if valid_length is not None:
            outputs = outputs._front.SequenceMask(outputs, valid_length, True)
        return time_first(outputs, axis) if merge_outputs else steps_of(outputs, length), states

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        """The outputs and the last states, for a sequence whose time runs along axis 0."""
        ops, results = sequence._front, []
        for inputs in steps_of(sequence, length):
            output, states = self(inputs, states)
            results.append([output, *([] if valid_length is None else states)])
        outputs, *histories = (ops.stack(*history) for history in zip(*results, strict=True))
        return outputs, [ops.SequenceLast(history, valid_length, True) for history in histories] or list(states)


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """A cell that `hybridize()` compiles."""
