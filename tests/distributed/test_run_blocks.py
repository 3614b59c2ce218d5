import dask.array as da
import numpy as np
import pytest
from scipy import stats

import mxsample as mx
from mxsample import sym
from mxsample.distributed import run_blocks


def test_outputs_are_those_of_the_graph_on_each_block():
    x, weight = np.arange(30, dtype=np.float32).reshape(10, 3), np.ones((3, 2), np.float32)
    product = sym.dot(sym.var("x"), sym.var("weight"))
    net = sym.Group([product, sym.sum(product)])
    rows, totals = run_blocks(net, {"x": da.from_array(x, (4, 2))}, shared={"weight": weight})
    assert (rows.chunks, totals.chunks, rows.dtype) == (((4, 4, 2), (2,)), ((1, 1, 1),), np.float32)
    np.testing.assert_array_equal(rows, x @ weight)
    np.testing.assert_array_equal(totals, [(x[start : start + 4] @ weight).sum() for start in (0, 4, 8)])


def test_every_draw_of_every_block_has_its_own_stream():
    net = sym.Group([sym.random.uniform(shape=500), sym.random.uniform(shape=500)])
    blocks = np.reshape(da.compute(*run_blocks(net, rows=2000, chunks=500)), (8, 500))
    assert np.abs(np.corrcoef(blocks) - np.eye(8)).max() < 5 / 500**0.5
    assert stats.kstest(blocks.ravel(), "uniform").pvalue > 1e-4


def test_results_follow_the_key_or_else_the_seed():
    noise = sym.random.normal(shape=4)

    def run(net=noise, **options):
        return run_blocks(net, rows=8, chunks=4, **options)[0].compute().tolist()

    state = mx.random.get_state()
    keyed = run(key=mx.random.key(1))
    assert mx.random.get_state() == state
    assert keyed == run(sym.load_json(noise.tojson()), key=mx.random.key(1))
    assert keyed != run(key=mx.random.key(2))
    first, second = run(), run()
    mx.random.set_state(state)
    assert run() == first != second


def test_a_key_for_each_row_makes_results_independent_of_chunks():
    mean = sym.var("mean")
    net = sym.random.normal(mean, mean, shape=3, key=sym.var("keys"))
    inputs = {"mean": np.ones(10, np.float32), "keys": mx.random.split(mx.random.key(0), 10)}
    expected = mx.nd.random.normal(inputs["mean"], inputs["mean"], shape=3, key=inputs["keys"]).asnumpy()
    for chunks in (3, 10):
        np.testing.assert_array_equal(run_blocks(net, inputs, chunks=chunks)[0], expected)


def test_dropout_follows_is_train():
    net, inputs = sym.Dropout(sym.var("x"), p=0.5), {"x": [1] * 200}
    assert set(run_blocks(net, inputs, chunks=100)[0].compute()) == {1}
    dropped = run_blocks(net, inputs, chunks=100, is_train=True)[0].compute()
    assert set(dropped) == {0, 2}
    assert (dropped[:100] != dropped[100:]).any()


X, Y, ONES = sym.var("x"), sym.var("y"), np.ones((4, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run_blocks(np.exp, {"x": ONES}), "must be a Symbol"),
        (lambda: run_blocks(X + Y, [ONES, ONES]), "dict"),
        (lambda: run_blocks(X + Y, {"x": ONES}), r"takes \['x', 'y'\]"),
        (lambda: run_blocks(X + Y, {"x": ONES, "y": ONES[:3]}), "one number of rows"),
        (lambda: run_blocks(sym.exp(X), shared={"x": ONES}), "one number of rows"),
        (lambda: run_blocks(sym.exp(X), shared={"x": ONES}, rows=2.5), "rows is 2.5"),
        (lambda: run_blocks(sym.exp(X), {"x": ONES}, key=mx.random.key([1, 2])), "one key"),
        (lambda: run_blocks(X + Y, {"x": ONES}, shared={"y": ONES}, chunks=2), r"\(2, 3\)"),
        (lambda: run_blocks(sym.transpose(X), {"x": ONES}, chunks=3), "another axis"),
        (lambda: run_blocks(sym.random.normal(shape=4), rows=10, chunks=4), "same size"),
    ],
)
def test_refusals_come_at_the_call(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()
