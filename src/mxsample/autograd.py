"""Automatic differentiation of NDArray code: `record` a computation, then call `backward` or `grad`."""

from mxsample.engine.errors import ArgumentError, UnsupportedError
from mxsample.engine.graph import Entry, Node, post_order
from mxsample.ndarray.autograd import (
    backward,
    grad,
    is_recording,
    is_training,
    mark_variables,
    pause,
    predict_mode,
    record,
    set_recording,
    set_training,
    train_mode,
)
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.call import EagerCall
from mxsample.ndarray.function import Function
from mxsample.ndarray.pullback import recorded_params
from mxsample.ndarray.tape import CONSTANT, place_of
from mxsample.symbol.symbol import Symbol, symbol_from_tape

__all__ = [
    "Function",
    "backward",
    "get_symbol",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]


def get_symbol(x: ArrayBase) -> Symbol:
    """The recorded graph behind `x`. Its variables, var0, var1, ..., are the arrays that the recording began from."""
    if not isinstance(x, ArrayBase) or (head := place_of(x)) is None:
        raise ArgumentError("get_symbol: the array was not recorded from an array with attach_grad()")
    copies: dict[Node, Node] = {}
    constants: dict[int, Entry] = {}
    for node in sorted(post_order([head]), key=lambda node: node.order):
        if node.op is None:
            copies[node] = Node(None)
            continue
        if node.saved is None:
            raise ArgumentError("get_symbol: backward has freed this graph: call it first, or pass retain_graph=True")
        call, _, values, arrays, _ = node.saved
        if not isinstance(call, EagerCall):
            raise UnsupportedError(
                "get_symbol: an autograd.Function or a call of mx.jit has no operator to stand for it"
            )
        inputs = [
            constants.setdefault(id(array), Node(None).output)
            if entry is CONSTANT
            else Entry(copies[entry[0]], entry[1])
            for entry, array in zip(node.inputs, arrays, strict=False)
        ]
        copies[node] = Node(node.op, recorded_params(call, values), inputs)
    return symbol_from_tape([Entry(copies[head.node], head.slot)])
