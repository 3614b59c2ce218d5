"""The samplers and their densities."""

from mxsample.ops.random import categorical, discrete, keys, laws

__all__ = ["categorical", "discrete", "keys", "laws"]
