"""Random permutations."""

from mxsample.ops.random.permutation import shuffle

__all__ = ["shuffle"]
