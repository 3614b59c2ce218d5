"""What MXNet 1.x keeps under `mx.contrib`."""

import sys

from mxsample.contrib import autograd
from mxsample.ndarray import contrib as ndarray
from mxsample.symbol import contrib as symbol

__all__ = ["autograd", "nd", "ndarray", "sym", "symbol"]

nd, sym = ndarray, symbol
# MXNet's are modules of this package, which programs import by their dotted names.
sys.modules.update({f"{__name__}.ndarray": ndarray, f"{__name__}.symbol": symbol})
