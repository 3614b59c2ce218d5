"""The classes of vectors, matrices, classes and compositions, against PyTorch."""

import numpy as np
import pytest
import torch
from exact import assert_mean
from probability.cases import JOINTS, arrays, inputs, statistic
from scipy import stats

from mxsample import autograd

pytestmark = [pytest.mark.parametrize("name", JOINTS), pytest.mark.filterwarnings("ignore:Singular sample")]


def assert_same(case, values, function, order=1):
    """The results agree, and so do the gradients of the sum of their squares, up to this order."""
    ours, theirs = arrays(values), [torch.tensor(value, requires_grad=True) for value in values]
    with autograd.record():
        found, expected = [function(case.make, *ours)], [function(case.twin, *theirs)]
        for _ in range(order + 1):
            for first, second in zip(found, expected, strict=True):
                assert first.shape == second.shape
                np.testing.assert_allclose(first.asnumpy(), second.detach().numpy(), rtol=2e-6, atol=2e-6)
            totals = [
                sum((part * part).sum() for part in (*parts, *own))
                for parts, own in ((found, ours), (expected, theirs))
            ]
            if _ < order:
                found = autograd.grad(totals[0], ours, create_graph=True)
                expected = torch.autograd.grad(totals[1], theirs, create_graph=True)


@pytest.mark.parametrize("batch", [(), (2,)])
def test_log_prob_and_its_two_derivatives(name, batch):
    case, values = JOINTS[name], inputs(name, batch)
    law = case.make(*arrays(values))
    x = law.sample_n(3).asnumpy()
    assert_same(case, values, lambda make, *v: make(*v).log_prob(torch.tensor(x) if make is case.twin else x), order=2)
    if law.event_shape and law.support.text == "a number":
        assert_same(case, [x, *values], lambda make, x, *v: make(*v).log_prob(x))


def test_moments_and_entropy(name):
    case, values = JOINTS[name], inputs(name)
    ours = case.make(*arrays(values, "float32"))
    draws, log_probs = ours.sample_and_log_prob(
        (20_000, *ours.batch_shape, *ours.event_shape[: ours._sized_event_axes])
    )
    assert np.median(abs(log_probs - ours.log_prob(draws)).asnumpy()) < 1e-4
    for x in (draws, ours.sample_n(20_000)):
        assert ours.support.contains(x).all()
        x = x.asnumpy().astype(np.float64)
        for what in {"entropy", "mean", "variance"} - set(case.lacks):
            terms = {"entropy": -log_probs.asnumpy(), "mean": x, "variance": (x - x.mean(0)) ** 2}[what]
            for column, expected in zip(
                terms.reshape(len(x), -1).T, statistic(ours, what).asnumpy().ravel(), strict=True
            ):
                assert_mean(column, expected, column.std() + 1e-4)
    for what in ("entropy", "mean", "variance"):
        if what in case.lacks:
            with pytest.raises(NotImplementedError, match=what):
                statistic(ours, what)
        elif name != "LKJCholesky" and (what == "entropy" or not name.startswith("Categorical")):  # PyTorch has none.
            assert_same(case, values, lambda make, *values, what=what: statistic(make(*values), what))


def test_draws_follow_the_density(name):
    """The score has the mean 0 under the law, and the log-density has the law that PyTorch's draws give it."""
    case, values = JOINTS[name], inputs(name, ())
    ours, theirs = case.make(*arrays(values)), case.twin(*map(torch.tensor, values))
    marked = arrays([np.broadcast_to(value, (5000, *value.shape)) for value in values])
    draws = ours.sample_n(5000)
    with autograd.record():
        log_probs = case.make(*marked).log_prob(draws)
    log_probs.backward()
    for column in np.hstack([array.grad.asnumpy().reshape(5000, -1) for array in marked]).T:
        assert_mean(column, 0, column.std() + 1e-9)
    if name != "LKJCholesky":  # PyTorch's own draws do not follow its density.
        torch.manual_seed(0)
        samples = log_probs.asnumpy(), ours.log_prob(theirs.sample((5000,)).numpy()).asnumpy()
        assert stats.ks_2samp(*np.round(samples, 9)).pvalue > 1e-6
