"""Fused kernels and compiled loops on the gpu."""

import numpy as np
import pytest
from regions.programs import LOOPS, REGIONS, kernels_of, results_of

import mxsample as mx
from mxsample import nd

FOR_THE_CPU = "regimes", "totals of many lanes", "hidden markov", "leapfrog", "loops in loops"
PROGRAMS = {name: program for name, program in (REGIONS | LOOPS).items() if name not in FOR_THE_CPU}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_equals_the_eager_calls(name, gpu):
    with kernels_of() as kernels:
        found = results_of(mx.jit(PROGRAMS[name]), gpu)
    assert ("_compiled_loop" if name in ("few chains", "many lanes", "wide lanes") else "_region") in kernels
    for ours, theirs in zip(found, results_of(PROGRAMS[name], gpu), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_refusal_names_the_node_the_position_and_the_step(gpu):
    def countdown(rate):
        return nd.contrib.foreach(lambda step, rate: (nd.random.poisson(rate), rate - step), nd.ones(9), rate)[0]

    with gpu:
        scale = nd.ones(50)
        scale[43] = -1
        with pytest.raises(ValueError, match=r"shock.*\[43\] is -2"):
            mx.jit(lambda scale: nd.exp(nd.random.normal(0, scale * 2, name="shock")).mean())(scale)
        with pytest.raises(ValueError, match=r"\[0\] is -1.*step 6"):
            mx.jit(countdown)(nd.full(40, 5.0))
