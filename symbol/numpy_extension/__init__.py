"""`sym.npx`: the samplers of `mx.npx.random`, for Symbols."""

from mxsample.symbol.numpy_extension import random

__all__ = ["random"]
