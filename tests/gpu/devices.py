"""Choosing what `mx.gpu(0)` is: the mock, or a real device."""

import os

import pytest
from gpu import mock

from mxsample.engine.context import gpu
from mxsample.engine.errors import MXNetError
from mxsample.engine.gpu.backend import import_cupy

ON_DEVICE = os.environ.get("MXSAMPLE_TEST_DEVICE") == "1"
offline_only = pytest.mark.skipif(ON_DEVICE, reason="it looks into the mock driver")
device_only = pytest.mark.skipif(not ON_DEVICE, reason="it is too large for the mock driver")


def select_device():
    """Return `gpu(0)`. Unless a real device is asked for, CuPy runs over the mock driver from now on."""
    if not ON_DEVICE:
        mock.install()
    try:
        import_cupy()
    except MXNetError as error:
        (pytest.skip if ON_DEVICE else pytest.fail)(str(error))
    return gpu(0)


def events_of(work):
    """What the second call of `work` asks of the mock driver."""
    from gpu.mock.driver import logged

    work()
    with logged() as log:
        work()
    return log
