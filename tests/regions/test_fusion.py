"""A generated kernel gives the bits of the eager calls that it replaces, on every path through the generator."""

import tracemalloc

import numpy as np
import pytest
from regions.programs import LOOPS, REGIONS, kernels_of, results_of
from tiers import compiled, never_compiled

import mxsample as mx
from mxsample import nd


@pytest.mark.parametrize("name", [*REGIONS, *LOOPS])
def test_it_equals_the_eager_calls(name):
    program = (REGIONS | LOOPS)[name]
    with never_compiled():
        expected = results_of(program, mx.cpu())
        before = results_of(mx.jit(program), mx.cpu())
    with compiled(), kernels_of() as kernels:
        after = results_of(mx.jit(program), mx.cpu())
    assert ("_compiled_loop" if name in LOOPS else "_region") in kernels
    assert len(kernels) <= 12
    for found in (before, after):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", ["payoff", "regimes", "totals of many lanes", "reactions", "leapfrog"])
def test_threads_change_no_bit(name):
    function, usual, results = mx.jit((REGIONS | LOOPS)[name]), mx.get_num_threads(), []
    try:
        with compiled():
            for count in (1, 3):
                mx.set_num_threads(count)
                results.append(results_of(function, mx.cpu()))
    finally:
        mx.set_num_threads(usual)
    for one, three in zip(*results, strict=True):
        np.testing.assert_array_equal(one, three)


def test_a_refusal_in_a_kernel_names_the_node_and_the_position():
    function, scale = mx.jit(lambda scale: nd.exp(nd.random.normal(0, scale * 2, name="shock")).mean()), nd.ones(5000)
    with compiled():
        function(scale)
        scale[4321] = -1
        with pytest.raises(ValueError, match=r"shock.*\[4321\] is -2"):
            function(scale)


@pytest.mark.parametrize("shape", [(1500,), (7, 1), (7, 1500), (40, 1, 1), (40, 1, 1500)])
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_a_broadcast_parameter_is_checked_up_to_its_last_element(shape, axis):
    function = mx.jit(lambda scale: mx.np.random.normal(0, scale, size=(40, 7, 1500)).sum(axis=axis))
    scale = mx.np.ones(shape)
    with compiled():
        function(scale)
        scale[(-1,) * len(shape)] = -1
        with pytest.raises(ValueError, match=r"scale.* is -1"):
            function(scale)


def test_a_refusal_in_a_compiled_loop_names_the_step():
    def countdown(rate):
        return nd.contrib.foreach(lambda step, rate: (nd.random.poisson(rate), rate - step), nd.ones(9), rate)[0]

    function = mx.jit(countdown)
    with compiled():
        assert function(nd.full(100, 8.0)).shape == (9, 100)
        with pytest.raises(ValueError, match=r"\[0\] is -1.*step 6"):
            function(nd.full(100, 5.0))


@pytest.mark.parametrize("weights", [lambda table, states: table[states], lambda table, states: table[states] * 2])
def test_a_chain_is_refused_only_once_it_reaches_a_bad_row(weights):
    @mx.jit
    def chain(table):
        def step(_, states):
            return [], nd.random.categorical(weights(table, states))

        return nd.contrib.foreach(step, nd.ones(9), nd.zeros(100, dtype="int32"))[1]

    with compiled():
        assert chain(nd.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]])).asnumpy().tolist() == [1] * 100
        assert chain(nd.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]])).asnumpy().tolist() == [2] * 100
        for row in ([0, 0, 0], [2, -1, 0], [1, np.nan, 0], [1, np.inf, 0]):
            with pytest.raises(ValueError, match="step 2"):
                chain(nd.array([[0, 1, 0], [0, 0, 1], row]))


def test_a_mean_of_many_draws_holds_no_array_of_them():

    function = mx.jit(lambda: nd.maximum(nd.exp(0.2 * nd.random.normal(shape=10**8)) - 1, 0).mean())
    with compiled():
        function()
    tracemalloc.start()
    try:
        price, peak = function().asscalar(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1 << 20
    assert price == pytest.approx(0.0909616, abs=5e-5)  # exp(0.02) N(0.2) - 1/2
