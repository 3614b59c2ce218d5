"""The discrete samplers other than index draws: counts, integer laws, Bernoulli draws and permutations."""

from mxsample.ops.random.discrete import bernoulli, counts, dropout, integers, laws, shuffle, zipfian

__all__ = ["bernoulli", "counts", "dropout", "integers", "laws", "shuffle", "zipfian"]
