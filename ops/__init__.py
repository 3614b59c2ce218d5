"""The operators. Importing this package registers them, and compiles nothing."""

from mxsample.ops import random, tensor
from mxsample.ops.math import operators

__all__ = ["operators", "random", "tensor"]
