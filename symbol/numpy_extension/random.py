"""The samplers for Symbols that mx.npx.random has."""

from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import NumpySymbol

__getattr__, __dir__ = publish_symbolic(globals(), "npx", NumpySymbol)
