"""The errors and type tuples that MXNet programs import from `mx.base`."""

import numpy as np

from mxsample.engine.errors import MXNetError
from mxsample.ndarray.ndarray import NotSupportedForSparseNDArray
from mxsample.symbol.methods import NotImplementedForSymbol

__all__ = [
    "MXNetError",
    "NotImplementedForSymbol",
    "NotSupportedForSparseNDArray",
    "integer_types",
    "mx_real_t",
    "numeric_types",
    "string_types",
]

integer_types = (int, np.int32, np.int64)
numeric_types = (float, int, np.generic)
string_types = (str,)
mx_real_t = np.float32
