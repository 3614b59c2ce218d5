"""What the tests of the discrete samplers share."""

import contextlib

import numpy as np
import pytest
from exact import as_numpy, assert_counts, assert_uniform
from scipy import stats

import mxsample as mx
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import INT64, UINT32, UINT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.ops.random.bits.philox import philox

FLOATS = ["float16", "float32", "float64"]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def array(values, dtype="float64"):
    return mx.nd.array(np.asarray(values, dtype), dtype=dtype)


@contextlib.contextmanager
def refused(message):
    """A ValueError that is also an MXNetError."""
    with pytest.raises(ValueError, match=message) as caught:
        yield
    assert isinstance(caught.value, mx.MXNetError)


def assert_follows_wide_law(draws, mean, variance):
    """For a variance of 1e9 or more, where SciPy is slow and no feasible sample tells the law from a normal one.

    The last digits show whether every whole number can be drawn.
    """
    draws = as_numpy(draws).ravel()
    assert variance >= 1e9
    assert_uniform(stats.norm.cdf((draws - mean) / np.sqrt(variance)))
    assert_counts(np.bincount((draws % 240).astype(int), minlength=240), np.ones(240))


def gradients_of(function, *values, head=None):
    """The result of `function` on float64 arrays, and the gradient for each."""
    arrays = [array(value) for value in values]
    for each in arrays:
        each.attach_grad()
    with mx.autograd.record():
        result = function(*arrays)
    result.backward(None if head is None else array(head))
    return result.asnumpy(), [each.grad.asnumpy() for each in arrays]


def central_differences(function, values, step=1e-6):
    """The gradient of a function from an array to a number."""
    values = np.asarray(values, np.float64)
    steps = step * np.eye(values.size).reshape(-1, *values.shape)
    return np.reshape([function(values + h) - function(values - h) for h in steps], values.shape) / (2 * step)


def _fill_blocks(key, count, substream, attempt, words):
    for block in range(count):
        words[4 * block], words[4 * block + 1], words[4 * block + 2], words[4 * block + 3] = philox(
            key, block, substream, attempt
        )


def philox_words(key, count, dtype, substream=0, attempt=0):
    """The start of a key's stream, cut into words of an unsigned dtype."""
    blocks = np.empty((count * np.dtype(dtype).itemsize // 16 + 1, 4), np.uint32)
    fill = compile_kernel(_fill_blocks, UINT64, INT64, INT64, INT64, BufferOf(UINT32))
    fill(int(key.asnumpy().view(np.uint64)[0]), len(blocks), substream, attempt, blocks)
    return blocks.ravel().view(dtype)[:count]
