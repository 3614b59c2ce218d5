"""How often a call launches a kernel and waits for the device, and what its kernels compile to."""

import numpy as np
import pytest
from gpu.devices import events_of, offline_only

import mxsample as mx
from mxsample import nd, sym
from tools.gpu_kernels import ARCHITECTURES, large_calls, launched_by, profile

pytestmark = offline_only


@pytest.fixture(autouse=True)
def on_the_gpu(gpu):
    with gpu:
        yield


def counts(work):
    events = events_of(work)
    return events.count("launch"), events.count("wait")


ONE_LAUNCH = {
    "gelu": lambda x, _: nd.LeakyReLU(x, act_type="gelu"),
    "erf": lambda x, _: nd.erf(x),
    "softmax": lambda x, _: nd.softmax(x),
    "log_softmax": lambda x, _: nd.log_softmax(x, axis=0, temperature=2.0),
    "masked_softmax": lambda x, others: nd.masked_softmax(x, others[0]),
    "logsumexp": lambda x, _: nd.logsumexp(x, axis=1),
    "softmax backward": lambda x, _: nd.op._backward_softmax(x, x),
    "adam_update": lambda x, others: nd.adam_update(others[0], x, *others[1:], lr=0.1, out=others[0]),
    "normal": lambda x, _: nd.random.normal(1, 2, shape=100),
    "one_hot": lambda x, _: nd.one_hot(x, 3),
    "topk of short rows": lambda x, _: nd.topk(x, k=3, ret_typ="both"),
}


@pytest.mark.parametrize("name", ONE_LAUNCH)
def test_one_launch_and_no_wait(name):
    x, *others = (nd.ones((5, 40)) for _ in range(4))
    assert counts(lambda: ONE_LAUNCH[name](x, others)) == (1, 0)


def ten_picks(F, data, index):
    return sum(F.pick(data * step, index) for step in range(10))


def test_a_pass_waits_once_for_all_its_indices():
    arrays = {"data": nd.ones((4, 6)), "index": nd.arange(4)}
    executor = ten_picks(sym, *map(sym.var, arrays)).bind(mx.gpu(), arrays, {"data": nd.ones((4, 6))})
    assert counts(executor.forward)[1] == 1
    executor.forward(is_train=True)
    assert counts(executor.backward)[1] == 1


def test_a_compiled_function_waits_once_for_indices_and_array_parameters():
    function = mx.jit(lambda data, index: nd.random.poisson(ten_picks(nd, data, index)) + nd.random.normal(0, index))
    data, index = nd.ones((4, 6)), nd.arange(4)
    assert counts(lambda: function(data, index))[1] == 1


def test_a_bound_mean_of_draws_is_two_launches():
    payoff = sym.maximum(sym.exp(sym.var("x") + 0.2 * sym.random.normal(0, 1, shape=100_000)) - 1, 0)
    assert counts(sym.mean(payoff).bind(mx.gpu(), {"x": nd.zeros(100_000)}).forward) == (2, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda row: nd.random.categorical(logits=row),
        lambda row: nd.random.categorical(logits=row, top_p=0.9),
        lambda row: nd.random.categorical(logits=row, top_k=50),
        lambda row: nd.random.multinomial(10**6, row, 1, "int64"),
        lambda row: nd.topk(row, k=50),
    ],
)
def test_a_long_row_spreads_over_many_blocks_and_is_not_sorted(call):
    from gpu.mock.shim import most_read_by_a_block

    row = nd.array(np.random.default_rng(0).random(128_000))
    assert "sort" not in events_of(lambda: call(row)).names()
    assert 0 < most_read_by_a_block(lambda: call(row)) < 4 * row.size / 3


@pytest.mark.parametrize("name", large_calls("float32"))
def test_kernels_build_without_spills(name):
    """Each kernel for one generation, by turns. `make gpu-kernels` builds all of them for all."""
    for number, launch in enumerate(launched_by(large_calls("float32")[name]), len(name)):
        assert profile(launch, ARCHITECTURES[number % len(ARCHITECTURES)]).spilled == 0, launch.name


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_loops_over_a_long_row_of_logits_load_vectors_and_have_no_float64(dtype):
    launches = {launch.name: launch for launch in launched_by(large_calls(dtype)["one long row"])}
    for name in ("survey_spans", "shortlist_spans", "coarsen"):
        loops = [loop for loop in profile(launches[f"mxsample_{name}"], 90).loops if "vector" in loop]
        assert loops and not any("float64" in loop for loop in loops), name
