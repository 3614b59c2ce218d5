"""`nd.contrib`: the samplers that MXNet keeps there, and each operator named `_contrib_NAME`."""

from mxsample.ndarray.functions import boolean_mask as boolean_mask
from mxsample.ndarray.namespaces import with_contrib_operators
from mxsample.ndarray.ndarray import NDArray
from mxsample.ops.random.front import publish_samplers

__getattr__, __dir__ = with_contrib_operators(
    lambda operator, name: getattr(NDArray._front, operator), *publish_samplers(globals(), "contrib", NDArray._front)
)
