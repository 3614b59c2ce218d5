"""RNN, LSTM and GRU: stacks of recurrences over a whole sequence. They are compiled, hybridized or not."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike

from mxsample.engine.errors import ArgumentError
from mxsample.gluon.hybrid import HybridBlock
from mxsample.gluon.rnn.cell import first_states, time_axis, time_first, zero_states
from mxsample.gluon.rnn.gated import WEIGHTS, GatedUnit, LongShortTerm, Recurrence, add_weights
from mxsample.named import check_choice
from mxsample.ndarray import NDArray
from mxsample.ndarray.trees import as_list

__all__ = ["GRU", "LSTM", "RNN"]


class _Layer(HybridBlock):
    """`layer(inputs)` gives the outputs, from states of zeros. `layer(inputs, states)` gives the last states too."""

    _step = Recurrence()
    _active = True

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        *,
        dtype: DTypeLike = "float32",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._hidden_size, self._num_layers, self._dropout = hidden_size, num_layers, dropout
        self._layout, self._time_axis, self._rows = layout, time_axis(layout), self._step.num_gates * hidden_size
        self._sides = "lr" if bidirectional else "l"
        """"l" reads from the left, and "r" from the right."""
        self._parts = [f"{side}{depth}_" for depth in range(num_layers) for side in self._sides]
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        for index, part in enumerate(self._parts):
            inputs = input_size if index < len(self._sides) else hidden_size * len(self._sides)
            add_weights(self, part, self._rows, inputs, hidden_size, inits, dtype)

    def _described(self) -> str:
        sizes = f"{self._reg_params['l0_i2h_weight'].shape[1] or None} -> {self._hidden_size}"
        return f"{sizes}, {self._layout}, num_layers={self._num_layers}" + ", bidirectional" * (self._sides == "lr")

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape, dtype = (len(self._parts), batch_size, self._hidden_size), self._reg_params["l0_i2h_weight"].dtype
        return [{"shape": shape, "__layout__": "LNC", "dtype": dtype} for _ in range(self._step.num_states)]

    def begin_state(self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any) -> list[Any]:
        """The states for a first call: zeros, or `func(shape=..., **kwargs)`."""
        return first_states(self.state_info(batch_size), func, kwargs)

    def infer_shape(self, inputs: Any, *args: Any) -> None:
        for side in self._sides:
            self._reg_params[f"{side}0_i2h_weight"].shape = self._rows, inputs.shape[-1]

    def hybrid_forward(self, F: Any, inputs: Any, states: Any = None, **weights: Any) -> Any:
        sequence = time_first(inputs, self._time_axis)
        given = None if states is None else as_list(states)
        self._check(sequence, given)
        sequence, lasts = self._recur(sequence, given, weights)
        outputs = time_first(sequence, self._time_axis)
        return outputs if given is None else (outputs, lasts)

    def _recur(self, sequence: Any, given: list[Any] | None, weights: dict[str, Any]) -> tuple[Any, list[Any]]:
        ops = sequence._front
        if given is None:
            firsts = [zero_states(self.state_info(), ops.SequenceLast(sequence))] * len(self._parts)
        else:
            firsts = [[ops.squeeze(ops.slice_axis(s, 0, i, i + 1), 0) for s in given] for i in range(len(self._parts))]
        lasts: list[Any] = []
        for depth in range(self._num_layers):
            if depth and self._dropout:
                sequence = ops.Dropout(sequence, self._dropout)
            outputs = []
            for side in self._sides:
                own = [weights[f"{side}{depth}_{name}"] for name in WEIGHTS]
                output, last = self._sweep(sequence, firsts[len(lasts)], own, backwards=side == "r")
                outputs.append(output)
                lasts.append(last)
            sequence = outputs[0] if len(outputs) == 1 else ops.Concat(*outputs, dim=2)
        return sequence, [ops.stack(*each) for each in zip(*lasts, strict=True)]

    def _check(self, sequence: Any, states: list[Any] | None) -> None:
        if not isinstance(sequence, NDArray):
            return
        if sequence.ndim != 3:
            raise ArgumentError(f"{type(self).__name__} takes the 3 axes {self._layout}, but got {sequence.ndim}")
        expected = [info["shape"] for info in self.state_info(sequence.shape[1])]
        if states is not None and (shapes := [state.shape for state in states]) != expected:
            raise ArgumentError(f"the states have shapes {shapes}, but these inputs need {expected}")

    def _sweep(self, sequence: Any, states: Sequence[Any], weights: Sequence[Any], backwards: bool) -> tuple[Any, Any]:
        ops = sequence._front
        outputs, states = self._step.sweep(
            ops.reverse(sequence, 0) if backwards else sequence, states, weights, self._rows
        )
        return ops.reverse(outputs, 0) if backwards else outputs, states

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Nothing to do."""

    # MXNet 1.x saves these parameters under the paths of a stack of cells, and 2.0 as one flat array.

    def _saved_path(self, name: str) -> str:
        part, _, weight = name.partition("_")
        return f"_unfused.{part[1:]}.{f'{part[0]}_cell.' * (self._sides == 'lr')}{weight}"

    def _own_by_path(self) -> dict[str, Any]:
        return {self._saved_path(name): param for name, param in self._reg_params.items()}

    def _translate_saved(self, path: str, arrays: dict[str, NDArray]) -> None:
        flat = arrays.pop(f"{path}rnn_param", None)
        if flat is not None:
            arrays |= {path + name: array for name, array in self._unpacked(flat, flat.size).items()}
        if path or flat is not None:
            for name in self._reg_params.keys() & {key.removeprefix(path) for key in arrays if key.startswith(path)}:
                arrays[path + self._saved_path(name)] = arrays.pop(path + name)

    def _packed_names(self) -> list[str]:
        """All the weights come first, and then all the biases."""
        return [part + name for kinds in (WEIGHTS[:2], WEIGHTS[2:]) for part in self._parts for name in kinds]

    def _unpacked(self, flat: Any, size: int) -> dict[str, Any]:
        shapes = {name: self._reg_params[name].shape for name in self._packed_names()}
        firsts = [f"{side}0_i2h_weight" for side in self._sides]
        others = sum(math.prod(shape) for name, shape in shapes.items() if name not in firsts)
        inputs, extra = divmod(size - others, self._rows * len(firsts))
        if inputs < 1 or extra:
            raise ArgumentError(f"the saved rnn_param has {size} elements, which do not fit {self}")
        ops, arrays, start = flat._front, {}, 0
        for name, shape in (shapes | dict.fromkeys(firsts, (self._rows, inputs))).items():
            arrays[name] = ops.Reshape(ops.slice_axis(flat, 0, start, start := start + math.prod(shape)), shape)
        return arrays


class RNN(_Layer):
    """Layers of Elman's recurrence, with the activation "relu" or "tanh"."""

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: str = "relu",
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        **kwargs: Any,
    ) -> None:
        check_choice("activation", activation, "relu", "tanh")
        super().__init__(hidden_size, num_layers, layout, dropout, bidirectional, **kwargs)
        self._step = Recurrence(activation)


class LSTM(_Layer):
    """Layers of long short-term memory. The states are the last outputs and the memories."""

    _step = LongShortTerm()


class GRU(_Layer):
    """Layers of gated recurrent units."""

    _step = GatedUnit()
