"""The compute functions of the operators of two operands: NumPy's ufunc, and the formula that gives the same bits."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.dtypes import BOOL, FLOAT16, FLOAT64, INT64, UINT64, DType
from mxsample.engine.errors import ArgumentError
from mxsample.engine.kernels.codegen import generate_device_function, indented
from mxsample.engine.kernels.language import Real, device, fma
from mxsample.engine.prepare import Call
from mxsample.engine.regions.terms import Apply, ArrayOperand, NumberOperand, Operand, Term, Tiled
from mxsample.engine.registry import Compute, Kernel
from mxsample.engine.spec import Array
from mxsample.ops.tensor.declare import on_cpu, with_stand_in, working_type
from mxsample.ops.tensor.formulas import (
    ONE,
    Generated,
    as_result,
    by_precision,
    exp32,
    exp64,
    fits_kernel,
    from_formula,
    larger,
    library_term,
    log1p_32,
    log1p_64,
    smaller,
)

_NAN = np.float32(math.nan)
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*"}
_ARITHMETIC: dict[str, Any] = {name: f"{{0}} {sign} {{1}}" for name, sign in (_SIGNS | {"true_divide": "/"}).items()}
_EXTREMES = {"maximum": larger, "minimum": smaller}
_COMPARISONS = {
    "equal": "==",
    "not_equal": "!=",
    "greater": ">",
    "greater_equal": ">=",
    "less": "<",
    "less_equal": "<=",
}
_LOGIC = {"and": "&", "or": "|", "xor": "^"}
_TRUTHS = {name: f"{{0}} {sign} {{1}}" for name, sign in _COMPARISONS.items()}
_TRUTHS |= {f"logical_{word}": f"({{0}} != 0) {sign} ({{1}} != 0)" for word, sign in _LOGIC.items()}
# Unsigned arithmetic wraps around as NumPy's does, whereas a signed overflow is undefined.
_ON_INTEGERS: dict[str, Any] = {name: f"np.uint64({{0}}) {sign} np.uint64({{1}})" for name, sign in _SIGNS.items()}
_ON_INTEGERS |= {f"bitwise_{word}": f"{{0}} {sign} {{1}}" for word, sign in _LOGIC.items()} | _EXTREMES
_DIVISIONS_ON_GPU = {"mod": "{0} % {1}", "remainder": "{0} % {1}", "floor_divide": "{0} // {1}"}
_POWERS = {1: "x", 2: "x * x", 3: "x * x * x", 4: "(x * x) * (x * x)", 0.5: "np.sqrt(x)", -1: "ONE / x"}
_POWERS |= {-2: "(ONE / x) * (ONE / x)"}
"""Common exponents, for which a product is many times faster than the general function."""


@device
def _whole_fmod(a: Any, b: Any) -> Any:
    divisor = b if (b > 0) | (b < -1) else b - b + 1
    rest = a % divisor
    return rest - divisor if (rest != 0) & ((a < 0) != (divisor < 0)) else rest


@device
def _usual_remainder(a: Real, b: Real) -> Real:
    """NumPy's remainder to the bit, or NaN. It lies between 0 and `b` only if the rounded quotient was right."""
    rest = fma(-np.floor(a / b), b, a)
    fits = ((rest < 0) == (b < 0)) & (abs(rest) < abs(b))
    return np.copysign(rest, b) if fits | (rest == 0) else _NAN


def _remainder_on_cpu(exact: Any) -> Term:
    """NumPy's loop takes 20 ns an element, so it gets only the tiles in which the usual case gives a NaN."""

    def write(source: Any, arguments: Sequence[str], varies: Sequence[bool]) -> tuple[list[str], str]:
        lines, result = exact.write(source, arguments[:2], varies[:2])
        if not varies[2]:
            return lines, result
        usual, fails = arguments[2], source.fresh("fails")
        search = [f"{fails} = False", f"for i in range(count): {fails} |= {usual}[i] != {usual}[i]"]
        return [*search, f"if {fails}:", *indented(lines)], f"{result} if {fails} else {usual}"

    return Tiled(write, [*exact.arguments, Apply(_usual_remainder, exact.arguments, exact.dtype)], exact.dtype, 0.2)


