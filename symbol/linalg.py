"""`sym.linalg`: each operator named `_linalg_NAME`."""

from mxsample.ndarray.namespaces import linalg_operators
from mxsample.symbol.compose import function
from mxsample.symbol.symbol import Symbol

__getattr__, __dir__ = linalg_operators(lambda operator, name: function(operator, Symbol, name))
