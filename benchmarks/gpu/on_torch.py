"""The whole computations of `benchmarks.computations` in eager PyTorch. Each takes the module, and then the sizes."""

import math

from benchmarks import computations as given
from benchmarks.computations import FREEDOM, INFECTION, MUTATION, POPULATION, RATE, RECOVERY, SPOT, STRIKE, VOLATILITY


def european(torch, paths):
    return lambda: (SPOT * (0.03 + VOLATILITY * torch.randn(paths)).exp() - STRIKE).relu().mean()


def _asian_price(torch, paths, steps, volatility):
    """All steps at once, which on a GPU is many times faster than a loop."""
    returns = (RATE - volatility**2 / 2) / steps + volatility / math.sqrt(steps) * torch.randn(steps, paths)
    return (SPOT * returns.cumsum(0).exp().mean(0) - STRIKE).relu().mean()


def asian(torch, paths, steps):
    return lambda: _asian_price(torch, paths, steps, VOLATILITY)


def asian_vega(torch, paths, steps):
    volatility = torch.full((), VOLATILITY, requires_grad=True)
    return lambda: torch.autograd.grad(_asian_price(torch, paths, steps, volatility), volatility)


def metropolis(torch, chains, steps):
    def run():
        jumps, levels = 0.5 * torch.randn(steps, 2, chains), torch.rand(steps, chains).log()
        point, density, samples = torch.full((2, chains), 0.0), torch.full((chains,), 0.0), []
        for jump, level in zip(jumps, levels, strict=True):
            x, y = new = point + jump
            new_density = -0.5 * x**2 - 2 * (y - x**2) ** 2
            accept = level < new_density - density
            point, density = torch.where(accept, new, point), torch.where(accept, new_density, density)
            samples.append(point)
        return torch.stack(samples)

    return run


def _resampled(torch, values, weights):
    return values[torch.multinomial(weights, len(values), replacement=True)]


def particle_filter(torch, particles, steps):
    def run():
        x, total = torch.randn(particles), 0.0
        for seen in given.observations(steps).tolist():
            x = 0.9 * x + 0.5 * torch.randn(particles)
            weights = (-0.5 * (seen - x) ** 2).exp()
            x, total = _resampled(torch, x, weights), total + weights.mean().log()
        return total

    return run


def epidemic(torch, towns, steps):
    def run():
        ill, recovery = torch.full((towns,), given.FIRST_CASES), torch.full((towns,), RECOVERY)
        well = POPULATION - ill
        for _ in range(steps):
            infected = torch.binomial(well, -(-INFECTION / POPULATION * ill).expm1())
            well, ill = well - infected, ill + infected - torch.binomial(ill, recovery)
        return well

    return run


def elbo_gradient(torch, draws, size):
    data, means = torch.from_numpy(given.observations(size)), torch.full((size,), 0.0)
    scales = torch.full((size,), 1.0, requires_grad=True)

    def run():
        z = means + scales * torch.randn(draws, size)
        return torch.autograd.grad((-(FREEDOM + 1) / 2 * ((data - z) ** 2 / FREEDOM).log1p()).mean(), scales)

    return run


def markov_chains(torch, chains, steps):
    transitions, rewards = map(torch.from_numpy, given.chain())

    def run():
        states, means = torch.full((chains,), 0), []
        for _ in range(steps):
            states = torch.multinomial(transitions[states], 1)[:, 0]
            means.append(rewards[states].mean())
        return torch.stack(means)

    return run


def wright_fisher(torch, size, steps):
    def run():
        traits, variances = torch.full((size,), 0.0), []
        for _ in range(steps):
            traits = _resampled(torch, traits, (-0.5 * traits**2).exp()) + MUTATION * torch.randn(size)
            variances.append((traits**2).mean())
        return torch.stack(variances)

    return run
