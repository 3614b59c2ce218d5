import itertools
import pydoc

import numpy as np
import pytest
from processes import ROOT, output_of, start_python

import mxsample as mx
from mxsample import autograd, nd, sym
from mxsample.extend import REAL, TEMP_SPACE, Example, Operator, Param, Role, Values, apply, same_shape

pytestmark = pytest.mark.usefixtures("scratch_registry")
numbers = itertools.count()


@pytest.fixture
def name():
    return f"custom{next(numbers)}"


def power_of(xp, data, exponent):
    """Raise to a power."""
    return xp.power(data, exponent)


def power_gradient(node, heads):
    exponent = node.params.exponent
    return heads[0] * exponent * apply(node.op.name, node.inputs[0], exponent=exponent - 1)


@pytest.mark.parametrize("role", [Role.STRUCTURE, Role.VALUE])
def test_a_function_becomes_an_operator_everywhere(name, role):
    op = mx.register_op(
        name,
        power_of,
        params=[Param("exponent", REAL, 2.0, "The power.", role)],
        infer_shape=same_shape,
        gradient=power_gradient,
        examples=[Example(Values((2, 3)), exponent=3)],
    )
    mx.test_utils.check_operator(op)
    data = nd.array([1, 2])
    data.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(getattr(nd, name)(data, 3), data, create_graph=True)
    slope.backward()
    assert (slope.asnumpy().tolist(), data.grad.asnumpy().tolist()) == ([3, 12], [6, 12])
    assert sym.load_json(getattr(sym, name)(sym.var("x")).tojson()).eval(x=data)[0].asnumpy().tolist() == [1, 4]
    assert mx.list_ops()[name] == (name, (), ("data",), ("exponent",), (), "yes", ("cpu", "gpu"))
    for fact in ("Raise to a power.", "exponent", "The power.", "Gradient: yes", "Devices: cpu, gpu"):
        assert fact in pydoc.render_doc(getattr(nd, name))


def test_several_inputs_and_outputs(name):
    mx.register_op(name, lambda xp, left, right: (right, left), num_outputs=2, infer_shape=same_shape)
    first, second = nd.array([1]), nd.array([2])
    getattr(nd, name)(left=first, right=second, out=[first, second])
    assert (first.asscalar(), second.asscalar()) == (2, 1)


def test_a_whole_record_is_accepted(name):
    mx.register_op(Operator(name, doc="Negate.", infer_shape=same_shape, cpu=lambda call: np.negative))
    assert getattr(nd, name)(nd.array([1])).asscalar() == -1


def same(xp, data):
    return data


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"forward": None}, "add forward="),
        ({"infer_shape": None}, "add infer_shape="),
        ({"infer_shape": (2, 3)}, "must be a rule"),
        ({"forward": lambda data: data}, "first argument is the array module"),
        ({"params": [Param("scale", REAL)]}, r"forward must take \(xp, data, scale\)"),
        ({"params": {"scale": 1.0}}, "list of Params"),
        ({"forward": power_of, "params": [Param("exponent", float)]}, "such as REAL"),
        ({"forward": power_of, "params": [Param("exponent", REAL, "two")]}, "exponent is 'two'"),
        ({"backward": same}, "no part 'backward'.*gradient"),
        ({"resources": [TEMP_SPACE]}, "replace forward by cpu="),
        ({"aliases": ["softmax"]}, "'softmax' is taken by operator softmax"),
        ({"aliases": "load"}, "'load' is taken by mxsample.ndarray.load"),
        ({"aliases": ["my op"]}, "identifier"),
        ({"forward": lambda xp, out: out}, "'out' is reserved"),
    ],
)
def test_a_bad_registration_is_refused_and_leaves_nothing(name, parts, message):
    with pytest.raises(mx.MXNetError, match=f"cannot register {name}: .*{message}"):
        mx.register_op(name, **{"forward": same, "infer_shape": same_shape} | parts)
    assert name not in mx.list_ops()


def test_a_result_of_the_wrong_shape_is_refused(name):
    mx.register_op(name, lambda xp, data: data.sum(axis=0), infer_shape=same_shape)
    with pytest.raises(mx.MXNetError, match=rf"{name}: forward returned .*\(3,\).*\(2, 3\)"):
        getattr(nd, name)(nd.ones((2, 3)))


@pytest.mark.parametrize(
    ("gradient", "message"), [(None, "no gradient"), (lambda node, heads: [], "for each of: data")]
)
def test_a_missing_or_malformed_gradient_is_an_error(name, gradient, message):
    mx.register_op(name, same, infer_shape=same_shape, gradient=gradient)
    executor = getattr(sym, name)(sym.var("x")).simple_bind(mx.cpu(), x=(2,))
    executor.forward(is_train=True)
    with pytest.raises(mx.MXNetError, match=message):
        executor.backward()


def test_list_ops_prints_each_operator_once():
    found = mx.list_ops("sample_categorical")
    assert found["sample_categorical"] == found["_sample_categorical"]
    (line,) = [line for line in str(found).splitlines() if line.startswith("_sample_categorical(")]
    assert "(data; shape, get_prob, dtype" in line and "resources: random, temp space" in line
    assert "softmax" not in found and "softmax" in mx.list_ops()


def test_the_example_outside_the_package(tmp_path):
    output = output_of(start_python(ROOT / "examples" / "extension.py", cwd=tmp_path))
    assert output.count("passes its contract tests") == 3
    assert "mean 0.30 and deviation 0.15" in output and "a[1] is -2" in output


def test_an_argument_with_a_default_does_not_become_an_input(name):
    with pytest.raises(TypeError, match=r"k has a default.*Param\('k', REAL, 2\)"):
        mx.register_op(name, lambda xp, x, k=2: x * k, infer_shape=same_shape)
    mx.register_op(name, lambda xp, x, k=2: x * k, infer_shape=same_shape, inputs=["x"])
    assert getattr(nd, name)(nd.array([3])).asscalar() == 6
