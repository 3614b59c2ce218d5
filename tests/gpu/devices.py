"""Choosing what `mx.gpu(0)` is: the stand-in, or a real device."""

import os

import pytest

from mxsample.engine.context import gpu
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu import backend

ON_DEVICE = os.environ.get("MXSAMPLE_TEST_DEVICE") == "1"
offline_only = pytest.mark.skipif(ON_DEVICE, reason="it looks into the stand-in")
device_only = pytest.mark.skipif(not ON_DEVICE, reason="it is too large for the stand-in")
import_real_cupy = backend.import_cupy


def select_device():
    """Return `gpu(0)`. Unless a real device is asked for, the stand-in replaces CuPy from now on."""
    if ON_DEVICE:
        try:
            import_real_cupy()
        except MXNetError as error:
            pytest.skip(str(error))
    else:
        from gpu.standin.library import standin

        backend.import_cupy = lambda: standin
    return gpu(0)
