"""MXNet's test helpers accept what is right and refuse what is wrong."""

import os

import numpy as np
import pytest
import scipy.stats

import mxsample as mx
from mxsample import nd, sym
from mxsample import test_utils as utils

A = np.array([[1.0, 2.0], [3.0, 4.0]])
x, y = sym.var("x"), sym.var("y")


@pytest.fixture(autouse=True)
def seeded_numpy():
    np.random.seed(0)


def test_tolerances_follow_the_coarser_dtype():
    assert not utils.almost_equal(A, A + 1e-4)
    assert utils.almost_equal(nd.array(A), A + 1e-4)
    assert utils.get_tols(A, A.astype("float16"), None, {np.float16: 0.5}) == (0.01, 0.5)
    assert not utils.almost_equal(np.array([2**60]), np.array([2**60 + 1]))


def test_a_mismatch_names_the_worst_element_first():
    with pytest.raises(AssertionError, match=r"2 of 4 .*\n  at \(1, 0\): got=3.0, wanted=5.0"):
        utils.assert_almost_equal(A, A + np.array([[0, 0.1], [2, 0]]), names=("got", "wanted"))
    with pytest.raises(AssertionError, match=r"at \(\): a=1.0, b=2.0"):
        utils.assert_almost_equal(1.0, 2.0)


def test_nans_shapes_and_shares_of_errors():
    nans = np.array([np.nan, np.inf])
    assert utils.almost_equal(nans, nans, equal_nan=True) and not utils.almost_equal(nans, nans)
    utils.assert_almost_equal_ignore_nan(nans, np.array([1, np.inf]))
    assert utils.almost_equal(np.ones(3), 1) and not utils.same(np.ones(3), 1)
    with pytest.raises(AssertionError, match="shapes differ"):
        utils.assert_almost_equal(np.ones(3), np.ones(1), use_broadcast=False)
    utils.assert_almost_equal_with_err(A, np.minimum(A, 3), etol=0.25)
    with pytest.raises(AssertionError):
        utils.assert_almost_equal_with_err(A, np.minimum(A, 3), etol=0.24)


def test_same_array_means_the_same_memory():
    array = nd.ones((2, 2))
    assert utils.same_array(array, array[:]) and not utils.same_array(array, array.copy())


def test_assert_exception_and_retry():
    utils.assert_exception(int, ValueError, "x")
    with pytest.raises(AssertionError, match="did not raise"):
        utils.assert_exception(int, ValueError, "1")
    attempts = iter(range(10))
    utils.retry(3)(lambda: utils.assert_allclose(next(attempts), 2))()
    with pytest.raises(AssertionError):
        utils.retry(2)(lambda: utils.assert_allclose(next(attempts), 5))()


def test_random_inputs():
    assert {utils.rand_shape_nd(1, dim=2) for _ in range(50)} == {(1,), (2,)}
    assert {utils.rand_shape_2d(1, 1, allow_zero_size=True)[0] for _ in range(50)} == {0, 1}
    array = utils.rand_ndarray((2, 3), dtype="float64")
    assert (array.shape, array.dtype, array.context) == ((2, 3), np.float64, utils.default_context())
    assert [each.shape for each in utils.random_arrays((2,), ())] == [(2,), ()]


def test_reference_computations():
    assert utils.same(utils.np_reduce(A, None, True, np.sum), [[10]])
    assert utils.same(utils.np_reduce(A, (0,), False, np.max), [3, 4])
    assert utils.same(utils.collapse_sum_like(np.ones((4, 2, 3)), (2, 1)), [[12], [12]])
    assert utils.same(utils.collapse_sum_like(np.ones((1, 3)), (3,)), [1, 1, 1])


def test_the_environment_is_restored():
    with utils.environment("MXSAMPLE_TEST", "1"):
        with utils.environment({"MXSAMPLE_TEST": None}):
            assert "MXSAMPLE_TEST" not in os.environ
        assert os.environ["MXSAMPLE_TEST"] == "1"
    assert "MXSAMPLE_TEST" not in os.environ


