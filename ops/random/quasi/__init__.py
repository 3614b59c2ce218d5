"""Quasi-random points, which fill a cube more evenly than independent draws do."""

from mxsample.ops.random.quasi import sobol

__all__ = ["sobol"]
