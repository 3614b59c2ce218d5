"""Functions of one array, element by element, as a table."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT16
from mxsample.engine.errors import ArgumentTypeError
from mxsample.engine.gradient import zero_gradient
from mxsample.engine.graph import Entry, Node, apply
from mxsample.engine.inference import TypeRule, promoted_type, same_shape
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.params import BOOLEAN, INTEGER, REAL, Param
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, ArrayOperand, Constant, Term
from mxsample.engine.registry import Compute, Example, Kernel, Values
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import assign, define, fitting, float_type, in_working_type, result_type
from mxsample.ops.tensor.formulas import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Depending,
    Generated,
    as_result,
    by_precision,
    exp32,
    exp64,
    exp_of_negative,
    expm1_32,
    expm1_64,
    expm1_of_negative,
    from_formula,
    library_term,
    log1p_32,
    log1p_64,
    log32,
    log64,
    sign,
)

Derivative = Callable[[Entry, Entry, Entry], Entry]
"""The input's gradient, from the head gradient g, the input x and the result y."""


def define_unary(
    name: str,
    doc: str,
    compute: Compute,
    derivative: Derivative | None,
    infer_type: TypeRule = float_type,
    domain: tuple[float, float] = (0.2, 0.8),
    **parts: Any,
) -> None:
    """Register a function of one array. Without a derivative it is locally constant."""

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry]:
        assert derivative is not None
        return [derivative(heads[0], node.inputs[0], node.output)]

    parts.setdefault("examples", (Example(Values((2, 3), *domain)),))
    parts.setdefault("gradient", gradient if derivative else zero_gradient)
    define(name, doc, same_shape, compute, infer_type=infer_type, elementwise=True, **parts)


def _ufunc(name: str, source: Any = None, on_integers: str | None = None) -> Generated:
    """NumPy's function. `source` or `on_integers` is how a kernel writes it, if it can give the same bits."""

    def array_code(call: Call) -> Kernel:
        ufunc, dtype = getattr(call.xp, name), call.output.dtype
        if call.inputs[0].dtype == dtype:
            return ufunc
        return lambda data, out: ufunc(data, out=out, dtype=dtype, casting="unsafe")

    def formula(call: Call, data: ArrayOperand) -> list[Term] | None:
        x = data.elements(call.output.dtype)
        if x.dtype.kind != "f":
            return [Apply(on_integers, [x], x.dtype)] if on_integers and x.dtype.kind == "i" else None
        return [Apply(source, [x], x.dtype)] if source else library_term(call, name, [x])

    return Generated(formula, array_code, lambda call: call.output.dtype != FLOAT16)


def _scaled(factor: float) -> Depending:
    return by_precision(*(_times(real(factor)) for real in (np.float32, np.float64)))


def _times(factor: Any) -> Any:
    @device
    def times(x: Real) -> Real:
        return x * factor

    return times


def _rcbrt_formula(call: Call, data: ArrayOperand) -> list[Term] | None:
    root = library_term(call, "cbrt", [data.elements(call.output.dtype)])
    return root and [Apply(f"np.{root[0].dtype}(1) / {{0}}", root, root[0].dtype)]


def _rcbrt(call: Call) -> Kernel:
    cbrt, divide = call.xp.cbrt, call.xp.true_divide
    return in_working_type(call, lambda data, out: divide(1.0, cbrt(data, out), out))


_UNCHANGED = Generated(lambda call, data: [data.elements()], lambda call: assign, lambda call: True)


def _on_floats(on_floats: Generated) -> Depending:
    return Depending(lambda call: on_floats if call.output.dtype.kind == "f" else _UNCHANGED)


_TO_EVEN = _on_floats(_ufunc("rint", "np.rint({0})"))


def _not_for_bool(compute: Generated) -> Depending:
    def checked(call: Call) -> Generated:
        if call.output.dtype == BOOL:
            raise ArgumentTypeError("it is not defined for bool: cast to an integer dtype, or use logical_not")
        return compute

    return Depending(checked)


def _test(source: str, array_code: Compute) -> Generated:
    """A predicate, whose result has any dtype."""
    return Generated(
        lambda call, data: as_result(call, Apply(source, [data.elements()], BOOL).astype(call.output.dtype)),
        array_code,
        lambda call: True,
    )


@device
def _sigmoid32(x: Real) -> Real:
    tail = exp_of_negative(-abs(x))
    return (tail if x < ZERO else ONE) / (ONE + tail)


@device
def _sigmoid64(x: Real) -> Real:
    tail = exp64(-abs(x))
    return (tail if x < 0.0 else 1.0) / (1.0 + tail)


