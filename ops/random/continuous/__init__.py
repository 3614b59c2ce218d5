"""The laws of one real number."""

from mxsample.ops.random.continuous import beta, gamma, location_scale, powers, truncated_normal

__all__ = ["beta", "gamma", "location_scale", "powers", "truncated_normal"]
