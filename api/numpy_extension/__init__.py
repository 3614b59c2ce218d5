"""`mx.npx`: the modes, and the operators for `mx.np` arrays that NumPy lacks."""

from mxsample.ndarray.functions import waitall
from mxsample.ndarray.modes import is_np_array, is_np_shape, reset_np, set_np
from mxsample.numpy_extension import random

__all__ = ["is_np_array", "is_np_shape", "random", "reset_np", "set_np", "waitall"]
