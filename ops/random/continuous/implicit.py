"""How a gamma or a beta variate moves with its shapes when its quantile is held fixed, to about nine digits.

That is minus the derivative of the CDF, over the density (Figurnov, Mohamed and Mnih, "Implicit reparameterization
gradients", 2018). The CDF's series or continued fraction is differentiated term by term, and its leading factor cancels
against the density. They converge slowly only near the mean of a large shape, where an expansion in 1 / shape takes
over. So a fixed number of terms serves everywhere, and the loops around these functions vectorise.
"""

from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_device_function, numbered
from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import arity
from mxsample.ops.math.elementary import exp, horner, log, log_near
from mxsample.ops.math.special import digamma, digamma_step, log1p_scaled, scaled_quotient

_LARGE_SHAPE = 10.0
_NEGLIGIBLE = 3e-11
_LEAD = 3.0  # The fraction for the upper tail converges fast only from this far above the shape.


def _orders() -> list[np.ndarray]:
    """The coefficients [j, i] of m**j s**i in each h_k, where d logit(x) / da = sum(h_k / a**(k + 1)).

    Here x is a beta variate of mean m, and s = log(x / m). The density's continuity equation gives h_0 = s / expm1(s)
    and h_k = (c_k + (1 - m exp(s)) h'_(k-1)) / expm1(s), where c_k cancels the constant term. As m goes to 0, logit(x)
    becomes the logarithm of a gamma variate.
    """
    length = 32
    exponential = 1 / np.cumprod([1.0, *range(1, length + 1)])
    first = np.ones(length)
    for n in range(1, length):
        first[n] = -first[:n] @ exponential[n + 1 : 1 : -1]
    orders = [first[None]]
    for _ in range(7):
        slopes = (orders[-1] * np.arange(orders[-1].shape[1]))[:, 1:]
        count = slopes.shape[1]
        numerators = np.vstack([slopes, np.zeros(count)])
        numerators[1:] -= [np.convolve(row, exponential)[:count] for row in slopes]
        orders.append(np.array([np.convolve(row[1:], first)[: count - 1] for row in numerators]))
    return orders


def _expansion(powers_of_mean: slice) -> Any:
    """That sum, without the terms that cannot matter where |s| < 1 and a = 1 / r is large."""

    def in_s(row: np.ndarray, k: int) -> str:
        matter = np.flatnonzero(np.abs(row) > _NEGLIGIBLE * _LARGE_SHAPE**k)
        return horner(row[: matter.max(initial=0) + 1].tolist(), "s")

    terms = [horner([in_s(row, k) for row in order[powers_of_mean]], "m") for k, order in enumerate(_orders())]
    return generate_device_function("expansion", ["s", "m", "r"], [f"return r * {horner(terms, 'r')}"], fma=fma)


_gamma_expansion, _beta_expansion = _expansion(slice(1)), _expansion(slice(None))


def _unrolled(step: Any, count: int) -> Any:
    """A function of (state, *rest) that sets `state = step(k, state, *rest)` for k from `count` down to 1."""
    rest = numbered("argument", arity(step) - 2)
    body = [f"state = step({k}.0, state, {', '.join(rest)})" for k in range(count, 0, -1)]
    return generate_device_function("unrolled", ["state", *rest], [*body, "return state"], step=step)


def _series_step(k: Real, state: Any, scaled_z: Real, scaled_shape: Real, unit: Real) -> tuple[Real, ...]:
    """1 + z / (shape + k) times a ratio, with the derivatives of both its parts. `unit` keeps them in range."""
    above, above_slope, below, below_slope = state
    factor = fma(k, unit, scaled_shape)
    product, slope = factor * below, fma(factor, below_slope, unit * below)
    return fma(scaled_z, above, product), fma(scaled_z, above_slope, slope), product, slope


def _fraction_step(tail: Any, term: Real, term_slope: Real, base: Real, base_slope: Real) -> tuple[Real, Real]:
    """base + term / tail, and its derivative."""
    value, slope = tail
    inverse = 1 / value
    return fma(term, inverse, base), fma(fma(-term * inverse, slope, term_slope), inverse, base_slope)


