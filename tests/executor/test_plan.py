"""The passes: each does its job, and together they change no result."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import mxsample as mx
from mxsample import nd, sym
from mxsample.symbol.executor import Executor

CPU = mx.cpu()
SIDE = 6
x, y = sym.var("x"), sym.var("y")


def steps(executor, phase):
    text = re.search(rf"^{phase}:\n((?:  .*\n)*)", executor.debug_str(), re.MULTILINE)
    return re.findall(r" = (\w+)\(", text[1]) if text else []


def planned_bytes(executor):
    return int(re.search(r"([\d,]+) bytes", executor.debug_str())[1].replace(",", ""))


def test_duplicates_merge_but_not_across_a_sign_of_zero():
    executor = (sym.exp(x) + sym.exp(x) + 1 / (x * 0.0) - 1 / (x * -0.0)).bind(CPU, [nd.ones(1)])
    assert steps(executor, "forward").count("exp") == 1
    assert executor.forward()[0].asscalar() == np.inf


def test_draws_are_neither_merged_nor_folded():
    executor = (sym.random.uniform(shape=(4,)) - sym.random.uniform(shape=(4,))).bind(CPU, [])
    first = executor.forward()[0].asnumpy()
    assert first.all()
    assert (first != executor.forward()[0].asnumpy()).all()


def test_equal_losses_each_send_a_gradient():
    executor = sym.Group([sym.MakeLoss(x), sym.MakeLoss(x)]).simple_bind(CPU, x=(1,))
    executor.forward()
    executor.backward()
    assert executor.grad_dict["x"].asscalar() == 2


def test_constants_run_once_and_views_never():
    executor = sym.reshape(x + sym.exp(sym.ones(4)), (2, 2)).bind(CPU, [nd.zeros(4)])
    assert (steps(executor, "once"), steps(executor, "forward")) == (["_ones", "exp"], ["elemwise_add"])
    for _ in range(2):
        assert_allclose(executor.forward()[0].asnumpy(), np.full((2, 2), np.e), rtol=1e-6)


def test_unwanted_gradients_are_not_computed():
    executor = (sym.sin(x) + y * 2).simple_bind(CPU, {"y": "write"}, x=(3,))
    assert steps(executor, "backward") == ["_mul_scalar"]


def test_inference_on_a_chain_needs_constant_memory():
    def chain(length):
        link = x
        for _ in range(length):
            link = sym.tanh(sym.dot(link, y)) + link
        return link.simple_bind(CPU, "null", x=(8, 8), y=(8, 8))

    assert planned_bytes(chain(200)) == planned_bytes(chain(4)) <= 3 * 8 * 8 * 4


def test_a_steady_step_allocates_next_to_nothing():
    hidden = sym.tanh(sym.FullyConnected(x, num_hidden=256))
    drawn = sym.random.multinomial(sym.softmax(sym.FullyConnected(hidden, num_hidden=256)))
    executor = sym.MakeLoss(sym.sum(drawn[1] * y)).simple_bind(CPU, x=(512, 256), y=(512,))

    def step():
        executor.forward(True)
        executor.backward()

    for _ in range(30):
        step()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 512 * 256 * 4 / 4


def test_a_refusal_in_a_large_graph_gives_the_first_position_in_the_whole_array():
    executor = sym.random.multinomial(x * 2, name="pick").simple_bind(CPU, "null", x=(701, 1000))
    weights = np.ones((701, 1000))
    weights[[400, 700], 5] = -1
    with pytest.raises(ValueError, match=r"node 'pick'\): data\[400, 5\] is -2"):
        executor.forward(x=weights)


def drawn_log_likelihood(F, first):
    return F.broadcast_mul(F.random.multinomial(F.softmax(first), get_prob=True)[1].reshape((SIDE, 1)), first)


MOVES = [
    lambda F, first, second: first + second,
    lambda F, first, second: F.tanh(first * second),
    lambda F, first, second: F.sin(first),
    lambda F, first, second: 0.5 - first,
    lambda F, first, second: F.softmax(first),
    lambda F, first, second: F.transpose(first),
    lambda F, first, second: F.tanh(F.dot(first, second)),
    lambda F, first, second: F.BlockGrad(first),
    lambda F, first, second: F.reshape(F.cos(F.reshape(first, (2, -1))), (SIDE, SIDE)),
    lambda F, first, second: F.broadcast_sub(first, F.mean(second, axis=1)),
    lambda F, first, second: F.broadcast_add(first, F.mean(second, axis=1, keepdims=True)),
    lambda F, first, second: F.concat(*F.split(first, 2, axis=0)[::-1], dim=0),
    lambda F, first, second: F.ones((SIDE, SIDE)) * 2,
    lambda F, first, second: F.random.normal(shape=(SIDE, SIDE)),
    lambda F, first, second: F.Dropout(first, p=0.3),
    lambda F, first, second: drawn_log_likelihood(F, first),
]
PROGRAMS = st.lists(st.tuples(st.sampled_from(MOVES), st.integers(1, 4), st.integers(1, 8)), min_size=1, max_size=14)


def build(F, program, picks, inputs):
    """Some of the values of a program, and last their sum, so that no node of it is dead."""
    made = list(inputs)
    for move, first, second in program:
        made.append(move(F, made[-first % len(made)], made[-second % len(made)]))
    return [*(made[pick % len(made)] for pick in picks), sum(made[1:], made[0])]


def compare_with_plain_and_eager(program, picks, grad_req):
    rng = np.random.default_rng(0)
    inputs = [nd.array(rng.normal(size=(SIDE, SIDE))) for _ in "xy"]
    heads = [nd.array(rng.normal(size=(SIDE, SIDE))) for _ in range(len(picks) + 1)]
    graph, results = sym.Group(build(sym, program, picks, [x, y])), []
    for optimize in (True, False):
        gradients = {name: nd.zeros((SIDE, SIDE)) for name in "xy"}
        executor = Executor(graph, CPU, dict(zip("xy", inputs, strict=True)), gradients, grad_req, optimize=optimize)
        executor.forward(True)
        mx.random.seed(7)
        executor.forward(True)
        executor.backward(heads), executor.backward(heads)
        results.append([*executor.outputs, *(g / (2 if grad_req == "add" else 1) for g in gradients.values())])
    for array in inputs:
        array.attach_grad()
    mx.random.seed(7)
    with mx.autograd.record():
        outputs = build(nd, program, picks, inputs)
    mx.autograd.backward(outputs, heads)
    results.append([*outputs, *(array.grad for array in inputs)])
    for optimized, plain, eager in zip(*results, strict=True):
        assert_allclose(optimized.asnumpy(), plain.asnumpy(), rtol=1e-4, atol=1e-4)
        assert_allclose(optimized.asnumpy(), eager.asnumpy(), rtol=1e-4, atol=1e-4)


CASES = given(PROGRAMS, st.lists(st.integers(0, 20), max_size=3), st.sampled_from(["write", "add"]))


@settings(max_examples=120)
@CASES
def test_random_graphs(program, picks, grad_req):
    compare_with_plain_and_eager(program, picks, grad_req)
