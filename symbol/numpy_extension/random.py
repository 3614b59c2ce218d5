"""The samplers for Symbols that mx.npx.random has."""

from mxsample.symbol.numpy.symbol import NumpySymbol
from mxsample.symbol.samplers import publish_symbolic

__getattr__, __dir__ = publish_symbolic(globals(), "npx", NumpySymbol)
