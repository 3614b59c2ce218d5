"""MXNet's helpers for writing a distribution."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from mxsample.ndarray import numpy as np
from mxsample.ndarray.base import ArrayBase
from mxsample.ndarray.numpy.dispatch import ARRAYS
from mxsample.probability import arrays as xp
from mxsample.probability.distribution import as_shape
from mxsample.probability.transformation import like

__all__ = [
    "cached_property", "constraint_check", "digamma", "erf", "erfinv", "gammaln", "logit2prob", "prob2logit",
    "sample_n_shape_converter",
]  # fmt: skip


def prob2logit(prob: Any, binary: bool = True) -> Any:
    """The log-odds of each probability, or if not `binary` its logarithm."""
    p = xp.floating(prob)
    return like(xp.safe_log(p) - xp.safe_log1p(-p) if binary else xp.safe_log(p), prob)


def logit2prob(logit: Any, binary: bool = True) -> Any:
    """The sigmoid, or if not `binary` the softmax along the last axis."""
    return like(xp.sigmoid(xp.floating(logit)) if binary else xp.softmax(xp.floating(logit), axis=-1), logit)


def sample_n_shape_converter(size: Any) -> Any:
    """The `size` with which a sampler of `np.random` puts these axes before its parameters'."""
    return None if size is None else (-2, *as_shape(size))


def _getter(name: str) -> Callable[[], Callable[..., Any]]:
    def function(value: Any, *arguments: Any) -> Any:
        result = getattr(ARRAYS, name)(
            value if isinstance(value, ArrayBase) else xp.as_np(value, np.dtype(float)), *arguments
        )
        return result.item() if isinstance(value, int | float) else like(result, value)

    return lambda: function


# As in MXNet, each takes no argument and returns a function of an array or a number.
constraint_check, digamma, erf, erfinv, gammaln = map(
    _getter, ("_npx_constraint_check", "digamma", "erf", "erfinv", "gammaln")
)