def test_check_symbolic_forward():
    assert utils.check_symbolic_forward(x * y, [A, A], [A * A], dtype="asnumpy")[0].dtype == np.float64
    assert utils.same(utils.simple_forward(x + 1, x=A), A + 1)
    with pytest.raises(AssertionError, match="FORWARD_e_output"):
        utils.check_symbolic_forward(sym.exp(x, name="e"), {"x": A}, {"e_output": A})
    with pytest.raises(ValueError, match="needs them for"):
        utils.check_symbolic_forward(x + 1, {"z": A}, [A])


@pytest.mark.parametrize("request_", ["write", "add", ["add", "null"], {"y": "write", "x": "add"}])
def test_check_symbolic_backward(request_):
    assert list(utils.check_symbolic_backward(x * y, [A, 2 * A], [A], [2 * A * A, A * A], grad_req=request_)) == [
        "x",
        "y",
    ]
    with pytest.raises(AssertionError, match="BACKWARD_x"):
        utils.check_symbolic_backward(x * y, [A, 2 * A], [A], [A * A, A * A], grad_req=request_)


def test_check_numeric_gradient():
    utils.check_numeric_gradient(sym.Group([x * y, x.log()]), [A, A], rtol=1e-2, grad_nodes={"x": "add", "y": "null"})
    utils.check_numeric_gradient(sym.Dropout(x), [A], dtype=np.float64, atol=1e-8)
    with pytest.raises(AssertionError, match="NUMERICAL_x"):
        utils.check_numeric_gradient(x * sym.BlockGrad(x), [A], rtol=1e-2)
    executor = (x * x).simple_bind(mx.cpu(), x=(2, 2))
    utils.assert_almost_equal(utils.numeric_grad(executor, {"x": A}, eps=1e-2)["x"], 2 * A)


def test_check_consistency():
    bindings = [{"ctx": mx.cpu(), "x": (5,), "type_dict": {"x": dtype}} for dtype in ("float32", "float64")]
    assert utils.check_consistency(sym.tanh(x, name="t"), bindings)["t_output"].dtype == np.float64
    with pytest.raises(AssertionError):
        utils.check_consistency([x * x, x * sym.BlockGrad(x)], bindings)
    assert utils.same_symbol_structure(x + 1, y + 2) and not utils.same_symbol_structure(x + 1, x * 1)


@pytest.mark.parametrize("classes", [2, 3, 6, 1001])
def test_the_p_value_is_scipys(classes):
    draws = np.random.randint(classes, size=20_000)
    p_value, observed, _ = utils.chi_square_check(lambda n: draws, range(classes), [1 / classes] * classes, 20_000)
    assert p_value == pytest.approx(scipy.stats.chisquare(np.bincount(draws)).pvalue, rel=1e-9)
    assert utils.same(observed, np.bincount(draws))


def test_verify_generator():
    buckets, probs = utils.gen_buckets_probs_with_ppf(scipy.stats.norm.ppf, 5)
    assert len(utils.verify_generator(lambda n: nd.random.normal(shape=n), buckets, probs, 100_000)) == 5
    with pytest.raises(AssertionError, match="chi-square"):
        utils.verify_generator(lambda n: nd.random.normal(0, 1.03, shape=n), buckets, probs, 100_000)
    assert utils.chi_square_check(lambda n: np.arange(n) % 3, [0, 1, 2], [0.5, 0.5, 0], 3)[0] == 0


def test_moment_checks():
    assert [utils.mean_check(lambda n, m=mean: np.full(n, m), 0, 1, 100) for mean in (0.29, 0.31)] == [True, False]
    spreads = [lambda n, v=variance: np.resize([-1, 1], n) * v**0.5 for variance in (1.41, 1.42)]
    assert [utils.var_check(generator, 1, 100) for generator in spreads] == [True, False]
