"""The shim must catch the mistakes that it claims to, or its silence about real kernels means nothing."""

import numpy as np
import pytest
from gpu.devices import offline_only

from mxsample.engine.backend import backend_of
from mxsample.engine.dtypes import FLOAT32, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import barrier, shared_buffer, shuffle_xor, thread_index, warp_barrier
from mxsample.engine.kernels.language import BufferOf

pytestmark = offline_only


def faulty(data, fault):
    shared, thread = shared_buffer(np.int64, 64), thread_index()
    shared[thread + (fault == 1)] = data[thread + (fault == 2)]
    if fault == 3:
        warp_barrier()
    elif fault != 4 or thread != 40:
        barrier()
    value = shared[63 - thread]
    if fault != 5 or thread != 7:
        value = shuffle_xor(value, 1)
    if fault == 6:
        shared[thread] = 0
    if fault == 10:
        value = data[63 - thread]
    if fault == 8:
        value = np.int64(value * 1e300)
    data[thread - (fault == 7)] = value << (64 * (fault == 9))


def launch(gpu, fault, dtype=INT64, blocks=1):
    data = backend_of(gpu).from_host(np.arange(64, dtype=dtype))
    compile_kernel(faulty, BufferOf(INT64), INT64)(blocks, 64, data, fault)
    return data.get()


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (1, "outside a shared buffer"),
        (2, "a read of 8 bytes outside"),
        (3, "a race in shared memory"),
        (4, "misses a shuffle|the same barrier"),
        (5, "thread 7 misses a shuffle"),
        (6, "a race in shared memory: it (writes|reads)"),
        (7, "a write of 8 bytes outside"),
        (8, "a float does not fit"),
        (9, "a shift is negative, or as wide"),
        (10, "a race in global memory"),
    ],
)
def test_a_fault_is_caught_and_the_next_launch_works(gpu, fault, complaint):
    with pytest.raises(AssertionError, match=complaint):
        launch(gpu, fault)
    assert launch(gpu, 0).tolist() == [63 - (thread ^ 1) for thread in range(64)]


def test_a_race_between_blocks_is_caught(gpu):
    with pytest.raises(AssertionError, match="reads what another block wrote"):
        launch(gpu, 0, blocks=2)


def test_a_buffer_of_the_wrong_dtype_is_caught(gpu):
    with pytest.raises(AssertionError, match="data has dtype float32, but must have int64"):
        launch(gpu, 0, FLOAT32)


def test_cupys_own_kernels_run(gpu):
    host = np.arange(1200, dtype=FLOAT32).reshape(3, 400) % 7
    for compute in (lambda x: x.T * 2 + 1, lambda x: x.sum(1), lambda x: x.cumsum(1), lambda x: x[:, ::2] @ x.T[::2]):
        np.testing.assert_array_equal(compute(backend_of(gpu).from_host(host)).get(), compute(host))
