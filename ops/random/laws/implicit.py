"""How a gamma or a beta variate moves with its shapes when its quantile is held fixed, in float64.

That is minus the derivative of the CDF, over the density (Figurnov, Mohamed and Mnih, "Implicit reparameterization
gradients", 2018). The CDF's series or continued fraction is differentiated term by term, and its leading factor cancels
against the density. Both converge slowly for large shapes, where an expansion in 1 / shape takes over.
"""

import numpy as np

from mxsample.engine.kernel import Real, device, device_routine
from mxsample.ops.random.laws.elementary import INFINITY, exp, log, log1p, log_near, polynomial
from mxsample.ops.random.laws.precision import generate
from mxsample.ops.random.laws.special import digamma, digamma_excess, digamma_step

_TOLERANCE = 1e-13
_MAX_TERMS = 500
_LARGE_GAMMA_SHAPE = 16.0
_LARGE_BETA_SHAPES = 3000.0
_LOPSIDED = 1e5


def _expansion() -> list[list[float]]:
    """The Taylor coefficients in s = log(z / shape) of each h_k, where d log(z) / d shape = sum(h_k / shape**(k + 1)).

    The density's continuity equation gives h_0 = s / expm1(s) and h_k = (c_k + h'_(k-1)) / expm1(s), where
    log(shape) - digamma(shape) = sum(c_k / shape**k). Each c_k cancels the constant term of the derivative.
    """
    length = 32
    inverse_factorials = 1 / np.cumprod(np.arange(1.0, length + 1))
    first = np.ones(length)
    for n in range(1, length):
        first[n] = -first[:n] @ inverse_factorials[n:0:-1]
    orders = [first]
    for _ in range(6):
        quotient = (orders[-1] * np.arange(len(orders[-1])))[2:]
        orders.append(np.convolve(quotient, first)[: len(quotient)])
    return [order[: 15 - k].tolist() for k, order in enumerate(orders)]


_ORDERS = {f"h{k}": polynomial(*coefficients) for k, coefficients in enumerate(_expansion())}
_asymptotic = generate(
    "asymptotic", ["s", "r"], ["return " + " + ".join(f"r * ({name}(s)" for name in _ORDERS) + ")" * len(_ORDERS)], **_ORDERS
)
_leading, _correction = _ORDERS["h0"], _ORDERS["h1"]
_leading_slope = polynomial(-1 / 2, 1 / 6, 0, -1 / 180)


@device
def _by_series(z: Real, log_z: Real, shape: Real) -> Real:
    term = 1 / shape
    weight = digamma(shape + 1) - log_z
    total = term * weight
    for n in range(1, _MAX_TERMS):
        inverse = 1 / (shape + n)
        term *= z * inverse
        weight += inverse
        total += term * weight
        if not term * (abs(weight) + inverse) > _TOLERANCE * total:
            break
    return total


@device
def _lentz(a: Real, da: Real, b: Real, db: Real, x: Real, dx: Real) -> tuple[Real, Real]:
    """b + a / x, and its derivative."""
    inverse = 1 / x
    return b + a * inverse, db + (da - a * inverse * dx) * inverse


@device
def _by_fraction(z: Real, shape: Real) -> Real:
    """Legendre's fraction for the upper tail, by Lentz's method."""
    b = z + 1 - shape
    value, slope, c, dc, d, dd = b, -1 / b, b, -1.0, INFINITY, 0.0  # The slope is that of the value's logarithm.
    for n in range(1, _MAX_TERMS):
        b += 2
        c, dc = _lentz(n * (shape - n), 1.0 * n, b, -1.0, c, dc)
        d, dd = _lentz(n * (shape - n), 1.0 * n, b, -1.0, d, dd)
        step = dc / c - dd / d
        value *= c / d
        slope += step
        if not abs(c / d - 1) + abs(step) > _TOLERANCE:
            break
    return (log(z / shape) - digamma_excess(shape) - slope) / value


