"""The discrete samplers other than index draws: counts, integer laws, Bernoulli draws and permutations."""

from mxsample.ops.random.discrete import integers, shuffle

__all__ = ["integers", "shuffle"]