def _tanh(expm1: Any) -> Any:
    @device
    def tanh(x: Real) -> Real:
        excess = expm1(-TWO * abs(x))
        return np.copysign(excess / (TWO + excess), x)

    return tanh


def _relu_formula(call: Call, data: ArrayOperand) -> list[Term]:
    x = data.elements()
    return [x if x.dtype.kind in "bu" else Apply(f"np.{x.dtype}(0) if {{0}} <= 0 else {{0}}", [x], x.dtype)]


def _relu(call: Call) -> Kernel:
    maximum, zero = call.xp.maximum, call.output.dtype.type(0)
    return lambda data, out: maximum(data, zero, out=out)


@device
def _rsqrt(x: Real) -> Real:
    return ONE / np.sqrt(x)


@device
def _round(x: Real) -> Real:
    # Adding 0.5 first would round up the number just below 0.5. The comparison is false for infinities.
    whole = np.trunc(x)
    return whole + sign(x) if abs(x - whole) >= HALF else whole


@device
def _rint(x: Real) -> Real:
    below = np.floor(x)
    return below + ONE if x - below > HALF else below


@device
def _softsign(x: Real) -> Real:
    return x / (ONE + abs(x))


@device
def _tanh_backward(g: Real, y: Real) -> Real:
    return g * (ONE - y * y)


@device
def _sigmoid_backward(g: Real, y: Real) -> Real:
    return g * (y * (ONE - y))


@device
def _relu_backward(g: Real, y: Real) -> Real:
    return g * (ONE if y > ZERO else ZERO)


def _one_pass(name: str, formula: Any, by_result: Callable[[Entry], Entry] | None) -> Derivative:
    """Register `formula(g, y) = g * f(y)` as a backward operator, given the derivative of f."""

    def gradient(node: Node, heads: Sequence[Entry]) -> list[Entry | None]:
        g, y = node.inputs
        return [apply(op.name, heads[0], y), heads[0] * g * by_result(y) if by_result else None]

    op = define(
        f"_backward_{name}",
        f"The gradient of `{name}`, from the head gradient and the result.",
        same_shape,
        from_formula(formula),
        inputs=("head", "result"),
        gradient=gradient,
        elementwise=True,
        examples=(Example(Values((2, 3)), Values((2, 3))),),
    )
    return lambda g, x, y: apply(op.name, g, y)


def _square(x: Entry) -> Entry:
    return apply("square", x)


_FLOAT_UFUNCS: dict[str, tuple[str, Derivative]] = {
    "exp": ("e to the power of", lambda g, x, y: g * y),
    "expm1": ("exp(x) - 1, accurate near 0, for", lambda g, x, y: g * apply("exp", x)),
    "log": ("The natural logarithm of", lambda g, x, y: g / x),
    "log2": ("The base-2 logarithm of", lambda g, x, y: g / (x * math.log(2))),
    "log10": ("The base-10 logarithm of", lambda g, x, y: g / (x * math.log(10))),
    "log1p": ("log(1 + x), accurate near 0, for", lambda g, x, y: g / (x + 1)),
    "sqrt": ("The square root of", lambda g, x, y: g / (y + y)),
    "cbrt": ("The cube root of", lambda g, x, y: g / (_square(y) * 3)),
    "reciprocal": ("1 divided by", lambda g, x, y: -(g * _square(y))),
    "sin": ("The sine of", lambda g, x, y: g * apply("cos", x)),
    "cos": ("The cosine of", lambda g, x, y: -(g * apply("sin", x))),
    "tan": ("The tangent of", lambda g, x, y: g * (_square(y) + 1)),
    "arcsin": ("The inverse sine of", lambda g, x, y: g / apply("sqrt", 1 - _square(x))),
    "arccos": ("The inverse cosine of", lambda g, x, y: -g / apply("sqrt", 1 - _square(x))),
    "arctan": ("The inverse tangent of", lambda g, x, y: g / (_square(x) + 1)),
    "sinh": ("The hyperbolic sine of", lambda g, x, y: g * apply("cosh", x)),
    "cosh": ("The hyperbolic cosine of", lambda g, x, y: g * apply("sinh", x)),
    "tanh": ("The hyperbolic tangent of", _one_pass("tanh", _tanh_backward, lambda y: y * -2)),
    "arcsinh": ("The inverse hyperbolic sine of", lambda g, x, y: g / apply("cosh", y)),
    "arccosh": ("The inverse hyperbolic cosine of", lambda g, x, y: g / apply("sinh", y)),
    "arctanh": ("The inverse hyperbolic tangent of", lambda g, x, y: g / (1 - _square(x))),
    "degrees": ("The angle in degrees, from radians, of", lambda g, x, y: g * math.degrees(1)),
    "radians": ("The angle in radians, from degrees, of", lambda g, x, y: g * math.radians(1)),
}
_OWN_FORMULAS: dict[str, Compute] = {
    "exp": by_precision(exp32, exp64),
    "expm1": by_precision(expm1_32, expm1_64),
    "log": by_precision(log32, log64),
    "log1p": by_precision(log1p_32, log1p_64),
    "tanh": by_precision(_tanh(expm1_of_negative), _tanh(expm1_64)),
    "sqrt": _ufunc("sqrt", "np.sqrt({0})"),
    "reciprocal": _ufunc("reciprocal", "np.float32(1) / {0}"),
    "degrees": _scaled(math.degrees(1)),
    "radians": _scaled(math.radians(1)),
}
for _name, (_doc, _derivative) in _FLOAT_UFUNCS.items():
    _domain = (1.5, 3.0) if _name == "arccosh" else (0.2, 0.8)
    _compute = _OWN_FORMULAS.get(_name) or _ufunc(_name)
    define_unary(_name, f"{_doc} each element.", _compute, _derivative, domain=_domain, aliases=(f"_npi_{_name}",))

