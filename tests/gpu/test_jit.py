"""`mx.jit`, loops and branches on the gpu."""

import pytest
from jit.agreement import assert_agrees
from jit.random_programs import arguments, program

import mxsample as mx
from mxsample import np, npx


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_equal_their_eager_runs(seed, gpu):
    assert_agrees(program(seed), *arguments(gpu))


def test_a_refusal_names_the_step(gpu):
    def function(weights):
        return npx.foreach(lambda row, _: (mx.nd.random.categorical(np.sort(row), name="draw"), []), weights, [])[0]

    with pytest.raises(ValueError, match=r"node 'draw'.*is -1.*step 2"):
        mx.jit(function)(np.array([[1, 1], [1, 1], [1, -1], [1, 1]], ctx=gpu))


def test_a_function_changes_an_array_in_place(gpu):
    total = np.zeros(2, ctx=gpu)
    add = mx.jit(lambda x: total.__iadd__(x))
    add(np.ones(2, ctx=gpu)), add(np.ones(2, ctx=gpu))
    assert total.tolist() == [2, 2]
