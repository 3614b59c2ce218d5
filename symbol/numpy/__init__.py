"""`sym.np`: the functions of `mx.np` that need neither values nor shapes in advance, for symbols."""

# ruff: noqa: F401, F403
from mxsample.ndarray.numpy.functions import *
from mxsample.symbol.numpy import random
from mxsample.symbol.numpy.creation import *
from mxsample.symbol.numpy.symbol import NumpySymbol

_Symbol = NumpySymbol  # MXNet's name for it.
