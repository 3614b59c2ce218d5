"""Shapes too large for memory, and loops that must not grow."""

import gc
import sys
import tracemalloc

import pytest
from processes import run_source

import mxsample as mx
from mxsample import autograd, nd, sym

HUGE = (10**7, 10**7)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nd.random.normal(shape=HUGE),
        lambda: nd.random.uniform(shape=(2**62, 2**62)),
        lambda: nd.random.gamma(nd.ones(10), shape=10**13),
        lambda: nd.random.randint(0, 9, 10**30),
        lambda: nd.random.categorical(nd.ones(4), shape=HUGE),
        lambda: nd.random.permutation(10**14),
        lambda: mx.np.random.multinomial(5, [0.5, 0.5], size=HUGE),
        lambda: mx.np.random.choice(5, HUGE),
        lambda: mx.npx.random.bernoulli(0.5, size=HUGE),
        lambda: mx.random.split(mx.random.key(0), 10**14),
        lambda: nd.zeros(HUGE),
        lambda: nd.empty(HUGE),
        lambda: nd.arange(10**14),
        lambda: mx.np.ones(HUGE),
        lambda: nd.zeros((10**6, 1)) + nd.zeros((1, 10**6)),
        lambda: nd.tile(nd.ones(1), HUGE),
        lambda: sym.random.normal(shape=HUGE).eval(),
        lambda: sym.exp(sym.var("x")).simple_bind(mx.cpu(), x=HUGE),
    ],
)
def test_a_shape_too_large_for_memory_is_refused(call):
    with pytest.raises(MemoryError, match="bytes") as refusal:
        call()
    assert isinstance(refusal.value, mx.MXNetError)
    assert nd.random.normal(shape=2).shape == (2,)


@pytest.fixture
def no_collector():
    """Memory must go by reference counts alone, since the collector cannot see how large an array is."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


def test_a_million_steps_leave_nothing_behind(no_collector):
    """Each step has new parameter values. One in a hundred is also recorded, and run as a graph."""
    logits = nd.zeros(4)
    logits.attach_grad()
    graph = sym.MakeLoss(sym.random.multinomial(sym.softmax(sym.var("logits")))[1]).simple_bind(mx.cpu(), logits=(4,))

    def run(steps):
        for step in steps:
            noise = nd.random.normal(step * 1e-9, 1.0, 4)
            if step % 100 == 0:
                with autograd.record():
                    log_prob = nd.random.multinomial(nd.softmax(logits + noise), get_prob=True)[1]
                log_prob.backward()
                graph.forward(is_train=True, logits=noise)
                graph.backward()
        return sys.getallocatedblocks()

    settled = run(range(200_000))
    assert run(range(200_000, 1_200_000)) - settled < 1000


def test_shapes_that_never_repeat_are_not_all_remembered():
    # In a process of its own: what earlier tests left behind may be freed meanwhile, and would hide a shape's cost.
    printed = run_source("""
        import gc
        import sys
        from mxsample import nd

        for lengths in ([1], range(2, 202), range(202, 9001)):
            for length in lengths:
                nd.random.uniform(shape=length)
            gc.collect()
            print(sys.getallocatedblocks())
    """)
    start, after_200, after_9000 = map(int, printed.split())
    each = (after_200 - start) / 200
    assert after_9000 - start < 4500 * each


@pytest.mark.parametrize("backward", [True, False])
def test_a_dropped_tape_frees_its_arrays_at_once(no_collector, backward):
    x = nd.zeros(250_000)
    x.attach_grad()

    def step():
        with autograd.record():
            loss = nd.random.normal(nd.tanh(x), 1).sum()
        if backward:
            loss.backward()

    step()
    tracemalloc.start()
    try:
        for _ in range(20):
            step()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 2 * 4 * x.size


def test_a_graph_bound_before_its_kernels_were_compiled_leaves_nothing_behind():
    """Neither before they are, nor after. The test says when that is: importing Numba in between would count."""
    growth = run_source("""
        import math
        import sys
        import mxsample as mx
        from mxsample.engine.cpu import background

        background._WORTH_COMPILING_NS = math.inf
        graph = mx.sym.softmax(mx.sym.tanh(mx.sym.var("x"))).simple_bind(mx.cpu(), x=(4, 4))

        def blocks_after(steps):
            for _ in range(steps):
                graph.forward(is_train=True)
                graph.backward()
            return sys.getallocatedblocks()

        def growth():
            settled = blocks_after(5000)
            return blocks_after(5000) - settled

        print(growth())
        with mx.compile_now():
            blocks_after(1)
        assert "numba" in sys.modules
        print(growth())
    """)
    before, after = map(int, growth.split())
    assert before < 1000
    assert after < 1000
