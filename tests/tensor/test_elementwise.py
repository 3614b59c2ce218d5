"""Elementwise operators against NumPy and SciPy in float64."""

import operator

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from tiers import compiled

import mxsample as mx
from mxsample import nd

RNG = np.random.default_rng(0)
EDGES = np.array([0, 1e-30, 1e-6, 0.5, 1, 1.5, 2, 2.5, 30, 200, 1e30, np.inf, np.nan])
POINTS = np.concatenate([EDGES, -EDGES, RNG.uniform(-1, 1, 600), RNG.uniform(-8, 8, 600)])


def softrelu(x):
    return np.logaddexp(x, 0)


def expected_of(reference, *arrays):
    with np.errstate(all="ignore"):
        return np.asarray(reference(*(array.astype(float) for array in arrays))).astype(arrays[0].dtype)


SAME_NAME = """
    exp expm1 log log2 log10 log1p sqrt cbrt reciprocal sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
    arctanh degrees radians negative abs square sign floor ceil trunc logical_not
"""


@pytest.mark.parametrize("name", SAME_NAME.split())
def test_functions_that_numpy_has(name):
    points = POINTS.astype("float32")
    assert_allclose(getattr(nd, name)(points).asnumpy(), expected_of(getattr(np, name), points), 1e-6, 1e-37)


FORMULAS = {
    "sigmoid": (nd.sigmoid, special.expit),
    "relu": (nd.relu, lambda x: np.maximum(x, 0)),
    "rsqrt": (nd.rsqrt, lambda x: 1 / np.sqrt(x)),
    "round": (nd.round, lambda x: np.trunc(x + np.copysign(0.5, x))),
    "clip": (lambda x: nd.clip(x, -1, 0.5), lambda x: np.clip(x, -1, 0.5)),
    "softrelu": (lambda x: nd.Activation(x, "softrelu"), softrelu),
    "leaky": (lambda x: nd.LeakyReLU(x, slope=0.5), lambda x: np.where(x > 0, x, x / 2)),
    "elu": (lambda x: nd.LeakyReLU(x, act_type="elu"), lambda x: np.where(x > 0, x, np.expm1(x) / 4)),
    "gelu": (lambda x: nd.LeakyReLU(x, act_type="gelu"), lambda x: np.maximum(x, -99) * special.ndtr(x)),
    "log_sigmoid": (nd.log_sigmoid, special.log_expit),
    "mish": (nd.mish, lambda x: x * np.tanh(softrelu(x))),
    "erf": (nd.erf, special.erf),
    "erfinv": (nd.erfinv, special.erfinv),
    "gammaln": (nd.gammaln, lambda x: np.where(x == -np.inf, np.inf, special.gammaln(x))),
    "digamma": (nd.digamma, special.digamma),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_is_right_and_the_same_in_both_tiers(name, in_both_tiers):
    function, reference = FORMULAS[name]
    points = POINTS.astype("float32")
    plain, compiled = in_both_tiers(function, points)
    assert_array_equal(plain, compiled)
    # The far tail of gelu is the exponential of a large number.
    assert_allclose(compiled, expected_of(reference, points), 2e-5 if name == "gelu" else 5e-7, 1e-37)


@pytest.mark.parametrize("name", ["sigmoid", "softrelu", "elu", "erf", "erfinv", "gammaln", "digamma"])
def test_float64_keeps_its_precision(name, in_both_tiers):
    function, reference = FORMULAS[name]
    for result in in_both_tiers(function, POINTS):
        assert_allclose(result, expected_of(reference, POINTS), 1e-13, 2e-14 if "gamma" in name else 1e-300)


SHAPES = [((3, 700), (700,)), ((300, 3), (300, 1)), ((2, 5, 1), (1, 7)), ((1,), (4, 3)), ((2, 1, 3), (4, 1))]


@pytest.mark.parametrize(("left", "right"), SHAPES)
def test_operands_broadcast(left, right, in_both_tiers):
    a, b = (RNG.choice(POINTS[:60], shape).astype("float32") for shape in (left, right))
    for result in in_both_tiers(operator.sub, a, b):
        assert_array_equal(result, expected_of(np.subtract, a, b))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(shapes=mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=4))
