"""Elementwise formulas, written once as `@device` functions and run both on whole arrays and in a compiled loop.

A formula has no branches but `choose`, and its constants are float32, which neither NumPy nor Numba lets widen an
operand. So a float32 result has the same bits either way, unless it falls on a rounding boundary: on arrays `fused`
rounds through float64. On the cpu, a float64 result of `fused`, or of `exp64` and its kin, always comes from the loop.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, UINT32, DType
from mxsample.engine.kernels import codegen
from mxsample.engine.kernels.language import (
    Real,
    device,
    float32_bits,
    float32_from_bits,
    fma,
    is_device_function,
    rebind,
)
from mxsample.engine.kernels.precision import specialise
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Kernel
from mxsample.engine.spec import Shape
from mxsample.ops.math import elementary
from mxsample.ops.tensor.declare import as_float, on_cpu, working_type
from mxsample.ops.tensor.tiers import stack_buffer, tiered

ZERO, HALF, ONE, TWO = map(np.float32, (0, 0.5, 1, 2))
_CHUNK = 512

# The C library's functions would keep a loop from vectorising.
_ELEMENTARY = {specialise(getattr(elementary, name), FLOAT64): name for name in ("exp", "expm1", "log", "log1p")}
exp64, expm1_64, log64, log1p_64 = _ELEMENTARY
sincospi64 = specialise(elementary.sincospi, FLOAT64)


@device
def choose(condition: Any, if_true: Real, if_false: Real) -> Real:
    return if_true if condition else if_false


@device
def fused(a: Real, b: Real, c: Real) -> Real:
    """a * b + c with one rounding. `a` is not a constant."""
    return fma(a, b, c)


@device
def larger(a: Real, b: Real) -> Real:
    """NaN if either is."""
    return choose((a > b) | (a != a), a, b)


@device
def smaller(a: Real, b: Real) -> Real:
    return choose((a < b) | (a != a), a, b)


@device
def shifted_into_exponent(x: Real) -> Real:
    """The float32 whose exponent field is the lowest bits of `x`."""
    return float32_from_bits(np.uint32(float32_bits(x) << np.uint32(23)))


@functools.cache
def for_arrays(formula: Any, xp: Any) -> Any:
    """A formula with its functions taken from `xp`, so that it applies to whole arrays."""
    if formula is choose:
        return xp.where
    if formula is fused:
        return lambda a, b, c: (a.astype(FLOAT64, copy=False) * b + c).astype(a.dtype, copy=False)
    if formula is shifted_into_exponent:
        return lambda x: (x.view(UINT32) << 23).view(FLOAT32)
    if formula is sincospi64:
        return lambda x: (xp.sin(math.pi * x), xp.sin(math.pi * (0.5 - xp.abs(x))))
    if formula in _ELEMENTARY:
        return getattr(xp, _ELEMENTARY[formula])
    return rebind(formula, lambda v: xp if v is np else for_arrays(v, xp) if is_device_function(v) else v)


_ELEMENT = {
    (True, True): "[first + i * width + j]",
    (True, False): "[top + i]",
    (False, True): "[left + j]",
    (False, False): "[0]",
}
"""The index of an operand's element, by whether the operand varies down the rows and along them."""


def _as_matrix(shapes: Sequence[Shape], result: Shape) -> tuple[int, int, tuple[str, ...]] | None:
    """The result as rows and columns of which each operand is the whole, a row, a column or one element."""
    padded = [(1,) * (len(result) - len(shape)) + shape for shape in shapes]
    for cut in range(max(len(result), 1)):
        rows, columns = math.prod(result[:cut]), math.prod(result[cut:])
        extents = [(math.prod(shape[:cut]), math.prod(shape[cut:])) for shape in padded]
        if all(height in (1, rows) and width in (1, columns) for height, width in extents):
            return rows, columns, tuple(_ELEMENT[height == rows, width == columns] for height, width in extents)
    return None


@functools.cache
def _map_loop(
    formula: Any, elements: tuple[str, ...], values: int, changed: tuple[int, ...], result: DType, is_flat: bool
) -> Callable[..., None]:
    """Results go through the stack: LLVM does not vectorise a loop that finds its output to be one of its inputs."""
    inputs, numbers = [f"x{index}" for index in range(len(elements))], [f"v{index}" for index in range(values)]
    loaded = [name + element for name, element in zip(inputs, elements, strict=True)]
    arguments = codegen.listed([*(f"np.float64({x})" if result == FLOAT64 else x for x in loaded), *numbers])
    targets = [*(inputs[index] for index in changed), "out"]
    lines = [
        *(f" new_{name} = stack_buffer(np.{result.type.__name__}, {_CHUNK})" for name in targets),
        f" step = {'1' if is_flat else f'max(1, {_CHUNK} // columns)'}",
        f" for top in range(0, {'1' if is_flat else 'rows'}, step):",
        f"  height = {'1' if is_flat else 'min(step, rows - top)'}",
        f"  for left in range(0, columns, {_CHUNK}):",
        f"   first, width = top * columns + left, min({_CHUNK}, columns - left)",
        "   for i in range(height):",
        "    for j in range(width):",
        f"     {', '.join(f'new_{name}[i * width + j]' for name in targets)} = formula({arguments})",
    ]
    for name in targets:
        lines += ["   for j in range(height * width):", f"    {name}[first + j] = new_{name}[j]"]
    return codegen.generate_device_function(
        "map_formula", ["rows", "columns", *inputs, *numbers, "out"], lines, formula=formula, stack_buffer=stack_buffer
    )


