"""The code of the array front ends that touches memory itself, and not through an operator."""

import pickle

import numpy as onp
import pytest
from gpu.compare import same_on_both
from gpu.devices import offline_only

import mxsample as mx
from mxsample import autograd, nd, np
from mxsample.engine.backend import backend_of
from mxsample.engine.gpu.backend import import_cupy

KEYS = [
    1,
    (1, 2),
    (slice(None), 1),
    (..., None, slice(None, None, -2)),
    [2, -1, 0],
    ([0, 1], [[1], [3]]),
    onp.array([True, False, True]),
    (slice(1, None), onp.array([1.0, 3.0])),
    onp.array(1),
    [],
]


def block(front=nd):
    return front.arange(12).reshape(3, 4)


@pytest.mark.parametrize("front", [nd, np])
@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_reading_and_writing(front, key):
    def work():
        written = [block(front) for _ in range(4)]
        for target, value in zip(written, (-1, onp.array([-2.0]), [-3], front.ones(1, ctx=mx.cpu())), strict=True):
            target[key] = value
        return [block(front)[key], *written]

    same_on_both(work, tolerance=0)


@pytest.mark.parametrize("key", KEYS[:-2], ids=repr)
def test_recorded_reading_and_writing(key):
    def work():
        x = block()
        x.attach_grad()
        with autograd.record():
            buffer = nd.zeros((3, 4))
            buffer[key] = x[key] * 2
        buffer.backward()
        return buffer, x.grad

    same_on_both(work, tolerance=0)


@pytest.mark.parametrize("key", [3, [0, 3], ([0], [-5]), [onp.nan], (0, 0, 0)], ids=repr)
def test_an_index_out_of_bounds_is_refused_and_not_wrapped(key):
    x = nd.zeros((3, 4), mx.gpu())
    for attempt in (lambda: x[key], lambda: x.__setitem__(key, 1)):
        with pytest.raises(mx.error.OutOfRangeError):
            attempt()
    assert not x.asnumpy().any()


def test_masks_and_borrowed_functions():
    def work():
        x = block(np)
        x.attach_grad()
        with autograd.record():
            turned = np.take_along_axis(x, np.array([[1], [0], [3]], "int64"), 1)
        turned.backward()
        changed = x.copy()
        changed[x > 6] = 0
        return x[x > 4], changed, *np.nonzero(x), np.median(x), turned, x.grad

    same_on_both(work)


def test_values_come_to_the_host(tmp_path):
    x = nd.array([[1.5]], mx.gpu())
    assert x.asscalar() == float(x) == x.item() == x.asnumpy()[0, 0] == onp.asarray(x)[0, 0] == 1.5
    assert repr(x).endswith("@gpu(0)>") and repr(x.as_np_ndarray()) == "array([[1.5]], ctx=gpu(0))"
    assert pickle.loads(pickle.dumps(x)).context is mx.gpu()
    nd.save(tmp_path / "x", x), x.wait_to_read(), nd.waitall()
    assert nd.load(tmp_path / "x")[0].tolist() == [[1.5]]
    with pytest.raises(ValueError, match="copy"):
        onp.asarray(x, copy=False)
    free, total = mx.context.gpu_memory_info()
    assert 0 < free <= total


def test_gradients_cross_between_devices():
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = (x.as_in_context(mx.gpu()) ** 2).copyto(mx.cpu()) * 3
    y.backward()
    assert x.grad.tolist() == [6, 12]


def test_cupy_arrays_pass_both_ways():
    x = nd.zeros(2, mx.gpu())
    assert x.__cuda_array_interface__["shape"] == (2,)
    shared = nd.from_dlpack(x._data)
    shared += 1
    assert shared.context is mx.gpu() and x.tolist() == nd.array(x._data).tolist() == (x * x._data).tolist() == [1, 1]


@offline_only
def test_an_array_is_exported_on_its_own_device_and_stream():
    from gpu.mock.driver import logged

    cuda = import_cupy().cuda
    with cuda.Device(1):
        ours, theirs = cuda.Stream(), cuda.Stream()
        ours.use()
    try:
        x = nd.ones(2, mx.gpu(1))
        assert cuda.runtime.getDevice() == 0 and x.__cuda_array_interface__["stream"] == ours.ptr
        with logged() as log:
            x.__dlpack__(stream=theirs.ptr)
        assert [event[1:] for event in log] == [("record", 1, ours.ptr), ("follow", 1, theirs.ptr)]
    finally:
        with cuda.Device(1):
            cuda.Stream.null.use()


@pytest.mark.parametrize("function", [nd.random.shuffle, lambda x, out: nd.reverse(x, 0, out=out)])
def test_overlap_is_found_by_address(function):
    def work():
        foreign = backend_of(mx.current_context()).xp.arange(3000, dtype="float32")
        return function(nd.from_dlpack(foreign), out=nd.from_dlpack(foreign))

    (result,) = same_on_both(work, tolerance=0)
    assert sorted(result) == list(range(3000))
