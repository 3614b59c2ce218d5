"""Recording: the tape is a graph whose nodes keep the arrays that their gradients may need."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.engine.graph import Entry, Node
from mxsample.engine.spec import Array
from mxsample.ndarray.base import ArrayBase, begin_write
from mxsample.ndarray.views import Stamp

GRADIENT_REQUESTS = ("write", "add", "null")

CONSTANT = Node(None).output
"""Stands for every input that is not on the tape."""

_new_entry = tuple.__new__


class Mark(NamedTuple):
    """A variable node's `saved`: where its gradient goes."""

    gradient: Any
    request: str


def mark(variable: ArrayBase, gradient: ArrayBase, request: str) -> None:
    """Make an array a variable of the tape, which cuts it off from how it was computed."""
    if not isinstance(variable, ArrayBase) or not isinstance(gradient, ArrayBase):
        raise ArgumentTypeError("mark_variables: variables and gradients must be NDArrays")
    if request not in GRADIENT_REQUESTS:
        raise ArgumentError(f"grad_req is {request!r}, but must be 'write', 'add' or 'null'")
    spec, other = variable._spec, gradient._spec
    if (spec.shape, spec.dtype, spec.ctx) != (other.shape, other.dtype, other.ctx):
        raise ArgumentError(f"the gradient is {other} on {other.ctx}, but its variable is {spec} on {spec.ctx}")
    begin_write(gradient)
    variable._entry = Node(None, specs=(spec,), needs_grad=request != "null", saved=Mark(gradient, request)).output


def gradient_of(array: ArrayBase) -> Any:
    """The gradient buffer of a marked variable, else None."""
    entry = array._entry
    return entry.node.saved.gradient if entry is not None and entry.node.op is None else None


def record(
    origin: Any,
    entries: Sequence[Entry | None],
    values: tuple[Any, ...],
    arrays: Sequence[Array],
    stamps: Sequence[Stamp],
    results: Sequence[ArrayBase],
) -> None:
    """Put a call on the tape, if one of its inputs' `entries` needs a gradient.

    `origin` is the EagerCall or the Function; `arrays` and `stamps` are those of the inputs and then of all outputs.
    """
    inputs = []
    wanted = 0
    bit = 1
    for entry in entries:
        if entry is not None and entry[0].needs_grad:
            wanted |= bit
            inputs.append(entry)
        else:
            inputs.append(CONSTANT)
        bit <<= 1
    if wanted:
        node = Node(origin.op, origin.params, inputs, origin.outputs, True, (origin, wanted, values, arrays, stamps))
        slot = 0
        for result in results:
            result._entry = _new_entry(Entry, (node, slot))
            slot += 1  # noqa: SIM113 (enumerate costs more)


def forget_result(result: ArrayBase) -> None:
    """Have the tape keep the first input, which has the same spec, in the place of this result of one output."""
    if result._entry is not None:
        origin, wanted, values, arrays, stamps = result._entry.node.saved
        result._entry.node.saved = origin, wanted, values, (*arrays[:-1], arrays[0]), stamps


def release(node: Node) -> None:
    """Drop what a node kept for backward. Its outputs are constants from then on."""
    node.saved = None
    node.inputs = ()
    node.needs_grad = False
