"""Functions of two operands. Each row of the table gives an operator of equal shapes, a broadcasting one, and ones that
take a number on either side."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mxsample.engine.dtypes import BOOL, INT64, DType
from mxsample.engine.errors import ArgumentTypeError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import DTypes, TypeRule, broadcast_shape, promoted_type, same_shape
from mxsample.engine.params import BOOLEAN, NUMBER, Param, Params, Role
from mxsample.engine.registry import Example, Values
from mxsample.ops.tensor.binary_kernels import binary_compute
from mxsample.ops.tensor.declare import PAIR, as_float, define

Operand = Any
"""An entry or a number."""
Partial = Callable[[Entry, Operand, Operand, Entry], Entry]
"""The gradient of one operand, from the head gradient g, the operands a and b, and the result y."""


@dataclass(frozen=True)
class Binary:
    name: str
    doc: str
    """Says what the result is, with {a} and {b} for the operands."""
    ufunc: str
    partials: tuple[Partial, Partial] | None = None
    """None if the result is locally constant."""
    result: str = "promoted"
    """The result's dtype: "promoted", "float" (float32 for integers), or "truth" (1 or 0, in the operands' dtype)."""
    reflected: bool = False
    """Whether it needs a second operator for a number on the left."""
    numpy: str = ""
    """NumPy's name, if the operators serve for NumPy's function too."""


def combine(name: str, a: Operand, b: Operand) -> Entry:
    """The function of this name in the table, on two entries or an entry and a number."""
    if not isinstance(b, Entry):
        return apply(f"_{name}_scalar", a, scalar=b)
    if not isinstance(a, Entry):
        return apply(f"_r{name}_scalar", b, scalar=a)
    return apply(f"broadcast_{name}", a, b)


def _log(a: Operand) -> Operand:
    if isinstance(a, Entry):
        return apply("log", a)
    return math.log(a) if a > 0 else -math.inf if a == 0 else math.nan


def _power_by_base(g: Entry, a: Entry, b: Operand, y: Entry) -> Entry:
    if isinstance(b, Entry):
        # Where b is 0 the exponent stays 0, or else a = 0 would give 0 * inf.
        return g * b * a ** (b - combine("not_equal", b, 0))
    return g * b if b in (0, 1) else g * (a if b == 2 else a ** (b - 1)) * b


def _power_by_exponent(g: Entry, a: Operand, b: Entry, y: Entry) -> Entry:
    # 0 ** b is flat in b, so a base of 0 is replaced by 1, whose logarithm says so.
    return g * y * _log(a + combine("equal", a, 0) if isinstance(a, Entry) else a or 1)


def _winner(lhs_wins: str, rhs_wins: str) -> tuple[Partial, Partial]:
    return lambda g, a, b, y: g * combine(lhs_wins, a, b), lambda g, a, b, y: g * combine(rhs_wins, a, b)


def _share(a: Operand, b: Operand) -> Entry:
    """exp(a) / (exp(a) + exp(b)), which is a half if both are the same infinity."""
    gap = a - b
    return apply("sigmoid", apply("_npi_where_lscalar", apply("_npi_isnan", gap), gap, scalar=0))


def _through(g: Entry, a: Operand, b: Operand, y: Entry) -> Entry:
    return g


def _remainder_by_dividend(g: Entry, a: Entry, b: Operand, y: Entry) -> Entry:
    """Where the divisor is 0 the remainder depends on neither operand."""
    return apply("_npi_where_rscalar", b, g, scalar=0) if isinstance(b, Entry) else g if b else g * 0


def _remainder_by_divisor(g: Entry, a: Operand, b: Entry, y: Entry) -> Entry:
    # The quotient that left this remainder: floor(a / b) may be one more, as for 1 % 0.1.
    quotient = apply("rint", (a - y) / b) if y.dtype.kind == "f" else apply("_npi_floor_divide", a - y, b)
    return apply("_npi_where_rscalar", b, -g * quotient, scalar=0)


_REMAINDER = (_remainder_by_dividend, _remainder_by_divisor)
_SOURCE = (lambda g, a, b, y: g * combine("equal", y, a), lambda g, a, b, y: g * combine("not_equal", y, a))
_ARITHMETIC = (
    Binary("add", "{a} + {b}", "add", (_through, _through), numpy="add"),
    Binary("sub", "{a} - {b}", "subtract", (_through, lambda g, a, b, y: -g), reflected=True, numpy="subtract"),
    Binary("mul", "{a} * {b}", "multiply", (lambda g, a, b, y: g * b, lambda g, a, b, y: g * a), numpy="multiply"),
    Binary(
        "div",
        "{a} / {b}",
        "true_divide",
        (lambda g, a, b, y: g / b, lambda g, a, b, y: -(g / b * y)),
        "float",
        reflected=True,
        numpy="true_divide",
    ),
    Binary("power", "{a} ** {b}", "power", (_power_by_base, _power_by_exponent), reflected=True, numpy="power"),
    Binary("mod", "{a} % {b}, with the divisor's sign, or 0 for a divisor of 0", "mod", _REMAINDER, reflected=True),
    Binary("maximum", "The larger of {a} and {b}", "maximum", _winner("greater_equal", "lesser"), numpy="maximum"),
    Binary("minimum", "The smaller of {a} and {b}", "minimum", _winner("lesser_equal", "greater"), numpy="minimum"),
    Binary(
        "hypot",
        "The hypotenuse of sides {a} and {b}",
        "hypot",
        (lambda g, a, b, y: g * a / y, lambda g, a, b, y: g * b / y),
        "float",
        numpy="hypot",
    ),
)
_TRUTHS = {
    "equal": ("{a} == {b}", "equal"),
    "not_equal": ("{a} != {b}", "not_equal"),
    "greater": ("{a} > {b}", "greater"),
    "greater_equal": ("{a} >= {b}", "greater_equal"),
    "lesser": ("{a} < {b}", "less"),
    "lesser_equal": ("{a} <= {b}", "less_equal"),
    "logical_and": ("both {a} and {b} are non-zero", "logical_and"),
    "logical_or": ("{a} or {b} is non-zero", "logical_or"),
    "logical_xor": ("just one of {a} and {b} is non-zero", "logical_xor"),
}
_ONLY_IN_NUMPY = (
    *(Binary(ufunc, f"Whether {doc}", ufunc, result="bool") for doc, ufunc in _TRUTHS.values()),
    Binary("mod", "{a} % {b}, with the divisor's sign", "remainder", _REMAINDER, reflected=True),
    Binary("fmod", "The remainder of {a} / {b}, with the sign of {a}", "fmod", _REMAINDER, reflected=True),
    Binary("fmax", "The larger of {a} and {b}, ignoring a NaN", "fmax", _SOURCE),
    Binary("fmin", "The smaller of {a} and {b}, ignoring a NaN", "fmin", _SOURCE),
    Binary(
        "copysign",
        "{a} with the sign of {b}",
        "copysign",
        (lambda g, a, b, y: g * apply("sign", a) * apply("sign", y), lambda g, a, b, y: apply("zeros_like", g)),
        "float",
        reflected=True,
    ),
    Binary("floor_divide", "{a} // {b}", "floor_divide", reflected=True),
    Binary(
        "arctan2",
        "The angle of the point ({b}, {a})",
        "arctan2",
        (lambda g, a, b, y: g * b / (a * a + b * b), lambda g, a, b, y: -g * a / (a * a + b * b)),
        "float",
        reflected=True,
    ),
    Binary(
        "logaddexp",
        "log(exp({a}) + exp({b}))",
        "logaddexp",
        (lambda g, a, b, y: g * _share(a, b), lambda g, a, b, y: g * _share(b, a)),
        "float",
    ),
    *(
        Binary(f"bitwise_{word}", f"{{a}} {sign} {{b}}", f"bitwise_{word}", result="bits")
        for word, sign in (("and", "&"), ("or", "|"), ("xor", "^"))
    ),
)


def _result_dtype(row: Binary, dtype: DType, number: float | None) -> DType:
    if row.result in ("bool", "truth"):
        return BOOL if row.result == "bool" else dtype
    if row.result == "float" or isinstance(number, float):
        dtype = as_float(dtype)
    elif dtype == BOOL and number is not None:
        dtype = INT64
    if dtype.kind == "f" if row.result == "bits" else dtype == BOOL and row.ufunc == "subtract":
        raise ArgumentTypeError(f"it is not defined for {dtype} operands: cast them to an integer dtype")
    return dtype


def _type_rule(row: Binary) -> TypeRule:
    def rule(params: Params, inputs: DTypes, outputs: DTypes) -> tuple[DTypes, DTypes]:
        inputs, (dtype,) = promoted_type(params, inputs, [None] if row.result == "bool" else outputs)
        return inputs, [None if dtype is None else _result_dtype(row, dtype, getattr(params, "scalar", None))]

    return rule


def _gradient(row: Binary, reflected: bool, node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
    assert row.partials is not None
    if len(node.inputs) == 2:
        pairs = zip(node.inputs, row.partials, strict=True)
        a, b = node.inputs
        return [partial(heads[0], a, b, node.output) if entry.needs_grad else None for entry, partial in pairs]
    a, b = (node.params.scalar, node.inputs[0]) if reflected else (node.inputs[0], node.params.scalar)
    return [row.partials[reflected](heads[0], a, b, node.output)]


_SCALAR = (
    Param("scalar", NUMBER, 1, "The number.", Role.VALUE),
    Param("is_int", BOOLEAN, True, "Ignored: the type of `scalar` tells."),
)


def _define(row: Binary, form: str, name: str, *aliases: str) -> None:
    """Register one form of a row: "same", "broadcast", "scalar" or "reflected"."""
    reflected = form == "reflected"
    a, b = PAIR if form in ("same", "broadcast") else ("scalar", "data") if reflected else ("data", "scalar")
    doc = row.doc.format(a=f"`{a}`", b=f"`{b}`")
    if row.result == "bits":
        first, second = Values((2, 3), 0, 99, "int32"), Values((1, 3), 0, 99, "int32")
    else:
        first, second = Values((2, 3), 1.1, 1.4), Values((2, 3) if form == "same" else (1, 3), 0.75, 0.95)
    parts: dict[str, Any] = {
        "aliases": aliases,
        "infer_type": _type_rule(row),
        "gradient": functools.partial(_gradient, row, reflected) if row.partials else zero_gradient,
        "elementwise": True,
        "refuses_late": lambda call: row.ufunc == "power" and call.output.dtype.kind != "f",
    }
    if form in ("same", "broadcast"):
        rule, note = (same_shape, "for arrays of one shape") if form == "same" else (broadcast_shape, "broadcast")
        examples = (Example(first, second), Example(second, first))
        compute = binary_compute(row.ufunc, row.result in ("bool", "truth"), False)
        define(name, f"{doc}, {note}.", rule, compute, inputs=PAIR, examples=examples, **parts)
    else:
        compute = binary_compute(row.ufunc, row.result in ("bool", "truth"), reflected)
        example = Example(first, scalar=3 if row.result == "bits" else 1.5)
        define(name, f"{doc}.", same_shape, compute, params=_SCALAR, examples=(example,), **parts)


def _define_mxnet_forms(row: Binary) -> None:
    word = {"add": "plus", "sub": "minus"}.get(row.name, row.name)
    camel = word.title().replace("_", "")

    def numpy(pattern: str) -> list[str]:
        return [pattern.format(row.numpy)] if row.numpy else []

    same = [f"elemwise_{row.name}"] if row.name in ("add", "sub", "mul", "div") else []
    _define(row, "same", *dict.fromkeys([*same, f"_{row.name}", f"_{word}", f"_{word.title()}"]))
    _define(row, "broadcast", *dict.fromkeys([f"broadcast_{row.name}", f"broadcast_{word}", *numpy("_npi_{}")]))
    _define(row, "scalar", f"_{word}_scalar", f"_{camel}Scalar", *numpy("_npi_{}_scalar"))
    if row.reflected:
        _define(row, "reflected", f"_r{word}_scalar", f"_R{camel}Scalar", *numpy("_npi_r{}_scalar"))


for _row in _ARITHMETIC:
    _define_mxnet_forms(_row)
for _name, (_doc, _ufunc) in _TRUTHS.items():
    _define_mxnet_forms(Binary(_name, f"1 where {_doc} and 0 elsewhere", _ufunc, result="truth"))
for _row in _ONLY_IN_NUMPY:
    _define(_row, "broadcast", f"_npi_{_row.name}", *["logaddexp"] * (_row.name == "logaddexp"))
    _define(_row, "scalar", f"_npi_{_row.name}_scalar")
    if _row.reflected:
        _define(_row, "reflected", f"_npi_r{_row.name}_scalar")
