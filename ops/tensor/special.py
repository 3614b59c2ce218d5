"""The error function, the gamma function and their relatives, as formulas in float64."""

import math
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT64
from mxsample.engine.graph import Entry, apply
from mxsample.engine.kernels.language import Real, device
from mxsample.engine.kernels.precision import specialise
from mxsample.ops.math.special import digamma, log_gamma
from mxsample.ops.math.stirling import BERNOULLI
from mxsample.ops.math.unfused import unfused
from mxsample.ops.tensor.formulas import (
    HALF,
    ONE,
    ZERO,
    by_precision,
    choose,
    exp64,
    exp_of_negative,
    expm1_64,
    expm1_of_negative,
    from_formula,
    log1p_64,
    log64,
    sincospi64,
    unfused_polynomial,
)
from mxsample.ops.tensor.unary import Derivative, define_unary

_PI, _INFINITY, _NAN = math.pi, math.inf, math.nan
_LOG_PI, _ROOT_HALF = math.log(math.pi), math.sqrt(0.5)
_ROOT_HALF32, _THREE, _SIX = map(np.float32, (_ROOT_HALF, 3, 6))

# fmt: off
# A Chebyshev fit of -log(erfc(x)) / (x (x + 3)), in 3 x / (x + 3) - 1, for x from 0 to 6.
_erf_series = unfused_polynomial(
    0.5014062354891189, 0.16678779628160467, 0.04324387692204369, 0.00033436039725009926, -0.0013521069240294077,
    0.00018016393511875161, 0.00012133367280695071, -2.097753105404062e-05, -9.376238076907684e-06,
    3.5956184273304826e-06, 1.0892833859463102e-06, -4.0278717521949794e-07, -8.023481258418846e-08,
    6.348724161449645e-08, 1.1594151735706017e-08, -6.157314398200803e-09, -6.330094528101742e-10,
    8.65274263234301e-10, 2.252971537140143e-10, 1.5665405938034427e-11,
)
_erf_series32 = unfused_polynomial(*map(np.float32, (
    0.501406237, 0.166787697, 0.0432437863, 0.000335708256, -0.00135137552, 0.000175194464, 0.000119254001,
    -1.40157596e-05, -6.92067304e-06,
)))
# A Chebyshev fit of erfinv(y) / (w u), where w = -log(1 - y) and u = 1 / sqrt(1 + w), in 2.375 u - 1.375.
_erfinv_series = unfused_polynomial(
    0.9143124219123601, -0.05214465919302436, 0.020757462689156486, 0.003316828108612397, -0.0008361671407729874,
    0.0010219203302931855, -0.00035108982215367577, 0.00020306889377823308, -8.366551839488669e-05,
    4.4514542084854484e-05, -2.1338260877432322e-05, 1.1545534469081279e-05, -6.201499232101879e-06,
    3.4760818853178414e-06, -1.5603148089971054e-06, 8.664634219153257e-07, -1.6465676863424011e-06,
    1.05774885631806e-06, 1.7609671396856372e-06, -1.2000201697907315e-06, -2.8907554236099053e-06,
    1.9408180063748854e-06, 2.7072942711110485e-06, -1.822574672702185e-06, -1.7951975510589735e-06,
    1.206563606164699e-06, 6.949561376584719e-07, -4.670603524382292e-07, -1.321391184762745e-07,
    8.861291808895697e-08,
)
# fmt: on
_log_gamma, _digamma_of_positive = (specialise(unfused(function)) for function in (log_gamma, digamma))
_trigamma_series = unfused_polynomial(*BERNOULLI)


@device
def _log_erfc(x: Real) -> Real:
    """log(erfc(x)) for x of 0 or more. Beyond 6, where erf(x) rounds to 1, it is only close."""
    near = choose(x > 6.0, 6.0, x)
    return -x * (x + 3.0) * _erf_series(3.0 * near / (near + 3.0) - 1.0)


@device
def _erf(x: Real) -> Real:
    return np.copysign(expm1_64(_log_erfc(abs(x))), x)


@device
def gelu64(x: Real) -> Real:
    tail = 0.5 * exp64(_log_erfc(abs(x) * _ROOT_HALF))
    return choose(x < -40.0, -0.0, x * choose(x < 0.0, tail, 1.0 - tail))


@device
def _log_erfc32(x: Real) -> Real:
    near = choose(x > _SIX, _SIX, x)
    return -x * (x + _THREE) * _erf_series32(_THREE * near / (near + _THREE) - ONE)


