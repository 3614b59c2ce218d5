"""Operators that refuse bad values on the device, so that validation works in graphs and traced functions too."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT32, FLOAT64, INT32, INT64
from mxsample.engine.errors import ArgumentError, bad_element
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.inference import shape_from, type_from
from mxsample.engine.kernels.language import Buffer, BufferOf, Index, Real, device
from mxsample.engine.kernels.loops import Explain, for_each
from mxsample.engine.kernels.validation import Domain, checker, is_within, out_of_domain
from mxsample.engine.params import BOOLEAN, REAL, TEXT, Param
from mxsample.engine.prepare import Call
from mxsample.engine.regions.addressing import strided
from mxsample.engine.regions.terms import (
    Apply,
    ArrayOperand,
    Blocks,
    Checked,
    Constant,
    Fold,
    Folded,
    Formula,
    Routine,
    Term,
)
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import define


def _define(name: str, doc: str, check_of: Compute, params: tuple[Param, ...], example: Example, **parts: Any) -> None:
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
        **parts,
    )


def _formula(accepts: Callable[[Call, Term], Term], explain_of: Callable[[Call], Explain]) -> Formula:
    def formula(call: Call, data: ArrayOperand) -> list[Term] | None:
        value, explain = data.at(strided([data.spec.size], [1])).astype(FLOAT64), explain_of(call)
        is_fine = accepts(call, value)
        reason = Apply("0 if {0} else 1", [is_fine], INT64)
        checked = Checked([is_fine, reason, value], BOOL, lambda reason, index, value: explain(index, value))
        return [Folded([checked], INT32, Fold(1, "{0} & {1}", ""), Blocks(1, data.spec.size, 1))]

    return formula


def _false(call: Call) -> Explain:
    return lambda index, value: ArgumentError(call.params.msg)


@device
def _is_true(index: Index, data: Buffer) -> tuple[bool, float]:
    return data[index] != 0, 0.0


def _all_true(call: Call) -> Kernel:
    data = call.inputs[0]
    return for_each(call, _is_true, data.size, 0.1, BufferOf(data.dtype), explain=_false(call))


def _domain(call: Call) -> Domain:
    return Domain(call.params.low, call.params.high, call.params.text, call.params.whole)


def _out_of_range(call: Call) -> Explain:
    return out_of_domain(call.params.argument, call.inputs[0], _domain(call))


def _is_in_range(call: Call, value: Term) -> Term:
    low, high = (Constant(end, FLOAT64) for end in (call.params.low, call.params.high))
    return Apply(is_within, [value, low, high, Constant(int(call.params.whole), INT64)], BOOL)


@device
def _is_between(index: Index, data: Buffer, low: Real, high: Real) -> tuple[bool, Real]:
    return (data[index] >= low) & (data[index] <= high), data[index]


def _all_within(call: Call) -> Kernel:
    """The parameters of every distribution object pass here, so float32 is compared as it is, with rounded bounds."""
    data, domain = call.inputs[0], _domain(call)
    if data.dtype != FLOAT32 or domain.whole:
        return checker(call, call.params.argument, data, domain)
    with np.errstate(over="ignore"):
        low, high = np.array([domain.low, domain.high], FLOAT32)
    low = float(low if float(low) >= domain.low else np.nextafter(low, np.float32(math.inf)))
    high = float(high if float(high) <= domain.high else np.nextafter(high, np.float32(-math.inf)))
    run = for_each(call, _is_between, data.size, 0.15, BufferOf(FLOAT32), FLOAT32, FLOAT32, explain=_out_of_range(call))
    return lambda array: run(array, low, high)


@device
def _is_a_good_row(row: Index, data: Buffer, length: Index, least: Real) -> tuple[bool, float]:
    faults, possible = 0, 0
    for place in range(row * length, (row + 1) * length):
        faults += not ((data[place] >= least) & (data[place] < math.inf))
        possible += data[place] > least
    return (faults == 0) & (possible > 0), 0.0


def _has_a_bad_row(rows: Index, length: Index, least: Real, data: Buffer, out: Buffer) -> bool:
    out[0], faults = True, 0
    for row in range(rows):
        faults += not _is_a_good_row(row, data, length, least)[0]
    return faults > 0


def _rows_of(call: Call) -> tuple[int, int, float]:
    """Their number and length, and the value of a class that is never drawn."""
    shape = call.inputs[0].shape or (1,)
    return math.prod(shape[:-1]), shape[-1], -math.inf if call.params.is_logits else 0.0


def _all_rows_good(call: Call) -> Kernel:
    data, params, (count, length, least) = call.inputs[0], call.params, _rows_of(call)

    def explain(row: int, value: Any) -> ArgumentError:
        text = "finite or -inf, and not all -inf" if params.is_logits else "finite and 0 or more, and not all 0"
        return bad_element(params.argument, data.shape[:-1], row, "a bad row", text)

    signature = BufferOf(data.dtype), INT64, FLOAT64
    run = for_each(call, _is_a_good_row, count, 2 + length / 4, *signature, explain=explain)
    return lambda rows: run(rows, length, least)


_ARGUMENT = Param("argument", TEXT, "data", "What the refusal calls the array.")
_define(
    "_check_rows",
    "Refuse the first row of `data` that does not give a distribution over its classes.",
    _all_rows_good,
    (Param("is_logits", BOOLEAN, False, "Whether it holds logits, or else weights."), _ARGUMENT),
    Example(Values((2, 3))),
    routine=lambda call: Routine(_has_a_bad_row, _rows_of(call), FLOAT64, True) if call.inputs[0].size else None,
)
_define(
    "_npx_constraint_check",
    "Refuse `data` with the message `msg`, unless every element is true.",
    _all_true,
    (Param("msg", TEXT, "Constraint violated.", "The message of the refusal."),),
    Example(Values((2, 3), 1, 2, "int32"), msg="it is false"),
    formula=_formula(lambda call, value: Apply("{0} != 0", [value], BOOL), _false),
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
    formula=_formula(_is_in_range, _out_of_range),
)
