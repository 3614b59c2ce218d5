"""The samplers for `mx.np` arrays, with NumPy's names and conventions."""

from mxsample.ndarray.numpy.multiarray import ndarray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = publish_samplers(globals(), "np", ndarray._front)
