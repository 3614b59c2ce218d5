"""The samplers and their densities."""

from mxsample.ops.random import categorical, continuous, discrete, keys, permutation, quasi, tickets, vector

__all__ = ["categorical", "continuous", "discrete", "keys", "permutation", "quasi", "tickets", "vector"]
