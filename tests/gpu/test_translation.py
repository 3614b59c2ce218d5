"""One source must mean the same to Numba and to cupyx.jit, where Python, Numba and C++ each have their own rules."""

import math

import numpy as np
import pytest

from mxsample.engine.backend import backend_of
from mxsample.engine.cpu import compiler as cpu_compiler
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64
from mxsample.engine.gpu.compiler import compile_kernel
from mxsample.engine.gpu.threads import grid_index, grid_stride
from mxsample.engine.kernels.language import BufferOf, device, fma, multiply_high

RESULTS = 18


@device
def evaluate(whole, real, results, half):
    double, exp = np.float64(real), real * real  # Names that C++ has taken.
    results[0] = whole * whole
    results[1] = whole // 7 + whole // -7
    results[2] = whole % 7 - whole % -5
    results[3] = whole / 3
    results[4] = real * 0.1
    results[5] = exp + real
    results[6] = fma(real, real, real)
    results[7] = min(real, 1.0) + max(-1.0, real)
    results[8] = -2 < whole <= 5 and not real > 0
    results[9] = math.floor(double) + round(double) if abs(real) < 1e9 else whole
    results[10] = (np.uint64(whole) >> 60) + multiply_high(np.uint64(whole), np.uint64(1000))
    results[11] = whole >> 1
    results[12] = real * np.float32(2.0**-20)
    results[13] = double**3
    results[14] = real % np.float32(-7)
    results[15] = real // np.float32(0.1)
    results[16] = 5 % double
    results[17] = 1 // double
    half[0] = double * (1 + 2.0**-40)


def on_cpu(wholes, reals, results, halves, count):
    for index in range(count):
        evaluate(wholes[index], reals[index], results + index * RESULTS, halves + index)


def on_gpu(wholes, reals, results, halves, count):
    for index in range(grid_index(), count, grid_stride()):
        evaluate(wholes[index], reals[index], results + index * RESULTS, halves + index)


def test_arithmetic_gives_the_same_bits(gpu):
    reals = np.float32([0, -0.0, 0.5, 1.5, 2.5, -2.5, 1 + 2**-11, 1e-36, 1e-45, 7e4, 3e38, np.inf, np.nan, 0.1, -1.1])
    reals = np.append(reals, np.float32([1e9, 1, -np.inf]))
    wholes = np.resize(np.int32([0, 1, -1, 5, -2, 20, -20, 2**31 - 1, -(2**31)]), reals.size)
    expected = [wholes, reals, np.zeros((reals.size, RESULTS)), np.zeros(reals.size, FLOAT16)]
    found = list(map(backend_of(gpu).from_host, expected))
    signature = *map(BufferOf, (INT32, FLOAT32, FLOAT64, FLOAT16)), INT64
    cpu_compiler.compile_kernel(on_cpu, *signature)(*expected, reals.size)
    compile_kernel(on_gpu, *signature)(2, 4, *found, reals.size)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours.get(), theirs)


def widens(data):
    total = data[0]
    total += 0.5
    data[0] = total


def test_a_variable_that_numba_would_widen_is_refused():
    with pytest.raises(Exception, match="total is float32 and cannot take float64"):
        compile_kernel(widens, BufferOf(FLOAT32))


def scale(source, factor, out):
    values, count = source
    for index in range(grid_index(), count, grid_stride()):
        out[index] = values[index] * factor


def test_a_group_of_arguments_reaches_the_kernel_as_a_tuple(gpu):
    backend, reals = backend_of(gpu), BufferOf(FLOAT32)
    values, out = (backend.from_host(np.array(numbers, FLOAT32)) for numbers in ([1, 2, 3], [0, 0, 0]))
    backend.guard(compile_kernel(scale, (reals, INT64), FLOAT32, reals))(1, 32, values, 2, 0.5, out)
    assert backend.to_host(out).tolist() == [0.5, 1, 0]
