"""Every registered operator on the gpu, from its `examples`. A new operator is covered without a line here."""

import numpy as np
import pytest
from gpu.compare import assert_close

import mxsample as mx
from mxsample import autograd
from mxsample.engine.errors import MXNetError
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case

every_operator = pytest.mark.parametrize("op", operators(), ids=lambda op: op.name)


def outcome(case, arrays):
    """The results and the gradients, as far as the call gets, and the error that stopped it."""
    inputs, results = case.on_device(arrays), []
    variables = [] if case.op.mutates else [inputs[name] for name in arrays if arrays[name].dtype.kind == "f"]
    for variable in variables:
        variable.attach_grad()
    try:
        with autograd.record() if variables else autograd.pause():
            results += case.call(inputs)
        if variables:
            heads = [np.cos(np.arange(y.size)).reshape(y.shape).astype(y.dtype) for y in results]
            autograd.backward(results, list(map(case.to_device, heads)))
            results += [variable.grad for variable in variables]
        error = None
    except MXNetError as refusal:
        error = type(refusal), str(refusal)
    return [array.asnumpy() for array in (*results, *inputs.values())], error


def compare(cases, arrays):
    (expected, their_error), (got, our_error) = (outcome(case, arrays) for case in cases)
    assert our_error == their_error
    for ours, theirs in zip(got, expected, strict=True):
        assert_close(ours, theirs)


def cases_of(op, example):
    return [Case(op, example, ctx, is_train=True) for ctx in (mx.cpu(), mx.gpu())]


def test_every_operator_has_a_gpu_compute_function():
    assert [op.name for op in operators() if op.gpu is None] == []


@every_operator
def test_results_and_gradients_equal_the_cpus(op):
    for example in op.examples:
        cases = cases_of(op, example)
        compare(cases, cases[0].arrays)


@every_operator
def test_contract(op, gpu):
    # The gradients equal the cpu's, which are held to finite differences.
    mx.test_utils.check_operator(op, ctx=gpu, skip="finite_differences")
