"""The samplers for NDArrays, with MXNet's names and conventions."""

import functools

from mxsample.ndarray.eager import function
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import Front, publish_samplers

FRONT = Front(NDArray, functools.partial(function, cls=NDArray))
__getattr__, __dir__ = publish_samplers(globals(), "random", FRONT)
