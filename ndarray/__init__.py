"""Arrays, and a function for each operator."""

from typing import Any

from mxsample.ndarray import op, random
from mxsample.ndarray.ndarray import NDArray, array

__all__ = ["NDArray", "array", "op", "random"]


def __getattr__(name: str) -> Any:
    globals()[name] = getattr(op, name)
    return globals()[name]
