"""Elementwise formulas, written once as `@device` functions and run both on whole arrays and in a compiled loop.

A formula has no branches but `choose`, and its constants are float32, which neither NumPy nor Numba lets widen an
operand. It does not use `fma`, which NumPy lacks. So it gives the same bits either way.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from mxsample.engine import codegen
from mxsample.engine.dtypes import FLOAT32, FLOAT64, UINT32, DType
from mxsample.engine.kernel import Real, device, float32_bits, float32_from_bits, is_device_function, rebind
from mxsample.engine.prepare import Call
from mxsample.engine.registry import Compute, Kernel
from mxsample.ops.tensor.declare import as_float, working_type
from mxsample.ops.tensor.tiers import tiered

ZERO, HALF, ONE, TWO = map(np.float32, (0, 0.5, 1, 2))


@device
def choose(condition: Any, if_true: Real, if_false: Real) -> Real:
    return if_true if condition else if_false


@device
def shifted_into_exponent(x: Real) -> Real:
    """The float32 whose exponent field is the lowest bits of `x`."""
    return float32_from_bits(np.uint32(float32_bits(x) << np.uint32(23)))


@functools.cache
def for_arrays(formula: Any, xp: Any) -> Any:
    """A formula with its functions taken from `xp`, so that it applies to whole arrays."""
    if formula is choose:
        return xp.where
    if formula is shifted_into_exponent:
        return lambda x: (x.view(UINT32) << 23).view(FLOAT32)
    return rebind(formula, lambda v: xp if v is np else for_arrays(v, xp) if is_device_function(v) else v)


@functools.cache
def _map_loop(formula: Any, arrays: int, values: int, changed: tuple[int, ...], widens: bool) -> Callable[..., None]:
    inputs, numbers = [f"x{index}" for index in range(arrays)], [f"v{index}" for index in range(values)]
    targets = ", ".join(f"{name}[i]" for name in (*(inputs[index] for index in changed), "out"))
    arguments = codegen.listed([*(f"np.float64({name}[i])" if widens else f"{name}[i]" for name in inputs), *numbers])
    lines = [f"def generated(count, {codegen.listed([*inputs, *numbers])}out):"]
    lines += ["  for i in range(count):", f"   {targets} = formula({arguments})"]
    return codegen.define(lines, {"formula": formula, "np": np, "__name__": __name__})


def from_formula(formula: Any, precision: DType | None = None) -> Compute:
    """The compute function of `formula(*inputs, *values)`, for inputs of the result's shape, in `precision` if given.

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
        loop = _map_loop(formula, count, len(call.op.value_params), changed, working == FLOAT64)
        return tiered(call, plain, loop, call.output.size, values=working)

    return compute


def polynomial(*coefficients: float) -> Any:
    """The formula c0 + c1 x + c2 x**2 + ..., by Horner's rule."""
    names = {f"c{power}": coefficient for power, coefficient in enumerate(coefficients)}
    source = functools.reduce(lambda higher, name: f"{name} + x * ({higher})", reversed(names))
    return device(codegen.define([f"def generated(x): return {source}"], {**names, "__name__": __name__}))


_LOG2_E, _LOG_2_HIGH, _LOG_2_LOW = map(np.float32, (1.4426950408889634, 0.693359375, -2.1219444005469057e-4))
# Adding it rounds to a whole number k, and leaves in the lowest bits the exponent field of 2**(k + 32).
_ROUNDER = np.float32(1.5 * 2**23 + 127 + 32)
_UNDO_32, _UNDERFLOW = map(np.float32, (2.0**-32, -104))
_E2, _E3, _E4, _E5, _E6 = map(np.float32, (0.5, 0.16666577, 0.041666555, 0.0083631731, 0.0013926176))


@device
def exp_parts(x: Real) -> tuple[Real, Real]:
    """(p, s) such that exp(x) = (1 + p) s / 2**32, for a float32 from -104 to 0. p is within 0.42 of 0."""
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LOG_2_HIGH - k * _LOG_2_LOW
    square = r * r
    return r + square * (_E2 + r * _E3 + square * (_E4 + r * _E5 + square * _E6)), shifted_into_exponent(rounded)


@device
def exp_of_negative(x: Real) -> Real:
    """exp(x) for a float32 that is not above 0, within 2 units in the last place."""
    # A product that underflows takes some processors a hundred cycles, and masked logits would have many.
    vanishes = x < _UNDERFLOW
    excess, scale = exp_parts(choose(vanishes, ZERO, x))
    return (ONE + excess) * scale * choose(vanishes, ZERO, _UNDO_32)
