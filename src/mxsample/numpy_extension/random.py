"""`mx.npx.random`: samplers that return `mx.np` arrays."""

from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ops.random.front import publish_samplers
from mxsample.random import seed  # noqa: F401

__getattr__, __dir__ = publish_samplers(globals(), "npx", ndarray._front)
