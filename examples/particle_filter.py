"""A bootstrap particle filter (Gordon, Salmond and Smith, 1993) follows a hidden walk through noisy observations.

The model is linear and Gaussian, so the Kalman filter gives the exact answer to compare with.
"""

import math

import mxsample as mx
from mxsample import nd, np, npx

PARTICLES, STEPS = 20_000, 100
PULL, JITTER, NOISE = 0.9, 0.5, 1.0


def moved(position):
    return PULL * position + np.random.normal(0, JITTER, size=position.shape)


@mx.jit
def observations():
    def step(_, position):
        position = moved(position)
        return position + np.random.normal(0, NOISE), position

    return npx.foreach(step, np.arange(STEPS), np.random.normal())[0]


@mx.jit
def particle_filter(series):
    """The mean position after each observation, and the log-likelihood of the series."""

    def step(seen, particles):
        particles = moved(particles)
        weights = np.exp(-0.5 * ((seen - particles) / NOISE) ** 2) / (NOISE * math.sqrt(2 * math.pi))
        survivors = np.take(particles, nd.random.categorical(weights, shape=PARTICLES))
        return [survivors.mean(), np.log(weights.mean())], survivors

    (means, log_likelihoods), _ = npx.foreach(step, series, np.random.normal(size=PARTICLES))
    return means, log_likelihoods.sum()


def kalman_filter(series):
    mean, variance, means, log_likelihood = 0.0, 1.0, [], 0.0
    for seen in series:
        mean, variance = PULL * mean, PULL**2 * variance + JITTER**2
        total = variance + NOISE**2
        log_likelihood -= 0.5 * ((seen - mean) ** 2 / total + math.log(2 * math.pi * total))
        mean, variance = mean + variance / total * (seen - mean), variance * NOISE**2 / total
        means.append(mean)
    return np.array(means), log_likelihood


if __name__ == "__main__":
    mx.random.seed(0)
    series = observations()
    (means, estimate), (exact_means, exact) = particle_filter(series), kalman_filter(series.tolist())
    print(f"Log-likelihood: estimated {estimate:.3f}, exact {exact:.3f}")
    print(f"Largest error of the mean position: {abs(means - exact_means).max():.3f}")
