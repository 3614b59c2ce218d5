"""The operator record, through small operators that report what the engine gives them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mxsample as mx
from mxsample import nd
from mxsample.engine import registry
from mxsample.engine.context import HOST
from mxsample.engine.dtypes import FLOAT32, INT64
from mxsample.engine.inference import same_shape
from mxsample.engine.params import BOOLEAN, INTEGER, NUMBER, OPTIONAL_INTEGER_TUPLE, REAL, SHAPE, Param, Role
from mxsample.engine.prepare import prepare
from mxsample.engine.registry import Operator, get_op, register
from mxsample.engine.resources import PARALLEL_RANDOM, RANDOM, TEMP_SPACE, Layout, TempSpace
from mxsample.engine.spec import spec_of
from mxsample.ndarray.eager import function


@pytest.fixture
def define(monkeypatch):
    monkeypatch.setattr(registry, "_operators", dict(registry._operators))

    def define(name="probe", cpu=lambda call: np.negative, **parts):
        register(Operator(name, doc="A probe.", infer_shape=same_shape, cpu=cpu, **parts))
        return function(name, nd.NDArray)

    return define


@pytest.mark.parametrize(
    ("resources", "kinds"),
    [((), []), ((RANDOM,), [tuple]), ((TEMP_SPACE,), [TempSpace]), ((PARALLEL_RANDOM, TEMP_SPACE), [tuple, TempSpace])],
)
def test_a_kernel_gets_only_the_resources_that_it_requested(define, resources, kinds):
    seen = []
    probe = define(cpu=lambda call: lambda data, out, *given: seen.extend(given), resources=resources)
    before = mx.random.get_state()
    probe(nd.ones(2))
    assert [type(resource) for resource in seen] == kinds
    assert (mx.random.get_state() != before) == (tuple in kinds)


@pytest.mark.parametrize(
    ("name", "random"),
    [
        ("_sample_categorical", RANDOM),
        ("_sample_multinomial", PARALLEL_RANDOM),
        ("_npi_multinomial", RANDOM),
        ("_npi_bernoulli", RANDOM),
    ],
)
def test_the_core_samplers_request_what_mxnet_does(name, random):
    assert set(get_op(name).resources) == {random, TEMP_SPACE}


def test_temp_space_is_reused_and_its_arrays_are_apart():
    temp = TempSpace()
    layout = Layout((5, FLOAT32), ((2, 3), INT64))
    first, second = temp.shared(layout)
    assert (first.shape, second.shape, second.dtype) == ((5,), (2, 3), INT64)
    assert not np.shares_memory(first, second)
    assert np.shares_memory(temp.shared(Layout((3, INT64)))[0], first)
    assert not np.shares_memory(temp.private(layout)[0], first)


@pytest.mark.parametrize(("request_", "expected"), [("write", [-1, -2]), ("add", [9, 8]), ("null", [10, 10])])
def test_requests(define, request_, expected):
    define()
    op, spec, out = get_op("probe"), spec_of((2,), FLOAT32, HOST), np.full(2, 10, np.float32)
    prepare(op, op.parse({}), [spec], [spec], [request_]).run([np.array([1, 2], np.float32)], [], [out])
    assert out.tolist() == expected


def test_a_call_is_prepared_once_for_all_values_but_not_for_all_structures(define):
    calls = []

    def compute(call):
        calls.append(call.params.times)
        return lambda data, scale, out: np.multiply(data, scale * call.params.times, out)

    probe = define(cpu=compute, params=(Param("scale", REAL, role=Role.VALUE), Param("times", INTEGER, 1)))
    x = nd.ones(1)
    results = [probe(x, scale, times).asscalar() for times in (1, 2) for scale in (0.0, -0.0, 2.5)]
    assert calls == [1, 2]
    assert results == [0, 0, 2.5, 0, 0, 5]
    assert np.signbit(results[1])


def test_aliases_and_a_number_of_outputs_that_depends_on_parameters(define):
    def compute(call):
        return lambda data, *outputs: [out.fill(index) for index, out in enumerate(outputs)]

    define(cpu=compute, aliases=("other",), params=(Param("count", INTEGER),), num_outputs=lambda params: params.count)
    assert [y.asscalar() for y in function("other", nd.NDArray)(nd.ones(1), count=3)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"name": "softmax"}, "taken"),
        ({"aliases": ("sum",)}, "taken"),
        ({"name": "x); import os #"}, "identifier"),
        ({"inputs": ("out",)}, "reserved"),
        ({"cpu": None}, "add cpu="),
        ({"variadic": True}, "num_args"),
    ],
)
def test_a_bad_registration_says_what_to_change(define, parts, message):
    with pytest.raises(mx.MXNetError, match=message):
        define(**parts)
    assert registry.find_op("probe") is None


def test_an_unknown_parameter_is_refused():
    with pytest.raises(TypeError, match=r"softmax: there is no parameter 'axsi'"):
        nd.softmax(nd.ones(3), axsi=0)


@given(
    st.one_of(
        st.tuples(st.just(NUMBER), st.integers() | st.floats(allow_nan=False)),
        st.tuples(st.just(BOOLEAN), st.booleans()),
        st.tuples(st.just(SHAPE), st.lists(st.integers(0, 2**40)).map(tuple)),
        st.tuples(st.just(OPTIONAL_INTEGER_TUPLE), st.lists(st.none() | st.integers()).map(tuple)),
    )
)
def test_a_parameter_parses_back_from_its_text(case):
    kind, value = case
    param = Param("p", kind)
    assert repr(param.parse(param.format(param.parse(value)))) == repr(value)


@pytest.mark.parametrize("text", ["__import__('os')", "(1, -2)", "1.5", "(1 2)"])
def test_text_that_is_no_shape_is_refused(text):
    with pytest.raises(ValueError, match="must be a shape"):
        Param("shape", SHAPE).parse(text)