def _logaddexp(exp: Any, log1p: Any, log_2: Any) -> Any:
    @device
    def logaddexp(a: Real, b: Real) -> Real:
        return a + log_2 if a == b else larger(a, b) + log1p(exp(-abs(a - b)))

    return logaddexp


_LOGADDEXP = by_precision(
    _logaddexp(exp32, log1p_32, np.float32(math.log(2))), _logaddexp(exp64, log1p_64, math.log(2))
)


@functools.cache
def _common_power(exponent: float) -> Any:
    return from_formula(generate_device_function("power", ["x", "exponent"], [f"return {_POWERS[exponent]}"], ONE=ONE))


def _compared_as(operands: Sequence[Operand]) -> DType | None:
    """The dtype in which NumPy compares them, if a kernel can."""
    dtypes = [operand.spec.dtype for operand in operands if isinstance(operand, ArrayOperand)]
    common = np.result_type(*dtypes)
    for number in (operand for operand in operands if isinstance(operand, NumberOperand)):
        if common.kind != "f" and not isinstance(number.value, float):
            return INT64 if common != UINT64 and fits_kernel(number, INT64) else None
        return None if common == FLOAT16 else common if common.kind == "f" else FLOAT64
    return None if common.kind == "f" and all(dtype.kind != "f" for dtype in dtypes) else common


