"""What the back end itself promises: devices, streams, memory, and when the host waits."""

import sys
import threading

import numpy as np
import pytest
from gpu.compare import same_on_both
from gpu.devices import device_only, events_of, offline_only

import mxsample as mx
from mxsample import nd, sym
from mxsample.engine.backend import backend_of
from mxsample.engine.gpu.backend import import_cupy
from mxsample.engine.gpu.refusals import Flags


def test_without_cupy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(mx.MXNetError, match=r"needs CuPy: pip install \"mxsample\[cuda12\]\""):
        import_cupy()


def test_without_a_driver_the_error_says_what_to_install(monkeypatch):
    import cupy

    def no_driver():
        raise cupy.cuda.runtime.CUDARuntimeError(35)

    monkeypatch.setattr(cupy.cuda.runtime, "getDeviceCount", no_driver)
    with pytest.raises(mx.MXNetError, match=r"finds no GPU .*InsufficientDriver.* install an NVIDIA driver"):
        import_cupy()


def test_a_missing_device_and_mixed_contexts_are_named(gpu):
    count = mx.num_gpus()
    with pytest.raises(ValueError, match=rf"no gpu\({count}\): the last device is gpu\({count - 1}\)"):
        nd.zeros(1, mx.gpu(count))
    with pytest.raises(ValueError, match=r"cpu\(0\).*gpu\(0\)|gpu\(0\).*cpu\(0\)"):
        nd.ones(2, gpu) + nd.ones(2)


def test_another_device_gives_the_same_draws_and_is_not_left_current(gpu):
    if mx.num_gpus() < 2:
        pytest.skip("it needs two devices")
    weights, key = nd.arange(600, ctx=gpu).reshape(2, 300), mx.random.key(3, ctx=gpu)
    moved = [array.as_in_context(mx.gpu(1)) for array in (weights, key)]
    drawn = nd.random.categorical(moved[0], 9, key=moved[1])
    assert drawn.context is mx.gpu(1) and drawn.tolist() == nd.random.categorical(weights, 9, key=key).tolist()
    with pytest.raises(ValueError, match=r"data\[0, 1\] is -1"):
        nd.random.categorical(-moved[0])
    assert backend_of(gpu).xp.cuda.runtime.getDevice() == 0


def test_running_out_of_memory_is_an_error_of_ours(gpu):
    backend = backend_of(gpu)
    with pytest.raises(MemoryError, match=r"gpu\(0\) is out of memory") as refusal:
        backend.empty((2 * backend.capacity,), np.dtype("uint8"))
    assert isinstance(refusal.value, mx.MXNetError)


def test_empty_cache_returns_the_pools_memory(gpu):
    pool = backend_of(gpu).xp.get_default_memory_pool()
    nd.zeros(1 << 25, gpu)  # Larger than any block that the pool could share with an array still in use.
    before = pool.total_bytes()
    gpu.empty_cache()
    assert pool.total_bytes() < before


def test_a_refusal_leaves_out_alone_and_the_next_call_works(gpu):
    with gpu:
        bad = nd.array([1, -1])
        for sampler, parameters in [(nd.random.normal, (0, bad)), (nd.random.poisson, (bad,))]:
            out = nd.full(2, 7)
            with pytest.raises(ValueError, match=r"\[1\] is -1"):
                sampler(*parameters, out=out)
            assert out.tolist() == [7, 7]
        out = nd.full(2, 7, dtype="int32")
        with pytest.raises(ValueError, match=r"data\[1, 0\] is -1"):
            nd.random.categorical(bad.reshape(2, 1), out=out)
        assert out.tolist() == [7, 7] and nd.random.categorical(abs(bad).reshape(2, 1), out=out).tolist() == [0, 0]


def chain_of_draws(count):
    data = sym.var("p")
    return sym.Group([sym.random.categorical(data - step, get_prob=False, name=f"draw{step}") for step in range(count)])


