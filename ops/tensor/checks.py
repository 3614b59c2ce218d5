"""Operators that refuse bad values on the device, so that validation works in graphs and traced functions too."""

import math
from typing import Any

from mxsample.engine.dtypes import BOOL, FLOAT64, INT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import for_each
from mxsample.engine.kernels.validation import Domain, checker
from mxsample.engine.params import BOOLEAN, REAL, TEXT, Param
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import define


def _define(name: str, doc: str, check_of: Compute, params: tuple[Param, ...], example: Example) -> None:
    def compute(call: Call) -> Kernel:
        check = check_of(call) if call.inputs[0].size else len

        def kernel(data: Array, out: Array) -> None:
            check(data)
            out.fill(True)

        return kernel

    define(
        name,
        f"{doc} The result is a single True.",
        shape_from(lambda params, shape: ()),
        compute,
        infer_type=type_from(lambda params, dtype: BOOL),
        params=params,
        gradient=zero_gradient,
        is_check=True,
        examples=(example,),
    )


@device
def _is_true(index: Index, data: Buffer) -> tuple[bool, float]:
    return data[index] != 0, 0.0


def _all_true(call: Call) -> Kernel:
    data = call.inputs[0]
    return for_each(
        call, _is_true, data.size, 0.1, BufferOf(data.dtype), explain=lambda *_: ArgumentError(call.params.msg)
    )


def _all_within(call: Call) -> Kernel:
    params = call.params
    return checker(call, params.argument, call.inputs[0], Domain(params.low, params.high, params.text, params.whole))


@device
def _is_a_good_row(row: Index, data: Buffer, length: Index, least: Real) -> tuple[bool, float]:
    faults, possible = 0, 0
    for place in range(row * length, (row + 1) * length):
        faults += not ((data[place] >= least) & (data[place] < math.inf))
        possible += data[place] > least
    return (faults == 0) & (possible > 0), 0.0


def _all_rows_good(call: Call) -> Kernel:
    data, params = call.inputs[0], call.params
    length, least = data.shape[-1] if data.ndim else 1, -math.inf if params.is_logits else 0.0

    def explain(row: int, value: Any) -> ArgumentError:
        text = "finite or -inf, and not all -inf" if params.is_logits else "finite and 0 or more, and not all 0"
        return bad_element(params.argument, data.shape[:-1], row, "a bad row", text)

    signature = BufferOf(data.dtype), INT64, FLOAT64
    run = for_each(call, _is_a_good_row, data.size // length, 2 + length / 4, *signature, explain=explain)
    return lambda rows: run(rows, length, least)


_ARGUMENT = Param("argument", TEXT, "data", "What the refusal calls the array.")
_define(
    "_check_rows",
    "Refuse the first row of `data` that does not give a distribution over its classes.",
    _all_rows_good,
    (Param("is_logits", BOOLEAN, False, "Whether it holds logits, or else weights."), _ARGUMENT),
    Example(Values((2, 3))),
)
_define(
    "_npx_constraint_check",
    "Refuse `data` with the message `msg`, unless every element is true.",
    _all_true,
    (Param("msg", TEXT, "Constraint violated.", "The message of the refusal."),),
    Example(Values((2, 3), 1, 2, "int32"), msg="it is false"),
)
_define(
    "_check_range",
    "Refuse the first element of `data` that is not from `low` to `high`.",
    _all_within,
    (
        Param("low", REAL, -math.inf),
        Param("high", REAL, math.inf),
        Param("whole", BOOLEAN, False, "Whether fractions are refused too."),
        _ARGUMENT,
        Param("text", TEXT, "in range", 'What the refusal says after "must be".'),
    ),
    Example(Values((2, 3)), low=0, high=1),
)
