"""The laws of one real number."""

from mxsample.ops.random.continuous import (
    beta,
    gamma,
    kumaraswamy,
    location_scale,
    loggamma,
    noncentral,
    powers,
    rescaled,
    triangular,
    truncated_normal,
    vonmises,
    wald,
)

__all__ = [
    "beta",
    "gamma",
    "kumaraswamy",
    "location_scale",
    "loggamma",
    "noncentral",
    "powers",
    "rescaled",
    "triangular",
    "truncated_normal",
    "vonmises",
    "wald",
]
