"""The samplers for NDArrays, with MXNet's names and conventions."""

from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = publish_samplers(globals(), "random", NDArray._front)