def test_any_shapes_broadcast_as_in_numpy(shapes, in_both_tiers):
    a, b = (np.asarray(RNG.normal(size=shape), "float32") for shape in shapes.input_shapes)
    with mx.np_shape():
        for result in in_both_tiers(operator.sub, a, b):
            assert_array_equal(result, a - b, strict=True)


@pytest.mark.parametrize(
    ("function", "reference", "dtype"),
    [
        (nd.maximum, np.maximum, "float32"),
        (nd.minimum, np.minimum, "float64"),
        (operator.ge, np.greater_equal, "float32"),
        (operator.ne, np.not_equal, "float16"),
        (operator.truediv, np.true_divide, "float16"),
        (lambda a, b: 0.75 / a, lambda a, b: 0.75 / a, "float32"),
        (lambda a, b: (a.as_np_ndarray() < 0.5).astype("float32"), lambda a, b: a < 0.5, "float32"),
        (lambda a, b: nd.where(a, b, a), lambda a, b: np.where(a, b, a), "float32"),
        (lambda a, b: a.astype("float32").astype("float16"), lambda a, b: a, "float16"),
    ],
)
def test_binary_functions_with_nans_and_infinities(function, reference, dtype, in_both_tiers):
    with np.errstate(over="ignore"):
        a, b = (RNG.choice(POINTS[:30], 900).astype(dtype) for _ in "ab")
    for result in in_both_tiers(function, a, b):
        assert_array_equal(result, expected_of(reference, a, b), strict=True)


def test_a_result_may_overwrite_its_input(in_both_tiers):
    a, row = RNG.normal(size=(3, 700)).astype("float32"), RNG.normal(size=700).astype("float32")
    for result in in_both_tiers(operator.isub, a, row):
        assert_array_equal(result, a - row)


def test_adam_updates_its_state_and_the_weights(in_both_tiers):
    def step(weight, grad, mean, var):
        return [nd.adam_update(weight, grad, mean, var, lr=0.1, wd=0.5, out=weight), mean, var]

    weight, grad, mean, var = RNG.uniform(0.1, 1, (4, 700)).astype("float32")
    g = grad + 0.5 * weight
    first, second = 0.9 * mean + 0.1 * g, 0.999 * var + 0.001 * g * g
    plain, compiled = in_both_tiers(step, weight, grad, mean, var)
    assert_array_equal(plain, compiled)
    assert_allclose(compiled, [weight - 0.1 * first / np.sqrt(second), first, second], 1e-5, 1e-6)


def test_integers_stay_integers_unless_a_fraction_may_result():
    counts = nd.array([1, -3], dtype="int32")
    assert [y.dtype for y in (counts * 2, counts % 2, counts * 0.5, counts / 2)] == [np.int32] * 2 + [np.float32] * 2
    counts += 1.0
    assert (counts.dtype, counts.tolist()) == (np.int32, [2, -2])
    with pytest.raises(mx.MXNetError, match="int32"):
        counts *= 0.5


def test_remainders_follow_mxnet():
    assert (nd.array([5, -5, 5]) % nd.array([3, 3, 0])).tolist() == [2, 1, 0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_large_remainder_is_numpys_to_the_bit(dtype):
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal((2, 256, 1024)) * 10 ** rng.uniform(-3, 3, (2, 256, 1))).astype(dtype)
    a[::7], b[::7] = np.round(a[::7]), np.round(b[::7] + 0.5)  # Remainders and divisors of 0
    a[1], a[2], a[3] = b[1] * np.arange(1024), a[2] * 1e20, a[3] * 1e-30
    a[4, :4], b[5, :4] = [[np.inf, -np.inf, np.nan, -0.0]] * 2
    with compiled(), np.errstate(all="ignore"):
        assert (mx.np.array(a, dtype) % mx.np.array(b, dtype)).asnumpy().tobytes() == (a % b).tobytes()
