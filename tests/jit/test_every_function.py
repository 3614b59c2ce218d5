"""Every operator, and the functions of `mx.np`, give under `mx.jit` what they give eagerly, on closed-over arrays."""

import inspect

import pytest
from arrays import test_numpy
from jit.agreement import assert_same, leaves_of
from tiers import never_compiled

import mxsample as mx
from mxsample import nd, np
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case


@never_compiled()
def test_every_operator():
    for op in operators():
        case = Case(op, op.examples[0], mx.cpu(), True)
        arrays = case.on_device({name: array[::-1] if array.ndim else array for name, array in case.arrays.items()})
        function = mx.jit(lambda case=case, arrays=arrays: case._call(getattr(nd.op, case.op.name), arrays))
        mx.random.seed(case.seed)
        with mx.autograd.train_mode():
            function.trace()
            for name, array in arrays.items():
                array[...] = case.arrays[name]
            found = leaves_of(function())
        assert_same(found, list(map(case.to_device, case.outputs)))


CASES = test_numpy.SMOOTH + test_numpy.WITHOUT_GRADIENT


@pytest.mark.parametrize("case", [case for case in CASES if {"nonzero", "unique"}.isdisjoint(case.__code__.co_names)])
def test_numpy_functions(case):
    names = list(inspect.signature(case).parameters)[1:]
    arrays = [np.array(test_numpy.INPUTS[name]) for name in names]
    function = mx.jit(lambda: case(np, *arrays))
    function()
    for array in arrays:
        array[...] = 1 - array
    assert_same(function(), case(np, *arrays))
