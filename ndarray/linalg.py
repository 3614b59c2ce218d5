"""`nd.linalg`: each operator named `_linalg_NAME`."""

from mxsample.ndarray.namespaces import linalg_operators
from mxsample.ndarray.ndarray import NDArray

__getattr__, __dir__ = linalg_operators(
    lambda operator, name: globals().setdefault(name, getattr(NDArray._front, operator))
)
