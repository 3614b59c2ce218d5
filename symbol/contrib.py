"""`sym.contrib`: loops and branches, the samplers that MXNet keeps there, and each operator named `_contrib_NAME`."""

from mxsample.ndarray.namespaces import with_contrib_operators
from mxsample.symbol.compose import function
from mxsample.symbol.control.functions import cond as cond
from mxsample.symbol.control.functions import foreach as foreach
from mxsample.symbol.control.functions import while_loop as while_loop
from mxsample.symbol.samplers import publish_symbolic
from mxsample.symbol.symbol import Symbol

__getattr__, __dir__ = with_contrib_operators(
    lambda operator, name: function(operator, Symbol, name.lower()), *publish_symbolic(globals(), "contrib", Symbol)
)
