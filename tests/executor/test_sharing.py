"""Executors whose memory is shared: between arrays, with the caller, and between threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxsample as mx
from mxsample import nd, sym

CPU = mx.cpu()
a, b = sym.var("a"), sym.var("b")


def two_on_one(kind):
    memory = np.full(3, 9, np.float32)
    whole = nd.from_dlpack(memory)
    return memory, {
        "views": (whole[:2], whole[:2]),
        "foreign": (nd.from_dlpack(memory[:2]), nd.from_dlpack(memory[:2])),
        "overlap": (whole[:2], whole[1:]),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "request_", "expected"),
    [
        ("views", "write", [7, 7, 9]),
        ("foreign", "write", [7, 7, 9]),
        ("overlap", "write", [2, 7, 5]),
        ("views", "add", [16, 16, 9]),
        ("overlap", "add", [11, 16, 14]),
    ],
)
def test_gradients_that_share_memory_hold_their_sum(kind, request_, expected):
    memory, gradients = two_on_one(kind)
    executor = (2 * a + 5 * b).bind(CPU, [nd.ones(2), nd.ones(2)], list(gradients), request_)
    executor.forward(True)
    executor.backward()
    assert_array_equal(memory, expected)


def test_a_gradient_may_overwrite_an_argument():
    first, second, other = nd.array([2]), nd.array([3]), nd.zeros(1)
    executor = (a * b).bind(CPU, [first, second], [other, second.reshape(1)])
    executor.forward(True)
    executor.backward()
    assert (other.asscalar(), second.asscalar()) == (3, 2)


def test_backward_refuses_an_output_that_it_needs_and_that_was_changed():
    executor = sym.Group([sym.softmax(a), a * 2]).simple_bind(CPU, a=(2,))
    probabilities, doubled = executor.forward(True)
    doubled -= 1
    executor.backward()
    assert_allclose(executor.grad_dict["a"].asnumpy(), [2, 2])
    probabilities[0:1] = 5
    with pytest.raises(mx.MXNetError, match="changed after forward"):
        executor.backward()


def test_threads_that_share_an_executor_each_get_their_own_outputs():
    executor = sym.sum(sym.sqrt(a * a), axis=1).simple_bind(CPU, "null", a=(50, 2000))
    barrier = threading.Barrier(3)

    def work(value):
        given = nd.full((50, 2000), value)
        for _ in range(20):
            (output,) = executor.forward(a=given)
            barrier.wait(30)
            assert_array_equal(output.asnumpy(), np.full(50, 2000 * value))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, (1, 2, 3)))


def test_backward_refuses_after_another_threads_forward():
    executor = (a * a).simple_bind(CPU, a=(1,))
    executor.forward(True, a=[1])
    with ThreadPoolExecutor(1) as pool:
        pool.submit(executor.forward, True, a=[2]).result()
    with pytest.raises(mx.MXNetError, match="another thread"):
        executor.backward()
    executor.forward(True, a=[3])
    executor.backward()
    assert executor.grad_dict["a"].asscalar() == 6


def test_one_thread_may_run_an_executor_for_another():
    executor = (a * a).simple_bind(CPU, a=(1,))
    (output,) = executor.outputs
    with ThreadPoolExecutor(1) as pool:
        pool.submit(executor.forward, True, a=[2]).result()
    executor.backward()
    assert (output.asscalar(), executor.grad_dict["a"].asscalar()) == (4, 4)


def test_a_graph_refuses_to_change_read_only_memory(tmp_path):
    np.save(tmp_path / "momentum.npy", np.zeros(4, np.float32))
    momentum = np.load(tmp_path / "momentum.npy", mmap_mode="r")
    graph = sym.sgd_mom_update(a, b, sym.var("momentum"), lr=0.1, momentum=0.9)
    executor = graph.bind(CPU, [nd.ones(4), nd.ones(4)], aux_states=[nd.from_dlpack(momentum)])
    with pytest.raises(ValueError, match=r"'momentum'.*read-only"):
        executor.forward()


def test_an_executor_refuses_an_array_that_is_being_recorded():
    x = nd.ones(1)
    x.attach_grad()
    executor = (a * 3).bind(CPU, [x])
    with mx.autograd.record(), pytest.raises(mx.MXNetError, match="autograd cannot see into an executor"):
        executor.forward()
