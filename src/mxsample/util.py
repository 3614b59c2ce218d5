"""The NumPy modes, and the device queries that MXNet keeps beside them."""

from mxsample.context import gpu_memory_info as get_gpu_memory  # noqa: F401
from mxsample.context import num_gpus as get_gpu_count  # noqa: F401
from mxsample.ndarray.modes import *  # noqa: F403
