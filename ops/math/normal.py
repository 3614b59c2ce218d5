"""The standard normal law's tails, in float64."""

import math

from mxsample.engine.kernels.language import Real, device_routine
from mxsample.ops.math.elementary import exp, polynomial

_mills_series = polynomial(1, -1, 3, -15, 105, -945, 10395, -135135)


@device_routine
def mills(x: Real) -> Real:
    """The mass beyond x >= 0, over the density there."""
    if x > 25:
        return _mills_series(1 / (x * x)) / x
    return math.erfc(x / math.sqrt(2.0)) * exp(x * x / 2) * math.sqrt(math.pi / 2)
