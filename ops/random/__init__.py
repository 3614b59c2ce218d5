"""The samplers and their densities."""

from mxsample.ops.random import adapters, categorical, continuous, discrete, keys, permutation, quasi, tickets, vector

__all__ = ["adapters", "categorical", "continuous", "discrete", "keys", "permutation", "quasi", "tickets", "vector"]
