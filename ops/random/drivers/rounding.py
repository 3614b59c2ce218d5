"""Rounding a law's bounds to values of the output's dtype that lie within them.

The dtype is given by `epsilon`, its spacing at 1, and by its `finest` spacing. All arithmetic is in float64.
"""

import functools
from typing import Any

import numpy as np

from mxsample.engine.dtypes import FLOAT32, FLOAT64, DType
from mxsample.engine.kernels.language import Real, device, float64_bits, float64_from_bits


@device
def _spacing(x: Real, epsilon: Real, finest: Real) -> Real:
    spacing = float64_from_bits(float64_bits(x) & np.uint64(0x7FF0000000000000)) * epsilon
    return spacing if spacing > finest else finest


@device
def _before(value: Real, epsilon: Real, finest: Real) -> Real:
    return value - _spacing(value * (1 - 2.0**-53) if value > 0.0 else value, epsilon, finest)


@device
def _nearest_of_any(x: Real, epsilon: Real, finest: Real) -> Real:
    spacing = _spacing(x, epsilon, finest)
    return np.rint(x / spacing) * spacing


@device
def _nearest_float32(x: Real, epsilon: Real, finest: Real) -> Real:
    return np.float64(np.float32(x))


@device
def _nearest_float64(x: Real, epsilon: Real, finest: Real) -> Real:
    return x


# A division for each bound would cost more than the draw.
_NEAREST: dict[DType | None, Any] = {FLOAT32: _nearest_float32, FLOAT64: _nearest_float64}


@functools.cache
def inward_rounding(dtype: DType | None, excludes_low: bool, excludes_high: bool) -> tuple[Any, Any]:
    """The functions of `(bound, epsilon, finest)` for the lower and for the upper bound."""
    nearest = _NEAREST.get(dtype, _nearest_of_any)

    @device
    def at_most(x: Real, epsilon: Real, finest: Real) -> Real:
        near = nearest(x, epsilon, finest)
        return _before(near, epsilon, finest) if near > x else near

    @device
    def at_least(x: Real, epsilon: Real, finest: Real) -> Real:
        return -at_most(-x, epsilon, finest)

    @device
    def below(x: Real, epsilon: Real, finest: Real) -> Real:
        """The value before the one to which x rounds: a user who compares a draw with x may round x first."""
        return _before(nearest(x, epsilon, finest), epsilon, finest)

    @device
    def above(x: Real, epsilon: Real, finest: Real) -> Real:
        """The mirror image of `below`, except that the least normal number follows 0."""
        return finest / epsilon if x == 0.0 else -below(-x, epsilon, finest)

    return above if excludes_low else at_least, below if excludes_high else at_most
