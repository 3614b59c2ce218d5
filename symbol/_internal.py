"""Where MXNet keeps the operators whose names start with an underscore. `sym.op` has them too."""

from mxsample.symbol.op import __dir__, __getattr__  # noqa: F401
