"""Elementwise operators from `@device` functions, which run both on whole arrays and in generated kernels.

Such a function has no `if` statement and no `fma`, and for float32 its constants are float32, which neither NumPy nor
Numba lets widen an operand. So its result has the same bits either way.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mxsample.engine.cpu.tiling import SMALLEST_TILED_SIZE
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, DType
from mxsample.engine.kernels import codegen
from mxsample.engine.kernels.array_code import for_arrays
from mxsample.engine.kernels.language import Real, device, float32_bits, float32_from_bits
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.prepare import Call
from mxsample.engine.regions.kernels import generated_kernel
from mxsample.engine.regions.library import ufunc_term
from mxsample.engine.regions.terms import Apply, ArrayOperand, Formula, Operand, Term, item
from mxsample.engine.registry import Compute, Kernel
from mxsample.ops.math import elementary
from mxsample.ops.math.unfused import unfused
from mxsample.ops.tensor.declare import as_float, on_cpu, working_type

ZERO, HALF, ONE, TWO = map(np.float32, (0, 0.5, 1, 2))

# The C library's functions would keep a loop from vectorising.
_ELEMENTARY = [unfused(getattr(elementary, name)) for name in ("exp", "expm1", "log", "log1p")]
exp32, expm1_32, log32, log1p_32 = (specialise(function, FLOAT32) for function in _ELEMENTARY)
exp64, expm1_64, log64, log1p_64 = (specialise(function, FLOAT64) for function in _ELEMENTARY)
sincospi64 = specialise(unfused(elementary.sincospi), FLOAT64)


@device
def choose(condition: Any, if_true: Real, if_false: Real) -> Real:
    return if_true if condition else if_false


@device
def larger(a: Real, b: Real) -> Real:
    """NaN if either is."""
    most = a if a > b else b
    return a + a if a != a else most


@device
def smaller(a: Real, b: Real) -> Real:
    least = a if a < b else b
    return a + a if a != a else least


@device
def sign(x: Real) -> Real:
    return ONE if x > ZERO else -ONE if x < ZERO else x - x


@dataclass(frozen=True, eq=False)
class Generated:
    """The compute function of an operator that has a formula. `array_code` must give the same bits on the cpu."""

    formula: Formula
    array_code: Compute
    is_as_fast: Callable[[Call], bool] | None = None
    """Whether a call is best left to the array code on the cpu, unless it is fused or large enough for threads."""

    def __call__(self, call: Call) -> Kernel:
        if self.is_as_fast and on_cpu(call) and call.output.size < SMALLEST_TILED_SIZE and self.is_as_fast(call):
            return self.array_code(call)
        return generated_kernel(call, self.formula, self.array_code)


@dataclass(frozen=True, eq=False)
class Depending:
    """One of several compute functions with formulas, by the call."""

    select: Callable[[Call], Any]

    def __call__(self, call: Call) -> Kernel:
        return self.select(call)(call)

    def formula(self, call: Call, *operands: Operand) -> Sequence[Term] | None:
        formula = getattr(self.select(call), "formula", None)
        return formula and formula(call, *operands)


def as_result(call: Call, term: Term) -> list[Term]:
    """A term in the dtype of the call's result. For float16 it is left to the store, which rounds once."""
    return [term if call.output.dtype == FLOAT16 else term.astype(call.output.dtype)]


def fits_kernel(operand: Operand, dtype: DType) -> bool:
    """Whether an integer kernel may take an operand: an array, or a number that is known to fit."""
    if isinstance(operand, ArrayOperand):
        return True
    return operand.name is None and dtype.kind in "iu" and np.iinfo(dtype).min <= operand.value <= np.iinfo(dtype).max


def library_term(call: Call, name: str, arguments: Sequence[Term]) -> list[Term] | None:
    """NumPy's ufunc of this name, or on a gpu CUDA's function."""
    if not on_cpu(call):
        return as_result(call, Apply(f"np.{name}({'{}, ' * len(arguments)})", arguments, arguments[0].dtype))
    return None if call.output.dtype == FLOAT16 else as_result(call, ufunc_term(name, arguments))


