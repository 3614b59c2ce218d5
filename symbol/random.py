"""The samplers for Symbols, with MXNet's names and conventions."""

from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import Symbol

__getattr__, __dir__ = publish_symbolic(globals(), "random", Symbol)
