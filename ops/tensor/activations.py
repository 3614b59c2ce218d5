"""Activation functions, and other functions of one array that have parameters."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.errors import ArgumentError
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import Shapes, merge_shapes, same_shape
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.broadcasting import broadcasts_to
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import REAL, Param, Params, one_of
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, ArrayOperand, Operand, Term
from mxsample.engine.registry import Compute, Example, Kernel, Values, get_op
from mxsample.engine.spec import Shape
from mxsample.ops.tensor.binary import combine
from mxsample.ops.tensor.declare import assign, define, first_only, float_type, real, working_type
from mxsample.ops.tensor.formulas import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Depending,
    Generated,
    as_result,
    by_precision,
    choose,
    exp64,
    exp_of_negative,
    expm1_64,
    expm1_of_negative,
    from_formula,
    log1p_64,
    unfused_polynomial,
)
from mxsample.ops.tensor.special import gelu32, gelu64
from mxsample.ops.tensor.unary import Derivative, define_unary

_SIGNED = (Values((2, 3), 0.1, 0.9), Values((2, 3), -1.9, -1.1))


# A Chebyshev fit of 2 atanh(s) / s, in s**2, for s from 0 to 1/3.
_atanh_series = unfused_polynomial(*map(np.float32, (2.0, 0.666663159, 0.400248537, 0.279614188, 0.281746573)))


@device
def _softrelu32(x: Real) -> Real:
    tail = exp_of_negative(-abs(x))
    s = tail / (TWO + tail)
    return choose(x < ZERO, ZERO, x) + s * _atanh_series(s * s)


@device
def _softrelu64(x: Real) -> Real:
    return choose(x < 0.0, 0.0, x) + log1p_64(exp64(-abs(x)))


@device
def _log_sigmoid(x: Real) -> Real:
    return -_softrelu64(-x)


@device
def _mish(x: Real) -> Real:
    excess = expm1_64(-2.0 * _softrelu64(x))
    return x * -excess / (2.0 + excess)


def _mish_derivative(g: Entry, x: Entry, y: Entry) -> Entry:
    gate = apply("tanh", apply("_softrelu", x))
    return g * (gate + x * apply("sigmoid", x) * (1 - gate * gate))


_SMOOTH: dict[str, tuple[str, Compute, Derivative]] = {
    "_softrelu": (
        "log(1 + exp(x))",
        by_precision(_softrelu32, _softrelu64),
        lambda g, x, y: g * apply("sigmoid", x),
    ),
    "log_sigmoid": ("log(sigmoid(x))", from_formula(_log_sigmoid, FLOAT64), lambda g, x, y: g * apply("sigmoid", -x)),
    "mish": ("x tanh(log(1 + exp(x)))", from_formula(_mish, FLOAT64), _mish_derivative),
}
for _name, (_doc, _compute, _derivative) in _SMOOTH.items():
    define_unary(_name, f"{_doc} for each element.", _compute, _derivative, domain=(-2, 2))

_ACTIVATIONS = {name: get_op(name) for name in ("relu", "sigmoid", "softsign", "tanh", "log_sigmoid", "mish")}
_ACTIVATIONS["softrelu"] = get_op("_softrelu")


def _gradient_of(name: str, node: Node, heads: Sequence[Entry]) -> Any:
    gradient = get_op(name).gradient
    assert gradient is not None
    return gradient(node, heads)


define(
    "Activation",
    "An activation function, applied to each element.",
    same_shape,
    Depending(lambda call: _ACTIVATIONS[call.params.act_type].cpu),
    infer_type=lambda params, inputs, outputs: _ACTIVATIONS[params.act_type].infer_type(params, inputs, outputs),
    params=(Param("act_type", one_of(*_ACTIVATIONS), doc="The function."),),
    aliases=("_npx_activation",),
    gradient=lambda node, heads: _gradient_of(_ACTIVATIONS[node.params.act_type].name, node, heads),
    elementwise=True,
    examples=tuple(Example(_SIGNED[index % 2], act_type=name) for index, name in enumerate(_ACTIVATIONS)),
)


@device
def _hard_sigmoid(x: Real, alpha: Real, beta: Real) -> Real:
    line = alpha * x + beta
    return choose(line < ZERO, ZERO, choose(line > ONE, ONE, line))


define(
    "hard_sigmoid",
    "alpha * x + beta, clipped to between 0 and 1.",
    same_shape,
    from_formula(_hard_sigmoid),
    infer_type=float_type,
    params=(real("alpha", 0.2, "The slope."), real("beta", 0.5, "The value at 0.")),
    gradient=lambda node, heads: [
        heads[0] * combine("greater", node.output, 0) * combine("lesser", node.output, 1) * node.params.alpha
    ],
    elementwise=True,
    examples=(Example(_SIGNED[0]), Example(_SIGNED[1], alpha=1.0)),
)


@device
def _smooth_l1(x: Real, sigma: Real) -> Real:
    square = sigma * sigma
    return choose(abs(x) * square > ONE, abs(x) - HALF / square, HALF * square * x * x)


define(
    "smooth_l1",
    "(s x)**2 / 2 where |x| < 1 / s**2, and |x| - 0.5 / s**2 elsewhere.",
    same_shape,
    from_formula(_smooth_l1),
    infer_type=float_type,
    params=(real("scalar", 1.0, "s."),),
    aliases=("_npx_smooth_l1",),
    gradient=lambda node, heads: [heads[0] * apply("clip", node.inputs[0] * node.params.scalar**2, a_min=-1, a_max=1)],
    elementwise=True,
    examples=(Example(_SIGNED[0]), Example(_SIGNED[1], scalar=2.0)),
)

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _leaky_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    shape = merge_shapes(inputs[0], outputs[0])
    slopes = [shape[1:2] or shape if gamma is None and shape is not None else gamma for gamma in inputs[1:]]
    return [shape, *slopes], [shape]


def _slopes_shape(gamma: Shape, data: Shape) -> Shape:
    """A vector of slopes has one for each channel."""
    shape = (1, *gamma, *[1] * (len(data) - 2)) if len(gamma) == 1 and len(data) > 1 else gamma
    if len(shape) != len(data) or not broadcasts_to(shape, data):
        raise ArgumentError(f"gamma has shape {gamma}, which does not broadcast along the channels of {data}")
    return shape


def _slope(params: Params) -> float:
    return (params.lower_bound + params.upper_bound) / 2 if params.act_type == "rrelu" else params.slope


@device
def _leaky_relu(x: Real, slope: Real) -> Real:
    return choose(x > ZERO, x, x * slope)


@device
def _elu32(x: Real, slope: Real) -> Real:
    return choose(x > ZERO, x, slope * expm1_of_negative(-abs(x)))


@device
def _elu64(x: Real, slope: Real) -> Real:
    return choose(x > 0.0, x, slope * expm1_64(-abs(x)))


def _selu(elu: Any, real: Any) -> Any:
    alpha, scale = real(_SELU_ALPHA), real(_SELU_SCALE)

    @device
    def selu(x: Real) -> Real:
        return elu(x, alpha) * scale

    return selu


def _ignoring_slope(function: Any) -> Any:
    @device
    def activation(x: Real, slope: Real) -> Real:
        return function(x)

    return activation


@functools.lru_cache(maxsize=64)
def _with_slope(fixed: float) -> Depending:
    def leaky(real: Any) -> Any:
        slope = real(fixed)

        @device
        def activation(x: Real) -> Real:
            return _leaky_relu(x, slope)

        return _ignoring_slope(activation)

    return by_precision(leaky(np.float32), leaky(np.float64))


def _prelu_formula(call: Call, data: ArrayOperand, gamma: ArrayOperand, slope: Operand) -> list[Term]:
    x, shape = data.elements(call.output.dtype), _slopes_shape(gamma.spec.shape, call.output.shape)
    return as_result(call, Apply(_leaky_relu, [x, gamma.elements(x.dtype, shape)], x.dtype))


def _prelu(call: Call) -> Kernel:
    shape, leaky = _slopes_shape(call.inputs[1].shape, call.output.shape), for_arrays(_leaky_relu, call.xp)
    dtype = working_type(call.output.dtype)
    return lambda x, gamma, slope, out: assign(leaky(x.astype(dtype), gamma.astype(dtype).reshape(shape)), out)


_LEAKY: dict[str, Compute] = {
    "leaky": from_formula(_leaky_relu),
    "elu": by_precision(_elu32, _elu64),
    "selu": by_precision(_ignoring_slope(_selu(_elu32, np.float32)), _ignoring_slope(_selu(_elu64, np.float64))),
    "gelu": by_precision(_ignoring_slope(gelu32), _ignoring_slope(gelu64)),
    "prelu": Generated(_prelu_formula, _prelu),
}


def _leaky(call: Call) -> Compute:
    if call.params.act_type != "rrelu":
        return _LEAKY[call.params.act_type]
    if call.params.is_train:
        raise ArgumentError("rrelu's random slopes are not supported in training: draw them and use act_type='prelu'")
    return _with_slope(_slope(call.params))


@device
def _leaky_backward(g: Real, x: Real, slope: Real) -> Real:
    return choose(x > ZERO, g, g * slope)


define(
    "_backward_leaky_relu",
    "`head` where `data` is above 0, and `slope` times that elsewhere.",
    same_shape,
    from_formula(_leaky_backward),
    inputs=("head", "data"),
    params=(real("slope"),),
    gradient=first_only(lambda node, h: apply("_backward_leaky_relu", h, node.inputs[1], slope=node.params.slope)),
    elementwise=True,
    examples=(Example(*_SIGNED, slope=0.25),),
)


def _leaky_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    g, x, kind = heads[0], node.inputs[0], node.params.act_type
    if kind == "gelu":
        return _gradient_of("_gelu", node, heads)
    if kind in ("leaky", "rrelu"):
        return [apply("_backward_leaky_relu", g, x, slope=_slope(node.params))]
    positive = combine("greater", x, 0)
    if kind == "prelu":
        gamma = node.inputs[1].reshape(_slopes_shape(node.inputs[1].shape, x.shape))
        by_gamma = apply("_sum_to", g * combine("minimum", x, 0), shape=gamma.shape)
        return [apply("_npi_where", positive, g, g * gamma), by_gamma]
    if kind == "selu":
        return [g * apply("_npi_where_lscalar", positive, node.output + _SELU_SCALE * _SELU_ALPHA, scalar=_SELU_SCALE)]
    return [apply("_npi_where", positive, g, g * (node.output + node.params.slope))]


define(
    "LeakyReLU",
    "x where x > 0, and elsewhere slope * x ('leaky'), gamma * x ('prelu') or slope * (exp(x) - 1) ('elu'); or the "
    "'selu' or 'gelu' of x. 'rrelu' has the mean of its bounds as its slope, and only predicts.",
    _leaky_shape,
    Depending(_leaky),
    infer_type=float_type,
    inputs=("data", "gamma"),
    select_inputs=lambda params: ("data", "gamma") if params.act_type == "prelu" else ("data",),
    params=(
        Param("act_type", one_of("elu", "gelu", "leaky", "prelu", "rrelu", "selu"), "leaky", "The function."),
        real("slope", 0.25, "The factor below 0, for 'leaky' and 'elu'."),
        Param("lower_bound", REAL, 0.125),
        Param("upper_bound", REAL, 0.334),
    ),
    aliases=("_npx_leaky_relu",),
    gradient=_leaky_gradient,
    uses_train_mode=True,
    rowwise=lambda call: len(call.inputs) == 1 and call.output.ndim > 0,
    examples=(
        *(Example(data, act_type=kind) for kind in ("leaky", "elu", "selu", "gelu") for data in _SIGNED),
        Example(_SIGNED[1], Values((3,)), act_type="prelu"),
    ),
)
