"""Random permutations."""

from mxsample.ops.random.permutation import rows, shuffle

__all__ = ["rows", "shuffle"]
