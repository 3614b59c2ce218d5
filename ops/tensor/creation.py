"""Operators that make an array from parameters or in the likeness of another, and those that copy one."""

import math
from typing import Any

import numpy as np

from mxsample.engine.cpu.copying import fill
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import (
    DTypes,
    Shapes,
    declared_type,
    normalize_axis,
    promoted_type,
    same_shape,
    shape_from,
    type_from,
)
from mxsample.engine.params import (
    BOOLEAN,
    CONTEXT,
    COUNT,
    DTYPE,
    INTEGER,
    NUMBER,
    OPTIONAL_INTEGER_TUPLE,
    Param,
    Params,
    Role,
)
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, Term
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import PAIR, assign, define, fitting, working_type
from mxsample.ops.tensor.formulas import Generated, as_result

_PLACE = (
    Param("ctx", CONTEXT, None, "The device of the result."),
    Param("dtype", DTYPE, None, "The dtype of the result: float32 by default."),
)
_PARTIAL_SHAPE = OPTIONAL_INTEGER_TUPLE.where(
    lambda shape: all(length is None or length >= 0 for length in shape), "a shape: ints that are 0 or more"
)
_SHAPE = Param("shape", _PARTIAL_SHAPE, None, "The shape of the result. A graph infers what is None.")
_ANY = (Example(Values((2, 3))),)
_REPEAT = Param("repeat", COUNT.where(bool, "1 or more"), 1, "How many times each value occurs.")
_FINITE = NUMBER.where(math.isfinite, "a finite number")


