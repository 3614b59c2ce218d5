"""`mx.np.linalg`."""

from mxsample.ndarray.numpy.linalg import __dir__, __getattr__, cholesky, inv, norm, slogdet  # noqa: F401
