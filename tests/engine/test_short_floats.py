"""Kernels read and write float16 and bfloat16, whatever instructions the processor has for them."""

import numpy as np
import torch

from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.cpu.intrinsics import view
from mxsample.engine.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT64, UINT16
from mxsample.engine.kernels.language import BufferOf

EVERY_PATTERN = np.arange(2**16, dtype=np.uint16)


def _copy(source, target, count):
    for index in range(count):
        target[index] = source[index]


def _first_as_bfloat16(bits):
    return view(bits, BFLOAT16)[0]


def converted(source, dtype):
    target = np.empty(source.shape, dtype)
    compile_kernel(_copy, BufferOf(source.dtype), BufferOf(dtype), INT64)(source, target, source.size)
    return target


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def ties_and_neighbours(values, dtype):
    """Every value, the points halfway between them, and the numbers of `dtype` on either side of those."""
    finite = np.unique(values[np.isfinite(values)]).astype(np.float64)
    last = finite[-1] + (finite[-1] - finite[-2]) / 2
    ties = np.append((finite[1:] + finite[:-1]) / 2, [last, -last]).astype(dtype)
    others = np.array([-0.0, np.inf, -np.inf, np.nan, 1e30, 1e-30], dtype)
    return np.concatenate([finite.astype(dtype), ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), others])


def test_float16_converts_as_in_numpy():
    halves = EVERY_PATTERN.view(FLOAT16)
    for dtype in (FLOAT32, FLOAT64):
        reals = ties_and_neighbours(halves, dtype)
        with np.errstate(all="ignore"):
            assert_same(converted(halves, dtype), halves.astype(dtype))
            assert_same(converted(reals, FLOAT16), reals.astype(FLOAT16))


def test_bfloat16_converts_as_in_pytorch():
    singles = converted(EVERY_PATTERN.view(BFLOAT16), FLOAT32)
    assert_same(singles, torch.from_numpy(EVERY_PATTERN).view(torch.bfloat16).float().numpy())
    reals = ties_and_neighbours(singles, FLOAT32)
    assert_same(converted(converted(reals, BFLOAT16), FLOAT32), torch.from_numpy(reals).bfloat16().float().numpy())
    assert compile_kernel(_first_as_bfloat16, BufferOf(UINT16))(np.array([0x4040], UINT16)) == 3


def test_a_float64_is_rounded_to_bfloat16_once():
    above_a_tie = np.array([1 + 2.0**-8 + 2.0**-40])
    assert converted(converted(above_a_tie, BFLOAT16), FLOAT32) == 1 + 2.0**-7
