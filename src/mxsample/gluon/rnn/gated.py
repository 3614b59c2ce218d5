"""The plain, LSTM and GRU cells. The layers take the same steps."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from mxsample import ndarray as nd
from mxsample import symbol as sym
from mxsample.gluon.rnn.cell import HybridRecurrentCell
from mxsample.ndarray import NDArray
from mxsample.symbol.jit.function import jit

__all__ = ["GRUCell", "LSTMCell", "RNNCell"]


class Recurrence:
    """The arithmetic of a step, from the dense transforms of the input and of the first state to the new states."""

    name, num_gates, num_states = "rnn", 1, 1
    only_adds = True
    """Whether it uses just the sum of the two transforms, so that either may hold both biases."""

    def __init__(self, activation: Any = "tanh", recurrent_activation: Any = "sigmoid") -> None:
        self.activation, self.gate_activation = activation, recurrent_activation

    def _squashed(self, x: Any) -> Any:
        return _activated(self.activation, x)

    def _gate(self, x: Any) -> Any:
        return _activated(self.gate_activation, x)

    def _parts(self, x: Any) -> Any:
        return x._front.SliceChannel(x, self.num_gates, 1)

    def __call__(self, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        return [self._squashed(from_input + from_state)]

    def sweep(self, sequence: Any, states: Sequence[Any], weights: Sequence[Any], rows: int) -> tuple[Any, list[Any]]:
        """The outputs and the last states. The inputs' share of every step is one large product, before the loop."""
        dense, (i2h_weight, h2h_weight, i2h_bias, h2h_bias) = sequence._front.FullyConnected, weights
        if self.only_adds:
            i2h_bias, h2h_bias = i2h_bias + h2h_bias, None

        def step(from_input: Any, states: list[Any]) -> tuple[Any, list[Any]]:
            states = self(from_input, dense(states[0], h2h_weight, h2h_bias, rows, h2h_bias is None), states)
            return states[0], states

        return _loop(step, dense(sequence, i2h_weight, i2h_bias, rows, flatten=False), states)


def _loop(step: Callable[[Any, list[Any]], Any], sequence: Any, states: Sequence[Any]) -> tuple[Any, list[Any]]:
    """`foreach` along the first axis of an array or a symbol of either kind."""
    module: Any = nd if isinstance(sequence, NDArray) else sym
    is_numpy = sequence._has_scalars if isinstance(sequence, NDArray) else sequence._is_numpy
    return (module.npx if is_numpy else module.contrib).foreach(step, sequence, list(states))


def _activated(activation: Any, x: Any) -> Any:
    """`activation` is a block, or the name of an operator."""
    if callable(activation):
        return activation(x)
    return x._front.Activation(x, activation) if activation == "softrelu" else getattr(x._front, activation)(x)


class LongShortTerm(Recurrence):
    """Hochreiter and Schmidhuber (1997). The rows of a weight are the input, forget, candidate and output gates'."""

    name, num_gates, num_states = "lstm", 4, 2

    def __call__(self, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        admit, keep, candidate, emit = map(operator.add, self._parts(from_input), self._parts(from_state))
        memory = self._gate(keep) * states[1] + self._gate(admit) * self._squashed(candidate)
        return [self._gate(emit) * self._squashed(memory), memory]


class GatedUnit(Recurrence):
    """Cho and others (2014), with the reset after the product. The rows are the reset, update and candidate gates'."""

    name, num_gates, only_adds = "gru", 3, False

    def __call__(self, from_input: Any, from_state: Any, states: Any) -> list[Any]:
        new, old = self._parts(from_input), self._parts(from_state)
        reset, keep = self._gate(new[0] + old[0]), self._gate(new[1] + old[1])
        candidate = self._squashed(new[2] + reset * old[2])
        return [candidate + keep * (states[0] - candidate)]


WEIGHTS = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias")
"""A cell's parameters: from input to hidden, and from hidden to hidden."""


def add_weights(
    block: Any, prefix: str, rows: int, inputs: int, hidden: int, inits: Any, dtype: Any = "float32"
) -> None:
    for name, shape, init in zip(WEIGHTS, ((rows, inputs), (rows, hidden), (rows,), (rows,)), inits, strict=True):
        param = block.params.get(prefix + name, shape=shape, init=init, dtype=dtype, allow_deferred_init=True)
        setattr(block, prefix + name, param)


class _DenseCell(HybridRecurrentCell):
    _kind = Recurrence

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size, self._rows = hidden_size, self._kind.num_gates * hidden_size
        self._activation, self._recurrent_activation = activation, recurrent_activation  # Either may be a child.
        self._step = self._kind(activation, recurrent_activation)
        inits = i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer
        add_weights(self, "", self._rows, input_size, hidden_size, inits)

    def _alias(self) -> str:
        return self._kind.name

    def _described(self) -> str:
        return f"{self._reg_params['i2h_weight'].shape[1] or None} -> {self._rows}"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [{"shape": (batch_size, self._hidden_size), "__layout__": "NC"} for _ in range(self._kind.num_states)]

    def infer_shape(self, inputs: Any, *args: Any) -> None:
        self._reg_params["i2h_weight"].shape = self._rows, math.prod(inputs.shape[1:])

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any, i2h_weight: Any, h2h_weight: Any, i2h_bias: Any, h2h_bias: Any
    ) -> tuple[Any, list[Any]]:
        dense = inputs._front.FullyConnected
        from_input, from_state = (
            dense(inputs, i2h_weight, i2h_bias, self._rows),
            dense(states[0], h2h_weight, h2h_bias, self._rows),
        )
        states = self._step(from_input, from_state, states)
        return states[0], states

    def _unroll_by_time(
        self, sequence: Any, length: int, states: list[Any], valid_length: Any
    ) -> tuple[Any, list[Any]]:
        """One compiled loop, as in a layer, unless a subclass or a hook may do something else at each step."""
        is_plain = type(self).__module__ == __name__ and not (self._forward_hooks or self._forward_pre_hooks)
        is_array, params = isinstance(sequence, NDArray), [self._reg_params[name] for name in WEIGHTS]
        if not is_plain or valid_length is not None or (is_array and sequence.ndim != 3):
            return super()._unroll_by_time(sequence, length, states, valid_length)
        if not is_array:
            return self._step.sweep(sequence, states, [param.var() for param in params], self._rows)
        self._settle_parameters((sequence[0],))
        return _compiled_sweep(self._step, sequence, states, [param.data() for param in params], self._rows)


_compiled_sweep = jit(Recurrence.sweep)


class RNNCell(_DenseCell):
    """Elman's cell: the activation of a dense transform of the input and the state."""

    def __init__(self, hidden_size: int, activation: Any = "tanh", *args: Any, **kwargs: Any) -> None:
        super().__init__(hidden_size, *args, activation=activation, **kwargs)  # type: ignore[misc]


class LSTMCell(_DenseCell):
    """Long short-term memory. Its states are its last output and its memory."""

    _kind = LongShortTerm


class GRUCell(_DenseCell):
    """A gated recurrent unit."""

    _kind = GatedUnit
