"""The operators. Importing this package registers them, and compiles nothing."""

from mxsample.ops import random, tensor

__all__ = ["random", "tensor"]
