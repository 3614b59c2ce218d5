"""`mx.np.linalg`."""

from mxsample.ndarray.numpy.linalg import __dir__, __getattr__, norm  # noqa: F401
