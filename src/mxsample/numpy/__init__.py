"""`mx.np`: arrays with NumPy's semantics, and NumPy's functions for them."""

# ruff: noqa: F401, F403, I001
from mxsample.ndarray.numpy import *
from mxsample.ndarray.numpy import __dir__, __getattr__

import mxsample.numpy.random  # Last, since it takes the place of nd.np.random, which has no seed.
