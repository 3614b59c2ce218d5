"""Where MXNet keeps the operators whose names start with an underscore. `nd.op` has them too."""

from mxsample.ndarray.op import __dir__, __getattr__  # noqa: F401
