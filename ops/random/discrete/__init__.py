"""The laws of one whole number, and dropout."""

from mxsample.ops.random.discrete import bernoulli, dropout, integers, laws, zipfian

__all__ = ["bernoulli", "dropout", "integers", "laws", "zipfian"]