@device
def _erf32(x: Real) -> Real:
    return np.copysign(expm1_of_negative(_log_erfc32(abs(x))), x)


@device
def gelu32(x: Real) -> Real:
    tail = HALF * exp_of_negative(_log_erfc32(abs(x) * _ROOT_HALF32))
    return choose(tail == ZERO, choose(x < ZERO, -ZERO, x), x * choose(x < ZERO, tail, ONE - tail))


@device
def _erfinv(y: Real) -> Real:
    w = -log1p_64(-abs(y))
    u = 1.0 / np.sqrt(1.0 + w)
    return np.copysign(choose(w == _INFINITY, w, w * u * _erfinv_series(2.375 * u - 1.375)), y)


@device
def _sincospi(x: Real) -> tuple[Real, Real]:
    """The sine and cosine of pi x, or both negated. The multiple of pi comes off exactly."""
    return sincospi64(x - np.rint(x))


@device
def _gammaln_of_positive(x: Real) -> Real:
    value = choose((x > 0.0) & (x < _INFINITY), _log_gamma(x), abs(x + 1.0 / x))
    return choose((x == 1.0) | (x == 2.0), 0.0, value)


@device
def _gammaln(x: Real) -> Real:
    value = _gammaln_of_positive(choose(x < 0.0, 1.0 - x, x))
    return choose(x == -_INFINITY, -x, choose(x < 0.0, _LOG_PI - log64(abs(_sincospi(x)[0])) - value, value))


@device
def _gamma(x: Real) -> Real:
    below, size = np.floor(x), exp64(_gammaln(x))
    at_integer = choose(x < 0.0, _NAN, np.copysign(np.rint(size), x))
    return choose(x == below, at_integer, choose((x < 0.0) & (np.floor(below / 2.0) * 2.0 != below), -size, size))


@device
def _digamma(x: Real) -> Real:
    start = choose(x < 0.0, 1.0 - x, x)
    value = choose(start < _INFINITY, _digamma_of_positive(start), start)
    sine, cosine = _sincospi(x)
    return choose(x < 0.0, choose(x == np.floor(x), _NAN, value - _PI * cosine / sine), value)


@device
def _trigamma(x: Real) -> Real:
    start = choose(x < 0.0, 1.0 - x, x)
    inverse = 1.0 / (start + 8.0)
    square = inverse * inverse
    value = inverse + square * (0.5 + inverse * _trigamma_series(square))
    for k in range(-7, 1):
        value = value + 1.0 / ((start - k) * (start - k))
    reflected = _PI / _sincospi(x)[0]
    return choose(x < 0.0, reflected * reflected - value, value)


def _bell(x: Entry, rate: float) -> Entry:
    return apply("exp", apply("square", x) * rate)


def _gelu_derivative(g: Entry, x: Entry, y: Entry) -> Entry:
    return g * (apply("erf", x * _ROOT_HALF) * 0.5 + 0.5 + x * _bell(x, -0.5) / math.sqrt(2 * math.pi))


_SPECIAL: dict[str, tuple[str, Any, Derivative]] = {
    "erf": ("The error function of", _erf, lambda g, x, y: g * _bell(x, -1.0) * (2 / math.sqrt(math.pi))),
    "erfinv": ("The inverse of `erf` at", _erfinv, lambda g, x, y: g * _bell(y, 1.0) * (math.sqrt(math.pi) / 2)),
    "gamma": ("The gamma function of", _gamma, lambda g, x, y: g * y * apply("digamma", x)),
    "gammaln": ("log(|gamma(x)|) for", _gammaln, lambda g, x, y: g * apply("digamma", x)),
    "digamma": ("The derivative of `gammaln` at", _digamma, lambda g, x, y: g * apply("_trigamma", x)),
}
for _name, (_doc, _formula, _derivative) in _SPECIAL.items():
    _compute = by_precision(_erf32, _erf) if _name == "erf" else from_formula(_formula, FLOAT64)
    define_unary(_name, f"{_doc} each element.", _compute, _derivative, aliases=(f"_npx_{_name}",))
define_unary(
    "_gelu",
    "x times the normal distribution function at x.",
    by_precision(gelu32, gelu64),
    _gelu_derivative,
)
define_unary("_trigamma", "The derivative of `digamma`.", from_formula(_trigamma, FLOAT64), None, gradient=None)