@device_routine
def log_gamma_slope(log_z: Real, shape: Real) -> Real:
    """The derivative of log(z) by the shape, for a standard gamma variate z."""
    s, z = log_z - log(shape), exp(log_z)
    if shape >= _LARGE_GAMMA_SHAPE and abs(s) < 1:
        return _asymptotic(s, 1 / shape)
    return _by_series(z, log_z, shape) if z < shape + 4 else _by_fraction(z, shape)


@device
def gamma_slope(z: Real, shape: Real) -> Real:
    """The derivative of a standard gamma variate z by its shape."""
    if not 0 < z < INFINITY:
        return 0.0 if z == 0 else 1.0
    return z * log_gamma_slope(log(z), shape)


@device
def _log_share(x: Real, rest: Real) -> Real:
    return log_near(x, -rest) if x > 0.5 else log(x)


@device
def _below_mode(x: Real, y: Real, a: Real, b: Real) -> tuple[Real, Real]:
    """The continued fraction of the incomplete beta function, by Lentz's method."""
    value, by_a, by_b = 1.0, 0.0, 0.0
    c, c_a, c_b, d, d_a, d_b = 1.0, 0.0, 0.0, INFINITY, 0.0, 0.0
    change = INFINITY
    for n in range(1, _MAX_TERMS):
        m = n >> 1
        low, high = 1 / (a + (n - 1)), 1 / (a + n)
        if (n & 1) != 0:
            term_b = -(a + m) * low * x * high
            term = term_b * (a + b + m)
            term_a = term_b + term * (m * low / (a + m) - high)
        else:
            term_b = m * low * x * high
            term = term_b * (b - m)
            term_a = -term * (low + high)
        c_b = _lentz(term, term_b, 1.0, 0.0, c, c_b)[1]
        d_b = _lentz(term, term_b, 1.0, 0.0, d, d_b)[1]
        c, c_a = _lentz(term, term_a, 1.0, 0.0, c, c_a)
        d, d_a = _lentz(term, term_a, 1.0, 0.0, d, d_a)
        step_a, step_b = c_a / c - d_a / d, c_b / c - d_b / d
        value *= c / d
        by_a += step_a
        by_b += step_b
        before, change = change, abs(c / d - 1) + abs(step_a) + abs(step_b)
        if not before + change > _TOLERANCE:
            break
    factor = -1 / (a * value)
    of_a = _log_share(x, y) + digamma_step(a, b) - 1 / a - by_a
    return factor * of_a, factor * (_log_share(y, x) + digamma_step(b, a) - by_b)


@device
def _near_gamma(x: Real, y: Real, a: Real, b: Real) -> tuple[Real, Real]:
    """When b dwarfs a, -(b + (a - 1) / 2) log(y) is a gamma variate of shape a, to second order."""
    rate, w = b + (a - 1) / 2, -_log_share(y, x)
    return w / x * (log_gamma_slope(log(w * rate), a) - 0.5 / rate), -w / x / rate


@device
def _both_large(x: Real, a: Real, b: Real) -> Real:
    """Two terms of the expansion in 1 / a, from the same equation as the gamma law's."""
    mean = 1 / (1 + b / a)
    s = log(x) + log1p(b / a)
    return (_leading(s) + ((1 - mean) * _correction(s) - mean * _leading_slope(s)) / a) / a


@device_routine
def logit_slopes(x: Real, y: Real, a: Real, b: Real) -> tuple[Real, Real]:
    """The derivatives of log(x / y) by a and by b, for a beta variate x and y = 1 - x. They are 0 at either end."""
    if not (x > 0 and y > 0):
        return 0.0, 0.0
    if min(a, b) >= _LARGE_BETA_SHAPES:
        return _both_large(x, a, b), -_both_large(y, b, a)
    is_lopsided = max(a, b) > _LOPSIDED * max(min(a, b), 1.0)
    is_mirrored = a > b if is_lopsided else x * (b + 1) > y * (a + 1)
    near, far, first, second = (y, x, b, a) if is_mirrored else (x, y, a, b)
    by_first, by_second = _near_gamma(near, far, first, second) if is_lopsided else _below_mode(near, far, first, second)
    return (-by_second, -by_first) if is_mirrored else (by_first, by_second)
