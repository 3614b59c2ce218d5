"""Operators that choose each element from among their operands: `where` and `clip`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.cpu.tiling import tiled
from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, INT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, Shapes, broadcast_shape, merge_shapes, promoted_type, same_shape
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import BOOLEAN, NUMBER, REQUIRED, Param, Params, Role
from mxsample.engine.prepare import Call, wrapped
from mxsample.engine.regions.kernels import generated_kernel
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, NumberOperand, Operand, Term, select
from mxsample.engine.registry import Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.binary import combine
from mxsample.ops.tensor.declare import (
    as_float,
    assign,
    define,
    fitting,
    on_cpu,
    type_of_inputs,
    with_stand_in,
    working_type,
)
from mxsample.ops.tensor.formulas import Generated, choose, fits_kernel, from_formula

_CONDITION, _DATA = Values((2, 3), 0, 2, whole=True), Values((2, 3))


def _by_rows(condition: Any, shape: Any) -> bool:
    return len(condition) == 1 and len(shape) > 1


def _where_shape(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
    condition, shape = inputs[0], merge_shapes(merge_shapes(inputs[1], inputs[2]), outputs[0])
    if condition is not None and shape is not None and _by_rows(condition, shape):
        return [shape[:1], shape, shape], [shape]
    if shape is not None or (condition is not None and len(condition) != 1):
        condition = shape = merge_shapes(condition, shape)
    return [condition, shape, shape], [shape]


def _selecting(call: Call, condition: Term, x: Operand, y: Operand) -> list[Term] | None:
    dtype = call.output.dtype
    if dtype == FLOAT16 and any(isinstance(each, NumberOperand) for each in (x, y)):
        dtype = FLOAT64  # A number is then rounded once.
    elif dtype.kind != "f" and not all(fits_kernel(each, dtype) for each in (x, y)):
        return None
    first, second = (operand.elements(working_type(dtype)) for operand in (x, y))
    return [select(condition, first, second)]


def _new_axes(call: Call) -> int:
    """How many axes the condition lacks, if it has one value for each row."""
    return (call.output.ndim - 1) * (call.op.name == "where" and _by_rows(call.inputs[0].shape, call.output.shape))


def _where_formula(call: Call, condition: ArrayOperand, x: ArrayOperand, y: ArrayOperand) -> list[Term] | None:
    return _selecting(call, condition.elements(shape=condition.spec.shape + (1,) * _new_axes(call)), x, y)


def _where_array_code(call: Call) -> Kernel:
    where, key = call.xp.where, (..., *[None] * _new_axes(call))
    return lambda condition, x, y, out: assign(where(condition[key], x, y), out)


def _where(call: Call) -> Kernel:
    kernel = generated_kernel(call, _where_formula, _where_array_code)
    return with_stand_in(kernel, _where_array_code(call)) if on_cpu(call) else kernel


def _where_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    (condition, x, y), (g,) = node.inputs, heads
    assert node.op is not None
    if node.op.name == "where" and _by_rows(condition.shape, g.shape):
        condition = condition.reshape(condition.shape + (1,) * (len(g.shape) - 1))
    return [
        None,
        apply("_npi_where_rscalar", condition, g, scalar=0) if x.needs_grad else None,
        apply("_npi_where_lscalar", condition, g, scalar=0) if y.needs_grad else None,
    ]


def _where_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    (condition, x, y), outputs = type_of_inputs(1, 2)(params, inputs, outputs)
    return [x if condition is None else condition, x, y], outputs


_WHERE: dict[str, Any] = {"infer_type": _where_type, "inputs": ("condition", "x", "y"), "gradient": _where_gradient}
_WHERE["formula"] = _where_formula
define(
    "where",
    "`x` where `condition` is not zero, and `y` elsewhere. `condition` has their shape, or one value for each row.",
    _where_shape,
    _where,
    rowwise=lambda call: call.output.ndim > 0,
    examples=(Example(_CONDITION, _DATA, _DATA),),
    **_WHERE,
)
define(
    "_npi_where",
    "`x` where `condition` is not zero, and `y` elsewhere, broadcast.",
    broadcast_shape,
    _where,
    elementwise=True,
    examples=(Example(_CONDITION, Values((3,)), Values((2, 1))),),
    **_WHERE,
)


def _number(name: str, default: Any = REQUIRED) -> Param:
    return Param(name, NUMBER, default, role=Role.VALUE)


def _with_numbers(dtype: Any, *numbers: float | None) -> Any:
    """The dtype in which an array meets these numbers."""
    if dtype is None or any(isinstance(number, float) for number in numbers):
        return dtype and as_float(dtype)
    return INT64 if dtype == BOOL else dtype


def _define_where_with_number(name: str, array: str) -> None:
    keeps = array == "x"

    def infer_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        return inputs, [_with_numbers(inputs[1], params.scalar)]

    def array_code(call: Call) -> Kernel:
        where, dtype = call.xp.where, call.output.dtype

        def kernel(condition: Array, data: Array, scalar: float, out: Array) -> None:
            number = fitting(scalar, dtype, "scalar")
            out[...] = where(condition, data, number) if keeps else where(condition, number, data)

        return kernel

    def formula(call: Call, condition: ArrayOperand, data: ArrayOperand, scalar: NumberOperand) -> list[Term] | None:
        return _selecting(call, condition.elements(), *((data, scalar) if keeps else (scalar, data)))

    define(
        name,
        f"`{array}` where `condition` is {'not ' * keeps}zero, and `scalar` elsewhere, broadcast.",
        broadcast_shape,
        Generated(formula, array_code),
        infer_type=infer_type,
        inputs=("condition", array),
        params=(_number("scalar"), Param("is_int", BOOLEAN, True, "Ignored: the type of `scalar` tells.")),
        gradient=lambda node, heads: [None, apply(name, node.inputs[0], heads[0], scalar=0)],
        elementwise=True,
        examples=(Example(_CONDITION, _DATA, scalar=2.0),),
    )


_define_where_with_number("_npi_where_rscalar", "x")
_define_where_with_number("_npi_where_lscalar", "y")
define(
    "_npi_where_scalar2",
    "The number `x` where `condition` is not zero, and the number `y` elsewhere.",
    same_shape,
    Generated(
        lambda call, condition, x, y: _selecting(call, condition.elements(), x, y),
        lambda call: lambda condition, x, y, out: assign(call.xp.where(condition, np.float32(x), np.float32(y)), out),
    ),
    infer_type=lambda params, inputs, outputs: (inputs, [FLOAT32]),
    inputs=("condition",),
    params=(_number("x"), _number("y")),
    gradient=zero_gradient,
    elementwise=True,
    examples=(Example(_CONDITION, x=1.5, y=-1.0),),
)


@device
def clipped(x: Real, low: Real, high: Real) -> Real:
    return choose(x > high, high, choose(x < low, low, x))


def _bounds(low: float | None, high: float | None) -> tuple[float, float]:
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if low != low or high != high:
        raise ArgumentError(f"a_min and a_max are {low} and {high}, but must not be NaN")
    return low, high


_clip_floats = from_formula(clipped)


def _clip_formula(call: Call, data: ArrayOperand, low: NumberOperand, high: NumberOperand) -> Sequence[Term] | None:
    if low.value != low.value or high.value != high.value:
        return None
    bounds = [NumberOperand(bound) for bound in _bounds(low.value, high.value)]
    if call.output.dtype.kind == "f":
        return _clip_floats.formula(call, data, *bounds)
    limits = [Constant(bound, call.output.dtype) for bound in _whole_bounds(call.output.dtype, low.value, high.value)]
    return [Apply("min(max({0}, {1}), {2})", [data.elements(), *limits], call.output.dtype)]


def _whole_bounds(dtype: DType, low: float | None, high: float | None) -> list[Any]:
    lowest, highest = (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return [dtype.type(min(max(bound, lowest), highest)) for bound in _bounds(low, high)]


def _with_bounds(kernel: Kernel) -> Kernel:
    return lambda data, low, high, out: kernel(data, *_bounds(low, high), out)


def _clip(call: Call) -> Kernel:
    xp, dtype = call.xp, call.output.dtype
    if dtype.kind == "f":
        return wrapped(_with_bounds, _clip_floats(call))

    def on_integers(data: Array, low: float, high: float, out: Array) -> None:
        low, high = _whole_bounds(dtype, low, high)
        xp.minimum(xp.maximum(data, low), high, out=out)

    return tiled(call, lambda tile: on_integers)


def _clip_gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
    return [apply("_npi_where_rscalar", combine("equal", node.inputs[0], node.output), heads[0], scalar=0)]


define(
    "clip",
    "`data` with what lies below `a_min` raised to it, and what lies above `a_max` lowered to it.",
    same_shape,
    _clip,
    infer_type=promoted_type,
    params=(_number("a_min", None), _number("a_max", None)),
    aliases=("_npi_clip",),
    gradient=_clip_gradient,
    formula=_clip_formula,
    elementwise=True,
    examples=(Example(_DATA, a_min=0.1, a_max=0.9), Example(_DATA, a_min=1.0, a_max=2.0), Example(_DATA, a_max=0.1)),
)
