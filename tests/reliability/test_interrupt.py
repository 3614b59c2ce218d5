"""Ctrl-C during a long draw."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import mxsample as mx
from mxsample import nd

SIZE = 40_000_000


@pytest.fixture
def interruptible():
    handler, threads = signal.signal(signal.SIGINT, signal.default_int_handler), mx.get_num_threads()
    yield
    signal.signal(signal.SIGINT, handler)
    mx.set_num_threads(threads)


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_draw_stops_partway_and_the_engine_goes_on(interruptible, threads):
    mx.set_num_threads(threads)
    key = mx.random.key(0)
    expected = nd.random.gamma(0.5, shape=1_000_000, key=key).asnumpy()
    memory = np.full(SIZE, -1, np.float32)

    def interrupt_once_begun():
        while memory[0] < 0:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        nd.random.gamma(0.5, out=nd.from_dlpack(memory), key=key)
    unwritten = np.count_nonzero(memory < 0)
    assert unwritten > 0
    np.testing.assert_array_equal(nd.random.gamma(0.5, shape=1_000_000, key=key).asnumpy(), expected)
    assert np.count_nonzero(memory < 0) == unwritten, "a thread went on writing after the call had ended"
