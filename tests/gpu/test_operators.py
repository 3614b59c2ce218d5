"""Every registered operator on the gpu, from its `examples`. A new operator is covered without a line here."""

import zlib

import numpy as np
import pytest
from gpu.compare import assert_close
from gpu.devices import ON_DEVICE, events_of, offline_only

import mxsample as mx
from mxsample import autograd
from mxsample.engine.dtypes import FLOAT16, FLOAT32, FLOAT64, INT32, INT64
from mxsample.engine.errors import MXNetError, UnsupportedError
from mxsample.engine.registry import operators
from mxsample.test_utils.case import Case

every_operator = pytest.mark.parametrize("op", operators(), ids=lambda op: op.name)


def outcome(case, arrays, with_gradients):
    """The results, the gradients, and the inputs as the call leaves them."""
    inputs = case.on_device(arrays)
    variables = [inputs[name] for name in arrays if with_gradients and arrays[name].dtype.kind == "f"]
    for variable in variables:
        variable.attach_grad()
    with autograd.record() if variables else autograd.pause():
        results = case.call(inputs)
    if variables:
        heads = [np.cos(np.arange(y.size)).reshape(y.shape).astype(y.dtype) for y in results]
        autograd.backward(results, list(map(case.to_device, heads)))
    return [array.asnumpy() for array in (*results, *(variable.grad for variable in variables), *inputs.values())]


def compare(cases, arrays, tolerance=None):
    """Any error on the gpu fails. The gradients are left out only where the cpu says that there are none."""
    with_gradients = not cases[0].op.mutates
    try:
        expected = outcome(cases[0], arrays, with_gradients)
    except UnsupportedError as error:
        assert "gradient" in str(error) or "backward" in str(error)
        expected = outcome(cases[0], arrays, with_gradients := False)
    for ours, theirs in zip(outcome(cases[1], arrays, with_gradients), expected, strict=True):
        assert_close(ours, theirs, tolerance)


def cases_of(op, example):
    return [Case(op, example, ctx, is_train=True) for ctx in (mx.cpu(), mx.gpu())]


def test_every_operator_has_a_gpu_compute_function():
    assert [op.name for op in operators() if op.gpu is None] == []


@every_operator
def test_results_and_gradients_equal_the_cpus(op):
    for example in op.examples:
        cases = cases_of(op, example)
        compare(cases, cases[0].arrays)


@offline_only
@pytest.mark.parametrize(
    "op", [op for op in operators() if op.elementwise and not op.is_random], ids=lambda op: op.name
)
def test_an_elementwise_operator_and_its_gradient_are_one_launch_each(op, gpu):
    case = Case(op, op.examples[0], gpu, is_train=True)
    inputs = case.on_device(case.arrays)
    events = events_of(lambda: case.call(inputs))
    assert events.count("launch") <= 1 and not events.count("wait")
    variables = [x for x in inputs.values() if np.dtype(x.dtype).kind == "f"]
    if op.gradient and not op.mutates and variables and {x.shape for x in variables} == {case.outputs[0].shape}:
        for variable in variables:
            variable.attach_grad()
        with autograd.record():
            result = case.call(inputs)[0]
        head = case.to_device(np.ones_like(case.outputs[0]))
        launches = events_of(lambda: result.backward(head, retain_graph=True)).names()
        # A gradient that is the head or a constant is no more than copied or filled into its buffer.
        assert len([name for name in launches if not name.startswith(("cupy_copy", "cupy_fill", "memset"))]) <= 1


def other_dtypes():
    """On a device every pair. The mock has the time for one dtype of every other operator, chosen by its name."""
    dtypes = FLOAT16, FLOAT64, INT32, INT64
    for op in operators():
        choice = zlib.crc32(op.name.encode()) % (2 * len(dtypes))
        for dtype in dtypes if ON_DEVICE else dtypes[choice : choice + 1]:
            yield pytest.param(op, dtype, id=f"{op.name}-{dtype}")


@pytest.mark.parametrize(("op", "dtype"), list(other_dtypes()))
def test_another_dtype(op, dtype):
    cases = cases_of(op, op.examples[0])
    scale = 1 if dtype.kind == "f" else 5
    arrays = {name: (x * scale).astype(dtype) if x.dtype == FLOAT32 else x for name, x in cases[0].arrays.items()}
    for case in cases:
        case.keywords |= {"dtype": dtype} if "dtype" in op.param_named else {}
    try:
        cases[0].run_eagerly(arrays)
    except MXNetError as error:
        pytest.skip(f"the cpu does not take it: {error}")
    compare(cases, arrays, 2e-2 if dtype == FLOAT16 else None)


@every_operator
def test_contract(op, gpu):
    # The gradients equal the cpu's, which are held to finite differences.
    mx.test_utils.check_operator(op, ctx=gpu, skip="finite_differences")
