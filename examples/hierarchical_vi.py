"""Variational inference fits a hierarchical model of eight schools' coaching effects (the data of Rubin, 1981).

    mean ~ Normal(0, 5)                           spread ~ HalfCauchy(5)
    effect = mean + spread * Normal(0, 1)         seen ~ Normal(effect, error)

The guide, which stands in for the posterior, is a normal distribution with a full covariance, on unconstrained numbers.
Given the spread the model is normal, so a sum over a grid of spreads gives the exact answer to compare with.
"""

from command_line import command_line
from tqdm import trange

import mxsample as mx
from mxsample import autograd, np
from mxsample.probability import HalfCauchy, MultivariateNormal, Normal, biject_to, constraint, transform_to

SEEN = np.array([28, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15, 10, 16, 11, 9, 11, 10, 18])
SIZE, DRAWS = 2 + len(SEEN), 256
MEAN, SPREAD = Normal(0, 5), HalfCauchy(5)


def guide(loc, shape):
    return MultivariateNormal(loc, scale_tril=transform_to(constraint.LowerCholesky())(shape))


def log_joint(free):
    """The model's log-density at unconstrained draws, with the mean and the spread that they stand for."""
    to_spread = biject_to(SPREAD.support)
    mean, spread, offsets = 5 * free[:, 0], to_spread(free[:, 1]), free[:, 2:]
    prior = MEAN.log_prob(mean) + np.log(5) + SPREAD.log_prob(spread) + to_spread.log_det_jacobian(free[:, 1], spread)
    effects = mean[:, None] + spread[:, None] * offsets
    return prior + (Normal().log_prob(offsets) + Normal(effects, ERRORS).log_prob(SEEN)).sum(1), mean, spread


@mx.jit
def lower_bound(loc, shape):
    free, log_guide = guide(loc, shape).sample_and_log_prob(DRAWS)
    return (log_joint(free)[0] - log_guide).mean()


def fit(steps):
    parameters = [np.zeros(SIZE), np.zeros((SIZE, SIZE))]
    update = mx.optimizer.get_updater(mx.optimizer.Adam(lr_scheduler=mx.lr_scheduler.CosineScheduler(steps, 0.03)))
    for parameter in parameters:
        parameter.attach_grad()
    for _ in trange(steps, desc="VI"):
        with autograd.record():
            loss = -lower_bound(*parameters)
        loss.backward()
        for index, parameter in enumerate(parameters):
            update(index, parameter.grad, parameter)
    return guide(*parameters)


def exact():
    """The posterior means of the mean and of the spread, and the logarithm of the evidence."""
    spreads = np.arange(0.01, 100, 0.02, dtype="float64")
    variances = spreads[:, None] ** 2 + ERRORS**2
    marginal = MultivariateNormal(np.zeros(len(SEEN)), cov=25 + variances[..., None] * np.eye(len(SEEN)))
    log_weights = marginal.log_prob(SEEN) + SPREAD.log_prob(spreads) + np.log(0.02)
    means = (SEEN / variances).sum(1) / (1 / 25 + (1 / variances).sum(1))
    weights = mx.npx.softmax(log_weights)
    return (weights * means).sum(), (weights * spreads).sum(), np.logsumexp(log_weights)


if __name__ == "__main__":
    free, log_guide = fit(command_line(__doc__, steps=1000)).sample_and_log_prob(100_000)
    log_model, means, spreads = log_joint(free)
    estimates = means.mean(), spreads.mean(), (log_model - log_guide).mean()
    for name, estimate, truth in zip(("Mean", "Spread", "Bound on the log-evidence"), estimates, exact(), strict=True):
        print(f"{name}: {estimate.item():.2f}, exact {truth.item():.2f}")
