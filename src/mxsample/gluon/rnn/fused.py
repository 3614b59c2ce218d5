"""Reading MXNet's operator `RNN` in a saved graph, as the loops that our layers are made of."""

from collections.abc import Mapping, Sequence
from typing import Any

from mxsample import symbol as sym
from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.graph import Entry
from mxsample.engine.params import BOOLEAN, COUNT, REAL, Param, one_of
from mxsample.gluon.rnn.layers import GRU, LSTM, RNN
from mxsample.symbol import Symbol
from mxsample.symbol.graph_json import EXPANSIONS
from mxsample.symbol.inference import declared_shape

_PARAMS = (
    Param("mode", one_of("lstm", "gru", "rnn_relu", "rnn_tanh")),
    Param("state_size", COUNT.where(bool, "1 or more")),
    Param("num_layers", COUNT.where(lambda count: 1 <= count <= 100, "from 1 to 100")),
    Param("bidirectional", BOOLEAN, False),
    Param("p", REAL, 0.0),
    Param("state_outputs", BOOLEAN, False),
)
_ABSENT = ("projection_size", "lstm_state_clip_min", "lstm_state_clip_max", "use_sequence_length")


def _weights(layer: Any, packed: Entry) -> dict[str, Symbol]:
    """MXNet 1.x joins the layer's parameters in the graph, and 2.0 has one flat parameter."""
    node, names = packed.node, layer._packed_names()
    if node.op is None and (shape := declared_shape(node, zero_is_unknown=True)) and shape[0]:
        return layer._unpacked(Symbol([packed]), shape[0])
    if node.op and len(node.inputs) == len(names) and all(len(part.node.inputs) == 1 for part in node.inputs):
        return {name: Symbol(part.node.inputs) for name, part in zip(names, node.inputs, strict=True)}
    raise UnsupportedError("RNN is read only as Gluon's layers export it, and these parameters come in another way")


def _rnn(attributes: Mapping[str, str], inputs: Sequence[Entry]) -> Sequence[Entry]:
    mode, size, depth, both, dropout, with_states = (p.parse(attributes.get(p.name, p.default)) for p in _PARAMS)
    if used := [name for name in _ABSENT if attributes.get(name, "None") not in ("None", "False", "0")]:
        raise UnsupportedError(f"RNN's {used[0]} is not supported")
    if len(inputs) != 3 + (mode == "lstm"):
        raise ArgumentError(f"RNN in mode {mode!r} takes {3 + (mode == 'lstm')} inputs, but has {len(inputs)}")
    options: dict[str, Any] = {"activation": mode[4:]} if mode.startswith("rnn") else {}
    layer = {"lstm": LSTM, "gru": GRU}.get(mode, RNN)(
        size, depth, dropout=dropout, bidirectional=both, prefix="", **options
    )
    # The zeros that MXNet starts from have an unknown number of examples, or that of the first call.
    are_zeros = all(node.op and node.op.name in ("_zeros", "_npi_zeros") for node, _ in inputs[2:])
    states = None if are_zeros else [Symbol([entry]) for entry in inputs[2:]]
    outputs, states = layer._recur(Symbol(inputs[:1]), states, _weights(layer, inputs[1]))
    return sym.Group([outputs, *states] if with_states else [outputs])._entries


EXPANSIONS["RNN"] = _rnn
EXPANSIONS["_rnn_param_concat"] = lambda _, inputs: sym.Concat(*(Symbol([entry]) for entry in inputs), dim=0)._entries
