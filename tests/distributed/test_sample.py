import pickle

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd
from mxsample.distributed import sample


def assert_same(lazy, array):
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (array.shape, array.dtype)
    np.testing.assert_array_equal(lazy.compute(scheduler="synchronous"), array.asnumpy(), strict=True)


@given(sizes=st.lists(st.integers(0, 40), min_size=1, max_size=5), width=st.lists(st.integers(0, 5), max_size=2))
def test_any_chunks_give_the_single_call(sizes, width):
    shape, key = (sum(sizes), *width), mx.random.key(sizes[0])
    for sampler, params in ((nd.random.normal, (0, 1)), (nd.random.gamma, (0.5, 1)), (nd.random.randint, (0, 7))):
        lazy = sample(sampler, *params, shape=shape, chunks=tuple(sizes), key=key)
        assert_same(lazy, sampler(*params, shape=shape, key=key))


def test_without_a_key_it_takes_the_turn_of_the_single_call():
    state = mx.random.get_state()
    lazy, following = sample(nd.random.normal, shape=100, chunks=7), nd.random.normal(shape=3)
    mx.random.set_state(state)
    assert_same(lazy, nd.random.normal(shape=100))
    np.testing.assert_array_equal(following.asnumpy(), nd.random.normal(shape=3).asnumpy())


def test_it_is_lazy():
    def fail(block):
        raise AssertionError("computed")

    scales = da.ones(10**9, chunks=10**7, dtype=np.float32).map_blocks(fail, meta=np.empty(0, np.float32))
    lazy = sample(nd.random.normal, 0, scales, shape=8)
    assert (lazy.shape, lazy.chunksize, lazy.dtype) == ((10**9, 8), (10**7, 8), np.float32)


def test_different_calls_do_not_share_blocks_in_one_graph():
    key, other = mx.random.split(mx.random.key(0))
    options = {"shape": 10, "chunks": 5}
    lazy = [
        sample(nd.random.normal, 0, 1, key=key, **options),
        sample(nd.random.normal, 0, 1, key=other, **options),
        sample(nd.random.normal, 0, 2, key=key, **options),
        sample(nd.random.uniform, 0, 1, key=key, **options),
    ]
    assert len({array.tobytes() for array in da.compute(*lazy)}) == 4


@pytest.mark.parametrize("first", [2**32, 2**36 + 2**32])
def test_elements_beyond_32_bits_have_draws_of_their_own(first):
    def around(place, before, after):
        chunks = (place - before, before, after, 2**40 - place - after)
        lazy = sample(nd.random.uniform, shape=2**40, chunks=chunks, key=mx.random.key(0))
        return lazy.blocks[1:3].compute(scheduler="synchronous")

    across = around(first, 10, 50)
    np.testing.assert_array_equal(around(first + 3, 13, 47), across)
    start = nd.random.uniform(shape=50, key=mx.random.key(0)).asnumpy()
    assert not np.isin(across, start).any()


@pytest.mark.parametrize("convert", [list, np.array, nd.array, lambda x: da.from_array(np.array(x), 2)])
def test_parameters_of_every_kind(convert):
    key, means = mx.random.key(0), [[0.1, 0.2, 0.3], [1, 2, 3], [4, 5, 6], [7, 8, 9], [0, 0, 0]]
    whole = np.array(means) if isinstance(convert(means), da.Array) else convert(means)
    assert_same(sample(nd.random.normal, convert(means), chunks=2, key=key), nd.random.normal(whole, key=key))


@pytest.mark.parametrize("shapes", [((4,), (4, 4)), ((1, 4), (4, 1)), ((4, 1), (4,)), ((1, 1), (1,)), ((), (4,))])
def test_parameters_broadcast(shapes):
    rng, key = np.random.default_rng(0), mx.random.key(0)
    means, scales = (rng.random(shape, np.float32) for shape in shapes)
    lazy = sample(nd.random.normal, da.from_array(means), scale=scales, shape=2, chunks=3, key=key)
    assert_same(lazy, nd.random.normal(means, scale=scales, shape=2, key=key))
    lazy = sample(mx.np.random.normal, means, scales, size=(4, 4, 4), chunks=3, key=key)
    assert_same(lazy, mx.np.random.normal(means, scales, size=(4, 4, 4), key=key))


def test_an_operators_own_function_serves_and_travels_by_name():
    key, means = mx.random.key(0), nd.arange(5)
    lazy = pickle.loads(pickle.dumps(sample(nd.sample_normal, means, means, shape=2, chunks=2, key=key)))
    assert_same(lazy, nd.sample_normal(means, means, shape=2, key=key))


def test_arguments_and_modes_are_those_at_the_time_of_the_call():
    key, means = mx.random.key(0), nd.zeros(6)
    with mx.util.np_default_dtype():
        expected = mx.np.random.normal(means, key=key)
        lazy = sample(mx.np.random.normal, means, chunks=2, key=key)
    means += 1
    key[:] = 0
    assert_same(lazy, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample("normal", shape=4), "pass a sampler"),
        (lambda: sample(mx.sym.random.normal, shape=4), "Symbol"),
        (lambda: sample(lambda shape, key: np.zeros(shape), shape=4), "must return arrays"),
        (lambda: sample(nd.random.normal, out=nd.zeros(4)), "no out="),
        (lambda: sample(nd.random.normal), "no first axis"),
        (lambda: sample(nd.random.normal, shape=-1), "shape is -1"),
        (lambda: sample(nd.random.normal, 0, -1, shape=4), "is -1"),
        (lambda: sample(nd.random.normal, shape=4, colour=1), "colour"),
        (lambda: sample(nd.random.normal, shape=4, chunks=(3, 3)), "add up to 4"),
        (lambda: sample(nd.random.normal, shape=4, chunks=0), "chunks is 0"),
        (lambda: sample(nd.random.normal, shape=4, key=3), "mx.random.key"),
        (lambda: sample(nd.random.normal, shape=4, key=mx.random.key([1, 2])), "has 2 rows, but the result has 4"),
        (lambda: sample(nd.random.normal, np.zeros(3), np.ones(4)), "has 4 rows, but the result has 3"),
        (lambda: sample(nd.random.normal, da.ones(4)[da.ones(4) > 0]), "compute_chunk_sizes"),
        (lambda: sample(nd.random.shuffle, np.arange(8), chunks=4), "depend on each other"),
        (lambda: sample(nd.random.categorical, np.ones(8), shape=4, replace=False), "depend on each other"),
        (lambda: sample(mx.np.random.choice, 8, size=4, replace=False), "depend on each other"),
    ],
)
def test_refusals_come_at_the_call(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


@pytest.mark.parametrize("masks", [(6, 1), (1,)])
def test_rows_of_masks_urns_and_particles_are_cut_with_the_result(masks):
    rng, key = np.random.default_rng(0), mx.random.key(0)
    logits, bitmask = rng.random((6, 6), np.float32), rng.integers(1, 64, masks, np.int32)
    for sampler, params, options in (
        (nd.random.categorical, (), {"logits": logits, "bitmask": bitmask}),
        (nd.random.multivariate_hypergeometric, (rng.integers(3, 9, (6, 6)), 9), {}),
        (nd.random.resample, (logits,), {}),
    ):
        assert_same(sample(sampler, *params, chunks=4, key=key, **options), sampler(*params, key=key, **options))
