"""`out=`, on the unrolled path and on the general one."""

import numpy as np
import pytest

import mxsample as mx
from mxsample import nd


def test_out_is_filled_and_returned():
    out = nd.zeros(3)
    for scale in (1, 2):
        assert nd.square(nd.array([1, 2, 3]) * scale, out=out) is out
        assert out.asnumpy().tolist() == [scale**2, 4 * scale**2, 9 * scale**2]


def test_out_may_be_the_input_of_an_operator_that_is_not_elementwise():
    x = nd.arange(4).reshape(2, 2).copy()
    nd.transpose(x, out=x)
    assert x.asnumpy().tolist() == [[0, 2], [1, 3]]


def test_out_may_overlap_an_input():
    x = nd.arange(1 << 19)
    nd.negative(x[:-1], out=x[1:])
    np.testing.assert_array_equal(x.asnumpy()[1:], -np.arange((1 << 19) - 1))


@pytest.mark.parametrize("out", [lambda: nd.ones(4), lambda: nd.ones(3, dtype="int32"), lambda: nd.ones(3, mx.cpu(1))])
def test_an_out_that_does_not_fit_is_refused_and_untouched(out):
    out = out()
    with pytest.raises(ValueError, match="out is"):
        nd.exp(nd.zeros(3) + 5, out=out)
    assert (out.asnumpy() == 1).all()


def test_a_result_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError, match="bytes"):
        nd.broadcast_add(nd.ones((10**7, 1)), nd.ones((1, 10**7)))


def test_out_may_be_memory_of_another_library_that_an_input_shares():
    memory = np.arange(6, dtype=np.float32)
    nd.negative(nd.from_dlpack(memory[:-1]), out=nd.from_dlpack(memory[1:]))
    assert memory.tolist() == [0, 0, -1, -2, -3, -4]
