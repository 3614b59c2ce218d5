"""A steady pass as a CUDA graph. Each test holds the replays to the same passes on the cpu."""

import numpy as np
import pytest
from gpu.compare import same_on_both
from gpu.devices import events_of, offline_only

import mxsample as mx
from mxsample import nd, sym


@pytest.fixture(autouse=True)
def capturing(monkeypatch):
    monkeypatch.setenv("MXSAMPLE_CUDA_GRAPHS", "1")


def policy(scores=None):
    """It draws twice, may refuse, and uses temp space and memory from the pool."""
    x = sym.var("x")
    noisy = (x if scores is None else scores(x)) + sym.random.normal(0, 1, shape=(2, 9000))
    drawn = sym.random.categorical(logits=noisy, top_p=0.9, get_prob=False, name="drawn")
    loss = sym.Group([sym.pick(sym.log_softmax(noisy), drawn), sym.BlockGrad(drawn)])
    return loss.simple_bind(mx.current_context(), x=(2, 9000))


def step(executor):
    outputs = [output.copy() for output in executor.forward(is_train=True)]
    executor.backward()
    return [*outputs, executor.grad_dict["x"].copy()]


@pytest.mark.parametrize("scores", [None, sym.sort], ids=["captured", "not capturable"])
def test_passes_equal_the_cpus_whatever_comes_between(scores):
    def work():
        executor, results = policy(scores), []
        for number in range(6):
            executor.arg_dict["x"][:] = nd.array(np.cos(np.arange(9000) * (number + 1)))
            results += [*step(executor), nd.random.categorical(logits=nd.ones((number + 1, 9000)), top_k=5)]
            mx.current_context().empty_cache()
        return results

    same_on_both(work, 1e-4)


@offline_only
def test_a_steady_pass_is_one_launch_and_only_when_asked_for(gpu, monkeypatch):
    def steady_events():
        with gpu:
            executor = policy()
        for _ in range(3):
            step(executor)
        return events_of(lambda: executor.forward(is_train=True))

    events = steady_events()
    assert [events.count(kind) for kind in ("replay", "launch", "wait")] == [1, 0, 1]
    monkeypatch.delenv("MXSAMPLE_CUDA_GRAPHS")
    assert not steady_events().count("replay")


def test_a_replay_refuses_by_name_and_later_ones_work(gpu):
    with gpu:
        executor = policy()
    for _ in range(2):
        draws = {tuple(step(executor)[1].tolist()) for _ in range(5)}
        assert len(draws) == 5
        executor.arg_dict["x"][1, 7] = np.inf
        with pytest.raises(ValueError, match=r"drawn.*logits\[1, 7\] is inf"):
            executor.forward()
        executor.arg_dict["x"][1, 7] = 0
