"""Real worker processes, on loopback."""

import dask.array as da
import numpy as np
import pytest
from distributed import Client, Event, LocalCluster, wait

import mxsample as mx
from mxsample import nd, sym
from mxsample.distributed import run_blocks, sample


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_workers_draw_what_one_call_draws(client):
    key, weights = mx.random.key(1), np.random.default_rng(0).random((1000, 7), np.float32)
    lazy = [
        sample(nd.random.normal, 0, 1, shape=(10_000, 3), chunks=999, key=key),
        sample(mx.np.random.normal, 0, da.from_array(weights, (300, 4)), key=key),
        *sample(nd.random.categorical, da.from_array(weights, 128), get_prob=True, key=mx.random.split(key, 1000)),
    ]
    expected = [
        nd.random.normal(0, 1, shape=(10_000, 3), key=key),
        mx.np.random.normal(0, weights, key=key),
        *nd.random.categorical(weights, get_prob=True, key=mx.random.split(key, 1000)),
    ]
    np.testing.assert_equal(client.compute(lazy, sync=True), [array.asnumpy() for array in expected])


def test_rollouts_do_not_depend_on_the_workers(client):
    position = sym.var("start")
    for _ in range(5):
        position = sym.random.normal(position, sym.ones_like(position))
    (ends,) = run_blocks(position, {"start": np.zeros(1000, np.float32)}, chunks=100)
    alone = ends.compute(scheduler="synchronous")
    one_worker = next(iter(client.nthreads()))
    np.testing.assert_array_equal(client.compute(ends).result(), alone)
    np.testing.assert_array_equal(client.compute(ends + 0, workers=one_worker).result(), alone)


def test_a_refusal_on_a_worker_comes_back_as_itself(client):
    scales = np.ones(100, np.float32)
    scales[73] = -1
    with pytest.raises(mx.MXNetError, match=r"from row 70.* is -1") as refusal:
        client.compute(sample(nd.random.normal, 0, scales, chunks=10)).result()
    assert isinstance(refusal.value, ValueError)


def test_a_worker_restarted_midway_changes_nothing(client):
    def second_half_waits(block, block_id=None):
        if block_id[0] >= 10:
            Event("restarted").wait()
        return block

    key, means = mx.random.key(2), np.arange(2000, dtype=np.float32)
    first_half = client.persist(sample(nd.random.normal, means, 1, shape=5, chunks=100, key=key)[:1000])
    wait(first_half)
    held_back = da.from_array(means, 100).map_blocks(second_half_waits, meta=means[:0])
    second_half = sample(nd.random.normal, held_back, 1, shape=5, key=key)[1000:]
    result = client.compute(da.concatenate([first_half, second_half]))

    # It loses the blocks that it has finished, and the task that it is running.
    victim = next(iter(client.who_has(client.futures_of(first_half)).values()))[0]
    assert not result.done()
    assert client.restart_workers([victim], timeout=300) == {victim: "OK"}
    Event("restarted", client).set()
    assert victim not in client.nthreads()
    np.testing.assert_array_equal(result.result(), nd.random.normal(means, 1, shape=5, key=key).asnumpy())
