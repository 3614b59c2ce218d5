import numpy as np
import pytest
from probability.cases import INF, P, arrays
from scipy import stats

import mxsample as mx
from mxsample import autograd

C = P.constraint
X = np.array([[0.3, 1.2, 0.7], [2.0, 0.1, 0.9]])
BIJECTIONS = {
    "exp": P.ExpTransform(),
    "softplus": P.SoftplusTransform(),
    "sigmoid": P.SigmoidTransform(),
    "tanh": P.TanhTransform(),
    "affine": P.AffineTransform([1, 2, 3], [0.5, -2, 4]),
    "affine events": P.AffineTransform(1, -2, event_dim=1),
    "power": P.PowerTransform(-1.5),
    "inverse": P.ExpTransform().inv,
    "composed": P.ComposeTransform([P.SigmoidTransform(), P.AffineTransform(0, 3, 1), P.ExpTransform().inv]),
    "stick": P.StickBreakingTransform(),
    "correlation": P.CorrCholeskyTransform(),
}
FREE_COORDINATES = {"stick": lambda y: y[..., :-1], "correlation": lambda y: y[..., [1, 2, 2], [0, 0, 1]]}


@pytest.mark.parametrize("name", BIJECTIONS)
def test_inverse_and_jacobian(name):
    t, free = BIJECTIONS[name], FREE_COORDINATES.get(name, lambda y: y)
    x = mx.nd.array(X, dtype="float64")
    y = t(x)
    assert t.bijective and type(y) is mx.nd.NDArray and t.codomain.contains(y).all()
    assert (t.forward_shape(x.shape), t.inverse_shape(y.shape)) == (y.shape, x.shape)
    np.testing.assert_allclose(t.inv(y).asnumpy(), X, rtol=1e-12)
    jacobians = np.stack([free((t(X + step) - t(X - step)).asnumpy()) / 2e-6 for step in np.eye(3) * 1e-6], -1)
    slopes = jacobians.diagonal(0, -2, -1)
    expected = np.linalg.slogdet(jacobians)[1] if t.event_dim else np.log(abs(slopes))
    np.testing.assert_allclose(t.log_det_jacobian(x, y).asnumpy(), expected, rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(t.inv.log_det_jacobian(y, x).asnumpy(), -expected, rtol=1e-6, atol=1e-7)
    if name not in FREE_COORDINATES:
        assert (np.sign(slopes) == np.asarray(t.sign)).all()


# A constraint, a value inside it, and values outside.
SETS = [
    (C.Real(), [-INF, 3], [np.nan]),
    (C.Boolean(), [0, 1], [0.5, 2]),
    (C.Positive(), 1e-30, [0, INF]),
    (C.NonNegative(), 0, [-1e-30]),
    (C.GreaterThan(mx.np.array([1, 2])), [1.5, 3], [[1.5, 2]]),
    (C.GreaterThanEq(2), 2, [1.5]),
    (C.LessThan(2), 1, [2]),
    (C.LessThanEq(2), 2, [3]),
    (C.UnitInterval(), [0, 1], [-0.1, 1.1]),
    (C.Interval(-1, mx.nd.array([1, 2])), [1, 2], [[2, 2]]),
    (C.OpenInterval(1, 3), 2, [1, 3]),
    (C.HalfOpenInterval(1, 3), 1, [3]),
    (C.IntegerInterval(1, 3), [1, 3], [1.5, 4]),
    (C.IntegerOpenInterval(1, 3), 2, [1, 3]),
    (C.IntegerHalfOpenInterval(1, 3), 1, [3]),
    (C.IntegerGreaterThan(1), 2, [1, 2.5]),
    (C.IntegerGreaterThanEq(1), 1, [0]),
    (C.IntegerLessThan(1), 0, [1]),
    (C.IntegerLessThanEq(1), 1, [2, 0.5]),
    (C.PositiveInteger(), 1, [0]),
    (C.NonNegativeInteger(), 0, [-1, INF]),
    (C.Simplex(), [0, 0.25, 0.75], [[0.5, 0.6], [-0.5, 1.5]]),
    (C.LowerTriangular(), [[0, 0], [2, -1]], [[[1, 1], [1, 1]]]),
    (C.LowerCholesky(), [[1, 0], [-2, 3]], [[[1, 0], [2, 0]]]),
    (C.CorrCholesky(), [[1, 0], [-0.6, 0.8]], [[[1, 0], [0.6, 0.6]]]),
    (
        C.PositiveDefinite(),
        [[1e-20, 0], [0, 1e20]],
        [[[1, 2], [2, 1]], [[2, 0], [1, 2]], [[1, 1], [1, 1]], [[INF, 0], [0, 1]]],
    ),
    (C.Independent(C.Positive(), 1), [1, 2], [[1, 0]]),
    (C.Cat([C.Positive(), C.Boolean()], -1, [2, 1]), [[3, 2, 0]], [[[3, 0, 0]], [[3, 2, 2]]]),
    (C.Stack([C.Simplex(), C.Independent(C.Positive(), 1)]), [[0, 1], [5, 5]], [[[5, 5], [5, 5]], [[0, 1], [0, 1]]]),
]


@pytest.mark.parametrize(("target", "inside", "outside"), SETS, ids=[type(row[0]).__name__ for row in SETS])
def test_constraints_and_the_maps_onto_them(target, inside, outside):
    value = mx.np.array(inside)
    assert target.check(value) is value and target.contains(value).all()
    for bad in map(mx.np.array, outside):
        assert not target.contains(bad).all()
        with pytest.raises(ValueError, match="must be"):
            target.check(bad)
    for table in (P.biject_to, P.transform_to):
        if getattr(target, "whole", False) or type(target) in (C.LowerTriangular, C.Cat, C.Stack):
            with pytest.raises(NotImplementedError, match="no transformation"):
                table(target)
        elif table is P.transform_to or type(target) not in (C.LowerCholesky, C.PositiveDefinite):
            onto = table(target)
            y = onto(mx.np.random.normal(size=(5, *onto.inverse_shape(value.shape)), dtype="float64"))
            assert target.contains(y).all() and (onto.bijective or table is P.transform_to)
            np.testing.assert_allclose(onto(onto.inv(y)).asnumpy(), y.asnumpy(), atol=1e-12)


def test_a_squashed_normal_has_finite_log_probs_when_its_draws_saturate():
    (loc,) = arrays([[30, -30, 0]], "float32")
    with autograd.record():
        law = P.TransformedDistribution(P.Normal(loc, 1), P.TanhTransform())
        draws, log_probs = law.sample_and_log_prob((5000, 3))
        later = law.log_prob(draws.detach())
        total = log_probs + later
    total.backward()
    assert np.isfinite(later.asnumpy()).all() and np.isfinite(loc.grad.asnumpy()).all()
    np.testing.assert_allclose(log_probs.mean(0).asnumpy()[:2], 60 - np.log(4) - stats.norm.entropy(), atol=0.15)


def test_a_falling_map_and_values_outside_its_range():
    (loc,) = arrays([0.3])
    with autograd.record():
        law = P.TransformedDistribution(P.Normal(loc, 1), [P.ExpTransform(), P.AffineTransform(0, -1)])
        x, exact = np.array([-2, -0.5, 0, 1]), stats.lognorm(1, scale=np.exp(0.3))
        log_probs = law.log_prob(x)
    log_probs.backward()
    np.testing.assert_allclose(log_probs.asnumpy(), exact.logpdf(-x))
    assert loc.grad.item() == pytest.approx((np.log(-x[:2]) - 0.3).sum())
    assert law.support.contains(x[[0, 1, 3]]).tolist() == [True, True, False]
    onto = P.TransformedDistribution(P.Normal(), P.biject_to(C.GreaterThan(1)))
    np.testing.assert_allclose(onto.log_prob([0, 3]).asnumpy(), stats.lognorm.logpdf([0, 3], 1, loc=1), rtol=1e-6)
    np.testing.assert_allclose(law.cdf(x).asnumpy(), exact.sf(-x))
    np.testing.assert_allclose(law.icdf(0.25).item(), -exact.isf(0.25))


def test_parameters_of_a_map_widen_the_batch_with_draws_of_their_own():
    law = P.TransformedDistribution(P.Normal(), P.AffineTransform(mx.np.zeros(2), 1))
    assert law.batch_shape == (2,) and abs(np.corrcoef(law.sample_n(4000).asnumpy().T)[0, 1]) < 0.08


def test_a_transformation_written_as_in_mxnet():
    class Cube(P.Transformation):
        bijective, sign = True, 1

        def _forward_compute(self, x):
            return x**3

        def _inverse_compute(self, y):
            return mx.np.cbrt(y)

        def log_det_jacobian(self, x, y):
            return mx.np.log(3 * x * x)

    law = P.TransformedDistribution(P.Uniform(0, 1), Cube())
    np.testing.assert_allclose(law.log_prob([0.2, 0.5]).asnumpy(), stats.powerlaw.logpdf([0.2, 0.5], 1 / 3), atol=1e-6)
