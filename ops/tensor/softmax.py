"""Softmax and its relatives."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from mxsample.engine.dtypes import BOOL, FLOATS, INT32
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, merge_shapes, normalize_axis, same_shape
from mxsample.engine.params import BOOLEAN, INTEGER, REAL, Param, Params, Role, dtype_among
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array, Spec, spec_of
from mxsample.ops.tensor import softmax_kernels
from mxsample.ops.tensor.broadcasting import check_broadcasts
from mxsample.ops.tensor.declare import (
    Block,
    around,
    borrowed_kernel,
    define,
    float_type,
    on_cpu,
    real,
    replaced,
    type_of_inputs,
)
from mxsample.ops.tensor.gpu import softmax as gpu

_AXIS = Param("axis", INTEGER, -1, "The axis along which the probabilities sum to 1.")
_POSITIVE = REAL.where(lambda number: 0 < number < math.inf, "a finite number above 0")
_TEMPERATURE = Param("temperature", _POSITIVE, 1.0, "What the scores are divided by.", Role.VALUE)
_SCORES = Values((2, 3, 4), -2, 2)


def _axis(call: Call) -> int:
    return normalize_axis(call.params.axis, call.output.ndim)


def _block(call: Call) -> Block:
    return around(call.output.shape, _axis(call))


def _has_rows(call: Call) -> bool:
    return _axis(call) > 0 and all(spec.ndim and spec.shape[0] == call.output.shape[0] for spec in call.inputs)


def _shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = merge_shapes(inputs[0], outputs[0])
    if shape is None:
        return inputs, outputs
    lengths = replaced(shape, normalize_axis(params.axis, len(shape))) or (1,)
    return [shape, lengths][: len(inputs)], [shape]


def _type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    lengths = [INT32 if dtype is None else dtype for dtype in inputs[1:]]
    if params.dtype is not None:
        return [inputs[0], *lengths], [params.dtype]
    data, outputs = float_type(params, inputs[:1], outputs)
    return [*data, *lengths], outputs


def _masking(call: Call, mask: Spec, log: bool, sign: int) -> Kernel:
    """`kernel(data, mask, temperature, out)`: what the mask leaves out has probability 0, even a whole row."""
    if not on_cpu(call):
        return gpu.masked_normalizer(call, _axis(call), log, softmax_kernels.precision_of(call), by_length=False)
    data, result = call.inputs[0], spec_of(call.output.shape, softmax_kernels.precision_of(call), call.output.ctx)
    exclude, clear = (
        borrowed_kernel("_npi_where_rscalar", call, (mask, source), target, scalar=0.0)
        for source, target in ((result, result), (call.output, call.output))
    )
    step = dataclasses.replace(call, inputs=(result,))
    normalize, empty = softmax_kernels.normalizing(step, _block(call), log, sign), call.backend.empty

    def kernel(scores: Array, mask: Array, temperature: float, out: Array) -> None:
        scores, kept = scores.astype(result.dtype, copy=False), empty(data.shape, result.dtype)
        exclude(mask, scores, -sign * math.inf, kept)
        normalize(kept, temperature, out)
        clear(mask, out, -math.inf if log else 0.0, out)

    return kernel


def _compute(call: Call, log: bool, sign: int) -> Kernel:
    axis, shape = _axis(call), call.output.shape
    if len(call.inputs) == 1:
        return softmax_kernels.normalizing(call, _block(call), log, sign)
    if not on_cpu(call):
        return gpu.masked_normalizer(call, axis, log, softmax_kernels.precision_of(call), by_length=True)
    mask = spec_of(shape, BOOL, call.output.ctx)
    masked, kept = _masking(call, mask, log, sign), replaced(shape, axis, 1)
    places = call.xp.arange(shape[axis]).reshape(replaced((1,) * len(shape), axis, shape[axis]))
    return lambda data, length, temperature, out: masked(data, places < length.reshape(kept), temperature, out)


def _backward(g: Entry, y: Entry, axis: int, log: bool, scale: float) -> Entry:
    return apply("_backward_log_softmax" if log else "_backward_softmax", g, y, axis=axis, scale=scale)


def _define(name: str, doc: str, log: bool = False, sign: int = 1) -> None:
    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        by_data = _backward(heads[0], node.output, node.params.axis, log, sign / node.params.temperature)
        return [by_data, None][: len(node.inputs)]

    takes_length = name == "softmax"
    with_length = Example(_SCORES, Values((2, 4), 1, 4, "int32"), axis=1, use_length=True)
    define(
        name,
        doc,
        _shape,
        lambda call: _compute(call, log, sign),
        infer_type=_type,
        inputs=("data", "length") if takes_length else ("data",),
        select_inputs=(lambda params: ("data", "length")[: 1 + params.use_length]) if takes_length else None,
        params=(
            _AXIS,
            _TEMPERATURE,
            Param("dtype", dtype_among(*FLOATS), None, "The dtype of the result."),
            Param(
                "use_length",
                BOOLEAN if takes_length else BOOLEAN.where(False.__eq__, "False: only softmax takes lengths"),
                False,
                "Whether `length` says how many scores of each row count.",
            ),
        ),
        aliases=(f"_npx_{name}",),
        gradient=gradient,
        rowwise=_has_rows,
        examples=(Example(_SCORES), Example(_SCORES, axis=1, temperature=0.5), *[with_length] * takes_length),
    )


_define("softmax", "Probabilities in proportion to exp(data / temperature).")
_define("softmin", "Probabilities in proportion to exp(-data / temperature).", sign=-1)
_define("log_softmax", "The logarithm of `softmax`, without its underflow.", log=True)


def _total(x: Entry, axis: int) -> Entry:
    return apply("_npi_sum", x, axis=axis, keepdims=True)


def _second_order(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (g, y), (h,), axis, scale = node.inputs, heads, node.params.axis, node.params.scale
    by_y = h * (g - _total(g * y, axis)) - g * _total(h * y, axis)
    return [_backward(h, y, axis, False, scale), by_y * scale]


def _log_second_order(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    (g, y), (h,), axis, scale = node.inputs, heads, node.params.axis, node.params.scale
    weighted = h * apply("exp", y)
    return [(h - _total(weighted, axis)) * scale, weighted * _total(g, axis) * -scale]


def _define_backward(name: str, log: bool, gradient: Any, result: Values) -> None:
    define(
        f"_backward_{name}",
        f"The gradient of `{name}`, from the head gradient and the result, times `scale`.",
        same_shape,
        lambda call: softmax_kernels.backward(call, _block(call), log),
        infer_type=float_type,
        inputs=("head", "result"),
        params=(_AXIS, real("scale", 1.0)),
        gradient=gradient,
        rowwise=_has_rows,
        examples=(Example(_SCORES, result), Example(_SCORES, result, axis=1, scale=2.0)),
    )


_define_backward("softmax", False, _second_order, Values((2, 3, 4)))
_define_backward("log_softmax", True, _log_second_order, Values((2, 3, 4), -2, -0.5))


def _masked_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape, mask = merge_shapes(inputs[0], outputs[0]), inputs[1]
    if shape is not None and mask is not None:
        check_broadcasts(mask, shape)
    return [shape, mask], [shape]


def _define_masked(name: str, log: bool) -> None:
    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        g = apply("_npi_where_rscalar", node.inputs[1], heads[0], scalar=0)
        return [_backward(g, node.output, node.params.axis, log, 1 / node.params.temperature), None]

    define(
        f"masked_{name}",
        f"`{name}` over the scores at which `mask` is true. The others have probability 0.",
        _masked_shape,
        lambda call: _masking(call, call.inputs[1], log, 1),
        infer_type=type_of_inputs(0, rule=float_type),
        inputs=("data", "mask"),
        params=(_AXIS, _TEMPERATURE, Param("normalize", BOOLEAN, True, "Ignored: the scores are always shifted.")),
        aliases=(f"_npx_masked_{name}",),
        gradient=gradient,
        rowwise=lambda call: _has_rows(call) and call.inputs[1].ndim == call.output.ndim,
        examples=(Example(_SCORES, Values((2, 1, 4), int(log), 2, "int32"), temperature=2.0),),
    )


_define_masked("softmax", False)
_define_masked("log_softmax", True)
