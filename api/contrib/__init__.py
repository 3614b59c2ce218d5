"""What MXNet 1.x keeps under `mx.contrib`."""

from mxsample.contrib import autograd
from mxsample.ndarray import contrib as ndarray
from mxsample.symbol import contrib as symbol

__all__ = ["autograd", "nd", "ndarray", "sym", "symbol"]

nd, sym = ndarray, symbol
