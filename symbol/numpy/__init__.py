"""`sym.np`: the samplers of `mx.np.random`, for Symbols."""

from mxsample.symbol.numpy import random

__all__ = ["random"]
