"""Operators whose gradient is not the derivative of their result: those at which backward starts or stops."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, merge_shapes, same_shape
from mxsample.engine.kernels.language import Buffer, Index, Real
from mxsample.engine.params import BOOLEAN, REAL, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Example, Kernel, Values, get_op
from mxsample.engine.spec import Array, Shape, spec_of
from mxsample.ops.tensor.binary import combine
from mxsample.ops.tensor.declare import (
    Block,
    Lengths,
    as_call_of,
    assign,
    define,
    first_only,
    float_type,
    size_of,
    type_of_inputs,
    working_type,
)
from mxsample.ops.tensor.gathering import flat_positions
from mxsample.ops.tensor.positions import any_outside, position_at
from mxsample.ops.tensor.softmax_kernels import normalizing_at_one
from mxsample.ops.tensor.tiers import tiered

_SCORES, _LABELS = Values((4, 3), -2, 2), Values((4,), 0, 3, whole=True)
_GRAD_SCALE = Param("grad_scale", REAL, 1.0, "What the gradient is multiplied by.")
_NORMALIZATION = Param(
    "normalization",
    one_of("null", "batch", "valid"),
    "null",
    "What the gradient is divided by: nothing, the number of rows, or the number of elements that count.",
)


def _define_identity(name: str, doc: str, gradient: Any, **parts: Any) -> None:
    parts.setdefault("examples", (Example(_SCORES),))
    parts.update(gradient=gradient, is_loss=True, is_view=True, elementwise=True)
    define(name, doc, same_shape, lambda call: assign, **parts)


def _filled(like: Entry, value: float) -> Entry:
    return apply("_full", shape=like.shape, dtype=like.dtype, ctx=like.spec.ctx, value=value)


def _loss_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    x, params = node.inputs[0], node.params
    if params.normalization == "valid":
        valid = apply("_npi_sum", apply("_npi_greater_scalar", x, scalar=params.valid_thresh), dtype=FLOAT32)
        return [_filled(x, params.grad_scale) / combine("maximum", valid, 1)]
    rows = math.prod(x.shape[:-1]) if params.normalization == "batch" else 1
    return [_filled(x, params.grad_scale / max(rows, 1))]


_define_identity(
    "BlockGrad",
    "`data`, through which no gradient passes.",
    zero_gradient,
    aliases=("stop_gradient", "_npx_stop_gradient"),
)
_define_identity(
    "make_loss",
    "`data`, as a loss: its gradient is 1 whatever the head gradient.",
    lambda node, heads: [_filled(node.inputs[0], 1)],
)
_define_identity(
    "MakeLoss",
    "`data`, as a loss: its gradient is `grad_scale` whatever the head gradient.",
    _loss_gradient,
    params=(_GRAD_SCALE, Param("valid_thresh", REAL, 0.0, "What an element must exceed to count."), _NORMALIZATION),
    examples=(Example(_SCORES), Example(_SCORES, grad_scale=2.0, normalization="valid")),
)


def _labelled_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    (data, label), outputs = type_of_inputs(0, rule=float_type)(params, inputs, outputs)
    return [data, data if label is None else label], outputs


def _define_regression(name: str, function: str, doc: str, error: Any) -> None:
    def shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        data, label = merge_shapes(inputs[0], outputs[0]), inputs[1]
        if data is not None and label is None:
            label = data[:1] if data[1:] == (1,) else data
        elif data is not None and label is not None and len({size_of(data), size_of(label)} - {None}) > 1:
            raise ArgumentError(f"label has shape {label}, but data has shape {data}")
        return [data, label], [data]

    def compute(call: Call) -> Kernel:
        kernel = get_op(function).cpu(as_call_of(function, call))
        return lambda data, label, out: kernel(data, out)

    def gradient(node: Node, head: Entry) -> Entry:
        y = node.output
        return error(y - node.inputs[1].reshape(y.shape)) * (node.params.grad_scale / max(math.prod(y.shape[1:]), 1))

    define(
        f"{name}RegressionOutput",
        f"{doc}, as a loss against `label`.",
        shape,
        compute,
        infer_type=_labelled_type,
        inputs=("data", "label"),
        params=(_GRAD_SCALE,),
        gradient=first_only(gradient),
        is_loss=True,
        examples=(Example(_SCORES, Values((4, 3))),),
    )


_define_regression("Linear", "_copy", "`data`, with the gradient of half the squared error", lambda error: error)
_define_regression("Logistic", "sigmoid", "`sigmoid(data)`, with the gradient of the log loss", lambda error: error)
_define_regression(
    "MAE", "_copy", "`data`, with the gradient of the absolute error", lambda error: apply("sign", error)
)


def _classes(params: Params, shape: Lengths) -> tuple[Lengths, Any, Lengths]:
    """The axes before the classes, the number of classes, and the axes after them."""
    if not shape or (params.multi_output and len(shape) < 2):
        raise ArgumentError(f"data has shape {shape}, which has no axis of classes")
    if params.multi_output:
        return shape[:1], shape[1], shape[2:]
    return (shape[:-1], shape[-1], ()) if params.preserve_shape else (shape[:1], size_of(shape[1:]), ())


def _block(params: Params, shape: Shape) -> Block:
    before, classes, after = _classes(params, shape)
    return math.prod(before), classes, math.prod(after)


def _output_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data, label = merge_shapes(inputs[0], outputs[0]), inputs[1]
    if data is not None and label != data:
        before, _, after = _classes(params, data)
        if label is None:
            label = before + (after or (1,) * params.multi_output)
        elif len({size_of(label), size_of(before + after)} - {None}) > 1:
            raise ArgumentError(f"label has shape {label}, but data of shape {data} needs {before + after}")
    return [data, label], [data]


def _softmax_output(call: Call) -> Kernel:
    return normalizing_at_one(call, _block(call.params, call.output.shape))


def _cross_entropy_loop(
    first: Index, last: Index, count: Index, scale: Real, result: Buffer, label: Buffer, out: Buffer
) -> bool:
    if any_outside(label + first, last - first, count):
        return True
    for i in range(first * count, last * count):
        out[i] = result[i] * scale
    for row in range(first, last):
        place = row * count + position_at(label, row)
        out[place] = (result[place] - np.float32(1)) * scale
    return False


def _backward_softmax_output(call: Call) -> Kernel:
    xp, params, (result, label) = call.xp, call.params, call.inputs
    outer, classes, inner = block = _block(params, result.shape)
    working, alpha = working_type(result.dtype), params.smooth_alpha
    if label.shape == result.shape:  # The labels are probabilities.
        return lambda result, label, out: assign((result - label) * params.grad_scale, out)
    locate = flat_positions(call, block, "label", "raise")
    divisor = {"null": inner, "batch": outer * inner, "valid": outer * inner}[params.normalization]
    scale = working.type(params.grad_scale / max(divisor, 1))

    def plain(result: Array, label: Array, out: Array) -> None:
        errors, factor = result.astype(working), scale
        if params.use_ignore:
            counts = xp.trunc(label.astype(FLOAT64)) != int(params.ignore_label)
            label = xp.where(counts, label, label.dtype.type(0))
            if params.normalization == "valid":
                factor = (params.grad_scale / xp.maximum(counts.sum(), 1)).astype(working)
            factor = counts.reshape(outer, 1, inner) * factor
        places = locate(label)
        chosen = errors.ravel()[places] - (1 - alpha)
        if alpha:
            errors -= alpha / max(classes - 1, 1)
        errors.ravel()[places] = chosen
        xp.multiply(errors.reshape(block), factor, out.reshape(block))

    if params.use_ignore or alpha or inner != 1 or result.dtype != FLOAT32:
        return plain
    return tiered(call, plain, _cross_entropy_loop, classes, scale, checks=True, parts=outer)


def _output_gradient(node: Node, head: Entry) -> Entry:
    gradient = apply("_backward_SoftmaxOutput", node.output, node.inputs[1], **vars(node.params))
    return gradient * head if node.params.out_grad else gradient


_OUTPUT: dict[str, Any] = {
    "infer_type": _labelled_type,
    "params": (
        _GRAD_SCALE,
        Param("ignore_label", REAL.where(math.isfinite, "a finite number"), -1.0, "The label that `use_ignore` skips."),
        Param("multi_output", BOOLEAN, False, "Whether the classes are axis 1, with a label for each later position."),
        Param("use_ignore", BOOLEAN, False, "Whether `ignore_label` gives no gradient."),
        Param("preserve_shape", BOOLEAN, False, "Whether the classes are the last axis, or all but the first."),
        _NORMALIZATION,
        Param("out_grad", BOOLEAN, False, "Whether the gradient is multiplied by the head gradient."),
        Param("smooth_alpha", REAL, 0.0, "The share of a label's probability that goes to the other classes."),
    ),
    "examples": (
        Example(_SCORES, _LABELS, normalization="batch"),
        Example(
            Values((2, 3, 2)), Values((2, 2), 0, 3, whole=True), multi_output=True, use_ignore=True, ignore_label=1
        ),
    ),
}
define(
    "SoftmaxOutput",
    "`softmax(data)`, as a loss: its gradient is that of the cross entropy with `label`, classes or probabilities.",
    _output_shape,
    _softmax_output,
    inputs=("data", "label"),
    aliases=("Softmax",),
    gradient=first_only(_output_gradient),
    is_loss=True,
    **_OUTPUT,
)
define(
    "_backward_SoftmaxOutput",
    "The gradient of `SoftmaxOutput`, from its result and the labels.",
    _output_shape,
    _backward_softmax_output,
    inputs=("result", "label"),
    **_OUTPUT,
)


def _activation_block(params: Params, shape: Shape) -> Block:
    return _block(Params(multi_output=params.mode == "channel", preserve_shape=True), shape)


def _activation_gradient(node: Node, g: Entry) -> Entry:
    block = _activation_block(node.params, g.shape)
    return apply("_backward_softmax", g.reshape(block), node.output.reshape(block), axis=1)


define(
    "SoftmaxActivation",
    "`softmax` over the last axis ('instance'), or over axis 1 ('channel').",
    same_shape,
    lambda call: normalizing_at_one(call, _activation_block(call.params, call.output.shape)),
    infer_type=float_type,
    params=(Param("mode", one_of("instance", "channel"), "instance"),),
    gradient=first_only(_activation_gradient),
    examples=(Example(_SCORES), Example(Values((2, 3, 2)), mode="channel")),
)


def _cross_entropy_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    data = merge_shapes(inputs[0], (None, None)) or ()
    return [data, data[:1]], [(1,)]


def _cross_entropy(call: Call) -> Kernel:
    data, empty = call.inputs[0], call.backend.empty
    block, working = (data.shape[0], data.shape[1], 1), working_type(call.output.dtype)
    step = dataclasses.replace(call, outputs=(spec_of(data.shape, working, data.ctx),))
    normalize, locate = normalizing_at_one(step, block, log=True), flat_positions(call, block, "label", "raise")

    def kernel(data: Array, label: Array, out: Array) -> None:
        logarithms = empty(data.shape, working)
        normalize(data, logarithms)
        out[...] = -logarithms.take(locate(label)).sum(dtype=FLOAT64)

    return kernel


def _cross_entropy_gradient(node: Node, g: Entry) -> Entry:
    data, label = node.inputs
    return (apply("softmax", data) - apply("one_hot", label, depth=data.shape[1], dtype=g.dtype)) * g


define(
    "softmax_cross_entropy",
    "The sum over the rows of -log(softmax(data)) at each row's `label`.",
    _cross_entropy_shape,
    _cross_entropy,
    infer_type=_labelled_type,
    inputs=("data", "label"),
    gradient=first_only(_cross_entropy_gradient),
    examples=(Example(_SCORES, _LABELS),),
)