@pytest.mark.parametrize("capacity", [2, Flags.CAPACITY])
def test_an_executor_names_the_first_node_that_refused(gpu, monkeypatch, capacity):
    monkeypatch.setattr(Flags, "CAPACITY", capacity)
    executor = chain_of_draws(6).bind(gpu, {"p": nd.array([9, 3.5], gpu)})
    with pytest.raises(ValueError, match=r"draw4.*data\[1\] is -0.5"):
        executor.forward()
    executor.forward(p=nd.array([5, 6], gpu))
    assert executor.outputs[-1].tolist() == [1]
    monkeypatch.undo()
    with pytest.raises(ValueError):  # A refusal makes new flags, which have the usual capacity again.
        executor.forward(p=nd.array([-1, 0], gpu))


@offline_only
def test_the_host_waits_once_for_a_call_or_a_pass_that_may_refuse_and_otherwise_never(gpu):
    with gpu:
        weights = nd.ones(4) * 9
        executor = chain_of_draws(5).bind(gpu, {"p": weights})
        assert events_of(executor.forward).count("wait") == 1
        assert events_of(lambda: nd.random.categorical(logits=weights, top_p=0.5)).count("wait") == 1
        assert events_of(lambda: nd.random.normal(0, weights)).count("wait") == 1
        assert events_of(lambda: nd.exp(weights) * weights).count("wait") == 0


@offline_only
def test_work_on_a_new_stream_waits_for_the_old_one(gpu):
    from gpu.mock.driver import logged

    cuda, data, waits = import_cupy().cuda, nd.ones(2, gpu), []
    other = cuda.Stream()
    for stream in (cuda.Stream.null, other, other, cuda.Stream.null):
        with stream, logged() as log:
            data += 1
        waits.append(log.count("wait"))
        assert {event.stream for event in log if event.kind == "launch"} == {stream.ptr}
    assert waits == [0, 1, 0, 1]


@offline_only
def test_a_stream_is_waited_for_though_another_thread_did_so_meanwhile(gpu):
    from gpu.mock.driver import logged

    stream = import_cupy().cuda.Stream()

    def on_that_stream():
        with stream:
            backend_of(gpu).guard(list)()

    def interrupted():
        other = threading.Thread(target=on_that_stream)
        other.start(), other.join()

    backend_of(gpu).guard(interrupted)()
    with logged() as log:
        on_that_stream()
    assert log.count("wait") == 1


def test_threads_keep_their_refusals_apart(gpu):
    messages = {}

    def draw(value):
        try:
            messages[value] = nd.random.categorical(nd.array([0, value], gpu)).tolist()
        except ValueError as error:
            messages[value] = str(error).partition(", but")[0][-4:]

    threads = [threading.Thread(target=draw, args=[value]) for value in (-1, 1, -2, 2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert messages == {-1: "-1.0", 1: [1], -2: "-2.0", 2: [1]}


def test_assigning_between_overlapping_views():
    def work():
        shifted, copied, scattered = (nd.arange(3000) for _ in range(3))
        shifted[1:] = shifted[:-1]
        copied[:-1].copyto(copied[1:])
        scattered[nd.arange(2999, -1, -1)] = scattered
        return shifted, copied, scattered

    same_on_both(work, tolerance=0)


@device_only
def test_positions_pass_32_bits(gpu):
    key, size = mx.random.key(0, ctx=gpu), 2**32 + 1024
    if mx.context.gpu_memory_info()[0] < 3 * size:
        pytest.skip("it needs 13 GB")
    shard = nd.array([*key.tolist(), 0, 1], dtype="uint32")
    for draw in (
        lambda ctx, **given: nd.random.randint(0, 200, dtype="uint8", ctx=ctx, **given),
        lambda ctx, **given: nd.random.categorical(nd.arange(200, ctx=ctx), dtype="uint8", **given),
    ):
        assert draw(gpu, shape=size, key=key)[2**32 :].tolist() == draw(mx.cpu(), shape=1024, key=shard).tolist()
