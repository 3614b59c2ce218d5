"""`nd.contrib`."""

from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = publish_samplers(globals(), "contrib", NDArray._front)
