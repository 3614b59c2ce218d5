"""Random programs equal their eager runs in values, draws and gradients, before and after their kernels compile."""

import pytest
from jit.agreement import assert_agrees, assert_same
from jit.random_programs import arguments, program
from tiers import compiled, never_compiled

import mxsample as mx


@pytest.mark.parametrize("seed", range(60))
def test_node_by_node(seed):
    with never_compiled():
        function = assert_agrees(program(seed), *arguments())
        trace = function.trace(*arguments())
        mx.random.seed(seed)
        found = mx.sym.load_json(trace.symbol.tojson()).as_np_ndarray().eval(**trace.arrays)
        mx.random.seed(seed)
        assert_same(found, program(seed)(*arguments()))


@pytest.mark.parametrize("seed", range(3))
def test_compiled(seed):
    with compiled():
        assert_agrees(program(seed, depth=1), *arguments())
