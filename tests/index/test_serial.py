"""A draw made from inside another kernel is the operator's."""

import functools

import numpy as np
import pytest

import mxsample as mx
from mxsample import nd
from mxsample.engine.cpu.compiler import compile_kernel
from mxsample.engine.dtypes import FLOAT32, FLOAT64, INT32, INT64, UINT64
from mxsample.engine.kernels.language import BufferOf
from mxsample.engine.prepare import infer_specs, prepare
from mxsample.engine.registry import get_op
from mxsample.engine.spec import spec_of
from mxsample.ops.random.categorical.cpu.serial import serial_draw


@functools.cache
def calling(draw):
    def call_draw(numbers, data, key, indices, logs, summary, scratch):
        return draw(numbers, data, 0.5, key, indices, logs, summary, scratch)

    arrays = map(BufferOf, (INT32, FLOAT32, FLOAT64, FLOAT64))
    return compile_kernel(call_draw, BufferOf(INT64), BufferOf(FLOAT32), UINT64, *arrays)


@pytest.mark.parametrize(("is_logits", "shape"), [(False, (20, 6)), (True, (3, 400))])
def test_a_serial_draw_is_the_operators(is_logits, shape):
    data, key = np.random.default_rng(0).random(shape, np.float32), mx.random.key(5)
    op, specs = get_op("_sample_filtered" if is_logits else "_sample_categorical"), [spec_of(shape, FLOAT32, mx.cpu())]
    params = op.parse({"shape": 2, "get_prob": True} | ({"is_logits": True} if is_logits else {}))
    draw, numbers, scratch_bytes = serial_draw(
        prepare(op, params, specs, infer_specs(op, params, specs, mx.cpu())).call
    )
    outputs = np.empty((shape[0], 2), INT32), np.empty((shape[0], 2), FLOAT32)
    rest = key.asnumpy().view(UINT64).item(), *outputs, np.empty((shape[0], 4)), np.empty(scratch_bytes // 8)
    assert calling(draw)(numbers, data, *rest) == 0
    given = {"logits": data, "temperature": 0.5} if is_logits else {"data": data}
    for ours, theirs in zip(outputs, nd.random.categorical(**given, shape=2, get_prob=True, key=key), strict=True):
        np.testing.assert_array_equal(ours, theirs.asnumpy())
    data[1, 1] = np.nan
    assert calling(draw)(numbers, data, *rest) != 0
