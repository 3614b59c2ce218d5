"""The samplers for `mx.np` arrays that NumPy lacks."""

from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = publish_samplers(globals(), "npx", ndarray._front)