def _likeness_type(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
    return (promoted_type if params.dtype is None else declared_type)(params, inputs, outputs)


def _source(name: str, doc: str, shape: Any, compute: Compute, **parts: Any) -> None:
    rule = shape_from(shape)
    define(name, doc, rule, compute, inputs=(), infer_type=declared_type, gradient=zero_gradient, **parts)


def _constant(call: Call, value: float) -> list[Term]:
    return [Constant(fitting(value, call.output.dtype, "the value"), working_type(call.output.dtype))]


def _filled(value: int) -> Compute:
    def kernel(*arrays: Array) -> None:
        fill(arrays[-1], value)

    kernel.at_size = lambda size: kernel  # type: ignore[attr-defined]
    return lambda call: kernel


for _name, _value in (("zeros", 0), ("ones", 1)):
    _source(
        f"_{_name}",
        f"An array of {_name}.",
        lambda params: params.shape,
        _filled(_value),
        params=(_SHAPE, *_PLACE),
        aliases=(f"_npi_{_name}",),
        formula=lambda call, value=_value: _constant(call, value),
        examples=(Example(shape=(2, 3)), Example(shape=4, dtype="int32")),
    )
    define(
        f"{_name}_like",
        f"An array of {_name} with the shape of `data`, and by default its dtype.",
        same_shape,
        _filled(_value),
        infer_type=_likeness_type,
        params=(_PLACE[0], Param("dtype", DTYPE, None, "By default, that of `data`.")),
        aliases=(f"_np_{_name}_like",),
        formula=lambda call, data, value=_value: _constant(call, value),
        gradient=zero_gradient,
        elementwise=True,
        examples=_ANY,
    )


def _full(call: Call) -> Kernel:
    dtype = call.output.dtype
    return lambda *arguments: arguments[-1].fill(fitting(arguments[-2], dtype, "the value"))


_source(
    "_full",
    "An array with `value` in every element.",
    lambda params: params.shape,
    _full,
    params=(_SHAPE, *_PLACE, Param("value", NUMBER, doc="The value of each element.", role=Role.VALUE)),
    aliases=("_npi_full",),
    formula=lambda call, number: _constant(call, number.value),
    examples=(Example(shape=(2, 3), value=1.5),),
)


define(
    "_npi_full_like",
    "An array with the shape of `a`, and `fill_value` in every element.",
    same_shape,
    _full,
    infer_type=type_from(lambda params, dtype: params.dtype or dtype),
    inputs=("a",),
    formula=lambda call, data, number: _constant(call, number.value),
    params=(Param("fill_value", NUMBER, role=Role.VALUE), _PLACE[0], Param("dtype", DTYPE, None, "By default, `a`'s.")),
    gradient=zero_gradient,
    examples=(Example(Values((2, 3)), fill_value=1.5),),
)


def _range_of(params: Params) -> tuple[Any, int]:
    """The first value of an arange and the number of distinct values."""
    start, stop = (0, params.start) if params.stop is None else (params.start, params.stop)
    if all(isinstance(number, int) for number in (start, stop, params.step)):
        return start, max(0, -((start - stop) // params.step))
    return start, math.ceil(min(max(0, (stop - start) / params.step), 2.0**63))


def _arange_shape(params: Params) -> tuple[int | None]:
    return (None if params.infer_range and params.stop is None else _range_of(params)[1] * params.repeat,)


def _arange(call: Call) -> Kernel:
    params, xp, size = call.params, call.xp, call.output.size
    start = params.start if getattr(params, "infer_range", True) else _range_of(params)[0]
    count = -(-size // params.repeat)
    whole = all(isinstance(number, int) and abs(number) < 2**63 for number in (start, params.step))

    def kernel(*arrays: Array) -> None:
        values = xp.arange(count, dtype=INT64 if whole else FLOAT64)
        if (start, params.step) != (0, 1):
            values *= params.step if whole else float(params.step)
            values += start if whole else float(start)
        arrays[-1].reshape(size)[...] = values if params.repeat == 1 else values.repeat(min(params.repeat, size))[:size]

    return kernel


_source(
    "_arange",
    "Values from `start` up to, but not including, `stop`, at intervals of `step`.",
    _arange_shape,
    _arange,
    params=(
        Param("start", _FINITE, doc="The first value; without `stop`, the end of a range that starts at 0."),
        Param("stop", _FINITE, None, "The end of the range."),
        Param("step", _FINITE.where(bool, "a finite number other than 0"), 1, "The interval between values."),
        _REPEAT,
        Param("infer_range", BOOLEAN, False, "Whether a graph infers `stop` from the shape that it needs."),
        *_PLACE,
    ),
    aliases=("_npi_arange",),
    examples=(Example(start=5), Example(start=2, stop=-1, step=-0.5, repeat=2), Example(start=3, dtype="int32")),
)


define(
    "_contrib_arange_like",
    "Values from `start` at intervals of `step`, in the shape of `data` or with the length of one of its axes.",
    shape_from(
        lambda params, shape: shape if params.axis is None else (shape[normalize_axis(params.axis, len(shape))],)
    ),
    _arange,
    params=(Param("start", _FINITE, 0), Param("step", _FINITE, 1), _REPEAT, _PLACE[0], Param("axis", INTEGER, None)),
    aliases=("_npx_arange_like",),
    gradient=zero_gradient,
    examples=(Example(Values((2, 3)), step=0.5, repeat=4), Example(Values((2, 3)), axis=-1)),
)


def _linspace(call: Call) -> Kernel:
    params, xp = call.params, call.xp
    return lambda out: assign(xp.linspace(params.start, params.stop, params.num, endpoint=params.endpoint), out)


_source(
    "_linspace",
    "`num` evenly spaced values from `start` to `stop`.",
    lambda params: (params.num,),
    _linspace,
    params=(
        Param("start", _FINITE, doc="The first value."),
        Param("stop", _FINITE, doc="The end of the range."),
        Param("num", COUNT, doc="The number of values."),
        Param("endpoint", BOOLEAN, True, "Whether `stop` is the last value."),
        *_PLACE,
    ),
    aliases=("_npi_linspace",),
    examples=(Example(start=1, stop=2, num=5), Example(start=0, stop=-3, num=4, endpoint=False)),
)


def _eye(call: Call) -> Kernel:
    (rows, columns), k = call.output.shape, call.params.k
    row, column = max(-k, 0), max(k, 0)
    first, count = row * columns + column, max(0, min(rows - row, columns - column))
    diagonal = slice(first, first + count * (columns + 1), columns + 1)

    def kernel(out: Array) -> None:
        out.fill(0)
        out.reshape(rows * columns)[diagonal] = 1

    return kernel


_source(
    "_eye",
    "A matrix with ones on a diagonal and zeros elsewhere.",
    lambda params: (params.N, params.M or params.N),
    _eye,
    params=(
        Param("N", COUNT, doc="The number of rows."),
        Param("M", COUNT, 0, "The number of columns, or 0 for as many as rows."),
        Param("k", INTEGER, 0, "The diagonal: 0 is the main one, and positive ones lie above it."),
        *_PLACE,
    ),
    examples=(Example(N=3), Example(N=2, M=4, k=1), Example(N=4, M=3, k=-2)),
)

_source(
    "_npi_eye",
    "NumPy's `eye`.",
    lambda params: (params.N, params.N if params.M is None else params.M),
    _eye,
    params=(Param("N", COUNT), Param("M", COUNT, None), Param("k", INTEGER, 0), *_PLACE),
    examples=(Example(N=2, M=4, k=1),),
)


def _cast_formula(call: Call, data: ArrayOperand) -> list[Term] | None:
    source, target = data.spec.dtype, call.output.dtype
    if source.kind != "f" or target.kind in "fb":
        return as_result(call, data.elements()) if source.kind == "f" or target != FLOAT16 else None
    if target not in (INT32, INT64):
        return None
    lowest = np.iinfo(target).min  # A number that does not fit has no defined conversion. This is that of x86.
    return [
        Apply(
            f"{{0}} if abs({{0}}) < {-float(lowest)} else np.{data.elements().dtype}({float(lowest)})",
            [data.elements()],
            target,
        )
    ]


# NumPy converts float16 one element at a time.
_cast = Generated(
    _cast_formula, lambda call: assign, lambda call: {call.inputs[0].dtype, call.output.dtype} != {FLOAT16, FLOAT32}
)


define(
    "_copy",
    "A copy of `data`.",
    same_shape,
    lambda call: assign,
    aliases=("identity", "_copyto", "_np_copy", "_npi_copy", "_npi_copyto"),
    is_view=True,
    gradient=lambda node, heads: heads,
    elementwise=True,
    examples=_ANY,
)
define(
    "_identity_with_attr_like_rhs",
    "A copy of `lhs`. `rhs` has its shape, so that a graph infers either from the other.",
    same_shape,
    lambda call: lambda lhs, rhs, out: assign(lhs, out),
    inputs=PAIR,
    gradient=lambda node, heads: [heads[0], None],
    examples=(Example(Values((2, 3)), Values((2, 3))),),
)
define(
    "Cast",
    "`data` converted to `dtype`. Conversion to an integer rounds towards zero.",
    same_shape,
    _cast,
    infer_type=declared_type,
    params=(Param("dtype", DTYPE, doc="The dtype of the result."),),
    aliases=("cast", "_npi_cast", "_npx_cast"),
    gradient=lambda node, heads: heads,
    elementwise=True,
    examples=(Example(Values((2, 3)), dtype="float64"), Example(Values((4,), 0, 9, "int32"), dtype="float16")),
)


def _describe(name: str, doc: str, length: Any, facts: Any) -> None:
    def rule(params: Params, inputs: Shapes, outputs: Shapes) -> tuple[Shapes, Shapes]:
        return inputs, [None if inputs[0] is None else (length(inputs[0]),)]

    def compute(call: Call) -> Kernel:
        result = call.backend.from_host(np.array(facts(call.inputs[0].shape), INT64))
        return lambda data, out: assign(result, out)

    define(
        name,
        doc,
        rule,
        compute,
        infer_type=lambda params, inputs, outputs: (inputs, [INT64]),
        aliases=(f"_npx_{name}",),
        gradient=zero_gradient,
        examples=_ANY,
    )


_describe("shape_array", "The shape of `data`, as an int64 array.", len, list)
_describe("size_array", "The number of elements of `data`, as an int64 array.", lambda shape: 1, math.prod)