define_unary("rsqrt", "1 / sqrt(x) for each element.", from_formula(_rsqrt), lambda g, x, y: g * y / (x * -2))
define_unary(
    "rcbrt",
    "1 / cbrt(x) for each element.",
    Generated(_rcbrt_formula, _rcbrt, lambda call: True),
    lambda g, x, y: g * y / (x * -3),
)
define_unary(
    "sigmoid",
    "1 / (1 + exp(-x)) for each element.",
    by_precision(_sigmoid32, _sigmoid64),
    _one_pass("sigmoid", _sigmoid_backward, lambda y: 1 - y * 2),
    domain=(-2, 2),
    aliases=("_npx_sigmoid",),
)
define_unary(
    "softsign",
    "x / (1 + |x|) for each element.",
    from_formula(_softsign),
    lambda g, x, y: g / _square(apply("abs", x) + 1),
    aliases=("_npx_softsign",),
)

_KEEP_DTYPE: dict[str, tuple[str, Compute, Derivative | None, tuple[str, ...]]] = {
    "negative": (
        "The negative of",
        _not_for_bool(_ufunc("negative", "-{0}", "-{0}")),
        lambda g, x, y: -g,
        ("_npi_negative",),
    ),
    "abs": (
        "The magnitude of",
        _ufunc("absolute", "abs({0})", "abs({0})"),
        lambda g, x, y: g * apply("sign", x),
        ("_npi_absolute", "_npi_abs"),
    ),
    "square": (
        "The square of",
        _not_for_bool(_ufunc("square", "{0} * {0}", "np.uint64({0}) * np.uint64({0})")),
        lambda g, x, y: g * (x + x),
        ("_npi_square",),
    ),
    "relu": ("max(x, 0) for", Generated(_relu_formula, _relu), _one_pass("relu", _relu_backward, None), ("_npx_relu",)),
    "sign": (
        "-1, 0 or 1, by the sign of",
        _not_for_bool(_ufunc("sign", sign, "np.int64({0} > 0) - np.int64({0} < 0)")),
        None,
        ("_npi_sign",),
    ),
    "floor": ("The largest integer not above", _on_floats(_ufunc("floor", "np.floor({0})")), None, ("_npi_floor",)),
    "ceil": ("The smallest integer not below", _on_floats(_ufunc("ceil", "np.ceil({0})")), None, ("_npi_ceil",)),
    "trunc": ("The integer part of", _on_floats(_ufunc("trunc", "np.trunc({0})")), None, ("_npi_trunc",)),
    "fix": ("The integer part of", _on_floats(_ufunc("trunc", "np.trunc({0})")), None, ("_npi_fix",)),
    "round": ("The nearest integer, with halves going away from 0, to", _on_floats(from_formula(_round)), None, ()),
    "rint": ("The nearest integer, with halves going down, to", _on_floats(from_formula(_rint)), None, ()),
    "_npi_rint": (
        "The nearest integer, with halves going to even, to",
        _TO_EVEN,
        None,
        (),
    ),
    "logical_not": (
        "1 for a zero and 0 for anything else, for",
        _test("{0} == 0", lambda call: call.xp.logical_not),
        None,
        (),
    ),
}
for _name, (_doc, _compute, _rule, _aliases) in _KEEP_DTYPE.items():
    _examples = (Example(Values((2, 3), 0.1, 0.4)), Example(Values((4,), -1.9, -1.6)))
    define_unary(_name, f"{_doc} each element.", _compute, _rule, promoted_type, aliases=_aliases, examples=_examples)


