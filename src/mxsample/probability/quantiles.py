"""Quantiles by bisection, for a law that has a distribution function but no inverse of it in closed form."""

import math
import sys
from collections.abc import Callable
from typing import Any

from mxsample.ndarray import numpy as np
from mxsample.probability import arrays as xp
from mxsample.probability.arrays import Array

Formula = Callable[[Array], Array]


def whole_quantile(cdf: Formula, p: Array, high: Any) -> Array:
    """The least count whose `cdf` reaches p, digit by binary digit. `high` is the end of the support."""
    digits = math.frexp(high)[1] if isinstance(high, int | float) and high < math.inf else 53
    below = np.zeros_like(p) - 1
    for digit in reversed(range(digits)):
        tried = below + 2.0**digit
        below = np.where(cdf(tried) < p, tried, below)
    return xp.constant(below + 1)


def real_quantile(cdf: Formula, log_density: Formula, p: Array) -> Array:
    """The sign is found first, then the size to within a factor of 2, and then the digits."""
    sign = np.where(cdf(np.zeros_like(p)) < p, np.ones_like(p), -np.ones_like(p))
    near, far = np.full_like(p, sys.float_info.min), np.full_like(p, sys.float_info.max / 2)
    for step in range(11 + 52):
        middle = np.sqrt(near) * np.sqrt(far) if step < 11 else (near + far) / 2
        is_short = (cdf(sign * middle) - p) * sign < 0
        near, far = np.where(is_short, middle, near), np.where(is_short, far, middle)
    x = xp.constant(sign * near)
    # Newton's steps from the root move it by nothing, but have its derivatives: two of them up to the third.
    is_regular = abs(xp.constant(log_density(x))) < -math.log(sys.float_info.min)
    for _ in range(2):
        step = (cdf(x) - p) * np.exp(-np.where(is_regular, log_density(x), 0.0)) * is_regular
        x = x - (step - xp.constant(step))
    return x
