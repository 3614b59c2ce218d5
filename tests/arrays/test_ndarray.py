import copy
import importlib
import operator
import pickle
import threading

import numpy as onp
import pytest

import mxsample as mx
from mxsample import autograd, nd, np
from mxsample.ndarray.fluent import FLUENT_METHODS

LEFT, RIGHT = onp.array([[1, 2, 5], [4, 3, 2]], "float32"), onp.array([2, 2, 3], "float32")
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("front", [nd, np])
@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_each_sign_takes_arrays_lists_and_numbers_on_either_side(front, name):
    sign, x = getattr(operator, name), front.array(LEFT)
    others = [front.array(RIGHT), RIGHT, RIGHT.tolist(), 2, 2.5, True, onp.float64(2), onp.int8(3), onp.array(2.0)]
    for other in others * 2:  # The second time the call is in the cache.
        plain = onp.asarray(other, "float32")
        for result, expected in ((sign(x, other), sign(LEFT, plain)), (sign(other, x), sign(plain, LEFT))):
            assert type(result) is type(x)
            assert result.dtype == (bool if front is np and name in COMPARISONS else onp.float32)
            onp.testing.assert_allclose(result.asnumpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("front", [nd, np])
@pytest.mark.parametrize("name", ARITHMETIC[:-1])
def test_arithmetic_in_place_is_seen_through_views(front, name):
    sign, x, expected = getattr(operator, f"i{name}"), front.array(LEFT), LEFT.copy()
    view = x[1]
    for other in (front.array(RIGHT), 2, RIGHT) * 2:
        assert sign(x, other) is x
        sign(expected, onp.asarray(other))
    onp.testing.assert_allclose(view.asnumpy(), expected[1], rtol=1e-6)


def test_arithmetic_in_place_cannot_change_the_shape_or_make_integers_fractional():
    x = nd.ones(3, dtype="int32")
    for sign, other in ((operator.iadd, nd.ones((2, 3), dtype="int32")), (operator.imul, 0.5), (operator.itruediv, 2)):
        with pytest.raises(mx.MXNetError):
            sign(x, other)
    assert x.tolist() == [1, 1, 1]


def test_the_kind_of_number_decides_the_dtype_on_every_call():
    x = nd.ones(2, dtype="int32")
    assert [(x * number).dtype for number in (1, 1.0, True, 1)] == [onp.int32, onp.float32, onp.int32, onp.int32]


@pytest.mark.parametrize("other", ["1", None, {}, 1j, mx.sym.var("x")], ids=lambda other: type(other).__name__)
def test_what_is_not_numeric_is_refused(other):
    with pytest.raises(TypeError) as refusal:
        nd.ones(2) + other
    assert isinstance(refusal.value, mx.MXNetError)


def test_arrays_can_be_kept_in_sets_and_compared_with_none():
    x = nd.ones(2)
    assert x not in [None, "a"]
    assert x in {x, nd.ones(2)}


def test_an_np_operand_makes_an_np_result():
    assert type(nd.ones(2) + np.ones(2)) is type(np.ones(2) - nd.ones(2)) is np.ndarray
    assert (nd.ones(2) - np.full(2, 3)).tolist() == [-2, -2]


def test_two_numbers_give_a_number():
    assert [nd.maximum(1, 2), nd.equal(1, 1), nd.power(2, -1), nd.lesser(1, nd.array([0, 2])).tolist()] == [
        2,
        1,
        0.5,
        [0, 1],
    ]


@pytest.mark.parametrize(
    ("source", "dtype"),
    [([1, 2], "float32"), (onp.ones(2), "float32"), (onp.ones(2, int), "float32"), (range(2), "float32"),
     (nd.ones(2, dtype="int8"), "int8"), ([nd.ones(1), nd.ones(1)], "float32"), (onp.ones(4, ">f4")[::2], "float32")],
)  # fmt: skip
def test_array_copies_and_defaults_to_float32(source, dtype):
    x = nd.array(source)
    assert x.dtype is onp.dtype(dtype).type
    x[:] = 9
    assert 9 not in onp.asarray(source)


def test_array_keeps_large_integers_exact():
    assert nd.array([2**62 + 1, 2.0], dtype="int64").tolist() == [2**62 + 1, 2]


@pytest.mark.parametrize(
    "source", [None, "1", ["1"], [[1], [1, 2]], [1j], {1: 2}, [None], object()], ids=lambda s: type(s).__name__
)
def test_array_refuses_what_is_not_numbers(source):
    with pytest.raises(mx.MXNetError, match="cannot make"):
        nd.array(source)


def test_array_refuses_what_cannot_fit_in_memory():
    with pytest.raises(MemoryError, match="needs"):
        nd.array(onp.broadcast_to(0.0, (10**7, 10**7)))


def test_creation_functions():
    assert nd.empty((1, 2)).tolist() == nd.zeros([onp.int64(1), 2]).tolist() == [[0, 0]]
    assert nd.full(2, 7, dtype=onp.int8).tolist() == nd.full(2, nd.array([7])).tolist() == [7, 7]
    assert nd.arange(1, 3, repeat=2).tolist() == [1, 1, 2, 2]
    assert nd.arange(2**53, 2**53 + 2, dtype="int64").tolist() == [2**53, 2**53 + 1]
    assert nd.linspace(0, 1, 3).tolist() == [0, 0.5, 1]
    assert nd.eye(2, 3, 1).tolist() == [[0, 1, 0], [0, 0, 1]]
    with mx.cpu(1):
        assert nd.ones(1).context is nd.array([1]).ctx is np.array([1]).device is mx.cpu(1)


def test_functions_that_are_more_than_an_operator():
    x = nd.arange(6).reshape(1, 2, 3)
    assert nd.moveaxis(x, 0, -1).shape == nd.moveaxis(x, (1, 2), (0, 1)).shape == (2, 3, 1)
    assert nd.concatenate([x, x], axis=1).shape == (1, 4, 3)
    assert [part.shape[2] for part in nd.split_v2(x, (1,), axis=2)] == [1, 2]
    assert [part.shape for part in x.split_v2(2, axis=1, squeeze_axis=True)] == [(1, 3)] * 2
    assert nd.onehot_encode(nd.array([1, 0]), nd.ones((2, 2))).tolist() == [[0, 1], [1, 0]]
    assert [part.tolist() for part in nd.histogram(x, 2, (0, 8))] == [[4, 2], [0, 4, 8]]
    assert x.slice_assign_scalar(9, (0, 1), (1, 2), (None, None)).tolist() == [[[0, 1, 2], [9, 9, 9]]]


@pytest.mark.parametrize("name", FLUENT_METHODS)
def test_each_method_is_an_operator(name):
    assert callable(getattr(nd.ones(1), name)) and callable(getattr(nd.op, name))


def test_methods_return_their_own_kind_of_array():
    assert type(nd.ones(2).softmax()) is nd.NDArray
    assert type(np.ones(2).softmax()) is np.ndarray
    assert nd.array(LEFT).sum(axis=1, keepdims=True).tolist() == [[8], [9]]
    assert nd.array(LEFT).T.tolist() == nd.array(LEFT).transpose(1, 0).tolist() == LEFT.T.tolist()


def test_one_element_converts_to_python():
    x = nd.array([[2.5]])
    assert (float(x), int(x), bool(x), x.item(), f"{x:.2f}") == (2.5, 2, True, 2.5, "2.50")
    assert type(x.asscalar()) is onp.float32
    assert not nd.zeros(0)
    assert "abc"[np.array(1, dtype="int32")] == "b"
    for convert in (float, int, bool, nd.NDArray.asscalar, nd.NDArray.item):
        with pytest.raises(ValueError, match="one element"):
            convert(nd.ones(2))


def test_length_iteration_and_repr():
    x = nd.array(LEFT)
    assert len(x) == 2 and [row.tolist() for row in x] == LEFT.tolist()
    assert repr(x) == "\n[[1. 2. 5.]\n [4. 3. 2.]]\n<NDArray 2x3 @cpu(0)>"
    with pytest.raises(TypeError):
        iter(np.array(1))


@pytest.mark.parametrize(
    ("make", "is_view"),
    [
        (lambda x: x.reshape(3, -1), True),
        (lambda x: x.reshape([0, -1]), True),
        (lambda x: x.reshape(shape=(-3,)), True),
        (lambda x: x.flatten(inplace=True), True),
        (lambda x: x.expand_dims(0, inplace=True).squeeze(inplace=True), True),
        (lambda x: x.astype("float32", copy=False).as_in_context(mx.cpu()).detach(), True),
        (lambda x: x.as_np_ndarray().reshape_view(6).as_nd_ndarray(), True),
        (lambda x: nd.reshape(x, shape=(3, 2)), False),
        (lambda x: x.flatten(), False),
        (lambda x: x.T, False),
        (lambda x: x.astype("float32"), False),
        (lambda x: x.as_in_context(mx.cpu(1)), False),
        (lambda x: x.copyto(mx.cpu()), False),
        (lambda x: x.asnumpy(), False),
        (copy.copy, False),
        (copy.deepcopy, False),
    ],
)
def test_views_and_copies_are_as_in_mxnet(make, is_view):
    x = nd.zeros((2, 3))
    make(x)[:] = 1
    assert x.asnumpy().all() == is_view


def test_reshape_checks_its_codes_on_every_call():
    x = nd.ones(6)
    assert x.reshape(2, 3).shape == (2, 3)
    for shape in ((4, 2), (-1, -1), (2.5, 3), "a"):
        with pytest.raises(mx.MXNetError, match="Reshape"):
            x.reshape(shape)


def test_copyto_converts_and_checks_the_shape():
    target = nd.zeros(2, mx.cpu(1), "int32")
    assert nd.array([1.5, -2.5]).copyto(target) is target and target.tolist() == [1, -2]
    with pytest.raises(ValueError, match="shape"):
        nd.ones(1).copyto(target)


@pytest.mark.parametrize(
    "path",
    [
        lambda x: x.as_in_context(mx.cpu(1)),
        lambda x: x.copyto(nd.zeros(2, mx.cpu(1))),
        lambda x: x.reshape(2, 1).astype("float64").copy(),
        lambda x: x.as_np_ndarray()[::-1].as_nd_ndarray(),
        nd.array,
        np.array,
    ],
)
def test_gradients_flow_through_copies_and_views(path):
    x = nd.array([1, 2])
    x.attach_grad()
    with autograd.record():
        y = path(x) ** 2 + path(x).detach()
    y.backward()
    assert x.grad.tolist() == [2, 4]


@pytest.mark.parametrize("protocol", [2, 5])
@pytest.mark.parametrize("x", [nd.array(LEFT, mx.cpu(1), "float16")[1], np.array(True, dtype=bool), np.zeros((0, 2))])
def test_pickling_keeps_class_dtype_and_context(x, protocol):
    y = pickle.loads(pickle.dumps(x, protocol))
    assert (type(y), y.shape, y.dtype, y.ctx, y.tolist(), y.writable) == (
        type(x),
        x.shape,
        x.dtype,
        x.ctx,
        x.tolist(),
        True,
    )


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: nd.zeros(2, stype="csr"),
        lambda: nd.ones(2).tostype("row_sparse"),
        lambda: nd.ones(2).attach_grad(stype="csr"),
        lambda: nd.sparse,
    ],
)
def test_sparse_arrays_say_that_they_are_absent(attempt):
    with pytest.raises(mx.MXNetError, match="sparse"):
        attempt()


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("ndarray", "NDArray softmax zeros waitall"),
        ("ndarray.ndarray", "NDArray"),
        ("ndarray.op", "softmax"),
        ("ndarray._internal", "_plus_scalar"),
        ("ndarray.contrib", "rand_zipfian"),
        ("numpy", "array ndarray median float32 pi newaxis"),
        ("numpy.random", "randint seed"),
        ("numpy.linalg", "norm inv"),
        ("numpy_extension", "set_np softmax cpu save"),
        ("numpy_extension.random", "bernoulli seed"),
        ("context", "Context current_context num_gpus"),
        ("base", "MXNetError NotImplementedForSymbol numeric_types"),
        ("error", "InternalError"),
        ("util", "use_np np_shape is_np_array"),
    ],
)
def test_the_modules_that_programs_import_from(module, names):
    imported = importlib.import_module(f"mxsample.{module}")
    assert all(hasattr(imported, name) for name in names.split())


def test_a_mode_set_for_the_process_reaches_threads_and_a_scope_does_not():
    def seen_by_a_thread():
        seen = []
        thread = threading.Thread(target=lambda: seen.append(mx.util.is_np_shape()))
        thread.start(), thread.join()
        return seen[0]

    with mx.util.np_shape():
        assert mx.util.is_np_shape() and not seen_by_a_thread()
    mx.npx.set_np(dtype=True)
    try:
        assert seen_by_a_thread() and np.ones(1).dtype == "float64"
        with pytest.raises(ValueError, match="reset_np"):
            mx.util.set_np_shape(False)
    finally:
        mx.npx.reset_np()
    assert np.ones(1).dtype == "float32"


def test_use_np_wraps_functions_and_classes():
    @mx.util.use_np
    class Model:
        def method(self):
            return mx.util.is_np_array()

        @property
        def fact(self):
            return mx.util.is_np_shape()

    assert Model().method() and Model().fact and mx.util.use_np(mx.util.is_np_array)()
    assert not mx.util.is_np_array() and not mx.util.is_np_shape()
