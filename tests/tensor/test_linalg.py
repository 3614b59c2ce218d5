import itertools

import numpy as np
import pytest
from scipy import linalg

import mxsample as mx
from mxsample import autograd, nd, sym
from mxsample.engine.registry import Example, Values

COV = np.array([[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]])


def exact(values):
    return nd.array(values, dtype="float64")


@pytest.mark.parametrize(("transpose", "rightside", "lower"), list(itertools.product([False, True], repeat=3)))
def test_trsm_is_substitution_and_reads_one_triangle(transpose, rightside, lower):
    options = {"transpose": transpose, "rightside": rightside, "lower": lower}
    # A general solver would exchange these rows, and lose the small components.
    a, b = np.array([[1e-9, 3, 1], [2, 1, 5], [7, 4, 1e9]]), np.arange(1.0, 10).reshape(3, 3)
    a[np.triu_indices(3, 1) if lower else np.tril_indices(3, -1)] = np.nan
    solved = linalg.solve_triangular(a, b.T if rightside else b, int(transpose != rightside), lower, check_finite=False)
    found = nd.linalg.trsm(exact(a), exact(b), alpha=2, **options).asnumpy()
    np.testing.assert_allclose(found, 2 * (solved.T if rightside else solved), rtol=1e-13)
    mx.test_utils.check_operator("linalg_trsm", [Example(COV + np.tri(3), Values((3, 3), dtype="float64"), **options)])


def test_a_full_covariance_is_reparameterised_through_np_linalg():
    cov = mx.np.array(COV, "float64")
    cov.attach_grad()
    with autograd.record():
        lower, upper = (mx.np.linalg.cholesky(cov, upper=upper) for upper in (False, True))
        loss = ((lower @ upper) * cov.detach()).sum() + mx.np.linalg.slogdet(cov).logabsdet
        loss = loss + mx.np.trace(mx.np.linalg.inv(cov))
    loss.backward()
    precision = np.linalg.inv(COV)
    assert loss.shape == ()
    np.testing.assert_allclose(upper.asnumpy(), np.linalg.cholesky(COV, upper=True))
    np.testing.assert_allclose(cov.grad.asnumpy(), COV + precision - precision @ precision)


def test_the_log_determinant_has_one_second_derivative_by_either_route():
    routes = [lambda a: 2 * nd.linalg.sumlogdiag(nd.linalg.potrf(a)), lambda a: nd.linalg_slogdet(a)[1]]
    for route in routes:
        cov = exact(COV)
        cov.attach_grad()
        with autograd.record():
            (slope,) = autograd.grad(route(cov), cov, create_graph=True)
        slope.backward(exact(np.eye(3)))
        np.testing.assert_allclose(cov.grad.asnumpy(), -np.linalg.inv(COV @ COV))


def test_a_changing_alpha_reaches_the_gradient():
    a = nd.ones((1, 1))
    a.attach_grad()
    for alpha in (1.0, 2.0, 3.0, 0.0):
        with autograd.record():
            y = nd.linalg.gemm(a, a, a, alpha=alpha, beta=alpha) + nd.linalg.trsm(a.detach(), a, alpha=alpha)
        y.backward()
        assert (y.asscalar(), a.grad.asscalar()) == (3 * alpha, 4 * alpha)


@pytest.mark.parametrize(("dtype", "result"), [("float16", np.float16), ("int32", np.float32)])
@pytest.mark.parametrize("shape", [(2, 2), (0, 2, 2), (3, 0, 0)])
def test_other_dtypes_and_empty_arrays(dtype, result, shape):
    a = mx.np.array(np.broadcast_to(4 * np.eye(shape[-1]), shape), dtype).as_nd_ndarray()
    ones = nd.ones(shape[-1:], dtype=dtype)
    for found, factor in [
        (nd.linalg.potrf(a), 0.5),
        (nd.linalg.inverse(a), 1 / 16),
        (nd.linalg.trsm(a, a), 0.25),
        (nd.linalg.gemm(a, a, a, alpha=0.5), 3),
        (nd.L2Normalization(a, mode="channel"), 0.25),
        (nd.LayerNorm(a, ones, ones, eps=0), 0.5),
    ]:
        assert found.dtype == result
        np.testing.assert_array_equal(found.asnumpy(), a.asnumpy() * factor)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda a: nd.linalg.potrf(-a), "A is not positive definite"),
        (lambda a: nd.linalg.inverse(nd.stack(a, a * 0)), "a matrix of A is singular"),
        (lambda a: nd.linalg.trsm(a * 0, a), "A is singular"),
        (lambda a: nd.linalg.trsm(a, a[:1]), "as many rows"),
        (lambda a: nd.linalg.sumlogdiag(a[:1]), "two axes of one length"),
        (lambda a: nd.linalg.gemm2(a, a[0]), "same number of axes"),
        (lambda a: nd.linalg.gemm2(a, a[:1]), "cannot be multiplied"),
        (lambda a: nd.linalg.gemm2(a, a, axis=1), "holds the columns"),
        (lambda a: nd.linalg.gemm(a, a, a[:1]), "do not match"),
        (lambda a: nd.LayerNorm(a, a[0], a[0, :1]), "beta is"),
        (lambda a: nd.L2Normalization(a, mode="spatial"), "needs 3"),
    ],
)
def test_bad_input_is_refused(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt(nd.eye(2))


def test_symbols_are_named_as_in_mxnet():
    graph = sym.LayerNorm(sym.linalg.gemm2(sym.var("x"), name="product"), name="norm")
    assert graph.list_arguments() == ["x", "product_B", "norm_gamma", "norm_beta"]
    assert graph.infer_shape(x=(2, 3), product_B=(3, 4))[:2] == ([(2, 3), (3, 4), (4,), (4,)], [(2, 4)])
