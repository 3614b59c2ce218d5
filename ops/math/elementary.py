"""Logarithms, exponentials and sines without branches or library calls, so that loops around them vectorise.

Each is a range reduction and a Chebyshev fit, evaluated with `fma`, so both devices give the same bits. Each is within
4 units in the last place over its whole range. They work in the precision of the draw that calls them; any other kernel
picks one, as in `specialise(log, FLOAT64)`.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import (
    Real,
    device,
    float32_bits,
    float32_from_bits,
    float64_bits,
    float64_from_bits,
    fma,
)
from mxsample.engine.kernels.precision import ByPrecision, constant, real

INFINITY, NAN, LOG_2 = math.inf, math.nan, math.log(2)
SMALLEST_NORMAL = constant(2.0**-126, 2.0**-1022)
STEEPEST = 1e30
"""A cap on a factor in an exponent. It saturates like any larger one, but is finite in float32: 0 times it is 0."""
_ROUNDER = constant(1.5 * 2**23, 1.5 * 2**52)  # Adding it rounds to a whole number, which the low bits then hold.
_EXP_LOWEST, _EXP_HIGHEST = constant(-105, -746), constant(89, 710)
LOG_2_HEAD = constant(LOG_2, LOG_2)
LOG_2_REST = constant(LOG_2 - float(np.float32(LOG_2)), 2.3190468138462996e-17)


def horner(coefficients: Sequence[Any], variable: str) -> str:
    """Source for c0 + c1 x + c2 x**2 + ..., where each coefficient is a float or source."""
    *lower, highest = map(str, coefficients)
    return functools.reduce(lambda rest, term: f"fma({rest}, {variable}, {term})", reversed(lower), highest)


def polynomial(*coefficients: float) -> Any:
    """The device function c0 + c1 x + c2 x**2 + ..."""
    source = horner([f"real({coefficient!r})" for coefficient in coefficients], "x")
    return generate_device_function("polynomial", ["x"], [f"return {source}"], fma=fma, real=real)


# fmt: off
_log_series_32 = polynomial(
    -0.4999999764977098, 0.33333330028354796, -0.25000781239812697, 0.20001234461093456, -0.16626645629127462,
    0.14204855952571013, -0.1312755565128765, 0.1272267278801096, -0.07673641501674025,
)
log_series = polynomial(
    0.666666666666667, 0.3999999999989889, 0.28571428626253836, 0.22222211089379496, 0.18182892432536873,
    0.15331611722054964, 0.1461780715341778,
)
_exp_series = ByPrecision(
    polynomial(
        0.500000001353873, 0.16666666681704215, 0.04166646419740569, 0.008333310844647862, 0.0013933730715792083,
        0.00019891080463998843,
    ),
    polynomial(
        0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326084, 0.0013888888888883711,
        0.0001984126987500228, 2.480158732567746e-05, 2.755725517000089e-06, 2.755727347871858e-07,
        2.5105312729622103e-08, 2.09147553258932e-09,
    ),
)
_sine_series = ByPrecision(
    polynomial(3.141592643906473, -5.167707821318494, 2.5497669647281733, -0.5890750992402145),
    polynomial(
        3.141592653589793, -5.167712780049954, 2.5501640398733763, -0.5992645289396449, 0.08214586918000175,
        -0.007370021586907771, 0.000461531855383581,
    ),
)
_cosine_series = ByPrecision(
    polynomial(1.0, -4.934802197496877, 4.058710565713736, -1.3351378139007979, 0.2321254139912357),
    polynomial(
        1.0, -4.934802200544679, 4.058712126416765, -1.3352627688538095, 0.23533063028399223, -0.025806887964701878,
        0.001929493874894941, -0.00010370082971594612,
    ),
)
# fmt: on


@device
def _split_32(x: Real) -> tuple[Real, Real]:
    shifted = np.int32(np.int32(float32_bits(x)) - np.int32(0x3F3504F3))
    mantissa = float32_from_bits(np.uint32((shifted & np.int32(0x7FFFFF)) + np.int32(0x3F3504F3)))
    return np.float32(np.int32(shifted >> np.int32(23))), mantissa - np.float32(1)


@device
def _split_64(x: Real) -> tuple[Real, Real]:
    shifted = float64_bits(x) + np.uint64(0x00095F619980C433)
    mantissa = float64_from_bits((shifted & np.uint64(0xFFFFFFFFFFFFF)) + np.uint64(0x3FE6A09E667F3BCD))
    # The exponent goes through the mantissa of 2**52, because AVX2 cannot convert 64-bit integers.
    exponent = float64_from_bits(np.uint64(0x4330000000000000) | (shifted >> np.uint64(52))) - 4503599627371519.0
    return exponent, mantissa - 1.0


@device
def _join_32(exponent: Real, f: Real) -> Real:
    return fma(exponent, np.float32(LOG_2), fma(f * f, _log_series_32(f), f))


@device
def _join_64(exponent: Real, f: Real) -> Real:
    s = f / (2.0 + f)
    return fma(exponent, LOG_2, fma(s, fma(s * s, log_series(s * s), -f), f))


_split = ByPrecision(_split_32, _split_64)
"""(e, f) such that x = 2**e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2)."""
_join = ByPrecision(_join_32, _join_64)
"""The logarithm of 2**e (1 + f)."""


@device
def log_near(x: Real, x_minus_one: Real) -> Real:
    """log(x) for a normal, finite x > 0. Near 1 it uses the second argument, which may be the more precise."""
    exponent, f = _split(x)
    return _join(exponent, x_minus_one if exponent == real(0) else f)


@device
def log_positive(x: Real) -> Real:
    """log(x) for a normal, finite x > 0."""
    exponent, f = _split(x)
    return _join(exponent, f)


@device
def _with_log_limits(x: Real, logarithm: Real) -> Real:
    below = real(-INFINITY) if x == real(0) else real(NAN)
    above = logarithm if x < real(INFINITY) else x
    return above if x > real(0) else below


@device
def _split_any(x: Real) -> tuple[Real, Real]:
    tiny = x < SMALLEST_NORMAL
    exponent, f = _split(x * (real(2.0**64) if tiny else real(1)))
    return exponent - (real(64) if tiny else real(0)), f


@device
def log_finite(x: Real) -> Real:
    """log(x) for a finite x > 0, such as a scale."""
    exponent, f = _split_any(real(x))
    return _join(exponent, f)


@device
def log(x: Real) -> Real:
    return _with_log_limits(real(x), log_finite(x))


@device
def exponent_of(x: Real) -> Real:
    """The whole number nearest to log2(x), for a finite x > 0."""
    return _split_any(real(x))[0]


@device
def mantissa_of(x: Real) -> Real:
    """x / 2**exponent_of(x)."""
    return _split_any(real(x))[1] + real(1)


@device
def _join_less(exponent: Real, f: Real, less: Real) -> Real:
    s = f / (2.0 + f)
    return fma(s, fma(s * s, log_series(s * s), -f), fma(exponent, LOG_2, f - less))


@device
def log_scaled(x: Real, power: Real) -> Real:
    """log(x 2**power) in float64, for a normal, finite x > 0 and a whole power."""
    exponent, f = _split_64(x)
    return _join_less(exponent + power, f, 0.0)


@device
def log_shortfall(x: Real, power: Real, excess: Real) -> Real:
    """`log_scaled(x, power) - excess`, where `excess` is x 2**power - 1. Near 0 it keeps its digits."""
    exponent, f = _split_64(x)
    return _join_less(exponent + power, excess if exponent == -power else f, excess)


@device
def log1p(x: Real) -> Real:
    value = real(1) + real(x)
    return _with_log_limits(value, log_near(value, real(x)))


@device
def _power_of_two_32(k: Real) -> Real:
    return float32_from_bits(np.uint32(float32_bits(k + np.float32(8388735)) << np.uint32(23)))


@device
def _power_of_two_64(k: Real) -> Real:
    return float64_from_bits(float64_bits(k + 4503599627371519.0) << np.uint64(52))


_power_of_two = ByPrecision(_power_of_two_32, _power_of_two_64)


@device
def ldexp(x: Real, power: Real) -> Real:
    """x 2**power in float64, for a whole power of any size."""
    k = min(max(power, -2040.0), 2040.0)
    half = np.floor(0.5 * k)
    return x * _power_of_two_64(half) * _power_of_two_64(k - half)


@device
def _exp_and_expm1(x: Real) -> tuple[Real, Real]:
    r = _EXP_LOWEST if x < _EXP_LOWEST else x
    r = _EXP_HIGHEST if r > _EXP_HIGHEST else r
    k = fma(r, real(1 / LOG_2), _ROUNDER) - _ROUNDER
    r = fma(-k, LOG_2_REST, fma(-k, LOG_2_HEAD, r))
    excess = fma(r * r, _exp_series(r), r)
    # 2**k comes in two factors, so that the result can be subnormal or overflow.
    half = fma(k, real(0.5), _ROUNDER) - _ROUNDER
    factor = _power_of_two(half)
    value = fma(excess, factor, factor) * _power_of_two(k - half)
    return value, excess if k == real(0) else value - real(1)


@device
def exp(x: Real) -> Real:
    return _exp_and_expm1(real(x))[0]


@device
def expm1(x: Real) -> Real:
    return _exp_and_expm1(real(x))[1]


@device
def sincospi(x: Real) -> tuple[Real, Real]:
    """sin(pi x) and cos(pi x), for x from -1 to 1."""
    quarters = fma(x, real(2), _ROUNDER) - _ROUNDER
    r = fma(quarters, real(-0.5), x)
    sine = r * _sine_series(r * r)
    cosine = _cosine_series(r * r)
    turn_cosine = real(1) - abs(quarters)
    turn_sine = fma(quarters, turn_cosine, quarters)
    return fma(turn_cosine, sine, turn_sine * cosine), fma(turn_cosine, cosine, -turn_sine * sine)
