"""The gamma law, and those that are made of gamma variates."""

import math

from mxsample.engine.kernel import Real, fma
from mxsample.ops.random.laws.declaration import POSITIVE, SCALE, Distribution, Parameter
from mxsample.ops.random.laws.elementary import NAN, exp, log_near, polynomial
from mxsample.ops.random.laws.noise import EXPONENTIAL, NORMAL
from mxsample.ops.random.laws.precision import constant, real
from mxsample.ops.random.laws.registration import register_distribution

_SERIES_LIMIT = constant(2.0**-4, 2.0**-7)
_series = polynomial(1 / 12, -1 / 15, 1 / 18, -1 / 21, 1 / 24)


def _constants(alpha: Real) -> tuple[Real, Real, Real]:
    """Marsaglia and Tsang's d and c, and the exponent of the uniform that turns shape alpha + 1 into alpha."""
    d = (alpha + 1 if alpha < 1 else alpha) - 1 / 3
    return d, 1 / 3 / math.sqrt(d), 1 / alpha if alpha < 1 else 0.0


def _attempt(z: Real, e: Real, d: Real, c: Real) -> tuple[Real, Real]:
    """v - 1, where the candidate is d v**3, and by how much the exponential e exceeds what accepts it."""
    y = c * z
    v = fma(c, z, real(1))
    # The terms of the paper's test cancel when the shape is large. Its series in y has none that do.
    far = d * fma(y, fma(y, y - real(1.5), real(3)), real(-3) * log_near(v, y))
    near = (z * y) * (z * y) * _series(y)
    excess = e - (near if abs(y) < _SERIES_LIMIT else far)
    return y, excess if (v > real(0)) & (excess > real(0)) else real(NAN)


def _times_cube(x: Real, y: Real) -> Real:
    """x (1 + y)**3, without rounding 1 + y if y is small."""
    v = real(1) + y
    return fma(x, y * fma(y, y + real(3), real(3)), x) if abs(y) < real(0.25) else x * v * (v * v)


def _gamma_setup(alpha: Real, scale: Real) -> tuple[Real, Real, Real, Real]:
    d, c, power = _constants(alpha)
    return d, c, -power / 2, d * scale


def _gamma_draw(z: Real, e: Real, d: Real, c: Real, half_power: Real, factor: Real) -> Real:
    y, excess = _attempt(z, e, d, c)
    x = _times_cube(factor, y)
    if half_power != real(0):
        # An exponential has no memory, so its excess is a new one. In two factors, it underflows only if x does.
        root = exp(excess * half_power)
        x = x * root * root
    return x if excess == excess else excess


def _gamma_derivative(z: Real, alpha: Real, scale: Real) -> tuple[Real, Real]:
    return NAN, z


register_distribution(
    Distribution(
        "gamma",
        """Draw from the gamma law, whose mean is its shape times its scale.

The method is that of Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).""",
        (
            Parameter("alpha", POSITIVE, 1, "The shape.", (0.5, 3), numpy_name="shape", numpy_required=True),
            Parameter("beta", SCALE, 1, "The scale.", (0.5, 1.5), numpy_name="scale", standard=1),
        ),
        _gamma_draw,
        (NORMAL, EXPONENTIAL),
        _gamma_setup,
        rejects=True,
        float32=True,
        derivative=_gamma_derivative,
    )
)
