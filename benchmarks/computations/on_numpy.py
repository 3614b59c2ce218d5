"""NumPy with its fastest generator. Gradients are derived by hand."""

import math

import numpy as np

from benchmarks import computations as given
from benchmarks.computations import FREEDOM, INFECTION, MUTATION, POPULATION, RATE, RECOVERY, SPOT, STRIKE, VOLATILITY

rng = np.random.Generator(np.random.SFC64(0))


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def resampled(values, weights):
    totals = weights.cumsum(dtype=np.float64)
    return values[totals.searchsorted(rng.random(len(values)) * totals[-1])]


def european(paths):
    return lambda: np.maximum(SPOT * np.exp(0.03 + VOLATILITY * normal(paths)) - STRIKE, 0).mean()


def asian(paths, steps, with_vega=False):
    drift, root = (RATE - VOLATILITY**2 / 2) / steps, math.sqrt(steps)

    def run():
        price, total, slope, total_slope = np.full(paths, SPOT, np.float32), *np.zeros((3, paths), np.float32)
        for _ in range(steps):
            z = normal(paths)
            price *= np.exp(drift + VOLATILITY / root * z)
            total += price
            if with_vega:
                slope += z / root - VOLATILITY / steps
                total_slope += price * slope
        return (
            total_slope / steps * (total > STRIKE * steps) if with_vega else np.maximum(total / steps - STRIKE, 0)
        ).mean()

    return run


def asian_vega(paths, steps):
    return asian(paths, steps, with_vega=True)


def metropolis(chains, steps):
    def run():
        jumps, levels = 0.5 * normal(steps, 2, chains), -rng.standard_exponential((steps, chains), np.float32)
        point, density, samples = np.zeros((2, chains), np.float32), np.zeros(chains, np.float32), np.empty_like(jumps)
        for step in range(steps):
            x, y = new = point + jumps[step]
            new_density = -0.5 * x**2 - 2 * (y - x**2) ** 2
            accept = levels[step] < new_density - density
            point = samples[step] = np.where(accept, new, point)
            density = np.where(accept, new_density, density)
        return samples[:, 0], samples[:, 1]

    return run


def particle_filter(particles, steps):
    series = given.observations(steps)

    def run():
        x, total = normal(particles), 0.0
        for seen in series:
            x = 0.9 * x + 0.5 * normal(particles)
            weights = np.exp(-0.5 * (seen - x) ** 2)
            x, total = resampled(x, weights), total + np.log(weights.mean())
        return total

    return run


def epidemic(towns, steps):
    def run():
        ill = np.full(towns, int(given.FIRST_CASES))
        well = int(POPULATION) - ill
        for _ in range(steps):
            infected = rng.binomial(well, -np.expm1(-INFECTION / POPULATION * ill))
            well, ill = well - infected, ill + infected - rng.binomial(ill, RECOVERY)
        return well

    return run


def elbo_gradient(draws, size):
    (means, scales), data = np.array([[0], [1]], np.float32).repeat(size, 1), given.observations(size)

    def run():
        z = normal(draws, size)
        error = data - means - scales * z
        return (error * z / (FREEDOM + error**2)).sum(0) * ((FREEDOM + 1) / z.size)

    return run


def markov_chains(chains, steps):
    transitions, rewards = given.chain()

    def run():
        totals, states, means = transitions.cumsum(1)[:, :-1].copy(), np.zeros(chains, int), np.empty(steps, np.float32)
        for step in range(steps):
            states = (totals.take(states, 0) <= rng.random((chains, 1), np.float32)).sum(1)
            means[step] = rewards.take(states).mean()
        return means

    return run


def wright_fisher(size, steps):
    def run():
        traits, variances = np.zeros(size, np.float32), np.empty(steps, np.float32)
        for step in range(steps):
            traits = resampled(traits, np.exp(-0.5 * traits**2)) + MUTATION * normal(size)
            variances[step] = traits @ traits / size
        return variances

    return run