for _name in ("round", "sign"):
    define_unary(
        f"_contrib_{_name}_ste",
        f"`{_name}`, with the gradient of the identity: the straight-through estimator.",
        _KEEP_DTYPE[_name][1],
        lambda g, x, y: g,
        promoted_type,
        examples=(Example(Values((2, 3), -3, 3, whole=True)),),  # Finite differences leave whole numbers alone.
    )


_TESTS = {"logical_not": "{0} == 0", "isnan": "{0} != {0}", "isinf": "abs(np.float64({0})) == np.inf"}
_TESTS |= {"isfinite": "{0} - {0} == 0", "isposinf": "{0} == np.inf", "isneginf": "{0} == -np.inf"}


def _predicate(name: str) -> Compute:
    source = _TESTS[name]
    if name in ("isposinf", "isneginf"):
        infinity = math.inf if name == "isposinf" else -math.inf
        return _test(source, lambda call: lambda data, out: call.xp.equal(data, infinity, out))
    return _test(source, lambda call: getattr(call.xp, name))


_PREDICATES = {"logical_not": "zero", "isnan": "NaN", "isinf": "infinite", "isfinite": "finite"}
for _name, _doc in (_PREDICATES | {"isposinf": "+inf", "isneginf": "-inf"}).items():
    _is_bool = result_type(lambda params, dtype: BOOL)
    define_unary(f"_npi_{_name}", f"Whether each element is {_doc}.", _predicate(_name), None, _is_bool)
for _name in ("isnan", "isinf", "isfinite"):
    _doc = f"1 where an element is {_PREDICATES[_name]}, and 0 elsewhere."
    define_unary(f"_contrib_{_name}", _doc, _predicate(_name), None, promoted_type)


def _invert(call: Call) -> Callable[[Array, Array], Any]:
    if call.output.dtype.kind == "f":
        raise ArgumentTypeError(f"it is not defined for {call.output.dtype}: cast to an integer dtype")
    return call.xp.invert


define_unary(
    "_npi_bitwise_not",
    "Each element with its bits inverted.",
    _invert,
    None,
    promoted_type,
    examples=(Example(Values((2, 3), -9, 9, "int32")),),
)


def _around(call: Call) -> Kernel:
    around, decimals = call.xp.around, call.params.decimals
    if call.output.dtype.kind != "f":
        return assign if decimals >= 0 else lambda data, out: assign(around(data, decimals), out)
    return in_working_type(call, lambda data, out: assign(around(data, decimals), out))


define_unary(
    "_npi_around",
    "Each element rounded to a number of decimals, with halves going to even.",
    Depending(lambda call: _around if call.params.decimals else _TO_EVEN),
    None,
    promoted_type,
    params=(Param("decimals", INTEGER.where(lambda decimals: abs(decimals) <= 308, "from -308 to 308"), 0),),
)


def _replacements(call: Call) -> list[Any]:
    params, dtype = call.params, call.output.dtype
    given, usual = (params.nan, params.posinf, params.neginf), (0, np.finfo(dtype).max, np.finfo(dtype).min)
    return [fitting(b if a is None else a, dtype, "") for a, b in zip(given, usual, strict=True)]


@device
def _replaced(x: Real, nan: Real, high: Real, low: Real) -> Real:
    return x if x - x == ZERO else high if x > ZERO else low if x < ZERO else nan


def _nan_to_num_formula(call: Call, data: ArrayOperand) -> list[Term]:
    x = data.elements()
    return [Apply(_replaced, [x, *(Constant(number, x.dtype) for number in _replacements(call))], x.dtype)]


def _nan_to_num(call: Call) -> Kernel:
    replaced, numbers = for_arrays(_replaced, call.xp), _replacements(call)
    return lambda x, out: assign(replaced(x, *numbers), out)


define_unary(
    "_npi_nan_to_num",
    "`data` with numbers in the place of NaN and of the infinities: by default 0 and the extremes of the dtype.",
    _on_floats(Generated(_nan_to_num_formula, _nan_to_num)),
    lambda g, x, y: apply("_npi_where_rscalar", apply("_npi_isfinite", x), g, scalar=0),
    promoted_type,
    params=(
        Param("copy", BOOLEAN, True, "Ignored."),
        *(Param(name, REAL, None) for name in ("nan", "posinf", "neginf")),
    ),
)
