"""The tensor operators around the samplers, each written once for NumPy and CuPy."""

from mxsample.ops.tensor import binary, broadcasting, creation, reductions, reshape, subscript, unary

__all__ = ["binary", "broadcasting", "creation", "reductions", "reshape", "subscript", "unary"]
