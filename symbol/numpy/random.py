"""The samplers for Symbols, with NumPy's names and conventions."""

from mxsample.symbol.numpy.symbol import NumpySymbol
from mxsample.symbol.samplers import publish_symbolic

__getattr__, __dir__ = publish_symbolic(globals(), "np", NumpySymbol)
