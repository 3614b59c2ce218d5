"""`nd.contrib`: loops and branches, the samplers that MXNet keeps there, and each operator named `_contrib_NAME`."""

from mxsample.ndarray.control import cond as cond
from mxsample.ndarray.control import foreach as foreach
from mxsample.ndarray.control import while_loop as while_loop
from mxsample.ndarray.functions import boolean_mask as boolean_mask
from mxsample.ndarray.namespaces import with_contrib_operators
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = with_contrib_operators(
    lambda operator, name: getattr(NDArray._front, operator), *publish_samplers(globals(), "contrib", NDArray._front)
)
