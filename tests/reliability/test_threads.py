"""Eight threads at once."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxsample as mx
from mxsample import autograd, nd, sym
from mxsample.engine.caches import clear_all

THREADS = 8


@pytest.fixture(autouse=True)
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work):
    """`work(index)` for each thread. They start at once, with no call prepared."""
    start = threading.Barrier(THREADS)
    clear_all()

    def run(index):
        start.wait()
        return work(index)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def assert_as_if_alone(work):
    for index, result in enumerate(together(work)):
        np.testing.assert_equal(result, work(index))


def test_threads_share_out_the_draws_that_one_thread_would_make():
    def draws(count):
        return [nd.random.uniform(shape=8).asnumpy().tobytes() for _ in range(count)]

    state = mx.random.get_state()
    shared = [draw for each in together(lambda _: draws(500)) for draw in each]
    mx.random.set_state(state)
    assert len(set(shared)) == 500 * THREADS
    assert set(shared) == set(draws(500 * THREADS))


def test_large_draws_share_the_pool_but_not_temp_space():
    def work(index):
        key = mx.random.key(index)
        weights = nd.random.uniform(shape=(40, 5000), key=key)
        calls = [
            lambda: nd.random.categorical(weights, shape=300, key=key),
            lambda: nd.random.categorical(logits=weights, top_p=0.5, key=key),
            lambda: nd.random.shuffle(weights.reshape(-1), key=key),
            lambda: nd.random.gamma(weights, key=key),
        ]
        return [call().asnumpy() for call in calls * 3]

    assert_as_if_alone(work)


def policy_loss(F, x, weight, key):
    probabilities = F.softmax(F.dot(F.tanh(x), weight))
    return F.sum(F.random.multinomial(probabilities, get_prob=True, key=key)[1])


def policy_inputs(index):
    key = mx.random.key(index)
    return {"x": nd.random.normal(shape=(16, 5), key=key), "weight": nd.zeros((5, 4)), "key": key}


def test_each_thread_has_a_tape_of_its_own():
    def work(index):
        inputs = policy_inputs(index)
        weight = inputs["weight"]
        weight.attach_grad()
        for _ in range(60):
            with autograd.record(train_mode=index % 2 == 0):
                loss = policy_loss(nd, **inputs)
                assert autograd.is_training() == (index % 2 == 0)
            loss.backward()
            weight += 0.01 * weight.grad
        assert weight.asnumpy().any()
        return weight.asnumpy()

    assert_as_if_alone(work)


def test_executors_of_one_symbol_run_side_by_side():
    net = sym.MakeLoss(policy_loss(sym, *map(sym.var, ("x", "weight", "key"))))

    def work(index):
        inputs, gradient = policy_inputs(index), nd.zeros((5, 4))
        executor = net.bind(mx.cpu(), inputs, {"weight": gradient})
        for _ in range(60):
            executor.forward(is_train=True)
            executor.backward()
            inputs["weight"] += 0.01 * gradient
        assert gradient.asnumpy().any()
        return inputs["weight"].asnumpy()

    assert_as_if_alone(work)


def test_a_refusal_stays_in_its_thread():
    def work(index):
        weights = np.ones((64, 4000), np.float32)
        weights[index, 7] = -1 if index % 2 else 1
        outcomes = set()
        for _ in range(20):
            try:
                outcomes.add(nd.random.categorical(weights, key=mx.random.key(index)).asnumpy().tobytes())
            except mx.MXNetError as error:
                assert f"[{index}, 7]" in str(error)
                outcomes.add("refused")
        assert (outcomes == {"refused"}) == bool(index % 2)
        return sorted(outcomes)

    assert_as_if_alone(work)