def from_formula(function: Any, precision: DType | None = None) -> Generated:
    """The compute function of `function(*inputs, *values)`, in `precision` if that is given.

    If the operator mutates inputs, the function returns their new values and then the result.
    """

    def formula(call: Call, *operands: Operand) -> list[Term] | None:
        working, changed = precision or working_type(call.output.dtype), call.op.mutates
        if call.output.dtype.kind != "f" or any(call.inputs[place].dtype.kind != "f" for place in changed):
            return None
        arguments = [operand.elements(working) for operand in operands]
        if not changed:
            return as_result(call, Apply(function, arguments, working))
        results = Apply(function, arguments, None)
        return [item(results, index, working) for index in range(len(changed) + 1)]

    def array_code(call: Call) -> Kernel:
        on_arrays, count, changed = for_arrays(function, call.xp), len(call.inputs), call.op.mutates
        working = precision or working_type(as_float(call.output.dtype))

        def kernel(*arguments: Any) -> None:
            arrays = [array.astype(working, copy=False) for array in arguments[:count]]
            results = on_arrays(*arrays, *map(working.type, arguments[count:-1]))
            for position, result in zip((*changed, -1), results if changed else [results], strict=True):
                arguments[position][...] = result

        return kernel

    return Generated(formula, array_code)


def by_precision(single: Any, double: Any) -> Depending:
    """As `from_formula`, with one function for float32 and float16, and another for float64."""
    narrow, wide = from_formula(single), from_formula(double)
    return Depending(lambda call: wide if call.output.dtype == FLOAT64 else narrow)


def unfused_polynomial(*coefficients: Real) -> Any:
    """The formula c0 + c1 x + c2 x**2 + ..., by Estrin's scheme, whose steps need not wait for each other."""
    names = {f"c{power}": coefficient for power, coefficient in enumerate(coefficients)}
    terms, lines = list(names), []
    while len(terms) > 1:
        pairs = itertools.zip_longest(terms[::2], terms[1::2])
        sums = [low if high is None else f"x * {high} + {low}" for low, high in pairs]
        terms = [f"t{index}" for index in range(len(sums))]
        lines.append(f"{codegen.listed(terms)}x = {codegen.listed(sums)}x * x")
    return codegen.generate_device_function("polynomial", ["x"], [*lines, "return t0"], **names)


_LOG2_E, _LOG_2_HIGH, _LOG_2_LOW = map(np.float32, (1.4426950408889634, 0.693359375, -2.1219444005469057e-4))
# Adding it rounds to a whole number k, and leaves in the lowest bits the exponent field of 2**(k + 32).
_ROUNDER = np.float32(1.5 * 2**23 + 127 + 32)
_UNDO_32, _UNDERFLOW, _SATURATED = map(np.float32, (2.0**-32, -104, -20))
_exp_series = unfused_polynomial(*map(np.float32, (0.5, 0.16666577, 0.041666555, 0.0083631731, 0.0013926176)))


@device
def exp_parts(x: Real) -> tuple[Real, Real]:
    """(p, s) such that exp(x) = (1 + p) s / 2**32, for a float32 from -104 to 0. p is within 0.42 of 0."""
    rounded = x * _LOG2_E + _ROUNDER
    minus_k = _ROUNDER - rounded
    r = minus_k * _LOG_2_LOW + (minus_k * _LOG_2_HIGH + x)
    return r * r * _exp_series(r) + r, float32_from_bits(np.uint32(float32_bits(rounded) << np.uint32(23)))


@device
def exp_of_negative(x: Real) -> Real:
    """exp(x) for a float32 that is not above 0, within 2 units in the last place."""
    # A product that underflows takes some processors a hundred cycles, and masked logits would have many.
    vanishes = x < _UNDERFLOW
    excess, scale = exp_parts(choose(vanishes, ZERO, x))
    return (excess * scale + scale) * choose(vanishes, ZERO, _UNDO_32)


@device
def expm1_of_negative(x: Real) -> Real:
    """exp(x) - 1 for a float32 that is not above 0."""
    excess, scale = exp_parts(choose(x < _SATURATED, _SATURATED, x))
    return excess * (scale * _UNDO_32) + (scale * _UNDO_32 - ONE)
