"""`mx.np.linalg`."""

from mxsample.ndarray.numpy.linalg import __dir__, __getattr__, cholesky, det, inv, norm, slogdet, solve, svdvals  # noqa: F401