def _legendre_step(k: Real, tail: Any, gap: Real, shape: Real) -> tuple[Real, Real]:
    return _fraction_step(tail, k * (shape - k), k, gap + (2 * k - 1), -1.0)


_series, _legendre_fraction = _unrolled(_series_step, 32), _unrolled(_legendre_step, 14)


def gamma_log_slope(z: Real, log_z: Real, shape: Real) -> Real:
    """The derivative of log(z) by the shape, for a standard gamma variate z, which may have underflowed."""
    s, weight = log_z - log(shape), log_z - digamma(shape + 1)
    unit = 1 / (shape + 16)
    above, above_slope, below, below_slope = _series((1.0, 0.0, 1.0, 0.0), z * unit, shape * unit, unit)
    by_series = -(above * (weight - below_slope / below) + above_slope) / (below * shape)
    value, slope = _legendre_fraction((z - shape + 29, -1.0), z - shape, shape)
    by_fraction = (weight + 1 / shape - slope / value) / value
    is_central = (shape >= _LARGE_SHAPE) & (abs(s) < 1)
    return _gamma_expansion(s, 0.0, 1 / shape) if is_central else by_series if z < shape + _LEAD else by_fraction


def log_gamma_slope(log_z: Real, shape: Real) -> Real:
    return gamma_log_slope(exp(log_z), log_z, shape)


# fmt: off
def _beta_step(
    k: Real, state: Any, x: Real, p: Real, q: Real, p_slope: Real, gap: Real, gap_slope: Real
) -> tuple[Real, ...]:
    # fmt: on
    """Level k of the fraction for I_x(p, q) in DiDonato and Morris, "Algorithm 708" (1992), which cancels nothing.

    The state is the fraction below the level, with its derivative, and the numerator over that, with its derivative.
    """
    value, slope, term, term_slope = state
    low, high = 1 / (p + (2 * k - 1)), 1 / (p + (2 * k + 1))
    u = k * (q - k) * x * low
    u_slope = (k * x * (1 - p_slope) - u * p_slope) * low
    share, reach = (p + k) * high, fma(k, 2 - x, gap + 1)
    base_slope = fma(share, gap_slope, fma((k + 1) * p_slope * high, high * reach, u_slope))
    value, slope = _fraction_step((value, slope), term, term_slope, fma(share, reach, k + u), base_slope)
    v, w = (p + q + (k - 1)) * x, (p + (k - 1)) * low
    return value, slope, u * v * w, fma(u_slope, v * w, u * fma(v * low, k * p_slope * low, x * w))


_beta_fraction = _unrolled(_beta_step, 16)


def logit_slope(x: Real, y: Real, a: Real, b: Real) -> Real:
    """The derivative of log(x / y) by a, for a beta variate x and y = 1 - x. It is 0 at either end."""
    log_x = log_near(x, -y) if x > 0.5 else log(x)
    s = log_x + log1p_scaled(scaled_quotient(b, a))
    if (a >= _LARGE_SHAPE) & (abs(s) < 1):
        result = _beta_expansion(s, 1 / (1 + b / a), 1 / a)
    else:
        is_mirrored = x * (b + _LEAD) > y * (a + _LEAD)
        near, far, p, q, p_slope = (y, x, b, a, 0.0) if is_mirrored else (x, y, a, b, 1.0)
        gap, gap_slope = p * far - q * near, -y if is_mirrored else y
        value, slope, term, term_slope = _beta_fraction((1.0, 0.0, 0.0, 0.0), near, p, q, p_slope, gap, gap_slope)
        share = p / (p + 1)
        base_slope = share * gap_slope + p_slope * (gap + 1) / (p + 1) / (p + 1)
        value, slope = _fraction_step((value, slope), term, term_slope, share * (gap + 1), base_slope)
        result = (log_x + digamma_step(a, b) - slope / value) / (value if is_mirrored else -value)
    return result if (x > 0) & (y > 0) else 0.0
