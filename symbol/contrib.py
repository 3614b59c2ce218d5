"""What MXNet keeps under contrib, for Symbols."""

from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import Symbol

__getattr__, __dir__ = publish_symbolic(globals(), "contrib", Symbol)