@dataclass(frozen=True, eq=False)
class _Binary:
    ufunc: str
    is_truth: bool
    reflected: bool
    """Whether its number is the left operand."""

    def formula(self, call: Call, *operands: Operand) -> Sequence[Term] | None:
        name, dtype = self.ufunc, _compared_as(operands) if self.is_truth else working_type(call.output.dtype)
        if dtype is None:
            return None
        # An eager call checks its number before the kernel sees it.
        if dtype.kind != "f" and not all(each.name is not None or fits_kernel(each, dtype) for each in operands):
            return None
        pair = [operand.elements(dtype) for operand in (operands[::-1] if self.reflected else operands)]
        if self.is_truth:
            return [Apply(_TRUTHS[name], pair, BOOL).astype(call.output.dtype)]
        source = (_ARITHMETIC | _EXTREMES if dtype.kind == "f" else _ON_INTEGERS).get(name)
        if source:
            return as_result(call, Apply(source, pair, dtype))
        if dtype.kind != "f":
            return None if name == "power" or dtype == BOOL else self._whole_division(call, pair)
        if self._has_exponent(call) and operands[1].name is None and call.params.scalar in _POWERS:
            return _common_power(call.params.scalar).formula(call, *operands)
        if name in _DIVISIONS_ON_GPU and not on_cpu(call):
            result: Any = [Apply(_DIVISIONS_ON_GPU[name], pair, dtype)]
        else:
            result = library_term(call, "remainder" if name == "mod" else name, pair)
        if result and name in ("mod", "remainder") and on_cpu(call):
            result = [_remainder_on_cpu(result[0])]
        if result and name == "mod":
            return [Apply(f"np.{dtype}(0) if {{1}} == 0 else {{0}}", [*result, pair[1]], dtype)]
        return result

    def _whole_division(self, call: Call, pair: list[Term]) -> list[Term] | None:
        if self.ufunc in ("fmax", "fmin"):
            return [Apply(larger if self.ufunc == "fmax" else smaller, pair, pair[0].dtype)]
        if on_cpu(call):
            return library_term(call, self.ufunc, pair)
        fmod = _whole_fmod if pair[0].dtype.kind == "i" else _DIVISIONS_ON_GPU["mod"]
        return [Apply(_DIVISIONS_ON_GPU.get(self.ufunc, fmod), pair, pair[0].dtype)]

    def _has_exponent(self, call: Call) -> bool:
        return self.ufunc == "power" and len(call.inputs) == 1 and not self.reflected

    def _function(self, call: Call) -> Callable[[Any, Any, Array], Any]:
        """`function(a, b, out)`: the bare ufunc wherever that is right."""
        xp, dtype = call.xp, call.output.dtype
        ufunc = getattr(xp, self.ufunc)
        options: dict[str, Any] = {}
        # In float16 a number such as 1e5 would overflow before it was used.
        narrow = dtype == FLOAT16 and len(call.inputs) == 1
        if not self.is_truth and (narrow or any(spec.dtype != dtype for spec in call.inputs)):
            options = {"dtype": working_type(dtype), "casting": "unsafe"}
        elif dtype == BOOL:
            options = {"casting": "unsafe"}

        def general(a: Any, b: Any, out: Array) -> None:
            ufunc(a, b, out=out, **options)

        def mod(a: Any, b: Any, out: Array) -> None:
            by_zero = b == 0
            general(a, b, out)
            if by_zero is not False:
                out[...] = xp.where(xp.asarray(by_zero), dtype.type(0), out)

        def integer_power(a: Any, b: Any, out: Array) -> None:
            if out.size and (lowest := b if isinstance(b, int) else int(b.min())) < 0:
                raise ArgumentError(
                    f"an exponent is {lowest}, but integers have no negative powers: cast to a float dtype"
                )
            general(a, b, out)

        if self.ufunc == "mod" and dtype.kind == "f":
            return mod
        if self.ufunc == "power" and dtype.kind != "f":
            return integer_power
        # NumPy wants `out` by name for these.
        return general if options or self.ufunc in ("maximum", "minimum", "fmax", "fmin") else ufunc

    def _array_code(self, call: Call) -> Kernel:
        function = self._function(call)
        return (lambda data, scalar, out: function(scalar, data, out)) if self.reflected else function

    def _is_as_fast_in_numpy(self, call: Call) -> bool:
        """NumPy spends a microsecond on a number, a broadcast or a cast, and computes float16 an element at a time."""
        first, last = call.inputs[0], call.inputs[-1]
        if first.dtype.kind != "f" or not (self.is_truth or self.ufunc in _ARITHMETIC | _EXTREMES):
            return True
        alike = len(call.inputs) == 2 and (first.shape, first.dtype) == (last.shape, last.dtype)
        return alike and first.dtype != FLOAT16 and self.ufunc in _ARITHMETIC

    def __call__(self, call: Call) -> Kernel:
        kernel = Generated(self.formula, self._array_code, self._is_as_fast_in_numpy)(call)
        dtype = call.output.dtype
        if dtype.kind == "f" and self._has_exponent(call):
            common = functools.cache(lambda exponent: _common_power(exponent)(call))
            return lambda data, scalar, out: (common(scalar) if scalar in _POWERS else kernel)(data, scalar, out)
        if len(call.inputs) == 2:
            return with_stand_in(kernel, self._function(call)) if on_cpu(call) else kernel
        if dtype.kind == "f" or self.is_truth:
            return kernel
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max

        def on_integers(data: Array, scalar: int, out: Array) -> None:
            if not lowest <= scalar <= highest:
                if not (self.ufunc in _SIGNS and lowest == 0 and -highest <= scalar < 0):
                    raise ArgumentError(
                        f"scalar is {scalar}, which {dtype} cannot hold: cast the array to a wider dtype"
                    )
                scalar += highest + 1
            kernel(data, scalar, out)

        return on_integers


def binary_compute(ufunc: str, is_truth: bool, reflected: bool) -> Compute:
    return _LOGADDEXP if ufunc == "logaddexp" else _Binary(ufunc, is_truth, reflected)
