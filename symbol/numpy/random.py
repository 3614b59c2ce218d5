"""The samplers for Symbols, with NumPy's names and conventions."""

from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import NumpySymbol

__getattr__, __dir__ = publish_symbolic(globals(), "np", NumpySymbol)
