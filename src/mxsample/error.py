"""The classes of errors. Each is an MXNetError, and also the built-in class that a Python user expects."""

from mxsample.engine.errors import (
    ArgumentError,
    ArgumentTypeError,
    MXNetError,
    OutOfMemoryError,
    OutOfRangeError,
    UnsupportedError,
)

__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "InternalError",
    "MXNetError",
    "OutOfMemoryError",
    "OutOfRangeError",
    "UnsupportedError",
]


class InternalError(MXNetError):
    """MXNet's class for a fault of its own. Programs catch it; mxsample does not raise it."""
