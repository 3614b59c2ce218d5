"""The samplers and their densities."""

from mxsample.ops.random import discrete, index, keys, laws

__all__ = ["discrete", "index", "keys", "laws"]
