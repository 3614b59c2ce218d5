"""Operators on a batch of sequences of different lengths, with time along one axis and the batch along another."""

from collections.abc import Callable
from typing import Any

from mxsample.engine.dtypes import INT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, merge_shapes
from mxsample.engine.kernels.validation import Domain, checker
from mxsample.engine.params import BOOLEAN, INTEGER, NUMBER, Param, Params
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, spec_of
from mxsample.ops.tensor.declare import (
    assign,
    copying,
    count_up,
    define,
    first_only,
    fitting,
    on_cpu,
    replaced,
    type_of_inputs,
)
from mxsample.ops.tensor.indexing import WHOLE, unindex
from mxsample.ops.tensor.positions import positions

_AXIS = Param("axis", INTEGER.where((0, 1).__contains__, "0 or 1"), 0, "The axis of time. The other is the batch's.")


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    (data, *lengths), outputs = type_of_inputs(0)(params, inputs, outputs)
    return [data, *(data if dtype is None else dtype for dtype in lengths)], outputs


def _define(name: str, doc: str, compute: Any, gradient: Any, *params: Param, drops_time: bool = False) -> None:
    def shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        data = inputs[0] if drops_time else merge_shapes(inputs[0], outputs[0])
        if data is None:
            return inputs, outputs
        if len(data) < 2:
            raise ArgumentError(f"data has shape {data}, but needs an axis of time and one of sequences")
        return [data, (data[1 - params.axis],)][: len(inputs)], [replaced(data, params.axis) if drops_time else data]

    data, lengths = Values((3, 3, 2)), Values((3,), 1, 4, whole=True)
    define(
        f"Sequence{name}",
        doc,
        shape,
        compute,
        infer_type=_type,
        inputs=("data", "sequence_length"),
        select_inputs=lambda params: ("data", "sequence_length")[: 1 + params.use_sequence_length],
        params=(
            Param("use_sequence_length", BOOLEAN, False, "Whether the lengths are given, or all full."),
            *params,
            _AXIS,
        ),
        aliases=(f"_npx_sequence_{name.lower()}",),
        gradient=first_only(gradient),
        examples=(Example(data), *(Example(data, lengths, use_sequence_length=True, axis=axis) for axis in (0, 1))),
    )


def _grid(call: Call) -> tuple[Array, Array]:
    """The numbers of the steps and of the sequences, which broadcast together to the first two axes."""
    axes = (call.xp.arange(call.inputs[0].shape[0])[:, None], call.xp.arange(call.inputs[0].shape[1])[None, :])
    return axes[call.params.axis], axes[1 - call.params.axis]


def _lengths(call: Call, shortest: int) -> Callable[[Array], Array]:
    spec, longest = call.inputs[1], call.inputs[0].shape[call.params.axis]
    convert = positions(call, "sequence_length", spec, longest + 1, "raise")
    if shortest and not on_cpu(call):
        counted = spec_of(spec.shape, INT64, spec.ctx)
        check = checker(call, "sequence_length", counted, Domain(1, longest, f"from 1 to {longest}"))

        def checked_on_device(lengths: Array) -> Array:
            check(counts := convert(lengths))
            return counts

        return checked_on_device

    def checked(lengths: Array) -> Array:
        counts = convert(lengths)
        if shortest and not counts.all():
            raise bad_element("sequence_length", spec.shape, int(counts.argmin()), 0, f"from 1 to {longest}")
        return counts

    return checked


def _in_order(call: Call, time: Any, batch: Any) -> tuple[Any, Any]:
    return (batch, time) if call.params.axis else (time, batch)


def _mask(call: Call) -> Kernel:
    if len(call.inputs) == 1:
        return assign
    (steps, sequences), value = _grid(call), fitting(call.params.value, call.output.dtype, "value")
    trailing = (1,) * (call.output.ndim - 2)

    def kernel(data: Array, lengths: Array, out: Array) -> None:
        inside = steps + 1 <= lengths.reshape(sequences.shape)
        out[...] = call.xp.where(inside.reshape(inside.shape + trailing), data, value)

    return kernel


def _last(call: Call) -> Kernel:
    if not call.inputs[0].shape[call.params.axis]:
        raise ArgumentError(f"data has shape {call.inputs[0].shape}, so its sequences have no last step")
    if len(call.inputs) == 1:
        return copying(_in_order(call, -1, slice(None)))
    counts, sequences = _lengths(call, 1), _grid(call)[1].ravel()
    return lambda data, lengths, out: assign(data[_in_order(call, counts(lengths) - 1, sequences)], out)


def _last_gradient(node: Node, g: Entry) -> Entry:
    (data, *lengths), axis = node.inputs, node.params.axis
    if not lengths:
        return unindex(g, (*[WHOLE] * axis, -1), data.shape)
    key = (lengths[0] - 1, count_up(g.shape[0], g))
    return unindex(g, ("array", "array"), data.shape, *(key[::-1] if axis else key))


def _reverse(call: Call) -> Kernel:
    if len(call.inputs) == 1:
        return copying(_in_order(call, slice(None, None, -1), slice(None)))
    counts, (steps, sequences) = _lengths(call, 0), _grid(call)

    def kernel(data: Array, lengths: Array, out: Array) -> None:
        ends = counts(lengths).reshape(sequences.shape)
        out[...] = data[_in_order(call, call.xp.where(steps < ends, ends - 1 - steps, steps), sequences)]

    return kernel


def _again(name: str) -> Callable[[Node, Entry], Entry]:
    return lambda node, g: apply(
        name, g, *node.inputs[1:], use_sequence_length=node.params.use_sequence_length, axis=node.params.axis
    )


_define(
    "Mask", "`data` with `value` after each sequence's end.", _mask, _again("SequenceMask"), Param("value", NUMBER, 0)
)
_define("Last", "The last step of each sequence.", _last, _last_gradient, drops_time=True)
_define("Reverse", "Each sequence backwards, with what follows its end in place.", _reverse, _again("SequenceReverse"))