def mapping(
    call: Call, plain: Kernel, formula: Any, precision: DType | None = None, shapes: Sequence[Shape] = ()
) -> Kernel:
    """`plain`, and once it has been used enough a loop of `formula(*inputs, *values)`, which must give the same.

    The inputs broadcast from `shapes`, by default their own. The values have the dtype of the formula's arithmetic.
    """
    matrix = _as_matrix(shapes or [spec.shape for spec in call.inputs], call.output.shape)
    if matrix is None:
        return plain
    (rows, columns, elements), op = matrix, call.op
    result = precision or working_type(call.output.dtype)
    loop = _map_loop(formula, elements, len(op.value_params), op.mutates, result, rows == 1)
    values = result if result.kind == "f" else working_type(call.inputs[0].dtype)
    return tiered(call, plain, loop, rows, columns, values=values)


def from_formula(formula: Any, precision: DType | None = None) -> Compute:
    """The compute function of `formula(*inputs, *values)`, in `precision` if that is given.

    If the operator mutates inputs, the formula returns their new values and then the result.
    """

    def compute(call: Call) -> Kernel:
        on_arrays, count, changed = for_arrays(formula, call.xp), len(call.inputs), call.op.mutates
        working = precision or working_type(as_float(call.output.dtype))

        def plain(*arguments: Any) -> None:
            arrays = [array.astype(working, copy=False) for array in arguments[:count]]
            results = on_arrays(*arrays, *map(working.type, arguments[count:-1]))
            for position, result in zip((*changed, -1), results if changed else [results], strict=True):
                arguments[position][...] = result

        if call.output.dtype.kind != "f" or any(spec.dtype != call.output.dtype for spec in call.inputs):
            return plain
        return mapping(call, plain, formula, working)

    return compute


def by_precision(single: Any, general: Compute) -> Compute:
    """The formula `single`, which is as precise as a float32, where it serves. As array code it takes many passes."""
    return lambda call: (from_formula(single) if on_cpu(call) and call.output.dtype != FLOAT64 else general)(call)


def polynomial(*coefficients: Real) -> Any:
    """The formula c0 + c1 x + c2 x**2 + ..., by Estrin's scheme, whose steps need not wait for each other."""
    names = {f"c{power}": coefficient for power, coefficient in enumerate(coefficients)}
    terms, lines = list(names), []
    while len(terms) > 1:
        pairs = itertools.zip_longest(terms[::2], terms[1::2])
        sums = [low if high is None else f"fused(x, {high}, {low})" for low, high in pairs]
        terms = [f"t{index}" for index in range(len(sums))]
        lines.append(f"{codegen.listed(terms)}x = {codegen.listed(sums)}x * x")
    return codegen.generate_device_function("polynomial", ["x"], [*lines, "return t0"], **names, fused=fused)


_LOG2_E, _LOG_2_HIGH, _LOG_2_LOW = map(np.float32, (1.4426950408889634, 0.693359375, -2.1219444005469057e-4))
# Adding it rounds to a whole number k, and leaves in the lowest bits the exponent field of 2**(k + 32).
_ROUNDER = np.float32(1.5 * 2**23 + 127 + 32)
_UNDO_32, _UNDERFLOW, _SATURATED = map(np.float32, (2.0**-32, -104, -20))
_exp_series = polynomial(*map(np.float32, (0.5, 0.16666577, 0.041666555, 0.0083631731, 0.0013926176)))


@device
def exp_parts(x: Real) -> tuple[Real, Real]:
    """(p, s) such that exp(x) = (1 + p) s / 2**32, for a float32 from -104 to 0. p is within 0.42 of 0."""
    rounded = fused(x, _LOG2_E, _ROUNDER)
    minus_k = _ROUNDER - rounded
    r = fused(minus_k, _LOG_2_LOW, fused(minus_k, _LOG_2_HIGH, x))
    return fused(r * r, _exp_series(r), r), shifted_into_exponent(rounded)


@device
def exp_of_negative(x: Real) -> Real:
    """exp(x) for a float32 that is not above 0, within 2 units in the last place."""
    # A product that underflows takes some processors a hundred cycles, and masked logits would have many.
    vanishes = x < _UNDERFLOW
    excess, scale = exp_parts(choose(vanishes, ZERO, x))
    return fused(excess, scale, scale) * choose(vanishes, ZERO, _UNDO_32)


@device
def expm1_of_negative(x: Real) -> Real:
    """exp(x) - 1 for a float32 that is not above 0."""
    excess, scale = exp_parts(choose(x < _SATURATED, _SATURATED, x))
    return excess * (scale * _UNDO_32) + (scale * _UNDO_32 - ONE)
