"""The shortcuts that kernels take through Numba's compiler must not change what a function means."""

import itertools

import numba
import numpy as np

from mxsample.engine.cpu import pipeline
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT64
from mxsample.engine.kernels.language import BufferOf, device


def extremes(x, y, n, out):
    out[0], out[1], out[2], out[3] = min(x, y), max(x, y), min(y, n, x), max(0, x)
    out[4], out[5] = max(x, x) / np.float32(3), min(x, 1) / np.float32(3)  # These show the type of the result.


def test_min_and_max_are_those_of_numba():
    ours, theirs = compile_kernel(extremes, FLOAT32, FLOAT64, INT64, BufferOf(FLOAT64)), numba.njit(extremes)
    found, expected = np.empty((2, 6))
    for x, y in itertools.product([np.nan, -0.0, 0.0, 0.1, -np.inf, 7.0], repeat=2):
        ours(x, y, 2, found)
        theirs(np.float32(x), y, 2, expected)
        assert found.tobytes() == expected.tobytes(), (x, y)


@device
def scaled(x, factor):
    return x * factor


def test_an_inlined_function_is_compiled_once_for_all_constants():
    def kernel(x):
        return scaled(x, 2) + scaled(x, 3) + scaled(x, x)

    assert pipeline.build(kernel, INT64).entry_point(10) == 150
    assert len(pipeline._device_function(scaled).signatures) == 1
