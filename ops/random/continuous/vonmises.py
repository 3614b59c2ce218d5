"""The von Mises law, on the circle. A cosine is written as 1 - 2 h, where h is the haversine, lest it round to 1."""

import math
from typing import Any

import numpy as np

from mxsample.engine.kernels.codegen import generate_device_function
from mxsample.engine.kernels.language import Real, fma
from mxsample.engine.kernels.precision import real
from mxsample.engine.kernels.validation import Domain
from mxsample.ops.math.circular import angle, bessel_gap, log_scaled_bessel
from mxsample.ops.math.elementary import NAN, exp, log_positive, sincospi
from mxsample.ops.math.special import LOG_ROOT_TWO_PI
from mxsample.ops.random.bits.noise import CENTRED, EXPONENTIAL
from mxsample.ops.random.declare.registration import register_distribution
from mxsample.ops.random.distribution import Distribution, Parameter

_TURN = 2 * math.pi
_NEGLIGIBLE = 36.0  # Where the log-density has fallen by this much, nothing is left of an integral.


def _wrapped(x: Real) -> Real:
    return fma(np.rint(x * real(1 / _TURN)), real(-_TURN), x)


def _setup(mu: Real, kappa: Real) -> tuple[Real, Real, Real, Real]:
    """The paper's c at the mode, the scale of the proposal's tangent, and how c grows with that."""
    least = 0.5 + 0.25 / (math.sqrt(kappa * kappa + 0.25) + kappa)
    square = least / (least + 2 * kappa)
    return _wrapped(mu), least, math.sqrt(square), 2 * kappa * square


def _draw(t: Real, e: Real, mu: Real, least: Real, narrowing: Real, growth: Real) -> Real:
    sine, cosine = sincospi(t)
    height = abs(sine) * narrowing
    c = fma(growth, sine * sine / fma(height, height, cosine * cosine), least)
    x = _wrapped(fma(angle(height, abs(cosine)), real(2) if t > real(0) else real(-2), mu))
    return x if c - real(1) - log_positive(c) <= e else real(NAN)


def _bounds(mu: Real, kappa: Real) -> tuple[Real, Real]:
    return -math.pi, math.pi


def _haversine(x: Real) -> Real:
    sine = sincospi(_wrapped(x) / _TURN)[0]
    return sine * sine


def _integral(integrand: Any) -> Any:
    """The function (start, stop, p, q, r) that integrates `integrand(t, p, q, r)`, by Gauss and Legendre's rule."""
    nodes, weights = (array.tolist() for array in np.polynomial.legendre.leggauss(24))
    terms = (
        f"total += {weight} * integrand(start + half * {1 + node}, p, q, r)"
        for node, weight in zip(nodes, weights, strict=True)
    )
    body = ["half, total = (stop - start) / 2, 0.0", *terms, "return total * half"]
    return generate_device_function("integral", ["start", "stop", "p", "q", "r"], body, integrand=integrand)


def _tail_end(h: Real, kappa: Real) -> Real:
    end = min(h + _NEGLIGIBLE / 2 / kappa, 1.0)
    return 2 * angle(math.sqrt(end), math.sqrt(1 - end))


def _flow(t: Real, h: Real, kappa: Real, gap: Real) -> Real:
    """The derivative of the density at t by kappa, over the density where the haversine is h."""
    here = _haversine(t)
    return (gap - 2 * here) * exp(2 * kappa * (h - here))


_total_flow = _integral(_flow)


def _derivative(z: Real, mu: Real, kappa: Real) -> tuple[Real, Real]:
    """The flow has the integral 0 over a half circle, so either side of z serves. On one it keeps its sign."""
    h, gap = _haversine(z), bessel_gap(kappa)
    slope = _total_flow(abs(z), 0.0 if 2 * h < gap else _tail_end(h, kappa), h, kappa, gap)
    return 1.0, slope if z > 0 else -slope


def _log_density(x: Real, mu: Real, kappa: Real) -> Real:
    return -2 * kappa * _haversine(x - mu) - log_scaled_bessel(kappa) - 2 * LOG_ROOT_TWO_PI


def _score(x: Real, mu: Real, kappa: Real) -> tuple[Real, Real, Real]:
    sine, cosine = sincospi(_wrapped(x - mu) / _TURN)
    pull = 2 * kappa * sine * cosine
    return -pull, pull, bessel_gap(kappa) - 2 * sine * sine


def _cdf(xp: Any, x: Any, mu: Any, kappa: Any) -> Any:
    reach = xp.constant(14 / xp.sqrt(xp.wide(kappa)))

    def from_the_mode(turned: Any) -> Any:
        turns = xp.rint(turned / _TURN)
        nodes, weights = xp.quadrature(0, xp.clip(turned - turns * _TURN, -reach, reach))
        return turns + (weights * xp.exp(xp.log_prob("vonmises", nodes, 0.0, kappa[..., None]))).sum(-1)

    return from_the_mode(xp.clip(xp.wide(x), -math.pi, math.pi) - mu) - from_the_mode(-math.pi - xp.wide(mu))


register_distribution(
    Distribution(
        "vonmises",
        """Draw an angle from -pi to pi, from the von Mises law. Its density takes any angle.

The method is that of Best and Fisher, "Efficient simulation of the von Mises distribution" (1979).""",
        (
            Parameter("mu", Domain(-1e9, 1e9, "from -1e9 to 1e9"), doc="The mode.", standard=0),
            Parameter("kappa", Domain(0, 1e30, "from 0 to 1e30"), doc="The concentration.", example=(2, 4)),
        ),
        _draw,
        (CENTRED, EXPONENTIAL),
        _setup,
        rejects=True,
        cannot_fail=True,
        bounds=_bounds,
        float32=True,
        derivative=_derivative,
        log_density=_log_density,
        score=_score,
        is_possible=True,
        cdf=_cdf,
        entropy=lambda xp, mu, kappa: xp.log_scaled_bessel(kappa) + kappa * xp.bessel_gap(kappa) + 2 * LOG_ROOT_TWO_PI,
        mean=lambda xp, mu, kappa: mu,
        variance=lambda xp, mu, kappa: xp.bessel_gap(kappa),
    )
)
